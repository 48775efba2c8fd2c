//! Lines as text for standard output.

use super::doc::Line;
use super::row::Run;
use super::theme::Theme;
use super::wrap::{unwrapped, wrapped};
use super::{Presenter, Sheet};
use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use std::io::Write;

/// What tables and plots are laid out for in a pipe.
const PIPE_COLUMNS: usize = 120;

pub struct Printer<'a> {
    pub presenter: &'a Presenter,
    pub theme: Theme,
    /// The terminal's width; a pipe gets lines of any length.
    pub columns: Option<usize>,
}

impl Printer<'_> {
    pub fn sheet(&self) -> Sheet<'_> {
        Sheet { presenter: self.presenter, columns: self.columns.unwrap_or(PIPE_COLUMNS) }
    }

    pub fn print(&self, out: &mut impl Write, lines: &[Line]) -> std::io::Result<()> {
        for line in lines {
            let rows = if self.columns.is_some() {
                wrapped(line, self.sheet())
            } else {
                vec![unwrapped(line, self.presenter)]
            };
            for row in &rows {
                self.print_row(out, row)?;
            }
        }
        Ok(())
    }

    fn print_row(&self, out: &mut impl Write, row: &[Run]) -> std::io::Result<()> {
        for run in row {
            let style = self.theme.style(run.tone);
            let text = self.theme.text(run);
            if style == Style::default() || text.is_empty() {
                write!(out, "{text}")?;
            } else {
                let style: ContentStyle = style.into_crossterm();
                write!(out, "{}", style.apply(text))?;
            }
        }
        writeln!(out)
    }
}
