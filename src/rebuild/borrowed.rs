//! The parts that only a recording can supply: tools, the output schema, per-turn blocks and media.

use super::lenders::{Lenders, newest_lender};
use super::rebuilder::Rebuilder;
use super::setup::CallSetup;
use crate::js;
use crate::model::{
    Area, Block, BlockId, BlockSource, Body, Config, Content, Known, Mark, MarkKind, Message,
    Model, Origin, Part, Scene, SdkMessage, Segment, TextBlock, Tool, UnknownPart, Workspace,
    count, estimate_text, joined,
};
use crate::recording::Recording;
use crate::text::{Text, shown, tr};
use crate::zhin::bridge::tool_schema;
use crate::zhin::history::strip::{is_tool_index, is_turn_catalog};
use crate::zhin::history::{is_user, media};
use crate::zhin::prompt::catalog::{CatalogRules, catalog_blocks, tool_index_lines};
use crate::zhin::prompt::section::Kind;
use crate::zhin::release::{RuleSet, Setting};
use crate::zhin::tools::REPLY_TOOL;
use serde_json::{Value, json};
use std::sync::Arc;

/// The tools that one request carries.
pub struct CallTools {
    pub known: Vec<Tool>,
    /// A block for each tool whose schema no recording has.
    pub unknown: Vec<Block>,
}

pub fn call_tools(rebuilder: &Rebuilder, setup: &CallSetup) -> CallTools {
    let rules = setup.release.rules;
    let resident = rules.resident_tools.names(setup.scene, &rebuilder.workspace().config);
    match &setup.lenders.of_scene {
        Some(lender) => recorded_in_scene(rebuilder, lender, &resident, rules),
        None => gathered_from_other_scenes(rebuilder, &resident, rules),
    }
}

fn recorded_in_scene(
    rebuilder: &Rebuilder,
    lender: &Recording,
    resident: &[&str],
    rules: &RuleSet,
) -> CallTools {
    let mut known: Vec<Tool> = lender.body.tools.iter().map(|tool| lent(tool, lender)).collect();
    if rebuilder.workspace().config.replaces_resident && rules.has(Setting::AlwaysLoadedMode) {
        let used = rebuilder.conversation.tool_use();
        known.retain(|Tool { name, .. }| {
            resident.contains(&name.as_str()) || name == REPLY_TOOL || used.may_have_loaded(name)
        });
    }
    CallTools { known, unknown: Vec::new() }
}

fn gathered_from_other_scenes(
    rebuilder: &Rebuilder,
    resident: &[&str],
    rules: &RuleSet,
) -> CallTools {
    let lenders = lenders_by_scene(rebuilder, rules);
    let mut tools = CallTools { known: Vec::new(), unknown: Vec::new() };
    for &name in resident {
        let Some(mut tool) = lenders.iter().find_map(|lender| lent_by_name(name, lender)) else {
            let unknown = Block::unknown(BlockId::Tool(name.into()), shown(name), None);
            tools.unknown.push(Block {
                area: Area::Tools,
                segment: Segment::ToolSchemas,
                ..unknown
            });
            continue;
        };
        let label = tr!(
            "resident in this scene, unless policy forbids it",
            "本场景的常驻工具，除非被策略禁止"
        );
        tool.block.marks.push(Mark::new(MarkKind::Unconfirmed, label));
        tools.known.push(Tool { schema: tool_schema(&tool.schema).into(), ..tool });
    }
    tools
}

fn lent(tool: &Tool, lender: &Recording) -> Tool {
    let block = Block { known: Known::Borrowed, origin: lender.origin.clone(), ..Block::default() };
    Tool { block, ..tool.clone() }
}

fn lent_by_name(name: &str, lender: &Recording) -> Option<Tool> {
    lender.body.tools.iter().find(|tool| tool.name == name).map(|tool| lent(tool, lender))
}

fn lenders_by_scene(rebuilder: &Rebuilder, rules: &RuleSet) -> Vec<Arc<Recording>> {
    let newest = |scene: Scene| newest_lender(rebuilder, rules, |turn| turn.scene == scene);
    Scene::ALL.into_iter().filter_map(newest).collect()
}

/// For a scene with no recording: the tools seen elsewhere that its index could list, folded.
pub fn possible_index(rebuilder: &Rebuilder, scene: Scene, rules: &RuleSet) -> Option<Text> {
    let resident = rules.resident_tools.names(scene, &rebuilder.workspace().config);
    let lenders = lenders_by_scene(rebuilder, rules);
    let seen = lenders.iter().flat_map(|lender| &lender.body.tools).map(|tool| tool.name.as_str());
    let lines =
        tool_index_lines(seen.filter(|name| !resident.contains(name)).map(|name| (name, "")));
    if lines.is_empty() {
        return None;
    }
    Some(tr!(
        "No call of this scene was recorded. Tools seen in other scenes, which it may list:\n{lines}",
        "本场景没有实录调用。其他场景出现过、这里可能列出的工具：\n{lines}",
        lines = Text::join(lines, "\n")
    ))
}

/// The schema that a call's reply must follow, which only the running bot has.
pub enum OutputSchema {
    Absent,
    Borrowed(Value, Origin),
    /// The provider is only asked for JSON.
    Unsent,
    /// With its size, if a trace gives that.
    Unknown(Option<usize>),
}

impl OutputSchema {
    pub fn of(setup: &CallSetup, config: &Config, traced_sizes: &Value) -> Self {
        let lender = match &setup.lenders.any {
            Some(lender) if !changes_output_mode(lender, &setup.model) => lender,
            None if !setup.release.rules.prompt.has_output_schema && !config.has_output_schema => {
                return Self::Absent;
            }
            _ => return Self::Unknown(count(&traced_sizes["segments"]["output_schema"])),
        };
        match lender.body.output_schema.clone() {
            Some(schema) => Self::Borrowed(schema, lender.origin.clone()),
            None if lender.body.asks_for_json => Self::Unsent,
            None => Self::Absent,
        }
    }

    pub fn asks_for_json(&self) -> bool {
        matches!(self, Self::Unsent)
    }

    pub fn value(&self) -> Option<Value> {
        let Self::Borrowed(schema, _) = self else { return None };
        Some(schema.clone())
    }

    pub fn block(&self) -> Option<Block> {
        match self {
            Self::Absent | Self::Unsent => None,
            Self::Borrowed(schema, origin) => {
                Some(schema_block(schema, Known::Borrowed, origin.clone()))
            }
            Self::Unknown(size) => {
                let unknown = Block::unknown(BlockId::SCHEMA, Area::Schema.label(), *size);
                Some(Block { area: Area::Schema, segment: Segment::OutputSchema, ..unknown })
            }
        }
    }
}

pub fn schema_block(schema: &Value, known: Known, origin: Origin) -> Block {
    Block {
        id: BlockId::SCHEMA,
        area: Area::Schema,
        segment: Segment::OutputSchema,
        title: Area::Schema.label(),
        text: js::stringify(schema),
        is_json: true,
        known,
        origin,
        ..Block::default()
    }
}

/// Under another provider family the reply's schema may travel in a form that was never recorded.
fn changes_output_mode(lender: &Recording, model: &Model) -> bool {
    let in_prompt =
        lender.split.sections.iter().any(|section| section.rank.kind == Kind::Instruction);
    let other_family =
        lender.format().zip(model.format).is_some_and(|(then, now)| then.sdk() != now.sdk());
    other_family
        && (in_prompt || lender.body.output_schema.is_some())
        && in_prompt != model.schema_in_prompt()
}

pub fn unknown_tail() -> Vec<TextBlock> {
    vec![TextBlock::unknown(UnknownPart::TurnContext)]
}

/// The last user message before any reply.
fn opening_message(turn: &mut [Message]) -> Option<&mut Message> {
    turn.iter_mut().take_while(|message| is_user(message)).last()
}

pub fn append_tail(turn: &mut [Message], tail: Vec<TextBlock>) {
    if let Some(message) = opening_message(turn) {
        message.content.extend(tail.into_iter().map(Content::Text));
    }
}

fn current_message(body: &Body) -> Option<(&SdkMessage, usize)> {
    body.messages.iter().rev().find_map(|message| Some((message, message.tail_start()?)))
}

/// A per-turn block as Zhin holds and counts it, which is before the bridge adds its newlines.
pub fn unpadded(sent: &str, is_first: bool) -> &str {
    let text = if is_first { sent.trim_start_matches('\n') } else { sent };
    let shortened = text.strip_suffix('\n');
    shortened.filter(|rest| !rest.ends_with('\n') && !rest.is_empty()).unwrap_or(text)
}

fn tail_texts(body: &Body) -> Option<impl Iterator<Item = &str>> {
    let (message, start) = current_message(body)?;
    let sent = message.parts[start..].iter().filter_map(|part| part.text());
    Some(sent.enumerate().map(|(index, sent)| unpadded(sent, index == 0)))
}

fn recorded_tail(recording: &Recording) -> Option<Vec<TextBlock>> {
    let source = BlockSource::Borrowed(Arc::new(recording.origin.clone()));
    let block =
        |text: &str| TextBlock { per_turn: true, source: source.clone(), ..TextBlock::plain(text) };
    Some(tail_texts(&recording.body)?.map(block).collect())
}

pub fn tail_tokens(body: &Body) -> usize {
    tail_texts(body).into_iter().flatten().map(estimate_text).sum()
}

pub fn borrowed_tail(lenders: &Lenders) -> Vec<TextBlock> {
    let recorded = lenders.of_session.as_deref().and_then(recorded_tail);
    if lenders.same_call.is_some() && !lenders.scene_changed {
        return recorded.unwrap_or_default();
    }
    let mut tail = recorded.unwrap_or_else(unknown_tail);
    let place = tail.iter().position(|block| is_tool_index(&block.text)).unwrap_or(tail.len());
    tail.retain(|block| !is_tool_index(&block.text));
    let index = match lenders.of_scene.as_deref() {
        Some(lender) => {
            recorded_tail(lender).into_iter().flatten().find(|block| is_tool_index(&block.text))
        }
        None => Some(TextBlock::unknown(UnknownPart::ToolIndex)),
    };
    tail.splice(place..place, index);
    tail
}

/// Saving drops a message's media, so only the call's own recording shows that there was any.
pub fn restore_media(turn: &mut [Message], recording: &Recording) {
    let Some((recorded, tail_start)) = current_message(&recording.body) else { return };
    let Some(message) = opening_message(turn) else { return };
    let parts = &recorded.parts[..tail_start];
    let placeholder = |text: &str| {
        let (kind, label) =
            text.strip_prefix("[Media unavailable: ")?.strip_suffix(']')?.split_once("; ")?;
        Some(json!({"type": kind, "data": {"alt": label}}))
    };
    let placeholders: Vec<Value> =
        parts.iter().filter_map(|part| placeholder(part.text()?)).collect();
    if !placeholders.is_empty() || parts.iter().any(Part::is_media) {
        Arc::make_mut(&mut message.meta).media = placeholders;
        lend_media(message, parts, recording);
    }
}

/// For a release that stores a message with its turn context, by which any recording of the turn
/// shows it again.
pub fn restore_media_behind_context(message: &mut Message, recording: Option<&Recording>) {
    let Some(stored) = message.texts().next().map(|block| block.text.to_string()) else { return };
    let recorded = recording.and_then(|recording| parts_of_message(&stored, recording));
    // A member can type what looks like a note, and then it was sent as typed.
    if recorded.is_none_or(|parts| parts[0].text() != Some(&stored)) {
        media::part_notes(message);
    }
    if let Some((parts, recording)) = recorded.zip(recording) {
        lend_media(message, parts, recording);
    }
}

/// The recorded text that is `stored` but for its notes, with the notes and media that follow it.
fn parts_of_message<'a>(stored: &str, recording: &'a Recording) -> Option<&'a [Part]> {
    let wanted = media::split_notes(stored).0;
    let is_attached = |part: &&Part| part.text().map_or(part.is_media(), media::is_note);
    recording.body.messages.iter().rev().find_map(|message| {
        let start = message.parts.iter().rposition(|part| {
            part.text().is_some_and(|text| media::split_notes(text).0 == wanted)
        })?;
        let attached = message.parts[start + 1..].iter().take_while(is_attached).count();
        Some(&message.parts[start..=start + attached])
    })
}

fn lend_media(message: &mut Message, parts: &[Part], recording: &Recording) {
    for part in parts.iter().filter(|part| part.is_media()) {
        let label = tr!("sent in this turn only, and never stored", "只在本轮发送，不会保存");
        let block = Block {
            known: Known::Borrowed,
            origin: recording.origin.clone(),
            marks: vec![Mark::new(MarkKind::Unstored, label)],
            ..Block::default()
        };
        Arc::make_mut(&mut message.meta).recorded_media.push(Part { block, ..part.clone() });
    }
}

/// The entries of the skills that are listed with each message come from today's files too.
pub fn rebuild_catalog(
    tail: &mut [TextBlock],
    catalog: &CatalogRules,
    workspace: &Workspace,
    new_scene: Option<Scene>,
) {
    for block in tail.iter_mut().filter(|block| is_turn_catalog(&block.text)) {
        let rules = catalog.as_recorded(&block.text, &workspace.skills);
        let recorded = Block { text: block.text.to_string(), ..Block::default() };
        block.set_text(&joined(&catalog_blocks(&recorded, workspace, new_scene, &rules)));
    }
}
