//! A turn up to one call, before anything limits it.

use super::borrow::Lenders;
use super::replayer::Replayer;
use super::request::HistoryInfo;
use super::{CallRef, Draft, tail};
use crate::model::{
    Area, Block, BlockId, Content, Diagnostic, Mark, MarkKind, Message, Model, Origin, Segment,
    Switch, TextBlock, UnknownPart,
};
use crate::text::{Text, tr};
use crate::zhin::history::load::Loaded;
use crate::zhin::history::sender::sender_prefix;
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::history::{is_user, strip};
use crate::zhin::rows::VISIBLE_ROWS;
use serde_json::json;
use std::cell::RefCell;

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

pub fn load_turn(replayer: &Replayer, at: CallRef, lenders: &Lenders) -> LoadedTurn {
    let conversation = &replayer.projector.conversation;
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
            tail::append(&mut current, tail::unknown());
        }
        for message in
            current.iter_mut().filter(|message| TurnContext::stored_in(message).is_some())
        {
            tail::restore_media_behind_context(message, lenders.of_session.as_deref());
            mark_other_model(message, &replayer.projector.snapshot.workspace.config.model);
        }
        return current;
    }
    let mut tail = tail::borrowed(lenders);
    if replayer.forms.catalog.has_turn_catalog {
        tail::rebuild_catalog(&mut tail, replayer);
    }
    if !tail.is_empty() && replayer.what_if.applies(Switch::Strip) {
        // An older Zhin stored its per-turn blocks; this one sends only those of the tail.
        for message in current.iter_mut().filter(|message| !message.is_unwritten()) {
            strip::strip_message(message, true);
        }
    }
    tail::append(&mut current, tail);
    if let Some(recording) = &lenders.same_call {
        tail::restore_media(&mut current, recording);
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
    let conversation = &replayer.projector.conversation;
    let last = conversation
        .turn(conversation.last_turn())
        .and_then(|turn| conversation.rows.user_message(turn));
    let now = replayer.projector.snapshot.now;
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
pub fn edge_note(title: Text, mark: Mark) -> Block {
    Block {
        area: Area::History,
        segment: Segment::History,
        ..Block::note(BlockId::WINDOW_EDGE, title, mark)
    }
}
