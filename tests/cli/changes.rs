//! What `overview` says has changed, and its limits.

use crate::harness::*;
use crate::twin::*;
use serde_json::{Value, json};

type Change = fn(&mut Settings);
const CHANGES: [(&str, Change); 5] = [
    ("budget", |settings| settings.budget = 1_000),
    ("file", |settings| settings.has_menu = true),
    ("model", |settings| settings.model = "large-1"),
    ("file", |settings| settings.is_scoped = true),
    ("budget", |settings| settings.budget = 4_000),
];

/// Each change holds from its day on.
fn with_changes(world: World, changes: &[(i64, Change)]) -> Twin {
    world.live(|day| {
        let mut settings = PLAIN;
        changes
            .iter()
            .filter(|(from, _)| day >= *from)
            .for_each(|(_, change)| change(&mut settings));
        settings
    })
}

fn kinds(overview: &Value) -> Value {
    list(&overview["events"]).iter().map(|event| event["kind"].clone()).collect()
}

#[test]
fn each_event_is_dated_and_priced_within_5_percent_of_a_twin() {
    for world in WORLDS {
        let steady = with_changes(world, &[]);
        assert_eq!(kinds(&steady.bot.json(&priced(&["overview"]))), json!([]));
        for (kind, change) in CHANGES {
            let Twin { bot, cost } = with_changes(world, &[(5, change)]);
            let overview = bot.json(&priced(&["overview"]));
            assert_eq!(kinds(&overview), json!([kind]));
            let event = &overview["events"][0];
            assert_within_5_percent(&event["cost"], cost - steady.cost, &event.to_string());
            assert_eq!((event["time"].as_i64().unwrap() - FIRST_DAY) / DAY, 5, "{event}");
        }
    }
}

#[test]
fn each_of_several_events_has_the_effect_that_leaving_it_out_would_show() {
    let changes = [(4, CHANGES[0].1), (5, CHANGES[1].1), (6, CHANGES[2].1)];
    let Twin { bot, cost } = with_changes(WORLDS[0], &changes);
    let overview = bot.json(&priced(&["overview"]));
    assert_eq!(kinds(&overview), json!(["budget", "file", "model"]));
    for (place, event) in list(&overview["events"]).iter().enumerate() {
        let others = [&changes[..place], &changes[place + 1..]].concat();
        let truth = cost - with_changes(WORLDS[0], &others).cost;
        assert_within_5_percent(&event["cost"], truth, &event.to_string());
    }
    let parts = overview["change"].as_object().unwrap().values().flat_map(Value::as_f64);
    let [now, then] = ["total", "previous"].map(|half| overview[half]["cost"].as_f64().unwrap());
    assert!((parts.sum::<f64>() - (now - then)).abs() < 1e-6);
    let digest = bot.run(&priced(&["overview", "--format", "markdown", "--max-cost", "1"]));
    insta::assert_snapshot!("digest", digest.out);
}

#[test]
fn a_real_bots_edit_is_its_only_event() {
    let bot = Bot::real("day");
    let overview = bot.json(&["overview", "--since", "2026-01-01", "--captures", CAPTURED]);
    assert_eq!(kinds(&overview), json!(["file"]));
    assert!(
        overview["events"][0]["time"].as_i64()
            > bot.real_facts()["agents_md_edit"]["time"].as_i64()
    );
}

#[test]
fn a_limit_that_is_passed_exits_1_and_names_the_chat_or_turn() {
    let Twin { bot, cost } = with_changes(WORLDS[0], &[(4, CHANGES[2].1)]);
    let outcome = |flag: &str, limit: &str| {
        let run = bot.run(&priced(&["overview", "--json", flag, limit]));
        let alert = &serde_json::from_str::<Value>(&run.out).unwrap()["alerts"][0];
        json!([run.code, alert["rule"], alert["chat"].is_string(), alert["turn_id"].is_string()])
    };
    for (flag, passed, kept, is_of_a_turn) in [
        ("--max-cost", &*format!("{:.2}", cost - 0.01), &*format!("{:.2}", cost + 0.01), false),
        ("--max-rise", "50%", "900%", false),
        ("--max-rise", "1", "9000", false),
        ("--max-call-tokens", "2k", "9k", true),
    ] {
        assert_eq!(outcome(flag, passed), json!([1, flag[2..], true, is_of_a_turn]));
        assert_eq!(outcome(flag, kept), json!([0, null, false, false]));
    }
    let calls = |limit| {
        Bot::real("day").run(&["overview", "--since", "2026-01-01", "--max-turn-calls", limit])
    };
    assert_eq!(calls("14").code, 0);
    assert_has(&calls("13").out, &["made 14 calls"]);
}

#[test]
fn a_limit_that_cannot_be_judged_exits_2() {
    let Twin { bot, .. } = with_changes(WORLDS[0], &[]);
    let refused = |args: &[&str], cause: &str| {
        let run = bot.run(&[&["overview"], args].concat());
        assert_has(&run.err, &[cause]);
        assert_eq!(run.code, 2, "{args:?}");
    };
    for limit in ["--max-cost", "--max-rise", "--max-turn-calls", "--max-call-tokens"] {
        refused(&["--since", "2026-10-01", "--until", "2026-10-02", limit, "9000"], "no calls");
    }
    for limit in ["--max-cost", "--max-rise"] {
        refused(&[&PERIOD[..], &[limit, "9000"]].concat(), "small-1 has no price");
    }
    bot.write(CONFIG, "ai: [");
    refused(&priced(&["--max-cost", "9000"]), "zhin.config.yml:");
}

#[test]
fn a_fix_that_saves_more_than_its_cause_cost_says_why() {
    let remarks = |sent_from_day: i64| {
        let twin = WORLDS[1].live(|day| Settings { is_scoped: day < sent_from_day, ..PLAIN });
        let out = twin.bot.run(&priced(&["why"])).out;
        assert_has(&out, &["unscoped-section", "it would save"]);
        let remarks = out.lines().map(str::trim).filter(|line| line.starts_with("That is more"));
        Vec::from_iter(remarks.map(str::to_owned))
    };
    assert_eq!(
        remarks(6),
        [
            "That is more than it cost: the section was added during the period, and the trial has it from the start."
        ]
    );
    assert_eq!(remarks(0), [""; 0]);
}
