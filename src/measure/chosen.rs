//! The chats that a report is about, among all that share the provider's cache with them.

use super::{CallRow, Traffic, Work};
use crate::model::Cancelled;
use std::collections::HashSet;

pub struct ChosenTraffic {
    /// One chat keeps a prompt warm for the next, so a simulation runs them all.
    pub whole: Traffic,
    part: Option<Traffic>,
}

/// Tells the rows that count in a report. By default all do.
#[derive(Default)]
pub struct ChatFilter(Option<HashSet<String>>);

impl ChosenTraffic {
    pub fn read(
        work: &Work,
        since: i64,
        keys: Option<&HashSet<String>>,
    ) -> Result<Self, Cancelled> {
        let part = keys.map(|keys| Traffic::read(work, since, Some(keys))).transpose()?;
        Ok(Self { whole: Traffic::read(work, since, None)?, part })
    }

    pub fn chosen(&self) -> &Traffic {
        self.part.as_ref().unwrap_or(&self.whole)
    }

    pub fn filter(&self) -> ChatFilter {
        let Some(part) = &self.part else { return ChatFilter::default() };
        let keys = part.billed.iter().map(|row| row.turn.session_key.clone());
        ChatFilter(Some(keys.collect()))
    }
}

impl ChatFilter {
    pub fn holds(&self, row: &CallRow) -> bool {
        self.0.as_ref().is_none_or(|keys| keys.contains(&row.turn.session_key))
    }
}
