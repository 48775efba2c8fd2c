//! Where the window starts. Zhin keeps that in memory only, so it is read from a recording, or
//! found by replaying the session.

use super::replayer::Replayer;
use super::request::StartFrom;
use super::{CallRef, TurnRef, WhatIf, WindowStart, recording_of};
use crate::model::{Body, Message, RecordedCall, Role, SdkRole, short_id};
use crate::recording::{RawBody, Recording};
use crate::sdk::as_carried;
use crate::text::{Text, tr};
use crate::zhin::bridge;
use crate::zhin::history::{Anchor, EventForm, Passes, Shaping, TurnWindows};
use crate::zhin::redaction::is_record_of;
use crate::zhin::turns::Turn;

/// So many starts are compared with a recording, those with its number of replies first.
const STARTS_TRIED: usize = 4;

pub struct Start {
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
) -> Start {
    let Replayer { projector, what_if, .. } = *replayer;
    let run = |mut anchor: Option<Anchor>, from: StartFrom, reason: Text| Start {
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
    let own_limits = projector.limits(projector.scene(at.turn, &unchanged), &unchanged);
    match what_if.window {
        Some(WindowStart::Cold) => {
            return run(
                None,
                StartFrom::Cold,
                tr!("filled afresh, as after a restart", "重新填充，如同刚重启"),
            );
        }
        Some(WindowStart::Row(id)) => {
            let anchor = projector.conversation.rows.message_with_id(id).map(Anchor::of);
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
    Start {
        index, from: StartFrom::Recorded, reason: tr!("as in the recording", "与实录相同")
    }
}

/// The start whose messages are most like the recording's.
fn recorded_start(
    replayer: &Replayer,
    at: CallRef,
    recording: &Recording,
    windows: TurnWindows,
) -> usize {
    if let Some(&known) = replayer.memory().recorded_starts.get(&at) {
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
    replayer.memory().recorded_starts.insert(at, best_start);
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
    let earlier = replayer.projector.conversation.turns_before(turn);
    for (index, past) in earlier.iter().enumerate().rev().filter(|(_, past)| past.is_stored()) {
        let is_step = |call: &RecordedCall| call.has_body() && !call.is_side_call;
        let Some(place) = past.recorded_calls().iter().rposition(is_step) else { continue };
        let at = CallRef { turn: TurnRef::Past(index), call: place + 1 };
        let Some(recording) = recording_of(replayer.projector, at, None) else { continue };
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
