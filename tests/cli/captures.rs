//! Reading captures: every body format, a file that grows, and files that are not what they should be.

use crate::harness::*;
use crate::terminal::Terminal;
use serde_json::{Value, json};
use std::io::Write;

pub const FORMATS: [&str; 7] = [
    "openai-compatible",
    "deepseek",
    "openai-chat",
    "openai-responses",
    "anthropic",
    "minimax",
    "google",
];

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: x\r\ndata: {event}\r\n\r\n")).collect()
}

/// A format's path, and its reply whole and streamed. Each counts 900 tokens, 600 of them cached.
pub fn exchange(provider: &str) -> (&'static str, [String; 2]) {
    match provider {
        "anthropic" | "minimax" => {
            let usage = json!({"input_tokens": 200, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100, "output_tokens": 7});
            let stream =
                [json!({"message": {"usage": usage}}), json!({"usage": {"output_tokens": 7}})];
            ("/v1/messages", [json!({"usage": usage}).to_string(), events(&stream)])
        }
        "openai-responses" => {
            let whole = json!({"usage": {"input_tokens": 900, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 7}});
            ("/v1/responses", [whole.to_string(), events(&[json!({"response": whole})])])
        }
        "google" => {
            let whole = json!({"usageMetadata": {"promptTokenCount": 900, "cachedContentTokenCount": 600, "candidatesTokenCount": 7}});
            (
                "/v1beta/models/m:streamGenerateContent?alt=sse",
                [whole.to_string(), events(&[whole])],
            )
        }
        _ => {
            let whole = json!({"usage": {"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens": 7}});
            ("/v1/chat/completions", [whole.to_string(), events(&[whole]) + "data: [DONE]\n\n"])
        }
    }
}

#[test]
fn every_format_is_tied_by_content_with_or_without_its_trace() {
    for provider in FORMATS {
        let bot = Bot::sample();
        // With its state change as a system message, some SDKs would refuse the call.
        bot.replace(
            "zhin.config.yml",
            "      sdk:",
            "      compat: {midConversationSystem: none}\n      sdk:",
        );
        let (path, replies) = exchange(provider);
        let timeline = bot.json(&["timeline"]);
        let calls: Vec<&Value> = list(&timeline["calls"]).iter().rev().take(6).rev().collect();
        let mut lines = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let (turn, number) = (call["turn_id"].as_str().unwrap(), call["call"].to_string());
            let wire = bot.run(&[
                "show",
                turn,
                "--call",
                &number,
                "--format",
                "wire",
                "--source",
                "projected",
                "--provider",
                provider,
            ]);
            let time = call["started_at"].as_i64().unwrap() + index as i64;
            lines.push(json!({"time": time, "method": "POST", "path": path, "body": wire.out, "status": 200, "response": replies[index % 2]}));
        }
        bot.write_lines("c.jsonl", &lines);
        for has_traces in [true, false] {
            if !has_traces {
                std::fs::remove_dir_all(bot.root().join("data/agent-traces")).unwrap();
            }
            let report = bot.json(&["verify", "--captures", "c.jsonl"]);
            let captured: Vec<&Value> =
                list(&report["calls"]).iter().filter(|call| !call["capture"].is_null()).collect();
            let found: Vec<Value> = captured
                .iter()
                .map(|call| json!([call["turn_id"], call["call"], call["status"]]))
                .collect();
            let expected: Vec<Value> =
                calls.iter().map(|call| json!([call["turn_id"], call["call"], "match"])).collect();
            assert_eq!(found, expected, "{provider}, traces {has_traces}: {captured:?}");
        }
        let timeline = bot.json(&["timeline", "--captures", "c.jsonl"]);
        for call in list(&timeline["calls"]).iter().rev().take(2) {
            assert_eq!(
                call["provider"],
                json!({"input": 900, "cached": 600, "output": 7, "cache_write": call["provider"]["cache_write"]}),
                "{provider}"
            );
        }
    }
}

#[test]
fn a_running_turn_shows_as_it_arrives_and_is_tied_once_it_is_stored() {
    let bot = Bot::real("day");
    let captures = bot.real_captures();
    let db = bot.db();
    db.execute_batch(
        "CREATE TABLE later AS SELECT * FROM agent_messages WHERE id >= 155; DELETE FROM agent_messages WHERE id >= 155;
         UPDATE agent_sessions SET active_leaf_message_id = 92 WHERE active_leaf_message_id = 156",
    ).unwrap();
    bot.write_lines("c/day.jsonl", &captures[70..77]);
    let mut terminal = Terminal::open(&bot, &["--captures", "c"]);
    terminal.wait_for("no capture of this call");
    let mut file =
        std::fs::File::options().append(true).open(bot.root().join("c/day.jsonl")).unwrap();
    let line = format!("{}\n", captures[77]);
    let (first_half, second_half) = line.as_bytes().split_at(1_000);
    file.write_all(first_half).unwrap();
    terminal.wait_for("day.jsonl:8: line skipped");
    file.write_all(second_half).unwrap();
    terminal.wait_until("the running turn", |screen| {
        screen.contains("running or cancelled") && !screen.contains("line skipped")
    });
    db.execute_batch(
        "BEGIN; INSERT INTO agent_messages SELECT * FROM later;
         UPDATE agent_sessions SET active_leaf_message_id = 156 WHERE active_leaf_message_id = 92; COMMIT",
    ).unwrap();
    terminal.wait_for_a_match();
    assert_eq!(terminal.press("q").finish(), 0);
}

#[test]
fn requests_of_no_stored_turn_are_listed_counted_and_shown() {
    let bot = Bot::real("day");
    let report = bot.json(&["verify", "--captures", CAPTURED]);
    let unstored: Vec<&Value> =
        list(&report["calls"]).iter().filter(|call| call["turn_id"].is_null()).collect();
    let [cancelled, summary] = [0, 1].map(|at| {
        bot.run(&["show", unstored[at]["select"].as_str().unwrap(), "--captures", CAPTURED]).out
    });
    assert_has(&cancelled, &["running or cancelled", "no reply", "copy of AGENTS.md"]);
    assert_has(&summary, &["a request for a summary", "New conversation:"]);
    let usage = bot.json(&["usage", "--since", "2026-12-01", "--captures", CAPTURED]);
    let counted: i64 =
        list(&usage["days"]).iter().map(|day| day["model_calls"].as_i64().unwrap()).sum();
    let has_count =
        |capture: &&Value| capture["response"].as_str().unwrap().contains("prompt_tokens");
    assert_eq!(counted as usize, bot.real_captures().iter().filter(has_count).count());

    std::fs::remove_dir_all(bot.root().join(".zhin")).unwrap();
    assert_eq!(list(&bot.json(&["sessions", "--captures", CAPTURED])["sessions"]).len(), 3);
    assert_has(&bot.run(&["show", "--captures", CAPTURED]).out, &["recorded", "rules 2026-08"]);
}

#[test]
fn bad_lines_are_named_and_the_rest_is_read() {
    let bot = Bot::real("anthropic");
    let good: Vec<String> = bot.real_captures().iter().map(Value::to_string).collect();
    let lines = [
        format!("\u{feff}{}", good[0]),
        String::new(),
        good[1][..100].into(),
        r#"{"turn_id": "a trace"}"#.into(),
        json!({"time": 1, "path": "/", "body": "x".repeat(33 << 20)}).to_string(),
        json!({"version": 2, "time": 1, "path": "/"}).to_string(),
        json!({"time": 1, "path": "/", "body": "{\"messages\": ["}).to_string(),
        good[1].clone(),
    ];
    bot.write("c.jsonl", lines.join("\r\n"));
    let run = bot.run(&["verify", "--captures", "c.jsonl"]);
    assert_has(
        &run.err,
        &[
            "c.jsonl:3: line skipped: it is cut short",
            "c.jsonl:4: line skipped: it has no usable time",
            "c.jsonl:5: line skipped: it is over the limit of 32 MiB",
            "c.jsonl:6: line skipped: this release reads captures of version 1",
            "c.jsonl:7: line skipped: it has no usable body",
        ],
    );
    assert_has(&run.out, &["2 rebuilt exactly"]);
    assert_has(&bot.run(&["show", "--captures", "nowhere"]).err, &["nothing at nowhere"]);
    assert_has(
        &bot.run(&["show", "--captures", CAPTURED, "--attempt", "2"]).err,
        &["no attempt 2"],
    );
}

#[test]
fn a_time_in_seconds_is_named() {
    let bot = Bot::real("anthropic");
    bot.write_lines("c.jsonl", &[json!({"time": 1_790_000_000, "path": "/models"})]);
    let run = bot.run(&["sessions", "--captures", "c.jsonl"]);
    assert_eq!(
        run.err,
        "warning: c.jsonl:1: its time is in 1970; give milliseconds, not seconds\n"
    );
}

#[test]
fn a_gzip_that_is_torn_keeps_its_start_and_one_past_the_limit_is_refused() {
    let bot = Bot::real("day");
    let whole = std::fs::read(bot.root().join(CAPTURED)).unwrap();
    bot.write("torn.jsonl.gz", &whole[..whole.len() / 20]);
    let run = bot.run(&["verify", "--captures", "torn.jsonl.gz"]);
    assert_has(&run.err, &["cannot read", "torn.jsonl.gz"]);
    assert_has(&run.out, &["recorded requests"]);

    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    member.write_all(&vec![b'\n'; 1 << 20]).unwrap();
    bot.write("bomb.jsonl.gz", member.finish().unwrap().repeat(4_000));
    assert_has(
        &bot.run(&["show", "--captures", "bomb.jsonl.gz"]).err,
        &["over the limit of 256 MiB"],
    );
}

#[test]
fn a_file_is_called_edited_only_if_its_time_shows_that() {
    let bot = Bot::sample();
    bot.write("SOUL.md", bot.read("SOUL.md") + "\n多了一行");
    let cause = || bot.json(&["show"])["verified"]["cause"].as_str().unwrap().to_owned();
    bot.set_saved_at("SOUL.md", 4_000_000_000_000);
    assert_has(&cause(), &["SOUL.md:1 was edited since"]);
    bot.set_saved_at("SOUL.md", 0);
    assert_has(&cause(), &["nothing shows a later edit", "rules may have changed"]);
}

#[test]
fn a_call_in_any_chat_shows_as_it_arrives() {
    let bot = Bot::real("day");
    let captures = bot.real_captures();
    let calls = bot.real_facts()["calls"].clone();
    let chat_of = |index: usize| {
        calls[index]["session_key"].as_str().unwrap().rsplit(':').next().unwrap().to_owned()
    };
    // The last call that opens a turn in another chat than the one before, as if nothing later had happened.
    let index = (1..captures.len())
        .rfind(|&index| calls[index]["call"] == 1 && chat_of(index) != chat_of(index - 1))
        .unwrap();
    let sent_at = captures[index]["time"].as_i64().unwrap();
    bot.db().execute("DELETE FROM agent_messages WHERE timestamp > ?1 - 1000", [sent_at]).unwrap();
    let mend = "UPDATE agent_sessions SET (active_leaf_message_id, updated_at) = (SELECT max(id), max(timestamp) FROM agent_messages m WHERE m.session_id = agent_sessions.session_id)";
    bot.db().execute(mend, []).unwrap();
    bot.write_lines("c/day.jsonl", &captures[..index]);
    let terminal = Terminal::open(&bot, &["--captures", "c"]);
    assert_has(&terminal.wait_for("live, every chat"), &[&chat_of(index - 1)]);
    bot.write_lines("c/later.jsonl", &captures[index..=index]);
    terminal.wait_until("the other chat", |screen| {
        screen.lines().next().unwrap().contains(&chat_of(index)) && screen.contains("as sent")
    });
}
