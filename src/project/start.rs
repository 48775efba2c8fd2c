//! Where the window starts. Zhin keeps that in memory only, so it is read from a recording, or
//! found by replaying the session.

use super::history::{self, Anchor, Limits, Passes, Rules, TurnList};
use super::recording::Recording;
use super::redaction::is_record_of;
use super::{Projector, bridge};
use crate::model::{CallRef, Message, Model, Role, Scene, SdkMessage, Settings, WindowStart};
use crate::say::{Text, tr};
use jiff::tz::TimeZone;
use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the window's costs depend on, apart from the rows: the zone's name and the row limit.
type Basis = (Option<String>, usize);

/// What earlier replays have worked out.
pub struct ReplayMemory(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    basis: Basis,
    passes: Vec<Option<Arc<Passes>>>,
    /// For one set of limits, the anchor after each turn replayed so far.
    anchors: HashMap<Vec<Limits>, Vec<Option<Anchor>>>,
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
    pub from: &'static str,
    pub reason: Text,
}

/// The window of one session under one set of settings.
pub struct Replayer<'a> {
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

    fn limits_of_turn(&self, turn: usize, settings: &Settings) -> Limits {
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
        let list = LazyCell::new(|| self.past_turn(index));
        self.passes(index, &|| &list).run(
            &|| &list,
            self.zone,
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
        known.unwrap_or_else(|| {
            let passes = Arc::new(Passes::plan(list()));
            self.memory().passes[index] = Some(passes.clone());
            passes
        })
    }

    /// The window of each stored turn's first call, for a bot that never restarted.
    pub fn first_calls(&self) -> Vec<FirstCall> {
        let (mut anchor, mut previous): (Option<Anchor>, Option<Anchor>) = (None, None);
        let stored = self
            .projector
            .conversation
            .turns
            .iter()
            .enumerate()
            .filter(|(_, turn)| turn.is_stored());
        let replay = |(turn, _)| {
            let (list, limits) =
                (LazyCell::new(|| self.past_turn(turn)), self.limits_of_turn(turn, self.settings));
            let passes = self.passes(turn, &|| &list);
            let first = passes.first_call();
            let start = first.run(&|| &list, self.zone, limits, &mut anchor.clone());
            passes.run(&|| &list, self.zone, limits, &mut anchor);
            first.with_last(&|| &list, self.zone, limits, |window| {
                let opening = window.candidates.anchor_at(start);
                let moved = match (&previous, &opening) {
                    (Some(before), Some(now)) => before.key() != now.key(),
                    (before, _) => before.is_some() || start > window.candidates.head,
                };
                previous = opening;
                FirstCall { history: window.cost(start), own: window.tail_cost(), moved }
            })
        };
        stored.map(replay).collect()
    }

    /// The anchor that a bot which never restarted would have before `turn`.
    pub fn replayed_anchor(&self, turn: usize) -> Option<Anchor> {
        let limits = |scene: Scene| {
            self.projector.limits(self.settings.scene.unwrap_or(scene), self.settings)
        };
        let key: Vec<Limits> = Scene::ALL.map(limits).into();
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
            passes.with_last(&|| list, self.zone, Limits::default(), |window| {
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
            let finished = history::finish(
                kept,
                Rules::measuring(self.zone),
                history::EventForm::of(self.model),
            );
            let sent = bridge::convert(&finished, self.model);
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
                    .traced_calls()
                    .iter()
                    .rposition(|call| call.body.is_some() && !call.is_side_call)?
                    + 1;
                Some((
                    CallRef { turn, call },
                    self.projector
                        .recording(CallRef { turn, call })
                        .filter(|_| earlier.is_stored())?,
                ))
            })?;
        let earlier = &conversation.turns[at.turn];
        let list =
            conversation.past_turn(earlier, earlier.replies_before(at.call), self.row_limit());
        let passes = Passes::plan(&list);
        let start = self.recorded_start(at, &recording, &list, &passes);
        let mut anchor = passes.with_last(
            &|| &list,
            self.zone,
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
            index: passes.run(&|| list, self.zone, limits, &mut anchor),
            from,
            reason,
        };
        let replay = |reason| run(self.replayed_anchor(at.turn), "replay", reason);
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
                    "cold",
                    tr!("filled afresh, as after a restart", "重新填充，如同刚重启"),
                );
            }
            Some(WindowStart::Row(id)) => {
                let anchor = self.projector.conversation.message_with_id(id).map(Anchor::of);
                return run(
                    anchor,
                    "row",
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
                "replay",
                tr!(
                    "replayed from the recording of turn {id}",
                    "从轮次 {id} 的实录起重放",
                    id = id
                ),
            );
        };
        let index = self.recorded_start(at, recording, list, passes);
        let (fits, is_plausible, anchor) =
            passes.with_last(&|| list, self.zone, limits, |window| {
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
                "recorded",
                tr!("moved on from the recording's start", "自实录的起点后移"),
            ),
            None if !is_plausible => replay(tr!(
                "replayed, because today's limits cannot give the recording's start",
                "已重放：现在的限额得不出实录的起点"
            )),
            _ => Start { index, from: "recorded", reason },
        }
    }
}
