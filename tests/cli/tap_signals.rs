//! How `tap` stops, by itself and through the npm launcher.
#![cfg(unix)]

use crate::harness::{BINARY, Bot};
use crate::tap::{BODY, CHAT};
use crate::terminal::Terminal;
use crate::upstream::{Message, Tap, Upstream, recorded, send_signal, whole_reply};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Duration;

/// `program` stands in the binary's place, as the leader of a new group of processes.
fn start(program: &[&str]) -> (Bot, Upstream, Tap) {
    let (bot, upstream) = (Bot::with("AGENTS.md", "# A"), Upstream::start(None));
    let mut command = Command::new(program[0]);
    command.args(&program[1..]).args([
        "tap",
        "--listen",
        "0",
        "--captures",
        "../captures",
        "--upstream",
        &upstream.url,
    ]);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).envs(bot.environment());
    let tap = Tap::start(command.current_dir(bot.root()).process_group(0));
    (bot, upstream, tap)
}

fn a_call_finishes_and_the_way_back_is_told(program: &[&str]) {
    for (signal, to_group) in
        [("INT", false), ("INT", true), ("TERM", false), ("TERM", true), ("QUIT", false)]
    {
        let (bot, upstream, mut tap) = start(program);
        let bot_side = tap.post(CHAT, BODY);
        let (_, mut provider_side) = upstream.next();
        send_signal(signal, if to_group { -tap.id() } else { tap.id() });
        tap.wait_until_closed();
        provider_side.write_all(&whole_reply(200, "", b"late")).unwrap();
        assert_eq!(Message::read(bot_side).text(), "late");
        let expected = format!(
            "warning: stopping once the calls in flight have ended; Ctrl-C again stops now\n\
             warning: put the provider's address back, or the bot cannot answer: in the provider's settings, set baseUrl back to {} and restart the bot\n",
            upstream.url
        );
        assert_eq!(tap.errors(), expected);
        assert!(tap.wait().success());
        assert_eq!(recorded(&bot)[0]["response"], "late");
    }
}

fn a_hang_up_is_outlived(program: &[&str]) {
    let (_bot, upstream, tap) = start(&[&["nohup"], program].concat());
    send_signal("HUP", -tap.id());
    for _ in 0..3 {
        assert_eq!(
            upstream.answer(tap.post(CHAT, BODY), &whole_reply(200, "", b"{}")).1.text(),
            "{}"
        );
    }
    tap.stop();
}

#[test]
fn a_signal_lets_a_call_finish() {
    a_call_finishes_and_the_way_back_is_told(&[BINARY]);
}

#[test]
fn under_nohup_it_outlives_its_terminal() {
    a_hang_up_is_outlived(&[BINARY]);
}

#[test]
fn a_later_signal_ends_the_calls_in_flight() {
    let (_bot, upstream, tap) = start(&[BINARY]);
    let bot_side = tap.post(CHAT, BODY);
    let _unanswered = upstream.next();
    let waiting = std::thread::spawn(|| Message::read(bot_side));
    let start = std::time::Instant::now();
    while !waiting.is_finished() {
        tap.interrupt();
        std::thread::sleep(Duration::from_millis(100));
    }
    assert!(start.elapsed() < crate::upstream::PATIENCE / 2, "the bot gave up by itself");
    assert_eq!(waiting.join().unwrap().head, "");
}

#[test]
fn in_a_terminal_a_hang_up_stops_it_as_ctrl_c_does() {
    let (bot, upstream) = (Bot::with("AGENTS.md", "# A"), Upstream::start(None));
    let mut shell = Terminal::command(&bot, &[]);
    let script = r#"echo $$ > pid; exec "$0" tap --listen 0 --upstream "$1""#;
    *shell.get_argv_mut() = ["sh", "-c", script, BINARY, &upstream.url].map(Into::into).into();
    let terminal = Terminal::of(shell, (400, 24));
    let wait_for = |words: &str| terminal.wait_until(words, |_| terminal.raw().contains(words));
    wait_for("Ctrl-C stops");
    send_signal("HUP", bot.read("pid").trim().parse().unwrap());
    wait_for("put the provider's address back");
}

#[test]
#[ignore = "needs Node; .ci/run installs it and runs this test"]
fn signals_act_the_same_through_the_npm_launcher() {
    let package = Bot::with("launcher.js", include_str!("../../npm/launcher.js"));
    let platform = Command::new("node")
        .args(["-p", "`${process.platform}-${process.arch}`"])
        .output()
        .unwrap();
    let folder = package.root().join(format!(
        "node_modules/zhin-inspect-{}",
        str::from_utf8(&platform.stdout).unwrap().trim()
    ));
    std::fs::create_dir_all(&folder).unwrap();
    std::os::unix::fs::symlink(BINARY, folder.join("zhin-inspect")).unwrap();
    let launcher = package.root().join("launcher.js");
    let program = ["node", launcher.to_str().unwrap()];
    a_call_finishes_and_the_way_back_is_told(&program);
    a_hang_up_is_outlived(&program);

    std::fs::remove_file(folder.join("zhin-inspect")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", folder.join("zhin-inspect")).unwrap();
    let killed =
        Command::new("node").arg(&launcher).args(["-c", "kill -s TERM $$"]).status().unwrap();
    assert_eq!(killed.signal(), Some(15));
}
