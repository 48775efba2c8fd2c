//! Fetching a value that was left in its file, if the file still has it there.

use super::file;
use crate::model::{ByteSpan, Deferred, Fetch};
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A fingerprint is cheap enough for every body: its length, and so much of both ends.
const EDGE: usize = 96;

/// Opened by name each time, since pruning replaces the file.
pub struct OnDisk(pub PathBuf);

impl Fetch for OnDisk {
    fn fetch(&self, span: ByteSpan) -> Option<Arc<str>> {
        let bytes = read_at(&self.0, span.offset, span.length).ok()?;
        (span_of(&bytes, span.offset) == span).then(|| file::utf8(&bytes).into())
    }
}

/// An unpacked file, or a line with bad UTF-8, whose text no longer lines up with its file.
pub struct InMemory(pub Vec<u8>);

impl Fetch for InMemory {
    fn fetch(&self, span: ByteSpan) -> Option<Arc<str>> {
        let bytes = self.0.get(span.offset as usize..)?.get(..span.length)?;
        Some(file::utf8(bytes).into())
    }
}

/// For a value that is in no file.
pub fn nowhere() -> Deferred {
    Deferred { file: Arc::new(InMemory(Vec::new())), span: span_of(&[], 0) }
}

pub fn read_at(path: &Path, offset: u64, length: usize) -> std::io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn span_of(bytes: &[u8], offset: u64) -> ByteSpan {
    let edge = bytes.len().min(EDGE);
    let fingerprint = fingerprint(&bytes[..edge], &bytes[bytes.len() - edge..]);
    ByteSpan { offset, length: bytes.len(), fingerprint }
}

/// As [`span_of`], without reading the middle.
pub fn span_in_file(path: &Path, offset: u64, length: usize) -> Option<ByteSpan> {
    let edge = length.min(EDGE);
    let start = read_at(path, offset, edge).ok()?;
    let end = read_at(path, offset + (length - edge) as u64, edge).ok()?;
    Some(ByteSpan { offset, length, fingerprint: fingerprint(&start, &end) })
}

fn fingerprint(start: &[u8], end: &[u8]) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((start, end))
}
