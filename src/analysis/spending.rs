//! Every billed call, from traces, captures, stored rows and the usage tables, each counted once.

use super::prices;
use super::span::Span;
use crate::model::{Cost, LoggedTurn, ProviderCount, Snapshot};
use crate::rebuild::{CallFacts, Conversation, Projector, TurnRef};
use crate::text::Text;
use std::collections::HashMap;

/// A row is stamped with its message's time, which is a little before its turn begins.
const ROW_LEAD: i64 = 5_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub turns: usize,
    pub calls: usize,
    /// The calls that the provider gave no count for.
    pub uncounted: usize,
    pub input: usize,
    pub cached: usize,
    pub output: usize,
    pub cost: Cost,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.turns += other.turns;
        self.calls += other.calls;
        self.uncounted += other.uncounted;
        self.input += other.input;
        self.cached += other.cached;
        self.output += other.output;
        self.cost += other.cost;
    }
}

impl Tally {
    /// By cost, and by input where that is equal or unknown.
    pub fn dearer_first(&self, other: &Self) -> std::cmp::Ordering {
        other.cost.known().total_cmp(&self.cost.known()).then(other.input.cmp(&self.input))
    }

    pub fn of_calls(calls: &[SpentCall]) -> Self {
        let mut tally = Self::default();
        for call in calls {
            tally += call.tally;
        }
        tally
    }
}

#[derive(Clone, Debug)]
pub struct SpentCall {
    pub model: String,
    pub tally: Tally,
}

impl SpentCall {
    fn new(
        snapshot: &Snapshot,
        facts: &CallFacts,
        count: Option<ProviderCount>,
        is_priced: bool,
    ) -> Self {
        let cost = count
            .filter(|_| is_priced)
            .map_or(Cost::of(None), |count| prices::cost(snapshot, facts, count));
        let tally = match count {
            Some(count) => Tally {
                calls: 1,
                input: count.input,
                cached: count.cached.unwrap_or(0),
                output: count.output.unwrap_or(0),
                cost,
                ..Tally::default()
            },
            None => Tally { calls: 1, uncounted: 1, cost, ..Tally::default() },
        };
        Self { model: prices::model_of(snapshot, facts).unwrap_or("unknown").into(), tally }
    }
}

/// Where a turn can be opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TurnPlace {
    pub session: String,
    pub turn_id: String,
}

#[derive(Clone, Debug)]
pub struct SpentTurn {
    pub id: String,
    pub session_key: String,
    /// `None` if only the usage tables still know it.
    pub place: Option<TurnPlace>,
    /// The turn that it ran under, for a sub-agent's.
    parent: Option<String>,
    /// A request for a summary is billed, but is no turn.
    is_side_call: bool,
    pub started_at: i64,
    pub opening: Text,
    pub calls: Vec<SpentCall>,
}

impl SpentTurn {
    pub fn tally(&self) -> Tally {
        Tally {
            turns: usize::from(self.parent.is_none() && !self.is_side_call),
            ..Tally::of_calls(&self.calls)
        }
    }

    fn counted_calls(&self) -> usize {
        self.calls.iter().filter(|call| call.tally.uncounted == 0).count()
    }
}

/// A call that failed without a count is taken to be free.
pub fn calls_of(projector: &Projector, turn: TurnRef, is_priced: bool) -> Vec<SpentCall> {
    let conversation = &projector.conversation;
    let mut calls = Vec::new();
    for at in conversation.calls_of(turn) {
        let facts = conversation.facts(at);
        let count = conversation.provider_count(at);
        if conversation.is_billed(at) {
            calls.push(SpentCall::new(&projector.snapshot, &facts, count, is_priced));
        }
    }
    calls
}

fn parent_in_id(id: &str) -> Option<String> {
    let at = [":subagent:", ":actor:"].iter().filter_map(|word| id.find(word)).min()?;
    Some(id[..at].into())
}

pub fn place_of(conversation: &Conversation, turn: TurnRef) -> TurnPlace {
    TurnPlace {
        session: conversation.session.info.handle().into(),
        turn_id: conversation.turn_id(turn).into(),
    }
}

pub fn turns_of(projector: &Projector, span: &Span) -> Vec<SpentTurn> {
    let conversation = &projector.conversation;
    let mut turns = Vec::new();
    for (turn_ref, turn) in conversation.past_turns() {
        // The rows of a turn just outside may be those of a logged turn just inside.
        if turn.started_at + super::span::DAY < span.previous_since {
            continue;
        }
        turns.push(SpentTurn {
            id: turn.id.clone(),
            session_key: conversation.session.info.key.clone(),
            place: Some(place_of(conversation, turn_ref)),
            parent: parent_in_id(&turn.id).or_else(|| turn.record.as_ref()?.parent.clone()),
            is_side_call: turn.is_side_call(),
            started_at: turn.started_at,
            opening: conversation.opening_words(turn),
            calls: calls_of(projector, turn_ref, true),
        });
    }
    turns
}

fn from_table(turn: &LoggedTurn, snapshot: &Snapshot) -> SpentTurn {
    let calls = turn.calls.iter().map(|call| {
        let facts = CallFacts {
            sent_at: call.ended_at.or(Some(turn.started_at)),
            model: call.model.clone(),
            service: call.service.clone(),
            ..CallFacts::default()
        };
        SpentCall::new(snapshot, &facts, call.count, true)
    });
    SpentTurn {
        id: turn.id.clone(),
        session_key: turn.session.key.clone(),
        place: None,
        parent: parent_in_id(&turn.id),
        is_side_call: false,
        started_at: turn.started_at,
        opening: Text::default(),
        calls: calls.collect(),
    }
}

/// One for each id, with the calls of its sub-agents. Of two with one id, the fuller stands.
fn by_id(turns: impl IntoIterator<Item = SpentTurn>) -> HashMap<String, SpentTurn> {
    let mut all: HashMap<String, SpentTurn> = HashMap::new();
    for turn in turns {
        if all.get(&turn.id).is_none_or(|known| known.counted_calls() < turn.counted_calls()) {
            all.insert(turn.id.clone(), turn);
        }
    }
    let mut nested: Vec<SpentTurn> =
        all.extract_if(|_, turn| turn.parent.is_some()).map(|(_, turn)| turn).collect();
    nested.sort_by(|a, b| a.id.cmp(&b.id));
    for turn in nested {
        match turn.parent.as_ref().and_then(|parent| all.get_mut(parent)) {
            Some(parent) => parent.calls.extend(turn.calls),
            None => _ = all.insert(turn.id.clone(), turn),
        }
    }
    all
}

/// In order of time. Where the tables and a session both have a turn, the one with more calls stands.
pub fn join(known: Vec<SpentTurn>, logged: &[LoggedTurn], snapshot: &Snapshot) -> Vec<SpentTurn> {
    let mut turns = by_id(known);
    let mut without_id: HashMap<&str, Vec<(i64, &str)>> = HashMap::new();
    for turn in turns.values().filter(|turn| turn.id.starts_with("row:")) {
        without_id.entry(&turn.session_key).or_default().push((turn.started_at, &turn.id));
    }
    let mut from_tables = Vec::new();
    for entry in logged {
        let mut turn = from_table(entry, snapshot);
        if !turns.contains_key(&turn.id)
            && turn.parent.is_none()
            && let Some(candidates) = without_id.get_mut(entry.session.key.as_str())
        {
            let is_in_time = |place: &usize| {
                (entry.started_at - ROW_LEAD..=entry.ended_at.max(entry.started_at))
                    .contains(&candidates[*place].0)
            };
            if let Some(place) = (0..candidates.len())
                .filter(is_in_time)
                .min_by_key(|&place| candidates[place].0.abs_diff(entry.started_at))
            {
                turn.id = candidates.swap_remove(place).1.into();
            }
        }
        from_tables.push(turn);
    }
    for (id, turn) in by_id(from_tables) {
        match turns.get_mut(&id) {
            Some(known) if known.counted_calls() < turn.counted_calls() => known.calls = turn.calls,
            Some(_) => {}
            None => _ = turns.insert(id, turn),
        }
    }
    let mut turns: Vec<SpentTurn> = turns.into_values().collect();
    turns.sort_by(|a, b| (a.started_at, &a.id).cmp(&(b.started_at, &b.id)));
    turns
}
