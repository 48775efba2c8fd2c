//! Indexing the trace folder as `zhin trace` reads it, and following its changes.

use super::file::{self, cannot_read, names_in};
use super::flaw::{Flaw, flaw_diagnostics};
use super::lines::{self, FILE_LIMIT, LINE_LIMIT, Line, each_line};
use super::trace_record::{Record, fingerprint, parse_span};
use crate::model::{Deferred, Diagnostic, Fetch, Span, Traces, TurnTrace};
use crate::parallel::in_parallel;
use crate::say::Text;
use serde_json::Value;
use serde_json::value::RawValue;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

const LEGACY_FILE: &str = "recent.json";

/// Opened by name each time, since pruning replaces the file.
struct OnDisk(PathBuf);

impl OnDisk {
    fn bytes(&self, span: Span) -> Option<Vec<u8>> {
        let mut file = File::open(&self.0).ok()?;
        let mut bytes = vec![0; span.length];
        file.seek(SeekFrom::Start(span.offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        (fingerprint(&bytes) == span.fingerprint).then_some(bytes)
    }
}

impl Fetch for OnDisk {
    fn fetch(&self, span: Span) -> Option<Value> {
        parse_span(&self.bytes(span)?)
    }
}

/// A line with bad UTF-8, whose repaired text no longer lines up with the file.
struct InMemory(String);

impl Fetch for InMemory {
    fn fetch(&self, span: Span) -> Option<Value> {
        parse_span(self.0.as_bytes().get(span.offset as usize..)?.get(..span.length)?)
    }
}

fn span_of(bytes: &[u8], offset: u64) -> Span {
    Span { offset, length: bytes.len(), fingerprint: fingerprint(bytes) }
}

fn parse_line(
    line: &Line,
    disk: &Arc<OnDisk>,
    is_legacy: bool,
) -> Result<(Vec<Arc<TurnTrace>>, Option<Flaw>), Flaw> {
    #[derive(serde::Deserialize)]
    struct Legacy<'a> {
        #[serde(borrow)]
        traces: Vec<Record<'a>>,
    }
    let repaired;
    let (text, file, base): (&str, Arc<dyn Fetch>, u64) =
        match simdutf8::basic::from_utf8(line.bytes) {
            Ok(text) => (text, disk.clone(), line.offset),
            Err(_) => {
                repaired = Arc::new(InMemory(String::from_utf8_lossy(line.bytes).into_owned()));
                (&repaired.0, repaired.clone(), 0)
            }
        };
    let json = text.trim_start_matches('\u{feff}');
    let records = match is_legacy {
        true => serde_json::from_str(json).map(|legacy: Legacy| legacy.traces),
        false => serde_json::from_str(json).map(|record| vec![record]),
    };
    let records = records.map_err(|error| {
        Flaw::of(line.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line.bytes), &error)
    })?;
    let defer = |raw: &RawValue| {
        let offset = base + (raw.get().as_ptr().addr() - text.as_ptr().addr()) as u64;
        Deferred { file: file.clone(), span: span_of(raw.get().as_bytes(), offset) }
    };
    let turns: Vec<_> = records.iter().flat_map(|record| record.turns(None, &defer)).collect();
    if turns.is_empty() && !is_legacy {
        return Err(Flaw::Lacks("turn_id"));
    }
    Ok((turns, records.iter().find_map(Record::quoted_figure)))
}

#[derive(Clone, Default)]
struct Indexed {
    path: PathBuf,
    stamp: Option<(u64, Option<SystemTime>)>,
    turns: Vec<Arc<TurnTrace>>,
    flaws: Vec<(u32, Flaw)>,
    failure: Option<Text>,
    /// The last good line that had its newline: reading resumes there if it is still in place.
    resume: Option<Resume>,
}

#[derive(Clone, Copy)]
struct Resume {
    line: Span,
    number: u32,
    /// How many turns and flaws came before that line.
    turns: usize,
    flaws: usize,
}

impl Indexed {
    /// `None` if the file has not changed.
    fn refreshed(&self) -> Option<Self> {
        let mut fresh = Self { path: self.path.clone(), ..Self::default() };
        let is_legacy = self.path.ends_with(LEGACY_FILE);
        match file::open(&self.path, if is_legacy { LINE_LIMIT } else { FILE_LIMIT }) {
            Ok(Some((file, metadata))) => {
                fresh.stamp = Some((metadata.len(), metadata.modified().ok()));
                if fresh.stamp == self.stamp {
                    return None;
                }
                fresh.failure = fresh
                    .read(file, self, is_legacy)
                    .err()
                    .map(|error| cannot_read(&self.path, &error));
            }
            other => fresh.failure = other.err(),
        }
        Some(fresh)
    }

    fn read(&mut self, mut file: File, earlier: &Self, is_legacy: bool) -> std::io::Result<()> {
        let disk = Arc::new(OnDisk(self.path.clone()));
        if is_legacy {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            self.add(&Line { bytes: &bytes, number: 1, offset: 0, is_ended: false }, &disk, true);
            return Ok(());
        }
        let has_grown = self.stamp.zip(earlier.stamp).is_some_and(|(now, then)| now.0 > then.0);
        let resume = earlier.resume.filter(|resume| has_grown && disk.bytes(resume.line).is_some());
        let (offset, number) = resume.map_or((0, 1), |resume| (resume.line.offset, resume.number));
        if let Some(resume) = resume {
            (self.turns, self.flaws) =
                (earlier.turns[..resume.turns].to_vec(), earlier.flaws[..resume.flaws].to_vec());
        }
        file.seek(SeekFrom::Start(offset))?;
        each_line(file, |line| {
            self.add(
                &Line { offset: offset + line.offset, number: number + line.number - 1, ..line },
                &disk,
                false,
            )
        })
    }

    fn add(&mut self, line: &Line, disk: &Arc<OnDisk>, is_legacy: bool) {
        if lines::is_blank(line.bytes) {
            return;
        }
        match parse_line(line, disk, is_legacy) {
            Ok((turns, flaw)) => {
                let (before, flaws) = (self.turns.len(), self.flaws.len());
                let resume = Resume {
                    line: span_of(line.bytes, line.offset),
                    number: line.number,
                    turns: before,
                    flaws,
                };
                self.resume = Some(resume).filter(|_| line.is_ended).or(self.resume);
                self.turns.extend(turns);
                self.flaws.extend(flaw.map(|flaw| (line.number, flaw)));
            }
            Err(flaw) => self.flaws.push((line.number, flaw)),
        }
    }
}

pub struct TraceFolder {
    pub path: PathBuf,
    /// `zhin trace` leaves the legacy file out when it is given a folder.
    reads_legacy: bool,
    files: Vec<Indexed>,
}

impl TraceFolder {
    pub fn new(path: PathBuf, reads_legacy: bool) -> Self {
        Self { path, reads_legacy, files: Vec::new() }
    }

    fn paths(&self) -> Vec<PathBuf> {
        let names = names_in(&self.path);
        let is_day = |name: &&String| {
            name.strip_suffix(".jsonl")
                .is_some_and(|day| day.len() == 10 && day.parse::<jiff::civil::Date>().is_ok())
        };
        let legacy = names.iter().filter(|name| self.reads_legacy && *name == LEGACY_FILE);
        legacy.chain(names.iter().filter(is_day)).map(|name| self.path.join(name)).collect()
    }

    /// Only the last line of the newest file.
    pub fn newest(&self) -> Traces {
        let last_line = |path: &Path| {
            let (mut file, metadata) = file::open(path, FILE_LIMIT).ok()??;
            let (offset, bytes) = lines::last_line(&mut file, metadata.len())?;
            let line = Line { bytes: &bytes, number: 0, offset, is_ended: false };
            parse_line(&line, &Arc::new(OnDisk(path.into())), false).ok().map(|(turns, _)| turns)
        };
        let mut traces = Traces::new(
            self.paths().last().and_then(|path| last_line(path)).unwrap_or_default(),
            Vec::new(),
        );
        traces.partial = true;
        traces
    }

    /// Reads what has changed, and says whether anything has.
    pub fn refresh(&mut self) -> bool {
        let mut known = std::mem::take(&mut self.files);
        let file = |path: PathBuf| {
            let found = known.iter().position(|file| file.path == path);
            found.map_or(Indexed { path, ..Indexed::default() }, |at| known.remove(at))
        };
        let files: Vec<Indexed> = self.paths().into_iter().map(file).collect();
        let fresh = in_parallel(&files, Indexed::refreshed);
        let changed = !known.is_empty() || fresh.iter().any(Option::is_some);
        self.files =
            files.into_iter().zip(fresh).map(|(old, fresh)| fresh.unwrap_or(old)).collect();
        changed
    }

    pub fn traces(&self, root: &Path) -> Traces {
        let diagnostics = self.files.iter().flat_map(|file| {
            let flaws =
                flaw_diagnostics(file.path.strip_prefix(root).unwrap_or(&file.path), &file.flaws);
            file.failure.clone().map(Diagnostic::warning).into_iter().chain(flaws)
        });
        Traces::new(
            self.files.iter().flat_map(|file| file.turns.iter().cloned()).collect(),
            diagnostics.collect(),
        )
    }
}
