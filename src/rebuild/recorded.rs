//! Showing a recording whole, with the origins and marks of the rebuild that explains it.

use super::borrowed::schema_block;
use super::lenders::recording_of;
use super::marks::{explain_sources, mark_split_characters, split_warning, withhold_dropped};
use super::one_call::rebuild_call;
use super::rebuilder::Rebuilder;
use super::request::{HistoryInfo, Recorded, Request, StartFrom};
use super::what_if::{WhatIf, WindowStart};
use crate::model::{
    Area, Block, BlockId, Body, Diagnostic, Known, Mark, MarkKind, Model, Part, SdkMessage,
    SdkRole, Segment, SystemPrompt, joined,
};
use crate::recording::{RawBody, Recording};
use crate::sdk::as_carried;
use crate::text::tr;
use crate::zhin::bridge;
use crate::zhin::prompt::bootstrap::{FILE_NAMES, file_blocks, section_title};
use crate::zhin::prompt::catalog::recorded_catalog_blocks;
use crate::zhin::prompt::outline::{Heading, Outline};
use crate::zhin::prompt::scope::Piece;
use crate::zhin::prompt::section::{BOOTSTRAP, CAPABILITIES, Section, lay_out};
use crate::zhin::redaction::is_record_of;
use std::borrow::Cow;
use std::mem::discriminant;

/// `rebuilt` is the call's rebuild under `what_if`, which must change nothing.
pub fn recorded(
    rebuilder: &Rebuilder,
    rebuilt: &Request,
    attempt: Option<usize>,
    what_if: &WhatIf,
) -> Option<Request> {
    let at = rebuilt.at;
    let recording = recording_of(rebuilder, at, attempt)?;
    let call = rebuilder.conversation.recorded_call(at)?;
    let sending = call.attempts.get(recording.attempt - 1)?;
    let rules = rebuilt.release.rules;
    let mut rebuilt = Cow::Borrowed(rebuilt);
    if rebuilt.history.start_from == StartFrom::Replay && !call.is_side_call {
        let as_recorded = WhatIf { window: Some(WindowStart::AsRecorded), ..what_if.clone() };
        rebuilt = Cow::Owned(rebuild_call(rebuilder, at, &as_recorded));
    }

    let system = RecordedSystem::of(&recording, &rebuilt);
    let mut body = body_as_recorded(&recording);
    let is_explained = !call.is_side_call && attribute_body(&mut body, &recording.raw, &rebuilt);
    bridge::label_tools(&mut body.tools);
    bridge::label_messages(&mut body.messages, rebuilder.first_own_row(at.turn, rules));

    let mut other_blocks = system.blocks;
    if let Some(schema) = &body.output_schema {
        other_blocks.push(schema_block(schema, Known::Recorded, recording.origin.clone()));
    }
    let mut history = HistoryInfo { budget: rebuilt.history.budget, ..HistoryInfo::default() };
    if is_explained {
        other_blocks.extend(
            rebuilt.blocks.iter().filter(|block| block.has_mark(MarkKind::WindowEdge)).cloned(),
        );
        history = rebuilt.history.clone();
    }
    let mut blocks = bridge::request_blocks(&body, other_blocks, &rules.history);
    explain_sources(rebuilder, &mut blocks, rebuilt.scene, rules);

    if let RawBody::SdkInput(_) = recording.raw {
        let model = Model {
            format: recording.format().or(rebuilt.model.format),
            id: call.model.clone(),
            ..rebuilt.model.clone()
        };
        withhold_dropped(&mut blocks, &body, &model);
    }
    let mut notices = rebuilt.notices.clone();
    notices.retain(|notice| notice.message != split_warning());
    notices.extend(mark_split_characters(&mut blocks));
    if call.is_side_call {
        notices.push(Diagnostic::note(tr!(
            "this looks like a side call, such as compaction or a progress summary",
            "这看起来是一次旁路调用，例如压缩或进度摘要"
        )));
    }
    let format = match recording.raw {
        RawBody::SdkInput(_) => recording.format(),
        RawBody::Http { writers, .. } => Some(writers.given(rebuilt.model.format)),
    };
    let is_last_attempt = recording.attempt == call.attempts.len();
    Some(Request {
        session_key: rebuilt.session_key.clone(),
        turn_id: rebuilt.turn_id.clone(),
        scene: rebuilt.scene,
        release: rebuilt.release,
        recorded: Some(Recorded {
            raw: recording.raw.clone(),
            format,
            attempt: recording.attempt,
            attempts: call.attempts.len(),
            sent_at: sending.sent_at,
            exchange: sending.exchange.clone(),
        }),
        messages: Vec::new(),
        facts: rebuilt.facts.clone(),
        zone: rebuilt.zone.clone(),
        provider: if is_last_attempt { rebuilt.provider } else { None },
        model: Model {
            id: call.model.clone().or(rebuilt.model.id.clone()),
            ..rebuilt.model.clone()
        },
        prompt: system.prompt,
        bootstrap_text: system.bootstrap_text,
        skipped: system.skipped,
        at,
        history,
        notices,
        body,
        blocks,
    })
}

/// The body, with the recording as the origin of every part.
fn body_as_recorded(recording: &Recording) -> Body {
    let block =
        Block { known: Known::Recorded, origin: recording.origin.clone(), ..Block::default() };
    let mut body = recording.body.clone();
    for tool in &mut body.tools {
        tool.block = block.clone();
    }
    for part in body.messages.iter_mut().flat_map(|message| &mut message.parts) {
        part.block = block.clone();
    }
    body
}

/// Whether the rebuild explains any message.
fn attribute_body(body: &mut Body, raw: &RawBody, rebuilt: &Request) -> bool {
    match raw {
        RawBody::SdkInput(_) => {
            attribute_messages(&mut body.messages, rebuilt.body.sent_messages().collect())
        }
        RawBody::Http { .. } => attribute_messages(
            &mut body.messages,
            as_carried(&rebuilt.body, &rebuilt.model).iter().collect(),
        ),
    }
}

fn attribute_messages(recorded: &mut [SdkMessage], rebuilt: Vec<&SdkMessage>) -> bool {
    if recorded.len() == rebuilt.len()
        && recorded.iter().zip(&rebuilt).all(|(a, b)| a.role == b.role)
    {
        for (message, rebuilt) in recorded.iter_mut().zip(&rebuilt) {
            attribute_parts(message, rebuilt);
        }
        return !recorded.is_empty();
    }
    let gists: Vec<(SdkRole, String)> = rebuilt.iter().map(|message| gist(message)).collect();
    let mut next = 0;
    for message in recorded {
        let wanted = gist(message);
        if let Some(at) = (next..rebuilt.len()).find(|&at| gists[at] == wanted) {
            attribute_parts(message, rebuilt[at]);
            next = at + 1;
        }
    }
    next > 0
}

/// Headers depend on the window, so a message is recognised by its role and its last line.
fn gist(message: &SdkMessage) -> (SdkRole, String) {
    let first = message.sent_parts().next().map(Part::shown_text).unwrap_or_default();
    (message.role.clone(), first.lines().next_back().unwrap_or_default().to_owned())
}

fn attribute_parts(message: &mut SdkMessage, rebuilt: &SdkMessage) {
    let mut own_parts = rebuilt.sent_parts().peekable();
    for part in &mut message.parts {
        let Some(own) =
            own_parts.next_if(|own| discriminant(&own.kind) == discriminant(&part.kind))
        else {
            continue;
        };
        let text = part.shown_text();
        part.block = confirmed(&own.block, &part.block);
        if part.block.text != text {
            part.block.counted = None;
            part.block.set_text(text);
        }
    }
    let (Some(first), Some(first_rebuilt)) = (message.parts.first_mut(), rebuilt.parts.first())
    else {
        return;
    };
    if first.block.group.is_none() {
        first.block.group.clone_from(&first_rebuilt.block.group);
    }
    for unsent in &rebuilt.parts {
        if !unsent.block.is_sent() && unsent.block.known == Known::Rebuilt {
            first.block.marks.extend(unsent.block.marks.iter().cloned());
        }
    }
}

/// A recording's system prompt, in the blocks of the rebuild that explains it.
pub struct RecordedSystem {
    pub blocks: Vec<Block>,
    pub prompt: SystemPrompt,
    pub bootstrap_text: String,
    pub skipped: Vec<String>,
}

impl RecordedSystem {
    pub fn of(recording: &Recording, rebuilt: &Request) -> Self {
        let listed = recording.skipped.clone();
        let sections = recording
            .sections(Known::Recorded)
            .map(|section| attribute_section(section, rebuilt, listed.as_deref()));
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
            None if bootstrap_text == rebuilt.bootstrap_text => rebuilt.skipped.clone(),
            None => Vec::new(),
        };
        Self { blocks, prompt, bootstrap_text, skipped }
    }
}

/// A rebuilt block that the recording confirms; a borrowed one simply is the recording.
fn confirmed(rebuilt: &Block, recorded: &Block) -> Block {
    let mut block =
        Block { known: Known::Recorded, separator: String::new(), tokens: 0, ..rebuilt.clone() };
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
    if rebuilt.known != Known::Rebuilt {
        block.origin = recorded.origin.clone();
    }
    block
}

fn attribute_section(section: Section, rebuilt: &Request, skipped: Option<&[String]>) -> Section {
    let [recorded] = &section.blocks[..] else { return section };
    let own: Vec<&Block> = rebuilt
        .in_area(Area::System)
        .filter(|block| block.section() == Some(&section.id))
        .collect();
    let own_text: String = own.iter().map(|block| block.text.as_str()).collect();
    let has_same_skips =
        section.id != BOOTSTRAP || skipped.is_none_or(|titles| titles == rebuilt.skipped);
    let is_known = own.iter().all(|block| block.known != Known::Unknown);
    let blocks = if own_text == recorded.text && has_same_skips && is_known {
        own.iter().map(|block| confirmed(block, recorded)).collect()
    } else if section.id == BOOTSTRAP {
        let mut blocks = bootstrap_blocks(recorded, &own);
        add_skipped(&mut blocks, recorded, skipped.unwrap_or_default(), &own, &rebuilt.skipped);
        blocks
    } else if section.id == CAPABILITIES {
        recorded_catalog_blocks(recorded)
    } else {
        return section;
    };
    Section { blocks, ..section }
}

/// Splits a bootstrap that today's files do not give. A part that is unchanged keeps its line.
fn bootstrap_blocks(recorded: &Block, rebuilt: &[&Block]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (name, text) in recorded_files(&recorded.text) {
        let outline = Outline::of(text);
        let piece = |heading: &Heading| {
            let sent = outline.text_of(heading.lines.clone());
            Piece { heading: heading.clone(), written: String::new(), sent, hidden_by: None }
        };
        let pieces: Vec<Piece> = outline.headings.iter().map(piece).collect();
        for block in file_blocks(name, 1, &pieces) {
            let unchanged = rebuilt.iter().find(|own| {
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
    rebuilt: &[&Block],
    titles_today: &[String],
) {
    let places_today =
        (0..rebuilt.len()).filter(|&index| rebuilt[index].has_mark(MarkKind::Skipped));
    let mut today: Vec<(&String, usize)> = titles_today.iter().zip(places_today).collect();
    for title in titles {
        let Some(found) = today.iter().position(|(known, _)| *known == title) else {
            blocks.push(no_longer_skipped(title, recorded));
            continue;
        };
        let (_, index) = today.remove(found);
        let mut block = Block { known: Known::Rebuilt, ..confirmed(rebuilt[index], recorded) };
        if let Some(mark) = block.marks.first_mut() {
            mark.help = Some(tr!(
                "The text is that of today's file, which has changed since.",
                "文本取自现在的文件，而文件此后有过改动。"
            ));
        }
        let above = rebuilt[..index]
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
