//! Chat completions: OpenAI's own, DeepSeek's, and that of compatible servers.

use super::{
    OpenAi, SCHEMA_DESCRIPTION, SCHEMA_NAME, filled, from_block, from_message, media_data,
    media_url, parts, present, system_texts, tool_results,
};
use crate::js;
use crate::model::{Body, Format, Model, Part, PartKind, SdkMessage, Thinking};
use serde_json::{Value, json};

pub fn encode(body: &Body, model: &Model, format: Format) -> Value {
    let (openai, is_openai, is_deepseek) =
        (OpenAi(model), format == Format::OpenAiChat, format == Format::DeepSeek);
    let is_reasoner = is_openai && model.is_openai_reasoner();
    let response_format = body.output_schema.as_ref().map(|schema| match is_openai {
        true => json!({"type": "json_schema", "json_schema": {"schema": schema, "strict": true, "name": SCHEMA_NAME, "description": SCHEMA_DESCRIPTION}}),
        false => json!({"type": "json_object"}),
    });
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
    let fields = json!({
        "model": model.id(),
        "max_tokens": (!is_reasoner).then_some(model.max_tokens),
        "temperature": if is_openai { openai.temperature() } else { model.temperature },
        "response_format": response_format,
        "max_completion_tokens": is_reasoner.then_some(model.max_tokens),
        "prompt_cache_key": cache_key,
        "prompt_cache_retention": retention,
        "messages": messages(body, model, format),
        "tools": filled(tools.collect()),
        "tool_choice": (!body.tools.is_empty()).then_some("auto"),
        "thinking": model.thinking.filter(|_| is_deepseek).map(|level| json!({"type": if level == Thinking::Off { "disabled" } else { "enabled" }})),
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

fn messages(body: &Body, model: &Model, format: Format) -> Vec<Value> {
    let system_role =
        if format == Format::OpenAiChat { OpenAi(model).system_role() } else { "system" };
    let schema_note = body.output_schema.iter().filter(|_| format == Format::DeepSeek).map(|schema| {
        json!({"role": "system", "content": format!("Return JSON that conforms to the following schema: {}", js::stringify(schema))})
    });
    let mut out: Vec<Value> = schema_note
        .chain(system_texts(body, |_, text| json!({"role": system_role, "content": text})))
        .collect();
    let last_user = body.messages.iter().rposition(|message| message.role == "user");
    for (index, message) in
        body.messages.iter().enumerate().filter(|(_, message)| !message.unwritten)
    {
        match message.role.as_str() {
            "user" => out.push(from_message(
                message,
                json!({"role": "user", "content": user_content(message, format)}),
            )),
            "assistant" => out.push(from_message(
                message,
                reply(message, model, format, Some(index) > last_user),
            )),
            "tool" => out.extend(tool_results(message).map(|(part, id, _, value, _)| {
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
                json!({"type": "input_audio", "input_audio": {"data": media_data(source), "format": format}})
            }
            _ => {
                json!({"type": "file", "file": {"filename": filename, "file_data": media_url(media_type, source)}})
            }
        };
        from_block(&part.block, encoded)
    };
    parts.into_iter().enumerate().map(encode).collect()
}

fn reply(message: &SdkMessage, model: &Model, format: Format, is_in_last_turn: bool) -> Value {
    let (mut thought, mut calls) = (String::new(), Vec::new());
    for part in &message.parts {
        match &part.kind {
            PartKind::Reasoning(text) => thought.push_str(text),
            PartKind::Call { id, name, input } => {
                calls.push(from_block(&part.block, json!({"id": id, "type": "function", "function": {"name": name, "arguments": js::stringify(input)}})));
            }
            _ => {}
        }
    }
    let sends_thought = match format {
        Format::DeepSeek => {
            model.id().contains("deepseek-v4") || (is_in_last_turn && !thought.is_empty())
        }
        format => format == Format::OpenAiCompatible && !thought.is_empty(),
    };
    let content = Some(message.text())
        .filter(|text| !text.is_empty() || calls.is_empty() || format == Format::DeepSeek);
    let mut reply = present(
        json!({"role": "assistant", "content": "", "reasoning_content": sends_thought.then_some(thought), "tool_calls": filled(calls)}),
    );
    reply["content"] = content.into();
    reply
}
