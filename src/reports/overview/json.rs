//! The JSON of `overview`.

use super::{Chat, Compared, OverviewReport};
use crate::measure::prices::RatesUsed;
use crate::measure::{Difference, Tally, TurnInfo};
use crate::model::{Rates, turn_label};
use crate::render::widgets::zone_name;
use crate::reports::Presenter;
use crate::reports::json::{Keyed, PricingJson, TallyJson, names, pricing, tally};
use serde::Serialize;
use std::sync::Arc;

const DEAREST_TURNS: usize = 3;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PeriodJson {
    since: i64,
    until: i64,
    previous_since: i64,
    previous_until: i64,
    time_zone: String,
    #[serde(flatten)]
    pricing: PricingJson,
    unpriced: Vec<String>,
    rates: Vec<QuoteJson>,
    uncounted: Vec<String>,
    total: TallyJson,
    previous: TallyJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct QuoteJson {
    model: String,
    host: Option<String>,
    basis: &'static str,
    calls: usize,
    per_million: Option<Rates>,
}

fn quote_of(quote: &RatesUsed, calls: usize, presenter: &Presenter) -> QuoteJson {
    QuoteJson {
        model: presenter.data(&quote.model),
        host: quote.host.as_deref().map(|host| presenter.data(host)),
        basis: quote.basis.into(),
        calls,
        per_million: quote.rates,
    }
}

pub fn period(overview: &OverviewReport, presenter: &Presenter) -> PeriodJson {
    let mut total = tally(&overview.used.current);
    total.at_least |= !overview.uncounted.is_empty();
    PeriodJson {
        since: overview.period.since,
        until: overview.period.until,
        previous_since: overview.period.previous_since,
        previous_until: overview.period.previous_until,
        time_zone: presenter.say(&zone_name(&overview.period.zone)),
        pricing: pricing(&overview.pricing, presenter),
        unpriced: names(&overview.unpriced, presenter),
        rates: overview
            .quotes
            .iter()
            .map(|(quote, calls)| quote_of(quote, *calls, presenter))
            .collect(),
        uncounted: overview.uncounted.iter().map(|reason| presenter.say(reason)).collect(),
        total,
        previous: tally(&overview.used.previous),
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OverviewJson {
    #[serde(flatten)]
    period: PeriodJson,
    chats: Vec<ChatJson>,
    models: Vec<NamedJson>,
    days: Vec<DayJson>,
    /// Null without prices.
    change: Option<Keyed<f64>>,
    events: Vec<EventJson>,
    alerts: Vec<AlertJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct EventJson {
    time: i64,
    kind: &'static str,
    what: String,
    cost: Option<f64>,
    tokens: Option<i64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AlertJson {
    rule: &'static str,
    message: String,
    chat: Option<String>,
    turn_id: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct NamedJson {
    name: String,
    #[serde(flatten)]
    current: TallyJson,
    previous: TallyJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct ChatJson {
    #[serde(flatten)]
    used: NamedJson,
    scene: &'static str,
    scene_id: Option<String>,
    dearest_turns: Vec<TurnJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    judge: Option<TallyJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct TurnJson {
    turn_id: String,
    session_key: String,
    started_at: i64,
    #[serde(flatten)]
    used: TallyJson,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct DayJson {
    day: String,
    #[serde(flatten)]
    used: TallyJson,
}

pub(super) fn overview(overview: &OverviewReport, presenter: &Presenter) -> OverviewJson {
    let OverviewReport { order, is_filtered, .. } = overview;
    let named = |name: String, used: &Compared| NamedJson {
        name,
        current: tally(&used.current),
        previous: tally(&used.previous),
    };
    let turn = |(turn, used): &(Arc<TurnInfo>, Tally)| TurnJson {
        turn_id: presenter.say(&turn_label(&turn.id)),
        session_key: presenter.data(&turn.session_key),
        started_at: turn.started_at,
        used: tally(used),
    };
    let chat = |chat: &Chat| ChatJson {
        used: named(presenter.say(&chat.entry.chat_name), &chat.used),
        scene: chat.scene.name(),
        judge: (chat.judge.calls > 0).then(|| tally(&chat.judge)),
        scene_id: chat.entry.scene_id.as_deref().map(|id| presenter.data(id)),
        dearest_turns: chat
            .turns
            .iter()
            .take(if *is_filtered { usize::MAX } else { DEAREST_TURNS })
            .map(turn)
            .collect(),
    };

    let event = |event: &super::cost_event::CostEvent| EventJson {
        time: event.time,
        kind: event.kind.into(),
        what: presenter.say(&event.what),
        cost: event.effect.as_ref().filter(|effect| effect.is_priced()).map(Difference::change),
        tokens: event
            .effect
            .as_ref()
            .map(|effect| effect.after.input as i64 - effect.before.input as i64),
    };
    let alert = |alert: &super::alerts::Alert| AlertJson {
        rule: alert.rule,
        message: presenter.say(&alert.message),
        chat: alert.chat.as_ref().map(|chat| presenter.say(chat)),
        turn_id: alert.turn_id.as_deref().map(|id| presenter.say(&turn_label(id))),
    };
    let parts =
        Keyed(overview.change.iter().map(|&(factor, part)| (factor.into(), part)).collect());
    OverviewJson {
        period: period(overview, presenter),
        change: (!overview.change.is_empty()).then_some(parts),
        events: overview.events.iter().map(event).collect(),
        alerts: overview.alerts.iter().map(alert).collect(),
        chats: order.sorted(overview).into_iter().map(chat).collect(),
        models: overview
            .models
            .iter()
            .map(|(model, used)| named(presenter.data(model), used))
            .collect(),
        days: overview
            .days
            .iter()
            .filter(|(_, used)| used.current.turns + used.current.calls > 0)
            .map(|(day, used)| DayJson { day: day.to_string(), used: tally(&used.current) })
            .collect(),
    }
}
