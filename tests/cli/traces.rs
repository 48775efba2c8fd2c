//! Trace records written by hand, in the shape that Zhin's reference gives.

use crate::harness::*;
use serde_json::{Value, json};

pub const START: i64 = 1_794_000_000_000;

/// One request of a turn. With no `usage` it failed.
#[derive(Clone)]
pub struct Call {
    pub model: &'static str,
    pub system: String,
    pub tools: &'static [&'static str],
    pub messages: usize,
    pub usage: Value,
}

impl Call {
    /// Its system prompt has 6,000 tokens by Zhin's estimate.
    pub fn new(model: &'static str, messages: usize, cached: u64) -> Self {
        let usage =
            json!({"prompt_tokens": 6_050, "completion_tokens": 5, "cache_read_tokens": cached});
        Self { model, system: "守".repeat(6_000), tools: &["a"], messages, usage }
    }
}

pub fn trace(id: &str, key: &str, minutes: i64, calls: &[Call]) -> Value {
    let at = START + minutes * 60_000;
    let (mut requests, mut answers) = (Vec::new(), Vec::new());
    for (index, call) in calls.iter().enumerate() {
        let message = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": format!("message {n}")});
        let tool = |name: &&str| json!({"name": name, "description": name, "input_schema": {"type": "object"}});
        let body = json!({"system": call.system, "messages": (0..call.messages).map(message).collect::<Value>(), "tools": call.tools.iter().map(tool).collect::<Value>()});
        let request_id = format!("{id}-{index}");
        let status = if call.usage.is_null() { "failed" } else { "completed" };
        requests.push(json!({"request_id": request_id, "provider": "p", "model": call.model, "status": status, "started_at": at + index as i64, "body_status": "recorded", "body": body}));
        if let Some(usage) = call.usage.as_object() {
            let mut answer =
                json!({"request_id": request_id, "provider": "p", "model": call.model});
            answer.as_object_mut().unwrap().extend(usage.clone());
            answers.push(answer);
        }
    }
    let origin = json!({"kind": "im", "platform": "demo", "scope": "group", "sceneId": key.rsplit(':').next()});
    json!({"version": 1, "turn_id": id, "session_key": key, "started_at": at, "ended_at": at + 900, "origin": origin, "requests": requests, "model_calls": answers})
}

pub fn write_traces(bot: &Bot, traces: &[Value]) {
    bot.write_lines("data/agent-traces/2026-11-06.jsonl", traces);
}

pub fn bot_with_traces(sdk: &str, traces: &[Value]) -> Bot {
    let model = traces[0]["requests"][0]["model"].as_str().unwrap();
    let bot = Bot::with("zhin.config.yml", json!({"ai": provider(sdk, model)}).to_string());
    write_traces(&bot, traces);
    bot
}

#[test]
fn a_line_of_many_megabytes_reads_like_a_short_one() {
    let call =
        |n: usize| Call { system: format!("{n}守").repeat(300_000), ..Call::new("m", n, 0) };
    let long = trace("long", GROUP, 0, &[1, 3, 5, 7].map(call));
    let bot = bot_with_traces("deepseek", &[long.clone(), trace("short", GROUP, 1, &[call(1)])]);
    let file = "data/agent-traces/2026-11-06.jsonl";
    let clean = bot.read(file);
    let bad_byte = [&b"{\"note\":\"\xff\","[..], &clean.as_bytes()[1..]].concat();
    for saved in [
        clean.clone().into_bytes(),
        format!("\u{feff}{clean}").replace('\n', "\r\n").into_bytes(),
        bad_byte,
    ] {
        bot.write(file, saved);
        let shown = bot.json(&["show", "long", "--call", "3"]);
        assert!(shown["request"] == long["requests"][2]["body"]);
    }
    let broken = clean.replacen(r#""model_calls":"#, r#""model_calls"#, 1);
    let column = broken.find("model_calls[").unwrap() + "model_calls[{\"r".len();
    bot.write(file, broken);
    assert_has(
        &bot.run(&["sessions"]).err.replace(',', ""),
        &[&format!(":1: line skipped: it is no valid record at column {column}")],
    );
}
