//! Input as people really have it gives the clean result, or a message that names the cause.

use crate::harness::*;
use serde_json::json;

#[test]
fn wrong_names_and_flags_exit_2_with_their_cause() {
    let bot = Bot::sample();
    for (args, cause) in [
        ("show -s nobody", "no session matches"),
        ("show ffff", "no turn starts with"),
        ("show --call 9", "this turn has 3"),
        ("show --budget lots", "8000 or 8k"),
        ("show --scene owner", "master-private"),
        ("show --window 9999", "no readable row"),
        ("show --tz Mars", "no time zone"),
        ("show --tokenizer AGENTS.md", "not a usable tokenizer.json"),
        ("show --theme neon", "no file"),
        ("show --draft-file SOUL.md", "SOUL.md:1:1: not valid JSON"),
        ("show next --source recorded", "not sent yet"),
        ("show --db none.db", "no database at"),
        ("show --cwd nowhere", "not a folder"),
        ("show --nonsense", "--nonsense"),
        ("show --budget lots --lang zh", "请写 token 数"),
    ] {
        let run = bot.run(&args.split(' ').collect::<Vec<_>>());
        assert_has(&run.err, &[cause]);
        assert_eq!(run.code, 2, "{args}");
    }
    assert_has(&Bot::empty().run(&[]).err, &["no Zhin project"]);
}

#[test]
fn an_author_needs_only_agents_md() {
    let bot = Bot::with("AGENTS.md", "# 守则");
    std::fs::create_dir(bot.root().join("deep")).unwrap();
    let output = bot
        .command(&["show", "--json", "--draft", "你好"])
        .current_dir(bot.root().join("deep"))
        .output()
        .unwrap();
    let shown: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        json!([shown["request"]["system"], shown["turn_id"], shown["tokens"]["at_least"]]),
        json!(["## AGENTS.md\n# 守则", "next", true])
    );
    assert_eq!(
        (shown["messages"][0]["content"][0]["text"].as_str(), output.stderr.len()),
        (Some("你好"), 0)
    );
}

#[test]
fn a_missing_or_corrupt_database_leaves_the_traces() {
    let bot = Bot::sample();
    let whole = std::fs::read(bot.root().join("data/bot.db")).unwrap();
    for (bytes, cause) in [
        (&b"hello, this is text and no database at all"[..], "not a SQLite database"),
        (&whole[..6_000], "corrupt"),
        (b"", "no agent_sessions"),
    ] {
        bot.write("data/bot.db", bytes);
        let run = bot.run(&["show"]);
        assert_has(&run.err, &["bot.db", cause]);
        assert_eq!((run.code, run.out.contains("再确认下藏书")), (2, true));
    }
    std::fs::remove_file(bot.root().join("data/bot.db")).unwrap();
    assert_has(&bot.run(&["sessions"]).err, &["no database at"]);
}

#[test]
fn torn_lines_and_broken_rows_are_named_and_skipped() {
    let bot = Bot::sample();
    bot.write(
        LAST_DAY,
        format!("{{\"turn_id\":\"torn\n{}", bot.read(LAST_DAY).replace('\n', "\r\n")),
    );
    assert_eq!(bot.json(&["show"])["verified"]["status"], "match");
    bot.db()
        .execute("UPDATE agent_messages SET payload = substr(payload, 1, 30) WHERE id = 44", [])
        .unwrap();
    let run = bot.run(&["show", "--source", "projected"]);
    assert_has(
        &run.err,
        &["2026-11-19.jsonl:1: line skipped: it is cut short", "row 44 cannot be read"],
    );
    assert_eq!((run.code, run.out.contains("再确认下藏书")), (0, true));
}

#[test]
fn a_quoted_figure_in_a_trace_is_missing_and_named() {
    let bot = Bot::sample();
    let figure = regex::Regex::new(r#""prompt_tokens":(\d+)"#).unwrap();
    bot.write(LAST_DAY, &*figure.replace(&bot.read(LAST_DAY), r#""prompt_tokens" : "$1""#));
    let usage = ["usage", "--since", "2026-11-01"];
    for command in [&["show"][..], &usage] {
        assert_has(&bot.run(command).err, &["2026-11-19.jsonl:2: prompt_tokens is in quotes"]);
    }
    let [clean, quoted] = [Bot::sample(), bot].map(|bot| bot.json(&usage));
    assert_eq!(json!([quoted["lines"], quoted["malformed_lines"]]), json!([14, 0]));
    assert_ne!(quoted["days"], clean["days"]);
}

#[test]
fn the_legacy_trace_file_is_read_unless_a_folder_is_named() {
    let bot = Bot::sample();
    bot.write(
        "data/agent-traces/recent.json",
        json!({"version": 1, "traces": [{"turn_id": "old", "session_key": "schedule:x"}]})
            .to_string(),
    );
    assert_eq!(
        [
            bot.run(&["show", "old"]).code,
            bot.run(&["show", "old", "--dir", "data/agent-traces"]).code
        ],
        [0, 2]
    );
}

#[test]
fn configs_as_people_save_them() {
    let budget = |name: &str, text: &[u8], env: &str| {
        let bot = Bot::with(name, text);
        bot.write(".env", env);
        bot.write(".env.development", "B=2k");
        (bot.json(&["show"])["history"]["budget"].as_u64().unwrap(), bot.run(&["show"]).err)
    };
    for (name, text, env) in [
        (
            "zhin.config.yml",
            "\u{feff}\r\n\r\nai:\r\n  context:\r\n    historyTokens: \"2000\"\r\n",
            "",
        ),
        ("config.yaml", "ai: {context: {historyTokens: '${B}'}}", "B=9k"),
        (
            "config.json",
            "\u{feff}{\"ai\":{\"context\":{\"historyTokens\":\"${A:-1k}\"}}}",
            "\u{feff}export A=\"2k\"\r\n",
        ),
        ("zhin.config.toml", "[ai.context]\nhistoryTokens = 2000", ""),
    ] {
        assert_eq!(budget(name, text.as_bytes(), env), (2_000, String::new()), "{name}");
    }
    let utf16: Vec<u8> = "\u{feff}ai: {}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, text, cause) in [
        ("zhin.config.yml", "ai:\n\tcontext: 1".as_bytes(), "tab"),
        ("zhin.config.yml", &utf16, "not UTF-8"),
        ("zhin.config.yml", b"# \xc4\xe3\xba\xc3\nai: {}", "not UTF-8"),
        (
            "zhin.config.yml",
            b"ai:\n  context:\n    HistoryTokens: 2k",
            "spelt ai.context.historyTokens",
        ),
        ("zhin.config.yml", b"ai:\n  context:\n    historyTokens: n/a", "yml:3: Zhin ignores this"),
        ("AGENTS.md", b"# a\r<!-- scope: master -->\rb", "AGENTS.md:1: its lines end in CR alone"),
        ("zhin.config.yml", b"just words", "must be a map"),
        ("zhin.config.yml", "- ".repeat(100_000).as_bytes(), "levels deep"),
        ("zhin.config.yml", "[".repeat(100_000).as_bytes(), "YAML"),
        ("zhin.config.yml", " ".repeat(2 << 20).as_bytes(), "limit of 1 MiB"),
        ("Zhin.Config.yml", b"ai: {}", "letter case"),
        ("config.json", b"{\"ai\": {},}", "config.json:1:11"),
    ] {
        assert_has(&budget(name, text, "").1, &[cause]);
    }
}

#[test]
fn a_draft_that_zhin_would_drop_is_refused() {
    let bot = Bot::sample();
    bot.write("draft.json", r#"[{"role": "User", "content": "你好"}]"#);
    let run = bot.run(&["show", "--draft-file", "draft.json"]);
    assert_has(&run.err, &["draft.json: the role of message 1 is none of user"]);
    assert_eq!(run.code, 2);
}

#[test]
fn absurd_rows_never_panic_or_hang() {
    let bot = Bot::sample();
    let mut timeless = user("很久以后");
    (timeless["timestamp"], timeless["actor"]["mutedUntil"]) = (json!(1e300), json!(-1e300));
    let deep: serde_json::Value = json!({"role": "user", "content": "x"});
    bot.append(&[
        timeless,
        json!({"role": "oracle", "content": 7}),
        reply(&" ".repeat(1 << 20)),
        deep,
        user("\x1b[2J\x1b]0;title\x07"),
    ]);
    bot.db().execute_batch("UPDATE agent_messages SET parent_id = 50, timestamp = 9e18 WHERE id = 27; UPDATE agent_messages SET parent_id = id WHERE id = 9").unwrap();
    for command in [
        "show",
        "why",
        "diff",
        "timeline",
        "replay",
        "sessions",
        "show -s master",
        "show --tokenizer o200k --budget 0",
    ] {
        let run = bot.run(&command.split(' ').collect::<Vec<_>>());
        assert_eq!((run.code, run.out.contains('\x1b')), (0, false), "{command}");
    }
    assert_has(&bot.run(&["show", "next"]).out, &["␛[2J␛]0;title␇"]);
}

#[test]
fn files_past_a_limit_are_refused_and_the_rest_shows() {
    let bot = Bot::sample();
    std::fs::File::create(bot.root().join("SOUL.md")).unwrap().set_len(1 << 30).unwrap();
    std::fs::File::create(bot.root().join("data/agent-traces/2026-11-01.jsonl"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    bot.write("TOOLS.md", "# a\n".repeat(100_001));
    let run = bot.run(&["show"]);
    assert_has(
        &run.err,
        &[
            "TOOLS.md is over the limit of 100,000 lines",
            "SOUL.md is over the limit of 16 MiB",
            ":1: line skipped: it is over the limit of 128 MiB",
        ],
    );
    assert_eq!((run.code, run.out.contains("群规")), (2, true));
}

fn gzipped(text: &str, times: usize) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, text.as_bytes()).unwrap();
    packer.finish().unwrap().repeat(times)
}

#[test]
fn a_flood_of_lines_is_refused_and_what_came_before_shows() {
    let call = json!({"time": 1, "path": "/chat/completions", "body": json!({"messages": []}).to_string()});
    let junk = "x\n".repeat(1 << 19);
    let too_bad =
        "error: c.jsonl has over 10,000 lines that are no records, so the rest of it is not read";
    for (flood, is_packed, refusal) in [
        (junk.clone().into_bytes(), false, too_bad),
        (gzipped(&junk, 100), true, too_bad),
        (
            "{\"time\":1,\"path\":\"\"}\n".repeat(250_000).into_bytes(),
            false,
            "error: c.jsonl is over the limit of 250,000 lines, so the rest of it is not read",
        ),
    ] {
        let first = format!("{call}\n");
        let first = if is_packed { gzipped(&first, 1) } else { first.into_bytes() };
        let run = Bot::with("c.jsonl", [first, flood].concat()).run(&[
            "sessions",
            "--captures",
            "c.jsonl",
        ]);
        assert!(
            run.err.lines().next().unwrap().ends_with(refusal.trim_start_matches("error: ")),
            "{}",
            run.err
        );
        assert_eq!((run.code, run.out.contains("no known chat")), (2, true));
    }
    let bomb = Bot::with("c.jsonl.gz", gzipped(&junk, 257));
    assert_has(
        &bomb.run(&["sessions", "--captures", "c.jsonl.gz"]).err,
        &["unpacks to over the limit of 256 MiB"],
    );
}

#[test]
fn an_oversized_env_file_is_refused_unread() {
    let bot = Bot::with("zhin.config.yml", "ai: {context: {historyTokens: '${B:-3k}'}}");
    bot.write(".env", format!("B=2k\n{}", "# filler\n".repeat(120_000)));
    assert_eq!(bot.json(&["show"])["history"]["budget"], 3_000);
    assert_has(
        &bot.run(&["show"]).err,
        &[".env is over the limit of 1 MiB; its secrets are not known"],
    );
}

#[test]
fn with_no_records_each_report_says_where_it_looked() {
    let bot = Bot::with("zhin.config.yml", "configVersion: 2");
    let root = bot.root().canonicalize().unwrap();
    let [store, traces] = [".zhin/data.sqlite", "data/agent-traces"]
        .map(|name| root.join(name).display().to_string());
    let note = format!(
        "no records found: no database at {store}, and no traces in {traces}. If the bot keeps them elsewhere, as in a container's volumes, name them with --db and --dir\n"
    );
    for command in [
        "overview",
        "why --days 7",
        "sessions",
        "replay --all",
        "replay",
        "timeline",
        "find 梨",
        "verify",
        "show abcd",
    ] {
        let run = bot.run(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(run.err.matches(&note).count(), 1, "{command}: {}", run.err);
    }
    assert_has(&bot.run(&["usage", "--json"]).err, &[&traces, "--dir"]);
    assert_eq!(Bot::sample().run(&["sessions"]).err, "");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (bot, (reader, writer)) = (Bot::sample(), std::io::pipe().unwrap());
    drop(reader);
    for command in [
        "show",
        "show --json",
        "show --format html",
        "show --format wire",
        "man",
        "completions zsh",
    ] {
        let output = bot
            .command(&command.split(' ').collect::<Vec<_>>())
            .stdout(writer.try_clone().unwrap())
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), String::from_utf8_lossy(&output.stderr).contains("error")),
            (Some(0), false),
            "{command}"
        );
    }
}

#[test]
fn everything_speaks_chinese_by_flag_or_locale() {
    let bot = Bot::sample();
    assert_has(&bot.run(&["why", "--lang", "zh"]).out, &["节省", "从已存到发送"]);
    let help = bot.command(&["show", "--help"]).env("LANG", "zh_CN.UTF-8").output().unwrap().stdout;
    assert_has(&String::from_utf8(help).unwrap(), &["用法：", "历史预算"]);
    assert_has(&bot.run(&["man"]).out, &[".TH zhin-inspect 1"]);
    assert_has(&bot.run(&["completions", "bash"]).out, &["--max-bootstrap"]);
}
