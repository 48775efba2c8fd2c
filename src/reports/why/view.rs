//! The findings of `why` .

use super::ledger::LedgerStep;
use super::summary::total;
use super::{Ledger, Upgrade, WhyReport};
use crate::advice::{Completeness, restart_note};
use crate::model::Cost;
use crate::rebuild::{CallRef, WhatIf, tools_called};
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{gauge, heading, indented, repeated};
use crate::render::{Presenter, RenderContext};
use crate::reports::{money, story};
use crate::text::{Text, change, counted, percent, shown, text, tr};

pub const LARGEST_SHOWN: usize = 5;
const SEGMENTS_SHOWN: usize = 4;

/// That nothing was found, or that more may be.
pub fn verdict(why: &WhyReport) -> Doc {
    let mut doc = Doc::new();
    if why.judged.is_healthy() {
        doc.push(line(
            Tone::Good,
            tr!(
                "✓ This turn is healthy: nothing in it is worth changing.",
                "✓ 本轮状况良好：没有值得改动的地方。"
            ),
        ));
    }
    if let Some(gap) = coverage_gap(why.judged.coverage) {
        doc.extend([line(Tone::Warn, gap), Line::default()]);
    }
    doc
}

pub fn advice(why: &WhyReport, presenter: &Presenter) -> Doc {
    let pricing = &why.pricing;
    let turn = why.judged.largest.at.turn;
    let mut doc = verdict(why);
    for finding in why.judged.findings() {
        let link = Link::Call {
            at: CallRef { turn, call: finding.call.unwrap_or(1) },
            block: finding.block.clone(),
        };
        let saving = finding.tokens.map_or(tr!("saves no tokens", "不省 token"), |n| {
            tr!("saves {n}", "节省 {n}", n = n)
        });
        let each = finding
            .tokens_per_call
            .filter(|each| Some(*each) != finding.tokens)
            .map(|n| tr!("{n} a call", "每次调用 {n}", n = n));
        let cost = finding
            .cost
            .map(|cost| text!(" · {cost}", cost = money::estimate(Cost::of(Some(cost)), pricing)));
        let saving = Text::join([saving].into_iter().chain(cost), "");
        let facts = Text::join(
            each.into_iter().chain(finding.place.clone()).chain([Text::own(finding.topic.name())]),
            " · ",
        );
        doc.push(
            line(Tone::Good, saving).add(Tone::Dim, text!("  {facts}", facts = facts)).link(link),
        );
        doc.push(line(Tone::Strong, &finding.message).indent(2));
        if let Some(fix) = &finding.fix {
            doc.push(line(Tone::Plain, text!("→ {fix}", fix = fix)).indent(2));
        }
        if let Some(snippet) =
            finding.snippet.as_ref().filter(|_| finding.snippet != why.judged.config)
        {
            doc.extend(indented(snippet, presenter));
        }
        doc.push(Line::default());
    }
    if why.judged.advice.len() > 1 {
        doc.extend([line(Tone::Good, together(why)), Line::default()]);
    }
    if let Some(config) = &why.judged.config {
        doc.push(line(Tone::Heading, tr!("The config for all of it", "对应的配置")));
        doc.extend(indented(config, presenter));
        doc.push(Line::default());
    }
    let remarks = remarks(why);
    if !remarks.is_empty() {
        doc.extend(remarks.into_iter().map(|remark| line(Tone::Dim, remark)));
        doc.push(Line::default());
    }
    doc.extend(why.upgrade.iter().flat_map(upgrade));
    doc.pop_if(|last| last.spans.is_empty());
    doc
}

/// On following the advice, and on the costs.
pub fn remarks(why: &WhyReport) -> Vec<Text> {
    let restart = (!why.judged.advice.is_empty()).then(restart_note);
    let cost: Cost = why.judged.calls.iter().map(|call| call.cost).sum();
    restart.into_iter().chain(money::basis_remarks(cost)).collect()
}

pub fn together(why: &WhyReport) -> Text {
    tr!(
        "Together these save {n} of the turn's {total} tokens.",
        "合计可节省本轮 {total} tokens 中的 {n}。",
        n = why.judged.saves_together,
        total = why.judged.total()
    )
}

/// The whole turn's size, and how it is known.
pub fn turn_size(why: &WhyReport) -> Text {
    let source = if why.judged.largest.is_recorded() {
        tr!("as recorded", "实录")
    } else {
        tr!("rebuilt from today's files", "按现在的文件重建")
    };
    let size = tr!(
        "{sum} tokens ({name}) in {calls}, {source}",
        "{calls} 次调用，共 {sum} tokens（{name}），{source}",
        sum = total(why.judged.total(), why.judged.is_complete()),
        name = why.inspector.tokenizer.description(),
        calls = counted(why.judged.calls.len(), "call", "calls"),
        source = source
    );
    let failed = (why.judged.failed_calls > 0).then(|| {
        tr!("{n} failed", "{n} 次调用失败", n = counted(why.judged.failed_calls, "call", "calls"))
    });
    Text::join([size].into_iter().chain(failed), " · ")
}

pub fn coverage_gap(coverage: Completeness) -> Option<Text> {
    match coverage {
        Completeness::Enough => None,
        Completeness::Partial { unknown, counted } => Some(tr!(
            "? About {share} of this turn's largest call is not known here ({unknown} of the provider's {counted} tokens), so there may be more to find.",
            "? 本轮最大的一次调用约有 {share} 在这里无法得知（提供商计数 {counted} tokens 中的 {unknown}），所以可能还有未发现的问题。",
            share = percent(unknown, counted),
            unknown = unknown,
            counted = counted
        )),
        Completeness::Unmeasured => Some(tr!(
            "? Parts of this turn are unknown, and no count says how large they are, so there may be more to find.",
            "? 本轮有些部分未知，也没有计数能说明它们有多大，所以可能还有未发现的问题。"
        )),
    }
}

pub fn upgrade(upgrade: &Upgrade) -> [Line; 2] {
    let Upgrade { rules, before, after } = *upgrade;
    let title = match before.checked_sub(after) {
        Some(n) => line(
            Tone::Good,
            tr!(
                "an upgrade to {name} saves {n}",
                "升级到 {name} 可节省 {n}",
                name = rules.label(),
                n = n
            ),
        ),
        None => line(
            Tone::Warn,
            tr!(
                "an upgrade to {name} adds {n}",
                "升级到 {name} 会增加 {n}",
                name = rules.label(),
                n = after - before
            ),
        ),
    };
    let detail = tr!(
        "this turn's files and messages would be {after} tokens, not {before}; that release's own text is not known yet",
        "本轮的文件和消息会从 {before} tokens 变为 {after}；那个版本自带的文本目前未知",
        before = before,
        after = after
    );
    [title, line(Tone::Plain, detail).indent(2)]
}

pub fn why(why: &WhyReport, context: RenderContext) -> Doc {
    let mut doc = why.story.as_ref().map(story::whole).unwrap_or_default();
    doc.extend([line(Tone::Heading, turn_size(why)), Line::default()]);
    doc.extend(advice(why, context.presenter));
    doc.push(Line::default());
    doc.extend(calls(why).lines(context));
    doc.extend(parts(why, context));
    doc
}

/// The largest parts, and what each rule removed.
pub fn parts(why: &WhyReport, context: RenderContext) -> Doc {
    let request = &why.judged.largest;
    let mut doc = Doc::from(heading(tr!(
        "Largest parts of call {n}",
        "第 {n} 次调用中最大的部分",
        n = request.at.call
    )));
    let mut segments = request.segments();
    segments.sort_by_key(|&(_, tokens)| std::cmp::Reverse(tokens));
    let sizes = segments.iter().take(SEGMENTS_SHOWN).map(|(segment, tokens)| {
        text!("{name} {tokens}", name = segment.label(), tokens = *tokens)
    });
    doc.push(line(Tone::Plain, Text::join(sizes, " · ")));
    let largest = request.largest_blocks(LARGEST_SHOWN);
    let mut table = Table::new(
        &[Column::Right, Column::Right, Column::Left, Column::Flexible, Column::Flexible],
        [],
    );
    for block in &largest {
        let cells = [
            span(Tone::Plain, shown(block.tokens)),
            span(Tone::Dim, percent(block.tokens, request.total())),
            repeated(
                Tone::Segment(block.segment),
                "■",
                gauge(block.tokens as f64, largest[0].tokens as f64, 12),
            ),
            span(Tone::Plain, block.full_title()),
            span(Tone::Dim, block.origin.label()),
        ];
        table.row(cells, Link::Call { at: request.at, block: Some(block.id.clone()) });
    }
    doc.extend(table.lines(context));

    if let Some(ledger) = why.ledger.as_ref().filter(|ledger| ledger.has_rules) {
        doc.extend(heading(tr!("From stored to sent", "从已存到发送")));
        doc.extend(ledger_table(ledger, &why.inspector.what_if).lines(context));
    }
    doc
}

fn calls(why: &WhyReport) -> Table {
    let mut rows = call_rows(why).into_iter();
    let mut columns = [Column::Right; 7];
    columns[6] = Column::Flexible;
    let mut table = Table::new(&columns, rows.next().unwrap_or_default());
    for (row, call) in rows.zip(&why.judged.calls) {
        table.row(
            row.into_iter().map(|cell| span(Tone::Plain, cell)),
            Link::Call { at: call.at, block: None },
        );
    }
    table
}

fn ledger_table(ledger: &Ledger, what_if: &WhatIf) -> Table {
    let mut table = Table::new(&[Column::Left, Column::Right, Column::Flexible], []);
    table.row(
        [
            span(Tone::Plain, tr!("stored", "已存")),
            span(Tone::Plain, shown(ledger.stored)),
            span(Tone::Dim, tr!("with every rule off", "关闭所有规则时")),
        ],
        None,
    );
    for &LedgerStep { switch, before, after } in &ledger.steps {
        let tick = if what_if.applies(switch) { "x" } else { " " };
        let name = Text::own(format!("[{tick}] {}", switch.name()));
        let cells = [
            span(Tone::Plain, name),
            span(Tone::Good, change(before, after)),
            span(Tone::Dim, switch.removes()),
        ];
        table.row(cells, Link::Switch(switch));
    }
    table.row(
        [span(Tone::Strong, tr!("sent", "发送")), span(Tone::Strong, shown(ledger.sent))],
        None,
    );
    table
}

/// A row of heads, and one for each call.
pub fn call_rows(why: &WhyReport) -> Vec<Vec<Text>> {
    let mut rows = vec![vec![
        tr!("Call", "调用"),
        tr!("Estimate", "估算"),
        tr!("Provider", "提供商"),
        tr!("Cached", "缓存"),
        tr!("Output", "输出"),
        tr!("Cost", "花费"),
        tr!("Tools called", "调用的工具"),
    ]];
    for call in &why.judged.calls {
        let count = call.count;
        let counts = [
            count.map(|count| count.input),
            count.and_then(|count| count.cached),
            count.and_then(|count| count.output),
        ];
        let mut row = vec![shown(call.at.call), shown(call.tokens())];
        row.extend(counts.map(|count| count.map_or(text!("?"), shown)));
        row.push(count.map_or(text!("?"), |_| why.pricing.currency.spell(call.cost)));
        row.push(Text::join(tools_called(why.inspector.conversation(), call.at), ", "));
        rows.push(row);
    }
    rows
}
