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
