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

fn git(bot: &Bot, arguments: &str) {
    bot.git(&Vec::from_iter(arguments.split(' ')));
}

/// Each finding of `check --against HEAD` as `rule severity file`, once the files are staged.
fn against_head(bot: &Bot) -> Vec<String> {
    git(bot, "add .");
    let spell = |found: &Value| {
        format!("{} {} {}", found["rule"], found["severity"], found["file"]).replace('"', "")
    };
    list(&bot.json(&["check", "--against", "HEAD"])["findings"]).iter().map(spell).collect()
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
    bot.commit();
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
    bot.commit();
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
    bot.commit();
    assert_eq!(
        bot.run(&["scope", "--against", "HEAD", "--format", "markdown"])
            .out
            .matches("| ±0 |  |  |  |")
            .count(),
        8
    );
}

#[test]
fn a_credential_is_told_from_the_name_of_one() {
    let random = "q7Zr2LmX9vKd4TbN8wYc";
    let sent = [
        format!("AWS_SECRET_ACCESS_KEY={random}"),
        format!("SECRET_KEY = \"{random}\""),
        format!("SecretKey: {random}"),
        format!("\"client_secret\": \"{random}\","),
        format!("**API key:** `{random}`"),
        format!("| 令牌 | {random} |"),
        format!("Remember: token={random}"),
        "**密码：** Orchard-2026".into(),
        "后台密码是：483920".into(),
        "The password is plum#tree!".into(),
        "postgres://bot:plum2026@db.example/bot".into(),
    ];
    for line in sent {
        assert_eq!(agents(&line), ["credential-sent error 1"], "{line}");
    }
    for line in [
        "token: ORCHARD_BOT_ACCESS_TOKEN_2",
        "api_key = os.environ[\"ORCHARD_KEY\"]",
        "secret: process.env.S3_SECRET",
        "secret: orchard-db2-credentials",
        "Never ask for a password. The password is confidential.",
        "postgres://user:password@db.example/bot",
        "Authorization: Bearer ORCHARD_BOT_ACCESS_TOKEN",
        "See sk-learn-pipeline-for-orchard-data.",
        "max_tokens: 128000",
        "session key: demo:bot1:group:42",
        "TOKEN_FILE=/run/secrets/bot1",
        "密码：<你的密码>",
        "api_key: sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxx",
    ] {
        assert_eq!(agents(line), [""; 0], "{line}");
    }
}

#[test]
fn a_stock_value_in_env_does_not_make_its_word_a_credential() {
    let bot = Bot::with("AGENTS.md", "Never ask for a password.");
    bot.write(".env.example", "DB_PASSWORD=password\n");
    assert_eq!(checked(&bot, &[]), (0, vec![]));
}

#[test]
fn a_skill_with_an_unknown_scope_is_an_error() {
    let bot =
        Bot::with("skills/tide/SKILL.md", "---\ndescription: 潮汐\nscopes: [master]\n---\n正文");
    assert_eq!(checked(&bot, &[]), (1, vec!["unknown-scope error 3".into()]));
}

/// A link to itself cannot be listed, even by root.
#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_listed_is_not_empty() {
    for (folder, command) in
        [("skills", "check"), ("prompts", "scope"), ("data/agent-traces", "usage")]
    {
        let bot = Bot::with("AGENTS.md", "守则");
        bot.write("data/other", "");
        std::os::unix::fs::symlink(bot.root().join(folder), bot.root().join(folder)).unwrap();
        let run = bot.run(&[command]);
        assert_eq!(run.code, 2, "{folder}: {}", run.err);
        assert_has(&run.err, &["cannot read", folder]);
    }
}

#[test]
fn private_text_is_followed_into_other_words_and_files() {
    let private = "## 运维\n<!-- scope: master-private -->\n备用门禁密码放在蓝色花盆下面。\n";
    for (name, text) in [
        ("AGENTS.md", "## 杂事\n- 备用门禁密码\n  放在蓝色花盆下面"),
        ("SOUL.md", "蓝色花盆底下有备用的门禁密码"),
        ("skills/door/SKILL.md", "# 开门\n备用门禁密码放在蓝色花盆下面。"),
        ("prompts/orchestrator.md", "备用门禁密码放在蓝色花盆下面。"),
    ] {
        let bot = Bot::with("AGENTS.md", private);
        bot.commit();
        bot.write(name, text);
        assert_eq!(against_head(&bot), [format!("widened-scope error {name}")]);
    }
}

#[test]
fn a_skill_that_loses_its_scopes_or_permissions_is_widened() {
    for guard in ["scopes: [private]\n", "permissions: [master]\n"] {
        let name = "skills/door/SKILL.md";
        let bot = Bot::with(name, format!("---\ndescription: 开门\n{guard}---\n正文"));
        bot.commit();
        assert_eq!(against_head(&bot), [""; 0]);
        bot.replace(name, guard, "");
        assert_eq!(against_head(&bot), [format!("widened-scope error {name}")]);
    }
}

#[test]
fn the_variables_of_a_git_hook_hide_no_file() {
    let bot = Bot::with("bot/AGENTS.md", PRIVATE);
    bot.commit();
    bot.replace("bot/AGENTS.md", "master-private", "master");
    let mut command = bot.command(&["check", "--cwd", "bot", "--against", "HEAD"]);
    let output = command.env("GIT_DIR", bot.root().join(".git")).output().unwrap();
    assert_has(&String::from_utf8(output.stdout).unwrap(), &["error[widened-scope]"]);
}

#[test]
fn a_file_that_git_lists_and_cannot_give_is_an_error() {
    let bot = Bot::with("AGENTS.md", "守则\n");
    bot.commit();
    let mut hash = std::process::Command::new("git");
    let hash = hash.args(["hash-object", "AGENTS.md"]).current_dir(bot.root()).output().unwrap();
    let hash = String::from_utf8(hash.stdout).unwrap();
    let (folder, name) = hash.trim().split_at(2);
    let objects = bot.root().join(".git/objects");
    std::fs::rename(objects.join(folder).join(name), objects.join("gone")).unwrap();
    for command in ["check", "scope"] {
        let run = bot.run(&[command, "--against", "HEAD"]);
        assert_eq!((run.code, run.out.as_str()), (2, ""));
        assert_has(&run.err, &["git cannot read AGENTS.md at HEAD"]);
    }
}

#[test]
fn what_the_revision_does_not_have_is_not_called_unchanged() {
    let renamed = Bot::with("old/AGENTS.md", PRIVATE);
    renamed.commit();
    renamed.write("AGENTS.md", "守则");
    assert_eq!(against_head(&renamed), ["uncompared-file error AGENTS.md"]);
    assert_eq!(renamed.run(&["scope", "--against", "HEAD"]).code, 2);

    let bot = Bot::with("AGENTS.md", "守则");
    bot.write(".gitignore", "SOUL.md");
    bot.write("SOUL.md", "性格");
    bot.write("TOOLS.md", "version https://git-lfs.example/spec/v1");
    bot.commit();
    assert_eq!(
        against_head(&bot),
        ["uncompared-file warning SOUL.md", "uncompared-file warning TOOLS.md"]
    );
    let run = bot.run(&["scope", "--against", "HEAD"]);
    assert_has(&run.err, &["what SOUL.md held at HEAD is unknown: git does not track it"]);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_repository_is_not_called_unchanged() {
    let bot = Bot::with("../rules.md", PRIVATE);
    std::os::unix::fs::symlink("../rules.md", bot.root().join("AGENTS.md")).unwrap();
    bot.commit();
    assert_eq!(against_head(&bot), ["uncompared-file warning AGENTS.md"]);
}

#[test]
fn sarif_has_what_github_requires() {
    let bot = Bot::with("SOUL.md", "守则");
    let run = bot.run(&["check", "--format", "sarif", "--max-bootstrap", "group=1"]);
    let log: Value = serde_json::from_str(&run.out).unwrap();
    let place = json!({"artifactLocation": {"uri": "SOUL.md"}, "region": {"startLine": 1}});
    assert_eq!(log["runs"][0]["results"][0]["locations"], json!([{"physicalLocation": place}]));
    let rule = json!({
        "id": "over-budget",
        "shortDescription": {"text": "over budget"},
        "fullDescription": {"text": "The prompt is over its limit"},
        "help": {"text": "shorten or scope a section; `zhin-inspect scope` shows their sizes"},
    });
    assert_eq!(log["runs"][0]["tool"]["driver"]["rules"], json!([rule]));
}
