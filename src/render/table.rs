//! Aligned columns.

use super::RenderContext;
use super::doc::{Doc, Line, Link, Span, Tone, span};
use super::row::{Ruler, Run, TextRow, spans_of};
use super::wrap::printable;
use crate::text::Text;

const GAP: usize = 2;
const NARROWEST_FLEXIBLE: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Left,
    Right,
    /// Set left, and the first to give way.
    Flexible,
}

pub struct Table {
    columns: Vec<Column>,
    rows: Vec<(Vec<Vec<Span>>, Option<Link>)>,
    has_heads: bool,
}

impl Table {
    pub fn new(columns: &[Column], header: impl IntoIterator<Item = Text>) -> Self {
        let mut table = Self { columns: columns.into(), rows: Vec::new(), has_heads: false };
        let header: Vec<Span> = header.into_iter().map(|title| span(Tone::Dim, title)).collect();
        if !header.is_empty() {
            table.row(header, None);
            table.has_heads = true;
        }
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Span>, link: impl Into<Option<Link>>) {
        self.rich_row(cells.into_iter().map(|cell| vec![cell]), link);
    }

    pub fn rich_row(
        &mut self,
        cells: impl IntoIterator<Item = Vec<Span>>,
        link: impl Into<Option<Link>>,
    ) {
        self.rows.push((cells.into_iter().collect(), link.into()));
    }

    pub fn lines(&self, context: RenderContext) -> Doc {
        let printable_cells = |cells: &[Vec<Span>]| {
            cells.iter().map(|cell| printable(cell, context.presenter)).collect()
        };
        let rows: Vec<Vec<TextRow>> =
            self.rows.iter().map(|(cells, _)| printable_cells(cells)).collect();
        let widths = self.widths(&rows, context.columns, context.presenter.ruler);
        let linked = rows.into_iter().zip(&self.rows);
        let mut doc: Doc = linked
            .map(|(cells, (_, link))| {
                self.lay_out(cells, &widths, context.presenter.ruler).link(link.clone())
            })
            .collect();
        if self.has_heads {
            doc[0].is_head = true;
        }
        doc
    }

    fn widths(&self, rows: &[Vec<TextRow>], room: usize, ruler: Ruler) -> Vec<usize> {
        let mut widths = vec![0; self.columns.len()];
        for cells in rows {
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = ruler.row_width(cell).max(*width);
            }
        }
        for flexible in
            (0..widths.len()).rev().filter(|&column| self.columns[column] == Column::Flexible)
        {
            let needed = widths.iter().sum::<usize>() + GAP * (widths.len() - 1);
            let narrowest = widths[flexible].min(NARROWEST_FLEXIBLE);
            widths[flexible] =
                widths[flexible].saturating_sub(needed.saturating_sub(room)).max(narrowest);
        }
        widths
    }

    fn lay_out(&self, cells: Vec<TextRow>, widths: &[usize], ruler: Ruler) -> Line {
        let mut row = TextRow::new();
        // Padding is written only when text follows it, so that no line ends in spaces.
        let mut padding = 0;
        for ((cell, &width), &column) in cells.into_iter().zip(widths).zip(&self.columns) {
            let cell = ruler.clip(cell, width);
            let spare = width - ruler.row_width(&cell);
            let before = if column == Column::Right { spare } else { 0 };
            padding += before;
            if spare < width {
                row.push(Run { text: " ".repeat(padding), tone: Tone::Plain });
                row.extend(cell);
                padding = 0;
            }
            padding += spare - before + GAP;
        }
        Line::of(spans_of(row)).clipped()
    }
}
