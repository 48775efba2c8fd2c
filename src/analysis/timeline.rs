//! Every call of a session, with its size, the provider's count and what happened around it.

use super::diff::has_moved;
use super::{Inspector, percentile};
use crate::model::{ProviderCount, Segment, count, items, string_at};
use crate::project::{CallRef, Request};
use crate::say::{Text, shown};
use serde_json::Value;

/// Each call is projected or read in full, so a long session is shown around the chosen turn.
pub const MOST_CALLS: usize = 200;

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
            Text::own(&self.kind)
        } else {
            shown(&self.kind)
        }
    }
}

pub struct Bar {
    pub at: CallRef,
    pub is_recorded: bool,
    pub is_complete: bool,
    pub segments: [(Segment, usize); 11],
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

impl Inspector {
    pub fn timeline(&self, around: usize, most_calls: usize) -> Timeline {
        let conversation = self.conversation();
        let calls: Vec<CallRef> =
            (0..conversation.turns.len()).flat_map(|turn| conversation.calls_of(turn)).collect();
        let end = (calls.partition_point(|at| at.turn <= around) + most_calls / 4)
            .max(most_calls)
            .min(calls.len());
        let shown = &calls[end.saturating_sub(most_calls)..end];
        let mut previous: Option<Request> = None;
        let bar = |&at: &CallRef| {
            let (request, turn) = (self.request(at), &conversation.turns[at.turn]);
            let events = events_of(
                &turn.record.as_ref().map(|trace| trace.timeline()).unwrap_or_default(),
                at.call,
            );
            let traced_tools = events
                .iter()
                .filter(|event| event.kind == "tool_call")
                .filter_map(|event| event.detail.split(' ').next());
            let mut bar = Bar {
                at,
                is_recorded: request.is_recorded(),
                is_complete: request.is_complete(),
                segments: request.segments(),
                total: request.total(),
                provider: request.provider,
                estimated: turn.recorded_call(at.call).and_then(|call| call.estimated),
                window_moved: false,
                attempts: conversation.attempts(at).len(),
                tools: match conversation.reply(at).filter(|_| !conversation.is_side_call(at)) {
                    Some(reply) => reply.calls().map(|call| call.name.clone()).collect(),
                    None => traced_tools.map(Into::into).collect(),
                },
                events,
            };
            if !turn.is_nested() && !conversation.is_side_call(at) {
                bar.window_moved =
                    previous.as_ref().is_some_and(|previous| has_moved(previous, &request));
                previous = Some(request);
            }
            bar
        };
        Timeline { bars: shown.iter().map(bar).collect(), left_out: calls.len() - shown.len() }
    }
}

/// The entries from a call's request up to the next one; those before the first go with it.
pub fn events_of(timeline: &Value, call: usize) -> Vec<Event> {
    let entries = items(timeline);
    let boundary = ["model_request", "model_call"]
        .into_iter()
        .find(|kind| entries.iter().any(|entry| entry["kind"] == *kind));
    let mut current = 0;
    let own = entries.iter().filter(|entry| {
        current += usize::from(entry["kind"].as_str() == boundary);
        // An iteration begins just before its request.
        (current + usize::from(entry["kind"] == "iteration")).max(1) == call
    });
    let event = |entry: &Value| {
        Some(Event {
            at_ms: count(&entry["at_ms"])?,
            kind: string_at(entry, "kind")?,
            detail: string_at(entry, "detail").unwrap_or_default(),
        })
    };
    own.filter_map(event).collect()
}
