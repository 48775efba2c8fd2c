//! The JSON of `verify`.

use super::VerifyReport;
use super::audit::AuditedCall;
use crate::analysis::stability::{Instability, SceneStability};
use crate::model::turn_label;
use crate::reports::Presenter;
use crate::reports::json::{VerdictJson, verdict};
use crate::zhin::prompt::section::block_id;
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct VerifyJson {
    calls: Vec<AuditedJson>,
    summary: Vec<SummaryJson>,
    prefixes: Vec<PrefixJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PrefixJson {
    scene: &'static str,
    turns: usize,
    chats: usize,
    senders: usize,
    stable: bool,
    parts: Vec<UnstablePartJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct UnstablePartJson {
    part: String,
    over_time: bool,
    turns: [String; 2],
}

fn prefix(scene: &SceneStability, presenter: &Presenter) -> PrefixJson {
    let part = |found: &Instability| UnstablePartJson {
        part: found
            .part
            .section
            .as_deref()
            .map_or("tools".into(), |id| presenter.say(&block_id(id).label())),
        over_time: found.is_over_time,
        turns: found.turns.each_ref().map(|turn| presenter.say(&turn_label(&turn.id))),
    };
    PrefixJson {
        scene: scene.scene.name(),
        turns: scene.turns,
        chats: scene.chats,
        senders: scene.senders,
        stable: scene.parts.iter().all(|found| found.is_over_time),
        parts: scene.parts.iter().map(part).collect(),
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AuditedJson {
    session_key: Option<String>,
    turn_id: Option<String>,
    call: Option<usize>,
    attempt: usize,
    time: i64,
    select: Option<String>,
    capture: Option<CaptureJson>,
    rules: Option<&'static str>,
    #[serde(flatten)]
    verdict: VerdictJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CaptureJson {
    file: String,
    line: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SummaryJson {
    #[serde(flatten)]
    verdict: VerdictJson,
    calls: usize,
}

pub(super) fn verify(
    VerifyReport { audit, stability, .. }: &VerifyReport,
    presenter: &Presenter,
) -> VerifyJson {
    let turn = |id: &str| presenter.say(&turn_label(id));
    let call = |call: &AuditedCall| AuditedJson {
        session_key: call.session_key.as_deref().map(|key| presenter.data(key)),
        turn_id: call.turn_id.as_deref().map(turn),
        call: call.turn_id.is_some().then_some(call.call),
        attempt: call.attempt,
        time: call.sent_at,
        select: call.selector.as_deref().map(turn),
        capture: call
            .capture
            .as_ref()
            .map(|place| CaptureJson { file: presenter.data(&place.file), line: place.line }),
        rules: call.rules.map(|rules| rules.name),
        verdict: verdict(&call.verdict, presenter),
    };
    let summary = audit.outcomes().into_iter().map(|outcome| SummaryJson {
        verdict: verdict(outcome.verdict, presenter),
        calls: outcome.count,
    });
    VerifyJson {
        calls: audit.calls.iter().map(call).collect(),
        summary: summary.collect(),
        prefixes: stability.iter().map(|scene| prefix(scene, presenter)).collect(),
    }
}
