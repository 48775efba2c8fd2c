//! `plan`: a period's turns run again, under the files before some edits and under those after.

mod edits;
mod json;
mod screen;
mod view;

use super::money::Rise;
use super::subject::keys_of;
use super::{Question, Report};
use crate::measure::{
    CallRow, DAY, Difference, Period, PeriodChoice, Pricing, Scenario, Simulation, Size, Sketch,
    Tally, Traffic, Work,
};
use crate::model::{Basis, Cancelled, Diagnostic, Severity, Uncompared, Workspace};
use crate::render::doc::Doc;
use crate::render::json::versioned;
use crate::render::{Presenter, Sheet};
use crate::source::workspace::read_workspace;
use crate::source::{config, file, git};
use crate::text::{Text, counted, public, shown, text, tr};
use crate::zhin::release::Setting;
use anyhow::Result;
use edits::Edit;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub struct Plan {
    pub against: Before,
    pub turns: Turns,
    pub max_rise: Option<Rise>,
}

/// Where the files before the edits are.
pub enum Before {
    /// With no repository, they are today's.
    Head,
    /// With no repository, they are these.
    HeadOr(Arc<Workspace>),
    /// A folder or a git revision.
    Named(String),
}

pub enum Turns {
    /// With part of a key, a name or a scene.
    Period(PeriodChoice, Option<String>),
    Baseline(Box<Sketch>),
}

pub struct PlanReport {
    pricing: Pricing,
    /// From the first turn on record, where that is later than the period's start.
    period: Period,
    against: Text,
    billed: Tally,
    together: Difference,
    edits: Vec<(Edit, Difference)>,
    /// The share by which the simulation missed the real bill.
    error: Option<f64>,
    unpriced: Vec<String>,
    /// What the figures leave out.
    unjudged: Vec<Text>,
    /// Some edit could not be priced at all.
    is_partly_unpriced: bool,
    max_rise: Option<Rise>,
    notices: Vec<Diagnostic>,
}

impl Turns {
    pub fn of_baseline(mut file: Value) -> Result<Self, Text> {
        if file["version"].as_u64() > Some(2) {
            return Err(tr!(
                "a later release of zhin-inspect wrote it",
                "它是由更新版本的 zhin-inspect 写出的"
            ));
        }
        let Some(traffic) = file.get_mut("traffic").map(Value::take) else {
            return Err(tr!(
                "it holds no turns; run `check --write-baseline` again where the bot's store is",
                "它不含轮次；请在有机器人数据库的地方重新运行 `check --write-baseline`"
            ));
        };
        let sketch = serde_json::from_value(traffic).ok().filter(Sketch::is_sound);
        sketch
            .map(|sketch| Self::Baseline(Box::new(sketch)))
            .ok_or_else(|| tr!("its traffic is damaged", "它的 traffic 已损坏"))
    }
}

/// The turns, ready to be run.
struct Runner<'a> {
    run: &'a (dyn Fn(&Scenario) -> Result<Vec<CallRow>, Cancelled> + Sync),
    period: Period,
    billed: &'a [CallRow],
    error: Option<f64>,
}

impl Question for Plan {
    type Answer = PlanReport;

    fn answer(&self, work: &Work) -> Result<PlanReport> {
        if work.files().config_is_broken {
            return Err(tr!(
                "the config cannot be read, so nothing can be priced",
                "配置无法读取，因此无法计价"
            )
            .into());
        }
        let (before, against, mut notices) = self.files_before(work)?;
        let mut report = match &self.turns {
            Turns::Period(choice, filter) => {
                let mut period = Period::of(choice, work)?;
                let keys = keys_of(work.bot, filter.as_deref())?;
                // The day before leaves the cache as the period found it.
                let traffic = Traffic::read(work, period.since - DAY, keys.as_ref())?;
                let Some(first) =
                    traffic.billed.iter().find(|row| period.holds(row.turn.started_at))
                else {
                    return Err(no_turns(work, &period).into());
                };
                if traffic.billed[0].turn.started_at >= period.since {
                    period.since = period.since.max(period.start_of_day(first.turn.started_at));
                }
                notices.extend_from_slice(&traffic.failures);
                let simulation = Simulation::new(work, &traffic)?;
                let error = simulation.error(|row| period.holds(row.turn.started_at));
                let run = |scenario: &Scenario| simulation.run(work, scenario);
                compare(
                    work,
                    before,
                    Runner { run: &run, billed: &simulation.as_sent, period, error },
                )?
            }
            Turns::Baseline(sketch) => {
                let period =
                    Period { since: sketch.since, until: sketch.until, ..Period::always(work) };
                let run = |scenario: &Scenario| Ok(sketch.run(work, scenario));
                let mut report = compare(
                    work,
                    before,
                    Runner { run: &run, billed: &sketch.billed(work), error: sketch.error, period },
                )?;
                report.note_limits_of(sketch);
                report
            }
        };
        report.against = against;
        report.max_rise = self.max_rise;
        notices.extend(report.why_limit_is_unjudged().map(Diagnostic::error));
        report.notices = notices;
        Ok(report)
    }
}

fn no_turns(work: &Work, period: &Period) -> Text {
    let [first, last] = period.days().map(|day| Text::own(day.to_string()));
    let hint = work.bot.last_active().map(|time| {
        tr!(
            "; the bot was last active on {day}: use --days or --since",
            "；机器人最后一次活动在 {day}，请用 --days 或 --since",
            day = Text::own(period.day_of(time).to_string())
        )
    });
    tr!(
        "there are no turns from {first} to {last} to price the edits on{hint}",
        "{first} 至 {last} 没有可用来计价的轮次{hint}",
        first = first,
        last = last,
        hint = hint.unwrap_or_default()
    )
}

impl Plan {
    /// With their name, and what could not be read of them.
    fn files_before(&self, work: &Work) -> Result<(Arc<Workspace>, Text, Vec<Diagnostic>), Text> {
        let today = work.files();
        let name = match &self.against {
            Before::Named(name) if Path::new(name).is_dir() => {
                return Ok((Arc::new(folder(today, Path::new(name))?), shown(name), Vec::new()));
            }
            Before::Named(name) => name,
            _ if git::has_head(&today.root) => "HEAD",
            Before::Head => {
                return Ok((today.clone(), tr!("today's files", "现在的文件"), Vec::new()));
            }
            Before::HeadOr(files) => {
                return Ok((
                    files.clone(),
                    tr!("the files as they were at the start", "启动时的文件"),
                    Vec::new(),
                ));
            }
        };
        let earlier = git::workspace_and_config_at(today, name)?;
        let mut notices: Vec<Diagnostic> =
            earlier.uncompared.iter().map(Uncompared::diagnostic).collect();
        // The repository may be that of something else, which does not hold the bot.
        if notices.iter().any(|notice| notice.severity == Severity::Error)
            && !matches!(self.against, Before::Named(_))
        {
            notices = vec![Diagnostic::warning(tr!(
                "HEAD does not have this workspace, so edited files are not priced; use --against",
                "HEAD 中没有这个工作区，因此文件的改动未计价；请使用 --against"
            ))];
            return Ok((today.clone(), tr!("today's files", "现在的文件"), notices));
        }
        Ok((Arc::new(earlier.workspace), public(name), notices))
    }
}

/// A copy of the workspace, read with today's variables.
fn folder(today: &Workspace, path: &Path) -> Result<Workspace, Text> {
    let other =
        read_workspace(&std::path::absolute(path).map_err(shown)?, &today.environment, None);
    if let Some(file) = other.unreadable.first() {
        return Err(text!("{path}: {cause}", path = path, cause = file.cause));
    }
    if other.is_empty() {
        return Err(tr!(
            "{path} has no config and no bootstrap file",
            "{path} 中没有配置，也没有引导文件",
            path = path
        ));
    }
    let mut config = today.config.clone();
    if let Some(name) = &other.config.file {
        config = config::config_from_text(
            today,
            name,
            &file::read_named(&path.join(name), file::CONFIG_LIMIT)?,
            &path.join(name),
        )?;
    }
    Ok(Workspace {
        bootstrap: other.bootstrap,
        prompts: other.prompts,
        skills: other.skills,
        config,
        ..today.clone()
    })
}

fn compare(work: &Work, before: Arc<Workspace>, runner: Runner) -> Result<PlanReport, Cancelled> {
    let Runner { run, period, billed, error } = runner;
    let sides = edits::sides(work, before);
    let edits = edits::between(&sides);
    let mut scenarios = vec![&sides.before, &sides.after];
    if edits.len() > 1 {
        scenarios.extend(edits.iter().map(|edit| &edit.alone));
    }
    let runs = work.each_with_progress(&scenarios, |scenario| run(scenario))?;
    let is_in_period = |row: &CallRow| period.holds(row.turn.started_at);
    let mut differences =
        runs[1..].iter().map(|rows| Difference::between(&runs[0], rows, is_in_period));
    let together = differences.next().expect("the side after");
    let alone: Vec<Difference> =
        if edits.len() > 1 { differences.collect() } else { vec![together.clone()] };
    let mut edits: Vec<(Edit, Difference)> = edits.into_iter().zip(alone).collect();
    edits.sort_by(|(_, a), (_, b)| b.change().abs().total_cmp(&a.change().abs()));
    let both_sides = runs[..2].iter().flatten().filter(|row| is_in_period(row) && row.is_billed);
    let lacks_price = |row: &&CallRow| row.count.is_some() && row.cost.rests_on(Basis::Unpriced);
    let unpriced: BTreeSet<&str> = both_sides.filter(lacks_price).map(CallRow::model).collect();
    Ok(PlanReport {
        pricing: Pricing::of(&work.bot.snapshot(&Default::default())),
        against: Text::default(),
        billed: Tally::of(billed.iter().filter(|row| is_in_period(row))),
        unpriced: unpriced.into_iter().map(Into::into).collect(),
        unjudged: unjudged(
            &sides,
            &Vec::from_iter(runs[1].iter().filter(|row| is_in_period(row) && row.is_billed)),
            &edits,
        ),
        is_partly_unpriced: false,
        max_rise: None,
        notices: Vec::new(),
        period,
        together,
        edits,
        error,
    })
}

fn unjudged(sides: &edits::Sides, calls: &[&CallRow], edits: &[(Edit, Difference)]) -> Vec<Text> {
    let count = |test: fn(&Size) -> bool| {
        calls.iter().flat_map(|row| &row.size).filter(|size| test(size)).count()
    };
    let fixed = calls.len() - count(|size| !size.is_recorded);
    let incomplete = count(|size| !size.prompt.is_complete);
    let has = |kind: edits::Kind| edits.iter().any(|(edit, _)| edit.kind == kind);
    let rules = sides.after.what_if.rules;
    let mut notes = Vec::new();
    if fixed > 0 {
        notes.push(tr!(
            "{n} as billed on both sides: those of sub-agents and summaries, and those of which only the counts are kept.",
            "{n} 次调用在两边都按原账单计：它们属于子代理或摘要，或者只保留了计数。",
            n = counted(fixed, "call stays", "calls stay")
        ));
    }
    if incomplete > 0 {
        notes.push(tr!(
            "No recording shows Zhin's own text and tools for {n}, so their size is taken from the provider's counts, where there are any.",
            "{n} 次调用没有实录能给出 Zhin 自带的文本和工具，其大小按提供商计数（如果有）推算。",
            n = counted(incomplete, "call", "calls")
        ));
    }
    if has(edits::Kind::Tools) {
        notes.push(tr!(
            "The calls that load a tool are not added or removed, and a tool that no recording has is not counted.",
            "加载工具的调用不会增减；没有实录的工具不计入。"
        ));
    }
    if has(edits::Kind::Release) {
        notes.push(tr!(
            "The other release's own text and per-turn context are taken to be as long as today's.",
            "假定另一个版本自带的文本和单轮上下文与现在一样长。"
        ));
    }
    if has(edits::Kind::Budget) && rules.is_some_and(|rules| !rules.has(Setting::HistoryTokens)) {
        notes.push(tr!(
            "This release has no history budget; add --rules to price one after an upgrade.",
            "这个版本没有历史预算；可加上 --rules 计算升级后的效果。"
        ));
    }
    notes
}

impl PlanReport {
    fn note_limits_of(&mut self, sketch: &Sketch) {
        if self.has_edit_beyond_a_baseline() {
            self.unjudged.push(tr!("A baseline has no tools and no rows, so it cannot price resident tools or another release.", "基线不含工具和记录，因此无法为常驻工具或其他版本计价。"));
            self.is_partly_unpriced = true;
        }
        if sketch.left_out > 0 {
            self.unjudged.push(tr!(
                "The baseline leaves out {n} of sub-agents, summaries and the like.",
                "基线不含子代理、摘要等的 {n} 次调用。",
                n = counted(sketch.left_out, "call", "calls")
            ));
        }
    }

    fn has_edit_beyond_a_baseline(&self) -> bool {
        self.edits
            .iter()
            .any(|(edit, _)| matches!(edit.kind, edits::Kind::Tools | edits::Kind::Release))
    }

    fn is_priced(&self) -> bool {
        self.unpriced.is_empty() && self.together.is_priced()
    }

    /// The change in money; without every price, in input tokens.
    fn change_of(&self, difference: &Difference) -> f64 {
        if self.is_priced() {
            difference.change()
        } else {
            difference.after.input as f64 - difference.before.input as f64
        }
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
        } else if self.is_partly_unpriced && !self.has_failed() {
            tr!("the baseline cannot price one of the edits", "基线无法为其中一项改动计价")
        } else {
            return None;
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
    fn lines(&self, sheet: Sheet) -> Doc {
        view::plan(self, sheet)
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::plan(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        self.notices.clone()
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
