//! The history budget that recorded calls ran under. No record names it, so it is read from their sizes.

use super::{CallRow, Scenario, Simulation, Work};
use crate::model::{Bound, BudgetKey, Cancelled};
use std::collections::HashSet;

const MOST_TRIED: usize = 5;
/// A budget whose histories are off by under one part in so many needs no rival.
const GOOD_FIT: usize = 40;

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

/// The chats that share one budget. A place is that of a recorded first call among the rows as sent.
pub struct BudgetEvidence<'a> {
    work: &'a Work<'a>,
    simulation: &'a Simulation<'a>,
    key: BudgetKey,
    sessions: HashSet<usize>,
}

impl<'a> BudgetEvidence<'a> {
    pub fn new(work: &'a Work<'a>, simulation: &'a Simulation<'a>, key: BudgetKey) -> Self {
        let of_key = simulation.as_sent.iter().filter(|row| row.turn.scene.budget_key() == key);
        Self { sessions: of_key.filter_map(|row| row.session).collect(), work, simulation, key }
    }

    /// Whether a row is a recorded first call of these chats, and of those that are reported on.
    pub fn shows(&self, row: &CallRow) -> bool {
        let is_recorded = row.size.as_ref().is_some_and(|size| size.is_recorded);
        let is_own = row.turn.scene.budget_key() == self.key && self.simulation.chats.holds(row);
        row.is_first && row.is_step && is_recorded && is_own
    }

    /// The places of those whose turns began before `until`.
    pub fn places(&self, until: i64) -> Vec<usize> {
        let rows = self.simulation.as_sent.iter().enumerate();
        let shown = rows.filter(|(_, row)| self.shows(row) && row.turn.started_at < until);
        shown.map(|(place, _)| place).collect()
    }

    /// By how many tokens the histories of `rows` miss the recorded ones.
    pub fn miss(&self, rows: &[CallRow], places: &[usize]) -> usize {
        let as_sent = &self.simulation.as_sent;
        let miss =
            |&place: &usize| rows[place].history_tokens().abs_diff(as_sent[place].history_tokens());
        places.iter().map(miss).sum()
    }

    /// The budget that best explains the calls at these places, and all the rows under it.
    pub fn best_fitting(&self, places: &[usize]) -> Result<(Bound, Vec<CallRow>), Cancelled> {
        let Self { work, simulation, key, sessions } = self;
        let as_sent = &simulation.as_sent;
        let sizes = || places.iter().map(|&place| as_sent[place].history_tokens());
        let mut tried = Vec::new();
        for budget in
            budgets_for(sizes().max().unwrap_or(0), work.bot.workspace.config.budget(*key))
        {
            let scenario = Scenario::default().with(|what_if| what_if.budget = Some(budget));
            let is_wanted = |session: usize| sessions.contains(&session);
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
