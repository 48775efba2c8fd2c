//! One bot at one moment.

use super::naming::{session_entry, tell_apart};
use super::store_state::StoreState;
use crate::model::{
    Cancel, Diagnostic, Judgment, LoggedTurn, ModelCatalog, RecordIndex, ScheduledRun,
    SessionDigest, SessionEntry, SessionInfo, SessionStatus, Snapshot, StoredSession, StoredTurn,
    ToolCounts, UsagePeriod, UsageScan, Workspace, sha256,
};
use crate::recording::link::UNPLACED_KEY;
use crate::source::export::Export;
use crate::source::records::{Captures, Records, Stamp};
use crate::text::Text;
use jiff::tz::TimeZone;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The files and the index of recordings are in memory; a session's rows are read on demand.
/// It never changes, so any thread may hold a clone.
#[derive(Clone)]
pub struct Bot {
    pub workspace: Arc<Workspace>,
    /// The traces and the captures, joined.
    pub recorded: Arc<RecordIndex>,
    pub records: Arc<dyn Records>,
    pub(super) stored: Arc<StoreState>,
    /// Those of the store, then those that only recordings know; each newest first.
    pub sessions: Arc<Vec<SessionInfo>>,
    pub(super) captures: Arc<Captures>,
    pub price_file: Option<Arc<crate::model::PriceFile>>,
    /// Where all of it came from, if not from this machine.
    pub export: Option<Arc<Export>>,
    pub local_zone: TimeZone,
    pub now: i64,
}

/// One session's rows; none if the store has none, or if they could not be read.
#[derive(Clone, Default)]
pub struct Session {
    pub rows: Arc<StoredSession>,
    pub failure: Option<Diagnostic>,
}

impl Bot {
    /// The same bot with its store read again, which may take as long as a server's timeout.
    pub fn with_store_read(&self) -> Self {
        let links_captures = !self.captures.requests.is_empty() && !self.captures.is_partial;
        let stored = self
            .stored
            .read_again(&*self.records, links_captures.then_some(&self.workspace.config));
        Self {
            sessions: all_sessions(&stored, &self.recorded),
            stored: Arc::new(stored),
            ..self.clone()
        }
    }

    /// By session id, else by key; of a key's epochs, the active one. `None` is the latest.
    pub fn choose(&self, name: Option<&str>) -> Option<&SessionInfo> {
        if name.is_some()
            && let Some(by_id) = self.sessions.iter().find(|info| info.id.as_deref() == name)
        {
            return Some(by_id);
        }
        let epochs = self.sessions.iter().filter(|info| name.is_none_or(|key| info.key == key));
        epochs.min_by_key(|info| info.status != SessionStatus::Active)
    }

    pub fn session(&self, name: Option<&str>) -> Session {
        self.choose(name).map(|info| self.read_session(info)).unwrap_or_default()
    }

    pub fn read_session(&self, info: &SessionInfo) -> Session {
        let without_rows =
            Arc::new(StoredSession { info: info.clone(), ..StoredSession::default() });
        if info.id.is_none() || !self.stored.is_readable() {
            return Session { rows: without_rows, failure: None };
        }
        match self.records.session(info) {
            Ok(rows) => Session { rows: Arc::new(rows), failure: None },
            Err(error) => Session { rows: without_rows, failure: Some(Diagnostic::error(error)) },
        }
    }

    pub fn snapshot(&self, session: &Session) -> Snapshot {
        let mut store_diagnostics = self.stored.diagnostics();
        store_diagnostics.extend(session.failure.clone());
        Snapshot {
            workspace: self.workspace.clone(),
            sessions: self.sessions.clone(),
            session: session.rows.clone(),
            recorded: self.recorded.clone(),
            catalogs: self.catalogs(),
            local_zone: self.local_zone.clone(),
            now: self.now,
            price_file: self.price_file.clone(),
            store_diagnostics,
        }
    }

    /// The one that is keyed by this folder's path comes first. A moved copy has none such.
    pub fn catalogs(&self) -> Arc<[ModelCatalog]> {
        let catalogs = &self.stored.catalogs;
        if catalogs.len() < 2 {
            return catalogs.clone();
        }
        let own_id =
            sha256(&serde_json::json!([self.workspace.root.to_string_lossy()]).to_string());
        let mut sorted = catalogs.to_vec();
        sorted.sort_by_key(|catalog| catalog.id != own_id);
        sorted.into()
    }

    /// The key of the session that spoke last, counting a turn that is still running.
    pub fn latest_key(&self) -> Option<&str> {
        let stored = self.choose(None)?;
        let recorded =
            self.recorded.turns.last().filter(|turn| turn.started_at > stored.updated_at);
        Some(recorded.map_or(&stored.key, |turn| &turn.session_key))
    }

    /// When any session was last written, or any turn recorded.
    pub fn last_active(&self) -> Option<i64> {
        let recorded = self.recorded.turns.last().map(|turn| turn.started_at);
        self.sessions.iter().map(|info| info.updated_at).chain(recorded).max()
    }

    /// When the oldest session or recording began.
    pub fn first_active(&self) -> Option<i64> {
        let recorded = self.recorded.turns.first().map(|turn| turn.started_at);
        let created = self.sessions.iter().map(|info| info.created_at);
        created.filter(|&time| time > 0).chain(recorded).min()
    }

    /// For a report on the whole bot.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.snapshot(&Session::default()).diagnostics().chain(self.absence()).cloned().collect()
    }

    /// Where records were looked for and what to pass, if there is none of any kind.
    pub fn absence(&self) -> Option<&Diagnostic> {
        self.stored.absence.as_ref()
    }

    pub fn is_store_readable(&self) -> bool {
        self.stored.is_readable()
    }

    /// `None` also for a bot that simply has no store.
    pub fn store_failure(&self) -> Option<Diagnostic> {
        self.stored.failure()
    }

    /// Asks the store for a few figures that change when a turn is saved.
    pub fn store_stamp(&self) -> Option<Stamp> {
        self.records.stamp()
    }

    /// The stored turns whose id starts with `prefix`, or the one that `row:<id>` names.
    pub fn find_turns(&self, prefix: &str) -> Result<Vec<StoredTurn>, Text> {
        if self.is_store_readable() { self.records.find_turns(prefix) } else { Ok(Vec::new()) }
    }

    pub fn judgments(&self, since: i64) -> Result<Vec<Judgment>, Text> {
        if self.is_store_readable() { self.records.judgments(since) } else { Ok(Vec::new()) }
    }

    pub fn scheduled_runs(&self) -> Result<Vec<ScheduledRun>, Text> {
        self.records.scheduled_runs()
    }

    pub fn logged_turns(&self, since: i64) -> Result<Vec<LoggedTurn>, Text> {
        if self.is_store_readable() { self.records.logged_turns(since) } else { Ok(Vec::new()) }
    }

    /// The traces as `zhin usage report` counts them, and the turns that only captures know.
    pub fn usage(
        &self,
        period: UsagePeriod,
        progress: &(dyn Fn(u64, u64) + Sync),
        cancel: &Cancel,
    ) -> UsageScan {
        let mut scan = self.records.usage(period, progress, cancel);
        scan.add_captured(&self.recorded);
        scan.diagnostics.extend_from_slice(&self.captures.diagnostics);
        scan
    }

    /// `None` if some chat's calls are not known.
    pub fn tool_counts(&self) -> Option<ToolCounts> {
        // An export has the whole bot's, whichever chats it holds.
        if self.export.is_some() {
            return self.records.tool_counts().ok();
        }
        let mut counts = if self.stored.is_readable() {
            self.records.tool_counts().ok()?
        } else {
            ToolCounts::default()
        };
        let is_unread = |info: &&SessionInfo| {
            (info.id.is_none() || !self.stored.is_readable()) && info.key != UNPLACED_KEY
        };
        for record in self
            .sessions
            .iter()
            .filter(is_unread)
            .flat_map(|info| self.recorded.of_session(&info.key))
        {
            counts.model_calls += record.calls.len();
            // A turn of one call ended without calling a tool.
            let names = if record.calls.len() > 1 {
                record.tools_called()?
            } else {
                record.tools_called().unwrap_or_default()
            };
            for name in names {
                counts.add(&name);
            }
        }
        Some(counts)
    }

    /// Every session with its name and size, and why the rows could not be counted if they could not.
    pub fn entries(&self) -> (Vec<SessionEntry>, Option<Diagnostic>) {
        let mut digests = HashMap::new();
        let mut failure = None;
        if self.stored.is_readable() {
            match self.records.digests() {
                Ok(read) => digests = read,
                Err(error) => failure = Some(Diagnostic::error(error)),
            }
        }
        let none = SessionDigest::default();
        let entry = |info: &SessionInfo| {
            session_entry(
                info,
                digests.get(info.handle()).unwrap_or(&none),
                &self.recorded,
                &self.workspace.config,
            )
        };
        let mut entries: Vec<SessionEntry> = self.sessions.iter().map(entry).collect();
        tell_apart(&mut entries);
        (entries, failure)
    }

    /// The sessions, then the chats that only the usage tables know, such as a group in which the
    /// judge never let the bot speak. A table that cannot be read is reported where it is summed.
    pub fn billed_entries(&self, since: i64) -> Vec<SessionEntry> {
        let chat_of = |entry: &SessionEntry| {
            let id = entry.scene_id.as_ref().unwrap_or(&entry.info.key);
            (id.clone(), entry.scene.is_shared())
        };
        let (mut entries, _) = self.entries();
        let with_session: HashSet<(String, bool)> = entries.iter().map(chat_of).collect();
        let mut seen: HashSet<&str> = self.sessions.iter().map(|info| info.key.as_str()).collect();
        let logged = self.logged_turns(since).unwrap_or_default();
        let judgments = self.judgments(since).unwrap_or_default();
        let of_turns = logged.iter().map(|turn| &turn.session);
        for info in of_turns.chain(judgments.iter().map(|judgment| &*judgment.chat)) {
            if !seen.insert(&info.key) {
                continue;
            }
            let config = &self.workspace.config;
            let entry = session_entry(info, &SessionDigest::default(), &self.recorded, config);
            if !with_session.contains(&chat_of(&entry)) {
                entries.push(entry);
            }
        }
        entries
    }
}

pub(super) fn all_sessions(stored: &StoreState, recorded: &RecordIndex) -> Arc<Vec<SessionInfo>> {
    let mut sessions = stored.sessions.clone();
    let mut keys: HashSet<&str> = stored.sessions.iter().map(|info| info.key.as_str()).collect();
    for turn in recorded.turns.iter().rev() {
        if keys.insert(&turn.session_key) {
            let key = turn.session_key.clone();
            sessions.push(SessionInfo {
                key,
                status: SessionStatus::Unstored,
                updated_at: turn.ended_at,
                ..SessionInfo::default()
            });
        }
    }
    Arc::new(sessions)
}
