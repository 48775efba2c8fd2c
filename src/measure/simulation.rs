//! Running a period's turns again under a scenario, and billing them as the provider would have.

use super::biller::Biller;
use super::{CallRow, ChatFilter, DAY, Scenario, Tally, Traffic, Work, by_turn};
use crate::model::{Cancelled, Workspace};
use std::sync::Arc;

pub struct Simulation<'a> {
    pub traffic: &'a Traffic,
    /// With the provider's own counts.
    pub as_sent: Vec<CallRow>,
    /// Every chat is run, and only the rows of these are given back.
    pub chats: ChatFilter,
    pub(super) biller: Biller,
}

impl<'a> Simulation<'a> {
    pub fn new(work: &Work, traffic: &'a Traffic) -> Result<Self, Cancelled> {
        Self::since(work, traffic, i64::MIN)
    }

    /// For a question that needs no call before `since`, unless it was recorded.
    pub fn since(work: &Work, traffic: &'a Traffic, since: i64) -> Result<Self, Cancelled> {
        Ok(Self::learnt_from(traffic.as_sent(work, since)?, traffic))
    }

    /// For files that have been edited. A call with no recording was sent under today's or under the
    /// `earlier` ones, and the provider's counts tell which.
    pub fn across_an_edit(
        work: &Work,
        traffic: &'a Traffic,
        earlier: &Arc<Workspace>,
    ) -> Result<Self, Cancelled> {
        let under_todays = Self::new(work, traffic)?;
        let is_rebuilt = |row: &CallRow| row.size.as_ref().is_some_and(|size| !size.is_recorded);
        if !under_todays.as_sent.iter().any(is_rebuilt) {
            return Ok(under_todays);
        }
        let as_sent = traffic.as_sent_under(work, i64::MIN, Some(earlier.clone()))?;
        let under_earlier = Self::learnt_from(as_sent, traffic);
        let fits_better = under_earlier.miscounted() < under_todays.miscounted();
        Ok(if fits_better { under_earlier } else { under_todays })
    }

    fn learnt_from(as_sent: Vec<CallRow>, traffic: &'a Traffic) -> Self {
        let biller = Biller::learn(&as_sent, traffic.is_partial, |_| true);
        Self { chats: ChatFilter::default(), biller, as_sent, traffic }
    }

    pub fn reporting_on(self, chats: ChatFilter) -> Self {
        Self { chats, ..self }
    }

    /// Those of `as_sent` that are reported on.
    pub fn chosen(&self) -> impl Iterator<Item = &CallRow> {
        self.as_sent.iter().filter(|row| self.chats.holds(row))
    }

    fn only_chosen(&self, mut rows: Vec<CallRow>) -> Vec<CallRow> {
        rows.retain(|row| self.chats.holds(row));
        rows
    }

    /// The input and cached tokens by which it misses the provider's counts of what was sent.
    fn miscounted(&self) -> usize {
        let mut missed = 0;
        for (real, guessed) in self.as_sent.iter().zip(self.bill(self.as_sent.clone())) {
            let (Some(real), Some(guessed)) = (real.count, guessed.count) else { continue };
            missed += real.input.abs_diff(guessed.input);
            missed += real.cached.unwrap_or(0).abs_diff(guessed.cached.unwrap_or(0));
        }
        missed
    }

    /// The traffic's rows as a scenario would have sent them, and as they would have been billed.
    pub fn run(&self, work: &Work, scenario: &Scenario) -> Result<Vec<CallRow>, Cancelled> {
        Ok(self.only_chosen(self.run_every_chat(work, scenario)?))
    }

    /// The same, with the chats that are not reported on.
    pub fn run_every_chat(
        &self,
        work: &Work,
        scenario: &Scenario,
    ) -> Result<Vec<CallRow>, Cancelled> {
        let rows = self.traffic.measure(work, scenario, &self.as_sent)?;
        Ok(self.biller.bill(rows, &scenario.prices_in(&self.traffic.snapshot)))
    }

    /// Gives each row that has a size the count and the cost that the provider would have given it.
    pub fn bill(&self, rows: Vec<CallRow>) -> Vec<CallRow> {
        self.only_chosen(self.biller.bill(rows, &self.traffic.snapshot))
    }

    /// The share by which this misses the real bill, or with no price the input, summed turn by turn. Every
    /// other day is billed with what was learnt from the days between. `None` if the provider counted none of the turns.
    pub fn error(&self, counts: impl Fn(&CallRow) -> bool) -> Option<f64> {
        let is_odd = |row: &CallRow| row.turn.started_at.div_euclid(DAY) % 2 != 0;
        let is_priced = Tally::of(self.chosen().filter(|row| row.count.is_some())).is_priced();
        let mut missed = 0.0;
        let mut billed = 0.0;
        for hidden in [false, true] {
            let biller = Biller::learn(&self.as_sent, false, |row| is_odd(row) != hidden);
            let guessed = biller.bill(self.as_sent.clone(), &self.traffic.snapshot);
            for (real, guessed) in by_turn(&self.as_sent).zip(by_turn(&guessed)) {
                let is_judged = real
                    .iter()
                    .all(|row| !row.is_billed || (row.count.is_some() && row.size.is_some()));
                let is_counted = counts(&real[0]) && self.chats.holds(&real[0]);
                if is_judged && is_counted && is_odd(&real[0]) == hidden {
                    let [real, guessed] =
                        [real, guessed].map(|rows| Tally::of(rows).cost_or_input(is_priced));
                    missed += (guessed - real).abs();
                    billed += real;
                }
            }
        }
        (billed > 0.0).then(|| missed / billed)
    }
}
