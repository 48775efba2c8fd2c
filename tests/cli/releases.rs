//! Which release's rules apply, and answers that are true for it.

use crate::harness::*;
use serde_json::{Value, json};

fn rules(bot: &Bot, args: &[&str]) -> Value {
    bot.json(args)["rules"]["name"].clone()
}

#[test]
fn each_turn_has_the_rules_of_the_release_that_made_it() {
    let bot = Bot::real("day");
    for command in ["show", "why", "scope", "check", "replay", "diff"] {
        assert_eq!(rules(&bot, &[command]), "2026-08", "{command}");
    }
    let upgraded_turn =
        "INSERT INTO agent_messages (session_id, role, payload, parent_id, timestamp)
        SELECT session_id, 'user', ?1, id, timestamp + 1000 FROM agent_messages WHERE id = 156";
    bot.db().execute(upgraded_turn, [user("升级之后").to_string()]).unwrap();
    bot.db().execute("UPDATE agent_sessions SET active_leaf_message_id = 157 WHERE active_leaf_message_id = 156", []).unwrap();
    assert_eq!(rules(&bot, &["show", "row:155"]), "2026-08");
    assert_ne!(rules(&bot, &["show", "row:157"]), "2026-08");
    assert_ne!(rules(&bot, &["scope"]), "2026-08");
}

#[test]
fn the_august_rules_need_positive_evidence() {
    let bot = Bot::with("AGENTS.md", "# 甲");
    assert_has(bot.json(&["scope"])["rules"]["evidence"].as_str().unwrap(), &["nothing shows"]);
    bot.write("node_modules/@zhin.js/agent/package.json", r#"{"version": "1.1.14"}"#);
    assert_eq!(rules(&bot, &["scope"]), "2026-08");
    assert_eq!(rules(&bot, &["scope", "--rules", "adr-0043"]), "adr-0043");

    let upgraded = Bot::real("day");
    upgraded.write("node_modules/@zhin.js/agent/package.json", r#"{"version": "1.10.0"}"#);
    assert_eq!(rules(&upgraded, &["show"]), "2026-08");
    assert_ne!(rules(&upgraded, &["show", "next"]), "2026-08");
}

#[test]
fn annotations_hide_nothing_in_a_release_without_scopes() {
    let bot = Bot::real("day");
    let scope = bot.json(&["scope"]);
    assert_eq!(scope["scenes"]["group"]["text"], scope["scenes"]["master-private"]["text"]);
    assert_eq!(scope["scenes"]["group"]["skipped"], json!([]));
    assert_has(
        scope["scenes"]["group"]["text"].as_str().unwrap(),
        &["<!-- scope: master-private -->", "{{nickname}}"],
    );
    assert_has(&bot.run(&["scope"]).out, &["annotations hide nothing"]);
    assert_eq!(finding(&bot.json(&["check"]), "scopes-unsupported").unwrap()["severity"], "error");
    assert_eq!(bot.run(&["check"]).code, 1);
    assert!(finding(&bot.json(&["check", "--rules", "adr-0043"]), "scopes-unsupported").is_none());
    assert_has(&Bot::real("faults").run(&["check"]).out, &["does not read BOT.md"]);
}

#[test]
fn repeated_turn_contexts_save_what_rows_without_them_would() {
    let bot = Bot::real("day");
    let why = bot.json(&["why", "row:86"]);
    let total =
        |why: &Value| list(&why["call_tokens"]).iter().map(|n| n.as_i64().unwrap()).sum::<i64>();
    let saving = finding(&why, "repeated-turn-context").unwrap()["tokens"].as_i64().unwrap();
    let db = bot.db();
    let mut rows = db
        .prepare("SELECT id, payload FROM agent_messages WHERE role = 'user' AND id < 86")
        .unwrap();
    let rows: Vec<(i64, String)> = rows
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    for (id, payload) in rows {
        let mut message: Value = serde_json::from_str(&payload).unwrap();
        let text = message["content"][0]["text"].as_str().unwrap().to_owned();
        message["content"][0]["text"] = text.rsplit("[/Turn context]\n\n").next().unwrap().into();
        db.execute(
            "UPDATE agent_messages SET payload = ?1 WHERE id = ?2",
            (message.to_string(), id),
        )
        .unwrap();
    }
    assert_eq!(saving, total(&why) - total(&bot.json(&["why", "row:86"])));
    assert!(saving * 2 > total(&why));
}

#[test]
fn advice_names_only_what_the_release_has_and_prices_an_upgrade() {
    for name in ["day", "faults", "anthropic"] {
        let bot = Bot::real(name);
        for command in ["why", "replay", "check"] {
            let run = bot.run(&[command, "--captures", CAPTURED, "-s", "720301"]);
            for lacking in ["historyTokens", "alwaysLoadedMode", "unscoped-section"] {
                assert!(!run.out.contains(lacking), "{name} {command}: {}", run.out);
            }
        }
    }
    let bot = Bot::real("day");
    assert!(bot.json(&["why", "row:86"])["upgrade"]["saves"].as_i64().unwrap() > 20_000);
    let replay = bot.json(&["replay", "-s", "720301"]);
    assert!(
        replay["upgrade"]["p90"].as_i64().unwrap() * 2 < replay["current"]["p90"].as_i64().unwrap()
    );
    assert_has(&bot.run(&["show", "--budget", "1k"]).err, &["has no history budget"]);
}

#[test]
fn a_turn_that_is_largely_unknown_is_not_called_healthy() {
    let bot = Bot::real("day");
    let why = bot.json(&["why", "row:27"]);
    assert_eq!(json!([why["findings"], why["healthy"]]), json!([[], false]));
    assert!(why["unknown_tokens"].as_i64().unwrap() > 1_000);
    assert!(!bot.run(&["why", "row:27"]).out.contains("healthy"));
    assert_eq!(bot.json(&["why", "row:27", "--captures", CAPTURED])["healthy"], true);
    assert!(!Bot::with("AGENTS.md", "# 甲").run(&["why"]).out.contains("healthy"));
}

#[test]
fn old_results_are_cleared_for_the_rest_of_a_turn_but_not_in_a_follow_up_call() {
    let bot = Bot::real("anthropic");
    bot.replace(
        "zhin.config.yml",
        "      sdk: anthropic\n",
        "      sdk: anthropic\n      contextWindow: 30000\n",
    );
    let mut rows =
        vec![json!({"role": "user", "content": "[Turn context]\nx\n[/Turn context]\n\n查"})];
    for step in 0..8 {
        let result =
            if step == 6 { "读".repeat(20_000) + "__zhin_tools_mutated__" } else { "短".into() };
        rows.extend(tool_step(
            step,
            if step == 1 { "weather" } else { "read_file" },
            json!({}),
            &result,
        ));
    }
    rows.push(reply("好"));
    let db = bot.db();
    db.execute("INSERT INTO agent_sessions (session_id, session_key, status) VALUES ('s', 'a:b:private:1', 'active')", []).unwrap();
    for (id, row) in (101..).zip(&rows) {
        let insert = "INSERT INTO agent_messages (id, session_id, role, payload, parent_id, timestamp) VALUES (?1, 's', ?2 ->> 'role', ?2, nullif(?1 - 1, 100), ?1)";
        db.execute(insert, (id, row.to_string())).unwrap();
    }
    let cleared = |call: &str| -> Vec<Value> {
        let shown = bot.json(&["show", "row:101", "--call", call]);
        let is_cleared = |block: &&Value| block["marks"][0]["kind"] == "cleared";
        list(&shown["blocks"])
            .iter()
            .filter(is_cleared)
            .map(|block| block["origin"]["row"].clone())
            .collect()
    };
    assert_eq!([cleared("7"), cleared("8"), cleared("9")], [vec![], vec![], vec![json!(103)]]);
}

#[test]
fn a_fork_to_a_row_of_overheard_chat_makes_it_history() {
    let bot = Bot::real("day");
    let forked = "INSERT INTO agent_messages (session_id, role, payload, parent_id, timestamp)
        SELECT session_id, role, replace(payload, 'turnId\":\"', 'turnId\":\"f'), 10, timestamp + 1 FROM agent_messages WHERE id = 153";
    bot.db().execute(forked, []).unwrap();
    bot.db().execute("DELETE FROM agent_summaries", []).unwrap();
    let shown = bot.json(&["show", "row:157"]);
    let events = list(&shown["messages"]).iter().rev().nth(1).unwrap();
    assert!(events["content"][0]["text"].as_str().unwrap().starts_with("[sender:id="));
}
