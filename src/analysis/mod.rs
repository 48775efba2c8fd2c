//! Questions about one request or one workspace: its size, its truth, what changed, and its mistakes.

pub mod baseline;
pub mod cache;
pub mod diff;
mod finding;
mod inspect;
pub mod lint;
pub mod lists;
pub mod matrix;
pub mod prices;
#[cfg(test)]
mod properties;
pub mod stability;
mod tokens;
pub mod usage;
pub mod verify;

pub use finding::{Excerpt, Finding, Topic};
pub use inspect::{BothForms, Inspection, Inspector, SourceChoice};
pub use tokens::Tokenizer;
pub use verify::Verdict;
