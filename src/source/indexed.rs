//! Indexing JSON Lines files and following their growth. Bulky values stay in the file.

use super::error::{FileError, MIB};
use super::file;
use super::flaw::{Flaw, Flaws};
use super::lines::{self, FILE_LIMIT, LONG_LINE, Line, each_line};
use super::long_line::{Omission, abridge, unabridged};
use super::span::{InMemory, OnDisk, nowhere, read_at, span_in_file, span_of};
use crate::model::{ByteSpan, Deferred, Diagnostic, Fetch};
use crate::text::Text;
use flate2::read::MultiGzDecoder;
use rayon::prelude::*;
use std::ops::ControlFlow;

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// A gzipped file is held in memory, since its lines cannot be found again without unpacking it.
pub const UNPACKED_LIMIT: usize = 256 * MIB;

/// A file with more is no file of records, and each line of it would cost time.
const MOST_BAD_LINES: usize = 10_000;

/// How a file holds its records.
pub enum Packing {
    Lines,
    GzippedLines,
    /// The whole file is one JSON text.
    Whole,
}

/// A kind of record, and how to read a line that holds some.
pub trait Indexable: Clone + Send + Sync {
    const LINE_LIMIT: usize;

    fn packing(path: &Path) -> Packing;

    /// The line's records, and a flaw that does not keep it from being read.
    fn parse(line: &LineText) -> Result<(Vec<Self>, Option<Flaw>), Flaw>;
}

/// One line, and the way back to its place.
pub struct LineText<'a> {
    /// Without a byte order mark.
    pub json: &'a str,
    pub path: &'a Path,
    /// Unknown when reading began in the middle of the file.
    pub number: Option<u32>,
    bytes: &'a [u8],
    omissions: &'a [Omission],
    source: Arc<dyn Fetch>,
    /// Of `json` in `source`.
    offset: u64,
}

impl LineText<'_> {
    /// `json` must be a part of this line.
    pub fn defer(&self, json: &str) -> Deferred {
        let within = json.as_ptr().addr() - self.json.as_ptr().addr();
        let [start, end] = [within, within + json.len()].map(|at| unabridged(at, self.omissions));
        let offset = self.offset + start as u64;
        let span = if end - start == json.len() {
            Some(span_of(json.as_bytes(), offset))
        } else {
            span_in_file(self.path, offset, end - start)
        };
        span.map_or_else(nowhere, |span| Deferred { file: self.source.clone(), span })
    }

    pub fn flaw(&self, error: &serde_json::Error) -> Flaw {
        Flaw::of(self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.bytes), error)
    }
}

fn parse_line<T: Indexable>(
    line: &Line,
    omissions: &[Omission],
    number: Option<u32>,
    path: &Path,
    source: &Arc<dyn Fetch>,
) -> Result<(Vec<T>, Option<Flaw>), Flaw> {
    if line.is_passed_over {
        return Err(Flaw::Oversized { limit: T::LINE_LIMIT });
    }
    let text = file::utf8(line.bytes);
    let (source, offset): (Arc<dyn Fetch>, u64) = match &text {
        Cow::Borrowed(_) => (source.clone(), line.offset),
        Cow::Owned(repaired) => (Arc::new(InMemory(repaired.clone().into_bytes())), 0),
    };
    let json = text.trim_start_matches('\u{feff}');
    let offset = offset + (text.len() - json.len()) as u64;
    T::parse(&LineText { json, path, number, bytes: line.bytes, omissions, source, offset })
}

/// The records of a plain file's last lines, going back until they hold `bytes`.
pub fn newest_records<T: Indexable>(path: &Path, bytes: u64) -> Vec<T> {
    let Ok(Some((mut file, metadata))) = file::open(path, FILE_LIMIT) else { return Vec::new() };
    let source: Arc<dyn Fetch> = Arc::new(OnDisk(path.into()));
    let mut records = Vec::new();
    let mut end = metadata.len();
    while let Some((offset, text)) = lines::last_line(&mut file, end) {
        let line = Line::unended(&text, offset);
        if let Ok((found, _)) = parse_line(&line, &[], None, path, &source) {
            records.splice(0..0, found);
        }
        end = offset;
        if end == 0 || metadata.len() - end >= bytes {
            break;
        }
    }
    records
}

#[derive(Clone, Copy, PartialEq)]
struct FileStamp {
    length: u64,
    modified: Option<SystemTime>,
}

struct IndexedFile<T> {
    path: PathBuf,
    stamp: Option<FileStamp>,
    records: Vec<T>,
    flaws: Flaws,
    failure: Option<Text>,
    /// The last good line that had its newline: reading resumes there if it is still in place.
    resume: Option<Resume>,
}

struct Resume {
    line: ByteSpan,
    number: u32,
    /// The number of records, and the flaws, that came before that line.
    records: usize,
    flaws: Flaws,
}

impl<T: Indexable> IndexedFile<T> {
    fn new(path: PathBuf) -> Self {
        Self {
            path,
            stamp: None,
            records: Vec::new(),
            flaws: Flaws::default(),
            failure: None,
            resume: None,
        }
    }

    /// Says whether the file has changed.
    fn refresh(&mut self) -> bool {
        let packing = T::packing(&self.path);
        let limit = if let Packing::Whole = packing { T::LINE_LIMIT } else { FILE_LIMIT };
        let (file, metadata) = match file::open(&self.path, limit) {
            Ok(Some(opened)) => opened,
            other => {
                *self = Self {
                    failure: other.err().map(|error| error.text()),
                    ..Self::new(self.path.clone())
                };
                return true;
            }
        };
        let stamp = FileStamp { length: metadata.len(), modified: metadata.modified().ok() };
        let Some(resume) = self.rewind(stamp) else { return false };
        let path = self.path.clone();
        let result = match packing {
            Packing::Lines => self.read_lines(file, resume).map_err(FileError::unreadable(&path)),
            Packing::GzippedLines => self.read_gzipped(file),
            Packing::Whole => self.read_whole(file).map_err(FileError::unreadable(&path)),
        };
        self.failure = result.err().map(|error| error.text());
        if self.goes_on().is_break() {
            self.failure = Some(FileError::TooManyBadLines { path, limit: MOST_BAD_LINES }.text());
        }
        true
    }

    /// Forgets what must be read again, and returns the offset and number of the line to start at.
    /// `None` if nothing has changed.
    fn rewind(&mut self, stamp: FileStamp) -> Option<(u64, u32)> {
        let earlier = self.stamp.replace(stamp);
        if earlier == Some(stamp) {
            return None;
        }
        let has_grown = earlier.is_some_and(|earlier| stamp.length > earlier.length);
        let is_in_place = |&Resume { line, .. }: &Resume| {
            span_in_file(&self.path, line.offset, line.length) == Some(line)
        };
        self.resume = self.resume.take().filter(|resume| has_grown && is_in_place(resume));
        let Some(resume) = &self.resume else {
            self.records.clear();
            self.flaws = Flaws::default();
            return Some((0, 1));
        };
        self.records.truncate(resume.records);
        self.flaws = resume.flaws.clone();
        Some((resume.line.offset, resume.number))
    }

    fn read_lines(&mut self, mut file: File, (offset, number): (u64, u32)) -> std::io::Result<()> {
        let source: Arc<dyn Fetch> = Arc::new(OnDisk(self.path.clone()));
        file.seek(SeekFrom::Start(offset))?;
        let mut outcome = Ok(());
        each_line(file, LONG_LINE, |line| {
            let number = number.saturating_add(line.number - 1);
            let line = Line { offset: offset + line.offset, number, ..line };
            if !line.is_passed_over || line.length > T::LINE_LIMIT {
                self.add(&line, &source);
            } else if let Err(error) = self.add_long(line, &source) {
                outcome = Err(error);
            }
            self.goes_on()
        })?;
        outcome
    }

    fn add_long(&mut self, line: Line, source: &Arc<dyn Fetch>) -> std::io::Result<()> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(line.offset))?;
        let abridged = abridge(file.take(line.length as u64))?;
        let short = Line { bytes: &abridged.bytes, is_passed_over: false, ..line };
        // A flaw's place, and the places in a repaired text, are only right in the whole line.
        if short.bytes.starts_with(b"{")
            && str::from_utf8(short.bytes).is_ok()
            && let Ok(parsed) =
                parse_line(&short, &abridged.omissions, Some(line.number), &self.path, source)
            && let Some(span) = span_in_file(&self.path, line.offset, line.length)
        {
            self.keep(&line, span, parsed);
            return Ok(());
        }
        drop(abridged);
        let bytes = read_at(&self.path, line.offset, line.length)?;
        self.add(&Line { bytes: &bytes, is_passed_over: false, ..line }, source);
        Ok(())
    }

    fn read_whole(&mut self, mut file: File) -> std::io::Result<()> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let source: Arc<dyn Fetch> = Arc::new(OnDisk(self.path.clone()));
        self.add(&Line::unended(&bytes, 0), &source);
        Ok(())
    }

    /// What comes before a break in the stream is still read. Only the good lines stay in memory.
    fn read_gzipped(&mut self, mut file: File) -> Result<(), FileError> {
        let mut unpacker = MultiGzDecoder::new(&file).take(UNPACKED_LIMIT as u64 + 1);
        let unpacked = std::io::copy(&mut unpacker, &mut std::io::sink());
        if unpacker.limit() == 0 {
            return Err(FileError::UnpacksTooLarge {
                path: self.path.clone(),
                limit: UNPACKED_LIMIT,
            });
        }
        let sound_length = UNPACKED_LIMIT as u64 + 1 - unpacker.limit();
        file.rewind().map_err(FileError::unreadable(&self.path))?;
        let indexed =
            each_line(MultiGzDecoder::new(file).take(sound_length), T::LINE_LIMIT, |line| {
                if line.length > 0 {
                    let source: Arc<dyn Fetch> = Arc::new(InMemory(line.bytes.into()));
                    self.add(&Line { offset: 0, ..line }, &source);
                }
                self.goes_on()
            });
        self.resume = None;
        unpacked.and(indexed).map_err(FileError::unreadable(&self.path))
    }

    fn goes_on(&self) -> ControlFlow<()> {
        if self.flaws.skipped > MOST_BAD_LINES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn add(&mut self, line: &Line, source: &Arc<dyn Fetch>) {
        if !line.is_passed_over && lines::is_blank(line.bytes) {
            return;
        }
        match parse_line(line, &[], Some(line.number), &self.path, source) {
            Ok(parsed) => self.keep(line, span_of(line.bytes, line.offset), parsed),
            Err(flaw) => self.flaws.add(line.number, flaw),
        }
    }

    fn keep(&mut self, line: &Line, span: ByteSpan, (records, flaw): (Vec<T>, Option<Flaw>)) {
        if line.is_ended {
            self.resume = Some(Resume {
                line: span,
                number: line.number,
                records: self.records.len(),
                flaws: self.flaws.clone(),
            });
        }
        self.records.extend(records);
        if let Some(flaw) = flaw {
            self.flaws.add(line.number, flaw);
        }
    }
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

impl<T: Indexable> FileSet<T> {
    /// Reads what has changed, and says whether anything has.
    pub fn refresh(&mut self, listed: Result<Vec<PathBuf>, FileError>) -> bool {
        let failure = listed.as_ref().err().map(FileError::text);
        let earlier_failure = std::mem::replace(&mut self.failure, failure);
        let mut known = std::mem::take(&mut self.files);
        for path in listed.unwrap_or_default() {
            let place = known.iter().position(|file| file.path == path);
            self.files.push(place.map_or_else(|| IndexedFile::new(path), |at| known.remove(at)));
        }
        let changed =
            self.files.par_iter_mut().map(IndexedFile::refresh).filter(|changed| *changed).count();
        changed > 0 || !known.is_empty() || self.failure != earlier_failure
    }

    pub fn records(&self) -> Vec<T> {
        self.files.iter().flat_map(|file| file.records.iter().cloned()).collect()
    }

    /// Files under `root` are named from there.
    pub fn diagnostics(&self, root: &Path) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::from_iter(self.failure.clone().map(Diagnostic::error));
        for file in &self.files {
            diagnostics.extend(file.failure.clone().map(Diagnostic::error));
            diagnostics
                .extend(file.flaws.diagnostics(file.path.strip_prefix(root).unwrap_or(&file.path)));
        }
        diagnostics
    }
}
