//! The pieces of a request as they are shown: blocks, and the marks on them.

use super::CapturePlace;
use crate::js;
use crate::say::{Text, pick, shown, text, tr};
use std::ops::Range;

/// Named as in a trace's `context_budget`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Segment {
    ToolSchemas,
    #[default]
    System,
    Bootstrap,
    Memory,
    AgentCatalog,
    SkillCatalog,
    OutputSchema,
    History,
    User,
    ToolIndex,
    ActiveSkills,
}

impl Segment {
    pub const ALL: [Self; 11] = [
        Self::ToolSchemas,
        Self::System,
        Self::Bootstrap,
        Self::Memory,
        Self::AgentCatalog,
        Self::SkillCatalog,
        Self::OutputSchema,
        Self::History,
        Self::User,
        Self::ToolIndex,
        Self::ActiveSkills,
    ];

    /// The JSON name, the English and Chinese labels, and the letter that stands for the colour.
    fn names(self) -> (&'static str, &'static str, &'static str, char) {
        match self {
            Self::ToolSchemas => ("tool_schemas", "tools", "工具", 'T'),
            Self::System => ("system", "system", "系统", 'S'),
            Self::Bootstrap => ("bootstrap", "bootstrap", "引导文件", 'B'),
            Self::Memory => ("memory", "memory", "记忆", 'M'),
            Self::AgentCatalog => ("agent_catalog", "agents", "代理目录", 'G'),
            Self::SkillCatalog => ("skill_catalog", "skills", "技能目录", 'K'),
            Self::OutputSchema => ("output_schema", "schema", "输出格式", 'O'),
            Self::History => ("history", "history", "历史", 'H'),
            Self::User => ("user", "turn", "本轮", 'U'),
            Self::ToolIndex => ("tool_index", "index", "工具索引", 'I'),
            Self::ActiveSkills => ("active_skills", "skill text", "技能正文", 'A'),
        }
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    pub fn label(self) -> Text {
        Text::own(pick(self.names().1, self.names().2))
    }

    pub fn letter(self) -> char {
        self.names().3
    }

    /// Sent whatever the conversation holds.
    pub fn is_fixed(self) -> bool {
        !matches!(self, Self::History | Self::User | Self::ActiveSkills)
    }
}

/// The top level of the outline, in the order that providers cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Area {
    Tools,
    Schema,
    #[default]
    System,
    History,
    Turn,
}

impl Area {
    pub fn label(self) -> Text {
        match self {
            Self::Tools => tr!("Tools", "工具"),
            Self::Schema => tr!("Output schema", "输出格式"),
            Self::System => tr!("System", "系统提示词"),
            Self::History => tr!("History", "历史"),
            Self::Turn => tr!("This turn", "本轮"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Known {
    Recorded,
    #[default]
    Rebuilt,
    Borrowed,
    Unknown,
}

impl Known {
    pub fn name(self) -> &'static str {
        ["recorded", "rebuilt", "borrowed", "unknown"][self as usize]
    }

    pub fn label(self) -> Text {
        Text::own(pick(self.name(), ["实录", "重建", "借用", "未知"][self as usize]))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    File {
        path: String,
        line: u32,
    },
    Row(i64),
    Summary,
    Recording {
        turn_id: String,
        call: usize,
        capture: Option<CapturePlace>,
    },
    Draft,
    /// Written by one of Zhin's rules.
    #[default]
    Zhin,
}

impl Origin {
    pub fn label(&self) -> Text {
        match self {
            Self::File { path, line } => text!("{path}:{line}", path = path, line = line),
            Self::Row(id) => tr!("row {id}", "第 {id} 行", id = id),
            Self::Summary => tr!("stored summary", "已存摘要"),
            Self::Recording { capture: Some(place), .. } => place.label(),
            Self::Recording { turn_id, call, capture: None } => {
                tr!(
                    "trace {id} call {call}",
                    "轨迹 {id} 第 {call} 次调用",
                    id = short_id(turn_id),
                    call = call
                )
            }
            Self::Draft => tr!("draft", "草稿"),
            Self::Zhin => text!("Zhin"),
        }
    }

    pub fn row(&self) -> Option<i64> {
        if let Self::Row(id) = self { Some(*id) } else { None }
    }
}

/// A turn id as short as a user can still paste it: a UUID's first group.
pub fn short_id(turn_id: &str) -> Text {
    let is_uuid = turn_id.len() == 36 && turn_id.as_bytes()[8] == b'-';
    let is_ours = turn_id == "next"
        || turn_id.split_once(':').is_some_and(|(kind, number)| {
            matches!(kind, "row" | "capture") && number.parse::<i64>().is_ok()
        });
    match turn_id {
        id if is_ours => Text::own(id),
        id if is_uuid && !crate::say::privacy::is_redacting() => shown(&id[..8]),
        id => shown(id),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    Skipped,
    Cut,
    Alias,
    ReplyTo,
    Quote,
    Trimmed,
    Stripped,
    Deduplicated,
    Escaped,
    Repaired,
    /// A sender prefix that a message gains in the history.
    Prefixed,
    /// A tool result that gave way to a placeholder.
    Cleared,
    /// Messages that a summary stands for.
    Summarised,
    /// Text that the request holds elsewhere too.
    Repeated,
    WindowEdge,
    CacheBreakpoint,
    FirstChange,
    Redacted,
    Borrowed,
    Unconfirmed,
    Unknown,
    /// A finding of `check`.
    Lint,
}

impl MarkKind {
    /// So many blocks have one that it gets no line of its own.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Alias | Self::Prefixed | Self::Borrowed)
    }

    /// The JSON name, and the sign that carries the meaning without colour.
    pub fn name_and_sign(self) -> (&'static str, char) {
        match self {
            Self::Skipped => ("skipped", '⊘'),
            Self::Cut => ("cut", '✂'),
            Self::Alias => ("alias", '#'),
            Self::ReplyTo => ("reply_to", '↩'),
            Self::Quote => ("quote", '❝'),
            Self::Trimmed => ("trimmed", '✂'),
            Self::Stripped => ("stripped", '⊖'),
            Self::Deduplicated => ("deduplicated", '≡'),
            Self::Escaped => ("escaped", '¤'),
            Self::Repaired => ("repaired", '+'),
            Self::Prefixed => ("prefixed", '#'),
            Self::Cleared => ("cleared", '⊖'),
            Self::Summarised => ("summarised", '∑'),
            Self::Repeated => ("repeated", '↻'),
            Self::WindowEdge => ("window_edge", '↥'),
            Self::CacheBreakpoint => ("cache_breakpoint", '◆'),
            Self::FirstChange => ("first_change", 'Δ'),
            Self::Redacted => ("redacted", '▒'),
            Self::Borrowed => ("borrowed", '~'),
            Self::Unconfirmed => ("unconfirmed", '?'),
            Self::Unknown => ("unknown", '?'),
            Self::Lint => ("lint", '!'),
        }
    }
}

/// What a rule did at one place. It is never part of the request.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub kind: MarkKind,
    pub label: Text,
    /// Bytes of the block's text; `None` is the block as a whole.
    pub at: Option<Range<usize>>,
    /// Text that is not sent.
    pub lost: Option<String>,
    /// The text before the rule, where some of it is still sent.
    pub stored: Option<String>,
    /// The size of `lost`, or of an unknown part where a trace gives it.
    pub tokens: Option<usize>,
    /// The message that it names.
    pub target: Option<Origin>,
    /// The platform id of a quoted message that is not in the window.
    pub quoted_id: Option<String>,
    /// The longer explanation that opening the mark shows.
    pub help: Option<Text>,
}

impl Mark {
    pub fn new(kind: MarkKind, label: Text) -> Self {
        Self {
            kind,
            label,
            at: None,
            lost: None,
            stored: None,
            tokens: None,
            target: None,
            quoted_id: None,
            help: None,
        }
    }

    pub fn at(self, range: Range<usize>) -> Self {
        Self { at: Some(range), ..self }
    }

    pub fn lost(self, text: impl Into<String>) -> Self {
        Self { lost: Some(text.into()), ..self }
    }

    pub fn stored(self, text: impl Into<String>) -> Self {
        Self { stored: Some(text.into()), ..self }
    }

    pub fn help(self, help: Text) -> Self {
        Self { help: Some(help), ..self }
    }

    pub fn shift(&mut self, bytes: usize) {
        self.at = self.at.take().map(|at| at.start + bytes..at.end + bytes);
    }
}

/// Keeps marks on their words when the text changes; one whose words changed covers the block.
pub fn carry_marks(marks: &mut [Mark], old: &str, new: &str) {
    if marks.is_empty() {
        return;
    }
    let prefix = js::common_prefix(old, new);
    let suffix = js::common_suffix(&old[prefix..], &new[prefix..]);
    let moved = |at: usize| new.len() - (old.len() - at);
    for mark in marks {
        mark.at = mark.at.take().and_then(|at| match at {
            at if at.end <= prefix => Some(at),
            at if at.start >= old.len() - suffix && at.end <= old.len() => {
                Some(moved(at.start)..moved(at.end))
            }
            _ => None,
        });
    }
}

/// The middle level of the outline: a file, a catalog or a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub id: String,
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// Set where one sent text is shown as several blocks.
    pub context_part: Option<ContextPart>,
    /// Stays the same across settings and reloads.
    pub id: String,
    pub area: Area,
    pub segment: Segment,
    pub group: Option<Group>,
    pub title: Text,
    /// The prompt section's id, or the message's role.
    pub section: String,
    /// Exactly what is sent; empty for a block that only carries a mark.
    pub text: String,
    /// Sent after the text, to join it to the next block.
    pub glue: String,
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
    pub fn unknown(id: String, title: Text, size: Option<usize>) -> Self {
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
            "Zhin writes this text to disk in one place: the request bodies in data/agent-traces. Let the bot answer one message in this chat with recordRequestBodies left on, or name its traces with --dir.",
            "Zhin 只在一处把这段文本写入磁盘：data/agent-traces 中的请求体。请保持 recordRequestBodies 开启并让机器人在该会话中回复一次，或用 --dir 指定轨迹目录。"
        )
    }

    /// A place between sent blocks.
    pub fn note(id: String, title: Text, mark: Mark) -> Self {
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
    blocks.into_iter().flat_map(|block| [block.text.as_str(), block.glue.as_str()]).collect()
}

/// The text after a leading `[sender:…]`, or all of it.
pub fn without_sender_prefix(text: &str) -> &str {
    match text.split_once(']') {
        Some((prefix, rest)) if prefix.starts_with("[sender:") => js::trim_start(rest),
        _ => text,
    }
}
