//! `find`: a phrase in every session.

use super::period::{entry_of, keys_of};
use super::{Failure, Subject};
use crate::analysis::find::{self, Judge, Match, Phrase};
use crate::bot::{Bot, Progress, Sweep};
use crate::model::{Cancel, Diagnostic};
use crate::rebuild::Projector;
use crate::text::Text;
use jiff::tz::TimeZone;
use std::collections::HashMap;

pub struct FindQuery {
    pub phrase: Phrase,
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
    /// The turn whose model did or did not see each match.
    pub subject: Option<Subject>,
    pub zone: TimeZone,
    pub progress: Progress,
}

pub struct FindReport {
    pub phrase: Phrase,
    /// Newest first, and those of the chosen turn's session before the others.
    pub matches: Vec<Match>,
    /// By session key.
    pub names: HashMap<String, Text>,
    /// The chosen turn's id, and whether any of its calls held the phrase.
    pub turn: Option<(String, bool)>,
    pub zone: TimeZone,
    pub failures: Vec<Diagnostic>,
}

pub(super) fn find(bot: &Bot, query: &FindQuery, cancel: &Cancel) -> Result<FindReport, Failure> {
    let keys = keys_of(bot, query.filter.as_deref())?;
    let sweep = Sweep { since: -1, keys: keys.as_ref(), progress: &query.progress, cancel };
    let (sessions, failures) = sweep.run(bot, |snapshot| {
        let projector = Projector::new(snapshot);
        Ok((entry_of(&projector), find::in_session(&projector, &query.phrase, cancel)?))
    })?;
    let mut report = FindReport {
        phrase: query.phrase.clone(),
        matches: Vec::new(),
        names: HashMap::new(),
        turn: None,
        zone: query.zone.clone(),
        failures,
    };
    for (entry, matches) in sessions {
        report.names.insert(entry.info.key, entry.name);
        report.matches.extend(matches);
    }
    if let Some(Subject { inspector, at }) = &query.subject {
        let judge = Judge::new(inspector, at.turn, &query.phrase, cancel)?;
        for found in &mut report.matches {
            found.fate = Some(judge.fate(found));
        }
        report.turn = Some((inspector.conversation().turn_id(at.turn).into(), judge.was_carried));
    }
    report.matches.sort_by_key(|found| {
        (found.fate == Some(find::Fate::OtherSession), std::cmp::Reverse((found.time, found.row)))
    });
    Ok(report)
}
