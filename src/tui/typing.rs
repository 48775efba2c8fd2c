//! Where each key goes: to a command, or into the open prompt.

use super::actions::{act, find, show, try_budget};
use super::app::App;
use super::input::Purpose;
use super::keys::{self, Action, half_width};
use super::page::Page;
use super::page::Place;
use super::pager::Search;
use super::screen::Effect;
use super::trail::{ascend, descend};
use super::{help, mouse, opening};
use crate::model::{Bound, Origin, parse_tokens};
use crate::rebuild::{Draft, TurnRef};
use crate::render::doc::Link;
use crate::text::tr;
use crossterm::event::{Event, KeyCode, KeyEvent};

pub fn handle_input(app: &mut App, input: Event) {
    match input {
        Event::Key(key) => press(app, key),
        Event::Paste(text) => app.input.paste(&text),
        Event::Mouse(event) => {
            if mouse::use_mouse(app, event) == mouse::Click::Repeated {
                press(app, KeyCode::Enter.into());
            }
        }
        // Even a window that is back at its old size may have lost what it showed.
        Event::Resize(..) => app.add_effect(Effect::Repaint),
        Event::FocusGained | Event::FocusLost => {}
    }
}

fn press(app: &mut App, key: KeyEvent) {
    app.input.clear_status();
    app.greeting = None;
    if let Some(purpose) = app.input.purpose() {
        type_key(app, purpose, key);
    } else if let Some(action) = keys::action(key, app.pages.tab()) {
        match app.menu {
            Some(selected) => help::act_in_menu(app, selected, action),
            None => act(app, action),
        }
    }
}

fn type_key(app: &mut App, purpose: Purpose, key: KeyEvent) {
    if app.input.edit(key) {
        return;
    }
    match (key.code, keys::action(key, app.pages.tab())) {
        (KeyCode::Enter, _) => submit(app, purpose),
        (KeyCode::Esc, _) | (_, Some(Action::Quit)) => match purpose {
            Purpose::Search => app.input.set_search(""),
            Purpose::SessionFilter => _ = ascend(app),
            _ => {}
        },
        (_, Some(action @ (Action::Step(_) | Action::Page(_)))) => return act(app, action),
        _ => return,
    }
    app.input.close();
}

fn submit(app: &mut App, purpose: Purpose) {
    let text = app.input.typed().to_owned();
    let narrow: String = text.trim().chars().map(half_width).collect();
    match purpose {
        // There the search is a filter, which has been applied key by key.
        Purpose::Search if *app.pages.current() == Page::Costs => {}
        Purpose::Search => {
            app.input.set_search(&text);
            find(app, Search::FromHere);
        }
        Purpose::Budget => match parse_tokens(&narrow.as_str().into()) {
            None if !narrow.is_empty() => {
                app.input.set_status(tr!(
                    "\"{text}\" is no budget; try 8000 or 8k",
                    "“{text}”不是预算；例如 8000 或 8k",
                    text = text
                ));
            }
            tokens => try_budget(app, tokens.map(Bound::from_number)),
        },
        Purpose::Draft => {
            app.selection.go_to(TurnRef::Next.first_call());
            app.selection.change_what_if(|what_if| {
                what_if.draft = (!text.is_empty()).then(|| Draft::typed(&text))
            });
            show(app, Page::Request);
            app.refresh();
            app.pane.unfold_to(|block| block.origin == Origin::Draft);
        }
        Purpose::Turn | Purpose::Find if narrow.is_empty() => {}
        Purpose::Find => {
            app.input.set_search(&text);
            descend(app, Place::of(Page::Find(text)));
        }
        Purpose::Turn => opening::open_turn(app, &narrow),
        Purpose::SessionFilter => {
            let link = app.pager().link();
            // Keys can arrive faster than the list that they filter.
            let is_unlisted = app.pages.is_waiting() && !text.is_empty();
            ascend(app);
            match link {
                _ if is_unlisted => opening::open_session(app, text.trim().into()),
                Some(Link::Session(name)) => opening::open_session(app, name),
                _ => {}
            }
        }
    }
}
