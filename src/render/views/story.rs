//! A turn as the chat saw it.

use super::{clock_time, money};
use crate::analysis::story::Story;
use crate::render::doc::{Doc, Line, Tone, line};
use crate::text::{excerpt, shown, text, tr};

const LONGEST_EXCERPT: usize = 200;

pub fn question(story: &Story) -> Line {
    let sender = story.sender.as_ref().map(|name| text!("{name}: ", name = name));
    line(Tone::Dim, text!("{time} ", time = clock_time(story.started_at, &story.zone)))
        .add(Tone::Key, sender.unwrap_or_default())
        .add(Tone::Plain, excerpt(&story.question, LONGEST_EXCERPT))
}

pub fn reply(story: &Story) -> Option<Line> {
    Some(line(Tone::Dim, "→ ").add(Tone::Plain, excerpt(story.reply.as_ref()?, LONGEST_EXCERPT)))
}

/// Nothing for a turn that was never answered.
pub fn size(story: &Story) -> Line {
    if story.tally.calls == 0 {
        return Line::default();
    }
    let mut size =
        money::tally_line(&story.tally, Some(&story.pricing).filter(|_| story.is_priced));
    size.spans.insert(0, crate::render::doc::span(Tone::Dim, shown(tr!("turn: ", "本轮："))));
    size
}

pub fn whole(story: &Story) -> Doc {
    [question(story)].into_iter().chain(reply(story)).chain([size(story)]).collect()
}
