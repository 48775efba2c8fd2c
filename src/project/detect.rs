//! Gathering the evidence of which release made a turn.

use super::{Conversation, TurnRef};
use crate::model::Workspace;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::release::{Detected, Sign, Version, detect};
use crate::zhin::turns::Turn;

/// The release that made a turn, or that will make the next one.
pub fn release_of(conversation: &Conversation, workspace: &Workspace, turn: TurnRef) -> Detected {
    let installed =
        workspace.agent_version.as_deref().and_then(Version::parse).map(Sign::Installed);
    let mut signs = Vec::new();
    if turn == TurnRef::Next {
        // The bot may have been upgraded since this chat's last turn.
        signs.extend(installed);
        signs.extend(newer_recording(conversation));
    }
    // A request for a summary shows nothing by itself, so the turn before it speaks for it.
    if let Some(turn) = conversation.turns_back_from(turn).find(|turn| !turn.is_side_call()) {
        signs.extend(signs_of(conversation, turn));
    }
    signs.extend(installed);
    if workspace.config.has_providers {
        signs.push(Sign::ProvidersInConfig);
    }
    detect(&signs)
}

fn signs_of(conversation: &Conversation, turn: &Turn) -> impl Iterator<Item = Sign> {
    let layout = turn.record.as_ref().and_then(|record| record.layout);
    let own_message = conversation.rows.user_message(turn);
    let row = own_message
        .map(|message| Sign::Row { has_turn_context: TurnContext::stored_in(message).is_some() });
    layout.map(Sign::Recording).into_iter().chain(row)
}

/// The bot's newest recording, if it was made after this chat's last turn.
fn newer_recording(conversation: &Conversation) -> Option<Sign> {
    let last_turn = conversation.turns.last().map(|turn| turn.started_at);
    let newer = conversation
        .recorded
        .turns
        .iter()
        .rev()
        .take_while(|record| Some(record.started_at) > last_turn);
    newer.filter_map(|record| record.layout).next().map(Sign::Recording)
}
