//! The JSON of `replay --all`.

use super::{BudgetsReport, SceneBudgets};
use crate::advice::budgets::Outcome;
use crate::reports::Presenter;
use crate::reports::json::{PricingJson, pricing};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct BudgetsJson {
    #[serde(flatten)]
    pricing: PricingJson,
    scenes: Vec<SceneJson>,
    config: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "SceneBudgets"))]
struct SceneJson {
    scene: &'static str,
    sessions: usize,
    turns: usize,
    after_upgrade: bool,
    from_recordings: bool,
    current: usize,
    recommended: usize,
    reason: String,
    budgets: Vec<BudgetJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BudgetJson {
    budget: usize,
    cost: Option<f64>,
    uncached_tokens: usize,
    p50: usize,
    p90: usize,
    turns_remembered: usize,
    hours_remembered: f64,
}

pub(super) fn budgets(report: &BudgetsReport, presenter: &Presenter) -> BudgetsJson {
    let budget = |outcome: &Outcome| BudgetJson {
        budget: outcome.budget.to_number(),
        cost: outcome.tally.cost.amount(),
        uncached_tokens: outcome.tally.uncached(),
        p50: outcome.p50,
        p90: outcome.p90,
        turns_remembered: outcome.turns_remembered,
        hours_remembered: outcome.millis_remembered as f64 / 3.6e6,
    };
    let scene = |scene: &SceneBudgets| SceneJson {
        scene: scene.key.name(),
        sessions: scene.sessions,
        turns: scene.outcomes[0].turns,
        after_upgrade: scene.is_upgraded,
        from_recordings: scene.is_from_recordings,
        current: scene.configured.to_number(),
        recommended: report.basis_of(scene).best().budget.to_number(),
        reason: presenter.say(&super::view::reason(report.basis_of(scene))),
        budgets: scene.outcomes.iter().map(budget).collect(),
    };
    BudgetsJson {
        pricing: pricing(&report.pricing, presenter),
        scenes: report.scenes.iter().map(scene).collect(),
        config: report.config.as_ref().map(|lines| presenter.say(lines)),
    }
}
