//! Asking the terminal how wide it draws East Asian ambiguous characters.

use crate::render::row::Ruler;
use crossterm::cursor::{self, MoveTo};
use crossterm::execute;
use crossterm::style::Print;
use crossterm::terminal::{Clear, ClearType};
use std::io::{Result, stdout};
use std::time::Duration;

/// The screen must be taken, and no other thread reading keys.
pub fn ruler(patience: Duration) -> Result<Ruler> {
    execute!(stdout(), MoveTo(0, 0), Print('“'))?;
    let is_wide = answers(patience)? && cursor::position().is_ok_and(|(column, _)| column == 2);
    execute!(stdout(), MoveTo(0, 0), Print("  "), Clear(ClearType::CurrentLine))?;
    Ok(if is_wide { Ruler::Wide } else { Ruler::Narrow })
}

/// crossterm would wait two seconds for a terminal that never answers. It keeps an answer that it
/// has read, and the keys around it.
#[cfg(unix)]
fn answers(patience: Duration) -> Result<bool> {
    use rustix::event::{PollFd, PollFlags, poll};
    execute!(stdout(), Print("\x1b[6n"))?;
    let input = std::io::stdin();
    let has_bytes =
        poll(&mut [PollFd::new(&input, PollFlags::IN)], patience.try_into().ok().as_ref()) == Ok(1);
    let is_terminal = std::io::IsTerminal::is_terminal(&input);
    Ok(is_terminal && has_bytes && !crossterm::event::poll(Duration::from_millis(1))?)
}

/// The console is asked directly.
#[cfg(not(unix))]
fn answers(_: Duration) -> Result<bool> {
    Ok(true)
}
