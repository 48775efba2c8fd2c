//! Reading JSON Lines files in bounded memory, several at once.

use super::file::MIB;
use crate::model::Diagnostic;
use crate::say::{Text, text, tr};
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Twice what Zhin lets its whole trace folder hold by default.
pub const LINE_LIMIT: usize = 128 * MIB;
pub const FILE_LIMIT: usize = 4095 * MIB;
const CHUNK: usize = 256 * 1024;
const MOST_FAULTS_NAMED: usize = 5;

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
            let message = format!("line {number} is over the limit of {} MiB", LINE_LIMIT / MIB);
            return Err(std::io::Error::other(message));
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

/// Why a line cannot be used.
#[derive(Clone)]
pub enum Flaw {
    Bom,
    Utf16,
    CutShort,
    NotJson { column: usize },
    Lacks(&'static str),
}

impl Flaw {
    pub fn of(line: &[u8], error: &serde_json::Error) -> Self {
        match line {
            [0xEF, 0xBB, 0xBF, ..] => Self::Bom,
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..] => Self::Utf16,
            _ if error.is_eof() => Self::CutShort,
            _ => Self::NotJson { column: error.column() },
        }
    }

    fn cause(&self) -> Text {
        match self {
            Self::Bom => tr!(
                "it starts with a byte order mark (BOM), which Zhin cannot read either",
                "它以字节顺序标记（BOM）开头，Zhin 同样无法读取"
            ),
            Self::Utf16 => tr!("it is UTF-16, not UTF-8", "它是 UTF-16，不是 UTF-8"),
            Self::CutShort => tr!(
                "it is cut short, as by a crash or a write under way",
                "它不完整，可能是崩溃或正在写入"
            ),
            Self::NotJson { column } => tr!(
                "it is no valid record at column {n}",
                "它在第 {n} 列处不是有效的记录",
                n = column
            ),
            Self::Lacks(what) => {
                tr!("it has no usable {what}", "它缺少可用的 {what}", what = Text::own(*what))
            }
        }
    }
}

pub fn flaw_diagnostics(path: &Path, flaws: &[(u32, Flaw)]) -> Vec<Diagnostic> {
    let named = flaws.iter().take(MOST_FAULTS_NAMED).map(|(line, flaw)| {
        let message = tr!("line skipped: {cause}", "已跳过该行：{cause}", cause = flaw.cause());
        text!("{path}:{line}: {message}", path = path, line = line, message = message)
    });
    let rest = flaws.len().checked_sub(MOST_FAULTS_NAMED).filter(|&rest| rest > 0);
    let rest = rest.map(|n| {
        tr!("{path}: {n} more lines skipped", "{path}：另有 {n} 行被跳过", path = path, n = n)
    });
    named.chain(rest).map(Diagnostic::warning).collect()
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
