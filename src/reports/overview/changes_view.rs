//! What changed in a period, as lines under the overview's first, and as a digest in Markdown.

use super::OverviewReport;
use super::cost_event::CostEvent;
use crate::render::doc::{Doc, Line, Link, Tone, line, span};
use crate::render::markdown::MarkdownPage;
use crate::render::table::{Column, Table};
use crate::render::widgets::{clock_time, zone_note};
use crate::render::{Presenter, RenderContext};
use crate::reports::money::{growth_of, signed, signed_amount};
use crate::text::{Text, shown, text, tr};

const MOST_ALERTS: usize = 5;
const CHATS_IN_A_DIGEST: usize = 3;

/// The largest part of the change in one sentence, and then the others that are not tiny.
fn parts(overview: &OverviewReport) -> Option<[Text; 2]> {
    let total: f64 = overview.change.iter().map(|(_, part)| part).sum();
    let mut parts = overview.change.clone();
    parts.sort_by(|(_, a), (_, b)| (b * total.signum()).total_cmp(&(a * total.signum())));
    let (&(largest, amount), others) = parts.split_first()?;
    if overview.used.previous.calls == 0 || total.abs() < 0.02 * overview.used.previous.cost.known()
    {
        return None;
    }
    let [total, share] = [total, amount].map(|amount| signed_amount(amount, &overview.pricing));
    let sentence = tr!(
        "The largest part of the {total} is {cause}: {share}.",
        "在 {total} 的变化中，最大的原因是{cause}：{share}。",
        total = total,
        cause = largest.cause(amount),
        share = share
    );
    let notable = others.iter().filter(|(_, part)| part.abs() >= 0.05 * amount.abs());
    let others = notable.map(|&(factor, part)| {
        text!("{name} {part}", name = factor.name(), part = signed_amount(part, &overview.pricing))
    });
    let others = Text::join(others, " · ");
    if others.is_empty() {
        return Some([sentence, others]);
    }
    Some([sentence, tr!(" Other parts: {others}", "其余：{others}", others = others)])
}

fn alerts(overview: &OverviewReport) -> Vec<Text> {
    let mut messages: Vec<Text> = overview
        .alerts
        .iter()
        .take(MOST_ALERTS)
        .map(|alert| text!("✗ {message}", message = alert.message))
        .collect();
    let more = overview.alerts.len() - messages.len();
    messages.extend((more > 0).then(|| {
        tr!("and {n} more; --json lists them", "以及另外 {n} 个；--json 会列出它们", n = more)
    }));
    messages
}

/// Its letter on the plot.
pub fn mark(place: usize) -> char {
    ('a'..='z').nth(place).unwrap_or('*')
}

fn effect(event: &CostEvent, overview: &OverviewReport) -> Text {
    let effect = event.effect.as_ref().map(|effect| {
        tr!(
            "effect so far {change}",
            "至今的影响 {change}",
            change = signed(effect, 1.0, &overview.pricing)
        )
    });
    effect.unwrap_or(tr!("effect unknown", "影响未知"))
}

pub fn under_headline(overview: &OverviewReport) -> Doc {
    let mut doc: Doc =
        alerts(overview).into_iter().map(|message| line(Tone::Bad, message)).collect();
    for (line, alert) in doc.iter_mut().zip(&overview.alerts) {
        line.link = alert.turn_id.clone().map(Link::Turn);
    }
    if let Some([sentence, others]) = parts(overview) {
        doc.push(line(Tone::Plain, sentence).add(Tone::Dim, others));
    }
    doc
}

pub fn events(overview: &OverviewReport, context: RenderContext) -> Doc {
    let mut table = Table::new(&[Column::Left, Column::Left, Column::Flexible, Column::Right], []);
    for (place, event) in overview.events.iter().enumerate() {
        let is_a_saving = event.effect.as_ref().is_some_and(|effect| effect.change() < 0.0);
        let cells = [
            span(Tone::Key, Text::own(mark(place).to_string())),
            span(Tone::Dim, clock_time(event.time, &overview.period.zone)),
            span(Tone::Plain, &event.what),
            span(if is_a_saving { Tone::Good } else { Tone::Warn }, effect(event, overview)),
        ];
        table.row(cells, None);
    }
    table.lines(context)
}

pub fn digest(overview: &OverviewReport, presenter: &Presenter) -> String {
    let mut page = MarkdownPage::new(presenter);
    let words = |line: &Line| Text::join(line.spans.iter().map(|span| &span.words), "");
    let headline =
        super::view::empty_period(overview).unwrap_or_else(|| super::view::headline(overview));
    for (lead, line) in ["### ", ""].into_iter().zip(&headline) {
        page.paragraph(lead, &words(line));
    }
    for alert in alerts(overview) {
        page.paragraph("", &alert);
    }
    if let Some([sentence, _]) = parts(overview) {
        page.paragraph("", &sentence);
    }
    for event in &overview.events {
        page.paragraph(
            "- ",
            &text!(
                "{time} {what}: {effect}",
                time = clock_time(event.time, &overview.period.zone),
                what = event.what,
                effect = effect(event, overview)
            ),
        );
    }
    let mut rows = vec![vec![
        tr!("chat", "聊天"),
        tr!("cost", "花费"),
        tr!("change", "变化"),
        tr!("turns", "轮次"),
    ]];
    for chat in overview.chats.iter().take(CHATS_IN_A_DIGEST) {
        let used = &chat.used;
        rows.push(vec![
            chat.entry.chat_name.clone(),
            overview.pricing.currency.spell(used.current.cost),
            growth_of(&used.previous, &used.current).words,
            shown(used.current.turns),
        ]);
    }
    if rows.len() > 1 {
        page.table(1..4, &rows);
    }
    page.paragraph("", &zone_note(&overview.period.zone));
    page.finish()
}
