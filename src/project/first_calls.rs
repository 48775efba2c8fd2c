//! The window of each stored turn's first call, for a bot that never restarted.

use super::borrow::Lenders;
use super::messages::call_messages;
use super::replayer::Replayer;
use super::{Conditions, Projector, TurnRef, WhatIf};
use crate::model::{Cancel, Cancelled};
use crate::zhin::history::{Anchor, HistoryLimit, estimate_messages};

/// Sizes under Zhin's estimate.
pub struct FirstCall {
    pub history: usize,
    /// The turn's own messages, without per-turn blocks.
    pub own: usize,
    /// The window starts elsewhere than in the turn before.
    pub moved: bool,
}

/// What one turn leaves for the next.
#[derive(Default)]
struct Carried {
    anchor: Option<Anchor>,
    /// Where its first call started.
    opening: Option<Anchor>,
}

pub fn first_calls(
    projector: &Projector,
    what_if: &WhatIf,
    cancel: &Cancel,
) -> Result<Vec<FirstCall>, Cancelled> {
    let conversation = &projector.conversation;
    let conditions = Conditions::of(projector, conversation.last_turn().first_call(), what_if);
    let replayer = Replayer::new(projector, what_if, &conditions);
    let mut carried = Carried::default();
    let mut calls = Vec::new();
    for (index, _) in conversation.turns.iter().enumerate().filter(|(_, turn)| turn.is_stored()) {
        cancel.check()?;
        let own = replayer.for_turn(index);
        calls.push(match own.rules.history.limit {
            HistoryLimit::TokenWindow => windowed(own, index, &mut carried),
            HistoryLimit::Compaction(_) => compacted(own, index, &mut carried),
        });
    }
    Ok(calls)
}

fn windowed(replayer: Replayer, index: usize, carried: &mut Carried) -> FirstCall {
    let list = replayer.lazy_list(index);
    let passes = replayer.passes(index, &list);
    let windows = replayer.windows(TurnRef::Past(index), &passes, &list);
    let start = windows.of_first_call().run(&mut carried.anchor.clone());
    windows.run(&mut carried.anchor);
    let window = windows.of_first_call().last();
    let opening = window.candidates.anchor_at(start);
    let moved = match carried.opening {
        Some(_) => carried.opening != opening,
        None => start > window.candidates.head,
    };
    carried.opening = opening;
    FirstCall { history: window.cost(start), own: window.tail_cost(), moved }
}

fn compacted(replayer: Replayer, index: usize, carried: &mut Carried) -> FirstCall {
    let call = call_messages(&replayer, TurnRef::Past(index).first_call(), &Lenders::default());
    let history = call.history.cost.unwrap_or(0);
    let opening = call.messages.first().map(Anchor::of);
    let moved = carried.opening.is_some() && carried.opening != opening;
    carried.opening = opening;
    FirstCall { history, own: estimate_messages(&call.messages).saturating_sub(history), moved }
}
