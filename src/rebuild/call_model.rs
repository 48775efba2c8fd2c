//! The model that one call goes to: from the config or the catalog, with gaps filled from evidence.

use super::borrow::Lenders;
use super::{CallRef, Conversation, Projector, TurnRef, WhatIf};
use crate::model::{CallScope, Model, ModelClues, PartKind, SettingOrigin, is_catalog_id};
use crate::zhin::bridge::EMPTY_THOUGHT;
use crate::zhin::history::last_turn_start;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::release::{Detected, Setting};

pub fn call_model(
    projector: &Projector,
    at: CallRef,
    what_if: &WhatIf,
    lenders: &Lenders,
    release: Detected,
) -> Model {
    let conversation = &projector.conversation;
    let configured = &projector.workspace().config.model;
    let listed =
        if release.rules.has(Setting::ModelCatalog) { from_catalog(projector, at) } else { None };
    let mut model = listed.unwrap_or_else(|| configured.clone());
    let lender = lenders.of_session.as_deref().or(lenders.any.as_deref());
    let own_call = conversation.recorded_call(at);
    let mut recorded_format = model.format.or_else(|| lender?.format());
    // A captured call shows what it was sent in, whatever the config says now.
    if let Some(exchange) = own_call.and_then(|call| call.attempts.last()?.exchange.as_ref()) {
        recorded_format = Some(exchange.writers.given(recorded_format));
    }
    for (format, origin) in
        [(recorded_format, SettingOrigin::Recording), (what_if.format, SettingOrigin::WhatIf)]
    {
        if format.is_some() && format != model.format {
            model.format = format;
            model.origins.format = origin;
        }
    }
    if let Some(id) = id_in_context(projector, at.turn) {
        model.id = Some(id.into());
    }
    if model.id.is_none() {
        let recorded =
            own_call.and_then(|call| call.model.as_deref()).or_else(|| lender?.model_id());
        let stored =
            || conversation.rows.messages().rev().find_map(|message| message.meta.model.as_deref());
        model.id = recorded.or_else(stored).map(Into::into);
    }
    if release.rules.bridge.scopes_thinking {
        model.scope = scope_of(conversation, at, lenders, release);
    }
    (release.rules.bridge.complete_model)(&mut model, lender.map(|lender| &lender.body));
    model
}

/// A picture selects another model for its turn, which the stored turn context names. A what-if on
/// the model stands, and so does the config's if that has another provider by now.
fn id_in_context(projector: &Projector, turn: TurnRef) -> Option<&str> {
    let conversation = &projector.conversation;
    let message = conversation.rows.user_message(conversation.turn(turn)?)?;
    let (alias, id) = TurnContext::stored_in(message)?.model()?;
    let configured = &projector.workspace().config.model;
    let is_overlaid = configured.id != projector.snapshot.workspace.config.model.id;
    (!is_overlaid && configured.alias.as_deref().is_none_or(|own| own == alias)).then_some(id)
}

fn from_catalog(projector: &Projector, at: CallRef) -> Option<Model> {
    let conversation = &projector.conversation;
    let session = &conversation.session.info;
    let call = conversation.recorded_call(at);
    let reply = conversation.reply(at).map(|reply| &reply.meta);
    let stamp = reply.and_then(|meta| meta.state_scope.as_deref());
    let traced = call.and_then(|call| call.service.as_deref()).filter(|name| is_catalog_id(name));
    let clues = ModelClues {
        service: traced.or_else(|| stamp?.service.as_deref()),
        model: call
            .and_then(|call| call.model.as_deref())
            .or_else(|| stamp?.model.as_deref())
            .or_else(|| reply?.model.as_deref()),
        profile: conversation.record(at.turn).and_then(|record| record.profile.as_deref()),
    };
    let catalogs = &projector.snapshot.catalogs;
    let of_session =
        catalogs.iter().find(|catalog| catalog.root() == session.source_root.as_deref());
    let configured = &projector.workspace().config.model;
    of_session
        .into_iter()
        .chain(catalogs.iter())
        .find_map(|catalog| catalog.model(clues, session, configured))
}

/// A past call's scope is on its own reply; for another, the newest up to it is the best guess.
fn scope_of(
    conversation: &Conversation,
    at: CallRef,
    lenders: &Lenders,
    release: Detected,
) -> CallScope {
    let rows = &conversation.session.rows;
    let own = conversation.reply(at).and_then(|reply| reply.meta.state_scope.clone());
    let newest = || {
        let mut earlier =
            conversation.turns_back_from(at.turn).flat_map(|turn| turn.rows.iter().rev());
        let &row = earlier.find(|&&row| rows[row].ids.is_stamped)?;
        conversation.rows.message_with_id(rows[row].id)?.meta.state_scope.clone()
    };
    match own.or_else(newest) {
        Some(stamp) => CallScope::Stamped(stamp),
        None if !release.is_what_if() && sends_old_thinking(lenders, at.turn) => CallScope::Ignored,
        None => CallScope::New,
    }
}

fn sends_old_thinking(lenders: &Lenders, turn: TurnRef) -> bool {
    let lender = if turn == TurnRef::Next { &lenders.of_session } else { &lenders.same_call };
    let Some(recording) = lender else { return false };
    let messages = &recording.body.messages;
    let history = &messages
        [..last_turn_start(messages, |message| message.role == crate::model::SdkRole::User)];
    let mut parts = history.iter().flat_map(|message| &message.parts);
    parts.any(|part| matches!(&part.kind, PartKind::Reasoning(text) if text != EMPTY_THOUGHT))
}
