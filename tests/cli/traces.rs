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
