//! Trying a fix before it is advised.

use super::sum::{Cause, Fix};
use crate::advice::budgets::{self, SceneBudgets};
use crate::advice::{Edit, already_fixed, edited};
use crate::analysis::{Finding, Topic};
use crate::measure::{BudgetEvidence, CallRow, Difference, Period, Scenario, Simulation, Work};
use crate::model::{Bound, BudgetKey, Cancelled, Workspace};
use crate::reports::money::chats_of;
use crate::text::{Text, tr};
use std::cmp::Ordering;
use std::sync::Arc;

/// Runs the period's turns again under today's files, with and without a fix.
pub struct Trials<'a> {
    work: &'a Work<'a>,
    simulation: &'a Simulation<'a>,
    period: &'a Period,
    today: Vec<CallRow>,
}

impl<'a> Trials<'a> {
    pub fn new(
        work: &'a Work,
        simulation: &'a Simulation,
        period: &'a Period,
    ) -> Result<Self, Cancelled> {
        let today = Scenario { files: Some(work.files().clone()), ..work.scenario.clone() };
        Ok(Self { today: simulation.run(work, &today)?, work, simulation, period })
    }

    fn run(&self, files: Workspace) -> Result<Vec<CallRow>, Cancelled> {
        self.simulation.run(
            self.work,
            &Scenario {
                files: Some(Arc::new(files)),
                rivals: vec![self.work.files().clone()],
                ..self.work.scenario.clone()
            },
        )
    }

    /// False if the fix was tried, and saves nothing or leaves a chat too little memory.
    pub fn try_fix(&self, cause: &mut Cause) -> Result<bool, Cancelled> {
        let files = self.work.files();
        let mended = cause.edit.as_ref().map(|edit| edited(files, &[edit]));
        if mended.as_ref() == Some(files) || self.is_no_longer_sent(cause) {
            cause.fix = Fix::AlreadyMade;
            return Ok(true);
        }
        // A tool that stays loaded saves whole calls, which the same turns run again cannot show.
        let can_be_tried = !cause.is_minor && !matches!(cause.edit, Some(Edit::AddResident(_)));
        let Some(mended) = mended.filter(|_| can_be_tried) else { return Ok(true) };
        let rows = self.run(mended)?;
        let difference =
            Difference::between(&self.today, &rows, |row| self.period.holds(row.turn.started_at));
        // One turn chose the limit, and other chats may have more rows to a turn.
        let forgets_too_soon = matches!(cause.edit, Some(Edit::RowLimit(_)))
            && difference.memory.iter().any(|(_, [_, after])| *after < budgets::ENOUGH_TURNS);
        let is_worth_making = difference.change() < 0.0 && !forgets_too_soon;
        cause.fix = Fix::Tried(Box::new(difference));
        Ok(is_worth_making)
    }

    /// Today's files would not give the cause's worst turn the section that it is about.
    fn is_no_longer_sent(&self, cause: &Cause) -> bool {
        let Some(block) = cause.finding.block.as_ref().filter(|_| cause.is_of_a_section) else {
            return false;
        };
        let of_turn = self.today.iter().filter(|row| row.is_step && row.turn.place == cause.worst);
        let mut sizes =
            of_turn.flat_map(|row| &row.size).filter(|size| !size.is_recorded).peekable();
        sizes.peek().is_some() && sizes.all(|size| !size.carries(block))
    }

    /// One for each scene whose recommended budget is lower than the config's, or than the one that it ran under.
    pub fn budget_causes(&self) -> Result<Vec<Cause>, Cancelled> {
        let mut causes = Vec::new();
        for scene in budgets::reference_from(self.work, self.simulation)? {
            if scene.is_upgraded || self.work.scenario.what_if.sets_a_budget() {
                continue;
            }
            let budget = scene.best().budget;
            match budget.cmp(&scene.configured) {
                Ordering::Less => causes.extend(self.budget_to_lower(&scene, budget)?),
                Ordering::Equal => causes.extend(self.budget_already_lowered(&scene)?),
                Ordering::Greater => {}
            }
        }
        Ok(causes)
    }

    fn budget_to_lower(
        &self,
        scene: &SceneBudgets,
        budget: Bound,
    ) -> Result<Option<Cause>, Cancelled> {
        let fix = tr!(
            "lower their budget from {old} to {new}",
            "请把预算从 {old} 调到 {new}",
            old = scene.configured.label(),
            new = budget.label()
        );
        let edit = Edit::Budget(scene.key, budget);
        let mended = self.run(edited(self.work.files(), &[&edit]))?;
        let cause =
            Cause::between(large_history(scene.key, fix), &self.today, &mended, self.period);
        Ok(cause.map(|cause| Cause { edit: Some(edit), ..cause }))
    }

    /// No record names the budget of the time, but a recorded history shows that it was higher than today's.
    fn budget_already_lowered(&self, scene: &SceneBudgets) -> Result<Option<Cause>, Cancelled> {
        let what_if = &self.work.scenario.what_if;
        if *what_if != what_if.baseline() {
            return Ok(None);
        }
        let evidence = BudgetEvidence::new(self.work, self.simulation, scene.key);
        let mut lowered_at = None;
        for (sent, today) in self.simulation.chosen().zip(&self.today) {
            if evidence.shows(sent)
                && budgets::was_higher(
                    scene.configured,
                    sent.history_tokens(),
                    today.history_tokens(),
                )
            {
                lowered_at = Some(sent.turn.started_at + 1);
            }
        }
        let Some(lowered_at) = lowered_at else { return Ok(None) };
        let (old, _) = evidence.best_fitting(&evidence.places(lowered_at))?;
        let mut then = self.run(edited(self.work.files(), &[&Edit::Budget(scene.key, old)]))?;
        then.retain(|row| row.turn.started_at < lowered_at);
        let finding = large_history(scene.key, already_fixed());
        let cause = Cause::between(finding, &then, &self.today, self.period);
        Ok(cause.map(|cause| Cause { fix: Fix::AlreadyMade, ..cause }))
    }
}

fn large_history(key: BudgetKey, fix: Text) -> Finding {
    let message = tr!(
        "{chats} carry more history than they need",
        "{chats}携带的历史超出所需",
        chats = chats_of(key)
    );
    Finding::new(Topic::LargeHistory, message, fix).about(Text::own(key.name()))
}
