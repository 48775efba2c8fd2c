//! Scanning the trace folder as `zhin usage report` does.

use super::error::FileError;
use super::file::{self, names_in};
use super::flaw::{Flaw, Flaws};
use super::lines::{self, FILE_LIMIT, LINE_LIMIT, Line, each_line};
use super::usage_record::parse_turn;
use crate::model::{Cancel, Diagnostic, Period, UsageScan, UsageTurn};
use crate::text::Text;
use rayon::prelude::*;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

const DAY_MS: f64 = 86_400_000.0;

/// `progress` hears of the bytes read and the bytes in all. Once cancelled, it reads no further.
pub fn scan(
    folder: &Path,
    period: Period,
    progress: &(dyn Fn(u64, u64) + Sync),
    cancel: &Cancel,
) -> UsageScan {
    let mut names = match names_in(folder) {
        Ok(names) => names,
        Err(error) => {
            return UsageScan {
                diagnostics: vec![Diagnostic::error(error.text())],
                ..UsageScan::default()
            };
        }
    };
    names.retain(|name| name.ends_with(".jsonl"));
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
    let advance = |bytes: u64| progress(done.fetch_add(bytes, Ordering::Relaxed), total);
    let first_day = names.iter().find_map(|name| name.get(..10)?.parse().ok());
    let mut scan = UsageScan { files: names.len(), first_day, ..UsageScan::default() };
    let scan_one = |path: &std::path::PathBuf| {
        scan_file(path, &advance, cancel)
            .unwrap_or_else(|error| Scanned { failure: Some(error.text()), ..Scanned::default() })
    };
    let files: Vec<Scanned> = paths.par_iter().map(scan_one).collect();
    for (path, file) in paths.iter().zip(files) {
        let malformed = file.flaws.skipped;
        scan.lines += file.turns.len() + malformed;
        scan.malformed_lines += malformed;
        scan.turns.extend(file.turns);
        scan.diagnostics.extend(
            file.failure.map(Diagnostic::error).into_iter().chain(file.flaws.diagnostics(path)),
        );
    }
    scan
}

#[derive(Default)]
struct Scanned {
    turns: Vec<UsageTurn>,
    flaws: Flaws,
    lines: u32,
    failure: Option<Text>,
}

impl Scanned {
    fn add(&mut self, line: &Line) {
        self.lines = line.number;
        if line.is_passed_over {
            return self.flaws.add(line.number, Flaw::Oversized { limit: LINE_LIMIT });
        }
        if lines::is_blank(line.bytes) {
            return;
        }
        match parse_turn(&file::utf8(line.bytes)) {
            Ok((turn, flaw)) => {
                self.turns.push(turn);
                if let Some(flaw) = flaw {
                    self.flaws.add(line.number, flaw);
                }
            }
            Err(flaw) => self.flaws.add(line.number, flaw),
        }
    }

    fn read(&mut self, path: &Path, stretch: &Range<u64>) -> std::io::Result<()> {
        let mut file = std::fs::File::open(path)?;
        file.seek(SeekFrom::Start(stretch.start))?;
        each_line(file.take(stretch.end - stretch.start), LINE_LIMIT, |line| {
            self.add(&line);
            std::ops::ControlFlow::Continue(())
        })
    }

    fn append(&mut self, later: Self) {
        self.turns.extend(later.turns);
        self.flaws.append(later.flaws, self.lines);
        self.lines = self.lines.saturating_add(later.lines);
        self.failure = self.failure.take().or(later.failure);
    }
}

fn scan_file(
    path: &Path,
    advance: &(dyn Fn(u64) + Sync),
    cancel: &Cancel,
) -> Result<Scanned, FileError> {
    let mut whole = Scanned::default();
    let Some((file, metadata)) = file::open(path, FILE_LIMIT)? else { return Ok(whole) };
    let stretches = lines::stretches(file, metadata.len()).map_err(FileError::unreadable(path))?;
    let scan_stretch = |stretch: &Range<u64>| {
        let mut part = Scanned::default();
        if cancel.check().is_ok()
            && let Err(error) = part.read(path, stretch)
        {
            part.failure = Some(FileError::unreadable(path)(error).text());
        }
        advance(stretch.end - stretch.start);
        part
    };
    let parts: Vec<Scanned> = stretches.par_iter().with_max_len(1).map(scan_stretch).collect();
    for part in parts {
        whole.append(part);
    }
    Ok(whole)
}
