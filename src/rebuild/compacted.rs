//! The message list of one call, in a release that limits it by rows and by compaction.

use super::loading::{CallMessages, LoadedTurn, edge_note};
use super::replayer::Replayer;
use super::request::{HistoryInfo, StartFrom};
use super::{CallRef, Conversation};
use crate::model::{Block, Bound, Diagnostic, Mark, MarkKind, Message, Origin};
use crate::text::{counted, tr};
use crate::zhin::history::compaction::{CompactionRules, Compactor};
use crate::zhin::history::estimate_messages;
use crate::zhin::history::repair::repair;

pub fn compacted_messages(
    replayer: &Replayer,
    at: CallRef,
    rules: &CompactionRules,
    turn: LoadedTurn,
) -> CallMessages {
    let conversation = &replayer.projector.conversation;
    let config = &replayer.projector.workspace().config;
    let LoadedTurn { history: loaded, current, mut notices } = turn;
    let started_at = conversation.turn(at.turn).map_or(i64::MAX, |turn| turn.started_at);
    let summaries = &conversation.session.summaries;
    let later = &summaries[summaries.partition_point(|summary| summary.created_at <= started_at)..];
    let history_rows: Vec<i64> =
        loaded.messages.iter().filter_map(|message| message.meta.origin.row()).collect();

    let mut compactor =
        Compactor::new(rules, config.compaction, replayer.model, loaded.messages, later);
    for message in current {
        compactor.push(message);
    }
    let answered_at = conversation.reply(at).map(|reply| reply.meta.timestamp);
    compactor.prepare_call(answered_at);
    if answered_at.is_none() && compactor.is_summary_due() {
        notices.push(Diagnostic::warning(tr!(
            "the messages are so large that Zhin will first replace the older ones with a summary, whose text cannot be known yet",
            "消息总量过大，Zhin 会先把较早的消息换成摘要，而摘要的内容现在无法得知"
        )));
    }

    let mut messages = repair(compactor.messages.into_iter());

    let start_row = messages.iter().find_map(|message| message.meta.origin.row());
    mark_summary_and_root(&mut messages, conversation, loaded.rows_before, loaded.hit_row_limit);
    let is_history = |message: &&Message| match message.meta.origin {
        Origin::Row(id) => history_rows.contains(&id),
        ref origin => *origin == Origin::Summary,
    };
    let kept_history: Vec<Message> = messages.iter().filter(is_history).cloned().collect();
    let kept_rows =
        kept_history.iter().filter(|message| message.meta.origin != Origin::Summary).count();
    let history = HistoryInfo {
        budget: Bound::Unlimited,
        cost: Some(estimate_messages(&kept_history)),
        first_row: start_row.filter(|id| history_rows.contains(id)),
        start_row,
        dropped: history_rows.len().saturating_sub(kept_rows),
        start_from: StartFrom::RowLimit,
        start_reason: tr!("of the last {n} rows", "最近 {n} 条记录", n = config.row_limit),
    };
    let edge = loaded.hit_row_limit.then(|| row_limit_edge(loaded.rows_before, config.row_limit));
    CallMessages { messages: replayer.shaping().finish(messages), history, edge, notices }
}

fn mark_summary_and_root(
    messages: &mut [Message],
    conversation: &Conversation,
    rows_before: usize,
    hit_row_limit: bool,
) {
    for message in messages {
        match message.meta.origin {
            Origin::Summary if message.marks.is_empty() && rows_before > 0 && !hit_row_limit => {
                let rows = counted(rows_before, "earlier row", "earlier rows");
                let label = tr!("stands for {rows}", "代替更早的 {rows} 条记录", rows = rows);
                message.marks.push(Mark::new(MarkKind::Summarised, label));
            }
            Origin::Row(id) if conversation.rows.is_looped_root(id) => {
                let label = tr!(
                    "a restart made this first row the child of its own child; it is taken as the start",
                    "重启后这条首行记录成了自己子记录的子记录；这里仍把它当作起点"
                );
                message.marks.push(Mark::new(MarkKind::Repaired, label));
            }
            _ => {}
        }
    }
}

fn row_limit_edge(rows_before: usize, row_limit: usize) -> Block {
    let rows = counted(rows_before, "earlier row", "earlier rows");
    let title = tr!("{rows} not loaded", "更早的 {rows} 条记录未加载", rows = rows);
    let label = tr!(
        "{title}: Zhin reads the last {n}",
        "{title}：Zhin 只读取最近 {n} 条",
        title = title,
        n = row_limit
    );
    let help = tr!(
        "ai.sessions.coldStartMaxMessages sets the limit. Past it the start moves every turn, so the history misses the cache.",
        "上限由 ai.sessions.coldStartMaxMessages 决定。超过之后起点每轮都会移动，历史部分因此无法命中缓存。"
    );
    let mark = Mark::new(MarkKind::WindowEdge, label).help(help);
    edge_note(title, mark)
}
