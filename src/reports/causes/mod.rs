//! `why` for a period: the findings of all its turns, summed by cause, with each mechanical fix tried.

pub(super) mod json;
pub mod patch;
mod screen;
mod sum;
mod trials;
pub(super) mod view;

use crate::advice::{Edit, cache_breaks, config_lines};
use crate::measure::{ChosenTraffic, Period, PeriodChoice, Simulation, Tally};
use crate::model::Workspace;
use crate::render::json::versioned;
use crate::reports::overview::OverviewReport;
use crate::reports::subject::billed_keys_of;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::Text;
use anyhow::Result;
use serde_json::Value;
use std::sync::Arc;
use sum::{Cause, Fix, Saving};
use trials::Trials;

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
    /// The turns without a recording in the period before.
    unrecorded_before: usize,
    /// The turns were judged as a what-if would have sent them.
    is_what_if: bool,
}

impl Question for Causes {
    type Answer = CausesReport;

    fn answer(&self, work: &Work) -> Result<CausesReport> {
        let period = Period::of(&self.period, work)?;
        let keys = billed_keys_of(work.bot, self.filter.as_deref(), period.previous_since)?;
        let read = ChosenTraffic::read(work, period.previous_since, keys.as_ref())?;
        let traffic = read.chosen();
        let overview = OverviewReport::of(work, traffic, period.clone());
        let turns = sum::judge_all(work, traffic, &period)?;
        let simulation = Simulation::new(work, &read.whole)?.reporting_on(read.filter());
        let trials = Trials::new(work, &simulation, &period)?;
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
        let earlier = turns.iter().filter(|turn| !period.holds(turn.started_at));
        let mut report = CausesReport {
            causes: worth_showing,
            config: None,
            files: work.files().clone(),
            turns: current().count(),
            unrecorded: current().filter(|turn| !turn.is_recorded).count(),
            incomplete: current().filter(|turn| !turn.is_complete).count(),
            unrecorded_before: earlier.filter(|turn| !turn.is_recorded).count(),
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

impl Report for CausesReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::causes(self, context)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::causes(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.overview.notices()
    }
}
