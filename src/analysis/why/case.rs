//! One turn as it is, and the measuring of remedies against it.

use super::remedy::{Change, Remedy, changed};
use crate::analysis::cache::rules_of;
use crate::analysis::diff::in_cache_order;
use crate::analysis::{Inspector, prices};
use crate::model::{BlockId, Cost, ProviderCount, Snapshot, ToolCounts};
use crate::rebuild::{CallFacts, CallRef, Projector, Request, tools_called};
use crate::zhin::release::RuleSet;
use std::collections::HashMap;
use std::sync::Arc;

/// A call without its text, so that a long turn fits in memory.
pub struct CallSize {
    pub at: CallRef,
    pub total: usize,
    pub is_complete: bool,
    pub provider: Option<ProviderCount>,
    pub facts: CallFacts,
    /// By the provider's count; `None` without one.
    pub cost: Option<Cost>,
    /// Those that the answer called.
    pub tools: Vec<String>,
    /// In the order that its provider caches. Ids are shared with the call before.
    blocks: Box<[(Arc<BlockId>, usize)]>,
}

impl CallSize {
    pub fn of(request: &Request, projector: &Projector, before: Option<&Self>) -> Self {
        let facts =
            CallFacts { model: request.model_id().map(Into::into), ..request.facts.clone() };
        let blocks = in_cache_order(request, rules_of(request).order)
            .into_iter()
            .filter(|block| block.tokens > 0);
        let mut known = before.iter().flat_map(|call| &call.blocks).map(|(id, _)| id);
        let mut shared = |id: &BlockId| match known.next() {
            Some(same) if **same == *id => same.clone(),
            _ => Arc::new(id.clone()),
        };
        Self {
            at: request.at,
            tools: tools_called(&projector.conversation, request.at),
            total: request.total(),
            is_complete: request.is_complete(),
            provider: request.provider,
            cost: request.provider.map(|count| prices::cost(&projector.snapshot, &facts, count)),
            facts,
            blocks: blocks.map(|block| (shared(&block.id), block.tokens)).collect(),
        }
    }

    pub fn carries(&self, id: &BlockId) -> bool {
        self.blocks.iter().any(|(other, _)| **other == *id)
    }

    /// What the call would cost less. Our tokens are scaled to the provider's where both count the whole.
    fn cost_of(&self, saving: &CallSaving, snapshot: &Snapshot) -> Option<f64> {
        let count = self.provider.unwrap_or(ProviderCount {
            input: self.total,
            cached: None,
            written: None,
            output: None,
        });
        let before = prices::price(snapshot, &self.facts, count)?;
        if saving.is_skipped {
            return Some(before);
        }
        let scale =
            if self.is_complete { count.input as f64 / self.total.max(1) as f64 } else { 1.0 };
        let less = |tokens: usize, saved: i64| {
            (tokens as f64 - saved as f64 * scale).round().max(0.0) as usize
        };
        let after = ProviderCount {
            input: less(count.input, saving.tokens),
            cached: count.cached.map(|cached| less(cached, saving.cached)),
            ..count
        };
        Some(before - prices::price(snapshot, &self.facts, after)?)
    }

    /// How many of its first tokens the provider's cached ones stand for.
    fn cached_tokens(&self) -> usize {
        let Some(ProviderCount { input, cached: Some(cached), .. }) = self.provider else {
            return 0;
        };
        if self.is_complete {
            self.total * cached / input
        } else {
            self.total.saturating_sub(input.saturating_sub(cached))
        }
    }
}

/// How exact a saving has to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// A change is made, and the call projected again.
    Projecting,
    /// The blocks that it would shrink are counted.
    Counting,
    /// The same, and only what saves tokens is looked for.
    Summing,
}

/// The calls that did not fail, if there are any; `first` and `last` are theirs.
pub struct Case<'a> {
    pub rules: &'static RuleSet,
    pub inspector: &'a Inspector,
    pub calls: &'a [CallSize],
    pub first: &'a Request,
    pub last: &'a Request,
    pub measure: Measure,
    /// Read only when a finding needs it.
    pub tool_counts: &'a (dyn Fn() -> Option<&'a ToolCounts> + Sync),
}

/// What a remedy takes out of one call.
#[derive(Clone, Copy, Default)]
pub struct CallSaving {
    pub tokens: i64,
    /// The part of them that came from the cache.
    pub cached: i64,
    pub is_skipped: bool,
}

/// A block shrinks to so many tokens, or grows by so many.
#[derive(Clone, Copy)]
enum Resize {
    To(usize),
    By(usize),
}

impl Case<'_> {
    /// With all of the remedies applied at once.
    pub fn savings(&self, remedies: &[&Remedy]) -> Vec<CallSaving> {
        let resizes = self.resizes(remedies);
        let mut savings = Vec::new();
        for (place, call) in self.calls.iter().enumerate() {
            let mut saving = CallSaving {
                is_skipped: remedies.iter().any(|remedy| remedy.skipped.contains(&place)),
                ..CallSaving::default()
            };
            let mut cache_left = call.cached_tokens();
            for (id, tokens) in &call.blocks {
                let saved = match resizes.get(&**id) {
                    _ if saving.is_skipped => *tokens as i64,
                    Some(Resize::To(kept)) => tokens.saturating_sub(*kept) as i64,
                    Some(Resize::By(growth)) => -(*growth as i64),
                    None => 0,
                };
                saving.tokens += saved;
                saving.cached += saved * cache_left.min(*tokens) as i64 / *tokens as i64;
                cache_left = cache_left.saturating_sub(*tokens);
            }
            for (id, tokens) in remedies.iter().filter_map(|remedy| remedy.added_tool.as_ref()) {
                if !saving.is_skipped && !call.carries(id) {
                    saving.tokens -= *tokens as i64;
                }
            }
            savings.push(saving);
        }
        savings
    }

    fn resizes(&self, remedies: &[&Remedy]) -> HashMap<BlockId, Resize> {
        let is_projected =
            |remedy: &Remedy| self.measure == Measure::Projecting && remedy.change.is_some();
        let changes: Vec<&Change> = remedies
            .iter()
            .filter(|remedy| is_projected(remedy))
            .filter_map(|remedy| remedy.change.as_ref())
            .collect();
        let mut resizes =
            if changes.is_empty() { HashMap::new() } else { self.projected_resizes(&changes) };
        for (id, kept) in
            remedies.iter().filter(|remedy| !is_projected(remedy)).flat_map(|remedy| &remedy.keeps)
        {
            let least = match resizes.get(id) {
                Some(Resize::To(other)) => *kept.min(other),
                _ => *kept,
            };
            resizes.insert(id.clone(), Resize::To(least));
        }
        resizes
    }

    /// The first and the last call between them hold nearly every block of the turn.
    fn projected_resizes(&self, changes: &[&Change]) -> HashMap<BlockId, Resize> {
        let changed = changed(self.inspector, changes);
        let mut resizes = HashMap::new();
        let mut requests = vec![self.first, self.last];
        requests.dedup_by_key(|request| request.at);
        for request in requests {
            let after = changed.projected(request.at);
            let sizes: HashMap<&BlockId, usize> =
                after.blocks.iter().map(|block| (&block.id, block.tokens)).collect();
            for block in &request.blocks {
                let tokens = sizes.get(&block.id).copied().unwrap_or(0);
                if tokens < block.tokens {
                    resizes.insert(block.id.clone(), Resize::To(tokens));
                } else if tokens > block.tokens {
                    resizes.insert(block.id.clone(), Resize::By(tokens - block.tokens));
                }
            }
        }
        resizes
    }

    pub fn cost_of(&self, savings: &[CallSaving]) -> Option<f64> {
        let costs = self
            .calls
            .iter()
            .zip(savings)
            .map(|(call, saving)| call.cost_of(saving, &self.inspector.projector.snapshot));
        Some(costs.sum::<Option<f64>>()?.max(0.0))
    }

    pub fn calls_carrying(&self, id: &BlockId) -> usize {
        self.calls.iter().filter(|call| call.carries(id)).count()
    }
}

pub fn total(savings: &[CallSaving]) -> usize {
    savings.iter().map(|saving| saving.tokens).sum::<i64>().max(0) as usize
}
