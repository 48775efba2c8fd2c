//! Advice adds up, is safe for other chats, and can be shared.

use crate::harness::*;
use serde_json::{Value, json};

fn sum(values: impl Iterator<Item = Option<u64>>) -> u64 {
    values.flatten().sum()
}

#[test]
fn no_turn_saves_more_than_it_costs() {
    for bot in [Bot::simulated(), Bot::real("day")] {
        for call in
            list(&bot.json(&["timeline"])["calls"]).iter().filter(|call| call["call"] == 1).take(8)
        {
            let why = bot.json(&["why", call["turn_id"].as_str().unwrap()]);
            let savings =
                || list(&why["findings"]).iter().map(|finding| finding["tokens"].as_u64());
            let together = why["saves_together"].as_u64().unwrap();
            assert!(
                sum(savings()) <= sum(list(&why["call_tokens"]).iter().map(Value::as_u64)),
                "{why:#}"
            );
            assert!(
                (savings().flatten().max().unwrap_or(0)..=sum(savings())).contains(&together),
                "{why:#}"
            );
        }
    }
}

#[test]
fn the_speaking_style_is_never_hidden() {
    let advised = |title: &str| {
        let bot = bot_with_rows(json!({}), &[user("在吗"), reply("在")]);
        bot.write("AGENTS.md", format!("# 守则\n## {title}\n{}", "字".repeat(900)));
        list(&bot.json(&["why"])["findings"])
            .iter()
            .map(|finding| finding["rule"].clone())
            .collect::<Value>()
    };
    assert_eq!(
        ["说话风格", "调试时的语气", "路线", "部署"].map(advised),
        [json!([]), json!([]), json!(["large-section"]), json!(["unscoped-section"])]
    );
}

#[test]
fn a_past_turn_is_judged_as_it_was_sent_and_a_fix_that_is_made_says_so() {
    let bot = Bot::sample();
    let agents = bot.read("AGENTS.md");
    let is_fixed = |args: &[&str]| {
        finding(&bot.json(args), "unscoped-section").map(|found| found["already_fixed"] == true)
    };
    assert_eq!(is_fixed(&["why"]), Some(false));
    bot.replace("AGENTS.md", "## 备份与运维\n", "## 备份与运维\n<!--scope:master-private-->\n");
    assert_eq!(
        [is_fixed(&["why"]), is_fixed(&["why", "--source", "projected"])],
        [Some(true), None]
    );
    assert_has(&bot.run(&["why"]).out, &["as recorded", "your files already have the fix"]);
    bot.write("AGENTS.md", agents.split("## 备份与运维").next().unwrap());
    assert_eq!(is_fixed(&["why"]), Some(true));
}

#[test]
fn a_public_report_keeps_zhins_names_and_no_users_text() {
    let report = Bot::sample().run(&["why", "--format", "markdown", "--redact"]).out;
    assert_has(&report, &["deepseek-v4-flash", "| Call | Estimate |", "load_tool", "AGENTS.md"]);
    assert!(report.is_ascii() || !report.contains(|c| ('一'..='鿿').contains(&c)), "{report}");
    assert!(report.lines().count() < 40, "{report}");
}

#[test]
fn a_long_turn_does_not_hide_the_cause_of_its_size() {
    let bot = Bot::real("day");
    for captures in [&[][..], &["--captures", CAPTURED]] {
        let why = bot.json(&[&["why", "68d6dcb8"], captures].concat());
        assert_eq!(why["findings"][0]["rule"], "repeated-turn-context");
    }
}

#[test]
fn a_row_limit_is_advised_only_if_it_still_remembers_ten_turns() {
    let period = ["why", "--since", "2026-01-01", "--rules", "2026-08"];
    let advised = |turns: usize| {
        let turn = [user(&"长".repeat(1_500)), reply("好")];
        let bot = bot_with_rows(json!({}), &vec![turn; turns].concat());
        let of_turn = bot.json(&["why", "--rules", "2026-08"]);
        let limits = [of_turn, bot.json(&period)].map(|report| {
            finding(&report, "large-history").map(|found| found["suggestion"].clone())
        });
        assert_eq!(limits[0], limits[1]);
        limits[0].clone()
    };
    assert_eq!(advised(8), None);
    assert_eq!(advised(40), Some(json!("ai:\n  sessions:\n    coldStartMaxMessages: 20")));
}

#[test]
fn a_section_that_was_scoped_before_a_restart_is_not_blamed_on_zhin() {
    let bot = Bot::sample();
    bot.replace("AGENTS.md", "## 备份与运维\n", "## 备份与运维\n<!--scope:master-private-->\n");
    bot.set_saved_at("AGENTS.md", 1_700_000_000_000);
    let verified = bot.json(&["verify", "-s", GROUP]);
    assert_has(
        list(&verified["calls"]).last().unwrap()["cause"].as_str().unwrap(),
        &[
            "is not what was sent, and nothing shows a later edit: the bot may have read it before a change",
        ],
    );
}
