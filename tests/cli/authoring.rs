//! `check` and `scope`.

use crate::harness::*;
use serde_json::{Value, json};

/// Each finding as `rule severity line`.
fn findings(bot: &Bot, flags: &[&str]) -> Vec<String> {
    let spell = |finding: &Value| {
        format!("{} {} {}", finding["rule"], finding["severity"], finding["line"]).replace('"', "")
    };
    list(&bot.json(&[&["check"], flags].concat())["findings"]).iter().map(spell).collect()
}

#[track_caller]
fn check(agents: &str, expected: &[&str]) {
    for text in [agents.into(), format!("\u{feff}{}", agents.replace('\n', "\r\n"))] {
        assert_eq!(findings(&Bot::with("AGENTS.md", &text), &[]), expected, "{text}");
    }
}

#[test]
fn unknown_scope() {
    for scope in ["master_private", "owner", "group，private", ""] {
        check(&format!("\n## 甲\n<!-- scope: {scope} -->\n一"), &["unknown-scope error 3"]);
    }
    check("## 甲\n<!-- scope: group, owner -->", &["unknown-scope warning 2"]);
    check("# 甲\n<!-- scope: group -->\n## 乙\n<!-- scope: owner -->", &["unknown-scope error 4"]);
    check("## 甲\n\n<!--SCOPE : Master - Private, channel, -->\n一", &[]);
}

#[test]
fn ignored_annotation() {
    for (text, line, cause) in [
        ("## 甲\n一\n<!-- scope: group -->", 3, "first line"),
        ("## 甲 <!-- scope: group -->\n一", 1, "own line"),
        ("<!-- scope: group -->\n## 甲", 1, "before any heading"),
        ("甲\n===\n<!-- scope: group -->", 3, "setext"),
        ("# 头\n  ## 甲\n<!-- scope: group -->", 3, "indented"),
        ("## 甲\n<!-- scope: group -->\n<!-- scope: master -->", 3, "only the first"),
        ("## 甲\n<!-- scope：group -->", 2, "full-width colon"),
        ("## 甲\n<!--\nscope: group\n-->", 2, "does not recognise"),
    ] {
        check(text, &[&format!("ignored-annotation error {line}")]);
        assert_has(&Bot::with("AGENTS.md", text).run(&["check"]).out, &[cause]);
    }
    check(
        "## 甲\n写 `<!-- scope: group -->` 或 ``<!-- scope: x -->``\n```\n<!-- scope: nope -->\n```\n<!-- scope of the work -->",
        &[],
    );
}

#[test]
fn unreachable_section() {
    check(
        "## 甲\n<!-- scope: group-private -->\n### 乙\n<!-- scope: group -->",
        &["unreachable-section warning 2"],
    );
    check(
        "## 甲\n<!-- scope: group -->\n### 乙\n<!-- scope: private -->",
        &["unreachable-section warning 4"],
    );
    check(
        "## 甲\n<!-- scope: group -->\n### 乙\n<!-- scope: master -->\n## 丙\n<!-- scope: private -->",
        &[],
    );
}

#[test]
fn unclosed_fence() {
    check("## 甲\n```\n~~~\n## 乙", &["unclosed-fence warning 2"]);
    check("## 甲\n```\n# 注释\n```\n## 乙\n~~~\n没有标题", &[]);
}

#[test]
fn lost_to_cap() {
    let bot = Bot::with("AGENTS.md", "长".repeat(11_000));
    bot.write("TOOLS.md", "短".repeat(1_000));
    assert_eq!(findings(&bot, &[]), [""; 0]);
    bot.write("AGENTS.md", format!("## 甲\n<!-- scope: master -->\n{}", "长".repeat(12_000)));
    assert_eq!(findings(&bot, &[]), ["lost-to-cap error 3", "lost-to-cap error 1"]);
    assert_eq!(bot.json(&["scope"])["sections"][1]["scenes"]["group"], "lost");
}

#[test]
fn ignored_file() {
    let utf16: Vec<u8> = "\u{feff}# 甲".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let skill = "---\ndescription: b\n---\nc";
    for (name, bytes, cause) in [
        ("Soul.md", b"x".as_slice(), "letter case"),
        ("SOUL.md", &utf16, "not UTF-8"),
        ("SOUL.md", b"\xc4\xe3\xba\xc3", "not UTF-8"),
        // Big5.
        ("SOUL.md", b"\xa7\x41\xa6\x6e", "the file is not UTF-8,"),
        ("skills/a/skill.md", skill.as_bytes(), "letter case"),
        ("skills/A_a/SKILL.md", skill.as_bytes(), "name is not allowed"),
        ("skills/a/SKILL.md", b"---\nname: z\n---\nc", "its folder is \"a\""),
        ("skills/a/SKILL.md", b"---\nname: a\n---\n", "no text follows"),
        ("skills/a/SKILL.md", b"---\nkeywords: {a: b}\n---\nc", "keywords is not a list"),
        ("skills/a/SKILL.md", b"---\nname: a\ndescription: b: c\n---\n", "not valid YAML"),
    ] {
        let bot = Bot::with("AGENTS.md", "# 甲");
        bot.write("skills/b/SKILL.md", skill.replace('\n', "\r\n"));
        assert_eq!(findings(&bot, &[]), [""; 0]);
        bot.write(name, bytes);
        assert_has(&bot.run(&["check"]).out, &["[ignored-file]", cause]);
        assert_has(&bot.run(&["show"]).err, &[cause]);
    }
}

#[test]
fn clipped_trigger() {
    let with_length = |n: usize, rules: &str| {
        findings(
            &Bot::with(
                "skills/a/SKILL.md",
                format!("---\nname: a\ndescription: {}。其余\n---\n正文", "字".repeat(n)),
            ),
            &["--rules", rules],
        )
    };
    // The name and the separators cost 7 of an entry's 320 units.
    for (longest, rules) in [(40, "adr-0043"), (313, "adr-0068")] {
        assert_eq!(with_length(longest, rules), [""; 0]);
        assert_eq!(with_length(longest + 1, rules), ["clipped-trigger warning 3"]);
    }
}

#[test]
fn bad_budget() {
    let with = |value: &str| {
        findings(
            &Bot::with("zhin.config.yml", format!("ai:\n  context:\n    historyTokens: {value}\n")),
            &[],
        )
    };
    for good in
        ["8000", "'8000'", "1.5K", "0", "{group: 4k, masterPrivate: 0}", "${UNSET_BUDGET:-4k}"]
    {
        assert_eq!(with(good), [""; 0], "{good}");
    }
    for bad in ["8kb", "-1", "true", "8,000", "{master-private: 4k}", "{group: many}"] {
        assert_eq!(with(bad), ["bad-budget warning 3"], "{bad}");
    }
}

#[test]
fn over_budget() {
    let bot = Bot::sample();
    let group = bot.json(&["scope"])["scenes"]["group"]["tokens"].as_u64().unwrap();
    let code = |limit: String| bot.run(&["check", "--max-bootstrap", &limit]).code;
    assert_eq!(
        [format!("group={group}"), format!("group={}", group - 1), group.to_string(), "1k".into()]
            .map(code),
        [0, 1, 1, 0]
    );
}

#[test]
fn a_baseline_stands_in_for_recordings() {
    let bot = Bot::sample();
    let fixed =
        || finding(&bot.json(&["check", "--max-fixed", "group=1"]), "over-budget").unwrap().clone();
    let with_recordings = fixed();
    assert_eq!(bot.run(&["check", "--write-baseline", "sizes.json"]).code, 0);
    assert!(bot.read("sizes.json").is_ascii());
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&bot.read("sizes.json")).unwrap()["version"],
        2
    );
    assert_eq!(
        (
            bot.run(&["check", "--write-baseline", "AGENTS.md"]).code,
            bot.read("AGENTS.md").contains("群规")
        ),
        (2, true)
    );
    std::fs::remove_dir_all(bot.root().join("data")).unwrap();
    assert_has(fixed()["message"].as_str().unwrap(), &["cannot judge"]);
    assert_eq!(bot.run(&["check", "--max-fixed", "100k"]).code, 1);
    assert_eq!(
        bot.run(&["check", "--max-fixed", "100k", "--baseline", "sizes.json", "--strict"]).code,
        0
    );
    assert_eq!(
        bot.json(&["check", "--max-fixed", "group=1", "--baseline", "sizes.json"])["findings"][0],
        with_recordings
    );
    bot.replace("sizes.json", r#""version": 2"#, r#""version": 3"#);
    assert_has(
        &bot.run(&["check", "--baseline", "sizes.json"]).err,
        &["sizes.json", "version is 3"],
    );
}

#[test]
fn a_baseline_of_version_1_still_opens() {
    let bot = Bot::with("AGENTS.md", "守则");
    bot.write("sizes.json", include_str!("../data/baseline-v1.json"));
    let code =
        |limit: &str| bot.run(&["check", "--baseline", "sizes.json", "--max-fixed", limit]).code;
    assert_eq!([code("group=500"), code("group=600")], [1, 0]);
    let quoted = regex::Regex::new(r": (\d+)").unwrap();
    bot.write(
        "sizes.json",
        &*quoted.replace_all(include_str!("../data/baseline-v1.json"), ": \"$1\""),
    );
    assert_eq!([code("group=500"), code("group=600")], [1, 0]);
    let absurd = format!("\"built_in_tokens\": \"{}\"", u64::MAX);
    let size = regex::Regex::new(r#""built_in_tokens": \d+"#).unwrap();
    bot.write("sizes.json", &*size.replace_all(include_str!("../data/baseline-v1.json"), absurd));
    assert_eq!(code("group=600"), 1);
}

#[test]
fn the_clean_sample_passes_and_the_faulty_one_shows_every_rule() {
    assert_eq!(findings(&Bot::sample(), &["--strict"]), [""; 0]);
    let run = Bot::copy_of("samples/faulty").run(&["check", "--max-bootstrap", "2k"]);
    let rules = "unknown-scope ignored-annotation unreachable-section mispaired-fence lost-to-cap ignored-file clipped-trigger bad-budget over-budget";
    assert_has(&run.out, &rules.split(' ').collect::<Vec<_>>());
    assert_has(
        &run.out,
        &[
            "6 | <!-- scope: master_private -->\n  |             ^^^^^^^^^^^^^^\n",
            "<!-- scope: master-private -->",
        ],
    );
    assert_eq!(run.code, 1);
}

#[test]
fn warnings_fail_only_when_strict_and_github_gets_annotations() {
    let bot = Bot::with("AGENTS.md", "## 甲\n<!-- scope: group, 100% -->");
    assert_eq!([bot.run(&["check"]).code, bot.run(&["check", "--strict"]).code], [0, 1]);
    let annotation = bot.run(&["check", "--format", "github"]).out;
    assert!(
        annotation.starts_with("::warning file=AGENTS.md,line=2,title=unknown-scope::")
            && annotation.contains("100%25")
            && annotation.lines().count() == 1
    );
}

#[test]
fn scope_shows_what_a_commit_changes() {
    let bot = Bot::with("bot/AGENTS.md", "## 甲\n一\n## 乙\n<!-- scope: master -->\n二");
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
    bot.write("bot/AGENTS.md", "## 甲\n<!-- scope: private -->\n一\n## 乙\n二");
    let against = &bot.json(&["scope", "--cwd", "bot", "--against", "HEAD"])["against"];
    let changes = |scene: &str| {
        list(&against[scene]["sections"])
            .iter()
            .map(|section| json!([section["change"], section["title"]]))
            .collect::<Value>()
    };
    assert_eq!(
        (changes("group"), changes("master-private")),
        (json!([["gained", "乙"], ["lost", "甲"]]), json!([]))
    );
    assert_has(&bot.run(&["scope", "--cwd", "bot", "--against=--output=x"]).err, &["no revision"]);
    assert_has(
        &bot.run(&["scope", "--cwd", "bot", "--compare", "group,private"]).out,
        &["⊘ AGENTS.md › 甲", "▌ ## 甲"],
    );
}

#[test]
fn every_private_detail_of_a_line_is_marked() {
    let bot = Bot::with("AGENTS.md", "# A\nssh a@10.8.0.12 手机 13800138000。\n");
    assert_has(
        &bot.run(&["check"]).out,
        &["2 | ssh a@[redacted] 手机 [redacted]。\n  |       ^^^^^^^^^^      ^^^^^^^^^^\n"],
    );
}
