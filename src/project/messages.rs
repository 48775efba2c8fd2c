//! The message list of one call: history, the current turn, and the window's edge.

use super::borrow::Lenders;
use super::conversation::VISIBLE_ROWS;
use super::start::Replayer;
use super::{CallRef, Draft, Edit, HistoryInfo, tail};
use crate::js;
use crate::model::{
    Area, Block, BlockSource, Content, Diagnostic, Mark, MarkKind, Message, Origin, Segment,
    TextBlock, UnknownPart,
};
use crate::say::{Text, counted, text, tr};
use crate::zhin::history::load::Loaded;
use crate::zhin::history::sender::sender_prefix;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::history::{
    self, HistoryLimit, Limits, Passes, TurnList, estimate_messages, strip,
};
use crate::zhin::release::{RuleSet, Setting, Switch};
use serde_json::json;
use std::cell::RefCell;

/// Zhin starts to compact at 60% of its default context size.
const COMPACTION_TOKENS: usize = 76_800;

pub struct CallMessages {
    pub messages: Vec<Message>,
    pub history: HistoryInfo,
    /// The window's edge, or the stand-in for a history that is not stored.
    pub edge: Option<Block>,
    pub notices: Vec<Diagnostic>,
}

/// A turn up to one call, before anything limits it.
pub struct LoadedTurn {
    pub history: Loaded,
    pub current: Vec<Message>,
    pub notices: Vec<Diagnostic>,
}

impl Replayer<'_> {
    pub fn messages(&self, at: CallRef, lenders: &Lenders) -> CallMessages {
        let turn = self.projector.conversation.turns.get(at.turn);
        if turn.is_some_and(|turn| !turn.is_stored()) {
            return unstored(self.limits_of_turn(at.turn, self.settings), self.rules);
        }
        let loaded = self.load(at, lenders);
        match &self.rules.history.limit {
            HistoryLimit::TokenWindow => self.windowed_messages(at, lenders, loaded),
            HistoryLimit::Compaction(rules) => {
                super::compacted::compacted_messages(self, at, rules, loaded)
            }
        }
    }

    fn load(&self, at: CallRef, lenders: &Lenders) -> LoadedTurn {
        let conversation = &self.projector.conversation;
        let notices = RefCell::new(Vec::new());
        let skipped = |row: usize, cause: &str| {
            notices.borrow_mut().push(Diagnostic::warning(tr!(
                "agent_messages row {id} cannot be read, and Zhin skips it too: {cause}",
                "agent_messages 第 {id} 行无法读取，Zhin 也会跳过它：{cause}",
                id = conversation.session.rows[row].id,
                cause = cause
            )));
        };
        let row_limit = self.projector.workspace().config.row_limit;
        let mut history =
            conversation.history(conversation.turns.get(at.turn), row_limit, &skipped);
        for step in self.rules.history.on_load {
            step(&mut history.messages);
        }
        let current = self.current(at, lenders, &skipped);
        let mut notices = notices.into_inner();
        if conversation.session.rows.len() > VISIBLE_ROWS {
            notices.push(Diagnostic::warning(tr!(
                "this session has over {n} rows, and Zhin reads only the oldest {n}",
                "该会话超过 {n} 行，而 Zhin 只读取最早的 {n} 行",
                n = VISIBLE_ROWS
            )));
        }
        LoadedTurn { history, current, notices }
    }

    fn windowed_messages(&self, at: CallRef, lenders: &Lenders, turn: LoadedTurn) -> CallMessages {
        let settings = self.settings;
        let LoadedTurn { history: loaded, current, mut notices } = turn;
        let limits = self.limits_of_turn(at.turn, settings);
        let row_limit = self.projector.workspace().config.row_limit;
        let list = TurnList::new(loaded.messages, current);
        if estimate_messages(&list.messages) > COMPACTION_TOKENS {
            notices.push(Diagnostic::warning(tr!(
                "the loaded messages are so large that Zhin may compact them first, which is not projected",
                "已加载的消息很大，Zhin 可能会先压缩它们，这一步不在推演之内"
            )));
        }
        let passes = Passes::plan(&list);
        let start = self.start(at, &list, &passes, lenders.same_call.as_deref());
        let (head, index, cost, why) =
            passes.with_last(&|| &list, self.measuring(), limits, |window| {
                let index = if settings.applies(Switch::Window) {
                    start.index
                } else {
                    window.candidates.head
                };
                (window.candidates.head, index, window.cost(index), why_here(window, index))
            });

        let mut kept = list.repaired();
        let dropped: Vec<Message> = kept.drain(head..index).collect();
        if let Some(edit) = &settings.edit {
            apply_edit(&mut kept, edit, &[]);
        }
        let start_row = kept.iter().find_map(|message| message.meta.origin.row());
        let is_history = |id: &i64| {
            list.messages[..list.stored]
                .iter()
                .any(|message| message.meta.origin == Origin::Row(*id))
        };
        let history = HistoryInfo {
            budget: limits.budget,
            cost: Some(cost),
            first_row: start_row.filter(is_history),
            start_row,
            dropped: dropped.len(),
            start_from: start.from,
            start_reason: start.reason,
        };
        let edge = edge_block(
            &dropped,
            why,
            &history.start_reason,
            loaded.hit_row_limit.then_some(row_limit),
        );
        CallMessages { messages: self.shaping().finish(kept), history, edge, notices }
    }

    fn current(
        &self,
        at: CallRef,
        lenders: &Lenders,
        skipped: &dyn Fn(usize, &str),
    ) -> Vec<Message> {
        let conversation = &self.projector.conversation;
        let mut current = match (conversation.turns.get(at.turn), &self.settings.draft) {
            (Some(turn), _) => conversation.unsaved(turn, turn.replies_before(at.call), skipped),
            (None, Some(Draft::Messages(messages))) => {
                return messages.iter().map(|value| Message::new(value, Origin::Draft)).collect();
            }
            (None, Some(Draft::Text(text))) => vec![self.drafted(text)],
            (None, None) => Vec::new(),
        };
        if !current.first().is_some_and(history::is_user) {
            let mut unwritten = Message::new(&json!({"role": "user"}), Origin::Draft);
            unwritten.content.push(Content::Text(TextBlock::unknown(UnknownPart::NextMessage)));
            current.insert(0, unwritten);
        }
        if self.rules.history.stores_turn_context {
            if current.iter().all(|message| TurnContext::stored_in(message).is_none()) {
                tail::append(&mut current, tail::unknown());
            }
            return current;
        }
        let tail = tail::borrowed(lenders);
        if !tail.is_empty() && self.settings.applies(Switch::Strip) {
            // An older Zhin stored its per-turn blocks; today's sends only those of the tail.
            current
                .iter_mut()
                .filter(|message| !message.is_unwritten())
                .for_each(|message| strip::strip_message(message, true));
        }
        tail::append(&mut current, tail);
        if let Some(recording) = &lenders.same_call {
            tail::restore_media(&mut current, recording);
        }
        current
    }

    /// A typed draft, as if the last speaker sent it now.
    fn drafted(&self, text: &str) -> Message {
        let conversation = &self.projector.conversation;
        let last = conversation
            .turns
            .get(conversation.last_turn())
            .and_then(|turn| conversation.user_message(turn));
        let speaker = last.and_then(|message| message.meta.actor.as_ref());
        let prefix =
            speaker.filter(|_| self.rules.history.stores_turn_context).and_then(sender_prefix);
        let text = prefix.map_or_else(|| text.into(), |prefix| format!("{prefix} {text}"));
        let content = json!([{"type": "text", "text": text, "presentation": "user-input"}]);
        let mut value = json!({"role": "user", "content": content, "timestamp": self.projector.snapshot.now, "messageId": "draft"});
        let label = match last.filter(|message| message.meta.actor.is_some()) {
            Some(message) => {
                value["actor"] = message.to_json()["actor"].take();
                tr!(
                    "a draft: the header assumes the last speaker and the present time",
                    "草稿：消息头假定为上一位发言者和当前时间"
                )
            }
            None => tr!(
                "a draft: its sender is unknown, so its header is missing",
                "草稿：发送者未知，因此没有消息头"
            ),
        };
        Message {
            marks: vec![Mark::new(MarkKind::Unconfirmed, label)],
            ..Message::new(&value, Origin::Draft)
        }
    }
}

fn unstored(limits: Limits, rules: &RuleSet) -> CallMessages {
    let label = tr!("unknown: the store has no rows of this turn", "未知：数据库中没有本轮的记录");
    let help = tr!(
        "A turn that is running or was cancelled, a sub-agent's, and a request for a summary leave no rows; nor does a bot that keeps sessions in memory. The recorded request shows the messages.",
        "进行中或已取消的轮次、子代理的轮次和摘要请求都不会留下记录；只在内存中保存会话的机器人也是如此。实录请求中有这些消息。"
    );
    let edge = Block {
        area: Area::History,
        segment: Segment::History,
        marks: vec![Mark::new(MarkKind::Unknown, label).help(help)],
        ..Block::unknown("messages".into(), tr!("messages", "消息"), None)
    };
    let budget = if rules.has(Setting::HistoryTokens) { limits.budget } else { 0 };
    let history = HistoryInfo { budget, ..HistoryInfo::default() };
    CallMessages { messages: Vec::new(), history, edge: Some(edge), notices: Vec::new() }
}

fn why_here(window: &history::Window, start: usize) -> Option<Text> {
    let earlier = window.candidates.starts().rfind(|&earlier| earlier < start)?;
    let (cost, budget) = (window.cost(earlier), window.limits.budget);
    Some(if window.exceeds_cap(earlier) {
        tr!("one more turn would pass maxRecentMessages", "再多一轮就会超过 maxRecentMessages")
    } else if budget > 0 && cost > budget {
        tr!(
            "one more turn makes {cost}, over {budget}",
            "再多一轮共 {cost}，超过 {budget}",
            cost = cost,
            budget = budget
        )
    } else {
        tr!(
            "one more turn would fit, but Zhin keeps its last start",
            "还放得下一轮，但 Zhin 沿用上次的起点"
        )
    })
}

fn edge_block(
    dropped: &[Message],
    why: Option<Text>,
    reason: &Text,
    row_limit: Option<usize>,
) -> Option<Block> {
    let unread = row_limit.map(|n| {
        tr!("rows before the last {n} are not loaded", "最近 {n} 行之前的记录不会加载", n = n)
    });
    let title = match dropped.len() {
        0 => unread.clone()?,
        n => tr!(
            "{n} left out",
            "省略了更早的 {n} 条消息",
            n = counted(n, "earlier message", "earlier messages")
        ),
    };
    let label = why.map_or(title.clone(), |why| text!("{title}: {why}", title = title, why = why));
    let help = Text::join(
        [tr!("Window start: {reason}", "窗口起点：{reason}", reason = reason)]
            .into_iter()
            .chain(unread),
        "\n",
    );
    let mut mark = Mark::new(MarkKind::WindowEdge, label).help(help);
    if !dropped.is_empty() {
        mark = mark.lost(dropped.iter().map(Message::transcript).collect::<Vec<_>>().join("\n\n"));
    }
    Some(Block {
        area: Area::History,
        segment: Segment::History,
        ..Block::note("window-edge".into(), title, mark)
    })
}

/// `history_rows` are the rows whose turn context is old.
pub fn apply_edit(messages: &mut Vec<Message>, edit: &Edit, history_rows: &[i64]) {
    if let Edit::SkipSteps { rows, .. } = edit {
        messages.retain(|message| message.meta.origin.row().is_none_or(|id| !rows.contains(&id)));
    }
    for message in messages {
        let is_old = message.meta.origin.row().is_some_and(|id| history_rows.contains(&id));
        edit_message(message, edit, is_old);
    }
}

fn edit_message(message: &mut Message, edit: &Edit, is_old: bool) {
    let context_length = |block: &TextBlock| {
        TurnContext::of(&block.text).map_or(0, |context| context.message_start())
    };
    match edit {
        Edit::DropOldContexts if is_old => {
            for block in message.texts_mut() {
                let text = block.text.clone();
                block.set_text(&text[context_length(block)..]);
            }
        }
        Edit::ShortenRow(id, units) if message.meta.origin == Origin::Row(*id) => {
            let mut allowance = *units;
            for block in message.texts_mut().filter(|block| !block.per_turn) {
                allowance += js::units(&block.text[..context_length(block)]);
                block.set_text(&js::head(&block.text, allowance));
                allowance -= block.text.units();
            }
        }
        Edit::ShortenTail(text, units) => {
            let is_it = |block: &&mut TextBlock| {
                block.source != BlockSource::Message && js::trim(&block.text) == js::trim(text)
            };
            message
                .texts_mut()
                .filter(is_it)
                .for_each(|block| block.set_text(&js::head(&block.text, *units)));
        }
        Edit::DropLines(row, lines) if row.is_none() || message.meta.origin.row() == *row => {
            for block in message.texts_mut().filter(|block| block.per_turn == row.is_none()) {
                block.set_text(&crate::js::without_lines(&block.text, lines));
            }
        }
        _ => {}
    }
}
