//! The figures of `zhin usage report`, by its definitions.

pub mod options;
#[cfg(test)]
mod vectors;

use super::lists::percentile;
use crate::model::{
    Cost, ProviderCount, Segment, Snapshot, UsageCall, UsageScan, UsageTurn, is_catalog_id,
    local_time,
};
use crate::rebuild::CallFacts;
use crate::text::{Text, counted, tr};
use crate::zhin::display_name::{member_of_turn, name_of_turn};
use options::Options;
use std::collections::{BTreeMap, HashMap, HashSet};

const TOP_SESSIONS: usize = 5;
const FIXED_SEGMENTS: [Segment; 8] = [
    Segment::System,
    Segment::ToolSchemas,
    Segment::OutputSchema,
    Segment::ToolIndex,
    Segment::SkillCatalog,
    Segment::AgentCatalog,
    Segment::Memory,
    Segment::Bootstrap,
];

pub struct UsageReport {
    pub time_zone: String,
    pub days: Vec<Day>,
    pub files: usize,
    pub lines: usize,
    pub malformed_lines: usize,
    /// Where Zhin's figures mislead.
    pub notes: Vec<Text>,
}

pub struct Spread {
    pub p50: f64,
    pub p90: f64,
    pub max: f64,
}

/// How a call's input divides among its parts.
pub struct Shares {
    pub history: f64,
    pub fixed: f64,
    pub user: f64,
    pub other: f64,
}

pub struct Day {
    pub day: String,
    pub turns: usize,
    pub model_calls: usize,
    pub calls_per_turn: Spread,
    pub input_per_call: Spread,
    pub input_tokens: f64,
    pub cache_read_tokens: f64,
    pub cost: Cost,

    pub cache_read_share: Option<f64>,

    pub segment_shares: Option<Shares>,
    pub budget_turns: usize,
    pub iteration_limit_turns: usize,
    pub top_sessions: Vec<SessionUse>,
    pub models: Vec<ModelUse>,

    pub largest_turns: Vec<UsageTurn>,
}

pub struct SessionUse {
    pub key: String,
    pub display_name: Option<String>,
    pub member: Option<String>,
    pub turns: usize,
    pub calls: usize,
    pub input_tokens: f64,
    pub cost: Cost,
}

pub struct ModelUse {
    pub display_name: String,
    pub calls: usize,
    pub input_tokens: f64,
    pub output_tokens: f64,
    pub cost: Cost,
}

fn sum(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |sum, value| sum + value)
}

pub fn input_of(turn: &UsageTurn) -> f64 {
    sum(turn.calls.iter().map(|call| call.input))
}

pub fn cost_of(turn: &UsageTurn) -> Cost {
    turn.calls.iter().map(|call| call.cost).sum()
}

pub fn add_costs(turn: &mut UsageTurn, snapshot: &Snapshot) {
    for call in &mut turn.calls {
        let facts = CallFacts {
            sent_at: Some(turn.started_at as i64),
            model: call.model.clone(),
            service: call.provider.clone(),
            receipt: call.receipt.clone(),
            ..CallFacts::default()
        };
        let [cached, written] =
            [call.cached, call.written].map(|tokens| tokens.map(|tokens| tokens as usize));
        let output = Some(call.output as usize);
        let listed = ProviderCount { input: call.input as usize, cached, written, output };
        let reported = call.receipt.as_ref().and_then(|receipt| receipt.usage);
        let count = reported.map_or(listed, |usage| usage.count);
        call.cost = super::prices::cost(snapshot, &facts, count);
    }
}

/// Zhin keeps its traces for a week, and some releases write none.
fn shortfall(scan: &UsageScan, options: &Options) -> Option<Text> {
    let since = local_time(options.period.since as i64, &jiff::tz::TimeZone::UTC).date();
    let fact = match scan.first_day {
        None if scan.files == 0 => tr!(
            "there are no traces in {folder} (--dir names another folder)",
            "{folder} 中没有轨迹（可用 --dir 另行指定）",
            folder = scan.folder
        ),
        Some(first) if since.until(first).is_ok_and(|gap| gap.get_days() > 1) => tr!(
            "the traces begin on {day}, later than the period",
            "轨迹从 {day} 才开始，晚于所选时间段",
            day = Text::own(first.to_string())
        ),
        _ => return None,
    };
    Some(tr!(
        "{fact}; `zhin-inspect overview` also counts what the store holds",
        "{fact}；`zhin-inspect overview` 还会统计数据库中的记录",
        fact = fact
    ))
}

pub fn report(scan: &UsageScan, options: &Options) -> UsageReport {
    let turns: Vec<&UsageTurn> = scan.turns.iter().filter(|turn| options.admits(turn)).collect();
    let mut by_day: BTreeMap<jiff::civil::Date, Vec<&UsageTurn>> = BTreeMap::new();
    for turn in &turns {
        by_day
            .entry(local_time(turn.started_at as i64, &options.zone).date())
            .or_default()
            .push(turn);
    }
    UsageReport {
        time_zone: options
            .zone
            .iana_name()
            .filter(|name| *name != "Etc/UTC")
            .unwrap_or("UTC")
            .into(),
        days: by_day.into_iter().map(|(date, turns)| day(date.to_string(), &turns)).collect(),
        files: scan.files,
        lines: scan.lines,
        malformed_lines: scan.malformed_lines,
        notes: notes(&turns).into_iter().chain(shortfall(scan, options)).collect(),
    }
}

/// Groups in the order first seen.
fn grouped<T, K: std::hash::Hash + Eq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut places: HashMap<K, usize> = HashMap::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

fn day(day: String, turns: &[&UsageTurn]) -> Day {
    let calls = || turns.iter().flat_map(|turn| &turn.calls);
    let spread = |values: Vec<f64>| Spread {
        p50: percentile(values.clone(), 50),
        p90: percentile(values.clone(), 90),
        max: percentile(values, 100),
    };
    let input_tokens = sum(calls().map(|call| call.input));
    let cache_read_tokens = sum(calls().filter_map(|call| call.cached));
    let session = |turns: Vec<&&UsageTurn>| SessionUse {
        key: turns[0].session_key.clone(),
        display_name: turns.iter().find_map(|turn| name_of_turn(turn)),
        member: member_of_turn(turns[0]),
        turns: turns.len(),
        calls: turns.iter().map(|turn| turn.calls.len()).sum(),
        input_tokens: sum(turns.iter().map(|turn| input_of(turn))),
        cost: turns.iter().map(|turn| cost_of(turn)).sum(),
    };
    let mut top_sessions: Vec<SessionUse> =
        grouped(turns.iter(), |turn| &turn.session_key).into_iter().map(session).collect();
    top_sessions.sort_by(|a, b| b.input_tokens.total_cmp(&a.input_tokens));
    top_sessions.truncate(TOP_SESSIONS);
    let model = |calls: Vec<&UsageCall>| ModelUse {
        display_name: match model_key(calls[0]) {
            ("" | "unknown", model) => model.into(),
            (provider, model) => format!("{provider} · {model}"),
        },
        calls: calls.len(),
        input_tokens: sum(calls.iter().map(|call| call.input)),
        output_tokens: sum(calls.iter().map(|call| call.output)),
        cost: calls.iter().map(|call| call.cost).sum(),
    };
    let mut models: Vec<ModelUse> =
        grouped(calls(), |call| model_key(call)).into_iter().map(model).collect();
    models.sort_by(|a, b| b.input_tokens.total_cmp(&a.input_tokens));
    let mut largest = turns.to_vec();
    largest.sort_by_cached_key(|turn| std::cmp::Reverse(input_of(turn) as u64));
    Day {
        day,
        turns: turns.len(),
        model_calls: calls().count(),
        cost: calls().map(|call| call.cost).sum(),
        calls_per_turn: spread(turns.iter().map(|turn| turn.calls.len() as f64).collect()),
        input_per_call: spread(calls().map(|call| call.input).collect()),
        cache_read_share: (input_tokens > 0.0).then(|| cache_read_tokens / input_tokens),
        segment_shares: shares(turns),
        budget_turns: turns.iter().filter(|turn| turn.segments.is_some()).count(),
        iteration_limit_turns: turns.iter().filter(|turn| turn.reached_limit).count(),
        largest_turns: largest.into_iter().take(10).cloned().collect(),
        input_tokens,
        cache_read_tokens,
        top_sessions,
        models,
    }
}

fn model_key(call: &UsageCall) -> (&str, &str) {
    let provider = call.provider.as_deref().filter(|provider| !is_catalog_id(provider));
    (
        provider.unwrap_or_default(),
        call.model.as_deref().filter(|model| !model.is_empty()).unwrap_or("unknown"),
    )
}

fn segments<'a>(turns: &[&'a UsageTurn]) -> impl Iterator<Item = &'a (Option<Segment>, f64)> {
    turns.iter().flat_map(|turn| turn.segments.iter().flatten())
}

fn shares(turns: &[&UsageTurn]) -> Option<Shares> {
    let [mut history, mut fixed, mut user, mut other] = [0.0; 4];
    for (segment, tokens) in segments(turns) {
        match segment {
            Some(Segment::History) => history += tokens,
            Some(Segment::User) => user += tokens,
            Some(segment) if FIXED_SEGMENTS.contains(segment) => fixed += tokens,
            _ => other += tokens,
        }
    }
    let total = history + fixed + user + other;
    (total > 0.0).then(|| Shares {
        history: history / total,
        fixed: fixed / total,
        user: user / total,
        other: other / total,
    })
}

fn notes(turns: &[&UsageTurn]) -> Vec<Text> {
    let nested: Vec<&UsageCall> = turns.iter().flat_map(|turn| &turn.nested_calls).collect();
    let mut seen = HashSet::new();
    let repeats: Vec<_> =
        turns.iter().filter(|turn| turn.id.as_ref().is_some_and(|id| !seen.insert(id))).collect();
    let unreported =
        turns.iter().flat_map(|turn| &turn.calls).filter(|call| call.cached.is_none()).count();
    let knowledge = sum(segments(turns)
        .filter(|(segment, _)| *segment == Some(Segment::KnowledgeIndex))
        .map(|(_, tokens)| *tokens)) as usize;
    let captured = turns.iter().filter(|turn| turn.is_captured).map(|turn| turn.calls.len()).sum();
    let calls = || turns.iter().flat_map(|turn| &turn.calls);
    let without_input = calls().filter(|call| call.input == 0.0).count();
    let overcached = calls().filter(|call| call.cached > Some(call.input)).count();
    let uncounted = turns.iter().map(|turn| turn.uncounted_calls).sum();
    let notes = [
        (
            without_input,
            tr!(
                "{n} with no reported input, counted as 0, so the sums and percentiles are lower bounds",
                "{n} 次调用没有上报输入，按 0 计算，所以总数和分位数只是下限",
                n = counted(without_input, "call", "calls")
            ),
        ),
        (
            uncounted,
            tr!(
                "as in Zhin's report, the figures leave out {n} with no input count",
                "与 Zhin 的报表一样，未计入 {n} 次没有输入计数的调用",
                n = counted(uncounted, "call", "calls")
            ),
        ),
        (
            overcached,
            tr!(
                "{n} more cached tokens than input, so the cache share is too high",
                "{n} 次调用上报的缓存数大于输入数，所以缓存占比偏高",
                n = counted(overcached, "call reports", "calls report")
            ),
        ),
        (
            captured,
            tr!(
                "unlike Zhin's report, the figures include {n} that only captures have",
                "与 Zhin 的报表不同，这里计入了 {n} 次只有抓包记录的调用",
                n = counted(captured, "call", "calls")
            ),
        ),
        (
            nested.len(),
            tr!(
                "as in Zhin's report, the figures leave out {n} of nested sub-agents ({tokens} input tokens)",
                "与 Zhin 的报表一样，未计入嵌套子代理的 {n} 次调用（{tokens} 输入 tokens）",
                n = counted(nested.len(), "call", "calls"),
                tokens = sum(nested.iter().map(|call| call.input)) as usize
            ),
        ),
        (
            repeats.len(),
            tr!(
                "as in Zhin's report, the figures count duplicate turns twice: {n}, with {tokens} input tokens",
                "与 Zhin 的报表一样，{n} 个重复的轮次（{tokens} 输入 tokens）被算了两次",
                n = repeats.len(),
                tokens = sum(repeats.iter().map(|turn| input_of(turn))) as usize
            ),
        ),
        (
            unreported,
            tr!(
                "{n} with no cache figure, counted as missing the cache",
                "{n} 次调用没有缓存数据，按未命中计算",
                n = counted(unreported, "call", "calls")
            ),
        ),
        (
            knowledge,
            tr!(
                "knowledge_index ({n} tokens) counts as other; the newest Zhin counts it as fixed",
                "knowledge_index（{n} tokens）计入“其他”；最新的 Zhin 把它计入“固定”",
                n = knowledge
            ),
        ),
    ];
    notes.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note).collect()
}
