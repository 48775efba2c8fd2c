//! The message list of one call, under its release's way of limiting the history.

use super::CallRef;
use super::borrow::Lenders;
use super::compacted::compacted_messages;
use super::loading::{CallMessages, load_turn};
use super::replayer::Replayer;
use super::request::HistoryInfo;
use super::windowed::windowed_messages;
use crate::model::{Area, Block, BlockId, Mark, MarkKind, Segment};
use crate::text::tr;
use crate::zhin::history::HistoryLimit;
use crate::zhin::release::Setting;

pub fn call_messages(replayer: &Replayer, at: CallRef, lenders: &Lenders) -> CallMessages {
    if replayer.projector.conversation.turn(at.turn).is_some_and(|turn| !turn.is_stored()) {
        return unstored(replayer, at);
    }
    let loaded = load_turn(replayer, at, lenders);
    if replayer.projector.skips_history {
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
