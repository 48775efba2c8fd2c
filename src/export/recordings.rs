//! The lines of traces and captures that an export holds.

use super::cleaner::Cleaner;
use super::coverage::Coverage;
use crate::bot::Bot;
use crate::js::{self, parse_raw};
use crate::model::Deferred;
use crate::recording::capture::Capture;
use crate::source::export::format::{CAPTURES, TRACES};
use crate::source::records::{RecordFile, RecordLine};
use crate::source::traces::LEGACY_FILE;
use crate::text::{Text, tr};
use serde_json::{Value, json};
use std::collections::HashSet;

/// Whose words such a line holds is unknown, so it is only marked, and whoever opens the export is warned.
const UNREAD_LINE: &str = "(this line could not be read where the export was made)";

/// The chosen lines of one file.
pub struct ChosenLines {
    pub entry: String,
    /// By their numbers. `None` could not be read.
    lines: Vec<(u32, Option<Deferred>)>,
    kind: Kind,
}

enum Kind {
    Traces,
    /// One document with many turns, of which these are chosen.
    LegacyTraces(HashSet<String>),
    Captures,
}

fn chosen<T>(
    file: &RecordFile<T>,
    is_whole: bool,
    is_wanted: impl Fn(u32, &T) -> bool,
) -> Option<Vec<(u32, Option<Deferred>)>> {
    let is_chosen =
        |line: &RecordLine<T>| line.records.iter().any(|record| is_wanted(line.number, record));
    let kept = file.lines.iter().filter(|line| line.is_skipped || is_chosen(line));
    let lines = kept.map(|line| (line.number, (!line.is_skipped).then(|| line.text.clone())));
    (is_whole || file.lines.iter().any(is_chosen)).then(|| lines.collect())
}

pub fn excerpts(bot: &Bot, coverage: &Coverage, cleaner: &Cleaner) -> Vec<ChosenLines> {
    let is_whole = coverage.keys.is_none() && coverage.period.is_none();
    let turns: HashSet<(&str, &str)> =
        coverage.recorded().map(|turn| (&*turn.session_key, &*turn.id)).collect();
    let mut excerpts = Vec::new();
    for file in bot.records.trace_files() {
        let lines =
            chosen(&file, is_whole, |_, turn| turns.contains(&(&*turn.session_key, &*turn.id)));
        let ids = || turns.iter().map(|&(_, id)| id.into()).collect();
        let kind = if file.name == LEGACY_FILE { Kind::LegacyTraces(ids()) } else { Kind::Traces };
        excerpts.extend(lines.map(|lines| ChosenLines {
            entry: format!("{TRACES}{}", file.name),
            lines,
            kind,
        }));
    }

    let attempts = coverage.recorded().flat_map(|turn| &turn.calls).flat_map(|call| &call.attempts);
    let exchanges = attempts.filter_map(|attempt| attempt.exchange.as_ref());
    let places: HashSet<(&str, Option<u32>)> =
        exchanges.map(|exchange| (&*exchange.place.file, exchange.place.line)).collect();
    for (number, file) in (1..).zip(bot.records.capture_files()) {
        let lines = chosen(&file, is_whole, |line, capture| match &**capture {
            Capture::Call(_) => places.contains(&(file.name.as_str(), Some(line))),
            Capture::Other(request) => coverage.keys.is_none() && coverage.holds(request.sent_at),
        });
        let is_plain = !cleaner.is_redacting() && !file.name.contains('\\');
        let name = if is_plain { cleaner.text(&file.name) } else { format!("{number:04}.jsonl") };
        excerpts.extend(lines.map(|lines| ChosenLines {
            entry: format!("{CAPTURES}{name}"),
            lines,
            kind: Kind::Captures,
        }));
    }
    excerpts
}

impl ChosenLines {
    pub fn bytes(&self) -> usize {
        self.lines.iter().flat_map(|(_, text)| text).map(|text| text.span.length).sum()
    }

    /// Each line with its end. Reports name a capture by its line, so blank lines keep it in its place.
    pub fn lines(&self, cleaner: &Cleaner) -> impl Iterator<Item = Result<String, Text>> {
        let mut previous = 0;
        self.lines.iter().map(move |(number, text)| {
            let gap = number.saturating_sub(std::mem::replace(&mut previous, *number) + 1);
            let blank = if matches!(self.kind, Kind::Captures) { gap as usize } else { 0 };
            let line =
                text.as_ref().map_or(Ok(UNREAD_LINE.into()), |text| self.cleaned(text, cleaner))?;
            Ok("\n".repeat(blank) + &line + "\n")
        })
    }

    fn cleaned(&self, text: &Deferred, cleaner: &Cleaner) -> Result<String, Text> {
        let changed = || {
            tr!(
                "{file} was rewritten while it was being exported; run the command again",
                "{file} 在导出过程中被改写了；请重新运行",
                file = self.entry
            )
        };
        let text = text.json().ok_or_else(changed)?;
        let json = text.trim_start_matches('\u{feff}');
        Ok(match &self.kind {
            // `usage` passes over a line with a byte order mark, here as there.
            Kind::Traces => text[..text.len() - json.len()].to_owned() + &cleaner.json(json),
            Kind::LegacyTraces(ids) => {
                let mut traces = js::parse(json).map_err(|_| changed())?["traces"].take();
                if let Some(list) = traces.as_array_mut() {
                    list.retain(|trace| {
                        trace["turn_id"].as_str().is_some_and(|id| ids.contains(id))
                    });
                }
                cleaner.json(&js::stringify(&json!({"traces": traces}))).into()
            }
            Kind::Captures => capture(json, cleaner).ok_or_else(changed)?,
        })
    }
}

/// With only the fields that we read, since another program's capture may hold headers.
fn capture(json: &str, cleaner: &Cleaner) -> Option<String> {
    let keys = ["time", "upstream", "path", "status", "redacted", "body", "response"];
    let [time, upstream, path, status, redacted, body, response] =
        js::pick_fields(json, keys).ok()?.map(parse_raw);
    let path = path.as_str()?;
    // A request that is no model call, such as one for embeddings, may hold any chat's text.
    let is_call =
        body.as_str().and_then(|body| crate::sdk::identify(path, &js::parse(body).ok()?)).is_some();
    let cleaned = |text: &Value| {
        text.as_str().filter(|_| is_call).map(|text| cleaner.json(text).into_owned())
    };
    Some(js::stringify(&json!({
        "version": 1,
        "time": time,
        "upstream": upstream.as_str().map(|upstream| cleaner.address(upstream)),
        "path": cleaner.path(path),
        "status": status.as_u64(),
        "redacted": redacted == true,
        "body": cleaned(&body),
        "response": cleaned(&response),
    })))
}
