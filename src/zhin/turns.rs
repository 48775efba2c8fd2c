//! Finding a session's turns in its rows and its recordings.

use super::history::covered::EVENTS_LABEL;
use crate::model::{RecordedCall, RecordedTurn, Role, Row};
use std::collections::HashMap;
use std::sync::Arc;

/// A user's message and the calls that answered it. It has rows, a record, or both.
#[derive(Clone, Default)]
pub struct Turn {
    /// `cause.turnId`, else the record's id, else `row:<id>`.
    pub id: String,
    pub started_at: i64,
    /// Indexes of the rows saved with the turn: background chat, its user row, then the replies.
    pub rows: Vec<usize>,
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

    /// For two readings of a session whose old rows are the same.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let outline = |turn: &Self| -> Vec<_> {
            let attempts = turn.recorded_calls().iter().flat_map(|call| &call.attempts);
            attempts.map(|attempt| attempt.body.span).collect()
        };
        (&self.id, &self.rows, self.abandoned) == (&other.id, &other.rows, other.abandoned)
            && self.recorded_calls().len() == other.recorded_calls().len()
            && outline(self) == outline(other)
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
        turns.push(Turn {
            id: row.ids.turn_id.clone().unwrap_or_else(|| format!("row:{}", row.id)),
            started_at: row.timestamp,
            replies: members.iter().filter(|&&index| rows[index].role == Role::Assistant).count(),
            own: place,
            rows: members,
            ..Turn::default()
        });
    }
    // Zhin's upgrade of the first schema links rows by time, which need not be their order.
    if tree.parents.iter().enumerate().any(|(index, parent)| *parent > Some(index)) {
        turns.sort_by_key(|turn| turn.started_at);
    }
    turns
}

fn is_background(rows: &[Row], tree: &Tree, index: usize) -> bool {
    let row = &rows[index];
    row.role == Role::User
        && row.ids.turn_id.is_none()
        && tree.children[index].iter().any(|&child| rows[child].role == Role::User)
        && row.payload.contains(&format!("\"{EVENTS_LABEL}"))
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
    let turn_id = &rows[own].ids.turn_id;
    let continues = |&child: &usize| {
        rows[child].role != Role::User || (turn_id.is_some() && rows[child].ids.steers == *turn_id)
    };
    let mut below = Vec::new();
    let mut parent = own;
    // Rows can form a cycle, which can only lead back to the start.
    while let Some(child) =
        tree.children[parent].iter().copied().find(continues).filter(|&child| child != own)
    {
        below.push(child);
        parent = child;
    }
    below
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
