//! The rates that some calls were priced at.

use super::{PricedCall, Tokens};
use crate::model::{Basis, Cost, ProviderCount, Rates, Snapshot};
use crate::rebuild::CallFacts;
use std::collections::HashMap;

/// How some calls of one model were charged.
#[derive(Clone, Debug, PartialEq)]
pub struct RatesUsed {
    pub model: String,
    pub host: Option<String>,
    pub basis: Basis,
    pub rates: Option<Rates>,
}

/// The model, the service and the upstream, as a record names them.
type Route<'a> = [Option<&'a str>; 3];

#[derive(Default)]
pub struct Quotes<'a> {
    /// Each with the number of its calls.
    all: Vec<(RatesUsed, usize)>,
    by_route: HashMap<Route<'a>, Vec<usize>>,
}

impl<'a> Quotes<'a> {
    /// Finding rates takes several look-ups, so it is done only for a cost that no known ones explain.
    pub fn add(
        &mut self,
        snapshot: &Snapshot,
        facts: &'a CallFacts,
        count: ProviderCount,
        cost: Cost,
    ) {
        let receipt = facts.receipt.as_deref();
        let upstream = receipt.map(|receipt| receipt.upstream.as_deref().unwrap_or(&receipt.path));
        let known = self
            .by_route
            .entry([facts.model.as_deref(), facts.service.as_deref(), upstream])
            .or_default();
        let tokens = Tokens::of(count, receipt.and_then(|receipt| receipt.usage));
        if let Some(&place) = known.iter().find(|&&place| self.all[place].0.explains(tokens, cost))
        {
            self.all[place].1 += 1;
            return;
        }
        let quote = RatesUsed::of(&PricedCall::of(snapshot, facts, count));
        let place =
            self.all.iter().position(|(other, _)| *other == quote).unwrap_or(self.all.len());
        if place == self.all.len() {
            self.all.push((quote, 0));
        }
        self.all[place].1 += 1;
        if !known.contains(&place) {
            known.push(place);
        }
    }

    /// By model, and then the most used first.
    pub fn into_list(mut self) -> Vec<(RatesUsed, usize)> {
        self.all
            .sort_by(|(a, a_calls), (b, b_calls)| a.model.cmp(&b.model).then(b_calls.cmp(a_calls)));
        self.all
    }
}

impl RatesUsed {
    fn of(call: &PricedCall) -> Self {
        let (basis, _) = call.charge();
        let rates = match basis {
            Basis::File => call.rates_in_file(),
            Basis::List | Basis::Guess => call.listing().rates(call.count.input),
            _ => None,
        };
        Self { model: call.model.into(), host: call.destination.host(), basis, rates }
    }

    fn explains(&self, tokens: Tokens, cost: Cost) -> bool {
        let gives_it =
            |rates: Rates| (tokens.at(rates) - cost.known()).abs() <= cost.known() * 1e-6;
        cost.rests_on(self.basis) && self.rates.is_none_or(gives_it)
    }
}
