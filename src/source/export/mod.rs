//! An export: a bot's records and files in one zip, which someone else may have made.

mod archive;
mod files;
pub mod format;
mod records;

use super::error::{FileError, MIB};
use super::{file, prices};
use crate::model::{
    Attempt, CapturePlace, Deferred, LoggedCall, PriceFile, RecordIndex, RecordedCall,
    RecordedTurn, Role, Row, Scene, SessionInfo, StoredSession, Workspace,
};
use crate::recording::capture::{Capture, HttpRecord};
use crate::source::records::Captures;
use crate::text::{Text, text, tr};
use crate::zhin::history::alias::scan;
pub use archive::is_export;
use archive::{damaged, parse};
use format::{
    ExportedLender, Files, LENDERS, LentCapture, MANIFEST, Manifest, SESSIONS, SIZE_LIMIT, TABLES,
    Tables, WORKSPACE,
};
use jiff::tz::{Offset, TimeZone};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// A JSON value takes many times its text in memory.
const DOCUMENT_LIMIT: usize = 32 * MIB;
const TABLES_LIMIT: usize = 256 * MIB;
const MOST_LENDERS: usize = 64;
/// The range of a JavaScript date.
const LATEST_TIME: u64 = 8_640_000_000_000_000;
/// In the year 9000.
const LATEST_CLOCK: i64 = 222_000_000_000_000;

/// An open export, held in memory.
pub struct Export {
    pub manifest: Manifest,
    pub workspace: Workspace,
    pub zone: TimeZone,
    pub price_file: Option<Arc<PriceFile>>,
    /// Newest first.
    sessions: Vec<StoredSession>,
    tables: Tables,
    lenders: Vec<Arc<RecordedTurn>>,
    /// The text of each file of traces or captures, by its entry's name.
    recordings: BTreeMap<String, Arc<String>>,
    traces: OnceLock<records::Indexed<Arc<RecordedTurn>, RecordIndex>>,
    captures: OnceLock<records::Indexed<Arc<Capture>, Captures>>,
}

impl Export {
    /// `path` may be a pipe, or `-` for standard input.
    pub fn open(path: &Path) -> Result<Self, Text> {
        let bytes = if path == Path::new("-") {
            file::read_all(std::io::stdin(), path, SIZE_LIMIT)?
        } else {
            let opened = std::fs::File::open(path).map_err(FileError::unreadable(path))?;
            if opened.metadata().is_ok_and(|metadata| metadata.len() > SIZE_LIMIT as u64) {
                return Err(FileError::TooLarge { path: path.into(), limit: SIZE_LIMIT }.into());
            }
            file::read_all(opened, path, SIZE_LIMIT)?
        };
        Self::of(&bytes, path).map_err(|cause| text!("{path}: {cause}", path = path, cause = cause))
    }

    pub fn of(bytes: &[u8], path: &Path) -> Result<Self, Text> {
        let (manifest, mut entries) = archive::unpack(bytes)?;
        let mut files: Files = parse(WORKSPACE, &entries.take(WORKSPACE, DOCUMENT_LIMIT)?)?;
        let tables: Tables = parse(TABLES, &entries.take(TABLES, TABLES_LIMIT)?)?;
        let lenders: Vec<ExportedLender> = parse(LENDERS, &entries.take(LENDERS, DOCUMENT_LIMIT)?)?;
        let lines = entries.take(SESSIONS, SIZE_LIMIT)?;
        let sessions: Vec<StoredSession> =
            lines.par_lines().map(session).collect::<Result<_, _>>()?;

        let mut times = [manifest.made_at, manifest.clock]
            .into_iter()
            .chain(manifest.since)
            .chain(manifest.until);
        let zone =
            zone(&manifest.zone).filter(|_| times.all(|time| (0..LATEST_CLOCK).contains(&time)));
        let zone = zone.ok_or_else(|| out_of_range(MANIFEST))?;
        if !are_in_range(&tables) {
            return Err(out_of_range(TABLES));
        }
        if lenders.len() > MOST_LENDERS || !lenders.iter().all(|lender| is_time(lender.started_at))
        {
            return Err(out_of_range(LENDERS));
        }
        let price_file =
            files.prices.take().map(|file| prices::from_text(&file.text, Path::new(&file.path)));
        Ok(Self {
            price_file: price_file.transpose()?.map(Arc::new),
            workspace: files::workspace(files, path)?,
            lenders: lenders.into_iter().filter_map(lender).map(Arc::new).collect(),
            recordings: entries.0.into_iter().map(|(name, text)| (name, Arc::new(text))).collect(),
            traces: OnceLock::new(),
            captures: OnceLock::new(),
            manifest,
            zone,
            sessions,
            tables,
        })
    }

    /// Why a period's figures are too low, if it reaches beyond the one that was exported.
    pub fn lacks(&self, since: i64, until: i64) -> Option<Text> {
        let is_earlier = self.manifest.since.is_some_and(|first| since < first);
        let is_later = self.manifest.until.is_some_and(|end| until > end);
        (is_earlier || is_later).then(|| {
            tr!("the export holds only a part of this period", "导出文件只包含这段时间的一部分")
        })
    }
}

fn zone(name: &str) -> Option<TimeZone> {
    match name.parse() {
        Ok(seconds) => Offset::from_seconds(seconds).ok().map(TimeZone::fixed),
        Err(_) => TimeZone::get(name).ok(),
    }
}

fn out_of_range(entry: &str) -> Text {
    damaged(entry, tr!("a time, a zone or a count is out of range", "时间、时区或计数超出范围"))
}

fn is_time(time: i64) -> bool {
    time.unsigned_abs() <= LATEST_TIME
}

fn has_sound_times(info: &SessionInfo) -> bool {
    is_time(info.created_at) && is_time(info.updated_at)
}

/// The other sources cap their figures, so that no sum of them overflows.
fn are_in_range(tables: &Tables) -> bool {
    let is_count = |count: usize| u32::try_from(count).is_ok();
    let is_sound = |call: &LoggedCall| {
        let usage = call.receipt.as_ref().and_then(|receipt| receipt.usage);
        let counts = call.count.into_iter().chain(usage.map(|usage| usage.count));
        let mut figures =
            counts.flat_map(|count| [Some(count.input), count.cached, count.written, count.output]);
        call.ended_at.is_none_or(is_time) && figures.all(|figure| figure.is_none_or(is_count))
    };
    let mut judgments = tables.judged_chats.iter().flat_map(|chat| &chat.judgments);
    let mut tool_counts = tables
        .tool_counts
        .iter()
        .flat_map(|counts| counts.by_name.values().chain([&counts.model_calls]));
    tables.logged_turns.iter().all(|turn| {
        is_time(turn.started_at) && is_time(turn.ended_at) && turn.calls.iter().all(is_sound)
    }) && judgments.all(|(at, calls)| is_time(*at) && calls.iter().all(is_sound))
        && tables.scheduled_runs.iter().all(|run| is_time(run.at) && is_count(run.input))
        && tool_counts.all(|&count| is_count(count))
}

fn session(line: &str) -> Result<StoredSession, Text> {
    let format::ExportedSession { info, rows, mut summaries } = parse(SESSIONS, line)?;
    let row = |row: format::ExportedRow| Row {
        ids: scan(&row.payload),
        id: row.id,
        parent: row.parent,
        role: Role::parse(&row.role),
        payload: row.payload.into(),
        extra: row.extra,
        timestamp: row.timestamp,
    };
    let mut rows: Vec<Row> = rows.into_iter().map(row).collect();
    rows.sort_by_key(|row| row.id);
    summaries.sort_by_key(|summary| summary.created_at);
    let mut times = rows
        .iter()
        .map(|row| row.timestamp)
        .chain(summaries.iter().map(|summary| summary.created_at));
    if !has_sound_times(&info) || !times.all(is_time) {
        return Err(out_of_range(SESSIONS));
    }
    Ok(StoredSession { info, rows, summaries })
}

fn lender(lender: ExportedLender) -> Option<RecordedTurn> {
    let mut calls = vec![RecordedCall::default(); lender.call.into()];
    let call = calls.last_mut()?;
    call.model = lender.model;
    call.service = lender.service;
    call.attempts.extend(match (lender.body, &lender.capture) {
        (Some(body), Some(capture)) => captured_attempt(&body, capture, lender.started_at),
        (Some(body), None) => {
            Some(Attempt { body: Deferred::held(body), sent_at: lender.started_at, exchange: None })
        }
        (None, _) => None,
    });
    Some(RecordedTurn {
        id: lender.turn_id,
        scene: Scene::parse(&lender.scene)?,
        layout: lender.layout,
        started_at: lender.started_at,
        ended_at: lender.started_at,
        context_budget: lender.context_budget.map(Deferred::held),
        calls,
        ..RecordedTurn::default()
    })
}

fn captured_attempt(body: &str, capture: &LentCapture, sent_at: i64) -> Option<Attempt> {
    let capture = Capture::of(HttpRecord {
        sent_at,
        place: CapturePlace { file: capture.file.as_str().into(), line: capture.line },
        upstream: None,
        path: &capture.path,
        body: Some((body, Deferred::held(crate::js::quote(body)))),
        status: None,
        response: "",
        is_redacted: false,
    });
    let Capture::Call(call) = capture? else { return None };
    Some(call.attempt)
}
