//! The list of sessions.

use super::SessionsReport;
use crate::model::{SessionEntry, SessionStatus, short_key};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{clock_time, zone_note};
use crate::text::{Text, shown, tr};

/// Only those that match `filter`, which the TUI changes with every key.
pub fn sessions(report: &SessionsReport, filter: &str, context: RenderContext) -> Doc {
    let entries: Vec<&SessionEntry> =
        report.entries.iter().filter(|entry| entry.fit(filter).is_some()).collect();
    if entries.is_empty() {
        return vec![line(Tone::Dim, tr!("No sessions.", "没有会话。"))];
    }
    let header = [
        tr!("name", "名称"),
        tr!("scene", "场景"),
        tr!("rows", "记录数"),
        tr!("updated", "更新时间"),
        Text::default(),
        tr!("key", "键"),
    ];
    let mut table = Table::new(
        &[
            Column::Flexible,
            Column::Left,
            Column::Right,
            Column::Left,
            Column::Left,
            Column::Flexible,
        ],
        header,
    );
    for SessionEntry { info, name, scene, rows, .. } in entries {
        // Only its id can name an epoch that is not the active one.
        let (status, handle) = match info.status {
            SessionStatus::Active => (Text::default(), info.key.as_str()),
            SessionStatus::Unstored => (tr!("recordings only", "仅有实录"), info.handle()),
            SessionStatus::Archived | SessionStatus::Other(_) => {
                (tr!("archived", "已归档"), info.handle())
            }
        };
        let cells = [
            span(Tone::Strong, name),
            span(Tone::Plain, shown(scene)),
            span(Tone::Plain, shown(rows)),
            span(Tone::Dim, clock_time(info.updated_at, &report.zone)),
            span(Tone::Note, status),
            span(Tone::Dim, shown(short_key(handle))),
        ];
        table.row(cells, Link::Session(info.handle().into()));
    }
    let mut doc = table.lines(context);
    doc.push(line(Tone::Dim, zone_note(&report.zone)));
    doc
}
