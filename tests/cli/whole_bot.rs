//! `overview`, `why` over a period, `find` and `replay --all`, and the JSON that agents read.

use crate::harness::{
    Bot, CAPTURED, GROUP, assert_has, bot_with_rows, finding, list, reply, tool_step, user,
};
use crate::terminal::{ESC, Terminal};
use crate::traces::{Call, bot_with_traces, trace};
use serde_json::{Value, json};

const ALWAYS: [&str; 3] = ["overview", "--since", "2026-01-01"];

fn counts(bot: &Bot, args: &[&str]) -> Value {
    let total = &bot.json(&[&ALWAYS, args].concat())["total"];
    json!([total["input"], total["output"]])
}

fn sums(bot: &Bot, query: &str) -> Value {
    bot.db()
        .query_row(query, [], |row| Ok(json!([row.get::<_, i64>(0)?, row.get::<_, i64>(1)?])))
        .unwrap()
}

/// The demo's files, which stay for as long as its screen is open.
fn demo() -> (Bot, Terminal, String) {
    let bot = Bot::empty();
    let terminal = Terminal::start(&bot, &["demo"], (80, 24), &[]);
    terminal.wait_for("周末读书会");
    let mut paths = bot.root().join("..").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let folder = paths.find(|path| path.join("AGENTS.md").exists()).unwrap();
    (bot, terminal, folder.to_str().unwrap().into())
}

fn after_the_last_message(folder: &str) -> String {
    let store = rusqlite::Connection::open(format!("{folder}/data/bot.db")).unwrap();
    let query = "SELECT max(timestamp) FROM agent_messages";
    let last: i64 = store.query_row(query, [], |row| row.get(0)).unwrap();
    jiff::Timestamp::from_second(last / 1_000 + 60).unwrap().to_string()
}

#[test]
fn a_real_bots_totals_are_those_of_its_rows_and_captures_add_only_what_rows_lack() {
    let bot = Bot::real("day");
    let stored = sums(
        &bot,
        "SELECT sum(payload ->> '$.usage.input'), sum(payload ->> '$.usage.output') FROM agent_messages",
    );
    assert_eq!(counts(&bot, &[]), stored);
    let figure = |name: &str| -> u64 {
        let pattern = regex::Regex::new(&format!(r#""{name}":\s*(\d+)"#)).unwrap();
        let of_reply = |capture: &Value| {
            pattern.captures(capture["response"].as_str()?)?[1].parse::<u64>().ok()
        };
        bot.real_captures().iter().filter_map(of_reply).sum()
    };
    assert_eq!(
        counts(&bot, &["--captures", CAPTURED]),
        json!([figure("prompt_tokens"), figure("completion_tokens")])
    );
}

#[test]
fn a_call_counts_once_whichever_sources_have_it() {
    let bot = Bot::newest();
    let input = |args: &[&str]| counts(&bot, args)[0].as_u64().unwrap();
    // The tables have 12 turns from before the traces. A sub-agent's call has no row, and one
    // stored turn has no trace.
    let (logged_turn, sub_agent, untraced) = (5_000, 9_000, 1_770);
    let stored = sums(&bot, "SELECT sum(payload ->> '$.usage.input'), 0 FROM agent_messages");
    let stored = stored[0].as_u64().unwrap();
    assert_eq!(input(&["--db", "none.db"]), stored + sub_agent - untraced);
    assert_eq!(input(&[]), stored + sub_agent + 12 * logged_turn);

    // One of them becomes the last turn, which all three sources then have.
    let moved = "UPDATE agent_usage_turns SET turn_id = '7eed8d14-f06d-4fef-b019-66a0c381e88f', started_at = 1798205346231, ended_at = 1798205347631 WHERE started_at = 1797514147631";
    assert_eq!(bot.db().execute(moved, []).unwrap(), 1);
    assert_eq!(input(&[]), stored + sub_agent + 11 * logged_turn);
    std::fs::remove_dir_all(bot.root().join("data/agent-traces")).unwrap();
    assert_eq!(input(&[]), stored + 11 * logged_turn);
    let names: Vec<Value> =
        list(&bot.json(&ALWAYS)["chats"]).iter().map(|chat| chat["scene_id"].clone()).collect();
    assert_eq!(
        names.iter().filter(|id| *id == "42").count(),
        1,
        "two people's sessions are one chat"
    );
    bot.db().execute_batch("DELETE FROM agent_messages").unwrap();
    assert_eq!(input(&[]), 12 * logged_turn);
}

#[test]
fn a_period_is_set_against_the_one_before_with_traces_only() {
    let call = Call::new("deepseek-chat", 1, 0);
    let turn =
        |id: &str, key: &str, days: i64| trace(id, key, days * 1_440, std::slice::from_ref(&call));
    let bot = bot_with_traces(
        "deepseek",
        &[
            turn("a", GROUP, -9),
            turn("b", GROUP, -2),
            turn("c", GROUP, 0),
            turn("d", GROUP, 0),
            turn("e", "demo:bot1:group:7", 1),
            turn("f", GROUP, 5),
        ],
    );
    let period = ["--since", "2026-11-06", "--until", "2026-11-09"];
    let report = bot.json(&[&["overview"], &period[..]].concat());
    assert_eq!([&report["total"]["input"], &report["previous"]["input"]], [3 * 6_050, 6_050]);
    let chats: Value = list(&report["chats"])
        .iter()
        .map(|chat| json!([chat["scene_id"], chat["turns"]]))
        .collect();
    assert_eq!(chats, json!([["42", 2], ["7", 1]]));
    assert_eq!(bot.json(&[&["why"], &period[..]].concat())["judged_turns"], 3);
    assert_eq!(list(&bot.json(&["find", "MESSAGE 0"])["matches"]).len(), 2);
    assert_eq!(bot.json(&["replay", "--all"])["scenes"][0]["turns"], 6);
    assert_has(&bot.run(&["usage", "--since", "2026-01-01"]).out, &["zhin-inspect overview"]);
}

#[test]
fn the_demos_bill_leads_to_a_patch_and_its_price() {
    let (bot, _screen, folder) = demo();
    let json = |args: &[&str]| bot.json(&[args, &["--cwd", &folder]].concat());
    // A week that ends now has a part of a day without turns, whose length depends on the hour.
    let end = after_the_last_message(&folder);
    let week = ["--days", "7", "--until", &end];
    let of_week = |args: &[&str]| json(&[args, &week].concat());
    let patch =
        || bot.run(&[&["why", "--format", "patch", "--cwd", &folder], &week[..]].concat()).out;
    let cost = |tally: &Value| tally["cost"].as_f64().unwrap();
    let each = |items: &Value, key: &str| -> Vec<String> {
        let mut values: Vec<String> =
            list(items).iter().map(|item| item[key].as_str().unwrap().into()).collect();
        values.sort();
        values
    };

    let overview = of_week(&["overview"]);
    assert!(cost(&overview["total"]) > cost(&overview["previous"]) * 1.2);
    assert_eq!(each(&overview["events"], "what"), ["AGENTS.md › 年度书单 added"]);
    let causes = of_week(&["why", "--limit", "4"]);
    assert_eq!(
        each(&causes["findings"], "rule"),
        ["large-history", "large-per-turn-block", "large-section", "long-tool-result"]
    );
    let all_causes = of_week(&["why"]);
    // The calls from before that edit are the only ones that today's files do not give.
    assert_eq!(each(&json(&["verify"])["summary"], "status"), ["differs", "match"]);
    let forgotten = &json(&["find", "江边茶室", "--turn", "last"])["matches"][0];
    assert_eq!(forgotten["fate"], "outside-window");
    assert_has(forgotten["fix"].as_str().unwrap(), &["historyTokens.group: 12000"]);

    bot.write("fixes.patch", patch());
    let mut git = std::process::Command::new("git");
    git.arg("apply").arg(bot.root().join("fixes.patch")).current_dir(&folder);
    assert!(git.status().unwrap().success());
    let before = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/demo/workspace");
    let plan = of_week(&["plan", "--against", before]);
    assert_eq!(list(&plan["edits"]).len(), 3);
    assert!(cost(&plan["after"]) < cost(&plan["before"]) * 0.85);
    assert_eq!(patch(), "");

    // What was mended is still a cause of that week, at about the cost that it had.
    let mended = of_week(&["why"]);
    for rule in ["large-history", "unscoped-section"] {
        let [then, now] = [&all_causes, &mended].map(|report| finding(report, rule).unwrap());
        assert_eq!([&then["already_fixed"], &now["already_fixed"]], [false, true], "{rule}");
        assert!((cost(now) / cost(then) - 1.0).abs() < 0.1, "{then} {now}");
    }
}

#[test]
fn find_and_plan_give_one_price_for_one_edit() {
    let (bot, _screen, folder) = demo();
    // In an export, time stands still.
    assert_eq!(bot.run(&["export", "--cwd", &folder, "-o", "../demo.zip"]).code, 0);
    let json = |args: &[&str]| bot.json(&[args, &["--from", "../demo.zip"]].concat());
    let a_month = json(&["plan", "--budget", "group=12k"])["change"]["per_month"].as_f64().unwrap();
    assert_eq!(
        json(&["find", "江边茶室", "--turn", "last"])["matches"][0]["fix"],
        format!(
            "ai.context.historyTokens.group: 12000 would have kept it, for about +${:.2} a week (a change needs a restart)",
            a_month * 7.0 / 30.0
        )
    );
}

#[test]
fn a_match_in_another_chat_is_opened_there_and_esc_comes_back() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("[F逾期\r").wait_for("said in another session");
    terminal.press("\r").wait_for("Did the selected turn see this?");
    let landed = terminal.wait_without("working…");
    assert_has(&landed, &["沈青 private 30001 › turn", "逾期"]);
    terminal.press(ESC).wait_for("Found in every chat");
    assert_has(&terminal.press(ESC).wait_for("Outline"), &["周末读书会 group 42 › turn 10/11"]);
}

#[test]
fn find_names_the_rule_that_removed_a_phrase_and_its_fix_works() {
    let mut messages = vec![
        user("暗号是青梅"),
        reply("好"),
        user(&"填".repeat(3_000)),
        reply("好"),
        user("查一下"),
    ];
    messages.extend(tool_step(1, "fetch", json!({}), &format!("开头{}结尾", "中".repeat(20_000))));
    messages.extend([reply("好"), user("现在呢"), reply("稍后的话")]);
    let bot = bot_with_rows(json!({"context": {"historyTokens": {"group": 2_500}}}), &messages);
    let found = |phrase: &str, args: &[&str]| {
        bot.json(&[&["find", phrase, "--turn", "last"], args].concat())["matches"][0].clone()
    };
    for (phrase, fate) in
        [("青梅", "outside-window"), ("开头", "sent"), ("结尾", "trimmed"), ("稍后", "later")]
    {
        assert_eq!(found(phrase, &[])["fate"], fate, "{phrase}");
    }
    let fix = found("青梅", &[])["fix"].as_str().unwrap().to_owned();
    assert_eq!(
        found("青梅", &["--budget", fix.split(' ').nth(1).unwrap()])["fate"],
        "sent",
        "{fix}"
    );
}

#[test]
fn json_can_be_short_and_its_errors_are_json() {
    let bot = Bot::sample();
    let shown = bot.json(&["show", "--no-text", "--limit", "2"]);
    assert!(shown["request"].is_null() && shown["omitted"]["blocks"].as_u64() > Some(0));
    assert_eq!(
        (list(&shown["blocks"]).len(), &shown["tokens"]),
        (2, &bot.json(&["show"])["tokens"])
    );
    for args in [&["show", "no-such-turn"][..], &["show", "--budget", "x"], &["find", " "]] {
        assert!(bot.json(args)["error"]["message"].is_string(), "{args:?}");
    }
}
