//! The outline and the text of the request, which follow each other.

use super::outline::{self, Folds, Node};
use super::pager::{Content, Pager};
use crate::analysis::Tokenizer;
use crate::js;
use crate::model::{Area, Block, Origin};
use crate::output::transcript::{self, Entry, Item};
use crate::project::Request;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

pub struct RequestPane {
    /// Concealed, and with the marks of other analyses.
    pub request: Rc<Request>,
    pub outline: Pager,
    pub text: Pager,
    pub text_has_focus: bool,
    pub annotated: bool,
    pub by_size: bool,
    pub boundaries: Option<Arc<Tokenizer>>,
    nodes: Vec<Node>,
    folds: Folds,
}

impl RequestPane {
    pub fn new(request: Request) -> Self {
        let mut pane = Self {
            request: Rc::new(request),
            outline: Pager::default(),
            text: Pager::default(),
            text_has_focus: false,
            annotated: true,
            by_size: false,
            boundaries: None,
            nodes: Vec::new(),
            folds: Folds::new(),
        };
        pane.show(pane.request.clone());
        // Tool schemas come first, but are seldom what anyone came to read.
        let own_text = pane
            .request
            .blocks
            .iter()
            .position(|block| matches!(block.origin, Origin::File { .. }));
        pane.select_block(own_text.unwrap_or(0), false);
        pane.outline.top = Default::default();
        pane
    }

    fn entries(&self) -> &[Entry] {
        if let Content::Transcript { entries, .. } = &self.text.content { entries } else { &[] }
    }

    fn first_entry(&self, block: usize) -> usize {
        self.entries().partition_point(|entry| entry.block < block)
    }

    /// Selection and scroll stay with their blocks; if one is gone, with the nearest before it.
    pub fn show(&mut self, request: Rc<Request>) {
        let old = std::mem::replace(&mut self.request, request.clone());
        let anchor = |line: usize| {
            self.entries()
                .get(line)
                .map(|entry| (entry.block, line - self.first_entry(entry.block)))
        };
        let anchors = [self.text.top.line, self.text.cursor.line].map(anchor);
        let entries = transcript::entries(&request, self.annotated);
        self.text.set_content(Content::Transcript {
            request: request.clone(),
            entries,
            boundaries: self.boundaries.clone(),
        });
        let now =
            |block: usize| request.blocks.iter().position(|other| other.id == old.blocks[block].id);
        let [top, cursor] = anchors.map(|anchor| {
            let (block, offset) = anchor?;
            Some(match now(block) {
                Some(block) => (self.first_entry(block) + offset)
                    .min(self.first_entry(block + 1).saturating_sub(1)),
                None => self.first_entry((0..block).rev().find_map(now).unwrap_or(0)),
            })
        });
        (self.text.top.line, self.text.cursor.line) = (top.unwrap_or(0), cursor.unwrap_or(0));
        self.rebuild_outline();
    }

    pub fn rebuild_outline(&mut self) {
        let old = std::mem::replace(
            &mut self.nodes,
            outline::nodes(&self.request, &self.folds, self.by_size),
        );
        let total = self.request.total();
        self.outline.set_content(Content::Doc(
            self.nodes.iter().map(|node| node.line(&self.request, total)).collect(),
        ));
        let now = |line: usize| {
            old.iter()
                .take(line + 1)
                .rev()
                .find_map(|was| self.nodes.iter().position(|node| node.id == was.id))
        };
        let [top, cursor] =
            [self.outline.top.line, self.outline.cursor.line].map(|line| now(line).unwrap_or(0));
        self.outline.top.line = top;
        self.outline.select(cursor);
    }

    fn node(&self) -> Option<&Node> {
        self.nodes.get(self.outline.cursor.line)
    }

    pub fn focused(&mut self) -> &mut Pager {
        if self.text_has_focus { &mut self.text } else { &mut self.outline }
    }

    /// Brings the other half to where the focused one is.
    pub fn follow_focus(&mut self) {
        if !self.text_has_focus {
            return self.text.jump_to(self.first_entry(self.selection().start), 0);
        }
        let block = self.selection().start;
        if let Some(line) = self.nodes.iter().rposition(|node| node.blocks.contains(&block)) {
            self.outline.select(line);
        }
    }

    pub fn selection(&self) -> Range<usize> {
        let in_text = self
            .entries()
            .get(self.text.cursor.line)
            .filter(|_| self.text_has_focus)
            .map(|entry| entry.block..entry.block + 1);
        in_text.or_else(|| Some(self.node()?.blocks.clone())).unwrap_or_default()
    }

    pub fn selected_block(&self) -> Option<&Block> {
        self.request.blocks.get(self.selection().start)
    }

    /// The mark under the text's cursor, if it is on one.
    pub fn selected_mark(&self) -> Option<usize> {
        match self.entries().get(self.text.cursor.line).filter(|_| self.text_has_focus)?.item {
            Item::Mark(mark) => Some(mark),
            _ => None,
        }
    }

    /// The line of sent text under the cursor.
    pub fn selected_words(&self) -> Option<&str> {
        match self.entries().get(self.text.cursor.line).filter(|_| self.text_has_focus)? {
            Entry { block, item: Item::Text(range) } => {
                Some(transcript::sent_text(&self.request.blocks[*block], range))
            }
            _ => None,
        }
    }

    /// What is sent of the selection, without annotations.
    pub fn selected_text(&self) -> String {
        let mut text = String::new();
        let mut sent =
            self.request.blocks[self.selection()].iter().filter(|block| block.is_sent()).peekable();
        while let Some(block) = sent.next() {
            text.push_str(&block.text);
            if sent.peek().is_some_and(|next| !next.continues()) {
                text.push_str(if block.area == Area::System { &block.glue } else { "\n" });
            }
        }
        js::export(&text).into_owned()
    }

    /// With `unfold`, the nodes above it are opened.
    pub fn select_block(&mut self, index: usize, unfold: bool) {
        if let Some(block) = self.request.blocks.get(index).filter(|_| unfold) {
            self.folds.extend(
                [outline::area_id(block.area)]
                    .into_iter()
                    .chain(outline::group_id(block))
                    .map(|id| (id, true)),
            );
            self.rebuild_outline();
        }
        let line = self.nodes.iter().rposition(|node| node.blocks.contains(&index)).unwrap_or(0);
        self.outline.select(line);
        self.text.jump_to(self.first_entry(index), 0);
    }

    /// Shows the start of the history, unless the selection is there already.
    pub fn show_window_edge(&mut self) {
        let history = self.nodes.iter().position(|node| node.id == outline::area_id(Area::History));
        if let Some(line) = history
            .filter(|_| self.selected_block().is_none_or(|block| block.area != Area::History))
        {
            self.outline.jump_to(line, 0);
            self.text.jump_to(self.first_entry(self.nodes[line].blocks.start), 0);
        }
    }

    pub fn is_on_fold(&self) -> bool {
        !self.text_has_focus && self.node().is_some_and(|node| node.is_open.is_some())
    }

    /// `None` toggles. Closing what is not open goes to its parent.
    pub fn fold(&mut self, open: Option<bool>) {
        let Some(node) = self.node() else { return };
        match node.is_open.filter(|&is_open| open != Some(is_open)) {
            Some(is_open) => {
                self.folds.insert(node.id.clone(), !is_open);
                self.rebuild_outline();
            }
            None if open == Some(true) => self.text_has_focus = true,
            None => {
                let parent = self.nodes[..self.outline.cursor.line]
                    .iter()
                    .rposition(|above| above.depth < node.depth);
                self.outline.select(parent.unwrap_or(self.outline.cursor.line));
                self.follow_focus();
            }
        }
    }

    /// Acts on every node as deep as the selected one.
    pub fn fold_all(&mut self, open: bool) {
        let depth = self.node().map_or(0, |node| node.depth.min(1));
        self.folds.extend(
            self.nodes
                .iter()
                .filter(|node| node.depth == depth)
                .map(|node| (node.id.clone(), open)),
        );
        self.rebuild_outline();
    }
}
