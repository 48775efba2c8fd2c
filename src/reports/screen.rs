//! What a tab of the TUI shows of an answer.

use super::overview::ChatOrder;
pub use crate::advice::{Edit, edited};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line};
use crate::text::Text;
use std::collections::BTreeSet;

pub trait OnScreen: Send + Sync + 'static {
    fn on_screen(&self, focus: &Focus, context: RenderContext) -> Shown;

    /// The mechanical fix of the cause that has this number.
    fn fix(&self, _number: usize) -> Option<&Edit> {
        None
    }

    /// What goes at the foot of the page, after its other answers.
    fn small_print(&self) -> Doc {
        Doc::new()
    }

    /// A few words for the frame, whichever tab is open.
    fn in_brief(&self) -> Option<Text> {
        None
    }
}

#[derive(Default)]
pub struct Shown {
    /// The header's row that belongs to the tab.
    pub summary: Line,
    pub lines: Doc,
}

impl Shown {
    /// The first line becomes the summary.
    pub fn headed(mut lines: Doc) -> Self {
        let summary = if lines.is_empty() { Line::default() } else { lines.remove(0) };
        lines.drain(..lines.iter().take_while(|line| line.spans.is_empty()).count());
        Self { summary, lines }
    }
}

/// What the TUI can change about an answer without asking again.
#[derive(Clone, Default, PartialEq)]
pub struct Focus {
    pub filter: String,
    pub order: ChatOrder,
    /// The day or the chat that was opened.
    pub opened: Option<String>,
    /// The id of the selected turn.
    pub turn: String,
    /// The first row that the selected turn sends.
    pub window_start: Option<i64>,
    /// That is read from a recording, and not worked out.
    pub is_recorded: bool,
    /// The rows of the tool results that are shown whole.
    pub unfolded: BTreeSet<i64>,
}
