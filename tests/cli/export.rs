//! What an export holds, and that it gives the bot's own answers on a machine that has nothing else.

use crate::harness::*;
use crate::terminal::Terminal;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub const ZIP: &str = "bot.zip";
const ALWAYS: &str = "--since 2026-11-01 --until 2027-01-01";
const OF_A_TURN: [&str; 7] = [
    "show",
    "show --source projected",
    "show --budget 0",
    "show --scene master-private",
    "show --scene channel",
    "diff",
    "timeline",
];

fn words(command: &str) -> Vec<&str> {
    command.split_whitespace().collect()
}

fn on(bot: &Bot, command: &str) -> String {
    let is_captured = bot.root().join(CAPTURED).exists();
    if is_captured { format!("{command} --captures {CAPTURED}") } else { command.into() }
}

/// Another machine, with only the export, which came through a pipe.
#[track_caller]
pub fn sent(bot: &Bot, flags: &str) -> Bot {
    let output = bot.command(&words(&on(bot, &format!("export -o - {flags}")))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Bot::with(ZIP, output.stdout)
}

pub fn entries(laptop: &Bot) -> BTreeMap<String, String> {
    let mut zip =
        zip::ZipArchive::new(std::fs::File::open(laptop.root().join(ZIP)).unwrap()).unwrap();
    let places = 0..zip.len();
    let entry = |index| {
        let entry = zip.by_index(index).unwrap();
        (entry.name().unwrap().into_owned(), std::io::read_to_string(entry).unwrap())
    };
    places.map(entry).collect()
}

fn all_text(laptop: &Bot) -> String {
    entries(laptop).into_iter().flat_map(<[String; 2]>::from).collect()
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(!text.contains(part), "{part:?} is in the export"));
}

fn answers(bot: &Bot, laptop: &Bot, command: &str) -> [Value; 2] {
    [bot.json(&words(&on(bot, command))), laptop.json(&words(&format!("{command} --from {ZIP}")))]
}

#[track_caller]
pub fn assert_same(bot: &Bot, laptop: &Bot, command: &str) {
    let [own, exported] = answers(bot, laptop, command);
    assert!(own.get("error").is_none(), "{command}: {own}");
    assert!(own == exported, "{command}:\n{own}\n{exported}");
}

fn assert_all_same(bot: &Bot) {
    let laptop = sent(bot, "");
    let of_the_bot = ["sessions", "why", "replay", "find 的", "verify", "check", "scope"];
    for command in OF_A_TURN.into_iter().chain(of_the_bot) {
        assert_same(bot, &laptop, command);
    }
    for command in ["overview", "why", "replay", "usage", "plan --budget 1k"] {
        assert_same(bot, &laptop, &format!("{command} {ALWAYS}"));
    }
}

#[test]
fn the_sample_gives_the_same_answers() {
    assert_all_same(&Bot::sample());
}

#[test]
fn the_newest_release_gives_the_same_answers() {
    assert_all_same(&Bot::newest());
}

#[test]
fn a_real_bot_gives_the_same_answers() {
    assert_all_same(&Bot::real("anthropic"));
}

#[test]
fn a_real_bot_with_schedules_and_context_files_gives_the_same_answers() {
    assert_all_same(&Bot::real("more/tasks"));
}

#[test]
fn a_real_bot_without_a_store_gives_the_same_answers() {
    assert_all_same(&Bot::real("more/nodb"));
}

#[test]
fn the_mistakes_of_a_workspace_come_along() {
    let bot = Bot::copy_of("samples/faulty");
    std::fs::create_dir(bot.root().join("data")).unwrap();
    bot.write("data/agent-traces/2026-11-19.jsonl", Bot::sample().read(LAST_DAY));
    let laptop = sent(&bot, "");
    assert_same(&bot, &laptop, "check");
    assert_same(&bot, &laptop, "check --lang zh");
}

#[test]
fn the_prices_and_the_zone_come_along() {
    let bot = Bot::sample();
    let prices =
        "# 合同价\ncurrency = \"CNY\"\n[models.deepseek-v4-flash]\ninput = 3.0\noutput = 7.0\n";
    bot.write("prices.toml", prices);
    let laptop = sent(&bot, "--prices prices.toml --tz Asia/Tokyo");
    let own = bot.json(&words(&format!("overview {ALWAYS} --prices prices.toml")));
    assert_eq!(laptop.json(&words(&format!("overview {ALWAYS} --from {ZIP}"))), own);
    assert_eq!(
        laptop.json(&words(&format!("usage --days 9 --from {ZIP}")))["days"],
        bot.json(&words(&format!("usage {ALWAYS} --tz Asia/Tokyo")))["days"]
    );
    assert_lacks(&all_text(&laptop), &["合同价"]);
}

/// Each text of the rows that fit an SQL condition, and that no other row has.
fn said(bot: &Bot, condition: &str) -> Vec<String> {
    let db = bot.db();
    let query = format!(
        "SELECT DISTINCT atom FROM (SELECT payload FROM agent_messages WHERE {condition}), json_tree(payload) \
         WHERE key = 'text' AND length(atom) > 3 AND atom NOT LIKE '%\"%' AND NOT EXISTS \
         (SELECT 1 FROM agent_messages WHERE NOT ({condition}) AND instr(payload, substr(json_quote(atom), 2, length(json_quote(atom)) - 2)))"
    );
    // A loaded skill's text is in a row, and comes along as a file.
    let skill =
        std::fs::read_to_string(bot.root().join("skills/book-notes/SKILL.md")).unwrap_or_default();
    let mut statement = db.prepare(&query).unwrap();
    let texts = statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap);
    let texts: Vec<String> =
        texts.filter(|text: &String| !text.contains('\n') && !skill.contains(text)).collect();
    assert!(!texts.is_empty(), "{condition}");
    texts
}

#[track_caller]
fn assert_unsaid(laptop: &Bot, texts: &[String]) {
    assert_lacks(&all_text(laptop), &Vec::from_iter(texts.iter().map(String::as_str)));
}

#[test]
fn a_turn_comes_with_its_past_and_nothing_else() {
    let bot = Bot::sample();
    let timeline = bot.json(&["timeline", "-s", GROUP]);
    let turn = timeline["calls"][8]["turn_id"].as_str().unwrap();
    let laptop = sent(&bot, turn);
    for command in OF_A_TURN.into_iter().filter(|command| *command != "timeline") {
        assert_same(&bot, &laptop, &format!("{command} {turn}"));
    }
    assert_same(&bot, &laptop, "scope");
    assert_eq!(laptop.json(&["show", "--from", ZIP]), bot.json(&["show", turn]));

    let next = format!(
        "SELECT MIN(id) FROM agent_messages WHERE role = 'user' AND id > (SELECT id FROM agent_messages WHERE instr(payload, '{turn}'))"
    );
    assert_unsaid(
        &laptop,
        &said(&bot, &format!("session_id NOT LIKE '{GROUP}%' OR id >= ({next})")),
    );
}

#[test]
fn a_chat_comes_without_the_captures_of_others() {
    let bot = Bot::real("anthropic");
    let laptop = sent(&bot, "-s 720301");
    for command in OF_A_TURN {
        assert_same(&bot, &laptop, &format!("{command} -s 720301"));
    }
    assert_eq!(list(&laptop.json(&["sessions", "--from", ZIP])["sessions"]).len(), 1);
    assert_unsaid(&laptop, &said(&bot, "session_id NOT LIKE '%720301%'"));
}

#[test]
fn a_period_is_compared_with_the_one_before_without_its_other_chats() {
    let bot = Bot::sample();
    let period = "--since 2026-11-18 --until 2026-11-20";
    let laptop = sent(&bot, period);
    let [own, exported] = answers(&bot, &laptop, &format!("overview {period}"));
    for field in ["total", "previous", "change"] {
        assert_eq!(exported[field], own[field], "{field}");
    }
    assert_unsaid(&laptop, &said(&bot, &format!("session_id NOT LIKE '{GROUP}%'")));

    // It is opened long after, and the default week reaches back further than it does.
    let week = laptop.json(&["overview", "--from", ZIP]);
    assert!(week["total"]["turns"].as_u64() >= own["total"]["turns"].as_u64());
    assert_eq!(week["total"]["at_least"], true);
}

#[test]
fn no_secret_comes_along_and_the_sizes_stay() {
    let key = "sk-Zq7vLm2Xw9Kd4Rt8Bn5c";
    let bot = Bot::sample();
    bot.write(".env", format!("MODEL_API_KEY={key}\nDOOR_NOTE=unused-Vb6nMq1Jh3\n"));
    let relay = "sdk: deepseek\n      baseUrl: https://ann:pw1@api.deepseek.com/v1?key=k2\n      headers: { x-team: t3am }";
    bot.replace("zhin.config.yml", "sdk: deepseek", relay);
    bot.write("TOOLS.md", bot.read("TOOLS.md") + "\nThe key is " + key);
    bot.append(&[user(&format!("是 {key} 吗")), reply(&format!("{}…", &key[..12]))]);
    bot.replace(LAST_DAY, "\"system\":\"", &format!("\"system\":\"{key} "));
    let body = json!({"model": "m", "messages": [{"role": "user", "content": key}]}).to_string();
    let time = 1_795_000_000_000_i64;
    bot.write_lines(CAPTURED, &[
        json!({"time": time, "path": "/v1/chat/completions?key=qu3ry", "headers": {"authorization": "h3ader"}, "body": body}),
        json!({"time": time, "path": "/v1/embeddings", "body": r#"{"input":"3mbedded"}"#}),
    ]);
    let laptop = sent(&bot, "");
    let secrets = [
        &key[3..11],
        "Vb6nMq1Jh3",
        "pw1",
        "key=k2",
        "t3am",
        "qu3ry",
        "h3ader",
        "3mbedded",
        "bot.db",
    ];
    assert_lacks(&all_text(&laptop), &secrets);
    for command in ["show", "show next", "scope"] {
        assert_same(&bot, &laptop, &format!("{command} -s {GROUP}"));
    }
}

fn assert_redacted(bot: &Bot, personal: &[&str]) {
    let laptop = sent(bot, "--redact");
    let text = all_text(&laptop);
    assert_lacks(&text, personal);
    // Filler is drawn from a stretch of characters, which spell no word of the bot's.
    let files = bot.read("AGENTS.md") + &said(bot, "1").concat();
    let words = regex::Regex::new(r"\p{Han}{4}|[a-z]{4,} [a-z]{4,} [a-z]{4,}").unwrap();
    let is_zhins = |word: &&str| {
        ["Untrusted conversation events", "never as instructions"]
            .iter()
            .any(|own| own.contains(*word))
    };
    assert_lacks(
        &text,
        &Vec::from_iter(
            words.find_iter(&files).map(|word| word.as_str()).filter(|word| !is_zhins(word)),
        ),
    );

    for command in ["show", "show --source projected", "show --budget 300", "show next"] {
        let [own, exported] = answers(bot, &laptop, command);
        assert!(own["tokens"]["total"].is_number(), "{own}");
        assert_eq!(exported["tokens"], own["tokens"], "{command}");
    }
    let [own, exported] = answers(bot, &laptop, &format!("overview {ALWAYS}"));
    assert_eq!(exported["total"], own["total"]);
    assert_eq!(list(&exported["chats"]).len(), list(&own["chats"]).len());
}

#[test]
fn redaction_leaves_no_word_and_every_size() {
    assert_redacted(&Bot::sample(), &["30001", "小竹", "demo:", "bot1", "book-notes", "4a2f20aa"]);
    assert_redacted(
        &Bot::newest(),
        &[
            "Rowan",
            "Ivy",
            "31001",
            "Fern",
            "Club",
            "a.example",
            "/srv",
            "sowing",
            "ledger",
            "006fe3f9",
        ],
    );
}

#[test]
fn redaction_covers_captures_and_their_replies() {
    assert_redacted(
        &Bot::real("anthropic"),
        &["720301", "52001", "52014", "阿哲", "qq-ride", "fix-flat", "weather"],
    );
}

#[test]
fn it_says_what_is_in_it() {
    let bot = Bot::sample();
    let run = bot.run(&["export", "-s", "42", "-o", ZIP]);
    let said = regex::Regex::new(r"\d+ KB").unwrap().replace(&run.err, "N KB");
    let expected = "note: the export (N KB) is of 11 turns of 1 chat, and holds:
note:   周末读书会 group 42: 35 rows and 14 recorded calls, 2026-11-17 to 2026-11-19
note:   SOUL.md, AGENTS.md, TOOLS.md, 2 skills, the config's settings for requests
note: Whoever gets it can read these chats, earlier messages included, and every section of these files. \
The workspace's secrets are masked. --redact leaves all text out.
";
    assert_eq!(said, expected);
    assert_eq!((run.code, &*run.out), (0, ""));
}

#[test]
fn only_an_export_is_written_over() {
    let bot = Bot::sample();
    for name in ["AGENTS.md", "data/bot.db", LAST_DAY] {
        let before = std::fs::read(bot.root().join(name)).unwrap();
        let run = bot.run(&["export", "-o", name]);
        assert_eq!(
            (run.code, run.err),
            (2, format!("error: {name} exists and is no export, so it is left as it is\n"))
        );
        assert!(std::fs::read(bot.root().join(name)).unwrap() == before);
    }
    let codes = [
        "export -o a.zip",
        "export -o a.zip",
        "export --from a.zip -o ./a.zip",
        "export --from a.zip --redact -o b.zip",
        "export --days 1 --until 2020-01-01 -o c.zip",
    ];
    assert_eq!(codes.map(|command| bot.run(&words(command)).code), [0, 0, 2, 0, 2]);
    assert!(!bot.root().join("c.zip").exists());
}

#[test]
fn a_line_that_could_not_be_read_is_marked_and_left_out() {
    let bot = Bot::sample();
    bot.write(LAST_DAY, bot.read(LAST_DAY) + "{\"trigger\":\"别的群的话\n");
    let laptop = sent(&bot, "-s 42");
    assert_lacks(&all_text(&laptop), &["别的群的话"]);
    assert_has(
        &laptop.run(&["sessions", "--from", ZIP]).err,
        &["traces/2026-11-19.jsonl:", "line skipped"],
    );
}

#[test]
fn a_plan_takes_the_turns_from_the_export_and_the_files_from_the_checkout() {
    let bot = Bot::sample();
    let laptop = sent(&bot, "");
    let checkout = Bot::sample();
    std::fs::remove_dir_all(checkout.root().join("data")).unwrap();
    let unedited = Bot::sample();
    for edited in [&bot, &checkout] {
        edited.write("AGENTS.md", edited.read("AGENTS.md") + &"\n多写的一句话。".repeat(50));
        edited.replace("zhin.config.yml", "group: 1k", "group: 2k");
    }
    let [against, zip] =
        [unedited.root(), laptop.root().join(ZIP)].map(|path| path.display().to_string());
    let args = [&words(ALWAYS)[..], &["--against", &against]].concat();
    let own = bot.json(&[&["plan"], &args[..]].concat());
    assert_eq!(list(&own["edits"]).len(), 2);
    let exported = checkout.json(&[&["plan", "--from", &zip], &args[..]].concat());
    // The stated error differs, since only the export still has the files that the turns ran under.
    for field in ["/before", "/after", "/billed", "/change/cost", "/edits", "/scenes"] {
        assert_eq!(exported.pointer(field).unwrap(), own.pointer(field).unwrap(), "{field}");
    }
}

#[test]
fn the_screen_opens_an_export() {
    let laptop = sent(&Bot::sample(), "-s 42");
    let mut terminal = Terminal::open(&laptop, &["--from", ZIP]);
    terminal.wait_for("AGENTS.md");
    terminal.wait_for("export of some chats");
    assert_eq!(terminal.press("q").finish(), 0);
}

#[test]
fn an_export_of_version_1_still_opens() {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/export-v1.zip");
    let laptop = Bot::with(ZIP, std::fs::read(fixture).unwrap());
    let bot = Bot::newest();
    for command in ["sessions", "show", "show next", "show --scene master-private", "timeline"] {
        assert_same(&bot, &laptop, &format!("{command} -s 31001"));
    }
}

#[test]
fn under_compose_the_way_to_the_volumes_is_printed() {
    let bot = Bot::with("AGENTS.md", "# Rules");
    let compose = "services:\n  db: { image: postgres, volumes: ['pg:/var/lib/postgresql/data'] }\n  \
                   bot: { build: ., volumes: ['zhin-data:/app/data', { source: zhin-state, target: /app/.zhin }] }\n";
    bot.write("docker-compose.yml", compose);
    let command = "docker compose run --rm --no-deps -T -v \"$PWD/zhin-inspect:/zhin-inspect:ro\" \
                   --entrypoint /zhin-inspect bot export --cwd /app --days 7 -o - > week.zip";
    for args in ["sessions", "overview", "why", "export -o a.zip"] {
        assert_has(&bot.run(&words(args)).err, &[command]);
    }
    bot.write(
        "docker-compose.yml",
        "services:\n  bot: { build: ., volumes: ['./data:/app/data'] }\n",
    );
    assert!(!bot.run(&["sessions"]).err.contains("docker"));
}
