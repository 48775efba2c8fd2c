//! An export as a source of records.

use super::Export;
use super::format::{CAPTURES, Notice, TRACES};
use crate::model::{
    Cancel, Judgment, LoggedTurn, ModelCatalog, RecordIndex, RecordedTurn, Role, Row, ScheduledRun,
    SessionDigest, SessionInfo, SessionSummary, StoredSession, StoredTurn, ToolCounts, UsagePeriod,
    UsageScan,
};
use crate::recording::capture::Capture;
use crate::source::indexed::{FileSet, Indexable, IndexedFile};
use crate::source::records::{Captures, Reach, RecordFile, Records, SessionList, StoreFailure};
use crate::source::store::queries::speaker_of;
use crate::source::usage;
use crate::text::{Text, shown, tr};
use crate::zhin::history::covered::EVENTS_LABEL;
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

/// Some files, and what they hold.
pub type Indexed<Record, Index> = (FileSet<Record>, Arc<Index>);

impl Export {
    fn files_in<T: Indexable>(&self, folder: &str) -> Vec<IndexedFile<T>> {
        let files = self.recordings.par_iter().filter(|(name, _)| name.starts_with(folder));
        files.map(|(name, text)| IndexedFile::held(name.into(), text.clone())).collect()
    }

    fn indexed_traces(&self) -> &Indexed<Arc<RecordedTurn>, RecordIndex> {
        self.traces.get_or_init(|| {
            let files = FileSet::from(self.files_in(TRACES));
            let mut diagnostics = files.diagnostics(Path::new(""));
            diagnostics.extend(self.tables.notices.iter().map(Notice::diagnostic));
            let index = RecordIndex::new(files.records(), diagnostics);
            (files, Arc::new(index))
        })
    }

    fn indexed_captures(&self) -> &Indexed<Arc<Capture>, Captures> {
        self.captures.get_or_init(|| {
            let files = FileSet::from(self.files_in(CAPTURES));
            let diagnostics = files.diagnostics(Path::new(""));
            let captures = Captures { requests: files.records(), diagnostics, is_partial: false };
            (files, Arc::new(captures))
        })
    }
}

impl Records for Export {
    fn sessions(&self) -> Result<SessionList, StoreFailure> {
        if let Some(failure) = &self.tables.failure {
            return Err(StoreFailure::Unread(failure.diagnostic()));
        }
        if !self.tables.has_store {
            return Err(StoreFailure::Absent);
        }
        let catalog =
            |graph: &serde_json::Value| ModelCatalog { id: String::new(), graph: graph.clone() };
        Ok(SessionList {
            sessions: self.sessions.iter().map(|session| session.info.clone()).collect(),
            catalogs: self.tables.catalogs.iter().map(catalog).collect(),
            warning: None,
        })
    }

    fn digests(&self) -> Result<HashMap<String, SessionDigest>, Text> {
        let digest = |session: &StoredSession| {
            let is_said =
                |row: &&Row| row.role == Role::User && !row.payload.contains(EVENTS_LABEL);
            let newest = session.rows.iter().rfind(is_said);
            let speaker = newest.and_then(|row| speaker_of(&row.payload, &row.extra));
            (session.info.handle().into(), SessionDigest { rows: session.rows.len(), speaker })
        };
        Ok(self.sessions.iter().map(digest).collect())
    }

    fn session(&self, info: &SessionInfo) -> Result<StoredSession, Text> {
        let found = self.sessions.iter().find(|session| session.info.handle() == info.handle());
        Ok(found
            .cloned()
            .unwrap_or_else(|| StoredSession { info: info.clone(), ..StoredSession::default() }))
    }

    fn sessions_since(&self, since: i64) -> Result<HashMap<String, StoredSession>, Text> {
        let is_recent =
            |session: &&StoredSession| session.rows.iter().any(|row| row.timestamp >= since);
        let recent = self.sessions.iter().filter(is_recent);
        Ok(recent.map(|session| (session.info.handle().into(), session.clone())).collect())
    }

    fn summaries(&self) -> Result<Vec<SessionSummary>, Text> {
        let mut all = Vec::new();
        for session in &self.sessions {
            all.extend(session.summaries.iter().map(|summary| SessionSummary {
                session_id: session.info.handle().into(),
                text: summary.text.clone(),
                created_at: summary.created_at,
            }));
        }
        Ok(all)
    }

    fn find_turns(&self, prefix: &str) -> Result<Vec<StoredTurn>, Text> {
        let named_row: Option<i64> = prefix.strip_prefix("row:").and_then(|id| id.parse().ok());
        let id_of = |row: &Row| match named_row {
            Some(id) => (row.id == id).then(|| prefix.to_owned()),
            None => row
                .ids
                .turn_id
                .clone()
                .filter(|id| row.role == Role::User && id.starts_with(prefix)),
        };
        let mut turns = Vec::new();
        for session in &self.sessions {
            let ids = session.rows.iter().filter_map(id_of);
            turns.extend(ids.map(|id| StoredTurn { id, session_id: session.info.handle().into() }));
        }
        Ok(turns)
    }

    fn logged_turns(&self, since: i64) -> Result<Vec<LoggedTurn>, Text> {
        Ok(self
            .tables
            .logged_turns
            .iter()
            .filter(|turn| turn.started_at >= since)
            .cloned()
            .collect())
    }

    fn judgments(&self, since: i64) -> Result<Vec<Judgment>, Text> {
        let mut all = Vec::new();
        for judged in &self.tables.judged_chats {
            let chat = Arc::new(judged.chat.clone());
            for (at, calls) in judged.judgments.iter().filter(|(at, _)| *at >= since) {
                all.push(Judgment { at: *at, chat: chat.clone(), calls: calls.clone() });
            }
        }
        all.sort_by_key(|judgment| judgment.at);
        Ok(all)
    }

    fn scheduled_runs(&self) -> Result<Vec<ScheduledRun>, Text> {
        Ok(self.tables.scheduled_runs.clone())
    }

    fn tool_counts(&self) -> Result<ToolCounts, Text> {
        let unknown =
            || tr!("the bot's tool calls were not all known", "机器人的工具调用并非全部已知");
        self.tables.tool_counts.clone().ok_or_else(unknown)
    }

    fn traces(&self, _: Reach) -> Arc<RecordIndex> {
        self.indexed_traces().1.clone()
    }

    fn captures(&self, _: Reach) -> Arc<Captures> {
        self.indexed_captures().1.clone()
    }

    fn trace_files(&self) -> Vec<RecordFile<Arc<RecordedTurn>>> {
        self.indexed_traces().0.files()
    }

    fn capture_files(&self) -> Vec<RecordFile<Arc<Capture>>> {
        self.indexed_captures().0.files()
    }

    fn lenders(&self) -> &[Arc<RecordedTurn>] {
        &self.lenders
    }

    fn usage(&self, period: UsagePeriod, _: &(dyn Fn(u64, u64) + Sync), _: &Cancel) -> UsageScan {
        let mut scan = UsageScan { folder: shown(&self.workspace.root), ..UsageScan::default() };
        let names = self.recordings.keys().filter_map(|name| name.strip_prefix(TRACES));
        let names = usage::choose_files(&mut scan, names.map(Into::into).collect(), period);
        let read = |name: String| {
            let entry = format!("{TRACES}{name}");
            let text = self.recordings[&entry].clone();
            IndexedFile::held(entry.into(), text)
        };
        usage::add_files(&mut scan, names.into_par_iter().map(read).collect());
        scan
    }

    fn absence(&self) -> Option<Text> {
        let is_empty = self.sessions.is_empty()
            && self.recordings.is_empty()
            && self.tables.logged_turns.is_empty();
        is_empty.then(|| tr!("the export holds no records", "导出文件中没有任何记录"))
    }
}
