//! A period, and the one that it is set against.

use super::Work;
use crate::analysis::usage::options::{Flags, Options};
use crate::model::local_time;
use crate::text::{Text, tr};
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub const DAY: i64 = 86_400_000;
const DEFAULT_DAYS: usize = 7;

/// A period as the user spelt it. The default is today and the six days before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PeriodChoice {
    pub days: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
}

impl PeriodChoice {
    pub fn days(days: usize) -> Self {
        Self { days: Some(days.to_string()), ..Self::default() }
    }
}

/// Two stretches of one length, which start at the same time of day.
#[derive(Clone, Debug)]
pub struct Period {
    pub since: i64,
    pub until: i64,
    pub previous_since: i64,
    pub previous_until: i64,
    /// Of every time and day that a report prints.
    pub zone: TimeZone,
}

/// The period that was asked for, or the one that it is set against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Previous,
    Current,
}

impl Period {
    pub fn of(choice: &PeriodChoice, work: &Work) -> Result<Self, Text> {
        Self::resolve(choice, work.bot.now, work.bot.last_active(), work.zone())
    }

    /// The default period, or for a bot that was quiet all through it, the same as of its last turn.
    pub fn last_active_week(work: &Work) -> Option<Self> {
        let last_active = work.bot.last_active()?;
        let zone = work.zone();
        let as_of = |now: i64| {
            Self::resolve(&PeriodChoice::default(), now, Some(last_active), zone.clone()).ok()
        };
        as_of(work.bot.now).filter(|week| week.holds(last_active)).or_else(|| as_of(last_active))
    }

    /// Every turn on record.
    pub fn always(work: &Work) -> Self {
        let until = work.bot.now.max(work.bot.last_active().unwrap_or(0) + 1);
        Self { since: 0, until, previous_since: 0, previous_until: 0, zone: work.zone() }
    }

    /// Days are counted back from `--until` where it is given.
    fn resolve(
        choice: &PeriodChoice,
        now: i64,
        last_active: Option<i64>,
        zone: TimeZone,
    ) -> Result<Self, Text> {
        let PeriodChoice { days, since, until } = choice.clone();
        let days = days.or_else(|| Some(DEFAULT_DAYS.to_string()));
        let flags = Flags { days, since, until, ..Flags::default() };
        let within_range = |time: f64| time.clamp(0.0, 2.5e14) as i64;
        let range = Options::resolve(&flags, now, &zone)?.period;
        let mut since = within_range(range.since);
        let until = match range.until.map(within_range) {
            Some(until) if choice.since.is_none() => {
                since = within_range(Options::resolve(&flags, until - 1, &zone)?.period.since);
                until
            }
            Some(until) => until,
            // The bot's clock may be ahead of ours.
            None => now.max(since + 1).max(last_active.unwrap_or(0) + 1),
        };
        if until <= since {
            return Err(tr!("the period ends before it starts", "时间段的结束早于开始"));
        }
        let moved = |time: i64, days: i64| {
            let span = jiff::Span::new().try_days(days).ok();
            let moved = span.and_then(|span| local_time(time, &zone).checked_add(span).ok());
            moved
                .and_then(|moved| zone.to_timestamp(moved).ok())
                .map_or(time + days * DAY, |moved| moved.as_millisecond())
        };
        // A day on which the clocks change is not 24 hours long.
        let mut days = ((until - since) / DAY).max(1);
        while moved(since, days) < until {
            days += 1;
        }
        let [previous_since, previous_until] = [since, until].map(|time| moved(time, -days));
        Ok(Self { since, until, previous_since, previous_until, zone })
    }

    pub fn half_of(&self, time: i64) -> Option<Half> {
        if self.holds(time) {
            return Some(Half::Current);
        }
        (self.previous_since..self.previous_until).contains(&time).then_some(Half::Previous)
    }

    pub fn holds(&self, time: i64) -> bool {
        (self.since..self.until).contains(&time)
    }

    /// Its first and last.
    pub fn days(&self) -> [Date; 2] {
        [self.since, self.until - 1].map(|time| self.day_of(time))
    }

    /// Its length, in months of 30 days.
    pub fn months(&self) -> f64 {
        (self.until - self.since) as f64 / (30 * DAY) as f64
    }

    pub fn weeks(&self) -> f64 {
        (self.until - self.since) as f64 / (7 * DAY) as f64
    }

    pub fn start_of_day(&self, time: i64) -> i64 {
        self.zone
            .to_timestamp(self.day_of(time).into())
            .map_or(time, |start| start.as_millisecond())
    }

    pub fn day_of(&self, time: i64) -> Date {
        local_time(time, &self.zone).date()
    }
}

#[test]
fn the_period_before_is_cut_at_the_same_time_of_day() {
    let zone = TimeZone::get("Europe/Berlin").unwrap();
    let at = |time: &str| zone.to_timestamp(time.parse().unwrap()).unwrap().as_millisecond();
    let resolved = |choice: PeriodChoice| {
        let period = Period::resolve(&choice, at("2026-10-27T03:00"), None, zone.clone()).unwrap();
        [period.previous_since, period.previous_until, period.since]
    };
    let since = |time: &str| PeriodChoice { since: Some(time.into()), ..PeriodChoice::default() };
    // The clocks went back on the 25th.
    assert_eq!(
        resolved(PeriodChoice::default()),
        ["2026-10-14", "2026-10-20T03:00", "2026-10-21"].map(at)
    );
    assert_eq!(
        resolved(PeriodChoice::days(1)),
        ["2026-10-26", "2026-10-26T03:00", "2026-10-27"].map(at)
    );
    assert_eq!(
        resolved(since("30h")),
        ["2026-10-23T21:00", "2026-10-25T03:00", "2026-10-25T21:00"].map(at)
    );
}
