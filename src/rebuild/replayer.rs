//! Where the window starts. Zhin keeps that in memory only, so it is read from a recording, or
//! found by replaying the session as a bot that never restarted.

use super::borrowed::{append_tail, unknown_tail};
use super::call_ref::{CallRef, TurnRef};
use super::lenders::recording_of;
use super::memory::{CostInputs, ReplayKey, ReplayResults};
use super::rebuilder::Rebuilder;
use super::request::StartFrom;
use super::setup::{CallSetup, ObservedRules};
use super::what_if::{WhatIf, WindowStart};
use crate::model::{Body, Message, Model, RecordedCall, Role, Scene, SdkRole, short_id};
use crate::recording::{RawBody, Recording};
use crate::sdk::as_carried;
use crate::text::{Text, tr};
use crate::zhin::bridge;
use crate::zhin::history::{
    Anchor, EventForm, HistoryLimit, LazyList, Limits, Passes, Shaping, TurnList, TurnWindows,
};
use crate::zhin::redaction::is_record_of;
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
    pub rebuilder: &'a Rebuilder,
    pub what_if: &'a WhatIf,
    pub zone: &'a TimeZone,
    pub model: &'a Model,
    pub observed: &'a ObservedRules,
}

impl<'a> Replayer<'a> {
    pub fn new(rebuilder: &'a Rebuilder, what_if: &'a WhatIf, setup: &'a CallSetup) -> Self {
        Self {
            rules: setup.release.rules,
            rebuilder,
            what_if,
            zone: &setup.zone,
            model: &setup.model,
            observed: &setup.observed,
        }
    }

    /// Under the release that made another turn, since bots are upgraded.
    pub fn for_turn(&self, index: usize) -> Self {
        Self { rules: self.rebuilder.release(TurnRef::Past(index), self.what_if).rules, ..*self }
    }

    pub fn memory(&self) -> MutexGuard<'a, ReplayResults> {
        let inputs = CostInputs {
            zone: self.zone.iana_name().map(Into::into),
            row_limit: self.row_limit(),
            role_labels: self.observed.role_labels,
        };
        self.rebuilder.replays.under(&inputs)
    }

    pub fn row_limit(&self) -> usize {
        self.rebuilder.workspace().config.row_limit
    }

    pub fn measuring(&self) -> Shaping<'a> {
        let mut shaping = Shaping::measuring(&self.rules.history, self.zone);
        if self.rules.history.has_chat_roles {
            shaping.role_labels = self.observed.role_labels;
        }
        shaping
    }

    pub fn shaping(&self) -> Shaping<'a> {
        Shaping {
            event_form: EventForm::of(self.model),
            without: &self.what_if.without,
            annotate: self.rebuilder.annotates,
            ..self.measuring()
        }
    }

    pub fn limits(&self, turn: TurnRef) -> Limits {
        // A chosen budget holds in every scene, which saves reading each turn's speaker.
        let scene = match self.what_if.budget {
            Some(_) => Scene::default(),
            None => self.rebuilder.scene(turn, self.what_if),
        };
        self.rebuilder.limits(scene, self.what_if)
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
        let rows = &self.rebuilder.conversation.rows;
        let mut current = rows.unsaved(turn, replies, &|_, _| {});
        append_tail(&mut current, unknown_tail());
        TurnList::new(rows.history(Some(turn), self.row_limit(), &|_, _| {}).messages, current)
    }

    /// A past turn at its last call.
    pub fn lazy_list(self, index: usize) -> LazyList<'a> {
        let turn = &self.rebuilder.conversation.turns[index];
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
        if !self.rebuilder.conversation.turns[index].is_stored() {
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

    /// Replays `turns` once for each place where the window could have started before them. If all end
    /// at one anchor, the earlier turns do not matter. That is usual, since windows that move in the
    /// same turn move to the same place.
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
        let earlier = self.rebuilder.conversation.turns_before(turn).len();
        let limits =
            |scene: Scene| self.rebuilder.limits(self.what_if.scene.unwrap_or(scene), self.what_if);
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

/// How many possible starts are compared with a recording. Those that leave as many replies as it
/// has are tried first.
const STARTS_TRIED: usize = 4;

/// Where one call's window starts, and how that was found.
pub struct FoundStart {
    /// An index into the repaired list.
    pub index: usize,
    pub from: StartFrom,
    pub reason: Text,
}

pub fn find_start(
    replayer: &Replayer,
    at: CallRef,
    windows: TurnWindows,
    recording: Option<&Recording>,
) -> FoundStart {
    let Replayer { rebuilder, what_if, .. } = *replayer;
    let run = |mut anchor: Option<Anchor>, from: StartFrom, reason: Text| FoundStart {
        index: windows.run(&mut anchor),
        from,
        reason,
    };
    let replay = |reason: Text| run(replayer.anchor_before(at.turn), StartFrom::Replay, reason);
    let from_first = tr!(
        "replayed from the first turn, as if the bot never restarted",
        "从第一轮重放，假定机器人从未重启"
    );
    let unchanged = WhatIf::default();
    let own_limits = rebuilder.limits(rebuilder.scene(at.turn, &unchanged), &unchanged);
    match what_if.window {
        Some(WindowStart::Cold) => {
            return run(
                None,
                StartFrom::Cold,
                tr!("filled afresh, as after a restart", "重新填充，如同刚重启"),
            );
        }
        Some(WindowStart::Row(id)) => {
            let anchor = rebuilder.conversation.rows.message_with_id(id).map(Anchor::of);
            return run(
                anchor,
                StartFrom::Row,
                tr!("remembered start set to row {id}", "记忆起点设为记录 #{id}", id = id),
            );
        }
        Some(WindowStart::Replay) => return replay(from_first),
        None if replayer.limits(at.turn) != own_limits => return replay(from_first),
        _ => {}
    }
    let Some(recording) = recording else {
        let Some((anchor, turn)) = anchor_from_earlier_recording(replayer, at.turn) else {
            return replay(from_first);
        };
        let reason = tr!(
            "replayed from the recording of turn {id}",
            "从轮次 {id} 的实录起重放",
            id = short_id(&turn.id)
        );
        return run(anchor, StartFrom::Replay, reason);
    };
    let index = recorded_start(replayer, at, recording, windows);
    let window = windows.last();
    if what_if.window == Some(WindowStart::Recorded) && !window.fits(index, 1.0) {
        let reason = tr!("moved on from the recording's start", "自实录的起点后移");
        return run(window.candidates.anchor_at(index), StartFrom::Recorded, reason);
    }
    if what_if.window.is_none() && !window.could_start_at(index) {
        return replay(tr!(
            "replayed, because today's limits cannot give the recording's start",
            "已重放：现在的限额得不出实录的起点"
        ));
    }
    FoundStart {
        index,
        from: StartFrom::Recorded,
        reason: tr!("as in the recording", "与实录相同"),
    }
}

/// The start whose messages are most like the recording's.
fn recorded_start(
    replayer: &Replayer,
    at: CallRef,
    recording: &Recording,
    windows: TurnWindows,
) -> usize {
    let key = (at, replayer.rules.name);
    if let Some(starts) = replayer.memory().recorded_starts.get(&key)
        && let Some(&(_, known)) = starts.iter().find(|(model, _)| model == replayer.model)
    {
        return known;
    }
    let messages = windows.list().repaired();
    let recorded = &recording.body.messages;
    let candidates = windows.last().candidates;
    let recorded_replies =
        recorded.iter().filter(|message| message.role == SdkRole::Assistant).count();
    let mut starts: Vec<usize> = candidates.starts().collect();
    starts.sort_by_cached_key(|&start| {
        let replies = messages[start..].iter().filter(|message| message.role == Role::Assistant);
        replies.count().abs_diff(recorded_replies)
    });
    let mut best_start = starts.first().copied().unwrap_or(candidates.tail);
    let mut best_score = 0;
    for &start in starts.iter().take(STARTS_TRIED) {
        let kept = [&messages[..candidates.head], &messages[start..]].concat();
        let score = likeness(replayer, kept, recording);
        if score > best_score {
            best_start = start;
            best_score = score;
        }
        if score > recorded.len() {
            break;
        }
    }
    replayer
        .memory()
        .recorded_starts
        .entry(key)
        .or_default()
        .push((replayer.model.clone(), best_start));
    best_start
}

/// A point for each message that agrees with the recording's, and one if their numbers agree.
fn likeness(replayer: &Replayer, kept: Vec<Message>, recording: &Recording) -> usize {
    let model = replayer.model;
    let finished =
        Shaping { event_form: EventForm::of(model), ..replayer.measuring() }.finish(kept);
    let mut sent = bridge::convert(&finished, model, &replayer.rules.bridge);
    if let RawBody::Http { .. } = recording.raw {
        sent = as_carried(&Body { messages: sent, ..Body::default() }, model);
    }
    let recorded = &recording.body.messages;
    let agreeing = recorded
        .iter()
        .zip(&sent)
        .filter(|(a, b)| a.role == b.role && is_record_of(&a.text(), &b.text()));
    agreeing.count() + usize::from(sent.len() == recorded.len())
}

/// The anchor before `turn`, carried on from the nearest earlier recording, and that recording's
/// turn. This also covers any restart before it.
fn anchor_from_earlier_recording<'a>(
    replayer: &Replayer<'a>,
    turn: TurnRef,
) -> Option<(Option<Anchor>, &'a Turn)> {
    let earlier = replayer.rebuilder.conversation.turns_before(turn);
    for (index, past) in earlier.iter().enumerate().rev().filter(|(_, past)| past.is_stored()) {
        let is_step = |call: &RecordedCall| call.has_body() && !call.is_side_call;
        let Some(place) = past.recorded_calls().iter().rposition(is_step) else { continue };
        let at = CallRef { turn: TurnRef::Past(index), call: place + 1 };
        let Some(recording) = recording_of(replayer.rebuilder, at, None) else { continue };
        if recording.turn.layout != Some(replayer.rules.prompt.layout) {
            continue;
        }
        let list = &replayer.past_list(past, past.replies_before(at.call));
        let passes = Passes::plan(list);
        let windows = replayer.windows(at.turn, &passes, &list);
        let start = recorded_start(replayer, at, &recording, windows);
        if !windows.last().could_start_at(start) {
            return None;
        }
        let mut anchor = windows.last().candidates.anchor_at(start);
        for later in index + 1..earlier.len() {
            replayer.replay_turn(later, std::slice::from_mut(&mut anchor));
        }
        return Some((anchor, past));
    }
    None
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
            let rebuilder = Rebuilder::new(snapshot_of(StoredSession { rows, ..StoredSession::default() }));
            let what_if = WhatIf { budget: Some(Bound::AtMost(budget)), ..WhatIf::default() };
            let setup = CallSetup::of(&rebuilder, TurnRef::Next.first_call(), &what_if);
            let replayer = Replayer::new(&rebuilder, &what_if, &setup);
            let mut whole = [None];
            let mut settled = 0;
            for end in 1..=rebuilder.conversation.turns.len() {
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
