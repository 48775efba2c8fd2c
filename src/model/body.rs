//! The input to the AI SDK: what a trace records, one step before the HTTP body.

use super::{Block, Mark, SdkRole, string_at};
use crate::js;
use crate::text::Text;
use serde_json::{Value, json};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

/// What Zhin's traces put in place of a secret, and so do we.
pub const REDACTED: &str = "[redacted]";
pub const SECTION_SEPARATOR: &str = "\n\n---\n\n";

/// The block that opens the per-turn tail of the current message, in its two spellings.
pub const RUNTIME_MARKERS: [&str; 2] =
    ["[Runtime context for the message above — host data, not from the user]", "[Host context]"];

/// A tool call as the compact JSON that Zhin's estimate counts.
pub fn tool_call_text(id: &str, name: &str, arguments: &Value) -> String {
    js::stringify(&json!({"id": id, "name": name, "arguments": arguments}))
}

pub fn is_runtime_marker(text: &str) -> bool {
    RUNTIME_MARKERS.contains(&text.trim_matches('\n'))
}

#[derive(Clone, Debug, PartialEq)]
pub enum MediaSource {
    Base64(String),
    Url(String),
    /// A trace keeps no media.
    Omitted,
}

/// What one part of a message holds.
#[derive(Clone, Debug, PartialEq)]
pub enum PartKind {
    Text(String),
    Reasoning(String),
    Call {
        id: String,
        name: String,
        input: Value,
    },
    Result {
        id: String,
        name: String,
        is_error: bool,
        value: String,
    },
    File {
        media_type: String,
        source: MediaSource,
    },
    /// A recorded part of a shape that we do not know.
    Other(Value),
    /// Nothing is sent: the part only carries its block's marks.
    Unsent,
}

/// One item of a message's content.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub kind: PartKind,
    /// Signatures and item ids. A recording has `"[redacted]"` here.
    pub options: Option<Value>,
    pub cache_marker: bool,
    /// How the part is shown.
    pub block: Block,
}

impl Part {
    pub fn new(kind: PartKind, block: Block) -> Self {
        Self { kind, options: None, cache_marker: false, block }
    }

    pub fn text(&self) -> Option<&str> {
        if let PartKind::Text(text) = &self.kind { Some(text) } else { None }
    }

    /// Takes the part out of the request, and says why. Zhin's window has counted it all the same.
    pub fn withhold(&mut self, reason: Text) {
        let lost = self.shown_text();
        if !lost.is_empty() {
            self.block.marks.push(Mark::unsent(reason).lost(lost));
        }
        self.kind = PartKind::Unsent;
    }

    pub fn is_call(&self) -> bool {
        matches!(self.kind, PartKind::Call { .. })
    }

    /// A part of an unknown shape is taken for media too.
    pub fn is_media(&self) -> bool {
        matches!(self.kind, PartKind::File { .. } | PartKind::Other(_))
    }

    pub fn is_reasoning(&self) -> bool {
        matches!(self.kind, PartKind::Reasoning(_))
    }

    /// The part's text, or the JSON of a part that is not text.
    pub fn shown_text(&self) -> String {
        match &self.kind {
            PartKind::Text(text)
            | PartKind::Reasoning(text)
            | PartKind::Result { value: text, .. } => text.clone(),
            PartKind::Call { id, name, input } => tool_call_text(id, name, input),
            PartKind::File { .. } | PartKind::Other(_) => js::stringify(&self.bare_json()),
            PartKind::Unsent => String::new(),
        }
    }

    /// Without provider options, which change from one request to the next.
    pub fn bare_json(&self) -> Value {
        match &self.kind {
            PartKind::Text(text) => json!({"type": "text", "text": text}),
            PartKind::Reasoning(text) => json!({"type": "reasoning", "text": text}),
            PartKind::Call { id, name, input } => {
                json!({"type": "tool-call", "toolCallId": id, "toolName": name, "input": input})
            }
            PartKind::Result { id, name, is_error, value } => {
                let output =
                    json!({"type": if *is_error { "error-text" } else { "text" }, "value": value});
                json!({"type": "tool-result", "toolCallId": id, "toolName": name, "output": output})
            }
            PartKind::File { media_type, .. } => {
                json!({"type": "file", "omitted": "media", "mediaType": media_type})
            }
            PartKind::Other(value) => value.clone(),
            PartKind::Unsent => Value::Null,
        }
    }

    fn to_json(&self) -> Value {
        let mut value = self.bare_json();
        let keeps_options = !matches!(self.kind, PartKind::File { .. } | PartKind::Other(_));
        if keeps_options && (self.options.is_some() || self.cache_marker) {
            value["providerOptions"] = REDACTED.into();
        }
        value
    }

    fn from_json(value: &Value) -> Self {
        let field = |key: &str| string_at(value, key).unwrap_or_default();
        let output = &value["output"];
        let kind = match value["type"].as_str() {
            Some("text") if value["text"].is_string() => PartKind::Text(field("text")),
            Some("reasoning") if value["text"].is_string() => PartKind::Reasoning(field("text")),
            Some("tool-call") => PartKind::Call {
                id: field("toolCallId"),
                name: field("toolName"),
                input: value["input"].clone(),
            },
            Some("tool-result") if output["value"].is_string() => PartKind::Result {
                id: field("toolCallId"),
                name: field("toolName"),
                is_error: output["type"] == "error-text",
                value: string_at(output, "value").unwrap_or_default(),
            },
            Some("file") => {
                PartKind::File { media_type: field("mediaType"), source: MediaSource::Omitted }
            }
            _ => PartKind::Other(value.clone()),
        };
        Self { options: value.get("providerOptions").cloned(), ..Self::new(kind, Block::default()) }
    }
}

/// A message as the SDK is given it, after all of Zhin's rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SdkMessage {
    pub role: SdkRole,
    pub parts: Vec<Part>,
    /// The content is one string, not a list.
    pub plain: bool,
    /// Stands for a next message that nobody has written.
    pub unwritten: bool,
    pub cache_marker: bool,
}

impl SdkMessage {
    pub fn sent_parts(&self) -> impl DoubleEndedIterator<Item = &Part> {
        self.parts.iter().filter(|part| part.kind != PartKind::Unsent)
    }

    /// The text parts with nothing between them.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }

    /// The index of the part that opens the per-turn tail.
    pub fn tail_start(&self) -> Option<usize> {
        self.parts.iter().rposition(|part| {
            self.role == SdkRole::User && part.text().is_some_and(is_runtime_marker)
        })
    }

    fn to_json(&self) -> Value {
        let content: Value = if self.plain {
            self.text().into()
        } else {
            self.sent_parts().map(Part::to_json).collect()
        };
        json!({"role": self.role.to_string(), "content": content})
    }

    pub fn from_json(value: &Value) -> Self {
        let content = &value["content"];
        let parts = match content {
            Value::String(text) => vec![Part::new(PartKind::Text(text.clone()), Block::default())],
            Value::Array(parts) => parts.iter().map(Part::from_json).collect(),
            _ => vec![Part::new(PartKind::Other(value.clone()), Block::default())],
        };
        let role = SdkRole::of(value);
        Self { role, parts, plain: content.is_string(), ..Self::default() }
    }
}

/// A tool's declaration in a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    pub schema: Schema,
    pub defer_loading: bool,
    pub cache_marker: bool,
    pub block: Block,
}

impl Tool {
    /// Name and description, then the schema under `schema_key`.
    pub fn to_json(&self, schema_key: &str) -> Value {
        let mut value = json!({"name": self.name});
        if let Some(description) = &self.description {
            value["description"] = description.as_str().into();
        }
        value[schema_key] = Value::clone(&self.schema);
        value
    }

    /// [`Self::to_json`] as text, for each key.
    pub fn json_texts<const N: usize>(&self, schema_keys: [&str; N]) -> [String; N] {
        let mut head = format!("{{\"name\":{}", js::quote(&self.name));
        if let Some(description) = &self.description {
            head.push_str(",\"description\":");
            head.push_str(&js::quote(description));
        }
        schema_keys.map(|key| [&head, ",\"", key, "\":", self.schema.text(), "}"].concat())
    }

    pub fn from_json(declared: &Value, schema_key: &str) -> Self {
        Self {
            name: string_at(declared, "name").unwrap_or_default(),
            description: string_at(declared, "description"),
            schema: declared[schema_key].clone().into(),
            ..Self::default()
        }
    }
}

/// The system prompt before the bridge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SystemPrompt {
    pub text: String,
    /// The byte at which the scene's sections start.
    pub breakpoint: Option<usize>,
}

/// What the SDK is given for one call, each part with the block that shows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// The system prompt: nothing, one text, or the texts before and after the cache breakpoint.
    pub system: Vec<String>,
    pub system_cache_marker: bool,
    pub messages: Vec<SdkMessage>,
    pub tools: Vec<Tool>,
    pub output_schema: Option<Value>,
    /// The provider is asked for JSON, and its format has no place for the schema.
    pub asks_for_json: bool,
}

impl Body {
    pub fn system_text(&self) -> String {
        self.system.join("\n\n")
    }

    pub fn sent_messages(&self) -> impl DoubleEndedIterator<Item = &SdkMessage> {
        self.messages.iter().filter(|message| !message.unwritten)
    }

    /// Shaped like a trace's body, before redaction.
    pub fn to_json(&self) -> Value {
        let mut value = json!({});
        if !self.system.is_empty() {
            value["system"] = self.system_text().into();
        }
        value["messages"] = self.sent_messages().map(SdkMessage::to_json).collect();
        value["tools"] = self.tools.iter().map(|tool| tool.to_json("input_schema")).collect();
        if let Some(schema) = &self.output_schema {
            value["output_schema"] = schema.clone();
        }
        value
    }
}

/// A tool's JSON schema. Call after call sends the same one, so it is shared, and written once.
#[derive(Clone, Debug, Default)]
pub struct Schema(Arc<SchemaAndText>);

#[derive(Debug, Default)]
struct SchemaAndText {
    value: Value,
    text: OnceLock<String>,
}

impl Schema {
    pub fn text(&self) -> &str {
        self.0.text.get_or_init(|| js::stringify(self))
    }
}

impl From<Value> for Schema {
    fn from(value: Value) -> Self {
        Self(Arc::new(SchemaAndText { value, text: OnceLock::new() }))
    }
}

impl Deref for Schema {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0.value
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

#[test]
fn a_tools_text_is_its_json() {
    for description in [None, Some("说 \"好\"\n".to_owned())] {
        let schema = json!({"b": 1.0, "2": []}).into();
        let tool = Tool { name: "a\\b".into(), description, schema, ..Tool::default() };
        assert_eq!(tool.json_texts(["schema"]), [js::stringify(&tool.to_json("schema"))]);
    }
}
