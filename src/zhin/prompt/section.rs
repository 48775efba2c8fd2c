//! The sections of a system prompt, and their order.

use super::bootstrap::FILE_NAMES;
use super::catalog::{AGENTS_HEADING, SKILLS_HEADING, SPECIALIST_LEAD};
use crate::model::{
    Block, BlockId, Mark, MarkKind, SECTION_SEPARATOR, Segment, SystemPrompt, Within, joined,
};
use crate::text::{Text, pick, shown, tr};
use strum::EnumString;

pub const BOOTSTRAP: &str = "§11_bootstrap";
pub const PERSONA: &str = "§1_persona";
pub const STYLE: &str = "§1d_model_style";
pub const SECURITY: &str = "§4_security";
pub const GLOBAL: &str = "§10_global";
pub const ORCHESTRATION: &str = "§3_tools";
pub const CAPABILITIES: &str = "§11_capabilities";
pub const KNOWLEDGE: &str = "§11b_knowledge_index";
pub const RUNTIME: &str = "§1_runtime";
pub const SCENE: &str = "§0_scene";
/// Ours, for the texts that Zhin appends without an id.
pub const APPENDED: &str = "appended";
pub const OUTPUT_INSTRUCTION: &str = "output-instruction";
pub const UNRECOGNISED: &str = "section";

/// The groups of sections, in the order that they are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    System,
    Environment,
    RoleRules,
    Platform,
    /// The workspace's files and catalogs, where they come last. A blank line joins them.
    Workspace,
    /// After the stable sections, and outside the cap.
    Appended,
    Scene,
    /// The prompt-mode schema text.
    Instruction,
}

/// A section's place: by kind, and within a kind the heaviest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    pub kind: Kind,
    pub weight: i64,
}

impl Ord for Rank {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.kind.cmp(&other.kind).then(other.weight.cmp(&self.weight))
    }
}

impl PartialOrd for Rank {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// A section that Zhin itself adds to the system prompt.
pub struct BuiltIn {
    pub id: &'static str,
    pub rank: Rank,
    titles: [&'static str; 2],
    /// Every chat turn has it, and only Zhin's process has its text.
    pub always_sent: bool,
}

const fn built_in(
    id: &'static str,
    kind: Kind,
    weight: i64,
    titles: [&'static str; 2],
    always_sent: bool,
) -> BuiltIn {
    BuiltIn { id, rank: Rank { kind, weight }, titles, always_sent }
}

pub const RANKED_SECTIONS: [BuiltIn; 16] = [
    built_in("§1b_critical_rules", Kind::System, 150, ["Critical rules", "核心规则"], true),
    built_in("§4_security", Kind::System, 110, ["Security", "安全规则"], true),
    built_in(RUNTIME, Kind::Environment, 160, ["Runtime", "运行环境"], true),
    built_in("§1_persona", Kind::RoleRules, 160, ["Persona", "人设"], true),
    built_in(BOOTSTRAP, Kind::RoleRules, 155, ["Bootstrap", "引导文件"], false),
    built_in("§1c_workflow", Kind::RoleRules, 140, ["Workflow", "工作流程"], true),
    built_in("§1d_model_style", Kind::RoleRules, 130, ["Style", "表达风格"], true),
    built_in(GLOBAL, Kind::RoleRules, 20, ["Global context", "全局上下文"], false),
    built_in(ORCHESTRATION, Kind::Platform, 120, ["Orchestration", "工具编排"], true),
    built_in("§8_skills", Kind::Platform, 30, ["Older skill catalog", "旧版技能目录"], false),
    built_in(CAPABILITIES, Kind::Platform, 9, ["Catalogs", "能力目录"], false),
    built_in(KNOWLEDGE, Kind::Platform, -1_000_000, ["Knowledge index", "知识库索引"], false),
    built_in(APPENDED, Kind::Appended, 0, ["Reply instruction", "回复说明"], true),
    built_in(SCENE, Kind::Scene, 100, ["Scene line", "场景行"], true),
    built_in("§12_git_status", Kind::Scene, 5, ["Git status", "Git 状态"], false),
    built_in(
        OUTPUT_INSTRUCTION,
        Kind::Instruction,
        0,
        ["Output instruction", "输出格式说明"],
        false,
    ),
];

pub const WORKSPACE_LAST_SECTIONS: [BuiltIn; 14] = [
    built_in(PERSONA, Kind::System, 11, ["Persona", "人设"], true),
    built_in("§1b_critical_rules", Kind::System, 10, ["Critical rules", "核心规则"], true),
    built_in("§1c_workflow", Kind::System, 9, ["Workflow", "工作流程"], true),
    built_in(STYLE, Kind::System, 8, ["Style", "表达风格"], true),
    built_in(ORCHESTRATION, Kind::System, 7, ["Orchestration", "工具编排"], true),
    built_in(SECURITY, Kind::System, 6, ["Security", "安全规则"], true),
    built_in("§5_error_handling", Kind::System, 5, ["Error handling", "错误处理"], true),
    built_in("§5b_editing", Kind::System, 4, ["Editing rules", "编辑规则"], true),
    built_in("§5c_task_completion", Kind::System, 3, ["Task completion", "任务完成"], true),
    built_in("§5d_code_references", Kind::System, 2, ["Code references", "代码引用"], true),
    built_in("§5e_memory_instructions", Kind::System, 1, ["Memory rules", "记忆规则"], true),
    built_in(BOOTSTRAP, Kind::Workspace, 2, ["Bootstrap", "引导文件"], false),
    built_in(CAPABILITIES, Kind::Workspace, 1, ["Catalogs", "能力目录"], false),
    built_in(
        OUTPUT_INSTRUCTION,
        Kind::Instruction,
        0,
        ["Output instruction", "输出格式说明"],
        false,
    ),
];

/// A section of either layout.
pub fn find_built_in(id: &str) -> Option<&'static BuiltIn> {
    let layouts: [&'static [BuiltIn]; 2] = [&RANKED_SECTIONS, &WORKSPACE_LAST_SECTIONS];
    layouts.into_iter().flatten().find(|section| section.id == id)
}

pub fn block_id(section: &str) -> BlockId {
    match find_built_in(section) {
        Some(built_in) => BlockId::Fixed(built_in.id),
        None => BlockId::Named(section.into()),
    }
}

/// A section without an id of Zhin's goes by its heading.
pub fn title_of(id: &str, text: &str) -> Text {
    let heading =
        text.lines().next().and_then(super::outline::parse_heading).map(|(_, title)| shown(title));
    match find_built_in(id) {
        Some(section) if id != APPENDED || heading.is_none() => {
            pick(section.titles[0], section.titles[1])
        }
        _ if id == UNRECOGNISED || id == APPENDED => {
            heading.unwrap_or_else(|| crate::text::excerpt(text, 30))
        }
        _ => shown(id),
    }
}

/// The section that a text's first line gives away.
pub fn recognise(text: &str) -> Option<&'static str> {
    match text.lines().next()? {
        "# Security" => Some("§4_security"),
        "# Runtime" => Some(RUNTIME),
        "# Orchestration" => Some(ORCHESTRATION),
        "# Git" => Some("§12_git_status"),
        super::global::HEADING => Some(GLOBAL),
        SKILLS_HEADING | AGENTS_HEADING => Some(CAPABILITIES),
        line if line.starts_with(SPECIALIST_LEAD) => Some(CAPABILITIES),
        "## Knowledge base" => Some(KNOWLEDGE),
        // A hint can stand above the heading.
        line if !line.starts_with('#') && text.lines().skip(1).take(2).eq(["", SKILLS_HEADING]) => {
            Some(CAPABILITIES)
        }
        line => {
            line.strip_prefix("## ").filter(|name| FILE_NAMES.contains(name)).map(|_| BOOTSTRAP)
        }
    }
}

pub fn segment_of(id: &str) -> Segment {
    match id {
        BOOTSTRAP => Segment::Bootstrap,
        "§8_skills" => Segment::SkillCatalog,
        KNOWLEDGE => Segment::KnowledgeIndex,
        "§5e_memory_instructions" => Segment::Memory,
        OUTPUT_INSTRUCTION => Segment::OutputSchema,
        _ => Segment::System,
    }
}

/// One section of a system prompt, as blocks.
#[derive(Clone)]
pub struct Section {
    pub id: String,
    pub rank: Rank,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn text(&self) -> String {
        self.blocks.iter().map(|block| block.text.as_str()).collect()
    }

    pub fn is_sent(&self) -> bool {
        self.blocks.iter().any(Block::is_sent)
    }
}

/// Lays sections out as blocks that join to the sent text, with the cache breakpoint marked.
/// With `two_parts` the divider at the breakpoint is not sent.
pub fn lay_out(sections: Vec<Section>, two_parts: bool) -> (Vec<Block>, SystemPrompt) {
    let mut blocks: Vec<Block> = Vec::new();
    let mut prompt = SystemPrompt::default();
    let mut is_past_breakpoint = false;
    let mut previous_kind = None;
    for section in sections {
        let kind = section.rank.kind;
        if kind == Kind::Scene && !is_past_breakpoint {
            is_past_breakpoint = true;
            let title = tr!("cache breakpoint", "缓存断点");
            let mark = Mark::new(MarkKind::CacheBreakpoint, title.clone());
            blocks.push(Block::note(BlockId::Fixed("cache-breakpoint"), title, mark));
        }
        if section.is_sent() {
            if let Some(previous) = blocks.iter_mut().rfind(|block| block.is_sent()) {
                let is_paragraph = kind == Kind::Instruction
                    || (kind == Kind::Workspace && previous_kind == Some(kind));
                let separator = if is_paragraph { "\n\n" } else { SECTION_SEPARATOR };
                let is_breakpoint = is_past_breakpoint && prompt.breakpoint.is_none();
                prompt.text.push_str(separator);
                previous.separator =
                    if is_breakpoint && two_parts { "\n\n" } else { separator }.into();
                if is_breakpoint {
                    prompt.breakpoint = Some(prompt.text.len());
                }
            }
            previous_kind = Some(kind);
        }
        prompt.text.push_str(&joined(&section.blocks));
        for block in section.blocks {
            blocks.push(Block { within: Within::Section(section.id.clone()), ..block });
        }
    }
    (blocks, prompt)
}

/// Zhin's own ids start with `§`. Those of the turns outside chats all start with `§5`.
pub fn is_new_built_in(id: &str) -> bool {
    id.starts_with('§') && !id.starts_with("§5") && find_built_in(id).is_none()
}
