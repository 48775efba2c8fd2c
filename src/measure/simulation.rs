//! What a provider would have billed for calls that were never made. Its cache is run over all
//! chats in order of time, with the habits that this bot's own counts show.

use super::habits::{Habits, Reach, reaches};
use super::{CallRow, DAY, Scenario, Traffic, Work};
use crate::analysis::cache::HitEnds;
use crate::model::{Cancelled, ProviderCount};
use std::collections::BTreeMap;

/// Providers change their ways, so only so much before the newest call is learnt from.
const LEARNT_FROM: i64 = 14 * DAY;
/// Fewer counted calls than this say little about a model, if another has more.
const ENOUGH_CALLS: usize = 20;

pub struct Simulation<'a> {
    pub traffic: &'a Traffic,
    /// With the provider's own counts.
    pub as_sent: Vec<CallRow>,
    /// By model, the one with most calls first.
    habits: Vec<(String, Habits)>,
}

impl<'a> Simulation<'a> {
    pub fn new(work: &Work, traffic: &'a Traffic) -> Result<Self, Cancelled> {
        let as_sent = traffic.as_sent(work)?;
        Ok(Self { habits: learn(&as_sent, |_| true), as_sent, traffic })
    }

    /// The traffic's rows as a scenario would have sent them, and as they would have been billed.
    pub fn run(&self, work: &Work, scenario: &Scenario) -> Result<Vec<CallRow>, Cancelled> {
        Ok(self.bill(self.traffic.measure(work, scenario, &self.as_sent)?))
    }

    /// Gives each row that has a size the count and the cost that the provider would have given it.
    pub fn bill(&self, rows: Vec<CallRow>) -> Vec<CallRow> {
        self.bill_with(&self.habits, rows)
    }

    fn bill_with(&self, habits: &[(String, Habits)], mut rows: Vec<CallRow>) -> Vec<CallRow> {
        let mut counts = Vec::new();
        for (model, places) in by_model(&rows) {
            let calls: Vec<&CallRow> = places.iter().map(|&place| &rows[place]).collect();
            let habits = habits_for(habits, model, calls[calls.len() - 1]);
            for ((place, call), reach) in
                places.into_iter().zip(&calls).zip(reaches(&calls, &habits))
            {
                counts.push((place, self.count_of(call, &reach, &habits)));
            }
        }
        for (place, count) in counts {
            rows[place].count = Some(count);
            rows[place].price(&self.traffic.snapshot);
        }
        rows
    }

    fn count_of(&self, call: &CallRow, reach: &Reach, habits: &Habits) -> ProviderCount {
        let mut cached = habits.hit(reach);
        // Chats that are not in the traffic may have kept the prompt warm, which only the real count shows.
        if self.traffic.is_partial {
            let reported = call.count.and_then(|count| count.cached).unwrap_or(0);
            cached = cached.max(reported.min(reach.prompt));
        }
        let written = (habits.rules.hit_ends == HitEnds::AtMarkers)
            .then(|| reach.marked.saturating_sub(cached));
        let output = call.count.and_then(|count| count.output);
        ProviderCount { input: reach.input, cached: Some(cached), written, output }
    }
}

/// The places of the billed rows that have a size, in order of time. Each model has a cache of its own.
fn by_model(rows: &[CallRow]) -> BTreeMap<&str, Vec<usize>> {
    let mut models: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (place, row) in
        rows.iter().enumerate().filter(|(_, row)| row.is_billed && row.size.is_some())
    {
        models.entry(row.model()).or_default().push(place);
    }
    for places in models.values_mut() {
        places.sort_by_key(|&place| rows[place].time());
    }
    models
}

fn learn(rows: &[CallRow], may_be_seen: impl Fn(&CallRow) -> bool) -> Vec<(String, Habits)> {
    let newest = rows.last().map_or(0, |row| row.turn.started_at);
    let is_seen = |row: &CallRow| row.turn.started_at >= newest - LEARNT_FROM && may_be_seen(row);
    let mut all = Vec::new();
    for (model, places) in by_model(rows) {
        let calls: Vec<&CallRow> = places.into_iter().map(|place| &rows[place]).collect();
        all.push((model.to_owned(), Habits::learn(&calls, &is_seen)));
    }
    all.sort_by_key(|(_, habits)| std::cmp::Reverse(habits.calls_seen));
    all
}

/// A model that the bot has hardly used is taken to behave like its usual one, unless it is known to cache in another way.
fn habits_for(learnt: &[(String, Habits)], model: &str, call: &CallRow) -> Habits {
    let published = Habits::published(call);
    let own = learnt.iter().find(|(name, _)| name == model).map(|(_, habits)| *habits);
    let has_markers = |habits: &Habits| habits.rules.hit_ends == HitEnds::AtMarkers;
    let usual = learnt.first().map(|(_, habits)| *habits).filter(|usual| {
        usual.calls_seen >= ENOUGH_CALLS && has_markers(usual) == has_markers(&published)
    });
    own.filter(|own| own.calls_seen >= ENOUGH_CALLS).or(usual).or(own).unwrap_or(published)
}
