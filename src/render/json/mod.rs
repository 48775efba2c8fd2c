//! The JSON that we publish. Its fields are a contract, so each document has types of its own.

mod authoring;
mod common;
mod period;
mod request;
pub mod sarif;
mod session;
pub mod shorten;
mod usage;
mod whole_bot;

use super::Presenter;
use crate::js;
use crate::query::Report;
use serde::Serialize;
use serde_json::{Value, json};
pub use usage::usage;

/// Every document but Zhin's own usage report starts with its version.
#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

fn versioned(fields: impl Serialize) -> Value {
    json!(Versioned { version: 1, fields })
}

pub fn report(report: &Report, presenter: &Presenter) -> Value {
    match report {
        Report::Sessions(report) => versioned(whole_bot::sessions(&report.entries, presenter)),
        Report::Request(report) | Report::Page(report, _) => {
            versioned(request::show(report, presenter))
        }
        Report::Why(subject, why, ledger) => {
            versioned(request::why(why, ledger.as_ref(), &subject.inspector.tokenizer, presenter))
        }
        Report::Diff(subject, diff) => {
            versioned(request::diff(diff, &subject.inspector.tokenizer, presenter))
        }
        Report::Timeline(subject, timeline) => {
            versioned(session::timeline(timeline, &subject.inspector, presenter))
        }
        Report::Replay(_, replay) => versioned(session::replay(replay, presenter)),
        Report::Scope(report) => versioned(authoring::scope(report, presenter)),
        Report::Check(report) => versioned(authoring::check(report, presenter)),
        Report::Overview(report) => versioned(period::overview(report, presenter)),
        Report::Causes(report, causes) => {
            versioned(period::causes(&report.overview, causes, presenter))
        }
        Report::Budgets(report) => versioned(period::budgets(report, presenter)),
        Report::Find(report) => versioned(period::find(report, presenter)),
        Report::Usage(answer) => usage(&answer.report, presenter),
        Report::Verify(report) => versioned(whole_bot::verify(report, presenter)),
    }
}

pub fn error(message: &str) -> Value {
    versioned(json!({"error": {"message": message}}))
}

/// Indented, with the control characters escaped that `JSON.stringify` leaves raw.
pub fn text(value: &Value) -> String {
    let text = js::pretty(value);
    let is_raw_control = |c: char| matches!(c, '\u{7f}'..='\u{9f}');
    if !text.contains(is_raw_control) {
        return text;
    }
    text.chars()
        .map(|c| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}
