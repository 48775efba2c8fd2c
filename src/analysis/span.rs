//! A period, and the one of the same length before it.

use super::usage::options::{Flags, Options};
use crate::text::{Text, tr};
use jiff::tz::TimeZone;

pub const DAY: i64 = 86_400_000;
pub const DEFAULT_DAYS: usize = 7;

#[derive(Clone, Debug)]
pub struct Span {
    pub previous_since: i64,
    pub since: i64,
    /// `None` is up to now and beyond, since the bot's clock may be ahead.
    pub until: Option<i64>,
    /// `until`, else now.
    pub end: i64,
    /// Groups the days.
    pub zone: TimeZone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    Previous,
    Current,
}

impl Span {
    /// The flags are spelt as for `usage`. Days are counted back from `--until` where it is given.
    pub fn resolve(mut flags: Flags, now: i64, local: &TimeZone) -> Result<Self, Text> {
        flags.days.get_or_insert_with(|| DEFAULT_DAYS.to_string());
        let options = Options::resolve(&flags, now, local)?;
        let within_range = |time: f64| time.clamp(0.0, 8.64e15) as i64;
        let until = options.period.until.map(within_range);
        let mut since = within_range(options.period.since);
        if let Some(until) = until
            && flags.since.is_none()
        {
            since = within_range(Options::resolve(&flags, until - 1, local)?.period.since);
        }
        let end = until.unwrap_or(now.max(since + 1));
        if end <= since {
            return Err(tr!("the period ends before it starts", "时间段的结束早于开始"));
        }
        let whole_days = ((end - since) as u64).next_multiple_of(DAY as u64) as i64;
        let length =
            if flags.since.is_none() && until.is_none() { whole_days } else { end - since };
        Ok(Self { previous_since: since - length, since, until, end, zone: options.zone })
    }

    pub fn always(now: i64, zone: TimeZone) -> Self {
        Self { previous_since: 0, since: 0, until: None, end: now, zone }
    }

    pub fn half_of(&self, time: i64) -> Option<Half> {
        if time < self.previous_since || self.until.is_some_and(|until| time >= until) {
            return None;
        }
        Some(if time < self.since { Half::Previous } else { Half::Current })
    }
}
