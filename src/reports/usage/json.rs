//! `usage`, whose JSON is that of `zhin usage report`.

use crate::analysis::usage::{Day, ModelUse, SessionUse, Shares, Spread, UsageReport};
use crate::render::Presenter;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UsageJson {
    time_zone: String,
    days: Vec<DayJson>,
    files: usize,
    lines: usize,
    malformed_lines: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "UsageDay"))]
struct DayJson {
    day: String,
    turns: usize,
    model_calls: usize,
    calls_per_turn: SpreadJson,
    input_per_call: SpreadJson,
    input_tokens: f64,
    cache_read_tokens: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_read_share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    segment_shares: Option<SharesJson>,
    budget_turns: usize,
    iteration_limit_turns: usize,
    top_sessions: Vec<SessionUseJson>,
    models: Vec<ModelUseJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SpreadJson {
    p50: f64,
    p90: f64,
    max: f64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SharesJson {
    history: f64,
    fixed: f64,
    user: f64,
    other: f64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SessionUseJson {
    session_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    display_name: Option<String>,
    turns: usize,
    calls: usize,
    input_tokens: f64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ModelUseJson {
    display_name: String,
    calls: usize,
    input_tokens: f64,
    output_tokens: f64,
}

pub fn usage(report: &UsageReport, presenter: &Presenter) -> Value {
    json!(UsageJson {
        time_zone: report.time_zone.clone(),
        days: report.days.iter().map(|each| day(each, presenter)).collect(),
        files: report.files,
        lines: report.lines,
        malformed_lines: report.malformed_lines,
    })
}

fn day(day: &Day, presenter: &Presenter) -> DayJson {
    let spread = |&Spread { p50, p90, max }: &Spread| SpreadJson { p50, p90, max };
    let shares = |&Shares { history, fixed, user, other }: &Shares| SharesJson {
        history,
        fixed,
        user,
        other,
    };
    let session = |session: &SessionUse| SessionUseJson {
        session_key: presenter.data(&session.key),
        display_name: session.display_name.as_deref().map(|name| presenter.data(name)),
        turns: session.turns,
        calls: session.calls,
        input_tokens: session.input_tokens,
    };
    let model = |model: &ModelUse| ModelUseJson {
        display_name: presenter.data(&model.display_name),
        calls: model.calls,
        input_tokens: model.input_tokens,
        output_tokens: model.output_tokens,
    };
    DayJson {
        day: day.day.clone(),
        turns: day.turns,
        model_calls: day.model_calls,
        calls_per_turn: spread(&day.calls_per_turn),
        input_per_call: spread(&day.input_per_call),
        input_tokens: day.input_tokens,
        cache_read_tokens: day.cache_read_tokens,
        cache_read_share: day.cache_read_share,
        segment_shares: day.segment_shares.as_ref().map(shares),
        budget_turns: day.budget_turns,
        iteration_limit_turns: day.iteration_limit_turns,
        top_sessions: day.top_sessions.iter().map(session).collect(),
        models: day.models.iter().map(model).collect(),
    }
}
