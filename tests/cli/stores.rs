//! SQLite in each schema and state.

use crate::harness::*;
use serde_json::json;

const SESSION: &str =
    "INSERT INTO agent_sessions VALUES ('s#1', 'qq:a:b:private:7', 'active', 8, 0, 80);";

fn with_schema(schema: &str) -> Bot {
    let bot = Bot::with("zhin.config.yml", "database: {filename: data/bot.db}");
    std::fs::create_dir(bot.root().join("data")).unwrap();
    bot.db().execute_batch(schema).unwrap();
    bot
}

fn texts(bot: &Bot, turn: &str) -> String {
    let last_line = |message: &serde_json::Value| {
        message["content"][0]["text"].as_str().unwrap().lines().last().unwrap().to_owned()
    };
    list(&bot.json(&["show", turn])["messages"]).iter().map(last_line).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_past_turn_has_the_history_that_it_had_then() {
    let bot = with_schema(&[PLAIN_SCHEMA, SESSION].concat());
    for (id, parent) in [(1, 0), (2, 1), (3, 2), (4, 3), (5, 2), (6, 5), (7, 6), (8, 7)] {
        let message = match id % 2 {
            1 => {
                json!({"role": "user", "content": [{"type": "text", "text": format!("[Turn context]\nold\n[/Turn context]\n\nq{id}")}]})
            }
            _ => reply(&format!("a{id}")),
        };
        let insert = "INSERT INTO agent_messages VALUES (?1, 's#1', ?2 ->> 'role', ?2, nullif(?3, 0), '', ?1 * 10)";
        bot.db().execute(insert, (id, message.to_string(), parent)).unwrap();
    }
    bot.db()
        .execute("INSERT INTO agent_summaries VALUES ('s#1', 'summary', 6, NULL, 65)", [])
        .unwrap();
    assert_eq!(
        ["row:3", "row:5", "last", "next"].map(|turn| texts(&bot, turn)),
        ["q1 a2 q3", "q1 a2 q5", "summary q7", "summary q7 a8"]
    );
    let run = bot.run(&["show"]);
    assert_has(&run.out, &["rules 2026-08", "at least", "Security  unknown", "private 7"]);
}

#[test]
fn the_first_schema_is_linked_by_time() {
    let bot = with_schema(
        "CREATE TABLE agent_sessions (session_id, session_key, platform, scene_id, scene_type, status, created_at, updated_at);
         CREATE TABLE agent_messages (session_id, role, payload, timestamp);
         INSERT INTO agent_sessions VALUES ('s', 'k', 'qq', '42', 'group', 'active', 0, 0);",
    );
    for (message, time) in [(user("q2"), 30), (user("q1"), 10), (reply("a1"), 20)] {
        bot.db()
            .execute(
                "INSERT INTO agent_messages VALUES ('s', ?1 ->> 'role', ?1, ?2)",
                (message.to_string(), time),
            )
            .unwrap();
    }
    assert_eq!([texts(&bot, "next"), texts(&bot, "last")], ["q1 a1 q2", "q1 a1 q2"]);
    assert_eq!(bot.json(&["sessions"])["sessions"][0]["name"], "group 42");
}

#[test]
fn sessions_have_names_and_are_found_by_any_unique_part() {
    let bot = Bot::sample();
    let rows = list(&bot.json(&["sessions"])["sessions"]).to_vec();
    let summary: Vec<String> = rows
        .iter()
        .map(|row| {
            format!("{} {} {} {}", row["name"], row["scene"], row["status"], row["messages"])
                .replace('"', "")
        })
        .collect();
    assert_eq!(
        summary,
        [
            "周末读书会 group 42 group active 35",
            "沈青 private 30001 master-private active 18",
            "阿梅 private 31003 private active 6",
            "阿梅 private 31003 private archived 2"
        ]
    );
    assert_has(&bot.run(&["show", "-s", "阿梅"]).out, &["读完想写笔记"]);
    assert_has(
        &bot.run(&["show", "-s", rows[3]["session_id"].as_str().unwrap()]).out,
        &["我刚加入"],
    );
    assert_has(&bot.run(&["show", "row:1"]).out, &["我刚加入"]);
    assert_has(&bot.run(&["show", "-s", "private"]).err, &["matches 2 sessions"]);
}

fn files(bot: &Bot) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = bot
        .root()
        .join("data")
        .read_dir()
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_file());
    let mut files: Vec<_> =
        entries.map(|entry| (entry.file_name(), std::fs::read(entry.path()).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn a_wal_database_shows_committed_rows_and_gains_no_files() {
    let bot = Bot::sample();
    let db = bot.db();
    db.execute_batch("PRAGMA journal_mode = WAL").unwrap();
    append(&db, &user("只在日志里"));
    db.execute_batch("BEGIN; DELETE FROM agent_messages").unwrap();
    let check = || {
        let before = files(&bot);
        assert_has(&bot.run(&["show"]).out, &["只在日志里"]);
        assert!(before == files(&bot));
        before.len()
    };
    assert_eq!(check(), 3);
    drop(db);
    assert_eq!(check(), 1);
}

#[test]
fn a_crashed_write_is_recovered_in_a_private_copy() {
    let (writer, bot) = (Bot::sample(), Bot::sample());
    let db = writer.db();
    db.execute_batch(
        "PRAGMA cache_size = 1; BEGIN; UPDATE agent_messages SET payload = zeroblob(50000)",
    )
    .unwrap();
    files(&writer)
        .into_iter()
        .for_each(|(name, bytes)| bot.write(&format!("data/{}", name.display()), bytes));
    let (before, run) = (files(&bot), bot.run(&["show", "--source", "projected"]));
    assert_has(&run.err, &["recovered private copy"]);
    assert_has(&run.out, &["matches the recording"]);
    assert!(before == files(&bot) && before.len() == 2);
}

#[test]
fn stores_that_cannot_be_read_say_so_and_their_traces_still_open() {
    for (setting, cause) in [
        ("dialect: mongodb", "MongoDB"),
        ("dialect: redis", "Redis"),
        ("dialect: memory", "in memory"),
    ] {
        let bot = Bot::sample();
        bot.replace("zhin.config.yml", "dialect: sqlite", setting);
        let run = bot.run(&["show"]);
        assert_has(&run.err, &[cause]);
        assert_has(&run.out, &["recorded", "再确认下藏书"]);
        assert_eq!((run.code, list(&bot.json(&["sessions"])["sessions"]).len()), (0, 3));
    }
}
