//! Standard output, standard error and the exit code.

use super::args::{AmbiguousWidth, Output};
use super::style;
use crate::model::{Diagnostic, Severity};
use crate::render::doc::Doc;
use crate::render::row::Ruler;
use crate::render::terminal::{FrameWriter, Printer};
use crate::render::theme::Theme;
use crate::render::{Presenter, RenderContext, json, widgets};
use crate::reports::Report;
use crate::text::{Language, Text};
use anyhow::Result;
use std::io::{IsTerminal, Write};

pub const FAILED_CHECK: u8 = 1;
pub const ERROR: u8 = 2;

pub struct Console {
    pub presenter: Presenter,
    pub flags: Output,
    /// An input that could not be read is remembered here while the rest still shows.
    exit_code: u8,
}

impl Console {
    pub fn new(language: Language, flags: Output) -> Self {
        let mut presenter = Presenter::new(language, flags.redact);
        if flags.ambiguous_width == Some(AmbiguousWidth::Wide) {
            presenter.ruler = Ruler::Wide;
        }
        Self { presenter, flags, exit_code: 0 }
    }

    pub fn wants_json(&self) -> bool {
        self.flags.json
    }

    pub fn exit_code(&self) -> u8 {
        self.exit_code
    }

    /// The gravest code that is given stands.
    pub fn exit_with(&mut self, code: u8) {
        self.exit_code = self.exit_code.max(code);
    }

    pub fn report<'a>(&mut self, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
        for diagnostic in diagnostics {
            tell(diagnostic, &self.presenter);
            if diagnostic.severity == Severity::Error {
                self.exit_with(ERROR);
            }
        }
    }

    /// As JSON or as lines, whichever was asked for.
    pub fn print(&self, report: &dyn Report) -> Result<()> {
        if !self.wants_json() {
            return self.print_lines(|context| report.printed(context));
        }
        let mut value = report.json(&self.presenter);
        if self.flags.no_text {
            json::remove_text(&mut value);
        }
        if let Some(limit) = self.flags.limit {
            json::limit_lists(&mut value, limit);
        }
        Ok(writeln!(std::io::stdout(), "{}", json::text(&value))?)
    }

    pub fn print_text(&self, text: &str) -> Result<()> {
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }

    /// For an error that leaves no result.
    pub fn fail(&mut self, message: Text, code: u8) {
        if self.wants_json() {
            print_error(&self.presenter.say(&message));
        }
        tell(&Diagnostic::error(message), &self.presenter);
        self.exit_with(code);
    }

    pub fn print_lines(&self, lines: impl FnOnce(RenderContext) -> Doc) -> Result<()> {
        let printer = Printer {
            presenter: &self.presenter,
            theme: style::theme(&self.flags, false)?,
            columns: terminal_width(),
        };
        let mut out = FrameWriter::new(std::io::stdout().lock(), &printer.theme);
        printer.print(&mut out, &lines(printer.context()))?;
        Ok(out.flush()?)
    }
}

pub fn print_error(message: &str) {
    _ = writeln!(std::io::stdout(), "{}", json::text(&json::error(message)));
}

/// Writes to standard error, and leaves the exit code alone.
pub fn tell(diagnostic: &Diagnostic, presenter: &Presenter) {
    let printer = Printer { presenter, theme: Theme::default(), columns: None };
    _ = printer.print(&mut std::io::stderr().lock(), &[widgets::diagnostic(diagnostic)]);
}

fn terminal_width() -> Option<usize> {
    if !std::io::stdout().is_terminal() {
        return None;
    }
    let (columns, _) = crossterm::terminal::size().ok()?;
    (columns > 0).then_some(columns.into())
}
