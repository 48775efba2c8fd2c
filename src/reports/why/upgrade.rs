//! What another release would send in place of a turn's own.

use super::Inspector;
use crate::advice::Judgement;
use crate::zhin::release::RuleSet;
use crate::zhin::turns::Turn;

/// Over a whole turn.
pub struct Upgrade {
    pub rules: &'static RuleSet,
    pub before: usize,
    pub after: usize,
}

/// `None` if the turn's release has nothing to gain, or the turn has no rows to project.
pub fn upgrade(inspector: &Inspector, why: &Judgement) -> Option<Upgrade> {
    let release = why.last.release;
    let newest = release.own().upgrade()?;
    if !inspector.conversation().turn(why.last.at.turn).is_none_or(Turn::is_stored) {
        return None;
    }
    let total_under = |rules: &'static RuleSet| -> usize {
        let other = inspector.with_what_if(|what_if| what_if.rules = Some(rules));
        why.calls.iter().map(|call| other.rebuilt(call.at).comparable_tokens()).sum()
    };
    let rules = if release.is_what_if() { release.rules } else { newest };
    Some(Upgrade { rules, before: total_under(release.own()), after: total_under(rules) })
}
