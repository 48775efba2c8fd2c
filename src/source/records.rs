//! The one interface through which a bot's records come, wherever they are kept.

use crate::model::{
    Cancel, Deferred, Diagnostic, Judgment, LoggedTurn, ModelCatalog, RecordIndex, RecordedTurn,
    ScheduledRun, SessionDigest, SessionInfo, SessionSummary, StoredSession, StoredTurn,
    ToolCounts, UsagePeriod, UsageScan,
};
use crate::recording::capture::Capture;
use crate::text::Text;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// Sessions, rows, recordings and changes. Each call reads anew, and may take as long as a server's
/// timeout. An error is a whole message, which names its place.
pub trait Records: Send + Sync {
    fn sessions(&self) -> Result<SessionList, StoreFailure>;

    /// The size and last speaker of each session, by its id.
    fn digests(&self) -> Result<HashMap<String, SessionDigest>, Text>;

    /// The session's own row is read again with its messages, so that its leaf is among them.
    fn session(&self, info: &SessionInfo) -> Result<StoredSession, Text>;

    /// Each session that has a row from `since` on, whole, by its id.
    fn sessions_since(&self, since: i64) -> Result<HashMap<String, StoredSession>, Text>;

    fn summaries(&self) -> Result<Vec<SessionSummary>, Text>;

    /// The turns whose id starts with `prefix`, or the one that `row:<id>` names.
    fn find_turns(&self, prefix: &str) -> Result<Vec<StoredTurn>, Text>;

    fn logged_turns(&self, since: i64) -> Result<Vec<LoggedTurn>, Text>;

    fn judgments(&self, _since: i64) -> Result<Vec<Judgment>, Text> {
        Ok(Vec::new())
    }

    fn scheduled_runs(&self) -> Result<Vec<ScheduledRun>, Text> {
        Ok(Vec::new())
    }

    fn tool_counts(&self) -> Result<ToolCounts, Text>;

    /// The same `Arc` as before if nothing has changed.
    fn traces(&self, reach: Reach) -> Arc<RecordIndex>;

    /// The same `Arc` as before if nothing has changed.
    fn captures(&self, reach: Reach) -> Arc<Captures>;

    /// The lines behind the last [`Self::traces`].
    fn trace_files(&self) -> Vec<RecordFile<Arc<RecordedTurn>>>;

    /// The lines behind the last [`Self::captures`].
    fn capture_files(&self) -> Vec<RecordFile<Arc<Capture>>>;

    /// Turns that are no part of the records, and only lend their tools and Zhin's own text.
    fn lenders(&self) -> &[Arc<RecordedTurn>] {
        &[]
    }

    /// The traces as `zhin usage report` counts them. `progress` hears of the bytes read and the
    /// bytes in all.
    fn usage(
        &self,
        period: UsagePeriod,
        progress: &(dyn Fn(u64, u64) + Sync),
        cancel: &Cancel,
    ) -> UsageScan;

    /// If there is no record of any kind: where they were looked for, and how to name another place.
    fn absence(&self) -> Option<Text>;

    /// A source that never changes needs neither this nor a stamp.
    fn changes(&self) -> Changes {
        Changes::default()
    }

    /// `None` if the store gives none, or does not answer.
    fn stamp(&self) -> Option<Stamp> {
        None
    }
}

#[derive(Default)]
pub struct SessionList {
    /// Newest first.
    pub sessions: Vec<SessionInfo>,
    pub catalogs: Vec<ModelCatalog>,
    pub warning: Option<Diagnostic>,
}

/// Why there is no list of sessions.
#[derive(Clone)]
pub enum StoreFailure {
    /// The bot simply has no store.
    Absent,
    Unread(Diagnostic),
}

/// How much of the recordings is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    All,
    /// Only what the TUI's first frame waits for. A source may give more.
    Newest,
}

/// The captured requests, in the order that they were written.
#[derive(Default)]
pub struct Captures {
    pub requests: Vec<Arc<Capture>>,
    pub diagnostics: Vec<Diagnostic>,
    /// Older ones have not been read.
    pub is_partial: bool,
}

/// A file of traces or captures, for copying some of its lines.
pub struct RecordFile<T> {
    pub name: String,
    pub lines: Vec<RecordLine<T>>,
}

pub struct RecordLine<T> {
    pub number: u32,
    pub text: Deferred,
    pub records: Vec<T>,
    /// It could not be read, so nothing is known of it.
    pub is_skipped: bool,
}

/// How to hear that the records have changed.
#[derive(Clone, Default, PartialEq)]
pub struct Changes {
    pub store_file: Option<PathBuf>,
    pub store_signal: StoreSignal,
    /// Files, or folders of them.
    pub recordings: Vec<PathBuf>,
}

/// What shows that the store is worth reading again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum StoreSignal {
    #[default]
    FileEvent,
    /// The file also holds chat events and plugins' data, so most of its changes are not ours.
    FileEventAndStamp,
    /// There is no file, so the stamp is asked for at intervals.
    Stamp,
}

/// Figures that change when a turn is saved, and that cost a server next to nothing.
#[derive(PartialEq)]
pub struct Stamp(pub(super) Vec<Option<i64>>);
