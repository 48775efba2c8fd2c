//! Reading JSON Lines files in bounded memory, several at once.

use super::file::MIB;
use crate::say::tr;
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};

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

pub fn is_blank(line: &[u8]) -> bool {
    !line.starts_with(b"{") && crate::js::is_blank(&String::from_utf8_lossy(line))
}

/// `work` on each item, over the machine's cores; the results keep the items' order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claim =
            || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
        std::iter::from_fn(claim).map(|index| (index, work(&items[index]))).collect::<Vec<_>>()
    };
    let threads =
        std::thread::available_parallelism().map_or(1, usize::from).min(items.len()).min(4);
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads)
            .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, worker).ok())
            .collect();
        let mut results = worker();
        results.extend(others.into_iter().flat_map(|other| {
            other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        }));
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
