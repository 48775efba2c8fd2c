//! A flag means the same in every command and in the TUI.

use crate::harness::*;
use crate::terminal::Terminal;
use serde_json::json;

#[test]
fn a_turn_may_stand_before_the_command() {
    let bot = Bot::sample();
    let shown = bot.json(&["ab99254a", "show"]);
    assert!(shown["turn_id"].as_str().unwrap().starts_with("ab99254a"));
    assert_ne!(shown["turn_id"], bot.json(&["show"])["turn_id"]);
    let both = bot.run(&["ab99254a", "why", "next"]);
    assert_has(&both.err, &["two turns are named"]);
    assert_eq!(both.code, 2);
    assert_has(&bot.run(&["ab99254a", "sessions"]).err, &["takes no turn"]);
}

#[test]
fn another_provider_is_projected_everywhere() {
    let bot = Bot::sample();
    assert_eq!(bot.json(&["diff"])["source"], "recorded");
    for command in ["show", "diff"] {
        assert_eq!(bot.json(&[command, "--provider", "anthropic"])["source"], "projected");
    }
    let timeline = bot.json(&["timeline", "--provider", "anthropic"]);
    assert_eq!(list(&timeline["calls"]).last().unwrap()["source"], "projected");
    Terminal::open(&bot, &["--provider", "anthropic"]).wait_for("· rebuilt");
}

#[test]
fn the_zone_holds_for_sessions_and_on_the_screen() {
    let bot = Bot::sample();
    let updated_at = bot.json(&["sessions"])["sessions"][0]["updated_at"].as_i64().unwrap();
    let time =
        jiff::Timestamp::from_millisecond(updated_at).unwrap().in_tz("Pacific/Honolulu").unwrap();
    let clock = time.strftime("%m-%d %H:%M").to_string();
    assert_has(&bot.run(&["sessions", "--tz", "Pacific/Honolulu"]).out, &[&clock]);
    let mut terminal = Terminal::open(&bot, &["--tz", "Pacific/Honolulu"]);
    terminal.press("F书\r").wait_for("times in Pacific/Honolulu");
    terminal.press("p").wait_for(&clock);
}

#[test]
fn a_session_is_found_by_its_name_in_either_language() {
    let bot = Bot::sample();
    for (name, language) in [("群 42", "en"), ("group 42", "zh")] {
        assert_eq!(bot.json(&["show", "-s", name, "--lang", language])["session_key"], GROUP);
    }
}

/// It knows the words of the text that a tokenizer is tried on, and `unknown` stands for all others.
fn write_tokenizer(bot: &Bot, unknown: &str) {
    let model = json!({"type": "WordLevel", "vocab": {"Zhin": 0, "你好": 1, "🌱": 2, "?": 3}, "unk_token": unknown});
    bot.write(
        "tokenizer.json",
        json!({"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model})
            .to_string(),
    );
}

#[test]
fn a_baseline_written_under_redact_can_be_read() {
    let bot = Bot::sample();
    write_tokenizer(&bot, "?");
    bot.run(&["check", "--redact", "--tokenizer", "tokenizer.json", "--write-baseline", "b.json"]);
    let check =
        ["check", "--tokenizer", "tokenizer.json", "--baseline", "b.json", "--max-fixed", "99k"];
    assert_eq!(bot.run(&check).code, 0);
    // As earlier releases wrote it.
    bot.replace("b.json", "tokenizer.json", "[text-1]");
    assert_eq!(bot.run(&check).code, 0);
}

#[test]
fn a_text_that_the_tokenizer_fails_on_is_an_error() {
    let bot = Bot::sample();
    write_tokenizer(&bot, "missing");
    for command in ["check --max-bootstrap 1", "show", "why", "scope", "timeline", "diff"] {
        let run = bot
            .run(&format!("{command} --tokenizer tokenizer.json").split(' ').collect::<Vec<_>>());
        assert_has(&run.err, &["tokenizer.json cannot count this text"]);
        assert_eq!((run.code, run.out.as_str()), (2, ""), "{command}");
    }
    let terminal = Terminal::open(&bot, &["--tokenizer", "tokenizer.json"]);
    assert_has(&terminal.wait_for("cannot count this text"), &[" tokens · "]);
}

#[test]
fn a_flag_that_does_nothing_is_accepted_with_a_warning() {
    let run = Bot::sample().run(&["overview", "--draft", "x"]);
    assert_eq!(
        (run.code, run.err.as_str()),
        (0, "warning: --draft does nothing here, and is left out\n")
    );
}
