//! What each history budget would cost with the cache taken into account, and what it would remember.

use super::cache::{CacheRules, HitEnds, LONG_PAUSE, rules_of};
use super::lists::percentile;
use super::span::{Half, Span};
use super::{Inspector, prices};
use crate::model::{Area, Bound, BudgetKey, Cancel, Cancelled, Config, Cost, Known, ProviderCount};
use crate::rebuild::{FirstCall, TurnRef, WindowStart, first_calls, recalled_session};
use crate::zhin::release::Setting;
use std::collections::BTreeMap;

const ROUND_BUDGETS: [usize; 9] =
    [2_000, 4_000, 6_000, 8_000, 12_000, 16_000, 24_000, 32_000, 48_000];
/// A budget that remembers fewer turns than this, at the median, is not recommended.
pub const ENOUGH_TURNS: usize = 10;
/// More memory is recommended while it costs at most this much more than enough does.
pub const AFFORDABLE_SHARE: f64 = 0.05;

/// One turn under one budget.
#[derive(Clone, Copy)]
pub struct ReplayedTurn {
    first_input: usize,
    /// Over all of its calls.
    uncached: usize,
    pub cost: Cost,
    turns_remembered: usize,
    millis_remembered: i64,
}

/// What a session's turns hold besides their history.
pub struct SessionModel<'a> {
    inspector: &'a Inspector,
    turns: Vec<TurnRef>,
    fixed: usize,
    per_turn: usize,
    cache: CacheRules,
}

impl<'a> SessionModel<'a> {
    /// `None` if no turn is stored.
    pub fn of(inspector: &'a Inspector, cancel: &Cancel) -> Result<Option<Self>, Cancelled> {
        let conversation = inspector.conversation();
        let turns: Vec<TurnRef> = conversation
            .past_turns()
            .filter(|(_, turn)| turn.is_stored())
            .map(|(turn, _)| turn)
            .collect();
        let Some(last) = turns.last() else { return Ok(None) };
        let request = inspector
            .with_what_if(|what_if| what_if.window = Some(WindowStart::Cold))
            .projected(last.first_call());
        cancel.check()?;
        let as_it_was = inspector.with_what_if(|what_if| *what_if = what_if.baseline());
        let unknown = if request.is_complete() { 0 } else { unknown_fixed(&as_it_was, *last) };
        Ok(Some(Self {
            fixed: unknown + request.tokens_where(|block| block.area <= Area::System),
            per_turn: request
                .tokens_where(|block| block.area == Area::Turn && block.known == Known::Borrowed),
            cache: rules_of(&request),
            inspector,
            turns,
        }))
    }

    pub fn replay(
        &self,
        budget: Bound,
        span: Option<&Span>,
        cancel: &Cancel,
    ) -> Result<Vec<ReplayedTurn>, Cancelled> {
        let inspector = self.inspector.with_what_if(|what_if| what_if.budget = Some(budget));
        Ok(self.priced(&first_calls(&inspector.projector, &inspector.what_if, cancel)?, span))
    }

    pub fn priced(&self, calls: &[FirstCall], span: Option<&Span>) -> Vec<ReplayedTurn> {
        let inspector = self.inspector;
        let mut replayed = Vec::new();
        let mut previous: Option<(&FirstCall, i64)> = None;
        for (call, &turn) in calls.iter().zip(&self.turns) {
            let started_at = inspector.conversation().turn(turn).map_or(0, |turn| turn.started_at);
            if span.is_none_or(|span| span.half_of(started_at) == Some(Half::Current)) {
                let cached = self.cached(
                    turn,
                    call,
                    previous.map(|(before, time)| (before, started_at - time)),
                );
                replayed.push(self.whole_turn(turn, call, cached));
            }
            previous = Some((call, started_at));
        }
        replayed
    }

    /// The provider's count shows whether its cache was alive; without one, its lifetime does.
    fn cached(
        &self,
        turn: TurnRef,
        call: &FirstCall,
        previous: Option<(&FirstCall, i64)>,
    ) -> usize {
        let lifetime = self.cache.lifetime.map_or(LONG_PAUSE, |lifetime| lifetime.at_least);
        let is_recent = previous.is_some_and(|(_, idle)| idle <= lifetime);
        let reported = self
            .inspector
            .conversation()
            .provider_count(turn.first_call())
            .and_then(|count| count.cached);
        if !reported.map_or(is_recent, |cached| cached > 0) {
            return 0;
        }
        match previous {
            Some((before, _)) if !call.moved && (is_recent || reported > Some(self.fixed)) => {
                self.fixed + before.history.min(call.history)
            }
            _ => self.fixed,
        }
    }

    /// Each later call adds what it really added, and finds the call before it in the cache.
    fn whole_turn(&self, turn: TurnRef, first: &FirstCall, mut cached: usize) -> ReplayedTurn {
        let conversation = self.inspector.conversation();
        let first_input = self.fixed + self.per_turn + first.history + first.own;
        let real_first = conversation.provider_count(turn.first_call()).map(|count| count.input);
        let mut replayed = ReplayedTurn {
            first_input,
            uncached: 0,
            cost: Cost::default(),
            turns_remembered: first.turns_remembered,
            millis_remembered: first.millis_remembered,
        };
        for at in conversation.calls_of(turn).filter(|&at| !conversation.is_side_call(at)) {
            let facts = conversation.facts(at);
            if facts.failure.is_some() {
                continue;
            }
            let real = conversation.provider_count(at);
            let input = first_input
                + real.zip(real_first).map_or(0, |(real, first)| real.input.saturating_sub(first));
            let uncached = input.saturating_sub(cached);
            let written = (self.cache.hit_ends == HitEnds::AtMarkers).then_some(uncached);
            let count = ProviderCount {
                input,
                cached: Some(cached),
                written,
                output: real.and_then(|real| real.output),
            };
            replayed.uncached += uncached;
            replayed.cost += prices::cost(&self.inspector.projector.snapshot, &facts, count);
            cached = input;
        }
        replayed
    }
}

/// What the provider counted beyond the parts that are known.
fn unknown_fixed(inspector: &Inspector, turn: TurnRef) -> usize {
    let request = inspector.projected(turn.first_call());
    let borrowed =
        request.tokens_where(|block| block.area <= Area::System && block.known == Known::Borrowed);
    request.unknown_tokens().unwrap_or(0) + borrowed
}

/// One session under every budget.
pub struct ReplayedSession {
    key: BudgetKey,
    is_from_recordings: bool,
    is_upgraded: bool,
    by_budget: Vec<(Bound, Vec<ReplayedTurn>)>,
}

/// A release without budgets is replayed as it would be after an upgrade.
pub fn replay_session(
    inspector: &Inspector,
    span: &Span,
    cancel: &Cancel,
) -> Result<Option<ReplayedSession>, Cancelled> {
    let recalled = recalled_session(&inspector.projector);
    let is_from_recordings = recalled.is_some();
    let inspector = Inspector {
        projector: recalled.unwrap_or_else(|| inspector.projector.clone()),
        ..inspector.clone()
    };
    let last = inspector.conversation().last_turn();
    let is_upgraded = !inspector.release(last).rules.has(Setting::HistoryTokens);
    let inspector = inspector.with_what_if(|what_if| {
        what_if.rules =
            if is_upgraded { Some(crate::zhin::release::RuleSet::newest()) } else { what_if.rules }
    });
    let Some(model) = SessionModel::of(&inspector, cancel)? else { return Ok(None) };
    let key = inspector.scene(last).budget_key();
    let mut budgets = Vec::from(ROUND_BUDGETS.map(Bound::AtMost));
    budgets.push(inspector.workspace().config.budget(key));
    budgets.extend(inspector.what_if.budget);
    budgets.sort();
    budgets.dedup();
    let mut by_budget = Vec::new();
    for budget in budgets {
        by_budget.push((budget, model.replay(budget, Some(span), cancel)?));
    }
    Ok(by_budget.iter().any(|(_, turns)| !turns.is_empty()).then_some(ReplayedSession {
        key,
        is_from_recordings,
        is_upgraded,
        by_budget,
    }))
}

#[derive(Clone, Debug)]
pub struct BudgetOutcome {
    pub budget: Bound,
    pub cost: Cost,
    pub uncached: usize,
    /// Of each turn's first call.
    pub p50: usize,
    pub p90: usize,
    /// At the median.
    pub turns_remembered: usize,
    pub millis_remembered: i64,
}

impl BudgetOutcome {
    fn of(budget: Bound, turns: &[ReplayedTurn]) -> Self {
        let inputs = || turns.iter().map(|turn| turn.first_input);
        Self {
            budget,
            cost: turns.iter().map(|turn| turn.cost).sum(),
            uncached: turns.iter().map(|turn| turn.uncached).sum(),
            p50: percentile(inputs(), 50),
            p90: percentile(inputs(), 90),
            turns_remembered: percentile(turns.iter().map(|turn| turn.turns_remembered), 50),
            millis_remembered: percentile(turns.iter().map(|turn| turn.millis_remembered), 50),
        }
    }

    pub fn is_priced(&self) -> bool {
        self.cost.amount().is_some() && !self.cost.is_partial()
    }

    /// The cost; without every price, the uncached tokens.
    pub fn expense(&self) -> f64 {
        if self.is_priced() { self.cost.known() } else { self.uncached as f64 }
    }
}

#[derive(Clone, Debug)]
pub struct SceneBudgets {
    pub key: BudgetKey,
    pub sessions: usize,
    pub turns: usize,
    pub is_upgraded: bool,
    /// Some session has no rows, so its turns were taken from their recordings.
    pub is_from_recordings: bool,
    /// By rising budget. The next two are places in it.
    pub outcomes: Vec<BudgetOutcome>,
    pub configured: usize,
    pub recommended: usize,
}

pub fn by_scene(sessions: Vec<ReplayedSession>, config: &Config) -> Vec<SceneBudgets> {
    let mut grouped: BTreeMap<BudgetKey, Vec<ReplayedSession>> = BTreeMap::new();
    for session in sessions {
        grouped.entry(session.key).or_default().push(session);
    }
    let mut scenes = Vec::new();
    for (key, sessions) in grouped {
        let mut turns: BTreeMap<Bound, Vec<ReplayedTurn>> = BTreeMap::new();
        for (budget, replayed) in sessions.iter().flat_map(|session| &session.by_budget) {
            turns.entry(*budget).or_default().extend(replayed);
        }
        let outcomes: Vec<BudgetOutcome> =
            turns.iter().map(|(budget, turns)| BudgetOutcome::of(*budget, turns)).collect();
        let configured =
            outcomes.iter().position(|outcome| outcome.budget == config.budget(key)).unwrap_or(0);
        scenes.push(SceneBudgets {
            key,
            sessions: sessions.len(),
            turns: turns.values().next().map_or(0, Vec::len),
            is_upgraded: sessions.iter().any(|session| session.is_upgraded),
            is_from_recordings: sessions.iter().any(|session| session.is_from_recordings),
            recommended: recommend(&outcomes, configured),
            outcomes,
            configured,
        });
    }
    scenes
}

/// Of two that remember as much, the configured one stands, and else the cheaper.
fn recommend(outcomes: &[BudgetOutcome], configured: usize) -> usize {
    let enough = outcomes
        .iter()
        .map(|outcome| outcome.turns_remembered)
        .max()
        .unwrap_or(0)
        .min(ENOUGH_TURNS);
    let cheapest = outcomes
        .iter()
        .filter(|outcome| outcome.turns_remembered >= enough)
        .map(BudgetOutcome::expense)
        .fold(f64::INFINITY, f64::min);
    let mut affordable: Vec<usize> = (0..outcomes.len())
        .filter(|&place| outcomes[place].expense() <= cheapest * (1.0 + AFFORDABLE_SHARE))
        .collect();
    affordable.sort_by(|&a, &b| outcomes[a].expense().total_cmp(&outcomes[b].expense()));
    affordable
        .into_iter()
        .min_by_key(|&place| {
            (std::cmp::Reverse(outcomes[place].turns_remembered), place != configured)
        })
        .unwrap_or(configured)
}

pub fn config_for(scenes: &[SceneBudgets], config: &Config) -> Option<crate::text::Text> {
    let settings: Vec<super::why::Setting> = scenes
        .iter()
        .map(|scene| {
            super::why::Setting::Budget(scene.key, scene.outcomes[scene.recommended].budget)
        })
        .collect();
    scenes
        .iter()
        .any(|scene| scene.recommended != scene.configured)
        .then(|| super::why::config_lines(config, &Vec::from_iter(&settings)))?
}
