//! The message list of one call, in a release that limits it by a window of tokens.

use super::CallRef;
use super::borrow::Lenders;
use super::loading::{CallMessages, LoadedTurn, edge_note};
use super::replayer::Replayer;
use super::request::HistoryInfo;
use super::start::find_start;
use crate::model::{Block, Bound, Diagnostic, Mark, MarkKind, Message, Origin, Switch};
use crate::text::{Text, counted, text, tr};
use crate::zhin::history::{PassWindow, Passes, TurnList, estimate_messages};

/// Zhin starts to compact at 60% of its default context size.
const COMPACTION_TOKENS: usize = 76_800;

pub fn windowed_messages(
    replayer: &Replayer,
    at: CallRef,
    lenders: &Lenders,
    turn: LoadedTurn,
) -> CallMessages {
    let LoadedTurn { history: loaded, current, mut notices } = turn;
    let list = &TurnList::new(loaded.messages, current);
    let compaction = replayer.projector.workspace().config.compaction;
    if compaction.enabled
        && compaction.auto
        && estimate_messages(&list.messages) > COMPACTION_TOKENS
    {
        notices.push(Diagnostic::warning(tr!(
            "the loaded messages are so large that Zhin may compact them first, which is not projected",
            "已加载的消息很大，Zhin 可能会先压缩它们，这一步不在推演之内"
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
    if replayer.projector.annotates {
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
