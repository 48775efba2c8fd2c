//! What the recordings and rows show to have changed, and what each change has cost since. That is
//! found by billing the turns after it as if it had not happened.

use super::cost_event::{Calls, CostEvent, EventKind, STEADY_TURNS};
use super::{budget_event, prompt_event};
use crate::measure::{CallRow, Difference, Period, Scenario, Simulation, Work};
use crate::model::Cancelled;
use crate::text::{public, text};

/// By time.
pub fn events(
    work: &Work,
    simulation: &Simulation,
    period: &Period,
) -> Result<Vec<CostEvent>, Cancelled> {
    let calls = Calls::new(work, simulation, period);
    let mut events = prompt_event::of_prompts(&calls);
    events.extend(of_models(&calls));
    events.extend(of_releases(&calls)?);
    events.extend(budget_event::of_budgets(&calls)?);
    events.sort_by_key(|event| event.time);
    Ok(events)
}

/// The times in the period at which one steady value gave way to another.
fn switches<T: PartialEq + Copy>(values: &[(i64, T)], period: &Period) -> Vec<(i64, T, T)> {
    let runs: Vec<&[(i64, T)]> =
        values.chunk_by(|a, b| a.1 == b.1).filter(|run| run.len() >= STEADY_TURNS).collect();
    let changes = runs.windows(2).map(|pair| (pair[1][0].0, pair[0][0].1, pair[1][0].1));
    let changes: Vec<(i64, T, T)> = changes.filter(|(_, old, new)| old != new).collect();
    // Chats that each have a model of their own take turns all day.
    let is_rare = changes.len() <= 2 * STEADY_TURNS;
    changes.into_iter().filter(|(time, ..)| is_rare && period.holds(*time)).collect()
}

fn of_models(calls: &Calls) -> Vec<CostEvent> {
    let models: Vec<(i64, &str)> = calls
        .firsts()
        .filter(|row| row.is_billed)
        .map(|row| (row.turn.started_at, row.model()))
        .collect();
    let mut events = Vec::new();
    for (time, old, new) in switches(&models, calls.period) {
        let earlier = calls.firsts().filter(|row| row.turn.started_at < time && row.model() == old);
        let service = earlier.last().and_then(|row| row.facts.service.as_ref());
        let mut without = calls.simulation.as_sent.clone();
        for row in
            without.iter_mut().filter(|row| row.turn.started_at >= time && row.model() == new)
        {
            row.send_to(old, service);
            row.price(&calls.simulation.traffic.snapshot);
        }
        let what = text!("{old} → {new}", old = public(old), new = public(new));
        events.push(CostEvent {
            effect: calls.effect(time, without),
            kind: EventKind::Model,
            time,
            what,
        });
    }
    events
}

fn of_releases(calls: &Calls) -> Result<Vec<CostEvent>, Cancelled> {
    let Calls { work, simulation, period, .. } = *calls;
    let release_of = |row: &CallRow| {
        let release = simulation.traffic.sessions[row.session?].own_release(row.at.turn);
        release.is_certain().then_some((row.turn.started_at, release.rules))
    };
    let mut events = Vec::new();
    for (time, old, new) in switches(&Vec::from_iter(calls.firsts().filter_map(release_of)), period)
    {
        let mut effect = None;
        // Later rows lack what such a release would have stored with them.
        if !old.history.stores_turn_context {
            let [without, with] = [old, new].map(|rules| {
                simulation
                    .run(work, &Scenario::default().with(|what_if| what_if.rules = Some(rules)))
            });
            effect = Some(Difference::between(&without?, &with?, |row| {
                (time..period.until).contains(&row.turn.started_at)
            }));
        }
        events.push(CostEvent {
            kind: EventKind::Release,
            what: text!("Zhin {old} → {new}", old = old.label(), new = new.label()),
            time,
            effect,
        });
    }
    Ok(events)
}
