//! Which page is open, and its lines.

use super::answers::Answers;
use super::page::{Page, Tab};
use super::pager::{Pager, PagerContent};
use super::selection::Selection;
use super::topics::Inquiry;
use crate::model::Diagnostic;
use crate::rebuild::Request;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::{Presenter, RenderContext, widgets};
use crate::reports::screen::{Focus, Shown};
use crate::reports::show::wire::wire;
use crate::reports::show::{detail, wire_view};
use crate::reports::summary;
use crate::text::tr;
use ratatui::layout::Rect;
use std::collections::HashMap;

/// What pages are made from.
pub struct PageInputs<'a> {
    pub selection: &'a Selection,
    pub answers: &'a Answers,
    /// With its blocks concealed.
    pub request: &'a Request,
    pub selected_block: usize,
    pub notices: &'a [Diagnostic],
    pub focus: Focus,
    pub presenter: &'a Presenter,
}

/// What a page's lines were made of.
#[derive(PartialEq)]
struct MadeOf {
    /// The numbers of the questions that had been answered.
    answers: Vec<u64>,
    columns: u16,
    focus: Focus,
}

#[derive(Default)]
struct Panel {
    pager: Pager,
    summary: Line,
    made_of: Option<MadeOf>,
    /// The id of the turn that was selected when the cursor was placed.
    placed_for: Option<String>,
}

pub struct Pages {
    current: Page,
    tab: Tab,
    panels: HashMap<Page, Panel>,
    /// Where the cursor goes once the open page has its lines.
    landing: Option<Link>,
    /// The open page's first answer has not come.
    is_waiting: bool,
    /// Where a page has its lines, or would have.
    area: Rect,
}

impl Pages {
    pub fn new() -> Self {
        Self {
            current: Page::Request,
            tab: Tab::Request,
            panels: HashMap::new(),
            landing: None,
            is_waiting: false,
            area: Rect::default(),
        }
    }

    pub fn current(&self) -> &Page {
        &self.current
    }

    pub fn tab(&self) -> Tab {
        self.tab
    }

    pub fn is_on_request(&self) -> bool {
        self.current == Page::Request
    }

    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// A tab's first page keeps its place; any other starts afresh, unless `landing` says where.
    pub fn show(&mut self, page: Page, landing: Option<Link>) {
        self.panels.retain(|kept, _| {
            *kept == Page::WhyPeriod || kept.tab().is_some_and(|tab| tab.first_page() == *kept)
        });
        self.tab = page.tab().unwrap_or(self.tab);
        self.current = page;
        self.landing = landing;
    }

    pub fn land_on(&mut self, link: Link) {
        self.landing = Some(link);
    }

    pub fn set_area(&mut self, area: Rect) {
        self.area = area;
    }

    pub fn pager(&mut self) -> &mut Pager {
        &mut self.panels.entry(self.current.clone()).or_default().pager
    }

    fn panel(&self) -> Option<&Panel> {
        self.panels.get(&self.current).filter(|_| !self.is_waiting)
    }

    pub fn summary(&self) -> Line {
        self.panel().map(|panel| panel.summary.clone()).unwrap_or_default()
    }

    pub fn selected_line(&self) -> Option<&Line> {
        self.panel()?.pager.selected_line()
    }

    /// For a change in the request on view, or in how things are shown. The answers still hold.
    pub fn forget_lines(&mut self) {
        for panel in self.panels.values_mut() {
            panel.made_of = None;
        }
    }

    /// Brings the open page up to date with the answers so far.
    pub fn update(&mut self, inputs: &PageInputs) {
        let topics = Inquiry::all_of(&self.current);
        let answers = Vec::from_iter(
            topics.iter().map_while(|topic| inputs.answers.get(topic, inputs.selection)),
        );
        self.is_waiting = answers.is_empty() && !topics.is_empty();
        if self.is_waiting || self.is_on_request() {
            return;
        }
        let made_of = MadeOf {
            answers: answers.iter().map(|(number, _)| *number).collect(),
            columns: self.area.width,
            focus: inputs.focus.clone(),
        };
        let panel = self.panels.entry(self.current.clone()).or_default();
        panel.pager.set_area(self.area);
        if panel.made_of.as_ref() != Some(&made_of) {
            if panel.made_of.as_ref().is_some_and(|old| old.focus.filter != made_of.focus.filter) {
                panel.placed_for = None;
            }
            panel.made_of = Some(made_of);
            let context =
                RenderContext { presenter: inputs.presenter, columns: self.area.width.into() };
            let mut parts = answers.iter().map(|(_, outcome)| match outcome {
                Ok(answer) => answer.on_screen(&inputs.focus, context),
                Err(message) => Shown {
                    lines: vec![line(Tone::Bad, message), Line::default()],
                    ..Shown::default()
                },
            });
            let mut shown =
                parts.next().unwrap_or_else(|| of_request(&self.current, inputs, context));
            shown.lines.extend(parts.flat_map(|part| part.lines));
            if answers.len() < topics.len() {
                shown.lines.push(line(
                    Tone::Dim,
                    tr!(
                        "replaying every chat under other budgets…",
                        "正在其他预算下重放所有聊天……"
                    ),
                ));
            }
            for answer in answers.iter().filter_map(|(_, outcome)| outcome.as_ref().ok()) {
                shown.lines.extend(answer.small_print());
            }
            panel.fill(&self.current, shown, inputs);
        }
        if let Some(link) = self.landing.take() {
            panel.land_on(&link);
        }
    }
}

impl Panel {
    fn fill(&mut self, page: &Page, Shown { summary, lines }: Shown, inputs: &PageInputs) {
        let turn = inputs.selection.turn_id();
        let is_in_turn =
            matches!(self.pager.link(), Some(Link::Message { place, .. }) if place.turn_id == turn);
        let keeps_place = match (&self.placed_for, page) {
            (None, _) => false,
            (Some(placed_for), Page::Chat | Page::WhyTurn | Page::Calls) => {
                placed_for == turn || is_in_turn
            }
            (Some(_), _) => true,
        };
        let start = first_line(page, &lines, inputs).filter(|_| !keeps_place);
        self.placed_for = Some(turn.into());
        self.summary = summary;
        let content =
            if *page == Page::Wire { PagerContent::Json(lines) } else { PagerContent::Doc(lines) };
        self.pager.replace_content(content, inputs.presenter);
        match start {
            Some(line) if matches!(page, Page::Chat | Page::Wire) => {
                self.pager.jump_to(line, self.pager.height() / 3)
            }
            Some(line) => self.pager.jump_to(line, self.pager.height() - 2),
            None if !keeps_place && *page == Page::Chat => self.pager.go_to_end(),
            None => {}
        }
    }

    fn land_on(&mut self, link: &Link) {
        if self.pager.link().as_ref() != Some(link)
            && let Some(line) = self.pager.line_of(link)
        {
            self.pager.jump_to(line, self.pager.height() / 2);
        }
    }
}

/// For a page that has no question.
fn of_request(page: &Page, inputs: &PageInputs, context: RenderContext) -> Shown {
    let PageInputs { selection, request, .. } = *inputs;
    match page {
        Page::Wire => Shown::headed(wire_view::wire(
            &wire(request, selection.rebuilder().workspace(), context.presenter),
            request,
        )),
        Page::Detail(id, mark) => Shown::headed(match request.block(id) {
            Some(block) => detail::detail(request, selection.conversation(), block, *mark, context),
            None => vec![line(
                Tone::Dim,
                tr!("This block is no longer in the request.", "该区块已不在请求中。"),
            )],
        }),
        _ => {
            let mut doc =
                summary::header(&selection.shown().inspector, &selection.shown().inspection);
            doc.push(Line::default());
            doc.extend(inputs.notices.iter().map(widgets::diagnostic));
            Shown::headed(doc)
        }
    }
}

/// The line where the user would want to start.
fn first_line(page: &Page, doc: &Doc, inputs: &PageInputs) -> Option<usize> {
    doc.iter().position(|line| match (page, &line.link) {
        (Page::Detail(..) | Page::Plan | Page::Diff, _) => true,
        (Page::Chat, Some(Link::Message { place, .. })) => {
            place.turn_id == inputs.selection.turn_id()
        }
        (Page::Wire, Some(Link::Block { block, .. })) => *block == inputs.selected_block,
        (Page::Chat | Page::Wire, _) => false,
        (_, link) => link.is_some(),
    })
}
