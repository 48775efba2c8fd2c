//! The questions that the commands and the TUI ask, and their answers. Nothing here is rendered.

mod authoring;
mod failure;
mod open;
mod period;
mod report;
mod request;
mod run;
mod search;
pub mod session;
mod tokenizer;
mod whole_bot;

pub use crate::bot::Progress;
pub use authoring::{
    CheckQuery, CheckReport, ScopeQuery, ScopeReport, ScopeShape, ScopeView, next_release,
};
pub use failure::Failure;
pub use open::{Subject, Target, find_call, open, session_of};
pub use period::{BudgetsReport, OverviewReport, PeriodQuery, entry_of};
pub use report::Report;
pub use request::{Against, Groundwork, RequestReport};
pub use run::{Query, run, run_again};
pub use search::{FindQuery, FindReport};
pub use tokenizer::{check_tokenizer_name, load_tokenizer};
pub use whole_bot::{SessionsReport, UsageQuery, VerifyReport};
