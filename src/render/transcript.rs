//! A request as lines: its sent text, with our annotations between the lines.
//!
//! Entries only point into the request, so that a long one costs little until it is drawn.

use super::Presenter;
use super::doc::{Line, Link, Tone, line, span};
use super::highlight::Highlighter;
use super::row::{Run, paint, spans_of};
use crate::analysis::Tokenizer;
use crate::model::{Area, Block, Known, Mark, MarkKind, Origin, SdkRole};
use crate::rebuild::Request;
use crate::text::{Text, shown, text, tr};
use crate::zhin::release::Setting;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Title,
    Mark(usize),
    /// Bytes of the block's text followed by its separator, without the newline.
    Text(Range<usize>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub block: usize,
    pub item: Item,
    /// For a line of fenced code, the bytes of its language's name.
    pub language: Option<Range<usize>>,
}

impl Entry {
    pub fn link(&self) -> Link {
        Link::Block {
            block: self.block,
            mark: if let Item::Mark(mark) = self.item { Some(mark) } else { None },
        }
    }
}

/// Without `annotated`, only what is sent.
pub fn entries(request: &Request, annotated: bool) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut is_mid_line = false;
    for (index, block) in request.blocks.iter().enumerate() {
        let mut push = |item: Item| entries.push(Entry { block: index, item, language: None });
        // The title line already tells of these two.
        let has_line = |(_, mark): &(usize, &Mark)| annotated && !mark.kind.is_routine();
        let mut marks: Vec<(Option<usize>, usize)> = block
            .marks
            .iter()
            .enumerate()
            .filter(has_line)
            .map(|(at, mark)| (mark.at.as_ref().map(|range| range.start), at))
            .collect();
        marks.sort_unstable();
        let mut marks = marks.into_iter().peekable();
        if annotated && block.is_sent() {
            push(Item::Title);
        }
        while let Some((_, mark)) = marks.next_if(|(start, _)| start.is_none()) {
            push(Item::Mark(mark));
        }
        let length = block.text.len() + block.separator.len();
        let in_separator =
            memchr::memchr_iter(b'\n', block.separator.as_bytes()).map(|at| block.text.len() + at);
        // Blocks of the system prompt are one text, so a newline may belong to the line before.
        let mut start =
            usize::from(is_mid_line && block.area == Area::System && block.text.starts_with('\n'));
        let newlines =
            memchr::memchr_iter(b'\n', block.text.as_bytes()).chain(in_separator).skip(start);
        for end in newlines.chain([length]) {
            if end < length || start < end {
                push(Item::Text(start..end));
                is_mid_line = end == length && block.area == Area::System;
            }
            while let Some((_, mark)) = marks.next_if(|(at, _)| *at <= Some(end)) {
                push(Item::Mark(mark));
            }
            start = end + 1;
        }
        for (_, mark) in marks {
            push(Item::Mark(mark));
        }
    }
    note_languages(request, &mut entries);
    entries
}

fn note_languages(request: &Request, entries: &mut [Entry]) {
    for of_block in entries.chunk_by_mut(|a, b| a.block == b.block) {
        let block = &request.blocks[of_block[0].block];
        let mut open: Option<Range<usize>> = None;
        for entry in of_block {
            let Item::Text(range) = &entry.item else { continue };
            let text = sent_text(block, range).trim_end();
            let fenced = text.trim_start();
            if !fenced.starts_with("```") && !fenced.starts_with("~~~") {
                entry.language.clone_from(&open);
            } else if open.take().is_none() {
                let name = fenced.trim_start_matches(['`', '~', ' ']);
                let start = range.start + text.len() - name.len();
                open = Some(start..start + name.find(' ').unwrap_or(name.len()));
            }
        }
    }
}

/// Parses the request's first lines of code, so that drawing them compiles no grammar.
pub fn warm_up(request: &Request, highlighter: &Highlighter) {
    for entry in entries(request, false).iter().filter(|entry| entry.language.is_some()).take(200) {
        let (Item::Text(range), Some(language)) = (&entry.item, &entry.language) else { continue };
        let block = &request.blocks[entry.block];
        highlighter.code(sent_text(block, language), sent_text(block, range));
    }
}

/// The sent text of a [`Item::Text`]; the separator's first line is always empty.
pub fn sent_text<'a>(block: &'a Block, range: &Range<usize>) -> &'a str {
    let length = block.text.len();
    if range.start > length {
        &block.separator[range.start - length..range.end - length]
    } else {
        &block.text[range.start..range.end.min(length)]
    }
}

pub fn mark_tone(kind: MarkKind) -> Tone {
    match kind {
        MarkKind::Unknown
        | MarkKind::Unconfirmed
        | MarkKind::Redacted
        | MarkKind::Cut
        | MarkKind::FirstChange => Tone::Warn,
        MarkKind::Lint | MarkKind::SplitEmoji => Tone::Bad,
        _ => Tone::Note,
    }
}

pub fn sign(kind: MarkKind) -> Text {
    Text::own(kind.sign())
}

/// The request's blocks must be concealed already. `boundaries` shades every other token.
pub fn render(
    request: &Request,
    entry: &Entry,
    boundaries: Option<&Tokenizer>,
    presenter: &Presenter,
) -> Line {
    let block = &request.blocks[entry.block];
    let line = match &entry.item {
        Item::Title => {
            title_line(block, entry.block.checked_sub(1).map(|previous| &request.blocks[previous]))
        }
        Item::Mark(mark) => mark_line(request, entry.block, &block.marks[*mark]),
        Item::Text(range) => {
            text_line(block, range, entry.language.as_ref(), boundaries, presenter)
        }
    };
    line.link(entry.link())
}

fn title_line(block: &Block, previous: Option<&Block>) -> Line {
    let continues = previous.is_some_and(|previous| {
        previous.is_sent() && block.group.is_some() && previous.group == block.group
    });
    let title = match &block.group {
        Some(group) if !continues && block.area >= Area::History => {
            match block.role().map(SdkRole::label) {
                Some(role) if role != group.title => {
                    text!("{role} · {title}", role = role, title = group.title)
                }
                _ => group.title.clone(),
            }
        }
        _ if continues || matches!(block.origin, Origin::File { .. }) => block.title.clone(),
        _ => block.full_title(),
    };
    let mut line = line(Tone::Border, if continues { "┄┄ " } else { "── " })
        .add(Tone::Segment(block.segment), title);
    line = line.add(Tone::Dim, text!(" · {origin} · ", origin = block.origin.label()));
    line = line.add(
        if block.known == Known::Borrowed { Tone::Note } else { Tone::Dim },
        block.known.label(),
    );
    for alias in
        block.marks.iter().filter(|mark| matches!(mark.kind, MarkKind::Alias | MarkKind::Prefixed))
    {
        line = line.add(Tone::Dim, text!(" · {label}", label = alias.label));
    }
    Line {
        fill: Some(if continues { '┄' } else { '─' }),
        ..line.right(Tone::Dim, shown(block.tokens)).clipped()
    }
}

fn mark_line(request: &Request, index: usize, mark: &Mark) -> Line {
    let block = &request.blocks[index];
    let tone = mark_tone(mark.kind);
    let label = match mark.kind {
        MarkKind::Unknown => text!("{title}  {label}", title = block.title, label = mark.label),
        _ => mark.label.clone(),
    };
    let size = match (mark.kind, mark.tokens) {
        (MarkKind::CacheBreakpoint, _) => {
            let before: usize = request.blocks[..index].iter().map(|block| block.tokens).sum();
            Some(tr!(
                "{before} before, {after} after",
                "之前 {before}，之后 {after}",
                before = before,
                after = request.total() - before
            ))
        }
        (MarkKind::Unknown, tokens) => {
            tokens.map(|n| tr!("{n} by its trace", "轨迹记为 {n}", n = n))
        }
        (_, Some(n))
            if mark.uses_budget
                && block.area == Area::History
                && request.release.rules.has(Setting::HistoryTokens) =>
        {
            Some(tr!("takes {n} of the budget", "仍占预算 {n}", n = n))
        }
        (_, tokens) if mark.uses_budget => tokens.map(|n| tr!("{n} not sent", "{n} 未发送", n = n)),
        (MarkKind::Cut, tokens) => tokens.map(|n| tr!("loses {n}", "丢失 {n}", n = n)),
        (_, tokens) => tokens.map(|n| tr!("saves {n}", "节省 {n}", n = n)),
    };
    let is_rule = matches!(mark.kind, MarkKind::CacheBreakpoint | MarkKind::WindowEdge);
    Line {
        right: size.map(|size| span(Tone::Dim, size)).into_iter().collect(),
        fill: is_rule.then_some('═'),
        ..line(tone, text!("{sign} {label}", sign = sign(mark.kind), label = label))
    }
}

fn text_line(
    block: &Block,
    range: &Range<usize>,
    language: Option<&Range<usize>>,
    boundaries: Option<&Tokenizer>,
    presenter: &Presenter,
) -> Line {
    let text = sent_text(block, range);
    let tone = match text.as_bytes() {
        _ if range.start > block.text.len() => Tone::Dim,
        _ if language.is_some() => Tone::Plain,
        [b'#', ..] if block.area == Area::System => Tone::Heading,
        [b'[', .., b']'] if block.area >= Area::History => Tone::Dim,
        _ => Tone::Plain,
    };
    let plain = || vec![Run { text: text.into(), tone }];
    let row = if let Some(tokenizer) = boundaries {
        let ends = tokenizer.token_ends(text);
        paint(
            plain(),
            ends.chunks_exact(2).map(|pair| (pair[0].min(pair[1])..pair[1], Tone::Token)),
        )
    } else if let Some((language, highlighter)) = language.zip(presenter.highlighter.as_ref()) {
        let code = paint(plain(), highlighter.code(sent_text(block, language), text));
        paint(code, marked_ranges(block, range))
    } else if block.is_json || (text.starts_with("{\"") && text.ends_with('}')) {
        paint(presenter.json_row(tone, text), marked_ranges(block, range))
    } else {
        paint(plain(), marked_ranges(block, range))
    };
    Line::of(spans_of(row)).gutter(Tone::Fill(block.segment), "▌").gutter(Tone::Plain, " ")
}

/// The marked words within one line, counted from its start.
fn marked_ranges(
    block: &Block,
    range: &Range<usize>,
) -> impl Iterator<Item = (Range<usize>, Tone)> {
    block.marks.iter().filter_map(|mark| {
        let at = mark.at.as_ref().filter(|at| at.start < range.end && at.end > range.start)?;
        let tone = match mark.kind {
            MarkKind::Alias | MarkKind::Prefixed | MarkKind::ReplyTo | MarkKind::Quote => {
                Tone::Link
            }
            MarkKind::FirstChange => Tone::Match,
            _ => Tone::Warn,
        };
        Some((at.start.saturating_sub(range.start)..at.end - range.start, tone))
    })
}
