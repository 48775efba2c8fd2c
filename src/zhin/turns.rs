//! Finding a session's turns in its rows and its traces.

use super::history::alias::Scanned;
use crate::model::{RecordedCall, RecordedTurn, Role, Row};
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Default)]
pub struct Turn {
    /// `cause.turnId`, else the trace's id, else `row:<id>`.
    pub id: String,
    pub started_at: i64,
    /// Indexes of the rows saved with the turn: background chat, its user row, then the replies.
    /// Empty if only a trace knows the turn.
    pub rows: Vec<usize>,
    /// The place of the turn's own user row in `rows`.
    pub own: usize,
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
        self.record.as_ref().is_some_and(|trace| trace.parent.is_some())
    }

    pub fn recorded_calls(&self) -> &[RecordedCall] {
        self.record.as_ref().map_or(&[], |trace| &trace.calls)
    }

    pub fn recorded_call(&self, call: usize) -> Option<&RecordedCall> {
        self.recorded_calls().get(call.checked_sub(1)?)
    }

    pub fn calls(&self) -> usize {
        match self.recorded_calls().len() {
            0 => self.replies.max(1),
            traced => traced,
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
        let parent = |index: usize| {
            let id = rows[index].parent?;
            // It is nearly always the row before.
            let before = index.checked_sub(1).filter(|&before| rows[before].id == id);
            before.or_else(|| rows.binary_search_by_key(&id, |row| row.id).ok())
        };
        let mut parents: Vec<_> = (0..rows.len()).map(parent).collect();
        let mut looped_roots = Vec::new();
        for index in 0..rows.len() {
            if parents[index].is_some_and(|parent| parent > index && parents[parent] == Some(index))
            {
                parents[index] = None;
                looped_roots.push(index);
            }
        }
        let mut children = vec![Vec::new(); rows.len()];
        for (index, parent) in parents.iter().enumerate() {
            if let Some(parent) = *parent {
                children[parent].push(index);
            }
        }
        Self { parents, children, looped_roots }
    }

    /// From the root down to `leaf`. The walk up ends at a row that it has met, or may not see.
    pub fn path_to(&self, leaf: usize, is_visible: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut seen = vec![false; self.parents.len()];
        let upward = std::iter::successors(Some(leaf), |&index| self.parents[index]);
        let mut path: Vec<usize> = upward
            .take_while(|&index| is_visible(index) && !std::mem::replace(&mut seen[index], true))
            .collect();
        path.reverse();
        path
    }
}

pub fn stored_turns(rows: &[Row], scanned: &[Scanned], tree: &Tree) -> Vec<Turn> {
    let turn_id = |index: usize| scanned[index].turn_id.as_deref();
    let is_user = |index: usize| rows[index].role == Role::User;
    let is_background = |index: usize| {
        is_user(index)
            && turn_id(index).is_none()
            && tree.children[index].iter().any(|&child| is_user(child))
            && rows[index].payload.contains("\"[Untrusted conversation events")
    };
    let mut claimed = vec![false; rows.len()];
    let mut turns = Vec::new();
    for own in (0..rows.len()).filter(|&index| is_user(index) && !is_background(index)) {
        if claimed[own] {
            continue;
        }
        // `/fork` can hang a turn under an older turn's events, whose first child is that turn's.
        let above = |&index: &usize| {
            tree.parents[index]
                .filter(|&parent| is_background(parent) && tree.children[parent][0] == index)
        };
        // Rows can form a cycle, so neither walk may trust the links to end.
        let mut members: Vec<usize> =
            std::iter::successors(Some(own), above).take(rows.len()).collect();
        members.reverse();
        let place = members.len() - 1;
        let continues = |child: &usize| {
            !is_user(*child)
                || (turn_id(own).is_some() && scanned[*child].steers.as_deref() == turn_id(own))
        };
        let below = |&index: &usize| {
            tree.children[index].iter().copied().find(continues).filter(|&child| child != own)
        };
        members.extend(std::iter::successors(below(&own), below));
        members.iter().for_each(|&index| claimed[index] = true);
        turns.push(Turn {
            id: turn_id(own).map_or_else(|| format!("row:{}", rows[own].id), Into::into),
            started_at: rows[own].timestamp,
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

/// Gives stored turns their records, by turn id or else by platform message id. A record that has
/// no rows becomes a turn of its own if it `belongs` to this epoch of the session.
pub fn add_records<'a>(
    turns: Vec<Turn>,
    scanned: &[Scanned],
    traces: impl Iterator<Item = &'a Arc<RecordedTurn>>,
    belongs: impl Fn(&RecordedTurn) -> bool,
) -> Vec<Turn> {
    let by_id: HashMap<&str, usize> =
        turns.iter().enumerate().map(|(index, turn)| (turn.id.as_str(), index)).collect();
    let unnamed =
        turns.iter().enumerate().map(|(index, turn)| (index, &scanned[turn.rows[turn.own]]));
    let by_message: HashMap<&str, usize> = (unnamed.filter(|(_, row)| row.turn_id.is_none()))
        .filter_map(|(index, row)| Some((row.slots.first()?.as_deref()?, index)))
        .collect();
    let mut links = vec![None; turns.len()];
    let mut unstored = Vec::new();
    for trace in traces {
        let by_message =
            || by_message.get(trace.message_id.as_deref().filter(|_| trace.parent.is_none())?);
        match by_id.get(trace.id.as_str()).or_else(by_message) {
            Some(&index) => links[index] = Some(trace.clone()),
            None if belongs(trace) => unstored.push(Turn {
                id: trace.id.clone(),
                started_at: trace.started_at,
                record: Some(trace.clone()),
                ..Turn::default()
            }),
            None => {}
        }
    }
    let mut unstored = unstored.into_iter().peekable();
    let mut all = Vec::with_capacity(turns.len() + unstored.len());
    for (turn, trace) in turns.into_iter().zip(links) {
        all.extend(std::iter::from_fn(|| {
            unstored.next_if(|other| other.started_at < turn.started_at)
        }));
        all.push(Turn {
            id: trace.as_ref().map_or(turn.id, |trace| trace.id.clone()),
            record: trace,
            ..turn
        });
    }
    all.extend(unstored);
    all
}
