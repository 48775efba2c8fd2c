//! What a provider answered, whole or as a stream of events.

use super::{anthropic, chat, gemini, responses, usage};
use crate::js;
use crate::model::{Api, Format, ReportedUsage};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use std::num::NonZeroUsize;

pub struct Reply {
    pub text: String,
    pub usage: Option<ReportedUsage>,
    /// A stream has its status before anything can go wrong, so it tells an error as an event.
    pub has_error: bool,
}

/// `response` is one JSON text, or a stream of server-sent events.
pub fn read_reply(format: Format, response: &str) -> Reply {
    let events = match js::parse(response.trim_start_matches('\u{feff}')) {
        Ok(Value::Array(events)) => events,
        Ok(whole) => vec![whole],
        Err(_) => streamed_events(response),
    };
    let add_text = match format.api() {
        Api::Chat => chat::add_reply_text,
        Api::Responses => responses::add_reply_text,
        Api::Anthropic => anthropic::add_reply_text,
        Api::Gemini => gemini::add_reply_text,
    };
    let mut text = String::new();
    for event in &events {
        add_text(event, &mut text);
    }
    Reply {
        text,
        usage: usage::read(format.api(), &events),
        has_error: events.iter().any(is_error),
    }
}

fn streamed_events(stream: &str) -> Vec<Value> {
    let mut decoder = SseDecoder::with_limit(NonZeroUsize::MAX);
    let mut events = Vec::new();
    // A last event that lacks its blank line was billed all the same.
    for mut bytes in [stream.as_bytes(), b"\n\n"] {
        while let Some(decoded) = decoder.next(&mut bytes) {
            let Ok(SseEvent::Message(message)) = decoded else { continue };
            match js::parse(&message.data) {
                Ok(event) => events.push(event),
                // Some relays put no blank line between events.
                Err(_) => {
                    events.extend(message.data.lines().filter_map(|line| js::parse(line).ok()))
                }
            }
            if message.event == "error" {
                events.push(serde_json::json!({"type": "error"}));
            }
        }
    }
    events
}

fn is_error(event: &Value) -> bool {
    let choice = &event["choices"][0];
    let minimax_code = event["base_resp"]["status_code"].as_i64();
    says_something(&event["error"])
        || says_something(&choice["error"])
        || choice["finish_reason"] == "error"
        || matches!(event["type"].as_str(), Some("error" | "response.failed"))
        || event["status"] == "failed"
        || minimax_code.is_some_and(|code| code != 0)
}

/// Some relays add an error with empty fields to every reply.
fn says_something(error: &Value) -> bool {
    match error {
        Value::Object(fields) => fields.values().any(says_something),
        Value::String(text) => !text.is_empty(),
        other => other.as_i64().is_some_and(|code| code != 0),
    }
}
