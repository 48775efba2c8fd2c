//! Text that is ready to be shown: in one language, and masked.

use super::doc::{Span, Tone, span};
use crate::say::Text;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub text: String,
    pub tone: Tone,
}

pub type TextRow = Vec<Run>;

pub fn row_text(row: &[Run]) -> String {
    row.iter().map(|run| run.text.as_str()).collect()
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

pub fn row_width(row: &[Run]) -> usize {
    row.iter().map(|run| width(&run.text)).sum()
}

/// For putting it into a line again.
pub fn spans_of(row: TextRow) -> Vec<Span> {
    row.into_iter().map(|run| span(run.tone, Text::own(run.text))).collect()
}

/// Gives byte ranges of the row's text another tone.
pub fn paint(row: TextRow, ranges: impl IntoIterator<Item = (Range<usize>, Tone)>) -> TextRow {
    let mut ranges = ranges.into_iter().peekable();
    if ranges.peek().is_none() {
        return row;
    }
    let text = row_text(&row);
    let mut tones: Vec<Tone> =
        row.iter().flat_map(|run| std::iter::repeat_n(run.tone, run.text.len())).collect();
    for (range, tone) in ranges {
        tones[range.start.min(text.len())..range.end.min(text.len())].fill(tone);
    }
    let mut painted = TextRow::new();
    for (at, c) in text.char_indices() {
        match painted.last_mut() {
            Some(last) if last.tone == tones[at] => last.text.push(c),
            _ => painted.push(Run { text: c.into(), tone: tones[at] }),
        }
    }
    painted
}

/// At most `columns` wide, ending in an ellipsis if anything was cut.
pub fn clip(row: TextRow, columns: usize) -> TextRow {
    if row_width(&row) <= columns {
        return row;
    }
    let Some(mut room) = columns.checked_sub(1) else { return TextRow::new() };
    let mut clipped = TextRow::new();
    for run in row {
        let mut text = String::new();
        for grapheme in run.text.graphemes(true) {
            let Some(rest) = room.checked_sub(grapheme.width()) else { break };
            room = rest;
            text += grapheme;
        }
        let is_cut = text.len() < run.text.len();
        clipped.push(Run { text, tone: run.tone });
        if is_cut {
            break;
        }
    }
    clipped.push(Run { text: "…".into(), tone: Tone::Dim });
    clipped
}
