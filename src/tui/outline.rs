//! The tree beside the text: areas, then files and messages, then blocks.

use crate::model::{Area, Block, MarkKind, Origin};
use crate::output::doc::{Line, Tone, line};
use crate::output::transcript::{mark_tone, sign};
use crate::output::views::summary::budget_label;
use crate::project::Request;
use crate::say::{Text, excerpt, percent, shown, text};
use crate::zhin::release::Setting;
use std::collections::HashMap;
use std::ops::Range;

pub struct Node {
    pub id: String,
    pub depth: usize,
    pub blocks: Range<usize>,
    /// `None` for a node with nothing under it.
    pub is_open: Option<bool>,
    title: Text,
}

/// What the user has opened or closed, by node id.
pub type Folds = HashMap<String, bool>;

pub fn area_id(area: Area) -> String {
    format!("area:{area:?}")
}

pub fn group_id(block: &Block) -> Option<String> {
    block.group.as_ref().map(|group| format!("group:{}", group.id))
}

pub fn nodes(request: &Request, folds: &Folds, by_size: bool) -> Vec<Node> {
    let blocks = &request.blocks;
    let runs = |within: Range<usize>, together: &dyn Fn(&Block, &Block) -> bool| {
        let mut start = within.start;
        let lengths = blocks[within].chunk_by(together).map(<[Block]>::len);
        let mut runs: Vec<Range<usize>> = lengths
            .map(|length| {
                start += length;
                start - length..start
            })
            .collect();
        if by_size {
            runs.sort_by_cached_key(|run| std::cmp::Reverse(tokens(&blocks[run.clone()])));
        }
        runs
    };
    let mut nodes = Vec::new();
    let mut push =
        |id: String, depth: usize, blocks: &Range<usize>, default: Option<bool>, title: Text| {
            let is_open = default.map(|default| folds.get(&id).copied().unwrap_or(default));
            nodes.push(Node { id, depth, blocks: blocks.clone(), is_open, title });
            is_open == Some(true)
        };
    for area in runs(0..blocks.len(), &|a, b| a.area == b.area) {
        let kind = blocks[area.start].area;
        let title = match kind {
            Area::Tools => text!("{label} ({n})", label = kind.label(), n = area.len()),
            Area::History if request.release.rules.has(Setting::HistoryTokens) => text!(
                "{label} / {budget}",
                label = kind.label(),
                budget = budget_label(request.history.budget)
            ),
            _ => kind.label(),
        };
        if !push(
            area_id(kind),
            0,
            &area,
            (kind != Area::Schema).then_some(kind != Area::Tools),
            title,
        ) {
            continue;
        }
        for run in runs(area, &|a, b| a.group.is_some() && a.group == b.group) {
            let first = &blocks[run.start];
            let title = first.group.as_ref().map_or(&first.title, |group| &group.title).clone();
            let is_authored = first
                .group
                .as_ref()
                .is_some_and(|group| ["AGENTS.md", "BOT.md"].contains(&group.id.as_str()));
            if push(
                group_id(first).unwrap_or_else(|| first.id.clone()),
                1,
                &run,
                (run.len() > 1).then_some(is_authored),
                title,
            ) {
                for leaf in runs(run, &|_, _| false) {
                    push(
                        blocks[leaf.start].id.clone(),
                        2,
                        &leaf,
                        None,
                        blocks[leaf.start].title.clone(),
                    );
                }
            }
        }
    }
    nodes
}

fn tokens(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.tokens).sum()
}

impl Node {
    pub fn line(&self, request: &Request, total: usize) -> Line {
        let blocks = &request.blocks[self.blocks.clone()];
        let (first, tokens) = (&blocks[0], tokens(blocks));
        let is_sent = blocks.iter().any(Block::is_sent);
        let mut kinds: Vec<MarkKind> = Vec::new();
        for mark in
            blocks.iter().flat_map(|block| &block.marks).filter(|_| self.is_open != Some(true))
        {
            if !mark.kind.is_routine() && !kinds.contains(&mark.kind) {
                kinds.push(mark.kind);
            }
        }
        let mut row = line(Tone::Dim, Text::own("  ".repeat(self.depth)));
        row = match (self.is_open, kinds.first().filter(|_| !is_sent).copied()) {
            (Some(is_open), _) => row.add(Tone::Dim, if is_open { "▾ " } else { "▸ " }),
            (None, Some(kind)) => {
                row.add(mark_tone(kinds.remove(0)), text!("{sign} ", sign = sign(kind)))
            }
            (None, None) => row.add(Tone::Plain, "  "),
        };
        row = row.add(if is_sent { Tone::Segment(first.segment) } else { Tone::Dim }, &self.title);
        if self.depth == 1 && first.area >= Area::History && first.section == "user" {
            let words = blocks
                .iter()
                .rfind(|block| !matches!(block.origin, Origin::Recording { .. }) && block.is_sent())
                .or(blocks.first())
                .map(Block::gist);
            row = row.add(
                Tone::Dim,
                text!(
                    " {words}",
                    words = excerpt(&crate::js::clip_chars(words.unwrap_or_default(), 40), 40)
                ),
            );
        }
        row =
            kinds.into_iter().take(3).fold(row, |row, kind| row.right(mark_tone(kind), sign(kind)));
        let size = match first.marks.first().and_then(|mark| mark.tokens) {
            _ if is_sent => shown(tokens),
            Some(unsent) if blocks.len() == 1 => text!("({n})", n = unsent),
            _ => Text::default(),
        };
        let share = if is_sent { percent(tokens, total) } else { Text::default() };
        let tone = if !is_sent {
            Tone::Dim
        } else if self.depth == 0 {
            Tone::Strong
        } else {
            Tone::Plain
        };
        row.right(tone, text!(" {size}", size = size))
            .right(Tone::Dim, Text::own(format!("{:>4}", share.as_str())))
            .clipped()
    }
}
