//! The views other than the request, and the pages that open over them.

use super::app::App;
use super::background::Event;
use super::keys;
use super::pager::{Content, Pager};
use crate::analysis::Inspector;
use crate::analysis::diff::compare;
use crate::analysis::matrix::matrix;
use crate::analysis::timeline::MOST_CALLS;
use crate::analysis::usage::options::{Flags, Options};
use crate::analysis::usage::report;
use crate::model::Scene;
use crate::output::doc::{Doc, Line, Link, Tone, line};
use crate::output::views::{self, summary};
use crate::output::wire::wire;
use crate::say::{Text, pick, tr};
use crate::zhin::release::RuleSet;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Request,
    Why,
    Timeline,
    Diff,
    Scope,
    Replay,
    Wire,
    Usage,
}

impl View {
    pub const ALL: [Self; 8] = [
        Self::Request,
        Self::Why,
        Self::Timeline,
        Self::Diff,
        Self::Scope,
        Self::Replay,
        Self::Wire,
        Self::Usage,
    ];

    pub fn title(self) -> &'static str {
        let english = ["request", "why", "timeline", "diff", "scope", "replay", "wire", "usage"];
        pick(
            english[self as usize],
            ["请求", "原因", "时间线", "对比", "作用域", "重放", "请求体", "用量"][self as usize],
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Page {
    View(View),
    Help,
    Sessions,
    Notices,
    /// A block by id, and one of its marks.
    Detail(String, Option<usize>),
    Day(String),
}

impl Page {
    pub fn title(&self) -> &'static str {
        match self {
            Self::View(view) => view.title(),
            Self::Help => pick("keys: Enter runs the selected one", "按键：按 Enter 执行所选命令"),
            Self::Sessions => pick("sessions", "会话"),
            Self::Notices => pick("warnings and assumptions", "警告与假定"),
            Self::Detail(..) => pick("detail", "详情"),
            Self::Day(_) => pick("one day", "单日用量"),
        }
    }
}

#[derive(Default)]
pub struct Panel {
    pub pager: Pager,
    /// The app's revision and the width that the lines were last asked for.
    asked: Option<(u64, usize)>,
    /// The number of the request whose answer has not come yet.
    pub awaited: Option<u64>,
    /// The cursor has been put where the user would want to start.
    pub is_placed: bool,
    /// Stays on the frame however far the lines scroll.
    pub footer: Line,
}

type Job = Box<dyn FnOnce() -> Doc + Send>;

impl App {
    /// Asks for the page's lines if they are out of date. Slow ones come back as an event.
    pub fn update_panel(&mut self, page: &Page) {
        let panel = self.panels.entry(page.clone()).or_default();
        panel.pager.set_area(self.page_area);
        let columns = usize::from(self.page_area.width);
        let wanted = Some((self.revision, columns));
        if std::mem::replace(&mut panel.asked, wanted) == wanted {
            return;
        }
        self.requests += 1;
        let (page, number) = (page.clone(), self.requests);
        panel.awaited = Some(number);
        // The worker drops a waiting job when a newer one comes, so that page must ask again.
        for (_, panel) in self
            .panels
            .iter_mut()
            .filter(|(other, panel)| **other != page && panel.awaited.is_some())
        {
            panel.asked = None;
        }
        match self.slow_lines(&page, columns) {
            Some(job) => self.background.compute(move || Event::Computed(page, number, job())),
            None => self.fill_panel(&page, number, self.quick_lines(&page, columns)),
        }
    }

    pub fn fill_panel(&mut self, page: &Page, number: u64, doc: Doc) {
        let (at, selected) = (self.at, self.pane.selection().start);
        let Some(panel) = self.panels.get_mut(page) else { return };
        panel.awaited.take_if(|awaited| *awaited == number);
        let is_start = |line: &Line| match (page, &line.link) {
            (Page::View(View::Timeline), Some(Link::Call { at: other, .. })) => *other == at,
            (Page::View(View::Wire), Some(Link::Block { block, .. })) => *block == selected,
            (_, link) => link.is_some(),
        };
        let start = doc.iter().position(is_start).filter(|_| !panel.is_placed);
        panel.pager.set_content(if *page == Page::View(View::Wire) {
            let verdict = doc.first().cloned().unwrap_or_default();
            panel.footer = verdict.add(Tone::Dim, pick(" · g: details", " · g：详情"));
            Content::Json(doc)
        } else {
            Content::Doc(doc)
        });
        if let Some(line) = start.filter(|_| !matches!(page, Page::Detail(..))) {
            panel.pager.jump_to(line, isize::from(panel.pager.area.height as i16) * 2 / 3);
            panel.is_placed = true;
        }
    }

    fn slow_lines(&self, page: &Page, columns: usize) -> Option<Job> {
        let (inspector, at) = (self.inspector.clone(), self.at);
        let folder = self.background.trace_folder.clone();
        Some(match page.clone() {
            Page::View(View::Why) => Box::new(move || {
                let why = inspector.why(at.turn);
                views::findings::why(&inspector, &why, &inspector.ledger(why.largest.at), columns)
            }),
            Page::View(View::Timeline) => Box::new(move || {
                views::timeline::timeline(
                    &inspector,
                    &inspector.timeline(at.turn, MOST_CALLS),
                    at,
                    columns,
                )
            }),
            Page::View(View::Diff) => {
                let pinned = self.pinned.clone();
                Box::new(move || {
                    let before = pinned.or_else(|| inspector.previous_request(at));
                    views::diff::diff(
                        &inspector,
                        &compare(before, inspector.request(at), &inspector.tokenizer),
                    )
                })
            }
            Page::View(View::Replay) => {
                Box::new(move || views::replay::replay(&inspector.replay(), columns))
            }
            Page::View(View::Scope) => {
                let (compared, lints) =
                    (self.compared.map(|other| [other, self.scene()]), self.lints.clone());
                let release = self.inspection.request.release;
                Box::new(move || {
                    [
                        views::scope::release_lines(release).split_off(1),
                        scope_lines(&inspector, release.rules, compared, &lints, columns),
                    ]
                    .concat()
                })
            }
            Page::View(View::Usage) => {
                Box::new(move || usage_lines(&folder, &inspector, None, columns))
            }
            Page::Day(day) => {
                Box::new(move || usage_lines(&folder, &inspector, Some(&day), columns))
            }
            _ => return None,
        })
    }

    fn quick_lines(&self, page: &Page, columns: usize) -> Doc {
        let request = &self.pane.request;
        match page {
            Page::View(_) => views::wire::wire(
                &wire(&self.inspection.request, self.inspector.projector.workspace()),
                request,
            ),
            Page::Sessions => match &self.sessions {
                Some(entries) => {
                    let filter =
                        self.prompt.as_ref().map(|prompt| prompt.text()).unwrap_or_default();
                    views::sessions::sessions(
                        entries.iter().filter(|entry| entry.matches(filter.trim())),
                        &self.inspector.projector.snapshot.local_zone,
                        columns,
                    )
                }
                None => vec![line(Tone::Dim, "…")],
            },
            Page::Notices => {
                let header = summary::header(&self.inspector, &self.inspection);
                header
                    .into_iter()
                    .chain([Line::default()])
                    .chain(self.notices().iter().map(views::diagnostic))
                    .collect()
            }
            Page::Detail(id, mark) => match request.blocks.iter().find(|block| block.id == *id) {
                Some(block) => views::detail::detail(
                    request,
                    self.inspector.conversation(),
                    block,
                    *mark,
                    columns,
                ),
                None => vec![line(
                    Tone::Dim,
                    tr!("This block is no longer in the request.", "该区块已不在请求中。"),
                )],
            },
            _ => keys::help(columns),
        }
    }
}

fn scope_lines(
    inspector: &Inspector,
    rules: &RuleSet,
    compared: Option<[Scene; 2]>,
    lints: &[crate::analysis::Finding],
    columns: usize,
) -> Doc {
    let workspace = inspector.projector.workspace();
    let matrix = matrix(&workspace.bootstrap, workspace, &rules.prompt, &inspector.tokenizer);
    match compared {
        Some(scenes) => views::scope::compare(&matrix, scenes, columns),
        None => [
            views::scope::matrix(&matrix, lints, &inspector.tokenizer, columns),
            vec![Line::default()],
            views::findings::check(lints),
        ]
        .concat(),
    }
}

/// Every day that the traces hold, or one of them.
fn usage_lines(folder: &Path, inspector: &Inspector, day: Option<&str>, columns: usize) -> Doc {
    let flags = Flags { since: Some("1970-01-02".into()), ..Flags::default() };
    let lines = |options: Options| {
        let mut scan = crate::source::usage::scan(folder, options.period, &|_, _| {});
        scan.add_captured(&inspector.projector.snapshot.recorded);
        let report = report(&scan, &options);
        match report.days.iter().find(|other| Some(other.day.as_str()) == day) {
            Some(day) => views::usage::day(day, columns),
            None => views::usage::overview(&report, columns),
        }
    };
    Options::resolve(&flags, 0, &jiff::tz::TimeZone::system())
        .map_or_else(|error: Text| vec![line(Tone::Bad, error)], lines)
}
