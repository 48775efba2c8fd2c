//! A session's turns under other settings. Each turn counts by its first call, under Zhin's
//! estimate, since that is the unit of `historyTokens`.

use super::{Inspector, percentile};
use crate::model::{Area, Config, Known, Scene};
use crate::project::{CallRef, FirstCall, WindowStart};
use crate::say::Text;
use crate::zhin::release::{Detected, RuleSet, Setting};
use std::collections::HashMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub budget: usize,
    pub p50: usize,
    pub p90: usize,
    pub history_share: f64,
    pub window_moves: usize,
    /// The share of input that repeats the start of the turn before: an upper bound for a cache.
    pub shared_prefix: f64,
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

impl Inspector {
    pub fn replay(&self) -> Replay {
        let chosen = Self {
            tokenizer: Default::default(),
            ..self.with_settings(|settings| settings.window = None)
        };
        let current = chosen.with_settings(|settings| *settings = settings.baseline());
        let conversation = self.conversation();
        let scene = self.projector.scene(conversation.last_turn(), &self.settings);
        let firsts = || {
            (0..conversation.turns.len())
                .filter(|&turn| conversation.turns[turn].is_stored())
                .map(|turn| CallRef { turn, call: 1 })
        };
        let observed = |totals: Vec<usize>| {
            (!totals.is_empty()).then(|| Observed {
                turns: totals.len(),
                p50: percentile(totals.clone(), 50),
                p90: percentile(totals, 90),
            })
        };
        let is_changed = chosen.settings != current.settings;
        let current_overheads = current.overheads(firsts());
        let overheads_of =
            |other: &Self| with_same_built_ins(other.overheads(firsts()), &current_overheads);
        let changed_overheads = is_changed.then(|| overheads_of(&chosen));
        let release = self.projector.release(conversation.last_turn(), &self.settings);
        let upgraded = release.rules.upgrade().map(|rules| {
            let upgraded = chosen.with_settings(|settings| settings.rules = Some(rules));
            (rules, upgraded.outcome(&overheads_of(&upgraded)))
        });
        let has_budget = release.rules.has(Setting::HistoryTokens);
        let overheads = changed_overheads.as_ref().unwrap_or(&current_overheads);
        let in_use = [&current, &chosen]
            .map(|inspector| inspector.projector.limits(scene, &inspector.settings).budget);
        let with_budget = |budget: usize| {
            chosen.with_settings(|settings| settings.budget = Some(budget)).outcome(overheads)
        };
        let budgets = if has_budget { budgets_around(in_use) } else { Vec::new() };
        let config = &self.projector.workspace().config;
        Replay {
            release,
            upgraded,
            turns: overheads.len(),
            scene,
            config_lines: if has_budget {
                budget_config(config, scene, in_use[1], self.settings.max_messages)
            } else {
                Text::default()
            },
            is_complete: overheads.iter().all(|overhead| overhead.is_complete),
            provider: observed(
                firsts().filter_map(|at| Some(conversation.provider_count(at)?.input)).collect(),
            ),
            recorded: observed(
                firsts().filter_map(|at| Some(current.recorded(at)?.total())).collect(),
            ),
            current: current.outcome(&current_overheads),
            chosen: is_changed.then(|| chosen.outcome(overheads)),
            by_budget: budgets.into_iter().map(with_budget).collect(),
        }
    }

    /// A recorded turn has its own; the others share that of their scene's newest turn.
    fn overheads(&self, calls: impl DoubleEndedIterator<Item = CallRef>) -> Vec<Overhead> {
        let measure = |at: CallRef| {
            let request = self
                .with_settings(|settings| settings.window = Some(WindowStart::Cold))
                .projected(at);
            Overhead {
                fixed: request.tokens_where(|block| block.area <= Area::System),
                borrowed: request.tokens_where(|block| {
                    block.area <= Area::System && block.known == Known::Borrowed
                }),
                per_turn: request.tokens_where(|block| {
                    block.area == Area::Turn && block.known == Known::Borrowed
                }),
                is_complete: request.is_complete(),
            }
        };
        let mut by_scene: HashMap<Scene, Overhead> = HashMap::new();
        let overhead = |at: CallRef| match self.conversation().turns[at.turn]
            .recorded_call(1)
            .is_some_and(|call| call.has_body())
        {
            true => measure(at),
            false => *by_scene
                .entry(self.projector.scene(at.turn, &self.settings))
                .or_insert_with(|| measure(at)),
        };
        let mut overheads: Vec<Overhead> = calls.rev().map(overhead).collect();
        overheads.reverse();
        overheads
    }

    fn outcome(&self, overheads: &[Overhead]) -> Outcome {
        let calls = self.projector.first_calls(&self.settings);
        let turns: Vec<(&FirstCall, &Overhead)> = calls.iter().zip(overheads).collect();
        let inputs = || {
            turns.iter().map(|(call, overhead)| {
                overhead.fixed + overhead.per_turn + call.history + call.own
            })
        };
        let shared = turns.windows(2).map(|pair| {
            let [(before, then), (call, now)] = pair else { return 0 };
            match (then.fixed == now.fixed, call.moved) {
                (false, _) => 0,
                (true, true) => now.fixed,
                (true, false) => now.fixed + (before.history + before.own).min(call.history),
            }
        });
        let share = |part: usize| part as f64 / inputs().sum::<usize>().max(1) as f64;
        let scene = self.projector.scene(self.conversation().last_turn(), &self.settings);
        let rules = self.projector.release(self.conversation().last_turn(), &self.settings).rules;
        Outcome {
            budget: if rules.has(Setting::HistoryTokens) {
                self.projector.limits(scene, &self.settings).budget
            } else {
                0
            },
            p50: percentile(inputs(), 50),
            p90: percentile(inputs(), 90),
            history_share: share(calls.iter().map(|call| call.history).sum()),
            window_moves: calls.iter().filter(|call| call.moved).count(),
            shared_prefix: share(shared.sum()),
        }
    }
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
fn budgets_around(in_use: [usize; 2]) -> Vec<usize> {
    let middle = in_use.into_iter().find(|&budget| budget > 0).unwrap_or(8_000).max(400);
    let round = [
        250, 500, 1_000, 2_000, 3_000, 4_000, 6_000, 8_000, 12_000, 16_000, 24_000, 32_000, 48_000,
        64_000, 96_000,
    ];
    let mut budgets: Vec<usize> = round
        .into_iter()
        .filter(|budget| (middle / 4..=middle.saturating_mul(4)).contains(budget))
        .chain(in_use)
        .collect();
    budgets.sort_by_key(|budget| budget.wrapping_sub(1));
    budgets.dedup();
    budgets
}

/// Config lines that set one scene's budget and leave the others' as they are.
pub fn budget_config(
    config: &Config,
    scene: Scene,
    budget: usize,
    max_messages: Option<usize>,
) -> Text {
    let line = |other: &Scene| {
        let (key, default) = other.budget_key();
        let is_chosen = key == scene.budget_key().0;
        let tokens = if is_chosen { budget } else { config.budget(*other) };
        (is_chosen || tokens != default).then(|| format!("\n      {key}: {tokens}"))
    };
    let budgets: String = Scene::ALL[..3].iter().filter_map(line).collect();
    let cap = max_messages.map(|cap| format!("\n    maxRecentMessages: {cap}")).unwrap_or_default();
    Text::own(format!("ai:\n  context:\n    historyTokens:{budgets}{cap}"))
}
