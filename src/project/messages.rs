//! The message list of one call: history, the current turn, and the window's edge.

use super::borrow::Lenders;
use super::conversation::VISIBLE_ROWS;
use super::history::{self, EventForm, Limits, Passes, Rules, TurnList, estimate_messages, strip};
use super::start::Replayer;
use super::tail;
use crate::js;
use crate::model::{
    Area, Block, BlockSource, CallRef, Content, Diagnostic, Draft, Edit, HistoryInfo, Mark,
    MarkKind, Message, Origin, Rule, Segment, TextBlock, UnknownPart,
};
use crate::say::{Text, counted, text, tr};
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

impl Replayer<'_> {
    pub fn messages(&self, at: CallRef, lenders: &Lenders) -> CallMessages {
        let Self { projector, settings, zone, model } = *self;
        let conversation = &projector.conversation;
        let turn = conversation.turns.get(at.turn);
        let limits = projector.limits(projector.scene(at.turn, settings), settings);
        if turn.is_some_and(|turn| !turn.is_stored()) {
            return unstored(limits);
        }
        let notices = RefCell::new(Vec::new());
        let skipped = |row: usize, cause: &str| {
            notices.borrow_mut().push(Diagnostic::warning(tr!(
                "agent_messages row {id} cannot be read, and Zhin skips it too: {cause}",
                "agent_messages 第 {id} 行无法读取，Zhin 也会跳过它：{cause}",
                id = conversation.session.rows[row].id,
                cause = cause
            )));
        };
        let row_limit = projector.snapshot.workspace.config.row_limit;
        let loaded = conversation.history(turn, row_limit, &skipped);
        let mut list = TurnList::new(loaded.messages, self.current(at, lenders, &skipped));
        let mut notices = notices.into_inner();
        notices.extend(self.caveats(&list));

        let passes = Passes::plan(&list);
        let start = self.start(at, &list, &passes, lenders.same_call.as_deref());
        let (head, index, cost, why) = passes.with_last(&|| &list, zone, limits, |window| {
            let index =
                if settings.applies(Rule::Window) { start.index } else { window.candidates.head };
            (window.candidates.head, index, window.cost(index), why_here(window, index))
        });
        if let Some(edit) = &settings.edit {
            list.messages.iter_mut().for_each(|message| apply_edit(message, edit));
        }
        let mut kept = list.repaired();
        let dropped: Vec<Message> = kept.drain(head..index).collect();
        if let Some(Edit::SkipSteps { rows, .. }) = &settings.edit {
            kept.retain(|message| message.meta.origin.row().is_none_or(|id| !rows.contains(&id)));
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
        let rules = Rules {
            zone,
            strip: settings.applies(Rule::Strip),
            trim: settings.applies(Rule::Trim),
            annotate: true,
        };
        CallMessages {
            messages: history::finish(kept, rules, EventForm::of(model)),
            history,
            edge,
            notices,
        }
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
        let tail = tail::borrowed(lenders);
        if !tail.is_empty() && self.settings.applies(Rule::Strip) {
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

    fn caveats(&self, list: &TurnList) -> impl Iterator<Item = Diagnostic> {
        let conversation = &self.projector.conversation;
        let older = conversation.is_from_older_zhin().then(|| {
            tr!(
                "This store was written by an older Zhin, before the history budget (ADR 0043). That bot sends more than is shown: this is what it would send after an upgrade.",
                "该数据库由引入历史预算（ADR 0043）之前的旧版 Zhin 写入。那个机器人实际发送的内容比这里多：这里显示的是升级后会发送的请求。"
            )
        });
        let overlong = (conversation.session.rows.len() > VISIBLE_ROWS).then(|| {
            tr!(
                "this session has over {n} rows, and Zhin reads only the oldest {n}",
                "该会话超过 {n} 行，而 Zhin 只读取最早的 {n} 行",
                n = VISIBLE_ROWS
            )
        });
        let compacts = (estimate_messages(&list.messages) > COMPACTION_TOKENS).then(|| {
            tr!(
                "the loaded messages are so large that Zhin may compact them first, which is not projected",
                "已加载的消息很大，Zhin 可能会先压缩它们，这一步不在推演之内"
            )
        });
        [older, overlong, compacts].into_iter().flatten().map(Diagnostic::warning)
    }
}

fn unstored(limits: Limits) -> CallMessages {
    let label = tr!("unknown: the store has no rows of this turn", "未知：数据库中没有本轮的记录");
    let help = tr!(
        "Sub-agent turns, failed turns and bots that keep sessions in memory leave only a trace. The recorded request shows the messages.",
        "子代理轮次、失败的轮次以及只在内存中保存会话的机器人只留下轨迹。实录请求中有这些消息。"
    );
    let edge = Block {
        area: Area::History,
        segment: Segment::History,
        marks: vec![Mark::new(MarkKind::Unknown, label).help(help)],
        ..Block::unknown("messages".into(), tr!("messages", "消息"), None)
    };
    let history =
        HistoryInfo { budget: limits.budget, start_from: "unknown", ..HistoryInfo::default() };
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

fn apply_edit(message: &mut Message, edit: &Edit) {
    match edit {
        Edit::ShortenRow(id, units) if message.meta.origin == Origin::Row(*id) => {
            let mut allowance = *units;
            for block in message.texts_mut().filter(|block| !block.per_turn) {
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
