//! Terminals and file systems that are not the usual ones.
#![cfg(unix)]

use crate::harness::{Bot, assert_has};
use crate::terminal::Terminal;
use unicode_width::UnicodeWidthStr;

#[test]
fn a_terminal_that_draws_ambiguous_characters_wide_is_asked_and_never_overrun() {
    let bot = Bot::with("AGENTS.md", format!("# A\n{}", "“周末”…·".repeat(40)));
    let mut terminal = Terminal::start(&bot, &[], (80, 24), &[("SSH_CONNECTION", "slow")]);
    for asked in 1..=2 {
        terminal.wait_until("the question", |_| terminal.raw().matches("\x1b[6n").count() == asked);
        terminal.press("\x1b[1;3R");
    }
    // This emulator draws them narrow, so the cell that is left to each shows as a blank.
    terminal.press("/周末\r").wait_for("“ 周末” … · ");

    let printed = Terminal::start(
        &bot,
        &["show", "--ambiguous-width", "wide", "--color", "never"],
        (80, 24),
        &[],
    );
    printed.wait_until("the text", |_| printed.raw().matches('·').count() >= 40);
    assert!(
        printed.raw().lines().all(|line| line.trim_end().width_cjk() <= 80),
        "{}",
        printed.raw()
    );
}

#[test]
fn plain_terminals_get_only_what_they_can_draw() {
    let bot = Bot::sample();
    let dumb = Terminal::start(&bot, &[], (80, 24), &[("TERM", "dumb")]);
    dumb.wait_until("the request", |_| dumb.raw().contains("AGENTS.md"));
    assert!(!dumb.raw().contains('\x1b'));
    let console = Terminal::start(&bot, &[], (80, 24), &[("TERM", "linux"), ("COLORTERM", "")]);
    console.wait_for("tokens");
    assert!(!console.raw().contains("8;5;"));
    assert!(regex::Regex::new(r"[\[;][39][1-6][;m]").unwrap().is_match(&console.raw()));
}

#[test]
fn a_save_that_raises_no_event_shows_and_a_vanished_workspace_is_reported() {
    let bot = Bot::with("../elsewhere/rules.md", "# 甲版");
    std::fs::hard_link(bot.root().join("../elsewhere/rules.md"), bot.root().join("AGENTS.md"))
        .unwrap();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("/甲版\r").wait_for("# 甲版");
    bot.write("../elsewhere/rules.md", "# 乙版");
    terminal.wait_for("# 乙版");
    std::fs::remove_dir_all(bot.root()).unwrap();
    assert!(!terminal.wait_for("was moved or deleted").contains("live"));
}

#[test]
fn piped_text_keeps_its_tabs_and_line_ends() {
    let bot = Bot::with("AGENTS.md", "# A\n甲\t乙  \n丙");
    assert_has(&bot.run(&["show", "--no-marks"]).out, &["甲\t乙  \n丙"]);
}
