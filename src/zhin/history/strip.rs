//! Removing per-turn blocks from all but the last message that has them.

use super::turn_context::{CLOSE, OPEN};
use super::{Shaping, is_user};
use crate::js;
use crate::model::{Mark, MarkKind, Message, TextBlock};
use crate::text::{shown, text, tr};
use crate::zhin::prompt::catalog::TOOLS_HEADING;

const KEYS: [&str; 7] = [
    "deferred-tools",
    "deferred-catalog-summary",
    "workspace-rules",
    "active-skills",
    "quote-guidance",
    "session-guidance",
    "session-identity",
];
const KEY_PREFIXES: [&str; 3] = ["skill:", "file-memory:", "session-rules:"];

fn key(block: &TextBlock) -> Option<&str> {
    block.context_ref.as_ref().map(|context| context.key.as_str()).filter(|key| !key.is_empty())
}

pub fn is_per_turn(block: &TextBlock) -> bool {
    let by_content = || match key(block) {
        Some(key) => {
            KEYS.contains(&key) || KEY_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        }
        None => [OPEN, "[Already told the user]"]
            .iter()
            .any(|lead| js::trim_start(&block.text).starts_with(lead)),
    };
    !block.user_input && (block.per_turn || by_content())
}

/// The member's words after an envelope, if the text is one.
pub fn after_envelope(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix(OPEN)?.split_once(CLOSE)?;
    let spaces = &rest[..rest.len() - js::trim_start(rest).len()];
    Some(&rest[spaces.rfind('\n').map_or(0, |newline| newline + 1)..])
}

pub fn strip_per_turn_blocks(mut messages: Vec<Message>, shaping: Shaping) -> Vec<Message> {
    let has_any = |message: &Message| {
        is_user(message)
            && message
                .texts()
                .any(|block| is_per_turn(block) || after_envelope(&block.text).is_some())
    };
    let last = messages.iter().rposition(has_any).unwrap_or(0);
    for message in &mut messages[..last] {
        strip_message(message, shaping.annotate);
    }
    messages
}

pub fn strip_message(message: &mut Message, annotate: bool) {
    if !is_user(message) {
        return;
    }
    let Message { content, marks, .. } = message;
    content.retain_mut(|block| {
        let Some(block) = block.as_text_mut().filter(|block| is_per_turn(block)) else {
            return true;
        };
        let stored = block.text.clone();
        let words = after_envelope(&stored).filter(|words| block.is_body() && !js::is_blank(words));
        if annotate && !stored.is_empty() {
            let kind = key(block).map_or(text!("turn context"), shown);
            let label =
                tr!("per-turn block stripped: {kind}", "已去除单轮上下文：{kind}", kind = kind);
            let lost = &stored[..stored.len() - words.map_or(0, str::len)];
            marks.push(Mark::new(MarkKind::Stripped, label).lost(lost));
        }
        words.map(|words| block.set_text(words)).is_some()
    });
}

/// The key in a per-turn block's first line.
pub fn context_key(text: &str) -> Option<&str> {
    let first_line = text.trim_start_matches('\n').lines().next()?;
    first_line.strip_prefix("[Context source: ")?.strip_suffix(']')
}

pub fn is_tool_index(text: &str) -> bool {
    context_key(text) == Some("deferred-tools")
        || text.trim_start_matches('\n').starts_with(TOOLS_HEADING)
}

pub fn is_turn_catalog(text: &str) -> bool {
    context_key(text) == Some("turn-capabilities")
}

pub fn is_own_context_key(key: &str) -> bool {
    KEYS.contains(&key)
        || ["turn-capabilities", "pre-fetched-data", "approval-policy-change"].contains(&key)
}
