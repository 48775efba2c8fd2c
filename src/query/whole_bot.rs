//! Queries over every session.

use super::Failure;
use super::open::find_session;
use crate::analysis::Inspector;
use crate::analysis::audit::Audit;
use crate::analysis::stability::{SceneStability, stability};
use crate::analysis::usage::options::Options;
use crate::analysis::usage::{UsageReport, report};
use crate::bot::{Bot, Session};
use crate::model::{
    Cancel, Cancelled, Diagnostic, Fit, ModelCatalog, SessionEntry, UsageScan, is_catalog_id,
};
use crate::query::open::best_fits;
use crate::rebuild::{Projector, WhatIf};

use jiff::tz::TimeZone;
use rayon::prelude::*;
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
        entries = best_fits(entries, filter);
    }
    SessionsReport { entries, zone: zone.unwrap_or(&bot.local_zone).clone(), failure }
}

pub struct UsageQuery {
    pub options: Options,
    pub progress: crate::bot::Progress,
    /// Zhin's JSON has no place for costs.
    pub is_priced: bool,
}

pub struct UsageAnswer {
    pub report: UsageReport,
    pub pricing: crate::analysis::prices::Pricing,
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn usage(
    bot: &Bot,
    query: &UsageQuery,
    cancel: &Cancel,
) -> Result<UsageAnswer, Cancelled> {
    let mut scan = bot.usage(query.options.period, &query.progress, cancel);
    cancel.check()?;

    let mut options = query.options.clone();
    let has_catalog_ids = scan
        .turns
        .iter()
        .flat_map(|turn| &turn.calls)
        .any(|call| call.provider.as_deref().is_some_and(is_catalog_id));
    let snapshot = if has_catalog_ids {
        bot.with_store_read().snapshot(&Session::default())
    } else {
        bot.snapshot(&Session::default())
    };
    if query.is_priced {
        scan.turns
            .par_iter_mut()
            .for_each(|turn| crate::analysis::usage::add_costs(turn, &snapshot));
    }
    name_services(&mut scan, &snapshot.catalogs);
    // Zhin looks only at keys, so where one fits, its report stands.
    if let Some(name) =
        options.session().filter(|_| !scan.turns.iter().any(|turn| options.names_key_of(turn)))
    {
        options.named_keys = keys_named(bot, name);
    }
    Ok(UsageAnswer {
        report: report(&scan, &options),
        pricing: crate::analysis::prices::Pricing::of(&snapshot),
        diagnostics: scan.diagnostics,
    })
}

fn name_services(scan: &mut UsageScan, catalogs: &[ModelCatalog]) {
    for provider in scan
        .turns
        .iter_mut()
        .flat_map(|turn| &mut turn.calls)
        .filter_map(|call| call.provider.as_mut())
    {
        if let Some(label) = catalogs.iter().find_map(|catalog| catalog.label(provider)) {
            *provider = label.into();
        }
    }
}

fn keys_named(bot: &Bot, name: &str) -> Vec<String> {
    let mut entries = best_fits(bot.entries().0, name);
    entries.retain(|entry| {
        entry.fit(name) > Some(Fit::Part)
            || entry.info.handle() == name
            || entry.spellings.iter().any(|spelling| spelling.contains(name))
    });
    entries.into_iter().map(|entry| entry.info.key).collect()
}

pub struct VerifyReport {
    pub audit: Audit,
    pub stability: Vec<SceneStability>,
    /// Of the sessions whose rows could not be read.
    pub failures: Vec<Diagnostic>,
}

pub(super) fn verify(
    bot: &Bot,
    session: Option<&str>,
    what_if: &WhatIf,
    cancel: &Cancel,
) -> Result<VerifyReport, Failure> {
    let mut report =
        VerifyReport { audit: Audit::default(), stability: Vec::new(), failures: Vec::new() };
    let chosen = session.map(|name| find_session(bot, name)).transpose()?;
    if chosen.is_none() {
        report.stability = stability(&Projector::new(bot.snapshot(&Session::default())), cancel)?;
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
