//! Zhin's window over a chat of which only the sizes of the rows are left.

use crate::model::Bound;
use crate::rebuild::{FirstCall, TurnRef};
use crate::zhin::history::Limits;
use crate::zhin::history::window::SHARE_AFTER_A_MOVE;

#[derive(Default)]
pub(super) struct HistoryWindow {
    /// For each row, the tokens of those before it.
    before: Vec<usize>,
    tokens: usize,
    /// The first row of each turn.
    turns: Vec<usize>,
    /// The row that Zhin remembers.
    start: Option<usize>,
}

impl HistoryWindow {
    pub fn add(&mut self, rows: &[u32]) {
        self.turns.extend((!rows.is_empty()).then_some(self.before.len()));
        for &tokens in rows {
            self.before.push(self.tokens);
            self.tokens += tokens as usize;
        }
    }

    fn tokens_from(&self, row: usize) -> usize {
        self.before.get(row).map_or(0, |before| self.tokens - before)
    }

    /// That of the next turn.
    pub fn first_call(&mut self, limits: Limits, row_limit: usize) -> FirstCall {
        let end = self.before.len();
        let fits = |row: usize, share: f64| {
            let is_within_budget = limits.budget == Bound::Unlimited
                || self.tokens_from(row) as f64 <= limits.budget.to_number() as f64 * share;
            is_within_budget && limits.max_messages.allows(end - row)
        };
        // The first row that is loaded can start the window, even in the middle of a turn.
        let loaded = end.saturating_sub(row_limit);
        let first_fit = |from: usize, share: f64| {
            let later = &self.turns[self.turns.partition_point(|&row| row <= from)..];
            [from].into_iter().chain(later.iter().copied()).find(|&row| fits(row, share))
        };
        let found = match self.start.filter(|&row| row >= loaded) {
            Some(row) if fits(row, 1.0) => Some(row),
            Some(row) => first_fit(row, SHARE_AFTER_A_MOVE),
            None => first_fit(loaded, 1.0),
        };
        let start = found.unwrap_or(end);
        let moved = start != self.start.unwrap_or(0);
        self.start = found.filter(|&row| row < end);
        let forgotten = self.turns.partition_point(|&row| row <= start).saturating_sub(1);
        FirstCall {
            turn: TurnRef::Next,
            messages: end - start,
            history: self.tokens_from(start),
            turns_remembered: if start < end { self.turns.len() - forgotten } else { 0 },
            millis_remembered: 0,
            own: 0,
            moved,
            growth: Default::default(),
        }
    }
}
