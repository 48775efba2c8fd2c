//! The turns that the edits are priced on: those of a period, or those of a baseline.

use crate::measure::{
    CallRow, ChosenTraffic, DAY, Period, PeriodChoice, Scenario, Simulation, Sketch, Work,
};
use crate::model::{Cancelled, Diagnostic, Workspace};
use crate::reports::subject::billed_keys_of;
use crate::text::{Text, shown, tr};
use crate::zhin::release::RuleSet;
use anyhow::Result;
use serde_json::Value;
use std::collections::HashSet;
use std::sync::Arc;

/// The turns to run again: a period's from the records, or a baseline's.
pub enum Turns {
    /// With part of a key, a name or a scene.
    Period(PeriodChoice, Option<String>),
    Baseline(Box<Sketch>),
}

/// The turns, ready to be run.
pub(super) struct Runner<'a> {
    pub run: &'a (dyn Fn(&Scenario) -> Result<Vec<CallRow>, Cancelled> + Sync),
    /// From the day of the first turn on record, where that is later than its start.
    pub period: Period,
    pub billed: &'a [CallRow],
    /// The share by which the simulation missed the real bill. It takes a backtest.
    pub error: &'a dyn Fn() -> Option<f64>,
    pub release: &'static RuleSet,
    pub failures: &'a [Diagnostic],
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
        let cause = match serde_json::from_value::<Sketch>(traffic) {
            Ok(sketch) if sketch.is_sound() => return Ok(Self::Baseline(Box::new(sketch))),
            Ok(_) => tr!("a figure is out of range", "有数字超出范围"),
            Err(error) => shown(error.to_string()),
        };
        Err(tr!(
            "its traffic is damaged ({cause}); run `check --write-baseline` again",
            "它的 traffic 已损坏（{cause}）；请重新运行 `check --write-baseline`",
            cause = cause
        ))
    }

    pub(super) fn with_runner<T>(
        &self,
        work: &Work,
        earlier: &Arc<Workspace>,
        job: impl FnOnce(Runner) -> Result<T, Cancelled>,
    ) -> Result<T> {
        let (choice, filter) = match self {
            Self::Period(choice, filter) => (choice, filter),
            Self::Baseline(sketch) => {
                return Ok(job(Runner {
                    run: &|scenario| Ok(sketch.run(work, scenario)),
                    period: Period {
                        since: sketch.since,
                        until: sketch.until,
                        ..Period::always(work)
                    },
                    billed: &sketch.billed(work),
                    error: &|| sketch.error,
                    release: sketch.release().unwrap_or(RuleSet::newest()),
                    failures: &[],
                })?);
            }
        };
        let period = Period::of(choice, work)?;
        let keys = billed_keys_of(work.bot, filter.as_deref(), period.previous_since)?;
        let outcome = of_period(work, period.clone(), keys.as_ref(), earlier, job)?;
        Ok(outcome.ok_or_else(|| no_turns(work, &period))?)
    }
}

/// `None` if the period has no billed call.
pub(super) fn of_period<T>(
    work: &Work,
    mut period: Period,
    keys: Option<&HashSet<String>>,
    earlier: &Arc<Workspace>,
    job: impl FnOnce(Runner) -> Result<T, Cancelled>,
) -> Result<Option<T>, Cancelled> {
    // The day before leaves the cache as the period found it.
    let read = ChosenTraffic::read(work, period.since - DAY, keys)?;
    let traffic = read.chosen();
    let is_in_period = |row: &CallRow| row.is_billed && period.holds(row.turn.started_at);
    if !traffic.billed.iter().any(is_in_period) {
        return Ok(None);
    }
    let simulation =
        Simulation::across_an_edit(work, &read.whole, earlier)?.reporting_on(read.filter());
    // Days before the bot began would make a month seem cheaper.
    let first = work.bot.first_active().unwrap_or(i64::MAX).min(traffic.billed[0].turn.started_at);
    period.since = period.since.max(period.start_of_day(first));
    let runner = Runner {
        run: &|scenario| simulation.run(work, scenario),
        billed: &Vec::from_iter(simulation.chosen().cloned()),
        release: work.next_release().own(),
        failures: &traffic.failures,
        error: &|| simulation.error(|row| period.holds(row.turn.started_at)),
        period: period.clone(),
    };
    job(runner).map(Some)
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
