//! `why` for a period: the findings of all its turns, summed by cause, with each mechanical fix tried.

mod json;
pub mod patch;
mod screen;
mod sum;
pub(super) mod view;

use crate::advice::{Edit, budgets, cache_breaks, config_lines, edited};
use crate::analysis::{Finding, Topic};
use crate::measure::{
    CallRow, Difference, Period, PeriodChoice, Scenario, Simulation, Tally, Traffic,
};
use crate::model::{Cancelled, Workspace};
use crate::render::json::versioned;
use crate::reports::money::chats_of;
use crate::reports::overview::OverviewReport;
use crate::reports::subject::keys_of;
use crate::reports::{Diagnostic, Doc, Presenter, Question, Report, Sheet, Work};
use crate::text::{Text, tr};
use anyhow::Result;
use serde_json::Value;
use std::sync::Arc;
use sum::{Cause, Fix, Saving};

/// A cause that is under this share of the period is not worth a reader's time.
const LEAST_SHARE: f64 = 0.01;

pub struct Causes {
    pub period: PeriodChoice,
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
}

pub struct CausesReport {
    overview: OverviewReport,
    files: Arc<Workspace>,
    /// The dearest first.
    causes: Vec<Cause>,
    /// The one config for all the causes that are worth mending.
    config: Option<Text>,
    /// The period's turns that were judged; of those, the ones without a recording, and the ones with unknown parts.
    turns: usize,
    unrecorded: usize,
    incomplete: usize,
    /// The turns were judged as a what-if would have sent them.
    is_what_if: bool,
}

impl Question for Causes {
    type Answer = CausesReport;

    fn answer(&self, work: &Work) -> Result<CausesReport> {
        let period = Period::of(&self.period, work)?;
        let keys = keys_of(work.bot, self.filter.as_deref())?;
        let traffic = Traffic::read(work, period.previous_since, keys.as_ref())?;
        let overview = OverviewReport::of(work, &traffic, period.clone());
        let turns = sum::judge_all(work, &traffic, &period)?;
        let simulation = Simulation::new(work, &traffic)?;
        let trials = Trials {
            today: simulation.run(work, work.scenario)?,
            simulation: &simulation,
            period: &period,
            work,
        };
        let mut causes = sum::by_cause(&turns, &period);
        for broken in cache_breaks(&simulation) {
            causes.extend(Cause::between(broken.finding, &broken.as_sent, &broken.mended, &period));
        }
        causes.extend(trials.budget_causes()?);
        causes.extend(Cause::of_judge(&traffic.billed, &period));
        let whole = overview.size(&overview.used.current);
        let mut worth_showing = Vec::new();
        for mut cause in causes {
            let own = overview.size(&Tally {
                input: cause.current.tokens,
                cost: cause.current.cost,
                ..Tally::default()
            });
            cause.is_minor = own < whole * LEAST_SHARE;
            if trials.try_fix(&mut cause)? {
                worth_showing.push(cause);
            }
        }
        worth_showing.sort_by(|a, b| {
            a.current.dearer_first(&b.current).then(a.finding.line.cmp(&b.finding.line))
        });
        let current = || turns.iter().filter(|turn| period.holds(turn.started_at));
        let mut report = CausesReport {
            causes: worth_showing,
            config: None,
            files: work.files().clone(),
            turns: current().count(),
            unrecorded: current().filter(|turn| !turn.is_recorded).count(),
            incomplete: current().filter(|turn| !turn.is_complete).count(),
            is_what_if: work.scenario.what_if != work.scenario.what_if.baseline(),
            overview,
        };
        report.config = config_lines(&work.files().config, &report.edits());
        for cause in report
            .causes
            .iter_mut()
            .filter(|cause| cause.edit.as_ref().is_some_and(Edit::is_of_config))
        {
            cause.finding.snippet = report.config.clone().filter(|_| cause.is_open());
        }
        Ok(report)
    }
}

impl CausesReport {
    /// The mechanical fixes that are worth making, and not made yet.
    fn edits(&self) -> Vec<&Edit> {
        self.causes
            .iter()
            .filter(|cause| cause.is_open())
            .filter_map(|cause| cause.edit.as_ref())
            .collect()
    }
}

/// Runs the period's turns again under today's files, with and without a fix.
struct Trials<'a> {
    work: &'a Work<'a>,
    simulation: &'a Simulation<'a>,
    period: &'a Period,
    today: Vec<CallRow>,
}

impl Trials<'_> {
    fn run(&self, files: Workspace) -> Result<Vec<CallRow>, Cancelled> {
        self.simulation.run(
            self.work,
            &Scenario {
                files: Some(Arc::new(files)),
                rival: Some(self.work.files().clone()),
                ..self.work.scenario.clone()
            },
        )
    }

    /// False if the fix was tried and saves nothing.
    fn try_fix(&self, cause: &mut Cause) -> Result<bool, Cancelled> {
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
    fn budget_causes(&self) -> Result<Vec<Cause>, Cancelled> {
        let mut causes = Vec::new();
        for scene in budgets::reference(self.work)? {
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

impl Report for CausesReport {
    fn lines(&self, sheet: Sheet) -> Doc {
        view::causes(self, sheet)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::causes(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.overview.notices()
    }
}
