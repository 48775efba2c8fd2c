//! The rows above the footer, which are there only when something is not as usual.

use super::app::App;
use super::page::{Extent, Page};
use crate::model::{Diagnostic, Severity};
use crate::render::doc::{Line, Tone, line};
use crate::render::row::{TextRow, spans_of};
use crate::render::wrap::wrapped;
use crate::render::{RenderContext, widgets};
use crate::reports::summary;
use crate::text::tr;

const MOST_ROWS: usize = 3;

pub fn rows(app: &App, context: RenderContext) -> Vec<TextRow> {
    if *app.pages.current() == Page::Notices || app.menu.is_some() {
        return Vec::new();
    }
    let shown = app.selection.shown();
    let is_about_call = app.pages.current().extent() == Extent::Call;
    let is_pressing = |notice: &&Diagnostic| {
        if shown.request().notices.contains(notice) {
            is_about_call
        } else {
            notice.severity != Severity::Note
        }
    };
    let mut lines = Vec::new();
    if is_about_call
        && app.selection.tried().is_empty()
        && summary::is_unusual(&shown.inspector, &shown.inspection)
    {
        lines.push(summary::verdict(&shown.inspector, &shown.inspection));
    }
    lines.extend(app.notices().iter().filter(is_pressing).map(widgets::diagnostic));
    let mut rows: Vec<TextRow> =
        lines.iter().flat_map(|line| wrapped(line, context)).take(MOST_ROWS + 1).collect();
    if rows.len() > MOST_ROWS {
        rows.truncate(MOST_ROWS);
        let last = Line::of(spans_of(rows.pop().unwrap_or_default()));
        rows.extend(wrapped(
            &last.right(Tone::Key, tr!("! shows all", "! 查看全部")).clipped(),
            context,
        ));
    }
    rows.extend(
        app.greeting.iter().flat_map(|greeting| wrapped(&line(Tone::Note, greeting), context)),
    );
    rows
}
