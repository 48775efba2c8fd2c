//! The outline and the text of the request, which follow each other.

use super::outline::{self, Folds, Node, NodeId};
use super::pager::{Pager, PagerContent};
use super::selection::Selection;
use crate::js;
use crate::measure::Tokenizer;
use crate::model::{Area, Block};
use crate::rebuild::Request;
use crate::render::Presenter;
use crate::render::conceal::with_concealed_blocks;
use crate::render::transcript::{self, Entry, Item};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// One of the two halves of the Request tab.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PaneHalf {
    Outline,
    Text,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folding {
    Open,
    Close,
    Toggle,
}

pub struct RequestPane {
    /// With its blocks concealed.
    request: Rc<Request>,
    presenter: Presenter,
    tokenizer: Arc<Tokenizer>,
    outline: Pager,
    text: Pager,
    focus: PaneHalf,
    is_annotated: bool,
    is_by_size: bool,
    shades_tokens: bool,
    nodes: Vec<Node>,
    folds: Folds,
}

impl RequestPane {
    pub fn new(selection: &Selection, presenter: &Presenter) -> Self {
        let request = Rc::new(with_concealed_blocks(selection.shown().request(), presenter));
        let mut pane = Self {
            request: request.clone(),
            presenter: presenter.clone(),
            tokenizer: selection.scenario().tokenizer.clone(),
            outline: Pager::default(),
            text: Pager::default(),
            focus: PaneHalf::Outline,
            is_annotated: true,
            is_by_size: false,
            shades_tokens: false,
            nodes: Vec::new(),
            folds: Folds::new(),
        };
        pane.set_request(request.clone());
        let largest = request.largest_blocks(1);
        pane.unfold_to(|block| largest.first().is_none_or(|largest| largest.id == block.id));
        pane.outline.move_to_lines(0, pane.outline.cursor().line);
        pane
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn is_annotated(&self) -> bool {
        self.is_annotated
    }

    pub fn is_by_size(&self) -> bool {
        self.is_by_size
    }

    pub fn shades_tokens(&self) -> bool {
        self.shades_tokens
    }

    pub fn show(&mut self, selection: &Selection, presenter: &Presenter) {
        self.presenter = presenter.clone();
        self.tokenizer = selection.scenario().tokenizer.clone();
        self.set_request(Rc::new(with_concealed_blocks(selection.shown().request(), presenter)));
    }

    pub fn toggle_annotations(&mut self) {
        self.is_annotated = !self.is_annotated;
        self.set_request(self.request.clone());
    }

    pub fn toggle_shading(&mut self) {
        self.shades_tokens = !self.shades_tokens;
        self.set_request(self.request.clone());
    }

    pub fn toggle_order(&mut self) {
        self.is_by_size = !self.is_by_size;
        self.rebuild_outline();
        self.outline.select(0);
        self.follow_focus();
    }

    fn entries(&self) -> &[Entry] {
        if let PagerContent::Transcript { entries, .. } = self.text.content() {
            entries
        } else {
            &[]
        }
    }

    fn first_entry(&self, block: usize) -> usize {
        self.entries().partition_point(|entry| entry.block < block)
    }

    /// Selection and scroll stay with their blocks.
    fn set_request(&mut self, request: Rc<Request>) {
        let old = std::mem::replace(&mut self.request, request.clone());
        let place = |line: usize| {
            self.entries()
                .get(line)
                .map(|entry| (entry.block, line - self.first_entry(entry.block)))
        };
        let places = [self.text.top().line, self.text.cursor().line].map(place);
        let entries = transcript::entries(&request, self.is_annotated);
        let boundaries =
            (self.shades_tokens && !self.tokenizer.is_estimate()).then(|| self.tokenizer.clone());
        self.text.set_content(
            PagerContent::Transcript { request, entries, boundaries },
            &self.presenter,
        );
        let [top, cursor] = places
            .map(|place| place.map_or(0, |(block, offset)| self.line_now(&old, block, offset)));
        self.text.move_to_lines(top, cursor);
        self.rebuild_outline();
    }

    /// Where a line of an older request's block is now; if the block is gone, the nearest before it.
    fn line_now(&self, old: &Request, block: usize, offset: usize) -> usize {
        let now = |block: usize| {
            self.request.blocks.iter().position(|other| other.id == old.blocks[block].id)
        };
        match now(block) {
            Some(block) => (self.first_entry(block) + offset)
                .min(self.first_entry(block + 1).saturating_sub(1)),
            None => self.first_entry((0..block).rev().find_map(now).unwrap_or(0)),
        }
    }

    fn rebuild_outline(&mut self) {
        let old = std::mem::replace(
            &mut self.nodes,
            outline::nodes(&self.request, &self.folds, self.is_by_size),
        );
        let total = self.request.total();
        let lines = self.nodes.iter().map(|node| node.line(&self.request, total, &self.presenter));
        self.outline.set_content(PagerContent::Doc(lines.collect()), &self.presenter);
        let now = |line: usize| {
            let mut from_there_up = old.iter().take(line + 1).rev();
            from_there_up
                .find_map(|was| self.nodes.iter().position(|node| node.id == was.id))
                .unwrap_or(0)
        };
        let [top, cursor] = [self.outline.top().line, self.outline.cursor().line].map(now);
        self.outline.move_to_lines(top, cursor);
        self.outline.select(cursor);
    }

    fn node(&self) -> Option<&Node> {
        self.nodes.get(self.outline.cursor().line)
    }

    pub fn pager(&mut self, half: PaneHalf) -> &mut Pager {
        match half {
            PaneHalf::Outline => &mut self.outline,
            PaneHalf::Text => &mut self.text,
        }
    }

    pub fn focused(&mut self) -> &mut Pager {
        self.pager(self.focus)
    }

    pub fn focused_half(&self) -> PaneHalf {
        self.focus
    }

    pub fn focus(&mut self, half: PaneHalf) {
        self.focus = half;
    }

    pub fn switch_focus(&mut self) {
        self.focus = if self.focus == PaneHalf::Text { PaneHalf::Outline } else { PaneHalf::Text };
    }

    pub fn half_at(&self, position: ratatui::layout::Position) -> Option<PaneHalf> {
        if self.text.area().contains(position) {
            return Some(PaneHalf::Text);
        }
        self.outline.area().contains(position).then_some(PaneHalf::Outline)
    }

    /// Brings the other half to where the focused one is.
    pub fn follow_focus(&mut self) {
        let block = self.selection().start;
        if self.focus == PaneHalf::Outline {
            self.text.jump_to(self.first_entry(block), 0);
        } else if let Some(line) = self.line_of(block) {
            self.outline.select(line);
        }
    }

    fn line_of(&self, block: usize) -> Option<usize> {
        self.nodes.iter().rposition(|node| node.blocks.contains(&block))
    }

    /// `None` while the outline has the focus.
    fn selected_entry(&self) -> Option<&Entry> {
        if self.focus == PaneHalf::Text {
            self.entries().get(self.text.cursor().line)
        } else {
            None
        }
    }

    pub fn selection(&self) -> Range<usize> {
        match self.selected_entry() {
            Some(entry) => entry.block..entry.block + 1,
            None => self.node().map(|node| node.blocks.clone()).unwrap_or_default(),
        }
    }

    pub fn selected_block(&self) -> Option<&Block> {
        self.request.blocks.get(self.selection().start)
    }

    pub fn selected_mark(&self) -> Option<usize> {
        let Item::Mark(mark) = self.selected_entry()?.item else { return None };
        Some(mark)
    }

    /// The line of sent text under the cursor.
    pub fn selected_words(&self) -> Option<&str> {
        let Entry { block, item: Item::Text(range), .. } = self.selected_entry()? else {
            return None;
        };
        Some(transcript::sent_text(&self.request.blocks[*block], range))
    }

    /// What is sent of the selection, without annotations.
    pub fn selected_text(&self) -> String {
        let mut text = String::new();
        let mut sent =
            self.request.blocks[self.selection()].iter().filter(|block| block.is_sent()).peekable();
        while let Some(block) = sent.next() {
            text.push_str(&block.text);
            if sent.peek().is_some_and(|next| !next.continues()) {
                text.push_str(if block.area == Area::System { &block.separator } else { "\n" });
            }
        }
        js::export(&text).into_owned()
    }

    pub fn select_block(&mut self, index: usize) {
        self.outline.select(self.line_of(index).unwrap_or(0));
        self.text.jump_to(self.first_entry(index), 0);
    }

    /// Selects the first block that is wanted, and opens the nodes above it.
    pub fn unfold_to(&mut self, is_wanted: impl Fn(&Block) -> bool) {
        let Some(index) = self.request.blocks.iter().position(is_wanted) else { return };
        let block = &self.request.blocks[index];
        self.folds.insert(NodeId::Area(block.area), true);
        self.folds.insert(NodeId::group_of(block), true);
        self.rebuild_outline();
        self.select_block(index);
    }

    /// Shows the start of the history, unless the selection is there already.
    pub fn show_window_edge(&mut self) {
        if self.selected_block().is_some_and(|block| block.area == Area::History) {
            return;
        }
        if let Some(line) =
            self.nodes.iter().position(|node| node.id == NodeId::Area(Area::History))
        {
            self.outline.jump_to(line, 0);
            self.text.jump_to(self.first_entry(self.nodes[line].blocks.start), 0);
        }
    }

    pub fn is_on_fold(&self) -> bool {
        self.focus == PaneHalf::Outline && self.node().is_some_and(|node| node.is_open.is_some())
    }

    /// Opening what is not closed goes to the text; closing what is not open goes to its parent.
    pub fn fold(&mut self, folding: Folding) {
        if folding == Folding::Close && self.focus == PaneHalf::Text {
            return self.focus(PaneHalf::Outline);
        }
        let Some(node) = self.node() else { return };
        match (node.is_open, folding) {
            (Some(is_open @ true), Folding::Close | Folding::Toggle)
            | (Some(is_open @ false), Folding::Open | Folding::Toggle) => {
                self.folds.insert(node.id.clone(), !is_open);
                self.rebuild_outline();
            }
            (_, Folding::Open) => self.focus(PaneHalf::Text),
            _ => {
                let line = self.outline.cursor().line;
                let parent = self.nodes[..line].iter().rposition(|above| above.depth < node.depth);
                self.outline.select(parent.unwrap_or(line));
                self.follow_focus();
            }
        }
    }

    /// Acts on every node as deep as the selected one.
    pub fn fold_all(&mut self, folding: Folding) {
        let depth = self.node().map_or(0, |node| node.depth.min(1));
        for node in self.nodes.iter().filter(|node| node.depth == depth) {
            self.folds.insert(node.id.clone(), folding == Folding::Open);
        }
        self.rebuild_outline();
    }
}
