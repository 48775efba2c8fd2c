//! Cases modelled on Zhin's own tests and code. Their expected values are model-labelled.

use crate::harness::*;
use serde_json::{Value, json};

/// In any string, «ab*3» stands for "ababab".
fn cases() -> Vec<Value> {
    let repeat = regex::Regex::new(r"«([^«»]*)\*(\d+)»").unwrap();
    let expand = |found: &regex::Captures| found[1].repeat(found[2].parse().unwrap());
    let text = repeat.replace_all(include_str!("../data/vectors/cases.json"), expand);
    let strict = regex::Regex::new(r"\\ud[89a-f]..").unwrap().replace_all(&text, "\u{fffd}");
    serde_json::from_str(&strict).unwrap()
}

fn build(case: &Value) -> Bot {
    let mut config = json!({"database": {"dialect": "sqlite", "filename": "data/bot.db"}});
    for (key, value) in case["config"].as_object().into_iter().flatten() {
        config[key] = value.clone();
    }
    let bot = Bot::with("zhin.config.yml", config.to_string());
    for (name, text) in case["files"].as_object().into_iter().flatten() {
        bot.write(name, text.as_str().unwrap());
    }
    bot.write("draft.json", case["draft"].to_string());
    bot.write_lines(
        "data/agent-traces/2026-11-20.jsonl",
        case["traces"].as_array().map_or(&[], Vec::as_slice),
    );
    let db = bot.db();
    db.execute_batch(PLAIN_SCHEMA).unwrap();
    let key = case["key"].as_str().unwrap_or("demo:bot:group:1");
    db.execute(
        "INSERT INTO agent_sessions VALUES ('s', ?1, 'active', ?2, 1, 1)",
        (key, case["leaf"].as_i64()),
    )
    .unwrap();
    for (id, row) in (1i64..).zip(case["rows"].as_array().into_iter().flatten()) {
        let parent = case["parents"]
            .get(id.to_string())
            .map_or(Some(id - 1).filter(|&id| id > 0), Value::as_i64);
        let insert = "INSERT INTO agent_messages VALUES (?1, 's', ?2 ->> 'role', ?2, ?3, NULL, ?2 ->> 'timestamp')";
        db.execute(insert, (id, row.to_string(), parent)).unwrap();
    }
    for summary in case["summaries"].as_array().into_iter().flatten() {
        let insert = "INSERT INTO agent_summaries VALUES ('s', ?1 ->> 'summary', ?1 ->> 'anchor', ?1 ->> 'branch_anchor', ?1 ->> 'created_at')";
        db.execute(insert, [summary.to_string()]).unwrap();
    }
    bot
}

/// Adds `roles` and `texts` of Zhin's message list, and the part types of the request's `replies`.
fn with_views(mut shown: Value) -> Value {
    let all = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let texts = |message: &Value| match &message["content"] {
        Value::String(text) => json!([text]),
        blocks => all(blocks)
            .iter()
            .filter(|block| block["type"] == "text")
            .map(|block| block["text"].clone())
            .collect(),
    };
    let types = |reply: &Value| {
        all(&reply["content"]).iter().map(|part| part["type"].clone()).collect::<Value>()
    };
    let messages = all(&shown["messages"]);
    let sent = all(&shown["request"]["messages"]);
    shown["roles"] = messages.iter().map(|message| message["role"].clone()).collect();
    shown["texts"] = messages.iter().map(texts).collect();
    shown["replies"] = sent
        .iter()
        .filter(|message| message["role"] == "assistant" && message["content"].is_array())
        .map(types)
        .collect();
    shown
}

#[test]
fn every_case_holds_under_the_rules_that_it_is_true_for() {
    let cases = cases();
    assert_eq!(cases.len(), 82);
    for case in &cases {
        let bot = build(case);
        let releases: &[&str] = match case["holds"].as_str().unwrap() {
            holds if holds == "newest" || case["traces"].is_array() => &["auto"],
            "both" => &["adr-0043", "adr-0068"],
            _ => &["adr-0043"],
        };
        for release in releases {
            let mut args: Vec<&str> =
                list(&case["args"]).iter().map(|arg| arg.as_str().unwrap()).collect();
            args.extend(["--rules", release]);
            if case["draft"].is_array() {
                args.extend(["--draft-file", "draft.json"]);
            }
            let shown = with_views(bot.json(&args));
            for check in list(&case["checks"]) {
                let path: String = list(&check["at"])
                    .iter()
                    .map(|step| format!("/{}", step.to_string().trim_matches('"')))
                    .collect();
                let got = shown.pointer(&path).unwrap_or(&Value::Null);
                let text = got.as_str().map_or(got.to_string(), Into::into);
                let holds = match (check["has"].as_str(), check["lacks"].as_str()) {
                    (Some(part), _) => text.contains(part),
                    (_, Some(part)) => !got.is_null() && !text.contains(part),
                    _ => *got == check["is"],
                };
                assert!(holds, "{} under {release}: {check} but got {text}", case["name"]);
            }
        }
    }
}
