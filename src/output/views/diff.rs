//! Two calls compared, by block and by character.

use super::heading;
use crate::analysis::Inspector;
use crate::analysis::diff::{Cause, Diff, tools_are_assumed};
use crate::model::{Block, short_id};
use crate::output::conceal::conceal_text;
use crate::output::doc::{Doc, Line, Link, Tone, line};
use crate::project::Request;
use crate::say::privacy::is_redacting;
use crate::say::{Text, change, excerpt, percent, pick, text, tr};
use similar::{ChangeTag, DiffOp, TextDiff};
use std::time::Duration;

const MOST_LINES_A_BLOCK: usize = 40;
/// Lines that are less alike are shown as one removed and one added.
const LEAST_LIKENESS: f32 = 0.5;
const PATIENCE: Duration = Duration::from_millis(50);

pub fn diff(inspector: &Inspector, diff: &Diff) -> Doc {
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
    let tone =
        if matches!(diff.cause, Cause::First | Cause::Appended) { Tone::Good } else { Tone::Warn };
    let cached = match diff.after.provider {
        Some(count) if count.cached.is_some() => tr!(
            "{cached} of {input} cached",
            "{input} 中命中缓存 {cached}",
            cached = count.cached.unwrap_or_default(),
            input = count.input
        ),
        _ => tr!("unknown: no cache figure was reported", "未知：没有上报缓存数据"),
    };
    let shared = tr!(
        "{n} tokens ({name}), {share}: the most that a cache can hit",
        "{n} tokens（{name}），占 {share}：缓存命中的上限",
        n = diff.shared_tokens,
        name = inspector.tokenizer.name,
        share = percent(diff.shared_tokens, diff.after.total())
    );
    let mut doc = vec![
        title,
        line(Tone::Dim, pick("cause     ", "原因    "))
            .add(tone, diff.cause.name())
            .add(Tone::Plain, text!(": {why}", why = diff.cause.explanation())),
        line(Tone::Dim, pick("shared    ", "共享    ")).add(Tone::Plain, shared),
        line(Tone::Dim, pick("after it  ", "其后    "))
            .add(Tone::Plain, text!("{n} tokens", n = diff.changed_tokens)),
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
    doc.extend(first_change(diff).into_iter().flatten());
    let changes = diff.block_changes();
    doc.extend(
        changes.first().into_iter().flat_map(|_| heading(tr!("Changed blocks", "变化的区块"))),
    );
    for (before, after) in changes.into_iter().map(|change| diff.blocks_of(change)) {
        let Some(block) = after.or(before) else { continue };
        let (sign, tone) = [("+ ", Tone::Good), ("- ", Tone::Bad), ("~ ", Tone::Warn)]
            [usize::from(before.is_some()) + usize::from(before.is_some() && after.is_some())];
        let [then, now] = [before, after].map(|block| block.map_or(0, |block| block.tokens));
        let at = if after.is_some() {
            Some(diff.after.at)
        } else {
            diff.before.as_ref().map(|request| request.at)
        };
        let title = line(tone, sign)
            .add(Tone::Segment(block.segment), block.full_title())
            .add(Tone::Plain, text!("  {change}", change = change(then, now)));
        let title =
            title.link(at.map(|at| Link::Call { at, block: Some(block.id.clone()) })).clipped();
        match before.zip(after) {
            Some((before, after)) => {
                doc.extend([title].into_iter().chain(changed_lines(before, after)))
            }
            None => doc
                .push(title.add(Tone::Dim, text!("  {words}", words = excerpt(block.gist(), 60)))),
        }
    }
    doc
}

fn first_change(diff: &Diff) -> Option<Doc> {
    let change = diff.first_change.as_ref()?;
    let block = diff.after.blocks.iter().find(|block| block.id == change.block)?;
    let link = Link::Call { at: diff.after.at, block: Some(block.id.clone()) };
    let mut doc: Doc = heading(tr!("First changed character", "第一个变化的字符")).into();
    doc.push(
        line(Tone::Warn, "Δ ")
            .add(Tone::Segment(block.segment), block.full_title())
            .add(Tone::Dim, text!(" · {origin}", origin = block.origin.label()))
            .link(link),
    );
    let text = conceal_text(&block.text);
    let at = crate::js::common_prefix(text.as_str(), &block.text[..change.byte]);
    let (before, after) = text.as_str().split_at(at);
    let lead = before.char_indices().rev().nth(24).map_or(before, |(start, _)| &before[start..]);
    let mut excerpt =
        line(Tone::Plain, Text::own(lead.to_owned() + &crate::js::clip_chars(after, 40))).indent(2);
    excerpt.paint([(lead.len()..lead.len() + 1, Tone::Match)]);
    doc.extend((!is_redacting()).then_some(excerpt));
    let replaced = diff
        .before
        .iter()
        .flat_map(|before| &before.blocks)
        .find(|other| Some(&other.id) == change.instead_of.as_ref() && other.id != block.id);
    doc.extend(replaced.map(|other| {
        line(
            Tone::Dim,
            tr!(
                "the earlier call had {title} here",
                "上一次调用在这里是 {title}",
                title = other.full_title()
            ),
        )
        .indent(2)
    }));
    Some(doc)
}

fn changed_lines(before: &Block, after: &Block) -> Doc {
    let [old, new] = [before, after].map(|block| conceal_text(&block.text));
    let [old, new] = [&old, &new].map(|text| text.as_str().split('\n').collect::<Vec<_>>());
    let mut doc = Doc::new();
    let whole = |tone: Tone, sign: &'static str, text: &str| {
        line(tone, Text::own(text)).gutter(Tone::Dim, sign)
    };
    let by_line = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    for operation in
        by_line.ops().iter().filter(|operation| !matches!(operation, DiffOp::Equal { .. }))
    {
        let (removed, added) = (&old[operation.old_range()], &new[operation.new_range()]);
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
    let side = |sign: &'static str, other: ChangeTag, tone: Tone| {
        let own = diff.iter_all_changes().filter(|change| change.tag() != other);
        let toned = own.map(|change| {
            (if change.tag() == ChangeTag::Equal { Tone::Plain } else { tone }, change.value())
        });
        let runs: Vec<(Tone, &str)> = toned.collect();
        let add = |line: Line, run: &[(Tone, &str)]| {
            line.add(run[0].0, Text::own(run.iter().map(|(_, c)| *c).collect::<String>()))
        };
        runs.chunk_by(|a, b| a.0 == b.0).fold(Line::default().gutter(Tone::Dim, sign), add)
    };
    (diff.ratio() >= LEAST_LIKENESS).then(|| {
        [
            side("  - ", ChangeTag::Insert, Tone::Removed),
            side("  + ", ChangeTag::Delete, Tone::Added),
        ]
    })
}
