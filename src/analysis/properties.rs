//! What must hold for any session and any document. The inputs are random, from fixed seeds.

use super::matrix::{Fate, matrix};
use super::{Inspector, Tokenizer};
use crate::model::*;
use crate::output::transcript::{self, Item};
use crate::project::{CallRef, Projector, Request, Settings, SourceChoice, WindowStart};
use crate::testing::snapshot_of;
use crate::zhin::release::ADR_0043;
use fastrand::Rng;
use serde_json::json;
use std::sync::Arc;

fn words(random: &mut Rng, most: usize) -> String {
    let pieces = ["读书", "hello ", "🌱", "\n", "[Turn context]", "，", "\u{10F83C}", "  "];
    (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// Each heading has a title and a body word of its own, so that a text shows which were sent.
fn document(random: &mut Rng, file: usize) -> String {
    let scopes = [
        "group",
        "private",
        "master",
        "master-private",
        "channel, private",
        "gruop",
        "group-private",
        "",
    ];
    let section = |n: usize| {
        let annotation = if random.bool() {
            format!("<!-- scope: {} -->\n", scopes[random.usize(..scopes.len())])
        } else {
            String::new()
        };
        let filler = if random.u8(..12) == 0 {
            "长".repeat(random.usize(..7_000))
        } else {
            words(random, 6).replace('\n', "\n\n")
        };
        let fence = if random.u8(..10) == 0 { "\n```\n# fenced\n```" } else { "" };
        format!(
            "{} T{file}-{n}.\n{annotation}B{file}-{n}.\n{filler}{fence}\n",
            "#".repeat(random.usize(1..5))
        )
    };
    (0..12).map(section).collect()
}

fn inspector(seed: u64) -> Inspector {
    let random = &mut Rng::with_seed(seed);
    let row = |id: i64| {
        let (text, call) = (
            json!([{"type": "text", "text": words(random, 200)}]),
            format!("c{}", id / 3 + random.i64(0..2)),
        );
        let mut payload = match random.u8(..10) {
            0..4 => {
                json!({"role": "user", "content": text, "actor": {"subjectId": random.u8(..3), "displayName": words(random, 2)}})
            }
            4..6 => json!({"role": "assistant", "content": text}),
            6 => {
                json!({"role": "assistant", "content": [{"type": "toolCall", "id": call, "name": "t", "arguments": {"a": words(random, 200)}}]})
            }
            7..9 => {
                json!({"role": "toolResult", "toolCallId": call, "toolName": "t", "content": text})
            }
            _ => json!({"role": "event", "kind": "member_left", "name": "1 leave 2"}),
        };
        (payload["timestamp"], payload["messageId"]) =
            ((id * 40_000).into(), id.to_string().into());
        let role = Role::parse(payload["role"].as_str().unwrap());
        Row {
            id,
            parent: Some(id - 1),
            role,
            payload: payload.to_string().into(),
            timestamp: id * 40_000,
            ..Row::default()
        }
    };
    let mut snapshot =
        snapshot_of(StoredSession { rows: (1..50).map(row).collect(), ..StoredSession::default() });
    let file = |(index, name): (usize, &str)| SourceFile {
        path: name.into(),
        saved_at: None,
        text: crate::js::import(&document(random, index)).into(),
    };
    Arc::make_mut(&mut snapshot.workspace).bootstrap =
        ["SOUL.md", "AGENTS.md", "TOOLS.md"].into_iter().enumerate().map(file).collect();
    Inspector {
        projector: Projector::new(snapshot, None),
        tokenizer: Arc::default(),
        settings: Settings::default(),
        source: SourceChoice::Auto,
        attempt: None,
    }
}

fn requests() -> impl Iterator<Item = Request> {
    (0..60).map(|seed| {
        let inspector =
            inspector(seed).with_settings(|settings| settings.budget = Some(seed as usize * 40));
        let turn = seed as usize % (inspector.conversation().turns.len() + 1);
        inspector.projected(inspector.conversation().calls_of(turn).next_back().unwrap())
    })
}

#[test]
fn segments_add_up_to_zhins_estimate_of_the_whole() {
    for request in requests() {
        let whole = estimate_text(&request.body.system_text())
            + crate::zhin::history::estimate_messages(&request.messages);
        assert_eq!(
            (request.segments().iter().map(|(_, tokens)| tokens).sum::<usize>(), request.total()),
            (whole, whole)
        );
    }
}

#[test]
fn what_is_kept_across_a_reload_changes_no_result() {
    let windows = |projector: &Projector, budget: usize| -> Vec<_> {
        let calls =
            projector.first_calls(&Settings { budget: Some(budget), ..Settings::default() });
        calls.iter().map(|call| (call.history, call.own, call.moved)).collect()
    };
    for seed in 0..30 {
        let fresh = inspector(seed).projector;
        let mut shorter = fresh.snapshot.clone();
        let rows = &mut Arc::make_mut(&mut shorter.session).rows;
        rows.truncate(10 + seed as usize);
        if seed % 3 == 0 {
            rows[2].payload = json!({"role": "user", "content": "edited since"}).to_string().into();
        }
        let earlier = Projector::new(shorter, None);
        windows(&earlier, 1);
        let reloaded = Projector::new(fresh.snapshot.clone(), Some(&earlier));
        assert_eq!(windows(&reloaded, 900), windows(&fresh, 900), "seed {seed}");
    }
}

#[test]
fn a_tool_result_never_loses_its_call() {
    let mut results = 0;
    for request in requests() {
        let mut open = Vec::new();
        for part in request.body.messages.iter().flat_map(|message| &message.parts) {
            match &part.kind {
                PartKind::Call { id, .. } => open.push(id),
                PartKind::Result { id, .. } => {
                    assert!(open.contains(&id));
                    results += 1;
                }
                _ => {}
            }
        }
    }
    assert!(results > 20);
}

#[test]
fn hiding_annotations_leaves_exactly_the_request() {
    for request in requests() {
        let lines = |area: &dyn Fn(Area) -> bool| -> Vec<String> {
            let entries = transcript::entries(&request, false)
                .into_iter()
                .filter(|entry| area(request.blocks[entry.block].area));
            entries
                .inspect(|entry| assert!(matches!(entry.item, Item::Text(_))))
                .map(|entry| transcript::render(&request, &entry, None).text())
                .collect()
        };
        assert_eq!(
            lines(&|area| area == Area::System).join("\n").trim_end(),
            request.body.system_text()
        );
        let parts =
            request.body.sent_messages().flat_map(SdkMessage::sent_parts).map(Part::shown_text);
        assert_eq!(
            lines(&|area| area >= Area::History),
            parts
                .flat_map(|text| text.lines().map(String::from).collect::<Vec<_>>())
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_larger_budget_never_keeps_less_in_a_cold_window() {
    for seed in 0..20 {
        let inspector = inspector(seed);
        let at = CallRef { turn: inspector.conversation().turns.len(), call: 1 };
        let dropped = |budget: usize| {
            let cold = inspector.with_settings(|settings| {
                (settings.budget, settings.window) = (Some(budget), Some(WindowStart::Cold))
            });
            cold.projected(at).history.dropped
        };
        let series = [1, 200, 500, 900, 1_500, 3_000, 0].map(dropped);
        assert!(
            series.is_sorted_by(|a, b| a >= b) && series[0] > series[6],
            "seed {seed}: {series:?}"
        );
    }
}

#[test]
fn the_matrix_agrees_with_the_projected_text() {
    let mut seen = Vec::new();
    for seed in 0..40 {
        let inspector = inspector(seed);
        let matrix = matrix(
            &inspector.projector.workspace().bootstrap,
            inspector.projector.workspace(),
            &ADR_0043.prompt,
            &Tokenizer::default(),
        );
        for (index, scene) in Scene::ALL.into_iter().enumerate() {
            let request = inspector
                .with_settings(|settings| settings.scene = Some(scene))
                .projected(CallRef { turn: 0, call: 1 });
            assert_eq!(
                matrix.scenes[index].tokens,
                request.tokens_where(|block| block.segment == Segment::Bootstrap)
            );
            for row in &matrix.rows {
                let (fate, is_sent) = (
                    row.fates[index].0,
                    request.body.system_text().contains(&row.title.replace('T', "B")),
                );
                assert!(
                    fate == Fate::Cut || is_sent == (fate == Fate::Sent),
                    "seed {seed}: {} in {scene:?}",
                    row.title
                );
                assert!(
                    request.skipped.contains(&row.title) == (fate == Fate::Skipped),
                    "seed {seed}: {}",
                    row.title
                );
                seen.push(fate.name());
            }
        }
    }
    assert!(
        ["sent", "cut", "skipped", "skipped_by_parent", "lost"]
            .iter()
            .all(|fate| seen.contains(fate))
    );
}
