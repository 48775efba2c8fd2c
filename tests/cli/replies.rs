//! Counts and errors, as each provider writes them. The replies are invented, in the providers' shapes.

use crate::harness::Bot;
use serde_json::{Value, json};

pub const CHAT: &str = "/v1/chat/completions";
pub const MESSAGES: &str = "/v1/messages";
const RESPONSES: &str = "/v1/responses";
pub const GEMINI: &str = "/v1beta/models/gemini-2.5-flash:streamGenerateContent";
/// A Wednesday.
pub const NOON: &str = "2026-11-04T12:00Z";

pub fn capture(path: &str, model: &str, reply: impl ToString, time: &str) -> Value {
    let question = json!([{"role": "user", "content": "熟了吗"}]);
    let body = match path {
        GEMINI => {
            json!({"contents": [{"parts": [{"text": "熟了吗"}]}], "tools": [{"functionDeclarations": [{"name": "t"}]}]})
        }
        RESPONSES => json!({"model": model, "input": question, "tools": [{"name": "t"}]}),
        _ => json!({"model": model, "messages": question, "tools": [{"name": "t"}]}),
    };
    let time = time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    json!({"time": time, "path": path, "status": 200, "body": body.to_string(), "response": reply.to_string()})
}

pub const OVERVIEW: [&str; 7] =
    ["overview", "--captures", "captures", "--since", "2026-06-01", "--until", "2026-12-01"];

pub fn overview_of(bot: &Bot, capture: Value) -> Value {
    bot.write_lines("captures/c.jsonl", &[capture]);
    bot.json(&OVERVIEW)
}

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// Input, cached and output.
fn counts(path: &str, reply: impl ToString) -> Value {
    let total = &overview_of(&Bot::empty(), capture(path, "m", reply, NOON))["total"];
    json!([total["input"], total["cached"], total["output"]])
}

fn chat_usage(more: Value) -> Value {
    let mut usage = json!({"prompt_tokens": 1000, "completion_tokens": 50});
    usage.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    usage
}

#[test]
fn cached_input_and_thinking_are_read_in_each_dialect_of_chat() {
    let thinking = |tokens: u32| json!({"reasoning_tokens": tokens});
    for (more, expected) in [
        (json!({"prompt_tokens_details": {"cached_tokens": 900}}), [1000, 900, 50]),
        (json!({"prompt_cache_hit_tokens": 900}), [1000, 900, 50]),
        (
            json!({"cached_tokens": 900, "prompt_tokens_details": {"cached_tokens": 0}}),
            [1000, 900, 50],
        ),
        (json!({"num_cached_tokens": 900, "prompt_tokens_details": null}), [1000, 900, 50]),
        (json!({"cache_read_input_tokens": 9000, "total_tokens": 10_050}), [10_000, 9000, 50]),
        (json!({"completion_tokens_details": thinking(30), "total_tokens": 1050}), [1000, 0, 50]),
        (json!({"completion_tokens_details": thinking(30), "total_tokens": 1080}), [1000, 0, 80]),
        (json!({"completion_tokens_details": thinking(300)}), [1000, 0, 350]),
        (json!({"total_tokens": 1120}), [1000, 0, 120]),
        (json!({"total_tokens": 0}), [1000, 0, 50]),
    ] {
        assert_eq!(
            counts(CHAT, json!({"usage": chat_usage(more.clone())})),
            json!(expected),
            "{more}"
        );
    }
}

#[test]
fn figures_that_make_no_sense_give_no_count() {
    for usage in [
        chat_usage(json!({"cached_tokens": 9000})),
        chat_usage(json!({"cached_tokens": "900"})),
        chat_usage(json!({"completion_tokens": -1})),
        json!({"tokens_in": 1000, "total_tokens": 1050}),
    ] {
        let total = &overview_of(
            &Bot::empty(),
            capture(CHAT, "gpt-5", json!({"usage": usage}), NOON),
        )["total"];
        assert_eq!(
            json!([total["input"], total["cost"], total["at_least"]]),
            json!([0, null, true]),
            "{usage}"
        );
    }
}

#[test]
fn a_stream_is_read_however_it_is_framed_and_wherever_it_has_its_usage() {
    let usage = chat_usage(json!({"cached_tokens": 900}));
    let last = json!({"usage": usage});
    let on_many_lines: String =
        format!("{last:#}").lines().map(|line| format!("data: {line}\n")).collect();
    for reply in [
        stream(&[json!({"choices": [{"usage": usage}]})]),
        stream(&[json!({"x_groq": {"usage": usage}})]),
        stream(&[
            json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 1}}),
            last.clone(),
            json!({"usage": null}),
        ]),
        stream(&[last.clone(), json!({"usage": {"prompt_tokens": 0, "completion_tokens": 0}})]),
        on_many_lines + "\n",
        format!(": hello\r\rdata:{last}\r\rdata: [DONE]\r\r"),
        format!("\u{feff}data: {last}"),
        format!("data: {{}}\ndata: {last}\ndata: [DONE]\n"),
    ] {
        assert_eq!(counts(CHAT, &reply), json!([1000, 900, 50]), "{reply}");
    }
}

#[test]
fn anthropics_figures_are_merged_before_they_are_added() {
    let reply = |first: Value, last: Value| {
        stream(&[
            json!({"type": "message_start", "message": {"usage": first}}),
            json!({"type": "message_delta", "usage": last}),
        ])
    };
    let all = json!({"input_tokens": 50, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 50, "output_tokens": 1});
    for reply in [
        reply(all.clone(), json!({"output_tokens": 70})),
        reply(
            all.clone(),
            json!({"input_tokens": 50, "cache_read_input_tokens": null, "output_tokens": 70}),
        ),
        reply(all, json!({"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 70})),
        reply(
            json!({"input_tokens": 100}),
            json!({"cache_read_input_tokens": 900, "output_tokens": 70}),
        ),
    ] {
        assert_eq!(counts(MESSAGES, &reply), json!([1000, 900, 70]), "{reply}");
    }
}

#[test]
fn a_stream_that_ends_before_its_output_is_told_costs_at_least_its_input() {
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 100_000, "output_tokens": 1}}});
    let total =
        &overview_of(&Bot::empty(), capture(MESSAGES, "claude-haiku-4-5", stream(&[start]), NOON))
            ["total"];
    assert_eq!(json!([total["output"], total["cost"], total["at_least"]]), json!([0, 0.1, true]));
}

#[test]
fn gemini_and_responses_count_their_thinking() {
    let usage = json!({"promptTokenCount": 950, "toolUsePromptTokenCount": 50, "cachedContentTokenCount": 900, "candidatesTokenCount": 20, "thoughtsTokenCount": 300});
    assert_eq!(
        counts(
            GEMINI,
            json!([{"usageMetadata": {"promptTokenCount": 950}}, {"usageMetadata": usage}])
        ),
        json!([1000, 900, 320])
    );
    let usage = json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 320, "output_tokens_details": {"reasoning_tokens": 300}, "total_tokens": 1320});
    assert_eq!(
        counts(RESPONSES, stream(&[json!({"response": {"usage": usage}})])),
        json!([1000, 900, 320])
    );
}

#[test]
fn an_error_inside_a_200_is_a_failure() {
    let failed = json!("failed");
    for (path, reply, expected) in [
        (
            MESSAGES,
            stream(&[json!({"type": "error", "error": {"type": "overloaded_error"}})]),
            &failed,
        ),
        (CHAT, stream(&[json!({"choices": []}), json!({"error": {"message": "busy"}})]), &failed),
        (CHAT, stream(&[json!({"choices": [{"finish_reason": "error"}]})]), &failed),
        (CHAT, "event: error\ndata: busy\n\n".into(), &failed),
        (CHAT, json!({"base_resp": {"status_code": 1008}}).to_string(), &failed),
        (RESPONSES, stream(&[json!({"type": "response.failed", "response": {}})]), &failed),
        (
            CHAT,
            json!({"error": {"message": "", "code": null}, "base_resp": {"status_code": 0}})
                .to_string(),
            &Value::Null,
        ),
    ] {
        let bot = Bot::empty();
        let at_least = &overview_of(&bot, capture(path, "m", &reply, NOON))["total"]["at_least"];
        let failure = &bot.json(&["timeline", "--captures", "captures"])["calls"][0]["failure"];
        assert_eq!((failure, at_least), (expected, &json!(expected.is_null())), "{reply}");
    }
}
