//! Finding the sections of a recorded system prompt.
//!
//! A bootstrap file can hold the separator itself, so the trace's section sizes come first, and
//! headings are the fallback. Either way the pieces join to the recorded text.

use super::bootstrap::FILE_NAMES;
use super::section::{
    self, APPENDED, BOOTSTRAP, Kind, OUTPUT_INSTRUCTION, Rank, SCENE, UNRECOGNISED,
};
use crate::js;
use crate::model::{SECTION_SEPARATOR, count, estimate_text, items};
use serde_json::Value;

/// One section of a recorded system prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordedSection {
    pub id: String,
    pub rank: Rank,
    pub text: String,
}

/// A recorded system prompt, cut into its sections.
#[derive(Default)]
pub struct Split {
    pub sections: Vec<RecordedSection>,
    /// The prompt was sent as two parts, so no divider stands before the scene.
    pub two_parts: bool,
    /// The trace gave no usable sizes.
    pub is_guess: bool,
}

struct Listed<'a> {
    id: &'a str,
    rank: Rank,
    units: Option<usize>,
    tokens: usize,
}

impl Listed<'_> {
    fn distance(&self, text: &str) -> usize {
        self.units.map_or_else(
            || estimate_text(text).abs_diff(self.tokens),
            |units| js::units(text).abs_diff(units),
        )
    }

    fn found(&self, text: &str) -> RecordedSection {
        RecordedSection { id: self.id.into(), rank: self.rank, text: text.into() }
    }

    /// Of the places where `gap` or the text ends, the one nearest to this section's size.
    fn end(&self, text: &str, gap: &str) -> usize {
        let mut best = (usize::MAX, 0);
        for end in text.match_indices(gap).map(|(at, _)| at).chain([text.len()]) {
            let distance = self.distance(&text[..end]);
            if distance > best.0 {
                break;
            }
            best = (distance, end);
        }
        best.1
    }
}

/// What is known of a recorded prompt besides its text.
pub struct SplitHints<'a> {
    /// The turn's `context_budget`.
    pub budget: &'a Value,
    /// How many separators today's bootstrap text holds after its last file line.
    pub own_rules: &'a dyn Fn() -> usize,
    /// The length of the first part, where the prompt was sent as two.
    pub first_part: Option<usize>,
    /// The request has an output schema, or asks for any JSON.
    pub asks_for_json: bool,
}

pub fn split_ranked(text: &str, hints: &SplitHints) -> Split {
    if text.is_empty() {
        return Split::default();
    }
    if let Some(split) = by_sizes(text, hints.budget) {
        return split;
    }
    let Some(length) = hints.first_part else {
        return by_headings(text, (hints.own_rules)(), true);
    };
    let mut sections = by_headings(&text[..length], (hints.own_rules)(), false).sections;
    sections.push(own(SCENE, &text[length + "\n\n".len()..]));
    Split { sections, two_parts: true, is_guess: false }
}

fn rank_of(id: &str) -> Option<Rank> {
    section::RANKED_SECTIONS.iter().find(|section| section.id == id).map(|section| section.rank)
}

fn own(id: &str, text: &str) -> RecordedSection {
    RecordedSection {
        id: id.into(),
        rank: rank_of(id).unwrap_or(Rank { kind: Kind::System, weight: i64::MAX }),
        text: text.into(),
    }
}

fn by_sizes(text: &str, budget: &Value) -> Option<Split> {
    let listed = items(&budget["sections"]).iter().map(|entry| {
        let id = entry["id"].as_str()?;
        let kind = entry["kind"].as_str().and_then(|kind| kind.parse().ok());
        let given = kind.zip(entry["weight"].as_i64()).map(|(kind, weight)| Rank { kind, weight });
        Some(Listed {
            id,
            rank: given.or(rank_of(id))?,
            units: count(&entry["chars"]),
            tokens: count(&entry["tokens"])?,
        })
    });
    let mut listed: Vec<Listed> =
        listed.collect::<Option<_>>().filter(|all: &Vec<Listed>| !all.is_empty())?;
    listed.retain(|entry| entry.tokens > 0);
    listed.sort_by(|a, b| a.rank.cmp(&b.rank).then(js::compare(a.id, b.id)));
    let (stable, scene) =
        listed.split_at(listed.partition_point(|entry| entry.rank.kind < Kind::Scene));

    let mut split = Split::default();
    let stable_text = match scene.first() {
        Some(first) => {
            let start = scene_start(text, first, scene.len())?;
            let before = &text[..start];
            split.two_parts = !before.ends_with(SECTION_SEPARATOR);
            split.sections = scene_sections(&text[start..], scene)?;
            before.strip_suffix(SECTION_SEPARATOR).or(before.strip_suffix("\n\n"))?
        }
        None => text,
    };
    let mut rest = Some(stable_text);
    let mut sections = Vec::new();
    for entry in stable {
        let remaining = rest?;
        let (body, after) = remaining.split_at(entry.end(remaining, SECTION_SEPARATOR));
        let recognised = section::recognise(body);
        let is_misplaced = (entry.id == BOOTSTRAP) != (recognised == Some(BOOTSTRAP));
        if is_misplaced || body.is_empty() {
            return None;
        }
        sections.push(entry.found(body));
        rest = after.strip_prefix(SECTION_SEPARATOR);
    }
    sections.extend(
        rest.into_iter()
            .flat_map(|rest| rest.split(SECTION_SEPARATOR))
            .map(|text| own(APPENDED, text)),
    );
    split.sections.splice(0..0, sections);
    Some(split)
}

/// The paragraph, among the prompt's last sections, from which the first scene section fits best.
fn scene_start(text: &str, first: &Listed, scene_sections: usize) -> Option<usize> {
    let floor =
        text.rmatch_indices(SECTION_SEPARATOR).nth(scene_sections - 1).map_or(0, |(at, _)| at);
    let starts = text[floor..].match_indices("\n\n").map(|(at, _)| floor + at + 2);
    starts.filter(|&start| !text[start..].starts_with("---\n")).min_by_key(|&start| {
        let rest = &text[start..];
        (
            first.distance(&rest[..first.end(rest, "\n\n")]),
            !text[..start].ends_with(SECTION_SEPARATOR),
        )
    })
}

fn scene_sections(mut rest: &str, listed: &[Listed]) -> Option<Vec<RecordedSection>> {
    let (last, others) = listed.split_last()?;
    let mut sections = Vec::new();
    for entry in others {
        let (body, after) = rest.split_at(entry.end(rest, SECTION_SEPARATOR));
        sections.push(entry.found(body));
        rest = after.strip_prefix(SECTION_SEPARATOR)?;
    }
    let (body, after) = rest.split_at(last.end(rest, "\n\n"));
    sections.push(last.found(body));
    sections.extend(after.strip_prefix("\n\n").map(|text| own(OUTPUT_INSTRUCTION, text)));
    Some(sections)
}

/// Where the last `## <file>` line of a bootstrap text starts.
fn last_file_line(text: &str) -> usize {
    FILE_NAMES.iter().filter_map(|name| text.rfind(&format!("\n\n## {name}\n"))).max().unwrap_or(0)
}

/// The `own_rules` of [`SplitHints`].
pub fn own_rules(bootstrap: &str) -> usize {
    bootstrap[last_file_line(bootstrap)..].matches(SECTION_SEPARATOR).count()
}

fn by_headings(text: &str, own_rules: usize, ends_with_scene: bool) -> Split {
    let mut sections: Vec<RecordedSection> = Vec::new();
    let mut rest = Some(text);
    while let Some(remaining) = rest {
        let id = section::recognise(remaining);
        let (from, skip) =
            if id == Some(BOOTSTRAP) { (last_file_line(remaining), own_rules) } else { (0, 0) };
        let end = remaining[from..]
            .match_indices(SECTION_SEPARATOR)
            .nth(skip)
            .map_or(remaining.len(), |(at, _)| from + at);
        rest = remaining[end..].strip_prefix(SECTION_SEPARATOR);
        let mut found = own(id.unwrap_or(UNRECOGNISED), &remaining[..end]);
        if let (Some(previous), None) = (sections.last(), id) {
            // The end may name the chat. As a scene section it is never lent to another session.
            found = if rest.is_none() && ends_with_scene {
                own(SCENE, &found.text)
            } else {
                RecordedSection { rank: previous.rank, ..found }
            };
        }
        sections.push(found);
    }
    Split { sections, two_parts: false, is_guess: true }
}
