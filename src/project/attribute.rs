//! Showing a recording whole, with the origins and marks of the projection that explains it.

use super::projector::schema_block;
use super::{CallRef, HistoryInfo, Projector, Recorded, Request, Settings, StartFrom, WindowStart};
use crate::model::{
    Area, Block, Diagnostic, Known, Mark, MarkKind, SdkMessage, Segment, SystemPrompt, joined,
    strings,
};
use crate::recording::RawBody;
use crate::say::tr;
use crate::zhin::bridge;
use crate::zhin::prompt::bootstrap::{FILE_NAMES, file_blocks, section_title};
use crate::zhin::prompt::catalog::recorded_catalog_blocks;
use crate::zhin::prompt::outline::{Heading, Outline};
use crate::zhin::prompt::scope::Piece;
use crate::zhin::prompt::section::{BOOTSTRAP, CAPABILITIES, Section, lay_out};
use crate::zhin::redaction::is_record_of;
use std::borrow::Cow;
use std::mem::discriminant;

impl Projector {
    /// `projected` is the call's projection under `settings`, which change nothing.
    pub fn recorded(
        &self,
        at: CallRef,
        attempt: Option<usize>,
        settings: &Settings,
        projected: &Request,
    ) -> Option<Request> {
        let recording = self.recorded_attempt(at, attempt)?;
        let rules = projected.release.rules;
        let is_side_call = self.conversation.is_side_call(at);
        let twin = match projected.history.start_from {
            StartFrom::Replay if !is_side_call => Cow::Owned(self.project(
                at,
                &Settings { window: Some(WindowStart::AsRecorded), ..settings.clone() },
            )),
            _ => Cow::Borrowed(projected),
        };
        let origin = recording.origin.clone();
        let from_trace =
            Block { known: Known::Recorded, origin: origin.clone(), ..Block::default() };
        let listed =
            recording.budget.is_object().then(|| strings(&recording.budget["bootstrap_skipped"]));

        let mut body = recording.body.clone();
        let sections = recording
            .sections(Known::Recorded)
            .map(|section| attribute_section(section, &twin, listed.as_deref()));
        let (mut extra, mut prompt) = lay_out(sections.collect(), recording.split.two_parts);
        if joined(&extra) != body.system_text() {
            prompt = SystemPrompt { text: body.system_text(), breakpoint: None };
            extra = vec![Block {
                id: "system".into(),
                title: Area::System.label(),
                text: prompt.text.clone(),
                ..from_trace.clone()
            }];
        }
        let bootstrap: Vec<&Block> =
            extra.iter().filter(|block| block.segment == Segment::Bootstrap).collect();
        let bootstrap_text: String = bootstrap.iter().map(|block| block.text.as_str()).collect();
        let skipped = listed.unwrap_or_else(|| {
            if bootstrap_text == twin.bootstrap_text { twin.skipped.clone() } else { Vec::new() }
        });

        body.tools.iter_mut().for_each(|tool| tool.block = from_trace.clone());
        body.messages
            .iter_mut()
            .flat_map(|message| &mut message.parts)
            .for_each(|part| part.block = from_trace.clone());
        let explained = match recording.raw {
            _ if is_side_call => 0,
            RawBody::SdkInput(_) => {
                attribute_messages(&mut body.messages, twin.body.sent_messages().collect())
            }
            RawBody::Http { .. } => {
                let carried = crate::sdk::as_carried(&twin.body, &twin.model);
                attribute_messages(&mut body.messages, carried.iter().collect())
            }
        };
        bridge::label_tools(&mut body.tools);
        bridge::label_messages(&mut body.messages, self.first_own_row(at.turn, rules));
        extra.extend(body.output_schema.as_ref().map(|schema| Block {
            known: Known::Recorded,
            origin,
            ..schema_block(schema)
        }));
        extra.extend(
            twin.blocks
                .iter()
                .filter(|block| explained > 0 && block.has_mark(MarkKind::WindowEdge))
                .cloned(),
        );
        let mut blocks = bridge::request_blocks(&body, extra, &rules.history);
        self.explain_sources(&mut blocks, twin.scene, rules);
        let call = &recording.turn.calls[at.call - 1];
        let sending = &call.attempts[recording.attempt - 1];
        let is_last_attempt = recording.attempt == call.attempts.len();

        let mut model = twin.model.clone();
        model.id = call.model.clone().or(model.id);
        let unexplained = HistoryInfo { budget: twin.history.budget, ..HistoryInfo::default() };
        let side_call = is_side_call.then(|| {
            Diagnostic::note(tr!(
                "this looks like a side call, such as compaction or a progress summary",
                "这看起来是一次旁路调用，例如压缩或进度摘要"
            ))
        });
        Some(Request {
            at,
            session_key: twin.session_key.clone(),
            turn_id: twin.turn_id.clone(),
            scene: twin.scene,
            release: twin.release,
            recorded: Some(Recorded {
                raw: recording.raw.clone(),
                format: match recording.raw {
                    RawBody::SdkInput(_) => recording.format(),
                    RawBody::Http { writers, .. } => Some(writers.given(twin.model.format)),
                },
                attempt: recording.attempt,
                attempts: call.attempts.len(),
                sent_at: sending.sent_at,
                exchange: sending.exchange.clone(),
            }),
            messages: Vec::new(),
            history: if explained > 0 { twin.history.clone() } else { unexplained },
            zone: twin.zone.clone(),
            provider: twin.provider.filter(|_| is_last_attempt),
            notices: twin.notices.iter().cloned().chain(side_call).collect(),
            model,
            prompt,
            body,
            blocks,
            bootstrap_text,
            skipped,
        })
    }
}

/// A rebuilt block that the recording confirms; a borrowed one simply is the recording.
fn confirmed(twin: &Block, recorded: &Block) -> Block {
    let mut block =
        Block { known: Known::Recorded, glue: String::new(), tokens: 0, ..twin.clone() };
    block.marks.retain(|mark| {
        !matches!(
            mark.kind,
            MarkKind::Borrowed | MarkKind::Redacted | MarkKind::Lint | MarkKind::FirstChange
        )
    });
    if twin.known != Known::Rebuilt {
        block.origin = recorded.origin.clone();
    }
    block
}

fn attribute_section(section: Section, twin: &Request, skipped: Option<&[String]>) -> Section {
    let recorded = &section.blocks[0];
    let twins: Vec<&Block> =
        twin.in_area(Area::System).filter(|block| block.section == section.id).collect();
    let is_same =
        twins.iter().map(|block| block.text.as_str()).collect::<String>() == recorded.text;
    let has_same_skips =
        section.id != BOOTSTRAP || skipped.is_none_or(|titles| titles == twin.skipped);
    let blocks = match section.id.as_str() {
        _ if is_same
            && has_same_skips
            && twins.iter().all(|block| block.known != Known::Unknown) =>
        {
            twins.iter().map(|twin| confirmed(twin, recorded)).collect()
        }
        BOOTSTRAP => bootstrap_blocks(recorded, &twins, skipped.unwrap_or_default(), &twin.skipped),
        CAPABILITIES => recorded_catalog_blocks(recorded),
        _ => return section,
    };
    Section { blocks, ..section }
}

/// Splits a bootstrap that today's files do not give. A part that is unchanged keeps its line.
fn bootstrap_blocks(
    recorded: &Block,
    twins: &[&Block],
    skipped: &[String],
    skipped_today: &[String],
) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for (name, text) in recorded_files(&recorded.text) {
        let outline = Outline::of(text);
        let piece = |heading: &Heading| {
            let sent = outline.text_of(heading.lines.clone());
            Piece { heading: heading.clone(), written: String::new(), sent, hidden_by: None }
        };
        for mut block in
            file_blocks(name, 1, &outline.headings.iter().map(piece).collect::<Vec<_>>())
        {
            let unchanged = twins.iter().find(|twin| {
                twin.id == block.id && is_record_of(block.text.trim_end(), twin.text.trim_end())
            });
            block.origin = unchanged.map_or(recorded.origin.clone(), |twin| twin.origin.clone());
            blocks.push(Block { known: Known::Recorded, ..block });
        }
    }
    // The trace has only the titles of skipped sections; today's file supplies their place and text.
    let is_skipped = |(_, twin): &(usize, &&Block)| twin.has_mark(MarkKind::Skipped);
    let mut today: Vec<_> =
        skipped_today.iter().zip(twins.iter().enumerate().filter(is_skipped)).collect();
    for title in skipped {
        let Some((_, (index, twin))) =
            today.iter().position(|(known, _)| *known == title).map(|at| today.remove(at))
        else {
            let label = tr!(
                "{title}  skipped; today's files do not skip it",
                "{title}  已跳过；现在的文件不再跳过它",
                title = title
            );
            let note = Block::note(
                format!("skipped#{title}"),
                section_title(title),
                Mark::new(MarkKind::Skipped, label),
            );
            blocks.push(Block {
                segment: Segment::Bootstrap,
                known: Known::Recorded,
                origin: recorded.origin.clone(),
                ..note
            });
            continue;
        };
        let after = twins[..index]
            .iter()
            .rev()
            .find_map(|above| blocks.iter().position(|block| block.id == above.id));
        let mut block = Block { known: Known::Rebuilt, ..confirmed(twin, recorded) };
        block.marks[0].help = Some(tr!(
            "The text is that of today's file, which has changed since.",
            "文本取自现在的文件，而文件此后有过改动。"
        ));
        blocks.insert(after.map_or(0, |at| at + 1), block);
    }
    blocks
}

/// Each file's name and what follows its `## <name>` line.
fn recorded_files(text: &str) -> Vec<(&'static str, &str)> {
    let mut starts: Vec<(usize, &str)> = Vec::new();
    for name in FILE_NAMES {
        let from = starts.last().map_or(0, |(at, _)| *at);
        let line = format!("## {name}\n");
        let later = || text[from..].find(&format!("\n\n{line}")).map(|at| from + at + 2);
        starts.extend(
            if starts.is_empty() { text.starts_with(&line).then_some(0) } else { later() }
                .map(|at| (at, name)),
        );
    }
    let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(&(at, name), end)| (name, &text[at + "## \n".len() + name.len()..end]))
        .collect()
}

/// Returns how many messages the projection explains.
fn attribute_messages(recorded: &mut [SdkMessage], twins: Vec<&SdkMessage>) -> usize {
    let same_roles =
        recorded.len() == twins.len() && recorded.iter().zip(&twins).all(|(a, b)| a.role == b.role);
    // Headers depend on the window, so messages are recognised by their last line.
    let gist = |message: &SdkMessage| {
        let first =
            message.sent_parts().next().map(crate::model::Part::shown_text).unwrap_or_default();
        (message.role.clone(), first.lines().next_back().unwrap_or_default().to_owned())
    };
    let gists: Vec<_> =
        if same_roles { Vec::new() } else { twins.iter().map(|twin| gist(twin)).collect() };
    let (mut next, mut explained) = (0, 0);
    for message in recorded {
        let wanted = gist(message);
        let found = if same_roles {
            Some(next)
        } else {
            (next..twins.len()).find(|&at| gists[at] == wanted)
        };
        if let Some(at) = found {
            attribute_parts(message, twins[at]);
            (next, explained) = (at + 1, explained + 1);
        }
    }
    explained
}

fn attribute_parts(message: &mut SdkMessage, twin: &SdkMessage) {
    if twin.parts.is_empty() {
        return;
    }
    let mut twins = twin.sent_parts().peekable();
    for part in &mut message.parts {
        let text = part.shown_text();
        let Some(twin) = twins.next_if(|twin| discriminant(&twin.kind) == discriminant(&part.kind))
        else {
            continue;
        };
        part.block = confirmed(&twin.block, &part.block);
        if part.block.text != text {
            part.block.counted = None;
            part.block.set_text(text);
        }
    }
    if let Some(first) = message.parts.first_mut().filter(|first| first.block.group.is_none()) {
        first.block.group.clone_from(&twin.parts[0].block.group);
    }
    let unsent = twin
        .parts
        .iter()
        .filter(|part| !part.block.is_sent() && part.block.known == Known::Rebuilt);
    if let Some(part) = message.parts.first_mut() {
        part.block.marks.extend(unsent.flat_map(|part| part.block.marks.iter().cloned()));
    }
}
