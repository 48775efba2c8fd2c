//! Reading the lines of a file in bounded memory, and fetching a part of one again.

use super::file;
use crate::model::{ByteSpan, Fetch};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Result, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const CHUNK: usize = 256 * 1024;
const LINES_IN_BATCH: usize = 1024;

#[derive(Default)]
pub struct FileLine {
    /// Empty if the line was passed over.
    pub bytes: Vec<u8>,
    pub length: usize,
    /// From 1; 0 if reading began in the middle of the file.
    pub number: u32,
    pub offset: u64,
    /// False for a last line that the writer may not have finished.
    pub is_ended: bool,
}

impl FileLine {
    pub fn unended(bytes: Vec<u8>, offset: u64, number: u32) -> Self {
        Self { length: bytes.len(), bytes, number, offset, is_ended: false }
    }

    pub fn span(&self) -> ByteSpan {
        ByteSpan { length: self.length, ..span_of(&self.bytes, self.offset) }
    }

    pub fn is_passed_over(&self) -> bool {
        self.bytes.len() < self.length
    }

    pub fn is_blank(&self) -> bool {
        !self.is_passed_over()
            && !self.bytes.starts_with(b"{")
            && crate::js::is_blank(&file::utf8(&self.bytes))
    }
}

/// A line ends at LF, CRLF or CR, as in Node.
pub struct Lines<R> {
    reader: BufReader<R>,
    /// A longer line is passed over.
    limit: usize,
    offset: u64,
    number: u32,
    is_after_return: bool,
}

impl<R: Read> Lines<R> {
    /// `offset` and `number` are those of the line at which `reader` stands.
    pub fn new(reader: R, limit: usize, offset: u64, number: u32) -> Self {
        Self {
            reader: BufReader::with_capacity(CHUNK, reader),
            limit,
            offset,
            number,
            is_after_return: false,
        }
    }

    fn consume(&mut self, length: usize) {
        self.reader.consume(length);
        self.offset += length as u64;
    }

    fn next_line(&mut self) -> Result<Option<FileLine>> {
        if self.is_after_return && self.reader.fill_buf()?.starts_with(b"\n") {
            self.consume(1);
        }
        let mut line = FileLine { offset: self.offset, number: self.number, ..FileLine::default() };
        while !line.is_ended {
            let held = self.reader.fill_buf()?;
            if held.is_empty() {
                return Ok((line.length > 0).then_some(line));
            }
            let end = memchr::memchr2(b'\n', b'\r', held);
            let length = end.unwrap_or(held.len());
            line.length += length;
            if line.length > self.limit {
                line.bytes = Vec::new();
            } else {
                line.bytes.extend_from_slice(&held[..length]);
            }
            line.is_ended = end.is_some();
            self.is_after_return = held.get(length) == Some(&b'\r');
            self.consume(length + usize::from(line.is_ended));
        }
        self.number = self.number.saturating_add(1);
        Ok(Some(line))
    }

    /// Enough lines to be worth a thread's while, without the blank ones. An error comes after the
    /// lines before it.
    pub fn next_batch(&mut self) -> (Vec<FileLine>, Result<()>) {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < CHUNK && batch.len() < LINES_IN_BATCH {
            match self.next_line() {
                Ok(Some(line)) if line.is_blank() => {}
                Ok(Some(line)) => bytes += batch.push_mut(line).length,
                Ok(None) => break,
                Err(error) => return (batch, Err(error)),
            }
        }
        (batch, Ok(()))
    }
}

/// The last line that is not blank, and its offset. `None` if it is over a few MiB.
pub fn last_line(file: &mut (impl Read + Seek), length: u64) -> Option<(u64, Vec<u8>)> {
    for chunks in [1, 4, 16] {
        let start =
            file.seek(SeekFrom::Start(length.saturating_sub(chunks * CHUNK as u64))).ok()?;
        let mut bytes = vec![0; (length - start) as usize];
        file.read_exact(&mut bytes).ok()?;
        bytes.truncate(bytes.trim_ascii_end().len());
        let line_start = match memchr::memrchr(b'\n', &bytes) {
            Some(newline) => newline + 1,
            None if start == 0 => 0,
            None => continue,
        };
        bytes.drain(..line_start);
        return Some((start + line_start as u64, bytes));
    }
    None
}

pub fn span_of(bytes: &[u8], offset: u64) -> ByteSpan {
    ByteSpan { offset, length: bytes.len(), fingerprint: xxhash_rust::xxh3::xxh3_64(bytes) }
}

pub fn read_at(path: &Path, offset: u64, length: usize) -> Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// `None` if the file no longer has these very bytes there.
pub fn read_span(path: &Path, span: ByteSpan) -> Option<Vec<u8>> {
    let bytes = read_at(path, span.offset, span.length).ok()?;
    (span_of(&bytes, span.offset) == span).then_some(bytes)
}

/// Opened by name each time, since pruning replaces the file.
pub struct OnDisk(pub PathBuf);

impl Fetch for OnDisk {
    fn fetch(&self, span: ByteSpan) -> Option<Arc<str>> {
        Some(file::utf8(&read_span(&self.0, span)?).into())
    }
}

#[test]
fn the_last_line_is_found_at_any_length() {
    for length in [1, CHUNK - 2, CHUNK - 1, CHUNK, 3 * CHUNK] {
        for before in ["", "first\r\n"] {
            let text = format!("{before}{}\n", "x".repeat(length));
            let found = last_line(&mut std::io::Cursor::new(&text), text.len() as u64).unwrap();
            assert!(found == (before.len() as u64, vec![b'x'; length]), "{length}");
        }
    }
}

#[test]
fn lines_end_as_in_node_wherever_a_read_ends() {
    for padding in CHUNK - 6..=CHUNK {
        let text = format!("{}\na\r\n\r\nb\rtoo long\nc", " ".repeat(padding));
        let (batch, _) = Lines::new(text.as_bytes(), 4, 0, 1).next_batch();
        assert!(batch[0].is_passed_over());
        let mut lines = Lines::new(text.as_bytes(), CHUNK, 0, 1);
        let place = |line: &FileLine| {
            (line.number, line.offset as usize - padding, line.length, line.is_ended)
        };
        let found: Vec<_> = lines.next_batch().0.iter().map(place).collect();
        assert_eq!(found, [(2, 1, 1, true), (4, 6, 1, true), (5, 8, 8, true), (6, 17, 1, false)]);
    }
}
