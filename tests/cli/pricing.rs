//! A call is priced by where it went, and when. The addresses are only read; nothing connects to them.

use crate::harness::{Bot, GROUP, assert_has, list};
use crate::newest::bot_with_codex;
use crate::replies::{CHAT, GEMINI, MESSAGES, NOON, OVERVIEW, capture, overview_of};
use crate::traces::{Call, bot_with_traces, trace};
use serde_json::{Value, json};

const OPENROUTER: &str = "https://openrouter.ai/api/v1";
const TAPPED: &str = "http://127.0.0.1:18790/api/v1";
/// $3 for a million tokens of input, there and at its maker.
const SONNET: &str = "anthropic/claude-sonnet-4.5";

fn configure(bot: &Bot, provider: Value, model: &str) {
    let ai = json!({"providers": {"p": provider}, "agents": {"zhin": {"provider": "p", "model": model}}});
    bot.write("zhin.config.yml", json!({"ai": ai}).to_string());
}

fn bot_at(address: &str, model: &str) -> Bot {
    let bot = Bot::empty();
    configure(&bot, json!({"sdk": "openai-compatible", "baseUrl": address}), model);
    bot
}

/// Of 100,000 tokens in, and none out.
fn call(path: &str, model: &str, time: &str) -> Value {
    capture(path, model, json!({"usage": {"prompt_tokens": 100_000, "completion_tokens": 0}}), time)
}

fn rounded(cost: &Value) -> Option<f64> {
    cost.as_f64().map(|cost| (cost * 1e8).round() / 1e8)
}

fn cost_of(bot: &Bot, capture: Value) -> Option<f64> {
    rounded(&overview_of(bot, capture)["total"]["cost"])
}

#[test]
fn a_capture_is_priced_by_its_upstream_whatever_the_config_says_now() {
    let listed = cost_of(
        &bot_at("https://api.z.ai/api/paas/v4", "glm-4.7"),
        call("/api/paas/v4/chat/completions", "glm-4.7", NOON),
    );
    assert_eq!(listed, Some(0.06));
    for address in ["http://127.0.0.1:18790/api/paas/v4", "https://open.bigmodel.cn/api/paas/v4"] {
        let bot = bot_at(address, "glm-4.7");
        let mut line = call("/api/paas/v4/chat/completions", "glm-4.7", NOON);
        bot.write("captures/upstream-18790.txt", "https://api.z.ai/api/paas/v4");
        bot.write("captures/upstream-18791.txt", OPENROUTER);
        assert_eq!(cost_of(&bot, line.clone()), listed);
        bot.write("captures/upstream-18790.txt", "https://open.bigmodel.cn/api/paas/v4");
        assert_ne!(cost_of(&bot, line.clone()), listed);
        line["upstream"] = "https://api.z.ai".into();
        assert_eq!(cost_of(&bot, line), listed);
    }
}

#[test]
fn a_traced_call_keeps_its_price_once_the_config_names_tap() {
    let usage = json!({"prompt_tokens": 100_000, "completion_tokens": 0});
    let bot = bot_with_traces(
        "openai-compatible",
        &[trace("t", GROUP, 0, &[Call { usage, ..Call::new("glm-4.7", 1, 0) }])],
    );
    configure(&bot, json!({"sdk": "openai-compatible", "baseUrl": TAPPED}), "glm-4.7");
    bot.write("captures/upstream-18790.txt", "https://api.z.ai/api/v1\r\n");
    assert_eq!(rounded(&bot.json(&OVERVIEW)["total"]["cost"]), Some(0.06));
}

#[test]
fn the_cost_that_a_provider_reports_wins_over_the_table() {
    for (more, expected) in [
        (json!({"cost": 0.0421}), 0.0421),
        (json!({"cost": 0}), 0.0),
        (
            json!({"cost": 0.01, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}}),
            0.21,
        ),
        (json!({"cost": 0, "is_byok": true}), 0.3),
        (json!({"cost": {"total_cost": 0.5}}), 0.5),
        (json!({"cost_in_usd_ticks": 1_250_000_000}), 0.125),
        (json!({"cost": -1}), 0.3),
    ] {
        let mut usage = more.clone();
        usage["prompt_tokens"] = 100_000.into();
        usage["completion_tokens"] = 0.into();
        let line = capture(CHAT, SONNET, json!({"usage": usage}), NOON);
        assert_eq!(cost_of(&bot_at(OPENROUTER, SONNET), line), Some(expected), "{more}");
    }
}

#[test]
fn usage_takes_a_reported_cost_for_a_call_that_was_traced_too() {
    let bot = Bot::sample();
    let last = list(&bot.json(&["timeline"])["calls"]).last().unwrap().clone();
    let count = &last["provider"];
    let usage =
        json!({"prompt_tokens": count["input"], "completion_tokens": count["output"], "cost": 70});
    let body = bot.run(&["show", "--format", "wire"]).out;
    let response = json!({"usage": usage}).to_string();
    let line = json!({"time": last["started_at"], "path": CHAT, "status": 200, "body": body, "response": response});
    bot.write_lines("c.jsonl", &[line]);
    let amounts = |command: &str| {
        let out = bot.run(&[command, "--since", "2026-11-01", "--captures", "c.jsonl"]).out;
        regex::Regex::new(r"\$\d\d\.\d").unwrap().find(&out).map(|found| found.as_str().to_owned())
    };
    // The sample's other calls cost about a cent, and `usage` has only those that are traced.
    assert_eq!(["overview", "usage"].map(amounts), [Some("$70.0".into()), Some("$70.0".into())]);
}

#[test]
fn own_models_and_plans_are_not_charged_by_the_token() {
    let at = |address: &str| json!({"sdk": "openai-compatible", "baseUrl": address});
    for (provider, model, expected) in [
        (json!({"sdk": "ollama"}), "deepseek-r1:8b", "local"),
        (at("http://localhost:1234/v1"), "deepseek-r1", "local"),
        (at("http://192.168.1.5:9000/v1"), "DeepSeek-R1-Distill-Qwen-7B", "local"),
        (at("http://vllm:8000/v1"), "deepseek-r1", "unpriced"),
        (at("http://localhost:8080/v1"), "claude-sonnet-4-5", "guess"),
        (json!({"sdk": "ollama"}), "glm-4.7:cloud", "plan"),
        (at("https://api.z.ai/api/coding/paas/v4"), "glm-4.7", "plan"),
        (at("https://api.kimi.com/coding/v1"), "kimi-k2.5", "plan"),
        (at("https://relay.example/v1"), "openai/gpt-5", "guess"),
        (at(OPENROUTER), SONNET, "list"),
    ] {
        let bot = Bot::empty();
        configure(&bot, provider, model);
        let report = overview_of(&bot, call(CHAT, model, NOON));
        assert_eq!(
            report["total"]["cost"].is_null(),
            !["guess", "list"].contains(&expected),
            "{model}"
        );
        assert_eq!(report["total"]["basis"], json!([expected]), "{model}");
        assert_eq!(report["unpriced"] == json!([model]), expected == "unpriced", "{model}");
    }
}

#[test]
fn deepseek_has_its_peak_hours_only_on_weekdays_and_only_since_it_brought_them_in() {
    let bot = bot_at("https://api.deepseek.com", "deepseek-v4-pro");
    for (time, expected) in [
        (NOON, 0.066),
        ("2026-11-04T02:00Z", 0.132),
        ("2026-11-04T09:59Z", 0.132),
        ("2026-11-04T10:00Z", 0.066),
        ("2026-11-07T02:00Z", 0.066),
        ("2026-11-08T07:00Z", 0.066),
        ("2026-08-22T02:00Z", 0.132),
        ("2026-08-12T02:00Z", 0.0435),
    ] {
        assert_eq!(cost_of(&bot, call(CHAT, "deepseek-v4-pro", time)), Some(expected), "{time}");
    }
}

#[test]
fn audio_and_writes_for_an_hour_have_prices_of_their_own() {
    let usage = json!({"input_tokens": 0, "cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 40_000}, "output_tokens": 0});
    let written = capture(MESSAGES, "claude-sonnet-4-5", json!({"usage": usage}), NOON);
    // 60,000 at $3.75 a million, and 40,000 at $6.
    assert_eq!(cost_of(&Bot::empty(), written), Some(0.465));
    let usage = json!({"promptTokenCount": 100_000, "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 40_000}]});
    // 60,000 at $0.30, and 40,000 at $1.
    assert_eq!(
        cost_of(&Bot::empty(), capture(GEMINI, "", json!({"usageMetadata": usage}), NOON)),
        Some(0.058)
    );
}

const TIMED: &str = r#"currency = "CNY"
zone = "Asia/Shanghai"
[models.m]
input = 10
output = 0
[[models.m.when]]
until = 2026-08-31
input = 40
output = 0
[[models.m.when]]
hours = "22:30-08:00"
input = 20
output = 0
[[models.m.when]]
from = "2026-11-01"
days = ["sat", "Sun"]
input = 30
output = 0
"#;

#[test]
fn a_file_can_price_by_hours_days_and_dates() {
    let bot = Bot::with("p.toml", TIMED);
    for (time, expected) in [
        ("2026-11-04T08:00+08", 1.0),
        ("2026-11-04T07:59+08", 2.0),
        ("2026-11-04T22:30+08", 2.0),
        ("2026-11-08T12:00+08", 3.0),
        ("2026-10-31T12:00+08", 1.0),
        ("2026-08-31T23:00+08", 4.0),
        ("2026-09-01T00:00+08", 2.0),
    ] {
        bot.write_lines("captures/c.jsonl", &[call(CHAT, "m", time)]);
        let report = bot.json(&[&OVERVIEW[..], &["--prices", "p.toml"]].concat());
        assert_eq!(rounded(&report["total"]["cost"]), Some(expected), "{time}");
    }
}

#[test]
fn bad_times_are_refused_at_their_line() {
    for (from, to, expected) in [
        ("Asia/Shanghai", "Beijing", "2: zone must be"),
        ("zone", "# zone", "8: hours and dates need a zone"),
        ("2026-08-31", "2026-08-31T10:00:00", "7: a date is written"),
        ("until", "from = 2026-09-01\nuntil", "8: until lies before from"),
        ("22:30", "25:00", "11: hours are written"),
        ("Sun", "周日", "16: a day is"),
        ("input = 10", "input = 10\ncached = 1", "9: give each price"),
    ] {
        let run =
            Bot::with("p.toml", TIMED.replace(from, to)).run(&["overview", "--prices", "p.toml"]);
        assert_eq!(run.code, 2);
        assert_has(&run.err, &[&format!("p.toml:{expected}")]);
    }
}

#[test]
fn a_subscription_adds_nothing_to_the_sum_and_leaves_it_whole() {
    let args = ["overview", "--since", "2026-12-01"];
    let [metered, mixed] = [Bot::newest(), bot_with_codex()].map(|bot| bot.json(&args));
    let claude =
        list(&metered["models"]).iter().find(|model| model["name"] == "claude-sonnet-4-5").unwrap();
    let total = &mixed["total"];
    assert_eq!(rounded(&total["cost"]), rounded(&claude["cost"]));
    assert_eq!(
        json!([total["basis"], total["at_least"], mixed["unpriced"]]),
        json!([["guess", "plan"], false, []])
    );
    assert_has(&bot_with_codex().run(&args).out, &["unmetered", "under a subscription"]);
}

#[test]
fn every_report_calls_a_guess_a_guess() {
    let bot = Bot::newest();
    let period = ["--since", "2026-12-01"];
    for (command, flags) in [
        ("overview", &period[..]),
        ("usage", &period),
        ("why", &period),
        ("why", &[]),
        ("timeline", &[]),
        ("replay", &[]),
        ("replay", &["--all"]),
    ] {
        assert_has(&bot.run(&[&[command], flags].concat()).out, &["are a guess"]);
    }
}

#[test]
fn the_overview_has_each_set_of_rates_that_it_used() {
    let bot = bot_at("https://api.deepseek.com", "deepseek-v4-pro");
    let times = [NOON, "2026-11-05T02:00Z", "2026-11-07T02:00Z"];
    bot.write_lines("captures/c.jsonl", &times.map(|time| call(CHAT, "deepseek-v4-pro", time)));
    let quote = |calls: u32, [input, cached, output]: [f64; 3]| {
        let rates = json!({"input": input, "cached": cached, "cache_write": input, "cache_write_1h": input, "output": output});
        json!({"model": "deepseek-v4-pro", "host": "api.deepseek.com", "basis": "list", "calls": calls, "per_million": rates})
    };
    assert_eq!(
        bot.json(&OVERVIEW)["rates"],
        json!([quote(2, [0.66, 0.022, 1.98]), quote(1, [1.32, 0.044, 3.96])])
    );
}

#[test]
fn a_saving_on_a_reported_cost_is_in_proportion_to_it() {
    let saving = |more: &str| {
        let bot = Bot::real("day");
        let with_cost = |mut line: Value| {
            line["body"] =
                line["body"].as_str().unwrap_or_default().replace("mock-chat", "gpt-5").into();
            line["response"] = line["response"]
                .as_str()
                .unwrap()
                .replace(r#""prompt_tokens":"#, &format!(r#"{more}"prompt_tokens":"#))
                .into();
            line
        };
        bot.write_lines("c.jsonl", &Vec::from_iter(bot.real_captures().into_iter().map(with_cost)));
        let why = bot.json(&["why", "--captures", "c.jsonl"]);
        [&why["saves_cost"], &why["provider"]["cost"]].map(|cost| cost.as_f64().unwrap())
    };
    let ([one, one_spent], [two, _]) = (saving(r#""cost":1,"#), saving(r#""cost":2,"#));
    assert!(
        0.0 < one && one < one_spent && (two - 2.0 * one).abs() < 1e-9,
        "{one} {one_spent} {two}"
    );
}

#[test]
fn advice_says_that_it_needs_a_restart() {
    let bot = Bot::sample();
    for args in [&["why", "--since", "2026-11-01"][..], &["replay", "--budget", "2k"]] {
        assert_has(&bot.run(args).out, &["restart the bot", "under Compose, rebuild"]);
    }
}
