//! One session's rows and traces, indexed by turn. Rows are parsed when first needed.

use super::CallRef;
use super::start::ReplayMemory;
use crate::js;
use crate::model::{
    Actor, Alias, Attempt, Config, Message, ProviderCount, RecordIndex, RecordedTurn, Role, Row,
    Scene, Snapshot, StoredSession, short_id, without_sender_prefix,
};
use crate::parallel::in_parallel;
use crate::recording::RecordingCache;
use crate::say::Text;
use crate::zhin::history::alias::{Numbering, Scanned, scan};
use crate::zhin::history::load::{Loaded, load, parse_row};
use crate::zhin::history::{TurnList, strip};
use crate::zhin::scene::scene_of;
use crate::zhin::tools::ToolUse;
use crate::zhin::turns::{Tree, Turn, add_records, stored_turns};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

/// Zhin reads only the oldest this many rows of a session.
pub const VISIBLE_ROWS: usize = 10_000;
/// Fewer rows are not worth a thread.
const ROWS_PER_BATCH: usize = 512;

/// Rows from a root to a leaf, with their aliases.
#[derive(Default)]
struct Path {
    rows: Vec<usize>,
    ids: Vec<i64>,
    aliases: Vec<Option<Arc<Alias>>>,
}

pub struct Conversation {
    pub session: Arc<StoredSession>,
    pub recorded: Arc<RecordIndex>,
    pub turns: Vec<Turn>,
    scanned: Vec<Scanned>,
    parsed: Vec<OnceLock<Result<Message, String>>>,
    tree: Tree,
    /// For each row, whether it is among those that Zhin reads.
    visible: Vec<bool>,
    newest_visible: Option<usize>,
    active: Arc<Path>,
    tool_use: OnceLock<ToolUse>,
    pub(super) recordings: RecordingCache,
    pub(super) replay: ReplayMemory,
}

impl Conversation {
    pub fn new(snapshot: &Snapshot) -> Self {
        let (session, traces) = (snapshot.session.clone(), snapshot.recorded.clone());
        let (rows, info) = (&session.rows, &session.info);
        let scanned = scan_rows(rows);
        let tree = Tree::of(rows);
        let mut by_time: Vec<usize> = (0..rows.len()).collect();
        by_time.sort_by_key(|&index| rows[index].timestamp);
        by_time.truncate(VISIBLE_ROWS);
        let mut visible = vec![false; rows.len()];
        by_time.iter().for_each(|&index| visible[index] = true);
        let named_leaf =
            info.leaf.and_then(|leaf| rows.binary_search_by_key(&leaf, |row| row.id).ok());
        let newest_visible = by_time.last().copied();

        let mut turns = stored_turns(rows, &scanned, &tree);
        let leaf =
            named_leaf.or_else(|| (0..rows.len()).max_by_key(|&index| rows[index].timestamp));
        let mut is_kept = vec![false; rows.len()];
        leaf.iter()
            .flat_map(|&leaf| tree.path_to(leaf, |_| true))
            .for_each(|row| is_kept[row] = true);
        turns.iter_mut().for_each(|turn| turn.abandoned = !is_kept[turn.rows[turn.own]]);
        let epochs: Vec<_> =
            snapshot.sessions.iter().filter(|other| other.key == info.key).cloned().collect();
        let belongs =
            |trace: &RecordedTurn| trace.epoch(&epochs).is_none_or(|epoch| epoch.id == info.id);
        let turns = add_records(
            turns,
            &scanned,
            traces.turns.iter().filter(|trace| trace.session_key == info.key),
            belongs,
        );

        let mut conversation = Self {
            parsed: rows.iter().map(|_| OnceLock::new()).collect(),
            replay: ReplayMemory::new(turns.len()),
            tool_use: OnceLock::new(),
            recordings: RecordingCache::default(),
            active: Arc::default(),
            session: session.clone(),
            recorded: traces.clone(),
            turns,
            scanned,
            tree,
            visible,
            newest_visible,
        };
        conversation.active = conversation.path_to(named_leaf.or(newest_visible));
        conversation
    }

    /// If the session has only grown since `earlier`, its old turns need no measuring again.
    pub(super) fn learn_from(self, earlier: &Self) -> Self {
        let (now, then) = (&self.session, &earlier.session);
        if now.rows.len() <= VISIBLE_ROWS
            && now.rows.starts_with(&then.rows)
            && now.summaries == then.summaries
        {
            let places: HashMap<_, _> = (earlier.turns.iter().enumerate())
                .map(|(index, turn)| ((&turn.rows, turn.started_at), index))
                .collect();
            self.replay.inherit(&earlier.replay, |index| {
                places.get(&(&self.turns[index].rows, self.turns[index].started_at)).copied()
            });
        }
        self
    }

    fn path_to(&self, leaf: Option<usize>) -> Arc<Path> {
        let leaf =
            leaf.and_then(|leaf| if self.visible[leaf] { Some(leaf) } else { self.newest_visible });
        let rows = leaf
            .map(|leaf| self.tree.path_to(leaf, |index| self.visible[index]))
            .unwrap_or_default();
        let mut numbering = Numbering::for_rows(rows.len());
        Arc::new(Path {
            ids: rows.iter().map(|&index| self.session.rows[index].id).collect(),
            aliases: rows.iter().map(|&index| numbering.next(&self.scanned[index].slots)).collect(),
            rows,
        })
    }

    /// The path above a turn, as its length in a longer one. The next turn hangs under the leaf.
    fn path_above(&self, turn: Option<&Turn>) -> (Arc<Path>, usize) {
        let whole = |path: Arc<Path>| (path.clone(), path.rows.len());
        let Some(turn) = turn else { return whole(self.active.clone()) };
        match turn.rows.first().and_then(|&first| self.tree.parents[first]) {
            None => (self.active.clone(), 0),
            Some(parent) => match self
                .active
                .rows
                .binary_search(&parent)
                .ok()
                .or_else(|| self.active.rows.iter().position(|&row| row == parent))
            {
                Some(place) => (self.active.clone(), place + 1),
                None if !self.visible[parent]
                    && self.active.rows.last() == self.newest_visible.as_ref() =>
                {
                    whole(self.active.clone())
                }
                None => whole(self.path_to(Some(parent))),
            },
        }
    }

    /// The row's message, or why Zhin skips it.
    pub fn message(&self, row: usize) -> Result<&Message, &String> {
        self.parsed[row].get_or_init(|| parse_row(&self.session.rows[row])).as_ref()
    }

    pub fn message_with_id(&self, id: i64) -> Option<&Message> {
        self.message(self.session.rows.binary_search_by_key(&id, |row| row.id).ok()?).ok()
    }

    pub fn message_with_platform_id(&self, id: &str) -> Option<&Message> {
        let has_id = |row: &Scanned| row.slots.iter().any(|slot| slot.as_deref() == Some(id));
        self.message(self.scanned.iter().rposition(has_id)?).ok()
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        (0..self.parsed.len()).filter_map(|row| self.message(row).ok())
    }

    /// The stored messages that a turn began with. `skipped` hears of each unreadable row.
    pub fn history(
        &self,
        turn: Option<&Turn>,
        row_limit: usize,
        skipped: &dyn Fn(usize, &str),
    ) -> Loaded {
        let (path, length) = self.path_above(turn);
        let message = |place: usize| {
            let message = self
                .message(path.rows[place])
                .inspect_err(|cause| skipped(path.rows[place], cause))
                .ok()?;
            Some(Message { alias: path.aliases[place].clone(), ..message.clone() })
        };
        load(
            &path.ids[..length],
            message,
            &self.session.summaries,
            turn.map_or(i64::MAX, |turn| turn.started_at),
            row_limit,
        )
    }

    /// A turn's own messages as they were before it was saved, up to its reply number `replies`.
    pub(super) fn unsaved(
        &self,
        turn: &Turn,
        replies: usize,
        skipped: &dyn Fn(usize, &str),
    ) -> Vec<Message> {
        let is_reply = |place: &usize| self.session.rows[turn.rows[*place]].role == Role::Assistant;
        let end = (0..turn.rows.len()).filter(is_reply).nth(replies).unwrap_or(turn.rows.len());
        let messages = turn.rows[..end]
            .iter()
            .filter_map(|&row| self.message(row).inspect_err(|cause| skipped(row, cause)).ok());
        messages
            .map(|message| {
                if message.role == Role::Assistant {
                    before_saving(message)
                } else {
                    message.clone()
                }
            })
            .collect()
    }

    /// A past turn for the window alone, which does not count the per-turn blocks.
    pub(super) fn past_turn(&self, turn: &Turn, replies: usize, row_limit: usize) -> TurnList {
        let mut current = self.unsaved(turn, replies, &|_, _| {});
        super::tail::append(&mut current, super::tail::unknown());
        TurnList::new(self.history(Some(turn), row_limit, &|_, _| {}).messages, current)
    }

    pub fn tool_use(&self) -> &ToolUse {
        self.tool_use.get_or_init(|| ToolUse::of(self.messages()))
    }

    pub fn user_message(&self, turn: &Turn) -> Option<&Message> {
        self.message(*turn.rows.get(turn.own)?).ok()
    }

    /// The index of the turn that `last` names; `next` in a session without turns.
    pub fn last_turn(&self) -> usize {
        self.turns
            .iter()
            .rposition(|turn| !turn.abandoned && !turn.is_nested() && !turn.is_side_call())
            .unwrap_or(self.turns.len())
    }

    /// Resolves `last`, `next`, `row:<id>`, a turn id or a unique prefix of one.
    pub fn find_turn(&self, name: &str) -> Result<usize, Text> {
        let holds =
            |turn: &Turn, id: i64| turn.rows.iter().any(|&row| self.session.rows[row].id == id);
        let row = name.strip_prefix("row:").and_then(|id| id.parse().ok());
        let exact = match name {
            "last" => Some(self.last_turn()),
            "next" => Some(self.turns.len()),
            _ => self
                .turns
                .iter()
                .rposition(|turn| turn.id == name || row.is_some_and(|id| holds(turn, id))),
        };
        let ids = self.turns.iter().map(|turn| turn.id.as_str());
        exact.map_or_else(|| crate::bot::naming::by_prefix(ids, name), Ok)
    }

    pub fn scene(&self, turn: usize, config: &Config) -> Scene {
        let turn = self.turns.get(turn).or_else(|| self.turns.get(self.last_turn()));
        if let Some(trace) = turn.and_then(|turn| turn.record.as_ref()) {
            return trace.scene;
        }
        scene_of(&self.session.info, turn.and_then(|turn| self.speaker(turn)), config)
    }

    pub fn speaker(&self, turn: &Turn) -> Option<&Actor> {
        let meta = &self.user_message(turn)?.meta;
        meta.actor.as_ref().or(meta.extra_sender.as_ref())
    }

    pub fn is_looped_root(&self, id: i64) -> bool {
        self.tree.looped_roots.iter().any(|&row| self.session.rows[row].id == id)
    }

    /// The id of the first row that was saved with a turn.
    pub fn first_row_of(&self, turn: usize) -> Option<i64> {
        Some(self.session.rows[*self.turns.get(turn)?.rows.first()?].id)
    }

    /// The provider's count for a call: from its recording, else from the stored reply.
    pub fn provider_count(&self, at: CallRef) -> Option<ProviderCount> {
        let turn = self.turns.get(at.turn)?;
        if let Some(traced) = turn
            .recorded_call(at.call)
            .filter(|call| call.provider.is_some() || !call.answered || call.is_side_call)
        {
            return traced.provider;
        }
        self.reply(at)?.meta.usage
    }

    /// The stored answer to a call.
    pub fn reply(&self, at: CallRef) -> Option<&Message> {
        let turn = self.turns.get(at.turn)?;
        let mut replies =
            turn.rows.iter().filter(|&&row| self.session.rows[row].role == Role::Assistant);
        self.message(*replies.nth(turn.replies_before(at.call))?).ok()
    }

    pub fn calls_of(&self, turn: usize) -> impl DoubleEndedIterator<Item = CallRef> + use<> {
        (1..=self.turns.get(turn).map_or(1, Turn::calls)).map(move |call| CallRef { turn, call })
    }

    pub fn attempts(&self, at: CallRef) -> &[Attempt] {
        let call = self.turns.get(at.turn).and_then(|turn| turn.recorded_call(at.call));
        call.map_or(&[], |call| &call.attempts)
    }

    pub fn is_side_call(&self, at: CallRef) -> bool {
        self.turns
            .get(at.turn)
            .and_then(|turn| turn.recorded_call(at.call))
            .is_some_and(|call| call.is_side_call)
    }

    /// The conversation's call before this one. A sub-agent's has only its own turn to look in.
    pub fn previous_call(&self, at: CallRef) -> Option<CallRef> {
        let is_nested = |turn: usize| self.turns.get(turn).is_some_and(Turn::is_nested);
        let turns = (0..=at.turn)
            .rev()
            .filter(|&turn| turn == at.turn || !(is_nested(turn) || is_nested(at.turn)));
        let mut calls = turns.flat_map(|turn| self.calls_of(turn).rev());
        calls.find(|&other| {
            (other.turn < at.turn || other.call < at.call) && !self.is_side_call(other)
        })
    }

    /// The first words of the message that started a turn.
    pub fn opening_words(&self, turn: &Turn) -> Text {
        let stored = self.user_message(turn).and_then(|message| {
            let mut bodies = message.texts().filter_map(|block| {
                strip::after_envelope(&block.text)
                    .or((!strip::is_per_turn(block)).then_some(&*block.text))
            });
            bodies.rfind(|words| !js::is_blank(words))
        });
        let words = stored
            .or(turn.record.as_ref().and_then(|trace| trace.trigger.as_deref()))
            .unwrap_or_default();
        crate::say::excerpt(without_sender_prefix(words), 60)
    }

    pub fn title(&self, turn: usize) -> Text {
        short_id(self.turns.get(turn).map_or("next", |turn| &turn.id))
    }
}

fn scan_rows(rows: &[Row]) -> Vec<Scanned> {
    let batches: Vec<&[Row]> = rows.chunks(ROWS_PER_BATCH).collect();
    let scan_batch =
        |batch: &&[Row]| batch.iter().map(|row| scan(&row.payload)).collect::<Vec<_>>();
    in_parallel(&batches, scan_batch).into_iter().flatten().collect()
}

/// A reply gains its sender and its platform ids only when it is saved.
fn before_saving(reply: &Message) -> Message {
    if reply.meta.actor.is_none() && reply.meta.slots.iter().all(Option::is_none) {
        return reply.clone();
    }
    let mut value = reply.to_json();
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| {
            !["assistantActor", "messageId", "messageIds"].contains(&key.as_str())
        });
    }
    Message::from_json(
        &value,
        js::stringify(&value).into(),
        reply.meta.origin.clone(),
        reply.meta.timestamp,
    )
}
