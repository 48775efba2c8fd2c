//! The records where Zhin and `tap` write them: a SQL store, a trace folder and capture files.

use super::captures::CaptureFiles;
use super::compose;
use super::error::StoreError;
use super::file::{self, may_exist};
use super::records::{
    Captures, Changes, Reach, RecordFile, Records, SessionList, Stamp, StoreFailure,
};
use super::store::{Store, judgments, queries};
use super::traces::TraceFolder;
use crate::js;
use crate::model::{
    Cancel, Database, Diagnostic, Judgment, LoggedTurn, RecordIndex, RecordedTurn, Row,
    ScheduledRun, SessionDigest, SessionInfo, SessionSummary, StoredSession, StoredTurn,
    ToolCounts, UsagePeriod, UsageScan, count, millis,
};
use crate::recording::capture::Capture;
use crate::text::{Text, tr};
use crate::zhin::history::alias::scan;
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// Fewer rows are not worth a thread.
const ROWS_PER_BATCH: usize = 512;

/// Who named the database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NamedBy {
    Flag,
    Config,
    /// It is Zhin's default file.
    Nobody,
}

pub struct LocalRecords {
    pub store: Store,
    pub named_by: NamedBy,
    pub traces: TraceFolder,
    pub captures: CaptureFiles,
    pub schedule_audit: PathBuf,
    pub root: PathBuf,
}

impl LocalRecords {
    fn failure(&self, error: &StoreError) -> StoreFailure {
        let message = error.text(&self.store.place());
        match (error, self.named_by) {
            (StoreError::Missing, NamedBy::Nobody) => StoreFailure::Absent,
            // A bot that has never run has no file yet.
            (StoreError::Missing, NamedBy::Config) | (StoreError::Unsupported(_), _) => {
                StoreFailure::Unread(Diagnostic::warning(message))
            }
            _ => StoreFailure::Unread(Diagnostic::error(message)),
        }
    }
}

impl Records for LocalRecords {
    fn sessions(&self) -> Result<SessionList, StoreFailure> {
        let read =
            self.store.try_read(|sql| Ok((queries::sessions(sql)?, queries::catalogs(sql)?)));
        let ((sessions, catalogs), is_recovered) = read.map_err(|error| self.failure(&error))?;
        let warning = is_recovered.then(|| {
            Diagnostic::warning(tr!(
                "{path} has the journal of an unfinished write, as after a crash; this is a recovered private copy",
                "{path} 留有未完成写入的日志（可能发生过崩溃）；这里显示的是恢复后的私有副本",
                path = self.store.place()
            ))
        });
        Ok(SessionList { sessions, catalogs, warning })
    }

    fn digests(&self) -> Result<HashMap<String, SessionDigest>, Text> {
        self.store.read(queries::digests)
    }

    fn session(&self, info: &SessionInfo) -> Result<StoredSession, Text> {
        let mut session = self.store.read(|sql| queries::session(sql, info))?;
        find_ids(&mut session.rows);
        Ok(session)
    }

    fn sessions_since(&self, since: i64) -> Result<HashMap<String, StoredSession>, Text> {
        let mut sessions = self.store.read(|sql| queries::sessions_since(sql, since))?;
        sessions.par_iter_mut().for_each(|(_, session)| find_ids(&mut session.rows));
        Ok(sessions)
    }

    fn summaries(&self) -> Result<Vec<SessionSummary>, Text> {
        self.store.read(queries::all_summaries)
    }

    fn find_turns(&self, prefix: &str) -> Result<Vec<StoredTurn>, Text> {
        self.store.read(|sql| queries::find_turns(sql, prefix))
    }

    fn logged_turns(&self, since: i64) -> Result<Vec<LoggedTurn>, Text> {
        self.store.read(|sql| queries::logged_turns(sql, since))
    }

    fn judgments(&self, since: i64) -> Result<Vec<Judgment>, Text> {
        self.store.read(|sql| judgments::judgments(sql, since))
    }

    fn scheduled_runs(&self) -> Result<Vec<ScheduledRun>, Text> {
        let bytes = file::read(&self.schedule_audit, file::TEXT_LIMIT)?.unwrap_or_default();
        let run = |line: &str| {
            let entry = js::parse(line).ok()?;
            Some(ScheduledRun {
                at: millis(&entry["timestamp"])?,
                input: count(&entry["tokenUsage"]["input"])?,
            })
        };
        Ok(file::utf8(&bytes).lines().filter_map(run).collect())
    }

    fn tool_counts(&self) -> Result<ToolCounts, Text> {
        self.store.read(queries::tool_counts)
    }

    fn traces(&self, reach: Reach) -> Arc<RecordIndex> {
        self.traces.read(reach)
    }

    fn captures(&self, reach: Reach) -> Arc<Captures> {
        self.captures.read(reach)
    }

    fn trace_files(&self) -> Vec<RecordFile<Arc<RecordedTurn>>> {
        self.traces.files()
    }

    fn capture_files(&self) -> Vec<RecordFile<Arc<Capture>>> {
        self.captures.files()
    }

    fn usage(
        &self,
        period: UsagePeriod,
        progress: &(dyn Fn(u64, u64) + Sync),
        cancel: &Cancel,
    ) -> UsageScan {
        super::usage::scan(&self.traces.path, period, progress, cancel)
    }

    fn absence(&self) -> Option<Text> {
        if !self.traces.is_empty() || !self.captures.is_empty() {
            return None;
        }
        let has_no_file = self.store.file().is_some_and(|path| !may_exist(path));
        if let Some(way) = has_no_file.then(|| compose::way_to_volumes(&self.root)).flatten() {
            return Some(tr!(
                "no records found here; {way}",
                "这里没有找到任何记录；{way}",
                way = way
            ));
        }
        match &self.store.database {
            Database::Sqlite(path) if has_no_file => Some(tr!(
                "no records found: no database at {path}, and no traces in {folder}. If the bot keeps them elsewhere, as in a container's volumes, name them with --db and --dir",
                "没有找到任何记录：{path} 处没有数据库，{folder} 中也没有轨迹。如果机器人把它们存在别处（例如容器的卷里），请用 --db 和 --dir 指定",
                path = path,
                folder = self.traces.path
            )),
            Database::Unreadable(_) => Some(tr!(
                "no records found: no traces in {folder}. If the bot keeps them elsewhere, name them with --dir",
                "没有找到任何记录：{folder} 中没有轨迹。如果机器人把它们存在别处，请用 --dir 指定",
                folder = self.traces.path
            )),
            _ => None,
        }
    }

    fn changes(&self) -> Changes {
        Changes {
            store_file: self.store.file().map(Into::into),
            store_signal: self.store.signal(),
            recordings: self.captures.path.iter().chain([&self.traces.path]).cloned().collect(),
        }
    }

    fn stamp(&self) -> Option<Stamp> {
        self.store.read(queries::stamp).ok().map(Stamp)
    }
}

fn find_ids(rows: &mut [Row]) {
    rows.par_iter_mut().with_min_len(ROWS_PER_BATCH).for_each(|row| row.ids = scan(&row.payload));
}
