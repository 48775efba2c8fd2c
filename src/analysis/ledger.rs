//! From stored to sent: what each rule removed.

use super::Inspector;
use crate::model::Switch;
use crate::project::CallRef;

pub struct Ledger {
    /// The request with every rule off.
    pub stored: usize,
    pub steps: Vec<LedgerStep>,
    pub sent: usize,
    /// False for a release that has none of these rules.
    pub has_rules: bool,
}

/// The totals as one rule is turned on after those before it.
pub struct LedgerStep {
    pub switch: Switch,
    pub before: usize,
    pub after: usize,
}

pub fn ledger(inspector: &Inspector, at: CallRef) -> Ledger {
    let total_without = |off: &[Switch]| {
        inspector.with_what_if(|what_if| what_if.turn_off(off)).projected(at).total()
    };
    let stored = total_without(&Switch::ALL);
    let mut steps = Vec::new();
    let mut total = stored;
    for (index, switch) in Switch::ALL.into_iter().enumerate() {
        let after = total_without(&Switch::ALL[index + 1..]);
        steps.push(LedgerStep { switch, before: total, after });
        total = after;
    }
    let rules = inspector.release(at.turn).rules;
    let has_rules = Switch::ALL.into_iter().any(|switch| rules.has_switch(switch));
    Ledger { stored, steps, sent: total, has_rules }
}
