//! What the edits would have cost, as lines and as Markdown.

use super::PlanReport;
use crate::measure::{Difference, Tally};
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::markdown::MarkdownPage;
use crate::render::table::{Column, Table};
use crate::render::widgets::zone_name;
use crate::render::{Presenter, RenderContext};
use crate::reports::Report;
use crate::reports::money::{self, losses, memory_change, signed_amount};
use crate::text::{Text, counted, text, tr};

fn amount(report: &PlanReport, amount: f64) -> Text {
    if report.is_priced() {
        report.pricing.currency.amount(amount)
    } else {
        text!("{n} tokens", n = amount.round() as usize)
    }
}

fn signed(report: &PlanReport, change: f64) -> Text {
    match (report.is_priced(), change.round() as i64) {
        _ if change == 0.0 => text!("±0"),
        (true, _) => signed_amount(change, &report.pricing),
        (false, tokens) => {
            crate::text::change(tokens.min(0).unsigned_abs() as usize, tokens.max(0) as usize)
        }
    }
}

fn monthly(report: &PlanReport, difference: &Difference) -> f64 {
    report.change_of(difference) / report.period.months()
}

pub fn a_month(report: &PlanReport) -> Text {
    let unit = Text::own(if report.is_priced() { "" } else { " tokens" });
    tr!(
        "{change}{unit} a month",
        "每月 {change}{unit}",
        change = signed(report, monthly(report, &report.together)),
        unit = unit
    )
}

pub(super) fn headline(report: &PlanReport) -> Text {
    let size = |tally: &Tally| amount(report, tally.cost_or_input(report.is_priced()));
    if report.edits.is_empty() && !report.doubts.keys.is_empty() {
        return tr!("Your edits of the config cannot be priced.", "你对配置的改动无法计价。");
    }
    if report.edits.is_empty() && report.is_against_today {
        return tr!(
            "There is nothing to compare today's files with.",
            "没有可与现在的文件比较的版本。"
        );
    }
    if report.edits.is_empty() {
        return tr!(
            "Nothing that Zhin sends differs from {against}.",
            "Zhin 发送的内容与 {against} 相比没有改动。",
            against = report.against
        );
    }
    let change = monthly(report, &report.together);
    let share = |margin: f64| margin / report.change_of(&report.together).abs();
    let error = report.margin.map(share).map(|error| {
        if error > 1.0 {
            return tr!(", which is within the error", "，小于误差");
        }
        tr!(
            " (±{share})",
            "（±{share}）",
            share = Text::own(format!("{:.0}%", (100.0 * error).ceil()))
        )
    });
    let effect = match amount(report, change.abs()) {
        _ if change == 0.0 => tr!("the same", "没有变化"),
        size if change < 0.0 => tr!(
            "about {size} less a month{error}",
            "每月约少 {size}{error}",
            size = size,
            error = error.unwrap_or_default()
        ),
        size => tr!(
            "about {size} more a month{error}",
            "每月约多 {size}{error}",
            size = size,
            error = error.unwrap_or_default()
        ),
    };
    let [before, after] = [&report.together.before, &report.together.after].map(size);
    if before == after {
        return tr!(
            "Your edits would have cost {effect}.",
            "按你的改动，{effect}。",
            effect = effect
        );
    }
    tr!(
        "Your edits would have changed the period's {before} to {after}: {effect}.",
        "你的改动会让这段时间的 {before} 变为 {after}：{effect}。",
        before = before,
        after = after,
        effect = effect
    )
}

fn basis(report: &PlanReport) -> Text {
    let [first, last] = report.period.days().map(|day| Text::own(day.to_string()));
    let cost = report.billed.cost;
    let billed = cost.amount().map(|_| {
        tr!(
            ", which were billed {cost}",
            "，实际花费 {cost}",
            cost = report.pricing.currency.spell(cost)
        )
    });
    tr!(
        "{turns} from {first} to {last} ({zone}){billed}; compared with {against}.",
        "{first} 至 {last}（{zone}）的 {turns} 轮{billed}；比较对象：{against}。",
        turns = counted(report.billed.turns, "turn", "turns"),
        first = first,
        last = last,
        zone = zone_name(&report.period.zone),
        billed = billed.unwrap_or_default(),
        against = report.against
    )
}

/// The heads, a row for each edit, and one for all of them if there are several.
fn rows(report: &PlanReport) -> Vec<Vec<Text>> {
    let row = |what: &Text, difference: &Difference| {
        vec![
            what.clone(),
            signed(report, report.change_of(difference) / report.period.weeks()),
            signed(report, monthly(report, difference)),
            Text::join(losses(difference), "; "),
        ]
    };
    let mut rows = vec![vec![
        tr!("edit", "改动"),
        tr!("a week", "每周"),
        tr!("a month", "每月"),
        tr!("it loses", "代价"),
    ]];
    rows.extend(report.edits.iter().map(|(edit, difference)| row(&edit.what, difference)));
    if report.edits.len() > 1 {
        let mut together = row(&tr!("together", "合计"), &report.together);
        together[3] = Text::default();
        rows.push(together);
    }
    rows
}

fn verdict(report: &PlanReport) -> Option<(Tone, Text)> {
    let limit = report
        .max_rise
        .filter(|_| report.why_limit_is_unjudged().is_none())?
        .label(&report.pricing);
    Some(if report.has_failed() {
        (
            Tone::Bad,
            tr!("✗ That is over the limit of {limit}.", "✗ 超过了 {limit} 的上限。", limit = limit),
        )
    } else {
        (
            Tone::Good,
            tr!(
                "✓ That is within the limit of {limit}.",
                "✓ 未超过 {limit} 的上限。",
                limit = limit
            ),
        )
    })
}

fn caveats(report: &PlanReport) -> Vec<Text> {
    let mut caveats = Vec::new();
    caveats.push(tr!(
        "The same turns were run with the same replies, tool calls and pauses; how the model would behave after the edits cannot be known.",
        "重放使用的是同样的轮次、回复、工具调用和间隔；改动后模型的行为会如何变化无法得知。"
    ));
    if report.margin.is_none() {
        caveats.push(tr!(
            "No turn here has both the provider's counts and a known size, so the error is not known.",
            "没有哪一轮既有提供商的计数、大小又已知，因此误差未知。"
        ));
    }
    caveats.push(tr!("{prices}.", "{prices}。", prices = money::source(&report.pricing)));
    caveats
}

fn doubts(report: &PlanReport) -> impl Iterator<Item = Line> {
    report.doubts.notes.iter().map(|note| line(Tone::Note, note))
}

pub fn plan(report: &PlanReport, context: RenderContext) -> Doc {
    let mut doc = vec![line(Tone::Heading, headline(report))];
    let has_two_sides = !(report.edits.is_empty() && report.is_against_today);
    doc.extend(has_two_sides.then(|| line(Tone::Dim, basis(report))));
    doc.extend(verdict(report).map(|(tone, words)| line(tone, words)));
    if report.edits.is_empty() {
        let hint = tr!(
            "Edit AGENTS.md, a skill or the config, or try another budget or model.",
            "可以编辑 AGENTS.md、技能或配置，也可以试试其他预算或模型。"
        );
        doc.push(Line::default());
        doc.extend(doubts(report));
        doc.push(line(Tone::Plain, hint));
        doc.extend(money::unpriced(&report.unpriced, &report.pricing, context.presenter));
        return doc;
    }
    doc.push(Line::default());
    doc.extend(priced_edits(report, context));
    doc.extend(doubts(report));
    doc.extend(caveats(report).into_iter().map(|words| line(Tone::Dim, words)));
    doc
}

pub(super) fn small_print(report: &PlanReport) -> Doc {
    let words = [basis(report)].into_iter().chain(caveats(report));
    // The gap is said above, beside the figures.
    let notes = report.doubts.notes.iter().filter(|note| Some(*note) != report.doubts.gap.as_ref());
    let mut doc = vec![Line::default()];
    doc.extend(notes.map(|note| line(Tone::Note, note)));
    doc.extend(words.map(|words| line(Tone::Dim, words)));
    doc
}

/// The table, with what an edit loses, and the memory that it gains, beneath its row.
pub(super) fn priced_edits(report: &PlanReport, context: RenderContext) -> Doc {
    let mut rows = rows(report).into_iter();
    let mut table = Table::new(
        &[Column::Flexible, Column::Right, Column::Right],
        rows.next().unwrap_or_default().into_iter().take(3),
    );
    let mut lost = Vec::new();
    for (place, row) in rows.enumerate() {
        let edit = report.edits.get(place);
        let change = report.change_of(edit.map_or(&report.together, |(_, difference)| difference));
        let tone = if change > 0.0 { Tone::Warn } else { Tone::Good };
        let link = edit.and_then(|(edit, _)| {
            Some(Link::File { path: edit.file.clone()?, line: edit.line.unwrap_or(1) })
        });
        table.row([span(Tone::Strong, &row[0]), span(tone, &row[1]), span(tone, &row[2])], link);
        let effects = match edit {
            Some((_, difference)) => [losses(difference), gains(difference)].concat(),
            None => joint_memory(report),
        };
        lost.push(Text::join(effects, "; "));
    }
    let mut lines = table.lines(context).into_iter();
    let mut doc = Doc::from_iter(lines.next());
    for (row, loss) in lines.zip(lost) {
        doc.push(row);
        doc.extend((!loss.is_empty()).then(|| line(Tone::Plain, loss).indent(2)));
    }
    doc.push(Line::default());
    doc.extend(money::unpriced(&report.unpriced, &report.pricing, context.presenter));
    doc
}

fn gains(difference: &Difference) -> Vec<Text> {
    let gained = difference.memory.iter().filter(|(_, [before, after])| after > before);
    gained.map(memory_change).collect()
}

/// What no edit does alone, as when a higher budget helps only if more rows are loaded too.
fn joint_memory(report: &PlanReport) -> Vec<Text> {
    let is_of_one_edit =
        |change| report.edits.iter().any(|(_, alone)| alone.memory.contains(change));
    let changes = report.together.memory.iter();
    changes.filter(|change| !is_of_one_edit(*change)).map(memory_change).collect()
}

pub fn markdown(report: &PlanReport, presenter: &Presenter) -> String {
    let mut page = MarkdownPage::new(presenter);
    page.paragraph("### ", &headline(report));
    if let Some((_, words)) = verdict(report) {
        page.paragraph("", &words);
    }
    if !report.edits.is_empty() {
        page.table(1..3, &rows(report));
    }
    if !report.unpriced.is_empty() {
        page.paragraph(
            "",
            &tr!(
                "Unpriced: {models}, so the figures are input tokens.",
                "未定价：{models}，因此数字是输入 tokens。",
                models = Text::join(&report.unpriced, ", ")
            ),
        );
    }
    for note in &report.doubts.notes {
        page.paragraph("- ", note);
    }
    page.paragraph("", &Text::join([basis(report)].into_iter().chain(caveats(report)), " "));
    page.finish()
}
