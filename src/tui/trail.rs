//! Going down with Enter, and coming back with Esc to the place that was left.

use super::app::App;
use super::background::Reading;
use super::page::Place;
use crate::rebuild::TurnName;
use crate::reports::subject::{Target, find_call};

/// Remembers where the user is, and goes to another place.
pub fn descend(app: &mut App, place: Place) {
    let link = app.pager().link();
    let here = Place {
        page: app.pages.current().clone(),
        call: (place.call.is_some() || !app.selection.follows()).then(|| call_on_view(app)),
        block: app.pane.selected_block().map(|block| block.id.clone()),
        link,
    };
    app.trail.push(here);
    go_to(app, place);
}

pub fn call_on_view(app: &App) -> Target {
    let selection = &app.selection;
    Target {
        session: Some(selection.conversation().session.info.handle().into()),
        turn: selection.turn_id().into(),
        call: Some(selection.at().call),
    }
}

/// False if there is no way back.
pub fn ascend(app: &mut App) -> bool {
    let Some(place) = app.trail.pop() else { return false };
    go_to(app, place);
    true
}

/// A call of another session is read first.
pub fn go_to(app: &mut App, place: Place) {
    app.arrival = None;
    if let Some(target) = &place.call {
        let conversation = app.selection.conversation();
        let is_here = match &target.session {
            Some(session) => session == conversation.session.info.handle(),
            None => matches!(target.turn, TurnName::Id(_)),
        };
        match find_call(conversation, &target.turn, target.call) {
            Ok(at) if is_here && at == app.selection.at() => {}
            Ok(at) if is_here => app.selection.go_to(at),
            _ => {
                app.set_following_bot(false);
                app.read(Reading::Open(target.clone()));
                app.arrival = Some(place);
                return;
            }
        }
    }
    app.arrive(place);
}
