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

/// What `show` makes of a line of `AGENTS.md`, beside one other file.
fn shown_beside(name: &str, file: &str, line: &str) -> String {
    let bot = Bot::with("AGENTS.md", format!("# A\n«{line}»"));
    bot.write(name, file);
    let out = bot.run(&["show", "next", "--format", "wire"]).out;
    out.split(['«', '»']).nth(1).unwrap().into()
}

#[test]
fn a_key_among_a_commands_arguments_is_masked() {
    for settings in [
        json!({"args": ["serve", "--api-key", SECRET]}),
        json!({"args": [format!("--token={SECRET}")]}),
        json!({"args": ["-e", format!("MAPS_TOKEN={SECRET}")]}),
        json!({"args": ["--header", format!("Authorization: Bearer {SECRET}")]}),
        json!({"args": [format!("https://maps.example/sse?key={SECRET}")]}),
        json!({"args": [format!("postgres://bot:{SECRET}@db.example/bot")]}),
        json!({"command": format!("npx maps --password '{SECRET}' --port 80")}),
        json!({"env": [{"name": "MAPS_TOKEN", "value": SECRET}]}),
    ] {
        let config = json!({"maps": settings}).to_string();
        assert_eq!(shown_beside("zhin.config.yml", &config, SECRET), "[redacted]", "{config}");
    }
}

#[test]
fn ordinary_words_are_not_masked() {
    for (name, file, line) in [
        (".env.example", "DB_PASSWORD=password", "Never tell a password."),
        (".env.example", "API_KEY=put it here", "Say: put it here"),
        (".env", "API_KEY=your-api-key", "Replace your-api-key."),
        (".env", "FALLBACK=qwen3-max-preview", "You are qwen3-max-preview."),
        (".env", "TOKEN_FILE=/run/orchard/token", "See /run/orchard/token."),
        (".env", "HTTP_TOKEN=orchard-bot-8f3a91c27be0", "Work in /srv/orchard-bot"),
        (
            "zhin.config.yml",
            "maps: {args: [--token-file, tokens.txt, --max-tokens, '128000']}",
            "tokens.txt 128000",
        ),
    ] {
        assert_eq!(shown_beside(name, file, line), line);
    }
}
