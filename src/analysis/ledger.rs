//! From stored to sent: what each rule removed.

use super::Inspector;
use crate::project::CallRef;
use crate::zhin::release::Switch;

pub struct Ledger {
    /// The request with every rule off.
    pub stored: usize,
    /// In the order of [`Switch::ALL`]: the change when each is turned on after those before it.
    pub removed: [i64; 4],
    pub sent: usize,
    /// False for a release that has none of these rules.
    pub has_rules: bool,
}

impl Inspector {
    pub fn ledger(&self, at: CallRef) -> Ledger {
        let totals: Vec<usize> = (0..=Switch::ALL.len())
            .map(|on| {
                self.with_settings(|settings| settings.turn_off(&Switch::ALL[on..]))
                    .projected(at)
                    .total()
            })
            .collect();
        let rules = self.projector.release(at.turn, &self.settings).rules;
        Ledger {
            has_rules: Switch::ALL.into_iter().any(|switch| rules.has_switch(switch)),
            stored: totals[0],
            removed: std::array::from_fn(|at| totals[at] as i64 - totals[at + 1] as i64),
            sent: totals[4],
        }
    }
}
