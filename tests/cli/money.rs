//! Prices: the table, the user's file, and what is said where there is none.

use crate::harness::{Bot, GROUP, assert_has};
use crate::traces::{Call, bot_with_traces, trace};
use serde_json::{Value, json};

/// Format 1, as users have saved it.
const PRICES: &str = "version = 1\ncurrency = \"CNY\"\n\n[models.\"Qwen-Own\"]\ninput = 2\ncached = 0.5\ncache_write = 3\noutput = 8\n";
const OVERVIEW: [&str; 3] = ["overview", "--since", "2026-11-01"];

fn bot_of(model: &'static str) -> Bot {
    let usage = json!({"prompt_tokens": 100_000, "completion_tokens": 1_000, "cache_read_tokens": 60_000, "cache_write_tokens": 10_000});
    bot_with_traces(
        "anthropic",
        &[trace("t", GROUP, 0, &[Call { usage, ..Call::new(model, 1, 0) }])],
    )
}

fn priced_by_file(bot: &Bot) -> Value {
    bot.json(&[&OVERVIEW[..], &["--prices", "p.toml"]].concat())
}

#[track_caller]
fn assert_costs(report: &Value, expected: f64) {
    assert!((report["total"]["cost"].as_f64().unwrap() - expected).abs() < 1e-9, "{report}");
}

#[test]
fn the_table_prices_each_kind_of_token() {
    // Anthropic lists $3, $0.30, $3.75 and $15 a million.
    let report = bot_of("claude-sonnet-4-5").json(&OVERVIEW);
    assert_costs(&report, 0.03 * 3.0 + 0.06 * 0.3 + 0.01 * 3.75 + 0.001 * 15.0);
    assert_eq!([&report["currency"], &report["prices"]["table"]], ["USD", "genai-prices 0.2.1"]);
}

#[test]
fn a_file_gives_its_own_prices_however_it_was_saved() {
    let bot = bot_of("qwen-own");
    let expected = 0.03 * 2.0 + 0.06 * 0.5 + 0.01 * 3.0 + 0.001 * 8.0;
    for text in [
        PRICES.into(),
        format!("\u{feff}\n{}", PRICES.replace('\n', "\r\n")),
        PRICES.replace("CNY", "cny"),
    ] {
        bot.write("p.toml", text);
        assert_costs(&priced_by_file(&bot), expected);
    }
    bot.write("../.config/zhin-inspect/prices.toml", PRICES);
    #[cfg(target_os = "linux")]
    assert_has(&bot.run(&OVERVIEW).out, &["¥0.13"]);
}

#[test]
fn an_unpriced_model_is_never_free_and_currencies_are_never_added() {
    let bot = bot_of("qwen-own");
    assert_eq!(bot.json(&OVERVIEW)["total"]["cost"], Value::Null);
    assert_has(&bot.run(&OVERVIEW).out, &["unpriced", "[models.\"qwen-own\"]"]);
    let listed = bot_of("claude-sonnet-4-5");
    listed.write("p.toml", PRICES);
    assert_eq!(priced_by_file(&listed)["unpriced"], json!(["claude-sonnet-4-5"]));
}

#[test]
fn a_bad_file_is_refused_at_its_line() {
    let bot = bot_of("qwen-own");
    for (from, to, line) in [
        ("= 1", "= 2", 1),
        ("CNY", "yuan", 2),
        ("= 2", "= -2", 5),
        ("= 2", "= nan", 5),
        ("cached", "cache", 6),
        ("= 8", "= \"8\"", 8),
        ("= 8", "8", 8),
    ] {
        bot.write("p.toml", PRICES.replace(from, to));
        let run = bot.run(&["overview", "--prices", "p.toml"]);
        assert_eq!(run.code, 2);
        assert_has(&run.err, &[&format!("p.toml:{line}: ")]);
    }
}
