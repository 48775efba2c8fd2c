//! What writing a body has in common for every API.

use crate::js;
use crate::model::{Block, Body, Format, MediaSource, Model, Part, PartKind, SdkMessage, SdkRole};
use crate::zhin::redaction::MEDIA_OMITTED;
use serde_json::{Value, json};

/// A key that tells which block an object came from. It spells U+10000 in stand-ins, which no
/// key that was read from outside does.
pub const SOURCE_KEY: &str = "\u{10F800}\u{10FC00}";

pub const SCHEMA_NAME: &str = "zhin_outbound";
pub const SCHEMA_DESCRIPTION: &str = "Structured response matching the caller-provided JSON Schema";

pub fn without_sources(value: &Value) -> Value {
    match value {
        Value::Array(list) => list.iter().map(without_sources).collect(),
        Value::Object(map) => Value::Object(
            map.iter()
                .filter(|(key, _)| *key != SOURCE_KEY)
                .map(|(key, item)| (key.clone(), without_sources(item)))
                .collect(),
        ),
        other => other.clone(),
    }
}

pub fn from_block(block: &Block, mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.insert(SOURCE_KEY.into(), block.id.to_string().into());
    }
    object
}

pub fn from_message(message: &SdkMessage, object: Value) -> Value {
    let Some(first) = message.parts.first() else { return object };
    from_block(&first.block, object)
}

/// Each system text as `shape` writes it.
pub fn system_texts(body: &Body, shape: impl Fn(usize, &str) -> Value) -> Vec<Value> {
    let mut line = 0;
    let sourced = |(index, text): (usize, &String)| {
        let mut object = shape(index, text);
        object[SOURCE_KEY] = line.into();
        line += text.matches('\n').count() + 2;
        object
    };
    body.system.iter().enumerate().map(sourced).collect()
}

/// The SDK drops empty text from a list of parts, but keeps an empty string.
pub fn parts(message: &SdkMessage) -> impl Iterator<Item = &Part> {
    message.sent_parts().filter(|part| {
        message.plain
            || part.text() != Some("")
            || (message.role == SdkRole::Assistant && part.options.is_some())
    })
}

/// A provider option such as a signature. A recording has only its redaction.
pub fn option(part: &Part, providers: &[&str], key: &str) -> Value {
    let options = part.options.as_ref().unwrap_or(&Value::Null);
    let named =
        providers.iter().map(|provider| &options[provider][key]).find(|value| value.is_string());
    named.or(Some(options).filter(|options| options.is_string())).cloned().unwrap_or_default()
}

pub fn filled(list: Vec<Value>) -> Option<Vec<Value>> {
    Some(list).filter(|list| !list.is_empty())
}

pub fn media_data(source: &MediaSource) -> &str {
    match source {
        MediaSource::Base64(data) | MediaSource::Url(data) => data,
        MediaSource::Omitted => MEDIA_OMITTED,
    }
}

pub fn media_url(media_type: &str, source: &MediaSource) -> String {
    match source {
        MediaSource::Url(url) => url.clone(),
        source => format!("data:{media_type};base64,{}", media_data(source)),
    }
}

pub fn tool_results(message: &SdkMessage) -> impl Iterator<Item = (&Part, &str, &str, &str, bool)> {
    message.parts.iter().filter_map(|part| match &part.kind {
        PartKind::Result { id, name, is_error, value } => {
            Some((part, id.as_str(), name.as_str(), value.as_str(), *is_error))
        }
        _ => None,
    })
}

/// What OpenAI's two formats share.
pub struct OpenAi<'a>(pub &'a Model);

impl OpenAi<'_> {
    pub fn system_role(&self) -> &'static str {
        if self.0.is_openai_reasoner() && self.0.compat["supportsDeveloperRole"] != false {
            "developer"
        } else {
            "system"
        }
    }

    pub fn effort(&self) -> Option<&'static str> {
        self.0
            .thinking
            .map(|level| if level == crate::model::Thinking::Off { "none" } else { level.name() })
    }

    pub fn temperature(&self) -> Option<f64> {
        let may_skip_thinking =
            self.0.version_after("gpt-") >= Some((5, 1)) && self.effort() == Some("none");
        if self.0.is_openai_reasoner() && !may_skip_thinking {
            return None;
        }
        self.0.temperature
    }

    /// The key, which is the same for every session, and its retention.
    pub fn cache(&self, body: &Body) -> (Value, Value) {
        let model = self.0;
        if !model.prompt_cache
            || !(model.format.is_some_and(Format::is_openai)
                || model.compat["promptCacheKey"] == true)
        {
            return Default::default();
        }
        let label = if body.tools.is_empty() { "chat" } else { "orchestrator" };
        let safe = |part: &str| -> String {
            let allowed = |c: &char| c.is_ascii_alphanumeric() || "._-".contains(*c);
            js::utf16(part)
                .map(|unit| char::from_u32(unit.into()).filter(allowed).unwrap_or('_'))
                .collect()
        };
        (
            json!(
                ["zhin", label, model.alias.as_deref().unwrap_or_default(), model.id()]
                    .map(safe)
                    .join(":")
            ),
            json!(model.cache_retention),
        )
    }
}
