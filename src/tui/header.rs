//! The rows above the panes: the call's summary, notices and tabs.

use super::app::App;
use super::panels::View;
use crate::model::Severity;
use crate::output::doc::{Line, Tone, line, span};
use crate::output::views::{self, summary};
use crate::output::wrap::{Row, row_width, width, wrap};
use crate::say::{Text, percent, pick, text, tr};
use ratatui::layout::Rect;

const MOST_NOTICE_ROWS: usize = 3;

pub fn header(app: &App, columns: usize, is_roomy: bool) -> Vec<Line> {
    let (inspector, inspection) = (&app.inspector, &app.inspection);
    let request = &inspection.request;
    let identity = Line {
        right: summary::settings(inspector, request),
        ..summary::identity(inspector, request)
    };
    let mut size = summary::size(inspector, inspection);
    size.right = summary::sparkline(
        inspector,
        app.at.turn,
        columns.saturating_sub(row_width(&size.spans) + 2).min(40),
    );
    let mut verdict = summary::verdict(inspector, inspection);
    if let Some(block) =
        request.blocks.iter().max_by_key(|block| block.tokens).filter(|block| block.tokens > 0)
    {
        let share = text!(" {share}", share = percent(block.tokens, request.total()));
        let largest = vec![
            span(Tone::Dim, pick("largest: ", "最大：")),
            span(Tone::Segment(block.segment), block.full_title()),
            span(Tone::Plain, share),
        ];
        verdict.right = Some(largest)
            .filter(|largest| row_width(largest) + row_width(&verdict.spans) + 2 <= columns)
            .unwrap_or_default();
    }
    [identity, size, verdict]
        .into_iter()
        .map(Line::clipped)
        .chain(is_roomy.then(|| summary::stacked_bar(request, columns)))
        .collect()
}

pub fn notice_rows(app: &App, columns: usize) -> Vec<Row> {
    let mut notices = app.notices();
    notices.retain(|notice| {
        notice.severity != Severity::Note || app.inspection.request.notices.contains(notice)
    });
    let mut rows: Vec<Row> = notices
        .iter()
        .flat_map(|notice| wrap(&views::diagnostic(notice), columns))
        .take(MOST_NOTICE_ROWS + 1)
        .collect();
    if rows.len() > MOST_NOTICE_ROWS {
        rows.truncate(MOST_NOTICE_ROWS);
        let last = Line::of(rows.pop().unwrap_or_default())
            .right(Tone::Key, tr!("! all {n}", "! 查看全部 {n} 条", n = notices.len()));
        rows.extend(wrap(&last.clipped(), columns));
    }
    rows.extend(
        app.greeting.iter().flat_map(|greeting| wrap(&line(Tone::Note, greeting), columns)),
    );
    rows
}

pub fn tab_row(app: &mut App, area: Rect) -> Row {
    let mut row = Row::new();
    for (index, view) in View::ALL.into_iter().enumerate() {
        let x = area.x + 1 + row_width(&row) as u16;
        let is_current = view == app.view;
        let has_problems = view == View::Scope && !app.lints.is_empty();
        row.extend([
            span(Tone::Key, Text::own(format!("{} ", index + 1))),
            span(if is_current { Tone::Link } else { Tone::Dim }, view.title()),
            span(Tone::Bad, if has_problems { "!" } else { "" }),
            span(Tone::Plain, if area.width < 100 { " " } else { "   " }),
        ]);
        app.tabs.push((Rect::new(x, area.y, width(view.title()) as u16 + 2, 1), view));
    }
    row.extend(app.follows.then(|| span(Tone::Good, pick(" ● live", " ● 跟随"))));
    row
}
