//! A Markdown file's headings, fences and scope annotations, as Zhin reads them.

use crate::js;
use crate::model::{Scene, SceneKind};
use std::ops::Range;

pub const SCOPE_WORDS: [&str; 4] = ["group", "private", "channel", "master"];

/// A heading and the lines up to the next heading. Text before any heading has level 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    pub level: usize,
    pub title: String,
    /// Indexes into the outline's lines.
    pub lines: Range<usize>,
    pub annotation: Option<Annotation>,
}

/// A `<!-- scope: … -->` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    pub line: usize,
    pub value: String,
}

/// A file's lines, with its headings and code fences.
pub struct Outline<'a> {
    pub lines: Vec<&'a str>,
    pub headings: Vec<Heading>,
    /// For each line, whether it is in a code fence or is one's border.
    pub fenced: Vec<bool>,
    /// The lines of each fence, with its borders.
    pub fences: Vec<Range<usize>>,
    /// The line of a fence that nothing closes.
    pub open_fence: Option<usize>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let lines: Vec<&str> = text.split('\n').collect();
        let mut headings =
            vec![Heading { level: 0, title: String::new(), lines: 0..0, annotation: None }];
        let mut fenced = Vec::with_capacity(lines.len());
        let mut fences = Vec::new();
        let mut fence: Option<(&str, usize)> = None;
        for (index, line) in lines.iter().enumerate() {
            let border = fence_border(line);
            fenced.push(fence.is_some() || border.is_some());
            match (fence, border) {
                (None, Some(border)) => fence = Some((border, index)),
                (Some((open, start)), Some(border)) if open == border => {
                    fences.push(start..index + 1);
                    fence = None;
                }
                _ => {}
            }
            if !fenced[index]
                && let Some((level, title)) = parse_heading(line)
            {
                let first_filled =
                    (index + 1..lines.len()).find(|&below| !js::is_blank(lines[below]));
                let annotation = first_filled.and_then(|line| {
                    Some(Annotation { line, value: parse_annotation(lines[line])?.into() })
                });
                headings.push(Heading {
                    level,
                    title: title.into(),
                    lines: index..index,
                    annotation,
                });
            }
            if let Some(current) = headings.last_mut() {
                current.lines.end = index + 1;
            }
        }
        headings.retain(|heading| !heading.lines.is_empty());
        fences.extend(fence.map(|(_, start)| start..lines.len()));
        Self { lines, headings, fenced, fences, open_fence: fence.map(|(_, line)| line) }
    }

    /// The lines' text, with the newline that follows them in the file.
    pub fn text_of(&self, lines: Range<usize>) -> String {
        let newline = if !lines.is_empty() && lines.end < self.lines.len() { "\n" } else { "" };
        self.lines[lines].join("\n") + newline
    }

    /// A heading's lines, with those of the headings under it.
    pub fn section_lines(&self, index: usize) -> Range<usize> {
        let own = &self.headings[index];
        let nested = self.headings[index + 1..]
            .iter()
            .take_while(|other| own.level > 0 && other.level > own.level);
        own.lines.start..nested.last().unwrap_or(own).lines.end
    }

    /// For each heading, the heading whose annotation hides it in `scene`.
    pub fn hidden_by(&self, scene: Scene) -> Vec<Option<usize>> {
        let mut hiding: Option<usize> = None;
        let hide = |(index, heading): (usize, &Heading)| {
            hiding = hiding.filter(|&parent| heading.level > self.headings[parent].level);
            if hiding.is_none()
                && heading.annotation.as_ref().is_some_and(|annotation| !annotation.admits(scene))
            {
                hiding = Some(index);
            }
            hiding
        };
        self.headings.iter().enumerate().map(hide).collect()
    }
}

impl Annotation {
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.value.split(',').map(js::trim)
    }

    pub fn has_valid_item(&self) -> bool {
        self.items().any(is_valid_item)
    }

    /// Without a valid item, Zhin shows the section everywhere.
    pub fn admits(&self, scene: Scene) -> bool {
        let mut verdicts = self.items().filter_map(|item| item_matches(item, scene)).peekable();
        verdicts.peek().is_none() || verdicts.any(|matches| matches)
    }
}

pub fn is_valid_item(item: &str) -> bool {
    item_matches(item, Scene::default()).is_some()
}

/// `None` for an item with an unknown part, which Zhin ignores.
fn item_matches(item: &str, scene: Scene) -> Option<bool> {
    item.to_lowercase().split('-').map(js::trim).try_fold(true, |all, part| {
        let matches =
            if part == "master" { scene.master } else { SceneKind::of_chat(part)? == scene.kind };
        Some(all && matches)
    })
}

pub fn fence_border(line: &str) -> Option<&'static str> {
    ["```", "~~~"].into_iter().find(|border| js::trim_start(line).starts_with(border))
}

pub fn parse_heading(line: &str) -> Option<(usize, &str)> {
    let line = line.strip_suffix('\r').unwrap_or(line);
    let is_gap = |c: char| c == ' ' || c == '\t';
    let after_marks = line.trim_start_matches('#');
    let level = line.len() - after_marks.len();
    let rest = after_marks.strip_prefix(is_gap).filter(|rest| !rest.is_empty())?;
    if !(1..=6).contains(&level) || rest.contains(['\r', '\u{2028}', '\u{2029}']) {
        return None;
    }
    let words = rest.trim_matches(is_gap);
    let title = words.trim_end_matches('#');
    // A title of closing marks alone keeps one.
    Some((level, if title.is_empty() { &words[..words.len().min(1)] } else { js::trim(title) }))
}

/// The value of a line that holds only `<!-- scope: … -->`.
pub fn parse_annotation(line: &str) -> Option<&str> {
    let comment = js::trim_start(js::trim(line).strip_prefix("<!--")?.strip_suffix("-->")?);
    let (word, rest) = comment.split_at_checked("scope".len())?;
    let value = js::trim_start(rest).strip_prefix(':')?;
    (word.eq_ignore_ascii_case("scope") && !comment.contains('>')).then(|| js::trim(value))
}
