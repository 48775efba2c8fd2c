//! Budgets compared on a session's own turns.

use super::{Observed, Outcome, ReplayReport};
use crate::advice::restart_note;
use crate::model::Segment;
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Span, Tone, line, lines, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{gauge, heading, repeated, share};
use crate::reports::money;
use crate::reports::money::estimate;
use crate::text::{Text, counted, shown, text, tr};
use crate::zhin::release::{RuleSet, Setting};

fn figures(outcome: &Outcome) -> [Span; 5] {
    [
        shown(outcome.p50),
        shown(outcome.p90),
        share(outcome.history_share),
        shown(outcome.window_moves),
        share(outcome.shared_prefix),
    ]
    .map(|figure| span(Tone::Plain, figure))
}

fn outcome_row(
    mut name: Text,
    outcome: &Outcome,
    rules: &RuleSet,
) -> impl Iterator<Item = Span> + use<> {
    if rules.has(Setting::HistoryTokens) {
        name = tr!(
            "{name}, budget {budget}",
            "{name}，预算 {budget}",
            name = name,
            budget = outcome.budget.label()
        );
    }
    [span(Tone::Strong, name)].into_iter().chain(figures(outcome))
}

fn header(first: Text) -> [Text; 6] {
    [
        first,
        text!("p50"),
        text!("p90"),
        tr!("history", "历史占比"),
        tr!("moves", "窗口移动"),
        tr!("shared", "共享前缀"),
    ]
}

pub fn replay(replay: &ReplayReport, context: RenderContext) -> Doc {
    if replay.current.turns == 0 {
        return vec![line(
            Tone::Dim,
            tr!("This session has no stored turns to replay.", "该会话没有可重放的已存轮次。"),
        )];
    }
    let title = tr!(
        "{n} in {scene}, each by its first call",
        "{scene} 场景的 {n} 轮，各按第一次调用计",
        n = counted(replay.current.turns, "turn", "turns"),
        scene = replay.scene
    );
    let bound = if replay.chosen.as_ref().unwrap_or(&replay.current).is_complete {
        Text::default()
    } else {
        tr!("; lower bounds, as parts are unknown", "；有未知部分，数值为下限")
    };
    let mut doc = vec![
        line(Tone::Heading, title).add(
            Tone::Dim,
            tr!(" (estimated tokens{bound})", "（估算的 tokens{bound}）", bound = bound),
        ),
        Line::default(),
    ];
    let mut table = Table::new(
        &[
            Column::Flexible,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
        ],
        header(Text::default()),
    );
    let observed = [
        (tr!("provider's count", "提供商计数"), &replay.provider),
        (tr!("as recorded", "实录"), &replay.recorded),
    ];
    for (name, Observed { turns, p50, p90 }) in
        observed.into_iter().filter_map(|(name, observed)| Some((name, observed.as_ref()?)))
    {
        let name =
            tr!("{name}, {n}", "{name}，{n} 轮", name = name, n = counted(*turns, "turn", "turns"));
        table.row([name, shown(p50), shown(p90)].map(|cell| span(Tone::Dim, cell)), None);
    }
    let own = replay.release.own();
    table.row(outcome_row(tr!("today's files", "现在的文件"), &replay.current, own), None);
    if let Some(chosen) = &replay.chosen {
        table.row(outcome_row(tr!("your changes", "你的改动"), chosen, replay.release.rules), None);
    }
    if let Some((rules, upgraded)) = &replay.upgraded {
        let name = tr!("upgraded to {name}", "升级到 {name}", name = rules.label());
        table.row(outcome_row(name, upgraded, rules), None);
    }
    doc.extend(table.lines(context));
    if replay.upgraded.is_some() || replay.release.is_what_if() {
        let assumption = tr!(
            "The other release's own text and per-turn context are taken to be as long as today's.",
            "假定另一个版本自带的文本和单轮上下文与现在一样长。"
        );
        doc.push(line(Tone::Dim, assumption));
    }
    if replay.by_budget.is_empty() {
        let hint = tr!(
            "This release has no history budget. To compare budgets after an upgrade, add --rules {name}.",
            "这个版本没有历史预算。要比较升级后的各档预算，请加上 --rules {name}。",
            name = RuleSet::newest().label()
        );
        doc.extend([Line::default(), line(Tone::Note, hint)]);
        return doc;
    }

    doc.extend(by_budget(replay, context));
    doc
}

fn by_budget(replay: &ReplayReport, context: RenderContext) -> Doc {
    let mut doc = Doc::from(heading(tr!("By budget", "各档预算")));
    let largest = replay.by_budget.iter().map(|outcome| outcome.p90).max().unwrap_or(0) as f64;
    let plot_columns = context.columns.saturating_sub(66).clamp(8, 60);
    let in_use = replay.chosen.as_ref().unwrap_or(&replay.current).budget;
    let mut table = Table::new(
        &[
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Right,
            Column::Left,
        ],
        header(tr!("budget", "预算"))
            .into_iter()
            .chain([tr!("cost", "花费"), tr!("p50, then p90", "p50 与 p90")]),
    );
    for outcome in &replay.by_budget {
        let label = text!(
            "{sign}{budget}",
            sign = Text::own(if outcome.budget == in_use { "▸ " } else { "" }),
            budget = outcome.budget.label()
        );
        let [median, high] =
            [outcome.p50, outcome.p90].map(|input| gauge(input as f64, largest, plot_columns));
        let plot = vec![
            repeated(Tone::Segment(Segment::History), "■", median),
            repeated(Tone::Dim, "·", high - median),
        ];
        let cells = [span(Tone::Strong, label)]
            .into_iter()
            .chain(figures(outcome))
            .chain([span(Tone::Plain, estimate(outcome.tally.cost, &replay.pricing))])
            .map(|cell| vec![cell]);
        table.rich_row(cells.chain([plot]), None);
    }
    doc.extend(table.lines(context));
    doc.push(line(
        Tone::Dim,
        tr!(
            "moves: how often the history's start moved · shared: the input that repeats the turn before · cost: of every call, with the cache", "窗口移动：历史起点移动的次数 · 共享前缀：与上一轮开头相同的输入 · 花费：计入缓存后的全部调用"
        ),
    ));
    if replay.chosen.is_some() {
        doc.extend(heading(tr!("Config for the marked budget", "所标预算的配置")));
        doc.extend(lines(Tone::JsonString, &context.presenter.say(&replay.config_lines)));
        doc.push(line(Tone::Dim, restart_note()));
    } else {
        let hint = tr!(
            "▸ is your config's budget. Other chats share it, so `replay --all` recommends one from all of them.",
            "▸ 是配置中的预算。其他聊天也用它，所以推荐值由 `replay --all` 根据所有聊天给出。"
        );
        doc.extend([Line::default(), line(Tone::Plain, hint)]);
    }
    doc.extend(money::basis_notes(replay.current.tally.cost));
    doc
}
