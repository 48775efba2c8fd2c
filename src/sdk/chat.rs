//! Chat completions: OpenAI's own, DeepSeek's, and that of compatible servers.

use super::reading::{
    call_with_text, media_at, message_of, part_from, result, text_at, text_of, unrecognised,
};
use super::writing::{
    OpenAi, SCHEMA_DESCRIPTION, SCHEMA_NAME, filled, from_block, from_message, media_data,
    media_url, parts, system_texts, tool_results,
};
use crate::js;
use crate::model::{
    Body, Format, MediaSource, Model, Part, PartKind, RUNTIME_MARKERS, SdkMessage, SdkRole,
    Thinking, Tool, Writers, items, present, string_at,
};
use crate::zhin::history::turn_context::OPEN;
use serde_json::{Value, json};

/// DeepSeek takes no schema, so the SDK puts it into a system message after these words.
const SCHEMA_LEAD: &str = "Return JSON that conforms to the following schema: ";

pub fn encode(body: &Body, model: &Model, format: Format) -> Value {
    let openai = OpenAi(model);
    let is_openai = format == Format::OpenAiChat;
    let is_deepseek = format == Format::DeepSeek;
    let is_reasoner = is_openai && model.is_openai_reasoner();

    let tools = body.tools.iter().map(|tool| {
        from_block(&tool.block, json!({"type": "function", "function": tool.to_json("parameters")}))
    });
    let effort = if is_openai {
        openai.effort()
    } else {
        model.thinking.filter(|level| *level != Thinking::Off).map(Thinking::name)
    };
    let (cache_key, retention) = if is_deepseek { Default::default() } else { openai.cache(body) };
    let includes_usage = model.stream
        && (format != Format::OpenAiCompatible || model.compat["includeUsage"] != false);
    let thinking = match model.thinking {
        Some(Thinking::Off) if is_deepseek => Some(json!({"type": "disabled"})),
        Some(_) if is_deepseek => Some(json!({"type": "enabled"})),
        _ => None,
    };
    let fields = json!({
        "model": model.id(),
        "max_tokens": (!is_reasoner).then_some(model.max_tokens),
        "temperature": if is_openai { openai.temperature() } else { model.temperature },
        "response_format": response_format(body, is_openai),
        "max_completion_tokens": is_reasoner.then_some(model.max_tokens),
        "prompt_cache_key": cache_key,
        "prompt_cache_retention": retention,
        "messages": messages(body, model, format),
        "tools": filled(tools.collect()),
        "tool_choice": (!body.tools.is_empty()).then_some("auto"),
        "thinking": thinking,
        "stream": model.stream.then_some(true),
        "stream_options": includes_usage.then(|| json!({"include_usage": true})),
    });
    // The three packages differ in where they put the effort.
    let after_effort = if is_openai {
        "prompt_cache_key"
    } else if is_deepseek {
        "stream"
    } else {
        "messages"
    };
    let mut fields = fields.as_object().cloned().unwrap_or_default();
    let place = fields.keys().position(|key| key == after_effort).unwrap_or_default();
    fields.shift_insert(place, "reasoning_effort".into(), effort.into());
    fields.into()
}

fn response_format(body: &Body, is_openai: bool) -> Option<Value> {
    let Some(schema) = body.output_schema.as_ref().filter(|_| is_openai) else {
        let wants_json = body.output_schema.is_some() || body.asks_for_json;
        return wants_json.then(|| json!({"type": "json_object"}));
    };
    let described = json!({
        "schema": schema,
        "strict": true,
        "name": SCHEMA_NAME,
        "description": SCHEMA_DESCRIPTION,
    });
    Some(json!({"type": "json_schema", "json_schema": described}))
}

fn messages(body: &Body, model: &Model, format: Format) -> Vec<Value> {
    let system_role =
        if format == Format::OpenAiChat { OpenAi(model).system_role() } else { "system" };
    let mut out = Vec::new();
    if let (Some(schema), Format::DeepSeek) = (&body.output_schema, format) {
        out.push(
            json!({"role": "system", "content": format!("{SCHEMA_LEAD}{}", js::stringify(schema))}),
        );
    }
    out.extend(system_texts(body, |_, text| json!({"role": system_role, "content": text})));
    let last_user = body.messages.iter().rposition(|message| message.role == SdkRole::User);
    for (index, message) in
        body.messages.iter().enumerate().filter(|(_, message)| !message.unwritten)
    {
        match message.role {
            SdkRole::User => out.push(from_message(
                message,
                json!({"role": "user", "content": user_content(message, format)}),
            )),
            SdkRole::Assistant => out.push(from_message(
                message,
                reply(message, model, format, Some(index) > last_user),
            )),
            SdkRole::Tool => out.extend(tool_results(message).map(|(part, id, _, value, _)| {
                from_block(
                    &part.block,
                    json!({"role": "tool", "tool_call_id": id, "content": value}),
                )
            })),
            _ => out.push(from_message(
                message,
                json!({"role": system_role, "content": message.text()}),
            )),
        }
    }
    out
}

fn user_content(message: &SdkMessage, format: Format) -> Value {
    let parts: Vec<&Part> = parts(message).collect();
    if format == Format::DeepSeek || matches!(parts[..], [only] if only.text().is_some()) {
        return message.text().into();
    }
    let encode = |(index, part): (usize, &Part)| {
        let PartKind::File { media_type, source } = &part.kind else {
            return from_block(&part.block, part.bare_json());
        };
        let filename = if format == Format::OpenAiChat {
            format!("part-{index}.pdf")
        } else {
            "document.pdf".into()
        };
        let encoded = match media_type.split('/').next() {
            Some("image") => {
                json!({"type": "image_url", "image_url": {"url": media_url(media_type, source)}})
            }
            Some("audio") => {
                let format = if media_type.ends_with("wav") { "wav" } else { "mp3" };
                json!({
                    "type": "input_audio",
                    "input_audio": {"data": media_data(source), "format": format},
                })
            }
            _ => {
                json!({
                    "type": "file",
                    "file": {"filename": filename, "file_data": media_url(media_type, source)},
                })
            }
        };
        from_block(&part.block, encoded)
    };
    parts.into_iter().enumerate().map(encode).collect()
}

fn is_deepseek_v4(model: &Model, format: Format) -> bool {
    format == Format::DeepSeek && model.id().contains("deepseek-v4")
}

pub(super) fn sends_thinking(model: &Model, format: Format, is_in_last_turn: bool) -> bool {
    format == Format::OpenAiCompatible
        || is_deepseek_v4(model, format)
        || (format == Format::DeepSeek && is_in_last_turn)
}

fn reply(message: &SdkMessage, model: &Model, format: Format, is_in_last_turn: bool) -> Value {
    let mut thought = String::new();
    let mut calls = Vec::new();
    for part in &message.parts {
        match &part.kind {
            PartKind::Reasoning(text) => thought.push_str(text),
            PartKind::Call { id, name, input } => {
                let function = json!({"name": name, "arguments": js::stringify(input)});
                let call = json!({"id": id, "type": "function", "function": function});
                calls.push(from_block(&part.block, call));
            }
            _ => {}
        }
    }
    let sends_thought = sends_thinking(model, format, is_in_last_turn)
        && (!thought.is_empty() || is_deepseek_v4(model, format));
    let content = Some(message.text())
        .filter(|text| !text.is_empty() || calls.is_empty() || format == Format::DeepSeek);
    let mut reply = present(json!({
        "role": "assistant",
        "content": "",
        "reasoning_content": sends_thought.then_some(thought),
        "tool_calls": filled(calls),
    }));
    reply["content"] = content.into();
    reply
}

pub fn writers_of(json: &Value) -> Writers {
    let messages = items(&json["messages"]);
    let has_joined_tail = |message: &Value| {
        message["content"].as_str().is_some_and(|text| tail_start(text).is_some())
    };
    let has_schema_note = |message: &Value| {
        message["content"].as_str().is_some_and(|text| text.starts_with(SCHEMA_LEAD))
    };
    if messages.iter().any(has_joined_tail) || messages.first().is_some_and(has_schema_note) {
        Writers::only(Format::DeepSeek)
    } else if json.get("max_completion_tokens").is_some()
        || json["response_format"]["type"] == "json_schema"
    {
        Writers::only(Format::OpenAiChat)
    } else if json.get("prompt_cache_key").is_some() {
        Writers { likeliest: Format::OpenAiChat, others: [Some(Format::OpenAiCompatible), None] }
    } else if messages.iter().any(|message| message["content"].is_array()) {
        Writers { likeliest: Format::OpenAiCompatible, others: [Some(Format::OpenAiChat), None] }
    } else {
        Writers {
            likeliest: Format::OpenAiCompatible,
            others: [Some(Format::OpenAiChat), Some(Format::DeepSeek)],
        }
    }
}

pub fn decode(json: &Value) -> Body {
    let mut body = Body {
        tools: items(&json["tools"])
            .iter()
            .map(|tool| Tool::from_json(&tool["function"], "parameters"))
            .collect(),
        output_schema: json["response_format"]["json_schema"].get("schema").cloned(),
        asks_for_json: json["response_format"]["type"] == "json_object",
        ..Body::default()
    };
    for message in items(&json["messages"]) {
        let content = &message["content"];
        let role = SdkRole::of(message);
        let parts = match role {
            SdkRole::System | SdkRole::Developer if body.messages.is_empty() => {
                let text = text_of(content);
                match text.strip_prefix(SCHEMA_LEAD) {
                    Some(schema) => body.output_schema = js::parse(schema).ok(),
                    None => body.system.push(text),
                }
                continue;
            }
            SdkRole::Assistant => decode_reply(message),
            SdkRole::Tool => vec![part_from(
                result(text_at(message, "tool_call_id"), content, false),
                &[message],
            )],
            _ => decode_content(message),
        };
        body.messages.push(message_of(role, parts));
    }
    body
}

fn decode_content(message: &Value) -> Vec<Part> {
    if let Some(text) = message["content"].as_str() {
        let texts = split_tail(text).into_iter();
        return texts.map(|text| part_from(PartKind::Text(text.into()), &[message])).collect();
    }
    let decode_part = |part: &Value| {
        let kind = match part["type"].as_str() {
            Some("text") => PartKind::Text(text_at(part, "text")),
            Some("image_url") => media_at(&text_at(&part["image_url"], "url"), "image"),
            Some("file") => media_at(&text_at(&part["file"], "file_data"), "application/pdf"),
            Some("input_audio") => PartKind::File {
                media_type: format!("audio/{}", text_at(&part["input_audio"], "format")),
                source: MediaSource::Base64(text_at(&part["input_audio"], "data")),
            },
            _ => unrecognised(part),
        };
        part_from(kind, &[part, message])
    };
    items(&message["content"]).iter().map(decode_part).collect()
}

/// The newline before the line that opens a per-turn tail.
fn tail_start(text: &str) -> Option<usize> {
    RUNTIME_MARKERS.iter().find_map(|marker| {
        let is_a_line =
            |&at: &usize| text[..at].ends_with('\n') && text[at + marker.len()..].starts_with('\n');
        Some(js::marker_starts(text, marker).rfind(is_a_line)? - 1)
    })
}

/// DeepSeek's package joins a message's texts; this finds the blocks of its tail again.
fn split_tail(text: &str) -> Vec<&str> {
    let Some(tail) = tail_start(text) else { return vec![text] };
    let mut starts = vec![0, tail];
    for (newline, _) in text[tail + 1..].match_indices('\n') {
        let line = tail + 1 + newline + 1;
        let opens_block =
            ["[Context source: ", OPEN].iter().any(|lead| text[line..].starts_with(lead));
        let follows_marker = starts.len() == 2;
        if line < text.len() && (follows_marker || opens_block) {
            starts.push(line);
        }
    }
    starts.push(text.len());
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn decode_reply(message: &Value) -> Vec<Part> {
    let mut parts = Vec::new();
    if let Some(thought) =
        string_at(message, "reasoning_content").filter(|thought| !thought.is_empty())
    {
        parts.push(part_from(PartKind::Reasoning(thought), &[message]));
    }
    let calls = items(&message["tool_calls"]);
    let text =
        if message["content"].is_null() { String::new() } else { text_of(&message["content"]) };
    if !text.is_empty() || calls.is_empty() {
        parts.push(part_from(PartKind::Text(text), &[message]));
    }
    for call in calls {
        parts.push(part_from(call_with_text(text_at(call, "id"), &call["function"]), &[call]));
    }
    parts
}

pub fn add_reply_text(event: &Value, text: &mut String) {
    let choice = &event["choices"][0];
    text.extend(choice["delta"]["content"].as_str().or(choice["message"]["content"].as_str()));
}
