//! OpenAI's Responses API.

use super::{
    OpenAi, SCHEMA_DESCRIPTION, SCHEMA_NAME, filled, from_block, from_message, media_url, option,
    parts, present, system_texts,
};
use crate::js;
use crate::model::{Body, MediaSource, Model, Part, PartKind};
use serde_json::{Value, json};

pub fn encode(body: &Body, model: &Model) -> Value {
    let openai = OpenAi(model);
    let mut input =
        system_texts(body, |_, text| json!({"role": openai.system_role(), "content": text}));
    for message in body.sent_messages() {
        match message.role.as_str() {
            "user" => {
                let content: Value = parts(message)
                    .enumerate()
                    .map(|(index, part)| from_block(&part.block, user_part(index, part)))
                    .collect();
                input.push(from_message(message, json!({"role": "user", "content": content})));
            }
            "assistant" | "tool" => input.extend(
                parts(message).filter_map(|part| Some(from_block(&part.block, item(part)?))),
            ),
            _ => input.push(from_message(
                message,
                json!({"role": openai.system_role(), "content": message.text()}),
            )),
        }
    }
    let text = body.output_schema.as_ref().map(|schema| {
        json!({"format": {"type": "json_schema", "strict": true, "name": SCHEMA_NAME, "description": SCHEMA_DESCRIPTION, "schema": schema}})
    });
    let tools = body.tools.iter().map(|tool| {
        from_block(&tool.block, present(json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema})))
    });
    let effort = openai.effort().filter(|_| model.is_openai_reasoner());
    let (cache_key, retention) = openai.cache(body);
    json!({
        "model": model.id(),
        "input": input,
        "temperature": openai.temperature(),
        "max_output_tokens": model.max_tokens,
        "text": text,
        "prompt_cache_key": cache_key,
        "prompt_cache_retention": retention,
        "reasoning": effort.map(|effort| present(json!({"effort": effort, "summary": (effort != "none").then_some("detailed")}))),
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
            json!({"type": "input_file", "filename": format!("part-{index}.pdf"), "file_data": media_url(media_type, source)})
        }
        _ => part.bare_json(),
    }
}

fn item(part: &Part) -> Option<Value> {
    Some(match &part.kind {
        PartKind::Text(text) => {
            json!({"role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        PartKind::Reasoning(_) => {
            let [id, encrypted] =
                ["itemId", "reasoningEncryptedContent"].map(|key| option(part, &["openai"], key));
            (id.is_string() && encrypted.is_string())
                .then(|| json!({"type": "item_reference", "id": id}))?
        }
        PartKind::Call { id, name, input } => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": js::stringify(input)})
        }
        PartKind::Result { id, value, .. } => {
            json!({"type": "function_call_output", "call_id": id, "output": value})
        }
        _ => part.bare_json(),
    })
}
