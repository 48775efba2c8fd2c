//! Zhin's bridge: from its messages to the input of the AI SDK.

mod cache;
mod convert;
mod gemini;
mod label;

use crate::js;
use crate::model::{Block, Body, Format, Model, Part, PartKind, SdkMessage, SdkRole, SystemPrompt};
use crate::text::tr;
pub use cache::marked_parts;
pub use convert::convert;
pub use label::{label_messages, label_tools, request_blocks};
use serde_json::{Value, json};

/// Stands in for a missing thought, which some providers insist on.
pub const EMPTY_THOUGHT: &str = "\u{200b}";

/// How one release hands its messages to the SDK.
pub struct BridgeRules {
    /// The order of a reply's parts, whatever the stored one.
    pub reply_order: [ReplyPart; 3],
    pub sorts_tools: bool,
    /// Thinking and signatures go only to the provider scope that made them.
    pub scopes_thinking: bool,
    pub marks_messages_for_cache: bool,
    /// A reply with nothing to send goes as an empty string, not as an empty list.
    pub fills_empty_replies: bool,
    /// The bodies whose bytes are known for this release.
    pub known_formats: &'static [Format],
    /// Adds what the release works out about a model, given a body that was sent to it.
    pub complete_model: fn(&mut Model, Option<&Body>),
}

/// The kinds of part in a reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplyPart {
    Thinking,
    Text,
    Call,
}

/// Applies what depends on the provider family. A recorded body may be adapted again.
pub fn adapt(body: &mut Body, prompt: &SystemPrompt, model: &Model, rules: &BridgeRules) {
    body.system = system_parts(prompt, model);
    if rules.sorts_tools {
        let index = |name: &str| js::array_index(name).unwrap_or(u32::MAX);
        body.tools.sort_by(|a, b| {
            index(&a.name).cmp(&index(&b.name)).then_with(|| js::compare(&a.name, &b.name))
        });
    }
    for message in body.messages.iter_mut().filter(|message| message.role == SdkRole::Assistant) {
        adapt_thoughts(message, model);
        if rules.fills_empty_replies {
            fill_if_empty(message);
        }
    }
    if model.is(Format::Google) {
        gemini::adapt(body);
    }
    cache::mark_prefix(body, model.marks_cache());
    cache::mark_messages(body, model.marks_cache() && rules.marks_messages_for_cache);
}

/// A tool's schema as the bridge passes it on.
pub fn tool_schema(declared: &Value) -> Value {
    let mut schema = declared.as_object().cloned().unwrap_or_default();
    schema.shift_remove("$schema");
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert(json!({}));
    schema.into()
}

fn system_parts(prompt: &SystemPrompt, model: &Model) -> Vec<String> {
    if model.splits_system()
        && let Some(breakpoint) = prompt.breakpoint
    {
        let (stable, scene) = prompt.text.split_at(breakpoint);
        let stable = js::trim_end(stable);
        let parts = [stable.strip_suffix("\n---").unwrap_or(stable), scene].map(js::trim);
        if parts.iter().all(|part| !part.is_empty()) {
            return parts.map(Into::into).into();
        }
    }
    Some(js::trim(&prompt.text))
        .filter(|text| !text.is_empty())
        .map(Into::into)
        .into_iter()
        .collect()
}

fn adapt_thoughts(message: &mut SdkMessage, model: &Model) {
    let needs_signature = model.format.is_some_and(Format::speaks_anthropic);
    let fills_gaps = model.reasoning && !needs_signature && !model.leaves_thought_gaps;
    for part in &mut message.parts {
        let PartKind::Reasoning(thought) = &mut part.kind else { continue };
        let is_signed = part.options.as_ref().is_some_and(|options| {
            // A recording only shows that options were there.
            options.is_string()
                || ["signature", "redactedData"]
                    .iter()
                    .any(|key| options["anthropic"][key].is_string())
        });
        let is_dropped = if needs_signature { !is_signed } else { thought.is_empty() };
        if thought.is_empty() && fills_gaps {
            EMPTY_THOUGHT.clone_into(thought);
        } else if is_dropped {
            part.withhold(tr!(
                "thinking without a signature is not sent",
                "没有签名的思考内容不会发送"
            ));
        }
    }
    if fills_gaps
        && message.parts.iter().any(Part::is_call)
        && !message.parts.iter().any(Part::is_reasoning)
        && let Some(first) = message.parts.first()
    {
        let block = first.block.sibling();
        message.parts.insert(0, Part::new(PartKind::Reasoning(EMPTY_THOUGHT.into()), block));
    }
}

fn fill_if_empty(message: &mut SdkMessage) {
    if message.sent_parts().next().is_none() {
        let block = message.parts.first().map_or_else(Block::default, |part| part.block.sibling());
        message.parts.push(Part::new(PartKind::Text(String::new()), block));
        message.plain = true;
    }
}
