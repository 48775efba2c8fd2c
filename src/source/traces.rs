//! The trace folder, as `zhin trace` reads it.

use super::error::FileError;
use super::file::names_in;
use super::flaw::Flaw;
use super::indexed::{FileSet, Indexable, LineText, Packing, newest_records};
use super::records::{Reach, RecordFile};
use super::trace_record::{LINE_LIMIT, TraceRecord};
use crate::js::{self, Cursor};
use crate::model::{RecordIndex, RecordedTurn};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub const LEGACY_FILE: &str = "recent.json";

fn legacy_records<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<TraceRecord<'a>>> {
    let mut records = None;
    cursor.object(|cursor, key| {
        match key {
            "traces" => records = Some(cursor.list(TraceRecord::read)?),
            _ => _ = cursor.raw_value()?,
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
            js::read(line.json, TraceRecord::read).map(|record| vec![record])
        };
        let records = records.map_err(|error| line.flaw(&error))?;
        let mut turns = Vec::new();
        for record in &records {
            turns.extend(record.turns(None, &|value| line.defer(value)));
        }
        if turns.is_empty() && !is_legacy {
            return Err(Flaw::Lacks("turn_id"));
        }
        Ok((turns, records.iter().find_map(TraceRecord::quoted_figure)))
    }
}

pub struct TraceFolder {
    pub path: PathBuf,
    /// Messages name files from here.
    root: PathBuf,
    /// `zhin trace` leaves the legacy file out when it is given a folder.
    reads_legacy: bool,
    /// The files as they were last read, and their index.
    known: Mutex<(FileSet<Arc<RecordedTurn>>, Arc<RecordIndex>)>,
}

impl TraceFolder {
    /// With no folder named, it is Zhin's own.
    pub fn new(root: &Path, named: Option<PathBuf>) -> Self {
        let reads_legacy = named.is_none();
        let path = named.unwrap_or_else(|| root.join("data").join("agent-traces"));
        Self { path, root: root.into(), reads_legacy, known: Mutex::default() }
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

    pub fn files(&self) -> Vec<RecordFile<Arc<RecordedTurn>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).0.files()
    }

    pub fn is_empty(&self) -> bool {
        self.paths().is_ok_and(|paths| paths.is_empty())
    }

    pub fn read(&self, reach: Reach) -> Arc<RecordIndex> {
        if reach == Reach::Newest {
            let last_file = self.paths().unwrap_or_default().pop();
            let turns = last_file.map(|path| newest_records(&path, 1)).unwrap_or_default();
            let mut index = RecordIndex::new(turns, Vec::new());
            index.partial = true;
            return Arc::new(index);
        }
        let (files, index) = &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if files.refresh(self.paths()) {
            *index = Arc::new(RecordIndex::new(files.records(), files.diagnostics(&self.root)));
        }
        index.clone()
    }
}
