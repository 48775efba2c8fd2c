//! A message as Zhin stores and rebuilds it. Cloning is cheap, because the window clones often.

use super::{
    Mark, MeasuredText, Origin, carry_marks, count, items, millis, scalar_text, string_at, strings,
};
use crate::js;
use crate::text::{Text, tr};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::sync::Arc;
use strum::{EnumString, IntoStaticStr};

/// The role of a stored message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, IntoStaticStr, EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Role {
    User,
    Assistant,
    ToolResult,
    Event,
    System,
    Developer,
    #[default]
    Other,
}

impl Role {
    pub fn parse(name: &str) -> Self {
        name.parse().unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Who sent a message.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Actor {
    pub id: String,
    pub name: Option<String>,
    pub roles: Vec<String>,
    pub authorization_roles: Vec<String>,
    pub scope: Option<String>,
    pub peer_bot: bool,
    pub group_nickname: Option<String>,
    pub group_title: Option<String>,
    pub muted_until: Option<i64>,
}

impl Actor {
    /// The sender that older releases kept in the `extra` column. It gives no header.
    pub fn from_legacy_sender(sender: &Value) -> Option<Self> {
        let name = string_at(sender, "name");
        let scope = string_at(sender, "scope");
        Some(Self {
            id: scalar_text(&sender["id"])?,
            roles: strings(&sender["roles"]),
            name,
            scope,
            ..Self::default()
        })
    }

    pub fn from_json(value: &Value) -> Option<Self> {
        let filled = |key: &str| string_at(value, key).filter(|text| !text.is_empty());
        Some(Self {
            id: scalar_text(&value["subjectId"])?,
            name: value["displayName"]
                .as_str()
                .map(js::trim)
                .filter(|name| !name.is_empty())
                .map(Into::into),
            roles: strings(&value["roles"]),
            authorization_roles: strings(&value["authorizationRoles"]),
            scope: string_at(value, "scope"),
            peer_bot: value["origin"] == "peer_bot",
            group_nickname: filled("groupNickname"),
            group_title: filled("groupTitle"),
            muted_until: millis(&value["mutedUntil"]),
        })
    }
}

/// The earlier message that a message replies to.
#[derive(Clone, Debug)]
pub struct Quote {
    pub id: String,
    pub sender: Option<String>,
    pub timestamp: Option<i64>,
    pub text: Option<String>,
}

/// The provider's own counts for one call. A figure that it did not report is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderCount {
    pub input: usize,
    pub cached: Option<usize>,
    /// To the cache. Like the cached tokens, they are part of the input.
    pub written: Option<usize>,
    pub output: Option<usize>,
}

/// The fields of a message that no rule changes.
#[derive(Clone, Debug, Default)]
pub struct Meta {
    pub origin: Origin,
    /// The message's JSON, which keeps the keys that we do not know.
    pub json: Arc<str>,
    pub timestamp: i64,
    pub message_id: Option<String>,
    /// Platform ids, one for each delivered bubble.
    pub slots: Vec<Option<String>>,
    /// `actor`, or `assistantActor` on an assistant message.
    pub actor: Option<Actor>,
    /// The sender in the row's `extra` column.
    pub extra_sender: Option<Actor>,
    pub quote: Option<Quote>,
    /// An event's line, or a legacy header.
    pub name: Option<String>,
    pub event_id: Option<String>,
    pub is_known_event: bool,
    pub tool_call_id: Option<String>,
    pub tool_name: String,
    pub is_error: bool,
    pub media: Vec<Value>,
    /// Media that was sent and never stored, from a recording.
    pub recorded_media: Vec<super::Part>,
    pub background: Vec<Value>,
    /// The background events that a reply covers, if its digest holds.
    pub covers: Vec<String>,
    pub usage: Option<ProviderCount>,
    pub model: Option<String>,
    pub failure: Option<CallFailure>,
    pub state_scope: Option<Arc<super::StateScope>>,
}

/// The short names, such as `m7` and `m7.2`, of a message's bubbles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub number: usize,
    pub parts: Vec<Option<Arc<str>>>,
}

/// An export sets this in a `contextRef` whose digest held before its text was masked or redacted.
pub const DIGEST_HELD: &str = "digestHeld";

/// Marks a block as the host's context, with a hash of its text.
#[derive(Debug)]
pub struct ContextRef {
    pub key: String,
    pub digest: String,
    pub digest_holds: bool,
    pub json: Value,
}

/// One text of a stored message.
#[derive(Clone, Debug, Default)]
pub struct TextBlock {
    pub text: MeasuredText,
    pub user_input: bool,
    /// Marked `perTurn` or `ephemeral`.
    pub per_turn: bool,
    pub context_ref: Option<Arc<ContextRef>>,
    pub provider_options: Option<Arc<Value>>,
    pub source: BlockSource,
    pub marks: Vec<Mark>,
}

/// Where a text block was before the rules put it here.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum BlockSource {
    #[default]
    Message,
    /// Moved here from another message, as an event is.
    Merged(Arc<Origin>),
    Borrowed(Arc<Origin>),
    /// Stands for text that cannot be known; it has none.
    Unknown(UnknownPart),
}

/// A text that only the running bot has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnknownPart {
    NextMessage,
    TurnContext,
    ToolIndex,
}

impl TextBlock {
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(part: UnknownPart) -> Self {
        Self { per_turn: true, source: BlockSource::Unknown(part), ..Self::default() }
    }

    /// Not the host's: no `contextRef`, `perTurn` or `ephemeral`.
    pub fn is_body(&self) -> bool {
        self.context_ref.is_none() && !self.per_turn
    }

    pub fn set_text(&mut self, text: &str) {
        carry_marks(&mut self.marks, &self.text, text);
        self.text = text.into();
    }
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
    pub input_error: Option<Value>,
    pub provider_options: Option<Arc<Value>>,
    /// The compact JSON that the estimate counts.
    pub counted: MeasuredText,
    pub marks: Vec<Mark>,
}

/// One item of a stored message's content.
#[derive(Clone, Debug)]
pub enum Content {
    Text(TextBlock),
    Thinking {
        text: MeasuredText,
        provider_options: Option<Arc<Value>>,
    },
    Call(Arc<ToolCall>),
    /// Media, or a type that we do not know.
    Other(Arc<Value>),
}

impl Content {
    pub fn as_text(&self) -> Option<&TextBlock> {
        if let Self::Text(block) = self { Some(block) } else { None }
    }

    pub fn as_text_mut(&mut self) -> Option<&mut TextBlock> {
        if let Self::Text(block) = self { Some(block) } else { None }
    }

    pub fn from_json(block: &Value) -> Self {
        let provider_options = block.get("providerOptions").cloned().map(Arc::new);
        match (block["type"].as_str(), block["text"].as_str()) {
            (Some("text"), Some(text)) => Self::Text(TextBlock {
                user_input: block["presentation"] == "user-input",
                per_turn: block["perTurn"] == true || block["ephemeral"] == true,
                context_ref: block.get("contextRef").filter(|json| json.is_object()).map(|json| {
                    let digest = string_at(json, "digest").unwrap_or_default();
                    Arc::new(ContextRef {
                        key: string_at(json, "key").unwrap_or_default(),
                        digest_holds: json[DIGEST_HELD] == true || digest == sha256(text),
                        digest,
                        json: json.clone(),
                    })
                }),
                provider_options,
                ..TextBlock::plain(text)
            }),
            (Some("thinking"), _) => Self::Thinking {
                text: block["thinking"].as_str().unwrap_or_default().into(),
                provider_options,
            },
            (Some("toolCall"), _) => {
                let [id, name] =
                    ["id", "name"].map(|key| string_at(block, key).unwrap_or_default());
                let arguments = block["arguments"].clone();
                Self::Call(Arc::new(ToolCall {
                    counted: (&super::tool_call_text(&id, &name, &arguments)).into(),
                    input_error: block.get("inputError").filter(|error| !error.is_null()).cloned(),
                    marks: Vec::new(),
                    id,
                    name,
                    arguments,
                    provider_options,
                }))
            }
            _ => Self::Other(Arc::new(block.clone())),
        }
    }

    fn to_json(&self) -> Option<Value> {
        let (mut block, provider_options) = match self {
            Self::Text(TextBlock { source: BlockSource::Unknown(_), .. }) => return None,
            Self::Text(text) => {
                let mut block = json!({"type": "text", "text": &*text.text});
                if text.user_input {
                    block["presentation"] = "user-input".into();
                }
                if let Some(context_ref) = &text.context_ref {
                    block["contextRef"] = context_ref.json.clone();
                }
                if text.per_turn {
                    block["perTurn"] = true.into();
                }
                (block, &text.provider_options)
            }
            Self::Thinking { text, provider_options } => {
                (json!({"type": "thinking", "thinking": &**text}), provider_options)
            }
            Self::Call(call) => {
                let mut block = json!({"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.arguments});
                if let Some(error) = &call.input_error {
                    block["inputError"] = error.clone();
                }
                (block, &call.provider_options)
            }
            Self::Other(block) => return Some((**block).clone()),
        };
        if let Some(options) = provider_options {
            block["providerOptions"] = (**options).clone();
        }
        Some(block)
    }
}

/// One of Zhin's messages. Rules change its content; what they never change is shared in `meta`.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub role: Role,
    pub content: Vec<Content>,
    pub meta: Arc<Meta>,
    pub alias: Option<Arc<Alias>>,
    /// Marks for what left the message whole.
    pub marks: Vec<Mark>,
}

impl Message {
    pub fn new(value: &Value, origin: Origin) -> Self {
        Self::from_json(value, js::stringify(value).into(), origin, 0)
    }

    /// `json` is the text of `value`; `timestamp` applies if it has none.
    pub fn from_json(value: &Value, json: Arc<str>, origin: Origin, timestamp: i64) -> Self {
        let role = Role::parse(value["role"].as_str().unwrap_or_default());
        let content = match &value["content"] {
            Value::String(text) => vec![Content::Text(TextBlock::plain(text))],
            blocks => items(blocks).iter().map(Content::from_json).collect(),
        };
        let quote = &value["quote"];
        let event_kinds = ["member_changed", "member_joined", "member_left"];
        let meta = Meta {
            origin,
            json,
            timestamp: millis(&value["timestamp"]).unwrap_or(timestamp),
            message_id: string_at(value, "messageId"),
            slots: slots(&value["messageId"], &value["messageIds"]),
            actor: Actor::from_json(
                &value[if role == Role::Assistant { "assistantActor" } else { "actor" }],
            ),
            quote: scalar_text(&quote["id"]).map(|id| Quote {
                id,
                sender: scalar_text(&quote["senderId"]),
                timestamp: millis(&quote["timestamp"]),
                text: string_at(quote, "text"),
            }),
            extra_sender: None,
            name: string_at(value, "name"),
            event_id: scalar_text(&value["id"]),
            is_known_event: value["name"].is_string()
                && event_kinds.iter().any(|kind| value["kind"] == *kind),
            tool_call_id: string_at(value, "toolCallId"),
            tool_name: string_at(value, "toolName").unwrap_or_default(),
            is_error: value["isError"] == true,
            media: items(&value["media"]).to_vec(),
            recorded_media: Vec::new(),
            background: items(&value["contextBlocks"]).to_vec(),
            covers: covered_events(value, &content),
            usage: stored_usage(&value["usage"]),
            model: string_at(value, "model"),
            failure: value["stopReason"].as_str().and_then(CallFailure::parse),
            state_scope: super::StateScope::from_json(&value["providerStateScope"]).map(Arc::new),
        };
        Self { role, content, meta: Arc::new(meta), alias: None, marks: Vec::new() }
    }

    pub fn to_json(&self) -> Value {
        let mut value =
            js::parse(&self.meta.json).ok().filter(Value::is_object).unwrap_or(json!({}));
        if matches!(self.role, Role::User | Role::Assistant | Role::ToolResult) {
            value["content"] = self.content.iter().filter_map(Content::to_json).collect();
        }
        value
    }

    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &TextBlock> {
        self.content.iter().filter_map(Content::as_text)
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut TextBlock> {
        self.content.iter_mut().filter_map(Content::as_text_mut)
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content
            .iter()
            .filter_map(|block| if let Content::Call(call) = block { Some(&**call) } else { None })
    }

    /// The text blocks, a line each.
    pub fn text(&self) -> String {
        self.texts().map(|block| &*block.text).collect::<Vec<_>>().join("\n")
    }

    /// Everything that the message says, for a reader.
    pub fn transcript(&self) -> String {
        let lines = self.content.iter().filter_map(|block| match block {
            Content::Text(TextBlock { text, .. }) | Content::Thinking { text, .. } => Some(&**text),
            Content::Call(call) => Some(&*call.counted),
            Content::Other(_) => None,
        });
        let event = if self.role == Role::Event { self.meta.name.as_deref() } else { None };
        let speaker = self
            .meta
            .actor
            .as_ref()
            .and_then(|actor| actor.name.as_deref())
            .unwrap_or(self.role.name());
        format!("{speaker}: {}", lines.chain(event).collect::<Vec<_>>().join("\n"))
    }

    /// True for the stand-in of a next message that nobody has written.
    pub fn is_unwritten(&self) -> bool {
        self.texts().any(|block| block.source == BlockSource::Unknown(UnknownPart::NextMessage))
    }

    /// False for such a stand-in unless it has gained text, as from an event or a borrowed tail.
    pub fn is_sent(&self) -> bool {
        !self.is_unwritten() || self.texts().any(|block| !block.text.is_empty())
    }
}

/// A message's platform ids: its `messageIds` if that is a list, else its `messageId`.
pub fn slots(message_id: &Value, message_ids: &Value) -> Vec<Option<String>> {
    let listed = message_ids.as_array().map_or(std::slice::from_ref(message_id), Vec::as_slice);
    listed.iter().map(|slot| slot.as_str().filter(|id| !js::is_blank(id)).map(Into::into)).collect()
}

pub fn sha256(text: &str) -> String {
    Sha256::digest(js::export(text).as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn covered_events(value: &Value, content: &[Content]) -> Vec<String> {
    let texts = || content.iter().filter_map(Content::as_text).map(|block| &*block.text).collect();
    match value["contextDigest"].as_str() {
        Some(digest) if digest == sha256(&js::stringify(&texts())) => {
            strings(&value["contextRefs"])
        }
        _ => Vec::new(),
    }
}

fn stored_usage(usage: &Value) -> Option<ProviderCount> {
    let reported =
        |key: &str| if usage["reported"][key] == false { None } else { count(&usage[key]) };
    // Zhin stores 0 both for a failed call and for a figure that never came.
    let stated = |key: &str| reported(key).filter(|&n| n > 0 || usage["reported"][key] == true);
    Some(ProviderCount {
        input: reported("input").filter(|&n| n > 0)?,
        cached: stated("cacheRead"),
        written: stated("cacheWrite"),
        output: reported("output"),
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum CallFailure {
    Failed,
    Cancelled,
}

impl CallFailure {
    /// From a request's status, or a reply's reason to stop.
    pub fn parse(word: &str) -> Option<Self> {
        match word {
            "failed" | "error" => Some(Self::Failed),
            "cancelled" | "aborted" => Some(Self::Cancelled),
            _ => None,
        }
    }

    pub fn label(self) -> Text {
        match self {
            Self::Failed => tr!("failed", "失败"),
            Self::Cancelled => tr!("cancelled", "已取消"),
        }
    }
}
