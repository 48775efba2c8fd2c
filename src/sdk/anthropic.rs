//! Anthropic's Messages API, which MiniMax also speaks.

use super::reading::{
    media_at, message_of, part_from, push_user_parts, result, text_at, text_of, unrecognised,
};
use super::writing::{filled, from_block, media_data, option, parts, system_texts};
use crate::js;
use crate::model::{
    Body, Format, MediaSource, Model, Part, PartKind, SdkRole, Thinking, Tool, Writers, items,
    present,
};
use serde_json::{Map, Value, json};

const KEPT_KEYS: [&str; 18] = [
    "$schema",
    "$id",
    "title",
    "description",
    "default",
    "const",
    "enum",
    "type",
    "anyOf",
    "oneOf",
    "allOf",
    "definitions",
    "$defs",
    "properties",
    "additionalProperties",
    "required",
    "items",
    "format",
];
const BOUNDS: [&str; 14] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "not",
];

/// The tool that stands for the reply's schema where the model takes none.
const SCHEMA_TOOL: &str = "json";

fn marker(on: bool) -> Option<Value> {
    on.then(|| json!({"type": "ephemeral"}))
}

pub fn encode(body: &Body, model: &Model) -> Value {
    let is_minimax = model.is(Format::MiniMax);
    let version =
        ["opus-", "sonnet-", "haiku-"].into_iter().find_map(|family| model.version_after(family));
    let has_native_schema = !is_minimax && version >= Some((4, 1));
    let level =
        if is_minimax { None } else { model.thinking.filter(|level| *level != Thinking::Off) };
    let is_adaptive = is_minimax || (level.is_some() && version >= Some((4, 6)));
    let is_early_opus = model.version_after("opus-").is_some_and(|version| version < (4, 5));
    let largest_output = if is_early_opus { 32_000.0 } else { 64_000.0 };
    let (effort, budget) = match level {
        Some(level) if is_adaptive => (Some(level.name()), None),
        level => (None, level.map(|level| level.budget(largest_output))),
    };
    let thinking = match budget {
        _ if is_adaptive => Some(json!({"type": "adaptive"})),
        Some(budget) => Some(json!({"type": "enabled", "budget_tokens": budget})),
        None => model.thinking.map(|_| json!({"type": "disabled"})),
    };
    let (format, schema_tool) = match &body.output_schema {
        Some(schema) if has_native_schema => {
            (Some(json!({"type": "json_schema", "schema": rewrite(schema)})), None)
        }
        Some(schema) => (None, Some(schema_tool(schema))),
        None => (None, None),
    };
    let output_config = present(json!({"effort": effort, "format": format}));
    let tool_choice = match schema_tool {
        Some(_) => Some(json!({"type": "any", "disable_parallel_tool_use": true})),
        None => (!body.tools.is_empty()).then(|| json!({"type": "auto"})),
    };
    let tools = body.tools.iter().chain(&schema_tool).map(|tool| {
        let encoded = json!({
            "name": tool.name,
            "description": tool.description,
            "input_schema": *tool.schema,
            "cache_control": marker(tool.cache_marker),
            "eager_input_streaming": model.stream.then_some(true),
            "defer_loading": (tool.defer_loading && !tool.cache_marker).then_some(true),
        });
        from_block(&tool.block, present(encoded))
    });
    let system = |index: usize, text: &str| {
        present(json!({
            "type": "text",
            "text": text,
            "cache_control": marker(body.system_cache_marker && index == 0),
        }))
    };
    json!({
        "model": model.id(),
        "max_tokens": model.max_tokens as f64 + budget.unwrap_or(0.0),
        "temperature": if is_adaptive || budget.is_some() { None } else { model.temperature },
        "thinking": thinking,
        "output_config": Some(output_config).filter(|config| *config != json!({})),
        "system": filled(system_texts(body, system)),
        "messages": messages(body),
        "tools": filled(tools.collect()),
        "tool_choice": tool_choice,
        "stream": model.stream.then_some(true),
    })
}

fn schema_tool(schema: &Value) -> Tool {
    let description = Some("Respond with a JSON object.".into());
    Tool { name: SCHEMA_TOOL.into(), description, schema: schema.clone().into(), ..Tool::default() }
}

fn messages(body: &Body) -> Vec<Value> {
    let mut merged: Vec<(&SdkRole, Vec<Value>)> = Vec::new();
    for message in body.sent_messages() {
        let role = if message.role == SdkRole::Tool { &SdkRole::User } else { &message.role };
        let last = parts(message).count().saturating_sub(1);
        let mut blocks = Vec::new();
        for (index, part) in parts(message).enumerate() {
            let mut block = content_block(part);
            let is_marked = part.cache_marker || (message.cache_marker && index == last);
            if is_marked && block.is_object() {
                block["cache_control"] = marker(true).into();
            }
            blocks.push(from_block(&part.block, block));
        }
        match merged.last_mut() {
            Some((previous, content)) if *previous == role => content.extend(blocks),
            _ => merged.push((role, blocks)),
        }
    }
    let last_block = merged
        .last_mut()
        .filter(|(role, _)| **role == SdkRole::Assistant)
        .and_then(|(_, content)| content.last_mut());
    if let Some(Value::String(text)) = last_block.and_then(|block| block.get_mut("text")) {
        *text = js::trim(text).into();
    }
    merged
        .into_iter()
        .map(|(role, content)| json!({"role": role.to_string(), "content": content}))
        .collect()
}

fn content_block(part: &Part) -> Value {
    match &part.kind {
        PartKind::Reasoning(thought) => match option(part, &["anthropic"], "signature") {
            Value::Null => {
                json!({
                    "type": "redacted_thinking",
                    "data": option(part, &["anthropic"], "redactedData"),
                })
            }
            signature => json!({"type": "thinking", "thinking": thought, "signature": signature}),
        },
        PartKind::Call { id, name, input } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
        PartKind::Result { id, is_error, value, .. } => present(json!({
            "type": "tool_result",
            "tool_use_id": id,
            "content": value,
            "is_error": is_error.then_some(true),
        })),
        PartKind::File { media_type, source } => {
            let source = match source {
                MediaSource::Url(url) => json!({"type": "url", "url": url}),
                source => {
                    json!({"type": "base64", "media_type": media_type, "data": media_data(source)})
                }
            };
            let kind = if media_type.starts_with("image") { "image" } else { "document" };
            json!({"type": kind, "source": source})
        }
        _ => part.bare_json(),
    }
}

/// The API takes no bounds or patterns, so the SDK moves them into the description.
fn rewrite(schema: &Value) -> Value {
    let Some(given) = schema.as_object() else { return schema.clone() };
    if let Some(reference) = given.get("$ref") {
        return json!({"$ref": reference});
    }
    let mut out = Map::new();
    for key in KEPT_KEYS {
        let value = match (key, given.get(key)) {
            ("additionalProperties", _)
                if schema["type"] == "object" || given.contains_key("properties") =>
            {
                false.into()
            }
            ("additionalProperties", _) | (_, None) => continue,
            ("anyOf" | "oneOf" | "allOf" | "items", Some(Value::Array(list))) => {
                list.iter().map(rewrite).collect()
            }
            ("definitions" | "$defs" | "properties", Some(Value::Object(map))) => Value::Object(
                map.iter().map(|(name, item)| (name.clone(), rewrite(item))).collect(),
            ),
            ("items", Some(item)) => rewrite(item),
            (_, Some(value)) => value.clone(),
        };
        out.entry(if key == "oneOf" { "anyOf" } else { key }).or_insert(value);
    }
    let bound = |key: &str| {
        let value = given.get(key).filter(|value| **value != false)?;
        let words: String = key
            .chars()
            .flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain(c.to_lowercase()))
            .collect();
        Some(format!(
            "{words}: {}",
            value.as_str().map_or_else(|| js::stringify(value), Into::into)
        ))
    };
    let bounds: Vec<String> = BOUNDS.into_iter().filter_map(bound).collect();
    if !bounds.is_empty() {
        let own =
            schema["description"].as_str().map(|text| format!("{text}\n")).unwrap_or_default();
        out.insert("description".into(), format!("{own}{}.", bounds.join("; ")).into());
    }
    out.into()
}

/// Zhin marks a cache only for Anthropic itself, and MiniMax always thinks adaptively.
pub fn writers_of(json: &Value) -> Writers {
    if json["system"][0].get("cache_control").is_some() || json["thinking"]["type"] != "adaptive" {
        return Writers::only(Format::Anthropic);
    }
    let is_claude = json["model"].as_str().is_some_and(|id| id.contains("claude"));
    if is_claude {
        Writers { likeliest: Format::Anthropic, others: [Some(Format::MiniMax), None] }
    } else {
        Writers::only(Format::MiniMax)
    }
}

pub fn decode(json: &Value) -> Body {
    let is_marked = |object: &Value| object.get("cache_control").is_some();
    let mut body = Body {
        system: match &json["system"] {
            Value::String(text) => vec![text.clone()],
            parts => items(parts).iter().map(|part| text_at(part, "text")).collect(),
        },
        system_cache_marker: is_marked(&json["system"][0]),
        output_schema: json["output_config"]["format"].get("schema").cloned(),
        ..Body::default()
    };
    for declared in items(&json["tools"]) {
        if declared["name"] == SCHEMA_TOOL && json["tool_choice"]["type"] == "any" {
            body.output_schema = Some(declared["input_schema"].clone());
            continue;
        }
        body.tools.push(Tool {
            defer_loading: declared["defer_loading"] == true,
            cache_marker: is_marked(declared),
            ..Tool::from_json(declared, "input_schema")
        });
    }
    for message in items(&json["messages"]) {
        let parts = match &message["content"] {
            Value::Array(blocks) => blocks
                .iter()
                .map(|block| Part { cache_marker: is_marked(block), ..decode_block(block) })
                .collect(),
            text => vec![part_from(PartKind::Text(text_of(text)), &[])],
        };
        match SdkRole::of(message) {
            SdkRole::User => push_user_parts(&mut body.messages, parts),
            role => body.messages.push(message_of(role, parts)),
        }
    }
    body
}

fn decode_block(block: &Value) -> Part {
    let mut options = None;
    let source = &block["source"];
    let kind = match block["type"].as_str() {
        Some("text") => PartKind::Text(text_at(block, "text")),
        Some("thinking" | "redacted_thinking") => {
            let proof = json!({"signature": block["signature"], "redactedData": block["data"]});
            options = Some(json!({"anthropic": present(proof)}));
            PartKind::Reasoning(text_at(block, "thinking"))
        }
        Some("tool_use") => PartKind::Call {
            id: text_at(block, "id"),
            name: text_at(block, "name"),
            input: block["input"].clone(),
        },
        Some("tool_result") => {
            result(text_at(block, "tool_use_id"), &block["content"], block["is_error"] == true)
        }
        Some(kind @ ("image" | "document")) if source["type"] == "url" => {
            media_at(&text_at(source, "url"), kind)
        }
        Some("image" | "document") => PartKind::File {
            media_type: text_at(source, "media_type"),
            source: MediaSource::Base64(text_at(source, "data")),
        },
        _ => unrecognised(block),
    };
    Part { options, ..part_from(kind, &[block]) }
}

pub fn add_reply_text(event: &Value, text: &mut String) {
    text.extend(event["delta"]["text"].as_str());
    text.extend(items(&event["content"]).iter().filter_map(|block| block["text"].as_str()));
}
