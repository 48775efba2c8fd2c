//! Rows of Zhin's session store. What can be serialised is part of the export's format.

use super::{ProviderCount, Role};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use strum::EnumString;

#[derive(Clone, Debug, Default, PartialEq, EnumString, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum SessionStatus {
    #[default]
    Active,
    Archived,
    /// Only recordings know the session.
    #[strum(serialize = "traced")]
    Unstored,
    #[strum(default)]
    Other(String),
}

/// One epoch of a chat: a key has one active epoch, and any number of archived ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    /// `None` for a session that only traces know.
    pub id: Option<String>,
    pub key: String,
    pub status: SessionStatus,
    pub leaf: Option<i64>,
    pub created_at: i64,
    pub updated_at: i64,
    pub source_kind: Option<String>,
    pub source_scope: Option<String>,
    pub source_id: Option<String>,
    /// The project's path on the bot's machine.
    pub source_root: Option<String>,
    pub source_platform: Option<String>,
    pub source_instance: Option<String>,
    pub source_thread: Option<String>,
    /// The person, where each has a session of their own.
    pub source_subject: Option<String>,
}

impl SessionInfo {
    /// The most exact way to ask for this session.
    pub fn handle(&self) -> &str {
        self.id.as_deref().unwrap_or(&self.key)
    }
}

/// What a list needs of one session's rows.
#[derive(Clone, Debug, Default)]
pub struct SessionDigest {
    pub rows: usize,
    /// The newest user row that has one.
    pub speaker: Option<super::Actor>,
}

/// What a user's message asked of a turn that was running.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Intent {
    /// It starts a turn of its own.
    #[default]
    New,
    /// It joins the turn after a round of tool results; with that turn's id, if it names one.
    Steer(Option<String>),
    /// It is answered when the turn has ended.
    FollowUp,
}

/// What a scan of a payload's text finds. Zhin numbers aliases so, even for broken JSON.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowIds {
    /// Platform ids, one for each delivered bubble.
    pub slots: Vec<Option<String>>,
    pub turn_id: Option<String>,
    pub intent: Intent,
    /// It has a `providerStateScope`.
    pub is_stamped: bool,
}

/// One stored message, unparsed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub ids: RowIds,
    pub id: i64,
    pub parent: Option<i64>,
    pub role: Role,
    pub payload: Arc<str>,
    pub extra: String,
    pub timestamp: i64,
}

/// What compaction wrote in place of the rows up to `anchor`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub text: String,
    pub anchor: Option<i64>,
    pub branch_anchor: Option<i64>,
    pub created_at: i64,
}

/// One epoch of a chat, with all its rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredSession {
    pub info: SessionInfo,
    /// By rising id.
    pub rows: Vec<Row>,
    /// By rising `created_at`.
    pub summaries: Vec<Summary>,
}

impl StoredSession {
    pub fn has_only_grown_since(&self, earlier: &Self) -> bool {
        self.info.handle() == earlier.info.handle()
            && self.rows.starts_with(&earlier.rows)
            && self.summaries == earlier.summaries
    }
}

/// A summary, and the session that it belongs to.
#[derive(Clone, PartialEq)]
pub struct SessionSummary {
    pub session_id: String,
    pub text: String,
    pub created_at: i64,
}

/// A turn, and the session that holds its rows.
pub struct StoredTurn {
    pub id: String,
    pub session_id: String,
}

/// A turn in Zhin's usage tables, which hold no text and outlive the traces.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedTurn {
    pub id: String,
    /// As much as the table tells of it.
    pub session: SessionInfo,
    pub started_at: i64,
    pub ended_at: i64,
    /// With those of its sub-agents.
    pub calls: Vec<LoggedCall>,
}

/// A call of which the store keeps only the counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedCall {
    pub service: Option<String>,
    pub model: Option<String>,
    pub ended_at: Option<i64>,
    pub count: Option<ProviderCount>,
    /// Only an export has one, for a captured call of which it keeps just the figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<super::Receipt>,
}

/// How often the whole bot has called each tool.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ToolCounts {
    pub by_name: BTreeMap<String, usize>,
    pub model_calls: usize,
}

impl ToolCounts {
    pub fn add(&mut self, name: &str) {
        *self.by_name.entry(name.into()).or_default() += 1;
    }

    pub fn of(&self, name: &str) -> usize {
        self.by_name.get(name).copied().unwrap_or(0)
    }
}

/// One decision of the interjection judge on whether to speak in a group. It is no turn.
#[derive(Clone, Debug)]
pub struct Judgment {
    pub at: i64,
    /// As much as the table tells of the chat.
    pub chat: Arc<SessionInfo>,
    /// The judge's call, and that of a model that is compared with it.
    pub calls: Vec<LoggedCall>,
}

/// A line of `data/schedule-audit.jsonl`, which names no model and no single call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ScheduledRun {
    pub at: i64,
    pub input: usize,
}

/// A feature that makes billed calls of which no record has the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UncountedFeature {
    /// Only some of the interjection judge's calls have no count.
    Judge,
    Decisions,
    Images,
    Embeddings,
    Speech,
}
