//! The rows above the panes: the call's summary, notices and tabs.

use super::app::App;
use super::page::View;
use super::selection::Selection;
use crate::model::{Diagnostic, Severity};
use crate::rebuild::Request;
use crate::render::doc::{Line, Span, Tone, line, span};
use crate::render::row::{Run, TextRow, spans_of};
use crate::render::wrap::wrapped;
use crate::render::{Sheet, widgets};
use crate::reports::summary::Room;
use crate::reports::{story, summary};
use crate::text::{percent, text, tr};
use crate::tui::page::Extent;
use ratatui::layout::Rect;

const MOST_NOTICE_ROWS: usize = 3;
const WIDEST_SPARKLINE: usize = 40;

/// Only what the open page is about.
pub fn summary_lines(app: &App, is_roomy: bool, sheet: Sheet) -> Vec<Line> {
    let [identity, size, verdict] = call_lines(&app.selection, sheet);
    let turn = app.story().filter(|_| is_roomy).map(|story| {
        let mut words = story::question(story).add(Tone::Plain, " ");
        words.spans.extend(story::reply(story).into_iter().flat_map(|reply| reply.spans));
        Line { right: story::size(story).spans, ..words }.clipped()
    });
    match app.pages.current().extent() {
        Extent::Bot => Vec::new(),
        Extent::Session => vec![identity],
        Extent::Call => [identity].into_iter().chain(turn).chain([size, verdict]).collect(),
    }
}

fn call_lines(selection: &Selection, Sheet { presenter, columns }: Sheet) -> [Line; 3] {
    let inspector = &selection.shown().inspector;
    let inspection = &selection.shown().inspection;
    let request = &inspection.request;
    let width_of = |spans: &[Span]| presenter.ruler.row_width(&presenter.row(spans));
    let mut identity = summary::identity(inspector, request);
    identity.right = summary::settings(inspector, request, Room::Enough);
    if width_of(&identity.spans) + 1 + width_of(&identity.right) > columns {
        identity.right = summary::settings(inspector, request, Room::Short);
    }
    let mut size = summary::size(inspector, inspection);
    let room = columns.saturating_sub(width_of(&size.spans) + 2).min(WIDEST_SPARKLINE);
    size.right = summary::sparkline(inspector.conversation(), request.at.turn, room);
    let mut verdict = summary::verdict(inspector, inspection);
    let largest = largest_block(request);
    if width_of(&verdict.spans) + 2 + width_of(&largest) <= columns {
        verdict.right = largest;
    }
    [identity, size, verdict].map(Line::clipped)
}

fn largest_block(request: &Request) -> Vec<Span> {
    let Some(block) =
        request.blocks.iter().filter(|block| block.tokens > 0).max_by_key(|block| block.tokens)
    else {
        return Vec::new();
    };
    vec![
        span(Tone::Dim, tr!("largest: ", "最大：")),
        span(Tone::Segment(block.segment), block.full_title()),
        span(Tone::Plain, text!(" {share}", share = percent(block.tokens, request.total()))),
    ]
}

pub fn notice_rows(app: &App, sheet: Sheet) -> Vec<TextRow> {
    let of_request = &app.selection.shown().request().notices;
    let is_pressing =
        |notice: &&Diagnostic| notice.severity != Severity::Note || of_request.contains(notice);
    let mut notices: Vec<&Diagnostic> = app.notices().iter().filter(is_pressing).collect();
    if app.pages.current().extent() == Extent::Bot {
        notices.retain(|notice| !of_request.contains(notice));
    }
    let all_rows = notices.iter().flat_map(|notice| wrapped(&widgets::diagnostic(notice), sheet));
    let mut rows: Vec<TextRow> = all_rows.take(MOST_NOTICE_ROWS + 1).collect();
    if rows.len() > MOST_NOTICE_ROWS {
        rows.truncate(MOST_NOTICE_ROWS);
        let last = Line::of(spans_of(rows.pop().unwrap_or_default()));
        let more = tr!("! all {n}", "! 查看全部 {n} 条", n = notices.len());
        rows.extend(wrapped(&last.right(Tone::Key, more).clipped(), sheet));
    }
    if let Some(greeting) = app.greeting() {
        rows.extend(wrapped(&line(Tone::Note, greeting), sheet));
    }
    rows
}

/// The row at the top of `area`, and where each tab can be clicked.
pub fn tab_row(app: &App, area: Rect) -> (TextRow, Vec<(Rect, View)>) {
    let presenter = app.presenter();
    let mut row = TextRow::new();
    let mut tabs = Vec::new();
    for (number, &view) in (1usize..).zip(View::ALL) {
        let tone = if view == app.pages.view() { Tone::Link } else { Tone::Dim };
        let tab =
            presenter.row(&[span(Tone::Key, text!("{n} ", n = number)), span(tone, view.title())]);
        tabs.push((
            Rect::new(
                area.x + 1 + presenter.ruler.row_width(&row) as u16,
                area.y,
                presenter.ruler.row_width(&tab) as u16,
                1,
            ),
            view,
        ));
        row.extend(tab);
        if view == View::Scope && app.selection.has_lints() {
            row.push(Run { text: "!".into(), tone: Tone::Bad });
        }
        row.push(Run {
            text: if area.width < 100 { " " } else { "   " }.into(),
            tone: Tone::Plain,
        });
    }
    if app.selection.follows() && !app.selection.projector().workspace().is_gone {
        let words = match (area.width < 100, app.follows_bot) {
            (true, _) => text!("●"),
            (false, true) => tr!(" ● live, every chat", " ● 跟随所有会话"),
            (false, false) => tr!(" ● live", " ● 跟随"),
        };
        row.extend(presenter.row(&[span(Tone::Good, words)]));
    }
    (row, tabs)
}
