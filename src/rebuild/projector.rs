//! All that a projection reads.

use super::detect::release_of;
use super::memory::ReplayMemory;
use super::{Conversation, TurnRef, WhatIf};
use crate::model::{Scene, Snapshot, Workspace};
use crate::recording::RecordingCache;
use crate::zhin::history::{HistoryLimit, Limits};
use crate::zhin::release::{Detected, RuleSet};
use std::sync::Arc;

/// A snapshot, its session by turn, and caches. Its clones share all three.
#[derive(Clone)]
pub struct Projector {
    pub snapshot: Snapshot,
    pub conversation: Arc<Conversation>,
    pub(super) recordings: Arc<RecordingCache>,
    pub(super) replays: Arc<ReplayMemory>,
    /// Its requests have the marks that are only there to be read.
    pub(super) annotates: bool,
    /// Its projections leave the history out, which is most of their work.
    pub(super) skips_history: bool,
    /// Edited files and config. Those of the snapshot stay as they are, as evidence.
    overlay: Option<Arc<Workspace>>,
}

impl Projector {
    pub fn new(snapshot: Snapshot) -> Self {
        let conversation = Arc::new(Conversation::new(&snapshot));
        Self {
            snapshot,
            conversation,
            recordings: Arc::default(),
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

    /// The files that projections read.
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
            budget: what_if.budget.unwrap_or_else(|| config.budget(scene.budget_key())),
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
