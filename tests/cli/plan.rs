//! `plan` against twins and real bots, with bad input, and from a baseline.

use crate::harness::*;
use crate::twin::*;
use serde_json::{Value, json};

const EDITS: [(&str, Settings); 8] = [
    ("budget", Settings { budget: 1_000, ..PLAIN }),
    ("budget", Settings { budget: 6_000, ..PLAIN }),
    ("limit", Settings { row_limit: 11, ..PLAIN }),
    ("file", Settings { has_menu: true, ..PLAIN }),
    ("file", Settings { is_scoped: true, ..PLAIN }),
    ("skill", Settings { has_more_skills: true, ..PLAIN }),
    ("model", Settings { model: "large-1", ..PLAIN }),
    ("model", Settings { budget: 1_000, is_scoped: true, model: "large-1", ..PLAIN }),
];
const SINCE_2026: [&str; 3] = ["plan", "--since", "2026-01-01"];

fn committed(world: World) -> Twin {
    let twin = world.live(|_| PLAIN);
    twin.bot.commit();
    twin
}

fn column(list_of: &Value, field: &str) -> Value {
    list(list_of).iter().map(|each| each[field].clone()).collect()
}

#[test]
fn each_kind_of_edit_is_priced_within_5_percent_of_a_twin() {
    for world in WORLDS {
        let Twin { bot, cost } = committed(world);
        for (kind, edited) in EDITS {
            edited.write(&bot);
            let plan = bot.json(&priced(&["plan"]));
            let truth = world.live(|_| edited).cost - cost;
            assert_within_5_percent(&plan["change"]["cost"], truth, kind);
            assert_eq!(plan["edits"][0]["kind"], kind);
            assert!((plan["billed"]["cost"].as_f64().unwrap() - cost).abs() < 1e-6);
        }
    }
}

#[test]
fn a_store_without_recordings_is_enough() {
    let Twin { bot, cost } = committed(WORLDS[0]);
    std::fs::remove_dir_all(bot.root().join("data/agent-traces")).unwrap();
    for (kind, edited) in [EDITS[0], EDITS[6]] {
        edited.write(&bot);
        let truth = WORLDS[0].live(|_| edited).cost - cost;

        assert_within_5_percent(&bot.json(&priced(&["plan"]))["change"]["cost"], truth, kind);
    }
}

#[test]
fn a_baseline_prices_as_the_store_does_and_holds_no_text_name_or_id() {
    let Twin { bot, .. } = committed(WORLDS[0]);
    bot.run(&["check", "--write-baseline", "../baseline.json"]);
    let saved = bot.read("../baseline.json");
    assert!(saved.is_ascii() && !saved.contains("demo") && !saved.contains("turn0"));
    assert!(
        CHATS
            .iter()
            .all(|(_, id)| !saved.contains(&format!("\"{id}"))
                && !saved.contains(&format!("{id}\"")))
    );
    for (kind, edited) in EDITS {
        edited.write(&bot);
        let week = ["--since", "2026-11-02", "--until", "2026-11-09", "--prices", "../prices.toml"];
        let from_store = bot.json(&[&["plan"], &week[..]].concat())["change"]["per_month"].as_f64();
        let moved = [bot.root().join("data"), bot.root().join("../data")];
        std::fs::rename(&moved[0], &moved[1]).unwrap();
        let plan =
            bot.json(&["plan", "--baseline", "../baseline.json", "--prices", "../prices.toml"]);
        std::fs::rename(&moved[1], &moved[0]).unwrap();
        assert_within_5_percent(&plan["change"]["per_month"], from_store.unwrap(), kind);
    }
}

#[test]
fn a_baseline_that_cannot_price_an_edit_passes_no_limit() {
    let Twin { bot, .. } = committed(WORLDS[0]);
    bot.run(&["check", "--write-baseline", "../baseline.json"]);
    let saved = bot.read("../baseline.json");
    let refusal = |baseline: &str| {
        bot.write("../baseline.json", baseline);
        let run = bot.run(&[
            "plan",
            "--baseline",
            "../baseline.json",
            "--prices",
            "../prices.toml",
            "--max-rise",
            "10%",
        ]);
        assert_eq!(run.code, 2, "{}", run.out);
        run.err
    };
    assert_has(&refusal(&saved.replace("\"models\":[\"small-1\"]", "\"models\":[]")), &["damaged"]);
    assert_has(
        &refusal(&saved.replacen("\"version\": 2", "\"version\": 3", 1)),
        &["later release"],
    );
    let mut first: Value = serde_json::from_str(&saved).unwrap();
    first["version"] = json!(1);
    first.as_object_mut().unwrap().remove("traffic");
    assert_has(&refusal(&first.to_string()), &["holds no turns"]);
    assert_eq!(bot.run(&["check", "--baseline", "../baseline.json", "--max-fixed", "9k"]).code, 0);
    bot.replace(CONFIG, "ai:\n", "ai:\n  agent: {deferredTools: {alwaysLoadedTools: [weather]}}\n");
    assert_has(&refusal(&saved), &["cannot price: resident tools"]);
}

#[test]
fn the_report_says_what_is_lost_and_a_limit_sets_the_exit_code() {
    let Twin { bot, .. } = committed(WORLDS[0]);
    Settings { budget: 1_000, is_scoped: true, ..PLAIN }.write(&bot);
    let plan = bot.json(&priced(&["plan"]));
    let groups = list(&plan["scenes"]).iter().find(|scene| scene["scene"] == "group").unwrap();
    assert_eq!(column(&groups["loses"], "title"), json!(["AGENTS.md › 部署"]));
    assert!(
        groups["turns_remembered"]["after"].as_u64()
            < groups["turns_remembered"]["before"].as_u64()
    );
    insta::assert_snapshot!(
        "markdown",
        bot.run(&priced(&["plan", "--format", "markdown", "--max-rise", "0%"])).out
    );

    Settings { model: "large-1", ..PLAIN }.write(&bot);
    let code = |limit: &str| bot.run(&priced(&["plan", "--max-rise", limit])).code;
    assert_eq!(["10%", "900%", "1", "9000"].map(code), [1, 0, 1, 0]);
}

#[test]
fn the_prices_for_some_chats_add_up_to_that_for_all() {
    let Twin { bot, .. } = committed(WORLDS[1]);
    Settings { is_scoped: true, budget: 1_000, ..PLAIN }.write(&bot);
    let change = |args: &[&str]| bot.json(&priced(args))["change"]["cost"].as_f64().unwrap();
    let parts: f64 = CHATS.iter().map(|(_, id)| change(&["plan", "-s", id])).sum();
    let whole = change(&["plan"]);
    assert!(whole < 0.0 && (parts / whole - 1.0).abs() < 1e-9, "{parts} {whole}");
}

#[test]
fn with_no_price_the_error_is_that_of_the_input_tokens() {
    let bot = Bot::real("day");
    bot.commit();
    let args = [&SINCE_2026[..], &["--captures", CAPTURED]].concat();
    bot.replace("zhin.config.yml", "\nai:\n", "\nai:\n  sessions: {coldStartMaxMessages: 8}\n");
    // The input is halved, which is beyond doubt however badly the cache's hits were foretold.
    assert_has(&bot.run(&args).out, &["tokens less a month (±"]);
}

#[test]
fn memory_that_is_gained_is_said_under_the_edits_that_gain_it() {
    let ai = |rows: usize, budget: usize| json!({"sessions": {"coldStartMaxMessages": rows}, "context": {"historyTokens": {"group": budget}}});
    let messages = vec![[user(&"问".repeat(200)), reply("好")]; 21].concat();
    let remarks = |before: Value| {
        let bot = bot_with_rows(ai(80, 24_000), &messages);
        let config = json!({"database": {"dialect": "sqlite"}, "ai": before});
        bot.write("../before/zhin.config.yml", config.to_string());
        let out = bot.run(&[&SINCE_2026[..], &["--against", "../before"]].concat()).out;
        let lines: Vec<&str> = out.lines().collect();
        let remarks = lines.windows(2).filter(|pair| pair[1].starts_with("  groups remember"));
        Vec::from_iter(remarks.map(|pair| pair[0].split(' ').next().unwrap().to_owned() + pair[1]))
    };
    // The middle one of 21 turns has 10 before it.
    assert_eq!(remarks(ai(4, 24_000)), ["coldStartMaxMessages  groups remember 10 turns, not 2"]);
    assert_eq!(remarks(ai(4, 600)), ["together  groups remember 10 turns, not 2"]);
}

#[test]
fn bad_input_is_named_and_neither_reads_as_no_change_nor_passes_a_limit() {
    let Twin { bot, .. } = committed(WORLDS[0]);
    let refused = |args: &[&str], cause: &str| {
        let run = bot.run(&[args, &["--max-rise", "10%"]].concat());
        assert_has(&run.err, &[cause]);
        assert!(
            run.code == 2 && !run.out.contains("Nothing") && !run.out.contains('✓'),
            "{}",
            run.out
        );
    };
    refused(&priced(&["plan", "--against", "no-such"]), "no revision \"no-such\"");
    refused(&priced(&["plan", "--model", "unheard-of"]), "unheard-of has no price");
    refused(
        &["plan", "--since", "2026-10-01", "--until", "2026-10-08"],
        "no turns from 2026-10-01",
    );
    bot.write(CONFIG, "ai: [");
    refused(&priced(&["plan"]), "zhin.config.yml:");
    bot.commit();
    PLAIN.write(&bot);
    refused(&priced(&["plan"]), "HEAD:zhin.config.yml:");
    std::fs::rename(bot.root().join(".git"), bot.root().join("git")).unwrap();
    refused(&priced(&["plan"]), "No commit holds this workspace");
}

#[test]
fn a_key_that_cannot_be_priced_is_named() {
    let Twin { bot, .. } = committed(WORLDS[0]);
    let outcome = |lines: &str| {
        PLAIN.write(&bot);
        bot.replace(CONFIG, "ai:\n", lines);
        let run = bot.run(&priced(&["plan", "--max-rise", "10%", "--json"]));
        json!([serde_json::from_str::<Value>(&run.out).unwrap()["unpriced_keys"], run.code])
    };
    assert_eq!(outcome("# a comment\nai:\n"), json!([[], 0]));
    assert_eq!(outcome("http: {port: 1}\nai:\n"), json!([["http.port"], 0]));
    assert_eq!(
        outcome("ai:\n  agent: {thinkingLevel: high, compaction: {auto: false}}\n"),
        json!([["ai.agent.compaction.auto", "ai.agent.thinkingLevel"], 2])
    );
    assert!(
        bot.run(&priced(&["plan"])).out.starts_with("Your edits of the config cannot be priced.")
    );
}

#[test]
fn a_move_to_another_provider_is_priced_there() {
    let bot = Bot::sample();
    bot.commit();
    let config = bot.read(CONFIG);
    let home =
        config.replace("sdk: deepseek", "sdk: ollama").replace("deepseek-v4-flash", "qwen3:8b");
    bot.write(CONFIG, home);
    bot.commit();
    bot.write(CONFIG, config);
    let plan = bot.json(&SINCE_2026);
    assert!(
        plan["before"]["cost"].is_null() && plan["after"]["cost"].as_f64() > Some(0.0),
        "{plan:#}"
    );
    let limited = bot.run(&[&SINCE_2026[..], &["--max-rise", "10%"]].concat());
    assert_eq!(limited.code, 2);
    assert_has(&limited.err, &["not charged by the token"]);
}

#[test]
fn an_added_section_is_priced_on_every_release_and_kind_of_recording() {
    let captures = ["--captures", CAPTURED];
    for (bot, flags) in [
        (Bot::simulated(), &[][..]),
        (Bot::simulated(), &["--db", "none.db"]),
        (Bot::newest(), &[]),
        (Bot::real("day"), &[]),
        (Bot::real("anthropic"), &captures),
        (Bot::real("more/tasks"), &captures),
        (Bot::real("more/nodb"), &captures),
    ] {
        bot.commit();
        let args = [&SINCE_2026, flags].concat();
        let unchanged = bot.json(&args);
        assert_eq!((&unchanged["before"], &unchanged["edits"]), (&unchanged["after"], &json!([])));
        bot.write("SOUL.md", format!("{}\n# 菜单\n{}\n", bot.read("SOUL.md"), "菜".repeat(200)));
        let plan = bot.json(&args);
        assert_eq!(column(&plan["edits"], "kind"), json!(["file"]), "{flags:?}");
        let least = 25 * plan["billed"]["turns"].as_i64().unwrap();
        assert!(plan["change"]["tokens"].as_i64() > Some(least), "{flags:?}: {plan:#}");
    }
}

#[test]
fn an_edit_of_a_file_that_the_release_does_not_read_says_so() {
    let bot = Bot::newest();
    bot.commit();
    bot.write("AGENTS.md", "# 菜单\n");
    let plan = bot.json(&SINCE_2026);
    assert_eq!(plan["change"]["tokens"], 0);
    assert!(list(&plan["unjudged"]).contains(&json!("This release does not read AGENTS.md.")));
}

#[test]
fn an_upgrade_is_priced_as_one_edit() {
    let plan = Bot::real("day")
        .json(&[&SINCE_2026[..], &["--rules", "adr-0043", "--captures", CAPTURED]].concat());
    assert_eq!(column(&plan["edits"], "kind"), json!(["release"]));
    assert!(plan["change"]["tokens"].as_i64() < Some(0));
}

#[test]
fn the_real_bots_earlier_file_gives_the_bootstrap_that_was_sent_then() {
    let bot = Bot::real("day");
    let (today, earlier) = (bot.read("AGENTS.md"), bot.read("AGENTS.before.md"));
    bot.write("AGENTS.md", &earlier);
    bot.commit();
    let first_turn = bot.real_facts()["calls"][0]["turn_id"].clone();
    let shown = bot.json(&["show", first_turn.as_str().unwrap(), "--source", "projected"]);
    let sent: Value =
        serde_json::from_str(bot.real_captures()[0]["body"].as_str().unwrap()).unwrap();
    let bootstrap = shown["bootstrap"]["text"].as_str().unwrap();
    assert!(bootstrap.contains(earlier.trim()));
    assert_has(sent["messages"][0]["content"].as_str().unwrap(), &[bootstrap]);

    // This release stores the file with every message too, so a call pays for an edit many times.
    bot.write("AGENTS.md", format!("{earlier}{}", "菜".repeat(100)));
    let plan = bot.json(&[&SINCE_2026[..], &["--captures", CAPTURED]].concat());
    let a_call =
        plan["change"]["tokens"].as_i64().unwrap() / plan["billed"]["calls"].as_i64().unwrap();
    assert!(a_call > 300, "{a_call}");
    bot.write("AGENTS.md", today);
    assert_eq!(bot.json(&SINCE_2026)["edits"][0]["file"], "AGENTS.md");
}
