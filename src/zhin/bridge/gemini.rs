//! What Gemini asks of names, schemas and the order of turns.

use crate::js;
use crate::model::{Block, Body, Part, PartKind, SdkMessage, SdkRole};
use serde_json::Value;
use std::collections::HashMap;

const LONGEST_NAME: usize = 128;

pub fn adapt(body: &mut Body) {
    rename_tools(body);
    for tool in &mut body.tools {
        let mut schema = Value::clone(&tool.schema);
        type_leaves(&mut schema);
        tool.schema = schema.into();
    }
    body.messages = order_turns(std::mem::take(&mut body.messages));
}

fn order_turns(messages: Vec<SdkMessage>) -> Vec<SdkMessage> {
    let calls = |message: &SdkMessage| message.parts.iter().any(Part::is_call);
    let mut out: Vec<SdkMessage> = Vec::new();
    for mut message in messages {
        if calls(&message) {
            while let Some(plain) =
                out.pop_if(|previous| previous.role == SdkRole::Assistant && !calls(previous))
            {
                let thoughts = message.parts.iter().take_while(|part| part.is_reasoning()).count();
                message.parts.splice(
                    thoughts..thoughts,
                    plain.parts.into_iter().filter(|part| part.text() != Some("")),
                );
            }
            if out.last().is_none_or(|previous| {
                previous.role != SdkRole::User && previous.role != SdkRole::Tool
            }) {
                let parts = vec![Part::new(PartKind::Text("(continue)".into()), Block::default())];
                out.push(SdkMessage { role: SdkRole::User, parts, ..SdkMessage::default() });
            }
        }
        out.push(message);
    }
    out
}

fn rename_tools(body: &mut Body) {
    let in_messages =
        body.messages.iter_mut().flat_map(|message| &mut message.parts).filter_map(|part| {
            match &mut part.kind {
                PartKind::Call { name, .. } | PartKind::Result { name, .. } => Some(name),
                _ => None,
            }
        });
    let mut names: Vec<&mut String> =
        body.tools.iter_mut().map(|tool| &mut tool.name).chain(in_messages).collect();
    let is_valid = |name: &str| name.len() <= LONGEST_NAME && valid_spelling(name) == name;
    // Valid names are taken first, so that they keep their spelling.
    let mut wire: HashMap<String, String> = names
        .iter()
        .filter(|name| is_valid(name))
        .map(|name| ((**name).clone(), (**name).clone()))
        .collect();
    for name in &mut names {
        if !wire.contains_key(*name) {
            let mut spelling = valid_spelling(name);
            if spelling.len() > LONGEST_NAME || wire.values().any(|taken| *taken == spelling) {
                spelling.truncate(LONGEST_NAME - 9);
                spelling = format!("{spelling}_{:08x}", fnv1a(name));
            }
            wire.insert((**name).clone(), spelling);
        }
        **name = wire[*name].clone();
    }
}

fn valid_spelling(name: &str) -> String {
    let allowed = |c: &char| c.is_ascii_alphanumeric() || "_.:-".contains(*c);
    let spelling: String = js::utf16(name)
        .map(|unit| char::from_u32(unit.into()).filter(allowed).unwrap_or('_'))
        .collect();
    if spelling.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        spelling
    } else {
        format!("_{spelling}")
    }
}

fn fnv1a(name: &str) -> u32 {
    js::utf16(name)
        .fold(0x811c_9dc5, |hash, unit| (hash ^ u32::from(unit)).wrapping_mul(0x0100_0193))
}

fn type_leaves(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    let shapes =
        ["type", "const", "enum", "anyOf", "oneOf", "allOf", "$ref", "properties", "items"];
    if !shapes.iter().any(|key| schema.contains_key(*key)) {
        schema.insert("type".into(), "string".into());
    }
    for (key, value) in schema {
        match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                for property in properties.values_mut() {
                    type_leaves(property);
                }
            }
            ("items" | "anyOf" | "oneOf" | "allOf", Value::Array(list)) => {
                for item in list {
                    type_leaves(item);
                }
            }
            ("items", item) => type_leaves(item),
            _ => {}
        }
    }
}
