//! Running the window over a session's turns, as a bot that never restarted would.

use super::memory::{Basis, Remembered, ReplayKey};
use super::{Conditions, Projector, TurnRef, WhatIf, tail};
use crate::model::{Model, Scene};
use crate::rebuild::forms::Forms;
use crate::zhin::history::{
    Anchor, EventForm, HistoryLimit, LazyList, Limits, Passes, Shaping, TurnList, TurnWindows,
};
use crate::zhin::release::RuleSet;
use crate::zhin::turns::Turn;
use jiff::tz::TimeZone;
use std::ops::{Deref, Range};
use std::sync::{Arc, MutexGuard};

const MOST_REMEMBERED_REPLAYS: usize = 32;
/// How many turns back a replay tries to begin, before it begins at the first.
const LOOKBACKS: [usize; 3] = [24, 96, 384];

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
            annotate: self.projector.annotates,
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

    /// `None` if the turn ran no window.
    fn for_windowed_turn(&self, index: usize) -> Option<Self> {
        if !self.projector.conversation.turns[index].is_stored() {
            return None;
        }
        let own = self.for_turn(index);
        matches!(own.rules.history.limit, HistoryLimit::TokenWindow).then_some(own)
    }

    /// Moves each anchor as a past turn's passes would have.
    pub fn replay_turn(&self, index: usize, anchors: &mut [Option<Anchor>]) {
        let Some(own) = self.for_windowed_turn(index) else { return };
        let list = own.lazy_list(index);
        let passes = own.passes(index, &list);
        let windows = own.windows(TurnRef::Past(index), &passes, &list);
        for anchor in anchors {
            windows.run(anchor);
        }
    }

    /// The anchor after `turns`, if every anchor before them leads to the same one. Windows that
    /// move in the same turn move to the same place, so a long session seldom needs its early turns.
    fn anchor_from_any_past(&self, turns: Range<usize>) -> Option<Option<Anchor>> {
        let first = turns.clone().find_map(|index| Some((index, self.for_windowed_turn(index)?)));
        let (start, own) = first?;
        let mut possible = own.passes(start, &own.lazy_list(start)).distinct_anchors()?;
        for index in start..turns.end {
            self.replay_turn(index, &mut possible);
            possible.dedup();
        }
        let [only] = <[Option<Anchor>; 1]>::try_from(possible).ok()?;
        Some(only)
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
        let nearest = anchors.range(..=earlier).next_back();
        let (known_at, mut anchor) =
            nearest.map_or((0, None), |(&index, anchor)| (index, anchor.clone()));
        let mut shortcuts =
            LOOKBACKS.into_iter().filter(|lookback| 2 * lookback <= earlier - known_at);
        match shortcuts.find_map(|lookback| self.anchor_from_any_past(earlier - lookback..earlier))
        {
            Some(settled) => {
                anchors.insert(earlier, settled.clone());
                anchor = settled;
            }
            None => {
                for index in known_at..earlier {
                    self.replay_turn(index, std::slice::from_mut(&mut anchor));
                    anchors.insert(index + 1, anchor.clone());
                }
            }
        }
        let mut memory = self.memory();
        if memory.anchors.len() > MOST_REMEMBERED_REPLAYS {
            memory.anchors.clear();
        }
        memory.anchors.insert(key, anchors);
        anchor
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Bound, StoredSession};
    use crate::testing::{random, snapshot_of};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(random::seeded(6))]

        #[test]
        fn a_replay_that_begins_late_ends_where_a_whole_one_does(rows in random::rows_of(320), budget in 200..1_500_usize) {
            let projector = Projector::new(snapshot_of(StoredSession { rows, ..StoredSession::default() }));
            let what_if = WhatIf { budget: Some(Bound::AtMost(budget)), ..WhatIf::default() };
            let conditions = Conditions::of(&projector, TurnRef::Next.first_call(), &what_if);
            let replayer = Replayer::new(&projector, &what_if, &conditions);
            let mut whole = [None];
            let mut settled = 0;
            for end in 1..=projector.conversation.turns.len() {
                replayer.replay_turn(end - 1, &mut whole);
                for lookback in [2, 24].into_iter().filter(|_| end % 7 == 0) {
                    if let Some(late) = replayer.anchor_from_any_past(end.saturating_sub(lookback)..end) {
                        prop_assert_eq!(&late, &whole[0]);
                        settled += 1;
                    }
                }
            }
            prop_assert!(settled > 0);
            prop_assert_eq!(&replayer.anchor_before(TurnRef::Next), &whole[0]);
        }
    }
}
