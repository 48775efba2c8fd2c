//! How one provider counts and caches: as it has published, or as its counts of this bot's calls show.

use super::{CallRow, Part, Size, digest};
use crate::analysis::cache::{HitEnds, LONG_PAUSE, Order};
use crate::model::Area;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::num::NonZeroUsize;

/// A common divisor of fewer hits than this may be chance.
const FEWEST_HITS_FOR_A_STEP: usize = 8;
const LIFETIME_MINUTES: [i64; 30] = [
    1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 75, 90, 105, 120, 150, 180,
    240, 360, 480, 720, 1_440, 4_320,
];
const CAPACITIES: [usize; 9] = [usize::MAX, 64, 32, 24, 16, 12, 10, 8, 4];

/// Our tokens of text, our tokens of tools, the number of messages, and 1 if Zhin's own text is unknown.
type Features = [f64; 4];
/// How far each weight may be expected to lie from the first guess.
const SPREADS: Features = [0.3, 0.3, 8.0, 5_000.0];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Habits {
    /// It is known, or seen, to put the system prompt before the tools.
    system_first: bool,
    /// It caches only up to a marker, and charges for writing.
    pub has_markers: bool,
    /// A shorter prefix is not cached.
    minimum: usize,
    /// The provider's tokens for one of each feature.
    weights: Features,
    /// In milliseconds since a prefix was last sent.
    pub lifetime: i64,
    /// A prefix is forgotten after so many other calls.
    capacity: usize,
    /// A hit is a multiple of it.
    pub step: NonZeroUsize,
    pub calls_seen: usize,
}

/// One call in the provider's tokens, with what a cache could hold of it.
pub struct Reach {
    pub input: usize,
    /// Up to the first message.
    pub prompt: usize,
    /// Up to the last place where a hit can end.
    pub marked: usize,
    /// Each start that was sent before, the shortest first.
    starts: Vec<Start>,
}

#[derive(Clone, Copy)]
struct Start {
    tokens: usize,
    millis_ago: i64,
    calls_ago: usize,
}

impl Habits {
    /// The call must have a size.
    pub fn published(call: &CallRow) -> Self {
        let rules = call.size.as_ref().map(|size| size.prompt.cache_rules).unwrap_or_default();
        let step = if let HitEnds::InStepsOf(step) = rules.hit_ends { Some(step) } else { None };
        Self {
            weights: [1.0, 1.0, 0.0, 0.0],
            lifetime: rules.lifetime.map_or(LONG_PAUSE, |lifetime| lifetime.at_least),
            capacity: usize::MAX,
            step: step.and_then(NonZeroUsize::new).unwrap_or(NonZeroUsize::MIN),
            calls_seen: 0,
            system_first: rules.order == Order::SystemFirst,
            has_markers: rules.hit_ends == HitEnds::AtMarkers,
            minimum: rules.minimum.unwrap_or(0),
        }
    }

    /// `calls` are those of one model, in order of time. Only the counts of those that are `seen` are looked at.
    pub fn learn(calls: &[&CallRow], is_seen: &dyn Fn(&CallRow) -> bool) -> Self {
        let mut habits = Self::published(calls[calls.len() - 1]);
        let is_recorded = |call: &CallRow| call.size.as_ref().is_some_and(|size| size.is_recorded);
        let mut seen = Vec::from_iter((0..calls.len()).filter(|&place| {
            is_seen(calls[place]) && calls[place].count.is_some_and(|count| count.input > 0)
        }));
        // A projection from today's files may differ from what was sent.
        if seen.iter().filter(|&&place| is_recorded(calls[place])).count() * 4 >= seen.len() {
            seen.retain(|&place| is_recorded(calls[place]));
        }
        habits.calls_seen = seen.len();
        if seen.is_empty() {
            return habits;
        }
        let count = |place: usize| calls[place].count.unwrap_or_default();
        let sized = |&place: &usize| {
            Some((features(calls[place].size.as_ref()?), count(place).input as f64))
        };
        habits.weights = fit(&Vec::from_iter(seen.iter().filter_map(sized)));
        let hits: Vec<(usize, usize)> =
            seen.iter().map(|&place| (place, count(place).cached.unwrap_or(0))).collect();
        let lengths: Vec<usize> = hits.iter().map(|(_, hit)| *hit).filter(|hit| *hit > 0).collect();
        let step = lengths.iter().copied().fold(0, common_divisor);
        if lengths.len() >= FEWEST_HITS_FOR_A_STEP && step <= 1_024 {
            habits.step = NonZeroUsize::new(step).unwrap_or(habits.step);
        }
        habits.best_fitting(calls, &hits)
    }

    /// The order, lifetime and capacity whose hits are nearest to the reported ones. The published ones win a tie.
    fn best_fitting(self, calls: &[&CallRow], hits: &[(usize, usize)]) -> Self {
        // A lifetime under zero is a provider that has no cache.
        let lifetimes =
            [self.lifetime, -1].into_iter().chain(LIFETIME_MINUTES.map(|minutes| minutes * 60_000));
        let mut best = (usize::MAX, self);
        for system_first in [self.system_first, !self.system_first] {
            let ordered = Self { system_first, ..self };
            let reaches = reaches(calls, &ordered);
            for capacity in CAPACITIES {
                for lifetime in lifetimes.clone() {
                    let tried = Self { lifetime, capacity, ..ordered };
                    let error: usize = hits
                        .iter()
                        .map(|&(place, hit)| tried.hit(&reaches[place]).abs_diff(hit))
                        .sum();
                    if error < best.0 {
                        best = (error, tried);
                    }
                }
            }
        }
        best.1
    }

    /// The cached tokens that the provider would report.
    pub fn hit(&self, reach: &Reach) -> usize {
        let is_alive =
            |start: &&Start| start.millis_ago <= self.lifetime && start.calls_ago <= self.capacity;
        let tokens = reach.starts.iter().rfind(is_alive).map_or(0, |start| start.tokens);
        if tokens < self.minimum {
            0
        } else {
            tokens.min(reach.input) / self.step * self.step.get()
        }
    }

    fn tokens_of(&self, part: &Part) -> f64 {
        let [text, tools, message, _] = self.weights;
        let ratio = if part.area == Area::Tools { tools } else { text };
        part.tokens as f64 * ratio + f64::from(part.messages) * message
    }
}

/// For each of one model's calls, which are in order of time and have a size.
pub fn reaches(calls: &[&CallRow], habits: &Habits) -> Vec<Reach> {
    let order = if habits.system_first { Order::SystemFirst } else { Order::ToolsFirst };
    let mut last_sent: HashMap<u64, (i64, usize)> = HashMap::new();
    let mut all = Vec::new();
    for (number, call) in calls.iter().enumerate() {
        let Some(size) = &call.size else { continue };
        // What is not known is Zhin's own text and its tools, which come first.
        let mut tokens = if size.prompt.is_complete { 0.0 } else { habits.weights[3] };
        let mut reach = Reach { input: 0, prompt: 0, marked: 0, starts: Vec::new() };
        let mut prefix = 0;
        let unknown = Part { is_marked: size.prompt.marks_messages, ..Part::default() };
        for part in [&unknown].into_iter().chain(size.in_order(order)) {
            prefix = digest((prefix, part.content));
            tokens += habits.tokens_of(part);
            reach.input = tokens.round().max(1.0) as usize;
            let is_message = part.area > Area::System;
            if !is_message {
                reach.prompt = reach.input;
            }
            if habits.has_markers && !(part.is_marked || (is_message && size.prompt.marks_messages))
            {
                continue;
            }
            reach.marked = reach.input;
            if let Some((time, earlier)) = last_sent.insert(prefix, (call.time(), number)) {
                reach.starts.pop_if(|shorter| shorter.calls_ago == number - earlier);
                reach.starts.push(Start {
                    tokens: tokens as usize,
                    millis_ago: call.time() - time,
                    calls_ago: number - earlier,
                });
            }
        }
        all.push(reach);
    }
    all
}

fn features(size: &Size) -> Features {
    let mut features = [0.0, 0.0, 0.0, f64::from(!size.prompt.is_complete)];
    for part in size.parts() {
        features[usize::from(part.area == Area::Tools)] += part.tokens as f64;
        features[2] += f64::from(part.messages);
    }
    features
}

/// Least squares of the relative errors, drawn towards one plain ratio as far as the counts are few or noisy.
fn fit(samples: &[(Features, f64)]) -> Features {
    let complete = samples.iter().filter(|(features, _)| features[3] == 0.0);
    let (ours, theirs) = complete.fold((0.0, 0.0), |(ours, theirs), (features, count)| {
        (ours + features[0] + features[1], theirs + count)
    });
    let ratio = if ours > 0.0 { theirs / ours } else { 1.0 };
    let guess = [ratio, ratio, 0.0, 0.0];
    let mut weights = guess;
    // The noise is known only from a fit, and the fit depends on the noise.
    for _ in 0..3 {
        let miss = |(features, count): &(Features, f64)| {
            (0..4).map(|i| features[i] * weights[i]).sum::<f64>() / count - 1.0
        };
        let squares: f64 = samples.iter().map(|sample| miss(sample).powi(2)).sum();
        let noise = (squares + 1e-3) / samples.len() as f64;
        let mut equations = [[0.0; 5]; 4];
        for (i, equation) in equations.iter_mut().enumerate() {
            equation[i] = noise / SPREADS[i].powi(2);
            equation[4] = guess[i] * equation[i];
            for (features, count) in samples {
                for j in 0..4 {
                    equation[j] += features[i] * features[j] / (count * count);
                }
                equation[4] += features[i] / count;
            }
        }
        weights = solve(equations);
    }
    // Counts that fall as the text grows show only that they are not of these requests.
    if weights[0] > 0.1 && weights[1] > 0.0 && weights[2] > -4.0 { weights } else { guess }
}

/// Gauss-Jordan elimination. The system is positive definite, so it needs no pivoting.
fn solve(mut equations: [[f64; 5]; 4]) -> Features {
    for i in 0..4 {
        let pivot = equations[i].map(|value| value / equations[i][i]);
        for equation in &mut equations {
            let factor = equation[i];
            *equation = std::array::from_fn(|j| equation[j] - factor * pivot[j]);
        }
        equations[i] = pivot;
    }
    equations.map(|equation| equation[4])
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

#[test]
fn the_weights_of_a_linear_count_are_found() {
    let sample = |n: usize| {
        let features = [3_000 + n * 977 % 9_000, 2_000 + n % 3 * 700, 2 + n * 7 % 40, 0]
            .map(|amount| amount as f64);
        (features, 0.6 * features[0] + 1.1 * features[1] + 5.0 * features[2])
    };
    let [text, tools, message, _] = fit(&Vec::from_iter((0..200).map(sample)));
    assert_eq!([text * 100.0, tools * 100.0, message].map(f64::round), [60.0, 110.0, 5.0]);
}
