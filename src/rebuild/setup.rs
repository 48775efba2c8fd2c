//! What one call is rebuilt under: the release, the scene, the model, the zone and the lenders.

use super::call_ref::{CallRef, TurnRef};
use super::conversation::Conversation;
use super::lenders::Lenders;
use super::rebuilder::Rebuilder;
use super::request::{ZoneFrom, ZoneInfo};
use super::what_if::WhatIf;
use crate::model::{
    CallScope, Model, ModelClues, Part, PartKind, Scene, SettingOrigin, Workspace, is_catalog_id,
};
use crate::zhin::bridge::EMPTY_THOUGHT;
use crate::zhin::history::facts::{SenderFacts, sender_id};
use crate::zhin::history::last_turn_start;
use crate::zhin::history::roles::{RoleLabels, member_roles};
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::prompt::bootstrap::{fill_nickname, has_nickname_slot};
use crate::zhin::prompt::catalog::CatalogRules;
use crate::zhin::prompt::section::{BOOTSTRAP, CAPABILITIES};
use crate::zhin::release::{Detected, RuleSet, Setting};
use jiff::tz::TimeZone;
use strum::VariantArray;

/// What one call is rebuilt under.
pub struct CallSetup {
    pub release: Detected,
    pub scene: Scene,
    pub lenders: Lenders,
    pub model: Model,
    pub observed: ObservedRules,
    pub zone: TimeZone,
    pub zone_info: ZoneInfo,
}

impl CallSetup {
    pub fn of(rebuilder: &Rebuilder, at: CallRef, what_if: &WhatIf) -> Self {
        let release = rebuilder.release(at.turn, what_if);
        let scene = rebuilder.scene(at.turn, what_if);
        let lenders = Lenders::find(rebuilder, at, scene, release.rules);
        let model = call_model(rebuilder, at, what_if, &lenders, release);
        let observed = ObservedRules::of(
            &rebuilder.conversation,
            &rebuilder.snapshot.workspace,
            at.turn,
            &lenders,
            release,
        );
        let evidence = zone_in_evidence(&rebuilder.conversation, at.turn, &lenders, release.rules);
        let is_contradicted =
            matches!((&what_if.zone, &evidence), (Some(named), Some((zone, _))) if named != zone);
        let (zone, from) = match (&what_if.zone, evidence) {
            (Some(named), _) => (named.clone(), ZoneFrom::Flag),
            (None, Some(evidence)) => evidence,
            (None, None) => (rebuilder.snapshot.local_zone.clone(), ZoneFrom::Local),
        };
        let zone_info = ZoneInfo {
            name: zone.iana_name().unwrap_or("local").into(),
            zone: zone.clone(),
            from,
            is_contradicted,
        };
        Self { release, scene, lenders, model, observed, zone, zone_info }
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

fn call_model(
    rebuilder: &Rebuilder,
    at: CallRef,
    what_if: &WhatIf,
    lenders: &Lenders,
    release: Detected,
) -> Model {
    let conversation = &rebuilder.conversation;
    let configured = &rebuilder.workspace().config.model;
    let listed =
        if release.rules.has(Setting::ModelCatalog) { from_catalog(rebuilder, at) } else { None };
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
    if let Some(id) = id_in_context(rebuilder, at.turn) {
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
fn id_in_context(rebuilder: &Rebuilder, turn: TurnRef) -> Option<&str> {
    let conversation = &rebuilder.conversation;
    let message = conversation.rows.user_message(conversation.turn(turn)?)?;
    let (alias, id) = TurnContext::stored_in(message)?.model()?;
    let configured = &rebuilder.workspace().config.model;
    let is_overlaid = configured.id != rebuilder.snapshot.workspace.config.model.id;
    (!is_overlaid && configured.alias.as_deref().is_none_or(|own| own == alias)).then_some(id)
}

fn from_catalog(rebuilder: &Rebuilder, at: CallRef) -> Option<Model> {
    let conversation = &rebuilder.conversation;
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
    let catalogs = &rebuilder.snapshot.catalogs;
    let of_session =
        catalogs.iter().find(|catalog| catalog.root() == session.source_root.as_deref());
    let configured = &rebuilder.workspace().config.model;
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

/// How many turns back a sender with a chat role is looked for.
const TURNS_SEARCHED: usize = 40;

/// Rules that shipped between two releases, each in the form that a recording shows.
pub struct ObservedRules {
    pub catalog: CatalogRules,
    pub fills_nickname: bool,
    pub role_labels: RoleLabels,
}

impl ObservedRules {
    /// Another release than the bot's own keeps its forms, since no recording shows it.
    pub fn of(
        conversation: &Conversation,
        workspace: &Workspace,
        turn: TurnRef,
        lenders: &Lenders,
        release: Detected,
    ) -> Self {
        let rules = release.rules;
        let mut observed = Self {
            catalog: rules.prompt.catalog,
            fills_nickname: rules.prompt.fills_nickname,
            role_labels: RoleLabels::default(),
        };
        if release.is_what_if() {
            return observed;
        }
        let recorded = |id: &str| lenders.any.as_ref()?.section_text(id);
        if let Some(catalog) = recorded(CAPABILITIES) {
            observed.catalog = observed.catalog.as_recorded(catalog, &workspace.skills);
        }
        if let Some(is_filled) =
            recorded(BOOTSTRAP).and_then(|text| shows_nickname(text, workspace))
        {
            observed.fills_nickname = is_filled;
        }
        if rules.history.has_chat_roles {
            observed.role_labels = recorded_labels(conversation, turn, lenders).unwrap_or_default();
        }
        observed
    }
}

fn shows_nickname(recorded: &str, workspace: &Workspace) -> Option<bool> {
    if has_nickname_slot(recorded) {
        return Some(false);
    }
    let mut slots = workspace
        .bootstrap
        .iter()
        .flat_map(|file| file.text.lines())
        .filter(|line| has_nickname_slot(line));
    let is_sent_filled = |line: &str| {
        recorded.contains(&fill_nickname(line.trim().into(), Some(&workspace.config.nickname)))
    };
    slots.any(is_sent_filled).then_some(true)
}

/// The labels that give the header of a recent sender with a chat role.
fn recorded_labels(
    conversation: &Conversation,
    turn: TurnRef,
    lenders: &Lenders,
) -> Option<RoleLabels> {
    let parts =
        lenders.of_session.as_ref()?.body.messages.iter().flat_map(|message| &message.parts);
    let headers: Vec<SenderFacts> = parts
        .filter_map(Part::text)
        .filter_map(|text| SenderFacts::parse(text.lines().next()?))
        .collect();
    for actor in conversation
        .turns_back_from(turn)
        .take(TURNS_SEARCHED)
        .filter_map(|turn| conversation.speaker(turn))
    {
        let Some(header) = headers.iter().find(|header| header.user_id == sender_id(&actor.id))
        else {
            continue;
        };
        let mut fitting = RoleLabels::VARIANTS.to_vec();
        fitting.retain(|&labels| member_roles(actor, labels) == header.roles);
        if fitting.len() < RoleLabels::VARIANTS.len() && !fitting.is_empty() {
            return fitting.first().copied();
        }
    }
    None
}
