//! The tree beside the text: areas, then files and messages, then blocks.

use crate::model::{Area, Block, BlockId, Group, MarkKind, Origin, SdkRole};
use crate::rebuild::Request;
use crate::render::Presenter;
use crate::render::doc::{Line, Tone, line};
use crate::render::transcript::{mark_tone, sign};
use crate::text::{Text, excerpt, percent, text};
use crate::zhin::release::Setting;
use std::collections::HashMap;
use std::ops::Range;

const MOST_SIGNS: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum NodeId {
    Area(Area),
    Group(BlockId),
    Block(BlockId),
}

impl NodeId {
    /// The middle-level node that holds a block, or is it.
    pub fn group_of(block: &Block) -> Self {
        match &block.group {
            Some(group) => Self::Group(group.id.clone()),
            None => Self::Block(block.id.clone()),
        }
    }
}

pub struct Node {
    pub id: NodeId,
    pub depth: usize,
    /// Never empty.
    pub blocks: Range<usize>,
    /// `None` for a node with nothing under it.
    pub is_open: Option<bool>,
    title: Text,
}

/// What the user has opened or closed.
pub type Folds = HashMap<NodeId, bool>;

pub fn nodes(request: &Request, folds: &Folds, by_size: bool) -> Vec<Node> {
    let blocks = &request.blocks;
    let runs = |within: Range<usize>, together: fn(&Block, &Block) -> bool| {
        let mut runs = Vec::new();
        let mut start = within.start;
        for run in blocks[within].chunk_by(together) {
            runs.push(start..start + run.len());
            start += run.len();
        }
        if by_size {
            runs.sort_by_cached_key(|run| std::cmp::Reverse(tokens(&blocks[run.clone()])));
        }
        runs
    };
    let mut nodes = Vec::new();
    for area in runs(0..blocks.len(), |a, b| a.area == b.area) {
        if !add(&mut nodes, area_node(request, area.clone()), folds) {
            continue;
        }
        for group in runs(area, |a, b| a.group.is_some() && a.group == b.group) {
            if !add(&mut nodes, group_node(&blocks[group.start], group.clone()), folds) {
                continue;
            }
            for leaf in runs(group, |_, _| false) {
                let block = &blocks[leaf.start];
                nodes.push(Node {
                    id: NodeId::Block(block.id.clone()),
                    depth: 2,
                    blocks: leaf,
                    is_open: None,
                    title: block.title.clone(),
                });
            }
        }
    }
    nodes
}

/// Returns whether the node is open.
fn add(nodes: &mut Vec<Node>, mut node: Node, folds: &Folds) -> bool {
    if let (Some(is_open), Some(chosen)) = (&mut node.is_open, folds.get(&node.id)) {
        *is_open = *chosen;
    }
    let is_open = node.is_open == Some(true);
    nodes.push(node);
    is_open
}

fn area_node(request: &Request, blocks: Range<usize>) -> Node {
    let area = request.blocks[blocks.start].area;
    let (title, is_open) = match area {
        Area::Tools => {
            (text!("{label} ({n})", label = area.label(), n = blocks.len()), Some(false))
        }
        Area::Schema => (area.label(), None),
        Area::History if request.release.rules.has(Setting::HistoryTokens) => (
            text!(
                "{label} / {budget}",
                label = area.label(),
                budget = request.history.budget.label()
            ),
            Some(true),
        ),
        _ => (area.label(), Some(true)),
    };
    Node { id: NodeId::Area(area), depth: 0, blocks, is_open, title }
}

fn group_node(first: &Block, blocks: Range<usize>) -> Node {
    let is_authored = matches!(&first.group, Some(Group { id: BlockId::Named(name), .. }) if name == "AGENTS.md" || name == "BOT.md");
    let title = first.group.as_ref().map_or(&first.title, |group| &group.title).clone();
    let is_open = (blocks.len() > 1).then_some(is_authored);
    Node { id: NodeId::group_of(first), depth: 1, blocks, is_open, title }
}

fn tokens(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.tokens).sum()
}

/// Each once, in the order met.
fn notable_marks(blocks: &[Block]) -> Vec<MarkKind> {
    let mut kinds = Vec::new();
    for mark in blocks.iter().flat_map(|block| &block.marks) {
        if !mark.kind.is_routine() && !kinds.contains(&mark.kind) {
            kinds.push(mark.kind);
        }
    }
    kinds
}

/// A reply's words without their JSON, and overheard chat without its bookkeeping.
fn preview(block: &Block) -> String {
    let gist = block.gist();
    let overheard = gist.strip_prefix("- (").and_then(|event| event.split_once(") "));
    let words = match overheard {
        Some((_, words)) => words.into(),
        None if block.is_json => return String::new(),
        None => crate::zhin::reply::readable(gist),
    };
    crate::js::clip_chars(&words, 40)
}

impl Node {
    pub fn line(&self, request: &Request, total: usize, presenter: &Presenter) -> Line {
        let blocks = &request.blocks[self.blocks.clone()];
        let first = &request.blocks[self.blocks.start];
        let is_sent = blocks.iter().any(Block::is_sent);
        let mut kinds = if self.is_open == Some(true) { Vec::new() } else { notable_marks(blocks) };
        let mut row = line(Tone::Dim, Text::own("  ".repeat(self.depth)));
        row = match self.is_open {
            Some(is_open) => row.add(Tone::Dim, if is_open { "▾ " } else { "▸ " }),
            None if !is_sent && !kinds.is_empty() => {
                let kind = kinds.remove(0);
                row.add(mark_tone(kind), text!("{sign} ", sign = sign(kind)))
            }
            None => row.add(Tone::Plain, "  "),
        };
        row = row.add(if is_sent { Tone::Segment(first.segment) } else { Tone::Dim }, &self.title);
        if self.depth == 1 && matches!(first.role(), Some(SdkRole::User | SdkRole::Assistant)) {
            let written = blocks.iter().rfind(|block| {
                !matches!(block.origin, Origin::Recording { .. }) && block.is_sent()
            });
            row = row.add(
                Tone::Dim,
                text!(" {words}", words = excerpt(&preview(written.unwrap_or(first)), 40)),
            );
        }
        for kind in kinds.into_iter().take(MOST_SIGNS) {
            row = row.right(mark_tone(kind), sign(kind));
        }
        if !is_sent {
            let unsent = match (blocks.len(), first.marks.first().and_then(|mark| mark.tokens)) {
                (1, Some(unsent)) => text!("({n})", n = unsent),
                _ => Text::default(),
            };
            return row.right(Tone::Dim, text!(" {size}     ", size = unsent)).clipped();
        }
        let tone = if self.depth == 0 { Tone::Strong } else { Tone::Plain };
        let share = format!("{:>5}", presenter.say(&percent(tokens(blocks), total)));
        row.right(tone, text!(" {size}", size = tokens(blocks)))
            .right(Tone::Dim, Text::own(share))
            .clipped()
    }
}
