//! How one provider counts and caches: as it has published, or as its counts of this bot's calls show.

use super::weights::{Features, SPREADS, features, fit};
use super::{CallRow, SizedPart};
use crate::analysis::cache::{HitEnds, LONG_PAUSE, Order};
use crate::model::Area;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::num::NonZeroUsize;

/// A common divisor of fewer hits than this may be chance.
const FEWEST_HITS_FOR_A_STEP: usize = 8;
const FEWEST_HITS_FOR_A_SKEW: usize = 30;
/// Two figures fitted to mere noise explain so many times its variance once in 400 tries.
const BEYOND_CHANCE: f64 = 12.0;
/// A hit that is missed by more than this share of its call was of another prefix.
const NEAR: f64 = 0.08;
const LIFETIME_MINUTES: [i64; 30] = [
    1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 75, 90, 105, 120, 150, 180,
    240, 360, 480, 720, 1_440, 4_320,
];
const BLURS: [f64; 7] = [1.0, 0.016, 0.008, 0.004, 0.002, 0.001, 0.000_5];
/// Hits on one prompt all fall on the same side of a step, so the likelier side is nearer the truth than the mean.
const PROMPT_SHARE_OF_BLUR: f64 = 0.1;
const CAPACITIES: [usize; 9] = [usize::MAX, 64, 32, 24, 16, 12, 10, 8, 4];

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
    /// Where a hit ends, a token of tools and a message may weigh so much more than they do in the total.
    skew: [f64; 2],
    /// In milliseconds since a prefix was last sent.
    pub lifetime: i64,
    /// A prefix is forgotten after so many other calls.
    capacity: usize,
    /// A hit is a multiple of it.
    pub step: NonZeroUsize,
    /// The share by which our count of a prefix may miss the provider's.
    blur: f64,
    pub calls_seen: usize,
}

/// One call in the provider's tokens, with what a cache could hold of it.
pub struct Cacheable {
    pub input: usize,
    /// Up to the first message.
    pub prompt: usize,
    /// Up to the last place where a hit can end.
    pub marked: usize,
    whole: TokensSoFar,
    /// Each start that was sent before, the shortest first.
    starts: Vec<RepeatedStart>,
}

/// The provider's tokens up to some place in a request, those of them that are of tools, and the messages.
#[derive(Clone, Copy, Default)]
struct TokensSoFar {
    tokens: f64,
    of_tools: f64,
    messages: f64,
}

#[derive(Clone, Copy)]
struct RepeatedStart {
    extent: TokensSoFar,
    /// What a hit on it would be.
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
            skew: [0.0; 2],
            lifetime: rules.lifetime.map_or(LONG_PAUSE, |lifetime| lifetime.at_least),
            capacity: usize::MAX,
            step: step.and_then(NonZeroUsize::new).unwrap_or(NonZeroUsize::MIN),
            blur: BLURS[0],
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
        // A rebuild from today's files may differ from what was sent.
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
        let habits = habits.best_fitting(calls, &hits);
        habits.with_skew(calls, &hits).with_rounding(calls, &hits)
    }

    /// The order, lifetime and capacity whose hits are nearest to the reported ones. The published ones win a tie.
    fn best_fitting(self, calls: &[&CallRow], hits: &[(usize, usize)]) -> Self {
        // A lifetime under zero is a provider that has no cache.
        let lifetimes =
            [self.lifetime, -1].into_iter().chain(LIFETIME_MINUTES.map(|minutes| minutes * 60_000));
        let best_in_order = |system_first: bool| {
            let ordered = Self { system_first, ..self };
            let reaches = reaches(calls, &ordered);
            let mut best = (usize::MAX, ordered);
            for capacity in CAPACITIES {
                for lifetime in lifetimes.clone() {
                    let tried = Self { lifetime, capacity, ..ordered };
                    let miss =
                        |&(place, hit): &(usize, usize)| tried.hit(&reaches[place]).abs_diff(hit);
                    let error: usize = hits.iter().map(miss).sum();
                    if error < best.0 {
                        best = (error, tried);
                    }
                }
            }
            best
        };
        let (published, other) =
            rayon::join(|| best_in_order(self.system_first), || best_in_order(!self.system_first));
        if other.0 < published.0 { other.1 } else { published.1 }
    }

    /// Least squares over the hits that are already near, drawn towards no skew as far as they are noisy.
    fn with_skew(self, calls: &[&CallRow], hits: &[(usize, usize)]) -> Self {
        let reaches = reaches(calls, &self);
        let mut samples = Vec::new();
        let mut hits_on_prompts = HashSet::new();
        for &(place, hit) in hits.iter().filter(|(_, hit)| *hit > 0) {
            let Cacheable { whole, input, .. } = reaches[place];
            let Some(RepeatedStart { extent, .. }) = self.longest_alive(&reaches[place]) else {
                continue;
            };
            // Hits on one prompt are all rounded alike, so they are one piece of evidence.
            if extent.messages == 0.0 && !hits_on_prompts.insert(hit) {
                continue;
            }
            let counted = calls[place].count.map_or(input, |count| count.input);
            let share = (hit + self.step.get() / 2) as f64 / counted as f64;
            let miss = share * whole.tokens - extent.tokens;
            if miss.abs() < NEAR * whole.tokens {
                let of_tools = extent.of_tools - share * whole.of_tools;
                samples.push([of_tools, extent.messages - share * whole.messages, miss]);
            }
        }
        if samples.len() < FEWEST_HITS_FOR_A_SKEW {
            return self;
        }
        let sum = |i: usize, j: usize| samples.iter().map(|each| each[i] * each[j]).sum::<f64>();
        let noise = sum(2, 2) / samples.len() as f64 + 1.0;
        let [tools, message] = [0, 1].map(|i| sum(i, i) + noise / SPREADS[i + 1].powi(2));
        let skew = [
            sum(0, 2) * message - sum(1, 2) * sum(0, 1),
            sum(1, 2) * tools - sum(0, 2) * sum(0, 1),
        ];
        let skewed =
            Self { skew: skew.map(|each| each / (tools * message - sum(0, 1).powi(2))), ..self };
        let explained = skewed.skew[0] * sum(0, 2) + skewed.skew[1] * sum(1, 2);
        if skewed.is_sound() && explained > BEYOND_CHANCE * noise { skewed } else { self }
    }

    fn with_rounding(self, calls: &[&CallRow], hits: &[(usize, usize)]) -> Self {
        let reaches = reaches(calls, &self);
        let squares = |habits: &Self| -> usize {
            let misses = hits.iter().map(|&(place, hit)| habits.hit(&reaches[place]).abs_diff(hit));
            misses.map(|miss| miss.min(2 * self.step.get()).pow(2)).sum()
        };
        BLURS.into_iter().map(|blur| Self { blur, ..self }).min_by_key(squares).unwrap_or(self)
    }

    /// Its figures are such as a provider could have.
    pub fn is_sound(&self) -> bool {
        let [text, tools, message, unknown] = self.weights;
        [text, tools].iter().all(|ratio| (0.0..1e3).contains(ratio))
            && message.abs() < 1e4
            && unknown.abs() < 1e7
            && (1e-4..=1.0).contains(&self.blur)
            && self.skew[0].abs() < 0.9
            && (-8.0..100.0).contains(&self.skew[1])
    }

    fn longest_alive(&self, reach: &Cacheable) -> Option<RepeatedStart> {
        let is_alive = |start: &&RepeatedStart| {
            start.millis_ago <= self.lifetime && start.calls_ago <= self.capacity
        };
        reach.starts.iter().rfind(is_alive).copied()
    }

    /// The cached tokens that the provider would report. A prefix that ends near a step may fall on either side, so it gets the mean.
    pub fn hit(&self, reach: &Cacheable) -> usize {
        let Some(start) = self.longest_alive(reach) else { return 0 };
        if start.tokens < self.minimum.max(self.step.get()) {
            return 0;
        }
        let step = self.step.get() as f64;
        let steps = start.tokens as f64 / step;
        let nearest = steps.round();
        let is_prompt_only = start.extent.messages == 0.0;
        let blur = if is_prompt_only { self.blur * PROMPT_SHARE_OF_BLUR } else { self.blur };
        let doubt = (blur * steps).min(0.5);
        let chance_of_reaching = (0.5 + (steps - nearest) / (2.0 * doubt)).clamp(0.0, 1.0);
        ((nearest - 1.0 + chance_of_reaching) * step).round() as usize
    }

    fn skewed(&self, extent: TokensSoFar) -> f64 {
        extent.tokens + self.skew[0] * extent.of_tools + self.skew[1] * extent.messages
    }

    fn tokens_of(&self, part: &SizedPart) -> f64 {
        let [text, tools, message, _] = self.weights;
        let ratio = if part.area == Area::Tools { tools } else { text };
        part.tokens as f64 * ratio + f64::from(part.messages) * message
    }
}

/// For each of one model's calls, which are in order of time and have a size.
pub fn reaches(calls: &[&CallRow], habits: &Habits) -> Vec<Cacheable> {
    let order = if habits.system_first { Order::SystemFirst } else { Order::ToolsFirst };
    let mut last_sent: foldhash::HashMap<u64, (i64, usize)> = foldhash::HashMap::default();
    let mut all = Vec::new();
    for (number, call) in calls.iter().enumerate() {
        let Some(size) = &call.size else { continue };
        // What is not known is Zhin's own text and its tools, which come first.
        let tokens = if size.prompt.is_complete { 0.0 } else { habits.weights[3] };
        let mut extent = TokensSoFar { tokens, ..TokensSoFar::default() };
        let mut reach =
            Cacheable { input: 0, prompt: 0, marked: 0, whole: extent, starts: Vec::new() };
        let mut prefix = 0;
        let unknown = SizedPart { is_marked: size.prompt.marks_messages, ..SizedPart::default() };
        for part in [&unknown].into_iter().chain(size.in_order(order)) {
            prefix = chained(prefix, part.content);
            let tokens = habits.tokens_of(part);
            extent.tokens += tokens;
            extent.of_tools += if part.area == Area::Tools { tokens } else { 0.0 };
            extent.messages += f64::from(part.messages);
            reach.input = extent.tokens.round().max(1.0) as usize;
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
                reach.starts.push(RepeatedStart {
                    extent,
                    tokens: 0,
                    millis_ago: call.time() - time,
                    calls_ago: number - earlier,
                });
            }
        }
        reach.whole = extent;
        for start in &mut reach.starts {
            let share = habits.skewed(start.extent) / habits.skewed(extent).max(1.0);
            start.tokens = (share.min(1.0) * reach.input as f64).round() as usize;
        }
        all.push(reach);
    }
    all
}

/// The digest of a prefix with one more part. Contents are digests already, so they need only be mixed.
fn chained(prefix: u64, content: u64) -> u64 {
    (prefix.rotate_left(23) ^ content).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
