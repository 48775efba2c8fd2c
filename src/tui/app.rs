//! The TUI's parts, and how news from outside reaches them.

use super::answers::Answers;
use super::background::{Background, Event, Reading};
use super::input::Input;
use super::page::Place;
use super::page::{Page, Tab};
use super::pager::Pager;
use super::pages::{PageInputs, Pages};
use super::request_pane::RequestPane;
use super::screen::Effect;
use super::selection::Selection;
use super::tokenizers::Tokenizers;
use super::topics::Inquiry;
use crate::measure::Tokenizer;
use crate::model::Diagnostic;
use crate::render::Presenter;
use crate::render::doc::Link;
use crate::reports::overview::ChatOrder;
use crate::reports::screen::Focus;
use crate::text::{Text, shown, tr};
use ratatui::layout::Rect;
use std::collections::BTreeSet;

pub struct App {
    pub selection: Selection,
    pub pane: RequestPane,
    pub pages: Pages,
    pub input: Input,
    pub tokenizers: Tokenizers,
    pub chat_order: ChatOrder,
    pub answers: Answers,
    /// The places that Enter came down through.
    pub trail: Vec<Place>,
    /// Where to go when the session that was asked for has been read.
    pub arrival: Option<Place>,
    /// The selected command, while the help is open.
    pub menu: Option<usize>,
    /// The rows of the tool results that Chat shows whole.
    pub unfolded: BTreeSet<i64>,
    /// Where each tab can be clicked.
    pub tab_areas: Vec<(Rect, Tab)>,
    /// It is shown until the first key.
    pub greeting: Option<Text>,
    /// Their table is slow to load, so the first frame goes without.
    pub has_prices: bool,
    /// The user has only watched so far, and so sees a captured call of any chat.
    pub is_watching: bool,
    follows_bot: bool,
    presenter: Presenter,
    /// Gravest first.
    notices: Vec<Diagnostic>,
    /// Those that are about the TUI itself.
    own_notices: Vec<Diagnostic>,
    /// The presenter or the notices have changed since the lines were made.
    has_old_lines: bool,
    effects: Vec<Effect>,
    background: Background,
}

impl App {
    pub fn new(
        selection: Selection,
        presenter: Presenter,
        greeting: Option<Text>,
        background: Background,
    ) -> Self {
        Self {
            pane: RequestPane::new(&selection, &presenter),
            pages: Pages::new(),
            answers: Answers::new(background.clone()),
            trail: Vec::new(),
            arrival: None,
            menu: None,
            unfolded: BTreeSet::new(),
            tab_areas: Vec::new(),
            input: Input::default(),
            tokenizers: Tokenizers::new(background.clone()),
            notices: notices_of(&selection, &[]),
            own_notices: Vec::new(),
            has_old_lines: false,
            chat_order: ChatOrder::Cost,
            follows_bot: false,
            is_watching: false,
            has_prices: false,

            effects: Vec::new(),
            selection,
            presenter,
            greeting,
            background,
        }
    }

    pub fn presenter(&self) -> &Presenter {
        &self.presenter
    }

    pub fn follows_bot(&self) -> bool {
        self.follows_bot
    }

    pub fn set_following_bot(&mut self, follows: bool) {
        self.follows_bot = follows;
        self.read(Reading::FollowBot(follows));
        if follows && !self.selection.follows() {
            self.selection.toggle_following();
        }
    }

    pub fn stop_watching(&mut self) {
        if std::mem::take(&mut self.is_watching) {
            self.set_following_bot(false);
        }
    }

    /// The row under Chat's cursor, if it is of a turn before the selected one.
    pub fn recalled_row(&self) -> Option<i64> {
        let Some(Link::Message { place, row }) = &self.pages.selected_line()?.link else {
            return None;
        };
        let earlier = self.selection.conversation().turns_before(self.selection.at().turn);
        row.filter(|_| {
            *self.pages.current() == Page::Chat
                && earlier.iter().any(|turn| turn.id == place.turn_id)
        })
    }

    pub fn notices(&self) -> &[Diagnostic] {
        &self.notices
    }

    pub fn read(&self, reading: Reading) {
        self.background.read(reading);
    }

    pub fn add_effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn tell_if_refused(&mut self, result: Result<(), Text>) {
        if let Err(reason) = result {
            self.input.set_status(reason);
        }
    }

    /// Brings every part up to date with the changes so far.
    pub fn refresh(&mut self) {
        let mut has_changed = self.selection.refresh();
        if let Err(failure) = self.selection.scenario().tokenizer.check() {
            self.add_notice(Diagnostic::error(failure));
            self.choose_tokenizer(Tokenizer::BUILT_IN[0]);
            has_changed = self.selection.refresh();
        }
        if has_changed || self.has_old_lines {
            self.has_old_lines = false;
            self.notices = notices_of(&self.selection, &self.own_notices);
            self.pane.show(&self.selection, &self.presenter);

            self.pages.forget_lines();
        }
        let has_captures =
            || self.selection.bot().recorded.turns.last().is_some_and(|turn| !turn.is_traced);
        if self.is_watching && !self.follows_bot && has_captures() {
            self.set_following_bot(true);
        }
        if self.follows_bot && !self.selection.follows() {
            self.set_following_bot(false);
        }
        let focus = self.focus();
        self.pages.update(&PageInputs {
            selection: &self.selection,
            answers: &self.answers,
            request: self.pane.request(),
            selected_block: self.pane.selection().start,
            notices: &self.notices,
            presenter: &self.presenter,
            focus,
        });
    }

    /// Asks what the frame lacks. Keys that pile up thereby start no work of their own.
    pub fn ask_questions(&mut self) {
        let mut wanted = Inquiry::all_of(self.pages.current());
        // A page's second part would hold up its first.
        if self.pages.is_waiting() {
            wanted.truncate(1);
        }
        wanted.extend(self.recalled_row().map(Inquiry::Recall));
        wanted.extend(self.selection.has_edits().then_some(Inquiry::Plan));
        self.answers.want(&wanted, &self.selection);
    }

    fn focus(&self) -> Focus {
        match self.pages.current() {
            Page::Costs => Focus {
                filter: self.input.search().into(),
                order: self.chat_order,
                ..Focus::default()
            },
            Page::Sessions => {
                Focus { filter: self.input.session_filter().into(), ..Focus::default() }
            }
            Page::Day(opened) | Page::ChatCosts(opened) => {
                Focus { opened: Some(opened.clone()), ..Focus::default() }
            }
            Page::Chat => {
                let request = self.selection.shown().request();
                let sent = request.blocks.iter().filter(|block| block.is_sent());
                Focus {
                    turn: self.selection.turn_id().into(),
                    window_start: sent.filter_map(|block| block.origin.row()).min(),
                    is_recorded: request.is_recorded(),
                    unfolded: self.unfolded.clone(),
                    ..Focus::default()
                }
            }
            _ => Focus::default(),
        }
    }

    pub fn arrive(&mut self, Place { page, link, block, .. }: Place) {
        self.pages.show(page, link);
        self.refresh();
        if block.is_some()
            && block.as_ref() != self.pane.selected_block().map(|selected| &selected.id)
        {
            self.pane.unfold_to(|other| Some(&other.id) == block.as_ref());
        }
    }

    /// The pager that has the keys. Keys typed ahead can reach a page before its first frame.
    pub fn pager(&mut self) -> &mut Pager {
        self.refresh();
        if self.pages.is_on_request() { self.pane.focused() } else { self.pages.pager() }
    }

    pub fn move_by(&mut self, movement: impl FnOnce(&mut Pager)) {
        movement(self.pager());
        let link = self.pager().link();
        match (self.pages.current(), link) {
            (Page::Request, _) => self.pane.follow_focus(),
            (Page::Wire, Some(Link::Block { block, .. })) => self.pane.select_block(block),
            _ => {}
        }
    }

    pub fn choose_tokenizer(&mut self, name: &str) {
        match self.tokenizers.choose(name, self.selection.shown().request()) {
            Some(tokenizer) => self.selection.set_tokenizer(tokenizer),
            None => {
                let name = Tokenizer::built_in_name(name).map_or(shown(name), Text::own);
                self.input.set_status(tr!("loading {name}…", "正在加载 {name}……", name = name));
            }
        }
    }

    fn add_notice(&mut self, notice: Diagnostic) {
        if !self.own_notices.contains(&notice) {
            self.own_notices.push(notice);
            self.has_old_lines = true;
        }
    }

    pub fn take_news(&mut self, event: Event) {
        match event {
            Event::Reloaded(bot, rebuilder) => {
                self.presenter.set_secrets(&bot.workspace.secrets);
                self.selection.reload(bot, rebuilder);
            }
            Event::Opened(bot, rebuilder, at) => {
                self.presenter.set_secrets(&bot.workspace.secrets);
                self.selection.open(bot, rebuilder, at);
                if let Some(place) = self.arrival.take() {
                    self.arrive(place);
                }
            }
            Event::NotOpened(reason) => {
                self.arrival = None;
                self.input.set_status(reason);
            }
            Event::Progress(question, percent) => self.answers.note_progress(question, percent),
            Event::PricesLoaded => self.has_prices = true,
            Event::Answered(question, outcome) => self.answers.accept(question, outcome),
            Event::Tokenizer(name, Ok(tokenizer)) => {
                if self.tokenizers.add(name, tokenizer.clone()) {
                    self.selection.set_tokenizer(tokenizer);
                    self.input.clear_status();
                }
            }
            Event::Tokenizer(_, Err(message)) => self.add_notice(Diagnostic::error(message)),
            Event::Highlighter(highlighter) => {
                self.presenter.highlighter = Some(highlighter);
                self.has_old_lines = true;
            }
            Event::Notice(notice) => self.add_notice(notice),
            Event::Quit(code) => self.add_effect(Effect::Quit(code)),
            #[cfg(unix)]
            Event::Stop => self.add_effect(Effect::Stop),
            Event::Input(_) => {}
        }
    }
}

fn notices_of(selection: &Selection, own: &[Diagnostic]) -> Vec<Diagnostic> {
    let snapshot = &selection.rebuilder().snapshot;
    let request = selection.shown().request();
    let mut notices = request.notices.clone();
    notices.extend(snapshot.diagnostics().chain(own).cloned());
    notices.extend(selection.bot().absence().cloned());
    notices.extend(selection.subject().misread(selection.scenario()));
    if snapshot.workspace.is_empty() && snapshot.sessions.is_empty() {
        notices.push(Diagnostic::warning(snapshot.workspace.nothing_here()));
    }
    notices.sort_by_key(|notice| notice.severity);
    notices
}
