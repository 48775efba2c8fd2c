//! What a call costs, by where it went and when.

mod destination;
mod quotes;
mod table;

use crate::model::{Basis, Cost, Currency, ProviderCount, Rates, ReportedUsage, Snapshot};
use crate::rebuild::CallFacts;
pub use destination::anonymous_address;
use destination::{Billing, Destination};
pub use quotes::{Quotes, RatesUsed};
use std::path::PathBuf;
use table::Listing;
pub use table::{TABLE, load_table};

const MILLION: f64 = 1e6;

/// Where the prices come from.
#[derive(Clone, Debug)]
pub struct Pricing {
    pub currency: Currency,
    pub file: Option<PathBuf>,
}

impl Pricing {
    pub fn of(snapshot: &Snapshot) -> Self {
        let file = snapshot.price_file.as_deref();
        Self {
            currency: file.map_or(Currency::dollars(), |file| file.currency.clone()),
            file: file.map(|file| file.path.clone()),
        }
    }

    /// The table is in dollars, and two currencies are never added.
    pub fn uses_table(&self) -> bool {
        self.currency == Currency::dollars()
    }
}

pub fn model_of<'a>(snapshot: &'a Snapshot, facts: &'a CallFacts) -> Option<&'a str> {
    facts.model.as_deref().or(snapshot.workspace.config.model.id.as_deref())
}

/// `count` is the call's own, or one that it might have had.
pub fn cost(snapshot: &Snapshot, facts: &CallFacts, count: ProviderCount) -> Cost {
    let call = PricedCall::of(snapshot, facts, count);
    let (basis, amount) = call.charge();
    let cost = Cost::new(amount, basis);
    let is_cut_short =
        call.reported.is_some_and(|usage| usage.count.output.is_none() && usage.dollars.is_none());
    if is_cut_short { cost.at_least() } else { cost }
}

/// A call with no count costs nothing by the token only where no call does.
pub fn cost_without_count(snapshot: &Snapshot, facts: &CallFacts) -> Cost {
    let (basis, _) = PricedCall::of(snapshot, facts, ProviderCount::default()).charge();
    Cost::new(0.0, if basis.has_amount() { Basis::Unpriced } else { basis })
}

/// Tokens by the rate that they pay.
#[derive(Clone, Copy, Default)]
struct Tokens {
    /// With all of the next five.
    input: f64,
    cached: f64,
    written: f64,
    written_for_an_hour: f64,
    audio: f64,
    cached_audio: f64,
    output: f64,
}

impl Tokens {
    fn of(count: ProviderCount, reported: Option<ReportedUsage>) -> Self {
        let reported = reported.unwrap_or_default();
        let cached = count.cached.unwrap_or(0).min(count.input);
        let written = count.written.unwrap_or(0).min(count.input - cached);
        let share_for_an_hour =
            reported.written_for_an_hour as f64 / reported.count.written.unwrap_or(0).max(1) as f64;
        let cached_audio = reported.cached_audio.min(reported.audio).min(cached);
        Self {
            input: count.input as f64,
            cached: cached as f64,
            written: written as f64,
            written_for_an_hour: (written as f64 * share_for_an_hour.min(1.0)).round(),
            audio: reported.audio.min(count.input - cached - written + cached_audio) as f64,
            cached_audio: cached_audio as f64,
            output: count.output.unwrap_or(0) as f64,
        }
    }

    fn at(self, rates: Rates) -> f64 {
        let fresh = (self.input - self.cached - self.written) * rates.input;
        let written = (self.written - self.written_for_an_hour) * rates.cache_write
            + self.written_for_an_hour * rates.cache_write_1h;
        (fresh + self.cached * rates.cached + written + self.output * rates.output) / MILLION
    }
}

struct PricedCall<'a> {
    snapshot: &'a Snapshot,
    model: &'a str,
    destination: Destination,
    time: i64,
    count: ProviderCount,
    reported: Option<ReportedUsage>,
}

impl<'a> PricedCall<'a> {
    fn of(snapshot: &'a Snapshot, facts: &'a CallFacts, count: ProviderCount) -> Self {
        let model = model_of(snapshot, facts).unwrap_or_default();
        Self {
            snapshot,
            model,
            destination: Destination::of(snapshot, facts, model),
            time: facts.sent_at.unwrap_or(snapshot.now),
            count,
            reported: facts.receipt.as_ref().and_then(|receipt| receipt.usage),
        }
    }

    fn rates_in_file(&self) -> Option<Rates> {
        self.snapshot.price_file.as_ref()?.rates(self.model, self.time)
    }

    fn listing(&self) -> Listing<'_> {
        Listing { model: self.model, destination: &self.destination, time: self.time }
    }

    fn charge(&self) -> (Basis, f64) {
        let billing = self.destination.billing(self.model);
        if billing == Billing::Plan {
            return (Basis::Plan, 0.0);
        }
        let tokens = Tokens::of(self.count, self.reported);
        if let Some(rates) = self.rates_in_file() {
            return (Basis::File, tokens.at(rates));
        }
        let is_in_dollars = self
            .snapshot
            .price_file
            .as_ref()
            .is_none_or(|file| file.currency == Currency::dollars());
        if is_in_dollars && let Some(dollars) = self.reported_dollars(tokens) {
            return (Basis::Reported, dollars);
        }
        match billing {
            Billing::Local => (Basis::Local, 0.0),
            Billing::ByToken if is_in_dollars => {
                self.listing().price(tokens).unwrap_or((Basis::Unpriced, 0.0))
            }
            _ => (Basis::Unpriced, 0.0),
        }
    }

    /// For other tokens than the call had, the reported cost changes as the list price would.
    fn reported_dollars(&self, tokens: Tokens) -> Option<f64> {
        let reported = self.reported?;
        let dollars = reported.dollars?;
        if self.count == reported.count || dollars == 0.0 {
            return Some(dollars);
        }
        let (_, listed) = self.listing().price(Tokens::of(reported.count, self.reported))?;
        let (_, changed) = self.listing().price(tokens)?;
        (listed > 0.0).then(|| dollars * changed / listed)
    }
}
