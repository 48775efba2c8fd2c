//! What each key and click does.

use super::app::{App, Stale};
use super::background::Reading;
use super::keys::{self, Action, BINDINGS, half_width};
use super::pager::Pager;
use super::panels::{Page, View};
use super::prompt::{Prompt, Purpose};
use super::screen::Effect;
use crate::model::{
    CallRef, Draft, Format, MarkKind, Origin, Scene, Settings, SourceChoice, parse_budget,
};
use crate::open::Target;
use crate::output::doc::Link;
use crate::output::wire::wire;
use crate::say::tr;
use crate::source::watch::Change;
use crossterm::event::{Event, KeyCode, KeyEvent, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

const WHEEL_ROWS: isize = 3;
const LARGEST_BUDGET: usize = 1_000_000;

fn cycle<T: Clone + PartialEq>(all: &[T], current: &T, by: isize) -> T {
    let at = all.iter().position(|item| item == current).unwrap_or(0) as isize;
    all[(at + by).rem_euclid(all.len() as isize) as usize].clone()
}

/// Round steps that grow with the budget. Above the largest comes 0, which is no limit.
fn stepped_budget(budget: usize, direction: isize) -> usize {
    let size = |around: usize| {
        [(1_000, 100), (4_000, 250), (8_000, 500), (32_000, 1_000), (128_000, 8_000)]
            .into_iter()
            .find(|(below, _)| around < *below)
            .map_or(128_000, |(_, step)| step)
    };
    match (budget, direction > 0) {
        (0, true) => 0,
        (0, false) => 128_000,
        (budget, true) if budget >= LARGEST_BUDGET => 0,
        (budget, true) => (budget / size(budget) + 1) * size(budget),
        (budget, false) => {
            ((budget - 1) / size(budget - 1) * size(budget - 1)).max(budget.min(100))
        }
    }
}

impl App {
    pub fn handle_input(&mut self, input: Event) {
        match input {
            Event::Key(key) => {
                self.status = None;
                if self.prompt.is_some() {
                    self.type_key(key)
                } else {
                    keys::action(key).into_iter().for_each(|action| self.act(action))
                }
            }
            Event::Paste(text) => {
                // An id copied from `zhin trace` needs no key first.
                let prompt = self.prompt.get_or_insert_with(|| Prompt::new(Purpose::Turn, ""));
                prompt.before_cursor.push_str(&text.replace("\r\n", "\n").replace('\r', "\n"));
                self.invalidate(Stale::Nothing);
            }
            Event::Mouse(mouse) => self.use_mouse(mouse),
            // Even a window that is back at its old size may have lost what it showed.
            Event::Resize(..) => self.effects.push(Effect::Repaint),
            _ => {}
        }
    }

    fn is_on_request(&self) -> bool {
        self.page() == Page::View(View::Request)
    }

    /// The pager that has the keys.
    fn pager(&mut self) -> &mut Pager {
        self.refresh();
        if self.is_on_request() {
            self.pane.focused()
        } else {
            // Keys typed ahead can reach a page before its first frame.
            let page = self.page();
            self.update_panel(&page);
            &mut self.panels.entry(page).or_default().pager
        }
    }

    fn move_by(&mut self, movement: impl FnOnce(&mut Pager)) {
        movement(self.pager());
        match (self.page(), self.link()) {
            (Page::View(View::Request), _) => self.pane.follow_focus(),
            (Page::View(View::Wire), Some(Link::Block { block, .. })) => {
                self.pane.select_block(block, false)
            }
            _ => {}
        }
    }

    fn link(&mut self) -> Option<Link> {
        let pager = self.pager();
        pager.content.link(pager.cursor.line)
    }

    fn show(&mut self, view: View) {
        (self.view, self.overlay) = (view, None);
        if view == View::Wire {
            self.panels.remove(&Page::View(view));
        }
    }

    fn open_page(&mut self, page: Page) {
        self.panels.retain(|page, _| matches!(page, Page::View(_)));
        self.overlay = Some(page);
    }

    fn act(&mut self, action: Action) {
        let is_on_request = self.is_on_request();
        match action {
            Action::Show(view) => self.show(view),
            Action::Sessions => {
                self.background.read(Reading::Sessions);
                self.open_page(Page::Sessions);
                self.prompt = Some(Prompt::new(Purpose::SessionFilter, ""));
            }
            Action::Turn(by) => self.go_to(CallRef {
                turn: self
                    .at
                    .turn
                    .saturating_add_signed(by)
                    .min(self.inspector.conversation().turns.len()),
                call: 1,
            }),
            Action::Call(by) => self.step_call(by),
            Action::Ask(purpose) => {
                let draft = if let (Purpose::Draft, Some(Draft::Text(text))) =
                    (purpose, &self.inspector.settings.draft)
                {
                    text
                } else {
                    ""
                };
                self.prompt = Some(Prompt::new(purpose, draft));
            }
            Action::Follow if self.follows => self.follows = false,
            Action::Follow => {
                self.go_to(CallRef { turn: self.inspector.conversation().last_turn(), call: 1 })
            }
            Action::Scene(by) => self.set_scene(Some(cycle(&Scene::ALL, &self.scene(), by))),
            Action::Budget(direction) => self.set_budget(Some(stepped_budget(
                self.inspector.projector.limits(self.scene(), &self.inspector.settings).budget,
                direction,
            ))),
            Action::Source => self.switch_source(),
            Action::Provider => {
                let current = self
                    .inspector
                    .settings
                    .format
                    .or(self.inspection.request.model.format)
                    .unwrap_or_default();
                self.change_settings(|settings| {
                    settings.format = Some(cycle(&Format::ALL, &current, 1))
                });
                self.status = self
                    .inspector
                    .settings
                    .format
                    .map(|format| crate::say::Text::own(format.name()));
            }
            Action::Tokenizer => {
                self.load_tokenizer(cycle(&self.tokenizers, &self.wanted_tokenizer, 1))
            }
            Action::Reset => {
                self.change_settings(|settings| {
                    *settings = Settings { zone: settings.zone.clone(), ..Settings::default() }
                });
                (self.inspector.source, self.pinned) = (SourceChoice::Auto, None);
            }
            Action::Step(by) if is_on_request => self.move_by(|pager| pager.move_cursor(by)),
            Action::Step(by) => self.move_by(|pager| pager.step(by)),
            Action::Page(by) => self.move_by(|pager| pager.scroll(by * pager.page())),
            Action::HalfPage(by) => self.move_by(|pager| pager.scroll(by * (pager.page() + 1) / 2)),
            Action::Top => self.move_by(|pager| pager.select(0)),
            Action::Bottom => self.move_by(Pager::go_to_end),
            Action::Pane if is_on_request => self.pane.text_has_focus ^= true,
            Action::Fold(Some(false)) if is_on_request && self.pane.text_has_focus => {
                self.pane.text_has_focus = false
            }
            Action::Fold(open) if is_on_request => self.pane.fold(open),
            Action::Fold(None) => self.act(Action::Page(1)),
            Action::Pane | Action::Fold(Some(true)) => self.show(cycle(&View::ALL, &self.view, 1)),
            Action::Fold(Some(false)) => self.show(cycle(&View::ALL, &self.view, -1)),
            Action::FoldAll(open) => self.pane.fold_all(open),
            Action::Open => self.open_selection(),
            Action::Find(forward) => self.find(forward, true),
            Action::Annotations => {
                self.pane.annotated ^= true;
                self.invalidate(Stale::Projection);
            }
            Action::Sort => {
                self.pane.by_size ^= true;
                self.pane.rebuild_outline();
                self.pane.outline.select(0);
                self.pane.follow_focus();
            }
            Action::Boundaries => {
                self.shades_tokens ^= true;
                self.invalidate(Stale::Projection);
                if self.shades_tokens && self.inspector.tokenizer.is_estimate() {
                    // An estimate has no boundaries.
                    self.act(Action::Tokenizer);
                }
            }
            Action::Compare => self.compare(),
            Action::Edit => self.edit(),
            Action::Copy | Action::Save => {
                let text = self.selected_text();
                self.effects.push(if action == Action::Copy {
                    Effect::Copy(text)
                } else {
                    Effect::Save(text)
                });
            }
            Action::Mouse => self.effects.push(Effect::ToggleMouse),
            Action::Notices => self.open_page(Page::Notices),
            Action::Reload => {
                [Change::Workspace, Change::Store, Change::Traces]
                    .into_iter()
                    .for_each(|change| self.background.read(Reading::Changed(change)));
                self.effects.push(Effect::Repaint);
            }
            Action::Back | Action::Help if self.overlay.is_some() => self.overlay = None,
            Action::Back if !self.query.is_empty() => self.query.clear(),
            Action::Back if !is_on_request => self.show(View::Request),
            Action::Back | Action::Help => self.open_page(Page::Help),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.exit_code = Some(0),
        }
    }

    fn step_call(&mut self, by: isize) {
        let conversation = self.inspector.conversation();
        let nearby = (self.at.turn.saturating_sub(1)
            ..=(self.at.turn + 1).min(conversation.turns.len()))
            .flat_map(|turn| conversation.calls_of(turn));
        let calls: Vec<CallRef> = nearby.collect();
        let next = calls
            .iter()
            .position(|at| *at == self.at)
            .and_then(|at| calls.get(at.checked_add_signed(by)?));
        next.into_iter().for_each(|at| self.go_to(*at));
    }

    fn set_scene(&mut self, scene: Option<Scene>) {
        let own = self.inspector.projector.scene(self.at.turn, &Settings::default());
        self.change_settings(|settings| settings.scene = scene.filter(|scene| *scene != own));
    }

    fn set_budget(&mut self, budget: Option<usize>) {
        let configured = self.inspector.projector.limits(self.scene(), &Settings::default()).budget;
        self.change_settings(|settings| {
            settings.budget = budget.filter(|budget| *budget != configured)
        });
        self.pane.show_window_edge();
    }

    fn switch_source(&mut self) {
        self.refresh();
        if !self.inspection.has_recording {
            return self.status = Some(self.inspector.why_unrecorded(self.at));
        }
        self.inspector.source = if self.inspection.request.is_recorded() {
            SourceChoice::Projected
        } else {
            SourceChoice::Recorded
        };
        self.invalidate(Stale::Projection);
    }

    fn compare(&mut self) {
        self.refresh();
        if self.view == View::Scope {
            self.compared = self.compared.xor(Some(self.scene()));
            let other = Scene::ALL[if self.scene().is_master_private() { 0 } else { 2 }];
            return self.set_scene(self.compared.map(|_| other));
        }
        self.pinned = self.pinned.take().xor(Some(self.inspection.request.clone()));
        self.status = self.pinned.as_ref().map(|_| {
            tr!(
                "pinned: go to another call or change a setting, then press d",
                "已固定：切到另一次调用或改动设置，然后按 d"
            )
        });
        self.invalidate(Stale::Nothing);
    }

    fn open_selection(&mut self) {
        self.refresh();
        if self.is_on_request() && self.pane.is_on_fold() {
            return self.pane.fold(None);
        }
        let selected =
            Link::Block { block: self.pane.selection().start, mark: self.pane.selected_mark() };
        match if self.is_on_request() { Some(selected) } else { self.link() } {
            Some(Link::Block { block, mark }) => match self.pane.request.blocks.get(block) {
                Some(block)
                    if mark.is_some_and(|mark| block.marks[mark].kind == MarkKind::FirstChange) =>
                {
                    self.show(View::Diff)
                }
                Some(block) => self.open_page(Page::Detail(block.id.clone(), mark)),
                None => {}
            },
            Some(Link::Call { at, block }) => self.jump(at, block),
            Some(Link::File { .. }) => self.edit(),
            Some(Link::Session(session)) => self.open_session(session),
            Some(Link::Turn(turn)) => self.open_turn(turn),
            Some(Link::Day(day)) => self.open_page(Page::Day(day)),
            Some(Link::Budget(budget)) => self.set_budget(Some(budget)),
            Some(Link::Rule(rule)) => self.change_settings(|settings| {
                _ = settings.without.remove(&rule) || settings.without.insert(rule)
            }),
            Some(Link::Command(index)) => {
                self.overlay = None;
                self.act(BINDINGS[index].action);
            }
            None => {}
        }
    }

    fn open_session(&self, name: String) {
        self.background.read(Reading::Open(Target { session: Some(name), ..Target::default() }));
    }

    fn open_turn(&self, id: String) {
        self.background.read(Reading::Open(Target { turn: Some(id), ..Target::default() }));
    }

    fn jump(&mut self, at: CallRef, block: Option<String>) {
        // A pinned request may be another session's.
        if at.turn > self.inspector.conversation().turns.len()
            || !self.inspector.conversation().calls_of(at.turn).any(|other| other == at)
        {
            return;
        }
        self.go_to(at);
        self.show(View::Request);
        self.refresh();
        if let Some(index) =
            self.pane.request.blocks.iter().position(|other| Some(&other.id) == block.as_ref())
        {
            self.pane.select_block(index, true);
        }
    }

    fn edit(&mut self) {
        let link = self.link();
        let workspace = self.inspector.projector.workspace();
        let place = match (link, self.pane.selected_block().map(|block| &block.origin)) {
            (Some(Link::File { path, line }), _) => Some((path, line)),
            (_, Some(Origin::File { path, line })) if self.view != View::Scope => {
                // Annotations and blank lines were taken out, so the line is found by its words.
                let file = workspace
                    .bootstrap
                    .iter()
                    .chain(&workspace.global)
                    .chain(&workspace.prompts)
                    .find(|file| file.path == *path);
                let words =
                    self.pane.selected_words().map(str::trim).filter(|words| !words.is_empty());
                let below = file.and_then(|file| {
                    file.text
                        .lines()
                        .skip(*line as usize - 1)
                        .position(|text| Some(text.trim()) == words)
                });
                Some((path.clone(), line + below.unwrap_or(0) as u32))
            }
            _ => None,
        };
        match place {
            Some((path, line)) => self.effects.push(Effect::Edit(workspace.root.join(path), line)),
            None => {
                self.status =
                    Some(tr!("the selection does not come from a file", "所选内容不是来自文件"))
            }
        }
    }

    fn selected_text(&mut self) -> String {
        self.refresh();
        match self.page() {
            Page::View(View::Request) => self.pane.selected_text(),
            Page::View(View::Wire) => {
                wire(&self.inspection.request, self.inspector.projector.workspace()).text
            }
            _ => {
                let content = &self.pager().content;
                (0..content.len()).map(|line| content.text(line) + "\n").collect()
            }
        }
    }

    fn find(&mut self, forward: bool, skip: bool) {
        if self.query.is_empty() {
            return;
        }
        self.pane.text_has_focus |= self.is_on_request();
        let (query, mut found) = (self.query.clone(), false);
        self.move_by(|pager| {
            pager.set_query(&query);
            found = pager.find(forward, skip);
        });
        self.status = (!found).then(|| tr!("not found: {query}", "未找到：{query}", query = query));
    }

    fn type_key(&mut self, key: KeyEvent) {
        let Some(prompt) = &mut self.prompt else { return };
        let purpose = prompt.purpose;
        if prompt.edit(key) {
            return match purpose {
                Purpose::Search => self.query = prompt.text(),
                Purpose::SessionFilter => _ = self.panels.remove(&Page::Sessions),
                _ => {}
            };
        }
        let text = prompt.text();
        match (key.code, keys::action(key)) {
            (KeyCode::Enter, _) => self.submit(purpose, &text),
            (KeyCode::Esc, _) | (_, Some(Action::Quit)) => {
                self.query.retain(|_| purpose != Purpose::Search)
            }
            (_, Some(action @ (Action::Step(_) | Action::Page(_)))) => return self.act(action),
            _ => return,
        }
        self.prompt = None;
        self.overlay.take_if(|page| *page == Page::Sessions);
    }

    fn submit(&mut self, purpose: Purpose, text: &str) {
        let narrow: String = text.trim().chars().map(half_width).collect();
        match purpose {
            Purpose::Search => {
                self.query = text.into();
                self.find(true, false);
            }
            Purpose::Budget => match parse_budget(&narrow.as_str().into()) {
                None if !narrow.is_empty() => {
                    self.status = Some(tr!(
                        "\"{text}\" is no budget; try 8000 or 8k",
                        "“{text}”不是预算；例如 8000 或 8k",
                        text = text
                    ))
                }
                budget => self.set_budget(budget),
            },
            Purpose::Draft => {
                self.go_to(CallRef { turn: self.inspector.conversation().turns.len(), call: 1 });
                self.change_settings(|settings| {
                    settings.draft = Some(Draft::typed(text)).filter(|_| !text.is_empty())
                });
                self.show(View::Request);
                self.refresh();
                let turn =
                    self.pane.request.blocks.iter().position(|block| block.origin == Origin::Draft);
                self.pane.select_block(turn.unwrap_or(0), true);
            }
            Purpose::Turn if narrow.is_empty() => {}
            Purpose::Turn => self.open_turn(narrow),
            Purpose::SessionFilter => match self.link() {
                Some(Link::Session(session)) => self.open_session(session),
                // Keys can arrive faster than the list that they filter.
                _ if self.sessions.is_none() && !text.is_empty() => {
                    self.open_session(text.trim().into())
                }
                _ => {}
            },
        }
    }

    fn use_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let is_click = matches!(mouse.kind, MouseEventKind::Down(_));
        if let Some(&(_, view)) = self.tabs.iter().find(|(area, _)| is_click && area.contains(at)) {
            self.prompt = None;
            return self.show(view);
        }
        let focus = self.pane.text_has_focus;
        if self.is_on_request()
            && (self.pane.text.area.contains(at) || self.pane.outline.area.contains(at))
        {
            self.pane.text_has_focus = self.pane.text.area.contains(at);
        }
        let (before, is_inside) = (self.pager().cursor, self.pager().area.contains(at));
        match mouse.kind {
            MouseEventKind::ScrollDown => self.move_by(|pager| pager.scroll(WHEEL_ROWS)),
            MouseEventKind::ScrollUp => self.move_by(|pager| pager.scroll(-WHEEL_ROWS)),
            _ if is_inside => self.move_by(|pager| pager.click(mouse.row)),
            _ => {}
        }
        // A second click on a row opens it.
        if is_click
            && is_inside
            && self.pager().cursor == before
            && focus == self.pane.text_has_focus
        {
            self.handle_input(Event::Key(KeyCode::Enter.into()));
        }
    }
}

#[test]
fn budget_steps_are_round_and_reversible() {
    assert_eq!(
        [780, 1_000, 8_000, 1_024_000].map(|budget| stepped_budget(budget, 1)),
        [800, 1_250, 9_000, 0]
    );
    assert_eq!(
        [780, 1_250, 8_000, 100, 0].map(|budget| stepped_budget(budget, -1)),
        [700, 1_000, 7_500, 100, 128_000]
    );
}
