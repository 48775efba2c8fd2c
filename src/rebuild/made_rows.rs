//! Rows made of recordings, for a session that has none. They are as large as the real ones, which
//! is all that a replay needs; their text is never shown.

use super::lenders::recording_of;
use super::rebuilder::Rebuilder;
use crate::js;
use crate::model::{
    Part, PartKind, Role, Row, RowIds, SdkMessage, SdkRole, Snapshot, StoredSession,
};
use crate::zhin::history::last_turn_start;
use serde_json::{Value, json};
use std::sync::Arc;

/// `None` if the session has rows of its own.
pub fn with_made_rows(rebuilder: &Rebuilder) -> Option<Rebuilder> {
    let conversation = &rebuilder.conversation;
    if !conversation.session.rows.is_empty() {
        return None;
    }
    let mut rows: Vec<Row> = Vec::new();
    for (turn_ref, turn) in conversation.past_turns().filter(|(_, turn)| !turn.is_nested()) {
        let mut steps =
            conversation.calls_of(turn_ref).rev().filter(|&at| !conversation.is_side_call(at));
        let Some(recording) = steps.find_map(|at| recording_of(rebuilder, at, None)) else {
            continue;
        };
        let messages = &recording.body.messages;
        let (history, own) =
            messages.split_at(last_turn_start(messages, |message| message.role == SdkRole::User));
        let mut add = |mut payload: Value, turn_id: Option<&String>| {
            let parent = rows.last().map(|row| row.id);
            let id = parent.unwrap_or(0) + 1;

            // The window knows its start by this time, so each row needs its own.
            payload["timestamp"] = (turn.started_at + id).into();
            rows.push(Row {
                ids: RowIds { turn_id: turn_id.cloned(), ..RowIds::default() },
                role: Role::parse(payload["role"].as_str().unwrap_or_default()),
                payload: js::stringify(&payload).into(),
                timestamp: turn.started_at,
                extra: String::new(),
                parent,
                id,
            });
        };
        // A turn's last reply is in no request of its own, only in the next turn's.
        if let Some(reply) = history.last().filter(|message| message.role == SdkRole::Assistant) {
            payloads(reply).into_iter().for_each(|payload| add(payload, None));
        }
        let (asked, answered) =
            own.split_at(own.iter().take_while(|message| message.role == SdkRole::User).count());
        let content: Vec<Value> = asked.iter().flat_map(blocks).collect();
        add(json!({"role": "user", "content": content}), Some(&turn.id));
        answered.iter().flat_map(payloads).for_each(|payload| add(payload, None));
    }
    let session =
        StoredSession { info: conversation.session.info.clone(), rows, summaries: Vec::new() };
    let snapshot = Snapshot { session: Arc::new(session), ..rebuilder.snapshot.clone() };
    Some(Rebuilder::sharing(snapshot, rebuilder.recordings.clone()))
}

/// Without the per-turn tail, which is never stored.
fn blocks(message: &SdkMessage) -> Vec<Value> {
    let block = |part: &Part| match &part.kind {
        PartKind::Text(text) => Some(json!({"type": "text", "text": text})),
        PartKind::Call { id, name, input } => {
            Some(json!({"type": "toolCall", "id": id, "name": name, "arguments": input}))
        }
        _ => None,
    };
    message.parts[..message.tail_start().unwrap_or(message.parts.len())]
        .iter()
        .filter_map(block)
        .collect()
}

fn payloads(message: &SdkMessage) -> Vec<Value> {
    if message.role == SdkRole::Assistant {
        return vec![json!({"role": "assistant", "content": blocks(message)})];
    }
    let result = |part: &Part| {
        let PartKind::Result { id, name, value, .. } = &part.kind else { return None };
        let content = json!([{"type": "text", "text": value}]);
        Some(json!({"role": "toolResult", "toolCallId": id, "toolName": name, "content": content}))
    };
    message.parts.iter().filter_map(result).collect()
}
