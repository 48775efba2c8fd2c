//! The `[id:m7;user_id:…;]` line above each message, and the quote line under it.

use super::Shaping;
use super::alias::number_new_messages;
use super::escape::escaped;
use super::facts::{LONGEST_VALUE, SenderFacts, clean_value, sender_id};
use crate::js;
use crate::model::{
    Content, Mark, MarkKind, Message, Meta, Origin, Quote, Role, TextBlock, local_time,
};
use crate::text::{Text, text, tr};
use jiff::civil::{Date, DateTime};
use serde_json::json;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

const LONGEST_QUOTE: usize = 120;
const CLOCK_INTERVAL_MS: i64 = 60_000;

pub fn add_headers(mut messages: Vec<Message>, rules: Shaping) -> Vec<Message> {
    number_new_messages(&mut messages);
    let metas: Vec<Arc<Meta>> = messages.iter().map(|message| message.meta.clone()).collect();
    let mut walk = Walk {
        rules,
        out: Vec::with_capacity(messages.len()),
        headed: Vec::new(),
        senders: Vec::new(),
        announced: Vec::new(),
        date: None,
        clock: 0,
    };
    for (mut message, meta) in messages.into_iter().zip(&metas) {
        match message.role {
            Role::Event => walk.announced.extend(meta.name.as_deref().and_then(announced_change)),
            Role::User => walk.head(&mut message, meta),
            Role::Assistant if message.texts().next().is_some() => walk.head(&mut message, meta),
            _ => {}
        }
        walk.out.push(message);
    }
    walk.out
}

struct Walk<'a> {
    rules: Shaping<'a>,
    out: Vec<Message>,
    /// The indexes in `out` that got a header.
    headed: Vec<usize>,
    senders: Vec<SenderFacts<'a>>,
    /// The user and field of each stored change since that user's last message.
    announced: Vec<(&'a str, &'a str)>,
    date: Option<Date>,
    clock: i64,
}

impl<'a> Walk<'a> {
    fn head(&mut self, message: &mut Message, meta: &'a Meta) {
        let facts = SenderFacts::labelled(message.role, meta, self.rules.role_labels);
        if facts.is_none() && (message.role == Role::User || message.alias.is_none()) {
            return;
        }
        let mut header = Header::new();
        let mut marks = Vec::new();
        if let Some(alias) = &message.alias {
            let name = alias.parts.iter().flatten().next().map_or("", |name| &**name);
            let at = header.field("id", name);
            if alias.parts.len() > 1 {
                header.list(
                    "parts",
                    alias.parts.iter().map(|part| part.as_deref().unwrap_or("unknown")),
                );
            }
            if self.rules.annotate {
                marks.push(alias_mark(message).at(at));
            }
        }
        let mut quote_line = None;
        if let Some(facts) = facts {
            self.write_sender(&mut header, facts);
            if message.role == Role::User
                && let Some(quote) = &meta.quote
            {
                quote_line = self.write_reply(&mut header, quote, &mut marks);
            }
            self.write_time(&mut header, meta.timestamp);
        }
        let mut lead = header.finish();
        if let Some((line, mark)) = quote_line {
            lead.push('\n');
            marks.extend(mark.map(|mark| mark.at(lead.len()..lead.len() + line.len())));
            lead.push_str(&line);
        }
        put_first(message, lead, marks);
        self.headed.push(self.out.len());
    }

    /// The full form on first sight; later, an event for each fact that changed.
    fn write_sender(&mut self, header: &mut Header, facts: SenderFacts<'a>) {
        header.field("user_id", &facts.user_id);
        let user_id = facts.user_id.clone();
        if let Some(known) = self.senders.iter_mut().find(|known| known.user_id == user_id) {
            for (field, value) in facts.changes_since(known) {
                if !self.announced.contains(&(&user_id, field)) {
                    self.out.push(change_event(&facts, field, &value));
                }
            }
            known.update(facts);
        } else {
            header.field("name", facts.name.unwrap_or_default());
            header.list("role", facts.roles.iter().copied());
            header.field("origin", if facts.peer_bot { "peer_bot" } else { "" });
            header.field("group_nickname", facts.group_nickname.unwrap_or_default());
            header.field("group_title", facts.group_title.unwrap_or_default());
            header.field(
                "mute_time",
                &facts.mute_seconds.map(|seconds| seconds.to_string()).unwrap_or_default(),
            );
            self.senders.push(facts);
        }
        self.announced.retain(|(user, _)| *user != user_id);
    }

    /// Adds `reply_to` if the quoted message is in the window; otherwise returns the quote line.
    fn write_reply(
        &self,
        header: &mut Header,
        quote: &Quote,
        marks: &mut Vec<Mark>,
    ) -> Option<(String, Option<Mark>)> {
        let target = self.headed.iter().rev().map(|&index| &self.out[index]).find_map(|earlier| {
            let slot =
                earlier.meta.slots.iter().position(|slot| slot.as_ref() == Some(&quote.id))?;
            Some((earlier, earlier.alias.as_ref()?.parts.get(slot)?.as_deref()?))
        });
        if let Some((earlier, name)) = target {
            let at = header.field("reply_to", name);
            if self.rules.annotate {
                marks.push({
                    let label = tr!(
                        "replies to {name}, platform id {id}",
                        "回复 {name}，平台 id {id}",
                        name = Text::own(String::from(name)),
                        id = quote.id
                    );
                    Mark {
                        target: Some(earlier.meta.origin.clone()),
                        ..Mark::new(MarkKind::ReplyTo, label).at(at)
                    }
                });
            }
            return None;
        }
        let text = quote.text.as_deref()?;
        let words = js::collapse_spaces(escaped(text).as_deref().unwrap_or(text));
        let mut line = Header("[quote ".into());
        line.field("id", &quote.id);
        line.field("user_id", &quote.sender.as_deref().map(sender_id).unwrap_or_default());
        if let Some(timestamp) = quote.timestamp {
            line.clock(local_time(timestamp, self.rules.zone));
        }
        let mark = self.rules.annotate.then(|| {
            let label = tr!(
                "quotes platform id {id}, outside the window",
                "引用了窗口之外的消息，平台 id {id}",
                id = quote.id
            );
            Mark { quoted_id: Some(quote.id.clone()), ..Mark::new(MarkKind::Quote, label) }
        });
        (!words.is_empty())
            .then(|| (format!("{} {}", line.finish(), js::clip_chars(&words, LONGEST_QUOTE)), mark))
    }

    fn write_time(&mut self, header: &mut Header, timestamp: i64) {
        let time = local_time(timestamp, self.rules.zone);
        let is_new_day = self.date.replace(time.date()) != Some(time.date());
        if is_new_day {
            _ = write!(header.0, "date:{}-{:02}-{:02};", time.year(), time.month(), time.day());
        }
        if is_new_day || timestamp - self.clock >= CLOCK_INTERVAL_MS {
            header.clock(time);
            self.clock = timestamp;
        }
    }
}

pub(super) struct Header(String);

impl Header {
    pub(super) fn new() -> Self {
        let mut line = String::with_capacity(96);
        line.push('[');
        Self(line)
    }

    /// Returns where the field lies. An empty value is left out.
    pub(super) fn field(&mut self, key: &str, value: &str) -> Range<usize> {
        self.list(key, [value].into_iter())
    }

    fn list<'v>(&mut self, key: &str, values: impl Iterator<Item = &'v str>) -> Range<usize> {
        let start = self.0.len();
        for value in values.map(clean_value).filter(|value| !value.is_empty()) {
            if self.0.len() == start {
                self.0.extend([key, ":"])
            } else {
                self.0.push(',')
            }
            self.0.push_str(&value);
        }
        let at = start..self.0.len();
        if !at.is_empty() {
            self.0.push(';');
        }
        at
    }

    fn clock(&mut self, time: DateTime) {
        _ = write!(self.0, "time:{:02}:{:02};", time.hour(), time.minute());
    }

    pub(super) fn finish(mut self) -> String {
        self.0.push(']');
        self.0
    }
}

fn put_first(message: &mut Message, mut lead: String, marks: Vec<Mark>) {
    let find = |test: fn(&TextBlock) -> bool| {
        message.content.iter().position(|block| block.as_text().is_some_and(test))
    };
    let index = find(|block| block.user_input).or_else(|| find(TextBlock::is_body));
    let Some(block) = index.and_then(|index| message.content[index].as_text_mut()) else {
        return message
            .content
            .insert(0, Content::Text(TextBlock { marks, ..TextBlock::plain(&lead) }));
    };
    lead.push('\n');
    for mark in block.marks.iter_mut() {
        mark.shift(lead.len());
    }
    block.marks.extend(marks);
    block.text = block.text.prefixed(&lead);
}

fn alias_mark(message: &Message) -> Mark {
    let names = message.alias.iter().flat_map(|alias| &alias.parts).zip(&message.meta.slots);
    let pairs = names.filter_map(|(name, id)| {
        Some(text!(
            "{name} = {id}",
            name = Text::own(name.as_deref()?.to_owned()),
            id = id.as_ref()?
        ))
    });
    let label = tr!("platform id: {pairs}", "平台 id：{pairs}", pairs = Text::join(pairs, ", "));
    Mark { target: Some(message.meta.origin.clone()), ..Mark::new(MarkKind::Alias, label) }
}

fn announced_change(line: &str) -> Option<(&str, &str)> {
    match line.splitn(6, ' ').collect::<Vec<_>>()[..] {
        [_, "changed", user, field, "to", _] => Some((user, field)),
        _ => None,
    }
}

fn change_event(facts: &SenderFacts, field: &str, value: &str) -> Message {
    let words: Vec<&str> =
        value.split(['\r', '\n', '\t']).filter(|word| !word.is_empty()).collect();
    let value = js::clip_chars(js::trim(&words.join(" ")), LONGEST_VALUE)
        .replace('\\', "\\\\")
        .replace('"', "\\\"");
    let name = format!("system changed {} {field} to \"{value}\"", facts.user_id);
    let event = json!({"role": "event", "kind": "member_changed", "timestamp": facts.timestamp, "name": name});
    Message::new(&event, Origin::Zhin)
}
