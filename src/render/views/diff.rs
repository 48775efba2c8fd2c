//! Two calls compared, by block and by character.

use super::heading;
use crate::analysis::Inspector;
use crate::analysis::diff::{BlockChange, Cause, Diff, tools_are_assumed};
use crate::model::{Block, ProviderCount, short_id};
use crate::project::Request;
use crate::render::Presenter;
use crate::render::doc::{Doc, Line, Link, Tone, concealed, line};
use crate::render::row::{Run, paint, spans_of};
use crate::say::{Text, change, excerpt, percent, pick, text, tr};
use similar::{ChangeTag, DiffOp, TextDiff};
use std::time::Duration;

const MOST_LINES_A_BLOCK: usize = 40;
/// Lines that are less alike are shown as one removed and one added.
const LEAST_LIKENESS: f32 = 0.5;
const PATIENCE: Duration = Duration::from_millis(50);

pub fn diff(inspector: &Inspector, diff: &Diff, presenter: &Presenter) -> Doc {
    let name = |request: &Request| {
        let source = if request.is_recorded() {
            tr!("recorded", "实录")
        } else {
            tr!("projected", "推演")
        };
        text!(
            "{id} #{call} ({source})",
            id = short_id(&request.turn_id),
            call = request.at.call,
            source = source
        )
    };
    let mut title = line(Tone::Heading, name(&diff.after));
    if let Some(before) = &diff.before {
        title = title
            .add(Tone::Dim, tr!(" against {before}", "，对比 {before}", before = name(before)));
    }
    let tone = if matches!(diff.prefix.cause, Cause::First | Cause::Appended) {
        Tone::Good
    } else {
        Tone::Warn
    };
    let cached = match diff.after.provider {
        Some(ProviderCount { input, cached: Some(cached), .. }) => tr!(
            "{cached} of {input} cached",
            "{input} 中命中缓存 {cached}",
            cached = cached,
            input = input
        ),
        _ => tr!("unknown: no cache figure was reported", "未知：没有上报缓存数据"),
    };
    let shared = tr!(
        "{n} tokens ({name}), {share}: the most that a cache can hit",
        "{n} tokens（{name}），占 {share}：缓存命中的上限",
        n = diff.prefix.tokens,
        name = inspector.tokenizer.label(),
        share = percent(diff.prefix.tokens, diff.after.total())
    );
    let mut doc = vec![
        title,
        line(Tone::Dim, pick("cause     ", "原因    "))
            .add(tone, diff.prefix.cause.name())
            .add(Tone::Plain, text!(": {why}", why = diff.prefix.cause.explanation())),
        line(Tone::Dim, pick("shared    ", "共享    ")).add(Tone::Plain, shared),
        line(Tone::Dim, pick("after it  ", "其后    "))
            .add(Tone::Plain, text!("{n} tokens", n = diff.changed_tokens())),
        line(Tone::Dim, pick("provider  ", "提供商  ")).add(Tone::Plain, cached),
    ];
    if diff.before.as_ref().is_some_and(|before| tools_are_assumed(before, &diff.after)) {
        doc.push(line(
            Tone::Note,
            tr!(
                "One call was not recorded, so its tools are assumed to be the other's.",
                "其中一次调用没有实录，因此假定两次的工具相同。"
            ),
        ));
    }
    doc.extend(first_change(diff, presenter).unwrap_or_default());
    let changes = diff.block_changes();
    if !changes.is_empty() {
        doc.extend(heading(tr!("Changed blocks", "变化的区块")));
    }
    for change in changes {
        doc.extend(changed_block(diff, change, presenter));
    }
    doc
}

fn changed_block(diff: &Diff, block_change: BlockChange, presenter: &Presenter) -> Doc {
    let block = block_change.block();
    let (sign, request) = match block_change {
        BlockChange::Added(_) => (line(Tone::Good, "+ "), Some(&diff.after)),
        BlockChange::Removed(_) => (line(Tone::Bad, "- "), diff.before.as_ref()),
        BlockChange::Edited { .. } => (line(Tone::Warn, "~ "), Some(&diff.after)),
    };
    let [then, now] = block_change.tokens().map(Option::unwrap_or_default);
    let title = sign
        .add(Tone::Segment(block.segment), block.full_title())
        .add(Tone::Plain, text!("  {change}", change = change(then, now)))
        .link(request.map(|request| Link::Call { at: request.at, block: Some(block.id.clone()) }))
        .clipped();
    if let BlockChange::Edited { before, after } = block_change {
        return [
            vec![title],
            changed_lines(&presenter.content(&before.text), &presenter.content(&after.text)),
        ]
        .concat();
    }
    vec![title.add(Tone::Dim, text!("  {words}", words = excerpt(block.gist(), 60)))]
}

/// The words around a byte of a block's text.
fn place_in(block: &Block, byte: usize, presenter: &Presenter) -> Line {
    let text = presenter.content(&block.text);
    let (before, after) = text.split_at(crate::js::common_prefix(&text, &block.text[..byte]));
    let lead = before.char_indices().rev().nth(24).map_or(before, |(start, _)| &before[start..]);
    let words =
        Run { text: lead.to_owned() + &crate::js::clip_chars(after, 40), tone: Tone::Plain };
    Line::of(spans_of(paint(vec![words], [(lead.len()..lead.len() + 1, Tone::Match)]))).indent(2)
}

fn first_change(diff: &Diff, presenter: &Presenter) -> Option<Doc> {
    let change = diff.prefix.first_change.as_ref()?;
    let block = diff.after.block(&change.block)?;
    let link = Link::Call { at: diff.after.at, block: Some(block.id.clone()) };
    let mut doc: Doc = heading(tr!("First changed character", "第一个变化的字符")).into();
    doc.push(
        line(Tone::Warn, "Δ ")
            .add(Tone::Segment(block.segment), block.full_title())
            .add(Tone::Dim, text!(" · {origin}", origin = block.origin.label()))
            .link(link),
    );
    if !presenter.is_redacting() {
        doc.push(place_in(block, change.byte, presenter));
    }
    if let Some(id) = &change.instead_of
        && *id != block.id
        && let Some(other) = diff.before.as_ref()?.block(id)
    {
        let words = tr!(
            "the earlier call had {title} here",
            "上一次调用在这里是 {title}",
            title = other.full_title()
        );
        doc.push(line(Tone::Dim, words).indent(2));
    }
    Some(doc)
}

/// Both texts are concealed already.
fn changed_lines(before: &str, after: &str) -> Doc {
    let old: Vec<&str> = before.split('\n').collect();
    let new: Vec<&str> = after.split('\n').collect();
    let mut doc = Doc::new();
    let whole = |tone: Tone, sign: &'static str, text: &str| {
        line(tone, concealed(text)).gutter(Tone::Dim, sign)
    };
    let by_line = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    for operation in
        by_line.ops().iter().filter(|operation| !matches!(operation, DiffOp::Equal { .. }))
    {
        let removed = &old[operation.old_range()];
        let added = &new[operation.new_range()];
        for index in 0..removed.len().max(added.len()) {
            if doc.len() >= MOST_LINES_A_BLOCK {
                doc.push(line(Tone::Dim, tr!("… more lines differ", "……还有更多行不同")).indent(2));
                return doc;
            }
            match removed
                .get(index)
                .zip(added.get(index))
                .and_then(|(old, new)| by_character(old, new))
            {
                Some(pair) => doc.extend(pair),
                None => {
                    doc.extend(removed.get(index).map(|text| whole(Tone::Removed, "  - ", text)));
                    doc.extend(added.get(index).map(|text| whole(Tone::Added, "  + ", text)));
                }
            }
        }
    }
    doc
}

fn by_character(old: &str, new: &str) -> Option<[Line; 2]> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_chars(old, new);
    if diff.ratio() < LEAST_LIKENESS {
        return None;
    }
    let mut removed = Line::default().gutter(Tone::Dim, "  - ");
    let mut added = Line::default().gutter(Tone::Dim, "  + ");
    let changes: Vec<_> = diff.iter_all_changes().collect();
    for run in changes.chunk_by(|a, b| a.tag() == b.tag()) {
        let text = Text::own(run.iter().map(|change| change.value()).collect::<String>());
        match run[0].tag() {
            ChangeTag::Delete => removed = removed.add(Tone::Removed, text),
            ChangeTag::Insert => added = added.add(Tone::Added, text),
            ChangeTag::Equal => {
                removed = removed.add(Tone::Plain, &text);
                added = added.add(Tone::Plain, text);
            }
        }
    }
    Some([removed, added])
}
