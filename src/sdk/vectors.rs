//! Bodies that the real SDK wrote, and what Zhin's traces record of the same calls.

use super::*;
use crate::js;
use crate::model::{
    Body, Format, Message, Model, Origin, SystemPrompt, Thinking, Tool, count, items, string_at,
    strings,
};
use crate::testing::{assert_json, read_json};
use crate::zhin::bridge;
use crate::zhin::redaction::{redact_schema, redact_value};
use crate::zhin::release::ADR_0043;
use serde_json::{Value, json};

fn bridged(case: &Value) -> (Body, Model) {
    let declared = &case["input"]["model"];
    let context = &case["input"]["context"];
    let options = &case["input"]["options"];
    let model = Model {
        format: Format::parse(case["provider"].as_str().unwrap()),
        id: string_at(declared, "id"),
        alias: Some("demo".into()),
        reasoning: declared["reasoning"] == true,
        input: strings(&declared["input"]),
        compat: declared["compat"].clone(),
        provider_options: declared["providerOptions"].clone(),
        max_tokens: count(&options["maxTokens"]).or(count(&declared["maxTokens"])).unwrap(),
        temperature: options["temperature"].as_f64(),
        thinking: options["thinkingLevel"].as_str().and_then(Thinking::parse),
        prompt_cache: options["promptCache"] == true,
        cache_retention: string_at(options, "promptCacheRetention").unwrap_or_default(),
        stream: options["stream"] != false,
        ..Model::default()
    };
    let text = string_at(context, "systemPrompt").unwrap();
    let breakpoint =
        count(&context["systemPromptCacheBreakpoint"]).map(|units| js::head(&text, units).len());
    let instruction = options["outputPromptText"].as_str().map(|text| format!("\n\n{text}"));
    assert_eq!(
        instruction.is_some(),
        options.get("outputSchema").is_some() && model.schema_in_prompt()
    );
    let tool = |tool: &Value| {
        Tool {
        name: string_at(tool, "name").unwrap(),
        description: string_at(tool, "description"),
        schema: tool.get("inputJsonSchema").map_or_else(
            || json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {}, "additionalProperties": false}),
            bridge::tool_schema).into(),
        defer_loading: tool["deferLoading"] == true,
        ..Tool::default()
    }
    };
    let messages: Vec<Message> = items(&context["messages"])
        .iter()
        .map(|message| Message::new(message, Origin::Draft))
        .collect();
    let mut body = Body {
        messages: bridge::convert(&messages, &model, &ADR_0043.bridge),
        tools: items(&context["tools"]).iter().map(tool).collect(),
        output_schema: options.get("outputSchema").filter(|_| instruction.is_none()).cloned(),
        ..Body::default()
    };
    bridge::adapt(
        &mut body,
        &SystemPrompt { text: text + &instruction.unwrap_or_default(), breakpoint },
        &model,
        &ADR_0043.bridge,
    );
    (body, model)
}

#[test]
fn bodies_are_the_sdks_byte_for_byte() {
    let cases = read_json("vectors/wire.json");
    assert_eq!(items(&cases).len(), 90);
    for case in items(&cases) {
        let (body, model) = bridged(case);
        let expected = case["expected_body"].as_str().or(case["body_if_allowed"].as_str()).unwrap();
        assert_eq!(
            js::stringify(&without_sources(&encode(&body, &model))),
            expected,
            "{}",
            case["name"]
        );
        let refusal = refusal(&body);
        assert_eq!(refusal.is_some(), case["expected_body"].is_null(), "{}", case["name"]);
        assert!(refusal.is_none_or(|refusal| {
            crate::testing::english(&refusal).contains(case["expected_error"].as_str().unwrap())
        }));
    }
}

#[test]
fn recorded_forms_are_zhins() {
    let cases = read_json("vectors/wire.json");
    let recorded: Vec<&Value> =
        items(&cases).iter().filter(|case| case["trace_body"].is_object()).collect();
    assert_eq!(recorded.len(), 87);
    for case in recorded {
        let mut body = bridged(case).0.to_json();
        for (key, part) in body.as_object_mut().unwrap() {
            *part = if key == "messages" { redact_value(part) } else { redact_schema(part, false) };
        }
        assert_json(&body, &case["trace_body"], &case["name"].to_string());
    }
}
