//! Turn records. Only their outline is in memory; the bulky fields are fetched when asked for.

use super::{Diagnostic, ProviderCount, Scene, SessionInfo};
use serde_json::Value;
use std::sync::Arc;

/// Where a JSON value lies in a trace file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub offset: u64,
    pub length: usize,
    /// Tells whether the file has been rewritten since.
    pub fingerprint: u64,
}

pub trait Fetch: Send + Sync {
    fn fetch(&self, span: Span) -> Option<Value>;
}

#[derive(Clone)]
pub struct Deferred {
    pub file: Arc<dyn Fetch>,
    pub span: Span,
}

impl Deferred {
    pub fn value(&self) -> Option<Value> {
        self.file.fetch(self.span)
    }
}

/// One request, joined with the provider's answer to it.
#[derive(Clone, Default)]
pub struct TraceCall {
    pub model: Option<String>,
    pub body: Option<Deferred>,
    pub body_status: Option<String>,
    pub provider: Option<ProviderCount>,
    /// The call gave an assistant message.
    pub answered: bool,
    /// Compaction or a progress summary: not a step of the conversation.
    pub is_side_call: bool,
    pub has_tools: bool,
    /// The trace's `estimated_tokens.total`.
    pub estimated: Option<usize>,
}

#[derive(Clone, Default)]
pub struct TurnTrace {
    pub id: String,
    pub session_key: String,
    /// The turn that this sub-agent turn ran under.
    pub parent: Option<String>,
    pub started_at: i64,
    pub ended_at: i64,
    pub scene: Scene,
    /// The chat's or the person's name, where the trace has one.
    pub chat_name: Option<String>,
    pub message_id: Option<String>,
    pub trigger: Option<String>,
    pub calls: Vec<TraceCall>,
    pub context_budget: Option<Deferred>,
    pub timeline: Option<Deferred>,
}

impl TurnTrace {
    /// A trace names no epoch of its session: it is the last that began before the turn ended.
    pub fn epoch<'a>(&self, sessions: &'a [SessionInfo]) -> Option<&'a SessionInfo> {
        let epochs = || sessions.iter().filter(|info| info.key == self.session_key);
        let begun = epochs()
            .filter(|info| info.created_at <= self.ended_at)
            .max_by_key(|info| info.created_at);
        begun.or_else(|| epochs().min_by_key(|info| info.created_at))
    }

    pub fn context_budget(&self) -> Value {
        self.context_budget.as_ref().and_then(Deferred::value).unwrap_or_default()
    }

    pub fn timeline(&self) -> Value {
        self.timeline.as_ref().and_then(Deferred::value).unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct Traces {
    /// By rising start time, one for each id.
    pub turns: Vec<Arc<TurnTrace>>,
    /// Only the newest lines have been read so far.
    pub partial: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl Traces {
    /// Of two records with one id, the later in `records` wins, as in `zhin trace`.
    pub fn new(records: Vec<Arc<TurnTrace>>, diagnostics: Vec<Diagnostic>) -> Self {
        let mut seen = std::collections::HashSet::new();
        let mut turns: Vec<_> =
            records.into_iter().rev().filter(|turn| seen.insert(turn.id.clone())).collect();
        turns.reverse();
        turns.sort_by_key(|turn| turn.started_at);
        Self { turns, partial: false, diagnostics }
    }
}
