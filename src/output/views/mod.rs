//! Each result as lines, for the TUI and for standard output alike.

pub mod detail;
pub mod diff;
pub mod findings;
pub mod replay;
pub mod scope;
pub mod sessions;
pub mod summary;
pub mod timeline;
pub mod usage;
pub mod verify;
pub mod wire;

use super::doc::{Doc, Line, Span, Tone, line, span};
use super::wrap::{Row, row_width, wrap};
use crate::model::{Diagnostic, Segment};
use crate::say::{Text, text};

pub fn heading(title: Text) -> [Line; 2] {
    [Line::default(), line(Tone::Heading, title)]
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Line {
    line(diagnostic.severity.into(), text!("{label}: ", label = diagnostic.severity.label()))
        .add(Tone::Plain, &diagnostic.message)
}

pub fn share(ratio: f64) -> Text {
    Text::own(format!("{:.0}%", 100.0 * ratio))
}

/// `parts` as a bar of `columns` cells, each part with the cells that it gets.
fn cells(parts: &[(Segment, usize)], columns: usize) -> impl Iterator<Item = (Segment, usize)> {
    let total = parts.iter().map(|(_, tokens)| tokens).sum::<usize>().max(1);
    let (mut running, mut given) = (0, 0);
    let share = move |&(segment, tokens): &(Segment, usize)| {
        running += tokens;
        let due = (running * columns + total / 2) / total;
        (segment, due - std::mem::replace(&mut given, due))
    };
    parts.iter().map(share).filter(|(_, cells)| *cells > 0)
}

pub fn bar(parts: &[(Segment, usize)], columns: usize) -> Vec<Span> {
    cells(parts, columns)
        .map(|(segment, cells)| span(Tone::Fill(segment), Text::own("■".repeat(cells))))
        .collect()
}

/// One value against the largest, which fills `columns`.
pub fn gauge(segment: Segment, value: f64, largest: f64, columns: usize) -> Span {
    let cells = (value / largest.max(1.0) * columns as f64).ceil() as usize;
    span(Tone::Segment(segment), Text::own("■".repeat(cells.min(columns))))
}

/// Two columns of wrapped lines.
pub fn side_by_side(left: &[Line], right: &[Line], columns: usize) -> Doc {
    let half = columns.saturating_sub(3) / 2;
    let [left, right] = [left, right]
        .map(|lines| lines.iter().flat_map(|line| wrap(line, half)).collect::<Vec<Row>>());
    let join = |index: usize| {
        let [left, right] =
            [&left, &right].map(|rows| rows.get(index).cloned().unwrap_or_default());
        let divider = span(Tone::Border, Text::own(" ".repeat(half - row_width(&left)) + " │ "));
        Line::of([left, vec![divider], right].concat()).clipped()
    };
    (0..left.len().max(right.len())).map(join).collect()
}
