//! `timeline` and `replay`.

use super::common::{
    Keyed, ProviderJson, RulesJson, SourceJson, by_segment, names, provider, rules, source,
};
use crate::analysis::replay::{Observed, Outcome, Replay};
use crate::analysis::timeline::{Bar, Gap, Timeline};
use crate::analysis::{Inspector, Tokenizer};
use crate::model::turn_label;
use crate::rebuild::Event;
use crate::render::Presenter;
use crate::render::json::common::CacheJson;
use crate::zhin::turns::Turn;
use serde::Serialize;

#[derive(Serialize)]
pub struct TimelineJson {
    session_key: String,
    tokenizer: String,
    calls: Vec<BarJson>,
    left_out: usize,
    currency: String,
    gap: GapsJson,
}

#[derive(Serialize)]
struct BarJson {
    turn_id: String,
    call: usize,
    started_at: i64,
    parent: Option<String>,
    source: SourceJson,
    tokens: usize,
    at_least: bool,
    segments: Keyed<usize>,
    provider: Option<ProviderJson>,
    cost: Option<f64>,
    estimated_tokens: Option<usize>,
    window_moved: bool,
    failure: Option<&'static str>,
    retry: bool,
    cache: Option<CacheJson>,
    attempts: usize,
    tools: Vec<String>,
    events: Vec<EventJson>,
}

#[derive(Serialize)]
struct EventJson {
    at_ms: usize,
    kind: String,
    detail: String,
}

#[derive(Serialize)]
struct GapsJson {
    tokens: Option<GapJson>,
    estimated_tokens: Option<GapJson>,
}

#[derive(Serialize)]
struct GapJson {
    median: f64,
    calls: usize,
}

fn bar(bar: &Bar, turn: &Turn, presenter: &Presenter) -> BarJson {
    let event = |event: &Event| EventJson {
        at_ms: event.at_ms,
        kind: presenter.say(&event.shown_kind()),
        detail: presenter.data(&event.detail),
    };
    let parent = turn.record.as_ref().and_then(|record| record.parent.as_deref());
    BarJson {
        turn_id: presenter.say(&turn_label(&turn.id)),
        call: bar.at.call,
        started_at: turn.started_at,
        parent: parent.map(|id| presenter.data(id)),
        source: source(bar.is_recorded),
        tokens: bar.total,
        at_least: !bar.is_complete,
        segments: by_segment(&bar.segments),
        provider: provider(bar.provider),
        cost: bar.cost.and_then(crate::model::Cost::amount),
        estimated_tokens: bar.estimated,
        window_moved: bar.window_moved,
        failure: bar.facts.failure.map(Into::into),
        retry: bar.facts.is_retry,
        cache: bar.cache.as_ref().map(|expected| super::common::cache(expected, presenter)),
        attempts: bar.attempts,
        tools: names(&bar.tools, presenter),
        events: bar.events.iter().map(event).collect(),
    }
}

pub fn timeline(timeline: &Timeline, inspector: &Inspector, presenter: &Presenter) -> TimelineJson {
    let conversation = inspector.conversation();
    let call = |each: &Bar| Some(bar(each, conversation.turn(each.at.turn)?, presenter));
    let gap = |gap: Gap| GapJson { median: gap.median, calls: gap.calls };
    TimelineJson {
        session_key: presenter.data(&conversation.session.info.key),
        tokenizer: presenter.say(&inspector.tokenizer.label()),
        calls: timeline.bars.iter().filter_map(call).collect(),
        left_out: timeline.left_out,
        currency: crate::analysis::prices::Pricing::of(&inspector.projector.snapshot)
            .currency
            .code()
            .into(),
        gap: GapsJson {
            tokens: timeline.gap(|bar| Some(bar.total)).map(gap),
            estimated_tokens: timeline.gap(|bar| bar.estimated).map(gap),
        },
    }
}

#[derive(Serialize)]
pub struct ReplayJson {
    scene: &'static str,
    turns: usize,
    tokenizer: &'static str,
    at_least: bool,
    provider: Option<ObservedJson>,
    recorded: Option<ObservedJson>,
    current: OutcomeJson,
    chosen: Option<OutcomeJson>,
    budgets: Vec<OutcomeJson>,
    config: String,
    currency: String,
    rules: RulesJson,
    upgrade: Option<UpgradedJson>,
}

#[derive(Serialize)]
struct ObservedJson {
    turns: usize,
    p50: usize,
    p90: usize,
}

#[derive(Serialize)]
struct OutcomeJson {
    budget: usize,
    p50: usize,
    p90: usize,
    history_share: f64,
    window_moves: usize,
    shared_prefix: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Option<f64>>,
}

#[derive(Serialize)]
struct UpgradedJson {
    rules: &'static str,
    #[serde(flatten)]
    outcome: OutcomeJson,
}

pub fn replay(replay: &Replay, presenter: &Presenter) -> ReplayJson {
    let outcome = |outcome: &Outcome| OutcomeJson {
        budget: outcome.budget.to_number(),
        p50: outcome.p50,
        p90: outcome.p90,
        history_share: outcome.history_share,
        window_moves: outcome.window_moves,
        shared_prefix: outcome.shared_prefix,
        cost: outcome.cost.map(crate::model::Cost::amount),
    };
    let observed = |observed: &Observed| ObservedJson {
        turns: observed.turns,
        p50: observed.p50,
        p90: observed.p90,
    };
    ReplayJson {
        scene: replay.scene.name(),
        turns: replay.turns,
        tokenizer: Tokenizer::BUILT_IN[0],
        at_least: !replay.is_complete,
        provider: replay.provider.as_ref().map(observed),
        recorded: replay.recorded.as_ref().map(observed),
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
