//! What one call is projected under: the release, the scene, the model, the zone and the lenders.

use super::borrow::Lenders;
use super::call_model::call_model;
use super::request::ZoneInfo;
use super::{CallRef, Conversation, Projector, TurnRef, WhatIf, ZoneFrom};
use crate::model::{Model, Scene};
use crate::rebuild::forms::Forms;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::release::{Detected, RuleSet};
use jiff::tz::TimeZone;

pub struct Conditions {
    pub release: Detected,
    pub scene: Scene,
    pub lenders: Lenders,
    pub model: Model,
    pub forms: Forms,
    pub zone: TimeZone,
    pub zone_info: ZoneInfo,
}

impl Conditions {
    pub fn of(projector: &Projector, at: CallRef, what_if: &WhatIf) -> Self {
        let release = projector.release(at.turn, what_if);
        let scene = projector.scene(at.turn, what_if);
        let lenders = Lenders::find(projector, at, scene, release.rules);
        let model = call_model(projector, at, what_if, &lenders, release);
        let forms = Forms::of(
            &projector.conversation,
            &projector.snapshot.workspace,
            at.turn,
            &lenders,
            release,
        );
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
        Self { release, scene, lenders, model, forms, zone, zone_info }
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
