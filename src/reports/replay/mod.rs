//! `replay`: one session's turns under other settings, by Zhin's estimate, which is the unit of `historyTokens`.

pub(super) mod json;
mod view;

use super::summary;
use crate::advice::budgets::{Outcome, ladder};
use crate::advice::{Edit, config_lines};
use crate::analysis::lists::percentile;
use crate::measure::{Pricing, Scenario, Simulation, Traffic};
use crate::model::{Bound, Scene};
use crate::render::json::versioned;
use crate::reports::subject::Subject;
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::text::{Text, tr};
use crate::zhin::release::{Detected, RuleSet, Setting};
use anyhow::Result;
use serde_json::Value;

pub struct Replay(pub Subject);

pub struct ReplayReport {
    heading: Doc,
    release: Detected,
    scene: Scene,
    pricing: Pricing,
    provider: Option<Observed>,
    recorded: Option<Observed>,
    /// Today's config and files.
    current: Outcome,
    /// With the user's changes, if there are any.
    chosen: Option<Outcome>,
    /// The newest release, if the bot's has something to gain and none was named.
    upgraded: Option<(&'static RuleSet, Outcome)>,
    by_budget: Vec<Outcome>,
    /// The config that gives the chosen budget; empty in a release that has none.
    config_lines: Text,
    has_other_tokenizer: bool,
}

/// p50 and p90 over the turns that have the figure.
#[derive(Clone, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Observed {
    turns: usize,
    p50: usize,
    p90: usize,
}

impl Observed {
    fn of(totals: Vec<usize>) -> Option<Self> {
        (!totals.is_empty()).then(|| Self {
            turns: totals.len(),
            p50: percentile(totals.clone(), 50),
            p90: percentile(totals, 90),
        })
    }
}

impl Question for Replay {
    type Answer = ReplayReport;

    fn answer(&self, work: &Work) -> Result<ReplayReport> {
        let rebuilder = &self.0.rebuilder;
        let last = rebuilder.conversation.last_turn();
        let chosen = work.scenario.with(|what_if| what_if.window = None);
        let current = chosen.unchanged();
        let scene = rebuilder.scene(last, &chosen.what_if);
        let release = rebuilder.release(last, &chosen.what_if);
        let traffic = Traffic::of_session(work, rebuilder)?;
        let simulation = Simulation::new(work, &traffic)?;
        let budget_under = |scenario: &Scenario| {
            let inspector = scenario.inspector(rebuilder);
            if !inspector.release(last).rules.has(Setting::HistoryTokens) {
                return Bound::Unlimited;
            }
            inspector.rebuilder.limits(inspector.scene(last), &scenario.what_if).budget
        };
        let outcome = |scenario: &Scenario| {
            Ok(Outcome::of(budget_under(scenario), simulation.run(work, scenario)?.iter()))
        };
        let firsts = || simulation.as_sent.iter().filter(|row| row.at.call == 1 && row.is_step);
        let recorded = firsts().flat_map(|row| &row.size).filter(|size| size.is_recorded);
        let mut report = ReplayReport {
            heading: summary::session_and_rules(rebuilder, release),
            pricing: Pricing::of(&rebuilder.snapshot),
            provider: Observed::of(firsts().filter_map(|row| Some(row.count?.input)).collect()),
            recorded: Observed::of(recorded.map(|size| size.total()).collect()),
            current: outcome(&current)?,
            chosen: None,
            upgraded: None,
            by_budget: Vec::new(),
            config_lines: Text::default(),
            has_other_tokenizer: !chosen.tokenizer.is_estimate(),
            release,
            scene,
        };
        if chosen.what_if != current.what_if {
            report.chosen = Some(outcome(&chosen)?);
        }
        if let Some(rules) = release.rules.upgrade() {
            report.upgraded =
                Some((rules, outcome(&chosen.with(|what_if| what_if.rules = Some(rules)))?));
        }
        if release.rules.has(Setting::HistoryTokens) {
            let in_use = [&current, &chosen].map(budget_under);
            let under =
                |&budget: &Bound| outcome(&chosen.with(|what_if| what_if.budget = Some(budget)));
            report.by_budget = work.each(&budgets_around(in_use), under)?;
            let mut edits = vec![Edit::Budget(scene.budget_key(), in_use[1])];
            edits.extend(chosen.what_if.max_messages.map(Edit::MaxMessages));
            report.config_lines =
                config_lines(&work.files().config, &Vec::from_iter(&edits)).unwrap_or_default();
        }
        Ok(report)
    }
}

/// From a quarter to four times the one in use.
fn budgets_around(in_use: [Bound; 2]) -> Vec<Bound> {
    let middle = match in_use {
        [Bound::AtMost(budget), _] | [_, Bound::AtMost(budget)] => budget.max(400),
        _ => 8_000,
    };
    ladder(middle / 4..=middle.saturating_mul(4), in_use)
}

impl Report for ReplayReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::replay(self, context)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        [self.heading.clone(), self.lines(context)].concat()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::replay(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        let note = tr!(
            "replay counts with Zhin's estimate, the unit of historyTokens",
            "重放按 Zhin 的估算计数，这也是 historyTokens 的单位"
        );
        Vec::from_iter(self.has_other_tokenizer.then(|| Diagnostic::note(note)))
    }
}
