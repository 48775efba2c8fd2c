//! Projection, verification, diff and wire bodies, against a simulation that is not ours.

use crate::harness::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

fn each_call(test: impl Fn(&Bot, &[&str], &Value, Option<&Value>)) {
    let bot = Bot::simulated();
    let facts: Value = serde_json::from_str(&bot.read("facts.json")).unwrap();
    let calls = list(&facts["calls"]);
    assert_eq!(calls.len(), 44);
    for (index, fact) in calls.iter().enumerate() {
        let previous =
            calls[..index].iter().rfind(|earlier| earlier["session_key"] == fact["session_key"]);
        test(
            &bot,
            &[fact["turn_id"].as_str().unwrap(), "--call", &fact["call"].to_string()],
            fact,
            previous,
        );
    }
}

#[test]
fn every_recorded_call_verifies_or_names_the_bootstrap() {
    each_call(|bot, call, fact, _| {
        let shown = bot.json(&[&["show"], call].concat());
        let verdict = match (fact["has_body"] == true, fact["workspace_current"] == true) {
            (false, _) => json!(["projected", "unavailable", null]),
            (true, true) => json!(["recorded", "match", null]),
            (true, false) => json!(["recorded", "differs", "bootstrap"]),
        };
        assert_eq!(
            json!([shown["source"], shown["verified"]["status"], shown["verified"]["part"]]),
            verdict,
            "{call:?}"
        );
        let facts =
            json!([shown["history"]["first_row"], shown["bootstrap"]["skipped"], shown["scene"]]);
        assert_eq!(facts, json!([fact["first_row"], fact["skipped"], fact["scene"]]), "{call:?}");
    });
}

#[test]
fn diff_names_each_prefix_change() {
    each_call(|bot, call, fact, previous| {
        if fact["has_body"] == true && previous.is_none_or(|previous| previous["has_body"] == true)
        {
            assert_eq!(
                bot.json(&[&["diff"], call].concat())["cause"],
                fact["prefix_change"],
                "{call:?}"
            );
        }
    });
}

#[test]
fn wire_bodies_have_the_sent_hashes() {
    each_call(|bot, call, fact, _| {
        for (source, applies) in [
            ("recorded", fact["redacted"] == false),
            ("projected", fact["workspace_current"] == true),
        ] {
            if fact["has_body"] == true && applies {
                let run =
                    bot.run(&[&["show", "--format", "wire", "--source", source], call].concat());
                let hash: String =
                    Sha256::digest(&run.out).iter().map(|byte| format!("{byte:02x}")).collect();
                assert_eq!(
                    (hash.as_str(), run.err.contains("not exact")),
                    (fact["wire_sha256"].as_str().unwrap(), false),
                    "{source} {call:?}"
                );
            }
        }
    });
}

#[test]
fn an_edited_row_or_another_zone_fails_verification() {
    let bot = Bot::simulated();
    assert_has(
        bot.json(&["show", "9b693380", "--tz", "UTC"])["verified"]["cause"].as_str().unwrap(),
        &["time zone"],
    );
    // The second edit is beside a redacted span, which must not swallow it.
    for (turn, from) in [("2810ae74", "跨高 79"), ("63e9d565", "password: ")] {
        let edit =
            format!("UPDATE agent_messages SET payload = replace(payload, '{from}', 'x {from}')");
        assert!(bot.db().execute(&edit, []).unwrap() > 0);
        let verified = &bot.json(&["show", turn])["verified"];
        assert_eq!(json!([verified["status"], verified["part"]]), json!(["differs", "history"]));
    }
}

#[test]
fn the_window_start_comes_from_where_it_is_asked_to() {
    let bot = Bot::simulated();
    let first_row = |flags: &[&str]| {
        bot.json(&[&["show", "32652269"], flags].concat())["history"]["first_row"].clone()
    };
    assert_eq!(
        [
            first_row(&[]),
            first_row(&["--window", "replay"]),
            first_row(&["--window", "cold"]),
            first_row(&["--window", "69"])
        ],
        [59, 69, 59, 69]
    );
    assert_eq!([first_row(&["--budget", "20k"]), first_row(&["--without", "window"])], [1, 1]);
    bot.replace("zhin.config.yml", "780", "20k");
    assert_eq!(first_row(&["--source", "projected"]), 1);
}

#[test]
fn personal_parts_are_never_borrowed_from_another_session() {
    let bot = Bot::simulated();
    let as_master = bot.json(&["show", "2810ae74", "--scene", "master-private"]);
    assert_eq!(list(&as_master["request"]["tools"]).len(), 14);
    let text = as_master["request"].to_string();
    assert!(
        text.contains("公账与维护")
            && text.contains("Speaking now: 何一帆")
            && !text.contains("52001")
    );
    let in_channel = bot.json(&["show", "2810ae74", "--scene", "channel"]);
    assert_eq!(list(&in_channel["request"]["tools"]).len(), 6);
    assert!(
        list(&in_channel["blocks"])
            .iter()
            .any(|block| block["segment"] == "tool_index" && block["known"] == "unknown")
    );
    assert_eq!(in_channel["tokens"]["at_least"], true);
}

#[test]
fn a_cut_inside_an_emoji_prints_as_an_escape() {
    let bot = Bot::simulated();
    for source in ["recorded", "projected"] {
        assert_has(
            &bot.run(&["show", "7870d0b0", "--json", "--source", source]).out,
            &[r"须\ud83d…(已省略 136 字)"],
        );
    }
}

#[test]
fn other_providers_get_their_own_bodies_and_caveats() {
    let bot = Bot::simulated();
    let anthropic = bot.run(&["show", "2810ae74", "--format", "wire", "--provider", "anthropic"]);
    let body: Value = serde_json::from_str(&anthropic.out).unwrap();
    assert_eq!(
        (list(&body["system"]).len(), &body["system"][0]["cache_control"]["type"]),
        (2, &json!("ephemeral"))
    );
    assert_has(&anthropic.err, &["not exact", "@ai-sdk/anthropic 4.0.25"]);
    let refused = bot.run(&["show", "cfa08c97", "--format", "wire", "--provider", "openai"]);
    assert_eq!(
        (refused.code, refused.out.as_str(), refused.err.contains("AI_InvalidPromptError")),
        (2, "", true)
    );
    bot.write("node_modules/@ai-sdk/deepseek/package.json", r#"{"version":"3.0.94"}"#);
    assert_has(&bot.run(&["show", "--format", "wire"]).err, &["has @ai-sdk/deepseek 3.0.94"]);
}

#[test]
fn a_two_part_recording_is_split_where_it_was_sent() {
    let bot = Bot::simulated();
    bot.replace("zhin.config.yml", "sdk: deepseek", "sdk: google");
    let day = "data/agent-traces/2026-11-11.jsonl";
    bot.replace(day, r"\n\n---\n\nScene:", r"\n\nScene:");
    bot.replace(day, "Sdk: deepseek", "Sdk: google  ");
    assert_eq!(bot.json(&["show", "2810ae74"])["verified"]["status"], "match");
    let body: Value =
        serde_json::from_str(&bot.run(&["show", "2810ae74", "--format", "wire"]).out).unwrap();
    assert!(body["systemInstruction"]["parts"][1]["text"].as_str().unwrap().starts_with("Scene: "));
}

#[test]
fn overrides_global_context_and_the_nickname_are_rebuilt() {
    let bot = Bot::simulated();
    bot.write("prompts/orchestrator.md", "先想再做。\n");
    bot.write("prompts/orchestrator.deepseek.md", "少用工具。");
    bot.write("../.config/zhin/ZHIN.md", "全局说明\n");
    bot.write("BOT.md", "我是 {{ nickname }}。");
    bot.replace("skills/flat-tire/SKILL.md", "路上爆胎时一步步指导换内胎", "补胎");
    let shown = bot.json(&["show", "--source", "projected"]);
    let system = shown["request"]["system"].as_str().unwrap();
    assert_has(
        system,
        &[
            "## BOT.md\n我是 铃铛。\n\n## TOOLS.md",
            "# User Context\n\n全局说明\n\n---\n\n# Orchestration\n先想再做。\n\n少用工具。\n\n---",
            "- flat-tire: 补胎\n",
        ],
    );
    assert!(!system.contains("车队守则"));
}

#[test]
fn the_sample_verifies_and_shows_every_mark() {
    let bot = Bot::sample();
    let mut marks = String::new();
    for session in ["group", "master", "personal"] {
        for call in list(&bot.json(&["timeline", "-s", session])["calls"])
            .iter()
            .filter(|call| call["call"] == 1)
        {
            let shown = bot.json(&["show", call["turn_id"].as_str().unwrap()]);
            let is_checkable = call["source"] == "recorded" && call["parent"].is_null();
            assert_eq!(
                shown["verified"]["status"],
                if is_checkable { "match" } else { "unavailable" }
            );
            marks += &shown["blocks"].to_string();
        }
    }
    marks += &bot.json(&["show", "next"])["blocks"].to_string();
    for kind in "skipped cut alias reply_to quote trimmed stripped deduplicated window_edge cache_breakpoint redacted borrowed unknown".split(' ') {
        assert!(marks.contains(&format!(r#""kind":"{kind}""#)), "{kind}");
    }
}

#[test]
fn tokenizers_are_named_and_count_their_own_way() {
    let bot = Bot::sample();
    let vocabulary = json!({"model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}, "pre_tokenizer": {"type": "WhitespaceSplit"}});
    bot.write("words.json", vocabulary.to_string());
    bot.write("SOUL.md", "one two three");
    bot.write("AGENTS.md", "");
    bot.write("TOOLS.md", " ".repeat(1 << 20));
    for (name, bootstrap) in [("zhin", 6), ("o200k", 8), ("cl100k", 8), ("words.json", 5)] {
        let tokens = &bot.json(&["show", "--source", "projected", "--tokenizer", name])["tokens"];
        let sum: u64 =
            tokens["segments"].as_object().unwrap().values().map(|n| n.as_u64().unwrap()).sum();
        assert_eq!(
            json!([tokens["tokenizer"], tokens["segments"]["bootstrap"], tokens["total"]]),
            json!([name, bootstrap, sum])
        );
    }
    assert_has(
        &bot.run(&["show", "--source", "projected", "--tokenizer", "o200k", "--boundaries"]).out,
        &["one¦ two¦ three"],
    );
}

#[test]
fn replay_agrees_with_single_projections() {
    let bot = Bot::simulated();
    let replay = bot.json(&["replay", "-s", "personal", "--budget", "200"]);
    let total = |turn: &str| {
        bot.json(&["show", turn, "--budget", "200"])["tokens"]["total"].as_u64().unwrap()
    };
    let mut totals = ["4461eb12", "c5b05806", "170784e9", "2810ae74"].map(total);
    totals.sort_unstable();
    assert_eq!(
        json!([replay["chosen"]["p50"], replay["chosen"]["p90"]]),
        json!([totals[1], totals[3]])
    );
    assert_eq!(
        replay["config"],
        "ai:\n  context:\n    historyTokens:\n      group: 780\n      private: 200"
    );
    let moves = list(&bot.json(&["timeline", "-s", "group"])["calls"])
        .iter()
        .filter(|call| call["window_moved"] == true)
        .count();
    assert_eq!(moves, 7);
}
