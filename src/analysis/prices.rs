//! What a call costs: by the user's file, else by the built-in table, at the time of the call.

use crate::model::{Cost, Currency, ProviderCount, Rates, Snapshot};
use crate::rebuild::CallFacts;
use genai_prices::{Calculator, PriceRequest, Usage, UsageKey};
use std::path::PathBuf;

/// A test holds this to `Cargo.lock`.
pub const TABLE: &str = "genai-prices 0.2.1";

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

/// Its first use takes a noticeable time.
pub fn load_table() {
    _ = Calculator::bundled();
}

pub fn model_of<'a>(snapshot: &'a Snapshot, facts: &'a CallFacts) -> Option<&'a str> {
    facts.model.as_deref().or(snapshot.workspace.config.model.id.as_deref())
}

pub fn cost(snapshot: &Snapshot, facts: &CallFacts, count: ProviderCount) -> Cost {
    Cost::of(price(snapshot, facts, count))
}

pub fn price(snapshot: &Snapshot, facts: &CallFacts, count: ProviderCount) -> Option<f64> {
    let model = model_of(snapshot, facts)?;
    let cached = count.cached.unwrap_or(0).min(count.input);
    let written = count.written.unwrap_or(0).min(count.input - cached);
    let [input, cached, written, output] =
        [count.input, cached, written, count.output.unwrap_or(0)].map(|tokens| tokens as f64);
    if let Some(file) = &snapshot.price_file {
        if let Some(Rates { input: fresh, cached: read, cache_write, output: made }) =
            file.models.get(&model.to_lowercase())
        {
            return Some(
                ((input - cached - written) * fresh
                    + cached * read
                    + written * cache_write
                    + output * made)
                    / 1e6,
            );
        }
        if file.currency != Currency::dollars() {
            return None;
        }
    }
    let usage = Usage::from([
        (UsageKey::INPUT_TOKENS, input),
        (UsageKey::CACHE_READ_TOKENS, cached),
        (UsageKey::CACHE_WRITE_TOKENS, written),
        (UsageKey::OUTPUT_TOKENS, output),
    ]);
    let time = std::time::UNIX_EPOCH.checked_add(std::time::Duration::from_millis(
        facts.sent_at.unwrap_or(snapshot.now).max(0) as u64,
    ))?;
    let request = || PriceRequest::new(model, &usage).with_timestamp(time);
    let at_its_host = base_url(snapshot, facts)
        .map(|url| genai_prices::calculate(&request().with_provider_api_url(url)));
    // A host that the table does not know is priced as the model's maker.
    let calculated = match at_its_host {
        Some(Err(error)) if error.kind() == genai_prices::ErrorKind::ProviderNotFound => {
            genai_prices::calculate(&request())
        }
        Some(result) => result,
        None => genai_prices::calculate(&request()),
    };
    Some(calculated.ok()?.total_price)
}

fn base_url<'a>(snapshot: &'a Snapshot, facts: &CallFacts) -> Option<&'a str> {
    let configured = &snapshot.workspace.config.model;
    let is_configured = facts
        .service
        .as_ref()
        .map_or(facts.model.is_none() || facts.model == configured.id, |service| {
            Some(service) == configured.alias.as_ref()
        });
    if is_configured {
        return configured.base_url.as_deref();
    }
    snapshot.catalogs.iter().find_map(|catalog| catalog.base_url(facts.service.as_deref()?))
}

#[test]
fn the_table_is_named_by_its_version() {
    let (name, version) = TABLE.split_once(' ').unwrap();
    assert!(
        include_str!("../../Cargo.lock")
            .contains(&format!("name = \"{name}\"\nversion = \"{version}\""))
    );
}
