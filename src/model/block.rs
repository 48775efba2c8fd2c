//! The pieces of a request as they are shown.

use super::{Area, Known, Mark, MarkKind, Origin, Segment, carry_marks};
use crate::js;
use crate::text::{Text, shown, text, tr};
use serde_json::Value;
use std::fmt;
use strum::EnumString;

/// The middle level of the outline: a file, a catalog or a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub id: BlockId,
    pub title: Text,
}

/// The parts of a message that was stored with its `[Turn context]`, in the order that they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextPart {
    Facts,
    Memory,
    Hints,
    Skills,
    Instructions,
    /// What the member wrote, after the context.
    Message,
}

/// What a block is a part of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Within {
    #[default]
    Nothing,
    /// A section of the system prompt, by its id.
    Section(String),
    Message(SdkRole),
}

/// A stretch of a request with one origin. Its text is exactly what is sent; all that we add to it
/// is in its marks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// Set where one sent text is shown as several blocks.
    pub context_part: Option<ContextPart>,
    pub id: BlockId,
    pub area: Area,
    pub segment: Segment,
    pub group: Option<Group>,
    pub title: Text,
    pub within: Within,
    /// Exactly what is sent; empty for a block that only carries a mark.
    pub text: String,
    /// Sent after the text, to join it to the next block.
    pub separator: String,
    pub is_json: bool,
    pub known: Known,
    pub origin: Origin,
    pub marks: Vec<Mark>,
    /// The texts that Zhin's message estimate counts, where they differ from `text`.
    pub counted: Option<Vec<String>>,
    /// Tokens that the estimate adds for a message or a media item.
    pub overhead: usize,
    pub tokens: usize,
}

impl Block {
    /// A part whose text exists only in the running bot.
    pub fn unknown(id: BlockId, title: Text, size: Option<usize>) -> Self {
        let label = tr!(
            "unknown: only the running bot has this text",
            "未知：只有运行中的机器人才有这段文本"
        );

        let mark =
            Mark { tokens: size, ..Mark::new(MarkKind::Unknown, label).help(Self::trace_help()) };
        Self { id, title, known: Known::Unknown, marks: vec![mark], ..Self::default() }
    }

    pub fn trace_help() -> Text {
        tr!(
            "Zhin writes this text to disk in one place: the request bodies in data/agent-traces. Let the bot answer one message in this chat with recordRequestBodies left on, or name its traces with --dir. Without traces, `zhin-inspect tap` records it.",
            "Zhin 只在一处把这段文本写入磁盘：data/agent-traces 中的请求体。请保持 recordRequestBodies 开启并让机器人在该聊天中回复一次，或用 --dir 指定轨迹目录。没有轨迹时，可用 `zhin-inspect tap` 录下它。"
        )
    }

    /// A place between sent blocks.
    pub fn note(id: BlockId, title: Text, mark: Mark) -> Self {
        Self { id, title, marks: vec![mark], ..Self::default() }
    }

    /// An empty block of the same message.
    pub fn sibling(&self) -> Self {
        Self { group: self.group.clone(), origin: self.origin.clone(), ..Self::default() }
    }

    /// False for a block that only carries a mark.
    pub fn is_sent(&self) -> bool {
        !self.text.is_empty() || self.overhead > 0
    }

    /// True if the text goes on from the block before, with nothing between them.
    pub fn continues(&self) -> bool {
        self.context_part.is_some_and(|part| part != ContextPart::Facts)
    }

    pub fn is_turn_context(&self) -> bool {
        self.context_part.is_some_and(|part| part != ContextPart::Message)
    }

    pub fn section(&self) -> Option<&str> {
        if let Within::Section(id) = &self.within { Some(id) } else { None }
    }

    pub fn role(&self) -> Option<&SdkRole> {
        if let Within::Message(role) = &self.within { Some(role) } else { None }
    }

    pub fn tool_name(&self) -> Option<&str> {
        if let BlockId::Tool(name) = &self.id { Some(name) } else { None }
    }

    pub fn json(&self) -> Option<Value> {
        if self.is_json { js::parse(&self.text).ok() } else { None }
    }

    pub fn has_mark(&self, kind: MarkKind) -> bool {
        self.marks.iter().any(|mark| mark.kind == kind)
    }

    pub fn set_text(&mut self, text: String) {
        carry_marks(&mut self.marks, &self.text, &text);
        self.text = text;
    }

    /// The first line that is more than a header or a marker.
    pub fn gist(&self) -> &str {
        let is_label = |line: &str| {
            line.starts_with("[quote ") || (line.starts_with('[') && line.ends_with(']'))
        };
        let mut lines = self.text.lines().map(without_sender_prefix);
        lines.find(|line| !line.is_empty() && !is_label(line)).unwrap_or_default()
    }

    /// The title with its group's, for use outside the outline.
    pub fn full_title(&self) -> Text {
        match &self.group {
            Some(group) if group.title != self.title => {
                text!("{group} › {title}", group = group.title, title = self.title)
            }
            _ => self.title.clone(),
        }
    }
}

/// The sent text of consecutive blocks.
pub fn joined<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> String {
    blocks.into_iter().flat_map(|block| [block.text.as_str(), block.separator.as_str()]).collect()
}

/// The text after a leading `[sender:…]`, or all of it.
pub fn without_sender_prefix(text: &str) -> &str {
    let parted = text.strip_prefix("[sender:").and_then(|rest| rest.split_once(']'));
    parted.map_or(text, |(_, rest)| js::trim_start(rest))
}

/// Names a block, and stays the same across what-ifs and reloads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum BlockId {
    #[default]
    Unset,
    /// A name of ours or of Zhin's, which says nothing about a user.
    Fixed(&'static str),
    /// A name that may come from a user, such as a plugin's section, or a file and its heading.
    Named(String),
    Tool(String),
    Skill(String),
    Row(i64),
    /// A summary, by the time that it was made.
    Summary(i64),
    /// A message with no row, by its place in the list.
    Message(usize),
    /// One of a message's parts, from 0.
    Part(Box<BlockId>, usize),
    /// One of the pieces that a part is shown in.
    Piece(Box<BlockId>, &'static str),
    /// The second or a later block that has an id.
    Repeat(Box<BlockId>, usize),
}

impl BlockId {
    pub const SCHEMA: Self = Self::Fixed("output-schema");
    pub const WINDOW_EDGE: Self = Self::Fixed("window-edge");

    pub fn holds_user_data(&self) -> bool {
        match self {
            Self::Named(_) | Self::Tool(_) | Self::Skill(_) => true,
            Self::Part(whole, _) | Self::Piece(whole, _) | Self::Repeat(whole, _) => {
                whole.holds_user_data()
            }
            _ => false,
        }
    }

    pub fn label(&self) -> Text {
        if self.holds_user_data() { shown(self.to_string()) } else { Text::own(self.to_string()) }
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unset => Ok(()),
            Self::Fixed(name) => f.write_str(name),
            Self::Named(name) => f.write_str(name),
            Self::Tool(name) => write!(f, "tool:{name}"),
            Self::Skill(name) => write!(f, "skill:{name}"),
            Self::Row(id) => write!(f, "row:{id}"),
            Self::Summary(time) => write!(f, "summary:{time}"),
            Self::Message(place) => write!(f, "message:{place}"),
            Self::Part(message, place) => write!(f, "{message}:{place}"),
            Self::Piece(part, name) => write!(f, "{part}:{name}"),
            Self::Repeat(id, count) => write!(f, "{id}~{count}"),
        }
    }
}

/// The role of a message in a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SdkRole {
    System,
    Developer,
    #[default]
    User,
    Assistant,
    Tool,
    /// A recorded role that we do not know.
    #[strum(default)]
    Other(String),
}

impl SdkRole {
    pub fn of(message: &Value) -> Self {
        message["role"].as_str().unwrap_or_default().parse().unwrap_or_default()
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self, Self::System | Self::Developer)
    }

    pub fn label(&self) -> Text {
        match self {
            Self::Other(name) => shown(name),
            known => Text::own(known.to_string()),
        }
    }
}
