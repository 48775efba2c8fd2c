//! One trace line, as `zhin usage report` reads it.

use super::flaw::Flaw;
use crate::js::{self, parse_raw, raw_string};
use crate::model::{Cost, Segment, UsageCall, UsageTurn, items};
use serde_json::value::RawValue;
use strum::VariantArray;

type Raw<'a> = Option<&'a RawValue>;

const DEEPEST_SUB_AGENT: usize = 8;
const NUDGE: &str = "last_iteration_nudge";
const OVER_BUDGET: &str = "budget_exceeded";

pub fn parse_turn(line: &str) -> Result<(UsageTurn, Option<Flaw>), Flaw> {
    let keys = [
        "turn_id",
        "session_key",
        "started_at",
        "origin",
        "principal",
        "model_calls",
        "context_budget",
        "timeline",
        "termination",
        "subagents",
    ];
    let [id, key, started_at, origin, principal, calls, budget, timeline, termination, nested] =
        js::pick_fields(line, keys).map_err(|error| Flaw::of(line.as_bytes(), &error))?;
    let listed = raw_items(calls);
    let counted = parse_calls(&listed);
    let was_nudged =
        items(&parse_raw(holding(timeline, NUDGE))).iter().any(|entry| entry["kind"] == NUDGE);
    let turn = UsageTurn {
        session_key: text(key).ok_or(Flaw::Lacks("session_key"))?,
        started_at: number(started_at).ok_or(Flaw::Lacks("started_at"))?,
        id: text(id),
        origin_json: origin.map_or("", RawValue::get).into(),
        principal_json: principal.map_or("", RawValue::get).into(),
        uncounted_calls: listed.len() - counted.len(),
        calls: counted,
        segments: segments(budget),
        reached_limit: was_nudged
            || parse_raw(holding(termination, OVER_BUDGET))["status"] == OVER_BUDGET,
        nested_calls: nested_calls(nested, 0),
        is_captured: false,
    };
    let has_every_figure = turn.uncounted_calls == 0
        && turn.calls.iter().all(|call| call.cached.is_some() && call.output > 0.0);
    let flaw = if has_every_figure { None } else { Flaw::quoted_figure(started_at, calls) };
    Ok((turn, flaw))
}

/// A value that lacks the word need not be parsed.
fn holding<'a>(raw: Raw<'a>, word: &str) -> Raw<'a> {
    raw.filter(|raw| raw.get().contains(word))
}

fn text(raw: Raw) -> Option<String> {
    Some(raw_string(raw?)?.into())
}

fn number(raw: Raw) -> Option<f64> {
    written_number(raw?.get())
}

fn written_number(json: &str) -> Option<f64> {
    json.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number))
}

fn raw_items(list: Raw<'_>) -> Vec<&RawValue> {
    list.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
}

fn segments(budget: Raw) -> Option<Vec<(Option<Segment>, f64)>> {
    let (_, written) = js::top_level_fields(budget?.get()).find(|(key, _)| *key == "segments")?;
    if written.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(written).ok()?;
        return Some(
            items.into_iter().filter_map(|tokens| Some((None, number(Some(tokens))?))).collect(),
        );
    }
    if !written.starts_with('{') {
        return None;
    }
    let mut found = Vec::with_capacity(Segment::VARIANTS.len());
    for (name, tokens) in js::top_level_fields(written) {
        found.extend(written_number(tokens).map(|tokens| (name.parse().ok(), tokens)));
    }
    Some(found)
}

fn parse_calls(calls: &[&RawValue]) -> Vec<UsageCall> {
    let call = |call: &&RawValue| {
        let keys = [
            "provider",
            "model",
            "prompt_tokens",
            "completion_tokens",
            "cache_read_tokens",
            "cache_write_tokens",
        ];
        let [provider, model, input, output, cached, written] =
            js::pick_fields(call.get(), keys).ok()?;
        Some(UsageCall {
            input: number(input)?,
            output: number(output).unwrap_or(0.0),
            cached: number(cached),
            written: number(written),
            cost: Cost::default(),
            provider: text(provider),
            model: text(model),
        })
    };
    calls.iter().filter_map(call).collect()
}

fn nested_calls(turns: Raw, depth: usize) -> Vec<UsageCall> {
    let mut all = Vec::new();
    if depth >= DEEPEST_SUB_AGENT {
        return all;
    }
    for turn in raw_items(turns) {
        let Ok([calls, nested]) = js::pick_fields(turn.get(), ["model_calls", "subagents"]) else {
            continue;
        };
        all.extend(parse_calls(&raw_items(calls)));
        all.extend(nested_calls(nested, depth + 1));
    }
    all
}
