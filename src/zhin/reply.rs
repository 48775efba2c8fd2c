//! A structured reply, in the words that the chat saw.

use crate::js;
use serde_json::Value;
use std::borrow::Cow;

/// Any other text stays as it is.
pub fn readable(reply: &str) -> Cow<'_, str> {
    let json = js::trim(reply).trim_start_matches("```json").trim_matches('`');
    let mut pieces = Vec::new();
    if let Ok(value @ (Value::Object(_) | Value::Array(_))) = js::parse(json) {
        collect(&value, &mut pieces);
    }
    if pieces.is_empty() { reply.into() } else { pieces.join(" ").into() }
}

/// A segment without words shows as its type.
fn collect(value: &Value, pieces: &mut Vec<String>) {
    if let Some(words) =
        value.as_str().or(value["text"].as_str()).or(value["data"]["text"].as_str())
    {
        pieces.push(words.into());
    } else if let Some(list) =
        [value, &value["messages"], &value["segments"]].into_iter().find_map(Value::as_array)
    {
        for item in list {
            collect(item, pieces);
        }
    } else if let Some(kind) = value["type"].as_str() {
        pieces.push(format!("[{kind}]"));
    }
}
