//! From stored to sent: what each rule removed.

use super::Inspector;
use crate::model::{CallRef, Rule};

pub struct Ledger {
    /// The request with every rule off.
    pub stored: usize,
    /// In the order of [`Rule::ALL`]: the change when each is turned on after those before it.
    pub removed: [i64; 4],
    pub sent: usize,
}

impl Inspector {
    pub fn ledger(&self, at: CallRef) -> Ledger {
        let totals: Vec<usize> = (0..=Rule::ALL.len())
            .map(|on| {
                self.with_settings(|settings| settings.without.extend(&Rule::ALL[on..]))
                    .projected(at)
                    .total()
            })
            .collect();
        Ledger {
            stored: totals[0],
            removed: std::array::from_fn(|at| totals[at] as i64 - totals[at + 1] as i64),
            sent: totals[4],
        }
    }
}
