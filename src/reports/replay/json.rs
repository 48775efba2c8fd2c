//! The JSON of `replay`.

use super::{Observed, Outcome, ReplayReport};
use crate::measure::Tokenizer;
use crate::reports::Presenter;
use crate::reports::json::{RulesJson, rules};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReplayJson {
    scene: &'static str,
    turns: usize,
    tokenizer: &'static str,
    at_least: bool,
    provider: Option<Observed>,
    recorded: Option<Observed>,
    current: OutcomeJson,
    chosen: Option<OutcomeJson>,
    budgets: Vec<OutcomeJson>,
    config: String,
    currency: String,
    rules: RulesJson,
    upgrade: Option<UpgradedJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct OutcomeJson {
    budget: usize,
    p50: usize,
    p90: usize,
    history_share: f64,
    window_moves: usize,
    shared_prefix: f64,
    cost: Option<f64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct UpgradedJson {
    rules: &'static str,
    #[serde(flatten)]
    outcome: OutcomeJson,
}

pub(super) fn replay(replay: &ReplayReport, presenter: &Presenter) -> ReplayJson {
    let outcome = |outcome: &Outcome| OutcomeJson {
        budget: outcome.budget.to_number(),
        p50: outcome.p50,
        p90: outcome.p90,
        history_share: outcome.history_share,
        window_moves: outcome.window_moves,
        shared_prefix: outcome.shared_prefix,
        cost: outcome.tally.cost.amount(),
    };

    ReplayJson {
        scene: replay.scene.name(),
        turns: replay.current.turns,
        tokenizer: Tokenizer::BUILT_IN[0],
        at_least: !replay.chosen.as_ref().unwrap_or(&replay.current).is_complete,
        provider: replay.provider.clone(),
        recorded: replay.recorded.clone(),
        current: outcome(&replay.current),
        chosen: replay.chosen.as_ref().map(outcome),
        budgets: replay.by_budget.iter().map(outcome).collect(),
        config: presenter.say(&replay.config_lines),
        currency: replay.pricing.currency.code().into(),
        rules: rules(replay.release, presenter),
        upgrade: replay.upgraded.as_ref().map(|(rules, upgraded)| UpgradedJson {
            rules: rules.name,
            outcome: outcome(upgraded),
        }),
    }
}
