//! The built-in samples. The club's dates move up to today, so that its last week is always this one.

use include_dir::{Dir, include_dir};
use jiff::civil::Date;
use regex::bytes::{Captures, Regex};
use std::io::{Error, Read, Result};
use std::path::Path;
use tempfile::TempDir;

static CLUB: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/demo/workspace");
static FAULTY: Dir = include_dir!("$CARGO_MANIFEST_DIR/samples/faulty");
/// The time of its last turn, then its traces, a line each, then its store as SQL.
static RECORDS: &[u8] = include_bytes!("../../samples/demo/records.zst");
const DAY: i64 = 86_400_000;

#[derive(Clone, Copy)]
pub enum Sample {
    Club,
    Faulty,
}

pub fn unpack(sample: Sample, now: jiff::Timestamp) -> Result<TempDir> {
    let folder = super::file::private_folder()?;
    match sample {
        Sample::Faulty => FAULTY.extract(folder.path())?,
        Sample::Club => {
            CLUB.extract(folder.path())?;
            write_records(&folder.path().join("data"), now)?;
        }
    }
    Ok(folder)
}

fn write_records(data: &Path, now: jiff::Timestamp) -> Result<()> {
    let mut bytes = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(RECORDS)
        .map_err(Error::other)?
        .read_to_end(&mut bytes)?;
    let last_turn: i64 = super::file::utf8(&bytes[..13]).parse().map_err(Error::other)?;
    let moved = moved_by(&bytes, (now.as_millisecond() - last_turn).div_euclid(DAY));
    let text = super::file::utf8(&moved);
    let traces = data.join("agent-traces");
    std::fs::create_dir_all(&traces)?;
    // Each file's name stands on a line of its own, after a form feed.
    for (name, content) in text.split('\u{c}').skip(1).filter_map(|part| part.split_once('\n')) {
        if name.ends_with(".jsonl") {
            std::fs::write(traces.join(name), content)?;
            continue;
        }
        let store = rusqlite::Connection::open(data.join(name)).map_err(Error::other)?;
        store
            .execute_batch(&format!("PRAGMA synchronous = OFF; {content}"))
            .map_err(Error::other)?;
    }
    Ok(())
}

/// Whole days keep every time of day, so the recordings still match their rows.
fn moved_by(text: &[u8], days: i64) -> Vec<u8> {
    let times = Regex::new("179[0-9]{10}|2026-1[0-2]-[0-9]{2}").expect("a fixed pattern");
    let moved = times.replace_all(text, |found: &Captures| {
        let written = super::file::utf8(&found[0]);
        match (written.parse::<i64>(), written.parse::<Date>()) {
            (Ok(millis), _) => (millis + days * DAY).to_string(),
            (_, Ok(date)) => {
                date.saturating_add(jiff::SignedDuration::from_hours(24 * days)).to_string()
            }
            _ => written.into_owned(),
        }
    });
    moved.into_owned()
}
