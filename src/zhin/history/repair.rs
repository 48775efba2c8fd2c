//! Giving every tool call exactly one result.

use crate::model::{Mark, MarkKind, Message, Origin, Role, ToolCall};
use crate::text::tr;
use serde_json::json;

const MISSING_RESULT: &str =
    "[zhin] tool result unavailable (interrupted turn or incomplete history)";

pub fn repair(messages: impl Iterator<Item = Message>) -> Vec<Message> {
    let is_speaker = |message: &Message| matches!(message.role, Role::User | Role::Assistant);
    let mut rest = messages
        .filter(|message| match message.role {
            Role::User | Role::Assistant | Role::ToolResult => true,
            role => role == Role::Event && message.meta.is_known_event,
        })
        .peekable();
    let mut repaired: Vec<Message> = Vec::new();
    while let Some(message) = rest.next() {
        if message.role == Role::ToolResult {
            let mut turn = repaired.iter().rev().take_while(|earlier| earlier.role != Role::User);
            if turn.any(|earlier| earlier.calls().any(|call| answers(&message, call))) {
                repaired.push(message);
            }
            continue;
        }
        if message.role != Role::Assistant || message.calls().next().is_none() {
            repaired.push(message);
            continue;
        }
        let taken: Vec<Message> =
            std::iter::from_fn(|| rest.next_if(|next| !is_speaker(next))).collect();
        let results: Vec<Message> = (message.calls())
            .map(|call| {
                let stored = taken.iter().rfind(|result| answers(result, call));
                stored.cloned().unwrap_or_else(|| missing_result(call, message.meta.timestamp))
            })
            .collect();
        repaired.push(message);
        repaired.extend(results);
        repaired.extend(taken.into_iter().filter(|taken| taken.role == Role::Event));
    }
    repaired
}

fn answers(result: &Message, call: &ToolCall) -> bool {
    result.role == Role::ToolResult && result.meta.tool_call_id.as_ref() == Some(&call.id)
}

fn missing_result(call: &ToolCall, timestamp: i64) -> Message {
    let value = json!({
        "role": "toolResult", "toolCallId": call.id, "toolName": call.name,
        "content": [{"type": "text", "text": MISSING_RESULT}], "isError": true, "timestamp": timestamp,
    });
    let label = tr!(
        "no result is stored for this call, so Zhin adds one",
        "该调用没有已存结果，Zhin 补了一条"
    );
    Message {
        marks: vec![Mark::new(MarkKind::Repaired, label)],
        ..Message::new(&value, Origin::Zhin)
    }
}
