//! The screen follows the files, and never disturbs the bot.

use crate::harness::*;
use crate::terminal::Terminal;
use std::io::Write;

#[test]
fn every_kind_of_save_redraws_and_keeps_the_place() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("/## 群规\r\t").wait_for("AGENTS.md:5 · recorded");
    bot.replace("AGENTS.md", "一次不超过三句", "原地保存");
    assert_has(
        &terminal.wait_for("原地保存"),
        &["AGENTS.md:5 · rebuilt", "bootstrap differs", "tokens -3"],
    );

    bot.write(
        "AGENTS.md.tmp",
        format!("# 新的开头\n\n{}", bot.read("AGENTS.md").replace("原地保存", "改名保存")),
    );
    std::fs::rename(bot.root().join("AGENTS.md.tmp"), bot.root().join("AGENTS.md")).unwrap();
    assert_has(&terminal.wait_for("改名保存"), &["AGENTS.md:7 · rebuilt"]);

    let text = bot.read("AGENTS.md");
    std::fs::remove_file(bot.root().join("AGENTS.md")).unwrap();
    terminal.wait_without("AGENTS.md");
    bot.write("AGENTS.md", text.replace("改名保存", "删除后重建"));
    terminal.wait_for("删除后重建");
    bot.write("prompts/orchestrator.md", "新目录");
    terminal.press("/新目录\r");
    terminal.wait_until("the new folder's file", |screen| screen.contains("▸ Orchestration"));
    terminal.press("r").wait_for("recorded · ≠ bootstrap differs");
}

#[test]
fn a_config_broken_mid_edit_keeps_the_last_good_view() {
    let bot = Bot::sample();
    let terminal = Terminal::open(&bot, &[]);
    // A save in place empties the file first, and an empty config is a good one.
    bot.write("saved", bot.read("zhin.config.yml").replace("group: 1k", "group: [3k"));
    std::fs::rename(bot.root().join("saved"), bot.root().join("zhin.config.yml")).unwrap();
    assert_has(
        &terminal.wait_for("not valid YAML"),
        &["zhin.config.yml:", "budget 1k", "turn 11/11"],
    );
    bot.replace("zhin.config.yml", "group: [3k", "group: 3k");
    terminal.wait_until("the new budget", |screen| {
        screen.contains("budget 3k") && !screen.contains("YAML") && !screen.contains("left out")
    });
}

#[test]
fn a_writer_with_no_busy_timeout_commits_a_thousand_times() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    let db = bot.db();
    for n in 1..=1_000 {
        append(&db, &user(&format!("第 {n} 条")));
        // The pauses let the inspector read between commits as well as during them.
        if n % 250 == 0 {
            terminal.wait_for(&format!("turn {0}/{0}", bot_turns(n)));
        }
        std::thread::sleep(std::time::Duration::from_micros(n % 7 * 300));
    }
    terminal.press("G").wait_for("第 1000 条");
}

fn bot_turns(added: u64) -> String {
    (added + 11).to_string().replace("1011", "1,011")
}

#[test]
fn a_half_written_trace_appears_once_and_pruning_is_followed() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    let last = bot.read(LAST_DAY).trim().lines().last().unwrap().to_owned();
    let line = |id: &str| {
        last.replace("7b297d0b", id).replace(r#""started_at":179"#, r#""started_at":189"#)
    };
    let new = format!("\n{}\n", line("aaaaaaaa"));
    let mut file =
        std::fs::OpenOptions::new().append(true).open(bot.root().join(LAST_DAY)).unwrap();
    file.write_all(&new.as_bytes()[..5_000]).unwrap();
    assert_has(&terminal.wait_for("cut short"), &["turn 11/11"]);
    file.write_all(&new.as_bytes()[5_000..]).unwrap();
    terminal.wait_until("the whole turn", |screen| {
        screen.contains("turn 12/12")
            && screen.contains("aaaaaaaa")
            && !screen.contains("cut short")
    });

    bot.write("data/agent-traces/pruned.tmp", format!("{}\n{last}\n", line("bbbbbbbb")));
    std::fs::rename(bot.root().join("data/agent-traces/pruned.tmp"), bot.root().join(LAST_DAY))
        .unwrap();
    assert_has(&terminal.wait_for("bbbbbbbb"), &["turn 12/12"]);
    terminal.press("[").wait_until("the recording at its new offset", |screen| {
        screen.contains("turn 11/12")
            && screen.contains("as sent")
            && !screen.contains("\n recorded · ")
    });
    terminal.press("[").wait_for("no trace of this turn");
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_followed_to_its_target() {
    let bot = Bot::with("shared/rules.md", "# 之前");
    std::os::unix::fs::symlink("shared/rules.md", bot.root().join("AGENTS.md")).unwrap();
    let terminal = Terminal::open(&bot, &[]);
    terminal.wait_for("之前");
    bot.write("shared/rules.md", "# 之后");
    terminal.wait_for("之后");
}

#[test]
fn a_server_that_does_not_answer_holds_up_no_file() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let bot = Bot::with("AGENTS.md", "# 规则\n之前");
    let terminal = Terminal::open(&bot, &[]);
    bot.write(
        "zhin.config.yml",
        format!("database: {{dialect: pg, host: 127.0.0.1, port: {port}, user: bot}}"),
    );
    let _connection = silent.accept().unwrap();
    bot.write("AGENTS.md", "# 规则\n之后");
    assert!(!terminal.wait_for("之后").contains("timed out"));
}

#[test]
fn a_saved_file_is_priced_in_the_frame() {
    let bot = Bot::empty();
    let terminal = Terminal::start(&bot, &["demo"], (80, 24), &[]);
    terminal.wait_for("as sent");
    let mut paths = bot
        .root()
        .join("..")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path().join("AGENTS.md"));
    let agents = paths.find(|path| path.exists()).unwrap();
    let mut file = std::fs::OpenOptions::new().append(true).open(agents).unwrap();
    file.write_all(format!("\n## 新的一节\n{}\n", "每次都要发送。".repeat(100)).as_bytes())
        .unwrap();
    let price = regex::Regex::new(r"6 Plan +\+[$¥]\d+\.\d+ a month").unwrap();
    terminal.wait_until("a rise", |screen| price.is_match(screen));
}
