//! The built-in list prices, with the rules of time that the table cannot hold.

use super::destination::Destination;
use super::{MILLION, Tokens};
use crate::model::{Basis, Rates, local_time};
use genai_prices::{Calculator, ErrorKind, PriceCalculation, PriceRequest, Usage, UsageKey};
use jiff::civil::{Date, DateTime, Weekday, date};
use jiff::tz::TimeZone;
use std::time::{Duration, UNIX_EPOCH};

/// A test holds this to `Cargo.lock`.
pub const TABLE: &str = "genai-prices 0.2.1";

/// In UTC. These hours lie within one day of Beijing's too.
const DEEPSEEK_PEAK_HOURS: [i8; 7] = [1, 2, 3, 6, 7, 8, 9];
const DEEPSEEK_PEAKS_SINCE: Date = date(2026, 8, 17);
const DEEPSEEK_CHEAP_WEEKENDS_SINCE: Date = date(2026, 8, 23);
const DEEPSEEK_PEAK_FACTOR: f64 = 2.0;
const HOUR: i64 = 3_600_000;

/// Its first use takes a noticeable time.
pub fn load_table() {
    _ = Calculator::bundled();
}

pub(super) fn lists_host(address: &url::Url) -> bool {
    let usage = usage_of(Tokens::default());
    let request = PriceRequest::new("any", &usage).with_provider_api_url(address.as_str());
    !genai_prices::calculate(&request)
        .is_err_and(|error| error.kind() == ErrorKind::ProviderNotFound)
}

/// A model at a host and a time.
pub(super) struct Listing<'a> {
    pub model: &'a str,
    pub destination: &'a Destination,
    pub time: i64,
}

impl Listing<'_> {
    pub fn price(&self, tokens: Tokens) -> Option<(Basis, f64)> {
        let usage = usage_of(tokens);
        let (basis, listed) = self.look_up(&usage, self.time)?;
        let moment = local_time(self.time, &TimeZone::UTC);
        if !has_deepseek_peaks(&listed) || !DEEPSEEK_PEAK_HOURS.contains(&moment.hour()) {
            return Some((basis, listed.total_price));
        }
        // The table has today's peak price in these hours of every day, so noon is asked instead.
        let noon = self.time + (12 - i64::from(moment.hour())) * HOUR;
        let (_, off_peak) = self.look_up(&usage, noon)?;
        let factor = if is_deepseek_peak_day(moment) { DEEPSEEK_PEAK_FACTOR } else { 1.0 };
        Some((basis, off_peak.total_price * factor))
    }

    /// The table tells only prices. Its tiers go by the input, so each probe has that of the call.
    pub fn rates(&self, input: usize) -> Option<Rates> {
        let input = input.max(1) as f64;
        let fresh = Tokens { input, ..Tokens::default() };
        let price = |tokens: Tokens| Some(self.price(tokens)?.1);
        let fee = price(Tokens::default())?;
        let rounded = |rate: f64| (rate * MILLION).round() / MILLION;
        let rate = |tokens: Tokens| Some(rounded((price(tokens)? - fee) * MILLION / input));
        Some(Rates {
            input: rate(fresh)?,
            cached: rate(Tokens { cached: input, ..fresh })?,
            cache_write: rate(Tokens { written: input, ..fresh })?,
            cache_write_1h: rate(Tokens { written: input, written_for_an_hour: input, ..fresh })?,
            output: rounded(price(Tokens { output: MILLION, ..fresh })? - price(fresh)?),
        })
    }

    fn look_up(&self, usage: &Usage, millis: i64) -> Option<(Basis, PriceCalculation)> {
        let time = UNIX_EPOCH.checked_add(Duration::from_millis(millis.max(0) as u64))?;
        let request = |model| PriceRequest::new(model, usage).with_timestamp(time);
        if let Some(address) = &self.destination.address {
            match genai_prices::calculate(
                &request(self.model).with_provider_api_url(address.as_str()),
            ) {
                Ok(listed) => return Some((Basis::List, listed)),
                Err(error)
                    if error.kind() == ErrorKind::ProviderNotFound
                        || self.destination.is_assumed => {}
                Err(_) => return None,
            }
        }
        // Resellers put the maker's name in front, as in `openai/gpt-5`.
        let bare = self.model.rsplit('/').next()?;
        let at_maker = [self.model, bare]
            .into_iter()
            .find_map(|model| genai_prices::calculate(&request(model)).ok())?;
        Some((Basis::Guess, at_maker))
    }
}

fn usage_of(tokens: Tokens) -> Usage {
    let mut usage = Usage::from([
        (UsageKey::INPUT_TOKENS, tokens.input),
        (UsageKey::CACHE_READ_TOKENS, tokens.cached),
        (UsageKey::CACHE_WRITE_TOKENS, tokens.written),
        (UsageKey::OUTPUT_TOKENS, tokens.output),
    ]);
    if tokens.written_for_an_hour > 0.0 {
        usage.insert(UsageKey::CACHE_WRITE_1H_TOKENS, tokens.written_for_an_hour);
    }
    if tokens.audio > 0.0 {
        usage.insert(UsageKey::INPUT_AUDIO_TOKENS, tokens.audio);
        usage.insert(UsageKey::CACHE_AUDIO_READ_TOKENS, tokens.cached_audio);
    }
    usage
}

fn has_deepseek_peaks(listed: &PriceCalculation) -> bool {
    let is_since_v4 =
        ["deepseek-v4", "deepseek-flash"].iter().any(|family| listed.model_id.starts_with(family));
    listed.provider_id == "deepseek" && is_since_v4
}

fn is_deepseek_peak_day(moment: DateTime) -> bool {
    let day = moment.date();
    let is_weekend = matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday);
    day >= DEEPSEEK_PEAKS_SINCE && !(is_weekend && day >= DEEPSEEK_CHEAP_WEEKENDS_SINCE)
}

#[test]
fn the_table_is_named_by_its_version() {
    let (name, version) = TABLE.split_once(' ').unwrap();
    assert!(
        include_str!("../../../Cargo.lock")
            .contains(&format!("name = \"{name}\"\nversion = \"{version}\""))
    );
}
