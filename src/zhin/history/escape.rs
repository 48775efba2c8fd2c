//! Defusing host markers that a member typed.

use super::{Shaping, is_user};
use crate::model::{Mark, MarkKind, Message};
use crate::text::tr;

const MARKERS: [&str; 5] =
    ["[Runtime context", "[Context source:", "[Turn context]", "[/Turn context]", "[Host context]"];

/// `None` when there is nothing to escape.
pub fn escaped(text: &str) -> Option<String> {
    let is_marker = |at: usize| MARKERS.iter().any(|marker| text[at..].starts_with(marker));
    memchr::memchr_iter(b'[', text.as_bytes()).any(is_marker).then(|| {
        text.char_indices()
            .map(|(at, c)| if c == '[' && is_marker(at) { '［' } else { c })
            .collect()
    })
}

pub fn escape_host_markers(
    mut messages: Vec<Message>,
    Shaping { annotate, .. }: Shaping,
) -> Vec<Message> {
    let blocks =
        messages.iter_mut().filter(|message| is_user(message)).flat_map(Message::texts_mut);
    for block in blocks.filter(|block| block.is_body()) {
        let Some(text) = escaped(&block.text) else { continue };
        if annotate {
            let label =
                tr!("a host marker in a member's text is escaped", "成员文本中的宿主标记已被转义");
            block.marks.push(Mark::new(MarkKind::Escaped, label).stored(&*block.text));
        }
        block.set_text(&text);
    }
    messages
}
