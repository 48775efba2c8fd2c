//! Questions about requests: their size, their truth, what changed, and what to do about it.

pub mod annotate;
pub mod audit;
pub mod baseline;
pub mod budgets;
pub mod cache;
pub mod causes;
pub mod diff;
pub mod find;
mod finding;
mod inspect;
pub mod ledger;
pub mod lint;
mod lists;
pub mod matrix;
pub mod overview;
pub mod prices;
#[cfg(test)]
mod properties;
pub mod replay;
pub mod revision;
pub mod span;
pub mod spending;
pub mod stability;
pub mod story;
pub mod timeline;
mod tokens;
pub mod upgrade;
pub mod usage;
pub mod verify;
pub mod why;

pub use finding::{Excerpt, Finding, Topic};
pub use inspect::{Inspection, Inspector, SourceChoice, Unchanged};
pub use tokens::Tokenizer;
pub use verify::Verdict;
