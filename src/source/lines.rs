//! Reading JSON Lines files in bounded memory.

use super::file::MIB;
use crate::say::tr;
use std::io::{Read, Seek, SeekFrom};

/// Twice what Zhin lets its whole trace folder hold by default.
pub const LINE_LIMIT: usize = 128 * MIB;
pub const FILE_LIMIT: usize = 4095 * MIB;
const CHUNK: usize = 256 * 1024;

pub struct Line<'a> {
    pub bytes: &'a [u8],
    /// From where reading began, as is the offset.
    pub number: u32,
    pub offset: u64,
    /// False for a last line that the writer may not have finished.
    pub is_ended: bool,
}

/// A line ends at LF, CRLF or CR, as in Node.
pub fn each_line(mut reader: impl Read, mut visit: impl FnMut(Line)) -> std::io::Result<()> {
    let mut buffer: Vec<u8> = Vec::with_capacity(2 * CHUNK);
    let (mut offset, mut number, mut after_return) = (0, 1, false);
    loop {
        let searched = buffer.len();
        if searched > LINE_LIMIT {
            return Err(std::io::Error::other(tr!(
                "line {line} is over the limit of {n} MiB",
                "第 {line} 行超过了 {n} MiB 的上限",
                line = number,
                n = LINE_LIMIT / MIB
            )));
        }
        buffer.try_reserve(CHUNK)?;
        if reader.by_ref().take(CHUNK as u64).read_to_end(&mut buffer)? == 0 {
            if !buffer.is_empty() {
                visit(Line { bytes: &buffer, number, offset, is_ended: false });
            }
            return Ok(());
        }
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[searched..]).map(|at| searched + at) {
            if !(after_return && end == start && buffer[end] == b'\n') {
                visit(Line {
                    bytes: &buffer[start..end],
                    number,
                    offset: offset + start as u64,
                    is_ended: true,
                });
                number = number.saturating_add(1);
            }
            (after_return, start) = (buffer[end] == b'\r', end + 1);
        }
        buffer.drain(..start);
        offset += start as u64;
    }
}

/// The last line that is not blank, and its offset. `None` if it is over a few MiB.
pub fn last_line(file: &mut (impl Read + Seek), length: u64) -> Option<(u64, Vec<u8>)> {
    [1, 4, 16].into_iter().find_map(|chunks| {
        let start =
            file.seek(SeekFrom::Start(length.saturating_sub(chunks * CHUNK as u64))).ok()?;
        let mut bytes = vec![0; (length - start) as usize];
        file.read_exact(&mut bytes).ok()?;
        bytes.truncate(bytes.trim_ascii_end().len());
        let at = memchr::memrchr(b'\n', &bytes).map(|newline| newline + 1);
        let at = at.or((start == 0).then_some(0))?;
        bytes.drain(..at);
        Some((start + at as u64, bytes))
    })
}

pub fn is_blank(line: &[u8]) -> bool {
    !line.starts_with(b"{") && crate::js::is_blank(&String::from_utf8_lossy(line))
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
