//! A secret, planted anywhere and cut anywhere, leaves nothing telling in any output.

use super::conceal::with_concealed_blocks;
use super::doc::Doc;
use super::row::row_text;
use super::wrap::unwrapped;
use super::{Presenter, Sheet, html, json, views, wire};
use crate::analysis::Inspector;
use crate::analysis::diff::{compare, previous_request};
use crate::analysis::ledger::ledger;
use crate::analysis::matrix::matrix;
use crate::analysis::why::{Surroundings, why};
use crate::model::{Block, Cancel, Secret, SourceFile, StoredSession};
use crate::query::{CheckReport, Groundwork, Report, ScopeReport, ScopeView, Subject};
use crate::rebuild::{Projector, WhatIf};
use crate::testing::random::{chain, seeded};
use crate::testing::snapshot_of;
use crate::text::Text;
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
fn planted(value: &str, shift: usize) -> Inspector {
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
    Inspector::new(Projector::new(snapshot), Arc::default(), WhatIf::default())
}

fn every_output(inspector: Inspector, presenter: &Presenter) -> Vec<String> {
    let cancel = &Cancel::default();
    let at = inspector.conversation().last_turn().first_call();
    let subject = Subject { inspector: inspector.clone(), at };
    let groundwork = Groundwork::of(&subject);
    let shown = groundwork.annotated(&subject);
    let why = why(&inspector, at.turn, Surroundings { tool_counts: &|| None, cancel }).unwrap();
    let workspace = inspector.workspace();
    let request = shown.inspection.request.clone();
    let release = request.release;
    let mut outputs =
        vec![html::page(&shown, &why, presenter), wire::wire(&request, workspace, presenter).text];
    outputs.push(super::markdown::why(&inspector, &why, presenter));
    let ledger = ledger(&inspector, &why.largest);
    let sheet = Sheet { presenter, columns: 200 };
    let concealed = with_concealed_blocks(&request, presenter);
    let detail = |block: &Block| {
        views::detail::detail(&concealed, inspector.conversation(), block, None, sheet)
    };
    let mut lines: Doc = concealed.blocks.iter().flat_map(detail).collect();
    let matrix =
        matrix(&workspace.bootstrap, workspace, &release.rules.prompt, &inspector.tokenizer);
    let diff = compare(previous_request(&inspector, at), request, &inspector.tokenizer);
    for report in [
        Report::Request(Box::new(shown)),
        Report::Why(subject.clone(), Box::new(why), ledger),
        Report::Diff(subject.clone(), Box::new(diff)),
        Report::Timeline(
            subject.clone(),
            crate::query::session::timeline(&subject, None, cancel).unwrap(),
        ),
        Report::Check(CheckReport {
            release,
            findings: groundwork.lints,
            baseline: None,
            doubts: 0,
        }),
        Report::Scope(ScopeReport {
            release,
            tokenizer: Text::default(),
            matrix,
            view: ScopeView::Matrix { lints: Vec::new() },
        }),
    ] {
        lines.extend(views::report::printed(&report, sheet));
        outputs.push(json::text(&json::report(&report, presenter)));
    }
    outputs.extend(lines.iter().map(|line| row_text(&unwrapped(line, presenter))));
    outputs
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
        let inspector = planted(&value, shift);
        prop_assert!(telling_run_in(&every_output(inspector.clone(), &Presenter::default()), &value).is_some());
        prop_assert_eq!(telling_run_in(&every_output(inspector, &presenter_with(secret(&value, true))), &value), None);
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
