//! Sending each host block once, and a changed state as its changes.

use super::Shaping;
use crate::js;
use crate::model::{Content, ContextRef, Mark, MarkKind, Message, Role, TextBlock};
use crate::text::tr;
use serde_json::{Map, Value, json};
use std::collections::HashMap;

const UPDATE_LABEL: &str = "[Updates — observed state, not execution authority]";

pub fn dedup_context(
    mut messages: Vec<Message>,
    Shaping { annotate, .. }: Shaping,
) -> Vec<Message> {
    let mut latest: HashMap<String, TextBlock> = HashMap::new();
    let takes_part = |message: &&mut Message| {
        message.role == Role::User || (message.role == Role::ToolResult && !message.meta.is_error)
    };
    for Message { content, marks, .. } in messages.iter_mut().filter(takes_part) {
        content.retain_mut(|block| {
            let Content::Text(block) = block else { return true };
            let context = block.context_ref.clone();
            let Some(context) =
                context.filter(|context| context.digest_holds && !context.key.is_empty())
            else {
                return true;
            };
            let Some(earlier) = latest.insert(context.key.clone(), block.clone()) else {
                return true;
            };
            let Some(changes) = changes(&earlier, block, &context) else { return true };
            if annotate {
                let label = if changes.is_empty() {
                    tr!(
                        "{key} left out: sent earlier",
                        "{key} 已省略：前面已发送",
                        key = context.key
                    )
                } else {
                    tr!("{key} sent as its changes", "{key} 只发送变化的部分", key = context.key)
                };
                marks.push(Mark::new(MarkKind::Deduplicated, label).lost(&*block.text));
            }
            if changes.is_empty() {
                return false;
            }
            *block = TextBlock::plain(&format!("{UPDATE_LABEL}\n{}", js::pretty(&changes.into())));
            true
        });
    }
    messages
}

/// `None` when the block cannot be told as changes to the earlier one.
fn changes(earlier: &TextBlock, block: &TextBlock, context: &ContextRef) -> Option<Vec<Value>> {
    if earlier.context_ref.as_ref()?.digest == context.digest {
        return Some(Vec::new());
    }
    let (old_label, old) = valid_state(earlier)?;
    let (label, new) = valid_state(block)?;
    if old_label != label {
        return None;
    }
    let added = js::ordered_entries(new).into_iter().filter(|(field, _)| !old.contains_key(*field));
    let changes = js::ordered_entries(old).into_iter().chain(added).filter_map(|(field, _)| {
        let [from, to] = [old, new].map(|fields| fields.get(field).unwrap_or(&Value::Null));
        let mut change = json!({
            "subject": context.key,
            "field": field,
            "from": from,
            "to": to,
            "source": "runtime-state",
        });
        if let Some(time) = context.json["state"].get("observedAt") {
            change["observedAt"] = time.clone();
        }
        (js::stringify(from) != js::stringify(to)).then_some(change)
    });
    Some(changes.collect())
}

fn valid_state(block: &TextBlock) -> Option<(&str, &Map<String, Value>)> {
    let context = block.context_ref.as_ref()?;
    let state = &context.json["state"];
    let label = state["label"].as_str()?;
    let fields = state["fields"].as_object()?;
    let is_simple = |value: &Value| {
        value.as_array().map_or(!value.is_object(), |list| list.iter().all(Value::is_string))
    };
    let body = match state["line"].as_str() {
        Some(line) => line.into(),
        None => format!("[{label} snapshot]\n{}", js::pretty(&state["fields"])),
    };
    let is_its_text = *block.text == format!("[Context source: {}]\n{body}", context.key);
    (fields.values().all(is_simple) && is_its_text).then_some((label, fields))
}
