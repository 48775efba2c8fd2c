//! What `zhin usage report` reads of the trace files.

use super::{Diagnostic, RecordIndex};
use std::collections::HashMap;

#[derive(Clone, Debug, Default)]
pub struct UsageCall {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub receipt: Option<std::sync::Arc<super::Receipt>>,
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub written: Option<f64>,
    /// Zhin's report has none, so it is worked out only for ours.
    pub cost: super::Cost,
}

/// One trace line, with the fields that Zhin's report takes.
#[derive(Clone, Debug, Default)]
pub struct UsageTurn {
    pub id: Option<String>,
    pub session_key: String,
    pub started_at: f64,
    /// Few turns are ever named, so these two stay unparsed.
    pub origin_json: String,
    pub principal_json: String,
    pub calls: Vec<UsageCall>,
    /// A segment that we do not know has no name.
    pub segments: Option<Vec<(Option<super::Segment>, f64)>>,
    pub reached_limit: bool,
    /// The calls of nested sub-agent turns, which the report leaves out.
    pub nested_calls: Vec<UsageCall>,
    /// Calls with no input figure at all, which the report leaves out.
    pub uncounted_calls: usize,
    /// No trace has it.
    pub is_captured: bool,
}

/// The turns of the files that may hold a period, and what was skipped.
#[derive(Default)]
pub struct UsageScan {
    /// Where the files were looked for.
    pub folder: crate::text::Text,
    pub turns: Vec<UsageTurn>,
    pub files: usize,
    /// The day of the oldest file, as its name gives it.
    pub first_day: Option<jiff::civil::Date>,
    pub lines: usize,
    pub malformed_lines: usize,
    pub diagnostics: Vec<Diagnostic>,
}

impl UsageScan {
    /// A traced call that was captured too is known by its counts. The capture says where it went and what it cost.
    fn add_receipts(&mut self, index: &RecordIndex) {
        let mut receipts = HashMap::new();
        for turn in index.turns.iter().filter(|turn| turn.is_traced) {
            for call in &turn.calls {
                let Some((count, receipt)) = call.provider.zip(call.receipt()) else { continue };
                let key = (turn.id.as_str(), count.input, count.output.unwrap_or(0));
                receipts.insert(key, receipt);
            }
        }
        for turn in &mut self.turns {
            let Some(id) = turn.id.as_deref() else { continue };
            for call in &mut turn.calls {
                let key = (id, call.input as usize, call.output as usize);
                call.receipt = receipts.get(&key).cloned();
            }
        }
    }

    /// Adds the turns that only captures know, with each call that the provider counted.
    pub fn add_captured(&mut self, index: &RecordIndex) {
        self.add_receipts(index);
        for turn in index.turns.iter().filter(|turn| !turn.is_traced) {
            let counted = turn.calls.iter().filter_map(|call| {
                let count = call.provider?;
                Some(UsageCall {
                    provider: None,
                    model: call.model.clone(),
                    receipt: call.receipt(),
                    input: count.input as f64,
                    output: count.output.unwrap_or(0) as f64,
                    cached: count.cached.map(|tokens| tokens as f64),
                    written: count.written.map(|tokens| tokens as f64),
                    cost: super::Cost::default(),
                })
            });
            self.turns.push(UsageTurn {
                id: Some(turn.id.clone()),
                session_key: turn.session_key.clone(),
                started_at: turn.started_at as f64,
                calls: counted.collect(),
                is_captured: true,
                ..UsageTurn::default()
            });
        }
    }
}

/// `started_at` from `since`, and before `until`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsagePeriod {
    pub since: f64,
    pub until: Option<f64>,
}
