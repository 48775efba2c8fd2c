//! What decoding has in common for every API: telling them apart, and reading replies.

use super::{SOURCE_KEY, anthropic, chat, encode, gemini, responses, without_sources};
use crate::js;
use crate::model::{
    Api, Block, BlockId, Body, Format, MediaSource, Model, Part, PartKind, SdkMessage, SdkRole,
    Writers, string_at,
};
use serde_json::Value;
use std::collections::HashMap;
use std::mem::discriminant;

/// The packages that can have written a model call, going by its path and body.
pub fn identify(path: &str, body: &Value) -> Option<Writers> {
    let path = path.split('?').next().unwrap_or_default();
    if body["contents"].is_array() {
        Some(Writers::only(Format::Google))
    } else if body["input"].is_array() && !path.ends_with("/embeddings") {
        Some(Writers::only(Format::OpenAiResponses))
    } else if !body["messages"].is_array() {
        None
    } else if path.ends_with("/messages") || body["system"].is_array() {
        Some(anthropic::writers_of(body))
    } else {
        Some(chat::writers_of(body))
    }
}

/// Gemini names the model in the path.
pub fn model_id(path: &str, body: &Value) -> Option<String> {
    let in_path = || Some(path.split_once("/models/")?.1.split_once(':')?.0.to_owned());
    string_at(body, "model").or_else(in_path)
}

/// Each message as Zhin would have handed it to the SDK, as far as the body still shows that.
pub fn decode(format: Format, json: &Value) -> Body {
    let mut body = match format.api() {
        Api::Chat => chat::decode(json),
        Api::Responses => responses::decode(json),
        Api::Anthropic => anthropic::decode(json),
        Api::Gemini => gemini::decode(json),
    };
    let mut names: HashMap<String, String> = HashMap::new();
    for message in &mut body.messages {
        for part in &mut message.parts {
            if let PartKind::Call { id, name, .. } = &part.kind {
                names.insert(id.clone(), name.clone());
            }
            if let PartKind::Result { id, name, .. } = &mut part.kind {
                *name = names.get(id).cloned().unwrap_or_default();
            }
        }
        message.plain = message.role != SdkRole::Assistant
            && matches!(&message.parts[..], [only] if only.text().is_some());
    }
    body
}

/// A body's messages after a trip through the model's format, each part with the block that it
/// came from. A format merges and drops parts, so only these compare with captured ones.
pub fn as_carried(body: &Body, model: &Model) -> Vec<SdkMessage> {
    let mut sources: HashMap<BlockId, (&SdkMessage, &Part)> = HashMap::new();
    for message in &body.messages {
        for part in &message.parts {
            sources.insert(BlockId::Named(part.block.id.to_string()), (message, part));
        }
    }
    let mut carried = decode(model.format.unwrap_or_default(), &encode(body, model)).messages;
    for part in carried.iter_mut().flat_map(|message| &mut message.parts) {
        let text = part.shown_text();
        if let Some(&(message, named)) = sources.get(&part.block.id) {
            // Some formats name only the message, by its first part.
            let is_same_kind =
                |other: &&Part| discriminant(&other.kind) == discriminant(&part.kind);
            let mut candidates = [named].into_iter().chain(&message.parts).filter(is_same_kind);
            let equal = candidates.clone().find(|other| other.block.text == text);
            part.block = equal.or(candidates.next()).unwrap_or(named).block.clone();
        }
        if part.block.text != text {
            part.block.counted = None;
            part.block.set_text(text);
        }
    }
    carried
}

/// A part that came from the first of `objects`, which lies in the others.
pub(super) fn part_from(kind: PartKind, objects: &[&Value]) -> Part {
    let id = objects.iter().find_map(|object| string_at(object, SOURCE_KEY));
    Part::new(kind, Block { id: id.map(BlockId::Named).unwrap_or_default(), ..Block::default() })
}

pub(super) fn text_at(object: &Value, key: &str) -> String {
    string_at(object, key).unwrap_or_default()
}

pub(super) fn unrecognised(object: &Value) -> PartKind {
    PartKind::Other(without_sources(object))
}

/// A string, or the texts of a list of parts.
pub(super) fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => js::stringify(other),
    }
}

pub(super) fn result(id: String, content: &Value, is_error: bool) -> PartKind {
    PartKind::Result { id, name: String::new(), is_error, value: text_of(content) }
}

/// OpenAI's formats hold a call's arguments as JSON text.
pub(super) fn call_with_text(id: String, function: &Value) -> PartKind {
    let arguments = text_at(function, "arguments");
    PartKind::Call {
        id,
        name: text_at(function, "name"),
        input: js::parse(&arguments).unwrap_or(arguments.into()),
    }
}

/// From a `data:` URL or any other.
pub(super) fn media_at(url: &str, media_type: &str) -> PartKind {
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

pub(super) fn message_of(role: SdkRole, parts: Vec<Part>) -> SdkMessage {
    SdkMessage { role, parts, ..SdkMessage::default() }
}

/// For the formats that put results among a user's parts: each result becomes a message of its own.
pub(super) fn push_user_parts(messages: &mut Vec<SdkMessage>, parts: Vec<Part>) {
    let is_result = |part: &Part| matches!(part.kind, PartKind::Result { .. });
    for run in parts.chunk_by(|a, b| !is_result(a) && !is_result(b)) {
        messages.push(message_of(
            if is_result(&run[0]) { SdkRole::Tool } else { SdkRole::User },
            run.into(),
        ));
    }
}
