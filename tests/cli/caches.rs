//! Cache misses as each provider would explain them, and what is stored but never sent.

use crate::harness::*;
use crate::traces::*;
use serde_json::{Value, json};

const CLAUDE: &str = "claude-sonnet-4-6";
const DEEPSEEK: &str = "deepseek-v4-flash";

fn two_turns(sdk: &str, first: Call, minutes: i64, second: Call) -> Bot {
    bot_with_traces(
        sdk,
        &[trace("one", GROUP, 0, &[first]), trace("two", GROUP, minutes, &[second])],
    )
}

#[test]
fn a_pause_expires_the_cache_by_each_providers_lifetime() {
    for (sdk, model, minutes, reason) in [
        ("anthropic", CLAUDE, 4, "not-known"),
        ("anthropic", CLAUDE, 6, "expired"),
        ("openai", "gpt-4o", 20, "maybe-expired"),
        ("openai", "gpt-4o", 61, "expired"),
        ("deepseek", DEEPSEEK, 480, "maybe-expired"),
    ] {
        let bot = two_turns(sdk, Call::new(model, 1, 0), minutes, Call::new(model, 3, 0));
        let diff = bot.json(&["diff"]);
        assert_eq!(
            json!([diff["cause"], diff["cache"]["reason"], diff["cache"]["idle_ms"]]),
            json!(["appended", reason, minutes * 60_000]),
            "{model}"
        );
        assert_eq!(bot.json(&["timeline"])["calls"][1]["cache"], diff["cache"]);
    }
}

#[test]
fn a_new_tool_loses_the_system_prompt_only_where_tools_come_first() {
    for (sdk, model, keeps_system) in [
        ("anthropic", CLAUDE, false),
        ("deepseek", DEEPSEEK, true),
        ("openai-compatible", "qwen3-max", true),
    ] {
        let bot = two_turns(
            sdk,
            Call::new(model, 1, 0),
            1,
            Call { tools: &["a", "b"], ..Call::new(model, 3, 0) },
        );
        let diff = bot.json(&["diff"]);
        assert_eq!(diff["cause"], "tools");
        assert_eq!(diff["shared_tokens"].as_u64() >= Some(6_000), keeps_system, "{model}");
    }
}

#[test]
fn a_hit_has_a_minimum_a_step_a_model_and_other_chats() {
    let cache =
        |sdk, first, second| two_turns(sdk, first, 1, second).json(&["diff"])["cache"].clone();
    let short = |messages| Call {
        system: "守".repeat(500),
        usage: json!({"prompt_tokens": 550, "cache_read_tokens": 0}),
        ..Call::new(CLAUDE, messages, 0)
    };
    assert_eq!(cache("anthropic", short(1), short(3))["reason"], "too-short");
    let stepped = cache("openai", Call::new("gpt-4o", 1, 0), Call::new("gpt-4o", 3, 6_016));
    assert_eq!(json!([stepped["expected"], stepped["reason"]]), json!([47 * 128, "as-expected"]));
    assert_eq!(
        cache("openai", Call::new("gpt-4o", 1, 0), Call::new("gpt-4.1", 3, 0))["reason"],
        "model-changed"
    );
    let first =
        bot_with_traces("deepseek", &[trace("one", GROUP, 0, &[Call::new(DEEPSEEK, 1, 5_952)])]);
    assert_eq!(first.json(&["diff"])["cache"]["reason"], "warmed-elsewhere");
}

#[test]
fn cache_writes_are_read() {
    let call = Call {
        usage: json!({"prompt_tokens": 6_050, "cache_write_tokens": 6_000}),
        ..Call::new(CLAUDE, 1, 0)
    };
    let bot = bot_with_traces("anthropic", &[trace("one", GROUP, 0, &[call])]);
    assert_eq!(bot.json(&["diff"])["provider"]["cache_write"], 6_000);
}

#[test]
fn thinking_counts_only_where_it_is_in_the_body() {
    let thoughtful = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "想".repeat(3_000)}, {"type": "text", "text": "快了"}]});
    for (sdk, model) in [
        ("anthropic", CLAUDE),
        ("openai", "gpt-4o"),
        ("deepseek", "deepseek-reasoner"),
        ("deepseek", DEEPSEEK),
        ("google", "gemini-2.5-pro"),
        ("openai-compatible", "glm-5"),
    ] {
        let bot = bot_with_rows(
            provider(sdk, model),
            &[user("熟了吗"), thoughtful.clone(), user("几时"), reply("五月")],
        );
        let is_sent = bot.run(&["show", "--format", "wire"]).out.contains("想想");
        let shown = bot.json(&["show"]);
        let is_large = |figure: &Value| figure.as_u64().unwrap() >= 3_000;
        assert_eq!(is_large(&shown["tokens"]["total"]), is_sent, "{model}");
        assert_eq!(is_large(&bot.json(&["replay"])["current"]["p90"]), is_sent, "{model}");
        assert_eq!(is_large(&shown["history"]["unsent_tokens"]), !is_sent, "{model}");
        assert!(is_large(&shown["history"]["tokens"]), "{model}");
    }
}

#[test]
fn half_an_emoji_is_flagged() {
    for (before, is_split) in [(199, true), (198, false)] {
        let result = format!("{}🍐{}", "x".repeat(before), "y".repeat(40));
        let rows = [
            &[user("数")],
            &tool_step(1, "survey", json!({}), &result)[..],
            &[reply("多"), user("好"), reply("嗯")],
        ]
        .concat();
        let why = bot_with_rows(provider("deepseek", DEEPSEEK), &rows).json(&["why"]);
        assert_eq!(finding(&why, "split-emoji").is_some(), is_split);
    }
}

#[test]
fn a_failed_call_is_marked_and_its_retry_keeps_the_tool_call() {
    let mut opening = user("熟了吗");
    opening["cause"] = json!({"turnId": "one"});
    let rows =
        [&[opening], &tool_step(1, "survey", json!({}), "青")[..], &[reply("还没")]].concat();
    let bot = bot_with_rows(provider("deepseek", DEEPSEEK), &rows);
    let failed = Call { usage: Value::Null, ..Call::new(DEEPSEEK, 1, 0) };
    write_traces(&bot, &[trace("one", GROUP, 0, &[failed, Call::new(DEEPSEEK, 1, 0)])]);
    let calls: Value = list(&bot.json(&["timeline"])["calls"])
        .iter()
        .map(|call| json!([call["failure"], call["retry"], call["tools"]]))
        .collect();
    assert_eq!(calls, json!([["failed", false, []], [null, true, ["survey"]]]));
    let why = bot.json(&["why"]);
    assert_eq!(json!([why["failed_calls"], why["healthy"]]), json!([1, false]));
}

#[test]
fn a_turn_without_rows_has_no_ledger() {
    let bot = bot_with_traces("deepseek", &[trace("one", GROUP, 0, &[Call::new(DEEPSEEK, 1, 0)])]);
    let why = bot.json(&["why"]);
    assert_eq!(json!([why["ledger"], why["source"]]), json!([null, "recorded"]));
}

#[test]
fn usage_notes_calls_without_a_reported_input() {
    let silent = Call { usage: json!({"prompt_tokens": 0}), ..Call::new(DEEPSEEK, 1, 0) };
    let bot = bot_with_traces("deepseek", &[trace("one", GROUP, 0, &[silent])]);
    assert_has(
        &bot.run(&["usage", "--since", "2026-11-01"]).out,
        &["1 call with no reported input"],
    );
}

#[test]
fn verify_says_whether_the_prefix_is_the_same_in_every_chat() {
    let stable = |tools| {
        let turns = [
            trace("one", GROUP, 0, &[Call::new(DEEPSEEK, 1, 0)]),
            trace("two", "demo:bot1:group:43", 1, &[Call { tools, ..Call::new(DEEPSEEK, 1, 0) }]),
        ];
        let prefix = &bot_with_traces("deepseek", &turns).json(&["verify"])["prefixes"][0];
        json!([prefix["stable"], prefix["parts"][0]["part"]])
    };
    assert_eq!([stable(&["a"]), stable(&["b"])], [json!([true, null]), json!([false, "tools"])]);
}
