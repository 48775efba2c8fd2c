//! Gathering the evidence of which release made a turn.

use super::{Conversation, TurnRef};
use crate::model::{RecordedTurn, Role, Snapshot, is_catalog_id};
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::release::{Detected, Sign, Version, detect};
use crate::zhin::turns::Turn;

/// The release that made a turn, or that will make the next one.
pub fn release_of(conversation: &Conversation, snapshot: &Snapshot, turn: TurnRef) -> Detected {
    let workspace = &snapshot.workspace;
    let installed =
        workspace.agent_version.as_deref().and_then(Version::parse).map(Sign::Installed);
    let config_version = workspace.config.has_version.then_some(Sign::ConfigVersion);
    let mut signs = Vec::new();
    if turn == TurnRef::Next {
        // The bot may have been upgraded since this chat's last turn.
        signs.extend(installed);
        signs.extend(newer_recording(conversation).into_iter().flat_map(recorded_signs));
        signs.extend(config_version);
    }
    // A request for a summary shows nothing by itself, so the turn before it speaks for it.
    if let Some(turn) = conversation.turns_back_from(turn).find(|turn| !turn.is_side_call()) {
        signs.extend(signs_of(conversation, turn));
    }
    signs.extend(installed);
    signs.extend(config_version);
    if workspace.config.has_providers {
        signs.push(Sign::ProvidersInConfig);
    }
    if !snapshot.catalogs.is_empty() {
        signs.push(Sign::ModelCatalog);
    }
    detect(&signs)
}

fn recorded_signs(record: &RecordedTurn) -> impl Iterator<Item = Sign> {
    let provider = record.calls.iter().find_map(|call| call.service.as_deref());
    let by_provider = provider.map(|name| Sign::Provider { is_in_catalog: is_catalog_id(name) });
    record.layout.map(Sign::Recording).into_iter().chain(by_provider)
}

fn signs_of(conversation: &Conversation, turn: &Turn) -> Vec<Sign> {
    let rows = &conversation.session.rows;
    let mut signs =
        Vec::from_iter(turn.record.as_ref().and_then(|record| record.layout).map(Sign::Recording));
    if let Some(message) = conversation.rows.user_message(turn) {
        signs.push(Sign::Row { has_turn_context: TurnContext::stored_in(message).is_some() });
    }
    if turn.rows.iter().any(|&row| rows[row].ids.is_stamped) {
        signs.push(Sign::Reply { is_stamped: true });
    }
    signs.extend(turn.record.iter().flat_map(|record| recorded_signs(record)));
    let newest_reply = rows.iter().rfind(|row| row.role == Role::Assistant);
    if turn.replies > 0 && newest_reply.is_some_and(|row| row.ids.is_stamped) {
        signs.push(Sign::Reply { is_stamped: false });
    }
    for role in conversation.speaker(turn).iter().flat_map(|actor| &actor.authorization_roles) {
        match role.as_str() {
            "master" => signs.push(Sign::Role { is_owner: false }),
            "owner" | "bot_owner" => signs.push(Sign::Role { is_owner: true }),
            _ => {}
        }
    }
    signs
}

/// The bot's newest recording, if it was made after this chat's last turn.
fn newer_recording(conversation: &Conversation) -> Option<&RecordedTurn> {
    let last_turn = conversation.turns.last().map(|turn| turn.started_at);
    let newest_first = conversation.recorded.turns.iter().rev();
    let mut newer = newest_first.take_while(|record| Some(record.started_at) > last_turn);
    newer.find(|record| record.layout.is_some()).map(|record| &**record)
}
