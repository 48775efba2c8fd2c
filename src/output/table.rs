//! Aligned columns.

use super::doc::{Doc, Line, Link, Span, Tone, span};
use super::wrap::{clip, row_width, shown};
use crate::say::Text;

const GAP: usize = 2;
const NARROWEST_FLEXIBLE: usize = 10;

pub struct Table {
    /// A letter for each column: `l` left, `r` right, `f` left and the first to give way.
    layout: Vec<char>,
    rows: Vec<(Vec<Vec<Span>>, Option<Link>)>,
}

impl Table {
    pub fn new(layout: &str, header: impl IntoIterator<Item = Text>) -> Self {
        let header: Vec<Vec<Span>> =
            header.into_iter().map(|title| vec![span(Tone::Dim, title)]).collect();
        Self {
            layout: layout.chars().collect(),
            rows: (!header.is_empty()).then_some((header, None)).into_iter().collect(),
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Span>, link: impl Into<Option<Link>>) {
        self.rich_row(cells.into_iter().map(|cell| vec![cell]), link);
    }

    pub fn rich_row(
        &mut self,
        cells: impl IntoIterator<Item = Vec<Span>>,
        link: impl Into<Option<Link>>,
    ) {
        self.rows.push((cells.into_iter().map(|cell| shown(&cell)).collect(), link.into()));
    }

    pub fn lines(self, columns: usize) -> Doc {
        let widest = |column: usize| {
            self.rows
                .iter()
                .filter_map(|(cells, _)| Some(row_width(cells.get(column)?)))
                .max()
                .unwrap_or(0)
        };
        let mut widths: Vec<usize> = (0..self.layout.len()).map(widest).collect();
        for flexible in (0..widths.len()).rev().filter(|&column| self.layout[column] == 'f') {
            let excess =
                (widths.iter().sum::<usize>() + GAP * (widths.len() - 1)).saturating_sub(columns);
            widths[flexible] = widths[flexible]
                .saturating_sub(excess)
                .max(widths[flexible].min(NARROWEST_FLEXIBLE));
        }
        let blank = |columns: usize| span(Tone::Plain, Text::own(" ".repeat(columns)));
        let lay_out = |(cells, link): (Vec<Vec<Span>>, Option<Link>)| {
            let (mut spans, mut owed) = (Vec::new(), 0);
            for ((cell, &width), &alignment) in cells.into_iter().zip(&widths).zip(&self.layout) {
                let cell = clip(cell, width);
                let spare = width - row_width(&cell);
                let (before, after) = if alignment == 'r' { (spare, 0) } else { (0, spare) };
                owed += before;
                if spare < width {
                    spans.push(blank(std::mem::take(&mut owed)));
                    spans.extend(cell);
                }
                owed += after + GAP;
            }
            Line::of(spans).clipped().link(link)
        };
        self.rows.into_iter().map(lay_out).collect()
    }
}
