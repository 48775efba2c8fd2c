//! The JSON of `why` for a period.

use super::{Cause, CausesReport, Fix, Saving};
use crate::measure::Difference;
use crate::model::turn_label;
use crate::reports::Presenter;
use crate::reports::json::{FindingJson, finding};
use crate::reports::money::losses;
use crate::reports::overview::json::{PeriodJson, period};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CausesJson {
    #[serde(flatten)]
    period: PeriodJson,
    findings: Vec<CauseJson>,
    config: Option<String>,
    judged_turns: usize,
    unrecorded_turns: usize,
    incomplete_turns: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CauseJson {
    #[serde(flatten)]
    finding: FindingJson,
    turns: usize,
    sessions: usize,
    previous: SavingJson,
    first_recorded_at: Option<i64>,
    worst_turn: Option<String>,
    minor: bool,
    already_fixed: bool,
    tried: Option<TrialJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TrialJson {
    /// Null without a price.
    saves_cost: Option<f64>,
    saves_tokens: i64,
    loses: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SavingJson {
    turns: usize,
    tokens: usize,
    cost: Option<f64>,
}

pub(super) fn causes(causes: &CausesReport, presenter: &Presenter) -> CausesJson {
    let trial = |difference: &Difference| TrialJson {
        saves_cost: difference.is_priced().then(|| -difference.change()),
        saves_tokens: difference.before.input as i64 - difference.after.input as i64,
        loses: losses(difference).iter().map(|loss| presenter.say(loss)).collect(),
    };
    let cause = |cause: &Cause| {
        let Saving { turns, tokens, cost } = cause.previous;
        let summed = crate::analysis::Finding {
            tokens: Some(cause.current.tokens),
            cost: cause.current.cost.amount(),
            tokens_per_call: None,
            ..cause.finding.clone()
        };
        CauseJson {
            finding: finding(&summed, presenter),
            turns: cause.current.turns,
            sessions: cause.sessions,
            previous: SavingJson { turns, tokens, cost: cost.amount() },
            first_recorded_at: cause.appeared_at,
            worst_turn: cause
                .worst
                .as_ref()
                .map(|worst| presenter.say(&turn_label(&worst.turn_id))),
            minor: cause.is_minor,
            already_fixed: matches!(cause.fix, Fix::AlreadyMade),
            tried: if let Fix::Tried(difference) = &cause.fix {
                Some(trial(difference))
            } else {
                None
            },
        }
    };
    CausesJson {
        period: period(&causes.overview, presenter),
        config: causes.config.as_ref().map(|lines| presenter.say(lines)),
        findings: causes.causes.iter().map(cause).collect(),
        judged_turns: causes.turns,
        unrecorded_turns: causes.unrecorded,
        incomplete_turns: causes.incomplete,
    }
}
