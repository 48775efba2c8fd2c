//! Making turns of captured requests, and joining them with the traces.

use super::capture::{Capture, CapturedCall, Digest};
use super::landmarks::{Landmarks, TurnLandmarks};
use crate::model::{CallFailure, Config, RecordIndex, RecordedCall, RecordedTurn, SessionInfo};
use crate::zhin::scene::scene_of;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

/// The session of the requests that nothing ties to a chat.
pub const UNPLACED_KEY: &str = "captures";

/// By so much may the clocks of the bot and of the proxy differ.
const CLOCK_SLACK_MS: i64 = 2_000;

/// What makes two captures calls of one turn.
#[derive(PartialEq, Eq, Hash)]
enum TurnKey<'a> {
    Known(&'a str),
    Unstored {
        session: &'a str,
        message: Option<Digest>,
        previous_reply: Option<Digest>,
    },
    /// A request for a summary, with its retries.
    Side {
        body_hash: Option<u64>,
    },
}

/// The captures of one turn, by the number of replies before them.
struct CapturedTurn<'a> {
    known: Option<&'a TurnLandmarks>,
    session_key: &'a str,
    first: &'a CapturedCall,
    calls: BTreeMap<usize, Vec<&'a CapturedCall>>,
}

/// The traces with the captures joined in. Where both have a call, the capture's bytes stand.
pub fn join<'a>(
    traces: &RecordIndex,
    captures: &'a [Arc<Capture>],
    landmarks: &Landmarks<'a>,
    config: &Config,
) -> RecordIndex {
    let mut calls: Vec<&CapturedCall> = Vec::new();
    let mut other_requests = Vec::new();
    for capture in captures {
        match &**capture {
            Capture::Call(call) => calls.push(call),
            Capture::Other(request) => other_requests.push(request.clone()),
        }
    }
    calls.sort_by_key(|call| call.attempt.sent_at);
    let mut turns = traces.turns.clone();
    let traced: HashMap<&str, usize> =
        traces.turns.iter().enumerate().map(|(place, turn)| (turn.id.as_str(), place)).collect();
    let mut unknown = Vec::new();
    for captured in group_by_turn(&calls, landmarks) {
        let Some(known) = captured.known else {
            unknown.push(captured);
            continue;
        };
        match traced.get(known.id.as_str()) {
            Some(&place) => lay_over_trace(Arc::make_mut(&mut turns[place]), &captured),
            None => turns.push(Arc::new(stored_turn(known, &captured))),
        }
    }
    give_to_traces(&mut unknown, &mut turns);
    let mut made_ids = HashSet::new();
    for captured in unknown.iter().filter(|captured| !captured.calls.is_empty()) {
        turns.push(Arc::new(unstored_turn(captured, &mut made_ids, config)));
    }
    let mut index = RecordIndex::new(turns, traces.diagnostics.clone());
    index.other_requests = other_requests;
    index
}

fn group_by_turn<'a, 'c: 'a>(
    calls: &[&'c CapturedCall],
    landmarks: &'a Landmarks<'c>,
) -> Vec<CapturedTurn<'a>> {
    let mut turns: Vec<CapturedTurn> = Vec::new();
    let mut places: HashMap<TurnKey, usize> = HashMap::new();
    for &call in calls {
        let tied = landmarks.turn_of(call);
        let known = tied.map(|(turn, _)| turn);
        let session_key = known.map_or_else(
            || landmarks.session_of(call).unwrap_or(UNPLACED_KEY),
            |turn| &turn.session_key,
        );
        let key = match known {
            Some(turn) => TurnKey::Known(&turn.id),
            None if call.is_step() => TurnKey::Unstored {
                session: session_key,
                message: call.clues.messages.first().copied(),
                previous_reply: call.clues.previous_reply,
            },
            None => TurnKey::Side {
                body_hash: call.attempt.exchange.as_ref().map(|exchange| exchange.body_hash),
            },
        };
        let replies = tied.map_or(call.clues.replies, |(_, replies)| replies);
        let place = places.entry(key).or_insert(turns.len());
        // Once a first request has its answer, an equal one is of another turn.
        let earlier = turns.get(*place).and_then(|turn| turn.calls.get(&replies)?.last());
        if known.is_none()
            && (replies == 0 || !call.is_step())
            && earlier.is_some_and(|earlier| earlier.is_answered())
        {
            *place = turns.len();
        }
        let place = *place;
        if place == turns.len() {
            turns.push(CapturedTurn { known, session_key, first: call, calls: BTreeMap::new() });
        }
        // Only the attempt that was answered shows whose summary it is.
        if session_key != UNPLACED_KEY {
            turns[place].session_key = session_key;
        }
        turns[place].calls.entry(replies).or_default().push(call);
    }
    turns
}

/// Makes `captures` the attempts of a call. The provider's count is that of the last.
fn fill(call: &mut RecordedCall, captures: &[&CapturedCall]) {
    let Some(last) = captures.last() else { return };
    call.attempts = captures.iter().map(|capture| capture.attempt.clone()).collect();
    call.model = last.model.clone().or(call.model.take());
    call.provider = last.provider.or(call.provider);
    call.has_tools = last.has_tools;
    call.started_at = Some(last.attempt.sent_at);
    if last.attempt.exchange.as_ref().is_some_and(|exchange| exchange.has_failed) {
        call.failure = Some(CallFailure::Failed);
    }
}

fn answered_call() -> RecordedCall {
    RecordedCall { answered: true, ..RecordedCall::default() }
}

/// The calls that the captures of one step make. An answer ends a call, so each but the last is
/// one whose answer Zhin did not keep. `last` has what a trace knows of the last.
fn calls_of_step(captures: &[&CapturedCall], mut last: RecordedCall) -> Vec<RecordedCall> {
    let mut runs = captures.split_inclusive(|capture| capture.is_answered());
    fill(&mut last, runs.next_back().unwrap_or_default());
    let mut calls = Vec::new();
    for run in runs {
        let service = last.service.clone();
        fill(
            calls.push_mut(RecordedCall { is_discarded: true, service, ..RecordedCall::default() }),
            run,
        );
    }
    calls.push(last);
    calls
}

fn lay_over_trace(turn: &mut RecordedTurn, captured: &CapturedTurn) {
    // A trace lists a failed call apart from the one that was made in its place.
    let mut by_replies: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let mut replies = 0;
    for (place, call) in turn.calls.iter().enumerate().filter(|(_, call)| !call.is_side_call) {
        by_replies.entry(replies).or_default().push(place);
        replies += usize::from(call.answered);
    }
    let mut captures_of: HashMap<usize, &[&CapturedCall]> = HashMap::new();
    let mut untraced = Vec::new();
    for (replies, captures) in &captured.calls {
        let Some((first, later)) = by_replies.get(replies).and_then(|places| places.split_first())
        else {
            untraced.extend(calls_of_step(captures, answered_call()));
            continue;
        };
        let mut rest = &captures[..];
        for &place in later.iter().rev() {
            let (earlier, own) = rest.split_at(rest.len().saturating_sub(1));
            captures_of.insert(place, own);
            rest = earlier;
        }
        captures_of.insert(*first, rest);
    }
    for (place, call) in std::mem::take(&mut turn.calls).into_iter().enumerate() {
        turn.calls.extend(calls_of_step(captures_of.remove(&place).unwrap_or_default(), call));
    }
    turn.calls.extend(untraced);
}

/// A trace also lists calls that say nothing of their turn, such as one for a summary. The capture
/// of one is known by its time and its counts, and must not be billed as another call.
fn give_to_traces(unknown: &mut [CapturedTurn], turns: &mut [Arc<RecordedTurn>]) {
    if unknown.is_empty() {
        return;
    }
    let mut uncaptured: HashMap<_, Vec<(usize, usize)>> = HashMap::new();
    for (turn_place, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.is_traced) {
        for (call_place, call) in turn.calls.iter().enumerate() {
            let is_captured = call.attempts.iter().any(|attempt| attempt.exchange.is_some());
            if let Some(count) = call.provider.filter(|_| !is_captured) {
                uncaptured
                    .entry((count.input, count.output))
                    .or_default()
                    .push((turn_place, call_place));
            }
        }
    }
    for captured in unknown {
        captured.calls.retain(|_, captures| {
            let Some((last, count)) = captures.last().and_then(|last| Some((last, last.provider?)))
            else {
                return true;
            };
            let Some(alike) = uncaptured.get_mut(&(count.input, count.output)) else { return true };
            let was_running = |&(place, _): &(usize, usize)| {
                let turn = &turns[place];
                (turn.started_at - CLOCK_SLACK_MS..=turn.ended_at + CLOCK_SLACK_MS)
                    .contains(&last.attempt.sent_at)
            };
            let Some(found) = alike.iter().position(was_running) else { return true };
            let (turn_place, call_place) = alike.remove(found);
            fill(&mut Arc::make_mut(&mut turns[turn_place]).calls[call_place], captures);
            false
        });
    }
}

fn stored_turn(known: &TurnLandmarks, captured: &CapturedTurn) -> RecordedTurn {
    let last = captured.calls.keys().next_back().map_or(0, |replies| replies + 1);
    let mut calls = Vec::new();
    for replies in 0..known.replies.max(last) {
        let captures = captured.calls.get(&replies).map_or(&[][..], Vec::as_slice);
        calls.extend(calls_of_step(captures, answered_call()));
    }
    RecordedTurn {
        sender: known.sender.clone(),
        id: known.id.clone(),
        session_key: known.session_key.clone(),
        started_at: known.started_at,
        ended_at: known.ended_at,
        scene: known.scene,
        layout: Some(captured.first.layout),
        calls,
        ..RecordedTurn::default()
    }
}

/// A turn that is running, was cancelled or is never stored, or a request for a summary.
fn unstored_turn(
    captured: &CapturedTurn,
    made_ids: &mut HashSet<i64>,
    config: &Config,
) -> RecordedTurn {
    let first = captured.first;
    let mut number = first.attempt.sent_at;
    while !made_ids.insert(number) {
        number += 1;
    }
    let mut calls = Vec::new();
    for captures in captured.calls.values() {
        let last = RecordedCall { is_side_call: !first.is_step(), ..answered_call() };
        calls.extend(calls_of_step(captures, last));
    }
    let session = SessionInfo { key: captured.session_key.into(), ..SessionInfo::default() };
    RecordedTurn {
        id: format!("capture:{number}"),
        scene: scene_of(&session, first.clues.sender.as_ref(), config),
        sender: first.clues.sender.clone(),
        is_scheduled: first.clues.is_scheduled,
        session_key: session.key,
        started_at: first.attempt.sent_at,
        ended_at: first.attempt.sent_at,
        layout: first.is_step().then_some(first.layout),
        trigger: if first.is_step() { first.clues.opening_words.clone() } else { None },
        calls,
        ..RecordedTurn::default()
    }
}
