//! What another release would send in place of a turn's own.

use super::Inspector;
use crate::project::Request;
use crate::zhin::release::RuleSet;

/// Over a whole turn.
pub struct Upgrade {
    pub rules: &'static RuleSet,
    pub before: usize,
    pub after: usize,
}

/// `calls` are the turn's projections. `None` if their release has nothing to gain.
pub fn upgrade(inspector: &Inspector, calls: &[Request]) -> Option<Upgrade> {
    let first = calls.first().filter(|call| !call.is_recorded())?;
    let total_under = |rules: &'static RuleSet| -> usize {
        let other = inspector.with_what_if(|what_if| what_if.rules = Some(rules));
        calls.iter().map(|call| other.projected(call.at).comparable_tokens()).sum()
    };
    let shown: usize = calls.iter().map(Request::comparable_tokens).sum();
    let release = first.release;
    let upgrade = release.own().upgrade()?;
    Some(if release.is_what_if() {
        Upgrade { rules: release.rules, before: total_under(release.own()), after: shown }
    } else {
        Upgrade { rules: upgrade, before: shown, after: total_under(upgrade) }
    })
}
