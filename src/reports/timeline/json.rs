//! The JSON of `timeline`.

use super::{Bar, Gap, TimelineReport};
use crate::model::turn_label;
use crate::rebuild::TimelineEvent;
use crate::reports::Presenter;
use crate::reports::json::{
    CacheJson, Keyed, ProviderJson, SourceJson, by_segment, cache, names, provider, source,
};
use crate::zhin::turns::Turn;
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TimelineJson {
    session_key: String,
    tokenizer: String,
    calls: Vec<BarJson>,
    left_out: usize,
    currency: String,
    gap: GapsJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    basis: Option<&'static str>,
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
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "CallEvent"))]
struct EventJson {
    at_ms: usize,
    kind: String,
    detail: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct GapsJson {
    tokens: Option<Gap>,
    estimated_tokens: Option<Gap>,
}

fn bar(bar: &Bar, turn: &Turn, presenter: &Presenter) -> BarJson {
    let event = |event: &TimelineEvent| EventJson {
        at_ms: event.at_ms,
        kind: presenter.say(&event.shown_kind()),
        detail: presenter.data(&event.detail),
    };
    let parent = turn.record.as_ref().and_then(|record| record.parent.as_deref());
    BarJson {
        turn_id: presenter.say(&turn_label(&turn.id)),
        call: bar.row.at.call,
        started_at: turn.started_at,
        parent: parent.map(|id| presenter.data(id)),
        source: source(bar.size.is_recorded),
        tokens: bar.size.total(),
        at_least: !bar.size.is_complete,
        segments: by_segment(&bar.size.segments()),
        provider: provider(bar.row.count),
        cost: bar.row.cost.amount(),
        basis: bar.row.cost.bases().next().map(Into::into),
        estimated_tokens: bar.estimated,
        window_moved: bar.size.memory.has_moved,
        failure: bar.row.facts.failure.map(Into::into),
        retry: bar.row.facts.is_retry,
        cache: bar.size.expectation.as_ref().map(|expected| cache(expected, presenter)),
        attempts: bar.attempts,
        tools: names(&bar.tools, presenter),
        events: bar.events.iter().map(event).collect(),
    }
}

pub(super) fn timeline(timeline: &TimelineReport, presenter: &Presenter) -> TimelineJson {
    let inspector = &timeline.inspector;
    let conversation = inspector.conversation();
    let call = |each: &Bar| Some(bar(each, conversation.turn(each.row.at.turn)?, presenter));

    TimelineJson {
        session_key: presenter.data(&conversation.session.info.key),
        tokenizer: presenter.say(&inspector.tokenizer.label()),
        calls: timeline.bars.iter().filter_map(call).collect(),
        left_out: timeline.left_out,
        currency: crate::analysis::prices::Pricing::of(&inspector.rebuilder.snapshot)
            .currency
            .code()
            .into(),
        gap: GapsJson {
            tokens: timeline.gap(|bar| Some(bar.size.total())),
            estimated_tokens: timeline.gap(|bar| bar.estimated),
        },
    }
}
