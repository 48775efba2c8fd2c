//! Trying a fix before it is advised.

use super::sum::{Cause, Fix};
use crate::advice::budgets::{self, SceneBudgets};
use crate::advice::{Edit, already_fixed, edited};
use crate::analysis::{Finding, Topic};
use crate::measure::{CallRow, Difference, Period, Scenario, Simulation, Size, Work};
use crate::model::{Bound, BudgetKey, Cancelled, Segment, Workspace};
use crate::reports::money::chats_of;
use crate::text::{Text, tr};
use std::cmp::Ordering;
use std::sync::Arc;

/// A recording is counted a little otherwise than the window counts.
const CLEARLY_OVER: f64 = 1.1;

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
                Ordering::Equal => causes.extend(self.budget_already_lowered(&scene)),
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
    fn budget_already_lowered(&self, scene: &SceneBudgets) -> Option<Cause> {
        let Bound::AtMost(budget) = scene.configured else { return None };
        let what_if = &self.work.scenario.what_if;
        if *what_if != what_if.baseline() {
            return None;
        }
        let as_sent = &self.simulation.as_sent;
        let is_of_scene = |row: &CallRow| row.is_step && row.turn.scene.budget_key() == scene.key;
        let was_over = |(sent, today): &(&CallRow, &CallRow)| {
            let (Some(then), Some(now)) = (&sent.size, &today.size) else { return false };
            let [then, now] = [then, now].map(|size| size.tokens_of(Segment::History));
            is_of_scene(sent)
                && sent.is_first
                && then as f64 > now.max(budget) as f64 * CLEARLY_OVER
        };
        let (last_over, _) = as_sent.iter().zip(&self.today).rfind(was_over)?;
        let mut mended = as_sent.clone();
        for (row, today) in mended.iter_mut().zip(&self.today) {
            if !is_of_scene(row) || row.turn.started_at > last_over.turn.started_at {
                continue;
            }
            if let (Some(size), Some(today)) = (&mut row.size, &today.size) {
                *size = Arc::new(Size { prompt: size.prompt.clone(), ..Size::clone(today) });
            }
        }
        let [sent, mended] = [as_sent.clone(), mended].map(|rows| self.simulation.bill(rows));
        let finding = large_history(scene.key, already_fixed());
        let cause = Cause::between(finding, &sent, &mended, self.period)?;
        Some(Cause { fix: Fix::AlreadyMade, ..cause })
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
