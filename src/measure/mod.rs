//! The one measure: a row for each call, as it was billed or as a scenario would have sent it.
//! Every report adds these rows up, or takes the difference between two scenarios.

mod billed;
mod biller;
mod blocks;
mod cache;
mod chosen;
mod difference;
mod habits;
mod history;
mod listed;
mod outline;
mod past_budget;
mod period;
#[cfg(test)]
mod properties;
mod row;
mod scenario;
mod simulation;
mod size;
mod sketch;
mod traffic;
mod uncounted;
mod weights;
mod window;
mod work;

pub use crate::analysis::prices::{self, Pricing};
pub use crate::analysis::{SourceChoice, Tokenizer};
pub use billed::{billed_calls, place_of};
pub use blocks::measure_in_full;
pub use cache::Cache;
pub use chosen::{ChatFilter, ChosenTraffic};
pub use difference::{Difference, PartChange};
pub use past_budget::BudgetEvidence;
pub use period::{DAY, Half, Period, PeriodChoice};
pub use row::{CallRow, Tally, TurnInfo, amend_prompts, by_turn};
pub use scenario::{Scenario, check_tokenizer_name, load_tokenizer};
pub use simulation::Simulation;
pub use size::{Label, Memory, Prompt, Size, SizedPart, digest};
pub use sketch::Sketch;
pub use traffic::{Traffic, entry_of, judgments_of};
pub use uncounted::uncounted;
pub use work::Work;
