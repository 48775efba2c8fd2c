//! Each finding fires where it should, stays silent elsewhere, and keeps its promise.

use crate::harness::*;
use serde_json::{Value, json};

fn why(bot: &Bot) -> Value {
    bot.json(&["why"])
}

fn total(bot: &Bot, call: &str) -> u64 {
    bot.json(&["show", "--source", "projected", "--call", call])["tokens"]["total"]
        .as_u64()
        .unwrap()
}

/// The sample with a plain last turn, or one with tool steps.
fn with_turn(steps: &[[Value; 2]]) -> Bot {
    let bot = Bot::sample();
    bot.append(&[&[user("在吗")], steps.concat().as_slice(), &[reply("在")]].concat());
    bot
}

/// Checks that `rule` is silent in a plain turn and fires after `change`, and returns its finding.
#[track_caller]
fn fires_after(rule: &str, change: impl FnOnce(&Bot)) -> (Bot, Value) {
    let bot = with_turn(&[]);
    assert_eq!(finding(&why(&bot), rule), None);
    change(&bot);
    let report = why(&bot);
    let found = finding(&report, rule).unwrap_or_else(|| panic!("{report:#}")).clone();
    assert!(
        list(&report["findings"]).is_sorted_by(|a, b| a["cost"].as_f64() >= b["cost"].as_f64())
    );
    (bot, found)
}

/// Follows the advice, and checks the saving and that the finding is gone.
#[track_caller]
fn keeps_its_promise(bot: &Bot, rule: &str, call: &str, follow: impl FnOnce(&Value)) {
    let (found, before) = (finding(&why(bot), rule).unwrap().clone(), total(bot, call));
    follow(&found);
    assert_eq!(found["tokens_per_call"], before - total(bot, call));
    assert_eq!(finding(&bot.json(&["why", "--source", "projected"]), rule), None);
}

#[test]
fn the_samples_advice_saves_what_it_promises_until_the_turn_is_healthy() {
    let bot = Bot::sample();
    keeps_its_promise(&bot, "unscoped-section", "3", |found| {
        assert_eq!(
            json!([found["file"], found["line"], found["tokens"]]),
            json!(["AGENTS.md", 26, 3 * found["tokens_per_call"].as_u64().unwrap()])
        );
        bot.replace(
            "AGENTS.md",
            "## 备份与运维\n",
            &format!("## 备份与运维\n{}\n", found["suggestion"].as_str().unwrap()),
        );
    });

    keeps_its_promise(&bot, "long-tool-result", "3", |_| {
        let cut = "UPDATE agent_messages SET payload = json_set(payload, '$.content[0].text', substr(payload ->> '$.content[0].text', 1, 400)) WHERE id = 60";
        bot.db().execute(cut, []).unwrap();
    });
    bot.append(&[user("在吗"), reply("在")]);
    assert_has(&bot.run(&["why"]).out, &["This turn is healthy"]);
}

#[test]
fn a_resident_tool_goes_only_if_no_chat_calls_it() {
    let bot = with_turn(&[]);
    assert_eq!(finding(&why(&bot), "unused-tools"), None);
    bot.db().execute("DELETE FROM agent_messages WHERE session_id LIKE '%:private:%'", []).unwrap();
    keeps_its_promise(&bot, "unused-tools", "1", |found| {
        bot.replace(
            "zhin.config.yml",
            "ai:\n",
            &format!("{}\n", found["suggestion"].as_str().unwrap()),
        )
    });
}

#[test]
fn a_shortened_list_of_tools_is_a_made_fix_in_any_order() {
    let bot = Bot::sample();
    bot.db().execute("DELETE FROM agent_messages WHERE session_id LIKE '%:private:%'", []).unwrap();
    let cause = || {
        let report = bot.json(&["why", "--since", "2026-01-01"]);
        finding(&report, "unused-tools").unwrap_or_else(|| panic!("{report:#}")).clone()
    };
    let advised = cause()["suggestion"].as_str().unwrap().to_owned();
    let names = advised.split(['[', ']']).nth(1).unwrap();
    let reversed = Vec::from_iter(names.rsplit(", ")).join(", ");
    assert_ne!(names, reversed);
    bot.replace("zhin.config.yml", "ai:\n", &format!("{}\n", advised.replace(names, &reversed)));
    assert_eq!(cause()["already_fixed"], true);
}

#[test]
fn a_long_result_counts_in_every_later_call() {
    let steps = [
        tool_step(1, "find_book", json!({}), &"书".repeat(1_400)),
        tool_step(2, "web_fetch", json!({}), "ok"),
    ];
    let (_, found) = fires_after("long-tool-result", |bot| {
        bot.append(&[&[user("查")], steps.concat().as_slice(), &[reply("好")]].concat())
    });
    assert_eq!(json!([found["tokens_per_call"], found["tokens"]]), json!([1_000, 2_000]));
}

#[test]
fn development_tools_in_a_group() {
    let (bot, _) = fires_after("development-tools-in-group", |bot| {
        bot.replace(LAST_DAY, r#""name":"memory_search""#, r#""name":"bash""#)
    });
    assert_eq!(finding(&bot.json(&["why", "-s", "master"]), "development-tools-in-group"), None);
}

#[test]
fn a_tool_that_was_loaded_and_never_called() {
    fires_after("unused-loaded-tools", |bot| {
        bot.append(
            &[
                &[user("查")],
                &tool_step(1, "discover", json!({}), "Found: pick_sticker")[..],
                &[reply("好")],
            ]
            .concat(),
        )
    });
}

#[test]
fn a_large_per_turn_block() {
    let (bot, _) = fires_after("large-per-turn-block", |bot| {
        bot.replace(LAST_DAY, "Speaker: ", &"记".repeat(900))
    });
    keeps_its_promise(&bot, "large-per-turn-block", "1", |_| {
        bot.replace(
            LAST_DAY,
            &format!("{}Otto\\n[/Turn context]", "记".repeat(900)),
            &"记".repeat(385),
        )
    });
}

#[test]
fn one_message_that_dominates_the_history() {
    fires_after("dominant-message", |bot| {
        bot.append(&[user(&"长".repeat(600)), reply("好"), user("在吗")])
    });
}

#[test]
fn a_history_that_is_most_of_the_call() {
    let (bot, _) = fires_after("large-history", |bot| {
        bot.replace("zhin.config.yml", "group: 1k", "group: 20k");
        (0..30).for_each(|_| bot.append(&[user(&"长".repeat(300)), reply("好")]));
    });
    keeps_its_promise(&bot, "large-history", "1", |found| {
        bot.replace(
            "zhin.config.yml",
            "group: 20k",
            found["suggestion"].as_str().unwrap().lines().last().unwrap().trim(),
        )
    });
}

#[test]
fn text_that_is_sent_twice() {
    let rule = "借书要先登记，每人每次最多借两本，十四天内归还，逾期三次暂停借阅一个月，损坏或遗失的书按原价赔偿，或者补回一本同样的书，由管理员核对。\n";
    let add = |bot: &Bot, name: &str| bot.write(name, format!("{rule}{}", bot.read(name)));
    let (bot, found) = fires_after("sent-twice", |bot| {
        ["SOUL.md", "TOOLS.md"].into_iter().for_each(|name| add(bot, name))
    });
    assert_eq!(found["file"], "TOOLS.md");
    keeps_its_promise(&bot, "sent-twice", "1", |_| bot.replace("TOOLS.md", rule, ""));
}

#[test]
fn a_long_skill_description() {
    let skill = "skills/book-notes/SKILL.md";
    let (bot, _) = fires_after("long-skill-description", |bot| {
        bot.replace(skill, "指导成员写读书笔记", &"记".repeat(50))
    });
    keeps_its_promise(&bot, "long-skill-description", "1", |_| {
        bot.replace(skill, &"记".repeat(50), &"记".repeat(20))
    });
}

#[test]
fn a_wordy_output_schema() {
    let description = format!(r#","description":"{}""#, "说".repeat(300));
    let (bot, _) = fires_after("long-output-schema", |bot| {
        bot.replace(
            LAST_DAY,
            r#""body":{"#,
            &format!(r#""body":{{"output_schema":{{"type":"object"{description}}},"#),
        )
    });
    keeps_its_promise(&bot, "long-output-schema", "1", |_| bot.replace(LAST_DAY, &description, ""));
}

/// The tokens of all calls of a turn that has these steps.
fn cost_of_turn(steps: &[[Value; 2]]) -> u64 {
    let bot = with_turn(steps);
    (1..=steps.len() + 1).map(|call| total(&bot, &call.to_string())).sum()
}

#[test]
fn fewer_calls_save_what_the_shorter_turn_would() {
    let named = |names: &str, result: &str| -> Vec<[Value; 2]> {
        let step = |(id, name)| tool_step(id, name, json!({}), &format!("{result} {name}"));
        names.split(' ').enumerate().map(step).collect()
    };
    for (rule, steps, kept, words) in [
        ("load-chain", named("a discover load_tool b", "好"), &[0, 3][..], "load_tool → b"),
        ("spinning", named("grep glob grep glob a", "未找到"), &[0, 4], "4 calls of grep"),
        ("too-many-calls", named("a b c d e f g", "好"), &[0, 1, 2, 3, 4], "8 calls"),
    ] {
        let shorter: Vec<_> = kept.iter().map(|&index| steps[index].clone()).collect();
        assert_eq!(finding(&why(&with_turn(&shorter)), rule), None);
        let found = finding(&why(&with_turn(&steps)), rule).unwrap().clone();
        assert_eq!(found["tokens"], cost_of_turn(&steps) - cost_of_turn(&shorter), "{rule}");
        assert_has(found["message"].as_str().unwrap(), &[words]);
    }
}

#[test]
fn the_cache_that_a_skipped_call_filled_is_paid_for_by_the_next() {
    let billed = |mut reply: Value, [cached, written]: [u64; 2]| {
        let input = cached + written;
        reply["model"] = "claude-sonnet-4-5".into();
        reply["usage"] =
            json!({"input": input, "cacheRead": cached, "cacheWrite": written, "output": 20});
        reply
    };
    let [load, loaded] = tool_step(1, "load_tool", json!({}), "好");
    let [call, result] = tool_step(2, "weather", json!({}), "晴");
    let bot = bot_with_rows(
        provider("anthropic", "claude-sonnet-4-5"),
        &[
            user("天气"),
            billed(load, [0, 20_000]),
            loaded,
            billed(call, [20_000, 20]),
            result,
            billed(reply("晴"), [20_020, 20]),
        ],
    );
    // Without the first call, the second writes the 20,000 tokens and does not read them. So one
    // read goes, at $0.30 a million, and 20 tokens of output at $15; the first call's $0.075 does not.
    let saved = finding(&why(&bot), "load-chain").unwrap()["cost"].as_f64().unwrap();
    assert!((saved - 0.0063).abs() < 0.0002, "{saved}");
}

#[test]
fn spinning_follows_zhins_rule() {
    let reason = |steps: [(&str, &str, &str); 3]| {
        let steps: Vec<_> = steps
            .iter()
            .enumerate()
            .map(|(id, (name, path, result))| tool_step(id, name, json!({"path": path}), result))
            .collect();
        finding(&why(&with_turn(&steps)), "spinning")
            .map(|found| found["message"].as_str().unwrap().rsplit('(').next().unwrap().to_owned())
    };
    assert_eq!(
        reason([("grep", "a", "No matches"), ("glob", "b", ""), ("list_dir", "c", "未找到文件")])
            .unwrap(),
        "no_matches)"
    );
    assert_eq!(
        reason([("t", "a", "x"), ("t", "b", "x"), ("t", "c", "x\n\n[Harness note] stop")]).unwrap(),
        "identical_results)"
    );
    assert_eq!(
        reason([("read_file", "a", "1"), ("read_file", "a", "2"), ("read_file", "a", "3")])
            .unwrap(),
        "repeated_read)"
    );
    assert_eq!(reason([("grep", "a", ""), ("read_file", "a", ""), ("grep", "a", "")]), None);
    assert_eq!(reason([("grep", "a", "1"), ("grep", "a", "2"), ("grep", "a", "3")]), None);
}

#[test]
fn too_many_calls_says_whether_zhin_capped_them() {
    let steps: Vec<_> =
        (0..6).map(|id| tool_step(id, &format!("t{id}"), json!({}), "ok")).collect();
    assert_eq!(finding(&why(&with_turn(&steps[..5])), "too-many-calls"), None);
    let bot = Bot::sample();
    let mut opening = user("查");
    opening["cause"] = json!({"turnId": "long"});
    bot.append(&[&[opening], steps.concat().as_slice(), &[reply("好")]].concat());
    let message =
        || finding(&why(&bot), "too-many-calls").unwrap()["message"].as_str().unwrap().to_owned();
    assert_has(&message(), &["7 calls", "at most 6", "unknown"]);
    for (detail, verdict) in [("7", "did not cap"), ("7/16", "capped it at 16")] {
        let trace = json!({"turn_id": "long", "session_key": GROUP, "origin": {"kind": "im", "scope": "group"}, "timeline": [{"kind": "iteration", "detail": detail}]});
        bot.write("data/agent-traces/2026-11-20.jsonl", trace.to_string());
        assert_has(&message(), &[verdict]);
    }
}

#[test]
fn a_prefix_that_differs_between_sessions_of_a_scene() {
    let bot = Bot::sample();
    let last = bot
        .read(LAST_DAY)
        .trim()
        .lines()
        .last()
        .unwrap()
        .replace(GROUP, "demo:bot1:group:43")
        .replace("7b297d0b", "00000000");
    let peer = |line: String| {
        let mut trace: Value = serde_json::from_str(&line).unwrap();
        trace["requests"].as_array_mut().unwrap().truncate(1);
        bot.write("data/agent-traces/2026-11-20.jsonl", trace.to_string());
        finding(&why(&bot), "unstable-prefix").map(|found| found["message"].to_string())
    };
    assert_eq!(peer(last.clone()), None);
    assert_has(
        &peer(last.replace("a helper who", "a HELPER who")).unwrap(),
        &["周末读书会 group 43", "§1_persona"],
    );
}

#[test]
fn the_ledger_matches_turning_rules_off() {
    let bot = Bot::sample();
    let ledger = &why(&bot)["ledger"];
    let without = |rules: &str| {
        bot.json(&["show", "--call", "3", "--without", rules])["tokens"]["total"].as_u64().unwrap()
    };
    assert_eq!(
        json!([ledger["stored"], ledger["sent"]]),
        json!([without("scope,strip,trim,window"), total(&bot, "3")])
    );
    assert_eq!(ledger["removed"]["trim"], without("trim") - total(&bot, "3"));
    assert!(
        ledger["removed"].as_object().unwrap().values().all(|removed| removed.as_i64() > Some(0))
    );
}

#[test]
fn usage_keeps_zhins_figures_and_notes_what_they_hide() {
    let bot = Bot::sample();
    bot.write("data/agent-traces/copy.jsonl", bot.read(LAST_DAY).trim().lines().last().unwrap());
    let run = bot.run(&["usage", "report", "--since", "2026-11-01", "--json"]);
    assert_has(&run.err, &["1 call of nested sub-agents", "duplicate turns"]);
    assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["days"][2]["turns"], 5);
    assert_eq!(
        [["--days", "0"], ["--tz", "Mars"], ["--since", "soon"]]
            .map(|[flag, value]| bot.run(&["usage", flag, value]).code),
        [1; 3]
    );
}

#[test]
fn a_turn_that_only_a_trace_knows_has_the_same_saving() {
    let bot = Bot::simulated();
    let saving = |args: &[&str]| {
        let report = bot.json(&[&["why", "7e0844e6"], args].concat());
        (report["source"].clone(), finding(&report, "load-chain").unwrap()["tokens"].clone())
    };
    let (stored, traced) = (saving(&["--source", "projected"]), saving(&["--db", "absent.db"]));
    assert_eq!([&stored.0, &traced.0], ["projected", "recorded"]);
    assert_eq!(saving(&[]), traced);
    // Zhin counts a per-turn block before the bridge adds its newlines.
    assert!(stored.1.as_u64().unwrap().abs_diff(traced.1.as_u64().unwrap()) <= 4);
}
