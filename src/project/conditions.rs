//! What one call is projected under: the release, the scene, the model, the zone and the lenders.

use super::borrow::Lenders;
use super::request::ZoneInfo;
use super::{CallRef, Conversation, Projector, TurnRef, WhatIf, ZoneFrom};
use crate::model::{Model, Scene};
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::release::{Detected, RuleSet};
use jiff::tz::TimeZone;

pub struct Conditions {
    pub release: Detected,
    pub scene: Scene,
    pub lenders: Lenders,
    pub model: Model,
    pub zone: TimeZone,
    pub zone_info: ZoneInfo,
}

impl Conditions {
    pub fn of(projector: &Projector, at: CallRef, what_if: &WhatIf) -> Self {
        let release = projector.release(at.turn, what_if);
        let scene = projector.scene(at.turn, what_if);
        let lenders = Lenders::find(projector, at, scene, release.rules);
        let model = model(projector, at, what_if, &lenders, release.rules);
        let evidence = zone_in_evidence(&projector.conversation, at.turn, &lenders, release.rules);
        let is_contradicted =
            matches!((&what_if.zone, &evidence), (Some(named), Some((zone, _))) if named != zone);
        let (zone, from) = match (&what_if.zone, evidence) {
            (Some(named), _) => (named.clone(), ZoneFrom::Flag),
            (None, Some(evidence)) => evidence,
            (None, None) => (projector.snapshot.local_zone.clone(), ZoneFrom::Local),
        };
        let zone_info =
            ZoneInfo { name: zone.iana_name().unwrap_or("local").into(), from, is_contradicted };
        Self { release, scene, lenders, model, zone, zone_info }
    }
}

fn zone_in_evidence(
    conversation: &Conversation,
    turn: TurnRef,
    lenders: &Lenders,
    rules: &RuleSet,
) -> Option<(TimeZone, ZoneFrom)> {
    if rules.history.stores_turn_context {
        let message = conversation
            .turns_back_from(turn)
            .find_map(|turn| conversation.rows.user_message(turn))?;
        let name = TurnContext::stored_in(message)?.zone_name()?;
        return Some((TimeZone::get(name).ok()?, ZoneFrom::Row));
    }
    let mut recordings = [&lenders.of_session, &lenders.any].into_iter().flatten();
    let zone =
        recordings.find_map(|recording| TimeZone::get(recording.runtime_item("Timezone")?).ok())?;
    Some((zone, ZoneFrom::Recording))
}

/// The config's model, with the gaps filled from recordings.
fn model(
    projector: &Projector,
    at: CallRef,
    what_if: &WhatIf,
    lenders: &Lenders,
    rules: &RuleSet,
) -> Model {
    let conversation = &projector.conversation;
    let mut model = projector.workspace().config.model.clone();
    let lender = lenders.of_session.as_deref().or(lenders.any.as_deref());
    let own_call = conversation.recorded_call(at);
    model.format = model.format.or_else(|| lender?.format());
    // A captured call shows what it was sent in, whatever the config says now.
    if let Some(exchange) = own_call.and_then(|call| call.attempts.last()?.exchange.as_ref()) {
        model.format = Some(exchange.writers.given(model.format));
    }
    model.format = what_if.format.or(model.format);
    if model.id.is_none() {
        let recorded =
            own_call.and_then(|call| call.model.as_deref()).or_else(|| lender?.model_id());
        let stored =
            || conversation.rows.messages().rev().find_map(|message| message.meta.model.as_deref());
        model.id = recorded.or_else(stored).map(Into::into);
    }
    (rules.bridge.complete_model)(&mut model, lender.map(|lender| &lender.body));
    model
}
