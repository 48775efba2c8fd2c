//! Whole outputs and screens of the sample. They show stability only, not exactness.
//!
//! After a deliberate change, `INSTA_UPDATE=always cargo test snapshots` writes them again.

use crate::harness::*;

const VARIANTS: [&[&str]; 5] =
    [&[], &["--lang", "zh"], &["--redact"], &["--json"], &["--json", "--redact"]];

fn pin(name: &str, bot: &Bot, args: &[&str], variants: &[&[&str]]) {
    let mut text = String::new();
    for variant in variants {
        let args = [args, variant].concat();
        let run = bot.run(&args);
        text += &format!("$ {} (exit {})\n{}{}\n", args.join(" "), run.code, run.err, run.out);
    }
    insta::assert_snapshot!(name, text.replace(bot.root().to_str().unwrap(), "<root>"));
}

#[test]
fn requests() {
    let bot = Bot::sample();
    pin("show", &bot, &["show"], &VARIANTS);
    pin("show-what-if", &bot, &["show", "--scene", "private", "--budget", "500"], &VARIANTS[..4]);
    pin("show-wire", &bot, &["show", "--format", "wire"], &VARIANTS[..3]);
    pin("show-html", &bot, &["show", "--format", "html"], &VARIANTS[..1]);
}

#[test]
fn analyses() {
    let bot = Bot::sample();
    for command in ["sessions", "why", "diff", "timeline", "replay"] {
        pin(command, &bot, &[command], &VARIANTS);
    }
    pin("usage", &bot, &["usage", "--since", "2026-11-01"], &VARIANTS);
}

#[test]
fn authoring() {
    pin("scope", &Bot::sample(), &["scope"], &VARIANTS);
    pin("check", &Bot::copy_of("samples/faulty"), &["check"], &VARIANTS);
}
