//! The Costs tab: what changed, then chats, days and models.

use super::{OverviewReport, view};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::reports::money::cache_share;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::text::{Text, shown, tr};

impl OnScreen for OverviewReport {
    fn on_screen(&self, focus: &Focus, context: RenderContext) -> Shown {
        if let Some(lines) = view::empty_period(self) {
            return empty(lines);
        }
        let opened =
            self.chats.iter().find(|chat| Some(&chat.entry.info.key) == focus.opened.as_ref());
        if let Some(chat) = opened {
            return Shown::headed(view::chat(chat, self, context).split_off(1));
        }
        let mut doc = view::changes_and_chats(self, focus.order, &focus.filter, context);
        let causes =
            line(Tone::Link, tr!("What to change first ›", "先改什么 ›")).link(Link::Causes);
        doc.extend([Line::default(), causes, Line::default()]);
        doc.extend(days(self, context));
        doc.push(Line::default());
        doc.extend(view::models_and_notes(self, context));
        Shown::headed(doc)
    }
}

/// With the key that a command's hint lacks.
pub fn empty(lines: Doc) -> Shown {
    let mut shown = Shown::headed(lines);
    shown.lines.truncate(1);
    shown.lines.push(line(
        Tone::Plain,
        tr!("Here, D takes a longer period.", "在这里按 D 可换用更长的时间段。"),
    ));
    shown
}

fn days(overview: &OverviewReport, context: RenderContext) -> Doc {
    let header = [
        tr!("day", "日期"),
        tr!("cost", "花费"),
        tr!("turns", "轮次"),
        tr!("calls", "调用"),
        tr!("input", "输入"),
        tr!("cached", "缓存"),
    ];
    let mut columns = [Column::Right; 6];
    columns[0] = Column::Left;
    let mut table = Table::new(&columns, header);
    for (day, used) in overview.days.iter().rev().filter(|(_, used)| used.current.calls > 0) {
        let tally = &used.current;
        let cells = [
            span(Tone::Strong, Text::own(day.to_string())),
            span(Tone::Plain, overview.pricing.currency.spell(tally.cost)),
            span(Tone::Plain, shown(tally.turns)),
            span(Tone::Plain, shown(tally.calls)),
            span(Tone::Plain, shown(tally.input)),
            span(Tone::Dim, cache_share(tally)),
        ];
        table.row(cells, Link::Day(day.to_string()));
    }
    table.lines(context)
}
