//! One trace line, as `zhin usage report` reads it.

use super::flaw::Flaw;
use crate::js::{self, Cursor, parse_raw, raw_string};
use crate::model::{Cost, Segment, UsageCall, UsageTurn, items};

use strum::VariantArray;

type Raw<'a> = Option<&'a str>;

const DEEPEST_SUB_AGENT: usize = 8;
const NUDGE: &str = "last_iteration_nudge";
const OVER_BUDGET: &str = "budget_exceeded";

type Segments = Vec<(Option<Segment>, f64)>;

/// A record's fields, found in one pass.
#[derive(Default)]
struct Fields<'a> {
    id: Raw<'a>,
    key: Raw<'a>,
    started_at: Raw<'a>,
    origin: Raw<'a>,
    principal: Raw<'a>,
    timeline: Raw<'a>,
    termination: Raw<'a>,
    nested: Raw<'a>,
    listed: Vec<Option<UsageCall>>,
    segments: Option<Segments>,
}

impl<'a> Fields<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Self> {
        let mut fields = Self::default();
        cursor.object(|cursor, key| {
            match key {
                "turn_id" => fields.id = Some(cursor.written()?),
                "session_key" => fields.key = Some(cursor.written()?),
                "started_at" => fields.started_at = Some(cursor.written()?),
                "origin" => fields.origin = Some(cursor.written()?),
                "principal" => fields.principal = Some(cursor.written()?),
                "timeline" => fields.timeline = Some(cursor.written()?),
                "termination" => fields.termination = Some(cursor.written()?),
                "subagents" => fields.nested = Some(cursor.written()?),
                "model_calls" => fields.listed = cursor.list(read_call)?,
                "context_budget" => fields.segments = read_budget(cursor)?,
                _ => _ = cursor.written()?,
            }
            Some(())
        })?;
        Some(fields)
    }
}

pub fn parse_turn(line: &str) -> Result<(UsageTurn, Option<Flaw>), Flaw> {
    let Fields {
        id,
        key,
        started_at,
        origin,
        principal,
        timeline,
        termination,
        nested,
        listed,
        segments,
    } = js::read(line, Fields::read).map_err(|error| Flaw::of(line.as_bytes(), &error))?;
    let uncounted_calls = listed.iter().filter(|call| call.is_none()).count();
    let was_nudged =
        items(&parse_raw(holding(timeline, NUDGE))).iter().any(|entry| entry["kind"] == NUDGE);
    let turn = UsageTurn {
        session_key: text(key).ok_or(Flaw::Lacks("session_key"))?,
        started_at: number(started_at).ok_or(Flaw::Lacks("started_at"))?,
        id: text(id),
        origin_json: origin.unwrap_or_default().into(),
        principal_json: principal.unwrap_or_default().into(),
        uncounted_calls,
        calls: listed.into_iter().flatten().collect(),
        segments,
        reached_limit: was_nudged
            || parse_raw(holding(termination, OVER_BUDGET))["status"] == OVER_BUDGET,
        nested_calls: nested_calls(nested, 0),
        is_captured: false,
    };
    let has_every_figure = turn.uncounted_calls == 0
        && turn.calls.iter().all(|call| call.cached.is_some() && call.output > 0.0);
    if has_every_figure {
        return Ok((turn, None));
    }
    let calls = js::top_level_fields(line).find(|(key, _)| *key == "model_calls");
    Ok((turn, Flaw::quoted_figure(started_at, calls.map(|(_, json)| json))))
}

/// A value that lacks the word need not be parsed.
fn holding<'a>(raw: Raw<'a>, word: &str) -> Raw<'a> {
    raw.filter(|raw| raw.contains(word))
}

fn text(raw: Raw) -> Option<String> {
    Some(raw_string(raw?)?.into())
}

fn number(raw: Raw) -> Option<f64> {
    raw?.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number))
}

fn each_item<'a, T>(list: Raw<'a>, item: impl FnMut(&mut Cursor<'a>) -> Option<T>) -> Vec<T> {
    list.and_then(|list| js::read(list, |cursor| cursor.list(item)).ok()).unwrap_or_default()
}

/// The inner `None` is a budget with no segments.
fn read_budget(cursor: &mut Cursor) -> Option<Option<Segments>> {
    let mut segments = None;
    cursor.object(|cursor, key| {
        if key == "segments" && (cursor.starts_with(b'{') || cursor.starts_with(b'[')) {
            segments = Some(read_segments(cursor)?);
        } else {
            cursor.written()?;
        }
        Some(())
    })?;
    Some(segments)
}

fn read_segments(cursor: &mut Cursor) -> Option<Segments> {
    let mut found = Vec::with_capacity(Segment::VARIANTS.len());
    let mut add = |cursor: &mut Cursor, name: &str| {
        found.extend(number(Some(cursor.written()?)).map(|tokens| (name.parse().ok(), tokens)));
        Some(())
    };
    if cursor.starts_with(b'[') {
        cursor.list(|cursor| add(cursor, ""))?;
    } else {
        cursor.object(add)?;
    }
    Some(found)
}

/// The inner `None` is a call with no input figure.
fn read_call(cursor: &mut Cursor) -> Option<Option<UsageCall>> {
    let keys = [
        "provider",
        "model",
        "prompt_tokens",
        "completion_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
    ];
    let [provider, model, input, output, cached, written] = cursor.pick(keys)?;
    Some(number(input).map(|input| UsageCall {
        input,
        output: number(output).unwrap_or(0.0),
        cached: number(cached),
        written: number(written),
        cost: Cost::default(),
        provider: text(provider),
        model: text(model),
    }))
}

fn nested_calls(turns: Raw, depth: usize) -> Vec<UsageCall> {
    let mut all = Vec::new();
    if depth >= DEEPEST_SUB_AGENT {
        return all;
    }
    for [calls, nested] in each_item(turns, |turn| turn.pick(["model_calls", "subagents"])) {
        all.extend(each_item(calls, read_call).into_iter().flatten());
        all.extend(nested_calls(nested, depth + 1));
    }
    all
}
