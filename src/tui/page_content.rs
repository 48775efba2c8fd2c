//! The query behind each page, and its lines.

use super::background::Question;
use super::keys;
use super::page::{Page, View};
use super::selection::Selection;
use crate::analysis::find::Phrase;
use crate::analysis::overview::ChatOrder;
use crate::analysis::span::Span;
use crate::analysis::usage::options::{Flags, Options};
use crate::model::Diagnostic;
use crate::query::{
    Against, FindQuery, PeriodQuery, Progress, Query, Report, ScopeQuery, ScopeShape, UsageQuery,
};
use crate::rebuild::Request;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::views::{self, summary};
use crate::render::wire::wire;
use crate::render::{Presenter, Sheet};
use crate::text::{Text, tr};

/// What pages are made from.
pub struct Material<'a> {
    pub selection: &'a Selection,
    /// With its blocks concealed.
    pub request: &'a Request,
    pub selected_block: usize,
    pub notices: &'a [Diagnostic],
    pub session_filter: &'a str,
    pub order: ChatOrder,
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
        Page::Chat(_) | Page::View(View::Overview) => {
            (Page::View(View::Overview), selection.bot_revision())
        }
        Page::Causes | Page::Budgets => (page.clone(), selection.bot_revision()),
        Page::View(_) | Page::Find(_) => (page.clone(), selection.revision()),
    };
    Some(Question { page, revision })
}

pub fn query_of(page: &Page, selection: &Selection, progress: Progress) -> Result<Query, Text> {
    let subject = selection.subject().clone();
    let zone = subject.inspector.what_if.zone.clone();
    let bot = selection.bot();
    let period = |progress: Progress| {
        let flags = Flags {
            days: Some(selection.days().to_string()),
            zone: zone.as_ref().and_then(|zone| zone.iana_name()).map(Into::into),
            ..Flags::default()
        };
        let span = Span::resolve(flags, bot.now, &bot.local_zone)?;
        Ok::<_, Text>(PeriodQuery {
            span,
            filter: None,
            order: ChatOrder::Cost,
            what_if: subject.inspector.what_if.baseline(),
            tokenizer: std::sync::Arc::default(),
            progress,
        })
    };
    Ok(match page {
        Page::Chat(_) | Page::View(View::Overview) => Query::Overview(period(progress)?),
        Page::Causes => Query::Causes(period(progress)?),
        Page::Budgets => Query::Budgets(PeriodQuery {
            span: Span::always(bot.now, bot.local_zone.clone()),
            ..period(progress)?
        }),
        Page::Find(words) => Query::Find(Box::new(FindQuery {
            phrase: Phrase::new(words)?,
            filter: None,
            subject: Some(subject),
            zone: zone.unwrap_or(bot.local_zone.clone()),
            progress,
        })),
        Page::Sessions => Query::Sessions { filter: None, zone },
        Page::Day(_) | Page::View(View::Usage) => {
            let options = Options::all_days(zone.unwrap_or(selection.bot().local_zone.clone()));
            Query::Usage(UsageQuery { options, progress, is_priced: true })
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
    })
}

pub fn report_lines(page: &Page, report: &Report, material: &Material, sheet: Sheet) -> Doc {
    if let Report::Sessions(sessions) = report {
        return views::sessions::sessions(sessions, material.session_filter, sheet);
    }
    if let (Page::Day(date), Report::Usage(answer)) = (page, report)
        && let Some(day) = answer.report.days.iter().find(|day| day.day == *date)
    {
        return views::usage::day(day, &answer.pricing, sheet);
    }
    if let Report::Overview(report) = report {
        let overview = &report.overview;
        let chat =
            overview.chats.iter().find(|chat| *page == Page::Chat(chat.entry.info.key.clone()));
        return match chat {
            Some(chat) => views::overview::chat(chat, overview, sheet).split_off(1),
            None => {
                views::overview::overview(overview, material.order, material.session_filter, sheet)
            }
        };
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
