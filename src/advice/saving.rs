//! What a remedy takes out of a turn's calls, and what that is worth.

use crate::measure::{CallRow, Size};
use crate::model::{ProviderCount, Snapshot};

/// What a remedy takes out of one call.
#[derive(Clone, Copy, Default)]
pub struct CallSaving {
    pub tokens: i64,
    /// The part of them that came from the cache.
    pub cached: i64,
    /// The part of them that was written to it.
    pub written: i64,
    /// The call is not made. `cached` and `written` then tell of the call that takes its place.
    pub is_skipped: bool,
    /// The tool that the skipped calls loaded is there from the start, so it breaks no cache.
    pub is_preloaded: bool,
}

pub fn total(savings: &[CallSaving]) -> usize {
    savings.iter().map(|saving| saving.tokens).sum::<i64>().max(0) as usize
}

/// What the calls would cost less. A skipped call also filled the cache, which falls to the next.
pub fn saved_cost(calls: &[CallRow], savings: &[CallSaving], snapshot: &Snapshot) -> Option<f64> {
    let mut saved = 0.0;
    let mut first_skipped: Option<ProviderCount> = None;
    for (call, saving) in calls.iter().zip(savings) {
        let [before, mut after] = counts(call, saving)?;
        saved += call.cost_with(before, snapshot).amount()?;
        if saving.is_skipped {
            first_skipped.get_or_insert(after);
            continue;
        }
        if let Some(skipped) = first_skipped.take() {
            after = in_place_of(skipped, after, saving.is_preloaded);
        }
        saved -= call.cost_with(after, snapshot).amount()?;
    }
    Some(saved)
}

/// Without the saving and with it. Our tokens are scaled to the provider's where both count the whole.
fn counts(call: &CallRow, saving: &CallSaving) -> Option<[ProviderCount; 2]> {
    let size = call.size.as_ref()?;
    let count =
        call.count.unwrap_or(ProviderCount { input: size.total(), ..ProviderCount::default() });
    let scale =
        if size.is_complete { count.input as f64 / size.total().max(1) as f64 } else { 1.0 };
    let less = |tokens: usize, saved: i64| {
        (tokens as f64 - saved as f64 * scale).round().max(0.0) as usize
    };
    let after = ProviderCount {
        input: less(count.input, saving.tokens),
        cached: count.cached.map(|cached| less(cached, saving.cached)),
        written: count.written.map(|written| less(written, saving.written)),
        output: count.output,
    };
    Some([count, after])
}

/// A call that is made when a skipped one was finds no more in the cache than that one did.
fn in_place_of(skipped: ProviderCount, call: ProviderCount, is_preloaded: bool) -> ProviderCount {
    let Some(own) = call.cached else { return call };
    let found = skipped.cached.unwrap_or(0);
    let cached = if is_preloaded { found } else { found.min(own) };
    let mut written = call.written;
    if skipped.written > Some(0) {
        written = Some((own + call.written.unwrap_or(0)).saturating_sub(cached));
    }
    ProviderCount { cached: Some(cached), written, ..call }
}

/// How many of a call's first tokens the provider's cached ones stand for.
pub fn cached_tokens(call: &CallRow, size: &Size) -> usize {
    first_tokens(call, size, |count| count.cached.unwrap_or(0))
}

/// The same for those that it read from its cache or wrote to it.
pub fn stored_tokens(call: &CallRow, size: &Size) -> usize {
    first_tokens(call, size, |count| count.cached.unwrap_or(0) + count.written.unwrap_or(0))
}

fn first_tokens(call: &CallRow, size: &Size, part_of: fn(ProviderCount) -> usize) -> usize {
    let Some(count) = call.count else { return 0 };
    let part = part_of(count);
    if part == 0 {
        return 0;
    }
    if size.is_complete {
        size.total() * part / count.input.max(1)
    } else {
        size.total().saturating_sub(count.input.saturating_sub(part))
    }
}
