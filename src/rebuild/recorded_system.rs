//! A recording's system prompt, in the blocks of the projection that explains it.

use super::Request;
use crate::model::{
    Area, Block, BlockId, Known, Mark, MarkKind, Segment, SystemPrompt, joined, strings,
};
use crate::recording::Recording;
use crate::text::tr;
use crate::zhin::prompt::bootstrap::{FILE_NAMES, file_blocks, section_title};
use crate::zhin::prompt::catalog::recorded_catalog_blocks;
use crate::zhin::prompt::outline::{Heading, Outline};
use crate::zhin::prompt::scope::Piece;
use crate::zhin::prompt::section::{BOOTSTRAP, CAPABILITIES, Section, lay_out};
use crate::zhin::redaction::is_record_of;

pub struct RecordedSystem {
    pub blocks: Vec<Block>,
    pub prompt: SystemPrompt,
    pub bootstrap_text: String,
    pub skipped: Vec<String>,
}

impl RecordedSystem {
    pub fn of(recording: &Recording, projected: &Request) -> Self {
        let listed =
            recording.budget.is_object().then(|| strings(&recording.budget["bootstrap_skipped"]));
        let sections = recording
            .sections(Known::Recorded)
            .map(|section| attribute_section(section, projected, listed.as_deref()));
        let (mut blocks, mut prompt) = lay_out(sections.collect(), recording.split.two_parts);
        let text = recording.body.system_text();
        if joined(&blocks) != text {
            prompt = SystemPrompt { text: text.clone(), breakpoint: None };
            let origin = recording.origin.clone();
            let title = Area::System.label();
            blocks = vec![Block {
                id: BlockId::Fixed("system"),
                title,
                text,
                known: Known::Recorded,
                origin,
                ..Block::default()
            }];
        }
        let bootstrap = blocks.iter().filter(|block| block.segment == Segment::Bootstrap);
        let bootstrap_text: String = bootstrap.map(|block| block.text.as_str()).collect();
        let skipped = match listed {
            Some(listed) => listed,
            None if bootstrap_text == projected.bootstrap_text => projected.skipped.clone(),
            None => Vec::new(),
        };
        Self { blocks, prompt, bootstrap_text, skipped }
    }
}

/// A rebuilt block that the recording confirms; a borrowed one simply is the recording.
pub fn confirmed(projected: &Block, recorded: &Block) -> Block {
    let mut block =
        Block { known: Known::Recorded, separator: String::new(), tokens: 0, ..projected.clone() };
    block.marks.retain(|mark| {
        !matches!(
            mark.kind,
            MarkKind::Borrowed
                | MarkKind::Redacted
                | MarkKind::Lint
                | MarkKind::FirstChange
                | MarkKind::SplitEmoji
        )
    });
    if projected.known != Known::Rebuilt {
        block.origin = recorded.origin.clone();
    }
    block
}

fn attribute_section(section: Section, projected: &Request, skipped: Option<&[String]>) -> Section {
    let [recorded] = &section.blocks[..] else { return section };
    let own: Vec<&Block> = projected
        .in_area(Area::System)
        .filter(|block| block.section() == Some(&section.id))
        .collect();
    let own_text: String = own.iter().map(|block| block.text.as_str()).collect();
    let has_same_skips =
        section.id != BOOTSTRAP || skipped.is_none_or(|titles| titles == projected.skipped);
    let is_known = own.iter().all(|block| block.known != Known::Unknown);
    let blocks = if own_text == recorded.text && has_same_skips && is_known {
        own.iter().map(|block| confirmed(block, recorded)).collect()
    } else if section.id == BOOTSTRAP {
        let mut blocks = bootstrap_blocks(recorded, &own);
        add_skipped(&mut blocks, recorded, skipped.unwrap_or_default(), &own, &projected.skipped);
        blocks
    } else if section.id == CAPABILITIES {
        recorded_catalog_blocks(recorded)
    } else {
        return section;
    };
    Section { blocks, ..section }
}

/// Splits a bootstrap that today's files do not give. A part that is unchanged keeps its line.
fn bootstrap_blocks(recorded: &Block, projected: &[&Block]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (name, text) in recorded_files(&recorded.text) {
        let outline = Outline::of(text);
        let piece = |heading: &Heading| {
            let sent = outline.text_of(heading.lines.clone());
            Piece { heading: heading.clone(), written: String::new(), sent, hidden_by: None }
        };
        let pieces: Vec<Piece> = outline.headings.iter().map(piece).collect();
        for block in file_blocks(name, 1, &pieces) {
            let unchanged = projected.iter().find(|own| {
                own.id == block.id && is_record_of(block.text.trim_end(), own.text.trim_end())
            });
            let origin = unchanged.unwrap_or(&recorded).origin.clone();
            blocks.push(Block { known: Known::Recorded, origin, ..block });
        }
    }
    blocks
}

/// A trace has only the titles of skipped sections; today's file supplies their place and text.
fn add_skipped(
    blocks: &mut Vec<Block>,
    recorded: &Block,
    titles: &[String],
    projected: &[&Block],
    titles_today: &[String],
) {
    let places_today =
        (0..projected.len()).filter(|&index| projected[index].has_mark(MarkKind::Skipped));
    let mut today: Vec<(&String, usize)> = titles_today.iter().zip(places_today).collect();
    for title in titles {
        let Some(found) = today.iter().position(|(known, _)| *known == title) else {
            blocks.push(no_longer_skipped(title, recorded));
            continue;
        };
        let (_, index) = today.remove(found);
        let mut block = Block { known: Known::Rebuilt, ..confirmed(projected[index], recorded) };
        if let Some(mark) = block.marks.first_mut() {
            mark.help = Some(tr!(
                "The text is that of today's file, which has changed since.",
                "文本取自现在的文件，而文件此后有过改动。"
            ));
        }
        let above = projected[..index]
            .iter()
            .rev()
            .find_map(|above| blocks.iter().position(|block| block.id == above.id));
        blocks.insert(above.map_or(0, |at| at + 1), block);
    }
}

fn no_longer_skipped(title: &str, recorded: &Block) -> Block {
    let label = tr!(
        "{title}  skipped; today's files do not skip it",
        "{title}  已跳过；现在的文件不再跳过它",
        title = title
    );
    let note = Block::note(
        BlockId::Named(format!("skipped#{title}")),
        section_title(title),
        Mark::new(MarkKind::Skipped, label),
    );
    Block {
        segment: Segment::Bootstrap,
        known: Known::Recorded,
        origin: recorded.origin.clone(),
        ..note
    }
}

/// Each file's name and what follows its `## <name>` line.
fn recorded_files(text: &str) -> Vec<(&'static str, &str)> {
    let mut files: Vec<(&str, &str)> = Vec::new();
    for name in FILE_NAMES {
        let line = format!("## {name}\n");
        let Some((_, rest)) = files.last_mut() else {
            files.extend(text.strip_prefix(&line).map(|rest| (name, rest)));
            continue;
        };
        // A file with no text leaves one newline between its own line and the next file's.
        let at = if rest.starts_with(&format!("\n{line}")) {
            Some(1)
        } else {
            rest.find(&format!("\n\n{line}")).map(|at| at + 2)
        };
        if let Some(at) = at {
            let (own, next) = rest.split_at(at);
            *rest = own;
            files.push((name, &next[line.len()..]));
        }
    }
    files
}
