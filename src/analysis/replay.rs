//! A session's turns under other settings. Each turn counts by its first call, under Zhin's
//! estimate, since that is the unit of `historyTokens`.

use super::Inspector;
use super::lists::percentile;
use crate::model::{Area, Bound, BudgetKey, Cancel, Cancelled, Config, Known, Scene};
use crate::project::{CallRef, Conversation, FirstCall, WindowStart, first_calls};
use crate::say::Text;
use crate::zhin::release::{Detected, RuleSet, Setting};
use std::collections::HashMap;
use std::sync::Arc;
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
}

/// What a call holds besides its messages' own text.
#[derive(Clone, Copy)]
struct Overhead {
    fixed: usize,
    /// The part of `fixed` that a recording lends.
    borrowed: usize,
    per_turn: usize,
    is_complete: bool,
}

pub fn replay(inspector: &Inspector, cancel: &Cancel) -> Result<Replay, Cancelled> {
    let chosen = Inspector {
        tokenizer: Arc::default(),
        ..inspector.with_what_if(|what_if| what_if.window = None)
    };
    let current = chosen.with_what_if(|what_if| *what_if = what_if.baseline());
    let is_changed = chosen.what_if != current.what_if;
    let conversation = inspector.conversation();
    let scene = inspector.scene(conversation.last_turn());
    let release = inspector.release(conversation.last_turn());

    let current_overheads = overheads(&current, cancel)?;
    let overheads_of =
        |other: &Inspector| Ok(with_same_built_ins(overheads(other, cancel)?, &current_overheads));
    let chosen_overheads =
        if is_changed { overheads_of(&chosen)? } else { current_overheads.clone() };
    let mut replay = Replay {
        release,
        scene,
        turns: chosen_overheads.len(),
        is_complete: chosen_overheads.iter().all(|overhead| overhead.is_complete),
        provider: observed(conversation, cancel, |at| {
            Some(conversation.provider_count(at)?.input)
        })?,
        recorded: observed(conversation, cancel, |at| Some(current.recorded(at)?.total()))?,
        current: outcome(&current, &current_overheads, cancel)?,
        chosen: None,
        upgraded: None,
        by_budget: Vec::new(),
        config_lines: Text::default(),
        pricing: super::prices::Pricing::of(&inspector.projector.snapshot),
    };
    if is_changed {
        replay.chosen = Some(outcome(&chosen, &chosen_overheads, cancel)?);
    }
    if let Some(rules) = release.rules.upgrade() {
        let upgraded = chosen.with_what_if(|what_if| what_if.rules = Some(rules));
        replay.upgraded = Some((rules, outcome(&upgraded, &overheads_of(&upgraded)?, cancel)?));
    }
    if release.rules.has(Setting::HistoryTokens) {
        let [current_budget, chosen_budget] =
            [&current, &chosen].map(|each| each.projector.limits(scene, &each.what_if).budget);
        let model = super::budgets::SessionModel::of(&chosen, cancel)?;
        for budget in budgets_around([current_budget, chosen_budget]) {
            let with_budget = chosen.with_what_if(|what_if| what_if.budget = Some(budget));
            let turns =
                model.as_ref().map(|model| model.replay(budget, None, cancel)).transpose()?;
            let cost = turns.map(|turns| turns.iter().map(|turn| turn.cost).sum());
            replay
                .by_budget
                .push(Outcome { cost, ..outcome(&with_budget, &chosen_overheads, cancel)? });
        }
        replay.config_lines = budget_config(
            &inspector.workspace().config,
            scene,
            chosen_budget,
            inspector.what_if.max_messages,
        );
    }
    Ok(replay)
}

fn stored_first_calls(conversation: &Conversation) -> impl DoubleEndedIterator<Item = CallRef> {
    conversation
        .past_turns()
        .filter(|(_, turn)| turn.is_stored())
        .map(|(turn, _)| turn.first_call())
}

fn observed(
    conversation: &Conversation,
    cancel: &Cancel,
    figure: impl Fn(CallRef) -> Option<usize>,
) -> Result<Option<Observed>, Cancelled> {
    let mut totals = Vec::new();
    for at in stored_first_calls(conversation) {
        cancel.check()?;
        totals.extend(figure(at));
    }
    if totals.is_empty() {
        return Ok(None);
    }
    Ok(Some(Observed {
        turns: totals.len(),
        p50: percentile(totals.clone(), 50),
        p90: percentile(totals, 90),
    }))
}

/// A recorded turn has its own; the others share that of their scene's newest turn.
fn overheads(inspector: &Inspector, cancel: &Cancel) -> Result<Vec<Overhead>, Cancelled> {
    let cold = inspector.with_what_if(|what_if| what_if.window = Some(WindowStart::Cold));
    let measure = |at: CallRef| {
        let request = cold.projected(at);
        Overhead {
            fixed: request.tokens_where(|block| block.area <= Area::System),
            borrowed: request
                .tokens_where(|block| block.area <= Area::System && block.known == Known::Borrowed),
            per_turn: request
                .tokens_where(|block| block.area == Area::Turn && block.known == Known::Borrowed),
            is_complete: request.is_complete(),
        }
    };
    let mut by_scene: HashMap<Scene, Overhead> = HashMap::new();
    let mut overheads = Vec::new();
    for at in stored_first_calls(inspector.conversation()).rev() {
        cancel.check()?;
        if inspector.conversation().attempts(at).is_empty() {
            overheads
                .push(*by_scene.entry(inspector.scene(at.turn)).or_insert_with(|| measure(at)));
        } else {
            overheads.push(measure(at));
        }
    }
    overheads.reverse();
    Ok(overheads)
}

fn outcome(
    inspector: &Inspector,
    overheads: &[Overhead],
    cancel: &Cancel,
) -> Result<Outcome, Cancelled> {
    let calls = first_calls(&inspector.projector, &inspector.what_if, cancel)?;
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
    Ok(Outcome {
        budget,
        p50: percentile(inputs.clone(), 50),
        p90: percentile(inputs, 90),
        history_share: history as f64 / total,
        window_moves: calls.iter().filter(|call| call.moved).count(),
        shared_prefix: shared as f64 / total,
        cost: None,
    })
}

/// A release that has not run has lent nothing, so its own text is taken to be as long as today's.
fn with_same_built_ins(mut overheads: Vec<Overhead>, current: &[Overhead]) -> Vec<Overhead> {
    for (overhead, today) in overheads.iter_mut().zip(current) {
        if overhead.borrowed == 0 {
            overhead.fixed += today.borrowed;
        }
    }
    overheads
}

/// Round budgets from a quarter to four times those in use, and those themselves.
fn budgets_around(in_use: [Bound; 2]) -> Vec<Bound> {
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
