//! Keys, the mouse and signals, as events.

use super::background::Event;
use crossterm::event::{self, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

/// The exit code of a process that a hang-up ends.
const HUNG_UP: u8 = 129;
/// Given no time at all, crossterm would not look for a waiting key.
const GLANCE: Duration = Duration::from_micros(100);

/// Sends what has been typed as one batch, then reads nothing until it is told to. So an editor
/// that a key starts has the terminal to itself.
pub fn read_keys(events: Sender<Event>) -> Sender<()> {
    let (more, wait) = channel();
    std::thread::spawn(move || {
        let mut in_reply = false;
        loop {
            let Ok(first) = event::read() else {
                _ = events.send(Event::Quit(HUNG_UP));
                return;
            };
            let mut batch = vec![first];
            while event::poll(GLANCE).is_ok_and(|is_waiting| is_waiting)
                && let Ok(next) = event::read()
            {
                batch.push(next);
            }
            batch.retain(|input| is_wanted(input, &mut in_reply));
            if cfg!(windows)
                && let Some(text) = pasted_lines(&batch)
            {
                batch = vec![event::Event::Paste(text)];
            }
            if !batch.is_empty()
                && (events.send(Event::Input(batch)).is_err() || wait.recv().is_err())
            {
                return;
            }
        }
    });
    more
}

/// Windows has no paste event. Nobody types on past an Enter within one batch.
fn pasted_lines(batch: &[event::Event]) -> Option<String> {
    let typed = |input: &event::Event| match input.as_key_event()?.code {
        KeyCode::Char(character) => Some(character),
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        _ => None,
    };
    let text: String = batch.iter().map(typed).collect::<Option<_>>()?;
    text.trim_matches('\n').contains('\n').then_some(text)
}

/// A slow terminal's answer about its colours arrives as keys, from `ESC ]` to its terminator.
fn is_wanted(input: &event::Event, in_reply: &mut bool) -> bool {
    match input {
        event::Event::Key(key) => {
            let was_in_reply = *in_reply;
            *in_reply = match (key.code, key.modifiers) {
                (KeyCode::Char(']'), KeyModifiers::ALT) => true,
                (KeyCode::Char(c), KeyModifiers::NONE | KeyModifiers::SHIFT) => {
                    was_in_reply && (c.is_ascii_hexdigit() || "rg;:/".contains(c))
                }
                _ => false,
            };
            let ends_reply = was_in_reply && !key.modifiers.is_empty();
            key.kind != KeyEventKind::Release && !*in_reply && !ends_reply
        }
        event::Event::Mouse(mouse) => matches!(
            mouse.kind,
            MouseEventKind::Down(_) | MouseEventKind::ScrollUp | MouseEventKind::ScrollDown
        ),
        _ => true,
    }
}

#[cfg(unix)]
pub fn catch_signals(events: Sender<Event>) -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    let mut signals =
        signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
    let hang_ups = events.clone();
    std::thread::spawn(move || {
        if wait_for_hang_up() {
            _ = hang_ups.send(Event::Quit(HUNG_UP));
        }
    });
    std::thread::spawn(move || {
        for signal in signals.forever() {
            _ = events.send(if signal == SIGTSTP {
                Event::Stop
            } else {
                Event::Quit(128 + signal as u8)
            });
        }
    });
    Ok(())
}

/// A closed terminal does not always send SIGHUP, and crossterm would spin on it for ever.
#[cfg(unix)]
fn wait_for_hang_up() -> bool {
    use rustix::event::{PollFd, PollFlags, poll};
    let terminal = std::io::stdout();
    let mut watched = [PollFd::new(&terminal, PollFlags::empty())];
    _ = rustix::io::retry_on_intr(|| poll(&mut watched, None));
    watched[0].revents().contains(PollFlags::HUP)
}

/// In raw mode Ctrl-C arrives as a key, and closing the console ends it too.
#[cfg(not(unix))]
pub fn catch_signals(_: Sender<Event>) -> std::io::Result<()> {
    Ok(())
}

#[test]
fn lines_that_arrive_as_keys_are_one_paste() {
    let key =
        |c| event::Event::Key(if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) }.into());
    let keys = |text: &str| text.chars().map(key).collect::<Vec<_>>();
    assert_eq!(pasted_lines(&keys("第一行\nq")).unwrap(), "第一行\nq");
    assert_eq!(pasted_lines(&keys("b8k\n")), None);
}
