//! The query behind each page, and its lines.

use super::background::Question;
use super::keys;
use super::page::{Page, View};
use super::selection::Selection;
use crate::analysis::usage::options::Options;
use crate::model::Diagnostic;
use crate::project::Request;
use crate::query::{Against, Query, Report, ScopeQuery, ScopeShape, UsageQuery};
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::views::{self, summary};
use crate::render::wire::wire;
use crate::render::{Presenter, Sheet};
use crate::say::tr;

/// What pages are made from.
pub struct Material<'a> {
    pub selection: &'a Selection,
    /// With its blocks concealed.
    pub request: &'a Request,
    pub selected_block: usize,
    pub notices: &'a [Diagnostic],
    pub session_filter: &'a str,
    pub presenter: &'a Presenter,
}

/// `None` for a page that is made from the request on view.
pub fn question_of(page: &Page, selection: &Selection) -> Option<Question> {
    let (page, revision) = match page {
        Page::Help | Page::Notices | Page::Detail(..) | Page::View(View::Request | View::Wire) => {
            return None;
        }
        Page::Sessions => (Page::Sessions, selection.bot_revision()),
        Page::Day(_) | Page::View(View::Usage) => {
            (Page::View(View::Usage), selection.bot_revision())
        }
        Page::View(view) => (Page::View(*view), selection.revision()),
    };
    Some(Question { page, revision })
}

pub fn query_of(page: &Page, selection: &Selection) -> Query {
    let subject = selection.subject().clone();
    let zone = subject.inspector.what_if.zone.clone();
    match page {
        Page::Sessions => Query::Sessions { filter: None, zone },
        Page::Day(_) | Page::View(View::Usage) => {
            let options = Options::all_days(zone.unwrap_or(selection.bot().local_zone.clone()));
            Query::Usage(UsageQuery { options, progress: Box::new(|_, _| {}) })
        }
        Page::View(View::Why) => Query::Why(subject),
        Page::View(View::Timeline) => Query::Timeline(subject),
        Page::View(View::Replay) => Query::Replay(subject),
        Page::View(View::Diff) => {
            let against = selection
                .pinned()
                .map_or(Against::CallBefore, |request| Against::Pinned(Box::new(request.clone())));
            Query::Diff(subject, against)
        }
        Page::View(View::Scope) => {
            let shape = selection.compared().map_or(ScopeShape::Matrix, |other| {
                ScopeShape::SideBySide([other, selection.scene()])
            });
            Query::Scope(ScopeQuery {
                release: selection.release(),
                tokenizer: subject.inspector.tokenizer,
                shape,
            })
        }
        Page::Help | Page::Notices | Page::Detail(..) | Page::View(View::Request | View::Wire) => {
            Query::Request(subject)
        }
    }
}

pub fn report_lines(page: &Page, report: &Report, material: &Material, sheet: Sheet) -> Doc {
    if let Report::Sessions(sessions) = report {
        return views::sessions::sessions(sessions, material.session_filter, sheet);
    }
    if let (Page::Day(date), Report::Usage(answer)) = (page, report)
        && let Some(day) = answer.report.days.iter().find(|day| day.day == *date)
    {
        return views::usage::day(day, sheet);
    }
    views::report::on_screen(report, sheet)
}

/// For a page that has no question.
pub fn own_lines(page: &Page, material: &Material, sheet: Sheet) -> Doc {
    let Material { selection, request, .. } = *material;
    match page {
        Page::View(View::Wire) => views::wire::wire(
            &wire(request, selection.inspector().workspace(), sheet.presenter),
            request,
        ),
        Page::Notices => {
            let mut doc = summary::header(selection.inspector(), selection.inspection());
            doc.push(Line::default());
            doc.extend(material.notices.iter().map(views::diagnostic));
            doc
        }
        Page::Detail(id, mark) => match request.block(id) {
            Some(block) => views::detail::detail(
                request,
                selection.inspector().conversation(),
                block,
                *mark,
                sheet,
            ),
            None => vec![line(
                Tone::Dim,
                tr!("This block is no longer in the request.", "该区块已不在请求中。"),
            )],
        },
        _ => keys::help(sheet),
    }
}

/// The line where the user would want to start.
pub fn first_line(page: &Page, doc: &Doc, material: &Material) -> Option<usize> {
    doc.iter().position(|line| match (page, &line.link) {
        (Page::Detail(..), _) => false,
        (Page::View(View::Timeline), Some(Link::Call { at, .. })) => *at == material.selection.at(),
        (Page::View(View::Wire), Some(Link::Block { block, .. })) => {
            *block == material.selected_block
        }
        (_, link) => link.is_some(),
    })
}
