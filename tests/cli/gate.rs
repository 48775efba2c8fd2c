//! `check` as the gate for private text, and the table for a pull request.

use crate::harness::*;
use serde_json::{Value, json};

const PRIVATE: &str = "## 发版\n<!-- scope: master-private -->\n只有主人能看的发版步骤\n";

/// The exit code, and each finding as `rule severity line`.
fn checked(bot: &Bot, flags: &[&str]) -> (i32, Vec<String>) {
    let args = [&["check"], flags].concat();
    let spell = |found: &Value| {
        format!("{} {} {}", found["rule"], found["severity"], found["line"]).replace('"', "")
    };
    (bot.run(&args).code, list(&bot.json(&args)["findings"]).iter().map(spell).collect())
}

fn agents(text: &str) -> Vec<String> {
    checked(&Bot::with("AGENTS.md", text), &[]).1
}

fn commit(bot: &Bot) {
    for arguments in
        ["init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"]
    {
        assert!(
            std::process::Command::new("git")
                .args(arguments.split(' '))
                .current_dir(bot.root())
                .status()
                .unwrap()
                .success()
        );
    }
}

#[test]
fn a_fence_that_zhin_pairs_otherwise_is_an_error_at_its_line() {
    assert_eq!(
        agents(&format!("## 例\n````md\n```\n````\n{PRIVATE}")),
        ["mispaired-fence error 3"]
    );
    assert_eq!(
        agents(&format!("## 例\n```js\na\n{PRIVATE}```sh\nb\n```\n")),
        ["mispaired-fence error 2"]
    );
    assert_eq!(agents(&format!("## 例\n~~~md\n```\n~~~\n{PRIVATE}")), [""; 0]);
}

#[test]
fn a_credential_is_an_error_only_where_strangers_get_it() {
    let key = format!("sk-{}", "a1B2".repeat(8));
    assert_eq!(agents(&format!("## 接口\n用 {key} 调用")), ["credential-sent error 2"]);
    assert_eq!(agents(&format!("{PRIVATE}用 {key} 调用")), [""; 0]);
    assert_eq!(agents(&format!("## 接口\n用 {key} 调用 <!-- zhin-inspect: allow -->")), [""; 0]);
    assert_eq!(agents("## 接口\napi_key: ${API_KEY}"), [""; 0]);
    assert_eq!(
        agents("## 联系\n电话 13800138000\n地址 192.168.1.20"),
        ["private-detail-sent warning 2", "private-detail-sent warning 3"]
    );
    let bot = Bot::with("TOOLS.md", format!("暗号 芝麻开门七七四九\n{key}"));
    bot.write(".env", "DOOR_SECRET=芝麻开门七七四九");
    assert_eq!(checked(&bot, &[]).1, ["credential-sent error 1", "credential-sent error 2"]);
    let printed = bot.run(&["check"]).out;
    assert!(!printed.contains("芝麻") && !printed.contains(&key), "{printed}");
}

#[test]
fn nothing_is_called_clear_that_was_not_read() {
    for (name, text) in [
        ("zhin.config.yml", "ai: ["),
        ("zhin.config.yml", ""),
        ("zhin.config.yml", "ai: {}\n---\n"),
        ("SOUL.md/x", ""),
    ] {
        let bot = Bot::with("AGENTS.md", "守则");
        bot.write(name, text);
        let run = bot.run(&["check"]);
        assert!(run.code != 0 && !run.out.contains("no problems"), "{name} {text:?}: {}", run.out);
    }
}

#[test]
fn a_section_that_loses_its_scope_fails_against_a_revision() {
    let bot = Bot::with("AGENTS.md", PRIVATE);
    commit(&bot);
    let against = |text: &str| {
        bot.write("AGENTS.md", text);
        checked(&bot, &["--against", "HEAD"])
    };
    assert_eq!(against(&format!("{PRIVATE}## 新\n给所有人")), (0, vec![]));
    for widened in
        [PRIVATE.replace("master-private", "master"), "## 改了名\n只有主人能看的发版步骤\n".into()]
    {
        assert_eq!(against(&widened), (1, vec!["widened-scope error 1".into()]));
    }
}

#[test]
fn sarif_places_each_finding() {
    let run = Bot::with("AGENTS.md", "## 甲\n<!-- scope：master -->")
        .run(&["check", "--format", "sarif"]);
    let log: Value = serde_json::from_str(&run.out).unwrap();
    let result = &log["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        json!([
            run.code,
            log["version"],
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ]),
        json!([1, "2.1.0", "ignored-annotation", "error", "AGENTS.md", 2])
    );
}

#[test]
fn the_table_for_a_pull_request_counts_sections_and_new_skills() {
    let bot = Bot::sample();
    commit(&bot);
    let table = || bot.run(&["scope", "--against", "HEAD", "--format", "markdown"]).out;
    assert_eq!(table().matches("| ±0 |").count(), 8);
    let fixed = |scene: &str| {
        finding(&bot.json(&["check", "--max-fixed", &format!("{scene}=1")]), "over-budget").unwrap()
            ["tokens"]
            .as_u64()
    };
    let before = fixed("group");
    assert!(fixed("master-group") >= before);
    bot.write("skills/tide/SKILL.md", "---\nname: tide\ndescription: 查询潮汐\n---\n正文");
    assert!(fixed("group") > before);
    bot.write("AGENTS.md", bot.read("AGENTS.md") + "\n## 新|规\n<!-- scope: group -->\n不许剧透\n");
    assert_has(&table(), &["skills/tide/SKILL.md › tide (+", "新\\|规 (+"]);
}

#[cfg(unix)]
#[test]
fn a_clean_tree_shows_no_change_with_links_or_converted_line_ends() {
    let bot = Bot::with("docs/rules.md", PRIVATE);
    std::os::unix::fs::symlink("docs/rules.md", bot.root().join("AGENTS.md")).unwrap();
    bot.write(".gitattributes", "TOOLS.md text eol=crlf\n");
    bot.write("TOOLS.md", "## 工具\r\n少用\r\n多想\r\n");
    commit(&bot);
    assert_eq!(
        bot.run(&["scope", "--against", "HEAD", "--format", "markdown"])
            .out
            .matches("| ±0 |  |  |  |")
            .count(),
        8
    );
}
