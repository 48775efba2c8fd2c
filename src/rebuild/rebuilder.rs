//! All that a rebuild reads, and which release made each turn.

use super::call_ref::TurnRef;
use super::conversation::Conversation;
use super::memory::ReplayMemory;
use super::what_if::WhatIf;
use crate::model::{RecordedTurn, Role, Scene, Snapshot, Workspace, is_catalog_id};
use crate::recording::RecordingCache;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::history::{HistoryLimit, Limits};
use crate::zhin::release::{Detected, RuleSet, Sign, Version, detect};
use crate::zhin::turns::Turn;
use std::sync::Arc;

/// A snapshot, its session by turn, and caches. Its clones share all three.
#[derive(Clone)]
pub struct Rebuilder {
    pub snapshot: Snapshot,
    pub conversation: Arc<Conversation>,
    pub(super) recordings: Arc<RecordingCache>,
    pub(super) replays: Arc<ReplayMemory>,
    /// Its requests have the marks that are only there to be read.
    pub(super) annotates: bool,
    /// Its rebuilds leave the history out, which is most of their work.
    pub(super) skips_history: bool,
    /// Edited files and config. Those of the snapshot stay as they are, as evidence.
    overlay: Option<Arc<Workspace>>,
}

impl Rebuilder {
    pub fn new(snapshot: Snapshot) -> Self {
        Self::sharing(snapshot, Arc::new(RecordingCache::new(1)))
    }

    /// Sessions that are held at once share their recordings, or memory would grow with each chat.
    /// They must be of one bot at one moment.
    pub fn sharing(snapshot: Snapshot, recordings: Arc<RecordingCache>) -> Self {
        let conversation = Arc::new(Conversation::new(&snapshot));
        Self {
            snapshot,
            conversation,
            recordings,
            replays: Arc::default(),
            annotates: true,
            skips_history: false,
            overlay: None,
        }
    }

    /// For requests that are measured and never shown.
    pub fn measuring(&self) -> Self {
        Self { annotates: false, ..self.clone() }
    }

    /// For measuring all of a request but its history.
    pub fn without_history(&self) -> Self {
        Self { skips_history: true, ..self.measuring() }
    }

    /// Keeps what has been worked out, as far as it holds for the new snapshot.
    pub fn reloaded(&self, snapshot: Snapshot) -> Self {
        let known = &self.conversation;
        if Arc::ptr_eq(&known.session, &snapshot.session)
            && Arc::ptr_eq(&known.recorded, &snapshot.recorded)
        {
            return Self { snapshot, ..self.clone() };
        }
        let fresh = Self::new(snapshot);
        Self { replays: Arc::new(self.replays.carried_over(known, &fresh.conversation)), ..fresh }
    }

    /// The same session under other files.
    pub fn with_files(&self, files: Arc<Workspace>) -> Self {
        Self { overlay: Some(files), ..self.clone() }
    }

    /// The same session in an edited copy of the workspace.
    pub fn with_workspace(&self, edit: impl FnOnce(&mut Workspace)) -> Self {
        let mut files = Workspace::clone(self.workspace());
        edit(&mut files);
        self.with_files(Arc::new(files))
    }

    /// The files that rebuilds read.
    pub fn workspace(&self) -> &Arc<Workspace> {
        self.overlay.as_ref().unwrap_or(&self.snapshot.workspace)
    }

    /// The release that the evidence shows for a turn.
    pub fn own_release(&self, turn: TurnRef) -> Detected {
        release_of(&self.conversation, &self.snapshot, turn)
    }

    pub fn release(&self, turn: TurnRef, what_if: &WhatIf) -> Detected {
        self.own_release(turn).or_named(what_if.rules)
    }

    pub fn scene(&self, turn: TurnRef, what_if: &WhatIf) -> Scene {
        what_if.scene.unwrap_or_else(|| self.conversation.scene(turn, &self.workspace().config))
    }

    pub fn limits(&self, scene: Scene, what_if: &WhatIf) -> Limits {
        let config = &self.workspace().config;
        Limits {
            budget: what_if
                .budget_of(scene.budget_key())
                .unwrap_or_else(|| config.budget(scene.budget_key())),
            max_messages: what_if.max_messages.unwrap_or(config.max_messages),
        }
    }

    /// Where "this turn" starts, unless the release's window has a meaning of its own for that.
    pub(super) fn first_own_row(&self, turn: TurnRef, rules: &RuleSet) -> Option<i64> {
        match rules.history.limit {
            HistoryLimit::TokenWindow => None,
            HistoryLimit::Compaction(_) => self.conversation.first_row_of(turn),
        }
    }
}

/// The release that made a turn, or that will make the next one.
fn release_of(conversation: &Conversation, snapshot: &Snapshot, turn: TurnRef) -> Detected {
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
    let newest_first = conversation.recorded.lenders().iter().rev();
    let mut newer = newest_first.take_while(|record| Some(record.started_at) > last_turn);
    newer.find(|record| record.layout.is_some()).map(|record| &**record)
}
