//! Secrets that are cut, escaped, kept in odd places, or changed while the TUI runs.

use crate::harness::*;
use crate::terminal::Terminal;
use serde_json::json;

const SECRET: &str = "Zq7vLm2Xw9Kd4Rt8Yp3Hn6Bc";

#[track_caller]
fn assert_no_run_of(secret: &str, bot: &Bot, command: &str) {
    let run = bot.run(&command.split(' ').collect::<Vec<_>>());
    assert_has(&run.out, &["[redacted]"]);
    for start in 0..=secret.len() - 8 {
        assert!(
            !run.out.contains(&secret[start..start + 8]),
            "{command} shows {}",
            &secret[start..start + 8]
        );
    }
}

fn bot_that_called_with(secret: &str, arguments: serde_json::Value) -> Bot {
    let bot = Bot::sample();
    bot.write(".env", format!("API_KEY='{secret}'\n"));
    bot.append(&[user("查一下")]);
    bot.append(&tool_step(1, "web_fetch", arguments, "ok"));
    bot.append(&[reply("好了"), user("谢谢")]);
    bot
}

#[test]
fn every_stump_of_a_trimmed_call_is_masked() {
    let cut_after = |kept: usize| format!("{}{SECRET}{}", "x".repeat(200 - kept), "y".repeat(900));
    let bot = bot_that_called_with(SECRET, json!({"a": cut_after(12), "b": cut_after(20)}));
    assert_has(&bot.run(&["show"]).out, &["x[redacted]…"]);
    for command in ["show", "show --format wire", "show --json"] {
        assert_no_run_of(SECRET, &bot, command);
    }
}

#[test]
fn a_secret_that_json_escapes_is_masked() {
    let secret = r#"Zq7vLm2Xw"9Kd4Rt8Y\p3Hn6BcQ1"#;
    let bot = bot_that_called_with(secret, json!({"a": secret}));
    for command in ["show", "show --format wire", "show --format html"] {
        assert_no_run_of(secret, &bot, command);
    }
}

#[test]
fn both_halves_of_a_secret_across_the_cap_are_masked() {
    let bot = Bot::with("AGENTS.md", format!("{}{SECRET} tail", "字".repeat(12_000 - 12)));
    bot.write(".env", format!("API_KEY={SECRET}\n"));
    assert_has(
        &bot.run(&["show", "--format", "html"]).out,
        &["[redacted]</span>", "[redacted] tail"],
    );
    for command in ["show --format html", "scope --json", "show"] {
        assert_no_run_of(SECRET, &bot, command);
    }
}

#[test]
fn secrets_are_found_in_files_that_zhin_does_not_read() {
    let utf16: Vec<u8> =
        format!("\u{feff}KEY={SECRET}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, text) in [
        (".env.production", format!("export KEY=\"{SECRET}\" # live").into_bytes()),
        (".env", utf16),
        ("zhin.config.yml", format!("ai: [broken\napiKey: {SECRET}").into_bytes()),
        (
            "zhin.config.json",
            format!(r#"{{"credentials": {{"prod": ["{SECRET}"]}}}}"#).into_bytes(),
        ),
    ] {
        let bot = Bot::with("AGENTS.md", format!("key {SECRET}"));
        bot.write("zhin.config.yml", "ai: {}");
        bot.write(name, text);
        assert_no_run_of(SECRET, &bot, "show");
    }
}

#[test]
fn a_short_chinese_name_is_no_secret() {
    let bot = Bot::with("AGENTS.md", "这里是周末读书会");
    bot.write(".env", "GROUP_NAME=周末读书会\n");
    assert_has(&bot.run(&["show"]).out, &["这里是周末读书会"]);
}

#[test]
fn a_secret_that_is_added_or_removed_takes_effect_at_once() {
    let bot = Bot::with("AGENTS.md", format!("# Keys\nkey {SECRET}"));
    let terminal = Terminal::open(&bot, &[]);
    terminal.wait_for(SECRET);
    bot.write(".env.staging", format!("API_KEY={SECRET}\n"));
    assert_has(&terminal.wait_without(SECRET), &["key [redacted]"]);
    bot.write(".env.staging", "");
    terminal.wait_for(SECRET);
}
