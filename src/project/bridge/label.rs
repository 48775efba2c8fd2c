//! Completing the blocks of a body's parts, the same way for a recording and a projection.

use crate::js;
use crate::model::{
    Area, Block, Body, Group, Known, Part, PartKind, SdkMessage, Segment, Tool, is_runtime_marker,
};
use crate::project::history::facts::Facts;
use crate::project::history::{MEDIA_TOKENS, MESSAGE_TOKENS, last_turn_start};
use crate::project::tail::{context_key, is_tool_index};
use crate::say::{Text, shown, text, tr};
use std::collections::HashMap;

pub fn label_tools(tools: &mut [Tool]) {
    for tool in tools {
        tool.block = Block {
            id: format!("tool:{}", tool.name),
            area: Area::Tools,
            segment: Segment::ToolSchemas,
            title: shown(&tool.name),
            section: tool.name.clone(),
            text: js::stringify(&tool.to_json("input_schema")),
            counted: Some(vec![js::stringify(&tool.to_json("parameters"))]),
            is_json: true,
            ..std::mem::take(&mut tool.block)
        };
    }
}

pub fn label_messages(messages: &mut [SdkMessage]) {
    let turn_start = last_turn_start(messages, |message| message.role == "user");
    for (index, message) in messages.iter_mut().enumerate() {
        if message.parts.is_empty() {
            message.parts.push(Part::new(PartKind::Unsent, Block::default()));
        }
        let known_group = message.parts.iter().find_map(|part| part.block.group.clone());
        let group = known_group.unwrap_or_else(|| Group {
            id: format!("message:{index}"),
            title: title_by_content(message),
        });
        let first_unknown =
            message.parts.iter().position(|part| part.block.known == Known::Unknown);
        let tail_start = message.tail_start().or(first_unknown).unwrap_or(usize::MAX);
        let first_sent =
            message.parts.iter().position(|part| part.kind != PartKind::Unsent).unwrap_or(0);
        for (place, part) in message.parts.iter_mut().enumerate() {
            let text = part.shown_text();
            let (title, segment) = describe(part, &text, place >= tail_start);
            let block = &mut part.block;
            block.id = format!("{}:{place}", group.id);
            block.group = Some(group.clone());
            block.section.clone_from(&message.role);
            block.area = if index < turn_start { Area::History } else { Area::Turn };
            if block.known != Known::Unknown {
                block.segment = if index < turn_start { Segment::History } else { segment };
            }
            if block.title.is_empty() {
                block.title = title;
            }
            block.overhead =
                if place == first_sent && !message.unwritten { MESSAGE_TOKENS } else { 0 };
            match &part.kind {
                PartKind::File { .. } => {
                    (block.overhead, block.counted) =
                        (block.overhead + MEDIA_TOKENS, Some(Vec::new()))
                }
                PartKind::Result { id, name, .. } if block.counted.is_none() => {
                    block.counted = Some(vec![format!("{name}:{id}"), text.clone()]);
                }
                _ => {}
            }
            block.is_json = matches!(
                part.kind,
                PartKind::Call { .. } | PartKind::File { .. } | PartKind::Other(_)
            );
            block.text = text;
        }
    }
}

fn describe(part: &Part, text: &str, in_tail: bool) -> (Text, Segment) {
    let title = match &part.kind {
        PartKind::Text(_) if in_tail && is_tool_index(text) => {
            return (tr!("tool index", "工具索引"), Segment::ToolIndex);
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
        .find_map(|text| Facts::parse(text.lines().next()?));
    match (header, message.parts.last()) {
        (Some(facts), _) => {
            Text::join(facts.alias.into_iter().chain([facts.name.unwrap_or(&facts.user_id)]), " ")
        }
        (None, Some(part))
            if matches!(part.kind, PartKind::Call { .. } | PartKind::Result { .. }) =>
        {
            describe(part, "", false).0
        }
        _ => shown(&message.role),
    }
}

/// Every block in the order that providers cache. `extra` holds those that are no part of the
/// body's own lists; each goes before the messages of its area, but after a summary.
pub fn request_blocks(body: &Body, extra: Vec<Block>) -> Vec<Block> {
    let mut blocks: Vec<Block> = body.tools.iter().map(|tool| tool.block.clone()).collect();
    let mut messages = body
        .messages
        .iter()
        .flat_map(|message| &message.parts)
        .map(|part| part.block.clone())
        .peekable();
    blocks.extend(
        messages
            .next_if(|block| block.text.starts_with(crate::project::history::load::SUMMARY_LABEL)),
    );
    blocks.extend(extra);
    blocks.extend(messages);
    blocks.sort_by_key(|block| block.area);
    let mut seen: HashMap<String, usize> = HashMap::new();
    for block in &mut blocks {
        let repeats = seen.entry(block.id.clone()).and_modify(|n| *n += 1).or_insert(1);
        if *repeats > 1 {
            block.id = format!("{}~{repeats}", block.id);
        }
    }
    blocks
}
