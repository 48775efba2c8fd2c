//! Why a turn is large. Each saving is measured by making the change and projecting again.

mod calls;
mod case;
mod contexts;
mod messages;
mod prefix;
mod prompt;
mod repeats;
mod tools;

use super::upgrade::{Upgrade, upgrade};
use super::{Finding, Inspector};
use crate::model::{Cancel, Cancelled};
use crate::project::{CallRef, Request, TurnRef};
use crate::zhin::turns::Turn;
use case::Case;

/// With more of a call unknown than this, having found nothing proves nothing.
const MOST_UNKNOWN_SHARE: f64 = 0.2;

/// How much of a turn the findings rest on.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Enough,
    /// The provider counted `counted` tokens in the largest call, and `unknown` of them are not known here.
    Partial {
        unknown: usize,
        counted: usize,
    },
    /// Parts are unknown, and no count says how large they are.
    Unmeasured,
}

pub struct Why {
    pub coverage: Coverage,
    pub upgrade: Option<Upgrade>,
    /// Largest saving first.
    pub findings: Vec<Finding>,
    /// The total of each of the turn's calls.
    pub totals: Vec<usize>,
    pub is_complete: bool,
    /// The turn's largest call.
    pub largest: Request,
}

pub fn why(inspector: &Inspector, turn: TurnRef, cancel: &Cancel) -> Result<Why, Cancelled> {
    let conversation = inspector.conversation();
    let is_stored = conversation.turn(turn).is_none_or(Turn::is_stored);
    let request = |at: CallRef| {
        let recorded = if is_stored { None } else { inspector.recorded(at) };
        recorded.unwrap_or_else(|| inspector.projected(at))
    };
    let steps = conversation.calls_of(turn).filter(|&at| !conversation.is_side_call(at));
    let mut calls: Vec<Request> = steps.map(request).collect();
    let last = calls.pop().unwrap_or_else(|| request(turn.first_call()));
    calls.push(last.clone());
    let case = Case { inspector, rules: last.release.rules, calls, last: &last };
    let mut findings = Vec::new();
    for find in [
        contexts::findings,
        prompt::findings,
        prefix::findings,
        tools::findings,
        messages::findings,
        repeats::findings,
        calls::findings,
    ] {
        cancel.check()?;
        findings.extend(find(&case));
    }
    findings.retain(|finding| finding.tokens != Some(0));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.tokens));
    let largest = case.calls.iter().max_by_key(|call| call.total()).unwrap_or(&last).clone();
    Ok(Why {
        coverage: coverage(&largest),
        upgrade: upgrade(inspector, &case.calls),
        totals: case.calls.iter().map(Request::total).collect(),
        is_complete: case.calls.iter().all(Request::is_complete),
        largest,
        findings,
    })
}

impl Why {
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty() && self.coverage == Coverage::Enough
    }
}

fn coverage(call: &Request) -> Coverage {
    // What the provider counted says nothing about another release's request.
    let provider = if call.release.is_what_if() { None } else { call.provider };
    let Some(provider) = provider else {
        return if call.is_complete() { Coverage::Enough } else { Coverage::Unmeasured };
    };
    let unknown = provider.input.saturating_sub(call.total());
    // Tokenizers disagree by up to half, so with no part missing only a larger gap means anything.
    let allowed_share = if call.is_complete() { 0.5 } else { MOST_UNKNOWN_SHARE };
    if unknown as f64 <= provider.input as f64 * allowed_share {
        return Coverage::Enough;
    }
    Coverage::Partial { unknown, counted: provider.input }
}
