use crate::model::{Block, BlockId, Origin, Severity};
use crate::text::Text;
use strum::IntoStaticStr;

/// What a finding is about. The names are published.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Topic {
    BadBudget,
    ClippedTrigger,
    IgnoredAnnotation,
    IgnoredFile,
    LostToCap,
    OverBudget,
    RefusedConfig,
    CredentialSent,
    MispairedFence,
    PrivateDetailSent,
    UnreadableFile,
    UncomparedFile,
    WidenedScope,
    ScopesUnsupported,
    UnclosedFence,
    UnknownScope,
    UnreachableSection,
    DevelopmentToolsInGroup,
    DominantMessage,
    InterjectionJudge,
    LargeHistory,
    LargePerTurnBlock,
    LargeSection,
    LoadChain,
    LongOutputSchema,
    LongSkillDescription,
    LongToolResult,
    RepeatedTurnContext,
    SentTwice,
    Spinning,
    SplitEmoji,
    TooManyCalls,
    UnscopedSection,
    UnstablePrefix,
    UnusedLoadedTools,
    UnusedTools,
}

impl Topic {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A line of a user's file, and the words in it that are at fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub line: String,
    pub words: String,
}

/// One result of `check` or `why`.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub topic: Topic,
    pub severity: Option<Severity>,
    pub message: Text,
    /// What the mistake does to the request.
    pub effect: Option<Text>,
    pub fix: Option<Text>,
    /// It is about a recording, and today's files no longer have the fault.
    pub is_fixed: bool,
    /// Lines to paste.
    pub snippet: Option<Text>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub excerpt: Option<Excerpt>,
    /// For `why`: saved over the whole turn. For `check`: the tokens at stake.
    pub tokens: Option<usize>,
    pub tokens_per_call: Option<usize>,
    /// An estimate of what those tokens cost; `None` without a price.
    pub cost: Option<f64>,
    /// The call, and the block in it, to jump to.
    pub call: Option<usize>,
    pub block: Option<BlockId>,
    pub place: Option<Text>,
    /// The tool, section or skill that it is about. Findings of one topic and subject have one cause.
    pub subject: Option<Text>,
}

impl Finding {
    pub fn new(topic: Topic, message: Text, fix: Text) -> Self {
        Self {
            topic,
            message,
            fix: Some(fix),
            is_fixed: false,
            severity: None,
            effect: None,
            snippet: None,
            file: None,
            line: None,
            excerpt: None,
            tokens: None,
            tokens_per_call: None,
            cost: None,
            call: None,
            block: None,
            place: None,
            subject: None,
        }
    }

    pub fn about(self, subject: Text) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub fn in_file(self, path: &str, line: u32) -> Self {
        Self { file: Some(path.into()), line: Some(line), ..self }
    }

    pub fn at_block(self, call: usize, block: &Block) -> Self {
        let placed = Self {
            call: Some(call),
            block: Some(block.id.clone()),
            place: Some(block.origin.label()),
            ..self
        };
        match &block.origin {
            Origin::File { path, line } => placed.in_file(path, *line),
            _ => placed,
        }
    }
}
