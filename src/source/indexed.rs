//! Indexing JSON Lines files and following their growth. Bulky values stay in the file.

use super::error::{FileError, MIB};
use super::file::{self, FileStamp};
use super::flaw::{self, Flaw};
use super::lines::{self, FileLine, Lines, OnDisk, read_at, read_span, span_of};
use super::records::{RecordFile, RecordLine};
use crate::model::{ByteSpan, Deferred, Diagnostic, Fetch};
use crate::text::Text;
use flate2::read::MultiGzDecoder;
use rayon::prelude::*;
use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const FILE_LIMIT: usize = 4095 * MIB;
/// A gzipped file is held in memory, since its lines cannot be found again without unpacking it.
const UNPACKED_LIMIT: usize = 256 * MIB;
/// A longer line is measured before it is read, so that one over the limit takes no memory.
const LONG_LINE: usize = 2 * MIB;
const MOST_LINES: usize = 250_000;
/// A file with more is no file of records, and each line of it would cost time.
const MOST_BAD_LINES: usize = 10_000;

/// How a file holds its records.
#[derive(PartialEq)]
pub enum Packing {
    Lines,
    GzippedLines,
    /// The whole file is one JSON text.
    Whole,
}

/// A kind of record, and how to read a line that holds some.
pub trait Indexable: Sized + Send + Sync {
    const LINE_LIMIT: usize;

    fn packing(path: &Path) -> Packing;

    /// The line's records, and a flaw that does not keep it from being read.
    fn parse(line: &LineText) -> Result<(Vec<Self>, Option<Flaw>), Flaw>;

    /// A file's first reading, which a kind that is slow to parse may spare itself.
    fn open(path: PathBuf) -> IndexedFile<Self> {
        IndexedFile::read(path, &|_| true)
    }
}

/// One line, and the way back to its place.
pub struct LineText<'a> {
    /// Without a byte order mark.
    pub json: &'a str,
    pub has_bom: bool,
    pub path: &'a Path,
    /// Unknown when reading began in the middle of the file.
    pub number: Option<u32>,
    bytes: &'a [u8],
    source: Arc<dyn Fetch>,
    /// Of `json` in `source`.
    offset: u64,
}

impl LineText<'_> {
    /// `json` must be a part of this line.
    pub fn defer(&self, json: &str) -> Deferred {
        let within = json.as_ptr().addr() - self.json.as_ptr().addr();
        Deferred {
            file: self.source.clone(),
            span: span_of(json.as_bytes(), self.offset + within as u64),
        }
    }

    pub fn flaw(&self, error: &serde_json::Error) -> Flaw {
        Flaw::of(self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.bytes), error)
    }
}

/// What a line that is not blank was found to hold.
pub struct IndexedLine<T> {
    pub span: ByteSpan,
    pub number: u32,
    pub is_ended: bool,
    /// Its text, unless its bulky values are fetched from the file.
    pub kept: Option<Arc<String>>,
    pub records: Vec<T>,
    pub flaw: Option<Flaw>,
}

impl<T: Indexable> IndexedLine<T> {
    /// `disk` is the file, unless the line was unpacked from it.
    pub fn parse(mut line: FileLine, path: &Path, disk: Option<&Arc<dyn Fetch>>) -> Self {
        if line.is_passed_over() && line.length <= T::LINE_LIMIT {
            // If the file has shrunk meanwhile, the line counts as cut short.
            line.bytes = read_at(path, line.offset, line.length).unwrap_or_default();
        }
        let text = file::utf8(&line.bytes);
        let disk = disk.filter(|_| matches!(text, Cow::Borrowed(_)));
        let mut kept = None;
        let (source, start): (Arc<dyn Fetch>, u64) = match disk {
            Some(disk) => (disk.clone(), line.offset),
            None => (kept.insert(Arc::new(text.to_string())).clone(), 0),
        };
        let json = text.trim_start_matches('\u{feff}');
        let parsed = if line.length > T::LINE_LIMIT {
            Err(Flaw::Oversized { limit: T::LINE_LIMIT })
        } else {
            T::parse(&LineText {
                json,
                has_bom: json.len() < text.len(),
                path,
                number: (line.number > 0).then_some(line.number),
                bytes: &line.bytes,
                source,
                offset: start + (text.len() - json.len()) as u64,
            })
        };
        let (records, flaw) = parsed.unwrap_or_else(|flaw| (Vec::new(), Some(flaw)));

        Self {
            span: line.span(),
            number: line.number,
            is_ended: line.is_ended,
            kept,
            records,
            flaw,
        }
    }

    pub fn is_skipped(&self) -> bool {
        self.flaw.as_ref().is_some_and(Flaw::skips_line)
    }
}

/// The records of a plain file's last lines, going back until they hold `bytes`.
pub fn newest_records<T: Indexable>(path: &Path, bytes: u64) -> Vec<T> {
    let Ok(Some((mut file, metadata))) = file::open(path, FILE_LIMIT) else { return Vec::new() };
    let disk: Arc<dyn Fetch> = Arc::new(OnDisk(path.into()));
    let mut records = Vec::new();
    let mut end = metadata.len();
    while let Some((offset, text)) = lines::last_line(&mut file, end) {
        let line = IndexedLine::parse(FileLine::unended(text, offset, 0), path, Some(&disk));
        records.splice(0..0, line.records);
        end = offset;
        if end == 0 || metadata.len() - end >= bytes {
            break;
        }
    }
    records
}

/// Hears how many more bytes have been read, and says whether to go on.
pub type Pace<'a> = &'a (dyn Fn(u64) -> bool + Sync);

/// One file's lines, as far as they have been read.
pub struct IndexedFile<T> {
    pub path: PathBuf,
    /// Of the file as it was when `lines` were read.
    pub stamp: Option<FileStamp>,
    pub lines: Vec<IndexedLine<T>>,
    /// Why some or all of it was not read.
    pub failure: Option<Text>,
    /// Its text, if it is on no disk.
    pub held: Option<Arc<String>>,
}

impl<T: Indexable> IndexedFile<T> {
    pub fn unread(path: PathBuf) -> Self {
        Self { path, stamp: None, lines: Vec::new(), failure: None, held: None }
    }

    /// A file that is in memory. Its `path` is only a name.
    pub fn held(path: PathBuf, text: Arc<String>) -> Self {
        let mut file = Self { held: Some(text.clone()), ..Self::unread(path) };
        let lines = Lines::new(text.as_bytes(), T::LINE_LIMIT, 0, 1);
        let outcome = file.add(lines, Some(&(text.clone() as Arc<dyn Fetch>)), &|_| true);
        file.failure = outcome.err().map(|error| error.text());
        file
    }

    pub fn read(path: PathBuf, pace: Pace) -> Self {
        let mut file = Self::unread(path);
        file.read_on(pace);
        file
    }

    /// Reads what has changed, and says whether anything has.
    fn refresh(&mut self) -> bool {
        let (earlier, now) = (self.stamp, FileStamp::of(&self.path));
        if now.is_some() && now == earlier {
            return false;
        }
        self.lines.pop_if(|line| !line.is_ended);
        let has_grown = earlier.zip(now).is_some_and(|(earlier, now)| now.length > earlier.length);
        let is_in_place = |line: &IndexedLine<T>| {
            line.span.length <= T::LINE_LIMIT && read_span(&self.path, line.span).is_some()
        };
        if !has_grown || !self.lines.last().is_some_and(is_in_place) {
            self.lines.clear();
        }
        self.read_on(&|_| true);
        true
    }

    /// Reads from the last known line to the end. The lines before it must still be in place.
    pub fn read_on(&mut self, pace: Pace) {
        self.failure = self.read_rest(pace).err().map(|error| error.text());
    }

    fn read_rest(&mut self, pace: Pace) -> Result<(), FileError> {
        let path = self.path.clone();
        let packing = T::packing(&path);
        let limit = if packing == Packing::Whole { T::LINE_LIMIT } else { FILE_LIMIT };
        let mut known = std::mem::take(&mut self.lines);
        self.stamp = None;
        let Some((mut file, metadata)) = file::open(&path, limit)? else { return Ok(()) };
        self.stamp = Some(FileStamp::from(&metadata));
        let disk: Arc<dyn Fetch> = Arc::new(OnDisk(path.clone()));
        match packing {
            Packing::Lines => {
                let (offset, number) =
                    known.pop().map_or((0, 1), |line| (line.span.offset, line.number));
                self.lines = known;
                file.seek(SeekFrom::Start(offset)).map_err(FileError::unreadable(&path))?;
                self.add(Lines::new(file, LONG_LINE, offset, number), Some(&disk), pace)
            }
            Packing::GzippedLines => {
                refuse_bomb(&mut file, &path)?;
                let unpacked = MultiGzDecoder::new(file).take(UNPACKED_LIMIT as u64);
                self.add(Lines::new(unpacked, T::LINE_LIMIT, 0, 1), None, pace)
            }
            Packing::Whole => {
                let line = FileLine::unended(file::read_all(file, &path, limit)?, 0, 1);
                if !line.is_blank() {
                    self.lines.push(IndexedLine::parse(line, &path, Some(&disk)));
                }
                Ok(())
            }
        }
    }

    /// Parses on every core. What comes before a failure is kept.
    fn add(
        &mut self,
        mut lines: Lines<impl Read + Send>,
        disk: Option<&Arc<dyn Fetch>>,
        pace: Pace,
    ) -> Result<(), FileError> {
        let skipped = AtomicUsize::new(0);
        let mut outcome = Ok(());
        let mut count = self.lines.len();
        let batches = std::iter::from_fn(|| {
            if outcome.is_err()
                || count > MOST_LINES
                || skipped.load(Ordering::Relaxed) > MOST_BAD_LINES
            {
                return None;
            }
            let batch;
            (batch, outcome) = lines.next_batch();
            count += batch.len();
            let bytes = batch.iter().map(|line| line.length as u64).sum();
            (!batch.is_empty() && pace(bytes)).then_some(batch)
        });
        let parse = |(place, batch): (usize, Vec<FileLine>)| {
            let parsed: Vec<IndexedLine<T>> =
                batch.into_iter().map(|line| IndexedLine::parse(line, &self.path, disk)).collect();
            skipped.fetch_add(
                parsed.iter().filter(|line| line.is_skipped()).count(),
                Ordering::Relaxed,
            );
            (place, parsed)
        };
        let mut parsed: Vec<_> = batches.fuse().enumerate().par_bridge().map(parse).collect();
        parsed.sort_by_key(|(place, _)| *place);
        self.lines.extend(parsed.into_iter().flat_map(|(_, lines)| lines));
        self.cut_at_limits()?;
        outcome.map_err(FileError::unreadable(&self.path))
    }

    /// At the same line each time, however far the threads had come.
    fn cut_at_limits(&mut self) -> Result<(), FileError> {
        let path = self.path.clone();
        let first_lines = self.lines.iter().take(MOST_LINES).enumerate();
        if let Some((place, _)) =
            first_lines.filter(|(_, line)| line.is_skipped()).nth(MOST_BAD_LINES)
        {
            self.lines.truncate(place);
            return Err(FileError::TooManyBadLines { path, limit: MOST_BAD_LINES });
        }
        if self.lines.len() > MOST_LINES {
            self.lines.truncate(MOST_LINES);
            return Err(FileError::TooManyLines { path, limit: MOST_LINES });
        }
        Ok(())
    }

    /// A file under `root` is named from there.
    pub fn diagnostics(&self, root: &Path) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::from_iter(self.failure.clone().map(Diagnostic::error));
        let flaws = self.lines.iter().filter_map(|line| Some((line.number, line.flaw.as_ref()?)));
        diagnostics
            .extend(flaw::diagnostics(self.path.strip_prefix(root).unwrap_or(&self.path), flaws));
        diagnostics
    }
}

/// Unpacks the file into nothing first, so that one over the limit takes no memory.
fn refuse_bomb(file: &mut File, path: &Path) -> Result<(), FileError> {
    let mut unpacked = MultiGzDecoder::new(&*file).take(UNPACKED_LIMIT as u64 + 1);
    // A break in the stream is met again when the lines are read.
    _ = std::io::copy(&mut unpacked, &mut std::io::sink());
    if unpacked.limit() == 0 {
        return Err(FileError::UnpacksTooLarge { path: path.into(), limit: UNPACKED_LIMIT });
    }
    file.rewind().map_err(FileError::unreadable(path))
}

/// The records of several files, in the files' order.
pub struct FileSet<T> {
    files: Vec<IndexedFile<T>>,
    /// Why their folder could not be listed.
    failure: Option<Text>,
}

impl<T> Default for FileSet<T> {
    fn default() -> Self {
        Self { files: Vec::new(), failure: None }
    }
}

impl<T> From<Vec<IndexedFile<T>>> for FileSet<T> {
    fn from(files: Vec<IndexedFile<T>>) -> Self {
        Self { files, failure: None }
    }
}

impl<T: Indexable + Clone> IndexedFile<T> {
    fn for_copying(&self) -> RecordFile<T> {
        let file: Arc<dyn Fetch> = match &self.held {
            Some(text) => text.clone(),
            None => Arc::new(OnDisk(self.path.clone())),
        };
        let line = |line: &IndexedLine<T>| RecordLine {
            number: line.number,
            text: match &line.kept {
                Some(text) => Deferred::held(text.clone()),
                None => Deferred { file: file.clone(), span: line.span },
            },
            records: line.records.clone(),
            is_skipped: line.is_skipped(),
        };
        RecordFile {
            name: self.path.file_name().unwrap_or_default().to_string_lossy().into(),
            lines: self.lines.iter().map(line).collect(),
        }
    }
}

impl<T: Indexable + Clone> FileSet<T> {
    pub fn files(&self) -> Vec<RecordFile<T>> {
        self.files.iter().map(IndexedFile::for_copying).collect()
    }

    /// Reads what has changed, and says whether anything has.
    pub fn refresh(&mut self, listed: Result<Vec<PathBuf>, FileError>) -> bool {
        let failure = listed.as_ref().err().map(FileError::text);
        let earlier_failure = std::mem::replace(&mut self.failure, failure);
        let mut gone = std::mem::take(&mut self.files);
        let mut wanted = Vec::new();
        for path in listed.unwrap_or_default() {
            let known = gone.iter().position(|file| file.path == path);
            wanted.push((path, known.map(|place| gone.swap_remove(place))));
        }
        let read = |(path, known): (PathBuf, Option<IndexedFile<T>>)| match known {
            Some(mut file) => (file.refresh(), file),
            None => (true, T::open(path)),
        };
        let changed: Vec<bool>;
        (changed, self.files) = wanted.into_par_iter().map(read).unzip();
        changed.contains(&true) || !gone.is_empty() || self.failure != earlier_failure
    }

    pub fn records(&self) -> Vec<T> {
        let lines = self.files.iter().flat_map(|file| &file.lines);
        lines.flat_map(|line| line.records.iter().cloned()).collect()
    }

    /// Files under `root` are named from there.
    pub fn diagnostics(&self, root: &Path) -> Vec<Diagnostic> {
        let of_files = self.files.iter().flat_map(|file| file.diagnostics(root));
        self.failure.clone().map(Diagnostic::error).into_iter().chain(of_files).collect()
    }
}
