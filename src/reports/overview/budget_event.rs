//! A change of the history budget. No record names the budget, so it is read from the sizes of the
//! recorded histories, and kept only if replaying the turns under the two budgets bears it out.

use super::cost_event::{Calls, CostEvent, EventKind};
use crate::measure::{CallRow, Scenario, Size};
use crate::model::{Bound, BudgetKey, Cancelled, Segment};
use crate::text::Text;
use std::collections::HashSet;
use std::sync::Arc;
use strum::VariantArray;

/// Each side needs so many turns.
const FEWEST_TURNS: usize = 10;
/// A full history moves between three quarters of its budget and all of it, so a smaller change does not show.
const LEAST_RATIO: f64 = 1.2;
const MOST_TRIED: usize = 5;
/// A budget whose histories are off by under one part in so many needs no rival.
const GOOD_FIT: usize = 40;

fn history(row: &CallRow) -> usize {
    row.size.as_ref().map_or(0, |size| size.tokens_of(Segment::History))
}

/// The budgets that a full history of this size could have had: the configured one, then the roundest.
fn budgets_for(largest: usize, configured: Bound) -> Vec<Bound> {
    // A recording is counted a little otherwise than the window counts.
    let near = largest - largest / 20..=largest + largest / 4;
    let step = [100, 250, 500, 1_000, 2_000]
        .into_iter()
        .find(|step| largest <= step * 16)
        .unwrap_or(4_000);
    let first = near.start().max(&1).next_multiple_of(step);
    let mut round = Vec::from_iter((first..=first.max(*near.end())).step_by(step).take(MOST_TRIED));
    round.sort_by_key(|budget| std::cmp::Reverse((budget / step).trailing_zeros()));
    // A history that is still growing does not show the budget that it may reach.
    let configured = Some(configured).filter(|budget| *budget >= Bound::AtMost(*near.start()));
    configured.into_iter().chain(round.into_iter().map(Bound::AtMost)).collect()
}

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

/// The recorded first calls of the chats that share one budget.
struct Evidence<'a, 'b> {
    calls: &'a Calls<'b>,
    key: BudgetKey,
    sessions: HashSet<Option<usize>>,
}

impl Evidence<'_, '_> {
    fn miss(&self, rows: &[CallRow], places: &[usize]) -> usize {
        let as_sent = &self.calls.simulation.as_sent;
        places.iter().map(|&place| history(&rows[place]).abs_diff(history(&as_sent[place]))).sum()
    }

    /// The budget that best explains the calls at these places, and all the rows under it.
    fn best_fitting(&self, places: &[usize]) -> Result<(Bound, Vec<CallRow>), Cancelled> {
        let Calls { work, simulation, .. } = *self.calls;
        let sessions = &self.sessions;
        let as_sent = &simulation.as_sent;
        let sizes = || places.iter().map(|&place| history(&as_sent[place]));
        let mut tried = Vec::new();
        for budget in
            budgets_for(sizes().max().unwrap_or(0), work.bot.workspace.config.budget(self.key))
        {
            let scenario = Scenario::default().with(|what_if| what_if.budget = Some(budget));
            let is_wanted = |session: usize| sessions.contains(&Some(session));
            let rows = simulation.traffic.measure_some(work, &scenario, as_sent, is_wanted)?;
            let miss = self.miss(&rows, places);
            tried.push((miss, budget, rows));
            if miss <= sizes().sum::<usize>() / GOOD_FIT {
                break;
            }
        }
        let (_, budget, rows) =
            tried.into_iter().min_by_key(|(miss, ..)| *miss).expect("one is always tried");
        Ok((budget, rows))
    }
}

fn of_budget(calls: &Calls, key: BudgetKey) -> Result<Option<CostEvent>, Cancelled> {
    let Calls { simulation, period, .. } = *calls;
    let as_sent = &simulation.as_sent;
    let is_of_key = |row: &CallRow| {
        row.is_step && row.turn.scene.budget_key() == key && row.turn.started_at < period.until
    };
    let is_evidence = |row: &CallRow| {
        row.is_first && is_of_key(row) && row.size.as_ref().is_some_and(|size| size.is_recorded)
    };
    let places = Vec::from_iter((0..as_sent.len()).filter(|&place| is_evidence(&as_sent[place])));
    let sizes = Vec::from_iter(places.iter().map(|&place| history(&as_sent[place])));
    if sizes.len() < 2 * FEWEST_TURNS {
        return Ok(None);
    }
    let Some(first) = likeliest_change(&sizes) else { return Ok(None) };
    let sessions = as_sent.iter().filter(|row| is_of_key(row)).map(|row| row.session).collect();
    let evidence = Evidence { calls, key, sessions };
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
