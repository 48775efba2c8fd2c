//! What `tap` keeps, for how long, and with which masks.
#![cfg(unix)]

use crate::harness::{Bot, CAPTURED, assert_has, list};
use crate::tap::{BODY, CHAT, set_up};
use crate::upstream::{Tap, Upstream, capture_files, recorded, whole_reply};
use serde_json::{Value, json};

fn start(bot: &Bot, upstream: &Upstream, flags: &[&str]) -> Tap {
    let args = [&["--upstream", &upstream.url, "--captures", "../captures"], flags].concat();
    Tap::start(&mut Tap::command(bot, &args))
}

fn call(tap: &Tap, upstream: &Upstream, path: &str, body: &str) {
    upstream.answer(tap.post(path, body), &whole_reply(200, "", b""));
}

/// Writes an empty file of so many days ago, and gives its name.
fn old_file(bot: &Bot, days: i64) -> String {
    let today = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date();
    let name = format!("tap-{}-0001.jsonl", today - jiff::Span::new().days(days));
    bot.write(&format!("../captures/{name}"), "");
    name
}

fn is_kept(bot: &Bot, name: &str) -> bool {
    bot.root().join("../captures").join(name).exists()
}

#[test]
fn the_limits_outlast_a_restart_and_what_goes_is_named() {
    let (bot, upstream) = (Bot::with("AGENTS.md", "# A"), Upstream::start(None));
    start(&bot, &upstream, &["--keep-days", "90", "--max-size", "7"]).stop();
    let [recent, old] = [40, 95].map(|days| old_file(&bot, days));
    let tap = start(&bot, &upstream, &[]);
    assert_has(&tap.instructions, &["kept for 90 days, up to 7 MiB"]);
    assert_has(&tap.stop(), &[&format!("note: deleted under --keep-days 90: {old}\n")]);
    assert_eq!([is_kept(&bot, &recent), is_kept(&bot, &old)], [true, false]);
    assert_has(
        &start(&bot, &upstream, &["--keep-days", "30"]).instructions,
        &["30 days, up to 7 MiB"],
    );
    assert!(!is_kept(&bot, &recent));
}

#[test]
fn a_running_tap_follows_the_limits_that_another_was_given() {
    let (bot, upstream, tap) = set_up();
    start(&bot, &Upstream::start(None), &["--keep-days", "90"]).stop();
    let name = old_file(&bot, 40);
    call(&tap, &upstream, CHAT, BODY);
    assert!(is_kept(&bot, &name));
}

#[test]
fn a_folder_that_kept_more_than_the_default_loses_nothing_without_a_flag() {
    let (bot, upstream) = (Bot::with("AGENTS.md", "# A"), Upstream::start(None));
    let names = [2, 40].map(|days| old_file(&bot, days));
    let tap = start(&bot, &upstream, &[]);
    assert_has(&tap.instructions, &["kept until --keep-days sets a limit"]);
    call(&tap, &upstream, CHAT, BODY);
    assert!(names.iter().all(|name| is_kept(&bot, name)));
}

#[test]
fn the_oldest_go_first_even_beside_a_file_of_the_future() {
    let (bot, upstream) = (Bot::with("../captures/mine.jsonl", ""), Upstream::start(None));
    let old = old_file(&bot, 400);
    old_file(&bot, -9_000);
    let tap = start(&bot, &upstream, &["--max-size", "1"]);
    assert!(!is_kept(&bot, &old));
    for n in 0..12 {
        call(&tap, &upstream, &format!("/{n}"), &"x".repeat(200_000));
    }
    let paths: Value = recorded(&bot).iter().map(|line| line["path"].clone()).collect();
    assert_eq!(paths, json!(["/7", "/8", "/9", "/10", "/11"]));
    assert!(capture_files(&bot)[0].ends_with("mine.jsonl"));
    assert_has(&tap.stop(), &["deleted under --max-size 1: tap-"]);
}

#[test]
fn a_secret_is_masked_whole_cut_or_encoded_and_after_it_has_left_the_files() {
    let (bot, upstream, tap) = set_up();
    bot.write(".env", "OLD_KEY=Zq7vLm2Xw9Kd4Rt8Yp3H\n");
    call(&tap, &upstream, CHAT, r#"{"a":"is Zq7vLm2Xw9Kd…","b":"WnE3dkxtMlh3OUtkNFJ0OFlwM0g"}"#);
    bot.write(".env", "DOOR=open sesame seven\n");
    bot.write("zhin.config.yml", "maps: {args: [--api-key, Ab12Cd34Ef56Gh78]}");
    call(
        &tap,
        &upstream,
        "/Ab12Cd34Ef56Gh78/x",
        r#"["Zq7vLm2Xw9Kd4Rt8Yp3H", "open sesame seven", "Ab12Cd34Ef56Gh78"]"#,
    );
    let stored: Value = recorded(&bot)
        .iter()
        .map(|line| json!([line["path"], line["body"], line["redacted"]]))
        .collect();
    let expected = json!([
        [CHAT, r#"{"a":"is [redacted]…","b":"[redacted]"}"#, true],
        ["/[redacted]/x", r#"["[redacted]", "[redacted]", "[redacted]"]"#, true],
    ]);
    assert_eq!(stored, expected);
}

#[test]
fn the_id_of_a_called_model_is_never_masked() {
    let model = "ep-20261104093015-x7k2m";
    let (bot, upstream) = (Bot::with(".env", format!("SECOND={model}")), Upstream::start(None));
    let tap = Tap::to(&bot, &upstream);
    let (body, path) =
        (BODY.replace("gpt-4o", model), format!("/v1beta/models/{model}:generateContent"));
    call(&tap, &upstream, CHAT, &body);
    call(&tap, &upstream, &path, r#"{"contents":[]}"#);
    assert_eq!(tap.stop().matches(model).count(), 2);
    let lines = recorded(&bot);
    assert_eq!([&lines[0]["body"], &lines[1]["path"]], [&json!(body), &json!(path)]);

    assert_has(&bot.run(&["overview", "--captures", "../captures"]).out, &[model]);
}

/// A bot's or a member's id may well be in `.env`, and is then masked in every message.
#[test]
fn a_capture_with_a_masked_message_keeps_its_turn_and_counts_once() {
    let bot = Bot::real("day");
    let outcome = |captures: &str| {
        let calls = bot.json(&["verify", "--captures", captures])["calls"].clone();
        let ties: Value = list(&calls)
            .iter()
            .map(|call| json!([call["turn_id"], call["call"], call["status"]]))
            .collect();
        let total =
            &bot.json(&["overview", "--since", "2026-06-01", "--captures", captures])["total"];
        (json!([total["calls"], total["input"]]), ties)
    };
    let mut lines = bot.real_captures();
    let endpoint = regex::Regex::new(r"endpoint:[\w-]+").unwrap();
    for line in lines
        .iter_mut()
        .filter(|line| line["body"].as_str().is_some_and(|body| endpoint.is_match(body)))
    {
        line["body"] =
            endpoint.replace_all(line["body"].as_str().unwrap(), "endpoint:[redacted]").into();
        line["redacted"] = true.into();
    }
    assert!(lines[0]["redacted"] == true);
    bot.write_lines("masked.jsonl", &lines);
    assert_eq!(outcome("masked.jsonl"), outcome(CAPTURED));
}
