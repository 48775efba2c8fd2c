//! Lines as text for standard output.

use super::doc::Line;
use super::theme::Theme;
use super::wrap::{unwrapped, wrap};
use crossterm::style::ContentStyle;
use ratatui::backend::IntoCrossterm;
use ratatui::style::Style;
use std::io::Write;

pub struct Printer {
    pub theme: Theme,
    /// The terminal's width; a pipe gets lines of any length.
    pub columns: Option<usize>,
}

impl Printer {
    /// The width that tables and plots lay themselves out for.
    pub fn layout_width(&self) -> usize {
        self.columns.unwrap_or(120)
    }

    pub fn print(
        &self,
        out: &mut impl Write,
        lines: impl IntoIterator<Item = Line>,
    ) -> std::io::Result<()> {
        for line in lines {
            for row in
                self.columns.map_or_else(|| vec![unwrapped(&line)], |columns| wrap(&line, columns))
            {
                for span in &row {
                    match (self.theme.style(span.tone), self.theme.text(span)) {
                        (style, text) if style == Style::default() || text.is_empty() => {
                            write!(out, "{text}")?
                        }
                        (style, text) => write!(
                            out,
                            "{}",
                            IntoCrossterm::<ContentStyle>::into_crossterm(style).apply(text)
                        )?,
                    }
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }
}
