//! From stored to sent: what each rule removed.

use super::Inspector;
use crate::model::Switch;
use crate::rebuild::Request;
use crate::zhin::turns::Turn;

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

/// `None` for a recording that today's rows and files do not give: its rules cannot be turned off.
pub fn ledger(inspector: &Inspector, request: &Request) -> Option<Ledger> {
    let at = request.at;
    let is_stored = inspector.conversation().turn(at.turn).is_none_or(Turn::is_stored);
    if !is_stored || (request.is_recorded() && inspector.rebuilt(at).total() != request.total()) {
        return None;
    }
    let total_without = |off: &[Switch]| {
        inspector.with_what_if(|what_if| what_if.turn_off(off)).rebuilt(at).total()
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
    Some(Ledger { stored, steps, sent: total, has_rules })
}
