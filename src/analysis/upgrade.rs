//! What another release would send in place of a turn's own.

use super::Inspector;
use crate::model::{Area, Known, Segment};
use crate::project::Request;
use crate::zhin::release::RuleSet;

/// Over a whole turn.
pub struct Upgrade {
    pub rules: &'static RuleSet,
    pub before: usize,
    pub after: usize,
}

/// The tokens that files and rows decide under any release: the bootstrap files and the messages.
/// Zhin's own text and the current turn's context are left out, since a release that has not run
/// has shown neither.
pub fn comparable_tokens(request: &Request) -> usize {
    request.tokens_where(|block| {
        let is_from_the_bot =
            block.known == Known::Borrowed || (block.area == Area::Turn && block.is_turn_context());
        block.segment == Segment::Bootstrap || (block.area >= Area::History && !is_from_the_bot)
    })
}

/// `calls` are the turn's projections. `None` if their release has nothing to gain.
pub fn upgrade(inspector: &Inspector, calls: &[Request]) -> Option<Upgrade> {
    let first = calls.first().filter(|call| !call.is_recorded())?;
    let total_under = |rules: &'static RuleSet| -> usize {
        let other = inspector.with_settings(|settings| settings.rules = Some(rules));
        calls.iter().map(|call| comparable_tokens(&other.projected(call.at))).sum()
    };
    let shown: usize = calls.iter().map(comparable_tokens).sum();
    let release = first.release;
    let upgrade = release.own().upgrade()?;
    Some(if release.is_what_if() {
        Upgrade { rules: release.rules, before: total_under(release.own()), after: shown }
    } else {
        Upgrade { rules: upgrade, before: shown, after: total_under(upgrade) }
    })
}
