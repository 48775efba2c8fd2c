//! The TUI's parts, and how news from outside reaches them.

use super::background::{Background, Event, Reading};
use super::input::Input;
use super::page::{Page, View};
use super::page_content::PageInputs;
use super::pager::Pager;
use super::pages::Pages;
use super::request_pane::RequestPane;
use super::screen::Effect;
use super::selection::Selection;
use super::tokenizers::Tokenizers;
use crate::measure::Tokenizer;
use crate::model::Diagnostic;
use crate::render::Presenter;
use crate::render::doc::Link;
use crate::reports::overview::ChatOrder;
use crate::reports::story::TurnSummary;
use crate::reports::{Focus, story};
use crate::text::{Text, shown, tr};

pub struct App {
    pub selection: Selection,
    pub pane: RequestPane,
    pub pages: Pages,
    pub input: Input,
    pub tokenizers: Tokenizers,
    pub chat_order: ChatOrder,
    pub follows_bot: bool,
    /// The turn on view.
    story: Option<TurnSummary>,
    has_prices: bool,
    presenter: Presenter,
    greeting: Option<Text>,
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
            pages: Pages::new(background.clone()),
            input: Input::default(),
            tokenizers: Tokenizers::new(background.clone()),
            notices: notices_of(&selection, &[]),
            own_notices: Vec::new(),
            has_old_lines: false,
            chat_order: ChatOrder::Cost,
            follows_bot: false,
            has_prices: false,
            story: story_of(&selection, false),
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

    pub fn story(&self) -> Option<&TurnSummary> {
        self.story.as_ref()
    }

    pub fn greeting(&self) -> Option<&Text> {
        self.greeting.as_ref()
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
            self.story = story_of(&self.selection, self.has_prices);
            self.pages.forget_lines();
        }
        self.pages.update(&PageInputs {
            selection: &self.selection,
            request: self.pane.request(),
            selected_block: self.pane.selection().start,
            notices: &self.notices,
            focus: Focus {
                filter: if self.pages.current() == Page::View(View::Overview) {
                    self.input.search().into()
                } else {
                    self.input.session_filter().into()
                },
                order: self.chat_order,
                opened: if let Page::Day(part) | Page::Chat(part) = self.pages.current() {
                    Some(part)
                } else {
                    None
                },
            },
            presenter: &self.presenter,
        });
    }

    /// The pager that has the keys. Keys typed ahead can reach a page before its first frame.
    pub fn pager(&mut self) -> &mut Pager {
        self.refresh();
        if self.pages.is_on_request() { self.pane.focused() } else { self.pages.pager() }
    }

    pub fn move_by(&mut self, movement: impl FnOnce(&mut Pager)) {
        movement(self.pager());
        match (self.pages.current(), self.pager().link()) {
            (Page::View(View::Request), _) => self.pane.follow_focus(),
            (Page::View(View::Wire), Some(Link::Block { block, .. })) => {
                self.pane.select_block(block)
            }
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
            Event::Reloaded(bot, projector) => {
                self.presenter.set_secrets(&bot.workspace.secrets);
                self.selection.reload(bot, projector);
            }
            Event::Opened(bot, projector, at) => {
                self.presenter.set_secrets(&bot.workspace.secrets);
                self.selection.open(bot, projector, at);
                self.pages.arrive();
            }
            Event::NotOpened(reason) => self.input.set_status(reason),
            Event::Progress(question, percent) => self.pages.note_progress(&question, percent),
            Event::PricesLoaded => {
                self.has_prices = true;
                self.story = story_of(&self.selection, true);
            }
            Event::Answered(answer) => self.pages.accept(answer),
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

fn story_of(selection: &Selection, is_priced: bool) -> Option<TurnSummary> {
    story::story(
        selection.projector(),
        selection.at().turn,
        &selection.scenario().what_if,
        is_priced,
    )
}

fn notices_of(selection: &Selection, own: &[Diagnostic]) -> Vec<Diagnostic> {
    let snapshot = &selection.projector().snapshot;
    let request = selection.shown().request();
    let mut notices = request.notices.clone();
    notices.extend(snapshot.diagnostics().chain(own).cloned());
    notices.extend(selection.subject().misread(selection.scenario()));
    if snapshot.workspace.is_empty() && snapshot.sessions.is_empty() {
        notices.push(Diagnostic::warning(snapshot.workspace.nothing_here()));
    }
    notices.sort_by_key(|notice| notice.severity);
    notices
}
