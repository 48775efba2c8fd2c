//! Whether one turn's model saw a match, and if not, the first step that removed it.

use super::{Fate, Match, Phrase, Sight};
use crate::analysis::Inspector;
use crate::model::{Cancel, Cancelled, Config, MarkKind, Role};
use crate::rebuild::{Request, TurnRef};
use crate::zhin::release::Setting;
use std::collections::HashSet;

/// What the calls of one turn did with each row that holds a phrase; without one, with each whole row.
pub struct Judge<'a> {
    inspector: &'a Inspector,
    turn: TurnRef,
    /// Some call held the phrase, wherever it came from.
    pub was_carried: bool,
    pub sight: Sight,
    carried: HashSet<i64>,
    present: HashSet<i64>,
    trimmed: HashSet<i64>,
    above: Vec<i64>,
    summarised_to: Option<i64>,
    /// How many rows back Zhin loaded.
    row_limit: usize,
    start_row: Option<i64>,
}

impl<'a> Judge<'a> {
    pub fn new(
        inspector: &'a Inspector,
        turn: TurnRef,
        phrase: Option<&Phrase>,
        cancel: &Cancel,
    ) -> Result<Self, Cancelled> {
        let conversation = inspector.conversation();
        let own = conversation.turn(turn);
        let config = &inspector.workspace().config;
        let loaded = conversation.rows.history(own, config.row_limit, &|_, _| {});
        let mut judge = Self {
            inspector,
            turn,
            was_carried: false,
            carried: HashSet::new(),
            present: HashSet::new(),
            trimmed: HashSet::new(),
            above: conversation.rows.ids_above(own),
            summarised_to: loaded.summarised_to,
            row_limit: config.row_limit,
            start_row: None,
            sight: if own.is_some() { Sight::Projected } else { Sight::Next },
        };
        for at in conversation.calls_of(turn).filter(|&at| !conversation.is_side_call(at)) {
            cancel.check()?;
            let request = inspector.request(at);
            if request.is_recorded() {
                judge.sight = Sight::Recorded;
            }
            let rows = request
                .blocks
                .iter()
                .filter(|block| block.is_sent())
                .filter_map(|block| block.origin.row());
            judge.start_row = judge.start_row.or(rows.min());
            judge.note(&request, phrase, |_| true);
            // What a trace redacted was sent all the same.
            let redacted: HashSet<i64> = request
                .blocks
                .iter()
                .filter(|block| block.has_mark(MarkKind::Redacted))
                .filter_map(|block| block.origin.row())
                .collect();
            if !redacted.is_empty() {
                judge.note(&inspector.rebuilt(at), phrase, |row| {
                    row.is_some_and(|row| redacted.contains(&row))
                });
            }
        }
        if let Some(own) = own.filter(|_| judge.sight == Sight::Recorded) {
            judge.row_limit = judge.row_limit_then(
                config,
                own.started_at,
                loaded.messages.iter().find_map(|message| message.meta.origin.row()),
            );
        }
        Ok(judge)
    }

    /// Today's limit holds for a recording only if it has not been touched since, or gives the recording's very start.
    fn row_limit_then(&self, config: &Config, started_at: i64, first_loaded: Option<i64>) -> usize {
        if config.saved_at.is_some_and(|saved| saved <= started_at)
            || first_loaded == self.start_row
        {
            return config.row_limit;
        }
        let sent = self.above.iter().filter(|&&id| Some(id) >= self.start_row).count();
        Config::default().row_limit.max(sent)
    }

    /// How many rows Zhin would have to load to reach one.
    pub fn rows_back(&self, row: i64) -> usize {
        self.above.iter().skip_while(|&&id| id != row).count()
    }

    fn note(
        &mut self,
        request: &Request,
        phrase: Option<&Phrase>,
        is_wanted: impl Fn(Option<i64>) -> bool,
    ) {
        for block in request.blocks.iter().filter(|block| is_wanted(block.origin.row())) {
            let holds_it = phrase.map_or(block.is_sent(), |phrase| {
                phrase.is_in(&block.text)
                    || phrase.is_in(&crate::zhin::reply::readable(&block.text))
            });
            self.was_carried |= holds_it;
            let Some(row) = block.origin.row() else { continue };
            self.present.insert(row);
            if holds_it {
                self.carried.insert(row);
            }
            let mut cuts = block.marks.iter().filter(|mark| {
                matches!(mark.kind, MarkKind::Trimmed | MarkKind::Cut | MarkKind::Cleared)
            });
            if cuts.any(|mark| {
                mark.stored
                    .iter()
                    .chain(&mark.lost)
                    .any(|text| phrase.is_none_or(|phrase| phrase.is_partly_in(text)))
            }) {
                self.trimmed.insert(row);
            }
        }
    }

    pub fn fate(&self, found: &Match) -> Fate {
        let conversation = self.inspector.conversation();
        if found.session != conversation.session.info.handle() {
            return Fate::OtherSession;
        }
        self.fate_at(
            found.row,
            conversation.turn(self.turn).is_some_and(|turn| found.time > turn.started_at),
        )
    }

    /// For a whole row of an earlier turn.
    pub fn fate_of_row(&self, row: i64) -> Fate {
        if self.trimmed.contains(&row) { Fate::Trimmed } else { self.fate_at(Some(row), false) }
    }

    fn fate_at(&self, row: Option<i64>, is_later_in_time: bool) -> Fate {
        let conversation = self.inspector.conversation();
        let turn = conversation.turn(self.turn);
        let Some(row) = row else {
            return match (is_later_in_time, self.was_carried) {
                (true, _) => Fate::Later,
                (false, true) => Fate::Sent,
                (false, false) => self.outside_window(),
            };
        };
        if self.carried.contains(&row) {
            return Fate::Sent;
        }
        let own_rows: Vec<&crate::model::Row> = turn
            .iter()
            .flat_map(|turn| &turn.rows)
            .map(|&index| &conversation.session.rows[index])
            .collect();
        let last_reply =
            own_rows.iter().rfind(|own| own.role == Role::Assistant).map_or(i64::MAX, |own| own.id);
        if own_rows.iter().any(|own| own.id == row) {
            return if row >= last_reply { Fate::Later } else { self.removed_from(row) };
        }
        let Some(place) = self.above.iter().position(|&id| id == row) else {
            let is_later = own_rows.first().map_or(is_later_in_time, |first| row > first.id);
            return if is_later { Fate::Later } else { Fate::OtherBranch };
        };
        if self.present.contains(&row) {
            self.removed_from(row)
        } else if Some(row) <= self.summarised_to {
            Fate::Summarised
        } else if self.above.len() - place > self.row_limit {
            Fate::NotLoaded
        } else if self.start_row.is_some_and(|start| row >= start) {
            Fate::Stripped
        } else {
            self.outside_window()
        }
    }

    fn removed_from(&self, row: i64) -> Fate {
        if self.trimmed.contains(&row) { Fate::Trimmed } else { Fate::Stripped }
    }

    /// A release without a budget shortens its history only by a summary.
    fn outside_window(&self) -> Fate {
        let has_budget = self.inspector.release(self.turn).rules.has(Setting::HistoryTokens);
        if has_budget { Fate::OutsideWindow } else { Fate::Summarised }
    }
}
