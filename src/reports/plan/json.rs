//! The JSON of `plan`.

use super::PlanReport;
use super::edits::PlannedEdit;
use crate::measure::{Difference, PartChange};
use crate::model::Scene;
use crate::render::Presenter;
use crate::reports::Report;
use crate::reports::json::{PricingJson, TallyJson, names, pricing, tally};
use crate::reports::money::losses;
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PlanJson {
    since: i64,
    until: i64,
    against: String,
    #[serde(flatten)]
    pricing: PricingJson,
    /// Of each `cost` below: the currency, or without every price `tokens`.
    unit: String,
    unpriced: Vec<String>,
    before: TallyJson,
    after: TallyJson,
    billed: TallyJson,
    change: ChangeJson,
    edits: Vec<EditJson>,
    scenes: Vec<SceneJson>,
    unjudged: Vec<String>,
    /// The config's keys that were edited, and are in no figure.
    unpriced_keys: Vec<String>,
    over_limit: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ChangeJson {
    cost: f64,
    /// Null if the provider counted none of the calls.
    low: Option<f64>,
    high: Option<f64>,
    per_month: f64,
    tokens: i64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EditJson {
    kind: &'static str,
    what: String,
    file: Option<String>,
    line: Option<u32>,
    key: Option<String>,
    cost: f64,
    per_month: f64,
    loses: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "PlanScene"))]
struct SceneJson {
    scene: &'static str,
    gains: Vec<PartJson>,
    loses: Vec<PartJson>,
    /// At the median, where that changes.
    turns_remembered: Option<RememberedJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PartJson {
    id: String,
    title: String,
    tokens: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RememberedJson {
    before: usize,
    after: usize,
}

pub(super) fn plan(report: &PlanReport, presenter: &Presenter) -> PlanJson {
    let together = &report.together;
    let cost = report.change_of(together);
    let margin = report.margin;
    let edit = |(edit, difference): &(PlannedEdit, Difference)| EditJson {
        kind: edit.kind.into(),
        what: presenter.say(&edit.what),
        file: edit.file.as_deref().map(|file| presenter.data(file)),
        line: edit.line,
        key: edit.key.clone(),
        cost: report.change_of(difference),
        per_month: report.change_of(difference) / report.period.months(),
        loses: losses(difference).iter().map(|loss| presenter.say(loss)).collect(),
    };
    let scene = |&scene: &Scene| {
        let part = |part: &PartChange| PartJson {
            id: presenter.say(&part.label.id.label()),
            title: presenter.say(&part.label.title),
            tokens: part.tokens,
        };
        let parts = |all: &[PartChange]| {
            all.iter().filter(|part| part.scenes.contains(&scene)).map(part).collect()
        };
        let memory = together.memory.iter().find(|(key, _)| *key == scene.budget_key());
        SceneJson {
            scene: scene.name(),
            gains: parts(&together.gained),
            loses: parts(&together.lost),
            turns_remembered: memory.map(|&(_, [before, after])| RememberedJson { before, after }),
        }
    };
    PlanJson {
        since: report.period.since,
        until: report.period.until,
        against: presenter.say(&report.against),
        pricing: pricing(&report.pricing, presenter),
        unit: if report.is_priced() { report.pricing.currency.code() } else { "tokens" }.into(),
        unpriced: names(&report.unpriced, presenter),
        before: tally(&together.before),
        after: tally(&together.after),
        billed: tally(&report.billed),
        change: ChangeJson {
            low: margin.map(|margin| cost - margin),
            high: margin.map(|margin| cost + margin),
            per_month: cost / report.period.months(),
            tokens: together.after.input as i64 - together.before.input as i64,
            cost,
        },
        edits: report.edits.iter().map(edit).collect(),
        scenes: together.scenes.iter().map(scene).collect(),
        unjudged: report.doubts.notes.iter().map(|note| presenter.say(note)).collect(),
        unpriced_keys: names(&report.doubts.keys, presenter),
        over_limit: report.has_failed(),
    }
}
