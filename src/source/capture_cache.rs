//! Keeping a large capture file's index between runs, since parsing every body takes seconds.
//!
//! An index is trusted only by the program file that wrote it, and only for lines that are known to
//! be unchanged. It is encrypted with a key made from its capture file, so by itself it tells
//! nothing. If it cannot be read or written, the captures are simply parsed.

use super::error::MIB;
use super::file::{self, FileStamp};
use super::indexed::{Indexable, IndexedFile, IndexedLine};
use super::lines::{FileLine, Lines, OnDisk, read_at};
use crate::model::{ByteSpan, Fetch, sha256};
use crate::recording::capture::Capture;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// So much of a file's start makes its key. A shorter file is quick to parse, and has no index.
const KEY_BYTES: usize = MIB;
const LARGEST_INDEX: usize = 256 * MIB;
/// On some file systems a second write within this time leaves the same stamp.
const CLOCK_TICK: Duration = Duration::from_secs(2);
const LIFETIME: Duration = Duration::from_secs(30 * 86_400);

/// `C` is a capture, or a reference to one.
#[derive(Serialize, Deserialize)]
struct SavedIndex<C> {
    /// `None` if the file was too fresh for its stamp to prove anything.
    stamp: Option<FileStamp>,
    lines: Vec<SavedLine<C>>,
}

#[derive(Serialize, Deserialize)]
struct SavedLine<C> {
    span: ByteSpan,
    number: u32,
    is_ended: bool,
    /// `None` for a line with a flaw or bad UTF-8, which is parsed each time.
    capture: Option<C>,
}

/// Reads a plain capture file, parsing only the lines that no earlier run has.
pub fn read(path: PathBuf) -> IndexedFile<Arc<Capture>> {
    let Some(cache) = IndexFile::of(&path) else { return IndexedFile::read(path, &|_| true) };
    let stamp = FileStamp::of(&path);
    let is_settled = stamp.is_some_and(|stamp| is_older(stamp.modified, CLOCK_TICK));
    let mut saved = cache.load().unwrap_or(SavedIndex { stamp: None, lines: Vec::new() });
    let is_unchanged = stamp.is_some() && saved.stamp == stamp;
    if !is_unchanged {
        saved.lines.truncate(lines_in_place(&path, &saved.lines));
    }
    let mut file =
        IndexedFile { lines: restored(&path, saved.lines), path, stamp, failure: None, held: None };
    if !is_unchanged {
        file.read_on(&|_| true);
        if file.failure.is_none() {
            cache.save(&file.lines, stamp.filter(|_| is_settled && file.stamp == stamp));
        }
    }
    file
}

fn is_older(time: Option<SystemTime>, age: Duration) -> bool {
    time.is_some_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

/// How many of the first lines the file still has, byte for byte.
fn lines_in_place(path: &Path, saved: &[SavedLine<Capture>]) -> usize {
    let Ok(Some((file, _))) = file::open(path, usize::MAX) else { return 0 };
    let mut lines = Lines::new(file, <Arc<Capture>>::LINE_LIMIT, 0, 1);
    let batches =
        std::iter::repeat_with(|| lines.next_batch().0).take_while(|batch| !batch.is_empty());
    let pairs = saved.iter().zip(batches.flatten());
    pairs
        .take_while(|(saved, line)| saved.span == line.span() && saved.number == line.number)
        .count()
}

fn restored(path: &Path, saved: Vec<SavedLine<Capture>>) -> Vec<IndexedLine<Arc<Capture>>> {
    let disk: Arc<dyn Fetch> = Arc::new(OnDisk(path.into()));
    let name: Arc<str> = path.file_name().unwrap_or_default().to_string_lossy().into();
    let restore = |SavedLine { span, number, is_ended, capture }: SavedLine<Capture>| {
        let Some(mut capture) = capture else {
            let unread = FileLine {
                bytes: Vec::new(),
                length: span.length,
                number,
                offset: span.offset,
                is_ended,
            };
            return IndexedLine::parse(unread, path, Some(&disk));
        };
        match &mut capture {
            Capture::Other(request) => request.place.file = name.clone(),
            Capture::Call(call) => {
                call.attempt.body.file = disk.clone();
                if let Some(exchange) = &mut call.attempt.exchange {
                    exchange.place.file = name.clone();
                }
            }
        }
        IndexedLine {
            span,
            number,
            is_ended,
            kept: None,
            records: vec![Arc::new(capture)],
            flaw: None,
        }
    };
    saved.into_iter().map(restore).collect()
}

/// Where one capture file's index is kept, and its key.
struct IndexFile {
    path: PathBuf,
    key: LessSafeKey,
}

impl IndexFile {
    fn of(captures: &Path) -> Option<Self> {
        FileStamp::of(captures).filter(|stamp| stamp.length >= KEY_BYTES as u64)?;
        let mut seed = read_at(captures, 0, KEY_BYTES).ok()?;
        let program = FileStamp::of(&std::env::current_exe().ok()?)?;
        serde_json::to_writer(&mut seed, &program).ok()?;
        let key = ring::digest::digest(&ring::digest::SHA256, &seed);
        let name = sha256(&captures.canonicalize().ok()?.to_string_lossy());
        Some(Self {
            path: dirs::cache_dir()?.join("zhin-inspect").join("index").join(&name[..32]),
            key: LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, key.as_ref()).ok()?),
        })
    }

    fn load(&self) -> Option<SavedIndex<Capture>> {
        let mut bytes = file::read(&self.path, LARGEST_INDEX).ok()??;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let json =
            self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), sealed);
        serde_json::from_slice(json.ok()?).ok()
    }

    fn save(&self, lines: &[IndexedLine<Arc<Capture>>], stamp: Option<FileStamp>) -> Option<()> {
        let lines = lines.iter().map(|line| SavedLine {
            span: line.span,
            number: line.number,
            is_ended: line.is_ended,
            capture: line
                .records
                .first()
                .filter(|_| line.kept.is_none() && line.flaw.is_none())
                .map(Arc::as_ref),
        });
        let mut bytes = serde_json::to_vec(&SavedIndex { stamp, lines: lines.collect() }).ok()?;
        let nonce: [u8; NONCE_LEN] = generate(&SystemRandom::new()).ok()?.expose();
        self.key
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .ok()?;

        let folder = self.path.parent()?;
        std::fs::create_dir_all(folder).ok()?;
        for other in file::names_in(folder).ok()?.iter().map(|name| folder.join(name)) {
            if FileStamp::of(&other).is_some_and(|stamp| is_older(stamp.modified, LIFETIME)) {
                _ = std::fs::remove_file(other);
            }
        }
        // Only this user can read it, and another run sees it whole or not at all.
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&[&nonce, &bytes[..]].concat()).ok()?;
        file.persist(&self.path).ok().map(drop)
    }
}
