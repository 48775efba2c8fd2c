//! Short names such as `m7` and `m7.2`, which the model sees in place of platform ids.

use crate::js;
use crate::model::{self, Alias, Intent, Message, RowIds};
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Zhin finds these by scanning the text, so a row whose JSON is broken is numbered all the same.
pub fn scan(payload: &str) -> RowIds {
    let [mut id, mut ids, mut cause] = [const { Value::Null }; 3];
    let mut is_stamped = false;
    let ends_in_a_string = each_field(payload, |key, raw| {
        is_stamped |= key == "providerStateScope" && raw.starts_with('{');
        let field = match key {
            "messageId" => &mut id,
            "messageIds" => &mut ids,
            "cause" => &mut cause,
            _ => return,
        };
        *field = js::parse(raw).unwrap_or_default();
    });
    let slots = if ends_in_a_string { Vec::new() } else { model::slots(&id, &ids) };
    let intent = match cause["intent"].as_str() {
        Some("steer") => Intent::Steer(model::string_at(&cause, "targetTurnId")),
        Some("follow_up") => Intent::FollowUp,
        _ => Intent::New,
    };
    RowIds { slots, turn_id: model::string_at(&cause, "turnId"), intent, is_stamped }
}

/// Visits each top-level key and its text, checking nothing. Says whether a string was left open.
fn each_field(text: &str, mut visit: impl FnMut(&str, &str)) -> bool {
    let mut depth: usize = 0;
    let mut last_string = "";
    let mut open_field: Option<(&str, usize)> = None;
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        if depth == 1
            && matches!(byte, b',' | b'}')
            && let Some((key, start)) = open_field.take()
        {
            visit(key, text[start..at].trim());
        }
        match byte {
            b'"' => {
                let Some(length) = string_length(&text.as_bytes()[at + 1..]) else { return true };
                last_string = &text[at + 1..at + 1 + length];
                at += 1 + length;
            }
            b':' if depth == 1 => open_field = Some((last_string, at + 1)),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    if let Some((key, start)) = open_field {
        visit(key, text[start..].trim());
    }
    false
}

fn string_length(rest: &[u8]) -> Option<usize> {
    let backslashes =
        |at: usize| rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    memchr::memchr_iter(b'"', rest).find(|&at| backslashes(at) % 2 == 0)
}

/// Gives a branch's rows their aliases, from the root down.
#[derive(Default)]
pub struct Numbering<'a> {
    greatest: usize,
    names: HashMap<&'a str, Arc<str>>,
    part_names: HashSet<Arc<str>>,
}

impl<'a> Numbering<'a> {
    pub fn for_rows(rows: usize) -> Self {
        Self { names: HashMap::with_capacity(rows), ..Self::default() }
    }

    pub fn next(&mut self, slots: &'a [Option<String>]) -> Option<Arc<Alias>> {
        let mut number = None;
        let mut parts = Vec::with_capacity(slots.len());
        for (index, slot) in slots.iter().enumerate() {
            let Some(id) = slot.as_deref() else {
                parts.push(None);
                continue;
            };
            let name = match self.names.get(id) {
                Some(known) => known.clone(),
                None => {
                    let name = self.new_name(number, index + 1);
                    self.remember(id, &name);
                    name
                }
            };
            number.get_or_insert_with(|| number_of(&name));
            parts.push(Some(name));
        }
        let number = number?;
        self.greatest = self.greatest.max(number);
        Some(Arc::new(Alias { number, parts }))
    }

    fn new_name(&self, row_number: Option<usize>, mut position: usize) -> Arc<str> {
        let Some(number) = row_number else { return format!("m{}", self.greatest + 1).into() };
        loop {
            let name = format!("m{number}.{position}");
            if !self.part_names.contains(name.as_str()) {
                return name.into();
            }
            position += 1;
        }
    }

    fn remember(&mut self, id: &'a str, name: &Arc<str>) {
        self.names.insert(id, name.clone());
        if name.contains('.') {
            self.part_names.insert(name.clone());
        }
    }
}

fn number_of(name: &str) -> usize {
    name[1..].split('.').next().and_then(|digits| digits.parse().ok()).unwrap_or_default()
}

/// Unsaved messages continue from the greatest number in any part of the window's rows.
pub fn number_new_messages(messages: &mut [Message]) {
    let is_new = |message: &Message| {
        message.alias.is_none() && message.meta.slots.iter().any(Option::is_some)
    };
    let new_ids: Vec<&String> = messages
        .iter()
        .filter(|message| is_new(message))
        .flat_map(|message| message.meta.slots.iter().flatten())
        .collect();
    let mut numbering = Numbering::default();
    for message in messages.iter() {
        let Some(alias) = &message.alias else { continue };
        for name in alias.parts.iter().flatten() {
            numbering.greatest = numbering.greatest.max(number_of(name));
        }
        // Only a row that shares an id with a new message can affect its names.
        if message.meta.slots.iter().flatten().any(|id| new_ids.contains(&id)) {
            for (id, name) in message.meta.slots.iter().zip(&alias.parts) {
                if let (Some(id), Some(name)) = (id, name) {
                    numbering.remember(id, name);
                }
            }
        }
    }
    let numbered: Vec<_> = (messages.iter().enumerate().filter(|(_, message)| is_new(message)))
        .map(|(index, message)| (index, numbering.next(&message.meta.slots)))
        .collect();
    for (index, alias) in numbered {
        messages[index].alias = alias;
    }
}
