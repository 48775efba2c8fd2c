//! Anthropic's cache markers, which Zhin works out afresh for each request.

use crate::js;
use crate::model::{Body, Known, Part, PartKind, SdkMessage, SdkRole};

pub fn mark_prefix(body: &mut Body, on: bool) {
    body.system_cache_marker = on;
    let last_tool = body.tools.len().wrapping_sub(1);
    for (index, tool) in body.tools.iter_mut().enumerate() {
        tool.cache_marker = on && index == last_tool;
    }
}

fn marked_places(messages: &[SdkMessage]) -> [Option<usize>; 2] {
    let last_reply =
        messages.iter().rposition(|message| message.role == SdkRole::Assistant).unwrap_or(0);
    [last_reply, messages.len()].map(|end| messages[..end].iter().rposition(is_markable))
}

fn has_tail(message: &SdkMessage) -> bool {
    message.tail_start().is_some()
        || message.parts.iter().any(|part| part.block.known == Known::Unknown)
}

/// The parts of the messages that get a marker. A trace does not show them all.
pub fn marked_parts(body: &Body) -> impl Iterator<Item = &Part> {
    let messages =
        marked_places(&body.messages).into_iter().flatten().map(|index| &body.messages[index]);
    messages.filter_map(|message| {
        if has_tail(message) {
            message.parts.iter().find(|part| part.text().is_some())
        } else {
            message.sent_parts().next_back()
        }
    })
}

pub fn mark_messages(body: &mut Body, on: bool) {
    let marked = marked_places(&body.messages);
    for (index, message) in body.messages.iter_mut().enumerate() {
        let is_marked = on && marked.contains(&Some(index));
        let has_tail = has_tail(message);
        message.cache_marker = is_marked && !has_tail;
        if let Some(first) = message.parts.iter_mut().find(|part| has_tail && part.text().is_some())
        {
            first.options = None;
            first.cache_marker = is_marked;
        }
    }
}

fn is_markable(message: &SdkMessage) -> bool {
    message.sent_parts().next_back().is_some_and(|part| match &part.kind {
        PartKind::Text(text) => !js::is_blank(text),
        kind => !matches!(kind, PartKind::Reasoning(_)),
    })
}
