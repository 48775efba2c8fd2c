//! Which upstream and which port `tap` takes, and when it refuses. Requests go only to mocks.
#![cfg(unix)]

use crate::harness::{Bot, assert_has};
use crate::tap::{BODY, CHAT};
use crate::upstream::{Tap, Upstream, whole_reply};
use serde_json::{Value, json};

/// The first provider is the bot's default.
fn configure(bot: &Bot, providers: Value) {
    let first = providers.as_object().unwrap().keys().next();
    let ai = json!({"providers": providers, "agents": {"zhin": {"provider": first, "model": "m"}}});
    bot.write("zhin.config.yml", json!({"ai": ai}).to_string());
}

fn at(address: &str) -> Value {
    json!({"sdk": "openai-compatible", "baseUrl": address})
}

fn at_port(port: &str) -> Value {
    at(&format!("http://127.0.0.1:{port}/v1"))
}

fn start(bot: &Bot, args: &[&str]) -> Tap {
    Tap::start(&mut Tap::command_as_typed(bot, args))
}

#[track_caller]
fn refusal(bot: &Bot, args: &[&str]) -> String {
    Tap::refusal(&mut Tap::command_as_typed(bot, args))
}

#[track_caller]
fn assert_leads_to(tap: &Tap, upstream: &Upstream) {
    assert_has(&tap.instructions, &[&format!("forwarding to {}\n", upstream.url)]);
    assert_eq!(upstream.answer(tap.post(CHAT, BODY), &whole_reply(200, "", b"{}")).0.text(), BODY);
}

#[test]
fn each_provider_gets_a_port_of_its_own_and_keeps_it() {
    let (bot, first, second) = (Bot::empty(), Upstream::start(None), Upstream::start(None));
    configure(&bot, json!({"first": at(&first.url), "second": at(&second.url)}));
    let port_of = |name: &str| start(&bot, &["--upstream", name]).port();
    let ports = ["first", "second"].map(port_of);
    assert_ne!(ports[0], ports[1]);
    assert_eq!(port_of("second"), ports[1]);

    configure(&bot, json!({"first": at_port(&ports[0]), "second": at_port(&ports[1])}));
    let taps = [start(&bot, &[]), start(&bot, &["--upstream", "second"])];
    assert_eq!(taps.each_ref().map(Tap::port), ports);
    assert_leads_to(&taps[0], &first);
    assert_leads_to(&taps[1], &second);
}

#[test]
fn a_port_that_another_provider_names_is_refused() {
    let (bot, first, second) = (Bot::empty(), Upstream::start(None), Upstream::start(None));
    configure(&bot, json!({"first": at(&first.url), "second": at(&second.url)}));
    let port = start(&bot, &["--listen", "0"]).port();
    configure(&bot, json!({"first": at_port(&port), "second": at(&second.url)}));
    let expected = format!(
        "error: the bot sends the key and the chats of first to port {port}, and they must not reach {}. Put its own address back first; --listen chooses another address\n",
        second.url
    );
    for upstream in ["second", &second.url] {
        assert_eq!(refusal(&bot, &["--upstream", upstream, "--listen", &port]), expected);
    }
    assert_leads_to(&start(&bot, &[]), &first);
}

#[test]
fn a_port_of_another_bot_is_refused_until_its_files_are_deleted() {
    let (bot, first, second) =
        (Bot::with("../other/AGENTS.md", "# B"), Upstream::start(None), Upstream::start(None));
    let port = start(
        &bot,
        &["--cwd", "../other", "--captures", "../own", "--upstream", &first.url, "--listen", "0"],
    )
    .port();
    let args = ["--upstream", &second.url, "--listen", &port];
    let said = refusal(&bot, &args);
    assert_has(&said, &[&format!("port {port} belongs to {}", first.url)]);
    std::fs::remove_file(said.split(';').next().unwrap().split_once("delete ").unwrap().1).unwrap();
    assert_leads_to(&start(&bot, &args), &second);
}

#[test]
fn an_address_of_tap_that_nothing_remembers_needs_the_upstream() {
    let (bot, upstream, other) = (Bot::empty(), Upstream::start(None), Upstream::start(None));
    configure(&bot, json!({"p": at_port("18877"), "q": at(&other.url)}));
    assert_has(&refusal(&bot, &[]), &["in doubt: p has the address http://127.0.0.1:18877/v1"]);
    assert_has(&refusal(&bot, &["--upstream", &upstream.url]), &["add --listen 18877"]);
    assert_has(&refusal(&bot, &["--upstream", "q", "--listen", "18877"]), &["the chats of p"]);

    configure(&bot, json!({"p": at_port("18877")}));
    let tap = start(&bot, &["--upstream", &upstream.url]);
    assert_has(&tap.instructions, &["127.0.0.1:18877", "is set up for it", "ai.providers.p"]);
    assert_leads_to(&tap, &upstream);
}

#[test]
fn the_sdks_own_variables_give_the_upstream() {
    let upstream = Upstream::start(None);
    for (sdk, variable) in [("openai", "OPENAI_BASE_URL"), ("anthropic", "ANTHROPIC_BASE_URL")] {
        let bot = Bot::with(".env.example", format!("{variable}=https://relay.example/v1"));
        configure(&bot, json!({"p": {"sdk": sdk}}));
        assert_leads_to(
            &Tap::start(Tap::command(&bot, &[]).env(variable, &upstream.url)),
            &upstream,
        );
        bot.write(".env", format!("{variable}={}", upstream.url));
        assert_leads_to(&Tap::start(&mut Tap::command(&bot, &[])), &upstream);
        let said = Tap::refusal(Tap::command(&bot, &[]).env(variable, "https://relay.example/v1"));
        assert_has(&said, &["but with this shell's variables to https://relay.example/v1"]);
    }
}

#[test]
fn an_upstream_in_doubt_is_refused() {
    let upstream = Upstream::start(None);
    let bot = Bot::empty();
    let refusal = || refusal(&bot, &["--listen", "0"]);
    configure(&bot, json!({"p": {"sdk": "openai", "baseUrl": "${ORCHARD_RELAY}"}}));
    assert_has(&refusal(), &["in doubt: the address of p names a variable that is not set"]);

    configure(&bot, json!({"p": {"sdk": "openai"}}));
    bot.write(".env.production", format!("OPENAI_BASE_URL={}", upstream.url));
    assert_has(
        &refusal(),
        &["go to https://api.openai.com/v1, but with .env.production to http://127"],
    );
    assert_leads_to(
        &Tap::start(&mut Tap::command(&bot, &["--environment", "production"])),
        &upstream,
    );

    bot.write(".env.production", "#".repeat(2 << 20));
    assert_has(&refusal(), &["in doubt: .env.production cannot be read"]);
    bot.write("zhin.config.yml", "ai: [");
    assert_has(&refusal(), &["in doubt: the config cannot be read"]);
}
