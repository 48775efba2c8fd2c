//! Zhin's usage tables, which hold no text and outlive the traces.

use super::{ProviderCount, SessionInfo};

#[derive(Clone, Debug)]
pub struct LoggedTurn {
    pub id: String,
    /// As much as the table tells of it.
    pub session: SessionInfo,
    pub started_at: i64,
    pub ended_at: i64,
    /// With those of its sub-agents.
    pub calls: Vec<LoggedCall>,
}

#[derive(Clone, Debug)]
pub struct LoggedCall {
    pub service: Option<String>,
    pub model: Option<String>,
    pub ended_at: Option<i64>,
    pub count: Option<ProviderCount>,
}
