//! OpenAI's Responses API.

use super::reading::{
    call_with_text, media_at, message_of, part_from, result, text_at, text_of, unrecognised,
};
use super::writing::{
    OpenAi, SCHEMA_DESCRIPTION, SCHEMA_NAME, filled, from_block, from_message, media_url, option,
    parts, system_texts,
};
use crate::js;
use crate::model::{
    Body, MediaSource, Model, Part, PartKind, SdkRole, Tool, items, present, string_at,
};
use serde_json::{Value, json};

pub fn encode(body: &Body, model: &Model) -> Value {
    let openai = OpenAi(model);
    let mut input =
        system_texts(body, |_, text| json!({"role": openai.system_role(), "content": text}));
    for message in body.sent_messages() {
        match message.role {
            SdkRole::User => {
                let content: Value = parts(message)
                    .enumerate()
                    .map(|(index, part)| from_block(&part.block, user_part(index, part)))
                    .collect();
                input.push(from_message(message, json!({"role": "user", "content": content})));
            }
            SdkRole::Assistant | SdkRole::Tool => input.extend(
                parts(message).filter_map(|part| Some(from_block(&part.block, item(part, model)?))),
            ),
            _ => input.push(from_message(
                message,
                json!({"role": openai.system_role(), "content": message.text()}),
            )),
        }
    }
    let format = |schema: &Value| json!({"type": "json_schema", "strict": true, "name": SCHEMA_NAME, "description": SCHEMA_DESCRIPTION, "schema": schema});
    let text = body.output_schema.as_ref().map(|schema| json!({"format": format(schema)}));
    let tools = body.tools.iter().map(|tool| {
        let declared = json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": *tool.schema,
        });
        from_block(&tool.block, present(declared))
    });
    let effort = if model.is_openai_reasoner() { openai.effort() } else { None };
    let reasoning = effort.map(|effort| {
        let summary = (effort != "none").then_some("detailed");
        present(json!({"effort": effort, "summary": summary}))
    });
    let (cache_key, retention) = openai.cache(body);
    json!({
        "model": model.id(),
        "input": input,
        "temperature": openai.temperature(),
        "max_output_tokens": model.max_tokens,
        "text": text,
        "prompt_cache_key": cache_key,
        "prompt_cache_retention": retention,
        "reasoning": reasoning,
        "tools": filled(tools.collect()),
        "tool_choice": (!body.tools.is_empty()).then_some("auto"),
        "stream": model.stream.then_some(true),
    })
}

fn user_part(index: usize, part: &Part) -> Value {
    match &part.kind {
        PartKind::Text(text) => json!({"type": "input_text", "text": text}),
        PartKind::File { media_type, source } if media_type.starts_with("image") => {
            json!({"type": "input_image", "image_url": media_url(media_type, source)})
        }
        PartKind::File { source: MediaSource::Url(url), .. } => {
            json!({"type": "input_file", "file_url": url})
        }
        PartKind::File { media_type, source } => {
            json!({
                "type": "input_file",
                "filename": format!("part-{index}.pdf"),
                "file_data": media_url(media_type, source),
            })
        }
        _ => part.bare_json(),
    }
}

/// The id by which the provider finds a thought again.
pub(super) fn reference_to(thought: &Part) -> Option<Value> {
    let [id, encrypted] =
        ["itemId", "reasoningEncryptedContent"].map(|key| option(thought, &["openai"], key));
    (id.is_string() && encrypted.is_string()).then_some(id)
}

fn item(part: &Part, model: &Model) -> Option<Value> {
    Some(match &part.kind {
        PartKind::Text(text) => {
            json!({"role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        PartKind::Reasoning(text) if model.is_codex => whole_thought(part, text)?,
        PartKind::Reasoning(_) => json!({"type": "item_reference", "id": reference_to(part)?}),
        PartKind::Call { id, name, input } => {
            json!({
                "type": "function_call",
                "call_id": id,
                "name": name,
                "arguments": js::stringify(input),
            })
        }
        PartKind::Result { id, value, .. } => {
            json!({"type": "function_call_output", "call_id": id, "output": value})
        }
        _ => part.bare_json(),
    })
}

/// Codex stores nothing, so a thought travels whole, and without its id.
fn whole_thought(part: &Part, text: &str) -> Option<Value> {
    reference_to(part)?;
    let summary =
        Vec::from_iter((!text.is_empty()).then(|| json!({"type": "summary_text", "text": text})));
    let encrypted = option(part, &["openai"], "reasoningEncryptedContent");
    Some(json!({"type": "reasoning", "encrypted_content": encrypted, "summary": summary}))
}

pub fn decode(json: &Value) -> Body {
    let mut body = Body {
        tools: items(&json["tools"])
            .iter()
            .map(|tool| Tool::from_json(tool, "parameters"))
            .collect(),
        output_schema: json["text"]["format"].get("schema").cloned(),
        ..Body::default()
    };
    for item in items(&json["input"]) {
        match (item["role"].as_str(), item["type"].as_str()) {
            (Some("system" | "developer"), _) if body.messages.is_empty() => {
                body.system.push(text_of(&item["content"]))
            }
            (Some(role), _) if role != "assistant" => {
                body.messages.push(message_of(SdkRole::of(item), decode_content(item)))
            }
            (_, Some("function_call_output")) => {
                let kind = result(text_at(item, "call_id"), &item["output"], false);
                body.messages.push(message_of(SdkRole::Tool, vec![part_from(kind, &[item])]));
            }
            // Each part of a reply is an item of its own.
            _ => match body.messages.last_mut() {
                Some(reply) if reply.role == SdkRole::Assistant => {
                    reply.parts.push(decode_reply_item(item))
                }
                _ => body
                    .messages
                    .push(message_of(SdkRole::Assistant, vec![decode_reply_item(item)])),
            },
        }
    }
    body
}

fn decode_content(item: &Value) -> Vec<Part> {
    let Value::Array(parts) = &item["content"] else {
        return vec![part_from(PartKind::Text(text_of(&item["content"])), &[item])];
    };
    let decode_part = |part: &Value| {
        let file = string_at(part, "file_data").or_else(|| string_at(part, "file_url"));
        let kind = match part["type"].as_str() {
            Some("input_text") => PartKind::Text(text_at(part, "text")),
            Some("input_image") => media_at(&text_at(part, "image_url"), "image"),
            Some("input_file") => media_at(&file.unwrap_or_default(), "application/pdf"),
            _ => unrecognised(part),
        };
        part_from(kind, &[part, item])
    };
    parts.iter().map(decode_part).collect()
}

fn decode_reply_item(item: &Value) -> Part {
    let mut options = None;
    let kind = match item["type"].as_str() {
        Some("function_call") => call_with_text(text_at(item, "call_id"), item),
        Some("item_reference") => {
            // The thought itself stays with the provider.
            options =
                Some(json!({"openai": {"itemId": item["id"], "reasoningEncryptedContent": ""}}));
            PartKind::Reasoning(String::new())
        }
        Some("reasoning") => {
            options = Some(json!({
                "openai": {"itemId": text_at(item, "id"), "reasoningEncryptedContent": item["encrypted_content"]},
            }));
            PartKind::Reasoning(text_of(&item["summary"]))
        }
        _ if item["role"] == "assistant" => PartKind::Text(text_of(&item["content"])),
        _ => unrecognised(item),
    };
    Part { options, ..part_from(kind, &[item]) }
}

pub fn add_reply_text(event: &Value, text: &mut String) {
    if event["type"] == "response.output_text.delta" {
        text.extend(event["delta"].as_str());
    }
    let parts = items(&event["output"]).iter().flat_map(|item| items(&item["content"]));
    text.extend(parts.filter_map(|part| part["text"].as_str()));
}
