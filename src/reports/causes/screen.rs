//! The Why tab for a period: a row for each cause, with its fix beneath.

use super::{Cause, CausesReport, Fix, view};
use crate::advice::Edit;
use crate::render::RenderContext;
use crate::render::doc::{Line, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::share;
use crate::reports::money::estimate;
use crate::reports::overview::screen::empty;
use crate::reports::overview::view::{empty_period, headline};
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::why::screen::setting_of;
use crate::text::{Text, shown, tr};

impl OnScreen for CausesReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        let overview = &self.overview;
        if let Some(lines) = empty_period(overview) {
            return empty(lines);
        }
        let header = [
            tr!("cost", "花费"),
            tr!("share", "占比"),
            tr!("change", "变化"),
            tr!("cause", "原因"),
        ];
        let mut table =
            Table::new(&[Column::Right, Column::Right, Column::Right, Column::Flexible], header);
        let mut details = vec![Vec::new()];
        for (number, cause) in self.causes.iter().enumerate().filter(|(_, cause)| !cause.is_minor) {
            let opens = cause.worst.clone().map(|place| Box::new(Link::Place(place)));
            table.rich_row(self.cells(cause), Link::Cause { number, opens });
            let mut beneath = vec![line(Tone::Strong, &cause.finding.message)];
            beneath.extend(view::fix_of(cause, overview, context));
            beneath.extend(setting_of(self.fix(number), &self.files.config, context));
            beneath.push(view::reach_of(cause, overview));
            details.push(beneath);
        }
        let mut lines = Vec::new();
        if details.len() > 1 {
            lines.extend(
                table
                    .lines(context)
                    .into_iter()
                    .zip(details)
                    .map(|(row, beneath)| Line { beneath, ..row }),
            );
        }
        lines.extend(view::minor_causes(self).map(|words| line(Tone::Dim, words)));
        lines.extend(view::what_if_note(self));
        lines.extend(view::notes(self, context));
        Shown { summary: headline(overview).swap_remove(0), lines }
    }

    fn fix(&self, number: usize) -> Option<&Edit> {
        self.causes.get(number).filter(|cause| cause.is_open())?.edit.as_ref()
    }
}

impl CausesReport {
    fn cells(&self, cause: &Cause) -> [Vec<crate::render::doc::Span>; 4] {
        let overview = &self.overview;
        let whole = overview.size(&overview.used.current);
        let (size, part) = match cause.current.cost.amount() {
            Some(cost) => (estimate(cause.current.cost, &overview.pricing), cost),
            None => (
                tr!("{n} tokens", "{n} tokens", n = cause.current.tokens),
                cause.current.tokens as f64,
            ),
        };
        let is_comparable =
            cause.current.cost.amount().is_some() == overview.used.current.cost.amount().is_some();
        let change = view::change_of(cause, self);
        let title = match cause.fix {
            Fix::AlreadyMade => {
                vec![span(Tone::Good, "✓ "), span(Tone::Dim, &cause.finding.message)]
            }
            _ => vec![span(Tone::Strong, shown(&cause.finding.message))],
        };
        let part = if is_comparable {
            share(part / whole.max(f64::MIN_POSITIVE))
        } else {
            Text::default()
        };
        [vec![span(Tone::Plain, size)], vec![span(Tone::Dim, part)], Vec::from_iter(change), title]
    }
}
