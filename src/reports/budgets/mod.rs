//! `replay --all`: every chat under other budgets, with one recommended for each scene.

pub(super) mod json;
mod view;

use crate::advice::budgets::{self, SceneBudgets};
use crate::advice::{Edit, config_lines};
use crate::measure::{ChatFilter, ChosenTraffic, Period, PeriodChoice, Pricing, Simulation};
use crate::render::json::versioned;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::subject::billed_keys_of;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::Text;
use anyhow::Result;
use serde_json::Value;

/// The turns that are run under each budget.
pub enum Replayed {
    All,
    /// Those that the recommendations rest on.
    Reference,
    Period(PeriodChoice),
}

pub struct Budgets {
    pub turns: Replayed,
    /// Part of a key, a name or a scene.
    pub filter: Option<String>,
}

pub struct BudgetsReport {
    scenes: Vec<SceneBudgets>,
    /// The same over the reference period, which the recommendations rest on.
    reference: Vec<SceneBudgets>,
    is_of_reference: bool,
    pricing: Pricing,
    /// The config for the recommended budgets, if it differs from the one in use.
    config: Option<Text>,
    failures: Vec<Diagnostic>,
}

impl Question for Budgets {
    type Answer = BudgetsReport;

    fn answer(&self, work: &Work) -> Result<BudgetsReport> {
        let reference_period = budgets::reference_period(work);
        let period = match &self.turns {
            Replayed::All => Period::always(work),
            Replayed::Reference => reference_period.clone(),
            Replayed::Period(choice) => Period::of(choice, work)?,
        };
        let since = period.since.min(reference_period.since);
        let keys = billed_keys_of(work.bot, self.filter.as_deref(), since)?;
        let read = ChosenTraffic::read(work, since, keys.as_ref())?;
        let simulation = Simulation::new(work, &read.whole)?;
        let traffic = read.chosen();
        let periods = [(&period, &read.filter()), (&reference_period, &ChatFilter::default())];
        let [scenes, reference] = budgets::compare(work, &simulation, periods)?;
        let mut report = BudgetsReport {
            pricing: Pricing::of(&traffic.snapshot),
            failures: traffic.failures.clone(),
            config: None,
            is_of_reference: matches!(self.turns, Replayed::Reference),
            scenes,
            reference,
        };
        let mut edits = Vec::new();
        for scene in &report.scenes {
            let best = report.basis_of(scene).best().budget;
            if best != scene.configured {
                edits.push(Edit::Budget(scene.key, best));
            }
        }
        report.config = config_lines(&work.files().config, &Vec::from_iter(&edits));
        Ok(report)
    }
}

impl BudgetsReport {
    /// What a scene's recommendation rests on. One that has been quiet for long has only its older turns.
    fn basis_of<'a>(&'a self, scene: &'a SceneBudgets) -> &'a SceneBudgets {
        self.reference.iter().find(|other| other.key == scene.key).unwrap_or(scene)
    }
}

impl Report for BudgetsReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::budgets(self, context)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::budgets(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.failures.clone()
    }
}

impl OnScreen for BudgetsReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        Shown { lines: self.lines(context), ..Shown::default() }
    }
}
