//! What `zhin usage report` reads of the trace files.

use super::Diagnostic;

#[derive(Clone, Debug, Default)]
pub struct UsageCall {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct UsageTurn {
    pub id: Option<String>,
    pub session_key: String,
    pub started_at: f64,
    pub display_name: Option<String>,
    pub calls: Vec<UsageCall>,
    pub segments: Option<Vec<(String, f64)>>,
    pub reached_limit: bool,
    /// The calls of nested sub-agent turns, which the report leaves out.
    pub nested_calls: Vec<UsageCall>,
}

#[derive(Default)]
pub struct UsageScan {
    pub turns: Vec<UsageTurn>,
    pub files: usize,
    pub lines: usize,
    pub malformed_lines: usize,
    pub diagnostics: Vec<Diagnostic>,
}

/// `started_at` from `since`, and before `until`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub since: f64,
    pub until: Option<f64>,
}
