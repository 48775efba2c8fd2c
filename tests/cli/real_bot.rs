//! Exactness, against the requests that a running bot of August 2026 sent.

use crate::harness::*;
use crate::terminal::Terminal;
use serde_json::{Value, json};

const WORKSPACES: [&str; 3] = ["day", "faults", "anthropic"];

fn selecting(fact: &Value) -> [String; 4] {
    [
        "show".into(),
        fact["turn_id"].as_str().unwrap().into(),
        "--call".into(),
        fact["call"].to_string(),
    ]
}

fn wire(bot: &Bot, fact: &Value, flags: &[&str]) -> String {
    let selection = selecting(fact);
    let selection: Vec<&str> = selection.iter().map(String::as_str).collect();
    bot.run(&[&selection[..], &["--format", "wire"], flags].concat()).out
}

/// As text, so that the order of keys counts too.
fn messages_after_system(body: &str) -> String {
    let body: Value = serde_json::from_str(body).unwrap();
    let messages = list(&body["messages"]).iter().skip_while(|message| message["role"] == "system");
    Value::from_iter(messages.cloned()).to_string()
}

/// The captured body of the last attempt at the same call.
fn last_attempt<'a>(facts: &[Value], captures: &'a [Value], fact: &Value) -> &'a str {
    let is_same_call =
        |other: &Value| other["turn_id"] == fact["turn_id"] && other["call"] == fact["call"];
    captures[facts.iter().rposition(is_same_call).unwrap()]["body"].as_str().unwrap()
}

#[test]
fn the_rows_alone_give_the_messages_of_every_request() {
    let mut requests = 0;
    let mut replaced = 0;
    for name in WORKSPACES {
        let bot = Bot::real(name);
        let (facts, captures) = (bot.real_facts(), bot.real_captures());
        let facts = list(&facts["calls"]);
        for (fact, capture) in
            facts.iter().zip(&captures).filter(|(fact, _)| fact["kind"] == "turn")
        {
            let last = last_attempt(facts, &captures, fact);
            let projected = messages_after_system(&wire(&bot, fact, &[]));
            assert!(projected == messages_after_system(last), "{name}: {fact}");
            requests += 1;
            replaced += usize::from(capture["body"] != last);
        }
    }
    assert_eq!((requests, replaced), (132, 2));
}

#[test]
fn every_capture_is_tied_and_explained() {
    for name in WORKSPACES {
        let bot = Bot::real(name);
        let (facts, captures) = (bot.real_facts(), bot.real_captures());
        let report = bot.json(&["verify", "--captures", CAPTURED]);
        assert_eq!(list(&report["calls"]).len(), captures.len());
        let restart = facts["starts"][1].as_i64().filter(|_| name == "day");
        let facts = list(&facts["calls"]);
        for ((call, fact), capture) in list(&report["calls"]).iter().zip(facts).zip(&captures) {
            for key in ["session_key", "turn_id", "call"] {
                assert_eq!(call[key], fact[key], "{name}: {key} of {fact}");
            }
            if fact["kind"] != "turn" {
                assert_eq!(call["status"], "unavailable", "{name}: {fact}");
                continue;
            }
            assert_eq!(call["attempt"], fact["attempt"]);
            if capture["body"] != last_attempt(facts, &captures, fact) {
                assert_has(call["cause"].as_str().unwrap(), &["refused", "replaced"]);
            } else if capture["time"].as_i64() < restart {
                assert_eq!(json!([call["status"], call["part"]]), json!(["differs", "bootstrap"]));
            } else {
                assert_eq!(call["status"], "match", "{name}: {call}");
            }
        }
        let code = bot.run(&["verify", "--captures", CAPTURED]).code;
        assert_eq!(code, if name == "anthropic" { 0 } else { 1 });
    }
}

#[test]
fn a_recording_prints_its_bytes_and_a_projection_that_borrows_from_it_equals_them() {
    for name in ["faults", "anthropic"] {
        let bot = Bot::real(name);
        let (facts, captures) = (bot.real_facts(), bot.real_captures());
        let facts = list(&facts["calls"]);
        for (fact, capture) in
            facts.iter().zip(&captures).filter(|(fact, _)| fact["kind"] == "turn")
        {
            let attempt = fact["attempt"].to_string();
            let recorded = wire(
                &bot,
                fact,
                &["--captures", CAPTURED, "--source", "recorded", "--attempt", &attempt],
            );
            assert!(capture["body"] == recorded, "{name}: {fact}");
            if fact["attempt"] == 1 && fact["call"] == 2 {
                let projected =
                    wire(&bot, fact, &["--captures", CAPTURED, "--source", "projected"]);
                assert!(projected == last_attempt(facts, &captures, fact), "{name}: {fact}");
            }
        }
    }
}

#[test]
fn the_rows_show_when_agents_md_changed_whatever_its_time_says() {
    let bot = Bot::real("day");
    bot.set_saved_at("AGENTS.md", 0);
    let (facts, captures) = (bot.real_facts(), bot.real_captures());
    let edited_at = facts["agents_md_edit"]["time"].as_i64();
    let report = bot.json(&["verify", "--captures", CAPTURED]);
    let mut causes = [0, 0];
    for (call, capture) in list(&report["calls"]).iter().zip(&captures) {
        let Some(cause) = call["cause"].as_str() else { continue };
        let is_after_edit = capture["time"].as_i64() > edited_at;
        assert_has(
            cause,
            &[if is_after_edit { "only when it starts" } else { "was edited since" }],
        );
        causes[usize::from(is_after_edit)] += 1;
    }
    assert_eq!(causes, [39, 10]);
}

#[test]
fn each_rule_leaves_its_mark() {
    let marks_of = |bot: &Bot, turn: &str, call: &str| -> Vec<String> {
        let shown = bot.json(&["show", turn, "--call", call]);
        let marks = list(&shown["blocks"]).iter().flat_map(|block| list(&block["marks"]));
        marks.map(|mark| format!("{}: {}", mark["kind"], mark["label"])).collect()
    };
    let (day, faults) = (Bot::real("day"), Bot::real("faults"));
    for (bot, turn, call, expected) in [
        (&day, "row:2", "1", "child of its own child"),
        (&day, "row:8", "1", "\"prefixed\""),
        (&day, "row:8", "1", "\"repeated\""),
        (&day, "row:133", "1", "Zhin reads the last 80"),
        (&day, "row:149", "1", "\"summarised\": \"stands for"),
        (&faults, "row:37", "8", "made during this turn"),
        (&faults, "row:39", "1", "\"cut\""),
    ] {
        assert_has(&marks_of(bot, turn, call).join("\n"), &[expected]);
    }
}

#[test]
fn the_tui_shows_every_call_as_it_was_sent() {
    let bot = Bot::real("day");
    let facts = bot.real_facts();
    let group = "onebot11:qq-ride:group:720301";
    let is_first_attempt =
        |fact: &&Value| fact["session_key"] == group && fact["attempt"].as_i64() <= Some(1);
    let calls = list(&facts["calls"]).iter().filter(is_first_attempt).count();
    let mut terminal = Terminal::open(&bot, &["--captures", CAPTURED, "3f56421a"]);
    let position = |screen: &str| screen.lines().next().unwrap().to_owned();
    let mut screen = terminal.wait_for("call 1/3");
    for _ in 1..calls {
        assert_has(&screen, &["as sent"]);
        let before = position(&screen);
        screen =
            terminal.press(".").wait_until("the next call", |screen| position(screen) != before);
    }
    terminal.wait_for_a_match();
    terminal.press("H").wait_for("exact, as captured");
    terminal.press("1:row:137\r").wait_for("attempt 3 of 3, HTTP 500");
    terminal.press("A").wait_for("attempt 1 of 3");
    terminal.press("+").wait_for("has no history budget");
    terminal.press("R").wait_until("another release", |screen| {
        screen.contains("budget 8k") && screen.contains("tokens -")
    });
}
