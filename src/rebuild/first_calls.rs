//! The window of each stored turn's first call, for a bot that never restarted.

use super::call_ref::{CallRef, TurnRef};
use super::lenders::Lenders;
use super::marks::unsent_tokens;
use super::messages::call_messages;
use super::rebuilder::Rebuilder;
use super::replayer::Replayer;
use super::setup::CallSetup;
use super::what_if::{WhatIf, WindowStart};
use crate::model::{Cancel, Cancelled, Message, Role, Switch};
use crate::zhin::history::{Anchor, HistoryLimit, estimate_messages, strip};
use crate::zhin::turns::Turn;
use std::collections::HashMap;

/// Sizes under Zhin's estimate.
pub struct FirstCall {
    pub turn: TurnRef,
    /// How many messages the history has.
    pub messages: usize,
    /// Without what the window counts and no provider gets.
    pub history: usize,
    /// The turns in the window, and the time from the first of them to this one.
    pub turns_remembered: usize,
    pub millis_remembered: i64,
    /// The turn's own messages, without per-turn blocks.
    pub own: usize,
    /// The window starts elsewhere than in the turn before.
    pub moved: bool,
    /// By how much each later call's messages exceed this one's, by its number. It is empty where
    /// the turn's own rows tell that.
    pub growth: HashMap<usize, isize>,
}

/// What one turn leaves for the next.
#[derive(Default)]
struct Carried {
    anchor: Option<Anchor>,
    /// Where its first call started.
    opening: Option<Anchor>,
    /// The turns so far that are on the session's branch.
    turns: Vec<EarlierTurn>,
}

struct EarlierTurn {
    last_row: i64,
    started_at: i64,
    /// What it and the turns before it hold that is not sent.
    unsent_so_far: usize,
}

impl Carried {
    /// The call whose window starts at `opening`, and costs `cost`.
    fn first_call(&self, turn: &Turn, opening: Option<i64>, cost: usize) -> FirstCall {
        let first =
            self.turns.partition_point(|earlier| opening.is_none_or(|row| earlier.last_row < row));
        let unsent_before =
            |place: usize| self.turns[..place].last().map_or(0, |earlier| earlier.unsent_so_far);
        FirstCall {
            turn: TurnRef::Next,
            messages: 0,
            history: cost.saturating_sub(unsent_before(self.turns.len()) - unsent_before(first)),
            turns_remembered: self.turns.len() - first,
            millis_remembered: self
                .turns
                .get(first)
                .map_or(0, |earlier| turn.started_at - earlier.started_at),
            own: 0,
            moved: false,
            growth: HashMap::new(),
        }
    }

    fn add(&mut self, replayer: Replayer, index: usize) {
        let conversation = &replayer.rebuilder.conversation;
        let turn = &conversation.turns[index];
        let ids = turn.rows.iter().map(|&row| conversation.session.rows[row].id);
        let unsent_so_far = unsent_in(replayer, index)
            + self.turns.last().map_or(0, |earlier| earlier.unsent_so_far);
        self.turns.push(EarlierTurn {
            last_row: ids.max().unwrap_or_default(),
            started_at: turn.started_at,
            unsent_so_far,
        });
    }
}

/// What the window counts of a turn, and no provider gets.
fn unsent_in(replayer: Replayer, index: usize) -> usize {
    let key = (index, replayer.rules.name);
    if let Some((model, tokens)) = replayer.memory().unsent.get(&key)
        && model == replayer.model
    {
        return *tokens;
    }
    let conversation = &replayer.rebuilder.conversation;
    let ids = conversation.turns[index].rows.iter().map(|&row| conversation.session.rows[row].id);
    let messages = ids.filter_map(|id| conversation.rows.message_with_id(id));
    let unsent = |message| unsent_tokens(message, replayer.model, replayer.rules);
    let tokens = messages.map(unsent).sum();
    replayer.memory().unsent.insert(key, (replayer.model.clone(), tokens));
    tokens
}

pub fn first_calls(
    rebuilder: &Rebuilder,
    what_if: &WhatIf,
    cancel: &Cancel,
) -> Result<Vec<FirstCall>, Cancelled> {
    let conversation = &rebuilder.conversation;
    let setup = CallSetup::of(rebuilder, conversation.last_turn().first_call(), what_if);
    let replayer = Replayer::new(rebuilder, what_if, &setup);
    let mut carried = Carried::default();
    let mut calls = Vec::new();
    for (index, turn) in conversation.turns.iter().enumerate().filter(|(_, turn)| turn.is_stored())
    {
        cancel.check()?;
        let own = replayer.for_turn(index);
        let call = match own.rules.history.limit {
            HistoryLimit::TokenWindow => windowed(own, index, &mut carried),
            HistoryLimit::Compaction(_) => compacted(own, index, &mut carried),
        };
        calls.push(FirstCall { growth: growth(own, index), ..call });
        if !turn.abandoned {
            carried.add(own, index);
        }
    }
    Ok(calls)
}

/// Compaction can cut the list between two calls, and a message that joins a turn makes history of its start.
fn growth(replayer: Replayer, index: usize) -> HashMap<usize, isize> {
    let conversation = &replayer.rebuilder.conversation;
    let turn = &conversation.turns[index];
    let roles = turn.rows.iter().map(|&row| conversation.session.rows[row].role);
    let mut from_first_reply = roles.skip_while(|role| *role != Role::Assistant);
    let is_joined =
        from_first_reply.any(|role| !matches!(role, Role::Assistant | Role::ToolResult));
    let compacts = matches!(replayer.rules.history.limit, HistoryLimit::Compaction(_));
    if turn.calls() < 2 || !(is_joined || compacts) {
        return HashMap::new();
    }
    let what_if = WhatIf { window: Some(WindowStart::Replay), ..replayer.what_if.clone() };
    let replayer = Replayer { what_if: &what_if, ..replayer };
    let tokens = |at: CallRef| {
        estimate_messages(&call_messages(&replayer, at, &Lenders::default()).messages) as isize
    };
    let first = tokens(TurnRef::Past(index).first_call());
    let later = conversation.calls_of(TurnRef::Past(index)).skip(1);
    later.map(|at| (at.call, tokens(at) - first)).collect()
}

fn windowed(replayer: Replayer, index: usize, carried: &mut Carried) -> FirstCall {
    let list = replayer.lazy_list(index);
    let passes = replayer.passes(index, &list);
    let windows = replayer.windows(TurnRef::Past(index), &passes, &list);
    let start = windows.of_first_call().run(&mut carried.anchor.clone());
    windows.run(&mut carried.anchor);
    let window = windows.of_first_call().last();
    let mut opening = window.candidates.anchor_at(start);
    let mut moved = match carried.opening {
        Some(_) => carried.opening != opening,
        None => start > window.candidates.head,
    };
    let turn = &replayer.rebuilder.conversation.turns[index];
    let mut first_row = opening.as_ref().and_then(Anchor::row);
    let mut sent_from = start;
    if !replayer.what_if.applies(Switch::Window) {
        sent_from = window.candidates.head;
        first_row = window.candidates.anchor_at(sent_from).as_ref().and_then(Anchor::row);
        moved = carried.opening.as_ref().is_some_and(|before| before.row() != first_row);
        opening = window.candidates.anchor_at(sent_from);
    }
    let sent = window.tokens_sent(sent_from, replayer.shaping());
    let own = window.tail_cost().min(sent);
    let call = carried.first_call(turn, first_row, sent - own);
    carried.opening = opening;
    let messages = window.candidates.head + window.candidates.tail - sent_from;
    let own = own.saturating_sub(stored_per_turn_tokens(&replayer, index));
    FirstCall { turn: TurnRef::Past(index), messages, own, moved, ..call }
}

/// An older Zhin stored its per-turn blocks with the message, where a rebuild puts those that it borrows.
fn stored_per_turn_tokens(replayer: &Replayer, index: usize) -> usize {
    if !replayer.what_if.applies(Switch::Strip) {
        return 0;
    }
    let conversation = &replayer.rebuilder.conversation;
    let stored = conversation.rows.unsaved(&conversation.turns[index], 0, &|_, _| {});
    if !stored.iter().flat_map(Message::texts).any(strip::is_per_turn) {
        return 0;
    }
    let mut stripped = stored.clone();
    for message in &mut stripped {
        strip::strip_message(message, false);
    }
    let [stored, stripped] = [stored, stripped]
        .map(|messages| estimate_messages(&replayer.measuring().finish(messages)));
    stored.saturating_sub(stripped)
}

fn compacted(replayer: Replayer, index: usize, carried: &mut Carried) -> FirstCall {
    let call = call_messages(&replayer, TurnRef::Past(index).first_call(), &Lenders::default());
    let history = call.history.cost.unwrap_or(0);
    let opening = call.messages.first().map(Anchor::of);
    let moved = carried.opening.is_some() && carried.opening != opening;
    carried.opening = opening;
    let turn = &replayer.rebuilder.conversation.turns[index];
    let own = estimate_messages(&call.messages).saturating_sub(history);
    let messages = call.messages.len().saturating_sub(1);
    let first = carried.first_call(turn, call.history.first_row, history);
    FirstCall { turn: TurnRef::Past(index), messages, own, moved, ..first }
}

/// What each row of the session's branch is sent as once its turn is over, by the row's id.
pub fn sizes_as_history(rebuilder: &Rebuilder, what_if: &WhatIf) -> HashMap<i64, usize> {
    let setup = CallSetup::of(rebuilder, TurnRef::Next.first_call(), what_if);
    let replayer = Replayer::new(rebuilder, what_if, &setup);
    let mut messages = rebuilder.conversation.rows.history(None, usize::MAX, &|_, _| {}).messages;
    for step in replayer.rules.history.on_load {
        step(&mut messages);
    }
    messages.push(Message { role: Role::User, ..Message::default() });
    let mut sizes = HashMap::new();
    for message in replayer.measuring().finish(messages) {
        let Some(row) = message.meta.origin.row() else { continue };
        let unsent = unsent_tokens(&message, replayer.model, replayer.rules);
        sizes.insert(row, estimate_messages(&[message]).saturating_sub(unsent));
    }
    sizes
}
