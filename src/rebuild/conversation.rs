//! One session's rows and recordings, by turn and by call.

use super::call_ref::{CallRef, TurnName, TurnRef, by_prefix};
use crate::js;
use crate::model::{
    Actor, Attempt, CallFailure, Config, Message, ProviderCount, Receipt, RecordIndex,
    RecordedCall, RecordedTurn, Scene, SessionInfo, Snapshot, StoredSession, count, items,
    string_at, without_sender_prefix,
};
use crate::text::{Text, excerpt, shown, tr};
use crate::zhin::history::strip;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::rows::SessionRows;
use crate::zhin::scene::scene_of;
use crate::zhin::tools::ToolUse;
use crate::zhin::turns::{Turn, add_records};
use std::sync::{Arc, OnceLock};

/// What the recordings and the rows say of one call, apart from its request.
#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    pub sent_at: Option<i64>,
    pub model: Option<String>,
    /// The provider's alias, or an id of the model catalog.
    pub service: Option<String>,
    /// That of its last capture.
    pub receipt: Option<Arc<Receipt>>,
    pub failure: Option<CallFailure>,
    /// It was made in place of one that failed.
    pub is_retry: bool,
}

/// One session's rows and recordings, put together as turns.
pub struct Conversation {
    pub session: Arc<StoredSession>,
    pub recorded: Arc<RecordIndex>,
    pub rows: SessionRows,
    pub turns: Vec<Turn>,
    /// Some chat of the bot is in a store, so a turn that has ended should be too.
    pub has_store: bool,
    tool_use: OnceLock<ToolUse>,
}

impl Conversation {
    pub fn new(snapshot: &Snapshot) -> Self {
        let session = snapshot.session.clone();
        let recorded = snapshot.recorded.clone();
        let info = &session.info;
        let rows = SessionRows::new(session.clone());
        let epochs: Vec<SessionInfo> =
            snapshot.sessions.iter().filter(|other| other.key == info.key).cloned().collect();
        let belongs =
            |record: &RecordedTurn| record.epoch(&epochs).is_none_or(|epoch| epoch.id == info.id);
        let turns =
            add_records(rows.turns(), &session.rows, recorded.of_session(&info.key), belongs);
        let has_store = snapshot.sessions.iter().any(|info| info.id.is_some());
        Self { session, recorded, rows, turns, has_store, tool_use: OnceLock::new() }
    }

    /// `None` for the next turn.
    pub fn turn(&self, turn: TurnRef) -> Option<&Turn> {
        let TurnRef::Past(index) = turn else { return None };
        self.turns.get(index)
    }

    pub fn past_turns(&self) -> impl DoubleEndedIterator<Item = (TurnRef, &Turn)> {
        self.turns.iter().enumerate().map(|(index, turn)| (TurnRef::Past(index), turn))
    }

    pub fn turns_before(&self, turn: TurnRef) -> &[Turn] {
        match turn {
            TurnRef::Past(index) => &self.turns[..index],
            TurnRef::Next => &self.turns,
        }
    }

    /// The turn itself if it is past, then those before it.
    pub fn turns_back_from(&self, turn: TurnRef) -> impl Iterator<Item = &Turn> {
        self.turn(turn).into_iter().chain(self.turns_before(turn).iter().rev())
    }

    /// The turn so many places away, stopping at the first and at the next.
    pub fn turn_beside(&self, turn: TurnRef, places: isize) -> TurnRef {
        let index = self.turns_before(turn).len().saturating_add_signed(places);
        if index < self.turns.len() { TurnRef::Past(index) } else { TurnRef::Next }
    }

    /// The turn that `last` names; the next in a session without turns.
    pub fn last_turn(&self) -> TurnRef {
        let is_ordinary =
            |turn: &Turn| !turn.abandoned && !turn.is_nested() && !turn.is_side_call();
        self.turns.iter().rposition(is_ordinary).map_or(TurnRef::Next, TurnRef::Past)
    }

    pub fn find_turn(&self, name: &TurnName) -> Result<TurnRef, Text> {
        let id = match name {
            TurnName::Last => return Ok(self.last_turn()),
            TurnName::Next => return Ok(TurnRef::Next),
            TurnName::Id(id) => id,
        };
        let row: Option<i64> = id.strip_prefix("row:").and_then(|row| row.parse().ok());
        let holds_row = |turn: &Turn| {
            let mut rows =
                turn.rows.iter().chain(&turn.copies).map(|&index| &self.session.rows[index]);
            rows.any(|held| Some(held.id) == row)
        };
        if let Some(index) = self.turns.iter().rposition(|turn| turn.id == *id || holds_row(turn)) {
            return Ok(TurnRef::Past(index));
        }
        // A message that joined a turn has an id of its own.
        let mut names = Vec::new();
        for (turn_ref, turn) in self.past_turns() {
            let joined =
                turn.rows.iter().filter_map(|&row| self.session.rows[row].ids.turn_id.as_ref());
            names.push((&turn.id, turn_ref));
            names.extend(joined.filter(|other| **other != turn.id).map(|other| (other, turn_ref)));
        }
        by_prefix(names.iter().map(|(name, _)| name.as_str()), id).map(|place| names[place].1)
    }

    pub fn turn_id(&self, turn: TurnRef) -> &str {
        self.turn(turn).map_or("next", |turn| &turn.id)
    }

    pub fn record(&self, turn: TurnRef) -> Option<&Arc<RecordedTurn>> {
        self.turn(turn)?.record.as_ref()
    }

    pub fn recorded_call(&self, at: CallRef) -> Option<&RecordedCall> {
        self.turn(at.turn)?.recorded_call(at.call)
    }

    pub fn tool_use(&self) -> &ToolUse {
        self.tool_use.get_or_init(|| ToolUse::of(self.rows.messages()))
    }

    /// The next turn is taken to be in the scene of the last.
    pub fn scene(&self, turn: TurnRef, config: &Config) -> Scene {
        let turn = if turn == TurnRef::Next { self.last_turn() } else { turn };
        if let Some(record) = self.record(turn) {
            return record.scene;
        }
        let speaker = self.turn(turn).and_then(|turn| self.speaker(turn));
        scene_of(&self.session.info, speaker, config)
    }

    pub fn speaker(&self, turn: &Turn) -> Option<&Actor> {
        let meta = &self.rows.user_message(turn)?.meta;
        meta.actor.as_ref().or(meta.extra_sender.as_ref())
    }

    /// The id of the first row that was saved with a turn.
    pub fn first_row_of(&self, turn: TurnRef) -> Option<i64> {
        let first = self.turn(turn)?.first_saved?;
        Some(self.session.rows[first].id)
    }

    /// The provider's count for a call: from its recording, else from the stored reply.
    pub fn provider_count(&self, at: CallRef) -> Option<ProviderCount> {
        if let Some(call) = self.recorded_call(at)
            && (call.provider.is_some() || !call.answered || call.is_side_call)
        {
            return call.provider;
        }
        self.reply(at)?.meta.usage
    }

    /// The stored answer to a call. One that was not answered has none but the row of its error.
    pub fn reply(&self, at: CallRef) -> Option<&Message> {
        let reply = self.rows.reply(self.turn(at.turn)?, at.call)?;
        let is_anothers = |call: &RecordedCall| {
            call.is_side_call
                || call.is_discarded
                || (call.failure.is_some() && !call.answered && reply.meta.failure.is_none())
        };
        (!self.recorded_call(at).is_some_and(is_anothers)).then_some(reply)
    }

    /// A call that failed without a count is taken to be free.
    pub fn is_billed(&self, at: CallRef) -> bool {
        let has_answer = |call: &RecordedCall| call.answered || call.is_discarded;
        let was_answered =
            self.reply(at).is_some() || self.recorded_call(at).is_some_and(has_answer);
        self.provider_count(at).is_some() || (was_answered && self.facts(at).failure.is_none())
    }

    pub fn facts(&self, at: CallRef) -> CallFacts {
        let Some(turn) = self.turn(at.turn) else { return CallFacts::default() };
        let call = turn.recorded_call(at.call);
        let reply = self.reply(at).map(|reply| &reply.meta);
        let earlier =
            turn.recorded_calls().iter().take(at.call - 1).rfind(|call| !call.is_side_call);
        let by_rows = || self.rows.time_before_reply(turn, at.call);
        CallFacts {
            sent_at: Some(
                call.and_then(|call| call.started_at).or_else(by_rows).unwrap_or(turn.started_at),
            ),
            model: call.and_then(|call| call.model.clone()).or_else(|| reply?.model.clone()),
            service: call
                .and_then(|call| call.service.clone())
                .or_else(|| reply?.state_scope.as_ref()?.service.clone()),
            receipt: call.and_then(RecordedCall::receipt),
            failure: call.and_then(|call| call.failure).or_else(|| reply?.failure),
            is_retry: !self.is_side_call(at)
                && earlier.is_some_and(|earlier| earlier.failure.is_some()),
        }
    }

    pub fn calls_of(&self, turn: TurnRef) -> impl DoubleEndedIterator<Item = CallRef> + use<> {
        let calls = self.turn(turn).map_or(1, Turn::calls);
        (1..=calls).map(move |call| CallRef { turn, call })
    }

    pub fn has_call(&self, at: CallRef) -> bool {
        let has_turn = at.turn == TurnRef::Next || self.turn(at.turn).is_some();
        has_turn && self.calls_of(at.turn).any(|other| other == at)
    }

    pub fn attempts(&self, at: CallRef) -> &[Attempt] {
        self.recorded_call(at).map_or(&[], |call| &call.attempts)
    }

    pub fn is_side_call(&self, at: CallRef) -> bool {
        self.recorded_call(at).is_some_and(|call| call.is_side_call)
    }

    /// The conversation's call before this one. A sub-agent's has only its own turn to look in.
    pub fn previous_call(&self, at: CallRef) -> Option<CallRef> {
        let is_step = |call: &CallRef| *call < at && !self.is_side_call(*call);
        if let Some(own) = self.calls_of(at.turn).rfind(is_step) {
            return Some(own);
        }
        if self.turn(at.turn).is_some_and(Turn::is_nested) {
            return None;
        }
        let mut earlier =
            self.past_turns().rev().filter(|(other, turn)| *other < at.turn && !turn.is_nested());
        earlier.find_map(|(turn, _)| self.calls_of(turn).rfind(is_step))
    }

    /// The message that started a turn, without what Zhin put around it.
    pub fn question<'a>(&'a self, turn: &'a Turn) -> &'a str {
        let stored = self.rows.user_message(turn).and_then(written_words);
        let recorded = turn.record.as_ref().and_then(|record| record.trigger.as_deref());
        without_sender_prefix(stored.or(recorded).unwrap_or_default())
    }

    /// What sets a turn apart from an ordinary one, for its heading.
    pub fn remark_on(&self, turn: &Turn) -> Option<Text> {
        let is_only_captured =
            !turn.is_stored() && turn.record.as_ref().is_some_and(|record| !record.is_traced);
        Some(match turn {
            _ if turn.is_nested() => tr!("sub-agent", "子代理"),
            _ if turn.is_side_call() => {
                tr!("a request for a summary or the like", "摘要等旁路请求")
            }
            _ if turn.is_scheduled() => tr!("a scheduled run", "定时任务"),
            _ if is_only_captured && self.has_store => {
                tr!("running or cancelled", "进行中或已取消")
            }
            _ if is_only_captured => tr!("not stored", "未保存"),
            _ if turn.abandoned => tr!("left branch", "已放弃的分支"),
            _ => return None,
        })
    }

    pub fn opening_words(&self, turn: &Turn) -> Text {
        excerpt(self.question(turn), 120)
    }
}

/// What a member wrote, without what Zhin put around it.
pub fn written_words(message: &Message) -> Option<&str> {
    if let Some(context) = TurnContext::stored_in(message) {
        return Some(context.message());
    }
    let mut bodies = message.texts().filter_map(|block| match strip::after_envelope(&block.text) {
        None if !strip::is_per_turn(block) => Some(&*block.text),
        body => body,
    });
    bodies.rfind(|words| !js::is_blank(words))
}

const KNOWN_KINDS: &str = "admission context_budget iteration model_request model_call tool_call \
    tool_result tool_failed tool_cancelled tool_denied spin_hint last_iteration_nudge \
    budget_extended continuation subagent_turn model_selection model_fallback end";

/// One entry of a trace's timeline.
#[derive(Clone)]
pub struct TimelineEvent {
    pub at_ms: usize,
    pub kind: String,
    pub detail: String,
}

impl TimelineEvent {
    /// Zhin's own kinds say nothing about a user; a plugin's might.
    pub fn shown_kind(&self) -> Text {
        if KNOWN_KINDS.split_whitespace().any(|kind| kind == self.kind) {
            Text::own(self.kind.clone())
        } else {
            shown(&self.kind)
        }
    }
}

/// The entries from a call's request up to the next one; those before the first go with it.
pub fn events(conversation: &Conversation, at: CallRef) -> Vec<TimelineEvent> {
    let timeline = conversation.record(at.turn).map(|record| record.timeline()).unwrap_or_default();
    let entries = items(&timeline);
    let boundary = ["model_request", "model_call"]
        .into_iter()
        .find(|kind| entries.iter().any(|entry| entry["kind"] == *kind));
    let mut calls_begun = 0;
    let mut events = Vec::new();
    for entry in entries {
        let Some(kind) = entry["kind"].as_str() else { continue };
        if Some(kind) == boundary {
            calls_begun += 1;
        }
        // An iteration begins just before its request.
        let owner = if kind == "iteration" { calls_begun + 1 } else { calls_begun.max(1) };
        if owner == at.call
            && let Some(at_ms) = count(&entry["at_ms"])
        {
            events.push(TimelineEvent {
                at_ms,
                kind: kind.into(),
                detail: string_at(entry, "detail").unwrap_or_default(),
            });
        }
    }
    events
}

/// By the call's answer: from its row, else from the timeline.
pub fn tools_called(conversation: &Conversation, at: CallRef) -> Vec<String> {
    if let Some(reply) = conversation.reply(at) {
        return reply.calls().map(|call| call.name.clone()).collect();
    }
    let calls = events(conversation, at).into_iter().filter(|event| event.kind == "tool_call");
    calls.filter_map(|event| event.detail.split(' ').next().map(Into::into)).collect()
}
