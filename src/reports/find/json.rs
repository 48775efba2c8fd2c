//! The JSON of `find`.

use super::{FindReport, Match};
use crate::model::turn_label;
use crate::reports::Presenter;
use serde::Serialize;

const EXCERPT_CHARACTERS: usize = 60;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FindJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    turn_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sent: Option<bool>,
    /// What each `fate` is said of.
    basis: &'static str,
    matches: Vec<MatchJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct MatchJson {
    session_key: String,
    row: Option<i64>,
    turn_id: Option<String>,
    role: &'static str,
    time: i64,
    excerpt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fate: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

pub(super) fn find(report: &FindReport, presenter: &Presenter) -> FindJson {
    let found = |found: &Match| MatchJson {
        session_key: presenter.data(&found.session_key),
        row: found.row,
        turn_id: found.turn.as_ref().map(|place| presenter.say(&turn_label(&place.turn_id))),
        role: found.role.name(),
        time: found.time,
        excerpt: super::view::excerpt(found, &report.phrase, EXCERPT_CHARACTERS, presenter)
            .concat(),
        fate: found.fate.map(Into::into),
        fix: found.fix.as_ref().map(|fix| presenter.say(fix)),
    };
    FindJson {
        turn_id: report.turn.as_ref().map(|(id, _)| presenter.say(&turn_label(id))),
        sent: report.turn.as_ref().map(|(_, was_carried)| *was_carried),
        basis: report.sight.into(),
        matches: report.matches.iter().map(found).collect(),
    }
}
