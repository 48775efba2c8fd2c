//! Zhin 1.10: its skills, its model catalog, its roles and its hashed session keys.

use crate::harness::*;
use serde_json::{Value, json};

const TRACES: &str = "data/agent-traces/2026-12-25.jsonl";

fn wire(bot: &Bot, args: &[&str]) -> (Value, String) {
    let run = bot.run(&[&["show", "--format", "wire"], args].concat());
    (serde_json::from_str(&run.out).unwrap(), run.err)
}

fn system(bot: &Bot, args: &[&str]) -> String {
    bot.json(&[&["show"], args].concat())["request"]["system"].as_str().unwrap().into()
}

fn skill(bot: &Bot, name: &str, front_matter: &str) {
    bot.write(&format!("skills/{name}/SKILL.md"), format!("---\n{front_matter}\n---\nBody.\n"));
}

#[test]
fn every_call_verifies_and_no_canary_shows() {
    let bot = Bot::newest();
    let summary = bot.json(&["verify"])["summary"].clone();
    assert_eq!(summary, json!([{"status": "match", "calls": 8}]));
    for command in ["show", "why", "timeline", "sessions", "verify"] {
        let run = bot.run(&[command]);
        assert!(!(run.out + &run.err).contains("CANARY"), "{command}");
    }
    assert_eq!(bot.json(&["show"])["rules"]["name"], "adr-0068");
}

#[test]
fn each_setting_of_the_model_comes_from_the_catalog() {
    let bot = Bot::newest();
    for turn in ["last", "next"] {
        let (claude, notes) = wire(&bot, &[turn, "-s", "Rowan private"]);
        assert_eq!([&claude["max_tokens"], &claude["temperature"]], [&json!(64_000), &json!(0.3)]);
        assert_has(
            &notes,
            &["of Club Claude", "output limit 64,000 (catalog table)", "thinking unset (default)"],
        );
        let (gpt, _) = wire(&bot, &[turn, "-s", "Allotments group 42 (Ivy 31001)"]);
        assert_eq!(
            [&gpt["model"], &gpt["max_output_tokens"], &gpt["reasoning"]["effort"]],
            [&json!("gpt-5"), &json!(2_000), &json!("low")]
        );
    }
    assert_eq!(
        bot.json(&["show", "--provider", "deepseek"])["model"]["format"]["origin"],
        "what-if"
    );
    let usage = bot.json(&["usage", "--since", "2026-12-01"]);
    assert_has(
        &usage["days"][0]["models"].to_string(),
        &["Club Claude · claude-sonnet-4-5", "Club GPT · gpt-5"],
    );
    bot.db().execute_batch("DROP TABLE agent_inference_graphs").unwrap();
    assert_has(
        &wire(&bot, &[]).1,
        &["not exact: this release keeps its models in the store's catalog table"],
    );
}

#[test]
fn every_printed_name_selects_its_session() {
    let bot = Bot::newest();
    for language in ["en", "zh"] {
        for session in list(&bot.json(&["sessions", "--lang", language])["sessions"]) {
            let name = session["name"].as_str().unwrap();
            assert_eq!(
                bot.json(&["show", "-s", name])["session_key"],
                session["session_key"],
                "{name}"
            );
            let used = bot.json(&["usage", "--since", "2026-12-01", "-s", name])["days"][0]["top_sessions"].clone();
            assert_eq!(
                (list(&used).len(), &used[0]["session_key"]),
                (1, &session["session_key"]),
                "{name}"
            );
        }
    }
    let printed = "sandbox · 群 Allotments (Rowan 30001)";
    assert_has(&bot.run(&["usage", "--since", "2026-12-01"]).out, &[printed]);
    for name in [printed, "personal-session:340a1084"] {
        assert_eq!(bot.json(&["show", "-s", name])["scene"], "master-group");
    }
}

#[test]
fn a_groups_id_matches_the_group_and_no_hash() {
    let bot = Bot::newest();
    // Ivy's private chat has "42" in its key.
    assert_has(
        &bot.run(&["show", "-s", "42"]).err,
        &["matches 2 sessions", "(Ivy 31001)", "(Rowan 30001)"],
    );
    let usage = bot.json(&["usage", "--since", "2026-12-01", "-s", "42"]);
    assert_eq!(usage["days"][0]["turns"], 3);
    for n in 0..9 {
        bot.db().execute("INSERT INTO agent_sessions (session_id, session_key, status) VALUES (?1, ?1, 'active')", [format!("qq:b{n}:group:7")]).unwrap();
    }
    assert_has(
        &bot.run(&["show", "-s", "group 7"]).err,
        &["matches 9 sessions", "group 7 [qq:b8:group:7]", "and 3 more"],
    );
    assert_eq!(
        bot.json(&["show", "-s", "group 7 [qq:b8:group:7]"])["session_key"],
        "qq:b8:group:7"
    );
}

#[test]
fn check_flags_the_skills_that_zhin_skips_and_no_others() {
    let bot = Bot::newest();
    let flagged = |bot: &Bot| -> Vec<String> {
        list(&bot.json(&["check"])["findings"])
            .iter()
            .map(|found| found["file"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(flagged(&bot), ["skills/Seed_Swap/SKILL.md"]);
    std::fs::remove_dir_all(bot.root().join("skills/Seed_Swap")).unwrap();
    assert_eq!(bot.run(&["check", "--strict"]).code, 0);

    bot.write("AGENTS.md", "# Accounts\n<!-- scope: master -->\n");
    bot.write("zhin.config.json", "{}");
    bot.write("agents/scout/skills/map/SKILL.md", "---\nname: atlas\n---\nBody.");
    skill(&bot, "garden/weeds", "description: Too deep.");
    skill(&bot, "tags", "tags: [[a]]");
    let expected = [
        "AGENTS.md",
        "agents/scout/skills/map/SKILL.md",
        "skills/garden/weeds/SKILL.md",
        "skills/tags/SKILL.md",
        "zhin.config.json",
    ];
    assert_eq!(flagged(&bot), expected);
    assert_eq!(bot.run(&["check"]).code, 1);
}

#[cfg(unix)]
#[test]
fn a_linked_skill_file_is_not_listed() {
    let bot = Bot::with("shelf/SKILL.md", "# Shared");
    bot.write("AGENTS.md", "# A");
    std::fs::create_dir_all(bot.root().join("skills/shared")).unwrap();
    std::os::unix::fs::symlink("../../shelf/SKILL.md", bot.root().join("skills/shared/SKILL.md"))
        .unwrap();
    assert!(!system(&bot, &[]).contains("shared"));
    assert_has(&bot.run(&["check"]).out, &["its file is a link"]);
}

#[test]
fn the_catalog_lists_by_scene_and_keeps_to_its_budget() {
    let bot = Bot::with("AGENTS.md", "# A");
    skill(&bot, "dues", "description: Club dues.\nscopes: [private]");
    skill(&bot, "kick", "description: Removes a member.\npermissions: [role(admin)]");
    assert_eq!(system(&bot, &["--scene", "private"]).matches("\n- ").count(), 1);
    assert!(!system(&bot, &["--scene", "group"]).contains("\n- "));
    for n in 10..50 {
        skill(
            &bot,
            &format!("s{n}"),
            &format!("description: \"{}。 触发词：甲、乙\"", "字".repeat(200)),
        );
    }
    // 4,000 units less 40 times 26 for names, separators and triggers leave each summary 74.
    let entry = format!("- s10: {}… | Triggers: 甲, 乙\n", "字".repeat(73));
    assert_has(&system(&bot, &["--scene", "group"]), &[&entry]);
}

#[test]
fn the_catalog_in_the_tail_follows_the_files() {
    let bot = Bot::newest();
    let block = r#"{"type":"text","text":"[Context source: turn-capabilities]\n## Available skills\n- kick: Removes a member\n"},"#;
    let index = r#"{"type":"text","text":"[Context source: deferred-tools]"#;
    let compact: Vec<Value> =
        bot.read(TRACES).lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    bot.write_lines(TRACES, &compact);
    bot.replace(TRACES, index, &format!("{block}{index}"));
    skill(&bot, "kick", "description: Removes a member.\npermissions: [role(admin)]");
    assert_eq!(bot.json(&["show"])["verified"]["status"], "match");
    skill(
        &bot,
        "kick",
        "description: Shows someone out. Use when asked.\npermissions: [role(admin)]",
    );
    bot.set_saved_at("skills/kick/SKILL.md", 1_900_000_000_000);
    let shown = bot.json(&["show", "--source", "projected"]);
    assert_has(&shown["request"].to_string(), &["- kick: Shows someone out | Use when asked"]);
    assert_eq!(shown["verified"]["cause"], "skills/kick/SKILL.md was edited since");
}

#[test]
fn a_recording_decides_how_roles_are_labelled() {
    let owner = json!({"role": "user", "content": "hi", "actor": {"subjectId": "7", "authorizationRoles": ["owner", "admin", "trusted"]}});
    let bot = bot_with_rows(json!({}), &[owner]);
    assert_has(&bot.json(&["show"])["request"].to_string(), &["role:owner,admin,trusted;"]);
    for header in
        ["role:bot_owner;", "role:bot_owner,bot_admin,trusted;", "role:owner,admin,trusted;"]
    {
        let bot = Bot::newest();
        let roles = r#"json_set(payload, '$.actor.authorizationRoles', json('["owner","admin","trusted"]'))"#;
        bot.db().execute_batch(&format!("UPDATE agent_messages SET payload = {roles} WHERE payload ->> '$.actor.subjectId' = '30001'")).unwrap();
        bot.replace(TRACES, "role:bot_owner;", header);
        assert_eq!(bot.json(&["show"])["verified"]["status"], "match", "{header}");
    }
}

#[test]
fn senders_are_one_if_their_headers_are() {
    let from = |id: &str| json!({"role": "user", "content": "hi", "actor": {"subjectId": id, "displayName": "Ann"}});
    let bot = bot_with_rows(json!({}), &[from("a;b"), reply("yes"), from("a b")]);
    assert_eq!(bot.json(&["show"])["request"].to_string().matches("name:Ann").count(), 1);
}

#[test]
fn a_fresh_result_loses_its_inline_binary_unless_it_is_a_files() {
    let data = format!("DATA:image/png;base64,{}", "Q".repeat(3_000));
    let steps =
        [tool_step(1, "draw", json!({}), &data), tool_step(2, "read_file", json!({}), &data)]
            .concat();
    let bot = bot_with_rows(json!({}), &[&[user("go")], &steps[..], &[reply("done")]].concat());
    let messages = bot.json(&["show", "--call", "3"])["messages"].clone();
    assert_eq!(
        messages[2]["content"][0]["text"],
        "[已省略 内嵌 image/png 数据（3000 字符），未提供给模型]"
    );
    assert_eq!(messages[4]["content"][0]["text"], data);
}

#[test]
fn a_later_release_shows_whole_and_no_file_is_blamed() {
    for (from, to) in
        [("- pruning: How to prune", "- pruning: How to prune [v2]"), ("## BOT.md", "<<BOT.md>")]
    {
        let bot = Bot::newest();
        bot.replace(TRACES, from, to);
        for file in ["skills/pruning/SKILL.md", "SOUL.md", "BOT.md", "zhin.config.yml"] {
            bot.set_saved_at(file, 1_900_000_000_000);
        }
        let shown = bot.json(&["show"]);
        assert_has(shown["request"]["system"].as_str().unwrap(), &[to]);
        assert_has(shown["verified"]["cause"].as_str().unwrap(), &["rules may have changed"]);
    }
}

#[test]
fn the_production_environment_is_used_if_only_it_leads_to_a_store() {
    let bot = Bot::sample();
    bot.replace("zhin.config.yml", "./data/bot.db", "${STORE:-none.db}");
    bot.write(".env.production", "STORE=data/bot.db");
    let run = bot.run(&["sessions"]);
    assert_has(&run.err, &["using .env.production"]);
    assert_has(&run.out, &["archived"]);
    assert_has(
        &bot.run(&["sessions", "--environment", "development"]).err,
        &["there is no database"],
    );
}

#[test]
fn a_chats_next_request_has_its_own_tools_and_not_those_of_a_chat_that_spoke_later() {
    let turn = |group: &str, at: i64, tool: &str| {
        let body = json!({"system": "# Rules", "messages": [], "tools": [{"name": tool, "input_schema": {}}]});
        json!({
            "version": 1, "turn_id": tool, "session_key": format!("qq:bot:group:{group}"),
            "started_at": at, "ended_at": at, "origin": {"kind": "im", "scope": "group"},
            "requests": [{"status": "completed", "body_status": "recorded", "body": body}],
        })
    };
    let bot = Bot::with("AGENTS.md", "守则");
    bot.write_lines(LAST_DAY, &[turn("1", 1_000, "weather"), turn("2", 2_000, "music")]);
    let next = bot.json(&["show", "next", "-s", "qq:bot:group:1"]);
    assert_eq!(next["request"]["tools"], json!([{"name": "weather", "input_schema": {}}]));
}

/// The sample's GPT service, made a Codex subscription.
pub fn bot_with_codex() -> Bot {
    let bot = Bot::newest();
    let update = r#"UPDATE agent_inference_graphs SET value =
        replace(replace(value, '"openai-responses"', '"codex-responses"'), '"id":"openai"', '"id":"codex-subscription"')"#;
    bot.db().execute_batch(update).unwrap();
    bot
}

#[test]
fn a_codex_body_stores_nothing_and_has_no_output_limit() {
    let args = ["next", "-s", "Allotments group 42 (Ivy 31001)"];
    let (mut expected, _) = wire(&Bot::newest(), &args);
    let fields = expected.as_object_mut().unwrap();
    for key in ["max_output_tokens", "prompt_cache_key", "prompt_cache_retention"] {
        fields.shift_remove(key).unwrap();
    }
    let added = json!({"store": false, "stream": true, "include": ["reasoning.encrypted_content"], "instructions": ""});
    fields.extend(added.as_object().unwrap().clone());
    let (codex, notes) = wire(&bot_with_codex(), &args);
    assert_eq!(codex, expected);
    assert_has(&notes, &["a Codex body also has a prompt_cache_key"]);
}
