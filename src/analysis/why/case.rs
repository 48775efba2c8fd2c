//! One turn as it is, and the measuring of a change against it.

use crate::analysis::{Finding, Inspector};
use crate::model::{Block, Workspace};
use crate::project::{Edit, Request};
use crate::zhin::release::RuleSet;

/// `calls` is never empty, and `last` is its last.
pub struct Case<'a> {
    pub rules: &'static RuleSet,
    pub inspector: &'a Inspector,
    /// Each call under today's files; as recorded where the store has no rows.
    pub calls: Vec<Request>,
    pub last: &'a Request,
}

impl Case<'_> {
    pub fn with_workspace(&self, edit: impl FnOnce(&mut Workspace)) -> Inspector {
        Inspector {
            projector: self.inspector.projector.with_workspace(edit),
            ..self.inspector.clone()
        }
    }

    pub fn with_edit(&self, edit: Edit) -> Inspector {
        self.inspector.with_what_if(|what_if| what_if.edit = Some(edit))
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
    pub fn saving_in_each_call(&self, changed: &Inspector, finding: Finding) -> Finding {
        let saved = self.saved(changed, self.last);
        Finding { tokens: Some(saved * self.calls.len()), tokens_per_call: Some(saved), ..finding }
    }

    /// For an edit to one message, over every call that carries it. A message that only a recording
    /// has cannot be projected again, so its text is counted as it is and as `edited`.
    pub fn saving_in_message(
        &self,
        block: &Block,
        edit: Edit,
        edited: &str,
        finding: Finding,
    ) -> Finding {
        let carries = |call: &Request| call.block(&block.id).is_some();
        let finding = finding.at_block(self.last.at.call, block);
        if !self.last.is_recorded() {
            return self.saving_over_calls(&self.with_edit(edit), carries, finding);
        }
        let tokenizer = &self.inspector.tokenizer;
        let saved = tokenizer.count(&block.text).saturating_sub(tokenizer.count(edited));
        let calls = self.calls.iter().filter(|call| carries(call)).count();
        Finding { tokens: Some(saved * calls), tokens_per_call: Some(saved), ..finding }
    }

    /// For a change that only some calls feel.
    pub fn saving_over_calls(
        &self,
        changed: &Inspector,
        affects: impl Fn(&Request) -> bool,
        finding: Finding,
    ) -> Finding {
        let affected = self.calls.iter().filter(|call| affects(call));
        let savings: Vec<usize> = affected.map(|call| self.saved(changed, call)).collect();
        Finding {
            tokens: Some(savings.iter().sum()),
            tokens_per_call: savings.into_iter().max(),
            ..finding
        }
    }
}
