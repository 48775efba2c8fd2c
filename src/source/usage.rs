//! The traces as `zhin usage report` counts them: other files, other fields required, and no BOM.

use super::file::{FileStamp, names_in};
use super::flaw::Flaw;
use super::indexed::{Indexable, IndexedFile, LineText, Packing};
use super::trace_record::{CallFigures, LINE_LIMIT, Raw, TraceRecord, number, text};
use crate::js::{self, parse_raw};
use crate::model::{Cancel, Cost, Diagnostic, UsageCall, UsagePeriod, UsageScan, UsageTurn, items};
use crate::text::shown;
use rayon::prelude::*;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

const DAY_MS: f64 = 86_400_000.0;
const DEEPEST_SUB_AGENT: usize = 8;
const NUDGE: &str = "last_iteration_nudge";
const OVER_BUDGET: &str = "budget_exceeded";

/// Once cancelled, it reads no further.
pub fn scan(
    folder: &Path,
    period: UsagePeriod,
    progress: &(dyn Fn(u64, u64) + Sync),
    cancel: &Cancel,
) -> UsageScan {
    let mut scan = UsageScan { folder: shown(folder), ..UsageScan::default() };
    let names = names_in(folder).unwrap_or_else(|error| {
        scan.diagnostics.push(Diagnostic::error(error.text()));
        Vec::new()
    });
    let names = choose_files(&mut scan, names, period);
    let paths: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
    let total = paths.iter().filter_map(|path| Some(FileStamp::of(path)?.length)).sum();
    let done = AtomicU64::new(0);
    let pace = |bytes: u64| {
        progress(done.fetch_add(bytes, Ordering::Relaxed), total);
        cancel.check().is_ok()
    };
    let files: Vec<IndexedFile<UsageTurn>> =
        paths.into_par_iter().map(|path| IndexedFile::read(path, &pace)).collect();
    add_files(&mut scan, files);
    scan
}

/// Counts the files, and keeps the names of those that may hold the period.
pub(super) fn choose_files(
    scan: &mut UsageScan,
    mut names: Vec<String>,
    period: UsagePeriod,
) -> Vec<String> {
    names.retain(|name| name.ends_with(".jsonl"));
    scan.files = names.len();
    scan.first_day = names.iter().find_map(|name| name.get(..10)?.parse().ok());
    names.retain(|name| may_hold(name, period));
    names
}

pub(super) fn add_files(scan: &mut UsageScan, files: Vec<IndexedFile<UsageTurn>>) {
    for file in files {
        scan.diagnostics.extend(file.diagnostics(Path::new("")));
        scan.lines += file.lines.len();
        scan.malformed_lines += file.lines.iter().filter(|line| line.is_skipped()).count();
        scan.turns.extend(file.lines.into_iter().flat_map(|line| line.records));
    }
}

fn may_hold(name: &str, period: UsagePeriod) -> bool {
    let day =
        name.get(..10).and_then(|day| format!("{day}T00:00Z").parse::<jiff::Timestamp>().ok());
    let Some(day) = day.map(|day| day.as_millisecond() as f64) else { return true };
    day + 2.0 * DAY_MS > period.since && period.until.is_none_or(|until| day - DAY_MS < until)
}

impl Indexable for UsageTurn {
    const LINE_LIMIT: usize = LINE_LIMIT;

    fn packing(_: &Path) -> Packing {
        Packing::Lines
    }

    fn parse(line: &LineText) -> Result<(Vec<Self>, Option<Flaw>), Flaw> {
        if line.has_bom {
            return Err(Flaw::Bom);
        }
        let mut record =
            js::read(line.json, TraceRecord::read).map_err(|error| line.flaw(&error))?;
        let calls: Vec<UsageCall> = record.figures.iter().filter_map(call_of).collect();
        let was_nudged =
            items(&holding(record.timeline, NUDGE)).iter().any(|entry| entry["kind"] == NUDGE);
        let turn = Self {
            session_key: text(record.session_key).ok_or(Flaw::Lacks("session_key"))?,
            started_at: number(record.started_at).ok_or(Flaw::Lacks("started_at"))?,
            id: text(record.turn_id),
            origin_json: record.origin.unwrap_or_default().into(),
            principal_json: record.principal.unwrap_or_default().into(),
            uncounted_calls: record.figures.len() - calls.len(),
            calls,
            segments: record.segments.take(),
            reached_limit: was_nudged
                || holding(record.termination, OVER_BUDGET)["status"] == OVER_BUDGET,
            nested_calls: nested_calls(&record, 0),
            is_captured: false,
        };
        Ok((vec![turn], record.quoted_figure()))
    }
}

/// A value that lacks the word need not be parsed.
fn holding(raw: Raw, word: &str) -> Value {
    parse_raw(raw.filter(|raw| raw.contains(word)))
}

/// `None` for a call with no input figure.
fn call_of(figures: &CallFigures) -> Option<UsageCall> {
    Some(UsageCall {
        input: number(figures.input)?,
        output: number(figures.output).unwrap_or(0.0),
        cached: number(figures.cached),
        written: number(figures.written),
        cost: Cost::default(),
        receipt: None,
        provider: text(figures.provider),
        model: text(figures.model),
    })
}

fn nested_calls(record: &TraceRecord, depth: usize) -> Vec<UsageCall> {
    let mut calls = Vec::new();
    if depth < DEEPEST_SUB_AGENT {
        for nested in &record.subagents {
            calls.extend(nested.figures.iter().filter_map(call_of));
            calls.extend(nested_calls(nested, depth + 1));
        }
    }
    calls
}
