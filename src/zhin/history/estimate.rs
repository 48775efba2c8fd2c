//! Zhin's token estimate of messages.

use crate::model::{Content, Message, Role, estimate_text};

pub const MESSAGE_TOKENS: usize = 4;
pub const MEDIA_TOKENS: usize = 2_000;

pub fn estimate_messages(messages: &[Message]) -> usize {
    messages.iter().map(estimate_message).sum()
}

fn estimate_message(message: &Message) -> usize {
    let meta = &message.meta;
    let blocks = || message.content.iter().map(estimate_block).sum::<usize>();
    MESSAGE_TOKENS
        + match message.role {
            Role::User => blocks() + MEDIA_TOKENS * meta.media.len(),
            Role::Assistant => blocks(),
            Role::ToolResult => {
                let id = meta.tool_call_id.as_deref().unwrap_or_default();
                blocks() + estimate_text(&[&meta.tool_name, ":", id].concat())
            }
            _ => estimate_text(&meta.json),
        }
}

pub fn estimate_block(block: &Content) -> usize {
    match block {
        Content::Text(block) => block.text.tokens(),
        Content::Thinking { text, .. } => text.tokens(),
        Content::Call(call) => call.counted.tokens(),
        Content::Other(block) => {
            let is_media =
                matches!(block["type"].as_str(), Some("image" | "audio" | "video" | "file"));
            if is_media { MEDIA_TOKENS } else { 0 }
        }
    }
}
