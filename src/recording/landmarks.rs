//! Finding a captured request's turn, by what the request and the turn's rows both say.

use super::capture::{CapturedCall, Digest};
use crate::model::{
    Actor, Config, Intent, Message, PromptLayout, REDACTED, RecordedTurn, Role, Row, Scene,
    StoredSession,
};
use crate::zhin::history::load::parse_row;
use crate::zhin::scene::scene_of;
use crate::zhin::turns::{Tree, stored_turns};
use serde_json::Value;
use std::cmp::Reverse;
use std::collections::HashMap;

/// One stored or traced turn.
pub struct TurnLandmarks {
    pub id: String,
    pub session_key: String,
    pub scene: Scene,
    pub started_at: i64,
    pub ended_at: i64,
    pub sender: Option<Actor>,
    /// The texts of its own message and of those that joined it, each with the replies before it.
    pub messages: Vec<(Digest, usize)>,
    pub previous_reply: Option<Digest>,
    /// Only for a session's last turn: the reply that the next one will follow.
    pub closing_reply: Option<Digest>,
    pub replies: usize,
    /// Each tool result's id, with the replies up to it.
    pub results: Vec<(String, usize)>,
}

/// A stored summary, by which the request that wrote it finds its session.
pub struct SummaryLandmark {
    pub session_key: String,
    pub text: Digest,
    pub created_at: i64,
}

impl TurnLandmarks {
    pub fn of_session(session: &StoredSession, config: &Config) -> Vec<Self> {
        let rows = &session.rows;

        let tree = Tree::of(rows);
        let mut landmarks = Vec::new();
        for turn in stored_turns(rows, &tree) {
            let Some(Ok(own)) = turn.own_row().map(|row| parse_row(&rows[row])) else { continue };
            let speaker = own.meta.actor.as_ref().or(own.meta.extra_sender.as_ref());
            let above = turn
                .first_saved
                .and_then(|first| tree.parents[first])
                .and_then(|row| parse_row(&rows[row]).ok());
            let previous_reply = above.filter(|message| message.role == Role::Assistant);
            landmarks.push(Self {
                session_key: session.info.key.clone(),
                scene: scene_of(&session.info, speaker, config),
                started_at: turn.started_at,
                ended_at: turn
                    .rows
                    .iter()
                    .map(|&row| rows[row].timestamp)
                    .max()
                    .unwrap_or(turn.started_at),
                messages: digests(&own, 0)
                    .chain(joined_messages(turn.rows.iter().map(|&row| &rows[row])))
                    .collect(),
                sender: speaker.cloned(),
                previous_reply: previous_reply.map(|reply| Digest::of_message(&reply.text())),
                closing_reply: None,
                replies: turn.replies,
                results: results_of(turn.rows.iter().map(|&row| &rows[row])),
                id: turn.id,
            });
        }
        if let Some(last) = landmarks.last_mut()
            && let Some(row) = rows.iter().rfind(|row| row.role == Role::Assistant)
        {
            last.closing_reply = parse_row(row).ok().map(|reply| Digest::of_message(&reply.text()));
        }
        landmarks
    }

    /// For a turn that no store holds.
    pub fn of_trace(trace: &RecordedTurn) -> Self {
        Self {
            id: trace.id.clone(),
            session_key: trace.session_key.clone(),
            scene: trace.scene,
            started_at: trace.started_at,
            ended_at: trace.ended_at,
            messages: trace.trigger.iter().map(|text| (Digest::of_message(text), 0)).collect(),
            sender: trace.sender.clone(),
            previous_reply: None,
            closing_reply: None,
            replies: 0,
            results: Vec::new(),
        }
    }
}

fn digests(message: &Message, replies: usize) -> impl Iterator<Item = (Digest, usize)> {
    message.texts().map(move |block| (Digest::of_message(&block.text), replies))
}

fn joined_messages<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<(Digest, usize)> {
    let mut messages = Vec::new();
    let mut replies = 0;
    for row in rows {
        replies += usize::from(row.role == Role::Assistant);
        if replies > 0
            && row.ids.intent != Intent::New
            && let Ok(message) = parse_row(row)
        {
            messages.extend(digests(&message, replies));
        }
    }
    messages
}

fn results_of<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<(String, usize)> {
    let mut results = Vec::new();
    let mut replies = 0;
    for row in rows {
        if row.role == Role::Assistant {
            replies += 1;
        }
        if row.role == Role::ToolResult
            && let Ok([id]) = crate::js::pick_fields(&row.payload, ["toolCallId"])
            && let Value::String(id) = crate::js::parse_raw(id)
        {
            results.push((id, replies));
        }
    }
    results
}

/// A request this long after a turn's last row needs more than equal words to be that turn's.
const LONGEST_DELAY_MS: i64 = 120_000;

/// Turns that have one landmark in common, by rising start. A daily check-in word has thousands.
#[derive(Default)]
struct Alike<'a> {
    turns: Vec<&'a TurnLandmarks>,
    longest_ms: i64,
}

impl<'a> Alike<'a> {
    fn push(&mut self, turn: &'a TurnLandmarks) {
        self.longest_ms = self.longest_ms.max(turn.ended_at.saturating_sub(turn.started_at));
        self.turns.push(turn);
    }

    /// Those that may have been running at `time`, and the nearest on each side of them.
    fn near(&self, time: i64) -> &[&'a TurnLandmarks] {
        let place = |time: i64| self.turns.partition_point(|turn| turn.started_at <= time);
        let first =
            place(time.saturating_sub(self.longest_ms).saturating_sub(LONGEST_DELAY_MS + 1));
        let end = place(time.saturating_add(LONGEST_DELAY_MS));
        &self.turns[first.saturating_sub(1)..self.turns.len().min(end + 1)]
    }
}

/// What a request and a turn can have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Landmark<'a> {
    Message(Digest),
    Result(&'a str),
}

fn may_be_masked_form(masked: &str, text: &str) -> bool {
    match masked.split_once(REDACTED).zip(masked.rsplit_once(REDACTED)) {
        Some(((start, _), (_, end))) => text.starts_with(start) && text.ends_with(end),
        None => masked == text,
    }
}

/// Everything that a capture can be tied to.
#[derive(Default)]
pub struct Landmarks<'a> {
    every_turn: Alike<'a>,
    by_landmark: HashMap<Landmark<'a>, Alike<'a>>,
    /// The same, apart for each reply that the turns follow.
    by_previous_reply: HashMap<(Landmark<'a>, Option<Digest>), Alike<'a>>,
    by_closing_reply: HashMap<Digest, Vec<&'a TurnLandmarks>>,
    summaries: HashMap<Digest, Vec<&'a SummaryLandmark>>,
}

impl<'a> Landmarks<'a> {
    pub fn new(mut turns: Vec<&'a TurnLandmarks>, summaries: &'a [SummaryLandmark]) -> Self {
        let mut all = Self::default();
        turns.sort_by_key(|turn| (turn.started_at, &turn.id));
        for turn in turns {
            all.every_turn.push(turn);
            let messages = turn.messages.iter().map(|(text, _)| Landmark::Message(*text));
            for landmark in messages.chain(turn.results.iter().map(|(id, _)| Landmark::Result(id)))
            {
                all.by_landmark.entry(landmark).or_default().push(turn);
                all.by_previous_reply
                    .entry((landmark, turn.previous_reply))
                    .or_default()
                    .push(turn);
            }
            if let Some(reply) = turn.closing_reply {
                all.by_closing_reply.entry(reply).or_default().push(turn);
            }
        }
        for summary in summaries {
            all.summaries.entry(summary.text).or_default().push(summary);
        }
        all
    }

    /// The turn, and how many replies it had when the call was made.
    pub fn turn_of(&self, call: &'a CapturedCall) -> Option<(&'a TurnLandmarks, usize)> {
        let clues = &call.clues;
        let by_message = clues.messages.iter().find_map(|&text| {
            let turn = self.best_turn(Landmark::Message(text), call)?;
            let (_, replies) = turn.messages.iter().find(|(other, _)| *other == text)?;
            Some((turn, *replies))
        });
        // Compaction can take the turn's own message, but it leaves the last result.
        let by_result =
            || Some((self.best_turn(Landmark::Result(&clues.last_result.as_ref()?.0), call)?, 0));
        let (turn, replies_before) =
            by_message.or_else(by_result).or_else(|| self.by_time(call))?;
        // Some formats merge neighbouring replies, so a result is the surer place to count from.
        let from_result = clues.last_result.as_ref().and_then(|(id, replies_after)| {
            let mut places = turn.results.iter().filter(|(other, _)| other == id);
            let (_, replies) = places.next()?;
            places.next().is_none().then_some(replies + replies_after)
        });
        Some((turn, from_result.unwrap_or(replies_before + clues.replies)))
    }

    /// For a masked message: the only turn that was running, of its chat or after the same reply.
    fn by_time(&self, call: &CapturedCall) -> Option<(&'a TurnLandmarks, usize)> {
        let clues = &call.clues;
        if !clues.is_masked || !call.is_step() || clues.is_scheduled {
            return None;
        }
        let sent_at = call.attempt.sent_at;
        let fits = |turn: &&TurnLandmarks| {
            let is_of_its_chat = match &clues.session_key {
                Some(key) => may_be_masked_form(key, &turn.session_key),
                None => turn.previous_reply == clues.previous_reply,
            };
            is_of_its_chat && (turn.started_at..=turn.ended_at).contains(&sent_at)
        };
        let mut running: Vec<&TurnLandmarks> =
            self.every_turn.near(sent_at).iter().copied().filter(fits).collect();
        if running.len() > 1 {
            running.retain(|turn| turn.previous_reply == clues.previous_reply);
        }
        let [only] = running[..] else { return None };
        Some((only, 0))
    }

    /// Among turns that say the same: the one that was running, then the one that follows the same
    /// reply, then the newest that had begun.
    fn best_turn(&self, landmark: Landmark<'a>, call: &CapturedCall) -> Option<&'a TurnLandmarks> {
        let sent_at = call.attempt.sent_at;
        let clues = &call.clues;
        let follows_same_reply = |turn: &TurnLandmarks| turn.previous_reply == clues.previous_reply;
        // A turn context holds the time to the second, so equal words are proof enough.
        let is_unique = call.layout == PromptLayout::WorkspaceLast && clues.session_key.is_some();
        let is_possible = |turn: &&TurnLandmarks| {
            if is_unique {
                return clues.session_key.as_ref() == Some(&turn.session_key);
            }
            let times = turn.started_at - LONGEST_DELAY_MS..=turn.ended_at + LONGEST_DELAY_MS;
            times.contains(&sent_at) || follows_same_reply(turn)
        };
        let alike = [
            self.by_landmark.get(&landmark),
            self.by_previous_reply.get(&(landmark, clues.previous_reply)),
        ];
        let near = alike.into_iter().flatten().flat_map(|alike| alike.near(sent_at));
        near.copied().filter(is_possible).max_by_key(|turn| {
            let was_running = (turn.started_at..=turn.ended_at).contains(&sent_at);
            let distance = Reverse(turn.started_at.abs_diff(sent_at));
            (was_running, follows_same_reply(turn), turn.started_at <= sent_at, distance)
        })
    }

    /// The session of a call that belongs to no known turn.
    pub fn session_of<'c>(&'c self, call: &'c CapturedCall) -> Option<&'c str> {
        let sent_at = call.attempt.sent_at;
        let nearest = |text: Option<Digest>| {
            let equal = self.summaries.get(&text?)?;
            equal.iter().min_by_key(|summary| summary.created_at.abs_diff(sent_at))
        };
        let written = if call.is_step() { None } else { nearest(call.clues.answer) };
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
        keys.into_iter().flatten().next().map(String::as_str)
    }
}
