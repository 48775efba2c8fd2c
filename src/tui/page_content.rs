//! The query behind each page, and its lines.

use super::background::Asked;
use super::keys;
use super::page::{Page, View};
use super::selection::Selection;
use crate::measure::{PeriodChoice, Work};
use crate::model::Diagnostic;
use crate::rebuild::Request;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::{Presenter, Sheet, widgets};
use crate::reports::budgets::Budgets;
use crate::reports::causes::Causes;
use crate::reports::diff::{Against, Compare};
use crate::reports::find::Find;
use crate::reports::overview::Overview;
use crate::reports::replay::Replay;
use crate::reports::scope::Scope;
use crate::reports::sessions::Sessions;
use crate::reports::show::wire::wire;
use crate::reports::show::{Show, detail, wire_view};
use crate::reports::timeline::Timeline;
use crate::reports::usage::{Options, Usage};
use crate::reports::why::Why;
use crate::reports::{
    Focus, Question, Report, summary, {self},
};
use crate::text::tr;

/// What pages are made from.
pub struct PageInputs<'a> {
    pub selection: &'a Selection,
    /// With its blocks concealed.
    pub request: &'a Request,
    pub selected_block: usize,
    pub notices: &'a [Diagnostic],
    pub focus: Focus,
    pub presenter: &'a Presenter,
}

/// `None` for a page that is made from the request on view.
pub fn question_of(page: &Page, selection: &Selection) -> Option<Asked> {
    let (page, revision) = match page {
        Page::Help | Page::Notices | Page::Detail(..) | Page::View(View::Request | View::Wire) => {
            return None;
        }
        Page::Sessions => (Page::Sessions, selection.bot_revision()),
        Page::Day(_) | Page::View(View::Usage) => {
            (Page::View(View::Usage), selection.bot_revision())
        }
        Page::Chat(_) | Page::View(View::Overview) => {
            (Page::View(View::Overview), selection.bot_revision())
        }
        Page::Causes | Page::Budgets | Page::View(_) | Page::Find(_) => {
            (page.clone(), selection.revision())
        }
    };
    Some(Asked { page, revision })
}

/// Any question, ready to be asked on another thread.
pub type AnyQuestion = Box<dyn FnOnce(&Work) -> anyhow::Result<Box<dyn Report>> + Send>;

fn any(question: impl Question) -> AnyQuestion {
    Box::new(move |work| Ok(Box::new(reports::ask(&question, work)?)))
}

/// The same question that the page's command asks.
pub fn query_of(page: &Page, selection: &Selection) -> AnyQuestion {
    let subject = selection.subject().clone();
    let period = PeriodChoice::days(selection.days());
    match page {
        Page::Chat(_) | Page::View(View::Overview) => {
            any(Overview { period, ..Overview::default() })
        }
        Page::Causes => any(Causes { period, filter: None }),
        Page::Budgets => any(Budgets { period: None, filter: None }),
        Page::Find(typed) => any(Find {
            words: typed.split_whitespace().map(Into::into).collect(),
            filter: None,
            subject: Some(subject),
        }),
        Page::Sessions => any(Sessions { filter: None }),
        Page::Day(_) | Page::View(View::Usage) => {
            let zone =
                selection.scenario().what_if.zone.as_ref().unwrap_or(&selection.bot().local_zone);
            any(Usage { options: Options::all_days(zone.clone()), is_priced: true })
        }
        Page::View(View::Why) => any(Why(subject)),
        Page::View(View::Timeline) => any(Timeline(subject)),
        Page::View(View::Replay) => any(Replay(subject)),
        Page::View(View::Diff) => {
            let against = selection
                .pinned()
                .map_or(Against::CallBefore, |request| Against::Pinned(Box::new(request.clone())));
            any(Compare { subject, against })
        }
        Page::View(View::Scope) => any(selection
            .compared()
            .map_or(Scope::Matrix, |other| Scope::SideBySide([other, selection.scene()]))),
        Page::Help | Page::Notices | Page::Detail(..) | Page::View(View::Request | View::Wire) => {
            any(Show { subject, is_annotated: true })
        }
    }
}

/// For a page that has no question.
pub fn own_lines(page: &Page, material: &PageInputs, sheet: Sheet) -> Doc {
    let PageInputs { selection, request, .. } = *material;
    match page {
        Page::View(View::Wire) => wire_view::wire(
            &wire(request, selection.projector().workspace(), sheet.presenter),
            request,
        ),
        Page::Notices => {
            let mut doc =
                summary::header(&selection.shown().inspector, &selection.shown().inspection);
            doc.push(Line::default());
            doc.extend(material.notices.iter().map(widgets::diagnostic));
            doc
        }
        Page::Detail(id, mark) => match request.block(id) {
            Some(block) => detail::detail(request, selection.conversation(), block, *mark, sheet),
            None => vec![line(
                Tone::Dim,
                tr!("This block is no longer in the request.", "该区块已不在请求中。"),
            )],
        },
        _ => keys::help(sheet),
    }
}

/// The line where the user would want to start.
pub fn first_line(page: &Page, doc: &Doc, material: &PageInputs) -> Option<usize> {
    doc.iter().position(|line| match (page, &line.link) {
        (Page::Detail(..), _) => false,
        (Page::View(View::Timeline), Some(Link::Call { at, .. })) => *at == material.selection.at(),
        (Page::View(View::Wire), Some(Link::Block { block, .. })) => {
            *block == material.selected_block
        }
        (_, link) => link.is_some(),
    })
}
