//! A change of the history budget. No record names the budget, so it is read from the sizes of the
//! recorded histories, and kept only if replaying the turns under the two budgets bears it out.

use super::events::{Calls, Event, EventKind};
use crate::measure::{CallRow, Scenario, Size};
use crate::model::{Bound, BudgetKey, Cancelled, Segment};
use crate::text::Text;
use std::sync::Arc;
use strum::VariantArray;

/// Each side needs so many turns.
const FEWEST_TURNS: usize = 10;
/// A full history moves between three quarters of its budget and all of it, so a smaller change does not show.
const LEAST_RATIO: f64 = 1.2;

fn history(row: &CallRow) -> usize {
    row.size.as_ref().map_or(0, |size| size.tokens_of(Segment::History))
}

/// The roundest budget that a full history of this size could have had.
fn budget_for(largest: usize, configured: Bound) -> Bound {
    let is_near = |budget: usize| (largest..=largest + largest / 8).contains(&budget);
    let round = [4_000, 2_000, 1_000, 500, 100].map(|step| largest.next_multiple_of(step));
    let mut budgets = [configured.to_number()].into_iter().chain(round);
    Bound::AtMost(budgets.find(|&budget| is_near(budget)).unwrap_or(largest.max(1)))
}

/// Where the largest history before differs most from the largest after, weighed by the turns that show it.
fn likeliest_change(sizes: &[usize], configured: Bound) -> Option<(usize, Bound, Bound)> {
    let largest = sizes.iter().copied().max()?;
    let mut best = (0.0, None);
    for is_lowered in [true, false] {
        // From the side that has the smaller budget, each size that is the largest so far may be where the other begins.
        let order: Vec<usize> =
            if is_lowered { (0..sizes.len()).rev().collect() } else { (0..sizes.len()).collect() };
        let mut ceiling = 0;
        for (seen, &place) in order.iter().enumerate() {
            let is_apart = largest as f64 >= ceiling as f64 * LEAST_RATIO;
            if sizes[place] > ceiling
                && is_apart
                && (FEWEST_TURNS..=sizes.len() - FEWEST_TURNS).contains(&seen)
            {
                let weight = seen as f64 * (largest - ceiling) as f64;
                let [small, large] = [ceiling, largest].map(|size| budget_for(size, configured));
                // A history that is still growing does not show the budget that it may reach.
                let raised = if configured > large { configured } else { large };
                if weight > best.0 {
                    best = (
                        weight,
                        Some(if is_lowered {
                            (place + 1, large, small)
                        } else {
                            (place, small, raised)
                        }),
                    );
                }
            }
            ceiling = ceiling.max(sizes[place]);
        }
    }
    best.1
}

pub fn of_budgets(calls: &Calls) -> Result<Vec<Event>, Cancelled> {
    let Calls { work, simulation, period, .. } = *calls;
    let as_sent = &simulation.as_sent;
    let mut events = Vec::new();
    for &key in BudgetKey::VARIANTS {
        let is_of_key = |row: &CallRow| {
            row.is_step && row.turn.scene.budget_key() == key && row.turn.started_at < period.until
        };
        let is_recorded = |row: &CallRow| row.size.as_ref().is_some_and(|size| size.is_recorded);
        let places = Vec::from_iter((0..as_sent.len()).filter(|&place| {
            as_sent[place].is_first && is_of_key(&as_sent[place]) && is_recorded(&as_sent[place])
        }));
        let sizes = Vec::from_iter(places.iter().map(|&place| history(&as_sent[place])));
        if sizes.len() < 2 * FEWEST_TURNS {
            continue;
        }
        let Some((first, old, new)) =
            likeliest_change(&sizes, work.bot.workspace.config.budget(key))
        else {
            continue;
        };
        let [under_old, under_new] = [old, new].map(|budget| {
            simulation.traffic.measure(
                work,
                &Scenario::default().with(|what_if| what_if.budget = Some(budget)),
                as_sent,
            )
        });
        let (under_old, under_new) = (under_old?, under_new?);
        let miss = |rows: &[CallRow], places: &[usize]| {
            places
                .iter()
                .map(|&place| history(&rows[place]).abs_diff(history(&as_sent[place])))
                .sum::<usize>()
        };
        let (earlier, later) = places.split_at(first);
        let is_borne_out = 2 * miss(&under_old, earlier) < miss(&under_new, earlier)
            && 2 * miss(&under_new, later) < miss(&under_old, later);
        // The first turn that the old budget does not explain.
        let shows_it = |place: &&usize| miss(&under_old, &[**place]) > miss(&under_new, &[**place]);
        let Some(time) = later.iter().find(shows_it).map(|&place| as_sent[place].turn.started_at)
        else {
            continue;
        };
        if !is_borne_out || !period.holds(time) {
            continue;
        }
        let mut without = as_sent.clone();
        for (row, supposed) in without.iter_mut().zip(&under_old).filter(|(row, _)| is_of_key(row))
        {
            if let (Some(size), Some(supposed)) = (&mut row.size, &supposed.size) {
                *size = Arc::new(Size { prompt: size.prompt.clone(), ..Size::clone(supposed) });
            }
        }
        let what = Text::own(format!(
            "historyTokens.{} ~{} → ~{}",
            key.name(),
            old.to_number(),
            new.to_number()
        ));
        events.push(Event {
            effect: calls.effect(time, without),
            kind: EventKind::Budget,
            time,
            what,
        });
    }
    Ok(events)
}
