//! `tap` between a bot and a mock provider.
#![cfg(unix)]

use crate::captures::{FORMATS, exchange};
use crate::harness::{Bot, CAPTURED, assert_has, list};
use crate::terminal::Terminal;
use crate::upstream::{
    LAST_CHUNK, Message, STREAM_HEAD, Tap, Upstream, capture_files, chunk, recorded, whole_reply,
};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

pub const CHAT: &str = "/v1/chat/completions";
pub const BODY: &str = r#"{"model":"gpt-4o", "messages":[{"role":"user","content":"你好"}]}"#;

pub fn set_up() -> (Bot, Upstream, Tap) {
    let (bot, upstream) = (Bot::with("AGENTS.md", "# A"), Upstream::start(None));
    let tap = Tap::to(&bot, &upstream);
    (bot, upstream, tap)
}

/// In pieces that cut characters and events.
fn streamed(text: &str) -> Vec<u8> {
    let pieces: Vec<u8> = text.as_bytes().chunks(37).flat_map(chunk).collect();
    [STREAM_HEAD.as_bytes(), &pieces, LAST_CHUNK.as_bytes()].concat()
}

fn read_until(stream: &mut impl Read, end: &str) {
    let mut seen = Vec::new();
    while !seen.ends_with(end.as_bytes()) {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        seen.push(byte[0]);
    }
}

#[test]
fn a_real_day_goes_through_untouched_and_verify_needs_no_flag() {
    let (bot, upstream) = (Bot::real("day"), Upstream::start(None));
    let tap = Tap::start(&mut Tap::command(&bot, &["--upstream", &upstream.url]));
    for capture in bot.real_captures() {
        let [path, body, response] =
            ["path", "body", "response"].map(|key| capture[key].as_str().unwrap());
        let (sent, got) = upstream.answer(tap.post(path, body), &streamed(response));
        assert!(sent.text() == body && got.text() == response && got.is_whole);
    }
    assert_has(&tap.stop(), &["group 720301", "tokens in", "cached"]);
    let outcomes = |args: &[&str]| -> Vec<Value> {
        let outcome = |call: &Value| json!([call["turn_id"], call["call"], call["status"]]);
        list(&bot.json(args)["calls"]).iter().map(outcome).collect()
    };
    assert_eq!(outcomes(&["verify"]), outcomes(&["verify", "--captures", CAPTURED]));
}

#[test]
fn every_format_is_counted_whole_streamed_and_packed() {
    let (bot, upstream) = (Bot::sample(), Upstream::start(None));
    bot.replace(
        "zhin.config.yml",
        "      sdk:",
        "      compat: {midConversationSystem: none}\n      sdk:",
    );
    let mut tap = Tap::to(&bot, &upstream);
    for provider in FORMATS {
        let body = bot
            .run(&["show", "--format", "wire", "--source", "projected", "--provider", provider])
            .out;
        let (path, [whole, events]) = exchange(provider);
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(events.as_bytes()).unwrap();
        let zstd = ruzstd::encoding::compress_to_vec(
            whole.as_bytes(),
            ruzstd::encoding::CompressionLevel::Fastest,
        );
        // One uncompressed block, then an empty last one.
        let brotli = [
            &(((whole.len() as u32 - 1) << 4) | 1 << 20).to_le_bytes()[..3],
            whole.as_bytes(),
            &[3],
        ]
        .concat();
        for reply in [
            whole_reply(200, "", whole.as_bytes()),
            streamed(&events),
            whole_reply(200, "content-encoding: gzip\r\n", &gzip.finish().unwrap()),
            whole_reply(200, "content-encoding: zstd\r\n", &zstd),
            whole_reply(200, "content-encoding: br\r\n", &brotli),
        ] {
            let (sent, got) = upstream.answer(tap.post(path, &body), &reply);
            let original = Message::read(&reply[..]);
            assert!(sent.text() == body && sent.head.starts_with(&format!("POST {path} ")));
            assert_eq!(
                (&got.body, got.header("content-encoding")),
                (&original.body, original.header("content-encoding"))
            );
            assert_has(&tap.line(), &["周末读书会", "900 tokens in", "67% cached", "7 out"]);
        }
    }
}

#[test]
fn an_error_keeps_its_status_and_headers_and_is_neither_retried_nor_followed() {
    let (bot, upstream, tap) = set_up();
    let statuses = [429, 500, 529, 400, 401, 307];
    for status in statuses {
        let headers = format!("retry-after: 7\r\nlocation: {}/elsewhere\r\n", upstream.url);
        let (_, got) = upstream
            .answer(tap.post(CHAT, BODY), &whole_reply(status, &headers, b"context length"));
        assert_eq!(
            (got.status(), got.header("retry-after"), got.text()),
            (status, Some("7"), "context length")
        );
        assert!(upstream.is_idle());
    }
    assert_eq!(
        recorded(&bot).iter().map(|line| line["status"].clone()).collect::<Value>(),
        json!(statuses)
    );
}

#[test]
fn a_broken_reply_stays_broken_and_a_clean_one_clean() {
    let (bot, upstream, mut tap) = set_up();
    let (_, got) = upstream.answer(tap.post(CHAT, BODY), b"");
    assert_eq!(got.head, "");
    assert_has(&tap.line(), &["broke off"]);

    let begun = [STREAM_HEAD.as_bytes(), &chunk("data: half")].concat();
    let short = b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\ndata: half".to_vec();
    let ended = [&begun, LAST_CHUNK.as_bytes()].concat();
    let closed = b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ndata: half".to_vec();
    for (reply, is_whole) in [(begun, false), (short, false), (ended, true), (closed, true)] {
        let (_, got) = upstream.answer(tap.post(CHAT, BODY), &reply);
        assert_eq!((got.text(), got.is_whole), ("data: half", is_whole));
        assert_eq!(tap.line().contains("broke off"), !is_whole);
    }
    assert!(upstream.is_idle());
    assert_eq!(recorded(&bot).iter().filter(|line| line["body"] == BODY).count(), 5);
}

#[test]
fn chunks_pass_as_they_come_and_a_hang_up_cancels_the_upstream() {
    let (bot, upstream, mut tap) = set_up();
    for has_begun in [false, true] {
        let mut bot_side = tap.post(CHAT, BODY);
        let (_, mut provider_side) = upstream.next();
        if has_begun {
            provider_side
                .write_all(&[STREAM_HEAD.as_bytes(), &chunk("data: first")].concat())
                .unwrap();
            read_until(&mut bot_side, "data: first");
        }
        drop(bot_side);
        assert_eq!(provider_side.read(&mut [0]).unwrap(), 0);
        assert_has(&tap.line(), &["the bot hung up"]);
    }
    assert_eq!(recorded(&bot)[1]["response"], "data: first");
}

#[test]
fn an_upstream_that_is_down_gives_502_with_the_cause() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let bot = Bot::with("AGENTS.md", "# A");
    let tap = Tap::start(&mut Tap::command(&bot, &["--upstream", &format!("http://{closed}/v1")]));
    let got = Message::read(tap.post("/v1/messages?key=ZQX-query-key", BODY));
    assert_eq!(got.status(), 502);
    assert_has(got.text(), &["refused"]);
    assert!(!(tap.stop() + got.text()).contains("ZQX"));
}

#[test]
fn keys_are_forwarded_and_never_stored_or_printed() {
    let (bot, upstream, tap) = set_up();
    let head = "POST /v1/messages?alt=sse&key=ZQX-query-key HTTP/1.1\r\nhost: x\r\nauthorization: Bearer ZQX-bearer-key\r\nx-api-key: ZQX-header-key";
    let echo = whole_reply(401, "", b"bad: ZQX-query-key ZQX-bearer-key ZQX-header-key");
    let (sent, got) =
        upstream.answer(tap.send(head, BODY.replace("你好", "ZQX-header-key").as_bytes()), &echo);
    assert_has(
        &sent.head,
        &["key=ZQX-query-key", "Bearer ZQX-bearer-key", "x-api-key: ZQX-header-key"],
    );
    assert_has(got.text(), &["ZQX-bearer-key"]);
    let line = &recorded(&bot)[0];
    assert_eq!(line["upstream"], upstream.url.trim_end_matches("/v1"));
    assert_eq!([&line["path"], &line["redacted"]], [&json!("/v1/messages?alt=sse"), &json!(true)]);
    assert!(!(tap.stop() + &line.to_string()).contains("ZQX"), "{line}");
    assert_eq!(capture_files(&bot)[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn it_forwards_only_to_its_upstream() {
    let (_bot, upstream, tap) = set_up();
    let other = Upstream::start(None);
    let host = other.url.split('/').nth(2).unwrap();
    for target in [format!("{}/x", other.url), format!("//{host}/x"), "/x".into()] {
        let bot_side = tap.send(&format!("POST {target} HTTP/1.1\r\nhost: {host}"), b"{}");
        let (sent, _) = upstream.answer(bot_side, &whole_reply(200, "", b""));
        assert_eq!(sent.header("host"), upstream.url.split('/').nth(2));
    }
    assert_eq!(
        Message::read(tap.send(&format!("CONNECT {host} HTTP/1.1\r\nhost: {host}"), b"")).status(),
        405
    );
    assert!(other.is_idle());
}

/// A provider with a certificate for `name`, and that certificate.
fn secure_upstream(name: &str) -> (Upstream, String) {
    let made = rcgen::generate_simple_self_signed([name.into()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[expect(deprecated, reason = "it is the provider that the product uses")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into());

    (Upstream::start(Some(config.unwrap())), made.cert.pem())
}

#[test]
fn the_upstreams_certificate_is_verified() {
    for (name, is_trusted, status) in
        [("127.0.0.1", true, 200), ("127.0.0.1", false, 502), ("other.example", true, 502)]
    {
        let (upstream, certificate) = secure_upstream(name);
        let bot = Bot::with("authority.pem", if is_trusted { certificate } else { String::new() });
        let tap = Tap::start(
            Tap::command(&bot, &["--upstream", &upstream.url])
                .env("NODE_EXTRA_CA_CERTS", "authority.pem"),
        );
        let bot_side = tap.post(CHAT, BODY);
        let got = if status == 200 {
            upstream.answer(bot_side, &whole_reply(200, "", b"{}")).1
        } else {
            Message::read(bot_side)
        };
        assert_eq!((got.status(), got.text().contains("certificate")), (status, status == 502));
        assert!(upstream.is_idle());
    }
}

#[test]
fn a_call_that_cannot_be_recorded_is_forwarded_all_the_same() {
    let (bot, upstream, tap) = set_up();
    let large = vec![b'x'; 17 << 20];
    let (sent, _) = upstream.answer(tap.post(CHAT, &large), &whole_reply(200, "", b"{}"));
    let (_, got) = upstream.answer(tap.post(CHAT, BODY), &whole_reply(200, "", &large));
    assert!(sent.body == large && got.body == large);
    assert_eq!(recorded(&bot).len(), 1);
    let file = capture_files(&bot).remove(0);
    std::fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("/dev/full", file).unwrap();
    assert_eq!(upstream.answer(tap.post(CHAT, BODY), &whole_reply(200, "", b"{}")).1.text(), "{}");
    assert_has(
        &tap.stop(),
        &[
            "not recorded: it is over the limit of 16 MiB",
            "the reply was not recorded",
            "No space left",
        ],
    );
}

/// No request is made, so no address here is ever contacted.
#[test]
fn set_up_is_taken_from_the_provider_and_survives_a_restart() {
    let providers = json!({"a": {"sdk": "openai-compatible", "baseUrl": "https://openrouter.ai.example/api/v1"}, "b": {"sdk": "anthropic"}});
    let bot = Bot::with("zhin.config.yml", json!({"ai": {"providers": providers}}).to_string());
    assert_has(
        &bot.run(&["tap"]).err,
        &["--upstream a (https://openrouter.ai.example/api/v1)", "--upstream b ("],
    );
    bot.replace(
        "zhin.config.yml",
        r#""ai":{"#,
        r#""ai":{"agents":{"zhin":{"provider":"a","model":"m"}},"#,
    );
    let config = bot.read("zhin.config.yml");
    let tap = Tap::start(&mut Tap::command(&bot, &[]));
    let base_url = format!("http://{}/api/v1", tap.address);
    let expected = [
        "ai.providers.a",
        &format!("baseUrl: {base_url}"),
        "contextWindow: 128000",
        "midConversationSystem: system",
        "To undo it",
        "HTTP_PROXY",
    ];
    assert_has(&tap.instructions, &expected);
    tap.stop();
    assert_eq!(bot.read("zhin.config.yml"), config);

    bot.replace("zhin.config.yml", "https://openrouter.ai.example/api/v1", &base_url);
    let again = Tap::start(&mut bot.command(&["tap"]));
    assert_has(
        &again.instructions,
        &[&base_url, "forwarding to https://openrouter.ai.example/api/v1", "is set up for it"],
    );
}

#[test]
fn an_open_screen_shows_the_call_as_it_arrives() {
    let (bot, upstream) = (Bot::real("anthropic"), Upstream::start(None));
    let terminal = Terminal::open(&bot, &[]);
    terminal.wait_for("no capture of this call");
    let tap = Tap::start(&mut Tap::command(&bot, &["--upstream", &upstream.url]));
    for capture in bot.real_captures() {
        let [path, body, response] =
            ["path", "body", "response"].map(|key| capture[key].as_str().unwrap());
        upstream.answer(tap.post(path, body), &streamed(response));
    }
    terminal.wait_for_a_match();
}

/// The mock never sends TLS's `close_notify`.
#[test]
fn a_secure_reply_may_end_with_its_connection_unless_it_promised_more() {
    let (upstream, certificate) = secure_upstream("127.0.0.1");
    let bot = Bot::with("authority.pem", certificate);
    let tap = Tap::start(
        Tap::command(&bot, &["--upstream", &upstream.url])
            .env("NODE_EXTRA_CA_CERTS", "authority.pem"),
    );
    for (reply, is_whole) in [
        (b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ndata: all".to_vec(), true),
        (b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\ndata: all".to_vec(), false),
        ([STREAM_HEAD.as_bytes(), &chunk("data: all")].concat(), false),
    ] {
        let (_, got) = upstream.answer(tap.post(CHAT, BODY), &reply);
        assert_eq!((got.text(), got.is_whole), ("data: all", is_whole));
    }
}

#[test]
fn a_system_with_no_authorities_is_told_which_are_used() {
    let (upstream, _) = secure_upstream("127.0.0.1");
    let bot = Bot::with("none/none.pem", "");
    let none = [("SSL_CERT_FILE", "none/none.pem"), ("SSL_CERT_DIR", "none")];
    let mut command = Tap::command(&bot, &["--upstream", &upstream.url]);
    let tap = Tap::start(command.envs(none).env_remove("NODE_EXTRA_CA_CERTS"));
    assert_has(&tap.stop(), &["no certificate authorities, so the built-in list is used"]);
}

#[test]
fn a_redirect_within_the_upstream_stays_within_tap() {
    let (_bot, upstream, tap) = set_up();
    let origin = upstream.url.trim_end_matches("/v1");
    for (written, expected) in [
        (format!("{origin}/v2/chat?a=1"), "/v2/chat?a=1"),
        (format!("{}/v2", origin.trim_start_matches("http:")), "/v2"),
        (format!("{origin}//other.example/v2"), "/.//other.example/v2"),
        ("../v2".into(), "../v2"),
        ("https://other.example/v2".into(), "https://other.example/v2"),
    ] {
        let reply = whole_reply(307, &format!("location: {written}\r\n"), b"");
        assert_eq!(
            upstream.answer(tap.post(CHAT, BODY), &reply).1.header("location"),
            Some(expected)
        );
    }
}

#[test]
fn many_headers_pass_both_ways() {
    let (_bot, upstream, tap) = set_up();
    let headers: String = (0..900).map(|n| format!("x-{n}: {n}\r\n")).collect();
    let bot_side = tap.send(&format!("POST {CHAT} HTTP/1.1\r\n{headers}host: x"), b"{}");
    let (sent, got) = upstream.answer(bot_side, &whole_reply(200, &headers, b"{}"));
    assert_eq!([sent.header("x-899"), got.header("x-899")], [Some("899"); 2]);
}
