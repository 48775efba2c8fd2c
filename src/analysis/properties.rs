//! What must hold for any session and any document.

use super::matrix::{SectionFate, matrix};
use super::{Inspector, Tokenizer};
use crate::model::{
    Area, Bound, Cancel, PartKind, Scene, SdkMessage, Segment, StoredSession, estimate_text,
};
use crate::rebuild::{Rebuilder, Request, TurnRef, WhatIf, first_calls};
use crate::render::Presenter;
use crate::render::transcript::{self, Item};
use crate::testing::random::{self, seeded};
use crate::testing::snapshot_of;
use crate::zhin::history::estimate_messages;
use crate::zhin::release::ADR_0043;
use proptest::prelude::*;
use serde_json::json;
use std::sync::Arc;

fn inspectors() -> impl Strategy<Value = Inspector> {
    (random::rows(), random::bootstrap_files()).prop_map(|(rows, files)| {
        let mut snapshot = snapshot_of(StoredSession { rows, ..StoredSession::default() });
        Arc::make_mut(&mut snapshot.workspace).bootstrap = files;
        Inspector::new(Rebuilder::new(snapshot), Arc::default(), WhatIf::default())
    })
}

fn requests() -> impl Strategy<Value = Request> {
    (inspectors(), 0..2_400usize, 0..20isize).prop_map(|(inspector, budget, turns_back)| {
        let conversation = inspector.conversation();
        let at = conversation
            .calls_of(conversation.turn_beside(TurnRef::Next, -turns_back))
            .next_back()
            .unwrap();
        inspector
            .with_what_if(|what_if| what_if.budget = Some(Bound::from_number(budget)))
            .rebuilt(at)
    })
}

/// Proptest prints a failing input.
impl std::fmt::Debug for Inspector {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let files: Vec<&String> =
            self.workspace().bootstrap.iter().map(|file| &file.text).collect();
        write!(f, "{:?} {files:?}", self.conversation().session.rows)
    }
}

fn windows(rebuilder: &Rebuilder, budget: usize) -> Vec<(usize, usize, bool)> {
    let what_if = WhatIf { budget: Some(Bound::AtMost(budget)), ..WhatIf::default() };
    let calls = first_calls(rebuilder, &what_if, &Cancel::default()).unwrap();
    calls.iter().map(|call| (call.history, call.own, call.moved)).collect()
}

fn bare_lines(request: &Request, is_wanted: impl Fn(Area) -> bool) -> Vec<String> {
    let presenter = Presenter::default();
    let mut lines = Vec::new();
    for entry in transcript::entries(request, false) {
        assert!(matches!(entry.item, Item::Text(_)));
        if is_wanted(request.blocks[entry.block].area) {
            lines.push(presenter.plain(&transcript::render(request, &entry, None, &presenter)));
        }
    }
    lines
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn segments_add_up_to_zhins_estimate_of_the_whole(request in requests()) {
        let whole = estimate_text(&request.prompt.text) + estimate_messages(&request.messages);
        prop_assert_eq!(request.segments().iter().map(|(_, tokens)| tokens).sum::<usize>(), whole);
        prop_assert_eq!(request.total(), whole);
    }

    #[test]
    fn what_is_kept_across_a_reload_changes_no_result(inspector in inspectors(), length in 3..40usize, is_edited: bool) {
        let fresh = inspector.rebuilder;
        let mut shorter = fresh.snapshot.clone();
        let rows = &mut Arc::make_mut(&mut shorter.session).rows;
        rows.truncate(length);
        if is_edited {
            rows[2].payload = json!({"role": "user", "content": "edited since"}).to_string().into();
        }
        let earlier = Rebuilder::new(shorter);
        windows(&earlier, 1);
        prop_assert_eq!(windows(&earlier.reloaded(fresh.snapshot.clone()), 900), windows(&fresh, 900));
    }

    #[test]
    fn a_tool_result_never_loses_its_call(request in requests()) {
        let mut open = Vec::new();
        for part in request.body.messages.iter().flat_map(|message| &message.parts) {
            match &part.kind {
                PartKind::Call { id, .. } => open.push(id),
                PartKind::Result { id, .. } => prop_assert!(open.contains(&id)),
                _ => {}
            }
        }
    }

    #[test]
    fn hiding_annotations_leaves_exactly_the_request(request in requests()) {
        let system = bare_lines(&request, |area| area == Area::System).join("\n");
        prop_assert_eq!(system.trim_end(), request.body.system_text());
        let mut sent = Vec::new();
        for part in request.body.sent_messages().flat_map(SdkMessage::sent_parts) {
            sent.extend(part.shown_text().lines().map(String::from));
        }
        prop_assert_eq!(bare_lines(&request, |area| area >= Area::History), sent);
    }

    #[test]
fn the_window_never_costs_more_than_its_budget(request in requests()) {
    prop_assert!(request.history.budget.allows(request.history.cost.unwrap()));
}

    #[test]
    fn the_matrix_agrees_with_the_projected_text(inspector in inspectors()) {
        let workspace = inspector.workspace();
        let matrix = matrix(&workspace.bootstrap, workspace, &ADR_0043.prompt, &Tokenizer::default());
        for scene in Scene::ALL {
            let in_scene = inspector.with_what_if(|what_if| what_if.scene = Some(scene));
            let request = in_scene.rebuilt(TurnRef::Past(0).first_call());
            let tokens = request.tokens_where(|block| block.segment == Segment::Bootstrap);
            prop_assert_eq!(matrix.scenes[&scene].tokens, tokens);
            let system = request.body.system_text();
            for row in &matrix.rows {
                let fate = row.scenes[&scene].fate;
                let is_sent = system.contains(&row.title.replace('T', "B"));
                prop_assert!(fate == SectionFate::Cut || is_sent == (fate == SectionFate::Sent), "{}", row.title);
                prop_assert_eq!(request.skipped.contains(&row.title), fate == SectionFate::Skipped);
            }
        }
    }
}
