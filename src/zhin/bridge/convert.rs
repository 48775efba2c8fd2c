//! Zhin's messages as SDK messages, each part with the place that it came from.

use super::{BridgeRules, ReplyPart};
use crate::model::{
    Block, BlockId, BlockSource, CallScope, Content, Group, Known, Mark, MarkKind, MediaSource,
    Message, Model, Origin, Part, PartKind, Role, SdkMessage, SdkRole, Segment, TextBlock,
    UnknownPart, is_runtime_marker, without_sender_prefix,
};
use crate::text::{Text, shown, text, tr};
use crate::zhin::history::covered::EVENTS_LABEL;
use crate::zhin::history::facts::SenderFacts;
use crate::zhin::history::{MEDIA_TOKENS, estimate_block, is_user, last_turn_start};
use serde_json::Value;

pub fn convert(messages: &[Message], model: &Model, rules: &BridgeRules) -> Vec<SdkMessage> {
    let turn_start = last_turn_start(messages, is_user);
    let mut converted = Vec::with_capacity(messages.len());
    for (index, message) in messages.iter().enumerate() {
        let mut sent = convert_message(message, index, model, rules);
        let is_own = index >= turn_start && message.meta.state_scope.is_none();
        if rules.scopes_thinking && !is_own && is_of_another_scope(message, &model.scope) {
            drop_provider_state(&mut sent);
        }
        converted.push(sent);
    }
    converted
}

fn is_of_another_scope(message: &Message, scope: &CallScope) -> bool {
    match scope {
        _ if message.role != Role::Assistant => false,
        CallScope::Stamped(own) => message.meta.state_scope.as_ref() != Some(own),
        CallScope::New => true,
        CallScope::Ignored => false,
    }
}

fn drop_provider_state(reply: &mut SdkMessage) {
    for part in &mut reply.parts {
        part.options = None;
        if part.is_reasoning() {
            part.withhold(tr!(
                "thinking from another model or account is not sent",
                "来自其他模型或账号的思考内容不会发送"
            ));
        }
    }
}

fn convert_message(
    message: &Message,
    index: usize,
    model: &Model,
    rules: &BridgeRules,
) -> SdkMessage {
    let origin = message.meta.origin.clone();
    let id = match origin {
        Origin::Row(id) => BlockId::Row(id),
        Origin::Summary => BlockId::Summary(message.meta.timestamp),
        _ => BlockId::Message(index),
    };
    let template = Block {
        group: Some(Group { id, title: message_title(message) }),
        origin,
        ..Block::default()
    };
    let (role, mut parts) = match message.role {
        Role::User => (SdkRole::User, user_parts(message, &template, model)),
        Role::Assistant => {
            (SdkRole::Assistant, assistant_parts(message, &template, rules.reply_order))
        }
        Role::ToolResult => (SdkRole::Tool, vec![result_part(message, &template)]),
        role => {
            let block =
                Block { counted: Some(vec![message.meta.json.to_string()]), ..template.clone() };
            (
                role.name().parse().unwrap_or_default(),
                vec![Part::new(PartKind::Text(message.text()), block)],
            )
        }
    };
    let plain =
        message.role != Role::Assistant && matches!(&parts[..], [only] if only.text().is_some());
    if parts.is_empty() {
        parts.push(Part::new(PartKind::Unsent, template));
    }
    parts[0].block.marks.splice(0..0, message.marks.iter().cloned());
    parts[0].block.marks.extend(message.content.iter().filter_map(unconverted));
    SdkMessage { role, parts, plain, unwritten: !message.is_sent(), cache_marker: false }
}

/// The bridge passes on no block of a message's content but text, thinking and calls.
fn unconverted(content: &Content) -> Option<Mark> {
    let Content::Other(block) = content else { return None };
    let label = tr!(
        "a block of type {kind} is not sent",
        "类型为 {kind} 的内容块不会发送",
        kind = block["type"].as_str().unwrap_or_default()
    );
    Some(Mark { tokens: Some(estimate_block(content)), ..Mark::unsent(label) })
}

fn message_title(message: &Message) -> Text {
    let facts = SenderFacts::of(message.role, &message.meta);
    let who = match (message.role, facts) {
        _ if message.is_unwritten() => tr!("next message", "下一条消息"),
        _ if message.meta.origin == Origin::Summary => tr!("summary", "摘要"),
        _ if is_background(message) => tr!("background chat", "背景消息"),
        (Role::ToolResult, _) => text!("← {name}", name = message.meta.tool_name),
        (Role::Assistant, _) if message.calls().next().is_some() => {
            text!("→ {name}", name = Text::join(message.calls().map(|call| &call.name), ", "))
        }
        (_, Some(facts)) => shown(facts.name.unwrap_or(&facts.user_id)),
        (role, None) => Text::own(role.name()),
    };
    match &message.alias {
        Some(alias) => text!("m{n} {who}", n = alias.number as i64, who = who),
        None => who,
    }
}

fn is_background(message: &Message) -> bool {
    let opens_events =
        |block: &TextBlock| without_sender_prefix(&block.text).starts_with(EVENTS_LABEL);
    !message.meta.background.is_empty()
        || (message.meta.actor.is_none() && message.texts().next().is_some_and(opens_events))
}

fn text_part(text: &TextBlock, template: &Block) -> Part {
    let mut block = Block { marks: text.marks.clone(), ..template.clone() };
    match &text.source {
        BlockSource::Message => {}
        BlockSource::Merged(origin) => {
            block.origin = (**origin).clone();
            block.title = tr!("state change", "状态变化");
        }
        BlockSource::Borrowed(origin) => {
            block.origin = (**origin).clone();
            block.known = Known::Borrowed;
        }
        BlockSource::Unknown(part) => {
            return Part::new(PartKind::Unsent, unknown_block(*part, block));
        }
    }
    Part {
        options: text.provider_options.as_deref().cloned(),
        ..Part::new(PartKind::Text(text.text.to_string()), block)
    }
}

fn unknown_block(part: UnknownPart, mut known: Block) -> Block {
    let (title, segment) = match part {
        UnknownPart::NextMessage => (tr!("message", "消息"), Segment::User),
        UnknownPart::TurnContext => (tr!("per-turn context", "单轮上下文"), Segment::User),
        UnknownPart::ToolIndex => (tr!("tool index", "工具索引"), Segment::ToolIndex),
    };
    let mut block =
        Block { segment, group: known.group, ..Block::unknown(BlockId::Unset, title, None) };
    if part == UnknownPart::NextMessage {
        let help = tr!("Press m to type one, or pass --draft.", "按 m 输入一条，或使用 --draft。");
        block.marks = vec![
            Mark::new(MarkKind::Unknown, tr!("unknown: not written yet", "未知：还没有人写"))
                .help(help),
        ];
    }
    block.marks.append(&mut known.marks);
    block
}

fn user_parts(message: &Message, template: &Block, model: &Model) -> Vec<Part> {
    let texts: Vec<&TextBlock> = message.texts().collect();
    let opens_tail = |text: &&TextBlock| {
        text.per_turn
            && (is_runtime_marker(&text.text) || matches!(text.source, BlockSource::Unknown(_)))
    };
    let (body, tail) = texts.split_at(texts.iter().position(opens_tail).unwrap_or(texts.len()));
    let mut parts: Vec<Part> = body.iter().map(|text| text_part(text, template)).collect();
    let (files, placeholders): (Vec<_>, Vec<_>) = message
        .meta
        .media
        .iter()
        .map(|item| media_part(item, template, model))
        .partition(|part| part.text().is_none());
    for part in &message.meta.recorded_media {
        let block = Block { group: template.group.clone(), ..part.block.clone() };
        parts.push(Part { block, ..part.clone() });
    }
    parts.extend(files.into_iter().chain(placeholders));
    for text in tail {
        let after_newline = parts
            .iter()
            .rfind(|part| part.kind != PartKind::Unsent)
            .and_then(Part::text)
            .is_some_and(|text| text.ends_with('\n'));
        let mut part = text_part(text, template);
        if let PartKind::Text(sent) = &mut part.kind {
            if !after_newline && !sent.starts_with('\n') {
                sent.insert(0, '\n');
                for mark in part.block.marks.iter_mut() {
                    mark.shift(1);
                }
            }
            if !sent.ends_with('\n') {
                sent.push('\n');
            }
            part.block.counted = Some(vec![text.text.to_string()]);
        }
        parts.push(part);
    }
    parts
}

fn media_part(item: &Value, template: &Block, model: &Model) -> Part {
    let kind = item["type"].as_str().unwrap_or("file");
    let media = &item["data"]["media"];
    let value = media["value"].as_str().unwrap_or_default().to_owned();
    let is_accepted = model.input.iter().any(|input| input == kind);
    let source = match media["kind"].as_str() {
        Some("url") if is_accepted => Some(MediaSource::Url(value)),
        Some("base64") if is_accepted => Some(MediaSource::Base64(value)),
        Some("omitted") => Some(MediaSource::Omitted),
        _ => None,
    };
    let default_label = match kind {
        "image" => "图片",
        "audio" => "音频",
        "video" => "视频",
        _ => "文件",
    };
    let label = [&item["data"]["alt"], &media["file_name"]]
        .into_iter()
        .filter_map(Value::as_str)
        .find(|label| !label.is_empty());
    let kind = match source {
        Some(source) => PartKind::File {
            media_type: media["mime_type"].as_str().unwrap_or(kind).into(),
            source,
        },
        None => PartKind::Text(format!(
            "[Media unavailable: {kind}; {}]",
            label.unwrap_or(default_label)
        )),
    };
    let mut part = Part::new(kind, template.clone());
    if part.text().is_some() {
        let label = tr!(
            "the media item is not sent, only this placeholder",
            "媒体内容不会发送，只发送这段占位文字"
        );
        part.block.marks.push(Mark { tokens: Some(MEDIA_TOKENS), ..Mark::unsent(label) });
    }
    part
}

fn assistant_parts(message: &Message, template: &Block, order: [ReplyPart; 3]) -> Vec<Part> {
    let part = |block: &Content| {
        let (kind, options, marks) = match block {
            Content::Text(text) => return Some(text_part(text, template)),
            Content::Thinking { text, provider_options } => {
                (PartKind::Reasoning(text.to_string()), provider_options, Vec::new())
            }
            Content::Call(call) => {
                let kind = PartKind::Call {
                    id: call.id.clone(),
                    name: call.name.clone(),
                    input: call.arguments.clone(),
                };
                (kind, &call.provider_options, call.marks.clone())
            }
            Content::Other(_) => return None,
        };
        Some(Part {
            options: options.as_deref().cloned(),
            ..Part::new(kind, Block { marks, ..template.clone() })
        })
    };
    let mut parts: Vec<Part> = message.content.iter().filter_map(part).collect();
    parts.sort_by_key(|part| {
        let kind = match part.kind {
            PartKind::Reasoning(_) => ReplyPart::Thinking,
            PartKind::Call { .. } => ReplyPart::Call,
            _ => ReplyPart::Text,
        };
        order.iter().position(|other| *other == kind)
    });
    parts
}

fn result_part(message: &Message, template: &Block) -> Part {
    let meta = &message.meta;
    let id = meta.tool_call_id.clone().unwrap_or_default();
    let name = meta.tool_name.clone();
    let mut block = template.clone();
    let mut counted = vec![format!("{name}:{id}")];
    let mut offset = 0;
    for text in message.texts() {
        block.marks.extend(text.marks.iter().cloned().map(|mut mark| {
            mark.shift(offset);
            mark
        }));
        offset += text.text.len() + 1;
        counted.push(text.text.to_string());
    }
    block.counted = Some(counted);
    let value = Some(message.text())
        .filter(|text| !text.is_empty() || !meta.is_error)
        .unwrap_or_else(|| "Error".into());
    Part::new(PartKind::Result { id, name, is_error: meta.is_error, value }, block)
}
