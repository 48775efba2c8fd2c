//! The message list of one call: loaded from the rows, then limited by a window or by compaction.

use super::borrowed::{
    append_tail, borrowed_tail, rebuild_catalog, restore_media, restore_media_behind_context,
    unknown_tail,
};
use super::call_ref::CallRef;
use super::conversation::Conversation;
use super::lenders::Lenders;
use super::replayer::{Replayer, find_start};
use super::request::{HistoryInfo, StartFrom};
use super::what_if::Draft;
use crate::model::{
    Area, Block, BlockId, Bound, Content, Diagnostic, Mark, MarkKind, Message, Model, Origin,
    Segment, Switch, TextBlock, UnknownPart,
};
use crate::text::{Text, counted, text, tr};
use crate::zhin::history::compaction::{CompactionRules, Compactor};
use crate::zhin::history::load::Loaded;
use crate::zhin::history::repair::repair;
use crate::zhin::history::sender::sender_prefix;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::history::{
    HistoryLimit, PassWindow, Passes, TurnList, estimate_messages, is_user, strip,
};
use crate::zhin::release::Setting;
use crate::zhin::rows::VISIBLE_ROWS;
use serde_json::json;
use std::cell::RefCell;

pub fn call_messages(replayer: &Replayer, at: CallRef, lenders: &Lenders) -> CallMessages {
    if replayer.rebuilder.conversation.turn(at.turn).is_some_and(|turn| !turn.is_stored()) {
        return unstored(replayer, at);
    }
    let loaded = load_turn(replayer, at, lenders);
    if replayer.rebuilder.skips_history {
        let messages = replayer.shaping().finish(loaded.current);
        return CallMessages {
            messages,
            history: HistoryInfo::default(),
            edge: None,
            notices: Vec::new(),
        };
    }
    match &replayer.rules.history.limit {
        HistoryLimit::TokenWindow => windowed_messages(replayer, at, lenders, loaded),
        HistoryLimit::Compaction(rules) => compacted_messages(replayer, at, rules, loaded),
    }
}

fn unstored(replayer: &Replayer, at: CallRef) -> CallMessages {
    let label = tr!("unknown: the store has no rows of this turn", "未知：数据库中没有本轮的记录");
    let help = tr!(
        "A turn that is running or was cancelled, a sub-agent's, and a request for a summary leave no rows; nor does a bot that keeps sessions in memory. The recorded request shows the messages.",
        "进行中或已取消的轮次、子代理的轮次和摘要请求都不会留下记录；只在内存中保存会话的机器人也是如此。实录请求中有这些消息。"
    );
    let edge = Block {
        area: Area::History,
        segment: Segment::History,
        marks: vec![Mark::new(MarkKind::Unknown, label).help(help)],
        ..Block::unknown(BlockId::Fixed("messages"), tr!("messages", "消息"), None)
    };
    let mut history = HistoryInfo::default();
    if replayer.rules.has(Setting::HistoryTokens) {
        history.budget = replayer.limits(at.turn).budget;
    }
    CallMessages { messages: Vec::new(), history, edge: Some(edge), notices: Vec::new() }
}

/// The history and the turn's own messages up to one call, before anything limits them.
pub struct LoadedTurn {
    pub history: Loaded,
    pub current: Vec<Message>,
    pub notices: Vec<Diagnostic>,
}

/// The message list of one call.
pub struct CallMessages {
    pub messages: Vec<Message>,
    pub history: HistoryInfo,
    /// The window's edge, or the stand-in for a history that is not stored.
    pub edge: Option<Block>,
    pub notices: Vec<Diagnostic>,
}

fn load_turn(replayer: &Replayer, at: CallRef, lenders: &Lenders) -> LoadedTurn {
    let conversation = &replayer.rebuilder.conversation;
    let notices = RefCell::new(Vec::new());
    let on_skip = |id: i64, cause: &Text| {
        notices.borrow_mut().push(Diagnostic::warning(tr!(
            "agent_messages row {id} cannot be read, and Zhin skips it too: {cause}",
            "agent_messages 的记录 #{id} 无法读取，Zhin 也会跳过它：{cause}",
            id = id,
            cause = cause
        )));
    };
    let turn = conversation.turn(at.turn);
    let mut history = conversation.rows.history(turn, replayer.row_limit(), &on_skip);
    for step in replayer.rules.history.on_load {
        step(&mut history.messages);
    }
    let current = match (turn, &replayer.what_if.draft) {
        (Some(turn), _) => as_sent(
            replayer,
            conversation.rows.unsaved(turn, turn.replies_before(at.call), &on_skip),
            lenders,
        ),
        (None, Some(Draft::Messages(messages))) => {
            messages.iter().map(|value| Message::new(value, Origin::Draft)).collect()
        }
        (None, Some(Draft::Text(text))) => {
            as_sent(replayer, vec![drafted(replayer, text)], lenders)
        }
        (None, None) => as_sent(replayer, Vec::new(), lenders),
    };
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

/// Gives a turn's own messages what the running bot adds to them.
fn as_sent(replayer: &Replayer, mut current: Vec<Message>, lenders: &Lenders) -> Vec<Message> {
    if !current.first().is_some_and(is_user) {
        let mut unwritten = Message::new(&json!({"role": "user"}), Origin::Draft);
        unwritten.content.push(Content::Text(TextBlock::unknown(UnknownPart::NextMessage)));
        current.insert(0, unwritten);
    }
    if replayer.rules.history.stores_turn_context {
        if current.iter().all(|message| TurnContext::stored_in(message).is_none()) {
            append_tail(&mut current, unknown_tail());
        }
        for message in
            current.iter_mut().filter(|message| TurnContext::stored_in(message).is_some())
        {
            restore_media_behind_context(message, lenders.of_session.as_deref());
            mark_other_model(message, &replayer.rebuilder.snapshot.workspace.config.model);
        }
        return current;
    }
    let mut tail = borrowed_tail(lenders);
    if replayer.observed.catalog.has_turn_catalog {
        let workspace = replayer.rebuilder.workspace();
        rebuild_catalog(&mut tail, &replayer.observed.catalog, workspace, replayer.what_if.scene);
    }
    if !tail.is_empty() && replayer.what_if.applies(Switch::Strip) {
        // An older Zhin stored its per-turn blocks; this one sends only those of the tail.
        for message in current.iter_mut().filter(|message| !message.is_unwritten()) {
            strip::strip_message(message, true);
        }
    }
    append_tail(&mut current, tail);
    if let Some(recording) = &lenders.same_call {
        restore_media(&mut current, recording);
    }
    current
}

fn mark_other_model(message: &mut Message, configured: &Model) {
    let Some((_, id)) = TurnContext::stored_in(message).and_then(|context| context.model()) else {
        return;
    };
    if configured.id.as_deref().is_none_or(|configured| configured == id) {
        return;
    }
    let label = tr!(
        "this turn went to {model}, not to the config's model",
        "本轮发给了 {model}，而不是配置中的模型",
        model = id
    );
    let help = tr!(
        "A picture sends its turn to the first of the provider's models, or else to gpt-4o-mini. The config may also have changed since.",
        "带图片的轮次会发给提供商 models 中的第一个模型，没有则发给 gpt-4o-mini。也可能是配置此后改过。"
    );
    message.marks.push(Mark::new(MarkKind::Unstored, label).help(help));
}

/// A typed draft, as if the last speaker sent it now.
fn drafted(replayer: &Replayer, text: &str) -> Message {
    let conversation = &replayer.rebuilder.conversation;
    let last = conversation
        .turn(conversation.last_turn())
        .and_then(|turn| conversation.rows.user_message(turn));
    let now = replayer.rebuilder.snapshot.now;
    let content = json!([{"type": "text", "text": text, "presentation": "user-input"}]);
    let mut value =
        json!({"role": "user", "content": content, "timestamp": now, "messageId": "draft"});
    let mut label = tr!(
        "a draft: its sender is unknown, so its header is missing",
        "草稿：发送者未知，因此没有消息头"
    );
    if let Some(last) = last
        && let Some(speaker) = &last.meta.actor
    {
        value["actor"] = last.to_json()["actor"].take();
        label = tr!(
            "a draft: the header assumes the last speaker and the present time",
            "草稿：消息头假定为上一位发言者和当前时间"
        );
        if replayer.rules.history.stores_turn_context
            && let Some(prefix) = sender_prefix(speaker)
        {
            value["content"][0]["text"] = format!("{prefix} {text}").into();
        }
    }
    Message {
        marks: vec![Mark::new(MarkKind::Unconfirmed, label)],
        ..Message::new(&value, Origin::Draft)
    }
}

/// The place in the history above which nothing is sent.
fn edge_note(title: Text, mark: Mark) -> Block {
    Block {
        area: Area::History,
        segment: Segment::History,
        ..Block::note(BlockId::WINDOW_EDGE, title, mark)
    }
}

/// Zhin starts to compact at 60% of its default context size.
const COMPACTION_TOKENS: usize = 76_800;

fn windowed_messages(
    replayer: &Replayer,
    at: CallRef,
    lenders: &Lenders,
    turn: LoadedTurn,
) -> CallMessages {
    let LoadedTurn { history: loaded, current, mut notices } = turn;
    let list = &TurnList::new(loaded.messages, current);
    let compaction = replayer.rebuilder.workspace().config.compaction;
    if compaction.enabled
        && compaction.auto
        && estimate_messages(&list.messages) > COMPACTION_TOKENS
    {
        notices.push(Diagnostic::warning(tr!(
            "the loaded messages are so large that Zhin may compact them first, which is not rebuilt",
            "已加载的消息很大，Zhin 可能会先压缩它们，这一步不在重建之内"
        )));
    }
    let passes = Passes::plan(list);
    let windows = replayer.windows(at.turn, &passes, &list);
    let start = find_start(replayer, at, windows, lenders.same_call.as_deref());
    let window = windows.last();
    let head = window.candidates.head;
    let index = if replayer.what_if.applies(Switch::Window) { start.index } else { head };
    let mut kept = list.repaired();
    let dropped: Vec<Message> = kept.drain(head..index).collect();

    let start_row = kept.iter().find_map(|message| message.meta.origin.row());
    let is_history = |id: &i64| {
        list.messages[..list.stored].iter().any(|message| message.meta.origin == Origin::Row(*id))
    };
    let row_limit = loaded.hit_row_limit.then(|| replayer.row_limit());
    let mut edge = None;
    if replayer.rebuilder.annotates {
        edge = window_edge(&dropped, why_here(&window, index), &start.reason, row_limit);
    }
    let history = HistoryInfo {
        budget: window.limits.budget,
        cost: Some(window.cost(index)),
        first_row: start_row.filter(is_history),
        start_row,
        dropped: dropped.len(),
        start_from: start.from,
        start_reason: start.reason,
    };
    CallMessages { messages: replayer.shaping().finish(kept), history, edge, notices }
}

fn why_here(window: &PassWindow, start: usize) -> Option<Text> {
    let earlier = window.candidates.starts().rfind(|&earlier| earlier < start)?;
    if window.exceeds_cap(earlier) {
        return Some(tr!(
            "one more turn would pass maxRecentMessages",
            "再多一轮就会超过 maxRecentMessages"
        ));
    }
    let cost = window.cost(earlier);
    Some(match window.limits.budget {
        Bound::AtMost(budget) if cost > budget => {
            tr!(
                "one more turn makes {cost}, over {budget}",
                "再多一轮共 {cost}，超过 {budget}",
                cost = cost,
                budget = budget
            )
        }
        _ => tr!(
            "one more turn would fit, but Zhin keeps its last start",
            "还放得下一轮，但 Zhin 沿用上次的起点"
        ),
    })
}

fn window_edge(
    dropped: &[Message],
    why: Option<Text>,
    reason: &Text,
    row_limit: Option<usize>,
) -> Option<Block> {
    let unread = row_limit.map(|n| {
        tr!("rows before the last {n} are not loaded", "最近 {n} 条之前的记录不会加载", n = n)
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
    let start = tr!("Window start: {reason}", "窗口起点：{reason}", reason = reason);
    let help = Text::join([start].into_iter().chain(unread), "\n");
    let mut mark = Mark::new(MarkKind::WindowEdge, label).help(help);
    if !dropped.is_empty() {
        let transcripts: Vec<String> = dropped.iter().map(Message::transcript).collect();
        mark = mark.lost(transcripts.join("\n\n"));
    }
    Some(edge_note(title, mark))
}

fn compacted_messages(
    replayer: &Replayer,
    at: CallRef,
    rules: &CompactionRules,
    turn: LoadedTurn,
) -> CallMessages {
    let conversation = &replayer.rebuilder.conversation;
    let config = &replayer.rebuilder.workspace().config;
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
