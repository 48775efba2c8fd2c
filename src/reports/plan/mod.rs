//! `plan`: a period's turns run again, under the files before some edits and under those after.

mod before;
mod config_edits;
mod doubts;
mod edits;
mod file_edits;
pub(super) mod json;
mod screen;
mod turns;
mod view;

use super::money::Rise;
use super::{Question, Report};
use crate::measure::{CallRow, Difference, Period, Pricing, Scenario, Tally, Work};
use crate::model::{Basis, Cancelled, Diagnostic, Workspace};
use crate::render::doc::Doc;
use crate::render::json::versioned;
use crate::render::{Presenter, RenderContext};
use crate::text::{Text, tr};
use anyhow::Result;
pub use before::Before;
use before::Earlier;
use doubts::Doubts;
use edits::PlannedEdit;
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;
use turns::Runner;
pub use turns::Turns;

pub struct Plan {
    pub against: Before,
    pub turns: Turns,
    pub max_rise: Option<Rise>,
}

pub struct PlanReport {
    pricing: Pricing,
    period: Period,
    against: Text,
    /// There are no earlier files to compare with.
    is_against_today: bool,
    billed: Tally,
    together: Difference,
    edits: Vec<(PlannedEdit, Difference)>,
    /// How far off the change may be; `None` if the provider counted none of the calls.
    margin: Option<f64>,
    /// The models that have no price.
    unpriced: Vec<String>,
    doubts: Doubts,
    max_rise: Option<Rise>,
    failures: Vec<Diagnostic>,
}

impl Question for Plan {
    type Answer = PlanReport;

    fn answer(&self, work: &Work) -> Result<PlanReport> {
        let today = work.files();
        if today.config_is_broken {
            return Err(tr!(
                "the config cannot be read, so nothing can be priced",
                "配置无法读取，因此无法计价"
            )
            .into());
        }
        // A file that cannot be read would be priced as if it had been deleted.
        if let Some(file) = today.unreadable.iter().find(|file| !file.path.starts_with(".env")) {
            return Err(tr!(
                "{path} cannot be read, so nothing can be priced",
                "{path} 无法读取，因此无法计价",
                path = file.path
            )
            .into());
        }
        let earlier = self.against.read(today)?;
        let files = earlier.files.clone();
        self.turns.with_runner(work, &files, |runner| self.compare(work, earlier, runner))
    }
}

/// What other files would change, on the turns that `plan` takes by default, and how many weeks those
/// are. For a bot that has been quiet since, they are those of its last week. `None` if it has no turns.
pub fn last_week_under(
    work: &Work,
    files: Workspace,
) -> Result<Option<(Difference, f64)>, Cancelled> {
    let today = work.scenario.unchanged();
    let edited = Scenario { files: Some(Arc::new(files)), ..today.clone() };
    let compare = |runner: Runner| {
        let is_in_period = |row: &CallRow| runner.period.holds(row.turn.started_at);
        let difference =
            Difference::between(&(runner.run)(&today)?, &(runner.run)(&edited)?, is_in_period);
        Ok((difference, runner.period.weeks()))
    };
    let Some(period) = Period::last_active_week(work) else { return Ok(None) };
    turns::of_period(work, period, None, work.files(), compare)
}

impl Plan {
    fn compare(
        &self,
        work: &Work,
        earlier: Earlier,
        runner: Runner,
    ) -> Result<PlanReport, Cancelled> {
        let Runner { run, period, billed, error, release, failures } = runner;
        let sides = edits::sides(work, earlier.files.clone(), release);
        let edits = edits::between(&sides);
        let mut scenarios = vec![&sides.before, &sides.after];
        if edits.len() > 1 {
            scenarios.extend(edits.iter().map(|edit| &edit.alone));
        }
        let runs = work.each_with_progress(&scenarios, |scenario| run(scenario))?;
        let is_in_period = |row: &CallRow| period.holds(row.turn.started_at);
        let mut alone = Vec::from_iter(
            runs[1..].iter().map(|rows| Difference::between(&runs[0], rows, is_in_period)),
        );
        let together = if edits.len() > 1 { alone.remove(0) } else { alone[0].clone() };
        let [before, after] = [0, 1].map(|side| {
            Vec::from_iter(runs[side].iter().filter(|row| is_in_period(row) && row.is_billed))
        });
        let lacks_price =
            |row: &&&CallRow| row.count.is_some() && row.cost.rests_on(Basis::Unpriced);
        let unpriced: BTreeSet<&str> =
            before.iter().chain(&after).filter(lacks_price).map(|row| row.model()).collect();
        let baseline =
            if let Turns::Baseline(sketch) = &self.turns { Some(&**sketch) } else { None };
        let mut report = PlanReport {
            pricing: Pricing::of(&work.bot.snapshot(&Default::default())),
            billed: Tally::of(billed.iter().filter(|row| is_in_period(row))),
            unpriced: unpriced.into_iter().map(Into::into).collect(),
            doubts: Doubts::of(&earlier, &sides, &edits, &after, baseline),
            edits: edits.into_iter().zip(alone).collect(),
            against: earlier.name,
            is_against_today: earlier.is_todays,
            margin: None,
            max_rise: self.max_rise,
            failures: failures.to_vec(),
            period,
            together,
        };
        let is_priced = report.is_priced();
        report.margin = error().map(|error| margin(&before, &after, error, is_priced));
        let weight = |difference: &Difference| difference.change_in(is_priced).abs();
        report.edits.sort_by(|(_, a), (_, b)| weight(b).total_cmp(&weight(a)));
        Ok(report)
    }
}

/// A backtest sees only calls that were made. Against twins, those that were not are missed by up to this much more.
const UNSEEN_ERROR: f64 = 0.02;

/// How far off the change may be, if a turn's cost is missed by the share `error`. That share of
/// the change is one part. The other is chance: each turn is missed anew on each side, though by
/// no more than the edits change it, and two standard deviations of the sum are allowed for.
fn margin(before: &[&CallRow], after: &[&CallRow], error: f64, is_priced: bool) -> f64 {
    let sizes = |rows: &[&CallRow]| {
        let turns = rows.chunk_by(|a, b| a.turn.id == b.turn.id);
        Vec::from_iter(turns.map(|rows| Tally::of(rows.iter().copied()).cost_or_input(is_priced)))
    };
    let mut change = 0.0;
    let mut variance = 0.0;
    for (then, now) in sizes(before).into_iter().zip(sizes(after)) {
        change += now - then;
        variance += (error * then.hypot(now)).min((now - then).abs()).powi(2);
    }
    (error + UNSEEN_ERROR) * f64::abs(change) + 2.0 * f64::sqrt(variance)
}

impl PlanReport {
    fn is_priced(&self) -> bool {
        self.unpriced.is_empty() && self.together.is_priced()
    }

    fn change_of(&self, difference: &Difference) -> f64 {
        difference.change_in(self.is_priced())
    }

    fn why_limit_is_unjudged(&self) -> Option<Text> {
        self.max_rise?;
        let cause = if !self.unpriced.is_empty() {
            tr!(
                "{models} has no price",
                "{models} 没有价格",
                models = Text::join(&self.unpriced, ", ")
            )
        } else if !self.is_priced() {
            tr!("the calls are not charged by the token", "这些调用不按 token 计费")
        } else if self.has_failed() {
            return None;
        } else if !self.failures.is_empty() {
            tr!("some of the turns could not be read", "有些轮次无法读取")
        } else {
            self.doubts.gap.clone()?
        };
        Some(tr!(
            "--max-rise cannot be judged: {cause}",
            "无法判断 --max-rise：{cause}",
            cause = cause
        ))
    }

    pub fn markdown(&self, presenter: &Presenter) -> String {
        view::markdown(self, presenter)
    }

    /// For a frame with little room; `None` if nothing was edited.
    pub fn a_month(&self) -> Option<Text> {
        (!self.edits.is_empty()).then(|| view::a_month(self))
    }
}

impl Report for PlanReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::plan(self, context)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::plan(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        let unjudged = self.why_limit_is_unjudged().map(Diagnostic::error);
        self.failures.iter().cloned().chain(unjudged).collect()
    }

    fn has_failed(&self) -> bool {
        let [before, after] =
            [self.together.before, self.together.after].map(|tally| tally.cost.known());
        self.is_priced()
            && self
                .max_rise
                .is_some_and(|limit| limit.is_passed(before, after, self.period.months()))
    }
}
