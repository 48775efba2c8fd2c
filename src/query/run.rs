//! Every question, and the one way to its answer.

use super::{
    Against, CheckQuery, Failure, Report, RequestReport, ScopeQuery, Subject, UsageQuery,
    authoring, request, whole_bot,
};
use crate::analysis::Tokenizer;
use crate::analysis::ledger::ledger;
use crate::bot::Bot;
use crate::model::Cancel;
use crate::query::{FindQuery, PeriodQuery};
use crate::rebuild::WhatIf;
use jiff::tz::TimeZone;

pub enum Query {
    /// The filter is part of a key, a name or a scene.
    Sessions {
        filter: Option<String>,
        zone: Option<TimeZone>,
    },
    Request(Subject),
    /// The request with its annotations, and why its turn is large: all that a shared page holds.
    Page(Subject),
    Why(Subject),
    Diff(Subject, Against),
    Timeline(Subject),
    Replay(Subject),
    Scope(ScopeQuery),
    Check(CheckQuery),
    Usage(UsageQuery),
    Overview(PeriodQuery),
    /// `why` over a period.
    Causes(PeriodQuery),
    /// Every chat under other budgets.
    Budgets(PeriodQuery),
    Find(Box<FindQuery>),
    Verify {
        session: Option<String>,
        what_if: WhatIf,
    },
}

impl Query {
    fn tokenizer(&self) -> Option<&Tokenizer> {
        match self {
            Self::Request(subject)
            | Self::Page(subject)
            | Self::Why(subject)
            | Self::Diff(subject, _)
            | Self::Timeline(subject) => Some(&subject.inspector.tokenizer),
            Self::Scope(ScopeQuery { tokenizer, .. })
            | Self::Check(CheckQuery { tokenizer, .. })
            | Self::Causes(PeriodQuery { tokenizer, .. }) => Some(tokenizer),
            Self::Sessions { .. }
            | Self::Replay(_)
            | Self::Usage(_)
            | Self::Overview(_)
            | Self::Budgets(_)
            | Self::Find(_)
            | Self::Verify { .. } => None,
        }
    }
}

pub fn run(bot: &Bot, query: &Query, cancel: &Cancel) -> Result<Report, Failure> {
    run_again(bot, query, None, cancel)
}

/// An earlier answer only saves work; the result is the same without it.
pub fn run_again(
    bot: &Bot,
    query: &Query,
    earlier: Option<&Report>,
    cancel: &Cancel,
) -> Result<Report, Failure> {
    let report = match query {
        Query::Sessions { filter, zone } => {
            Report::Sessions(whole_bot::sessions(bot, filter.as_deref(), zone.as_ref()))
        }
        Query::Request(subject) => Report::Request(Box::new(RequestReport::plain(subject))),
        Query::Page(subject) => {
            let why = request::why_of(bot, subject, cancel)?;
            Report::Page(Box::new(RequestReport::for_page(subject)), Box::new(why))
        }
        Query::Why(subject) => {
            let why = request::why_of(bot, subject, cancel)?;
            let ledger = ledger(&subject.inspector, &why.largest);
            Report::Why(subject.clone(), Box::new(why), ledger)
        }
        Query::Diff(subject, against) => {
            Report::Diff(subject.clone(), Box::new(request::diff(bot, subject, against)?))
        }
        Query::Timeline(subject) => {
            Report::Timeline(subject.clone(), super::session::timeline(subject, earlier, cancel)?)
        }
        Query::Replay(subject) => Report::Replay(
            subject.clone(),
            Box::new(super::session::replay(&subject.inspector, earlier, cancel)?),
        ),
        Query::Scope(query) => Report::Scope(authoring::scope(bot, query)?),
        Query::Check(query) => Report::Check(authoring::check(bot, query)?),
        Query::Overview(query) => {
            Report::Overview(Box::new(super::period::overview(bot, query, cancel)?))
        }
        Query::Causes(query) => {
            let (report, causes) = super::period::causes(bot, query, cancel)?;
            Report::Causes(Box::new(report), causes)
        }
        Query::Budgets(query) => Report::Budgets(super::period::budgets(bot, query, cancel)?),
        Query::Find(query) => Report::Find(super::search::find(bot, query, cancel)?),
        Query::Usage(query) => Report::Usage(whole_bot::usage(bot, query, cancel)?),
        Query::Verify { session, what_if } => {
            Report::Verify(whole_bot::verify(bot, session.as_deref(), what_if, cancel)?)
        }
    };
    if let Some(tokenizer) = query.tokenizer() {
        tokenizer.check()?;
    }
    Ok(report)
}
