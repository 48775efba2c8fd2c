//! What can be wrong with a line of a trace or capture file.

use super::error::MIB;
use crate::model::Diagnostic;
use crate::text::{Text, counted, text, tr};
use std::path::Path;

const MOST_FAULTS_NAMED: usize = 5;

/// Why a line is skipped, or read only in part.
#[derive(Clone)]
pub enum Flaw {
    Bom,
    Utf16,
    CutShort,
    NotJson {
        column: usize,
    },
    Lacks(&'static str),
    Oversized {
        limit: usize,
    },
    /// A capture from a later release of this program.
    LaterVersion,
    /// The line is still read, without this figure.
    Quoted(&'static str),
    /// A capture's time. The line is still read, as of 1970.
    TimeInSeconds,
}

impl Flaw {
    pub fn of(line: &[u8], error: &serde_json::Error) -> Self {
        match line {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..] => Self::Utf16,
            _ if error.is_eof() => Self::CutShort,
            _ => Self::NotJson { column: error.column() },
        }
    }

    pub fn skips_line(&self) -> bool {
        !matches!(self, Self::Quoted(_) | Self::TimeInSeconds)
    }

    fn cause(&self) -> Text {
        match self {
            Self::Bom => tr!(
                "it starts with a byte order mark (BOM), which Zhin cannot read either",
                "它以字节顺序标记（BOM）开头，Zhin 同样无法读取"
            ),
            Self::Oversized { limit } => {
                tr!("it is over the limit of {n} MiB", "它超过了 {n} MiB 的上限", n = limit / MIB)
            }
            Self::LaterVersion => tr!(
                "this release reads captures of version 1",
                "本版本只能读取 version 为 1 的抓包记录"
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
            Self::Quoted(key) => tr!(
                "{key} is in quotes, so it counts as missing, as it does for Zhin",
                "{key} 带有引号，因此按缺失处理，Zhin 也是如此",
                key = Text::own(*key)
            ),
            Self::TimeInSeconds => tr!(
                "its time is in 1970; give milliseconds, not seconds",
                "它的时间在 1970 年；time 的单位是毫秒，不是秒"
            ),
            Self::Lacks(what) => {
                tr!("it has no usable {what}", "它缺少可用的 {what}", what = Text::own(*what))
            }
        }
    }
}

/// Names a file's first few flaws, each by its line, and counts the rest.
pub fn diagnostics<'a>(
    path: &Path,
    mut flaws: impl Iterator<Item = (u32, &'a Flaw)>,
) -> Vec<Diagnostic> {
    let mut messages = Vec::new();
    for (line, flaw) in flaws.by_ref().take(MOST_FAULTS_NAMED) {
        let mut message = flaw.cause();
        if flaw.skips_line() {
            message = tr!("line skipped: {cause}", "已跳过该行：{cause}", cause = message);
        }
        messages.push(text!(
            "{path}:{line}: {message}",
            path = path,
            line = line,
            message = message
        ));
    }
    let rest = flaws.count();
    if rest > 0 {
        let rest = counted(rest, "more line has", "more lines have");
        messages.push(tr!(
            "{path}: {n} faults",
            "{path}：另有 {n} 行有问题",
            path = path,
            n = rest
        ));
    }
    messages.into_iter().map(Diagnostic::warning).collect()
}
