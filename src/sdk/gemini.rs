//! Gemini's generateContent. The model and streaming are in the URL, not the body.

use super::reading::{
    media_at, message_of, part_from, push_user_parts, result, text_at, unrecognised,
};
use super::writing::{filled, from_block, media_data, option, parts, system_texts};
use crate::model::{
    Body, MediaSource, Model, Part, PartKind, SdkRole, Thinking, Tool, items, present, string_at,
};
use serde_json::{Map, Value, json};

const LARGEST_OUTPUT: f64 = 65_536.0;

pub fn encode(body: &Body, model: &Model) -> Value {
    let is_third_or_later = model.version_after("gemini-") >= Some((3, 0));
    let largest_budget = if model.id().contains("-pro") { 32_768.0 } else { 24_576.0 };
    let thinking = model.thinking.map(|level| match level {
        Thinking::Off if is_third_or_later => json!({"thinkingLevel": "minimal"}),
        level if is_third_or_later => json!({"thinkingLevel": level.name()}),
        level => json!({"thinkingBudget": level.budget(LARGEST_OUTPUT).min(largest_budget)}),
    });
    let mut contents: Vec<(&SdkRole, Vec<Value>)> = Vec::new();
    for message in body.sent_messages() {
        let sent = parts(message)
            .filter(|part| message.role != SdkRole::Assistant || part.text() != Some(""));
        let encoded =
            sent.map(|part| from_block(&part.block, encode_part(part, is_third_or_later)));
        match contents
            .last_mut()
            .filter(|(previous, _)| **previous == SdkRole::Tool && message.role == SdkRole::Tool)
        {
            Some((_, results)) => results.extend(encoded),
            None => contents.push((&message.role, encoded.collect())),
        }
    }
    let contents = contents.into_iter().map(|(role, parts)| {
        let role = if *role == SdkRole::Assistant { "model" } else { "user" };
        json!({"role": role, "parts": parts})
    });
    let declarations = body.tools.iter().map(|tool| {
        let description = tool.description.as_deref().unwrap_or_default();
        let declared = json!({
            "name": tool.name,
            "description": description,
            "parameters": root_schema(&tool.schema),
        });
        from_block(&tool.block, present(declared))
    });
    let system = filled(system_texts(body, |_, text| json!({"text": text})));
    let calling = json!({"functionCallingConfig": {"mode": "AUTO"}});
    let tools = filled(declarations.collect());
    let thinking = model.provider_options["google"].get("thinkingConfig").cloned().or(thinking);
    json!({
        "generationConfig": present(json!({
            "maxOutputTokens": model.max_tokens,
            "temperature": model.temperature,
            "responseMimeType": body.output_schema.as_ref().map(|_| "application/json"),
            "responseSchema": body.output_schema.as_ref().and_then(root_schema),
            "thinkingConfig": thinking,
        })),
        "contents": contents.collect::<Value>(),
        "systemInstruction": system.map(|parts| json!({"parts": parts})),
        "safetySettings": model.provider_options["google"]["safetySettings"],
        "tools": tools.map(|declarations| json!([{"functionDeclarations": declarations}])),
        "toolConfig": (!body.tools.is_empty()).then_some(calling),
    })
}

fn encode_part(part: &Part, needs_signature: bool) -> Value {
    let signature = option(part, &["google", "vertex"], "thoughtSignature");
    present(match &part.kind {
        PartKind::Text(text) => json!({"text": text, "thoughtSignature": signature}),
        PartKind::Reasoning(text) => {
            json!({"text": text, "thought": true, "thoughtSignature": signature})
        }
        PartKind::Call { id, name, input } => {
            let signature = if signature.is_null() && needs_signature {
                "skip_thought_signature_validator".into()
            } else {
                signature
            };
            json!({
                "functionCall": {"id": id, "name": name, "args": input},
                "thoughtSignature": signature,
            })
        }
        PartKind::Result { id, name, value, .. } => {
            json!({
                "functionResponse": {"id": id, "name": name, "response": {"name": name, "content": value}},
            })
        }
        PartKind::File { media_type, source: MediaSource::Url(url) } => {
            json!({"fileData": {"mimeType": media_type, "fileUri": url}})
        }
        PartKind::File { media_type, source } => {
            json!({"inlineData": {"mimeType": media_type, "data": media_data(source)}})
        }
        _ => part.bare_json(),
    })
}

fn root_schema(schema: &Value) -> Option<Value> {
    let has_members =
        schema["properties"].as_object().is_some_and(|properties| !properties.is_empty())
            || schema.get("additionalProperties").is_some_and(|allowed| *allowed != false);
    (schema["type"] != "object" || has_members).then(|| convert(schema).into())
}

/// JSON Schema as the subset of OpenAPI that Gemini takes.
fn convert(schema: &Value) -> Map<String, Value> {
    let mut out = Map::new();
    for key in ["description", "required", "format"] {
        copy_field(schema, key, &mut out);
    }
    if let Some(value) = schema.get("const") {
        out.insert("enum".into(), json!([value]));
    }
    match schema["type"].as_array() {
        Some(types) => convert_types(types, &mut out),
        None => copy_field(schema, "type", &mut out),
    }
    copy_field(schema, "enum", &mut out);
    if let Some(properties) = schema["properties"].as_object() {
        let converted = properties.iter().map(|(name, item)| (name.clone(), convert(item).into()));
        out.insert("properties".into(), Value::Object(converted.collect()));
    }
    if let Some(item) = schema.get("items") {
        out.insert(
            "items".into(),
            item.as_array().map_or_else(|| convert(item).into(), |list| convert_all(list)),
        );
    }
    for key in ["allOf", "anyOf", "oneOf"] {
        if let Some(choices) = schema[key].as_array() {
            convert_choices(key, choices, &mut out);
        }
    }
    copy_field(schema, "minLength", &mut out);
    out
}

fn convert_all(schemas: &[Value]) -> Value {
    schemas.iter().map(convert).collect()
}

fn copy_field(schema: &Value, key: &str, out: &mut Map<String, Value>) {
    if let Some(value) = schema.get(key).filter(|value| **value != "") {
        out.insert(key.into(), value.clone());
    }
}

fn convert_types(types: &[Value], out: &mut Map<String, Value>) {
    let others: Vec<Value> =
        types.iter().filter(|name| *name != "null").map(|name| json!({"type": name})).collect();
    if others.is_empty() {
        out.insert("type".into(), "null".into());
        return;
    }
    let is_nullable = others.len() < types.len();
    out.insert("anyOf".into(), others.into());
    if is_nullable {
        out.insert("nullable".into(), true.into());
    }
}

/// A choice of one schema or null becomes that schema, marked as nullable.
fn convert_choices(key: &str, choices: &[Value], out: &mut Map<String, Value>) {
    let is_null = |choice: &Value| key == "anyOf" && choice["type"] == "null";
    let others: Vec<Value> = choices.iter().filter(|choice| !is_null(choice)).cloned().collect();
    let is_nullable = others.len() < choices.len();
    if let ([only], true) = (&others[..], is_nullable) {
        out.insert("nullable".into(), true.into());
        out.extend(convert(only));
        return;
    }
    out.insert(key.into(), convert_all(&others));
    if is_nullable {
        out.insert("nullable".into(), true.into());
    }
}

pub fn decode(json: &Value) -> Body {
    let declarations =
        items(&json["tools"]).iter().flat_map(|tool| items(&tool["functionDeclarations"]));
    let mut body = Body {
        system: items(&json["systemInstruction"]["parts"])
            .iter()
            .map(|part| text_at(part, "text"))
            .collect(),
        tools: declarations.map(|declared| Tool::from_json(declared, "parameters")).collect(),
        output_schema: json["generationConfig"].get("responseSchema").cloned(),
        ..Body::default()
    };
    for content in items(&json["contents"]) {
        let parts = items(&content["parts"]).iter().map(decode_part).collect();
        if content["role"] == "model" {
            body.messages.push(message_of(SdkRole::Assistant, parts));
        } else {
            push_user_parts(&mut body.messages, parts);
        }
    }
    body
}

fn decode_part(part: &Value) -> Part {
    let kind = if let Some(text) = string_at(part, "text") {
        if part["thought"] == true { PartKind::Reasoning(text) } else { PartKind::Text(text) }
    } else if let Some(call) = part.get("functionCall") {
        PartKind::Call {
            id: text_at(call, "id"),
            name: text_at(call, "name"),
            input: call["args"].clone(),
        }
    } else if let Some(answer) = part.get("functionResponse") {
        result(text_at(answer, "id"), &answer["response"]["content"], false)
    } else if let Some(file) = part.get("fileData") {
        media_at(&text_at(file, "fileUri"), &text_at(file, "mimeType"))
    } else if let Some(inline) = part.get("inlineData") {
        PartKind::File {
            media_type: text_at(inline, "mimeType"),
            source: MediaSource::Base64(text_at(inline, "data")),
        }
    } else {
        unrecognised(part)
    };
    let options = part
        .get("thoughtSignature")
        .map(|signature| json!({"google": {"thoughtSignature": signature}}));
    Part { options, ..part_from(kind, &[part]) }
}

pub fn add_reply_text(event: &Value, text: &mut String) {
    let parts = items(&event["candidates"][0]["content"]["parts"]);
    let said = parts.iter().filter(|part| part["thought"] != true);
    text.extend(said.filter_map(|part| part["text"].as_str()));
}
