//! Why a turn is large. Each saving is measured by making the change and projecting again.

mod calls;
mod contexts;
mod messages;
mod prompt;
mod tools;

use super::upgrade::{Upgrade, upgrade};
use super::{Finding, Inspector};
use crate::model::Workspace;
use crate::project::{CallRef, Edit, Request};
use crate::zhin::release::RuleSet;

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

/// One turn as it is, to compare changes with.
struct Case<'a> {
    rules: &'static RuleSet,
    inspector: &'a Inspector,
    /// Each call under today's files; as recorded where the store has no rows.
    calls: Vec<Request>,
    last: &'a Request,
}

impl Inspector {
    pub fn why(&self, turn: usize) -> Why {
        let conversation = self.conversation();
        let is_stored = conversation.turns.get(turn).is_none_or(|turn| turn.is_stored());
        let request = |at: CallRef| {
            (!is_stored).then(|| self.recorded(at)).flatten().unwrap_or_else(|| self.projected(at))
        };
        let mut calls: Vec<Request> = conversation
            .calls_of(turn)
            .filter(|&at| !conversation.is_side_call(at))
            .map(request)
            .collect();
        let last = calls.last().cloned().unwrap_or_else(|| request(CallRef { turn, call: 1 }));
        if calls.is_empty() {
            calls.push(last.clone());
        }
        let case = Case { inspector: self, rules: last.release.rules, calls, last: &last };
        let mut findings: Vec<Finding> = [
            contexts::findings(&case),
            prompt::findings(&case),
            tools::findings(&case),
            messages::findings(&case),
            calls::findings(&case),
        ]
        .concat();
        findings.retain(|finding| finding.tokens != Some(0));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.tokens));
        let largest = case.calls.iter().max_by_key(|call| call.total()).unwrap_or(&last).clone();
        Why {
            coverage: coverage(&largest),
            upgrade: upgrade(self, &case.calls),
            largest,
            findings,
            totals: case.calls.iter().map(Request::total).collect(),
            is_complete: case.calls.iter().all(Request::is_complete),
        }
    }
}

impl Why {
    pub fn is_healthy(&self) -> bool {
        self.findings.is_empty() && self.coverage == Coverage::Enough
    }
}

fn coverage(call: &Request) -> Coverage {
    let Some(provider) = call.provider.filter(|_| !call.release.is_what_if()) else {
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

impl Case<'_> {
    fn with_workspace(&self, edit: impl FnOnce(&mut Workspace)) -> Inspector {
        Inspector {
            projector: self.inspector.projector.with_workspace(edit),
            ..self.inspector.clone()
        }
    }

    fn with_edit(&self, edit: Edit) -> Inspector {
        self.inspector.with_settings(|settings| settings.edit = Some(edit))
    }

    fn saved(&self, changed: &Inspector, call: &Request) -> usize {
        let before = if call.is_recorded() {
            self.inspector.projected(call.at).total()
        } else {
            call.total()
        };
        before.saturating_sub(changed.projected(call.at).total())
    }

    /// For a change to what every call of the turn repeats.
    fn saving_in_each_call(&self, changed: &Inspector, finding: Finding) -> Finding {
        let saved = self.saved(changed, self.last);
        Finding {
            tokens: Some(saved * self.calls.len().max(1)),
            tokens_per_call: Some(saved),
            ..finding
        }
    }

    /// For a change that only some calls feel.
    fn saving_over_calls(
        &self,
        changed: &Inspector,
        affects: impl Fn(&Request) -> bool,
        finding: Finding,
    ) -> Finding {
        let savings: Vec<usize> = self
            .calls
            .iter()
            .filter(|call| affects(call))
            .map(|call| self.saved(changed, call))
            .collect();
        Finding {
            tokens: Some(savings.iter().sum()),
            tokens_per_call: savings.into_iter().max(),
            ..finding
        }
    }
}
