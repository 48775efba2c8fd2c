//! Whole outputs and screens of the sample. They show stability only, not exactness.
//!
//! After a deliberate change, `INSTA_UPDATE=always cargo test snapshots` writes them again.

use crate::harness::*;
use crate::traces::{Call, START, trace, write_traces};
use serde_json::json;

const WEEK: &str = "--since 2026-11-13 --until 2026-11-20";

fn transcript(bot: &Bot, commands: &[&str]) -> String {
    let mut text = String::new();
    for command in commands {
        let run = bot.run(&Vec::from_iter(command.replace("WEEK", WEEK).split(' ')));
        text += &format!("$ {command} (exit {})\n{}{}\n", run.code, run.err, run.out);
    }
    text.replace(bot.root().to_str().unwrap(), "<root>")
}

#[test]
fn help() {
    let bot = Bot::empty();
    let listing = bot.run(&["--help"]).out;
    let lines = listing.lines().skip_while(|line| *line != "Commands:").skip(1);
    let lines = lines.take_while(|line| !line.is_empty());
    let names = Vec::from_iter(lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()));
    assert!(names.contains(&"plan"));
    for language in ["en", "zh"] {
        let commands =
            names.iter().filter(|name| !["", "help"].contains(name)).map(|name| format!("{name} "));
        let commands = [String::new()].into_iter().chain(commands);
        let commands =
            Vec::from_iter(commands.map(|name| format!("{name}--lang {language} --help")));
        let commands = Vec::from_iter(commands.iter().map(String::as_str));
        insta::assert_snapshot!(format!("help-{language}"), transcript(&bot, &commands));
    }
}

#[test]
fn text() {
    let bot = Bot::sample();
    for (name, commands) in [
        ("show", &["show"][..]),
        ("sessions", &["sessions", "sessions --redact"]),
        ("why", &["why", "why --lang zh"]),
        ("why-period", &["why WEEK"]),
        ("overview", &["overview WEEK", "overview WEEK --lang zh"]),
        ("diff", &["diff"]),
        ("timeline", &["timeline"]),
        ("replay", &["replay", "replay --all"]),
        ("find", &["find 灯塔", "find 灯塔 --turn last"]),
        ("verify", &["verify"]),
        ("plan", &["plan WEEK --budget group=500", "plan WEEK --model deepseek-v4-pro --lang zh"]),
        ("usage", &["usage --since 2026-11-01"]),
        ("scope", &["scope"]),
    ] {
        insta::assert_snapshot!(name, transcript(&bot, commands));
    }
    insta::assert_snapshot!("check", transcript(&Bot::copy_of("samples/faulty"), &["check"]));
}

/// Its second turn is recorded.
fn bot_of_two_turns() -> Bot {
    let mut rows = [user("message 0"), reply("message 1"), user("message 2"), reply("好")];
    for (row, time) in rows.iter_mut().zip(START - 2..) {
        row["timestamp"] = time.into();
    }
    rows[1]["usage"] = json!({"input": 30, "output": 5});
    rows[2]["cause"] = json!({"turnId": "second"});
    rows.iter_mut().step_by(2).for_each(|row| _ = row.as_object_mut().unwrap().remove("actor"));
    let bot = bot_with_rows(provider("deepseek", "deepseek-v4-flash"), &rows);
    let usage = json!({"prompt_tokens": 40, "completion_tokens": 5, "cache_read_tokens": 16});
    let call = Call {
        system: "## AGENTS.md\n# 守则\n说短话。".into(),
        usage,
        ..Call::new("deepseek-v4-flash", 3, 0)
    };
    write_traces(&bot, &[trace("second", GROUP, 0, &[call])]);
    bot.write("AGENTS.md", "# 守则\n说短话。\n");
    bot.set_saved_at("AGENTS.md", 0);
    bot
}

#[test]
fn json() {
    let bot = bot_of_two_turns();
    let day = "--since 2026-11-06 --until 2026-11-07";
    for (name, command) in [
        ("show", "show".to_owned()),
        ("sessions", "sessions".into()),
        ("why", "why --limit 1".into()),
        ("why-period", format!("why {day}")),
        ("overview", format!("overview {day}")),
        ("diff", "diff --limit 2".into()),
        ("timeline", "timeline".into()),
        ("replay", "replay --limit 1".into()),
        ("replay-all", "replay --all --limit 1".into()),
        ("find", "find message".into()),
        ("verify", "verify".into()),
        ("plan", format!("plan {day} --budget group=5")),
        ("usage", format!("usage {day}")),
        ("scope", "scope --limit 1".into()),
        ("check", "check --limit 1".into()),
    ] {
        let text = transcript(&bot, &[&format!("{command} --json")]);
        insta::assert_snapshot!(format!("json-{name}"), text);
    }
    insta::assert_snapshot!("show-wire", transcript(&bot, &["show --format wire"]));
    insta::assert_snapshot!("show-html", transcript(&bot, &["show --format html"]));
}
