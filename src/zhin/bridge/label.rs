//! Completing the blocks of a body's parts, the same way for a recording and a rebuild.

use crate::model::{
    Area, Block, BlockId, Body, Group, Known, Part, PartKind, SdkMessage, SdkRole, Segment, Tool,
    Within, is_runtime_marker,
};
use crate::text::{Text, shown, text, tr};
use crate::zhin::history::facts::SenderFacts;
use crate::zhin::history::strip::{context_key, is_tool_index, is_turn_catalog};
use crate::zhin::history::turn_context::split_block;
use crate::zhin::history::{HistoryRules, MEDIA_TOKENS, MESSAGE_TOKENS, last_turn_start};
use std::collections::HashMap;

pub fn label_tools(tools: &mut [Tool]) {
    for tool in tools {
        let [text, counted] = tool.json_texts(["input_schema", "parameters"]);
        tool.block = Block {
            id: BlockId::Tool(tool.name.clone()),
            area: Area::Tools,
            segment: Segment::ToolSchemas,
            title: shown(&tool.name),
            text,
            counted: Some(vec![counted]),
            is_json: true,
            ..std::mem::take(&mut tool.block)
        };
    }
}

/// The turn starts at the first part from row `first_own_row` on, or else at the last user messages.
pub fn label_messages(messages: &mut [SdkMessage], first_own_row: Option<i64>) {
    let is_own = |part: &Part| first_own_row.is_some() && part.block.origin.row() >= first_own_row;
    let has_own = messages.iter().any(|message| message.parts.iter().any(is_own));
    let last_users = last_turn_start(messages, |message| message.role == SdkRole::User);
    let mut area = Area::History;
    for (index, message) in messages.iter_mut().enumerate() {
        fill_groups(message, index);
        let first_unknown =
            message.parts.iter().position(|part| part.block.known == Known::Unknown);
        let mut until_tail = message.tail_start().or(first_unknown).unwrap_or(usize::MAX);
        // A provider can carry several of Zhin's messages as one.
        for parts in message.parts.chunk_by_mut(|a, b| a.block.group == b.block.group) {
            let starts_turn = if has_own { parts.iter().any(is_own) } else { index >= last_users };
            if starts_turn {
                area = Area::Turn;
            }
            for (place, part) in parts.iter_mut().enumerate() {
                part.block.within = Within::Message(message.role.clone());
                label_part(part, place, area, place >= until_tail);
            }
            if !message.unwritten {
                let first_sent = parts.iter().position(|part| part.kind != PartKind::Unsent);
                parts[first_sent.unwrap_or(0)].block.overhead += MESSAGE_TOKENS;
            }
            until_tail = until_tail.saturating_sub(parts.len());
        }
    }
}

/// Gives the message at least one part, and each part a group.
fn fill_groups(message: &mut SdkMessage, index: usize) {
    if message.parts.is_empty() {
        message.parts.push(Part::new(PartKind::Unsent, Block::default()));
    }
    let known = message.parts.iter().find_map(|part| part.block.group.clone());
    let mut group = known
        .unwrap_or_else(|| Group { id: BlockId::Message(index), title: title_by_content(message) });
    for part in &mut message.parts {
        group = part.block.group.get_or_insert(group).clone();
    }
}

fn label_part(part: &mut Part, place: usize, area: Area, is_in_tail: bool) {
    let text = part.shown_text();
    let (title, segment) = describe(part, &text, is_in_tail);
    let block = &mut part.block;
    if let Some(group) = &block.group {
        block.id = BlockId::Part(Box::new(group.id.clone()), place);
    }
    block.area = area;
    if block.known != Known::Unknown {
        block.segment = if area == Area::History { Segment::History } else { segment };
    }
    if block.title.is_empty() {
        block.title = title;
    }
    block.overhead = 0;
    match &part.kind {
        PartKind::File { .. } => {
            block.overhead = MEDIA_TOKENS;
            block.counted = Some(Vec::new());
        }
        PartKind::Result { id, name, .. } if block.counted.is_none() => {
            block.counted = Some(vec![format!("{name}:{id}"), text.clone()]);
        }
        _ => {}
    }
    block.is_json =
        matches!(part.kind, PartKind::Call { .. } | PartKind::File { .. } | PartKind::Other(_));
    block.text = text;
}

fn describe(part: &Part, text: &str, in_tail: bool) -> (Text, Segment) {
    let title = match &part.kind {
        PartKind::Text(_) if in_tail && is_tool_index(text) => {
            return (tr!("tool index", "工具索引"), Segment::ToolIndex);
        }
        PartKind::Text(_) if in_tail && is_turn_catalog(text) => {
            tr!("skills and agents for this sender", "该发送者可用的技能与代理")
        }
        PartKind::Text(_) if in_tail => match context_key(text) {
            Some(key) if key.starts_with("skill:") => return (shown(key), Segment::ActiveSkills),
            Some(key) => shown(key),
            None if is_runtime_marker(text) => tr!("runtime marker", "运行时标记"),
            None => tr!("per-turn context", "单轮上下文"),
        },
        PartKind::Text(_) => tr!("text", "正文"),
        PartKind::Reasoning(_) => tr!("thinking", "思考"),
        PartKind::Call { name, .. } => text!("→ {name}", name = name),
        PartKind::Result { name, .. } => text!("← {name}", name = name),
        PartKind::File { .. } => tr!("media", "媒体"),
        PartKind::Other(_) => tr!("unrecognised part", "无法识别的部分"),
        PartKind::Unsent => tr!("not sent", "未发送"),
    };
    (title, Segment::User)
}

/// For a recorded message that no stored row explains.
fn title_by_content(message: &SdkMessage) -> Text {
    let header = message
        .parts
        .iter()
        .filter_map(Part::text)
        .find_map(|text| SenderFacts::parse(text.lines().next()?));
    match (header, message.parts.last()) {
        (Some(facts), _) => {
            Text::join(facts.alias.into_iter().chain([facts.name.unwrap_or(&facts.user_id)]), " ")
        }
        (None, Some(part))
            if matches!(part.kind, PartKind::Call { .. } | PartKind::Result { .. }) =>
        {
            describe(part, "", false).0
        }
        _ => message.role.label(),
    }
}

/// Every block in the order that providers cache. `extra` holds those that are no part of the
/// body's own lists; each goes before the messages of its area, but after a summary.
pub fn request_blocks(body: &Body, extra: Vec<Block>, rules: &HistoryRules) -> Vec<Block> {
    let mut blocks: Vec<Block> = body.tools.iter().map(|tool| tool.block.clone()).collect();
    let mut messages = body
        .messages
        .iter()
        .flat_map(|message| &message.parts)
        .map(|part| part.block.clone())
        .peekable();
    blocks.extend(
        messages.next_if(|block| block.text.starts_with(crate::zhin::history::load::SUMMARY_LABEL)),
    );
    blocks.extend(extra);
    if rules.stores_turn_context {
        blocks.extend(messages.flat_map(split_block));
    } else {
        blocks.extend(messages);
    }
    blocks.sort_by_key(|block| block.area);
    let mut seen: HashMap<BlockId, usize> = HashMap::new();
    for block in &mut blocks {
        let repeats = seen.entry(block.id.clone()).and_modify(|n| *n += 1).or_insert(1);
        if *repeats > 1 {
            block.id = BlockId::Repeat(Box::new(block.id.clone()), *repeats);
        }
    }
    blocks
}
