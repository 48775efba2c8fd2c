//! What a provider would have billed for calls that were never made. Its cache is run over all
//! chats in order of time, with the habits that this bot's own counts show.

use super::habits::{Cacheable, Habits, reaches};
use super::{CallRow, DAY};
use crate::model::{ProviderCount, Snapshot};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Providers change their ways, so only so much before the newest call is learnt from.
const LEARNT_FROM: i64 = 14 * DAY;
/// Fewer counted calls than this say little about a model, if another has more.
const ENOUGH_CALLS: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Biller {
    /// By model, the one with most calls first.
    habits: Vec<(String, Habits)>,
    /// Chats that are left out may have kept a prompt warm, which only the real count shows.
    #[serde(skip)]
    lacks_chats: bool,
}

impl Biller {
    pub fn learn(
        rows: &[CallRow],
        lacks_chats: bool,
        may_be_seen: impl Fn(&CallRow) -> bool,
    ) -> Self {
        let newest = rows.last().map_or(0, |row| row.turn.started_at);
        let is_seen =
            |row: &CallRow| row.turn.started_at >= newest - LEARNT_FROM && may_be_seen(row);
        let mut habits = Vec::new();
        for (model, places) in by_model(rows) {
            let calls: Vec<&CallRow> = places.into_iter().map(|place| &rows[place]).collect();
            habits.push((model.to_owned(), Habits::learn(&calls, &is_seen)));
        }
        habits.sort_by_key(|(_, habits)| std::cmp::Reverse(habits.calls_seen));
        Self { habits, lacks_chats }
    }

    pub fn is_sound(&self) -> bool {
        self.habits.iter().all(|(_, habits)| habits.is_sound())
    }

    pub fn bill(&self, mut rows: Vec<CallRow>, snapshot: &Snapshot) -> Vec<CallRow> {
        let mut counts = Vec::new();
        for (model, places) in by_model(&rows) {
            let calls: Vec<&CallRow> = places.iter().map(|&place| &rows[place]).collect();
            let habits = self.habits_for(model, calls[calls.len() - 1]);
            for ((place, call), reach) in
                places.into_iter().zip(&calls).zip(reaches(&calls, &habits))
            {
                counts.push((place, self.count_of(call, &reach, &habits)));
            }
        }
        // Of these only the counts are kept, but they may have been sent to another model.
        for row in rows.iter_mut().filter(|row| row.size.is_none() && row.count.is_some()) {
            row.price(snapshot);
        }
        for (place, count) in counts {
            rows[place].count = Some(count);
            rows[place].price(snapshot);
        }
        rows
    }

    fn count_of(&self, call: &CallRow, reach: &Cacheable, habits: &Habits) -> ProviderCount {
        let mut cached = habits.hit(reach);
        if self.lacks_chats {
            let reported = call.count.and_then(|count| count.cached).unwrap_or(0);
            cached = cached.max(reported.min(reach.prompt));
        }
        let written = habits.has_markers.then(|| reach.marked.saturating_sub(cached));
        let output = call.count.and_then(|count| count.output);
        ProviderCount { input: reach.input, cached: Some(cached), written, output }
    }

    /// A model that the bot has hardly used is taken to behave like its usual one, unless it is known to cache in another way.
    fn habits_for(&self, model: &str, call: &CallRow) -> Habits {
        let published = Habits::published(call);
        let own = self.habits.iter().find(|(name, _)| name == model).map(|(_, habits)| *habits);
        let usual = self.habits.first().map(|(_, habits)| *habits);
        let usual = usual.filter(|usual| {
            usual.calls_seen >= ENOUGH_CALLS && usual.has_markers == published.has_markers
        });
        own.filter(|own| own.calls_seen >= ENOUGH_CALLS).or(usual).or(own).unwrap_or(published)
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
