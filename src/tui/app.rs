//! The TUI's state, and how news from outside changes it.

use super::background::{Background, Event};
use super::panels::{Page, Panel, View};
use super::prompt::Prompt;
use super::request_pane::RequestPane;
use super::screen::Effect;
use crate::analysis::annotate::mark_lints;
use crate::analysis::lint::{lint, misread};
use crate::analysis::{Finding, Inspection, Inspector, Tokenizer, Unchanged};
use crate::model::{Diagnostic, Scene, SessionEntry};
use crate::output::conceal::conceal_blocks;
use crate::project::{CallRef, Projector, Request, Settings, SourceChoice, WindowStart};
use crate::say::{Text, tr};
use crate::zhin::history::Limits;
use ratatui::layout::Rect;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

/// How much has to be worked out again before the next frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stale {
    Nothing,
    /// A what-if changed.
    Projection,
    /// The call, the files or the way of counting changed.
    Everything,
}

pub struct App {
    pub inspector: Inspector,
    pub at: CallRef,
    pub inspection: Inspection,
    unchanged: Unchanged,
    pub lints: Vec<Finding>,
    stale: Stale,
    /// Counts the changes that make pages out of date.
    pub revision: u64,
    pub requests: u64,
    pub follows: bool,
    /// The config's history limits when the TUI opened, which the recordings were made under.
    first_limits: [Limits; 8],

    pub view: View,
    pub overlay: Option<Page>,
    pub pane: RequestPane,
    pub panels: HashMap<Page, Panel>,
    /// Where a page has its lines, or would have.
    pub page_area: Rect,
    pub tabs: Vec<(Rect, View)>,
    pub prompt: Option<Prompt>,
    pub query: String,
    pub status: Option<Text>,
    pub greeting: Option<Text>,
    own_notices: Vec<Diagnostic>,

    pub sessions: Option<Vec<SessionEntry>>,
    /// The request that the diff compares with, in place of the call before.
    pub pinned: Option<Request>,
    /// The scene that the scope view sets beside the current one.
    pub compared: Option<Scene>,
    /// The names that `t` goes through, and the one last asked for.
    pub tokenizers: Vec<String>,
    pub wanted_tokenizer: String,
    loaded_tokenizers: HashMap<String, Arc<Tokenizer>>,
    pub shades_tokens: bool,

    pub background: Background,
    pub effects: Vec<Effect>,
    pub exit_code: Option<u8>,
}

fn config_limits(projector: &Projector) -> [Limits; 8] {
    Scene::ALL.map(|scene| projector.limits(scene, &Settings::default()))
}

impl App {
    pub fn new(
        inspector: Inspector,
        at: CallRef,
        follows: bool,
        greeting: Option<Text>,
        background: Background,
    ) -> Self {
        let lints = lints_of(&inspector, at);
        let unchanged = unchanged(&inspector, at);
        let inspection = inspector.inspect_against(&unchanged);
        Self {
            pane: RequestPane::new(for_display(&inspection, &lints)),
            first_limits: config_limits(&inspector.projector),
            tokenizers: Tokenizer::BUILT_IN.map(Into::into).into(),
            wanted_tokenizer: Tokenizer::BUILT_IN[0].into(),
            loaded_tokenizers: HashMap::from([(
                Tokenizer::BUILT_IN[0].into(),
                inspector.tokenizer.clone(),
            )]),
            stale: Stale::Nothing,
            revision: 0,
            requests: 0,
            view: View::Request,
            overlay: None,
            panels: HashMap::new(),
            page_area: Rect::default(),
            tabs: Vec::new(),
            prompt: None,
            query: String::new(),
            status: None,
            own_notices: Vec::new(),
            sessions: None,
            pinned: None,
            compared: None,
            shades_tokens: false,
            effects: Vec::new(),
            exit_code: None,
            inspector,
            at,
            inspection,
            unchanged,
            lints,
            follows,
            greeting,
            background,
        }
    }

    pub fn page(&self) -> Page {
        self.overlay.clone().unwrap_or(Page::View(self.view))
    }

    pub fn scene(&self) -> Scene {
        self.inspector.projector.scene(self.at.turn, &self.inspector.settings)
    }

    pub fn invalidate(&mut self, stale: Stale) {
        self.stale = self.stale.max(stale);
        self.revision += 1;
    }

    /// Runs once for a frame, however many changes came before it.
    pub fn refresh(&mut self) {
        let stale = std::mem::replace(&mut self.stale, Stale::Nothing);
        if stale == Stale::Everything {
            self.lints = lints_of(&self.inspector, self.at);
            self.unchanged = unchanged(&self.inspector, self.at);
        }
        if stale != Stale::Nothing {
            self.inspection = self.inspector.inspect_against(&self.unchanged);
            let tokenizer = &self.inspector.tokenizer;
            self.pane.boundaries =
                (self.shades_tokens && !tokenizer.is_estimate()).then(|| tokenizer.clone());
            self.pane.show(Rc::new(for_display(&self.inspection, &self.lints)));
        }
    }

    /// Gravest first.
    pub fn notices(&self) -> Vec<Diagnostic> {
        let (snapshot, workspace) =
            (&self.inspector.projector.snapshot, self.inspector.projector.workspace());
        let is_nowhere = workspace.is_empty() && snapshot.sessions.is_empty();
        let mut notices: Vec<Diagnostic> = self
            .inspection
            .request
            .notices
            .iter()
            .chain(snapshot.diagnostics())
            .chain(&self.own_notices)
            .cloned()
            .collect();
        notices.extend(
            misread(workspace, self.inspection.request.release.rules)
                .into_iter()
                .chain(is_nowhere.then(|| Diagnostic::warning(workspace.nothing_here()))),
        );
        notices.sort_by_key(|notice| notice.severity);
        notices
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Input(batch) => batch.into_iter().for_each(|input| self.handle_input(input)),
            Event::Reloaded(projector) => self.reloaded(projector),
            Event::Opened(Ok((projector, at))) => {
                self.inspector.projector = projector;
                self.inspector.settings.window = None;
                self.go_to(at);
                (self.view, self.overlay) = (View::Request, None);
                self.warm_up();
            }
            Event::Opened(Err(message)) => self.status = Some(message),
            Event::Sessions(entries) => {
                self.sessions = Some(entries);
                self.invalidate(Stale::Nothing);
            }
            Event::Computed(page, number, doc) => self.fill_panel(&page, number, doc),
            Event::Tokenizer(name, Ok(tokenizer)) => {
                self.loaded_tokenizers.insert(name.clone(), tokenizer);
                if name == self.wanted_tokenizer {
                    self.load_tokenizer(name);
                }
            }
            Event::Tokenizer(_, Err(message)) => {
                self.handle(Event::Notice(Diagnostic::error(message)))
            }
            Event::HighlighterLoaded => {
                self.pane.text.forget_rows();
                self.panels.values_mut().for_each(|panel| panel.pager.forget_rows());
            }
            Event::Notice(notice) if !self.own_notices.contains(&notice) => {
                self.own_notices.push(notice)
            }
            Event::Notice(_) => {}
            Event::Quit(code) => self.exit_code = Some(code),
        }
    }

    /// Measures every start of every turn's window, so that a change of budget only looks them up.
    pub fn warm_up(&self) {
        let projector = self.inspector.projector.clone();
        // No start fits a budget of 1, so each is tried.
        let settings = Settings {
            budget: Some(1),
            rules: self.inspector.settings.rules,
            ..self.inspector.settings.baseline()
        };
        if !projector.snapshot.recorded.partial {
            self.background.prepare(move || drop(projector.first_calls(&settings)));
        }
    }

    fn reloaded(&mut self, projector: Projector) {
        let old = std::mem::replace(&mut self.inspector.projector, projector.clone());
        if !Arc::ptr_eq(&old.snapshot.workspace, &projector.snapshot.workspace) {
            if !projector.workspace().config_is_broken {
                self.inspector.source = SourceChoice::Projected;
            }
            if config_limits(&projector) != config_limits(&old) {
                self.inspector.settings.window =
                    (config_limits(&projector) != self.first_limits).then_some(WindowStart::Replay);
            }
        }
        let conversation = &projector.conversation;
        let was_on = old.conversation.turns.get(self.at.turn);
        let same =
            was_on.and_then(|turn| conversation.turns.iter().position(|other| other.id == turn.id));
        match same {
            _ if was_on.is_none() && !old.conversation.turns.is_empty() => {
                self.at.turn = conversation.turns.len()
            }
            Some(turn) if !self.follows || turn == conversation.last_turn() => {
                self.at =
                    CallRef { turn, call: self.at.call.min(conversation.turns[turn].calls()) };
            }
            _ if conversation.turns.is_empty() => self.at = CallRef { turn: 0, call: 1 },
            _ => self.go_to(CallRef { turn: conversation.last_turn(), call: 1 }),
        }
        if was_on.map(|turn| &turn.id) != conversation.turns.get(self.at.turn).map(|turn| &turn.id)
        {
            self.inspector.attempt = None;
        }
        if !Arc::ptr_eq(&old.conversation, conversation) {
            self.warm_up();
        }
        self.invalidate(Stale::Everything);
    }

    /// A turn opens as recorded, unless a what-if is in force.
    pub fn go_to(&mut self, at: CallRef) {
        if at.turn != self.at.turn {
            self.inspector.source = SourceChoice::Auto;
        }
        let conversation = self.inspector.conversation();
        self.follows = at.turn == conversation.last_turn();
        if at.turn < conversation.turns.len() {
            self.inspector.settings.draft = None;
        }
        self.at = at;
        self.panels.entry(Page::View(View::Timeline)).or_default().is_placed = false;
        self.invalidate(Stale::Everything);
    }

    pub fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) {
        let baseline = self.inspector.settings.baseline();
        change(&mut self.inspector.settings);
        self.inspector.source = SourceChoice::Projected;
        self.invalidate(if self.inspector.settings.baseline() == baseline {
            Stale::Projection
        } else {
            Stale::Everything
        });
    }

    pub fn load_tokenizer(&mut self, name: String) {
        let name = Tokenizer::built_in_name(&name).map_or(name, Into::into);
        self.tokenizers.extend((!self.tokenizers.contains(&name)).then(|| name.clone()));
        self.wanted_tokenizer.clone_from(&name);
        if let Some(tokenizer) = self.loaded_tokenizers.get(&name) {
            (self.inspector.tokenizer, self.status) = (tokenizer.clone(), None);
            return self.invalidate(Stale::Everything);
        }
        self.status = Some(tr!("loading {name}…", "正在加载 {name}……", name = name));
        let mut request = self.inspection.request.clone();
        self.background.spawn(move || {
            let loaded = crate::open::load_tokenizer(&name)
                .inspect(|tokenizer| tokenizer.count_request(&mut request));
            Event::Tokenizer(name, loaded.map(Arc::new))
        });
    }
}

fn unchanged(inspector: &Inspector, at: CallRef) -> Unchanged {
    let mut unchanged = inspector.unchanged(at);
    // The call before may be in a trace that has not been read yet.
    if !inspector.projector.snapshot.recorded.partial {
        let as_it_was = Inspector {
            settings: inspector.settings.baseline(),
            source: SourceChoice::Auto,
            ..inspector.clone()
        };
        as_it_was
            .mark_first_change(unchanged.recorded.as_mut().unwrap_or(&mut unchanged.projected));
    }
    unchanged
}

fn lints_of(inspector: &Inspector, at: CallRef) -> Vec<Finding> {
    let rules = inspector.projector.release(at.turn, &inspector.settings).rules;
    lint(inspector.projector.workspace(), rules, &inspector.tokenizer)
}

fn for_display(inspection: &Inspection, lints: &[Finding]) -> Request {
    let mut request = inspection.request.clone();
    mark_lints(&mut request, lints);
    conceal_blocks(&mut request);
    request
}
