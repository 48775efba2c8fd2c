//! The terminal interface: one loop over one kind of event. Events change the state, the state is
//! laid out as a frame, and the frame is drawn.

mod actions;
mod answers;
mod app;
mod background;
mod draw;
mod editor;
mod fixes;
mod footer;
mod header;
mod help;
mod input;
mod keyboard;
mod keys;
mod layout;
mod mouse;
mod opening;
mod outline;
mod page;
mod pager;
mod pages;
mod probe;
mod reader;
mod request_pane;
mod screen;
mod selection;
mod strip;
#[cfg(test)]
pub mod test_drive;
#[cfg(test)]
mod tests;
mod tokenizers;
mod topics;
mod trail;
mod typing;
mod what_if;

use crate::bot::Loader;
use crate::measure::Scenario;
use crate::render::Presenter;
use crate::render::highlight::Highlighter;
use crate::render::theme::Theme;
use crate::reports::subject::Subject;
use crate::text::Text;
use app::App;
use background::{Background, Event, Inboxes};
use screen::{Effect, Screen};
use selection::Selection;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// A page that is answered within this time is never seen empty.
const GRACE: Duration = Duration::from_millis(30);

pub struct Start {
    pub subject: Subject,
    pub scenario: Scenario,
    pub follows: bool,
    /// It is loaded after the first frame.
    pub tokenizer: Option<String>,
    pub greeting: Option<Text>,
    /// No session or turn was named.
    pub is_watching: bool,
    pub theme: Theme,
    /// How long to wait for the terminal to tell its widths; `None` if the user has.
    pub probe: Option<Duration>,
    pub presenter: Presenter,
    pub loader: Loader,
}

/// Returns the exit code.
pub fn run(start: Start) -> std::io::Result<u8> {
    let Start {
        subject,
        scenario,
        follows,
        tokenizer,
        greeting,
        is_watching,
        theme,
        probe,
        mut presenter,
        mut loader,
    } = start;
    let (background, Inboxes { events, readings, jobs }) = Background::new();
    std::thread::spawn(move || {
        for job in jobs {
            std::thread::spawn(job);
        }
    });
    keyboard::catch_signals(background.events.clone())?;
    let mut screen = Screen::enter(&theme)?;
    if let Some(patience) = probe {
        presenter.ruler = probe::ruler(patience)?;
    }
    let rebuilder = subject.rebuilder.clone();
    let selection = Selection::new(loader.bot(), subject, scenario, follows, background.clone());
    let mut app = App::new(selection, presenter, greeting, background.clone());
    app.is_watching = is_watching;
    let frame = layout::lay_out(&mut app, screen.area()?);
    screen.draw(&frame, &theme)?;

    reader::start(loader, rebuilder, background.clone(), readings);
    let request = app.pane.request().clone();
    background.spawn(move || {
        let highlighter = Highlighter::load();
        crate::render::transcript::warm_up(&request, &highlighter);
        Some(Event::Highlighter(highlighter))
    });
    background.spawn(|| {
        crate::measure::prices::load_table();
        Some(Event::PricesLoaded)
    });
    app.selection.warm_up();
    if let Some(name) = tokenizer {
        app.choose_tokenizer(&name);
    }
    let more_input = keyboard::read_keys(background.events.clone());
    let mut next = events.recv().ok();
    while let Some(first) = next.take() {
        let had_input = handle_all(&mut app, first, &events);
        for effect in app.take_effects() {
            if let Effect::Quit(code) = effect {
                return Ok(code);
            }
            if let Some(message) = screen.apply(effect)? {
                app.input.set_status(message);
            }
        }
        let frame = layout::lay_out(&mut app, screen.area()?);
        if app.pages.is_waiting() {
            next = events.recv_timeout(GRACE).ok();
        }
        if !matches!(next, Some(Event::Answered(..))) {
            screen.draw(&frame, &theme)?;
        }
        if had_input {
            _ = more_input.send(());
        }
        next = next.or_else(|| events.recv().ok());
    }
    Ok(0)
}

/// Whatever has piled up is applied at once, so that a held key never queues frames. Returns
/// whether any of it was input.
fn handle_all(app: &mut App, first: Event, events: &Receiver<Event>) -> bool {
    let mut had_input = false;
    for event in [first].into_iter().chain(events.try_iter()) {
        had_input |= matches!(event, Event::Input(_));
        let Event::Input(batch) = event else {
            app.take_news(event);
            continue;
        };
        for input in batch {
            typing::handle_input(app, input);
        }
    }
    had_input
}
