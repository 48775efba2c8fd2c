//! A turn as the chat saw it, and what it cost.

use super::{Doc, money};
use crate::measure::{Pricing, Tally, billed_calls};
use crate::rebuild::{CallSetup, Rebuilder, TurnRef, WhatIf};
use crate::render::doc::{Line, Tone, line};
use crate::render::widgets::clock_time;
use crate::text::{excerpt, shown, text, tr};
use crate::zhin::reply::readable;
use jiff::tz::TimeZone;

#[derive(Clone, Debug)]
pub struct TurnSummary {
    pub started_at: i64,
    pub zone: TimeZone,
    pub sender: Option<String>,
    pub question: String,
    /// `None` if no row holds it.
    pub reply: Option<String>,
    /// By the provider's counts, without the turn's sub-agents.
    pub tally: Tally,
    pub pricing: Pricing,
}

/// `None` for the next turn.
pub fn story(rebuilder: &Rebuilder, turn_ref: TurnRef, what_if: &WhatIf) -> Option<TurnSummary> {
    let conversation = &rebuilder.conversation;
    let turn = conversation.turn(turn_ref)?;
    let sender = conversation.speaker(turn).or_else(|| turn.record.as_ref()?.sender.as_ref());
    let mut replies = conversation
        .calls_of(turn_ref)
        .filter_map(|at| conversation.reply(at))
        .map(|reply| reply.text());
    let mut calls = billed_calls(rebuilder, turn_ref);
    for call in &mut calls {
        call.price(&rebuilder.snapshot);
    }
    Some(TurnSummary {
        started_at: turn.started_at,
        zone: CallSetup::of(rebuilder, turn_ref.first_call(), what_if).zone,
        sender: sender.map(|actor| actor.name.clone().unwrap_or_else(|| actor.id.clone())),
        question: conversation.question(turn).into(),
        reply: replies.rfind(|text| !text.is_empty()).map(|text| readable(&text).into_owned()),
        tally: Tally { turns: 1, ..Tally::of(&calls) },
        pricing: Pricing::of(&rebuilder.snapshot),
    })
}

const LONGEST_EXCERPT: usize = 200;

pub fn question(story: &TurnSummary) -> Line {
    let sender = story.sender.as_ref().map(|name| text!("{name}: ", name = name));
    line(Tone::Dim, text!("{time} ", time = clock_time(story.started_at, &story.zone)))
        .add(Tone::Key, sender.unwrap_or_default())
        .add(Tone::Plain, excerpt(&story.question, LONGEST_EXCERPT))
}

pub fn reply(story: &TurnSummary) -> Option<Line> {
    Some(line(Tone::Dim, "→ ").add(Tone::Plain, excerpt(story.reply.as_ref()?, LONGEST_EXCERPT)))
}

/// Nothing for a turn that was never answered.
pub fn size(story: &TurnSummary) -> Line {
    if story.tally.calls == 0 {
        return Line::default();
    }
    let mut size = money::tally_line(&story.tally, Some(&story.pricing));
    size.spans.insert(0, crate::render::doc::span(Tone::Dim, shown(tr!("turn: ", "本轮："))));
    size
}

pub fn whole(story: &TurnSummary) -> Doc {
    [question(story)].into_iter().chain(reply(story)).chain([size(story)]).collect()
}
