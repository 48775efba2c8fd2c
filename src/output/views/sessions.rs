use crate::model::{SessionEntry, local_time};
use crate::output::doc::{Doc, Link, Tone, line, span};
use crate::output::table::Table;
use crate::say::{Text, pick, shown, tr};
use jiff::tz::TimeZone;

pub fn sessions<'a>(
    entries: impl IntoIterator<Item = &'a SessionEntry>,
    zone: &TimeZone,
    columns: usize,
) -> Doc {
    let header = [
        tr!("name", "名称"),
        tr!("scene", "场景"),
        tr!("rows", "行数"),
        tr!("updated", "更新时间"),
        Text::default(),
        tr!("key", "键"),
    ];
    let mut table = Table::new("flrllf", header);
    let mut is_empty = true;
    for SessionEntry { info, name, scene, rows, .. } in entries {
        let status = match info.status.as_str() {
            "active" => "",
            "traced" => pick("recordings only", "仅有实录"),
            _ => pick("archived", "已归档"),
        };
        let cells = [
            span(Tone::Strong, name),
            span(Tone::Plain, shown(scene)),
            span(Tone::Plain, shown(rows)),
            span(
                Tone::Dim,
                Text::own(local_time(info.updated_at, zone).strftime("%m-%d %H:%M").to_string()),
            ),
            span(Tone::Note, status),
            // Only its id can name an epoch that is not the active one.
            span(Tone::Dim, shown(if status.is_empty() { &info.key } else { info.handle() })),
        ];
        table.row(cells, Link::Session(info.handle().into()));
        is_empty = false;
    }
    if is_empty {
        vec![line(Tone::Dim, tr!("No sessions.", "没有会话。"))]
    } else {
        table.lines(columns)
    }
}
