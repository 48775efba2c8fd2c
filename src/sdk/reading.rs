//! What reading a body has in common for every API.

use super::writing::{SOURCE_KEY, without_sources};
use crate::js;
use crate::model::{Block, BlockId, MediaSource, Part, PartKind, SdkMessage, SdkRole, string_at};
use serde_json::Value;

/// A part that came from the first of `objects`, which lies in the others.
pub fn part_from(kind: PartKind, objects: &[&Value]) -> Part {
    let id = objects.iter().find_map(|object| string_at(object, SOURCE_KEY));
    Part::new(kind, Block { id: id.map(BlockId::Named).unwrap_or_default(), ..Block::default() })
}

pub fn text_at(object: &Value, key: &str) -> String {
    string_at(object, key).unwrap_or_default()
}

pub fn unrecognised(object: &Value) -> PartKind {
    PartKind::Other(without_sources(object))
}

/// A string, or the texts of a list of parts.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => js::stringify(other),
    }
}

pub fn result(id: String, content: &Value, is_error: bool) -> PartKind {
    PartKind::Result { id, name: String::new(), is_error, value: text_of(content) }
}

/// OpenAI's formats hold a call's arguments as JSON text.
pub fn call_with_text(id: String, function: &Value) -> PartKind {
    let arguments = text_at(function, "arguments");
    PartKind::Call {
        id,
        name: text_at(function, "name"),
        input: js::parse(&arguments).unwrap_or(arguments.into()),
    }
}

/// From a `data:` URL or any other.
pub fn media_at(url: &str, media_type: &str) -> PartKind {
    match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((media_type, data)) => PartKind::File {
            media_type: media_type.into(),
            source: MediaSource::Base64(data.into()),
        },
        None => {
            PartKind::File { media_type: media_type.into(), source: MediaSource::Url(url.into()) }
        }
    }
}

pub fn message_of(role: SdkRole, parts: Vec<Part>) -> SdkMessage {
    SdkMessage { role, parts, ..SdkMessage::default() }
}

/// For the formats that put results among a user's parts: each result becomes a message of its own.
pub fn push_user_parts(messages: &mut Vec<SdkMessage>, parts: Vec<Part>) {
    let is_result = |part: &Part| matches!(part.kind, PartKind::Result { .. });
    for run in parts.chunk_by(|a, b| !is_result(a) && !is_result(b)) {
        messages.push(message_of(
            if is_result(&run[0]) { SdkRole::Tool } else { SdkRole::User },
            run.into(),
        ));
    }
}
