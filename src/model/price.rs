//! Money: a user's price file, and sums that know what they leave out.

use crate::text::{Text, tr};
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;
use std::collections::BTreeMap;
use std::path::PathBuf;
use strum::VariantArray;

/// For a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Rates {
    pub input: f64,
    pub cached: f64,
    pub cache_write: f64,
    /// For a write that the cache keeps for an hour.
    pub cache_write_1h: f64,
    pub output: f64,
}

/// When some rates hold. A condition that is not given always does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times {
    /// Both days count.
    pub from: Option<Date>,
    pub until: Option<Date>,
    pub days: Option<Vec<Weekday>>,
    /// The start counts and the end does not. They may lie on both sides of midnight.
    pub hours: Option<(Time, Time)>,
}

impl Times {
    fn contain(&self, moment: DateTime) -> bool {
        let (date, time) = (moment.date(), moment.time());
        let is_within = |(start, end): (Time, Time)| {
            if start < end { start <= time && time < end } else { start <= time || time < end }
        };
        self.from.is_none_or(|from| from <= date)
            && self.until.is_none_or(|until| date <= until)
            && self.days.as_ref().is_none_or(|days| days.contains(&date.weekday()))
            && self.hours.is_none_or(is_within)
    }
}

/// One model's rates, with those for certain hours and dates.
#[derive(Clone, Debug, PartialEq)]
pub struct Tariff {
    pub usual: Rates,
    /// The first that fits a call replaces the usual rates.
    pub timed: Vec<(Times, Rates)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PriceFile {
    pub path: PathBuf,
    pub text: String,
    pub currency: Currency,
    /// Of its hours and dates.
    pub zone: TimeZone,
    /// By the model's id in lower case.
    pub models: BTreeMap<String, Tariff>,
}

impl PriceFile {
    pub fn rates(&self, model: &str, millis: i64) -> Option<Rates> {
        let tariff = self.models.get(&model.to_lowercase())?;
        let moment = super::local_time(millis, &self.zone);
        let timed = tariff.timed.iter().find(|(times, _)| times.contain(moment));
        Some(timed.map_or(tariff.usual, |(_, rates)| *rates))
    }
}

/// Three capital letters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Currency(String);

impl Currency {
    pub const LEAST_SHOWN: f64 = 0.0001;

    pub fn dollars() -> Self {
        Self("USD".into())
    }

    pub fn parse(code: &str) -> Option<Self> {
        let is_code = code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_code.then(|| Self(code.to_ascii_uppercase()))
    }

    pub fn code(&self) -> &str {
        &self.0
    }

    /// Small amounts keep two digits that are not zero, down to [`Self::LEAST_SHOWN`].
    pub fn amount(&self, amount: f64) -> Text {
        if amount > 0.0 && amount < Self::LEAST_SHOWN {
            return Text::join([Text::own("<"), self.amount(Self::LEAST_SHOWN)], "");
        }
        let decimals =
            if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 4.0) as usize } else { 2 };
        Text::own(match self.code() {
            "USD" => format!("${amount:.decimals$}"),
            "CNY" | "RMB" => format!("¥{amount:.decimals$}"),
            code => format!("{amount:.decimals$} {code}"),
        })
    }

    pub fn spell(&self, cost: Cost) -> Text {
        match cost.amount() {
            None if !cost.rests_on(Basis::Unpriced) => tr!("unmetered", "不按量计费"),
            None => tr!("unpriced", "未定价"),
            Some(amount) if cost.is_partial() => {
                let at_least = if amount < Self::LEAST_SHOWN { 0.0 } else { amount };
                Text::join([Text::own("≥"), self.amount(at_least)], "")
            }
            Some(amount) => self.amount(amount),
        }
    }
}

/// Where a call's cost comes from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    /// The provider's reply said it.
    Reported,
    File,
    /// The table has the host that the call went to.
    List,
    /// The table lacks that host, so this is what the model's maker would charge.
    Guess,
    /// The model runs on the user's own machine.
    Local,
    /// A subscription pays for it, whatever its tokens.
    Plan,
    Unpriced,
}

impl Basis {
    pub fn has_amount(self) -> bool {
        matches!(self, Self::Reported | Self::File | Self::List | Self::Guess)
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// The sum of some calls' prices, in one currency.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    sum: f64,
    /// A bit for each [`Basis`] that some call has.
    bases: u8,
    /// More was billed, as when a reply ended before it told its output.
    is_lower_bound: bool,
}

impl Cost {
    pub fn new(sum: f64, basis: Basis) -> Self {
        Self { sum, bases: basis.bit(), is_lower_bound: false }
    }

    pub fn of(price: Option<f64>) -> Self {
        Self::new(
            price.unwrap_or_default(),
            if price.is_some() { Basis::List } else { Basis::Unpriced },
        )
    }

    pub fn at_least(self) -> Self {
        Self { is_lower_bound: true, ..self }
    }

    pub fn rests_on(self, basis: Basis) -> bool {
        self.bases & basis.bit() != 0
    }

    pub fn bases(self) -> impl Iterator<Item = Basis> {
        Basis::VARIANTS.iter().copied().filter(move |&basis| self.rests_on(basis))
    }

    /// `None` if there were calls, and none had a price by the token.
    pub fn amount(self) -> Option<f64> {
        (self.bases == 0 || self.bases().any(Basis::has_amount)).then_some(self.sum)
    }

    /// Its amount is a lower bound.
    pub fn is_partial(self) -> bool {
        self.amount().is_some() && (self.rests_on(Basis::Unpriced) || self.is_lower_bound)
    }

    /// For sorting: what is known of it.
    pub fn known(self) -> f64 {
        self.sum
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.bases |= other.bases;
        self.is_lower_bound |= other.is_lower_bound;
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        let mut total = Self::default();
        for cost in costs {
            total += cost;
        }
        total
    }
}
