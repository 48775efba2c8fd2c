//! A secret, planted anywhere and cut anywhere, leaves nothing telling in any output.

use super::check::Check;
use super::diff::{Against, Compare};
use super::replay::Replay;
use super::scope::Scope;
use super::show::{Show, detail, html, wire};
use super::subject::Subject;
use super::timeline::Timeline;
use super::why::Why;
use super::{Doc, Presenter, Question, RenderContext, Report};
use crate::measure::Scenario;
use crate::model::{Block, Secret, SourceFile, StoredSession};
use crate::rebuild::Rebuilder;
use crate::render::conceal::with_concealed_blocks;
use crate::render::json;
use crate::render::row::row_text;
use crate::render::wrap::unwrapped;
use crate::testing::random::{chain, seeded};
use crate::testing::{sample_bot, snapshot_of, with_work};
use crate::zhin::prompt::bootstrap::CAP;
use base64::Engine;
use proptest::prelude::*;
use std::sync::Arc;

const TELLING_RUN: usize = 8;

fn secret(value: &str, is_named: bool) -> Secret {
    Secret { value: value.into(), variable: Some("KEY".into()), is_named }
}

fn presenter_with(secret: Secret) -> Presenter {
    let mut presenter = Presenter::default();
    presenter.set_secrets(&[secret]);
    presenter
}

/// Each rule cuts at a length of its own, and `shift` moves the secret across all those places.
fn planted(value: &str, shift: usize) -> Rebuilder {
    let near = |cut: usize| format!("{}{value}{}", "字".repeat(cut - shift), "尾".repeat(900));
    let text = |words: String| serde_json::json!([{"type": "text", "text": words}]);
    let user = |words: String| serde_json::json!({"role": "user", "content": text(words), "actor": {"subjectId": "7", "displayName": near(64)}});
    let mut payloads = vec![user(near(60))];
    for (n, cut) in [80, 120, 200, 300, 400, 500].into_iter().enumerate() {
        let call = serde_json::json!({"type": "toolCall", "id": format!("c{n}"), "name": "t", "arguments": {"a": near(cut), "b": near(cut)}});
        payloads.push(serde_json::json!({"role": "assistant", "content": [call]}));
        payloads.push(serde_json::json!({"role": "toolResult", "toolCallId": format!("c{n}"), "toolName": "t", "content": text(near(cut))}));
    }
    payloads.extend([
        serde_json::json!({"role": "assistant", "content": text(near(60))}),
        user(near(60)),
    ]);
    let mut snapshot =
        snapshot_of(StoredSession { rows: chain(payloads), ..StoredSession::default() });
    let opening = format!("# {value}\n<!-- scope: {value} -->\n");
    let text = opening.clone() + &near(CAP - opening.chars().count());
    Arc::make_mut(&mut snapshot.workspace).bootstrap =
        vec![SourceFile { path: "AGENTS.md".into(), text, saved_at: None }];
    Rebuilder::new(snapshot)
}

fn every_output(rebuilder: Rebuilder, presenter: &Presenter) -> Vec<String> {
    let subject = Subject::new(rebuilder.clone(), rebuilder.conversation.last_turn().first_call());
    let mut bot = sample_bot();
    bot.workspace = rebuilder.workspace().clone();
    with_work(&bot, &Scenario::default(), |work| {
        let shown = Show { subject: subject.clone(), is_annotated: true }.answer(work).unwrap();
        let why = Why(subject.clone()).answer(work).unwrap();
        let mut outputs = vec![
            html::page(&shown, &why, presenter),
            wire::wire(shown.request(), rebuilder.workspace(), presenter).text,
            why.markdown(presenter),
        ];
        let context = RenderContext { presenter, columns: 200 };
        let concealed = with_concealed_blocks(shown.request(), presenter);
        let detail = |block: &Block| {
            detail::detail(&concealed, &rebuilder.conversation, block, None, context)
        };
        let mut lines: Doc = concealed.blocks.iter().flat_map(detail).collect();
        let reports: [&dyn Report; 7] = [
            &shown,
            &why,
            &Compare { subject: subject.clone(), against: Against::CallBefore }
                .answer(work)
                .unwrap(),
            &Timeline(subject.clone()).answer(work).unwrap(),
            &Replay(subject.clone()).answer(work).unwrap(),
            &Check::default().answer(work).unwrap(),
            &Scope::Matrix.answer(work).unwrap(),
        ];
        for report in reports {
            lines.extend(report.printed(context));
            outputs.push(json::text(&report.json(presenter)));
        }
        outputs.extend(lines.iter().map(|line| row_text(&unwrapped(line, presenter))));
        outputs
    })
}

fn telling_run_in(outputs: &[String], value: &str) -> Option<String> {
    let characters: Vec<char> = value.chars().collect();
    let all = outputs.join("\n");
    characters.windows(TELLING_RUN).map(String::from_iter).find(|run| all.contains(run))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn no_output_holds_eight_characters_of_a_secret(value in r#"[a-zA-Z0-9]{2}[a-zA-Z0-9_+/="\\&<' 密钥-]{16,44}[a-z]{2}"#, shift in 1..48usize) {
        let rebuilder = planted(&value, shift);
        prop_assert!(telling_run_in(&every_output(rebuilder.clone(), &Presenter::default()), &value).is_some());
        prop_assert_eq!(telling_run_in(&every_output(rebuilder, &presenter_with(secret(&value, true))), &value), None);
    }
}

#[test]
fn common_spellings_are_masked() {
    let presenter = presenter_with(secret("p@ss\"w/ord 密码\\1", true));
    let basic = base64::prelude::BASE64_STANDARD.encode("user:p@ss\"w/ord 密码\\1;");
    for (written, shown) in [
        (r#"a=p%40ss%22w%2Ford%20%E5%AF%86%E7%A0%81%5C1&b"#, "a=[redacted]&b"),
        (r#"a=p%40ss%22w%2ford%20%e5%af%86%e7%a0%81%5c1&b"#, "a=[redacted]&b"),
        (r#"a=p%40ss%22w%2Ford+%E5%AF%86%E7%A0%81%5C1&b"#, "a=[redacted]&b"),
        (r#"{"a":"p@ss\"w/ord 密码\\1"}"#, r#"{"a":"[redacted]"}"#),
        (r#"(p@ss\\\"w/ord 密码\\\\1)"#, "([redacted])"),
        (r#"(p@ss\"w/ord \u5bc6\u7801\\1)"#, "([redacted])"),
        (r#"<b>p@ss&quot;w/ord 密码\1</b>"#, "<b>[redacted]</b>"),
        ("a p@ss\"… b p@ss\"w/o… c", "a [redacted]… b [redacted]… c"),
        (&basic, "dXNlcjp[redacted]Ow=="),
    ] {
        assert_eq!(presenter.content(written), shown);
    }
    assert_eq!(presenter.data("at p@ss\"w/ord 密码\\1"), "at ${KEY}");
}

#[test]
fn words_that_a_text_shares_with_a_secret_stay() {
    let text = "The correct horse is at https://api.example.com/docs, says bot 123456789.";
    for secret in [
        secret("correct horse battery staple", true),
        secret("123456789:AAF3kq0Zx", true),
        secret("https://api.example.com/v1", false),
    ] {
        assert_eq!(presenter_with(secret).content(text), text);
    }
}
