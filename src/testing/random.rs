//! Random sessions and documents for the property tests.

use crate::model::{Role, Row, SourceFile};
use crate::zhin::history::alias::scan;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn words(most: usize) -> impl Strategy<Value = String> {
    text_of(&["读书", "hello ", "🌱", "\n", "[Turn context]", "，", "\u{10F83C}", "  "], most)
}

/// Each heading has a title and a body word of its own, so that a text shows which were sent.
fn document(name: &'static str, file: usize) -> impl Strategy<Value = SourceFile> {
    let scopes = vec![
        "group",
        "private",
        "master",
        "master-private",
        "channel, private",
        "gruop",
        "group-private",
        "",
    ];
    let filler = prop_oneof![
        11 => words(6).prop_map(|text| text.replace('\n', "\n\n")),
        1 => (0..7_000usize).prop_map(|length| "长".repeat(length)),
    ];
    let fence = prop_oneof![9 => Just(""), 1 => Just("\n```\n# fenced\n```")];
    vec((1..5usize, proptest::option::of(select(scopes)), filler, fence), 12).prop_map(
        move |sections| {
            let mut text = String::new();
            for (n, (level, scope, filler, fence)) in sections.into_iter().enumerate() {
                let annotation =
                    scope.map(|scope| format!("<!-- scope: {scope} -->\n")).unwrap_or_default();
                text += &format!(
                    "{} T{file}-{n}.\n{annotation}B{file}-{n}.\n{filler}{fence}\n",
                    "#".repeat(level)
                );
            }
            SourceFile { path: name.into(), saved_at: None, text: crate::js::import(&text).into() }
        },
    )
}

pub fn bootstrap_files() -> impl Strategy<Value = Vec<SourceFile>> {
    vec![document("SOUL.md", 0), document("AGENTS.md", 1), document("TOOLS.md", 2)]
}

/// A chain of rows in which calls, results and events come in any order.
pub fn rows() -> impl Strategy<Value = Vec<Row>> {
    rows_of(49)
}

pub fn rows_of(count: usize) -> impl Strategy<Value = Vec<Row>> {
    vec((0..10u8, words(200), words(2), 0..2i64), count).prop_map(|drawn| {
        let mut payloads = Vec::new();
        for (id, (kind, words, name, pick)) in (1i64..).zip(drawn) {
            let text = json!([{"type": "text", "text": words}]);
            let call = format!("c{}", id / 3 + pick);
            payloads.push(match kind {
                0..4 => json!({"role": "user", "content": text, "actor": {"subjectId": pick, "displayName": name}}),
                4..6 => json!({"role": "assistant", "content": text}),
                6 => json!({"role": "assistant", "content": [{"type": "toolCall", "id": call, "name": "t", "arguments": {"a": words}}]}),
                7..9 => json!({"role": "toolResult", "toolCallId": call, "toolName": "t", "content": text}),
                _ => json!({"role": "event", "kind": "member_left", "name": "1 leave 2"}),
            });
        }
        chain(payloads)
    })
}

pub fn chain(payloads: Vec<Value>) -> Vec<Row> {
    let row = |(id, mut payload): (i64, Value)| {
        let timestamp = id * 40_000;
        payload["timestamp"] = timestamp.into();
        payload["messageId"] = id.to_string().into();
        let role = Role::parse(payload["role"].as_str().unwrap());
        let text = payload.to_string();
        Row {
            id,
            parent: Some(id - 1),
            role,
            ids: scan(&text),
            payload: text.into(),
            timestamp,
            ..Row::default()
        }
    };
    (1..).zip(payloads).map(row).collect()
}
