//! Scanning the trace folder as `zhin usage report` does.

use super::error::FileError;
use super::file::{self, names_in};
use super::flaw::{Flaw, flaw_diagnostics};
use super::lines::{self, FILE_LIMIT, LINE_LIMIT, Line, each_line};
use crate::js::{self, parse_raw};
use crate::model::{Cancel, Diagnostic, Period, UsageCall, UsageScan, UsageTurn, items};
use crate::say::Text;
use rayon::prelude::*;
use serde_json::Value;
use serde_json::value::RawValue;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::zhin::display_name::{display_name, is_personal, member_label, sender_of};

const DEEPEST_SUB_AGENT: usize = 8;
const DAY_MS: f64 = 86_400_000.0;

/// `progress` hears of the bytes read and the bytes in all. Once cancelled, it opens no more files.
pub fn scan(
    folder: &Path,
    period: Period,
    progress: &(dyn Fn(u64, u64) + Sync),
    cancel: &Cancel,
) -> UsageScan {
    let names: Vec<String> =
        names_in(folder).into_iter().filter(|name| name.ends_with(".jsonl")).collect();
    let may_hold_period = |name: &&String| {
        let day =
            name.get(..10).and_then(|day| format!("{day}T00:00Z").parse::<jiff::Timestamp>().ok());
        day.map(|day| day.as_millisecond() as f64).is_none_or(|day| {
            day + 2.0 * DAY_MS > period.since
                && period.until.is_none_or(|until| day - DAY_MS < until)
        })
    };
    let paths: Vec<std::path::PathBuf> =
        names.iter().filter(may_hold_period).map(|name| folder.join(name)).collect();
    let total =
        paths.iter().filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum();
    let done = AtomicU64::new(0);
    let advance = |bytes: usize| progress(done.fetch_add(bytes as u64, Ordering::Relaxed), total);
    let first_day = names.iter().find_map(|name| name.get(..10)?.parse().ok());
    let mut scan = UsageScan { files: names.len(), first_day, ..UsageScan::default() };
    let scan_one = |path: &std::path::PathBuf| {
        cancel.check().map(|()| scan_file(path, &advance)).unwrap_or_default()
    };
    let files: Vec<Scanned> = paths.par_iter().map(scan_one).collect();
    for (path, file) in paths.iter().zip(files) {
        let malformed = file.flaws.iter().filter(|(_, flaw)| flaw.skips_line()).count();
        scan.lines += file.turns.len() + malformed;
        scan.malformed_lines += malformed;
        scan.turns.extend(file.turns);
        scan.diagnostics.extend(
            file.failure
                .map(Diagnostic::warning)
                .into_iter()
                .chain(flaw_diagnostics(path, &file.flaws)),
        );
    }
    scan
}

#[derive(Default)]
struct Scanned {
    turns: Vec<UsageTurn>,
    flaws: Vec<(u32, Flaw)>,
    failure: Option<Text>,
}

impl Scanned {
    fn add(&mut self, line: &Line) {
        if line.is_oversized {
            return self.flaws.push((line.number, Flaw::Oversized { limit: LINE_LIMIT }));
        }
        if lines::is_blank(line.bytes) {
            return;
        }
        match parse_turn(file::utf8(line.bytes).as_bytes()) {
            Ok((turn, flaw)) => {
                self.turns.push(turn);
                self.flaws.extend(flaw.map(|flaw| (line.number, flaw)));
            }
            Err(flaw) => self.flaws.push((line.number, flaw)),
        }
    }

    fn read(&mut self, path: &Path, advance: &dyn Fn(usize)) -> Result<(), FileError> {
        let Some((file, _)) = file::open(path, FILE_LIMIT)? else { return Ok(()) };
        let result = each_line(file, LINE_LIMIT, |line| {
            advance(line.bytes.len());
            self.add(&line);
        });
        result.map_err(FileError::unreadable(path))
    }
}

fn scan_file(path: &Path, advance: &dyn Fn(usize)) -> Scanned {
    let mut scanned = Scanned::default();
    scanned.failure = scanned.read(path, advance).err().map(|error| error.text());
    scanned
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| *number >= 0.0)
}

fn parse_turn(line: &[u8]) -> Result<(UsageTurn, Option<Flaw>), Flaw> {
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
        js::pick_fields(line, keys).map_err(|error| Flaw::of(line, &error))?;
    let segments =
        budget.and_then(|budget| js::pick_fields(budget.get().as_bytes(), ["segments"]).ok()?[0]);
    let segments: Option<Vec<(String, Value)>> = match parse_raw(segments) {
        Value::Object(map) => Some(map.into_iter().collect()),
        Value::Array(list) => {
            Some(list.into_iter().map(|tokens| (String::new(), tokens)).collect())
        }
        _ => None,
    };
    let nudge = "last_iteration_nudge";
    let timeline = parse_raw(timeline.filter(|raw| raw.get().contains(nudge)));
    let [origin, principal] = [origin, principal].map(parse_raw);
    let session_key: String = parse_raw(key).as_str().ok_or(Flaw::Lacks("session_key"))?.into();
    let is_members_own = is_personal(&session_key) && origin["scope"] != "private";
    let counted = parse_calls(calls);
    let turn = UsageTurn {
        session_key,
        uncounted_calls: raw_items(calls).len() - counted.len(),
        member: if is_members_own {
            sender_of(&principal).as_ref().map(member_label)
        } else {
            None
        },
        started_at: number(&parse_raw(started_at)).ok_or(Flaw::Lacks("started_at"))?,
        id: parse_raw(id).as_str().map(Into::into),
        display_name: display_name(&origin, &principal),
        calls: counted,
        segments: segments.map(|all| {
            all.into_iter().filter_map(|(name, tokens)| Some((name, number(&tokens)?))).collect()
        }),
        reached_limit: items(&timeline).iter().any(|entry| entry["kind"] == nudge)
            || parse_raw(termination)["status"] == "budget_exceeded",
        nested_calls: nested_calls(nested, 0),
        is_captured: false,
    };
    Ok((turn, Flaw::quoted_figure(started_at, calls)))
}

fn raw_items(list: Option<&RawValue>) -> Vec<&RawValue> {
    list.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
}

fn parse_calls(calls: Option<&RawValue>) -> Vec<UsageCall> {
    let call = |call: &RawValue| {
        let keys = [
            "provider",
            "model",
            "prompt_tokens",
            "completion_tokens",
            "cache_read_tokens",
            "cache_write_tokens",
        ];
        let [provider, model, input, output, cached, written] =
            js::pick_fields(call.get().as_bytes(), keys).ok()?.map(parse_raw);
        Some(UsageCall {
            input: number(&input)?,
            output: number(&output).unwrap_or(0.0),
            cached: number(&cached),
            written: number(&written),
            cost: crate::model::Cost::default(),
            provider: provider.as_str().map(Into::into),
            model: model.as_str().map(Into::into),
        })
    };
    raw_items(calls).into_iter().filter_map(call).collect()
}

fn nested_calls(turns: Option<&RawValue>, depth: usize) -> Vec<UsageCall> {
    let mut all = Vec::new();
    if depth >= DEEPEST_SUB_AGENT {
        return all;
    }
    for turn in raw_items(turns) {
        let Ok([calls, nested]) =
            js::pick_fields(turn.get().as_bytes(), ["model_calls", "subagents"])
        else {
            continue;
        };
        all.extend(parse_calls(calls));
        all.extend(nested_calls(nested, depth + 1));
    }
    all
}
