//! Keys in, screens out.

use crate::harness::*;
use crate::terminal::{DOWN, ESC, Terminal};

#[test]
fn scene_and_budget_change_the_request() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("/群规\r").wait_for("⊘ 发版  skipped: master-private");
    let screen = terminal.press("ss").wait_until("the master's section", |screen| {
        screen.contains("改动插件后") && screen.contains("⊘ 群规")
    });
    assert_has(&screen, &["master-private · budget 24k", "rebuilt", "tokens +"]);
    terminal.press("0").wait_for_a_match();
    terminal.press("-----").wait_until("a smaller window", |screen| {
        screen.contains("budget 500")
            && screen.contains("tokens -")
            && screen.contains("23 earlier messages left out")
    });
    terminal.press("b8k\r").wait_until("the whole history", |screen| {
        screen.contains("budget 8k") && screen.contains("这个月读什么")
    });
    terminal.press("bmany\r").wait_for("is no budget");
    terminal.press("t").wait_for("(o200k)");
    terminal.press("t").wait_for("(cl100k)");
    assert_eq!(terminal.press("q").finish(), 0);
}

#[test]
fn enter_opens_each_kind_of_mark() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    for (mark, opened) in [
        ("skipped: master-private", "改动插件后"),
        ("earlier messages left out", "这个月读什么"),
        ("per-turn block stripped", "这是群聊"),
        ("left out: sent earlier", "请勿剧透结局"),
        ("redacted in the trace", "--source projected"),
        ("replies to m16.2", "比较好"),
        ("first change", "Changed blocks"),
        ("result trimmed", "07《守塔人》"),
        ("outside the window", "十一月读《灯塔来信》"),
    ] {
        terminal.wait_until("the request", |screen| screen.contains("Outline"));
        terminal
            .press(&format!("/{mark}\r\r"))
            .wait_until(opened, |screen| !screen.contains("Outline") && screen.contains(opened));
        terminal.press("1");
    }
}

#[test]
fn sessions_turns_calls_and_a_draft() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("..").wait_for("7b297d0b › call 3/3");
    terminal.press("[,").wait_for("5a702cfa › call 1/1");
    terminal.press("m周六几点？\r").wait_until("the draft", |screen| {
        screen.contains("next turn") && screen.contains("▌ 周六几点？")
    });
    terminal.press("p").wait_for("archived");
    terminal.press("沈").wait_without("archived");
    terminal.press("\r").wait_for("沈青 private 30001 › turn 4/5");
    terminal.press("]").wait_for("(sub-agent)");
    terminal.press("\x1b[200~ab99254a\x1b[201~\r").wait_for("turn 3/11");
}

#[test]
fn links_lead_somewhere() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("w").wait_for("long results of web_fetch");
    terminal.press(&format!("{DOWN}\r")).wait_until("the long result", |screen| {
        screen.contains("call 3/3") && screen.contains("row 60 · recorded")
    });
    terminal.press("H").wait_until("the selection in the body", |screen| {
        screen.contains("\"tool_call_id\"") && screen.contains("第1章")
    });
    terminal.press("P").wait_for("openai-chat · ");
    terminal.press("02").wait_for("long results of web_fetch");
    terminal.press("/[x] scope\r\r").wait_for("without scope");
    terminal.press("03").wait_for("Turn 11 remembered");
    terminal.press("\r").wait_for("call 3 ");
    terminal.press(&format!("{DOWN}\r")).wait_until("the second call", |screen| {
        screen.contains("call 2/3") && screen.contains("Outline")
    });
    terminal.press("5").wait_for("no problems found");
    terminal.press("x").wait_for("master-private · 383 tokens");
}

#[test]
fn an_input_method_and_the_menu_reach_commands() {
    let bot = Bot::sample();
    let mut terminal = Terminal::start(&bot, &["--lang", "zh"], (80, 24), &[]);
    terminal.wait_for("大纲");
    terminal.press("【").wait_for("第 10/11 轮");
    terminal.press("？").wait_for("选择会话");
    // The first Esc closes the menu and the second opens it; no frame comes between these keys.
    terminal.press(&format!("{ESC}{ESC}{DOWN}\r")).wait_for("字节");
    terminal.press("\t").wait_for("本轮为什么这么大");
}

#[test]
fn fold_sort_annotations_copy_and_mouse() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press("/## SOUL.md\ry").wait_for("clipboard");
    // The base64 of "## SOUL.md".
    assert_has(&terminal.raw(), &["\x1b]52;c;IyMgU09VTC5t"]);
    terminal.press("a").wait_until("only sent text", |screen| {
        screen.contains("annotations hidden") && !screen.contains("skipped:")
    });
    terminal.press("\tgco").wait_until("the largest area first", |screen| {
        screen.lines().nth(4).unwrap().contains("▸ History")
    });
    terminal.press("\x1b[<0;5;5M").wait_for("▾ History");
    terminal.press("\x1b[<0;15;2M").wait_for("load-chain");
}

#[cfg(unix)]
#[test]
fn the_editor_opens_at_the_line_and_findings_show_at_theirs() {
    let bot = Bot::copy_of("samples/faulty");
    let editor = "sh -c 'printf \"%s\\n\" \"$@\" > opened' sh";
    let mut terminal = Terminal::start(&bot, &[], (130, 40), &[("EDITOR", editor)]);
    terminal.wait_for("Outline");
    terminal.press("/unknown-scope\r").wait_for("! unknown-scope, line 6:");
    let opened = |terminal: &Terminal, line: &str| {
        let expected = format!("+{line}\n{}\n", bot.root().join("AGENTS.md").display());
        terminal.wait_until(&expected, |screen| {
            screen.contains("tokens")
                && std::fs::read_to_string(bot.root().join("opened"))
                    .is_ok_and(|text| text == expected)
        });
    };
    opened(terminal.press("/只告诉沈青\rv"), "8");
    terminal.press("5").wait_for("of the 12,000 characters allowed");
    opened(terminal.press(&format!("{DOWN}v")), "5");
}

#[test]
fn any_size_and_seventy_thousand_lines() {
    let bot = Bot::sample();
    let long: String =
        (1..=70_000).map(|n| format!("第 {n} 行 🌱 很长的一行，要在窄窗口里换行\x07\n")).collect();
    bot.append(
        &[
            &[user("读")],
            &tool_step(1, "read_file", serde_json::json!({}), &long)[..],
            &[reply("好")],
        ]
        .concat(),
    );
    let mut terminal = Terminal::open(&bot, &["--call", "2"]);
    terminal.press("\tG").wait_for("第 70000 行");
    for (columns, rows) in [(1, 1), (5, 3), (30, 8), (61, 30)] {
        terminal.resize(columns, rows);
        terminal.press("23456?p");
        terminal.press(&format!("{ESC}1G"));
    }
    let has_borders = |screen: &str| {
        screen.lines().filter(|row| row.starts_with('│')).all(|row| row.ends_with(['│', '┃']))
    };
    let screen = terminal.wait_until("stacked panes", |screen| {
        screen.contains("第 70000 行") && screen.matches('╭').count() == 2 && has_borders(screen)
    });
    assert!(screen.contains('␇') && screen.lines().all(|row| row.matches('╭').count() < 2));
    assert_eq!(terminal.press("\x03").finish(), 0);
}

#[test]
fn keys_that_wait_behind_a_resize_are_read() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    let pause = || std::thread::sleep(std::time::Duration::from_millis(30));
    terminal.press("[").wait_for("turn 10/11");
    // Each pair projects again, so the resize and the last key both find the program busy.
    terminal.press(&"+G".repeat(100));
    pause();
    terminal.resize(100, 30);
    pause();
    terminal.press("[").wait_for("turn 9/11");
}

#[cfg(unix)]
#[test]
fn a_window_that_is_back_at_its_old_size_is_drawn_again() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    // Once a key has acted, resizes are heard too.
    terminal.press("[").wait_for("turn 10/11");
    terminal.resize(130, 40);
    terminal.signal("WINCH");
    terminal.wait_until("a whole frame", |screen| {
        screen.contains("turn 10/11") && screen.contains("? help")
    });
}

#[test]
fn a_long_burst_of_keys_is_read_to_its_end() {
    let bot = Bot::sample();
    let mut terminal = Terminal::open(&bot, &[]);
    terminal.press(&format!("m{}完\rG", "很长的一句话。".repeat(150))).wait_for("next turn");
}

#[test]
fn themes_and_no_color() {
    let bot = Bot::sample();
    bot.write("mine.toml", include_str!("../data/theme-v1.toml"));
    let colours = |args: &[&str], variables: &[(&str, &str)]| {
        let terminal = Terminal::start(&bot, args, (80, 24), variables);
        let screen = terminal.wait_for("? help");
        (screen, terminal.raw())
    };
    let (screen, raw) = colours(&[], &[("NO_COLOR", "1")]);
    assert!(screen.contains("H 01《渡口》") && raw.contains("\x1b[1m") && !raw.contains("38;"));
    assert_has(&colours(&[], &[("COLORFGBG", "0;15")]).1, &["38;5;28"]);
    assert_has(
        &colours(&["--theme", "colorblind"], &[("COLORTERM", "truecolor")]).1,
        &["38;2;240;228;66"],
    );
    assert_has(
        &colours(&["--theme", "mine.toml"], &[("COLORTERM", "")]).1,
        &["38;5;196", "38;5;26"],
    );
    bot.replace("mine.toml", "#ff0000", "reddish");
    assert_has(&bot.run(&["show", "--theme", "mine.toml"]).err, &["mine.toml", "styles.bootstrap"]);
}

#[cfg(unix)]
#[test]
fn a_signal_gives_the_terminal_back_and_the_demo_cleans_up() {
    let bot = Bot::empty();
    let mut terminal = Terminal::open(&bot, &["demo"]);
    let copies = || bot.root().parent().unwrap().read_dir().unwrap().count() - 1;
    assert_eq!(
        (terminal.wait_for("demo: edit the files in").contains("周末读书会"), copies()),
        (true, 1)
    );
    terminal.signal("TERM");
    assert_eq!((terminal.finish(), copies()), (143, 0));
}

#[cfg(unix)]
#[test]
fn a_demo_with_no_temporary_folder_says_what_to_set() {
    let mut command = Bot::empty().command(&["demo"]);
    let output = command.current_dir("/").env("TMPDIR", "/dev/null/tmp").output().unwrap();
    assert_eq!(
        String::from_utf8(output.stderr).unwrap(),
        "error: cannot unpack the demo in /dev/null/tmp: not a directory; set TMPDIR to a folder that you can write to\n"
    );
    assert_eq!(output.status.code(), Some(2));
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_that_closes_without_a_signal_ends_the_program() {
    use std::io::BufRead;
    let bot = Bot::sample();
    let pair = portable_pty::native_pty_system().openpty(Default::default()).unwrap();
    let mut command = Terminal::command(&bot, &[]);
    command.set_controlling_tty(false);
    let mut child = pair.slave.spawn_command(command).unwrap();
    let output = std::io::BufReader::new(pair.master.try_clone_reader().unwrap());
    assert!(output.split(b'\x1b').any(|code| code.unwrap().starts_with(b"[?25l")));
    // A frame that is still to come would fail, and end the program that way.
    std::thread::sleep(std::time::Duration::from_secs(1));
    drop(pair);
    let ended = (0..3_000).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        child.try_wait().unwrap()
    });
    _ = child.kill();
    assert!(ended.is_some(), "it is still running");
}
