//! What the keys do while a prompt is open.

use super::app::App;
use super::keys::{self, Action, half_width};
use super::panels::{Page, View};
use super::prompt::Purpose;
use crate::model::{Origin, parse_budget};
use crate::output::doc::Link;
use crate::project::{CallRef, Draft};
use crate::say::tr;
use crossterm::event::{KeyCode, KeyEvent};

impl App {
    pub fn type_key(&mut self, key: KeyEvent) {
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
}
