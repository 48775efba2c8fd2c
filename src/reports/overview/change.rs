//! The change in cost, split into the parts that come from each of its factors.

use crate::measure::{CallRow, Half, Period, Tally, Traffic};
use crate::model::{ProviderCount, Snapshot};
use crate::text::{Text, tr};

/// One of the six parts that a change in cost is split into.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Factor {
    Turns,
    Calls,
    Size,
    Cache,
    Output,
    Price,
}

const FACTORS: [Factor; 6] =
    [Factor::Turns, Factor::Calls, Factor::Size, Factor::Cache, Factor::Output, Factor::Price];

impl Factor {
    pub fn name(self) -> Text {
        match self {
            Self::Turns => tr!("turns", "轮次"),
            Self::Calls => tr!("calls a turn", "每轮调用"),
            Self::Size => tr!("call size", "单次大小"),
            Self::Cache => tr!("cache", "缓存"),
            Self::Output => tr!("output", "输出"),
            Self::Price => tr!("prices", "单价"),
        }
    }

    /// What happened, given the sign of its part.
    pub fn cause(self, part: f64) -> Text {
        match (self, part > 0.0) {
            (Self::Turns, true) => tr!("more turns", "轮次变多"),
            (Self::Turns, false) => tr!("fewer turns", "轮次变少"),
            (Self::Calls, true) => tr!("more calls a turn", "每轮调用变多"),
            (Self::Calls, false) => tr!("fewer calls a turn", "每轮调用变少"),
            (Self::Size, true) => tr!("larger calls", "单次调用变大"),
            (Self::Size, false) => tr!("smaller calls", "单次调用变小"),
            (Self::Cache, true) => tr!("fewer cache hits", "缓存命中变少"),
            (Self::Cache, false) => tr!("more cache hits", "缓存命中变多"),
            (Self::Output, true) => tr!("longer replies", "回复变长"),
            (Self::Output, false) => tr!("shorter replies", "回复变短"),
            (Self::Price, true) => tr!("higher prices", "单价变高"),
            (Self::Price, false) => tr!("lower prices", "单价变低"),
        }
    }
}

/// Turns, calls a turn, input a call, its cached share, output a call, and the three rates. One that
/// a period has nothing to show for, such as the rate of a cache that was never hit, is `None`.
type Figures = [Option<f64>; 8];

fn figures<'a>(rows: impl Iterator<Item = &'a CallRow> + Clone, snapshot: &Snapshot) -> Figures {
    let tally = Tally::of(rows.clone());
    let mut of_cached = 0.0;
    let mut of_output = 0.0;
    for row in rows.filter(|row| row.is_billed) {
        let Some(count) = row.count else { continue };
        let cached = count.cached.unwrap_or(0);
        of_cached += row
            .cost_with(
                ProviderCount {
                    input: cached,
                    cached: Some(cached),
                    written: None,
                    output: Some(0),
                },
                snapshot,
            )
            .known();
        of_output += row.cost.known()
            - row.cost_with(ProviderCount { output: Some(0), ..count }, snapshot).known();
    }
    let per = |amount: f64, count: usize| (count > 0).then(|| amount / count as f64);
    // Side calls can be billed in a period that has no turn.
    let turns = tally.turns.max(usize::from(tally.calls > 0));
    [
        Some(turns as f64),
        per(tally.calls as f64, turns),
        per(tally.input as f64, tally.calls),
        per(tally.cached as f64, tally.input),
        per(tally.output as f64, tally.calls),
        per(tally.cost.known() - of_cached - of_output, tally.uncached()),
        per(of_cached, tally.cached),
        per(of_output, tally.output),
    ]
}

/// Each part is the mean of the factor's effect over every order of changing them, so the parts add up and favour no order.
pub fn split(traffic: &Traffic, period: &Period) -> Vec<(Factor, f64)> {
    let [then, now] = [Half::Previous, Half::Current].map(|half| {
        figures(
            traffic
                .billed
                .iter()
                .filter(move |row| period.half_of(row.turn.started_at) == Some(half)),
            &traffic.snapshot,
        )
    });
    parts(then, now)
}

fn parts(then: Figures, now: Figures) -> Vec<(Factor, f64)> {
    // Each bit is a factor that has its new value. The rates are one factor.
    let cost = |changed: u32| {
        let [turns, calls, input, share, output, fresh_rate, cached_rate, output_rate] =
            std::array::from_fn(|place| {
                let [own, other] =
                    if changed & (1 << place.min(5)) != 0 { [now, then] } else { [then, now] };
                own[place].or(other[place]).unwrap_or(0.0)
            });
        turns
            * calls
            * (input * ((1.0 - share) * fresh_rate + share * cached_rate) + output * output_rate)
    };
    let orders = |factors: u32| f64::from((1..=factors).product::<u32>());
    let mut parts = Vec::new();
    for (place, factor) in FACTORS.into_iter().enumerate() {
        let mut part = 0.0;
        for before in (0..64_u32).filter(|before| before & (1 << place) == 0) {
            let weight = orders(before.count_ones()) * orders(5 - before.count_ones()) / orders(6);
            part += weight * (cost(before | 1 << place) - cost(before));
        }
        parts.push((factor, part));
    }
    parts
}

#[test]
fn two_factors_share_what_they_do_together() {
    // From 10 turns of 1 call to 20 of 2, at 1 a call: 10 each alone, and 10 more together.
    let figures = |turns: f64, calls: f64| [turns, calls, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0].map(Some);
    let rounded =
        parts(figures(10.0, 1.0), figures(20.0, 2.0)).into_iter().map(|(_, part)| part.round());
    assert_eq!(Vec::from_iter(rounded), [15.0, 15.0, 0.0, 0.0, 0.0, 0.0]);
}
