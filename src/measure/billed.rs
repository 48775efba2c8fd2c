//! Every billed call, from traces, captures, stored rows and the usage tables, each counted once.

use super::{CallRow, TurnInfo};
use crate::analysis::prices;
use crate::model::{Cost, LoggedTurn, Scene, Snapshot, TurnPlace};
use crate::rebuild::{CallFacts, CallRef, Conversation, Projector, TurnRef};
use crate::text::Text;
use std::collections::HashMap;
use std::sync::Arc;

/// A row is stamped with its message's time, which is a little before its turn begins.
const ROW_LEAD: i64 = 5_000;

/// A turn as one source knows it.
pub(super) struct KnownTurn {
    info: Arc<TurnInfo>,
    /// The turn that it ran under, for a sub-agent's.
    parent: Option<String>,
    calls: Vec<CallRow>,
}

impl KnownTurn {
    pub fn of(projector: &Projector, turn: TurnRef, session: usize) -> Self {
        let mut calls = billed_calls(projector, turn);
        for call in &mut calls {
            call.session = Some(session);
            call.price(&projector.snapshot);
        }
        let parent = parent_of(&projector.conversation, turn);
        Self { info: calls[0].turn.clone(), parent, calls }
    }

    fn counted_calls(&self) -> usize {
        self.calls.iter().filter(|call| call.count.is_some()).count()
    }
}

pub fn place_of(conversation: &Conversation, turn: TurnRef) -> TurnPlace {
    TurnPlace {
        session: conversation.session.info.handle().into(),
        turn_id: conversation.turn_id(turn).into(),
    }
}

fn parent_in_id(id: &str) -> Option<String> {
    let at = [":subagent:", ":actor:"].iter().filter_map(|word| id.find(word)).min()?;
    Some(id[..at].into())
}

fn parent_of(conversation: &Conversation, turn: TurnRef) -> Option<String> {
    parent_in_id(conversation.turn_id(turn)).or_else(|| conversation.record(turn)?.parent.clone())
}

/// A row for each call of a turn, and so at least one. They have no price yet, since the table is slow to load.
pub fn billed_calls(projector: &Projector, turn_ref: TurnRef) -> Vec<CallRow> {
    let conversation = &projector.conversation;
    let snapshot = &projector.snapshot;
    let turn = conversation.turn(turn_ref);
    let is_nested = parent_of(conversation, turn_ref).is_some();
    let info = Arc::new(TurnInfo {
        id: conversation.turn_id(turn_ref).into(),
        session_key: conversation.session.info.key.clone(),
        place: Some(place_of(conversation, turn_ref)),
        started_at: turn.map_or(snapshot.now, |turn| turn.started_at),
        scene: conversation.scene(turn_ref, &snapshot.workspace.config),
        opening: turn.map(|turn| conversation.opening_words(turn)).unwrap_or_default(),
        is_counted: !is_nested && turn.is_some_and(|turn| !turn.is_side_call()),
    });
    let mut rows = Vec::new();
    for at in conversation.calls_of(turn_ref) {
        let facts = with_model(conversation.facts(at), snapshot);
        let count = conversation.provider_count(at);

        rows.push(CallRow {
            turn: info.clone(),
            is_first: rows.is_empty(),
            session: None,
            is_step: !is_nested && !conversation.is_side_call(at),
            is_billed: conversation.is_billed(at),
            cost: Cost::default(),
            size: None,
            at,
            facts,
            count,
        });
    }
    rows
}

fn with_model(facts: CallFacts, snapshot: &Snapshot) -> CallFacts {
    CallFacts { model: prices::model_of(snapshot, &facts).map(Into::into), ..facts }
}

fn from_table(turn: &LoggedTurn, id: &str, snapshot: &Snapshot) -> KnownTurn {
    let parent = parent_in_id(id);
    let info = Arc::new(TurnInfo {
        id: id.into(),
        session_key: turn.session.key.clone(),
        place: None,
        started_at: turn.started_at,
        scene: Scene::default(),
        opening: Text::default(),
        is_counted: parent.is_none(),
    });
    let blank = CallRow {
        turn: info.clone(),
        is_first: true,
        session: None,
        at: TurnRef::Next.first_call(),
        facts: CallFacts::default(),
        is_step: false,
        is_billed: false,
        count: None,
        cost: Cost::default(),
        size: None,
    };
    let mut calls = Vec::new();
    for (number, call) in (1..).zip(&turn.calls) {
        let facts = CallFacts {
            sent_at: call.ended_at.or(Some(turn.started_at)),
            model: call.model.clone(),
            service: call.service.clone(),
            ..CallFacts::default()
        };
        let at = CallRef { call: number, ..blank.at };
        let mut row = CallRow {
            at,
            facts: with_model(facts, snapshot),
            is_billed: true,
            count: call.count,
            ..blank.clone()
        };
        row.price(snapshot);
        calls.push(row);
    }
    if calls.is_empty() {
        calls.push(blank);
    }
    KnownTurn { info, parent, calls }
}

/// One for each id, with the calls of its sub-agents. Of two with one id, the fuller stands.
fn by_id(turns: Vec<KnownTurn>) -> HashMap<String, KnownTurn> {
    let mut all: HashMap<String, KnownTurn> = HashMap::new();
    for turn in turns {
        if all.get(&turn.info.id).is_none_or(|known| known.counted_calls() < turn.counted_calls()) {
            all.insert(turn.info.id.clone(), turn);
        }
    }
    let mut nested: Vec<(String, KnownTurn)> =
        all.extract_if(|_, turn| turn.parent.is_some()).collect();
    nested.sort_by(|(a, _), (b, _)| a.cmp(b));
    for (id, turn) in nested {
        match turn.parent.as_ref().and_then(|parent| all.get_mut(parent)) {
            Some(parent) => parent.calls.extend(turn.calls),
            None => _ = all.insert(id, turn),
        }
    }
    all
}

/// By the turn's time. Where the tables and a session both have a turn, the one with more counted calls stands.
pub(super) fn join(
    known: Vec<KnownTurn>,
    logged: &[LoggedTurn],
    snapshot: &Snapshot,
) -> Vec<CallRow> {
    let mut turns = by_id(known);
    let mut without_id: HashMap<&str, Vec<&TurnInfo>> = HashMap::new();
    for turn in turns.values().filter(|turn| turn.info.id.starts_with("row:")) {
        without_id.entry(&turn.info.session_key).or_default().push(&turn.info);
    }
    let mut from_tables = Vec::new();
    for entry in logged {
        let mut id = &entry.id;
        if !turns.contains_key(id)
            && parent_in_id(id).is_none()
            && let Some(candidates) = without_id.get_mut(entry.session.key.as_str())
            && let Some(place) = nearest_in_time(candidates, entry)
        {
            id = &candidates.swap_remove(place).id;
        }
        from_tables.push(from_table(entry, id, snapshot));
    }
    for (id, turn) in by_id(from_tables) {
        match turns.get_mut(&id) {
            Some(known) if known.counted_calls() < turn.counted_calls() => known.calls = turn.calls,
            Some(_) => {}
            None => _ = turns.insert(id, turn),
        }
    }
    let mut turns: Vec<KnownTurn> = turns.into_values().collect();
    turns.sort_by(|a, b| (a.info.started_at, &a.info.id).cmp(&(b.info.started_at, &b.info.id)));
    let mut rows = Vec::new();
    for turn in turns {
        for (place, call) in turn.calls.into_iter().enumerate() {
            rows.push(CallRow { turn: turn.info.clone(), is_first: place == 0, ..call });
        }
    }
    rows
}

fn nearest_in_time(candidates: &[&TurnInfo], entry: &LoggedTurn) -> Option<usize> {
    let times = entry.started_at - ROW_LEAD..=entry.ended_at.max(entry.started_at);
    let in_time =
        (0..candidates.len()).filter(|&place| times.contains(&candidates[place].started_at));
    in_time.min_by_key(|&place| candidates[place].started_at.abs_diff(entry.started_at))
}
