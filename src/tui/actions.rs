//! What each command does.

use super::app::{App, Stale};
use super::background::Reading;
use super::keys::{self, Action};
use super::pager::Pager;
use super::panels::{Page, View};
use super::prompt::{Prompt, Purpose};
use super::screen::Effect;
use crate::model::{Format, Scene};
use crate::output::doc::Link;
use crate::project::{CallRef, Draft, Settings, SourceChoice};
use crate::say::tr;
use crate::source::watch::Change;
use crate::zhin::release::RELEASES;
use crossterm::event::Event;

fn cycle<T: Clone + PartialEq>(all: &[T], current: &T, by: isize) -> T {
    let at = all.iter().position(|item| item == current).unwrap_or(0) as isize;
    all[(at + by).rem_euclid(all.len() as isize) as usize].clone()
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

    pub fn is_on_request(&self) -> bool {
        self.page() == Page::View(View::Request)
    }

    /// The pager that has the keys.
    pub fn pager(&mut self) -> &mut Pager {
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

    pub fn move_by(&mut self, movement: impl FnOnce(&mut Pager)) {
        movement(self.pager());
        match (self.page(), self.link()) {
            (Page::View(View::Request), _) => self.pane.follow_focus(),
            (Page::View(View::Wire), Some(Link::Block { block, .. })) => {
                self.pane.select_block(block, false)
            }
            _ => {}
        }
    }

    pub fn link(&mut self) -> Option<Link> {
        let pager = self.pager();
        pager.content.link(pager.cursor.line)
    }

    pub fn show(&mut self, view: View) {
        (self.view, self.overlay) = (view, None);
        if view == View::Wire {
            self.panels.remove(&Page::View(view));
        }
    }

    pub fn open_page(&mut self, page: Page) {
        self.panels.retain(|page, _| matches!(page, Page::View(_)));
        self.overlay = Some(page);
    }

    pub fn act(&mut self, action: Action) {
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
            Action::Budget(direction) => self.step_budget(direction),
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
            Action::Rules => {
                let current =
                    self.inspector.projector.release(self.at.turn, &self.inspector.settings).rules;
                self.set_rules(cycle(&RELEASES, &current, 1));
            }
            Action::Attempt => self.next_attempt(),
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
                [Change::Workspace, Change::Store, Change::Recordings]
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

    pub fn find(&mut self, forward: bool, skip: bool) {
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
}
