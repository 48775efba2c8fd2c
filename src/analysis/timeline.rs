//! Every call of a session, with its size, the provider's count and what happened around it.

use super::Inspector;
use super::diff::has_moved;
use super::lists::percentile;
use crate::model::{Cancel, Cancelled, ProviderCount, Segment, count, items, string_at};
use crate::project::{CallRef, Conditions, Conversation, Request};
use crate::say::{Text, shown};
use crate::zhin::turns::Turn;
use jiff::tz::TimeZone;
use serde_json::Value;

/// Each call is projected or read in full, so a long session is shown around the chosen turn.
const MOST_CALLS: usize = 200;

pub struct Event {
    pub at_ms: usize,
    pub kind: String,
    pub detail: String,
}

impl Event {
    /// Zhin's own kinds say nothing about a user; a plugin's might.
    pub fn shown_kind(&self) -> Text {
        let known = "admission context_budget iteration model_request model_call tool_call tool_result tool_failed tool_cancelled \
            tool_denied spin_hint last_iteration_nudge budget_extended continuation subagent_turn model_selection model_fallback end";
        if known.split_whitespace().any(|kind| kind == self.kind) {
            Text::own(self.kind.clone())
        } else {
            shown(&self.kind)
        }
    }
}

pub struct Bar {
    pub at: CallRef,
    pub is_recorded: bool,
    pub is_complete: bool,
    pub segments: Vec<(Segment, usize)>,
    pub total: usize,
    pub provider: Option<ProviderCount>,
    /// The trace's own `estimated_tokens`.
    pub estimated: Option<usize>,
    pub window_moved: bool,
    pub attempts: usize,
    pub tools: Vec<String>,
    pub events: Vec<Event>,
}

pub struct Timeline {
    pub bars: Vec<Bar>,
    /// Calls of the session outside the bars.
    pub left_out: usize,
    /// The bot's.
    pub zone: TimeZone,
}

/// How an estimate compares with the provider's counts: the median of their ratio, less 1.
pub struct Gap {
    pub median: f64,
    pub calls: usize,
}

impl Timeline {
    /// Only complete recordings are compared, since only they are what the provider counted.
    pub fn gap(&self, estimate: impl Fn(&Bar) -> Option<usize>) -> Option<Gap> {
        let recorded = self.bars.iter().filter(|bar| bar.is_recorded);
        let ratios: Vec<f64> = recorded
            .filter_map(|bar| Some(estimate(bar)? as f64 / bar.provider?.input as f64))
            .collect();
        (!ratios.is_empty())
            .then(|| Gap { calls: ratios.len(), median: percentile(ratios, 50) - 1.0 })
    }
}

pub fn timeline(
    inspector: &Inspector,
    around: CallRef,
    cancel: &Cancel,
) -> Result<Timeline, Cancelled> {
    let conversation = inspector.conversation();
    let calls: Vec<CallRef> =
        conversation.past_turns().flat_map(|(turn, _)| conversation.calls_of(turn)).collect();
    let up_to_turn = calls.partition_point(|at| at.turn <= around.turn);
    let end = (up_to_turn + MOST_CALLS / 4).max(MOST_CALLS).min(calls.len());
    let mut bars = Vec::new();
    let mut previous: Option<Request> = None;
    for &at in &calls[end.saturating_sub(MOST_CALLS)..end] {
        cancel.check()?;
        let request = inspector.request(at);
        let mut bar = bar_of(conversation, &request);
        if !conversation.turn(at.turn).is_some_and(Turn::is_nested)
            && !conversation.is_side_call(at)
        {
            bar.window_moved = previous.is_some_and(|previous| has_moved(&previous, &request));
            previous = Some(request);
        }
        bars.push(bar);
    }
    let zone = Conditions::of(&inspector.projector, around, &inspector.what_if).zone;
    Ok(Timeline { left_out: calls.len() - bars.len(), bars, zone })
}

fn bar_of(conversation: &Conversation, request: &Request) -> Bar {
    let at = request.at;
    let traced = conversation.record(at.turn).map(|record| record.timeline()).unwrap_or_default();
    let events = events_of(&traced, at.call);
    let tools = match conversation.reply(at) {
        Some(reply) if !conversation.is_side_call(at) => {
            reply.calls().map(|call| call.name.clone()).collect()
        }
        _ => {
            let calls = events.iter().filter(|event| event.kind == "tool_call");
            calls.filter_map(|event| event.detail.split(' ').next()).map(Into::into).collect()
        }
    };
    Bar {
        at,
        is_recorded: request.is_recorded(),
        is_complete: request.is_complete(),
        segments: request.segments(),
        total: request.total(),
        provider: request.provider,
        estimated: conversation.recorded_call(at).and_then(|call| call.estimated),
        window_moved: false,
        attempts: conversation.attempts(at).len(),
        tools,
        events,
    }
}

/// The entries from a call's request up to the next one; those before the first go with it.
fn events_of(timeline: &Value, call: usize) -> Vec<Event> {
    let entries = items(timeline);
    let boundary = ["model_request", "model_call"]
        .into_iter()
        .find(|kind| entries.iter().any(|entry| entry["kind"] == *kind));
    let mut calls_begun = 0;
    let mut events = Vec::new();
    for entry in entries {
        let Some(kind) = entry["kind"].as_str() else { continue };
        if Some(kind) == boundary {
            calls_begun += 1;
        }
        // An iteration begins just before its request.
        let owner = if kind == "iteration" { calls_begun + 1 } else { calls_begun.max(1) };
        if owner == call
            && let Some(at_ms) = count(&entry["at_ms"])
        {
            events.push(Event {
                at_ms,
                kind: kind.into(),
                detail: string_at(entry, "detail").unwrap_or_default(),
            });
        }
    }
    events
}
