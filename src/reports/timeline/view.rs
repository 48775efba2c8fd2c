//! A bar for each call.

use super::{Bar, Gap, TimelineReport};
use crate::analysis::Inspector;
use crate::analysis::prices::Pricing;
use crate::model::{Cost, Segment, short_id};
use crate::rebuild::{Conversation, TimelineEvent};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{bar, clock_time, heading, zone_name};
use crate::reports::money;
use crate::text::{Text, counted, duration, shown, text, tr};
use crate::zhin::turns::Turn;
use jiff::tz::TimeZone;

/// The columns already tell of these.
const ROUTINE_EVENTS: [&str; 6] =
    ["iteration", "model_request", "model_call", "tool_call", "tool_result", "context_budget"];

pub fn timeline(timeline: &TimelineReport, context: RenderContext) -> Doc {
    let TimelineReport { inspector, chosen, .. } = timeline;
    let conversation = inspector.conversation();
    let mut rows = table(timeline, context.columns).lines(context).into_iter();
    let mut doc = legend(inspector, timeline);
    let pricing = Pricing::of(&inspector.rebuilder.snapshot);
    doc.extend(rows.next());
    for (call, row) in timeline.bars.iter().zip(rows) {
        if call.row.at.call == 1
            && let Some(turn) = conversation.turn(call.row.at.turn)
        {
            let of_turn =
                timeline.bars.iter().filter(|other| other.row.at.turn == call.row.at.turn);
            let costs: Vec<Cost> = of_turn
                .filter(|other| other.row.count.is_some())
                .map(|other| other.row.cost)
                .collect();
            let cost = (!costs.is_empty()).then(|| pricing.currency.spell(costs.into_iter().sum()));
            doc.push(
                turn_title(conversation, turn, &timeline.zone)
                    .right(Tone::Plain, cost.unwrap_or_default()),
            );
        }
        doc.push(row);
        if call.row.at.turn != chosen.turn {
            continue;
        }
        doc.extend(call.events.iter().map(|event| event_line(event).indent(6)));
    }
    doc.extend(money::basis_notes(timeline.bars.iter().map(|bar| bar.row.cost).sum()));
    if timeline.bars.is_empty() {
        doc.extend(heading(tr!("This session has no turns yet.", "该会话还没有任何轮次。")));
    }
    doc
}

fn turn_title(conversation: &Conversation, turn: &Turn, zone: &TimeZone) -> Line {
    let words = if turn.is_side_call() {
        tr!("(a request for a summary or the like)", "（摘要等旁路请求）")
    } else {
        conversation.opening_words(turn)
    };
    Line::default()
        .add_if(turn.is_nested(), Tone::Note, "↳ ")
        .add_if(turn.abandoned && !turn.is_nested(), Tone::Note, "⑂ ")
        .add(Tone::Key, short_id(&turn.id))
        .add(Tone::Dim, text!(" {time} ", time = clock_time(turn.started_at, zone)))
        .add(Tone::Plain, words)
        .clipped()
}

fn table(timeline: &TimelineReport, room: usize) -> Table {
    let largest = timeline.bars.iter().map(|bar| bar.size.total()).max().unwrap_or(0).max(1);
    let bar_columns = (room.saturating_sub(70) / 2).clamp(6, 50);
    let header = [
        Text::default(),
        Text::default(),
        tr!("estimate", "估算"),
        tr!("provider", "提供商"),
        tr!("cached", "缓存"),
        tr!("expected", "预期"),
        tr!("pause", "间隔"),
        Text::default(),
    ];
    let mut columns = [Column::Right; 8];
    columns[1] = Column::Left;
    columns[7] = Column::Flexible;
    let mut table = Table::new(&columns, header);
    for call in &timeline.bars {
        let [input, cached] = [
            call.row.count.map(|count| count.input),
            call.row.count.and_then(|count| count.cached),
        ]
        .map(|n| n.map_or(text!("?"), shown));
        let size = text!(
            "{sign}{n}",
            sign = Text::own(if !call.size.is_complete {
                "≥"
            } else if call.size.is_recorded {
                ""
            } else {
                "*"
            }),
            n = call.size.total()
        );
        let cells = [
            vec![span(Tone::Dim, text!("  #{n}", n = call.row.at.call))],
            bar(&call.size.segments(), (call.size.total() * bar_columns).div_ceil(largest)),
            vec![span(Tone::Plain, size)],
            vec![span(Tone::Plain, input)],
            vec![span(Tone::Dim, cached)],
            Vec::from_iter(
                call.size.expectation.as_ref().map(|cache| span(Tone::Dim, shown(cache.expected))),
            ),
            Vec::from_iter(
                call.size
                    .expectation
                    .as_ref()
                    .and_then(|cache| cache.idle)
                    .map(|idle| span(Tone::Dim, duration(idle))),
            ),
            happenings(call).spans,
        ];
        table.rich_row(cells, Link::Call { at: call.row.at, block: None });
    }
    table
}

pub fn event_line(event: &TimelineEvent) -> Line {
    let words = text!(
        "{ms} ms  {kind}  {detail}",
        ms = event.at_ms,
        kind = event.shown_kind(),
        detail = event.detail
    );
    line(Tone::Dim, words).clipped()
}

pub fn happenings(call: &Bar) -> Line {
    let mut line = Line::default().add_if(
        call.size.memory.has_moved,
        Tone::Warn,
        tr!("↥ window moved ", "↥ 窗口移动 "),
    );
    if let Some(failure) = call.row.facts.failure {
        line = line.add(Tone::Bad, text!("✗ {word} ", word = failure.label()));
    }
    line = line.add_if(call.row.facts.is_retry, Tone::Warn, tr!("retry ", "重试 "));
    if let Some(cache) = &call.size.expectation
        && let Some(remark) = cache.remark()
    {
        line = line.add(
            if cache.is_a_loss() { Tone::Warn } else { Tone::Dim },
            text!("{remark} ", remark = remark),
        );
    }
    if call.attempts > 1 {
        line = line.add(Tone::Warn, tr!("sent {n} times ", "发送了 {n} 次 ", n = call.attempts));
    }
    if !call.tools.is_empty() {
        line = line.add(Tone::Plain, text!("→ {tools} ", tools = Text::join(&call.tools, ", ")));
    }
    let is_notable = |event: &&TimelineEvent| {
        !ROUTINE_EVENTS.contains(&event.kind.as_str()) && event.detail != "completed"
    };
    for event in call.events.iter().filter(is_notable) {
        line = line.add(Tone::Note, text!("{kind} ", kind = event.shown_kind()));
    }
    line
}

fn legend(inspector: &Inspector, timeline: &TimelineReport) -> Doc {
    let is_used = |segment: &Segment| {
        timeline.bars.iter().any(|bar| {
            bar.size.segments().iter().any(|(other, tokens)| other == segment && *tokens > 0)
        })
    };
    let mut key = Line::default();
    for segment in Segment::all().filter(is_used) {
        key = key
            .add(Tone::Fill(segment), "■")
            .add(Tone::Dim, text!(" {label}  ", label = segment.label()));
    }
    let mut doc = vec![key.add(
        Tone::Dim,
        tr!(
            "* rebuilt · times in {zone}",
            "* 重建 · 时间按 {zone}",
            zone = zone_name(&timeline.zone)
        ),
    )];
    let spell = |name: Text, gap: &Gap| {
        text!("{name} {gap}", name = name, gap = Text::own(format!("{:+.1}%", 100.0 * gap.median)))
    };
    if let Some(own) = timeline.gap(|bar| Some(bar.size.total())) {
        let traced =
            timeline.gap(|bar| bar.estimated).map(|gap| spell(text!("estimated_tokens"), &gap));
        let gaps = Text::join(
            [spell(inspector.tokenizer.description(), &own)].into_iter().chain(traced),
            ", ",
        );
        doc.push(line(
            Tone::Dim,
            tr!(
                "median gap to the provider over {n}: {gaps}",
                "{n} 次调用中与提供商计数之差的中位数：{gaps}",
                n = counted(own.calls, "call", "calls"),
                gaps = gaps
            ),
        ));
    }
    if timeline.left_out > 0 {
        doc.push(line(
            Tone::Dim,
            tr!(
                "{n} not shown",
                "离本轮较远的 {n} 次调用未显示",
                n = counted(
                    timeline.left_out,
                    "call further from this turn is",
                    "calls further from this turn are"
                )
            ),
        ));
    }
    doc
}
