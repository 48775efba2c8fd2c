//! The skill and agent catalogs, and the folded index of deferred tools.

use super::bootstrap::fill_nickname;
use super::skill_entry::{entry_block, has_several_parts, skills_group};
use crate::js;
use crate::model::{Block, BlockId, Mark, MarkKind, Scene, SceneKind, Segment, Skill, Workspace};
use crate::text::{shown, tr};
use std::cmp::Ordering;
use std::collections::BTreeMap;

pub const SKILLS_HEADING: &str = "## Available skills";
pub const AGENTS_HEADING: &str = "## Available specialist agents";
pub const SPECIALIST_LEAD: &str = "## Active specialist: ";
pub const TOOLS_HEADING: &str = "## Deferred tools";
pub const LONGEST_TRIGGER: usize = 40;

const MOST_NAMES_IN_A_GROUP: usize = 6;

/// A block for each skill's line, without its newline.
pub type Entries = fn(&[&Skill]) -> Vec<Block>;

/// Where Zhin's own line on how to use a skill stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HintLine {
    Absent,
    BelowHeading,
    AboveHeading,
}

/// How one release lists its skills.
#[derive(Clone, Copy)]
pub struct CatalogRules {
    pub entries: Entries,
    /// The form of a neighbouring release, which wins where a recording shows it.
    pub other_entries: Option<Entries>,
    /// Skills with a condition are listed apart, with each message.
    pub has_turn_catalog: bool,
    /// Front matter describes a skill, and a mistake in it keeps the skill from loading.
    pub reads_front_matter: bool,
    /// An entry is its description's first sentence, cut at [`LONGEST_TRIGGER`].
    pub clips_triggers: bool,
    pub hint_line: HintLine,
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

    /// Those that the system prompt of a scene lists, as far as the files tell.
    pub fn listed<'a>(&self, skills: &'a [Skill], scene: Scene) -> Vec<&'a Skill> {
        let mut listed = self.loaded(skills);
        listed.retain(|skill| {
            self.admits(skill, scene) && !(self.has_turn_catalog && skill.is_conditional)
        });
        listed
    }

    pub fn admits(&self, skill: &Skill, scene: Scene) -> bool {
        let is_for_scene =
            skill.scopes.iter().any(|scope| SceneKind::of_chat(scope) == Some(scene.kind));
        !self.reads_front_matter
            || skill.scopes.is_empty()
            || is_for_scene
            || scene.kind == SceneKind::Other
    }

    /// The same rules, in the form of entries that explains more of a recorded catalog.
    pub fn as_recorded(&self, recorded: &str, skills: &[Skill]) -> Self {
        let Some(other) = self.other_entries else { return *self };
        let lines: Vec<&str> = recorded.lines().collect();
        let mut listed = self.loaded(skills);
        listed.retain(|skill| lines.iter().any(|line| listed_name(line) == Some(&skill.name)));
        let explained = |entries: Entries| {
            entries(&listed).iter().filter(|entry| lines.contains(&entry.text.as_str())).count()
        };
        let is_other = match explained(other).cmp(&explained(self.entries)) {
            Ordering::Equal => {
                shows_clipping(&lines).is_some_and(|clips| clips != self.clips_triggers)
            }
            order => order == Ordering::Greater,
        };
        if is_other {
            Self { entries: other, clips_triggers: !self.clips_triggers, ..*self }
        } else {
            *self
        }
    }
}

fn listed_name(line: &str) -> Option<&str> {
    line.strip_prefix("- ")?.split(": ").next()
}

/// Whether entries are cut at [`LONGEST_TRIGGER`], if their shape shows that.
fn shows_clipping(lines: &[&str]) -> Option<bool> {
    let catalog = lines.iter().skip_while(|line| **line != SKILLS_HEADING);
    let entries: Vec<&str> =
        catalog.filter_map(|line| Some(line.strip_prefix("- ")?.split_once(": ")?.1)).collect();
    if entries.iter().any(|words| js::units(words) > LONGEST_TRIGGER || has_several_parts(words)) {
        return Some(false);
    }
    entries.iter().any(|words| words.ends_with('…')).then_some(true)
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
/// on disk is rebuilt from its file. `new_scene` is the one on view, if another was recorded.
pub fn catalog_blocks(
    recorded: &Block,
    workspace: &Workspace,
    new_scene: Option<Scene>,
    rules: &CatalogRules,
) -> Vec<Block> {
    let mut blocks = recorded_catalog_blocks(recorded);
    let mut listed = rules.loaded(&workspace.skills);
    listed
        .retain(|skill| blocks.iter().any(|block| block.id == BlockId::Skill(skill.name.clone())));
    for skill in
        listed.extract_if(.., |skill| new_scene.is_some_and(|scene| !rules.admits(skill, scene)))
    {
        remove_entry(&mut blocks, &skill.name);
    }
    let rebuilt = rebuilt_entries(&listed, workspace, rules);
    let has_other_members =
        blocks.iter().filter(|block| matches!(block.id, BlockId::Skill(_))).count() > rebuilt.len();
    for mut entry in rebuilt {
        let Some(block) = blocks.iter_mut().find(|block| block.id == entry.id) else { continue };
        // The whole descriptions of plugins' skills are unknown, and they share the budget.
        if has_other_members
            && !rules.clips_triggers
            && block.text.contains('…')
            && is_cut_of(&block.text, &entry.text)
        {
            continue;
        }
        entry.text.push_str(&block.text[block.text.find('\n').unwrap_or(block.text.len())..]);
        *block = entry;
    }
    blocks
}

/// Whether each piece between a recorded line's cuts is in the whole line.
pub fn is_cut_of(recorded: &str, whole: &str) -> bool {
    let line = recorded.lines().next().unwrap_or_default();
    line.split(['…', '|']).all(|piece| whole.contains(piece.trim()))
}

fn remove_entry(blocks: &mut Vec<Block>, name: &str) {
    let Some(place) = blocks.iter().position(|block| block.id == BlockId::Skill(name.into()))
    else {
        return;
    };
    let removed = blocks.remove(place);
    if let Some(before) = blocks[..place].last_mut() {
        before.text.pop();
        before
            .text
            .push_str(&removed.text[removed.text.find('\n').unwrap_or(removed.text.len())..]);
    }
}

fn rebuilt_entries(skills: &[&Skill], workspace: &Workspace, rules: &CatalogRules) -> Vec<Block> {
    let mut entries = (rules.entries)(skills);
    for entry in entries.iter_mut().filter(|_| rules.has_turn_catalog) {
        entry.set_text(fill_nickname(entry.text.clone(), Some(&workspace.config.nickname)));
    }
    entries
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
    if let Some(name) = line.strip_prefix(SPECIALIST_LEAD) {
        return Some(specialist_block(name));
    }
    let (id, segment, title) = match line {
        SKILLS_HEADING => (BlockId::Fixed("skills"), Segment::SkillCatalog, tr!("heading", "标题")),
        AGENTS_HEADING => {
            (BlockId::Fixed("agents"), Segment::AgentCatalog, tr!("Agent catalog", "代理目录"))
        }
        TOOLS_HEADING => {
            (BlockId::Fixed("tool-index"), Segment::ToolIndex, tr!("Tool index", "工具索引"))
        }
        _ if is_in_skills => {
            let name = listed_name(line)?;
            (BlockId::Skill(name.into()), Segment::SkillCatalog, shown(name))
        }
        _ => return None,
    };
    let group = if segment == Segment::SkillCatalog { skills_group() } else { None };
    Some(Block { id, segment, group, title, ..Block::default() })
}

fn specialist_block(name: &str) -> Block {
    let label = tr!(
        "chosen for this turn by @{name}, which its row does not show",
        "由 @{name} 为本轮选定，记录中看不出来",
        name = name
    );
    Block {
        id: BlockId::Fixed("specialist"),
        segment: Segment::AgentCatalog,
        title: tr!("Specialist {name}", "专家代理 {name}", name = name),
        marks: vec![Mark::new(MarkKind::Unstored, label)],
        ..Block::default()
    }
}

/// The catalog that the files suggest, when no recording says what the bot lists.
pub fn unconfirmed_catalog(
    skills: &[&Skill],
    workspace: &Workspace,
    rules: &CatalogRules,
) -> Vec<Block> {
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
    let hint =
        place(Block::unknown(BlockId::Fixed("skills:hint"), tr!("hint line", "提示行"), None));
    match rules.hint_line {
        HintLine::AboveHeading => blocks.insert(0, hint),
        HintLine::BelowHeading => blocks.push(hint),
        HintLine::Absent => {}
    }
    let listed = &skills[..skills.len().min(rules.most_entries)];
    for (index, mut entry) in rebuilt_entries(listed, workspace, rules).into_iter().enumerate() {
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
