//! `why --format patch`, applied by git.

use crate::harness::*;
use crate::twin::*;
use serde_json::json;

const SECRET: &str = "k7Qw2zXv9LmB4tRy8PdF";
const SCOPE: &str = "<!-- scope: master-private -->";

/// Its section on deploying has no scope, and its groups' budget is far too large.
fn wasteful() -> Bot {
    let bot = WORLDS[0].live(|_| Settings { budget: 48_000, ..PLAIN }).bot;
    std::fs::remove_file(bot.root().join(CONFIG)).unwrap();
    bot
}

fn patch(bot: &Bot) -> Run {
    bot.run(&priced(&["why", "--format", "patch"]))
}

fn apply(bot: &Bot, patch: &str, folder: &str) {
    bot.write("../fix.patch", patch);
    bot.git(&["-C", folder, "apply", bot.root().join("../fix.patch").to_str().unwrap()]);
}

/// A config before and after, which differ where it has `«before|after»`.
fn sides(template: &str) -> [String; 2] {
    let choice = regex::Regex::new("(?s)«(.*?)\\|(.*?)»").unwrap();
    ["$1", "$2"].map(|side| choice.replace_all(template, side).replace("SECRET", SECRET))
}

#[test]
fn a_patch_changes_only_its_keys_in_every_layout_and_shows_no_secret() {
    let bot = wasteful();
    let agents = bot.read("AGENTS.md");
    let block = "# 机器人\ndatabase:\n  dialect: sqlite\n  filename: ./data/bot.db\nai:\n  providers:\n    p:\n      apiKey: SECRET\n  context:\n    historyTokens:\n      group: «48k|4000»  # 群聊\n      private: 2000\nhttp: {token: SECRET}\n";
    for (name, template) in [
        (CONFIG, block.to_owned()),
        (CONFIG, format!("\u{feff}{}", block.replace('\n', "\r\n"))),
        (CONFIG, "database: {dialect: sqlite, filename: ./data/bot.db}\nai: {context: {historyTokens: {group: «'48k'|4000», private: 2000}}}".into()),
        ("zhin.config.json", "{\n\t\"database\": {\"dialect\": \"sqlite\", \"filename\": \"./data/bot.db\"},\n\t\"http\": {\"token\": \"SECRET\"},\n\t\"ai\": {\"context\": {\"historyTokens\": {\"group\": «48000|4000», \"private\": 2000}}}\n}\n".into()),
        ("zhin.config.toml", "[database]\ndialect = 'sqlite'\nfilename = './data/bot.db'\n\n[ai.context.historyTokens]\ngroup   = «48_000|4000» # 群聊\nprivate = 2000\n[http]\ntoken = 'SECRET'\n".into()),
    ] {
        let [before, after] = sides(&template);
        let (mark, line_end) = if before.contains('\r') { ("\u{feff}", "\r\n") } else { ("", "\n") };
        let as_saved = |text: &str| format!("{mark}{}", text.replace('\n', line_end));
        bot.write(name, before);
        bot.write("AGENTS.md", as_saved(&agents));
        let run = patch(&bot);
        assert!(!run.out.contains(SECRET) && run.err.is_empty(), "{}{}", run.err, run.out);
        apply(&bot, &run.out, ".");
        assert_eq!(bot.read(name), after);
        assert_eq!(bot.read("AGENTS.md"), as_saved(&agents.replace("## 部署\n", &format!("## 部署\n{SCOPE}\n"))));
        std::fs::remove_file(bot.root().join(name)).unwrap();
    }
}

#[test]
fn in_a_subfolder_the_patch_applies_plan_prices_it_and_the_next_is_empty() {
    let bot = wasteful();
    Settings { budget: 48_000, ..PLAIN }.write(&bot);
    bot.git(&["init", "-q", ".."]);
    bot.git(&["add", "."]);
    bot.git(&["commit", "-qm", "first"]);
    let fixes = patch(&bot).out;
    for folder in [".", ".."] {
        bot.git(&["checkout", "."]);
        apply(&bot, &fixes, folder);
        assert_has(&bot.read("AGENTS.md"), &[SCOPE]);
    }
    let plan = bot.json(&priced(&["plan"]));
    let edits = list(&plan["edits"])
        .iter()
        .map(|edit| json!([edit["kind"], edit["cost"].as_f64() < Some(0.0)]));
    assert_eq!(Vec::from_iter(edits), [json!(["budget", true]), json!(["file", true])]);
    let next = patch(&bot);
    assert_eq!((next.code, next.out.as_str()), (0, ""));
}

#[test]
fn a_key_on_a_line_with_a_secret_is_left_to_the_user() {
    let bot = wasteful();
    let ai = json!({"providers": {"p": {"apiKey": SECRET}}, "context": {"historyTokens": {"group": 48_000, "private": 2_000}}});
    bot.write(
        CONFIG,
        json!({"database": {"dialect": "sqlite", "filename": "./data/bot.db"}, "ai": ai})
            .to_string(),
    );
    let run = patch(&bot);
    assert_has(&run.err, &["set this by hand", "group: 4000"]);
    assert!(run.out.contains(SCOPE) && !run.out.contains(CONFIG) && !run.err.contains(SECRET));
}

#[test]
fn bad_input_gives_no_patch_and_no_all_clear() {
    let bot = wasteful();
    PLAIN.write(&bot);
    let refused = |run: Run, cause: &str| {
        assert_has(&run.err, &[cause]);
        assert_eq!((run.code, run.out.as_str()), (2, ""));
    };
    refused(
        bot.run(&["why", "--format", "patch", "--since", "2026-10-01", "--until", "2026-10-02"]),
        "no turns",
    );
    refused(bot.run(&priced(&["why", "--format", "patch", "--redact"])), "cannot be redacted");
    bot.write(CONFIG, "ai: [");
    refused(patch(&bot), "zhin.config.yml:");
}
