//! Why a turn is large. Each saving is measured by making the change and projecting again.

mod calls;
mod messages;
mod prompt;
mod tools;

use super::{Finding, Inspector};
use crate::model::{CallRef, Edit, Request, Workspace};

pub struct Why {
    /// Largest saving first; none if the turn is healthy.
    pub findings: Vec<Finding>,
    /// The total of each of the turn's calls.
    pub totals: Vec<usize>,
    pub is_complete: bool,
    /// The turn's largest call.
    pub largest: Request,
}

/// One turn as it is, to compare changes with.
struct Case<'a> {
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
        let calls: Vec<Request> = conversation
            .calls_of(turn)
            .filter(|&at| !conversation.is_side_call(at))
            .map(request)
            .collect();
        let last = calls.last().cloned().unwrap_or_else(|| request(CallRef { turn, call: 1 }));
        let case = Case { inspector: self, calls, last: &last };
        let mut findings: Vec<Finding> = [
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
            largest,
            findings,
            totals: case.calls.iter().map(Request::total).collect(),
            is_complete: case.calls.iter().all(Request::is_complete),
        }
    }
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
