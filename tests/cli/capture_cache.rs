//! The saved index of a large capture file changes no answer, and tells nothing by itself.

use crate::harness::*;
use serde_json::{Value, json};
use std::path::PathBuf;

const FILE: &str = "captures.jsonl";
const LONG_AGO: u64 = 1_700_000_000_000;

fn indexes(bot: &Bot) -> Vec<PathBuf> {
    let caches = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let folder = bot.root().with_file_name(caches).join("zhin-inspect/index");
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn answers(bot: &Bot) -> Vec<(String, String)> {
    let run = |command: &str| {
        let run = bot.run(&[command, "--captures", FILE, "--json"]);
        (run.out, run.err)
    };
    ["sessions", "show", "timeline"].map(run).into()
}

/// The answers with the index as it is must be those without one.
#[track_caller]
fn checked_answers(bot: &Bot) -> Vec<(String, String)> {
    let with_index = answers(bot);
    let command = |name: &str| {
        indexes(bot).iter().for_each(|index| std::fs::remove_file(index).unwrap());
        let run = bot.run(&[name, "--captures", FILE, "--json"]);
        (run.out, run.err)
    };
    assert!(with_index == ["sessions", "show", "timeline"].map(command));
    assert_eq!(indexes(bot).len(), 1);
    with_index
}

fn call(second: i64, words: &str) -> Value {
    let messages = json!([{"role": "system", "content": "果园守则。".repeat(3_000)}, {"role": "user", "content": words}]);
    let body = json!({"model": "pear-1", "messages": messages, "tools": [{"type": "function", "function": {"name": "t"}}]});
    json!({"time": 1_794_000_000_000 + second * 1_000, "path": "/chat/completions", "status": 200, "body": body.to_string()})
}

#[test]
fn the_real_bots_requests_read_the_same_from_the_index() {
    let bot = Bot::real("day");
    bot.write_lines(FILE, &bot.real_captures());
    bot.set_saved_at(FILE, LONG_AGO);
    let verify = || bot.json(&["verify", "--captures", FILE]);
    assert_eq!(verify(), verify());
    checked_answers(&bot);
}

#[test]
fn no_change_to_the_file_or_the_index_gives_a_stale_answer() {
    let bot = Bot::with("AGENTS.md", "# 守则");
    let mut calls: Vec<Value> =
        (0..40).map(|second| call(second, &format!("question {second}"))).collect();
    calls.insert(30, json!({"time": 1, "path": "/models"}));
    calls.insert(31, json!({"no": "capture"}));
    bot.write_lines(FILE, &calls);
    let line = call(40, "one more").to_string();
    let (start, end) = line.split_at(30);
    let edits: [&dyn Fn(String) -> String; 6] = [
        &|text| text,
        &|text| text.replace("question 35", "question 34"),
        &|text| text + start,
        &|text| text + end + "\n",
        &|text| text.replace("{\"no\":", "\n\n{\"no\":"),
        &|text| text.lines().take(36).collect::<Vec<_>>().join("\n"),
    ];
    let mut before = Vec::new();
    for edit in edits {
        bot.write(FILE, edit(bot.read(FILE)));
        bot.set_saved_at(FILE, LONG_AGO);
        let now = checked_answers(&bot);
        assert!(now != before);
        before = now;
    }

    let index = &indexes(&bot)[0];
    let mut bytes = std::fs::read(index).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    assert!(!["question", "pear-1", "/models"].iter().any(|words| text.contains(words)));
    let written_at = || index.metadata().unwrap().modified().unwrap();
    let first_written_at = written_at();
    assert!(answers(&bot) == before && written_at() == first_written_at);
    bytes[100] ^= 1;
    std::fs::write(index, bytes).unwrap();
    assert!(answers(&bot) == before);
}
