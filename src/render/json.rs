//! Printing JSON, and shortening it for a reader whose context is small.

use crate::js;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// Every document but Zhin's own usage report starts with its version.
#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

pub fn versioned(fields: impl Serialize) -> Value {
    json!(Versioned { version: 1, fields })
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ErrorJson {
    error: MessageJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct MessageJson {
    message: String,
}

pub fn error(message: &str) -> Value {
    versioned(ErrorJson { error: MessageJson { message: message.into() } })
}

/// Indented, with the control characters escaped that `JSON.stringify` leaves raw.
pub fn text(value: &Value) -> String {
    let text = js::pretty(value);
    let is_raw_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}');
    if !text.contains(is_raw_control) {
        return text;
    }
    text.chars()
        .map(|c| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

/// The fields that hold a request's or a chat's own text, or a long explanation.
const TEXT_FIELDS: [&str; 7] =
    ["request", "text", "help", "events", "excerpt", "question", "reply"];

pub fn remove_text(value: &mut Value) {
    for item in value.as_array_mut().into_iter().flatten() {
        remove_text(item);
    }
    if let Some(fields) = value.as_object_mut() {
        // Where `messages` is a number, it is a count.
        fields.retain(|key, field| {
            !(TEXT_FIELDS.contains(&key.as_str()) || (key == "messages" && field.is_array()))
        });
        fields.values_mut().for_each(remove_text);
    }
}

/// Each list of objects at the top keeps the items that matter most, and `omitted` counts the rest.
pub fn limit_lists(value: &mut Value, limit: usize) {
    let Some(fields) = value.as_object_mut() else { return };
    let mut omitted = Map::new();
    for (key, field) in fields.iter_mut() {
        let Some(list) =
            field.as_array_mut().filter(|list| list.len() > limit && list[0].is_object())
        else {
            continue;
        };
        let surplus = list.len() - limit;
        omitted.insert(key.clone(), surplus.into());
        match key.as_str() {
            "calls" | "days" | "messages" => _ = list.drain(..surplus),
            "blocks" | "sections" => {
                list.sort_by_key(|item| std::cmp::Reverse(item["tokens"].as_u64()))
            }
            _ => {}
        }
        list.truncate(limit);
    }
    fields.insert("omitted".into(), omitted.into());
}
