//! What each history budget would cost and remember, and the one that is recommended for a scene.

use crate::analysis::lists::percentile;
use crate::measure::{
    CallRow, ChatFilter, DAY, Period, Scenario, Simulation, Size, Tally, Traffic, Work,
};
use crate::model::{Bound, BudgetKey, Cancelled, Segment};
use crate::zhin::release::{RuleSet, Setting};
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;
use strum::VariantArray;

const ROUND_BUDGETS: [usize; 15] = [
    250, 500, 1_000, 2_000, 4_000, 6_000, 8_000, 12_000, 16_000, 24_000, 32_000, 48_000, 64_000,
    96_000, 128_000,
];
const RECOMMENDED_RANGE: RangeInclusive<usize> = 2_000..=48_000;
/// A budget that remembers fewer turns than this, at the median, is not recommended.
pub const ENOUGH_TURNS: usize = 10;
/// More memory is recommended while it costs at most this much more than enough does.
pub const AFFORDABLE_SHARE: f64 = 0.05;
/// Every recommendation rests on so many days before the bot's last turn, whatever period a report is about.
pub const REFERENCE_DAYS: usize = 14;

/// The round budgets within a range, and those that are in use, from the smallest.
pub fn ladder(range: RangeInclusive<usize>, in_use: impl IntoIterator<Item = Bound>) -> Vec<Bound> {
    let round = ROUND_BUDGETS.into_iter().filter(|budget| range.contains(budget));
    let mut budgets: Vec<Bound> = round.map(Bound::AtMost).chain(in_use).collect();
    budgets.sort();
    budgets.dedup();
    budgets
}

/// Whether a history that was sent with so many tokens, and would have so many today, shows that the
/// budget was higher then. A recording is counted a little otherwise than the window counts.
pub fn was_higher(budget: Bound, sent: usize, today: usize) -> bool {
    let at_least = sent - sent / 10;
    Bound::AtMost(at_least) > budget && at_least > today
}

/// Some turns under one scenario. All but the tally is of each turn's first call.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub budget: Bound,
    pub tally: Tally,
    pub turns: usize,
    pub is_complete: bool,
    pub p50: usize,
    pub p90: usize,
    pub history_share: f64,
    pub window_moves: usize,
    /// The share of input that repeats the start of the turn before: an upper bound for a cache.
    pub shared_prefix: f64,
    /// At the median.
    pub turns_remembered: usize,
    pub millis_remembered: i64,
}

/// The size of a turn's first call, if the turn could be run again.
fn replayed(row: &CallRow) -> Option<&Size> {
    row.size.as_deref().filter(|size| row.at.call == 1 && row.is_step && !size.is_recorded)
}

impl Outcome {
    pub fn of<'a>(budget: Bound, rows: impl Iterator<Item = &'a CallRow> + Clone) -> Self {
        let mut firsts = Vec::new();
        let mut previous: BTreeMap<Option<usize>, &Size> = BTreeMap::new();
        let mut shared = 0;
        for row in rows.clone() {
            let Some(size) = replayed(row) else { continue };
            shared +=
                previous.insert(row.session, size).map_or(0, |before| size.shared_with(before));
            firsts.push(size);
        }
        let totals = || firsts.iter().map(|size| size.total());
        let total = totals().sum::<usize>().max(1) as f64;
        let history: usize = firsts.iter().map(|size| size.tokens_of(Segment::History)).sum();
        Self {
            budget,
            tally: Tally::of(rows),
            turns: firsts.len(),
            is_complete: firsts.iter().all(|size| size.is_complete),
            p50: percentile(totals(), 50),
            p90: percentile(totals(), 90),
            history_share: history as f64 / total,
            window_moves: firsts.iter().filter(|size| size.memory.has_moved).count(),
            shared_prefix: shared as f64 / total,
            turns_remembered: percentile(firsts.iter().map(|size| size.memory.turns), 50),
            millis_remembered: percentile(firsts.iter().map(|size| size.memory.millis), 50),
        }
    }
}

/// The chats that share one key of `historyTokens`, under each budget.
#[derive(Clone, Debug)]
pub struct SceneBudgets {
    pub key: BudgetKey,
    pub sessions: usize,
    /// The bot's release has no budget, so the turns were run as after an upgrade.
    pub is_upgraded: bool,
    /// Some session has no rows, so its turns were taken from their recordings.
    pub is_from_recordings: bool,
    /// By rising budget.
    pub outcomes: Vec<Outcome>,
    pub configured: Bound,
}

impl SceneBudgets {
    pub fn under(&self, budget: Bound) -> &Outcome {
        self.outcomes.iter().find(|outcome| outcome.budget == budget).unwrap_or(&self.outcomes[0])
    }

    /// Of two that remember as much, the configured one stands, and else the cheaper.
    pub fn best(&self) -> &Outcome {
        let may_be_advised = |outcome: &&Outcome| {
            outcome.budget == self.configured
                || ladder(RECOMMENDED_RANGE, []).contains(&outcome.budget)
        };
        let mut outcomes: Vec<&Outcome> = self.outcomes.iter().filter(may_be_advised).collect();
        outcomes.sort_by(|a, b| a.tally.expense().total_cmp(&b.tally.expense()));
        let most = outcomes.iter().map(|outcome| outcome.turns_remembered).max().unwrap_or(0);
        let cheapest =
            outcomes.iter().find(|outcome| outcome.turns_remembered >= most.min(ENOUGH_TURNS));
        let affordable =
            cheapest.map_or(0.0, |outcome| outcome.tally.expense()) * (1.0 + AFFORDABLE_SHARE);
        outcomes.retain(|outcome| outcome.tally.expense() <= affordable);
        let rank = |outcome: &&Outcome| {
            (std::cmp::Reverse(outcome.turns_remembered), outcome.budget != self.configured)
        };
        outcomes.into_iter().min_by_key(rank).unwrap_or(self.under(self.configured))
    }
}

pub fn reference_period(work: &Work) -> Period {
    let since = work.bot.last_active().unwrap_or(0) - REFERENCE_DAYS as i64 * DAY;
    // From a day's start, as a report's two weeks are, so that both can be read at once.
    let always = Period::always(work);
    Period { since: always.start_of_day(since + DAY), ..always }
}

/// Every chat over the reference period, for [`SceneBudgets::best`].
pub fn reference(work: &Work) -> Result<Vec<SceneBudgets>, Cancelled> {
    let period = reference_period(work);
    let traffic = Traffic::read(work, period.since, None)?;
    reference_from(work, &Simulation::new(work, &traffic)?)
}

/// The same, without reading again where a simulation has all of those turns.
pub fn reference_from(
    work: &Work,
    simulation: &Simulation,
) -> Result<Vec<SceneBudgets>, Cancelled> {
    let period = reference_period(work);
    let traffic = simulation.traffic;
    if traffic.is_partial || traffic.since > period.since {
        return reference(work);
    }
    let [scenes] = compare(work, simulation, [(&period, &ChatFilter::default())])?;
    Ok(scenes)
}

/// For each period, each scene that has turns of its chats in it.
pub fn compare<const N: usize>(
    work: &Work,
    simulation: &Simulation,
    periods: [(&Period, &ChatFilter); N],
) -> Result<[Vec<SceneBudgets>; N], Cancelled> {
    let (scenario, is_upgraded) = with_budgets(work, simulation.traffic);
    let config = &work.files().config;
    let configured = BudgetKey::VARIANTS.iter().map(|&key| config.budget(key));
    let budgets = ladder(
        RECOMMENDED_RANGE,
        configured
            .chain(BudgetKey::VARIANTS.iter().filter_map(|&key| scenario.what_if.budget_of(key))),
    );
    let key_of = |row: &CallRow| scenario.what_if.scene.unwrap_or(row.turn.scene).budget_key();
    let under = |&budget: &Bound| {
        let rows = simulation
            .run_every_chat(work, &scenario.with(|what_if| what_if.budget = Some(budget)))?;
        let mut all: [Vec<SceneBudgets>; N] = std::array::from_fn(|_| Vec::new());
        for ((period, chats), scenes) in periods.iter().zip(&mut all) {
            for &key in BudgetKey::VARIANTS {
                let own = rows.iter().filter(|row| {
                    let is_asked_for = period.holds(row.turn.started_at) && chats.holds(row);
                    row.session.is_some() && key_of(row) == key && is_asked_for
                });
                let is_listed = ladder(RECOMMENDED_RANGE, [config.budget(key)]).contains(&budget);
                let sessions: HashSet<usize> = own
                    .clone()
                    .filter(|row| replayed(row).is_some())
                    .filter_map(|row| row.session)
                    .collect();
                if sessions.is_empty()
                    || !(is_listed || scenario.what_if.budget_of(key) == Some(budget))
                {
                    continue;
                }
                scenes.push(SceneBudgets {
                    sessions: sessions.len(),
                    is_from_recordings: sessions
                        .iter()
                        .any(|&session| simulation.traffic.is_from_recordings(session)),
                    outcomes: vec![Outcome::of(budget, own)],
                    configured: config.budget(key),
                    is_upgraded,
                    key,
                });
            }
        }
        Ok(all)
    };
    let mut all: [BTreeMap<BudgetKey, SceneBudgets>; N] = std::array::from_fn(|_| BTreeMap::new());
    for under_one in work.each_with_progress(&budgets, under)? {
        for (scenes, more) in all.iter_mut().zip(under_one) {
            for scene in more {
                match scenes.get_mut(&scene.key) {
                    Some(known) => known.outcomes.extend(scene.outcomes),
                    None => _ = scenes.insert(scene.key, scene),
                }
            }
        }
    }
    Ok(all.map(|scenes| scenes.into_values().collect()))
}

/// The scenario under a release that has budgets, and whether that takes an upgrade.
fn with_budgets(work: &Work, traffic: &Traffic) -> (Scenario, bool) {
    let mut scenario = work.scenario.with(|what_if| {
        what_if.window = None;
        what_if.draft = None;
    });
    let lacks_budgets = traffic.sessions.iter().any(|session| {
        !session
            .release(session.conversation.last_turn(), &scenario.what_if)
            .rules
            .has(Setting::HistoryTokens)
    });
    if !lacks_budgets {
        return (scenario, false);
    }
    let next = work.next_release().rules;
    let is_upgraded = !next.has(Setting::HistoryTokens);
    scenario.what_if.rules = Some(if is_upgraded { RuleSet::newest() } else { next });
    (scenario, is_upgraded)
}

#[test]
fn the_budget_that_remembers_most_at_nearly_the_least_cost_is_recommended() {
    let best = |configured: usize, outcomes: &[(usize, usize, usize)]| {
        let outcome = |&(budget, input, turns_remembered): &(usize, usize, usize)| Outcome {
            budget: Bound::AtMost(budget),
            tally: Tally { input, cost: crate::model::Cost::of(None), ..Tally::default() },
            turns_remembered,
            ..Outcome::default()
        };
        let scene = SceneBudgets {
            key: BudgetKey::Group,
            sessions: 1,
            is_upgraded: false,
            is_from_recordings: false,
            outcomes: outcomes.iter().map(outcome).collect(),
            configured: Bound::AtMost(configured),
        };
        scene.best().budget.to_number()
    };
    // 4k is cheaper but forgets too soon; 12k costs 4% more than 8k, and 16k costs 6% more.
    let outcomes = [(4_000, 80, 5), (8_000, 100, 10), (12_000, 104, 15), (16_000, 106, 20)];
    assert_eq!(best(8_000, &outcomes), 12_000);
    assert_eq!(best(12_000, &outcomes), 12_000);
    assert_eq!(best(24_000, &[(8_000, 100, 3), (24_000, 100, 3)]), 24_000);
}
