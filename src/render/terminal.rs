//! Lines as text for standard output.

use super::doc::Line;
use super::row::Run;
use super::theme::Theme;
use super::wrap::{unwrapped, wrapped};
use super::{Presenter, RenderContext};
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
    pub fn context(&self) -> RenderContext<'_> {
        RenderContext { presenter: self.presenter, columns: self.columns.unwrap_or(PIPE_COLUMNS) }
    }

    pub fn print(&self, out: &mut impl Write, lines: &[Line]) -> std::io::Result<()> {
        for line in lines {
            let rows = if self.columns.is_some() {
                wrapped(line, self.context())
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

/// Holds what is written until it is flushed, so that a frame goes out whole.
pub struct FrameWriter<W> {
    out: W,
    pending: Vec<u8>,
    /// crossterm spells even the first 16 colours in a way that needs 256.
    long_colours: Option<regex::bytes::Regex>,
}

impl<W> FrameWriter<W> {
    pub fn new(out: W, theme: &Theme) -> Self {
        let pattern =
            || regex::bytes::Regex::new(r"\x1b\[[0-9;]*8;5;[0-9;]*m").expect("a fixed pattern");
        Self { out, pending: Vec::new(), long_colours: theme.has_16_colours.then(pattern) }
    }
}

impl<W: Write> Write for FrameWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.pending.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        let mut bytes = std::mem::take(&mut self.pending);
        if let Some(pattern) = &self.long_colours {
            bytes = pattern
                .replace_all(&bytes, |code: &regex::bytes::Captures| in_short_codes(&code[0]))
                .into_owned();
        }
        self.out.write_all(&bytes)?;
        self.out.flush()
    }
}

fn in_short_codes(sequence: &[u8]) -> String {
    let mut sequence = String::from_utf8_lossy(sequence).into_owned();
    // From the highest, so that 1 is not found in 15.
    for colour in (0..16).rev() {
        let short = if colour < 8 { 30 + colour } else { 82 + colour };
        sequence = sequence.replace(&format!("38;5;{colour}"), &short.to_string());
        sequence = sequence.replace(&format!("48;5;{colour}"), &(short + 10).to_string());
    }
    sequence
}
