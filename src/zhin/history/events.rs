//! Turning events into text that a provider accepts.

use super::headers::Header;
use super::{Shaping, is_user};
use crate::model::{BlockSource, Content, Format, Message, Model, Role, TextBlock, local_time};
use serde_json::json;
use std::sync::Arc;

/// The role under which an event, such as a member joining, is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventForm {
    UserText,
    System,
    Developer,
}

impl EventForm {
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "none" => Some(Self::UserText),
            "system" => Some(Self::System),
            "developer" => Some(Self::Developer),
            _ => None,
        }
    }

    pub fn of(model: &Model) -> Self {
        let chosen = model.compat["midConversationSystem"].as_str().and_then(Self::parse);
        let has_developer_role = (model.reasoning || model.is_openai_reasoner())
            && model.compat["supportsDeveloperRole"] != false;
        chosen.unwrap_or(match model.format {
            Some(format) if format.is_openai() && has_developer_role => Self::Developer,
            Some(format) if format.is_openai() => Self::System,
            Some(Format::OpenAiCompatible) if !model.is_local => Self::System,
            _ => Self::UserText,
        })
    }
}

pub fn is_event(message: &Message) -> bool {
    message.role == Role::Event
}

/// Repair has already put each event after the results of any open tool calls.
pub fn render_events(
    messages: Vec<Message>,
    Shaping { event_form: form, zone, .. }: Shaping,
) -> Vec<Message> {
    let mut out: Vec<Message> = Vec::with_capacity(messages.len());
    let mut rest = messages.into_iter().peekable();
    while let Some(first) = rest.next() {
        if !is_event(&first) {
            out.push(first);
            continue;
        }
        let meta = first.meta.clone();
        let events = [first].into_iter().chain(std::iter::from_fn(|| rest.next_if(is_event)));
        let line = |event: Message| {
            format!("[state change] {}", event.meta.name.as_deref().unwrap_or_default())
        };
        let text = events.map(line).collect::<Vec<_>>().join("\n");
        let alone = |role: Role, content| {
            Message::new(
                &json!({"role": role.name(), "content": content, "timestamp": meta.timestamp}),
                meta.origin.clone(),
            )
        };
        if form != EventForm::UserText {
            out.push(alone(
                if form == EventForm::System { Role::System } else { Role::Developer },
                json!(text),
            ));
            continue;
        }
        let mut header = Header::new();
        header.field("id", &meta.event_id.clone().unwrap_or_else(|| meta.timestamp.to_string()));
        header.field("user_id", "system");
        header
            .field("time", &local_time(meta.timestamp, zone).strftime("%H:%M:%S%.3f").to_string());
        let block = Content::Text(TextBlock {
            source: BlockSource::Merged(Arc::new(meta.origin.clone())),
            ..TextBlock::plain(&format!("{}\n{text}", header.finish()))
        });
        if let Some(previous) = out.last_mut().filter(|message| is_user(message)) {
            previous.content.push(block);
        } else if let Some(next) = rest.peek_mut().filter(|message| is_user(message)) {
            next.content.insert(0, block);
        } else {
            out.push(Message { content: vec![block], ..alone(Role::User, json!([])) });
        }
    }
    out
}
