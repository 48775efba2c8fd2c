//! The skill and agent catalogs, and the folded index of deferred tools.

use crate::js;
use crate::model::{Block, BlockId, Group, Mark, MarkKind, Origin, Segment, Skill};
use crate::say::{shown, tr};
use std::collections::BTreeMap;

pub const SKILLS_HEADING: &str = "## Available skills";
pub const AGENTS_HEADING: &str = "## Available specialist agents";
pub const TOOLS_HEADING: &str = "## Deferred tools";
pub const LONGEST_TRIGGER: usize = 40;

const MOST_NAMES_IN_A_GROUP: usize = 6;

/// How one release lists its skills.
pub struct CatalogRules {
    /// A block for each skill's line, without its newline.
    pub entries: fn(&[&Skill]) -> Vec<Block>,
    /// Front matter describes a skill, and a mistake in it keeps the skill from loading.
    pub reads_front_matter: bool,
    /// An entry is its description's first sentence, cut at [`LONGEST_TRIGGER`].
    pub clips_triggers: bool,
    pub has_hint_line: bool,
    pub most_entries: usize,
}

impl CatalogRules {
    /// The skills that the release loads, by name.
    pub fn loaded<'a>(&self, skills: &'a [Skill]) -> Vec<&'a Skill> {
        let is_loaded = |skill: &&Skill| !self.reads_front_matter || skill.refusal.is_none();
        let mut loaded: Vec<&Skill> = skills.iter().filter(is_loaded).collect();
        loaded.sort_by(|a, b| js::compare(&a.name, &b.name));
        loaded
    }
}

/// A description's first sentence, before it is clipped.
pub fn first_sentence(description: &str) -> String {
    let line = js::collapse_spaces(js::trim(description).lines().next().unwrap_or_default());
    let ends_sentence = |&(at, c): &(usize, char)| {
        "。！？；".contains(c)
            || (".!?;".contains(c) && line[at + 1..].chars().next().is_none_or(js::is_space))
    };
    js::trim(&line[..line.char_indices().find(ends_sentence).map_or(line.len(), |(at, _)| at)])
        .into()
}

pub fn trigger(description: &str) -> String {
    let sentence = first_sentence(description);
    if js::units(&sentence) <= LONGEST_TRIGGER {
        return sentence;
    }
    let (mut kept, rest) = js::cut(&sentence, LONGEST_TRIGGER - 1);
    if !rest.starts_with(' ')
        && let Some(space) =
            kept.rfind(' ').filter(|&space| js::units(&kept[..space]) > LONGEST_TRIGGER / 2)
    {
        kept.truncate(space);
    }
    format!("{}…", js::trim_end(&kept))
}

/// The index's lines for tools given as name and group.
pub fn tool_index_lines<'a>(tools: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let mut groups: BTreeMap<Vec<u16>, (&str, Vec<&str>)> = BTreeMap::new();
    for (name, group) in tools {
        let group = if js::is_blank(group) { "other" } else { js::trim(group) };
        groups.entry(js::utf16(group).collect()).or_insert((group, Vec::new())).1.push(name);
    }
    let line = |(group, mut names): (&str, Vec<&str>)| {
        names.sort_by(|a, b| js::compare(a, b));
        names.dedup();
        let more = if names.len() > MOST_NAMES_IN_A_GROUP { ", …" } else { "" };
        let listed = names[..names.len().min(MOST_NAMES_IN_A_GROUP)].join(", ");
        format!("- {group}: {listed}{more} ({})", names.len())
    };
    groups.into_values().map(line).collect()
}

fn skills_group() -> Option<Group> {
    Some(Group { id: BlockId::Fixed("skills"), title: tr!("Skill catalog", "技能目录") })
}

/// `- <name>: <words>`, with the line of the file that the words come from.
pub fn entry_block(skill: &Skill, words: &str, line: u32) -> Block {
    let name = &skill.name;
    Block {
        id: BlockId::Skill(name.clone()),
        segment: Segment::SkillCatalog,
        group: skills_group(),
        title: shown(name),
        text: if words.is_empty() { format!("- {name}") } else { format!("- {name}: {words}") },
        origin: Origin::File { path: skill.file.path.clone(), line },
        ..Block::default()
    }
}

pub fn title_entries(skills: &[&Skill]) -> Vec<Block> {
    skills.iter().map(|skill| entry_block(skill, &skill.title.text, skill.title.line)).collect()
}

pub fn trigger_entries(skills: &[&Skill]) -> Vec<Block> {
    skills.iter().map(|skill| trigger_entry(skill)).collect()
}

fn trigger_entry(skill: &Skill) -> Block {
    let sentence = first_sentence(&skill.description.text);
    let trigger = trigger(&skill.description.text);
    let mut block = entry_block(skill, &trigger, skill.description.line);
    if trigger != sentence {
        let label = tr!("trigger cut at {n} units", "触发语在 {n} 字处被截断", n = LONGEST_TRIGGER);
        let mark =
            Mark::new(MarkKind::Cut, label).at(block.text.len() - '…'.len_utf8()..block.text.len());
        block.marks.push(mark.lost(&sentence[js::common_prefix(&sentence, &trigger)..]));
    }
    block
}

/// Splits a recorded section into its catalogs, with a block for each skill. The entry of a skill
/// in `skills` is rebuilt from its file.
pub fn catalog_blocks(recorded: &Block, skills: &[&Skill], rules: &CatalogRules) -> Vec<Block> {
    let mut blocks = recorded_catalog_blocks(recorded);
    let is_listed =
        |skill: &&Skill| blocks.iter().any(|block| block.id == BlockId::Skill(skill.name.clone()));
    let listed: Vec<&Skill> = skills.iter().copied().filter(is_listed).collect();
    for mut entry in (rules.entries)(&listed) {
        let Some(block) = blocks.iter_mut().find(|block| block.id == entry.id) else { continue };
        entry.text.push_str(&block.text[block.text.find('\n').unwrap_or(block.text.len())..]);
        *block = entry;
    }
    blocks
}

pub fn recorded_catalog_blocks(recorded: &Block) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for line in recorded.text.split_inclusive('\n') {
        let is_in_skills =
            blocks.last().is_some_and(|block| block.segment == Segment::SkillCatalog);
        let opened = block_opened_by(line.trim_end_matches('\n'), is_in_skills);
        match (opened, blocks.last_mut()) {
            (Some(block), _) => blocks.push(Block {
                text: line.into(),
                known: recorded.known,
                origin: recorded.origin.clone(),
                ..block
            }),
            (None, Some(last)) => last.text.push_str(line),
            (None, None) => blocks.push(Block { text: line.into(), ..recorded.clone() }),
        }
    }
    blocks
}

/// An empty block for a line that is a heading or a skill's entry.
fn block_opened_by(line: &str, is_in_skills: bool) -> Option<Block> {
    let (id, segment, title) = match line {
        SKILLS_HEADING => (BlockId::Fixed("skills"), Segment::SkillCatalog, tr!("heading", "标题")),
        AGENTS_HEADING => {
            (BlockId::Fixed("agents"), Segment::AgentCatalog, tr!("Agent catalog", "代理目录"))
        }
        TOOLS_HEADING => {
            (BlockId::Fixed("tool-index"), Segment::ToolIndex, tr!("Tool index", "工具索引"))
        }
        _ if is_in_skills => {
            let name = line.strip_prefix("- ")?.split(": ").next()?;
            (BlockId::Skill(name.into()), Segment::SkillCatalog, shown(name))
        }
        _ => return None,
    };
    let group = if segment == Segment::SkillCatalog { skills_group() } else { None };
    Some(Block { id, segment, group, title, ..Block::default() })
}

/// The catalog that the files suggest, when no recording says what the bot lists.
pub fn unconfirmed_catalog(skills: &[&Skill], rules: &CatalogRules) -> Vec<Block> {
    if skills.is_empty() {
        return Vec::new();
    }
    let place =
        |block: Block| Block { segment: Segment::SkillCatalog, group: skills_group(), ..block };
    let label = tr!("unconfirmed: these are the skills on disk", "未确认：这是磁盘上的技能");
    let help = tr!(
        "The running bot also filters skills by platform, permission and tools, and adds those of its plugins. A recorded call would show its list.",
        "运行中的机器人还会按平台、权限和工具筛选技能，并加入插件的技能。有一次实录调用就能确认。"
    );
    let heading = Block::note(
        BlockId::Fixed("skills"),
        tr!("heading", "标题"),
        Mark::new(MarkKind::Unconfirmed, label).help(help),
    );
    let mut blocks = vec![place(Block { text: format!("{SKILLS_HEADING}\n"), ..heading })];
    if rules.has_hint_line {
        blocks.push(place(Block::unknown(
            BlockId::Fixed("skills:hint"),
            tr!("hint line", "提示行"),
            None,
        )));
    }
    let listed = &skills[..skills.len().min(rules.most_entries)];
    for (index, mut entry) in (rules.entries)(listed).into_iter().enumerate() {
        if index + 1 < listed.len() {
            entry.text.push('\n');
        }
        blocks.push(entry);
    }
    let rest = skills.len() - listed.len();
    if rest > 0 {
        let title = tr!("a line that counts {n} more", "其余 {n} 个技能的计数行", n = rest);
        blocks.push(place(Block::unknown(BlockId::Fixed("skills:more"), title, None)));
    }
    blocks
}
