//! Every billed call, from traces, captures, stored rows and the usage tables, each counted once.

use super::{CallRow, TurnInfo};
use crate::analysis::prices;
use crate::model::{Cost, Judgment, LoggedCall, LoggedTurn, Scene, Snapshot, TurnPlace};
use crate::rebuild::{CallFacts, CallRef, Conversation, Rebuilder, TurnRef};
use crate::text::Text;
use crate::zhin::turns::parent_in_id;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

/// A row is stamped with its message's time, which is a little before its turn begins.
const ROW_LEAD: i64 = 5_000;

/// A table logs a call when it ends, and a capture when it starts.
const LONGEST_CALL: i64 = 300_000;

/// A turn as one source knows it.
pub(super) struct KnownTurn {
    info: Arc<TurnInfo>,
    /// The turn that it ran under, for a sub-agent's.
    parent: Option<String>,
    calls: Vec<CallRow>,
}

impl KnownTurn {
    pub fn of(rebuilder: &Rebuilder, turn: TurnRef, session: usize) -> Self {
        let mut calls = billed_calls(rebuilder, turn);
        for call in &mut calls {
            call.session = Some(session);
            call.price(&rebuilder.snapshot);
        }
        let parent = parent_of(&rebuilder.conversation, turn);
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

/// The outermost turn that a sub-agent's ran under.
fn root_in_id(id: &str) -> Option<String> {
    std::iter::successors(parent_in_id(id), |id| parent_in_id(id)).last().map(Into::into)
}

fn parent_of(conversation: &Conversation, turn: TurnRef) -> Option<String> {
    root_in_id(conversation.turn_id(turn)).or_else(|| conversation.record(turn)?.parent.clone())
}

/// A row for each call of a turn, and so at least one. They have no price yet, since the table is slow to load.
pub fn billed_calls(rebuilder: &Rebuilder, turn_ref: TurnRef) -> Vec<CallRow> {
    let conversation = &rebuilder.conversation;
    let snapshot = &rebuilder.snapshot;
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
        is_judgment: false,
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
    let parent = root_in_id(id);
    let info = Arc::new(TurnInfo {
        id: id.into(),
        session_key: turn.session.key.clone(),
        place: None,
        started_at: turn.started_at,
        scene: Scene::default(),
        opening: Text::default(),
        is_counted: parent.is_none(),
        is_judgment: false,
    });
    KnownTurn { calls: logged_rows(&info, &turn.calls, snapshot), info, parent }
}

pub(super) fn judgment_rows(judgment: &Judgment, snapshot: &Snapshot) -> Vec<CallRow> {
    let info = Arc::new(TurnInfo {
        id: format!("judge:{}", judgment.at),
        session_key: judgment.chat.key.clone(),
        place: None,
        started_at: judgment.at,
        scene: Scene::default(),
        opening: Text::default(),
        is_counted: false,
        is_judgment: true,
    });
    logged_rows(&info, &judgment.calls, snapshot)
}

/// A row for each call, and at least one.
fn logged_rows(info: &Arc<TurnInfo>, logged: &[LoggedCall], snapshot: &Snapshot) -> Vec<CallRow> {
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
    for (number, call) in (1..).zip(logged) {
        let facts = CallFacts {
            sent_at: call.ended_at.or(Some(info.started_at)),
            model: call.model.clone(),
            service: call.service.clone(),
            receipt: call.receipt.clone().map(Arc::new),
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
    calls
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
            && root_in_id(id).is_none()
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

/// A capture that names no turn, such as the judge's, may be a call that a table has too. It is known
/// by its counts and its time. The table's row stays, since it has the chat, and takes the receipt.
pub(super) fn merge_captured(rows: &mut Vec<CallRow>, snapshot: &Snapshot) {
    let counts = |row: &CallRow| row.count.map(|count| (count.input, count.output));
    let mut captured: HashMap<_, BTreeSet<(i64, usize)>> = HashMap::new();
    for (place, row) in rows.iter().enumerate() {
        if row.turn.id.starts_with("capture:") && row.count.is_some() {
            captured.entry(counts(row)).or_default().insert((row.time(), place));
        }
    }
    let mut merged = HashSet::new();
    for place in 0..rows.len() {
        let row = &rows[place];
        let Some(alike) = captured.get_mut(&counts(row)).filter(|_| row.session.is_none()) else {
            continue;
        };
        let times = (row.time() - LONGEST_CALL, 0)..(row.time() + ROW_LEAD, 0);
        let nearest = alike.range(times).min_by_key(|(time, _)| time.abs_diff(row.time()));
        let Some(&found @ (_, capture)) = nearest else { continue };
        alike.remove(&found);
        merged.insert(capture);
        rows[place].facts.receipt = rows[capture].facts.receipt.clone();
        rows[place].price(snapshot);
    }
    let mut places = 0..;
    rows.retain(|_| places.next().is_some_and(|place| !merged.contains(&place)));
}
