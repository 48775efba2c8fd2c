//! What the index keeps of a captured request: its outline, and the clues to whose it is.

use crate::model::{
    Actor, Attempt, Body, CapturePlace, Deferred, Exchange, OtherRequest, Part, PartKind,
    PromptLayout, ProviderCount, REDACTED, Receipt, SdkMessage, SdkRole, without_sender_prefix,
};
use crate::zhin::history::covered::EVENTS_LABEL;
use crate::zhin::history::load::SUMMARY_LABEL;
use crate::zhin::history::media;
use crate::zhin::history::turn_context::{OPEN, TurnContext};
use crate::zhin::prompt::workspace_last::layout_of;
use crate::{js, sdk};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// A message's header, with the quote line that may follow it.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[(?:id|user_id):[^\n\]]*;\]\n(?:\[quote [^\n]*\n)?").expect("a fixed pattern")
});

/// Stands for a text, so that the index need not hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(u64);

impl Digest {
    pub fn of(text: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(js::trim(text).as_bytes()))
    }

    /// The same for a message as stored and as sent, with its header, escapes and notes on media.
    pub fn of_message(text: &str) -> Self {
        let (text, _) = media::split_notes(text);
        let start = HEADER.find_iter(text).last().map_or(0, |header| header.end());
        let text = &text[start..];
        match js::marker_starts(text, "［").next() {
            Some(_) => Self::of(&text.replace('［', "[")),
            None => Self::of(text),
        }
    }
}

/// One line of a capture file.
pub struct HttpRecord<'a> {
    pub sent_at: i64,
    pub place: CapturePlace,
    pub upstream: Option<&'a str>,
    pub path: &'a str,
    /// The text, and the way to fetch it again.
    pub body: Option<(&'a str, Deferred)>,
    pub status: Option<u16>,
    pub response: &'a str,
    pub is_redacted: bool,
}

/// What is kept in memory of one captured request.
#[derive(Serialize, Deserialize)]
pub enum Capture {
    Call(Box<CapturedCall>),
    Other(OtherRequest),
}

/// A captured request to a model, without its text.
#[derive(Serialize, Deserialize)]
pub struct CapturedCall {
    pub attempt: Attempt,
    pub model: Option<String>,
    pub provider: Option<ProviderCount>,
    pub has_tools: bool,
    pub layout: PromptLayout,
    pub clues: Clues,
}

/// No header or field names a request's session, so it is found by what the request says.
#[derive(Default, Serialize, Deserialize)]
pub struct Clues {
    pub session_key: Option<String>,
    /// The turn's own message starts with a turn context, which names this sender and perhaps a job.
    pub has_context: bool,
    pub sender: Option<Actor>,
    pub is_scheduled: bool,
    /// Each text that may be the turn's own message, the likeliest first.
    pub messages: Vec<Digest>,
    /// A secret in that message was masked, so it equals no stored text.
    pub is_masked: bool,
    pub opening_words: Option<String>,
    /// The reply before that message.
    pub previous_reply: Option<Digest>,
    /// The assistant messages after it.
    pub replies: usize,
    /// The id of the last tool result after it, and the assistant messages after that.
    pub last_result: Option<(String, usize)>,
    /// The summary that the request starts with.
    pub summary: Option<Digest>,
    /// What the provider answered, which may be a summary.
    pub answer: Option<Digest>,
}

impl Capture {
    /// `None` for a body that opens as JSON and is none.
    pub fn of(record: HttpRecord) -> Option<Self> {
        let HttpRecord { sent_at, place, upstream, path, body, status, response, is_redacted } =
            record;
        let other = |place: CapturePlace| {
            let path = path.split('?').next().unwrap_or_default().into();
            Some(Self::Other(OtherRequest { sent_at, path, place }))
        };
        let Some((text, deferred)) = body.filter(|(text, _)| text.starts_with('{')) else {
            return other(place);
        };
        let json = js::parse(text).ok()?;
        let Some(writers) = sdk::identify(path, &json) else { return other(place) };
        let format = writers.likeliest;
        let body = sdk::decode(format, &json);
        let reply = sdk::read_reply(format, response);
        let mut clues = Clues::of(&body);
        clues.answer = (!reply.text.is_empty()).then(|| Digest::of(&reply.text));
        let receipt =
            Receipt { upstream: upstream.map(Into::into), path: path.into(), usage: reply.usage };
        let exchange = Exchange {
            writers,
            status,
            place,
            is_redacted,
            body_hash: Digest::of(text).0,
            has_failed: status >= Some(400) || reply.has_error,
            receipt,
        };
        Some(Self::Call(Box::new(CapturedCall {
            attempt: Attempt { body: deferred, sent_at, exchange: Some(exchange) },
            model: sdk::model_id(path, &json),
            provider: reply.usage.map(|usage| usage.count),
            has_tools: !body.tools.is_empty(),
            layout: if clues.is_scheduled {
                PromptLayout::WorkspaceLast
            } else {
                layout_of(&body.system_text())
            },
            clues,
        })))
    }
}

impl CapturedCall {
    /// A step of a turn, and no request for a summary or the like. A schedule's run may have no tools.
    pub fn is_step(&self) -> bool {
        self.has_tools || self.clues.has_context
    }

    /// The provider bills it, whatever Zhin did with the answer.
    pub fn is_answered(&self) -> bool {
        let sound = self.attempt.exchange.as_ref().filter(|exchange| !exchange.has_failed);
        let status = sound.and_then(|exchange| exchange.status);
        self.provider.is_some() || matches!(status, Some(200..300))
    }
}

impl Clues {
    fn of(body: &Body) -> Self {
        let messages = &body.messages;
        let mut clues = Self::default();
        let first_text = messages.first().and_then(|message| message.parts.first()?.text());
        clues.summary =
            first_text.and_then(|text| text.strip_prefix(SUMMARY_LABEL)).map(Digest::of);
        let user_texts =
            messages.iter().filter(|message| message.role == SdkRole::User).flat_map(own_texts);
        clues.session_key = user_texts.rev().find_map(session_key_in);

        let Some((current, texts)) = own_message(messages) else { return clues };
        clues.messages = texts.iter().map(|text| Digest::of_message(text)).collect();
        clues.is_masked = texts.iter().any(|text| text.contains(REDACTED));
        clues.opening_words = texts.first().map(|text| opening_words(text));
        if let Some(context) = texts.first().and_then(|text| TurnContext::of(text)) {
            clues.has_context = true;
            clues.sender = context.sender();
            clues.is_scheduled = context.job().is_some();
        }
        let previous =
            messages[..current].iter().rfind(|message| message.role == SdkRole::Assistant);
        clues.previous_reply = previous.map(|reply| Digest::of_message(&reply.text()));

        for message in &messages[current + 1..] {
            if message.role == SdkRole::Assistant {
                clues.replies += 1;
                if let Some((_, replies)) = &mut clues.last_result {
                    *replies += 1;
                }
            }
            if let Some(PartKind::Result { id, .. }) = message.parts.last().map(|part| &part.kind) {
                clues.last_result = Some((id.clone(), 0));
            }
        }
        clues
    }
}

/// The place of the newest message that a member wrote, and its texts, the likeliest first.
fn own_message(messages: &[SdkMessage]) -> Option<(usize, Vec<&str>)> {
    let users =
        || messages.iter().enumerate().rev().filter(|(_, message)| message.role == SdkRole::User);
    let with_tail = users().find(|(_, message)| message.tail_start().is_some());
    if with_tail.is_none() {
        // Overheard chat may follow it, and so may notes on its media.
        for (place, message) in users() {
            let mut texts = own_texts(message).rev();
            if let Some(text) = texts.clone().find(|text| TurnContext::of(text).is_some()) {
                return Some((place, vec![text]));
            }
            if !texts.all(|text| text.starts_with(EVENTS_LABEL)) {
                break;
            }
        }
    }
    let (place, message) = with_tail.or_else(|| users().next())?;
    Some((place, own_texts(message).rev().collect()))
}

/// A user message's texts, without its per-turn tail.
fn own_texts(message: &SdkMessage) -> impl DoubleEndedIterator<Item = &str> + Clone {
    let end = message.tail_start().unwrap_or(message.parts.len());
    message.parts[..end].iter().filter_map(Part::text)
}

/// A request for a summary quotes its turn contexts in the middle of a text.
fn session_key_in(text: &str) -> Option<String> {
    TurnContext::of(&text[js::marker_starts(text, OPEN).next()?..])?.session_key()
}

fn opening_words(text: &str) -> String {
    let after_context =
        TurnContext::of(text).map_or(text, |context| &text[context.message_start()..]);
    let start = HEADER.find(after_context).map_or(0, |header| header.end());
    // Long enough that a secret in the part that is shown is still whole, and so can be masked.
    js::head(without_sender_prefix(&after_context[start..]), 1_000)
}
