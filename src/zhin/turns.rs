//! Finding a session's turns in its rows and its recordings.

use super::history::covered::EVENTS_LABEL;
use crate::model::{Intent, RecordedCall, RecordedTurn, Role, Row};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A user's message and the calls that answered it. It has rows, a record, or both.
#[derive(Clone, Default)]
pub struct Turn {
    /// `cause.turnId`, else the record's id, else `row:<id>`.
    pub id: String,
    pub started_at: i64,
    /// Indexes of its rows, in the order sent: background chat, its user row, then the replies, the
    /// results and the messages that joined it.
    pub rows: Vec<usize>,
    /// Rows that repeat its replies. Later turns send them, but no call was made for them.
    pub copies: Vec<usize>,
    /// The first of its rows to be saved, which is a follow-up's if it had one.
    pub first_saved: Option<usize>,
    /// The place of the turn's own user row in `rows`.
    own: usize,
    pub replies: usize,
    pub record: Option<Arc<RecordedTurn>>,
    /// It lies on a branch that the session has left.
    pub abandoned: bool,
}

impl Turn {
    pub fn is_stored(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn own_row(&self) -> Option<usize> {
        self.rows.get(self.own).copied()
    }

    /// A request of no turn, such as one for a summary.
    pub fn is_side_call(&self) -> bool {
        !self.is_stored() && matches!(self.recorded_calls(), [only] if only.is_side_call)
    }

    pub fn is_nested(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.parent.is_some())
    }

    /// A job's run, in a release that gives it a prompt of its own and no rows.
    pub fn is_scheduled(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.is_scheduled)
    }

    pub fn recorded_calls(&self) -> &[RecordedCall] {
        self.record.as_ref().map_or(&[], |record| &record.calls)
    }

    pub fn recorded_call(&self, call: usize) -> Option<&RecordedCall> {
        self.recorded_calls().get(call.checked_sub(1)?)
    }

    pub fn calls(&self) -> usize {
        match self.recorded_calls() {
            [] => self.replies.max(1),
            recorded => recorded.len(),
        }
    }

    /// How many assistant messages the turn had when `call` was made.
    pub fn replies_before(&self, call: usize) -> usize {
        match self.recorded_calls() {
            [] => call - 1,
            calls => calls
                .iter()
                .take(call - 1)
                .filter(|call| call.answered && !call.is_side_call)
                .count(),
        }
    }
}

/// The rows as a tree, by index.
pub struct Tree {
    pub parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    /// A first row that a restart made the child of its own child. It counts as a root.
    pub looped_roots: Vec<usize>,
}

impl Tree {
    pub fn of(rows: &[Row]) -> Self {
        let mut parents: Vec<_> = (0..rows.len()).map(|index| parent_of(rows, index)).collect();
        let mut children = vec![Vec::new(); rows.len()];
        let mut looped_roots = Vec::new();
        for index in 0..rows.len() {
            let Some(parent) = parents[index] else { continue };
            if parent > index && parents[parent] == Some(index) {
                parents[index] = None;
                looped_roots.push(index);
            } else {
                children[parent].push(index);
            }
        }
        Self { parents, children, looped_roots }
    }

    /// From the root down to `leaf`. The walk up ends at a row that it has met, or may not see.
    pub fn path_to(&self, leaf: usize, is_visible: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut is_seen = vec![false; self.parents.len()];
        let mut path = Vec::new();
        let mut next = Some(leaf);
        while let Some(index) = next.filter(|&index| is_visible(index) && !is_seen[index]) {
            is_seen[index] = true;
            path.push(index);
            next = self.parents[index];
        }
        path.reverse();
        path
    }
}

fn parent_of(rows: &[Row], index: usize) -> Option<usize> {
    let id = rows[index].parent?;
    // It is nearly always the row before.
    if index > 0 && rows[index - 1].id == id {
        return Some(index - 1);
    }
    rows.binary_search_by_key(&id, |row| row.id).ok()
}

/// The id of the turn that a sub-agent's turn ran under, which starts its own.
pub fn parent_in_id(id: &str) -> Option<&str> {
    let end = [":subagent:", ":actor:"].iter().filter_map(|word| id.rfind(word)).max()?;
    Some(&id[..end])
}

pub fn stored_turns(rows: &[Row], tree: &Tree) -> Vec<Turn> {
    let mut is_claimed = vec![false; rows.len()];
    let mut turns = Vec::new();
    for (own, row) in rows.iter().enumerate() {
        if row.role != Role::User || is_claimed[own] || is_background(rows, tree, own) {
            continue;
        }
        let mut members = background_above(rows, tree, own);
        let place = members.len();
        members.push(own);
        members.extend(rows_below(rows, tree, own));
        for &member in &members {
            is_claimed[member] = true;
        }
        let mut turn = Turn {
            id: row.ids.turn_id.clone().unwrap_or_else(|| format!("row:{}", row.id)),
            started_at: row.timestamp,
            first_saved: members.first().copied(),
            own: place,
            rows: members,
            ..Turn::default()
        };
        take_follow_ups(&mut turn, &mut turns, rows);
        turn.replies =
            turn.rows.iter().filter(|&&index| rows[index].role == Role::Assistant).count();
        turns.push(turn);
    }
    // Zhin's upgrade of the first schema links rows by time, which need not be their order.
    if tree.parents.iter().enumerate().any(|(index, parent)| *parent > Some(index)) {
        turns.sort_by_key(|turn| turn.started_at);
    }
    turns
}

/// A follow-up runs inside the loop of the turn that it follows, and each loop is saved as it ends,
/// with copies of the replies of the loops inside it. So `U A F B` is stored as `F B U A B`.
fn take_follow_ups(turn: &mut Turn, earlier: &mut Vec<Turn>, rows: &[Row]) {
    let mut followed = Vec::new();
    while let Some(inner) = earlier.pop_if(|inner| is_follow_up_of(inner, turn, rows)) {
        let inner_payloads: HashSet<&str> =
            inner.rows.iter().map(|&row| &*rows[row].payload).collect();
        let is_copy = |row: &mut usize| {
            rows[*row].role != Role::User && inner_payloads.contains(&*rows[*row].payload)
        };
        turn.copies.extend(turn.rows.extract_if(.., is_copy));
        turn.copies.extend(inner.copies);
        turn.first_saved = inner.first_saved;
        followed.splice(0..0, inner.rows);
    }
    turn.rows.extend(followed);
}

/// A reply holds its time to the millisecond, so an equal one is a copy.
fn is_follow_up_of(inner: &Turn, outer: &Turn, rows: &[Row]) -> bool {
    let (Some(own), Some(&last)) = (inner.own_row(), inner.rows.last()) else { return false };
    let is_queued = rows[own].ids.intent == Intent::FollowUp || is_overheard(&rows[own]);
    is_queued
        && last != own
        && outer.rows.iter().any(|&row| rows[row].payload == rows[last].payload)
}

fn is_overheard(row: &Row) -> bool {
    row.role == Role::User
        && row.ids.turn_id.is_none()
        && row.payload.contains(&format!("\"{EVENTS_LABEL}"))
}

fn is_background(rows: &[Row], tree: &Tree, index: usize) -> bool {
    tree.children[index].iter().any(|&child| rows[child].role == Role::User)
        && is_overheard(&rows[index])
}

/// The overheard chat that was saved with a user row, oldest first.
fn background_above(rows: &[Row], tree: &Tree, own: usize) -> Vec<usize> {
    let mut above = Vec::new();
    let mut child = own;
    while let Some(parent) = tree.parents[child] {
        // `/fork` can hang a turn under an older turn's events, whose first child is that turn's.
        let is_saved_with_it = tree.children[parent].first() == Some(&child);
        if parent == own || !is_saved_with_it || !is_background(rows, tree, parent) {
            break;
        }
        above.push(parent);
        child = parent;
    }
    above.reverse();
    above
}

/// The replies and results under a user row, with any message that joined the running turn.
fn rows_below(rows: &[Row], tree: &Tree, own: usize) -> Vec<usize> {
    let steers = |row: &Row| match &row.ids.intent {
        Intent::Steer(target) => target.is_none() || *target == rows[own].ids.turn_id,
        Intent::New | Intent::FollowUp => false,
    };
    // A steering message brings overheard chat, which joins on its own and may get a reply. A
    // follow-up's gets one too, but that is older than the row above, which is of an inner loop.
    let is_brought_in = |index: usize, parent: usize| {
        let next = tree.children[index].first().map(|&next| &rows[next]);
        let is_later_reply =
            |next: &Row| next.role == Role::Assistant && next.timestamp >= rows[parent].timestamp;
        next.is_some_and(|next| steers(next) || is_later_reply(next)) && is_overheard(&rows[index])
    };
    let mut below = Vec::new();
    let mut parent = own;
    loop {
        let continues = |&child: &usize| {
            rows[child].role != Role::User || steers(&rows[child]) || is_brought_in(child, parent)
        };
        // Rows can form a cycle, which can only lead back to the start.
        let next = tree.children[parent].iter().copied().find(continues);
        let Some(child) = next.filter(|&child| child != own) else { return below };
        below.push(child);
        parent = child;
    }
}

/// Gives stored turns their records, by turn id or else by platform message id. A record that has
/// no rows becomes a turn of its own if it `belongs` to this epoch of the session.
pub fn add_records<'a>(
    mut turns: Vec<Turn>,
    rows: &[Row],
    records: impl Iterator<Item = &'a Arc<RecordedTurn>>,
    belongs: impl Fn(&RecordedTurn) -> bool,
) -> Vec<Turn> {
    let mut by_id: HashMap<&str, usize> = HashMap::new();
    let mut by_message: HashMap<&str, usize> = HashMap::new();
    for (index, turn) in turns.iter().enumerate() {
        let Some(own) = turn.own_row() else { continue };
        let ids = &rows[own].ids;
        by_id.insert(&turn.id, index);
        if let (None, Some(Some(message_id))) = (&ids.turn_id, ids.slots.first()) {
            by_message.insert(message_id, index);
        }
    }
    let mut links = Vec::new();
    let mut unstored = Vec::new();
    for record in records {
        let message_id = if record.parent.is_none() { record.message_id.as_deref() } else { None };
        match by_id.get(record.id.as_str()).or_else(|| by_message.get(message_id?)) {
            Some(&index) => links.push((index, record)),
            None if belongs(record) => unstored.push(Turn {
                id: record.id.clone(),
                started_at: record.started_at,
                record: Some(record.clone()),
                ..Turn::default()
            }),
            None => {}
        }
    }
    for (index, record) in links {
        turns[index].id.clone_from(&record.id);
        turns[index].record = Some(record.clone());
    }
    merge_by_time(turns, unstored)
}

/// Keeps the order within each list.
fn merge_by_time(stored: Vec<Turn>, unstored: Vec<Turn>) -> Vec<Turn> {
    let mut all = Vec::with_capacity(stored.len() + unstored.len());
    let mut unstored = unstored.into_iter().peekable();
    for turn in stored {
        while let Some(earlier) = unstored.next_if(|other| other.started_at < turn.started_at) {
            all.push(earlier);
        }
        all.push(turn);
    }
    all.extend(unstored);
    all
}

#[test]
fn nested_follow_ups_are_one_turn_in_the_order_sent() {
    // `U A F B G C` is stored as `G C`, `F B C`, `U A B C`, and a new turn follows.
    let stored = "GCFBCUABCND";
    let row = |(index, letter): (usize, char)| Row {
        id: index as i64 + 1,
        parent: (index > 0).then_some(index as i64),
        role: if "UFGN".contains(letter) { Role::User } else { Role::Assistant },
        payload: letter.to_string().into(),
        ids: crate::model::RowIds {
            intent: if "FG".contains(letter) { Intent::FollowUp } else { Intent::New },
            ..Default::default()
        },
        ..Row::default()
    };
    let rows: Vec<Row> = stored.chars().enumerate().map(row).collect();
    let spelt = |turn: &Turn| {
        let letters: String = turn.rows.iter().map(|&row| &*rows[row].payload).collect();
        (letters, turn.replies, turn.copies.len(), turn.first_saved)
    };
    let turns: Vec<_> = stored_turns(&rows, &Tree::of(&rows)).iter().map(spelt).collect();
    assert_eq!(turns, [("UAFBGC".into(), 3, 3, Some(0)), ("ND".into(), 1, 0, Some(9))]);
}
