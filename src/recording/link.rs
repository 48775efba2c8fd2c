//! Tying captured requests to turns by their content, and joining them with the traces.

use super::capture::{Capture, CapturedCall, Digest};
use super::landmarks::{SummaryLandmark, TurnLandmarks};
use crate::model::{
    CallFailure, Config, PromptLayout, RecordIndex, RecordedCall, RecordedTurn, SessionInfo,
};
use crate::zhin::scene::scene_of;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

/// The session of the requests that nothing ties to a chat.
pub const UNPLACED_KEY: &str = "captures";
/// A request this long after a turn's last row needs more than equal words to be that turn's.
const LONGEST_DELAY_MS: i64 = 120_000;

/// Everything that a capture can be tied to.
#[derive(Default)]
pub struct Landmarks<'a> {
    by_message: HashMap<Digest, Vec<&'a TurnLandmarks>>,
    by_result: HashMap<&'a str, Vec<&'a TurnLandmarks>>,
    by_closing_reply: HashMap<Digest, Vec<&'a TurnLandmarks>>,
    summaries: HashMap<Digest, Vec<&'a SummaryLandmark>>,
}

impl<'a> Landmarks<'a> {
    pub fn add_turn(&mut self, turn: &'a TurnLandmarks) {
        for &message in &turn.messages {
            self.by_message.entry(message).or_default().push(turn);
        }
        if let Some(reply) = turn.closing_reply {
            self.by_closing_reply.entry(reply).or_default().push(turn);
        }
        for (id, _) in &turn.results {
            self.by_result.entry(id).or_default().push(turn);
        }
    }

    pub fn add_summary(&mut self, summary: &'a SummaryLandmark) {
        self.summaries.entry(summary.text).or_default().push(summary);
    }

    /// The turn, and how many replies it had when the call was made.
    fn turn_of(&self, call: &CapturedCall) -> Option<(&'a TurnLandmarks, usize)> {
        let clues = &call.clues;
        let by_message = clues
            .messages
            .iter()
            .find_map(|message| best_turn(self.by_message.get(message)?, call));
        // Compaction can take the turn's own message, but it leaves the last result.
        let by_result =
            || best_turn(self.by_result.get(clues.last_result.as_ref()?.0.as_str())?, call);
        let turn = by_message.or_else(by_result)?;
        // Some formats merge neighbouring replies, so a result is the surer place to count from.
        let from_result = clues.last_result.as_ref().and_then(|(id, replies_after)| {
            let mut places = turn.results.iter().filter(|(other, _)| other == id);
            let (_, replies) = places.next()?;
            places.next().is_none().then_some(replies + replies_after)
        });
        Some((turn, from_result.unwrap_or(clues.replies)))
    }

    /// The session of a call that belongs to no known turn.
    fn session_of<'c>(&'c self, call: &'c CapturedCall) -> &'c str {
        let sent_at = call.attempt.sent_at;
        let nearest = |text: Option<Digest>| {
            let equal = self.summaries.get(&text?)?;
            equal.iter().min_by_key(|summary| summary.created_at.abs_diff(sent_at))
        };
        let written = if call.has_tools { None } else { nearest(call.clues.answer) };
        let followed =
            call.clues.previous_reply.and_then(|reply| self.by_closing_reply.get(&reply));
        let only_followed =
            followed.filter(|turns| turns.len() == 1).map(|turns| &turns[0].session_key);
        let keys = [
            written.map(|summary| &summary.session_key),
            call.clues.session_key.as_ref(),
            only_followed,
            nearest(call.clues.summary).map(|summary| &summary.session_key),
        ];
        keys.into_iter().flatten().next().map_or(UNPLACED_KEY, String::as_str)
    }
}

/// Among turns that say the same: the one that follows the same reply, then the newest that had begun.
fn best_turn<'a>(turns: &[&'a TurnLandmarks], call: &CapturedCall) -> Option<&'a TurnLandmarks> {
    let sent_at = call.attempt.sent_at;
    let clues = &call.clues;
    let follows_same_reply = |turn: &TurnLandmarks| turn.previous_reply == clues.previous_reply;
    let is_possible = |turn: &&TurnLandmarks| {
        let is_in_session = clues.session_key.as_ref().is_none_or(|key| *key == turn.session_key);
        let is_in_time = (turn.started_at - LONGEST_DELAY_MS..=turn.ended_at + LONGEST_DELAY_MS)
            .contains(&sent_at);
        // A turn context holds the time to the second, so equal words are proof enough.
        let is_unique = call.layout == PromptLayout::WorkspaceLast && clues.session_key.is_some();
        if is_unique { is_in_session } else { is_in_time || follows_same_reply(turn) }
    };
    turns.iter().copied().filter(is_possible).max_by_key(|turn| {
        let was_running = (turn.started_at..=turn.ended_at).contains(&sent_at);
        (
            was_running,
            follows_same_reply(turn),
            turn.started_at <= sent_at,
            Reverse(turn.started_at.abs_diff(sent_at)),
        )
    })
}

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
pub fn join(
    traces: &RecordIndex,
    captures: &[Arc<Capture>],
    landmarks: &Landmarks,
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
    let traced: HashMap<&str, &RecordedTurn> =
        traces.turns.iter().map(|turn| (turn.id.as_str(), &**turn)).collect();
    let mut turns = traces.turns.clone();
    let mut made_ids = HashSet::new();
    for captured in group_by_turn(&calls, landmarks) {
        let trace = captured.known.and_then(|turn| traced.get(turn.id.as_str()));
        let turn = match (trace, captured.known) {
            (Some(trace), _) => over_trace(trace, &captured),
            (None, Some(known)) => stored_turn(known, &captured),
            (None, None) => unstored_turn(&captured, &mut made_ids, config),
        };
        turns.push(Arc::new(turn));
    }
    let mut index = RecordIndex::new(turns, traces.diagnostics.clone());
    index.other_requests = other_requests;
    index
}

fn group_by_turn<'a>(
    calls: &[&'a CapturedCall],
    landmarks: &'a Landmarks,
) -> Vec<CapturedTurn<'a>> {
    let mut turns: Vec<CapturedTurn> = Vec::new();
    let mut places: HashMap<TurnKey, usize> = HashMap::new();
    for &call in calls {
        let tied = landmarks.turn_of(call);
        let known = tied.map(|(turn, _)| turn);
        let session_key =
            known.map_or_else(|| landmarks.session_of(call), |turn| &turn.session_key);
        let key = match known {
            Some(turn) => TurnKey::Known(&turn.id),
            None if call.has_tools => TurnKey::Unstored {
                session: session_key,
                message: call.clues.messages.first().copied(),
                previous_reply: call.clues.previous_reply,
            },
            None => TurnKey::Side {
                body_hash: call.attempt.exchange.as_ref().map(|exchange| exchange.body_hash),
            },
        };
        let place = *places.entry(key).or_insert(turns.len());
        if place == turns.len() {
            turns.push(CapturedTurn { known, session_key, first: call, calls: BTreeMap::new() });
        }
        // Only the attempt that was answered shows whose summary it is.
        if session_key != UNPLACED_KEY {
            turns[place].session_key = session_key;
        }
        let replies = tied.map_or(call.clues.replies, |(_, replies)| replies);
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
    if last.attempt.exchange.as_ref().is_some_and(|exchange| exchange.status >= Some(400)) {
        call.failure = Some(CallFailure::Failed);
    }
}

fn answered_call() -> RecordedCall {
    RecordedCall { answered: true, ..RecordedCall::default() }
}

fn over_trace(trace: &RecordedTurn, captured: &CapturedTurn) -> RecordedTurn {
    let mut turn = trace.clone();
    // A trace lists a failed call apart from the one that was made in its place.
    let mut by_replies: BTreeMap<usize, Vec<&mut RecordedCall>> = BTreeMap::new();
    let mut replies = 0;
    for call in turn.calls.iter_mut().filter(|call| !call.is_side_call) {
        let is_answered = call.answered;
        by_replies.entry(replies).or_default().push(call);
        replies += usize::from(is_answered);
    }
    let mut untraced = Vec::new();
    for (replies, captures) in &captured.calls {
        let Some(traced) = by_replies.get_mut(replies) else {
            untraced.push(captures);
            continue;
        };
        let mut rest = &captures[..];
        for (index, call) in traced.iter_mut().enumerate().rev() {
            let (earlier, own) =
                rest.split_at(if index == 0 { 0 } else { rest.len().saturating_sub(1) });
            fill(call, own);
            rest = earlier;
        }
    }
    for captures in untraced {
        fill(turn.calls.push_mut(answered_call()), captures);
    }
    turn
}

fn stored_turn(known: &TurnLandmarks, captured: &CapturedTurn) -> RecordedTurn {
    let last = captured.calls.keys().next_back().map_or(0, |replies| replies + 1);
    let mut calls = vec![answered_call(); known.replies.max(last)];
    for (&replies, captures) in &captured.calls {
        fill(&mut calls[replies], captures);
    }
    RecordedTurn {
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

/// A turn that is still running or was cancelled, or a request for a summary.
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
        fill(
            calls.push_mut(RecordedCall { is_side_call: !first.has_tools, ..answered_call() }),
            captures,
        );
    }
    let session = SessionInfo { key: captured.session_key.into(), ..SessionInfo::default() };
    RecordedTurn {
        id: format!("capture:{number}"),
        scene: scene_of(&session, None, config),
        session_key: session.key,
        started_at: first.attempt.sent_at,
        ended_at: first.attempt.sent_at,
        layout: first.has_tools.then_some(first.layout),
        trigger: if first.has_tools { first.clues.opening_words.clone() } else { None },
        calls,
        ..RecordedTurn::default()
    }
}
