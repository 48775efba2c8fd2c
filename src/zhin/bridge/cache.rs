//! Anthropic's cache markers, which Zhin works out afresh for each request.

use crate::js;
use crate::model::{Body, Known, PartKind, SdkMessage, SdkRole};

pub fn mark_prefix(body: &mut Body, on: bool) {
    body.system_cache_marker = on;
    let last_tool = body.tools.len().wrapping_sub(1);
    for (index, tool) in body.tools.iter_mut().enumerate() {
        tool.cache_marker = on && index == last_tool;
    }
}

pub fn mark_messages(body: &mut Body, on: bool) {
    let messages = &body.messages;
    let last_reply =
        messages.iter().rposition(|message| message.role == SdkRole::Assistant).unwrap_or(0);
    let marked =
        [last_reply, messages.len()].map(|end| messages[..end].iter().rposition(is_markable));
    for (index, message) in body.messages.iter_mut().enumerate() {
        let is_marked = on && marked.contains(&Some(index));
        let has_tail = message.tail_start().is_some()
            || message.parts.iter().any(|part| part.block.known == Known::Unknown);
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
