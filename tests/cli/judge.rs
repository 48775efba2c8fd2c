//! Calls that are billed outside turns: the interjection judge's, and those that leave no count.

use crate::harness::*;
use serde_json::{Value, json};

const NOON: i64 = 1_794_000_000_000;
const PERIOD: [&str; 4] = ["--since", "2026-11-06", "--until", "2026-11-08"];

fn usage(input: usize) -> Value {
    json!({"inputTokens": input, "outputTokens": 10, "cacheReadTokens": 100})
}

fn judged() -> Value {
    json!({"decision": "declined", "judgeModel": "claude-sonnet-4-5", "judgeUsage": usage(900)})
}

/// Each decision is of a group, and has the twin row that is no call.
fn bot_with(decisions: &[(&str, Value)]) -> Bot {
    let bot = bot_with_rows(json!({}), &[]);
    let db = bot.db();
    let columns = "ts BIGINT, instance_id, platform, scene_id, kind, payload";
    db.execute(&format!("CREATE TABLE ai_decision_events ({columns})"), []).unwrap();
    for (seconds, (group, payload)) in (0..).zip(decisions) {
        for kind in ["ambient_decision", "model_skip"] {
            let row = (NOON + 1_000 * seconds, format!("group:{group}"), kind, payload.to_string());
            db.execute("INSERT INTO ai_decision_events VALUES (?, 'bot1', 'demo', ?, ?, ?)", row)
                .unwrap();
        }
    }
    bot
}

/// A request with no tools, which says nothing of its turn.
fn capture(time: i64, input: usize) -> Value {
    let body = json!({"model": "m", "messages": [{"role": "user", "content": "Speak?"}]});
    let usage = json!({"prompt_tokens": input, "completion_tokens": 10});
    json!({
        "time": time,
        "method": "POST",
        "path": "/v1/chat/completions",
        "status": 200,
        "body": body.to_string(),
        "response": json!({"choices": [], "usage": usage}).to_string(),
    })
}

fn report(bot: &Bot, args: &[&str]) -> Value {
    bot.json(&[args, &PERIOD].concat())
}

fn figures(tally: &Value) -> Value {
    json!([tally["turns"], tally["calls"], tally["input"], tally["cached"], tally["output"]])
}

#[test]
fn each_call_of_the_judge_counts_once_under_its_group() {
    let mut compared = judged();
    compared["compareJudgeUsage"] = usage(800);
    let bot = bot_with(&[
        ("42", judged()),
        ("7", compared),
        ("7", json!({"decision": "skipped"})),
        ("7", json!({"decision": "skipped", "judgeError": "timeout"})),
        ("7", json!({"decision": "declined"})),
    ]);
    let overview = report(&bot, &["overview", "--sort", "input"]);
    assert_eq!(figures(&overview["total"]), json!([0, 4, 2_600, 300, 30]));
    assert_eq!(overview["total"]["at_least"], true);
    let chat =
        |chat: &Value| json!([chat["scene_id"], chat["judge"]["calls"], chat["dearest_turns"]]);
    assert_eq!(
        list(&overview["chats"]).iter().map(chat).collect::<Value>(),
        json!([["7", 3, []], ["42", 1, []]])
    );
    assert_eq!(report(&bot, &["overview", "-s", "42"])["total"]["input"], 900);
}

#[test]
fn a_group_in_which_the_bot_never_spoke_can_be_chosen() {
    // "4" is also a part of the id of group 42, which has a session.
    let bot = bot_with(&[("42", judged()), ("4", judged()), ("4", judged())]);
    let input =
        |args: &[&str]| report(&bot, &[&["overview"], args].concat())["total"]["input"].clone();
    for (name, expected) in [("4", 1_800), ("group 4", 1_800), ("42", 900), ("group", 2_700)] {
        assert_eq!(input(&["-s", name]), expected, "{name}");
    }
    let why = report(&bot, &["why", "-s", "4"]);
    assert_eq!(finding(&why, "interjection-judge").unwrap()["tokens"], 1_800);
    let export = bot.run(&[&["export", "-s", "4", "-o", "../one.zip"], &PERIOD[..]].concat());
    assert_eq!(export.code, 0, "{}", export.err);
    assert_eq!(input(&["--from", "../one.zip"]), 1_800);
}

#[test]
fn the_judge_is_a_cause_with_its_whole_cost() {
    let bot = bot_with(&[("42", judged()), ("7", judged())]);
    let why = report(&bot, &["why"]);
    let cause = finding(&why, "interjection-judge").unwrap();
    assert_eq!(
        json!([cause["tokens"], cause["sessions"], cause["worst_turn"]]),
        json!([1_800, 2, null])
    );
    // Sonnet's list price: $3 in, $0.30 cached and $15 out for a million.
    assert!((cause["cost"].as_f64().unwrap() - 0.00516).abs() < 1e-9, "{cause}");
    assert_has(
        &bot.run(&[&["why"], &PERIOD[..]].concat()).out,
        &["2 calls for 2 groups", "purposes.ambient"],
    );
}

#[test]
fn a_judges_call_that_tap_recorded_too_counts_once() {
    let bot = bot_with(&[("42", judged())]);

    // A newer message overtook the first, so the table lacks it.
    bot.write_lines("c.jsonl", &[capture(NOON - 9_000, 850), capture(NOON - 600, 900)]);
    assert_eq!(
        figures(&report(&bot, &["overview", "--captures", "c.jsonl"])["total"]),
        json!([0, 2, 1_750, 100, 20])
    );
}

#[test]
fn a_feature_that_leaves_no_count_makes_the_total_a_lower_bound() {
    let bot = bot_with(&[("42", judged())]);
    assert_eq!(report(&bot, &["overview"])["total"]["at_least"], false);
    for (config, reason) in [
        ("speech: {tts: {}}", "speech is set up"),
        ("ai: {imageGeneration: {}}", "image generation is set up"),
        (
            "ai: {trigger: {ambient: {conversations: ['*']}}}",
            "the interjection judge leaves no count",
        ),
    ] {
        bot.write("zhin.config.yml", format!("database: {{dialect: sqlite}}\n{config}"));
        let overview = report(&bot, &["overview"]);
        assert_eq!(
            json!([overview["total"]["at_least"], list(&overview["uncounted"]).len()]),
            json!([true, 1])
        );
        assert_has(&bot.run(&[&["overview"], &PERIOD[..]].concat()).out, &["≥$", reason]);
    }
}

#[test]
fn summaries_and_schedules_are_named_until_captures_count_them() {
    for (name, reason) in [
        ("day", "a model wrote 1 summary, whose calls only `tap` can count"),
        (
            "more/tasks",
            "4 scheduled runs took 2,041 input tokens by data/schedule-audit.jsonl, which names no model; `tap` can count them",
        ),
    ] {
        let bot = Bot::real(name);
        let uncounted = |flags: &[&str]| {
            bot.json(&[&["overview", "--since", "2026-01-01"], flags].concat())["uncounted"].take()
        };
        assert_eq!(uncounted(&[]), json!([reason]));
        assert_eq!(uncounted(&["--captures", CAPTURED]), json!([]));
    }
}

#[test]
fn a_summary_that_a_trace_and_a_capture_both_have_counts_once() {
    let bot = Bot::with("AGENTS.md", "守则");
    let trace = json!({
        "version": 1,
        "turn_id": "t",
        "session_key": GROUP,
        "started_at": NOON,
        "ended_at": NOON + 5_000,
        "model_calls": [{"prompt_tokens": 900, "completion_tokens": 10}],
    });
    bot.write_lines(LAST_DAY, &[trace]);
    bot.write_lines("c.jsonl", &[capture(NOON + 100, 900), capture(NOON + 60_000, 900)]);
    let total = &report(&bot, &["overview", "--captures", "c.jsonl"])["total"];
    assert_eq!(figures(total), json!([1, 2, 1_800, 0, 20]));
}

#[test]
fn an_export_has_the_calls_of_the_judge() {
    let bot = bot_with(&[("42", judged()), ("7", judged()), ("7", judged())]);
    let overview = format!("overview {}", PERIOD.join(" "));
    crate::export::assert_same(&bot, &crate::export::sent(&bot, ""), &overview);
    let one_chat = crate::export::sent(&bot, "-s 42");
    assert_eq!(
        report(&one_chat, &["overview", "--from", crate::export::ZIP])["total"]["input"],
        900
    );
}
