//! The flags of `zhin usage report`, read as Zhin reads them.

use crate::model::{UsagePeriod, UsageTurn, is_part_of_key, local_time};
use crate::text::{Text, tr};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

#[derive(Clone, Default)]
pub struct Flags {
    pub days: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub session: Option<String>,
    pub zone: Option<String>,
}

#[derive(Clone)]
pub struct Options {
    pub period: UsagePeriod,
    /// Groups the days. The period is always in the local zone.
    pub zone: TimeZone,
    session: Option<String>,
    /// The sessions that `session` is a name of.
    pub named_keys: Vec<String>,
}

pub fn named_zone(name: &str) -> Result<TimeZone, Text> {
    TimeZone::get(name).map_err(|_| {
        tr!(
            "--tz: no time zone is named \"{name}\"; try Asia/Shanghai",
            "--tz：没有名为“{name}”的时区；例如 Asia/Shanghai",
            name = name
        )
    })
}

impl Options {
    pub fn resolve(flags: &Flags, now: i64, local: &TimeZone) -> Result<Self, Text> {
        let time = |flag: &'static str, given: &Option<String>| {
            let invalid = |text: &String| {
                tr!(
                    "{flag}: \"{text}\" is no time; try 2026-11-02, 2h or 1.5d",
                    "{flag}：“{text}”不是时间；例如 2026-11-02、2h 或 1.5d",
                    flag = Text::own(flag),
                    text = text
                )
            };
            given
                .as_ref()
                .map(|text| parse_time(text.trim(), now, local).ok_or_else(|| invalid(text)))
                .transpose()
        };
        let since = match time("--since", &flags.since)? {
            Some(since) => since,
            None => days_ago(flags.days.as_deref().unwrap_or("1"), now, local)?,
        };
        let zone = flags.zone.as_deref().map_or_else(|| Ok(local.clone()), named_zone)?;
        Ok(Self {
            period: UsagePeriod { since, until: time("--until", &flags.until)? },
            zone,
            session: flags.session.clone(),
            named_keys: Vec::new(),
        })
    }

    /// Every day that the recordings hold.
    pub fn all_days(zone: TimeZone) -> Self {
        Self {
            period: UsagePeriod { since: 0.0, until: None },
            zone,
            session: None,
            named_keys: Vec::new(),
        }
    }

    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    pub fn names_key_of(&self, turn: &UsageTurn) -> bool {
        self.session.as_ref().is_none_or(|pattern| matches(pattern, &turn.session_key))
    }

    pub fn admits(&self, turn: &UsageTurn) -> bool {
        turn.started_at >= self.period.since
            && self.period.until.is_none_or(|until| turn.started_at < until)
            && (self.names_key_of(turn) || self.named_keys.contains(&turn.session_key))
    }
}

/// A substring, or with `*` a glob over the whole key.
fn matches(pattern: &str, key: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return is_part_of_key(pattern, key) };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut rest) = key.strip_prefix(first).and_then(|key| key.strip_suffix(last)) else {
        return false;
    };
    for piece in middle.split('*') {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    true
}

fn epoch_ms(time: DateTime, zone: &TimeZone) -> Option<f64> {
    Some(zone.to_timestamp(time).ok()?.as_millisecond() as f64)
}

/// The count is read like `parseInt`, so `2x` is 2.
fn days_ago(given: &str, now: i64, local: &TimeZone) -> Result<f64, Text> {
    let digits: String = given
        .trim_start()
        .trim_start_matches('+')
        .chars()
        .take_while(char::is_ascii_digit)
        .collect();
    let days = digits.parse::<f64>().ok().filter(|&days| days >= 1.0);
    let days = days.ok_or_else(|| {
        tr!(
            "--days must be a whole number of at least 1, not \"{given}\"",
            "--days 必须是不小于 1 的整数，而不是“{given}”",
            given = given
        )
    })?;
    let first = Span::new()
        .try_days(days as i64 - 1)
        .ok()
        .and_then(|span| local_time(now, local).date().checked_sub(span).ok());
    Ok(first.and_then(|day| epoch_ms(day.into(), local)).unwrap_or(0.0))
}

fn parse_time(text: &str, now: i64, local: &TimeZone) -> Option<f64> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let units = [('m', 60e3), ('h', 3_600e3), ('d', 86_400e3)];
    for (unit, ms) in units {
        let amount = text
            .strip_suffix([unit, unit.to_ascii_uppercase()])
            .filter(|amount| amount.split('.').all(is_digits));
        if let Some(amount) = amount {
            return Some(now as f64 - amount.parse::<f64>().ok()? * ms);
        }
    }
    if is_digits(text) && text.len() >= 12 {
        return text.parse().ok();
    }
    let fields: Vec<&str> = text.split(['-', '/']).collect();
    if let [year, month, day] = fields[..]
        && year.len() == 4
        && fields.iter().all(|field| is_digits(field))
    {
        // A month or day that overflows rolls over, as in JavaScript.
        let new_year = Date::new(year.parse().ok()?, 1, 1).ok()?;
        let months = Span::new().try_months(month.parse::<i64>().ok()? - 1).ok()?;
        let days = Span::new().try_days(day.parse::<i64>().ok()? - 1).ok()?;
        return epoch_ms(new_year.checked_add(months).ok()?.checked_add(days).ok()?.into(), local);
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return Some(time.as_millisecond() as f64);
    }
    if let Ok(time) = jiff::fmt::rfc2822::parse(text) {
        return Some(time.timestamp().as_millisecond() as f64);
    }
    if !text.contains(':') {
        return None;
    }
    epoch_ms(text.replace('/', "-").parse().ok()?, local)
}
