//! The running bot of August 2026 with media, steering, schedules, specialists and other providers.

use crate::harness::*;
use serde_json::{Value, json};

const WORKSPACES: [&str; 9] =
    ["vision", "novision", "steer", "tasks", "schema", "openai", "google", "anthropic", "nodb"];

fn workspace(name: &str) -> Bot {
    Bot::real(&format!("more/{name}"))
}

/// `show` for the call that a line of the capture belongs to.
fn show(bot: &Bot, line: usize, flags: &[&str]) -> Run {
    let fact = &bot.real_facts()["calls"][line - 1];
    let call = fact["call"].to_string();
    bot.run(&[&["show", fact["turn_id"].as_str().unwrap(), "--call", &call], flags].concat())
}

fn conversation_in(body: &str) -> Vec<Value> {
    let body: Value = serde_json::from_str(body).unwrap();
    let messages = list(body.get("messages").unwrap_or(&body["contents"])).iter();
    let is_system =
        |message: &&Value| message["role"] == "system" || message["role"] == "developer";
    messages.skip_while(is_system).cloned().collect()
}

fn marks(shown: &Run, kind: &str) -> Vec<String> {
    let shown: Value = serde_json::from_str(&shown.out).unwrap();
    let marks = list(&shown["blocks"]).iter().flat_map(|block| list(&block["marks"]));
    let wanted = marks.filter(|mark| mark["kind"] == kind);
    wanted.map(|mark| mark["label"].as_str().unwrap().into()).collect()
}

#[test]
fn every_capture_is_tied_to_its_call_and_matches() {
    let mut matched = 0;
    for name in WORKSPACES {
        let bot = workspace(name);
        let facts = bot.real_facts();
        let report = bot.json(&["verify", "--captures", CAPTURED]);
        assert_eq!(list(&report["calls"]).len(), list(&facts["calls"]).len());
        for (call, fact) in list(&report["calls"]).iter().zip(list(&facts["calls"])) {
            let keys = ["session_key", "turn_id", "call"];
            for key in &keys[..if fact["kind"] == "turn" { 3 } else { 2 }] {
                assert_eq!(call[key], fact[key], "{name}: {key} of {fact}");
            }
            let expected = if fact["kind"] == "turn" { "match" } else { "unavailable" };
            assert_eq!(call["status"], expected, "{name}: {call}");
            matched += usize::from(expected == "match");
        }
    }
    assert_eq!(matched, 155);
}

#[test]
fn the_rows_alone_give_the_messages_of_every_request_without_accepted_media() {
    let mut with_media = 0;
    for name in WORKSPACES {
        let bot = workspace(name);
        let facts = bot.real_facts();
        for (index, capture) in bot.real_captures().iter().enumerate() {
            if facts["calls"][index]["kind"] != "turn" {
                continue;
            }
            let sent = capture["body"].as_str().unwrap();
            let signs = [
                "\"image_url\"",
                "\"input_audio\"",
                "\"file_data\"",
                "\"base64\"",
                "\"inlineData\"",
            ];
            let mut flags = vec!["--format", "wire"];
            if signs.iter().any(|sign| sent.contains(sign)) {
                flags.extend(["--captures", CAPTURED, "--source", "projected"]);
                with_media += 1;
            }
            let projected = show(&bot, index + 1, &flags).out;
            assert!(conversation_in(&projected) == conversation_in(sent), "{name}:{}", index + 1);
        }
    }
    assert_eq!(with_media, 11);
}

#[test]
fn a_projection_equals_the_bytes_of_a_picture_a_specialist_and_a_schema() {
    for (name, line) in
        [("vision", 10), ("novision", 10), ("tasks", 26), ("schema", 1), ("steer", 22)]
    {
        let bot = workspace(name);
        let flags = ["--captures", CAPTURED, "--source", "projected", "--format", "wire"];
        assert!(bot.real_captures()[line - 1]["body"] == show(&bot, line, &flags).out, "{name}");
    }
}

#[test]
fn what_no_row_shows_is_marked() {
    let flags = ["--captures", CAPTURED, "--json"];
    assert_eq!(
        marks(&show(&workspace("vision"), 10, &flags), "unstored"),
        [
            "this turn went to mock-lite, not to the config's model",
            "sent as a part of its own; the row joins it to the message",
            "sent in this turn only, and never stored",
        ]
    );
    assert_eq!(
        marks(&show(&workspace("tasks"), 26, &flags), "unstored"),
        ["chosen for this turn by @botanist, which its row does not show"]
    );
}

#[test]
fn a_specialists_prompt_and_a_schedules_are_lent_to_no_other_turn() {
    let bot = workspace("tasks");
    let captures = bot.real_captures();
    bot.write_lines("some.jsonl", &[17, 25, 45].map(|index| captures[index].clone()));
    let session = bot.real_facts()["calls"][25]["session_key"].as_str().unwrap().to_owned();
    for session in [session.as_str(), "830101"] {
        let next = bot.json(&["show", "next", "-s", session, "--captures", "some.jsonl"]);
        let system = next["request"]["system"].as_str().unwrap();
        assert_has(system, &["## Available specialist agents"]);
    }
}

#[test]
fn every_billed_call_counts_once() {
    for name in WORKSPACES {
        let bot = workspace(name);
        let facts = bot.real_facts();
        let total = |flags: &[&str]| {
            let total =
                &bot.json(&[&["overview", "--since", "2026-12-01"], flags].concat())["total"];
            ["input", "cached", "output"].map(|key| total[key].as_u64().unwrap_or(0))
        };
        let sum = |is_wanted: fn(&Value) -> bool| {
            let calls = || list(&facts["calls"]).iter().filter(|call| is_wanted(call));
            ["input", "cached", "output"]
                .map(|key| calls().filter_map(|call| call["usage"][key].as_u64()).sum::<u64>())
        };
        assert_eq!(total(&["--captures", CAPTURED]), sum(|_| true), "{name}");
        assert_eq!(total(&[]), sum(|call| call["kind"] == "turn"), "{name} without captures");
    }
}

#[test]
fn a_message_that_joined_a_turn_names_that_turn() {
    let bot = workspace("steer");
    for (joined, turn) in
        [("3106ddeb", "bd547e43"), ("eb60017e", "96a2c675"), ("row:25", "96a2c675")]
    {
        let shown = bot.json(&["show", joined]);
        assert!(
            shown["turn_id"].as_str().unwrap().starts_with(turn),
            "{joined}: {}",
            shown["turn_id"]
        );
    }
}

#[test]
fn a_turn_without_rows_is_called_what_it_is() {
    for (name, session, remark) in [
        ("tasks", "schedule:leaf-round", "turn 1/1 (a scheduled run)"),
        ("nodb", "830101", "turn 3/3 (not stored)"),
    ] {
        let shown = workspace(name).run(&["show", "-s", session, "--captures", CAPTURED]).out;
        assert_has(&shown, &[remark, "2026-08"]);
    }
}

#[test]
fn a_row_of_several_blocks_shows_its_release() {
    let shown: Value =
        serde_json::from_str(&show(&workspace("novision"), 2, &["--json"]).out).unwrap();
    assert_eq!(shown["rules"]["name"], "2026-08");
}

#[test]
fn verify_counts_the_chats_and_senders_of_captures() {
    let report = workspace("nodb").json(&["verify", "--captures", CAPTURED]);
    let group = &report["prefixes"][0];
    assert_eq!(
        json!([group["scene"], group["turns"], group["chats"], group["senders"]]),
        json!(["group", 3, 1, 2])
    );
}

#[test]
fn text_beside_a_file_is_not_blamed_on_it() {
    let bot = workspace("anthropic");
    let mut capture = bot.real_captures().remove(0);
    let body = capture["body"].as_str().unwrap();
    capture["body"] = body
        .replace("\\n\\n## Available skills", "\\n\\nMore words.\\n\\n## Available skills")
        .into();
    bot.write_lines("one.jsonl", &[capture]);
    let cause = "the files were sent as they are, with other text beside them; Zhin's rules may have changed";
    assert_eq!(bot.json(&["verify", "--captures", "one.jsonl"])["calls"][0]["cause"], cause);
}

#[test]
fn an_answered_request_is_a_call_of_its_own_however_alike_the_next() {
    for (name, unstored) in [("openai", 1), ("nodb", 2)] {
        let bot = workspace(name);
        let first = bot.real_captures().remove(0);
        let mut again = first.clone();
        again["time"] = (first["time"].as_i64().unwrap() + 1).into();
        bot.write_lines("twice.jsonl", &[first, again]);
        let report = bot.json(&["verify", "--captures", "twice.jsonl"]);
        let attempts: Value =
            list(&report["calls"]).iter().map(|call| call["attempt"].clone()).collect();
        assert_eq!(attempts, json!([1, 1]), "{name}");
        let input = |flags: &[&str]| {
            bot.json(&[&["overview", "--since", "2026-12-01"], flags].concat())["total"]["input"]
                .as_u64()
                .unwrap_or(0)
        };
        let once = bot.real_facts()["calls"][0]["usage"]["input"].as_u64().unwrap();
        assert_eq!(input(&["--captures", "twice.jsonl"]) - input(&[]), once * unstored);
    }
}
