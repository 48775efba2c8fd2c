//! Where a phrase was said.

use super::{Fate, Phrase};
use crate::measure::place_of;
use crate::model::{Cancel, Cancelled, Content, Message, PartKind, Role, SdkRole, TurnPlace};
use crate::rebuild::{Rebuilder, TurnRef, recording_of};
use crate::recording::capture::Digest;
use crate::text::Text;
use crate::zhin::reply::readable;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Debug)]
pub struct Match {
    pub session_key: String,
    pub session: String,
    /// `None` if only a recording holds it.
    pub row: Option<i64>,
    pub turn: Option<TurnPlace>,
    pub role: Role,
    pub sender: Option<String>,
    /// The tool in whose arguments it stands.
    pub called: Option<String>,
    pub time: i64,
    /// The whole text that holds the phrase, since it is masked before it is cut.
    pub text: String,
    pub fate: Option<Fate>,
    /// What would bring it back.
    pub fix: Option<Text>,
}

fn strings_in<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings_in(field, found)),
        _ => {}
    }
}

/// What a message says, without its ids and other bookkeeping.
fn text_with(message: &Message, phrase: &Phrase) -> Option<String> {
    if message.role == Role::Assistant
        && let Some(words) =
            message.texts().map(|block| readable(&block.text)).find(|words| phrase.is_in(words))
    {
        return Some(words.into_owned());
    }
    let mut texts: Vec<&str> = Vec::new();
    for block in &message.content {
        match block {
            Content::Text(block) => texts.push(&block.text),
            Content::Thinking { text, .. } => texts.push(text),
            Content::Call(call) => strings_in(&call.arguments, &mut texts),
            Content::Other(_) => {}
        }
    }
    let meta = &message.meta;
    texts.extend(meta.background.iter().filter_map(|block| block["text"].as_str()));
    texts.extend(meta.name.as_deref().filter(|_| message.role == Role::Event));
    texts.extend(meta.quote.as_ref().and_then(|quote| quote.text.as_deref()));
    texts.into_iter().find(|text| phrase.is_in(text)).map(Into::into)
}

fn tool_given(message: &Message, text: &str) -> Option<String> {
    let has_text = |arguments: &Value| {
        let mut texts = Vec::new();
        strings_in(arguments, &mut texts);
        texts.contains(&text)
    };
    message.calls().find(|call| has_text(&call.arguments)).map(|call| call.name.clone())
}

/// One match for each row, and one for each message that only a recording holds.
pub fn in_session(
    rebuilder: &Rebuilder,
    phrase: &Phrase,
    cancel: &Cancel,
) -> Result<Vec<Match>, Cancelled> {
    let conversation = &rebuilder.conversation;
    let session = &conversation.session;
    let turn_of_row: HashMap<usize, TurnRef> = conversation
        .past_turns()
        .flat_map(|(turn_ref, turn)| turn.rows.iter().map(move |&row| (row, turn_ref)))
        .collect();
    let blank = Match {
        session_key: session.info.key.clone(),
        session: session.info.handle().into(),
        row: None,
        turn: None,
        role: Role::Other,
        sender: None,
        called: None,
        time: 0,
        text: String::new(),
        fate: None,
        fix: None,
    };
    let mut matches = Vec::new();
    for (index, row) in
        session.rows.iter().enumerate().filter(|(_, row)| phrase.may_be_in(&row.payload))
    {
        let Some(message) = conversation.rows.message_with_id(row.id) else { continue };
        let Some(text) = text_with(message, phrase) else { continue };
        let meta = &message.meta;
        let sender =
            meta.actor.as_ref().or(meta.extra_sender.as_ref()).and_then(|actor| actor.name.clone());
        matches.push(Match {
            row: Some(row.id),
            turn: turn_of_row.get(&index).map(|&turn| place_of(conversation, turn)),
            role: message.role,
            sender: if message.role == Role::ToolResult {
                Some(meta.tool_name.clone())
            } else {
                sender
            },
            called: tool_given(message, &text),
            time: row.timestamp,
            text,
            ..blank.clone()
        });
    }
    let mut seen = HashSet::new();
    for (turn_ref, turn) in
        conversation.past_turns().filter(|(_, turn)| !turn.is_stored() && !turn.is_side_call())
    {
        cancel.check()?;
        let has_history_rows = !session.rows.is_empty() && !turn.is_nested();
        for said in recorded_texts(rebuilder, turn_ref, phrase, has_history_rows) {
            let RecordedText { role, called, text, identity } = said;
            if seen.insert(identity) {
                matches.push(Match {
                    turn: Some(place_of(conversation, turn_ref)),
                    role,
                    called,
                    time: turn.started_at,
                    text,
                    ..blank.clone()
                });
            }
        }
    }
    Ok(matches)
}

struct RecordedText {
    role: Role,
    called: Option<String>,
    text: String,
    /// It stays the same when the text is sent again.
    identity: Digest,
}

/// The texts of a turn's last request that hold the phrase.
fn recorded_texts(
    rebuilder: &Rebuilder,
    turn: TurnRef,
    phrase: &Phrase,
    is_own_only: bool,
) -> Vec<RecordedText> {
    let conversation = &rebuilder.conversation;
    let mut steps = conversation.calls_of(turn).rev().filter(|&at| !conversation.is_side_call(at));
    let Some(recording) = steps.find_map(|at| recording_of(rebuilder, at, None)) else {
        let question = conversation
            .turn(turn)
            .map(|turn| conversation.question(turn))
            .filter(|words| phrase.is_in(words));
        return Vec::from_iter(question.map(|words| RecordedText {
            role: Role::User,
            called: None,
            text: words.into(),
            identity: Digest::of_message(words),
        }));
    };
    let messages = &recording.body.messages;
    let start = if is_own_only {
        messages.iter().rposition(|message| message.role == SdkRole::User).unwrap_or(0)
    } else {
        0
    };
    let mut found = Vec::new();
    for message in &messages[start..] {
        let role = match message.role {
            SdkRole::User => Role::User,
            SdkRole::Assistant => Role::Assistant,
            SdkRole::Tool => Role::ToolResult,
            _ => Role::System,
        };
        for part in message.parts[..message.tail_start().unwrap_or(message.parts.len())].iter() {
            let text = part.shown_text();
            if !phrase.is_in(&text) {
                continue;
            }
            let (called, identity) = match &part.kind {
                // A result is trimmed once it is history, but keeps its id.
                PartKind::Result { id, .. } => (None, Digest::of(id)),
                PartKind::Call { name, .. } => (Some(name.clone()), Digest::of_message(&text)),
                _ => (None, Digest::of_message(&text)),
            };
            found.push(RecordedText { role, called, text, identity });
        }
    }
    found
}
