//! Queries over every session.

use super::Failure;
use super::open::find_session;
use crate::analysis::Inspector;
use crate::analysis::audit::Audit;
use crate::analysis::usage::options::Options;
use crate::analysis::usage::{UsageReport, report};
use crate::bot::Bot;
use crate::model::{Cancel, Cancelled, Diagnostic, SessionEntry};
use crate::project::{Projector, WhatIf};
use crate::source::usage::scan;
use jiff::tz::TimeZone;
use std::sync::Arc;

pub struct SessionsReport {
    pub entries: Vec<SessionEntry>,
    /// For their times.
    pub zone: TimeZone,
    pub failure: Option<Diagnostic>,
}

pub(super) fn sessions(bot: &Bot, filter: Option<&str>, zone: Option<&TimeZone>) -> SessionsReport {
    let (mut entries, failure) = bot.entries();
    if let Some(filter) = filter {
        entries.retain(|entry| entry.matches(filter));
    }
    SessionsReport { entries, zone: zone.unwrap_or(&bot.local_zone).clone(), failure }
}

/// Hears of the bytes read and the bytes in all.
pub type Progress = Box<dyn Fn(u64, u64) + Send + Sync>;

pub struct UsageQuery {
    pub options: Options,
    pub progress: Progress,
}

pub struct UsageAnswer {
    pub report: UsageReport,
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn usage(
    bot: &Bot,
    query: &UsageQuery,
    cancel: &Cancel,
) -> Result<UsageAnswer, Cancelled> {
    let mut scan = scan(&bot.trace_folder, query.options.period, &query.progress, cancel);
    cancel.check()?;
    scan.add_captured(&bot.recorded);
    scan.diagnostics.extend_from_slice(&bot.capture_diagnostics);
    Ok(UsageAnswer { report: report(&scan, &query.options), diagnostics: scan.diagnostics })
}

pub struct VerifyReport {
    pub audit: Audit,
    /// Of the sessions whose rows could not be read.
    pub failures: Vec<Diagnostic>,
}

pub(super) fn verify(
    bot: &Bot,
    session: Option<&str>,
    what_if: &WhatIf,
    cancel: &Cancel,
) -> Result<VerifyReport, Failure> {
    let mut report = VerifyReport { audit: Audit::default(), failures: Vec::new() };
    let chosen = session.map(|name| find_session(bot, name)).transpose()?;
    if chosen.is_none() {
        report.audit.add_other_requests(&bot.recorded.other_requests);
    }
    for info in bot.sessions.iter() {
        let is_chosen =
            chosen.as_ref().is_none_or(|name| info.key == *name || info.handle() == name);
        if !is_chosen || bot.recorded.of_session(&info.key).next().is_none() {
            continue;
        }
        let session = bot.read_session(info);
        let inspector =
            Inspector::new(Projector::new(bot.snapshot(&session)), Arc::default(), what_if.clone());
        report.audit.add_session(&inspector, cancel)?;
        report.failures.extend(session.failure);
    }
    Ok(report)
}
