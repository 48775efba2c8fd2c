//! A session's turns under other settings. Each turn counts by its first call, under Zhin's
//! estimate, since that is the unit of `historyTokens`.

use super::Inspector;
use super::lists::percentile;
use crate::model::{Area, Bound, BudgetKey, Cancel, Cancelled, Config, Known, Scene};
use crate::rebuild::{CallRef, Conversation, FirstCall, Request, WindowStart, first_calls};
use crate::text::Text;
use crate::zhin::release::{Detected, RuleSet, Setting};
use std::collections::HashMap;
use strum::VariantArray;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub budget: Bound,
    pub p50: usize,
    pub p90: usize,
    pub history_share: f64,
    pub window_moves: usize,
    /// The share of input that repeats the start of the turn before: an upper bound for a cache.
    pub shared_prefix: f64,
    /// Of every call of these turns, with the cache taken into account. Only in the list by budget.
    pub cost: Option<crate::model::Cost>,
}

/// p50 and p90 over the turns that have the figure.
pub struct Observed {
    pub turns: usize,
    pub p50: usize,
    pub p90: usize,
}

pub struct Replay {
    pub release: Detected,
    /// The newest release with today's files, if the bot's has something to gain and none was named.
    pub upgraded: Option<(&'static RuleSet, Outcome)>,
    pub turns: usize,
    pub scene: Scene,
    pub pricing: super::prices::Pricing,
    pub is_complete: bool,
    pub provider: Option<Observed>,
    pub recorded: Option<Observed>,
    /// Today's config and files.
    pub current: Outcome,
    /// With the user's changes, if there are any.
    pub chosen: Option<Outcome>,
    pub by_budget: Vec<Outcome>,
    /// The config that gives the chosen budget; empty in a release that has none.
    pub config_lines: Text,
    /// Kept for the next replay, since reading recordings is most of the work.
    pub sizes: HashMap<CallRef, RecordedSizes>,
}

/// What a call holds besides its messages' own text.
#[derive(Clone, Copy)]
pub struct Overhead {
    fixed: usize,
    /// The part of `fixed` that a recording lends.
    borrowed: usize,
    per_turn: usize,
    pub is_complete: bool,
}

impl Overhead {
    fn of(request: &Request) -> Self {
        let borrowed = |is_wanted: fn(Area) -> bool| {
            request.tokens_where(|block| is_wanted(block.area) && block.known == Known::Borrowed)
        };
        Self {
            fixed: request.tokens_where(|block| block.area <= Area::System),
            borrowed: borrowed(|area| area <= Area::System),
            per_turn: borrowed(|area| area == Area::Turn),
            is_complete: request.is_complete(),
        }
    }

    /// No window changes it, so the one that is quickest to find is used.
    pub fn under(inspector: &Inspector, at: CallRef) -> Self {
        Self::of(
            &inspector
                .measuring()
                .with_what_if(|what_if| what_if.window = Some(WindowStart::Cold))
                .projected(at),
        )
    }
}

/// Of a recorded call, with no what-if.
#[derive(Clone, Copy)]
pub struct RecordedSizes {
    pub overhead: Overhead,
    pub recorded: Option<usize>,
}

impl RecordedSizes {
    pub fn of(inspector: &Inspector, at: CallRef) -> Self {
        let unchanged = inspector.measuring().unchanged(at);
        Self {
            overhead: Overhead::of(&unchanged.projected),
            recorded: unchanged.recorded.as_ref().map(Request::total),
        }
    }
}

impl Observed {
    pub fn of(totals: Vec<usize>) -> Option<Self> {
        (!totals.is_empty()).then(|| Self {
            turns: totals.len(),
            p50: percentile(totals.clone(), 50),
            p90: percentile(totals, 90),
        })
    }
}

pub fn stored_first_calls(conversation: &Conversation) -> impl DoubleEndedIterator<Item = CallRef> {
    conversation
        .past_turns()
        .filter(|(_, turn)| turn.is_stored())
        .map(|(turn, _)| turn.first_call())
}

/// A recorded turn has its `own`; the others share that of their scene's newest turn.
pub fn overheads(
    inspector: &Inspector,
    own: impl Fn(CallRef) -> Option<Overhead>,
) -> Vec<Overhead> {
    let mut by_scene: HashMap<Scene, Overhead> = HashMap::new();
    let mut overheads = Vec::new();
    for at in stored_first_calls(inspector.conversation()).rev() {
        let shared = || {
            *by_scene
                .entry(inspector.scene(at.turn))
                .or_insert_with(|| Overhead::under(inspector, at))
        };
        overheads.push(own(at).unwrap_or_else(shared));
    }
    overheads.reverse();
    overheads
}

pub fn outcome(
    inspector: &Inspector,
    overheads: &[Overhead],
    cancel: &Cancel,
) -> Result<Outcome, Cancelled> {
    Ok(outcome_of(
        inspector,
        &first_calls(&inspector.projector, &inspector.what_if, cancel)?,
        overheads,
    ))
}

pub fn outcome_of(inspector: &Inspector, calls: &[FirstCall], overheads: &[Overhead]) -> Outcome {
    let mut inputs = Vec::new();
    let mut shared = 0;
    let mut previous: Option<(&FirstCall, &Overhead)> = None;
    for (call, overhead) in calls.iter().zip(overheads) {
        inputs.push(overhead.fixed + overhead.per_turn + call.history + call.own);
        if let Some((call_before, overhead_before)) = previous
            && overhead_before.fixed == overhead.fixed
        {
            shared += overhead.fixed;
            if !call.moved {
                shared += (call_before.history + call_before.own).min(call.history);
            }
        }
        previous = Some((call, overhead));
    }
    let total = inputs.iter().sum::<usize>().max(1) as f64;
    let history: usize = calls.iter().map(|call| call.history).sum();
    let last_turn = inspector.conversation().last_turn();
    let mut budget = Bound::Unlimited;
    if inspector.release(last_turn).rules.has(Setting::HistoryTokens) {
        budget = inspector.projector.limits(inspector.scene(last_turn), &inspector.what_if).budget;
    }
    Outcome {
        budget,
        p50: percentile(inputs.clone(), 50),
        p90: percentile(inputs, 90),
        history_share: history as f64 / total,
        window_moves: calls.iter().filter(|call| call.moved).count(),
        shared_prefix: shared as f64 / total,
        cost: None,
    }
}

/// A release that has not run has lent nothing, so its own text is taken to be as long as today's.
pub fn with_same_built_ins(mut overheads: Vec<Overhead>, current: &[Overhead]) -> Vec<Overhead> {
    for (overhead, today) in overheads.iter_mut().zip(current) {
        if overhead.borrowed == 0 {
            overhead.fixed += today.borrowed;
        }
    }
    overheads
}

/// Round budgets from a quarter to four times those in use, and those themselves.
pub fn budgets_around(in_use: [Bound; 2]) -> Vec<Bound> {
    let middle = match in_use {
        [Bound::AtMost(budget), _] | [_, Bound::AtMost(budget)] => budget.max(400),
        _ => 8_000,
    };
    let round = [
        250, 500, 1_000, 2_000, 3_000, 4_000, 6_000, 8_000, 12_000, 16_000, 24_000, 32_000, 48_000,
        64_000, 96_000,
    ];
    let near =
        round.into_iter().filter(|budget| (middle / 4..=middle.saturating_mul(4)).contains(budget));
    let mut budgets: Vec<Bound> = near.map(Bound::AtMost).chain(in_use).collect();
    budgets.sort();
    budgets.dedup();
    budgets
}

/// Config lines that set one scene's budget and leave the others' as they are.
pub fn budget_config(
    config: &Config,
    scene: Scene,
    budget: Bound,
    max_messages: Option<Bound>,
) -> Text {
    let mut lines = String::from("ai:\n  context:\n    historyTokens:");
    for &key in BudgetKey::VARIANTS {
        let is_chosen = key == scene.budget_key();
        let tokens = if is_chosen { budget } else { config.budget(key) };
        if is_chosen || tokens != key.default_budget() {
            lines += &format!("\n      {}: {}", key.name(), tokens.to_number());
        }
    }
    if let Some(cap) = max_messages {
        lines += &format!("\n    maxRecentMessages: {}", cap.to_number());
    }
    Text::own(lines)
}
