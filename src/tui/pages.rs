//! Which page is open, and the answers that pages are waiting for or showing.

use super::background::{Answer, Asked, Background, Event, Job};
use super::page::{Page, View};
use super::page_content::{PageInputs, first_line, own_lines, query_of, question_of};
use super::pager::{Content, Pager};
use super::selection::Selection;
use crate::measure::{Cache, Work};
use crate::rebuild::CallRef;
use crate::render::Sheet;
use crate::render::doc::{Doc, Line, Tone, line};
use crate::reports::{Focus, message_of};
use crate::text::tr;
use ratatui::layout::Rect;
use std::collections::HashMap;
use std::sync::Arc;

/// What a page's lines were made for.
#[derive(PartialEq)]
struct Basis {
    revision: u64,
    columns: u16,
    focus: Focus,
}

#[derive(Default)]
struct Panel {
    pager: Pager,
    basis: Option<Basis>,
    /// The call that was on view when the cursor was put at its start.
    placed_at: Option<CallRef>,
    /// Stays on the frame however far the lines scroll.
    caption: Option<Line>,
}

/// At most one query runs, and an answer is used only while its question is the current one.
pub struct Pages {
    view: View,
    overlay: Option<Page>,
    /// The pages that Enter came down through, each with the view under it.
    trail: Vec<(View, Option<Page>)>,
    /// The view to show when the turn that was asked for has been read.
    arrival: Option<View>,
    /// Of the running query, in percent.
    progress: Option<u64>,
    panels: HashMap<Page, Panel>,
    answers: HashMap<Page, Box<Answer>>,
    running: Option<(Asked, Job)>,
    /// The open page's lines are out of date, or not there yet.
    is_working: bool,
    /// Where a page has its lines, or would have.
    area: Rect,
    tabs: Vec<(Rect, View)>,
    cache: Arc<Cache>,
    background: Background,
}

impl Pages {
    pub fn new(background: Background) -> Self {
        Self {
            view: View::Request,
            overlay: None,
            trail: Vec::new(),
            arrival: None,
            progress: None,
            panels: HashMap::new(),
            answers: HashMap::new(),
            running: None,
            is_working: false,
            area: Rect::default(),
            tabs: Vec::new(),
            cache: Arc::default(),
            background,
        }
    }

    pub fn view(&self) -> View {
        self.view
    }

    pub fn current(&self) -> Page {
        self.overlay.clone().unwrap_or(Page::View(self.view))
    }

    pub fn is_on_request(&self) -> bool {
        self.current() == Page::View(View::Request)
    }

    pub fn has_overlay(&self) -> bool {
        self.overlay.is_some()
    }

    pub fn is_working(&self) -> bool {
        self.is_working
    }

    pub fn show(&mut self, view: View) {
        self.view = view;
        self.overlay = None;
        // It opens at the block that is selected now.
        if view == View::Wire {
            self.panels.remove(&Page::View(view));
        }
    }

    pub fn open(&mut self, page: Page) {
        self.panels.retain(|page, _| {
            matches!(page, Page::View(_))
                || self.trail.iter().any(|(_, passed)| passed.as_ref() == Some(page))
        });
        self.answers.retain(|page, _| !matches!(page, Page::Find(_)));
        self.overlay = Some(page);
    }

    /// Remembers the open page, so that Esc comes back to it.
    pub fn descend(&mut self) {
        self.trail.push((self.view, self.overlay.clone()));
    }

    /// False if there is no way back.
    pub fn ascend(&mut self) -> bool {
        let Some(place) = self.trail.pop() else { return false };
        (self.view, self.overlay) = place;
        true
    }

    pub fn has_trail(&self) -> bool {
        !self.trail.is_empty()
    }

    pub fn forget_trail(&mut self) {
        self.trail.clear();
    }

    pub fn expect(&mut self, view: View) {
        self.arrival = Some(view);
    }

    pub fn arrive(&mut self) {
        if let Some(view) = self.arrival.take() {
            self.panels.remove(&Page::View(view));
            self.show(view);
        }
    }

    pub fn progress(&self) -> Option<u64> {
        self.progress
    }

    pub fn note_progress(&mut self, question: &Asked, percent: u64) {
        if self.running.as_ref().is_some_and(|(running, _)| running == question) {
            self.progress = Some(percent);
        }
    }

    pub fn close_overlay(&mut self) {
        self.overlay = None;
    }

    pub fn set_places(&mut self, area: Rect, tabs: Vec<(Rect, View)>) {
        self.area = area;
        self.tabs = tabs;
    }

    pub fn tab_at(&self, position: ratatui::layout::Position) -> Option<View> {
        self.tabs.iter().find(|(area, _)| area.contains(position)).map(|&(_, view)| view)
    }

    pub fn pager(&mut self) -> &mut Pager {
        &mut self.panels.entry(self.current()).or_default().pager
    }

    pub fn caption(&self) -> Option<Line> {
        self.panels.get(&self.current())?.caption.clone()
    }

    /// For a change in how things are shown. The answers still hold.
    pub fn forget_lines(&mut self) {
        for panel in self.panels.values_mut() {
            panel.basis = None;
        }
    }

    pub fn accept(&mut self, answer: Box<Answer>) {
        if self.running.take_if(|(question, _)| *question == answer.question).is_some() {
            self.answers.insert(answer.question.page.clone(), answer);
        }
    }

    /// Brings the open page up to date, or starts the query that will.
    pub fn update(&mut self, material: &PageInputs) {
        let selection = material.selection;
        self.running.take_if(|(question, _)| {
            question_of(&question.page, selection).as_ref() != Some(question)
        });
        self.is_working = false;
        if self.is_on_request() {
            return;
        }
        let page = self.current();
        let question = question_of(&page, selection);
        if let Some(question) = &question
            && self.answers.get(&question.page).is_none_or(|answer| answer.question != *question)
        {
            self.is_working = true;
            return self.ask(question, selection);
        }
        let basis = Basis {
            revision: selection.revision(),
            columns: self.area.width,
            focus: material.focus.clone(),
        };
        let panel = self.panels.entry(page.clone()).or_default();
        panel.pager.set_area(self.area);
        if panel.basis.as_ref() == Some(&basis) {
            return;
        }
        if panel.basis.as_ref().is_some_and(|old| old.focus.filter != basis.focus.filter) {
            panel.placed_at = None;
        }
        panel.basis = Some(basis);
        let sheet = Sheet { presenter: material.presenter, columns: self.area.width.into() };
        let doc = match question.map(|question| &self.answers[&question.page].report) {
            Some(Ok(report)) => report.on_screen(&material.focus, sheet),
            Some(Err(message)) => vec![line(Tone::Bad, message)],
            None => own_lines(&page, material, sheet),
        };
        panel.fill(&page, doc, material);
    }

    fn ask(&mut self, question: &Asked, selection: &Selection) {
        if self.running.as_ref().is_some_and(|(running, _)| running == question) {
            return;
        }
        let bot = selection.bot().clone();
        let scenario = selection.scenario().clone();
        let cache = self.cache.clone();
        let progress = self.background.progress(question.clone());
        let query = query_of(&question.page, selection);
        self.progress = None;
        let asked = question.clone();
        let job = self.background.start(move |cancel| {
            let answer = query(&Work {
                bot: &bot,
                scenario: &scenario,
                cache: &cache,
                cancel,
                progress: &progress,
            });
            cancel.check().ok()?;
            let report = answer.map_err(|error| message_of(&error));
            Some(Event::Answered(Box::new(Answer { question: asked, report })))
        });
        self.running = Some((question.clone(), job));
    }
}

impl Panel {
    fn fill(&mut self, page: &Page, doc: Doc, material: &PageInputs) {
        let at = material.selection.at();
        let keeps_place = self
            .placed_at
            .is_some_and(|placed_at| placed_at == at || *page != Page::View(View::Timeline));
        let start = if keeps_place { None } else { first_line(page, &doc, material) };
        if *page == Page::View(View::Wire) {
            self.caption = doc
                .first()
                .map(|verdict| verdict.clone().add(Tone::Dim, tr!(" · g: details", " · g：详情")));
            self.pager.set_content(Content::Json(doc), material.presenter);
        } else {
            self.pager.set_content(Content::Doc(doc), material.presenter);
        }
        if let Some(line) = start {
            self.pager.jump_to(line, self.pager.height() * 2 / 3);
            self.placed_at = Some(at);
        }
    }
}
