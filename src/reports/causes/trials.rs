//! Trying a fix before it is advised.

use super::sum::{Cause, Fix};
use crate::advice::{Edit, budgets, edited};
use crate::analysis::{Finding, Topic};
use crate::measure::{CallRow, Difference, Period, Scenario, Simulation, Work};
use crate::model::{Cancelled, Workspace};
use crate::reports::money::chats_of;
use crate::text::{Text, tr};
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

    /// False if the fix was tried and saves nothing.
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
        let saves = difference.change() < 0.0;
        cause.fix = Fix::Tried(Box::new(difference));
        Ok(saves)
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

    /// One for each scene whose recommended budget is lower than the config's.
    pub fn budget_causes(&self) -> Result<Vec<Cause>, Cancelled> {
        let mut causes = Vec::new();
        for scene in budgets::reference_from(self.work, self.simulation)? {
            let budget = scene.best().budget;
            if scene.is_upgraded
                || budget >= scene.configured
                || self.work.scenario.what_if.sets_a_budget()
            {
                continue;
            }
            let message = tr!(
                "{chats} carry more history than they need",
                "{chats}携带的历史超出所需",
                chats = chats_of(scene.key)
            );
            let fix = tr!(
                "lower their budget from {old} to {new}",
                "请把预算从 {old} 调到 {new}",
                old = scene.configured.label(),
                new = budget.label()
            );
            let finding =
                Finding::new(Topic::LargeHistory, message, fix).about(Text::own(scene.key.name()));
            let edit = Edit::Budget(scene.key, budget);
            let mended = self.run(edited(self.work.files(), &[&edit]))?;
            let cause = Cause::between(finding, &self.today, &mended, self.period);
            causes.extend(cause.map(|cause| Cause { edit: Some(edit), ..cause }));
        }
        Ok(causes)
    }
}
