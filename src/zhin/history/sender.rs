//! The `[sender:…]` prefix that a group's user messages gain once they are history.

use super::is_user;
use crate::js;
use crate::model::{Actor, Content, Mark, MarkKind, Message, TextBlock, without_sender_prefix};
use crate::text::tr;

const LONGEST_NAME: usize = 64;

pub fn prefix_senders(history: &mut [Message]) {
    for message in history.iter_mut().filter(|message| is_user(message)) {
        let meta = message.meta.clone();
        let mut senders = meta.actor.iter().chain(&meta.extra_sender);
        let Some(prefix) = senders.find_map(sender_prefix) else { continue };
        let texts: Vec<&str> = message.texts().map(|block| &*block.text).collect();
        let stored = texts.join(" ");
        // Zhin takes an earlier prefix off in two places.
        let words = without_sender_prefix(without_sender_prefix(js::trim(&stored)));
        let label = tr!("sender prefix added in the history", "进入历史后加上了发送者前缀");
        let help = tr!(
            "This message was first sent without the prefix. Adding it changes the previous turn, so a group's cache ends where that turn began.",
            "这条消息最初发送时没有该前缀。加上前缀会改变上一轮的内容，所以群聊的缓存只能命中到那一轮开始之处。"
        );
        let mut block = TextBlock::plain(&format!("{prefix} {words}"));
        block.marks.push(Mark::new(MarkKind::Prefixed, label).at(0..prefix.len()).help(help));
        message.content = vec![Content::Text(block)];
    }
}

/// `None` outside groups and channels.
pub fn sender_prefix(sender: &Actor) -> Option<String> {
    if !matches!(sender.scope.as_deref(), Some("group" | "channel")) {
        return None;
    }
    let id = or_unknown(&sender.id);
    let name = js::head(
        &with_underscores(or_unknown(sender.name.as_deref().unwrap_or_default())),
        LONGEST_NAME,
    );
    let roles: Vec<&str> =
        sender.roles.iter().map(String::as_str).filter(|role| *role != "user").collect();
    let roles = if roles.is_empty() { "user".into() } else { roles.join(",") };
    Some(format!("[sender:id={id} name={name} roles={roles}]"))
}

fn or_unknown(text: &str) -> &str {
    if js::is_blank(text) { "unknown" } else { js::trim(text) }
}

/// Each run of `]` and white space becomes one underscore.
fn with_underscores(name: &str) -> String {
    let mut out = String::with_capacity(name.len());
    let mut is_in_run = false;
    for c in name.chars() {
        let is_gap = c == ']' || js::is_space(c);
        if !is_gap {
            out.push(c);
        } else if !is_in_run {
            out.push('_');
        }
        is_in_run = is_gap;
    }
    out
}
