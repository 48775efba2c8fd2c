//! Version 1 of the export, which is a stored format. `docs/export.md` describes it.

use crate::model::{
    Diagnostic, FileFault, LoggedCall, LoggedTurn, PromptLayout, ScheduledRun, SessionInfo,
    Severity, SourceFile, Summary, ToolCounts,
};
use crate::source::error::MIB;
use crate::text::{Text, by_language, shown};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

pub const FORMAT: &str = "zhin-inspect-export";
pub const VERSION: u64 = 1;

pub const MANIFEST: &str = "manifest.json";
pub const WORKSPACE: &str = "workspace.json";
pub const SESSIONS: &str = "sessions.jsonl";
pub const TABLES: &str = "tables.json";
pub const LENDERS: &str = "lenders.json";
pub const TRACES: &str = "traces/";
pub const CAPTURES: &str = "captures/";

/// An open export is held in memory.
pub const SIZE_LIMIT: usize = 1024 * MIB;
/// Fills the place of a secret, so that sizes stay. A run of it is masked as the secret was.
pub const MASK: &str = "⁕";

/// The most that a zip of this size may unpack to. Real records shrink about tenfold.
pub fn unpacked_limit(packed: usize) -> usize {
    (64 * MIB + packed.saturating_mul(200).min(SIZE_LIMIT)).min(SIZE_LIMIT)
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub version: u64,
    pub made_by: String,
    pub made_at: i64,
    /// What "now" is to whoever opens it.
    pub clock: i64,
    /// Of the bot's machine: a name, or else an offset in seconds.
    pub zone: String,
    /// The period that was asked for.
    pub since: Option<i64>,
    pub until: Option<i64>,
    pub has_every_chat: bool,
    pub is_redacted: bool,
    /// Every other entry, so that a missing one is noticed.
    pub entries: Vec<String>,
}

/// One of our messages, as it was worded when the export was made.
#[derive(Serialize, Deserialize)]
pub struct Said {
    pub en: String,
    pub zh: String,
}

impl Said {
    pub fn text(&self) -> Text {
        by_language(shown(&self.en), shown(&self.zh))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Notice {
    pub severity: Severity,
    pub message: Said,
}

impl Notice {
    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic { severity: self.severity, message: self.message.text() }
    }
}

/// The workspace as it was read. Its paths are only names: none is ever opened.
#[derive(Serialize, Deserialize)]
pub struct Files {
    pub config: ExportedSettings,
    pub bootstrap: Vec<SourceFile>,
    pub global: Vec<SourceFile>,
    pub prompts: Vec<SourceFile>,
    pub skills: Vec<SourceFile>,
    pub ignored: Vec<Fault>,
    pub unreadable: Vec<Fault>,
    pub notices: Vec<Notice>,
    pub sdk_versions: Vec<(String, String)>,
    pub agent_version: Option<String>,
    pub ports: Vec<Port>,
    pub prices: Option<SourceFile>,
}

/// The part of the bot's config that an export keeps.
#[derive(Serialize, Deserialize)]
pub struct ExportedSettings {
    pub file: Option<String>,
    pub saved_at: Option<i64>,
    /// The keys that bear on a request, with their variables filled in.
    pub values: Value,
    pub lines: BTreeMap<String, u32>,
    pub address_variables: BTreeMap<String, String>,
    pub prompt_cache: bool,
    pub refusal: Option<Fault>,
    pub is_broken: bool,
    pub has_rival: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub path: String,
    pub line: u32,
    pub kind: FileFault,
    pub cause: Said,
    pub fix: Said,
}

#[derive(Serialize, Deserialize)]
pub struct Port {
    pub port: u16,
    pub upstream: String,
    pub is_beside_captures: bool,
}

/// One line of [`SESSIONS`].
#[derive(Serialize, Deserialize)]
pub struct ExportedSession {
    pub info: SessionInfo,
    pub rows: Vec<ExportedRow>,
    pub summaries: Vec<Summary>,
}

#[derive(Serialize, Deserialize)]
pub struct ExportedRow {
    pub id: i64,
    pub parent: Option<i64>,
    pub role: String,
    pub timestamp: i64,
    pub payload: String,
    pub extra: String,
}

/// The rest of the store, which holds no message.
#[derive(Serialize, Deserialize)]
pub struct Tables {
    pub has_store: bool,
    /// Why the store could not be read.
    pub failure: Option<Notice>,
    /// What else could not be read.
    pub notices: Vec<Notice>,
    /// The graphs of the model catalog, the bot's own first.
    pub catalogs: Vec<Value>,
    pub logged_turns: Vec<LoggedTurn>,
    pub judged_chats: Vec<JudgedChat>,
    pub scheduled_runs: Vec<ScheduledRun>,
    pub tool_counts: Option<ToolCounts>,
}

#[derive(Serialize, Deserialize)]
pub struct JudgedChat {
    pub chat: SessionInfo,
    /// The time and the calls of each decision.
    pub judgments: Vec<(i64, Vec<LoggedCall>)>,
}

/// A call of a turn that is not in the export, from which rebuilds borrow tools and Zhin's own text.
#[derive(Serialize, Deserialize)]
pub struct ExportedLender {
    pub turn_id: String,
    pub call: u16,
    pub scene: String,
    pub layout: Option<PromptLayout>,
    pub started_at: i64,
    pub model: Option<String>,
    pub service: Option<String>,
    pub context_budget: Option<String>,
    pub capture: Option<LentCapture>,
    pub body: Option<String>,
}

/// Where a lender's request was captured, and where it went.
#[derive(Serialize, Deserialize)]
pub struct LentCapture {
    pub file: String,
    pub line: Option<u32>,
    pub path: String,
}
