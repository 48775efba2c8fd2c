//! Opening, editing and copying what is selected.

use super::app::App;
use super::background::Reading;
use super::keys::BINDINGS;
use super::panels::{Page, View};
use super::screen::Effect;
use crate::model::{MarkKind, Origin};
use crate::open::Target;
use crate::output::doc::Link;
use crate::output::wire::wire;
use crate::project::CallRef;
use crate::say::tr;

impl App {
    pub fn open_selection(&mut self) {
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
            Some(Link::Switch(rule)) => self.change_settings(|settings| settings.toggle(rule)),
            Some(Link::Command(index)) => {
                self.overlay = None;
                self.act(BINDINGS[index].action);
            }
            None => {}
        }
    }

    pub fn open_session(&self, name: String) {
        self.background.read(Reading::Open(Target { session: Some(name), ..Target::default() }));
    }

    pub fn open_turn(&self, id: String) {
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

    pub fn edit(&mut self) {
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

    pub fn selected_text(&mut self) -> String {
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
}
