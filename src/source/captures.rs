//! Capture files: a JSON line for each HTTP request, plain or gzipped.

use super::capture_cache;
use super::error::{FileError, MIB};
use super::file::{self, names_in};
use super::flaw::Flaw;
use super::indexed::{FileSet, Indexable, IndexedFile, LineText, Packing, newest_records};
use super::records::{Captures, Reach, RecordFile};
use crate::js::{self, parse_raw};
use crate::model::{CapturePlace, Deferred, count, millis, sha256};
use crate::recording::capture::{Capture, HttpRecord};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

const VERSION: usize = 1;
const TODAY_IN_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// How much of a file the first frame waits for.
const FIRST_FRAME_BYTES: u64 = MIB as u64;

impl Indexable for Arc<Capture> {
    const LINE_LIMIT: usize = 32 * MIB;

    fn packing(path: &Path) -> Packing {
        let mut head = [0; 2];
        if let Ok(Some((mut file, _))) = file::open(path, usize::MAX) {
            _ = file.read_exact(&mut head);
        }
        if head == GZIP_MAGIC { Packing::GzippedLines } else { Packing::Lines }
    }

    fn open(path: PathBuf) -> IndexedFile<Self> {
        match Self::packing(&path) {
            Packing::Lines => capture_cache::read(path),
            _ => IndexedFile::read(path, &|_| true),
        }
    }

    fn parse(line: &LineText) -> Result<(Vec<Self>, Option<Flaw>), Flaw> {
        let keys =
            ["version", "time", "upstream", "path", "body", "status", "response", "redacted"];
        let [version, time, upstream, path, body, status, response, redacted] =
            js::pick_fields(line.json, keys).map_err(|error| line.flaw(&error))?;
        if version.is_some() && count(&parse_raw(version)) != Some(VERSION) {
            return Err(Flaw::LaterVersion);
        }
        let sent_at = millis(&parse_raw(time)).ok_or(Flaw::Lacks("time"))?;
        let [upstream, path, text, response] = [upstream, path, body, response].map(parse_raw);
        let file_name = line.path.file_name().unwrap_or_default().to_string_lossy();
        let record = HttpRecord {
            sent_at,
            place: CapturePlace { file: file_name.into(), line: line.number },
            upstream: upstream.as_str(),
            path: path.as_str().ok_or(Flaw::Lacks("path"))?,
            body: match body {
                Some(raw) if !text.is_null() => {
                    Some((text.as_str().ok_or(Flaw::Lacks("body"))?, line.defer(raw)))
                }
                _ => None,
            },
            status: count(&parse_raw(status))
                .and_then(|code| u16::try_from(code).ok())
                .filter(|&code| code > 0),
            response: response.as_str().unwrap_or_default(),
            is_redacted: parse_raw(redacted) == true,
        };
        let capture = Capture::of(record).ok_or(Flaw::Lacks("body"))?;
        let flaw = TODAY_IN_SECONDS.contains(&sent_at).then_some(Flaw::TimeInSeconds);
        Ok((vec![Arc::new(capture)], flaw))
    }
}

/// One line, as `tap` writes it.
#[derive(serde::Serialize)]
pub struct CaptureLine {
    version: usize,
    pub time: i64,
    /// Its scheme, host and port.
    pub upstream: String,
    pub method: String,
    pub path: String,
    pub status: Option<u16>,
    /// A key in the body was masked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub redacted: bool,
    pub body: Option<String>,
    pub response: Option<String>,
}

impl CaptureLine {
    pub fn new(
        time: i64,
        upstream: String,
        method: String,
        path: String,
        status: Option<u16>,
    ) -> Self {
        Self {
            version: VERSION,
            time,
            upstream,
            method,
            path,
            status,
            redacted: false,
            body: None,
            response: None,
        }
    }

    /// With its newline. `None` if it would be too long to read back.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let mut bytes = serde_json::to_vec(self).ok()?;
        bytes.push(b'\n');
        (bytes.len() <= <Arc<Capture>>::LINE_LIMIT).then_some(bytes)
    }

    /// What the index would keep of it, but with no way back to its body.
    pub fn capture(&self) -> Option<Capture> {
        Capture::of(HttpRecord {
            sent_at: self.time,
            place: CapturePlace { file: "tap".into(), line: None },
            upstream: Some(&self.upstream),
            path: &self.path,
            body: self.body.as_deref().map(|body| (body, Deferred::nowhere())),
            status: self.status,
            response: self.response.as_deref().unwrap_or_default(),
            is_redacted: self.redacted,
        })
    }
}

/// Where `tap` keeps a workspace's captures, in this program's own data folder.
pub fn default_folder(root: &Path) -> Option<PathBuf> {
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    let digest = sha256(&root.to_string_lossy());
    Some(folder_of_every_bot()?.join(&digest[..16]))
}

pub(super) fn folder_of_every_bot() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("zhin-inspect").join("captures"))
}

/// One capture file, or a folder of them.
pub struct CaptureFiles {
    pub path: Option<PathBuf>,
    /// Messages name files from here.
    root: PathBuf,
    /// The files as they were last read, and what they held.
    known: Mutex<(FileSet<Arc<Capture>>, Arc<Captures>)>,
}

impl CaptureFiles {
    /// With no place named, it is `tap`'s folder for this workspace.
    pub fn new(root: &Path, named: Option<PathBuf>) -> Self {
        Self {
            path: named.or_else(|| default_folder(root)),
            root: root.into(),
            known: Mutex::default(),
        }
    }

    fn paths(&self) -> Result<Vec<PathBuf>, FileError> {
        let Some(path) = &self.path else { return Ok(Vec::new()) };
        if path.exists() && !path.is_dir() {
            return Ok(vec![path.clone()]);
        }
        let is_capture = |name: &String| {
            let name = name.to_ascii_lowercase();
            name.ends_with(".jsonl") || name.ends_with(".jsonl.gz")
        };
        Ok(names_in(path)?.into_iter().filter(is_capture).map(|name| path.join(name)).collect())
    }

    pub fn files(&self) -> Vec<RecordFile<Arc<Capture>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner).0.files()
    }

    pub fn is_empty(&self) -> bool {
        self.paths().is_ok_and(|paths| paths.is_empty())
    }

    /// Brings the saved indexes up to date, so that the next command need not.
    pub fn index(&self) {
        for path in self.paths().unwrap_or_default() {
            <Arc<Capture>>::open(path);
        }
    }

    /// Only the end of the last file; a gzipped one is read whole, or else not yet.
    fn newest(&self) -> Vec<Arc<Capture>> {
        let Some(path) = self.paths().unwrap_or_default().pop() else { return Vec::new() };
        if <Arc<Capture>>::packing(&path) == Packing::Lines {
            return newest_records(&path, FIRST_FRAME_BYTES);
        }
        let mut files = FileSet::default();
        if path.metadata().is_ok_and(|metadata| metadata.len() <= FIRST_FRAME_BYTES) {
            files.refresh(Ok(vec![path]));
        }
        files.records()
    }

    pub fn read(&self, reach: Reach) -> Arc<Captures> {
        if reach == Reach::Newest {
            let requests = self.newest();
            return Arc::new(Captures {
                is_partial: !requests.is_empty(),
                requests,
                diagnostics: Vec::new(),
            });
        }
        let (files, captures) = &mut *self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if files.refresh(self.paths()) {
            let diagnostics = files.diagnostics(&self.root);
            *captures =
                Arc::new(Captures { requests: files.records(), diagnostics, is_partial: false });
        }
        captures.clone()
    }
}
