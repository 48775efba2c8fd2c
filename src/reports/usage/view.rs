//! The usage report as tables and plots.

use crate::analysis::prices::Pricing;
use crate::analysis::usage::{Day, Spread, UsageReport, input_of};
use crate::model::{Cost, Segment, short_id, short_key};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Span, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{gauge, repeated};
use crate::reports::money;
use crate::text::{Text, counted, shown, text, tr};
use crate::zhin::display_name::{member_of_turn, name_of_turn};

fn count(value: f64) -> Span {
    span(Tone::Plain, shown(value as usize))
}

fn share(ratio: Option<f64>) -> Text {
    Text::own(ratio.map_or("n/a".into(), |ratio| format!("{:.1}%", 100.0 * ratio)))
}

pub fn overview(report: &UsageReport, pricing: &Pricing, context: RenderContext) -> Doc {
    let read = tr!(
        " · {zone} · {files}, {lines}, {bad} malformed",
        " · {zone} · {files} 个文件，{lines} 行，{bad} 行损坏",
        zone = Text::own(report.time_zone.clone()),
        files = counted(report.files, "file", "files"),
        lines = counted(report.lines, "line", "lines"),
        bad = report.malformed_lines
    );
    let mut doc = vec![
        line(Tone::Heading, tr!("Usage, by the providers' counts", "用量（按提供商计数）"))
            .add(Tone::Dim, read),
        Line::default(),
    ];
    if report.days.is_empty() {
        doc.push(line(
            Tone::Dim,
            tr!("The traces have no turns in this period; try --days 7, or `zhin-inspect overview`, which also counts what the store holds.", "这段时间的轨迹中没有轮次；可以试试 --days 7，或用 `zhin-inspect overview`，它还会统计数据库中的记录。"),));
        return doc;
    }
    let header = [
        tr!("day", "日期"),
        tr!("turns", "轮次"),
        tr!("calls", "调用"),
        tr!("input", "输入"),
        tr!("cached", "缓存"),
        tr!("cost", "花费"),
        tr!("■ cached □ not cached", "■ 命中缓存 □ 未命中"),
    ];
    let mut table = Table::new(
        &[
            Column::Left,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Left,
        ],
        header,
    );
    let largest = report.days.iter().map(|day| day.input_tokens).fold(0.0, f64::max);
    let plot_columns = context.columns.saturating_sub(56).clamp(8, 60);
    for day in &report.days {
        let [cached, all] = [day.cache_read_tokens.min(day.input_tokens), day.input_tokens]
            .map(|tokens| gauge(tokens, largest, plot_columns));
        let plot = vec![
            repeated(Tone::Segment(Segment::History), "■", cached),
            repeated(Tone::Warn, "□", all - cached),
        ];
        let cells = [
            span(Tone::Strong, Text::own(day.day.clone())),
            count(day.turns as f64),
            count(day.model_calls as f64),
            count(day.input_tokens),
            span(Tone::Plain, share(day.cache_read_share)),
            cost(day.cost, pricing),
        ];
        table.rich_row(cells.map(|cell| vec![cell]).into_iter().chain([plot]), None);
    }
    doc.extend(table.lines(context));
    doc.push(line(Tone::Dim, money::source(pricing)));
    doc.extend(money::basis_notes(report.days.iter().map(|day| day.cost).sum()));
    doc.extend(report.notes.iter().flat_map(|note| {
        [
            Line::default(),
            line(Tone::Note, text!("{label}: {note}", label = tr!("note", "提示"), note = note)),
        ]
    }));
    doc
}

fn cost(cost: Cost, pricing: &Pricing) -> Span {
    span(Tone::Plain, pricing.currency.spell(cost))
}

pub fn day(day: &Day, pricing: &Pricing, context: RenderContext) -> Doc {
    let tables =
        [facts(day), top_sessions(day, pricing), largest_turns(day, pricing), models(day, pricing)];
    let mut doc = vec![line(Tone::Heading, Text::own(day.day.clone()))];
    doc.extend(tables.map(|table| table.lines(context)).join(&Line::default()));
    doc
}

fn facts(day: &Day) -> Table {
    let spread = |Spread { p50, p90, max }: &Spread| {
        text!(
            "p50 {p50} · p90 {p90} · max {max}",
            p50 = *p50 as usize,
            p90 = *p90 as usize,
            max = *max as usize
        )
    };
    let shares = day.segment_shares.as_ref().map_or(share(None), |shares| {
        let [history, fixed, user, other] =
            [shares.history, shares.fixed, shares.user, shares.other]
                .map(|ratio| share(Some(ratio)));
        tr!(
            "fixed {fixed} · history {history} · user {user} · other {other}",
            "固定 {fixed} · 历史 {history} · 本轮 {user} · 其他 {other}",
            fixed = fixed,
            history = history,
            user = user,
            other = other
        )
    });
    let mut facts = Table::new(&[Column::Left, Column::Flexible], []);
    for (name, value) in [
        (tr!("calls a turn", "每轮调用"), spread(&day.calls_per_turn)),
        (tr!("input a call", "每次输入"), spread(&day.input_per_call)),
        (tr!("estimated shares", "估算占比"), shares),
        (tr!("turns near a cap", "接近上限的轮次"), shown(day.iteration_limit_turns)),
    ] {
        facts.row([span(Tone::Dim, name), span(Tone::Plain, value)], None);
    }
    facts
}

fn session_name(key: &str, display_name: Option<&str>, member: Option<&str>) -> Text {
    match (display_name, member) {
        (Some(chat), Some(member)) => text!("{chat} ({member})", chat = chat, member = member),
        (Some(chat), None) => shown(chat),
        (None, _) => shown(short_key(key)),
    }
}

fn top_sessions(day: &Day, pricing: &Pricing) -> Table {
    let mut sessions = Table::new(
        &[Column::Flexible, Column::Right, Column::Right, Column::Right, Column::Right],
        [
            tr!("session", "会话"),
            tr!("turns", "轮次"),
            tr!("calls", "调用"),
            tr!("input", "输入"),
            tr!("cost", "花费"),
        ],
    );
    for session in &day.top_sessions {
        let name = span(
            Tone::Plain,
            session_name(&session.key, session.display_name.as_deref(), session.member.as_deref()),
        );
        sessions.row(
            [
                name,
                count(session.turns as f64),
                count(session.calls as f64),
                count(session.input_tokens),
                cost(session.cost, pricing),
            ],
            Link::Session(session.key.clone()),
        );
    }
    sessions
}

fn models(day: &Day, pricing: &Pricing) -> Table {
    let mut models = Table::new(
        &[Column::Flexible, Column::Right, Column::Right, Column::Right, Column::Right],
        [
            tr!("model", "模型"),
            tr!("calls", "调用"),
            tr!("input", "输入"),
            tr!("output", "输出"),
            tr!("cost", "花费"),
        ],
    );
    for model in &day.models {
        models.row(
            [
                span(Tone::Plain, shown(&model.display_name)),
                count(model.calls as f64),
                count(model.input_tokens),
                count(model.output_tokens),
                cost(model.cost, pricing),
            ],
            None,
        );
    }
    models
}

fn largest_turns(day: &Day, pricing: &Pricing) -> Table {
    let mut turns = Table::new(
        &[Column::Left, Column::Flexible, Column::Right, Column::Right, Column::Right],
        [
            tr!("largest turns", "最大的轮次"),
            Text::default(),
            tr!("calls", "调用"),
            tr!("input", "输入"),
            tr!("cost", "花费"),
        ],
    );
    for turn in day.largest_turns.iter().take(5) {
        let id = turn.id.as_deref().map(short_id).unwrap_or_default();
        let session = session_name(
            &turn.session_key,
            name_of_turn(turn).as_deref(),
            member_of_turn(turn).as_deref(),
        );
        turns.row(
            [
                span(Tone::Key, id),
                span(Tone::Plain, session),
                count(turn.calls.len() as f64),
                count(input_of(turn)),
                cost(crate::analysis::usage::cost_of(turn), pricing),
            ],
            turn.id.clone().map(Link::Turn),
        );
    }
    turns
}
