//! Media in a release that stores none. An item that the model accepts is sent during its turn and
//! leaves no sign; one that it refuses leaves a note, which the row may join to the message.

use crate::model::{Content, Mark, MarkKind, Message, TextBlock};
use crate::text::tr;
use regex::Regex;
use std::sync::LazyLock;

const NOTE_START: &str = "[Media ";

static NOTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[Media [a-z]+:[a-z_]+: [a-z]+(?:; .*)?\]$").expect("a fixed pattern")
});

/// The message, and each note that ends it. Some providers' packages join them with no space.
pub fn split_notes(text: &str) -> (&str, Vec<&str>) {
    let mut message = text;
    let mut notes = Vec::new();
    for start in crate::js::marker_starts(text, NOTE_START).rev() {
        if !NOTE.is_match(&message[start..]) {
            break;
        }
        notes.insert(0, &message[start..]);
        message = message[..start].strip_suffix(' ').unwrap_or(&message[..start]);
    }
    (message, notes)
}

pub fn is_note(text: &str) -> bool {
    NOTE.is_match(text)
}

/// During its turn a message is sent with each note as a text of its own.
pub fn part_notes(message: &mut Message) {
    let [Content::Text(stored)] = &message.content[..] else { return };
    let (words, notes) = split_notes(&stored.text);
    if notes.is_empty() {
        return;
    }
    let label = tr!(
        "sent as a part of its own; the row joins it to the message",
        "发送时是单独的一段；记录中与消息连在一起"
    );
    let note = |text: &str| {
        let marks = vec![Mark::new(MarkKind::Unstored, label.clone())];
        Content::Text(TextBlock { marks, ..TextBlock::plain(text) })
    };
    let mut content = vec![Content::Text(TextBlock::plain(words))];
    content.extend(notes.into_iter().map(note));
    message.content = content;
}

#[test]
fn only_notes_at_the_end_are_parted() {
    let notes =
        ["[Media unsupported:provider_input: file; a [1].pdf]", "[Media failed:no_way: image]"];
    for gap in [" ", ""] {
        assert_eq!(split_notes(&["看", notes[0], notes[1]].join(gap)), ("看", notes.into()));
    }
    for text in ["[Media failed:no_way: image] 看", "看 [Media player]"] {
        assert_eq!(split_notes(text), (text, vec![]));
    }
}
