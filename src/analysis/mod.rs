//! Questions about requests: their size, their truth, what changed, and what to do about it.

pub mod annotate;
pub mod audit;
pub mod baseline;
pub mod diff;
mod finding;
mod inspect;
pub mod ledger;
pub mod lint;
pub mod matrix;
#[cfg(test)]
mod properties;
pub mod replay;
pub mod timeline;
mod tokens;
pub mod upgrade;
pub mod usage;
pub mod verify;
pub mod why;

pub use finding::Finding;
pub use inspect::{Inspection, Inspector, Unchanged};
pub use tokens::Tokenizer;
pub use verify::Verdict;

/// Item ⌈p ÷ 100 × n⌉ of the sorted values, as in Zhin's report; the default when there are none.
pub fn percentile<T: Copy + Default + PartialOrd>(
    values: impl IntoIterator<Item = T>,
    p: usize,
) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values.get((p * values.len()).div_ceil(100).max(1) - 1).copied().unwrap_or_default()
}
