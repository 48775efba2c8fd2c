//! Two calls compared, by block and by character.

use crate::analysis::Inspector;
use crate::analysis::cache::Order;
use crate::analysis::cache::prefix::{Divergence, tools_are_assumed};
use crate::analysis::diff::{BlockChange, Diff};
use crate::model::{Block, ProviderCount, short_id};
use crate::rebuild::Request;
use crate::render::Presenter;
use crate::render::doc::{Doc, Line, Link, Tone, concealed, line};
use crate::render::row::{Run, paint, spans_of};
use crate::render::widgets::heading;
use crate::text::{Text, change, duration, excerpt, percent, text, tr};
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
            tr!("rebuilt", "重建")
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
    let mut doc = vec![title];
    doc.extend(facts(inspector, diff));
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

/// The cache comes first, since a pause loses it without changing a byte.
fn facts(inspector: &Inspector, diff: &Diff) -> Doc {
    let Diff { cache, prefix, after, .. } = diff;
    let row = |label: Text| line(Tone::Dim, label);
    let expected = if cache.reported > Some(cache.expected) {
        tr!("the call before explains about {n}", "上一次调用可解释约 {n}", n = cache.expected)
    } else if cache.is_upper_bound && cache.expected > 0 {
        tr!("expected at most about {n}", "预期至多约 {n}", n = cache.expected)
    } else {
        tr!("expected about {n}", "预期约 {n}", n = cache.expected)
    };
    let mut hit = vec![expected];
    if let Some(ProviderCount { input, cached, written, .. }) = after.provider {
        hit.extend(
            cached.map(|n| {
                tr!("reported {n} of {input}", "实际 {n}，共 {input}", n = n, input = input)
            }),
        );
        hit.extend(written.map(|n| tr!("{n} written", "写入 {n}", n = n)));
    }
    let what = if diff.is_usual_turn_change() {
        tr!(
            "as at every new turn, the last turn is now sent as history, without its per-turn context",
            "和每个新轮次一样，上一轮变成了历史，不再带单轮上下文"
        )
    } else {
        prefix.cause.explanation()
    };
    let is_harmless = matches!(prefix.cause, Divergence::First | Divergence::Appended)
        || diff.is_usual_turn_change();
    let shared = tr!(
        "{n} tokens ({name}), {share} of the call; {rest} after that",
        "{n} tokens（{name}），占本次调用的 {share}；其后还有 {rest}",
        n = prefix.tokens,
        name = inspector.tokenizer.description(),
        share = percent(prefix.tokens, after.total()),
        rest = diff.changed_tokens()
    );
    let mut doc = vec![
        row(tr!("cache     ", "缓存    "))
            .add(if cache.is_a_loss() { Tone::Warn } else { Tone::Plain }, cache.explanation()),
        row(tr!("hit       ", "命中    ")).add(Tone::Plain, Text::join(hit, " · ")),
    ];
    doc.extend(cache.idle.map(|idle| {
        row(tr!("pause     ", "间隔    ")).add(
            Tone::Plain,
            tr!("{time} since the earlier call", "距上一次调用 {time}", time = duration(idle)),
        )
    }));
    doc.push(
        row(tr!("change    ", "变化    "))
            .add(if is_harmless { Tone::Plain } else { Tone::Warn }, prefix.cause.name())
            .add(Tone::Plain, text!(": {what}", what = what)),
    );
    doc.push(row(tr!("shared    ", "相同    ")).add(Tone::Plain, shared));
    if cache.rules.order == Order::NotKnown && prefix.cause == Divergence::Tools {
        doc.push(line(
            Tone::Note,
            tr!(
                "Where this provider puts the tools is not known; they are taken to come first.",
                "该提供商把工具放在哪里未知；这里假定在最前面。"
            ),
        ));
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
