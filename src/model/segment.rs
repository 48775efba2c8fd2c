//! The ways in which a request's blocks are classed.

use crate::text::{Text, tr};
use strum::{IntoStaticStr, VariantArray};

/// Named as in a trace's `context_budget`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    IntoStaticStr,
    VariantArray,
    strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
pub enum Segment {
    ToolSchemas,
    #[default]
    System,
    Bootstrap,
    Memory,
    AgentCatalog,
    SkillCatalog,
    KnowledgeIndex,
    OutputSchema,
    History,
    User,
    ToolIndex,
    ActiveSkills,
}

impl Segment {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn label(self) -> Text {
        match self {
            Self::ToolSchemas => tr!("tools", "工具"),
            Self::System => tr!("built-in", "内置"),
            Self::Bootstrap => tr!("bootstrap", "引导文件"),
            Self::Memory => tr!("memory", "记忆"),
            Self::AgentCatalog => tr!("agents", "代理目录"),
            Self::SkillCatalog => tr!("skills", "技能目录"),
            Self::KnowledgeIndex => tr!("knowledge", "知识库索引"),
            Self::OutputSchema => tr!("schema", "输出格式"),
            Self::History => tr!("history", "历史"),
            Self::User => tr!("turn", "本轮"),
            Self::ToolIndex => tr!("index", "工具索引"),
            Self::ActiveSkills => tr!("skill text", "技能正文"),
        }
    }

    /// Stands for the segment's colour where there is none.
    pub fn letter(self) -> char {
        match self {
            Self::ToolSchemas => 'T',
            Self::System => 'S',
            Self::Bootstrap => 'B',
            Self::Memory => 'M',
            Self::AgentCatalog => 'G',
            Self::SkillCatalog => 'K',
            Self::KnowledgeIndex => 'N',
            Self::OutputSchema => 'O',
            Self::History => 'H',
            Self::User => 'U',
            Self::ToolIndex => 'I',
            Self::ActiveSkills => 'A',
        }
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
            Self::System => tr!("System prompt", "系统提示词"),
            Self::History => tr!("History", "历史"),
            Self::Turn => tr!("This turn", "本轮"),
        }
    }
}

/// How a block's text is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Known {
    Recorded,
    #[default]
    Rebuilt,
    Borrowed,
    Unknown,
}

impl Known {
    pub fn label(self) -> Text {
        match self {
            Self::Recorded => tr!("recorded", "实录"),
            Self::Rebuilt => tr!("rebuilt", "重建"),
            Self::Borrowed => tr!("borrowed", "借用"),
            Self::Unknown => tr!("unknown", "未知"),
        }
    }
}
