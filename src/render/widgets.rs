//! Small pieces that many views are made of.

use super::doc::{Doc, Line, Span, Tone, line, lines, span};
use super::row::{Run, TextRow, spans_of};
use super::wrap::wrapped;
use super::{Presenter, RenderContext};
use crate::model::{Diagnostic, Segment, local_time};
use crate::text::{Text, public, text, tr};
use jiff::tz::TimeZone;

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
pub fn cells(parts: &[(Segment, usize)], columns: usize) -> Vec<(Segment, usize)> {
    let total = parts.iter().map(|(_, tokens)| tokens).sum::<usize>().max(1);
    let mut running = 0;
    let mut given = 0;
    let mut cells = Vec::new();
    for &(segment, tokens) in parts {
        running += tokens;
        let due = (running * columns + total / 2) / total;
        if due > given {
            cells.push((segment, due - given));
        }
        given = due;
    }
    cells
}

pub fn bar(parts: &[(Segment, usize)], columns: usize) -> Vec<Span> {
    cells(parts, columns)
        .into_iter()
        .map(|(segment, cells)| repeated(Tone::Fill(segment), "■", cells))
        .collect()
}

pub fn repeated(tone: Tone, sign: &str, times: usize) -> Span {
    span(tone, Text::own(sign.repeat(times)))
}

/// The cells of one value against the largest, which fills `columns`.
pub fn gauge(value: f64, largest: f64, columns: usize) -> usize {
    ((value / largest.max(1.0) * columns as f64).ceil() as usize).min(columns)
}

pub fn clock_time(millis: i64, zone: &TimeZone) -> Text {
    Text::own(local_time(millis, zone).strftime("%m-%d %H:%M").to_string())
}

/// Two columns of wrapped lines.
pub fn side_by_side(left: &[Line], right: &[Line], context: RenderContext) -> Doc {
    let half = context.columns.saturating_sub(3) / 2;
    let [left, right] = [left, right].map(|lines| {
        lines
            .iter()
            .flat_map(|line| wrapped(line, RenderContext { columns: half, ..context }))
            .collect::<Vec<TextRow>>()
    });
    let join = |index: usize| {
        let [left, right] =
            [&left, &right].map(|rows| rows.get(index).cloned().unwrap_or_default());
        let divider = Run {
            text: " ".repeat(half - context.presenter.ruler.row_width(&left)) + " │ ",
            tone: Tone::Border,
        };
        Line::of(spans_of([left, vec![divider], right].concat())).clipped()
    };
    (0..left.len().max(right.len())).map(join).collect()
}

pub fn indented(snippet: &Text, presenter: &Presenter) -> impl Iterator<Item = Line> {
    lines(Tone::JsonString, &presenter.say(snippet)).into_iter().map(|line| line.indent(4))
}

pub fn zone_name(zone: &TimeZone) -> Text {
    zone.iana_name().map_or(tr!("this machine's zone", "本机时区"), public)
}

pub fn zone_note(zone: &TimeZone) -> Text {
    tr!("Times are in {zone}.", "时间按 {zone} 显示。", zone = zone_name(zone))
}
