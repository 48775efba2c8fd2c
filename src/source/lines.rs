//! Reading JSON Lines files in bounded memory.

use super::error::MIB;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};

/// Twice what Zhin lets its whole trace folder hold by default.
pub const LINE_LIMIT: usize = 128 * MIB;
pub const FILE_LIMIT: usize = 4095 * MIB;
const CHUNK: usize = 256 * 1024;
pub const LONG_LINE: usize = 2 * MIB;
const STRETCH: u64 = 4 * MIB as u64;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Empty if the line was passed over.
    pub bytes: &'a [u8],
    pub length: usize,
    /// From where reading began, as is the offset.
    pub number: u32,
    pub offset: u64,
    /// False for a last line that the writer may not have finished.
    pub is_ended: bool,
    pub is_passed_over: bool,
}

impl<'a> Line<'a> {
    pub fn unended(bytes: &'a [u8], offset: u64) -> Self {
        Self {
            bytes,
            length: bytes.len(),
            number: 1,
            offset,
            is_ended: false,
            is_passed_over: false,
        }
    }
}

/// A line ends at LF, CRLF or CR, as in Node. One of over `limit` bytes is passed over unread.
pub fn each_line(
    mut reader: impl Read,
    limit: usize,
    mut visit: impl FnMut(Line) -> ControlFlow<()>,
) -> std::io::Result<()> {
    let mut buffer: Vec<u8> = Vec::with_capacity(2 * CHUNK);
    let mut offset = 0;
    let mut number: u32 = 1;
    let mut is_after_return = false;
    // Of the line under way, once it is over the limit.
    let mut dropped = 0;
    let mut report = |held: &[u8], dropped: usize, offset: u64, number: u32, is_ended: bool| {
        let length = dropped + held.len();
        let is_passed_over = length > limit;
        let bytes = if is_passed_over { &[] } else { held };
        visit(Line {
            bytes,
            length,
            number,
            offset: offset - dropped as u64,
            is_ended,
            is_passed_over,
        })
    };
    loop {
        if buffer.len() > limit {
            offset += buffer.len() as u64;
            dropped += buffer.len();
            buffer.clear();
        }
        let searched = buffer.len();
        // Growing by steps would hold a long line twice. Room that is never filled costs nothing.
        let room = if searched > LONG_LINE { limit - searched + CHUNK } else { CHUNK };
        buffer.try_reserve(room)?;
        if reader.by_ref().take(CHUNK as u64).read_to_end(&mut buffer)? == 0 {
            if dropped > 0 || !buffer.is_empty() {
                _ = report(&buffer, dropped, offset, number, false);
            }
            return Ok(());
        }
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[searched..]).map(|at| searched + at) {
            let ends_crlf = is_after_return && end == start && buffer[end] == b'\n' && dropped == 0;
            if !ends_crlf {
                if report(&buffer[start..end], dropped, offset + start as u64, number, true)
                    .is_break()
                {
                    return Ok(());
                }
                number = number.saturating_add(1);
            }
            is_after_return = buffer[end] == b'\r';
            dropped = 0;
            start = end + 1;
        }
        buffer.drain(..start);
        offset += start as u64;
    }
}

/// Ranges that cover a file and each start a line, so that they can be read side by side.
pub fn stretches(file: impl Read + Seek, length: u64) -> std::io::Result<Vec<Range<u64>>> {
    let mut reader = BufReader::new(file);
    let mut stretches = Vec::new();
    let mut start = 0;
    while start < length {
        let earliest_end = reader.seek(SeekFrom::Start(start + STRETCH))?;
        let end = length.min(earliest_end + reader.skip_until(b'\n')? as u64);
        stretches.push(start..end);
        start = end;
    }
    Ok(stretches)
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

pub fn is_blank(line: &[u8]) -> bool {
    !line.starts_with(b"{") && crate::js::is_blank(&super::file::utf8(line))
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
