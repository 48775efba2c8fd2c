//! The usage report as tables and plots.

use super::gauge;
use crate::analysis::usage::{Day, Report, Spread, input_of};
use crate::model::{Segment, short_id};
use crate::output::doc::{Doc, Line, Link, Span, Tone, line, span};
use crate::output::table::Table;
use crate::say::{Text, counted, pick, shown, text, tr};

fn count(value: f64) -> Span {
    span(Tone::Plain, shown(value as usize))
}

fn share(ratio: Option<f64>) -> Text {
    Text::own(ratio.map_or("n/a".into(), |ratio| format!("{:.1}%", 100.0 * ratio)))
}

pub fn overview(report: &Report, columns: usize) -> Doc {
    let read = tr!(
        " · {zone} · {files}, {lines}, {bad} malformed",
        " · {zone} · {files} 个文件，{lines} 行，{bad} 行损坏",
        zone = report.time_zone,
        files = counted(report.files, "file", "files"),
        lines = counted(report.lines, "line", "lines"),
        bad = report.malformed_lines
    );
    let mut doc = vec![
        line(Tone::Heading, pick("Usage, by the providers' counts", "用量（按提供商计数）"))
            .add(Tone::Dim, read),
        Line::default(),
    ];
    if report.days.is_empty() {
        doc.push(line(
            Tone::Dim,
            tr!("No turns in this period; try --days 7.", "这段时间没有轮次；可以试试 --days 7。"),
        ));
        return doc;
    }
    let header = [
        tr!("day", "日期"),
        tr!("turns", "轮次"),
        tr!("calls", "调用"),
        tr!("input", "输入"),
        tr!("cached", "缓存"),
        tr!("cached, then not", "命中与未命中"),
    ];
    let mut table = Table::new("lrrrrl", header);
    let (largest, plot_columns) = (
        report.days.iter().map(|day| day.input_tokens).fold(0.0, f64::max),
        columns.saturating_sub(50).clamp(8, 60),
    );
    for day in &report.days {
        let [cached, all] = [day.cache_read_tokens.min(day.input_tokens), day.input_tokens]
            .map(|tokens| gauge(Segment::History, tokens, largest, plot_columns));
        let missed = span(
            Tone::Warn,
            Text::own("□".repeat(all.text.chars().count() - cached.text.chars().count())),
        );
        let cells = [
            span(Tone::Strong, Text::own(&day.day)),
            count(day.turns as f64),
            count(day.model_calls as f64),
            count(day.input_tokens),
            span(Tone::Plain, share(day.cache_read_share)),
        ];
        table.rich_row(
            cells.map(|cell| vec![cell]).into_iter().chain([vec![cached, missed]]),
            Link::Day(day.day.clone()),
        );
    }
    doc.extend(table.lines(columns));
    doc.extend(report.notes.iter().flat_map(|note| {
        [
            Line::default(),
            line(Tone::Note, text!("{label}: {note}", label = tr!("note", "提示"), note = note)),
        ]
    }));
    doc
}

pub fn day(day: &Day, columns: usize) -> Doc {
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
    let mut facts = Table::new("lf", []);
    for (name, value) in [
        (pick("calls a turn", "每轮调用"), spread(&day.calls_per_turn)),
        (pick("input a call", "每次输入"), spread(&day.input_per_call)),
        (pick("estimated shares", "估算占比"), shares),
        (pick("turns near a cap", "接近上限的轮次"), shown(day.iteration_limit_turns)),
    ] {
        facts.row([span(Tone::Dim, name), span(Tone::Plain, value)], None);
    }
    let mut sessions = Table::new(
        "frrr",
        [tr!("session", "会话"), tr!("turns", "轮次"), tr!("calls", "调用"), tr!("input", "输入")],
    );
    for session in &day.top_sessions {
        let name = span(Tone::Plain, session.display_name.as_ref().unwrap_or(&session.session_key));
        sessions.row(
            [
                name,
                count(session.turns as f64),
                count(session.calls as f64),
                count(session.input_tokens),
            ],
            Link::Session(session.key.clone()),
        );
    }
    let mut models = Table::new(
        "frrr",
        [tr!("model", "模型"), tr!("calls", "调用"), tr!("input", "输入"), tr!("output", "输出")],
    );
    for model in &day.models {
        models.row(
            [
                span(Tone::Plain, &model.display_name),
                count(model.calls as f64),
                count(model.input_tokens),
                count(model.output_tokens),
            ],
            None,
        );
    }
    let mut turns = Table::new(
        "lfrr",
        [
            tr!("largest turns", "最大的轮次"),
            Text::default(),
            tr!("calls", "调用"),
            tr!("input", "输入"),
        ],
    );
    for turn in day.largest_turns.iter().take(5) {
        let (id, session) = (
            turn.id.as_deref().map(short_id).unwrap_or_default(),
            shown(turn.display_name.as_ref().unwrap_or(&turn.session_key)),
        );
        turns.row(
            [
                span(Tone::Key, id),
                span(Tone::Plain, session),
                count(turn.calls.len() as f64),
                count(input_of(turn)),
            ],
            turn.id.clone().map(Link::Turn),
        );
    }
    let tables =
        [facts, sessions, turns, models].map(|table| table.lines(columns)).join(&Line::default());
    [vec![line(Tone::Heading, Text::own(&day.day))], tables].concat()
}
