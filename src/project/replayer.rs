//! Running the window over a session's turns, as a bot that never restarted would.

use super::memory::{Basis, Remembered, ReplayKey};
use super::{Conditions, Projector, TurnRef, WhatIf, tail};
use crate::model::{Model, Scene};
use crate::project::forms::Forms;
use crate::zhin::history::{
    Anchor, EventForm, HistoryLimit, LazyList, Limits, Passes, Shaping, TurnList, TurnWindows,
};
use crate::zhin::release::RuleSet;
use crate::zhin::turns::Turn;
use jiff::tz::TimeZone;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::MutexGuard;

const MOST_REMEMBERED_REPLAYS: usize = 32;

/// One session under one what-if and one release.
#[derive(Clone, Copy)]
pub struct Replayer<'a> {
    pub rules: &'static RuleSet,
    pub projector: &'a Projector,
    pub what_if: &'a WhatIf,
    pub zone: &'a TimeZone,
    pub model: &'a Model,
    pub forms: &'a Forms,
}

impl<'a> Replayer<'a> {
    pub fn new(projector: &'a Projector, what_if: &'a WhatIf, conditions: &'a Conditions) -> Self {
        Self {
            rules: conditions.release.rules,
            projector,
            what_if,
            zone: &conditions.zone,
            model: &conditions.model,
            forms: &conditions.forms,
        }
    }

    /// Under the release that made another turn, since bots are upgraded.
    pub fn for_turn(&self, index: usize) -> Self {
        Self { rules: self.projector.release(TurnRef::Past(index), self.what_if).rules, ..*self }
    }

    pub fn memory(&self) -> MutexGuard<'a, Remembered> {
        let basis = Basis {
            zone: self.zone.iana_name().map(Into::into),
            row_limit: self.row_limit(),
            role_labels: self.forms.role_labels,
        };
        self.projector.replays.under(&basis)
    }

    pub fn row_limit(&self) -> usize {
        self.projector.workspace().config.row_limit
    }

    pub fn measuring(&self) -> Shaping<'a> {
        let mut shaping = Shaping::measuring(&self.rules.history, self.zone);
        if self.rules.history.has_chat_roles {
            shaping.role_labels = self.forms.role_labels;
        }
        shaping
    }

    pub fn shaping(&self) -> Shaping<'a> {
        Shaping {
            event_form: EventForm::of(self.model),
            without: &self.what_if.without,
            annotate: true,
            ..self.measuring()
        }
    }

    pub fn limits(&self, turn: TurnRef) -> Limits {
        // A chosen budget holds in every scene, which saves reading each turn's speaker.
        let scene = match self.what_if.budget {
            Some(_) => Scene::default(),
            None => self.projector.scene(turn, self.what_if),
        };
        self.projector.limits(scene, self.what_if)
    }

    pub fn windows<'w>(
        &self,
        turn: TurnRef,
        passes: &'w Passes,
        list: &'w dyn Deref<Target = TurnList>,
    ) -> TurnWindows<'w>
    where
        'a: 'w,
    {
        TurnWindows::new(passes, list, self.measuring(), self.limits(turn))
    }

    /// A past turn when it had so many `replies`. The window does not count its per-turn blocks.
    pub fn past_list(&self, turn: &Turn, replies: usize) -> TurnList {
        let rows = &self.projector.conversation.rows;
        let mut current = rows.unsaved(turn, replies, &|_, _| {});
        tail::append(&mut current, tail::unknown());
        TurnList::new(rows.history(Some(turn), self.row_limit(), &|_, _| {}).messages, current)
    }

    /// A past turn at its last call.
    pub fn lazy_list(self, index: usize) -> LazyList<'a> {
        let turn = &self.projector.conversation.turns[index];
        LazyList::new(Box::new(move || self.past_list(turn, turn.replies.saturating_sub(1))))
    }

    pub fn passes(&self, index: usize, list: &LazyList) -> Arc<Passes> {
        if let Some((rules, passes)) = self.memory().passes.get(&index)
            && *rules == self.rules
        {
            return passes.clone();
        }
        let passes = Arc::new(Passes::plan(list));
        self.memory().passes.insert(index, (self.rules, passes.clone()));
        passes
    }

    /// Moves the anchor as a past turn's passes did.
    pub fn replay_turn(&self, index: usize, anchor: &mut Option<Anchor>) {
        if !self.projector.conversation.turns[index].is_stored() {
            return;
        }
        let own = self.for_turn(index);
        let HistoryLimit::TokenWindow = own.rules.history.limit else { return };
        let list = own.lazy_list(index);
        let passes = own.passes(index, &list);
        own.windows(TurnRef::Past(index), &passes, &list).run(anchor);
    }

    pub fn anchor_before(&self, turn: TurnRef) -> Option<Anchor> {
        let earlier = self.projector.conversation.turns_before(turn).len();
        let limits =
            |scene: Scene| self.projector.limits(self.what_if.scene.unwrap_or(scene), self.what_if);
        let key = ReplayKey {
            named_release: self.what_if.rules.map(|rules| rules.name),
            limits_by_scene: Scene::ALL.map(limits),
        };
        let mut anchors = self.memory().anchors.remove(&key).unwrap_or_default();
        for index in anchors.len()..earlier {
            let mut anchor = anchors.last().cloned().flatten();
            self.replay_turn(index, &mut anchor);
            anchors.push(anchor);
        }
        let anchor = anchors[..earlier].last().cloned().flatten();
        let mut memory = self.memory();
        if memory.anchors.len() > MOST_REMEMBERED_REPLAYS {
            memory.anchors.clear();
        }
        memory.anchors.insert(key, anchors);
        anchor
    }
}
