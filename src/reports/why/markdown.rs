//! A short report to paste into an issue.

use super::WhyReport;
use super::view::{LARGEST_SHOWN, call_rows, coverage_gap, remarks, together, turn_size};
use crate::model::Format;
use crate::render::markdown::MarkdownPage;
use crate::reports::Presenter;
use crate::text::{Text, public, shown, text, tr};

/// Of a longer turn, the calls in the middle are left out.
const MOST_CALLS: usize = 24;

pub fn why(why: &WhyReport, presenter: &Presenter) -> String {
    let request = &why.judged.largest;
    let mut page = MarkdownPage::new(presenter);
    page.paragraph("### ", &turn_size(why));
    let facts = [
        request.model_id().map(public),
        request.model.format.map(Format::name).map(Text::own),
        Some(shown(request.scene)),
        Some(tr!("rules {name}", "规则 {name}", name = request.release.rules.label())),
        Some(Text::own(concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")))),
    ];
    page.paragraph("", &Text::join(facts.into_iter().flatten(), " · "));
    let mut calls = call_rows(why);
    if calls.len() > MOST_CALLS + 2 {
        let gap = vec![text!("…"); calls[0].len()];
        calls.splice(1 + MOST_CALLS / 2..calls.len() - MOST_CALLS / 2, [gap]);
    }
    page.table(0..6, &calls);
    for (number, finding) in (1..).zip(why.judged.findings()) {
        let saving =
            finding.tokens.map(|n| tr!(" (saves {n})", "（节省 {n}）", n = n)).unwrap_or_default();
        page.text += &format!(
            "{number}. `{}`{}: {}\n",
            finding.topic.name(),
            page.words(&saving),
            page.words(&finding.message)
        );
    }
    if !why.judged.advice.is_empty() {
        page.paragraph("\n", &together(why));
    }
    for remark in remarks(why) {
        page.paragraph("", &remark);
    }
    if let Some(gap) = coverage_gap(why.judged.coverage) {
        page.paragraph("", &gap);
    }
    let mut parts = vec![vec![
        tr!("Largest parts of call {n}", "第 {n} 次调用中最大的部分", n = request.at.call),
        text!("Tokens"),
    ]];
    parts.extend(
        request
            .largest_blocks(LARGEST_SHOWN)
            .iter()
            .map(|block| vec![block.full_title(), shown(block.tokens)]),
    );
    page.table(1..2, &parts);
    page.finish()
}
