//! One change that the records show, and the way to price it.

use crate::measure::{CallRow, Difference, Period, Simulation, Work};
use crate::text::Text;

/// A model or a release has changed if so many turns on each side agree; fewer may be a fallback.
pub const STEADY_TURNS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum EventKind {
    File,
    Model,
    Tools,
    Budget,
    Release,
}

pub struct CostEvent {
    /// Of the first turn that shows it.
    pub time: i64,
    pub kind: EventKind,
    pub what: Text,
    /// Up to the period's end, without it and with it. `None` if the turns cannot be run without it.
    pub effect: Option<Difference>,
}

/// The period's calls, to be billed with and without an event.
pub struct Calls<'a> {
    pub work: &'a Work<'a>,
    pub simulation: &'a Simulation<'a>,
    pub period: &'a Period,
    /// As they were sent, and billed by the simulation too, so that its error is on both sides.
    with: std::cell::OnceCell<Vec<CallRow>>,
}

impl<'a> Calls<'a> {
    pub fn new(work: &'a Work, simulation: &'a Simulation, period: &'a Period) -> Self {
        Self { work, simulation, period, with: Default::default() }
    }

    /// The first call of each turn.
    pub fn firsts(&self) -> impl Iterator<Item = &CallRow> {
        self.simulation
            .chosen()
            .filter(|row| row.is_first && row.is_step && row.turn.started_at < self.period.until)
    }

    pub fn effect(&self, time: i64, without: Vec<CallRow>) -> Option<Difference> {
        let with = self.with.get_or_init(|| self.simulation.bill(self.simulation.as_sent.clone()));
        Some(Difference::between(&self.simulation.bill(without), with, |row| {
            (time..self.period.until).contains(&row.turn.started_at)
        }))
    }
}
