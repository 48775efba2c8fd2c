//! Money: a user's price file, and sums that know what they leave out.

use crate::text::{Text, tr};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// For a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub input: f64,
    pub cached: f64,
    pub cache_write: f64,
    pub output: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PriceFile {
    pub path: PathBuf,
    pub currency: Currency,
    /// By the model's id in lower case.
    pub models: BTreeMap<String, Rates>,
}

/// Three capital letters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Currency(String);

impl Currency {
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

    /// Small amounts keep two digits that are not zero.
    pub fn amount(&self, amount: f64) -> Text {
        let decimals =
            if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 6.0) as usize } else { 2 };
        Text::own(match self.code() {
            "USD" => format!("${amount:.decimals$}"),
            "CNY" | "RMB" => format!("¥{amount:.decimals$}"),
            code => format!("{amount:.decimals$} {code}"),
        })
    }

    pub fn spell(&self, cost: Cost) -> Text {
        match cost.amount() {
            None => tr!("unpriced", "未定价"),
            Some(amount) if cost.is_partial() => {
                Text::join([Text::own("≥"), self.amount(amount)], "")
            }
            Some(amount) => self.amount(amount),
        }
    }
}

/// The sum of some calls' prices, in one currency.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    sum: f64,
    has_priced: bool,
    has_unpriced: bool,
}

impl Cost {
    pub fn of(price: Option<f64>) -> Self {
        Self {
            sum: price.unwrap_or_default(),
            has_priced: price.is_some(),
            has_unpriced: price.is_none(),
        }
    }

    /// `None` if there were calls, and none had a price.
    pub fn amount(self) -> Option<f64> {
        (self.has_priced || !self.has_unpriced).then_some(self.sum)
    }

    pub fn is_partial(self) -> bool {
        self.has_priced && self.has_unpriced
    }

    /// For sorting: what is known of it.
    pub fn known(self) -> f64 {
        self.sum
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.has_priced |= other.has_priced;
        self.has_unpriced |= other.has_unpriced;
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
