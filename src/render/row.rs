//! Text that is ready to be shown: in one language, and masked.

use super::doc::{Span, Tone, span};
use crate::text::Text;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Text of one tone within a screen row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub text: String,
    pub tone: Tone,
}

pub type TextRow = Vec<Run>;

pub fn row_text(row: &[Run]) -> String {
    row.iter().map(|run| run.text.as_str()).collect()
}

/// How a terminal draws East Asian ambiguous characters, such as `“`, `·` and those of boxes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ruler {
    #[default]
    Narrow,
    Wide,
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

impl Ruler {
    pub fn grapheme_width(self, grapheme: &str) -> usize {
        match self {
            Self::Narrow => grapheme.width(),
            Self::Wide => grapheme.width_cjk(),
        }
    }

    pub fn width(self, text: &str) -> usize {
        if text.is_ascii() {
            text.len()
        } else {
            text.graphemes(true).map(|grapheme| self.grapheme_width(grapheme)).sum()
        }
    }

    pub fn row_width(self, row: &[Run]) -> usize {
        row.iter().map(|run| self.width(&run.text)).sum()
    }

    /// A sign of our bars, plots and rules, or a stand-in for it that takes one cell.
    pub fn one_cell(self, sign: char) -> char {
        match sign {
            _ if self == Self::Narrow => sign,
            '█' | '■' | '▇' | '▆' => '▮',
            '▅' | '▄' => '▪',
            '▃' | '▂' | '▁' => '_',
            '▌' => '▐',
            '─' | '┄' => '-',
            '═' => '=',
            '│' => '|',
            '┃' => '#',
            '╭' | '╮' | '╰' | '╯' => '+',
            _ => sign,
        }
    }

    /// Bars and plots are laid out in cells. Users' text has other tones, or has letters too.
    pub fn fit_drawing(self, run: &mut Run) {
        if self == Self::Narrow {
            return;
        }
        let may_be_drawing = !matches!(
            run.tone,
            Tone::Plain
                | Tone::Match
                | Tone::Token
                | Tone::JsonString
                | Tone::Added
                | Tone::Removed
        );
        if may_be_drawing && run.text.chars().all(|c| c == ' ' || c == '·' || self.one_cell(c) != c)
        {
            run.text = run.text.chars().map(|c| self.one_cell(c)).collect();
        }
    }

    /// At most `columns` wide, ending in an ellipsis if anything was cut.
    pub fn clip(self, row: TextRow, columns: usize) -> TextRow {
        if self.row_width(&row) <= columns {
            return row;
        }
        let Some(mut room) = columns.checked_sub(self.width("…")) else { return TextRow::new() };
        let mut clipped = TextRow::new();
        for run in row {
            let mut text = String::new();
            for grapheme in run.text.graphemes(true) {
                let Some(rest) = room.checked_sub(self.grapheme_width(grapheme)) else { break };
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
}
