//! The terminal interface: one loop over one kind of event.

mod actions;
mod app;
mod background;
mod draw;
mod editor;
mod footer;
mod header;
mod input;
mod keys;
mod mouse;
mod outline;
mod pager;
mod panels;
mod prompt;
mod request_pane;
mod screen;
mod selection;
mod typing;
mod what_if;

use crate::analysis::Inspector;
use crate::bot::Loader;
use crate::output::theme::Theme;
use crate::project::CallRef;
use crate::say::Text;
use app::App;
use background::{Background, Event};
use screen::Screen;

pub struct Start {
    pub inspector: Inspector,
    pub at: CallRef,
    pub follows: bool,
    /// It is loaded after the first frame.
    pub tokenizer: Option<String>,
    pub greeting: Option<Text>,
    pub theme: Theme,
    pub loader: Loader,
}

/// Returns the exit code.
pub fn run(start: Start) -> anyhow::Result<u8> {
    let Start { inspector, at, follows, tokenizer, greeting, theme, loader } = start;
    let (background, events, inbox) = Background::new(loader.locations.trace_folder());
    input::catch_signals(background.events.clone())?;
    let mut screen = Screen::enter()?;
    let mut app = App::new(inspector, at, follows, greeting, background.clone());
    screen.draw(|frame| draw::draw(frame, &mut app, &theme))?;

    inbox.start(loader, app.inspector.projector.clone(), background.clone());
    app.warm_up();
    let more_input = input::read_keys(background.events.clone());
    if let Some(name) = tokenizer {
        app.load_tokenizer(name);
    }
    loop {
        // Whatever has piled up is applied at once, so that a held key never queues frames.
        let mut had_input = false;
        for event in [events.recv()?].into_iter().chain(events.try_iter()) {
            had_input |= matches!(event, Event::Input(_));
            app.handle(event);
        }
        for effect in std::mem::take(&mut app.effects) {
            app.status = screen.apply(effect)?.or(app.status.take());
        }
        if let Some(code) = app.exit_code {
            return Ok(code);
        }
        screen.draw(|frame| draw::draw(frame, &mut app, &theme))?;
        if had_input {
            _ = more_input.send(());
        }
    }
}
