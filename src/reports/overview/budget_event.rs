//! A change of the history budget. No record names the budget, so it is read from the sizes of the
//! recorded histories, and kept only if replaying the turns under the two budgets bears it out.

use super::cost_event::{Calls, CostEvent, EventKind};
use crate::measure::{BudgetEvidence, CallRow, Size};
use crate::model::{BudgetKey, Cancelled};
use crate::text::Text;
use std::sync::Arc;
use strum::VariantArray;

/// Each side needs so many turns.
const FEWEST_TURNS: usize = 10;
/// A full history moves between three quarters of its budget and all of it, so a smaller change does not show.
const LEAST_RATIO: f64 = 1.2;

/// Where the largest history before differs most from the largest after, weighed by the turns that show it.
fn likeliest_change(sizes: &[usize]) -> Option<usize> {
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
                if weight > best.0 {
                    best = (weight, Some(place + usize::from(is_lowered)));
                }
            }
            ceiling = ceiling.max(sizes[place]);
        }
    }
    best.1
}

pub fn of_budgets(calls: &Calls) -> Result<Vec<CostEvent>, Cancelled> {
    let mut events = Vec::new();
    for &key in BudgetKey::VARIANTS {
        events.extend(of_budget(calls, key)?);
    }
    Ok(events)
}

fn of_budget(calls: &Calls, key: BudgetKey) -> Result<Option<CostEvent>, Cancelled> {
    let Calls { work, simulation, period, .. } = *calls;
    let as_sent = &simulation.as_sent;
    let is_of_key = |row: &CallRow| {
        row.is_step && row.turn.scene.budget_key() == key && row.turn.started_at < period.until
    };
    let evidence = BudgetEvidence::new(work, simulation, key);
    let places = evidence.places(period.until);
    let sizes = Vec::from_iter(places.iter().map(|&place| as_sent[place].history_tokens()));
    if sizes.len() < 2 * FEWEST_TURNS {
        return Ok(None);
    }
    let Some(first) = likeliest_change(&sizes) else { return Ok(None) };
    let (earlier, later) = places.split_at(first);
    let (old, under_old) = evidence.best_fitting(earlier)?;
    let (new, under_new) = evidence.best_fitting(later)?;
    let misses =
        |places: &[usize]| [&under_old, &under_new].map(|rows| evidence.miss(rows, places));
    let ([old_then, new_then], [old_now, new_now]) = (misses(earlier), misses(later));
    let is_borne_out = 2 * old_then < new_then && 3 * new_now < 2 * old_now;
    // The first turn that the old budget does not explain.
    let is_unexplained = |&&place: &&usize| {
        let [old, new] = misses(&[place]);
        old > new
    };
    let shown = later.iter().find(is_unexplained).map(|&place| as_sent[place].turn.started_at);
    let Some(time) = shown.filter(|&time| is_borne_out && period.holds(time)) else {
        return Ok(None);
    };
    let mut without = as_sent.clone();
    for (row, supposed) in without.iter_mut().zip(&under_old).filter(|(row, _)| is_of_key(row)) {
        if let (Some(size), Some(supposed)) = (&mut row.size, &supposed.size) {
            *size = Arc::new(Size { prompt: size.prompt.clone(), ..Size::clone(supposed) });
        }
    }
    let what = format!("historyTokens.{} ~{} → ~{}", key.name(), old.to_number(), new.to_number());
    Ok(Some(CostEvent {
        effect: calls.effect(time, without),
        kind: EventKind::Budget,
        what: Text::own(what),
        time,
    }))
}
