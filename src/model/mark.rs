//! What a rule did at one place of a request.

use super::Origin;
use crate::js;
use crate::text::Text;
use std::ops::Range;
use strum::IntoStaticStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MarkKind {
    Skipped,
    Cut,
    Alias,
    ReplyTo,
    Quote,
    Trimmed,
    Stripped,
    Deduplicated,
    Escaped,
    Repaired,
    /// A sender prefix that a message gains in the history.
    Prefixed,
    /// A tool result that gave way to a placeholder.
    Cleared,
    /// Messages that a summary stands for.
    Summarised,
    /// Text that the request holds elsewhere too.
    Repeated,
    /// Sent in this turn, in a form that no row shows.
    Unstored,
    WindowEdge,
    CacheBreakpoint,
    FirstChange,
    Redacted,
    Borrowed,
    Unconfirmed,
    Unknown,
    SplitEmoji,
    /// A finding of `check`.
    Lint,
}

impl MarkKind {
    /// So many blocks have one that it gets no line of its own.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Alias | Self::Prefixed | Self::Borrowed)
    }

    /// Carries the meaning without colour.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Skipped => "⊘",
            Self::Cut | Self::Trimmed => "✂",
            Self::Alias | Self::Prefixed => "#",
            Self::ReplyTo => "↩",
            Self::Quote => "❝",
            Self::Stripped | Self::Cleared => "⊖",
            Self::Deduplicated => "≡",
            Self::Escaped => "¤",
            Self::Repaired => "+",
            Self::Summarised => "∑",
            Self::Repeated => "↻",
            Self::Unstored => "◇",
            Self::WindowEdge => "↥",
            Self::CacheBreakpoint => "◆",
            Self::FirstChange => "Δ",
            Self::Redacted => "▒",
            Self::Borrowed => "~",
            Self::Unconfirmed | Self::Unknown => "?",
            Self::Lint | Self::SplitEmoji => "!",
        }
    }
}

/// What a rule did at one place. It is never part of the request.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub kind: MarkKind,
    pub label: Text,
    /// Bytes of the block's text; `None` is the block as a whole.
    pub at: Option<Range<usize>>,
    /// Text that is not sent.
    pub lost: Option<String>,
    /// The text before the rule, where some of it is still sent.
    pub stored: Option<String>,
    /// The size of `lost`, or of an unknown part where a trace gives it.
    pub tokens: Option<usize>,
    /// The message that it names.
    pub target: Option<Origin>,
    /// The platform id of a quoted message that is not in the window.
    pub quoted_id: Option<String>,
    /// The longer explanation that opening the mark shows.
    pub help: Option<Text>,
    /// What it took out is still counted by Zhin's window.
    pub uses_budget: bool,
}

impl Mark {
    pub fn new(kind: MarkKind, label: Text) -> Self {
        Self {
            kind,
            label,
            at: None,
            lost: None,
            stored: None,
            tokens: None,
            target: None,
            quoted_id: None,
            help: None,
            uses_budget: false,
        }
    }

    /// For what goes after the window has counted it.
    pub fn unsent(reason: Text) -> Self {
        Self { uses_budget: true, ..Self::new(MarkKind::Stripped, reason) }
    }

    pub fn at(self, range: Range<usize>) -> Self {
        Self { at: Some(range), ..self }
    }

    pub fn lost(self, text: impl Into<String>) -> Self {
        Self { lost: Some(text.into()), ..self }
    }

    pub fn stored(self, text: impl Into<String>) -> Self {
        Self { stored: Some(text.into()), ..self }
    }

    pub fn help(self, help: Text) -> Self {
        Self { help: Some(help), ..self }
    }

    pub fn shift(&mut self, bytes: usize) {
        self.at = self.at.take().map(|at| at.start + bytes..at.end + bytes);
    }
}

/// Keeps marks on their words when the text changes; one whose words changed covers the block.
pub fn carry_marks(marks: &mut [Mark], old: &str, new: &str) {
    if marks.is_empty() {
        return;
    }
    let prefix = js::common_prefix(old, new);
    let suffix = js::common_suffix(&old[prefix..], &new[prefix..]);
    let moved = |at: usize| new.len() - (old.len() - at);
    for mark in marks {
        mark.at = mark.at.take().and_then(|at| match at {
            at if at.end <= prefix => Some(at),
            at if at.start >= old.len() - suffix && at.end <= old.len() => {
                Some(moved(at.start)..moved(at.end))
            }
            _ => None,
        });
    }
}
