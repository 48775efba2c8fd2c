//! The trace folder, as `zhin trace` reads it.

use super::error::FileError;
use super::file::names_in;
use super::flaw::Flaw;
use super::indexed::{FileSet, Indexable, LineText, Packing, newest_records};
use super::lines::LINE_LIMIT;
use super::trace_record::Record;
use crate::js::{self, Cursor};
use crate::model::{RecordIndex, RecordedTurn};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const LEGACY_FILE: &str = "recent.json";

fn legacy_records<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<Record<'a>>> {
    let mut records = None;
    cursor.object(|cursor, key| {
        match key {
            "traces" => records = Some(cursor.list(Record::read)?),
            _ => _ = cursor.written()?,
        }
        Some(())
    })?;
    records
}

impl Indexable for Arc<RecordedTurn> {
    const LINE_LIMIT: usize = LINE_LIMIT;

    fn packing(path: &Path) -> Packing {
        if path.ends_with(LEGACY_FILE) { Packing::Whole } else { Packing::Lines }
    }

    fn parse(line: &LineText) -> Result<(Vec<Self>, Option<Flaw>), Flaw> {
        let is_legacy = line.path.ends_with(LEGACY_FILE);
        let records = if is_legacy {
            js::read(line.json, legacy_records)
        } else {
            js::read(line.json, Record::read).map(|record| vec![record])
        };
        let records = records.map_err(|error| line.flaw(&error))?;
        let mut turns = Vec::new();
        for record in &records {
            turns.extend(record.turns(None, &|value| line.defer(value)));
        }
        if turns.is_empty() && !is_legacy {
            return Err(Flaw::Lacks("turn_id"));
        }
        Ok((turns, records.iter().find_map(Record::quoted_figure)))
    }
}

pub struct TraceFolder {
    pub path: PathBuf,
    /// `zhin trace` leaves the legacy file out when it is given a folder.
    reads_legacy: bool,
    files: FileSet<Arc<RecordedTurn>>,
}

impl TraceFolder {
    pub fn new(path: PathBuf, reads_legacy: bool) -> Self {
        Self { path, reads_legacy, files: FileSet::default() }
    }

    fn paths(&self) -> Result<Vec<PathBuf>, FileError> {
        let names = names_in(&self.path)?;
        let is_day = |name: &&String| {
            name.strip_suffix(".jsonl")
                .is_some_and(|day| day.len() == 10 && day.parse::<jiff::civil::Date>().is_ok())
        };
        let legacy = names.iter().filter(|name| self.reads_legacy && *name == LEGACY_FILE);
        Ok(legacy.chain(names.iter().filter(is_day)).map(|name| self.path.join(name)).collect())
    }

    pub fn bytes(&self) -> u64 {
        self.paths()
            .unwrap_or_default()
            .iter()
            .filter_map(|path| path.metadata().ok())
            .map(|metadata| metadata.len())
            .sum()
    }

    /// A file that is torn, or is no trace at all, shows that in its last line.
    pub fn ends_soundly(&self) -> bool {
        let last_turns = |path: &PathBuf| newest_records::<Arc<RecordedTurn>>(path, 1);
        self.paths()
            .unwrap_or_default()
            .iter()
            .all(|path| path.ends_with(LEGACY_FILE) || !last_turns(path).is_empty())
    }

    /// Only the last line of the newest file.
    pub fn newest(&self) -> RecordIndex {
        let turns = self
            .paths()
            .unwrap_or_default()
            .last()
            .map(|path| newest_records(path, 1))
            .unwrap_or_default();
        let mut index = RecordIndex::new(turns, Vec::new());
        index.partial = true;
        index
    }

    /// Reads what has changed, and says whether anything has.
    pub fn refresh(&mut self) -> bool {
        self.files.refresh(self.paths())
    }

    pub fn index(&self, root: &Path) -> RecordIndex {
        RecordIndex::new(self.files.records(), self.files.diagnostics(root))
    }
}
