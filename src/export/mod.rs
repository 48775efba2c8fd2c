//! Making an export. `source/export/` has its format, and opens one.

mod cleaner;
mod coverage;
mod files;
mod filler;
mod lenders;
mod recordings;
mod redactor;
mod store;
mod summary;

use crate::measure::{DAY, Work};
use crate::model::Diagnostic;
use crate::source::error::MIB;
use crate::source::export::format::{
    self, LENDERS, MANIFEST, Manifest, SESSIONS, SIZE_LIMIT, TABLES, WORKSPACE, unpacked_limit,
};
use crate::text::{Text, tr};
use anyhow::Result;
use cleaner::Cleaner;
use coverage::Coverage;
pub use coverage::ExportChoice;
use rayon::prelude::*;
use recordings::ChosenLines;
use serde::Serialize;
use std::io::Write;
use store::Figures;
use zip::write::{PreparedZipFile, SimpleFileOptions, ZipFileBuilder};

/// Higher levels take twice the time to save a tenth.
const COMPRESSION: i64 = 2;
/// A default period has so many days before today.
const DEFAULT_REACH: i64 = 6 * DAY;

/// An export that is packed, and still to be written. So no failure leaves half of one in a pipe.
pub struct Packed {
    entries: Vec<PreparedZipFile>,
    /// What is in it, and what could not be read.
    pub notices: Vec<Diagnostic>,
}

struct Contents<'a> {
    work: &'a Work<'a>,
    coverage: Coverage,
    figures: Figures,
    excerpts: Vec<ChosenLines>,
    cleaner: Cleaner,
}

pub fn pack(asked: &ExportChoice, is_redacting: bool, work: &Work) -> Result<Packed> {
    let coverage = Coverage::of(asked, work)?;
    let figures = Figures::of(&coverage, work)?;
    let is_empty =
        coverage.chats.is_empty() && figures.logged.is_empty() && figures.judgments.is_empty();
    if is_empty && coverage.period.is_some() {
        return Err(tr!(
            "there are no turns in this period to export; `zhin-inspect sessions` shows when each chat last spoke",
            "这段时间内没有可导出的轮次；`zhin-inspect sessions` 可查看各会话最后活动的时间"
        )
        .into());
    }
    let cleaner = Cleaner::new(&work.bot.workspace.secrets, is_redacting);
    let excerpts = recordings::excerpts(work.bot, &coverage, &cleaner);
    refuse_above(excerpts.iter().map(ChosenLines::bytes).sum(), SIZE_LIMIT)?;
    let contents = Contents { work, coverage, figures, excerpts, cleaner };
    let entries = if is_redacting { contents.redacted_entries()? } else { contents.entries()? };

    let total = |size: fn(&PreparedZipFile) -> u64| entries.iter().map(size).sum::<u64>() as usize;
    let packed = total(PreparedZipFile::compressed_size);
    refuse_above(total(PreparedZipFile::uncompressed_size), unpacked_limit(packed))?;
    let mut notices = contents.figures.failures.clone();
    notices.extend(summary::summary(&contents, packed).into_iter().map(Diagnostic::note));
    Ok(Packed { entries, notices })
}

/// What could not be opened is not written.
fn refuse_above(bytes: usize, limit: usize) -> Result<(), Text> {
    if bytes <= limit {
        return Ok(());
    }
    Err(tr!(
        "the export would unpack to over the limit of {n} MiB; choose fewer days or chats",
        "导出内容解压后将超过 {n} MiB 的上限；请减少天数或会话",
        n = limit / MIB
    ))
}

impl Packed {
    /// `out` need not seek.
    pub fn write(self, out: impl Write) -> std::io::Result<()> {
        let mut zip = zip::ZipWriter::new_stream(std::io::BufWriter::new(out));
        for entry in self.entries {
            zip.add_prepared_file(entry)?;
        }
        zip.finish()?.flush()
    }
}

impl Contents<'_> {
    /// Stand-ins are numbered as they are met, so one thread keeps them the same each time.
    fn redacted_entries(&self) -> Result<Vec<PreparedZipFile>> {
        rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
            self.entries()?;
            self.cleaner.redactor().iter_mut().for_each(|redactor| redactor.start_filling());
            self.entries()
        })
    }

    fn entries(&self) -> Result<Vec<PreparedZipFile>> {
        let Self { work: Work { bot, .. }, coverage, cleaner, .. } = self;
        let documents = || {
            let stored = coverage.chats.iter().filter(|chat| chat.session.info.id.is_some());
            let sessions = stored.map(|chat| {
                Ok(serde_json::to_string(&store::session(&chat.session, cleaner))? + "\n")
            });
            anyhow::Ok(vec![
                document(MANIFEST, &self.manifest())?,
                document(WORKSPACE, &files::files(bot, cleaner))?,
                entry(SESSIONS, sessions)?,
                entry(
                    TABLES,
                    [Ok(serde_json::to_string(&self.figures.tables(bot, cleaner))?)].into_iter(),
                )?,
                document(LENDERS, &lenders::lenders(bot, coverage, cleaner))?,
            ])
        };
        let recording = |excerpt: &ChosenLines| {
            entry(&excerpt.entry, excerpt.lines(cleaner).map(|line| Ok(line?)))
        };
        let recordings =
            || self.excerpts.par_iter().with_max_len(1).map(recording).collect::<Result<Vec<_>>>();
        let (documents, recordings) = rayon::join(documents, recordings);
        Ok(documents?.into_iter().chain(recordings?).collect())
    }

    fn manifest(&self) -> Manifest {
        let Self { work, coverage, .. } = self;
        let bot = work.bot;
        let made_at = jiff::Timestamp::now();
        let zone = work.scenario.what_if.zone.as_ref().unwrap_or(&bot.local_zone);
        let offset = || zone.to_offset(made_at).seconds().to_string();
        let recordings = self.excerpts.iter().map(|excerpt| excerpt.entry.as_str());
        let mut manifest = Manifest {
            format: format::FORMAT.into(),
            version: format::VERSION,
            made_by: concat!("zhin-inspect ", env!("CARGO_PKG_VERSION")).into(),
            made_at: made_at.as_millisecond(),
            clock: self.clock().max(0),
            zone: zone.iana_name().map_or_else(offset, String::from),
            since: coverage.period.as_ref().map(|period| period.since),
            until: coverage.until.filter(|&until| (0..=bot.now).contains(&until)),
            has_every_chat: coverage.keys.is_none(),
            is_redacted: self.cleaner.is_redacting(),
            entries: [WORKSPACE, SESSIONS, TABLES, LENDERS]
                .into_iter()
                .chain(recordings)
                .map(String::from)
                .collect(),
        };
        // An export of an export has no more than that had.
        if let Some(first) = bot.export.as_ref().map(|export| &export.manifest) {
            manifest.since = manifest.since.max(first.since);
            manifest.until = manifest.until.into_iter().chain(first.until).min();
            manifest.has_every_chat &= first.has_every_chat;
            manifest.is_redacted |= first.is_redacted;
        }
        manifest
    }

    /// The end of what was asked for; or the last turn, if a default period would not reach back to it.
    fn clock(&self) -> i64 {
        let end = self.coverage.until.map_or(i64::MAX, |until| until - 1).min(self.work.bot.now);
        let last_turn = self.coverage.chats.iter().filter_map(|chat| chat.last_turn_at).max();
        last_turn.filter(|&last| last < end - DEFAULT_REACH).unwrap_or(end)
    }
}

fn document(name: &str, value: &impl Serialize) -> Result<PreparedZipFile> {
    entry(name, [Ok(serde_json::to_string_pretty(value)?)].into_iter())
}

fn entry(name: &str, pieces: impl Iterator<Item = Result<String>>) -> Result<PreparedZipFile> {
    let options =
        SimpleFileOptions::default().compression_level(Some(COMPRESSION)).unix_permissions(0o600);
    let mut entry =
        ZipFileBuilder::new(name, options.compression_method(zip::CompressionMethod::Deflated))?;
    for piece in pieces {
        entry.write_all(piece?.as_bytes())?;
    }
    Ok(entry.finish()?)
}
