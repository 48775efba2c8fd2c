use crate::js;
use crate::text::{Text, shown, text, tr};
use serde_json::Value;

/// A limit that may be lifted, which Zhin's config and our JSON spell as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Bound {
    AtMost(usize),
    #[default]
    Unlimited,
}

impl Bound {
    pub fn from_number(number: usize) -> Self {
        if number == 0 { Self::Unlimited } else { Self::AtMost(number) }
    }

    pub fn to_number(self) -> usize {
        match self {
            Self::AtMost(limit) => limit,
            Self::Unlimited => 0,
        }
    }

    pub fn allows(self, amount: usize) -> bool {
        Self::AtMost(amount) <= self
    }

    /// As a budget, such as `8k`.
    pub fn label(self) -> Text {
        match self {
            Self::Unlimited => tr!("no limit", "不限"),
            Self::AtMost(limit) if limit.is_multiple_of(1_000) => text!("{n}k", n = limit / 1_000),
            Self::AtMost(limit) => shown(limit),
        }
    }
}

/// A number of tokens as `historyTokens` takes it, such as `8000` or `"8k"`.
pub fn parse_tokens(value: &Value) -> Option<usize> {
    let tokens = match value {
        Value::String(text) if js::units(text) <= 32 => parse_decimal(text)?,
        _ => value.as_f64()?,
    };
    (tokens >= 0.0).then_some(tokens as usize)
}

fn parse_decimal(text: &str) -> Option<f64> {
    let text: String = text.chars().filter(|&c| !js::is_space(c)).collect();
    let (decimal, factor) = match text.strip_suffix(['k', 'K']) {
        Some(decimal) => (decimal, 1000.0),
        None => (text.as_str(), 1.0),
    };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if !decimal.split('.').all(is_digits) {
        return None;
    }
    Some(decimal.parse::<f64>().ok()? * factor)
}
