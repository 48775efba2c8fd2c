//! Leaving long base64 runs out of the assistant's text.

use super::Shaping;
use crate::model::{Mark, MarkKind, Message, Role};
use crate::say::tr;
use regex::{Captures, Regex};
use std::sync::LazyLock;

const SHORTEST_RUN: usize = 2_048;
const LONGEST_PREFIX: usize = 160;

static RUN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(data:([A-Za-z0-9.+/-]+);base64,)?([A-Za-z0-9+/_-]+={0,2})")
        .expect("a fixed pattern")
});

pub fn omit_inline_binary(mut messages: Vec<Message>, _: Shaping) -> Vec<Message> {
    let replies = messages.iter_mut().filter(|message| message.role == Role::Assistant);
    for block in
        replies.flat_map(Message::texts_mut).filter(|block| block.text.len() >= SHORTEST_RUN)
    {
        let mut marks = Vec::new();
        let text = RUN.replace_all(&block.text, |found: &Captures| {
            let length = found[3].len();
            if length < SHORTEST_RUN {
                return found[0].to_owned();
            }
            let label = tr!(
                "base64 data left out: {n} characters",
                "已省略 base64 数据：{n} 个字符",
                n = length
            );
            marks.push(Mark::new(MarkKind::Cut, label).lost(&found[3]));
            let (kept, kind) = match found.get(1).map(|prefix| prefix.as_str()) {
                Some(prefix) if prefix.len() <= LONGEST_PREFIX => {
                    ("", format!("内嵌 {}", &found[2]))
                }
                prefix => (prefix.unwrap_or_default(), "base64".into()),
            };
            format!("{kept}[已省略 {kind} 数据（{length} 字符），未提供给模型]")
        });
        let text = text.into_owned();
        block.set_text(&text);
        block.marks.append(&mut marks);
    }
    messages
}
