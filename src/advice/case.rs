//! One turn as it is, and the measuring of remedies against it.

use super::remedy::Remedy;
use super::saving::{CallSaving, cached_tokens, saved_cost, stored_tokens};
use super::{BotFacts, Edit, edited};
use crate::analysis::Inspector;
use crate::measure::{CallRow, SizedPart, digest};
use crate::model::BlockId;
use crate::rebuild::{Request, WindowStart};
use crate::zhin::release::RuleSet;
use std::collections::HashMap;
use std::sync::Arc;

/// How exact a saving has to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// A change is made, and the call rebuilt again.
    Projecting,
    /// The blocks that it would shrink are counted.
    Counting,
    /// The same, and only what saves tokens is looked for.
    Summing,
}

/// The calls that did not fail, if there are any; `first` and `last` are theirs.
pub struct JudgedTurn<'a> {
    pub rules: &'static RuleSet,
    pub inspector: &'a Inspector,
    pub calls: &'a [CallRow],
    pub first: &'a Request,
    pub last: &'a Request,
    pub exactness: Precision,
    pub bot: &'a BotFacts<'a>,
}

/// A block shrinks to so many tokens, or grows by so many.
#[derive(Clone, Copy)]
enum Resize {
    To(usize),
    By(usize),
}

impl JudgedTurn<'_> {
    /// With all of the remedies applied at once.
    pub fn savings(&self, remedies: &[&Remedy]) -> Vec<CallSaving> {
        let resizes: HashMap<u64, Resize> =
            self.resizes(remedies).into_iter().map(|(id, resize)| (digest(id), resize)).collect();
        let added_tools = || remedies.iter().filter_map(|remedy| remedy.added_tool.as_ref());
        let mut savings = Vec::new();
        for (place, call) in self.calls.iter().enumerate() {
            let mut saving = CallSaving {
                is_skipped: remedies.iter().any(|remedy| remedy.skipped.contains(&place)),
                is_preloaded: added_tools().next().is_some(),
                ..CallSaving::default()
            };
            let Some(size) = &call.size else { continue };
            let mut cached_left = cached_tokens(call, size);
            let mut stored_left = stored_tokens(call, size);
            // Tools come first in a cache, so an added one fares as the call's first tokens do.
            for (_, tokens) in added_tools().filter(|(id, _)| !size.carries(id)) {
                saving.tokens -= *tokens as i64;
                if cached_left > 0 {
                    saving.cached -= *tokens as i64;
                } else if stored_left > 0 {
                    saving.written -= *tokens as i64;
                }
            }
            for SizedPart { id, tokens, .. } in size.in_order(size.prompt.cache_rules.order) {
                let saved = match resizes.get(id) {
                    Some(Resize::To(kept)) => tokens.saturating_sub(*kept) as i64,
                    Some(Resize::By(growth)) => -(*growth as i64),
                    None => 0,
                };
                let within = |left: usize| saved * left.min(*tokens) as i64 / *tokens as i64;
                saving.tokens += saved;
                saving.cached += within(cached_left);
                saving.written += within(stored_left) - within(cached_left);
                cached_left = cached_left.saturating_sub(*tokens);
                stored_left = stored_left.saturating_sub(*tokens);
            }
            if saving.is_skipped {
                saving.tokens = size.total() as i64;
            }
            savings.push(saving);
        }
        savings
    }

    fn resizes(&self, remedies: &[&Remedy]) -> HashMap<BlockId, Resize> {
        let is_rebuilt = |remedy: &Remedy| {
            self.exactness == Precision::Projecting
                && remedy.edit.as_ref().is_some_and(|edit| !edit.is_of_tools())
        };
        let rebuilt = remedies.iter().filter(|remedy| is_rebuilt(remedy));
        let edits: Vec<&Edit> = rebuilt.filter_map(|remedy| remedy.edit.as_ref()).collect();
        let mut resizes =
            if edits.is_empty() { HashMap::new() } else { self.rebuilt_resizes(&edits) };
        for (id, kept) in
            remedies.iter().filter(|remedy| !is_rebuilt(remedy)).flat_map(|remedy| &remedy.keeps)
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
    fn rebuilt_resizes(&self, edits: &[&Edit]) -> HashMap<BlockId, Resize> {
        let mut changed = self.inspector.clone();
        changed.rebuilder =
            changed.rebuilder.with_files(Arc::new(edited(self.inspector.workspace(), edits)));
        if let Some(Edit::Budget(_, budget)) =
            edits.iter().find(|edit| matches!(edit, Edit::Budget(..)))
        {
            changed.what_if.budget = Some(*budget);
            changed.what_if.window = Some(WindowStart::Replay);
        }
        let mut resizes = HashMap::new();
        let mut requests = vec![self.first, self.last];
        requests.dedup_by_key(|request| request.at);
        for request in requests {
            let after = changed.rebuilt(request.at);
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
        let saved = saved_cost(self.calls, savings, &self.inspector.rebuilder.snapshot)?;
        Some(saved.max(0.0))
    }

    pub fn calls_carrying(&self, id: &BlockId) -> usize {
        self.calls.iter().flat_map(|call| &call.size).filter(|size| size.carries(id)).count()
    }
}
