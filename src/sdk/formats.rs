//! Telling the APIs apart, and handing a body to the one that writes or reads it.

use super::{anthropic, chat, codex, gemini, responses};
use crate::model::{
    Api, BlockId, Body, Format, Model, Part, PartKind, SdkMessage, SdkRole, Writers, present,
    string_at,
};
use crate::text::{Text, tr};
use serde_json::Value;
use std::collections::HashMap;
use std::mem::discriminant;

/// The body, with [`super::SOURCE_KEY`] entries: a block's id, or the line at which a system text starts.
pub fn encode(body: &Body, model: &Model) -> Value {
    present(match model.format.unwrap_or_default() {
        Format::OpenAiResponses if model.is_codex => codex::encode(body, model),
        Format::OpenAiResponses => responses::encode(body, model),
        Format::Anthropic | Format::MiniMax => anthropic::encode(body, model),
        Format::Google => gemini::encode(body, model),
        format => chat::encode(body, model, format),
    })
}

/// Why the SDK throws before it sends anything, if it does.
pub fn refusal(body: &Body) -> Option<Text> {
    body.messages.iter().any(|message| message.role.is_instruction()).then(|| {
        tr!(
            "the SDK refuses this call with AI_InvalidPromptError: a state change travels as a system message. Setting compat.midConversationSystem to none avoids it",
            "SDK 会以 AI_InvalidPromptError 拒绝这次调用：状态变化被作为 system 消息发送。把 compat.midConversationSystem 设为 none 可以避免"
        )
    })
}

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

/// A body's messages, written in the model's format and read back, each part with the block that it
/// came from. Anthropic's format, say, makes one message of two, so only these compare with a capture.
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
