//! One session's rows as Zhin reads them. Each is parsed when it is first needed.

use super::history::alias::Numbering;
use super::history::load::{Loaded, load, parse_row};
use super::turns::{Tree, Turn, stored_turns};
use crate::js;
use crate::model::{Alias, Message, Role, Row, StoredSession};
use crate::text::Text;
use std::sync::{Arc, OnceLock};

/// Zhin reads only the oldest this many rows of a session.
pub const VISIBLE_ROWS: usize = 10_000;

/// Hears the id of each row that Zhin skips, and why.
pub type OnSkip<'a> = &'a dyn Fn(i64, &Text);

/// Rows from a root to a leaf, with their aliases.
#[derive(Default)]
struct Branch {
    rows: Vec<usize>,
    ids: Vec<i64>,
    aliases: Vec<Option<Arc<Alias>>>,
}

/// Rows are named by their index in the session, except where a name says `id`.
pub struct SessionRows {
    session: Arc<StoredSession>,
    parsed: Vec<OnceLock<Result<Message, Text>>>,
    tree: Tree,
    /// For each row, whether it is among those that Zhin reads.
    is_visible: Vec<bool>,
    newest_visible: Option<usize>,
    named_leaf: Option<usize>,
    active: Arc<Branch>,
}

impl SessionRows {
    pub fn new(session: Arc<StoredSession>) -> Self {
        let rows = &session.rows;
        let mut by_time: Vec<usize> = (0..rows.len()).collect();
        by_time.sort_by_key(|&index| rows[index].timestamp);
        by_time.truncate(VISIBLE_ROWS);
        let mut is_visible = vec![false; rows.len()];
        for &index in &by_time {
            is_visible[index] = true;
        }
        let mut this = Self {
            parsed: rows.iter().map(|_| OnceLock::new()).collect(),
            tree: Tree::of(rows),
            newest_visible: by_time.last().copied(),
            named_leaf: session.info.leaf.and_then(|id| index_of(rows, id)),
            active: Arc::default(),
            is_visible,
            session,
        };
        if let Some(leaf) = this.named_leaf.or(this.newest_visible) {
            this.active = this.branch_to(leaf);
        }
        this
    }

    pub fn turns(&self) -> Vec<Turn> {
        let rows = &self.session.rows;
        let mut is_kept = vec![false; rows.len()];
        let newest = (0..rows.len()).max_by_key(|&index| rows[index].timestamp);
        if let Some(leaf) = self.named_leaf.or(newest) {
            for row in self.tree.path_to(leaf, |_| true) {
                is_kept[row] = true;
            }
        }
        let mut turns = stored_turns(rows, &self.tree);
        for turn in &mut turns {
            turn.abandoned = turn.own_row().is_some_and(|row| !is_kept[row]);
        }
        turns
    }

    fn branch_to(&self, leaf: usize) -> Arc<Branch> {
        let leaf = if self.is_visible[leaf] { Some(leaf) } else { self.newest_visible };
        let Some(leaf) = leaf else { return Arc::default() };
        let path = self.tree.path_to(leaf, |index| self.is_visible[index]);
        let rows = &self.session.rows;
        let mut numbering = Numbering::for_rows(path.len());
        Arc::new(Branch {
            ids: path.iter().map(|&index| rows[index].id).collect(),
            aliases: path.iter().map(|&index| numbering.next(&rows[index].ids.slots)).collect(),
            rows: path,
        })
    }

    /// The rows above a turn, as a length of some branch. The next turn hangs under the leaf.
    fn branch_above(&self, turn: Option<&Turn>) -> (Arc<Branch>, usize) {
        let active = self.active.clone();
        let whole = active.rows.len();
        let Some(turn) = turn else { return (active, whole) };
        let Some(parent) = turn.first_saved.and_then(|first| self.tree.parents[first]) else {
            return (active, 0);
        };
        // A branch is in the order of its ids, except after an upgrade from the first schema.
        let sorted_place = active.rows.binary_search(&parent).ok();
        if let Some(place) =
            sorted_place.or_else(|| active.rows.iter().position(|&row| row == parent))
        {
            return (active, place + 1);
        }
        if !self.is_visible[parent] && active.rows.last() == self.newest_visible.as_ref() {
            return (active, whole);
        }
        let branch = self.branch_to(parent);
        let length = branch.rows.len();
        (branch, length)
    }

    fn read(&self, row: usize, on_skip: OnSkip) -> Option<&Message> {
        let stored = &self.session.rows[row];
        let parsed = self.parsed[row].get_or_init(|| parse_row(stored));
        if let Err(cause) = parsed {
            on_skip(stored.id, cause);
        }
        parsed.as_ref().ok()
    }

    fn message(&self, row: usize) -> Option<&Message> {
        self.read(row, &|_, _| {})
    }

    pub fn message_with_id(&self, id: i64) -> Option<&Message> {
        self.message(index_of(&self.session.rows, id)?)
    }

    pub fn message_with_platform_id(&self, id: &str) -> Option<&Message> {
        let has_id = |row: &Row| row.ids.slots.iter().flatten().any(|slot| slot == id);
        self.message(self.session.rows.iter().rposition(has_id)?)
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        (0..self.parsed.len()).filter_map(|row| self.message(row))
    }

    pub fn user_message(&self, turn: &Turn) -> Option<&Message> {
        self.message(turn.own_row()?)
    }

    /// The place in `turn.rows` of the reply that has `earlier` replies before it.
    fn place_of_reply(&self, turn: &Turn, earlier: usize) -> Option<usize> {
        let is_reply = |place: &usize| self.session.rows[turn.rows[*place]].role == Role::Assistant;
        (0..turn.rows.len()).filter(is_reply).nth(earlier)
    }

    pub fn reply(&self, turn: &Turn, call: usize) -> Option<&Message> {
        let place = self.place_of_reply(turn, turn.replies_before(call))?;
        self.message(turn.rows[place])
    }

    /// The time of the row that a call answered.
    pub fn time_before_reply(&self, turn: &Turn, call: usize) -> Option<i64> {
        let end = self.place_of_reply(turn, turn.replies_before(call)).unwrap_or(turn.rows.len());
        // A message that joined the turn is older than the result that it waited for.
        turn.rows[..end].iter().rev().take(2).map(|&row| self.session.rows[row].timestamp).max()
    }

    /// The stored messages that a turn began with; for no turn, those of the next.
    pub fn history(&self, turn: Option<&Turn>, row_limit: usize, on_skip: OnSkip) -> Loaded {
        let (branch, length) = self.branch_above(turn);
        let message = |place: usize| {
            let message = self.read(branch.rows[place], on_skip)?;
            Some(Message { alias: branch.aliases[place].clone(), ..message.clone() })
        };
        let started_at = turn.map_or(i64::MAX, |turn| turn.started_at);
        load(&branch.ids[..length], message, &self.session.summaries, started_at, row_limit)
    }

    /// The ids of the rows that a turn hangs under, from the root.
    pub fn ids_above(&self, turn: Option<&Turn>) -> Vec<i64> {
        let (branch, length) = self.branch_above(turn);
        branch.ids[..length].to_vec()
    }

    /// A turn's own messages as they were before it was saved, when it had so many `replies`.
    pub fn unsaved(&self, turn: &Turn, replies: usize, on_skip: OnSkip) -> Vec<Message> {
        let end = self.place_of_reply(turn, replies).unwrap_or(turn.rows.len());
        turn.rows[..end]
            .iter()
            .filter_map(|&row| self.read(row, on_skip))
            .map(before_saving)
            .collect()
    }

    pub fn is_looped_root(&self, id: i64) -> bool {
        self.tree.looped_roots.iter().any(|&row| self.session.rows[row].id == id)
    }
}

fn index_of(rows: &[Row], id: i64) -> Option<usize> {
    rows.binary_search_by_key(&id, |row| row.id).ok()
}

/// A reply gains its sender and its platform ids only when it is saved.
fn before_saving(message: &Message) -> Message {
    let meta = &message.meta;
    if message.role != Role::Assistant
        || (meta.actor.is_none() && meta.slots.iter().all(Option::is_none))
    {
        return message.clone();
    }
    let mut value = message.to_json();
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| {
            !["assistantActor", "messageId", "messageIds"].contains(&key.as_str())
        });
    }
    Message::from_json(&value, js::stringify(&value).into(), meta.origin.clone(), meta.timestamp)
}
