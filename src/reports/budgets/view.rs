//! Every chat under other budgets.

use super::{BudgetsReport, SceneBudgets};
use crate::advice::budgets::{AFFORDABLE_SHARE, ENOUGH_TURNS, REFERENCE_DAYS};
use crate::advice::restart_note;
use crate::model::BudgetKey;
use crate::render::RenderContext;
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::table::{Column, Table};
use crate::render::widgets::{heading, indented, share};
use crate::reports::money;
use crate::reports::money::{estimate, growth};
use crate::text::{Text, counted, duration, shown, text, tr};

pub fn budgets(report: &BudgetsReport, context: RenderContext) -> Doc {
    if report.scenes.is_empty() {
        return vec![line(Tone::Dim, tr!("There are no turns to replay.", "没有可重放的轮次。"))];
    }
    let mut doc: Doc =
        report.scenes.iter().flat_map(|scene| one_scene(scene, report, context)).skip(1).collect();
    if let Some(config) = &report.config {
        doc.extend(heading(tr!("The config for these budgets", "这些预算的配置")));
        doc.extend(indented(config, context.presenter));
        doc.push(line(Tone::Dim, restart_note()));
    }
    let method = tr!(
        "Costs are estimates of every call, with the cache. The tokens are the median of a turn's first call, and 9 in 10 are under p90; what is remembered is the median. Recommendations rest on all chats' last {days} days. {prices}.",
        "花费是计入缓存后对全部调用的估算。tokens 是每轮第一次调用的中位数，九成不超过 p90；记忆范围取中位数。推荐值依据所有聊天最近 {days} 天的轮次。{prices}。",
        days = REFERENCE_DAYS,
        prices = money::source(&report.pricing)
    );
    doc.extend([Line::default(), line(Tone::Dim, method)]);
    doc.extend(money::basis_notes(report.scenes.iter().map(|scene| scene.best().tally.cost).sum()));
    doc
}

pub fn reason(scene: &SceneBudgets) -> Text {
    let [now, best] = [scene.under(scene.configured), scene.best()];
    let measure = if best.tally.is_priced() {
        tr!("cost", "花费")
    } else {
        tr!("uncached tokens", "未缓存的 tokens")
    };
    let enough = best.turns_remembered.min(ENOUGH_TURNS);
    let mut rule = tr!(
        "it remembers the most for at most {share} above the lowest {measure}",
        "{measure}比最低值高出不超过 {share} 时，它记得最多",
        share = share(AFFORDABLE_SHARE),
        measure = measure
    );
    if enough > 0 {
        rule = tr!(
            "of the budgets that remember at least {n}, {rule}",
            "在至少记得 {n} 轮的预算中，{rule}",
            n = counted(enough, "turn", "turns"),
            rule = rule
        );
    }
    if now.budget == best.budget {
        return tr!(
            "Keep {budget}: {rule}.",
            "保持 {budget}：{rule}。",
            budget = now.budget.label(),
            rule = rule
        );
    }
    tr!(
        "Use {budget}: {rule}. Against {now} that is {change} in {measure}{memory}.",
        "建议 {budget}：{rule}。与 {now} 相比，{measure} {change}{memory}。",
        budget = best.budget.label(),
        rule = rule,
        now = now.budget.label(),
        change = growth(now.tally.expense(), best.tally.expense()).words,
        measure = measure,
        memory = if best.turns_remembered == now.turns_remembered {
            Text::default()
        } else {
            tr!(
                ", and they remember {turns}, not {before}",
                "，记得的轮数从 {before} 变为 {turns}",
                turns = counted(best.turns_remembered, "turn", "turns"),
                before = now.turns_remembered
            )
        }
    )
}

fn one_scene(scene: &SceneBudgets, report: &BudgetsReport, context: RenderContext) -> Doc {
    let basis = report.basis_of(scene);
    let name = match scene.key {
        BudgetKey::Group => tr!("Groups and channels", "群聊和频道"),
        BudgetKey::Private => tr!("Private chats", "私聊"),
        BudgetKey::MasterPrivate => tr!("The master's private chat", "主人私聊"),
    };
    let name = if report.is_of_reference {
        tr!("{name}, over {days} days", "{name}，{days} 天内", name = name, days = REFERENCE_DAYS)
    } else {
        name
    };
    let mut doc = Doc::from(heading(tr!(
        "{name}: {turns} in {sessions}",
        "{name}：{sessions} 个会话，{turns} 轮",
        name = name,
        turns = counted(scene.outcomes[0].turns, "turn", "turns"),
        sessions = counted(scene.sessions, "session", "sessions")
    )));
    if scene.is_upgraded {
        doc.push(line(
            Tone::Note,
            tr!(
                "This bot's release has no budget, so the turns are replayed as after an upgrade.",
                "该机器人的版本没有历史预算，因此按升级后的规则重放。"
            ),
        ));
    }
    if scene.is_from_recordings {
        let note = tr!(
            "Chats with no stored rows are replayed from their recordings, so turns before those are not remembered.",
            "没有数据库记录的会话按实录重放，因此实录之前的轮次不计入记忆。"
        );
        doc.push(line(Tone::Note, note));
    }
    let header = [
        tr!("budget", "预算"),
        tr!("cost", "花费"),
        tr!("change", "变化"),
        text!("tokens"),
        text!("p90"),
        tr!("remembers", "记得"),
        tr!("back", "回溯"),
    ];
    let mut columns = [Column::Right; 8];
    columns[7] = Column::Flexible;
    let mut table = Table::new(&columns, header);
    let recommended = basis.best().budget;
    for outcome in &scene.outcomes {
        // At 80 columns there is room for one remark.
        let remark = match (outcome.budget == scene.configured, outcome.budget == recommended) {
            (true, true) if !scene.is_upgraded => tr!("yours: keep it", "当前配置，保持"),
            (_, true) => tr!("recommended", "推荐"),
            (true, false) if scene.is_upgraded => tr!("after an upgrade", "升级后"),
            (true, false) => tr!("your config", "当前配置"),
            (false, false) => Text::default(),
        };
        let cells = [
            span(Tone::Strong, outcome.budget.label()),
            span(Tone::Plain, estimate(outcome.tally.cost, &report.pricing)),
            growth(scene.under(scene.configured).tally.expense(), outcome.tally.expense()),
            span(Tone::Plain, shown(outcome.p50)),
            span(Tone::Plain, shown(outcome.p90)),
            span(
                Tone::Plain,
                tr!("{n}", "{n} 轮", n = counted(outcome.turns_remembered, "turn", "turns")),
            ),
            span(Tone::Plain, duration(outcome.millis_remembered)),
            span(Tone::Key, remark),
        ];
        table.row(cells, Link::Budget(scene.key, outcome.budget));
    }
    doc.extend(table.lines(context));
    let mut advice = reason(basis);
    if basis.outcomes[0].turns != scene.outcomes[0].turns {
        advice = tr!(
            "{advice} That is on all chats' last {days} days, not on the table's turns.",
            "{advice}这依据的是所有聊天最近 {days} 天的轮次，而不是表中的轮次。",
            advice = advice,
            days = REFERENCE_DAYS
        );
    }
    doc.push(line(Tone::Good, advice));
    doc
}
