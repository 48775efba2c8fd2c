//! `find`: where some words were said, and whether a turn's model saw them or their chat still remembers them.

mod fate;
mod fix;
pub(super) mod json;
mod judge;
mod phrase;
pub mod recall;
mod search;
mod view;

use crate::bot::Sweep;
use crate::measure::entry_of;
use crate::model::{Cancelled, SessionStatus};
use crate::rebuild::{Rebuilder, TurnRef};
use crate::render::json::versioned;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::subject::{Subject, keys_of};
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::Text;
use anyhow::Result;
use fate::{Fate, Sight};
use fix::Fixes;
use jiff::tz::TimeZone;
use judge::Judge;
use phrase::Phrase;
use search::Match;
use serde_json::Value;
use std::collections::HashMap;

/// Trying a fix replays the session, so only the newest matches that were lost get one.
const MOST_FIXES: usize = 3;

pub struct Find {
    pub words: Vec<String>,
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
    /// The turn whose model did or did not see each match. Without one, it is the next turn of each match's own chat.
    pub subject: Option<Subject>,
}

pub struct FindReport {
    phrase: Phrase,
    /// Newest first, and those of the chosen turn's session before the others.
    matches: Vec<Match>,
    /// By session key.
    names: HashMap<String, Text>,
    /// The chosen turn's id, and whether any of its calls held the words.
    turn: Option<(String, bool)>,
    sight: Sight,
    zone: TimeZone,
    failures: Vec<Diagnostic>,
}

impl Question for Find {
    type Answer = FindReport;

    fn answer(&self, work: &Work) -> Result<FindReport> {
        let phrase = Phrase::new(&self.words)?;
        let keys = keys_of(work.bot, self.filter.as_deref())?;
        let sweep = Sweep { since: -1, keys: keys.as_ref(), cancel: work.cancel };
        let (sessions, failures) = sweep.run(work.bot, |snapshot| {
            let rebuilder = Rebuilder::new(snapshot);
            let mut matches = search::in_session(&rebuilder, &phrase, work.cancel)?;
            if self.subject.is_none() {
                judge_by_next_turn(work, &rebuilder, &phrase, &mut matches)?;
            }
            Ok((entry_of(&rebuilder), matches))
        })?;
        let mut report = FindReport {
            matches: Vec::new(),
            names: HashMap::new(),
            turn: None,
            sight: Sight::Next,
            zone: work.zone(),
            phrase,
            failures,
        };
        for (entry, matches) in sessions {
            report.names.insert(entry.info.key, entry.name);
            report.matches.extend(matches);
        }
        report.matches.sort_by_key(|found| std::cmp::Reverse((found.time, found.row)));
        if let Some(subject) = &self.subject {
            report.judge_by(work, subject)?;
        }
        Ok(report)
    }
}

/// A chat without rows has no next turn that could be rebuilt, so nothing is said of it.
fn judge_by_next_turn(
    work: &Work,
    rebuilder: &Rebuilder,
    phrase: &Phrase,
    matches: &mut [Match],
) -> Result<(), Cancelled> {
    let session = &rebuilder.conversation.session;
    if matches.is_empty() || session.rows.is_empty() {
        return Ok(());
    }
    let inspector = work.scenario.inspector(rebuilder);
    let judge = Judge::new(&inspector, TurnRef::Next, Some(phrase), work.cancel)?;
    for found in matches.iter_mut().filter(|found| found.row.is_some()) {
        let is_current = session.info.status == SessionStatus::Active;
        found.fate = Some(if is_current { judge.fate(found) } else { Fate::OtherSession });
    }
    Ok(())
}

impl FindReport {
    fn judge_by(&mut self, work: &Work, subject: &Subject) -> Result<(), Cancelled> {
        let inspector = subject.under(work.scenario);
        let judge = Judge::new(&inspector, subject.at.turn, Some(&self.phrase), work.cancel)?;
        let mut fixes = Fixes::new(work, subject);
        let mut tried = 0;
        for found in &mut self.matches {
            let fate = judge.fate(found);
            found.fate = Some(fate);
            let needs_trying = matches!(fate, Fate::NotLoaded | Fate::OutsideWindow);
            tried += usize::from(needs_trying);
            if !needs_trying || tried <= MOST_FIXES {
                found.fix = fixes.of(fate, found.row, &judge)?;
            }
        }
        self.matches.sort_by_key(|found| found.fate == Some(Fate::OtherSession));
        self.turn =
            Some((inspector.conversation().turn_id(subject.at.turn).into(), judge.was_carried));
        self.sight = if judge.sight == Sight::Next { Sight::Projected } else { judge.sight };
        Ok(())
    }
}

impl Report for FindReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::find(self, context)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::find(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.failures.clone()
    }
}

impl OnScreen for FindReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        Shown::headed(self.lines(context))
    }
}
