//! What must never be shown.

use crate::harness::*;
use serde_json::json;

const OUTPUTS: [&str; 16] = [
    "show",
    "show --source projected --without window,trim,strip,scope",
    "show --format html --source projected",
    "show --format html",
    "show --format wire",
    "show --format wire --provider google",
    "show next --draft hello",
    "sessions",
    "why",
    "diff",
    "diff --call 2",
    "timeline",
    "replay",
    "scope",
    "check --max-bootstrap 1",
    "usage --since 2026-01-01",
];

/// Standard output and error of every command, as text and as JSON.
fn all_output(bot: &Bot, flags: &[&str]) -> Vec<(String, String)> {
    let commands =
        OUTPUTS.into_iter().flat_map(|command| [command.into(), format!("{command} --json")]);
    let run = |command: String| {
        let run = bot.run(&[&command.split(' ').collect::<Vec<_>>(), flags].concat());
        assert!(!run.out.is_empty(), "{command}: {}", run.err);
        (command, run.out + &run.err)
    };
    commands.map(run).collect()
}

#[test]
fn redact_leaves_no_input_field_in_any_output() {
    let bot = Bot::sample();
    // Every word that the sample's people, chats, files, tools and models go by gets the marker.
    let words = regex::Regex::new(r"\p{Han}+|\b(?:[0-9]{5}|demo|bot1|deepseek-v4|find_book|web_fetch|book-notes|call_|7b297d0b|title|url|pattern|Otto|persona|Asia)").unwrap();
    let plant = |text: &str| {
        words.replace_all(text, "ZQX$0").replace("ZQX已省略", "已省略").replace("ZQX字)", "字)")
    };
    let in_strings = |json: &str| {
        json.split('"')
            .enumerate()
            .map(|(at, part)| {
                if at % 2 == 1 || !part.starts_with([':', ',']) { plant(part) } else { part.into() }
            })
            .collect::<Vec<_>>()
            .join("\"")
    };
    for name in
        ["SOUL.md", "AGENTS.md", "TOOLS.md", "skills/book-notes/SKILL.md", "zhin.config.yml"]
    {
        bot.write(name, plant(&bot.read(name)));
    }
    for day in ["17", "18", "19"].map(|day| format!("data/agent-traces/2026-11-{day}.jsonl")) {
        bot.write(
            &day,
            in_strings(&bot.read(&day)).replace("\"tool_result\"", "\"ZQX_kind\"") + "{\"ZQX",
        );
    }
    let db = bot.db();
    let rows: Vec<(i64, String)> = db
        .prepare("SELECT id, payload FROM agent_messages")
        .unwrap()
        .query_map([], |row| row.try_into())
        .unwrap()
        .map(Result::unwrap)
        .collect();
    rows.iter().for_each(|(id, payload)| {
        _ = db
            .execute(
                "UPDATE agent_messages SET payload = ? WHERE id = ?",
                (in_strings(payload), id),
            )
            .unwrap()
    });
    for table in ["agent_sessions", "agent_messages", "agent_summaries"] {
        db.execute(&format!("UPDATE {table} SET session_id = replace(session_id, 'demo:bot1', 'ZQXdemo:ZQXbot1')"), []).unwrap();
    }
    db.execute_batch("UPDATE agent_sessions SET session_key = replace(session_key, 'demo:bot1', 'ZQXdemo:ZQXbot1'), source_id = 'ZQX';
                      UPDATE agent_messages SET payload = json_set(payload, '$.ZQXkey', 7654321, '$.content[0].arguments.n', 7654321) WHERE id = 53").unwrap();
    bot.write(
        "TOOLS.md",
        bot.read("TOOLS.md") + "\n## ZQX\n<!-- scope: ZQX -->\n<!-- scope: ZQX -->\n",
    );
    bot.write("skills/ZQX/SKILL.md", "---\nname: [ZQX\n---\n");
    bot.replace("zhin.config.yml", "group: 1k", "group: 1k\n      ZQX: ZQX");

    let marked =
        all_output(&bot, &[]).into_iter().filter(|(_, output)| output.contains("ZQX")).count();
    assert_eq!(marked, 2 * OUTPUTS.len());
    let redacted = all_output(&bot, &["--redact"]);
    for (command, output) in &redacted {
        let leak = output.lines().find(|line| {
            line.contains("ZQX")
                || line.contains("7654321")
                || line.contains("机器人")
                || line.contains("zhuye")
        });
        assert_eq!(leak, None, "{command}");
    }
    assert_eq!(bot.run(&["show", "--redact"]).out, bot.run(&["show", "--redact"]).out);
    assert_eq!(bot.json(&["show", "--redact"])["tokens"], bot.json(&["show"])["tokens"]);
}

#[test]
fn config_and_env_secrets_appear_nowhere_even_if_the_store_has_them() {
    let bot = Bot::sample();
    bot.write(".env", "MODEL_API_KEY=ZQXkey-12345\nNOTE=ZQX-an-unnamed-value\n");
    bot.replace(
        "zhin.config.yml",
        "plugins:",
        "http: {token: ZQXinline99, proxy: 'http://u:ZQXurlpass@example.com'}\nplugins:",
    );
    let leaked = "ZQXkey-12345 ZQX-an-unnamed-value ZQXinline99 ZQXurlpass";
    bot.write("SOUL.md", format!("# {leaked}\n<!-- scope: {leaked} -->"));
    // The cut at 200 units falls inside the key.
    let cut_inside =
        tool_step(1, "bash", json!({"command": leaked}), &format!("{}{leaked}", "x".repeat(192)));
    bot.append(
        &[
            &[user(leaked)],
            &cut_inside[..],
            &[reply("好"), user(leaked)],
            &cut_inside[..],
            &[reply("好")],
        ]
        .concat(),
    );
    for (command, output) in all_output(&bot, &[]) {
        assert_eq!(output.lines().find(|line| line.contains("ZQX")), None, "{command}");
    }
    assert_has(&bot.run(&["show", "--format", "wire"]).err, &["not exact: secrets"]);
    bot.write("zhin.config.yml", "apiKey: \"ZQXbroken\n  : : [");
    let errors = [
        bot.run(&["show"]).err,
        bot.run(&["sessions", "--db", "postgres://u:ZQXpass@127.0.0.1:99999/x"]).err,
    ];
    assert!(
        errors.iter().all(|error| error.contains("error") && !error.contains("ZQX")),
        "{errors:?}"
    );
}

#[test]
fn the_page_masks_what_a_trace_masks() {
    let bot = Bot::sample();
    let login = tool_step(
        1,
        "login",
        json!({"token": {"value": "ZQX1"}}),
        &format!("{} sk-ZQX3aaaaaaaaaaaaaaaa", "x".repeat(300)),
    );
    bot.append(
        &[&[user("Bearer ZQX2aaaaaaaa")], &login[..], &[reply("好"), user("在吗")]].concat(),
    );
    assert_has(&bot.run(&["show", "--budget", "0"]).out, &["zhuye2026", "ZQX1", "ZQX2"]);
    for budget in ["0", "300"] {
        let page = bot.run(&["show", "--format", "html", "--budget", budget]).out;
        assert_eq!(
            page.lines().find(|line| line.contains("zhuye2026") || line.contains("ZQX")),
            None
        );
    }
}
