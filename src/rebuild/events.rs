//! What a trace's timeline says happened around each call.

use super::{CallRef, Conversation};
use crate::model::{count, items, string_at};
use crate::text::{Text, shown};

#[derive(Clone)]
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

/// The entries from a call's request up to the next one; those before the first go with it.
pub fn events(conversation: &Conversation, at: CallRef) -> Vec<Event> {
    let timeline = conversation.record(at.turn).map(|record| record.timeline()).unwrap_or_default();
    let entries = items(&timeline);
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
        if owner == at.call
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

/// By the call's answer: from its row, else from the timeline.
pub fn tools_called(conversation: &Conversation, at: CallRef) -> Vec<String> {
    if let Some(reply) = conversation.reply(at) {
        return reply.calls().map(|call| call.name.clone()).collect();
    }
    let calls = events(conversation, at).into_iter().filter(|event| event.kind == "tool_call");
    calls.filter_map(|event| event.detail.split(' ').next().map(Into::into)).collect()
}
