//! Where the window starts. Zhin keeps that in memory only, so it is read from a recording, or
//! found by replaying the session.

use super::borrow::Lenders;
use super::{CallRef, Projector, Settings, StartFrom, WindowStart};
use crate::model::{Body, Message, Model, Role, Scene, SdkMessage};
use crate::recording::{RawBody, Recording};
use crate::say::{Text, tr};
use crate::zhin::bridge;
use crate::zhin::history::{
    Anchor, EventForm, HistoryLimit, Limits, Passes, Shaping, TurnList, estimate_messages,
};
use crate::zhin::redaction::is_record_of;
use crate::zhin::release::RuleSet;
use jiff::tz::TimeZone;
use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the window's costs depend on, apart from the rows: the zone's name and the row limit.
type Basis = (Option<String>, usize);

/// The release that the user named, and each scene's limits.
type AnchorKey = (Option<&'static str>, Vec<Limits>);

/// What earlier replays have worked out.
pub struct ReplayMemory(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    basis: Basis,
    /// For each turn, its passes under the release that they were measured for.
    passes: Vec<Option<(&'static RuleSet, Arc<Passes>)>>,
    /// For one set of limits, the anchor after each turn replayed so far.
    anchors: HashMap<AnchorKey, Vec<Option<Anchor>>>,
    recorded_starts: HashMap<CallRef, usize>,
}

impl ReplayMemory {
    pub fn new(turns: usize) -> Self {
        Self(Mutex::new(Remembered { passes: vec![None; turns], ..Remembered::default() }))
    }

    /// Takes over the measurements of each turn for which `same_as` names an earlier one.
    pub fn inherit(&self, earlier: &Self, same_as: impl Fn(usize) -> Option<usize>) {
        let earlier = earlier.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (turn, passes) in
            self.under(earlier.basis.0.as_deref(), earlier.basis.1).passes.iter_mut().enumerate()
        {
            *passes = same_as(turn).and_then(|turn| earlier.passes[turn].clone());
        }
    }

    fn under(&self, zone: Option<&str>, row_limit: usize) -> MutexGuard<'_, Remembered> {
        let mut remembered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if (remembered.basis.0.as_deref(), remembered.basis.1) != (zone, row_limit) {
            *remembered = Remembered {
                basis: (zone.map(Into::into), row_limit),
                passes: vec![None; remembered.passes.len()],
                ..Remembered::default()
            };
        }
        remembered
    }
}

/// Sizes under Zhin's estimate.
pub struct FirstCall {
    pub history: usize,
    /// The turn's own messages, without per-turn blocks.
    pub own: usize,
    /// The window starts elsewhere than in the turn before.
    pub moved: bool,
}

pub struct Start {
    /// An index into the repaired list.
    pub index: usize,
    pub from: StartFrom,
    pub reason: Text,
}

/// The window of one session under one set of settings.
#[derive(Clone, Copy)]
pub struct Replayer<'a> {
    pub rules: &'static RuleSet,
    pub projector: &'a Projector,
    pub settings: &'a Settings,
    pub zone: &'a TimeZone,
    pub model: &'a Model,
}

impl Replayer<'_> {
    fn memory(&self) -> MutexGuard<'_, Remembered> {
        self.projector.conversation.replay.under(self.zone.iana_name(), self.row_limit())
    }

    fn row_limit(&self) -> usize {
        self.projector.snapshot.workspace.config.row_limit
    }

    fn of_turn(&self, turn: usize) -> Self {
        Self { rules: self.projector.release(turn, self.settings).rules, ..*self }
    }

    pub(super) fn measuring(&self) -> Shaping<'_> {
        Shaping::measuring(&self.rules.history, self.zone)
    }

    pub(super) fn shaping(&self) -> Shaping<'_> {
        Shaping {
            event_form: EventForm::of(self.model),
            without: &self.settings.without,
            annotate: true,
            ..self.measuring()
        }
    }

    pub(super) fn limits_of_turn(&self, turn: usize, settings: &Settings) -> Limits {
        // A chosen budget holds in every scene, which saves reading each turn's speaker.
        let scene = match settings.budget {
            Some(_) => Scene::default(),
            None => self.projector.scene(turn, settings),
        };
        self.projector.limits(scene, settings)
    }

    /// Runs a past turn's passes.
    fn replay_turn(&self, index: usize, anchor: &mut Option<Anchor>) {
        if !self.projector.conversation.turns[index].is_stored() {
            return;
        }
        let own = self.of_turn(index);
        let HistoryLimit::TokenWindow = own.rules.history.limit else { return };
        let list = LazyCell::new(|| self.past_turn(index));
        own.passes(index, &|| &list).run(
            &|| &list,
            own.measuring(),
            self.limits_of_turn(index, self.settings),
            anchor,
        );
    }

    fn past_turn(&self, index: usize) -> TurnList {
        let turn = &self.projector.conversation.turns[index];
        self.projector.conversation.past_turn(
            turn,
            turn.replies.saturating_sub(1),
            self.row_limit(),
        )
    }

    fn passes<'l>(&self, index: usize, list: &dyn Fn() -> &'l TurnList) -> Arc<Passes> {
        let known = self.memory().passes[index].clone();
        if let Some((_, passes)) = known.filter(|(rules, _)| *rules == self.rules) {
            return passes;
        }
        let passes = Arc::new(Passes::plan(list()));
        self.memory().passes[index] = Some((self.rules, passes.clone()));
        passes
    }

    /// The window of each stored turn's first call, for a bot that never restarted.
    pub fn first_calls(&self) -> Vec<FirstCall> {
        let mut anchor = None;
        let mut previous = None;
        let mut calls = Vec::new();
        for (index, turn) in self.projector.conversation.turns.iter().enumerate() {
            if !turn.is_stored() {
                continue;
            }
            let own = self.of_turn(index);
            calls.push(match own.rules.history.limit {
                HistoryLimit::TokenWindow => {
                    own.windowed_first_call(index, &mut anchor, &mut previous)
                }
                HistoryLimit::Compaction(_) => own.compacted_first_call(index, &mut previous),
            });
        }
        calls
    }

    /// `previous` is where the turn before started.
    fn windowed_first_call(
        &self,
        turn: usize,
        anchor: &mut Option<Anchor>,
        previous: &mut Option<Anchor>,
    ) -> FirstCall {
        let list = LazyCell::new(|| self.past_turn(turn));
        let limits = self.limits_of_turn(turn, self.settings);
        let passes = self.passes(turn, &|| &list);
        let first = passes.first_call();
        let start = first.run(&|| &list, self.measuring(), limits, &mut anchor.clone());
        passes.run(&|| &list, self.measuring(), limits, anchor);
        first.with_last(&|| &list, self.measuring(), limits, |window| {
            let opening = window.candidates.anchor_at(start);
            let moved = match (&*previous, &opening) {
                (Some(before), Some(now)) => before.key() != now.key(),
                (before, _) => before.is_some() || start > window.candidates.head,
            };
            *previous = opening;
            FirstCall { history: window.cost(start), own: window.tail_cost(), moved }
        })
    }

    fn compacted_first_call(&self, turn: usize, previous: &mut Option<Anchor>) -> FirstCall {
        let call = self.messages(CallRef { turn, call: 1 }, &Lenders::default());
        let history = call.history.cost.unwrap_or(0);
        let opening = call.messages.first().map(Anchor::of);
        let moved = previous
            .as_ref()
            .is_some_and(|before| opening.as_ref().map(Anchor::key) != Some(before.key()));
        *previous = opening;
        FirstCall { history, own: estimate_messages(&call.messages).saturating_sub(history), moved }
    }

    /// The anchor that a bot which never restarted would have before `turn`.
    pub fn replayed_anchor(&self, turn: usize) -> Option<Anchor> {
        let limits = |scene: Scene| {
            self.projector.limits(self.settings.scene.unwrap_or(scene), self.settings)
        };
        let key: AnchorKey =
            (self.settings.rules.map(|rules| rules.name), Scene::ALL.map(limits).into());
        let mut anchors = self.memory().anchors.remove(&key).unwrap_or_default();
        for index in anchors.len()..turn {
            let mut anchor = anchors.last().cloned().flatten();
            self.replay_turn(index, &mut anchor);
            anchors.push(anchor);
        }
        let anchor = turn.checked_sub(1).and_then(|previous| anchors[previous].clone());
        let mut memory = self.memory();
        if memory.anchors.len() > 32 {
            memory.anchors.clear();
        }
        memory.anchors.insert(key, anchors);
        anchor
    }

    /// The start whose messages are most like the recording's.
    fn recorded_start(
        &self,
        at: CallRef,
        recording: &Recording,
        list: &TurnList,
        passes: &Passes,
    ) -> usize {
        if let Some(&known) = self.memory().recorded_starts.get(&at) {
            return known;
        }
        let (messages, recorded) = (list.repaired(), &recording.body.messages);
        let (head, mut starts) =
            passes.with_last(&|| list, self.measuring(), Limits::default(), |window| {
                (window.candidates.head, window.candidates.starts().collect::<Vec<_>>())
            });
        let replies = recorded.iter().filter(|message| message.role == "assistant").count();
        let surplus = |start: usize| {
            messages[start..]
                .iter()
                .filter(|message| message.role == Role::Assistant)
                .count()
                .abs_diff(replies)
        };
        starts.sort_by_key(|&start| surplus(start));
        let mut best = (0, starts[0]);
        for &start in starts.iter().take(4) {
            let kept: Vec<Message> = [&messages[..head], &messages[start..]].concat();
            let finished =
                Shaping { event_form: EventForm::of(self.model), ..self.measuring() }.finish(kept);
            let mut sent = bridge::convert(&finished, self.model, &self.rules.bridge);
            if let RawBody::Http { .. } = recording.raw {
                sent =
                    crate::sdk::as_carried(&Body { messages: sent, ..Body::default() }, self.model);
            }
            let same = |(a, b): &(&SdkMessage, &SdkMessage)| {
                a.role == b.role && is_record_of(&a.text(), &b.text())
            };
            let score = recorded.iter().zip(&sent).filter(same).count()
                + usize::from(sent.len() == recorded.len());
            if score > best.0 {
                best = (score, start);
            }
            if score > recorded.len() {
                break;
            }
        }
        self.memory().recorded_starts.insert(at, best.1);
        best.1
    }

    /// The anchor before `turn`, carried on from the nearest earlier recording. That also covers
    /// any restart before it.
    fn anchor_from_earlier_recording(&self, turn: usize) -> Option<(Option<Anchor>, usize)> {
        let conversation = &self.projector.conversation;
        let (at, recording) =
            conversation.turns[..turn].iter().enumerate().rev().find_map(|(turn, earlier)| {
                let call = earlier
                    .recorded_calls()
                    .iter()
                    .rposition(|call| call.has_body() && !call.is_side_call)?
                    + 1;
                Some((
                    CallRef { turn, call },
                    self.projector.recording(CallRef { turn, call }).filter(|recording| {
                        earlier.is_stored()
                            && recording.turn.layout == Some(self.rules.prompt.layout)
                    })?,
                ))
            })?;
        let earlier = &conversation.turns[at.turn];
        let list =
            conversation.past_turn(earlier, earlier.replies_before(at.call), self.row_limit());
        let passes = Passes::plan(&list);
        let start = self.recorded_start(at, &recording, &list, &passes);
        let mut anchor = passes.with_last(
            &|| &list,
            self.measuring(),
            self.limits_of_turn(at.turn, self.settings),
            |window| window.could_start_at(start).then(|| window.candidates.anchor_at(start)),
        )?;
        (at.turn + 1..turn).for_each(|index| self.replay_turn(index, &mut anchor));
        Some((anchor, at.turn))
    }

    pub fn start(
        &self,
        at: CallRef,
        list: &TurnList,
        passes: &Passes,
        recording: Option<&Recording>,
    ) -> Start {
        let limits = self.limits_of_turn(at.turn, self.settings);
        let run = |mut anchor: Option<Anchor>, from, reason| Start {
            index: passes.run(&|| list, self.measuring(), limits, &mut anchor),
            from,
            reason,
        };
        let replay = |reason| run(self.replayed_anchor(at.turn), StartFrom::Replay, reason);
        let from_first = || {
            tr!(
                "replayed from the first turn, as if the bot never restarted",
                "从第一轮重放，假定机器人从未重启"
            )
        };
        let is_unchanged = limits == self.limits_of_turn(at.turn, &Settings::default());
        let choice = match self.settings.window {
            Some(WindowStart::Cold) => {
                return run(
                    None,
                    StartFrom::Cold,
                    tr!("filled afresh, as after a restart", "重新填充，如同刚重启"),
                );
            }
            Some(WindowStart::Row(id)) => {
                let anchor = self.projector.conversation.message_with_id(id).map(Anchor::of);
                return run(
                    anchor,
                    StartFrom::Row,
                    tr!("remembered start set to row {id}", "记忆起点设为第 {id} 行", id = id),
                );
            }
            Some(WindowStart::Replay) => return replay(from_first()),
            None if !is_unchanged => return replay(from_first()),
            choice => choice,
        };
        let Some(recording) = recording else {
            let Some((anchor, turn)) = self.anchor_from_earlier_recording(at.turn) else {
                return replay(from_first());
            };
            let id = self.projector.conversation.title(turn);
            return run(
                anchor,
                StartFrom::Replay,
                tr!(
                    "replayed from the recording of turn {id}",
                    "从轮次 {id} 的实录起重放",
                    id = id
                ),
            );
        };
        let index = self.recorded_start(at, recording, list, passes);
        let (fits, is_plausible, anchor) =
            passes.with_last(&|| list, self.measuring(), limits, |window| {
                (
                    window.fits(index, 1.0),
                    window.could_start_at(index),
                    window.candidates.anchor_at(index),
                )
            });
        let reason = tr!("as in the recording", "与实录相同");
        match choice {
            Some(WindowStart::Recorded) if !fits => run(
                anchor,
                StartFrom::Recorded,
                tr!("moved on from the recording's start", "自实录的起点后移"),
            ),
            None if !is_plausible => replay(tr!(
                "replayed, because today's limits cannot give the recording's start",
                "已重放：现在的限额得不出实录的起点"
            )),
            _ => Start { index, from: StartFrom::Recorded, reason },
        }
    }
}
