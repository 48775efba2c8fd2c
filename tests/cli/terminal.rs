//! The binary in a pseudo-terminal, seen through a terminal emulator.

use crate::harness::{BINARY, Bot, USERS_SETTINGS};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Only how long a failing test takes to say so.
const PATIENCE: Duration = Duration::from_secs(30);

pub const DOWN: &str = "\x1b[B";
pub const ESC: &str = "\x1b[27u";

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    pub seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

fn size(n: u16) -> NonZeroU16 {
    NonZeroU16::new(n.max(2)).unwrap()
}

/// How many bytes are finished frames, so that no test sees half of one. A frame ends by hiding or
/// showing the cursor.
fn whole_frames(bytes: &[u8]) -> usize {
    let is_end = |code: &[u8]| matches!(code, b"\x1b[?25l" | b"\x1b[?25h");
    bytes.windows(6).rposition(is_end).map_or(0, |start| start + 6)
}

impl Terminal {
    pub fn open(bot: &Bot, args: &[&str]) -> Self {
        let terminal = Self::start(bot, args, (130, 40), &[]);
        terminal.wait_for("tokens");
        terminal
    }

    pub fn command(bot: &Bot, args: &[&str]) -> CommandBuilder {
        let mut command = CommandBuilder::new(BINARY);
        command.args(args);
        command.cwd(bot.root());
        USERS_SETTINGS.into_iter().for_each(|name| command.env_remove(name));
        bot.environment().into_iter().for_each(|(name, value)| command.env(name, value));
        command
    }

    pub fn start(bot: &Bot, args: &[&str], size: (u16, u16), variables: &[(&str, &str)]) -> Self {
        let mut command = Self::command(bot, args);
        variables.iter().for_each(|(name, value)| command.env(name, value));
        Self::of(command, size)
    }

    pub fn of(command: CommandBuilder, (cols, rows): (u16, u16)) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let seen =
            Arc::new(Mutex::new((vt100::Parser::new(size(rows), size(cols), 0), Vec::new())));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        std::thread::spawn(move || {
            let (mut bytes, mut shown) = ([0; 8192], 0);
            while let Ok(n @ 1..) = output.read(&mut bytes) {
                let (parser, raw) = &mut *shared.lock().unwrap();
                raw.extend(&bytes[..n]);
                let end = shown + whole_frames(&raw[shown..]);
                parser.process(&raw[shown..end]);
                shown = end;
            }
        });
        Self {
            child: pair.slave.spawn_command(command).unwrap(),
            keys: pair.master.take_writer().unwrap(),
            master: pair.master,
            seen,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Terminals differ in what a resize leaves on the screen; this one leaves nothing.
    pub fn resize(&self, cols: u16, rows: u16) {
        let (parser, _) = &mut *self.seen.lock().unwrap();
        parser.screen_mut().set_size(size(rows), size(cols));
        parser.process(b"\x1b[2J");
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.process_id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn screen(&self) -> String {
        let (parser, _) = &*self.seen.lock().unwrap();
        parser.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, test: impl Fn(&str) -> bool) -> String {
        let started = Instant::now();
        loop {
            let screen = self.screen();
            if test(&screen) {
                return screen;
            }
            assert!(started.elapsed() < PATIENCE, "never saw {what}:\n{screen}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn wait_without(&self, text: &str) -> String {
        self.wait_until(&format!("the end of {text}"), |screen| !screen.contains(text))
    }

    /// A recording that the rows and files give too, so that nothing is remarked on it.
    #[track_caller]
    pub fn wait_for_a_match(&self) -> String {
        self.wait_until("a recording that matches", |screen| {
            screen.contains("as sent") && !screen.contains("\n recorded · ")
        })
    }

    /// Waits until the terminal has been given back, and returns the exit code.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        self.wait_until("the normal screen", |_| {
            self.raw().ends_with("\x1b[?25h")
                && !self.seen.lock().unwrap().0.screen().alternate_screen()
        });
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}
