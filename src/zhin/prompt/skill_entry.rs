//! A skill's line of summary, use-when and triggers, fitted into the catalog's budgets.

use crate::js;
use crate::model::{Block, BlockId, Group, Mark, MarkKind, Origin, Segment, Skill};
use crate::text::{shown, tr};
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;

pub const ENTRY_LIMIT: usize = 320;
pub const CATALOG_LIMIT: usize = 4_000;
const SEPARATOR: &str = " | ";
const TRIGGERS_LEAD: &str = "Triggers: ";

static LIST_LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(?:^| )(?:triggers?|trigger words|keywords|触发词|触发方式|触发|关键词) *[:：]")
        .expect("a fixed pattern")
});
static LIST_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[。！？]|[.!?](?: |$)").expect("a fixed pattern"));
static SENTENCE_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[。！？；]|[.!?;](?: |$)").expect("a fixed pattern"));
static USE_WHEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(?:(?:use (?:this )?(?:skill )?(?:when|for|if)|when to use)(?-u:\b)|适用于|适用场景|使用场景|何时使用)").expect("a fixed pattern")
});

/// In the order that they are written, and shortened.
#[derive(Clone, Copy, PartialEq)]
enum EntryPart {
    Summary,
    UseWhen,
    Triggers,
}

const PARTS: [EntryPart; 3] = [EntryPart::Summary, EntryPart::UseWhen, EntryPart::Triggers];

#[derive(Clone, PartialEq)]
struct Entry {
    name_units: usize,
    /// By [`EntryPart`]; an absent one is empty.
    parts: [String; 3],
}

impl Entry {
    fn of(skill: &Skill) -> Self {
        let description = js::collapse_spaces(&skill.description.text);
        let (prose, list) = match LIST_LABEL.find(&description) {
            Some(label) => (&description[..label.start()], &description[label.end()..]),
            None => (description.as_str(), ""),
        };
        let sentences: Vec<&str> =
            SENTENCE_END.split(prose).map(js::trim).filter(|words| !words.is_empty()).collect();
        let summary = sentences.first().filter(|first| !USE_WHEN.is_match(first));
        let use_when = sentences.iter().find(|sentence| USE_WHEN.is_match(sentence));
        let [summary, use_when] =
            [summary, use_when].map(|part| part.copied().unwrap_or_default().to_owned());
        Self {
            name_units: js::units(&skill.name),
            parts: [summary, use_when, triggers(list, &skill.keywords)],
        }
    }

    fn cost(&self) -> usize {
        let mut cost = self.name_units + 3;
        for (part, text) in self.present_parts() {
            cost += js::units(text) + SEPARATOR.len();
            if part == EntryPart::Triggers {
                cost += TRIGGERS_LEAD.len();
            }
        }
        cost
    }

    fn present_parts(&self) -> impl Iterator<Item = (EntryPart, &String)> {
        PARTS.into_iter().zip(&self.parts).filter(|(_, text)| !text.is_empty())
    }

    fn words(&self) -> String {
        let spelt = |(part, text): (EntryPart, &String)| match part {
            EntryPart::Triggers => format!("{TRIGGERS_LEAD}{text}"),
            EntryPart::Summary | EntryPart::UseWhen => text.clone(),
        };
        self.present_parts().map(spelt).collect::<Vec<_>>().join(SEPARATOR)
    }
}

fn triggers(list: &str, keywords: &[String]) -> String {
    let list = LIST_END.split(list).next().unwrap_or_default();
    let listed = list.split([',', '，', '、', ';', '；', '|', '/']);
    let mut seen = HashSet::new();
    let mut triggers = Vec::new();
    for trigger in listed.chain(keywords.iter().map(String::as_str)).map(js::trim) {
        if !trigger.is_empty() && seen.insert(trigger.nfkc().collect::<String>().to_lowercase()) {
            triggers.push(trigger);
        }
    }
    triggers.join(", ")
}

fn fit(entries: &mut [Entry], limit: usize) {
    for part in PARTS {
        let excess = entries.iter().map(Entry::cost).sum::<usize>().saturating_sub(limit);
        if excess == 0 {
            return;
        }
        let mut texts: Vec<&mut String> =
            entries.iter_mut().map(|entry| &mut entry.parts[part as usize]).collect();
        texts.sort_by_key(|text| js::units(text));
        let mut allowance =
            texts.iter().map(|text| js::units(text)).sum::<usize>().saturating_sub(excess);
        let mut parts_left = texts.len();
        for text in texts {
            let share = js::units(text).min(allowance / parts_left);
            if share < js::units(text) {
                *text = clip(text, share, part);
            }
            allowance -= share;
            parts_left -= 1;
        }
    }
}

fn clip(text: &str, share: usize, part: EntryPart) -> String {
    let shortest = if part == EntryPart::Triggers { 3 } else { 8 };
    if share < shortest {
        return String::new();
    }
    let is_gap = |c: char| js::is_space(c) || matches!(c, ',' | '，' | '、');
    let (mut kept, rest) = js::cut(text, share - 1);
    let last_trigger = kept
        .rfind(", ")
        .filter(|&at| at > 0 && part == EntryPart::Triggers && !rest.starts_with(','));
    let last_word = kept
        .rfind(is_gap)
        .filter(|&at| js::units(&kept[..at]) * 2 > share && !rest.starts_with(is_gap));
    if let Some(end) = last_trigger.or(last_word) {
        kept.truncate(end);
    }
    match kept.trim_end_matches(is_gap) {
        "" => String::new(),
        words => format!("{words}…"),
    }
}

/// `skills` are one catalog's, which share its budget.
pub fn fitted_entries(skills: &[&Skill]) -> Vec<Block> {
    let whole: Vec<Entry> = skills.iter().map(|skill| Entry::of(skill)).collect();
    let mut alone = whole.clone();
    for entry in &mut alone {
        fit(std::slice::from_mut(entry), ENTRY_LIMIT);
    }
    let mut fitted = alone.clone();
    fit(&mut fitted, CATALOG_LIMIT);
    let mut blocks = Vec::new();
    for (index, skill) in skills.iter().enumerate() {
        let mut block = entry_block(skill, &fitted[index].words(), skill.description.line);
        if fitted[index] != whole[index] {
            let label = if fitted[index] == alone[index] {
                tr!("entry cut to fit {n} units", "条目被截断到 {n} 字以内", n = ENTRY_LIMIT)
            } else {
                tr!(
                    "entry cut so that the catalog fits {n} units",
                    "为使整个目录不超过 {n} 字，条目被截断",
                    n = CATALOG_LIMIT
                )
            };
            let words = whole[index].words();
            let lost = &words[js::common_prefix(&words, &fitted[index].words())..];
            block.marks.push(Mark::new(MarkKind::Cut, label).lost(lost));
        }
        blocks.push(block);
    }
    blocks
}

/// Whether a recorded line can only be of this form.
pub fn has_several_parts(line: &str) -> bool {
    line.split(SEPARATOR)
        .skip(1)
        .any(|part| part.starts_with(TRIGGERS_LEAD) || USE_WHEN.is_match(part))
}

pub fn skills_group() -> Option<Group> {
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
