//! What can be wrong with a line of a trace or capture file.

use super::error::MIB;
use crate::model::Diagnostic;
use crate::text::{Text, counted, text, tr};

use std::path::Path;

const MOST_FAULTS_NAMED: usize = 5;
const CALL_FIGURES: [&str; 3] = ["prompt_tokens", "completion_tokens", "cache_read_tokens"];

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

    /// The first of a record's figures that is written as text, as after a trip through a tool.
    pub fn quoted_figure(started_at: Option<&str>, calls: Option<&str>) -> Option<Self> {
        let calls = calls.unwrap_or_default();
        let is_quoted = |key: &&str| {
            let values = calls.split(key).skip(1).filter_map(|rest| rest.strip_prefix('"'));
            values
                .filter_map(|rest| rest.trim_start().strip_prefix(':'))
                .any(|value| value.trim_start().starts_with('"'))
        };
        let start = started_at.is_some_and(|raw| raw.starts_with('"')).then_some("started_at");
        start.or_else(|| CALL_FIGURES.into_iter().find(is_quoted)).map(Self::Quoted)
    }

    pub fn skips_line(&self) -> bool {
        !matches!(self, Self::Quoted(_))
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
            Self::Lacks(what) => {
                tr!("it has no usable {what}", "它缺少可用的 {what}", what = Text::own(*what))
            }
        }
    }
}

/// The flaws of one file. Only the first few are kept, since only they are named.
#[derive(Clone, Default)]
pub struct Flaws {
    first: Vec<(u32, Flaw)>,
    count: usize,
    /// How many of them cost their line.
    pub skipped: usize,
}

impl Flaws {
    pub fn add(&mut self, line: u32, flaw: Flaw) {
        self.count += 1;
        self.skipped += usize::from(flaw.skips_line());
        if self.first.len() < MOST_FAULTS_NAMED {
            self.first.push((line, flaw));
        }
    }

    /// `later` numbers its lines from after `lines_before`.
    pub fn append(&mut self, later: Self, lines_before: u32) {
        self.first.extend(
            later.first.into_iter().map(|(line, flaw)| (lines_before.saturating_add(line), flaw)),
        );
        self.first.truncate(MOST_FAULTS_NAMED);
        self.count += later.count;
        self.skipped += later.skipped;
    }

    pub fn diagnostics(&self, path: &Path) -> Vec<Diagnostic> {
        let mut messages = Vec::new();
        for (line, flaw) in &self.first {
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
        if self.count > self.first.len() {
            let rest = counted(self.count - self.first.len(), "more line has", "more lines have");
            messages.push(tr!(
                "{path}: {n} faults",
                "{path}：另有 {n} 行有问题",
                path = path,
                n = rest
            ));
        }
        messages.into_iter().map(Diagnostic::warning).collect()
    }
}
