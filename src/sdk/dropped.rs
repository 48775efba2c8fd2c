//! The parts that an SDK package is given and does not put into the HTTP body.

use super::{chat, responses};
use crate::model::{Body, Format, Model, Part, PartKind, SdkRole};
use crate::text::{Text, tr};

/// Nothing if the provider is unknown.
pub fn why_dropped<'a>(body: &'a Body, model: &Model) -> Vec<(&'a Part, Text)> {
    let Some(format) = model.format else { return Vec::new() };
    let last_user = body.messages.iter().rposition(|message| message.role == SdkRole::User);
    let mut dropped = Vec::new();
    for (index, message) in body.messages.iter().enumerate() {
        for part in &message.parts {
            let reason = match (&part.kind, format) {
                (PartKind::Reasoning(_), Format::OpenAiResponses)
                    if responses::reference_to(part).is_some() =>
                {
                    if model.is_codex {
                        continue;
                    }
                    tr!("only the id of this thinking is sent", "只发送这段思考的 id")
                }
                (PartKind::Reasoning(_), Format::OpenAiResponses) => {
                    tr!("thinking without an id is not sent", "没有 id 的思考内容不会发送")
                }
                (PartKind::Reasoning(_), Format::OpenAiChat | Format::DeepSeek)
                    if !chat::sends_thinking(model, format, Some(index) > last_user) =>
                {
                    tr!(
                        "this provider's SDK does not send this thinking",
                        "该提供商的 SDK 不会发送这段思考"
                    )
                }
                (PartKind::File { .. }, Format::DeepSeek) => {
                    tr!("this provider's SDK sends no media", "该提供商的 SDK 不发送媒体内容")
                }
                _ => continue,
            };
            dropped.push((part, reason));
        }
    }
    dropped
}
