//! The terminal itself, which is given back on every way out.

use super::draw::FrameLayout;
use super::editor;
use crate::render::terminal::FrameWriter;
use crate::render::theme::Theme;
use crate::text::{Text, tr};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use std::io::{Result, Stdout, stdout};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What the app asks of the world outside it.
pub enum Effect {
    Copy(String),
    Save(String),
    SavePatch(String),
    Edit(PathBuf, u32),
    ToggleMouse,
    /// Tells the whole job to stop, as Ctrl-Z does outside raw mode. `npm run` is part of it.
    Suspend,
    #[cfg(unix)]
    Stop,
    Repaint,
    /// With this exit code.
    Quit(u8),
}

pub struct Screen {
    /// Dropping it would print an error, and so panic, on a terminal that has hung up.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<FrameWriter<Stdout>>>>,
    has_mouse: bool,
    /// The panic hook shares it.
    is_taken: Arc<AtomicBool>,
}

fn restore(is_taken: &AtomicBool) {
    // Leaving twice would move the cursor back up, and the prompt would overwrite a panic's message.
    if !is_taken.swap(false, Ordering::SeqCst) {
        return;
    }
    _ = execute!(
        stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show
    );
    _ = disable_raw_mode();
}

impl Screen {
    pub fn enter(theme: &Theme) -> Result<Self> {
        let is_taken = Arc::new(AtomicBool::new(false));
        let is_taken_at_panic = is_taken.clone();
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore(&is_taken_at_panic);
            report(panic);
            // Without a background thread, the screen would only go stale.
            if std::thread::current().name() != Some("main") {
                std::process::exit(101);
            }
        }));
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(FrameWriter::new(
                stdout(),
                theme,
            )))?),
            has_mouse: true,
            is_taken,
        };
        screen.take_over()?;
        Ok(screen)
    }

    fn take_over(&self) -> Result<()> {
        self.is_taken.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen)?;
        // The old Windows console has no bracketed paste.
        _ = execute!(stdout(), EnableBracketedPaste);
        self.set_mouse()
    }

    fn set_mouse(&self) -> Result<()> {
        if self.has_mouse {
            execute!(stdout(), EnableMouseCapture)
        } else {
            execute!(stdout(), DisableMouseCapture)
        }
    }

    pub fn area(&self) -> Result<ratatui::layout::Rect> {
        Ok(self.terminal.size()?.into())
    }

    pub fn draw(&mut self, layout: &FrameLayout, theme: &Theme) -> Result<()> {
        if !self.is_taken.load(Ordering::SeqCst) {
            return Ok(());
        }
        self.terminal.draw(|frame| super::draw::draw(frame, layout, theme))?;
        Ok(())
    }

    /// `Terminal::clear` would ask the terminal for its cursor, and wait for the answer.
    fn repaint(&mut self) -> Result<()> {
        execute!(stdout(), crossterm::terminal::Clear(crossterm::terminal::ClearType::All))?;
        self.terminal.swap_buffers();
        Ok(())
    }

    fn lend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        restore(&self.is_taken);
        let result = work();
        self.take_over()?;
        self.repaint()?;
        Ok(result)
    }

    /// Returns what to tell the user.
    pub fn apply(&mut self, effect: Effect) -> Result<Option<Text>> {
        Ok(match effect {
            Effect::Copy(text) => {
                execute!(stdout(), CopyToClipboard::to_clipboard_from(&text))?;
                Some(tr!(
                    "sent {n} characters to the clipboard; if nothing arrives, Y saves a file",
                    "已向剪贴板发送 {n} 个字符；若没有收到，可按 Y 存为文件",
                    n = text.chars().count()
                ))
            }
            Effect::Save(text) => Some(match save("selection.txt", &text) {
                Ok(path) => tr!("saved to {path}", "已保存到 {path}", path = path),
                Err(error) => tr!("cannot save: {error}", "无法保存：{error}", error = error),
            }),
            Effect::SavePatch(text) => Some(match save("fix.patch", &text) {
                Ok(path) => tr!(
                    "saved; to make the edit: git apply {path}",
                    "已保存；应用改动请运行：git apply {path}",
                    path = path
                ),
                Err(error) => tr!("cannot save: {error}", "无法保存：{error}", error = error),
            }),
            Effect::Edit(path, line) => match editor::command(&path, line) {
                Ok(mut command) => (self.lend(|| command.status())?.err()).map(|error| {
                    tr!("cannot run the editor: {error}", "无法运行编辑器：{error}", error = error)
                }),
                Err(message) => Some(message),
            },
            Effect::ToggleMouse => {
                self.has_mouse = !self.has_mouse;
                self.set_mouse()?;
                (!self.has_mouse).then(|| {
                    tr!(
                        "mouse released: the terminal can select text; M takes it back",
                        "已释放鼠标：可以用终端选择文本；按 M 收回"
                    )
                })
            }
            Effect::Suspend => {
                #[cfg(unix)]
                if has_job_control() {
                    restore(&self.is_taken);
                    rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
                }
                None
            }
            #[cfg(unix)]
            Effect::Stop => {
                if has_job_control() {
                    self.lend(|| signal_hook::low_level::raise(signal_hook::consts::SIGSTOP))??;
                }
                None
            }
            Effect::Repaint => {
                self.repaint()?;
                None
            }
            Effect::Quit(_) => None,
        })
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore(&self.is_taken);
    }
}

/// In the group of the session's leader, there is no shell that could resume the program.
#[cfg(unix)]
fn has_job_control() -> bool {
    rustix::process::getsid(None) != Ok(rustix::process::getpgrp())
}

fn save(name: &str, text: &str) -> Result<PathBuf> {
    let path = crate::source::file::private_folder()?.keep().join(name);
    std::fs::write(&path, text)?;
    Ok(path)
}

/// No input makes the program panic, so the test runs itself in a terminal and panics there.
#[cfg(unix)]
#[test]
fn a_panic_gives_the_terminal_back_before_its_message() {
    use std::io::Read;
    const INSIDE: &str = "ZHIN_INSPECT_TEST_PANICS";
    if std::env::var_os(INSIDE).is_some() {
        let _screen = Screen::enter(&Theme::default()).unwrap();
        _ = std::thread::spawn(|| panic!("on purpose")).join();
        return;
    }
    let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["a_panic_gives_the_terminal_back", "--nocapture"]);
    command.env(INSIDE, "1");
    let mut child = pair.slave.spawn_command(command).unwrap();
    drop(pair.slave);
    let mut output = Vec::new();
    _ = pair.master.try_clone_reader().unwrap().read_to_end(&mut output);
    let output = String::from_utf8_lossy(&output);
    let (taken, given_back) = output.split_once("\x1b[?1049l").unwrap();
    // A terminal turns a newline into CR LF only once it has left raw mode.
    assert!(taken.contains("\x1b[?1049h") && given_back.contains("on purpose\r\n"), "{output:?}");
    assert_eq!(child.wait().unwrap().exit_code(), 101);
}
