//! The whole bot over a period: its totals, its days, its chats, and one chat's turns.

use super::{Chat, ChatOrder, Compared, OverviewReport, Tally, changes_view};
use crate::model::{Segment, short_id};
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Span, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{clock_time, gauge, heading, repeated, zone_note};
use crate::reports::money;
use crate::reports::money::{cache_share, growth, growth_of};
use crate::text::{Text, counted, percent, shown, text, tr};
use jiff::civil::Date;

const PLOT_ROWS: usize = 3;
const LEVELS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// From this width on, the list of chats has all of its columns.
const WIDE: usize = 100;

/// The totals, and each factor of them against the period before.
pub fn headline(overview: &OverviewReport) -> Doc {
    let Compared { current, previous } = &overview.used;
    let period = &overview.period;
    let [first, last] = [period.since, period.until - 1]
        .map(|time| Text::own(overview.period.day_of(time).to_string()));
    let spell = |tally: &Tally| overview.pricing.currency.spell(tally.cost);
    let total = if overview.uncounted.is_empty() { current.cost } else { current.cost.at_least() };
    let mut title = line(
        Tone::Heading,
        tr!(
            "{first} to {last}: {cost}",
            "{first} 至 {last}：{cost}",
            first = first,
            last = last,
            cost = overview.pricing.currency.spell(total)
        ),
    );
    if previous.calls > 0 {
        title = title.add(Tone::Plain, "  ");
        title.spans.push(growth_of(previous, current));
        title = title.add(
            Tone::Dim,
            tr!(
                " against {cost} in the period before",
                "，上一时段为 {cost}",
                cost = spell(previous)
            ),
        );
    }
    let per = |amount: usize, count: usize| amount as f64 / count.max(1) as f64;
    let per_call = |tally: &Tally| per(tally.input, tally.calls - tally.uncounted);
    let factors = [
        (
            tr!("{n}", "{n} 轮", n = counted(current.turns, "turn", "turns")),
            [previous, current].map(|tally| tally.turns as f64),
        ),
        (
            tr!("{n}", "{n} 次调用", n = counted(current.calls, "call", "calls")),
            [previous, current].map(|tally| tally.calls as f64),
        ),
        (
            tr!("{n} tokens a call", "每次 {n} tokens", n = per_call(current) as usize),
            [previous, current].map(per_call),
        ),
    ];
    let mut facts = Line::default();
    for (words, [before, now]) in factors {
        facts = facts.add(Tone::Plain, words);
        if previous.calls > 0 {
            facts.spans.extend([span_of(" "), growth(before, now)]);
        }
        facts = facts.add(Tone::Dim, " · ");
    }
    facts = facts.add(
        Tone::Plain,
        tr!("{share} cached", "缓存 {share}", share = percent(current.cached, current.input)),
    );
    vec![
        title,
        facts.add_if(
            previous.input > 0,
            Tone::Dim,
            tr!(" (was {share})", "（此前 {share}）", share = cache_share(previous)),
        ),
    ]
}

fn span_of(words: &'static str) -> Span {
    span(Tone::Plain, words)
}

/// What to say in place of a report that has no turn.
pub fn empty_period(overview: &OverviewReport) -> Option<Doc> {
    if !overview.chats.is_empty() {
        return None;
    }
    let hint = overview.last_active.map(|time| {
        tr!(
            "The bot was last active on {day}; choose a period with --days or --since.",
            "机器人最后一次活动在 {day}；可用 --days 或 --since 选择时间段。",
            day = Text::own(overview.period.day_of(time).to_string())
        )
    });
    Some(
        [tr!("No turns in this period.", "这段时间没有轮次。")]
            .into_iter()
            .chain(hint)
            .map(|words| line(Tone::Dim, words))
            .collect(),
    )
}

/// A column for each day, or for each run of days if they would not fit.
fn plot(overview: &OverviewReport, columns: usize) -> Doc {
    let Some((&first, _)) = overview.days.first_key_value() else { return Doc::new() };
    let since = overview.period.day_of(overview.period.since);
    let place = |day: Date| first.until(day).map_or(0, |gap| gap.get_days().max(0) as usize);
    let last = overview.days.last_key_value().map_or(first, |(day, _)| *day);
    let room = columns.saturating_sub(24).clamp(8, 140);
    let days_a_column = (place(last) + 1).div_ceil(room);
    let mut bars = vec![0.0; place(last) / days_a_column + 1];
    for (&day, used) in &overview.days {
        bars[place(day) / days_a_column] +=
            overview.size(&used.current) + overview.size(&used.previous);
    }
    let width = (room / bars.len()).clamp(1, 6);
    let top = bars.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let mut doc = Doc::new();
    for row in (0..PLOT_ROWS).rev() {
        let mut spans = Vec::new();
        for (index, bar) in bars.iter().enumerate() {
            let eighths = (bar / top * (8 * PLOT_ROWS) as f64).ceil() as usize;
            let tone = if index * days_a_column < place(since) {
                Tone::Dim
            } else {
                Tone::Segment(Segment::History)
            };
            spans.extend([
                repeated(tone, LEVELS[eighths.saturating_sub(8 * row).min(8)], width.max(2) - 1),
                repeated(Tone::Plain, " ", usize::from(width > 1)),
            ]);
        }
        doc.push(Line::of(spans).clipped());
    }
    let peak = if overview.used.current.cost.amount().is_some() {
        overview.pricing.currency.amount(top)
    } else {
        text!("{n} tokens", n = top as usize)
    };
    let scale = if days_a_column == 1 {
        tr!(" highest day {peak}", " 单日最高 {peak}", peak = peak)
    } else {
        tr!(" highest {n} days {peak}", " {n} 天最高 {peak}", n = days_a_column, peak = peak)
    };
    doc[0].spans.push(span(Tone::Dim, scale));
    let mut marks = Vec::new();
    for (number, event) in overview.events.iter().enumerate() {
        let column = place(overview.period.day_of(event.time)) / days_a_column * width;
        marks.resize(column.max(marks.len()), ' ');
        marks.push(changes_view::mark(number));
    }
    doc.extend(
        (!marks.is_empty()).then(|| line(Tone::Key, Text::own(String::from_iter(marks))).clipped()),
    );
    let label_step = 6usize.div_ceil(width);
    let label = |index: usize| {
        first
            .saturating_add(jiff::Span::new().days((index * days_a_column) as i64))
            .strftime("%m-%d")
            .to_string()
    };
    let axis: String = (0..bars.len())
        .step_by(label_step)
        .map(|index| format!("{:<1$}", label(index), label_step * width))
        .collect();
    doc.push(line(Tone::Dim, Text::own(axis.trim_end().to_owned())).clipped());
    doc
}

fn heads(first: Text, order: Option<ChatOrder>, is_wide: bool) -> Table {
    let mark = |title: Text, own: ChatOrder| {
        if order == Some(own) { text!("{title}↓", title = title) } else { title }
    };
    let mut header = vec![
        first,
        mark(tr!("cost", "花费"), ChatOrder::Cost),
        tr!("share", "占比"),
        mark(tr!("change", "变化"), ChatOrder::Change),
        mark(tr!("turns", "轮次"), ChatOrder::Turns),
        mark(tr!("input", "输入"), ChatOrder::Input),
        tr!("cached", "缓存"),
    ];
    if is_wide {
        header.extend([tr!("calls", "调用"), tr!("output", "输出")]);
    }
    let mut columns = vec![Column::Right; header.len()];
    columns[0] = Column::Flexible;
    columns.push(Column::Left);
    Table::new(&columns, header)
}

fn figures(
    name: &Text,
    Compared { current, previous }: &Compared,
    overview: &OverviewReport,
    columns: usize,
) -> Vec<Span> {
    let share =
        overview.size(current) / overview.size(&overview.used.current).max(f64::MIN_POSITIVE);
    let is_left_out =
        current.cost.amount().is_none() && overview.used.current.cost.amount().is_some();
    let mut cells = vec![
        span(Tone::Strong, name),
        span(Tone::Plain, overview.pricing.currency.spell(current.cost)),
        span(
            Tone::Dim,
            if is_left_out { Text::default() } else { crate::render::widgets::share(share) },
        ),
        growth_of(previous, current),
        span(Tone::Plain, if current.turns > 0 { shown(current.turns) } else { Text::default() }),
        span(Tone::Plain, shown(current.input)),
        span(Tone::Dim, cache_share(current)),
    ];
    if columns >= WIDE {
        let bar =
            repeated(Tone::Segment(Segment::History), "■", gauge(share, 1.0, columns - WIDE + 10));
        cells.extend([
            span(Tone::Plain, shown(current.calls)),
            span(Tone::Plain, shown(current.output)),
            bar,
        ]);
    }
    cells
}

pub fn overview(overview: &OverviewReport, context: RenderContext) -> Doc {
    if let Some(doc) = empty_period(overview) {
        return doc;
    }
    let mut doc = changes_and_chats(overview, overview.order, "", context);
    let next =
        tr!("What to change first: `why` with this period", "先改什么：对同一时间段运行 `why`");
    doc.extend([Line::default(), line(Tone::Note, next), Line::default()]);
    doc.extend(models_and_notes(overview, context));
    doc
}

pub fn changes_and_chats(
    overview: &OverviewReport,
    order: ChatOrder,
    filter: &str,
    context: RenderContext,
) -> Doc {
    let mut doc = headline(overview);
    doc.extend(changes_view::under_headline(overview));
    doc.extend(plot(overview, context.columns));
    doc.extend(changes_view::events(overview, context));
    doc.push(Line::default());
    let mut chats = heads(tr!("chat", "聊天"), Some(order), context.columns >= WIDE);
    for chat in order.sorted(overview).into_iter().filter(|chat| chat.entry.fit(filter).is_some()) {
        chats.row(
            figures(&chat.entry.chat_name, &chat.used, overview, context.columns),
            Link::Chat(chat.entry.info.key.clone()),
        );
    }
    doc.extend(chats.lines(context));
    doc
}

pub fn models_and_notes(overview: &OverviewReport, context: RenderContext) -> Doc {
    let mut models = heads(tr!("model", "模型"), None, context.columns >= WIDE);
    for (model, used) in &overview.models {
        models.row(figures(&shown(model), used, overview, context.columns), None);
    }
    let mut doc = models.lines(context);
    doc.extend(money::rates(&overview.quotes, &overview.pricing, context));
    doc.extend(notes(overview, context));
    doc
}

pub fn notes(overview: &OverviewReport, context: RenderContext) -> Doc {
    let mut doc = vec![
        Line::default(),
        line(
            Tone::Dim,
            tr!(
                "Tokens are the providers' counts. {zone} {prices}.",
                "tokens 为提供商计数。{zone}{prices}。",
                zone = zone_note(&overview.period.zone),
                prices = money::source(&overview.pricing)
            ),
        ),
    ];
    doc.extend(money::basis_notes(overview.used.current.cost));
    let uncounted = overview.used.current.uncounted;
    if uncounted > 0 {
        doc.push(line(
            Tone::Warn,
            tr!(
                "The provider gave no count for {n} of the calls, so the sums are lower bounds.",
                "有 {n} 次调用没有提供商计数，所以合计只是下限。",
                n = uncounted
            ),
        ));
    }
    for reason in &overview.uncounted {
        doc.push(line(
            Tone::Warn,
            tr!(
                "The total is a lower bound: {reason}.",
                "合计只是下限：{reason}。",
                reason = reason
            ),
        ));
    }
    let expected = overview.period.day_of(overview.period.previous_since);
    if let Some((first, _)) = overview.days.first_key_value()
        && expected.until(*first).is_ok_and(|gap| gap.get_days() > 1)
    {
        doc.push(line(
            Tone::Note,
            tr!(
                "The two periods have no turn on record before {day}, so they may not compare.",
                "这两个时段在 {day} 之前没有轮次记录，所以未必可比。",
                day = Text::own(first.to_string())
            ),
        ));
    }
    doc.extend(money::unpriced(&overview.unpriced, &overview.pricing, context.presenter));
    doc
}

pub fn chat(chat: &Chat, overview: &OverviewReport, context: RenderContext) -> Doc {
    let mut doc = Doc::from(heading(chat.entry.chat_name.clone()));
    doc.push(money::tally_line(&chat.used.current, Some(&overview.pricing)));
    if chat.judge.calls > 0 {
        let words = tr!(
            "Of that, the interjection judge: {calls}, {cost}",
            "其中插话判断：{calls} 次调用，{cost}",
            calls = counted(chat.judge.calls, "call", "calls"),
            cost = overview.pricing.currency.spell(chat.judge.cost)
        );
        doc.push(line(Tone::Plain, words));
    }
    let header = [
        tr!("turn", "轮次"),
        tr!("time", "时间"),
        tr!("cost", "花费"),
        tr!("calls", "调用"),
        tr!("input", "输入"),
        tr!("cached", "缓存"),
        tr!("question", "提问"),
    ];
    let mut table = Table::new(
        &[
            Column::Flexible,
            Column::Left,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Flexible,
        ],
        header,
    );
    for (turn, tally) in &chat.turns {
        let words = if turn.place.is_some() {
            span(Tone::Plain, &turn.opening)
        } else {
            span(Tone::Dim, tr!("(only its counts are kept)", "（只保留了计数）"))
        };
        let cells = [
            span(Tone::Key, short_id(&turn.id)),
            span(Tone::Dim, clock_time(turn.started_at, &overview.period.zone)),
            span(Tone::Strong, overview.pricing.currency.spell(tally.cost)),
            span(Tone::Plain, shown(tally.calls)),
            span(Tone::Plain, shown(tally.input)),
            span(Tone::Dim, cache_share(tally)),
            words,
        ];
        table.row(cells, turn.place.clone().map(Link::Place));
    }
    doc.extend(table.lines(context));
    doc
}
