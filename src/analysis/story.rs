//! A turn as the chat saw it, and what it cost.

use super::prices::Pricing;
use super::spending::{Tally, calls_of};
use crate::rebuild::{Conditions, Projector, TurnRef, WhatIf};
use crate::zhin::reply::readable;
use jiff::tz::TimeZone;

#[derive(Clone, Debug)]
pub struct Story {
    pub started_at: i64,
    pub zone: TimeZone,
    pub sender: Option<String>,
    pub question: String,
    /// `None` if no row holds it.
    pub reply: Option<String>,
    /// By the provider's counts, without the turn's sub-agents.
    pub tally: Tally,
    pub pricing: Pricing,
    pub is_priced: bool,
}

/// `None` for the next turn. A first frame goes without prices, whose table is slow to load.
pub fn story(
    projector: &Projector,
    turn_ref: TurnRef,
    what_if: &WhatIf,
    is_priced: bool,
) -> Option<Story> {
    let conversation = &projector.conversation;
    let turn = conversation.turn(turn_ref)?;
    let sender = conversation.speaker(turn).or_else(|| turn.record.as_ref()?.sender.as_ref());
    let mut replies = conversation
        .calls_of(turn_ref)
        .filter_map(|at| conversation.reply(at))
        .map(|reply| reply.text());
    Some(Story {
        started_at: turn.started_at,
        zone: Conditions::of(projector, turn_ref.first_call(), what_if).zone,
        sender: sender.map(|actor| actor.name.clone().unwrap_or_else(|| actor.id.clone())),
        question: conversation.question(turn).into(),
        reply: replies.rfind(|text| !text.is_empty()).map(|text| readable(&text).into_owned()),
        tally: Tally::of_calls(&calls_of(projector, turn_ref, is_priced)),
        is_priced,
        pricing: Pricing::of(&projector.snapshot),
    })
}
