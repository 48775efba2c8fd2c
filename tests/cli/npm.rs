//! The packed npm packages, installed offline in a fresh folder.
#![cfg(target_os = "linux")]

use crate::harness::{BINARY, Bot, assert_has};
use crate::terminal::Terminal;
use std::process::Command;

#[test]
#[ignore = "needs Node and npm; .ci/run installs them and runs this test"]
fn the_packed_packages_run_the_demo() {
    let bot = Bot::with("../package.json", "{}");
    let run = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        // npm reads "#" and "%" in a path as parts of a URL.
        command.args(args).current_dir(bot.root().join("..")).envs(bot.environment());
        command.env("npm_config_offline", "true").output().unwrap()
    };

    let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let packed = run(
        "node",
        &[
            concat!(env!("CARGO_MANIFEST_DIR"), "/npm/pack.js"),
            ".",
            &format!("linux-{cpu}={BINARY}"),
        ],
    );
    let archives = String::from_utf8(packed.stdout).unwrap();
    let installed = run(
        "npm",
        &[vec!["install", "--ignore-scripts", "--no-audit"], archives.lines().collect()].concat(),
    );
    assert!(installed.status.success(), "{installed:?}");
    assert_has(
        &String::from_utf8(run("npx", &["zhin-inspect", "demo"]).stdout).unwrap(),
        &["AGENTS.md"],
    );
    assert_eq!(run("npx", &["zhin-inspect", "--no-such-flag"]).status.code(), Some(2));

    // Under a shell with job control, one Ctrl-Z must bring the prompt back.
    let mut shell = Terminal::command(&bot, &[]);
    *shell.get_argv_mut() = ["bash", "--norc"].map(Into::into).into();
    shell.cwd(bot.root().join(".."));
    let mut terminal = Terminal::of(shell, (80, 24));
    terminal.press("npx --offline zhin-inspect demo\r").wait_for("1 Request");
    terminal.press("\x1a");
    terminal.wait_until("the prompt", |_| terminal.raw().contains("Stopped"));
    terminal.press("fg\r").wait_for("1 Request");
    terminal.press("q").wait_without("1 Request");
}
