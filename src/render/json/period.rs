//! `overview`, `why` over a period, `replay --all` and `find`.

use super::common::{FindingJson, finding};
use crate::analysis::budgets::{BudgetOutcome, SceneBudgets};
use crate::analysis::causes::{Cause, Causes, Saving};
use crate::analysis::find::Match;
use crate::analysis::overview::{Chat, Compared, Overview};
use crate::analysis::prices::{Pricing, TABLE};
use crate::analysis::spending::{SpentTurn, Tally};
use crate::model::turn_label;
use crate::query::{BudgetsReport, FindReport, OverviewReport};
use crate::render::{Presenter, views};
use serde::Serialize;

const DEAREST_TURNS: usize = 3;
const EXCERPT_CHARACTERS: usize = 60;

#[derive(Serialize)]
pub struct TallyJson {
    turns: usize,
    calls: usize,
    input: usize,
    cached: usize,
    output: usize,
    cost: Option<f64>,
    at_least: bool,
}

pub fn tally(tally: &Tally) -> TallyJson {
    let Tally { turns, calls, input, cached, output, cost, uncounted } = *tally;
    TallyJson {
        turns,
        calls,
        input,
        cached,
        output,
        cost: cost.amount(),
        at_least: uncounted > 0 || cost.is_partial(),
    }
}

#[derive(Serialize)]
pub struct PricingJson {
    currency: String,
    prices: PricesJson,
}

#[derive(Serialize)]
struct PricesJson {
    table: Option<&'static str>,
    file: Option<String>,
}

pub fn pricing(pricing: &Pricing, presenter: &Presenter) -> PricingJson {
    let file = pricing.file.as_ref().map(|path| presenter.data(&path.to_string_lossy()));
    PricingJson {
        currency: pricing.currency.code().into(),
        prices: PricesJson { table: pricing.uses_table().then_some(TABLE), file },
    }
}

#[derive(Serialize)]
struct PeriodJson {
    since: i64,
    until: i64,
    previous_since: i64,
    #[serde(flatten)]
    pricing: PricingJson,
    unpriced: Vec<String>,
    total: TallyJson,
    previous: TallyJson,
}

fn period(overview: &Overview, presenter: &Presenter) -> PeriodJson {
    PeriodJson {
        since: overview.span.since,
        until: overview.span.end,
        previous_since: overview.span.previous_since,
        pricing: pricing(&overview.pricing, presenter),
        unpriced: super::common::names(&overview.unpriced, presenter),
        total: tally(&overview.used.current),
        previous: tally(&overview.used.previous),
    }
}

#[derive(Serialize)]
pub struct OverviewJson {
    #[serde(flatten)]
    period: PeriodJson,
    chats: Vec<ChatJson>,
    models: Vec<NamedJson>,
    days: Vec<DayJson>,
}

#[derive(Serialize)]
struct NamedJson {
    name: String,
    #[serde(flatten)]
    current: TallyJson,
    previous: TallyJson,
}

#[derive(Serialize)]
struct ChatJson {
    #[serde(flatten)]
    used: NamedJson,
    scene: &'static str,
    scene_id: Option<String>,
    dearest_turns: Vec<TurnJson>,
}

#[derive(Serialize)]
struct TurnJson {
    turn_id: String,
    session_key: String,
    started_at: i64,
    #[serde(flatten)]
    used: TallyJson,
}

#[derive(Serialize)]
struct DayJson {
    day: String,
    #[serde(flatten)]
    used: TallyJson,
}

pub fn overview(
    OverviewReport { overview, order, is_filtered, .. }: &OverviewReport,
    presenter: &Presenter,
) -> OverviewJson {
    let named = |name: String, used: &Compared| NamedJson {
        name,
        current: tally(&used.current),
        previous: tally(&used.previous),
    };
    let turn = |turn: &SpentTurn| TurnJson {
        turn_id: presenter.say(&turn_label(&turn.id)),
        session_key: presenter.data(&turn.session_key),
        started_at: turn.started_at,
        used: tally(&turn.tally()),
    };
    let chat = |chat: &Chat| ChatJson {
        used: named(presenter.say(&chat.entry.chat_name), &chat.used),
        scene: chat.scene.name(),
        scene_id: chat.entry.scene_id.as_deref().map(|id| presenter.data(id)),
        dearest_turns: chat
            .turns
            .iter()
            .take(if *is_filtered { usize::MAX } else { DEAREST_TURNS })
            .map(turn)
            .collect(),
    };
    let first_day = crate::model::local_time(overview.span.since, &overview.span.zone).date();
    OverviewJson {
        period: period(overview, presenter),
        chats: order.sorted(overview).into_iter().map(chat).collect(),
        models: overview
            .models
            .iter()
            .map(|(model, used)| named(presenter.data(model), used))
            .collect(),
        days: overview
            .days
            .range(first_day..)
            .map(|(day, used)| DayJson { day: day.to_string(), used: tally(used) })
            .collect(),
    }
}

#[derive(Serialize)]
pub struct CausesJson {
    #[serde(flatten)]
    period: PeriodJson,
    findings: Vec<CauseJson>,
    judged_turns: usize,
    unrecorded_turns: usize,
    incomplete_turns: usize,
}

#[derive(Serialize)]
struct CauseJson {
    #[serde(flatten)]
    finding: FindingJson,
    turns: usize,
    sessions: usize,
    previous: SavingJson,
    first_recorded_at: Option<i64>,
    worst_turn: String,
}

#[derive(Serialize)]
struct SavingJson {
    turns: usize,
    tokens: usize,
    cost: Option<f64>,
}

pub fn causes(overview: &Overview, causes: &Causes, presenter: &Presenter) -> CausesJson {
    let cause = |cause: &Cause| {
        let Saving { turns, tokens, cost } = cause.previous;
        let summed = crate::analysis::Finding {
            message: views::causes::title(&cause.finding),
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
            worst_turn: presenter.say(&turn_label(&cause.worst.turn_id)),
        }
    };
    CausesJson {
        period: period(overview, presenter),
        findings: causes.causes.iter().map(cause).collect(),
        judged_turns: causes.turns,
        unrecorded_turns: causes.unrecorded,
        incomplete_turns: causes.incomplete,
    }
}

#[derive(Serialize)]
pub struct BudgetsJson {
    #[serde(flatten)]
    pricing: PricingJson,
    scenes: Vec<SceneJson>,
    config: Option<String>,
}

#[derive(Serialize)]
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
struct BudgetJson {
    budget: usize,
    cost: Option<f64>,
    uncached_tokens: usize,
    p50: usize,
    p90: usize,
    turns_remembered: usize,
    hours_remembered: f64,
}

pub fn budgets(report: &BudgetsReport, presenter: &Presenter) -> BudgetsJson {
    let budget = |outcome: &BudgetOutcome| BudgetJson {
        budget: outcome.budget.to_number(),
        cost: outcome.cost.amount(),
        uncached_tokens: outcome.uncached,
        p50: outcome.p50,
        p90: outcome.p90,
        turns_remembered: outcome.turns_remembered,
        hours_remembered: outcome.millis_remembered as f64 / 3.6e6,
    };
    let scene = |scene: &SceneBudgets| SceneJson {
        scene: scene.key.name(),
        sessions: scene.sessions,
        turns: scene.turns,
        after_upgrade: scene.is_upgraded,
        from_recordings: scene.is_from_recordings,
        current: scene.outcomes[scene.configured].budget.to_number(),
        recommended: scene.outcomes[scene.recommended].budget.to_number(),
        reason: presenter.say(&views::budgets::reason(scene)),
        budgets: scene.outcomes.iter().map(budget).collect(),
    };
    BudgetsJson {
        pricing: pricing(&report.pricing, presenter),
        scenes: report.scenes.iter().map(scene).collect(),
        config: report.config.as_ref().map(|lines| presenter.say(lines)),
    }
}

#[derive(Serialize)]
pub struct FindJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    turn_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent: Option<bool>,
    matches: Vec<MatchJson>,
}

#[derive(Serialize)]
struct MatchJson {
    session_key: String,
    row: Option<i64>,
    turn_id: Option<String>,
    role: &'static str,
    time: i64,
    excerpt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fate: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

pub fn find(report: &FindReport, presenter: &Presenter) -> FindJson {
    let found = |found: &Match| MatchJson {
        session_key: presenter.data(&found.session_key),
        row: found.row,
        turn_id: found.turn.as_ref().map(|place| presenter.say(&turn_label(&place.turn_id))),
        role: found.role.name(),
        time: found.time,
        excerpt: views::find::excerpt(found, &report.phrase, EXCERPT_CHARACTERS, presenter)
            .concat(),
        fate: found.fate.map(Into::into),
        fix: found.fate.and_then(|fate| fate.remedy()).map(|remedy| presenter.say(&remedy)),
    };
    FindJson {
        turn_id: report.turn.as_ref().map(|(id, _)| presenter.say(&turn_label(id))),
        sent: report.turn.as_ref().map(|(_, was_carried)| *was_carried),
        matches: report.matches.iter().map(found).collect(),
    }
}
