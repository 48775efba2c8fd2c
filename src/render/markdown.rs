//! Reports to paste into an issue or a pull request.

use super::Presenter;
use super::escape::visible;
use super::views::scope::comparison_notes;
use super::views::why::{LARGEST_SHOWN, coverage_gap, together, turn_size};
use crate::analysis::Inspector;
use crate::analysis::matrix::{SectionChange, SectionChangeKind};
use crate::analysis::revision::Comparison;
use crate::analysis::why::Why;
use crate::model::Format;
use crate::text::{Text, change, public, shown, text, tr};
use crate::zhin::prompt::bootstrap::section_title;

/// Of a longer turn, the calls in the middle are left out.
const MOST_CALLS: usize = 24;

struct Page<'a> {
    presenter: &'a Presenter,
    text: String,
}

impl Page<'_> {
    /// A user's text must not become markup, a mention or a link.
    fn words(&self, text: &Text) -> String {
        let mut escaped = String::new();
        let said = self.presenter.say(text);
        let characters: Vec<char> = visible(&said).chars().collect();
        for (index, &c) in characters.iter().enumerate() {
            let is_within_a_word = index > 0
                && characters[index - 1].is_alphanumeric()
                && characters.get(index + 1).is_some_and(|next| next.is_alphanumeric());
            let opens_a_link = c == '(' && index > 0 && characters[index - 1] == ']';
            match c {
                '<' => escaped += "&lt;",
                '&' => escaped += "&amp;",
                '@' => escaped += "@&#8203;",
                '_' if is_within_a_word => escaped.push(c),
                _ if opens_a_link || "\\`*_|~".contains(c) => escaped.extend(['\\', c]),
                _ => escaped.push(c),
            }
        }
        escaped
    }

    fn paragraph(&mut self, lead: &str, text: &Text) {
        self.text += &format!("{lead}{}\n\n", self.words(text));
    }

    /// The first row holds the heads. The columns of `figures` are set right.
    fn table(&mut self, figures: std::ops::Range<usize>, rows: &[Vec<Text>]) {
        for (index, row) in rows.iter().enumerate() {
            let cells: Vec<String> = row.iter().map(|cell| self.words(cell)).collect();
            self.text += &format!("| {} |\n", cells.join(" | "));
            if index == 0 {
                let rules: String = (0..row.len())
                    .map(|column| if figures.contains(&column) { "---:|" } else { "---|" })
                    .collect();
                self.text += &format!("|{rules}\n");
            }
        }
        self.text.push('\n');
    }

    fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }
}

pub fn why(inspector: &Inspector, why: &Why, presenter: &Presenter) -> String {
    let request = &why.largest;
    let mut page = Page { presenter, text: String::new() };
    page.paragraph("### ", &turn_size(inspector, why));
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
    for (number, finding) in (1..).zip(&why.findings) {
        let saving =
            finding.tokens.map(|n| tr!(" (saves {n})", "（节省 {n}）", n = n)).unwrap_or_default();
        page.text += &format!(
            "{number}. `{}`{}: {}\n",
            finding.topic.name(),
            page.words(&saving),
            page.words(&finding.message)
        );
    }
    if !why.findings.is_empty() {
        page.paragraph("\n", &together(why));
    }
    if let Some(gap) = coverage_gap(why.coverage) {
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

/// A row of heads, and one for each call.
pub fn call_rows(why: &Why) -> Vec<Vec<Text>> {
    let mut rows = vec![vec![
        tr!("Call", "调用"),
        tr!("Estimate", "估算"),
        tr!("Provider", "提供商"),
        tr!("Cached", "缓存"),
        tr!("Output", "输出"),
        tr!("Cost", "花费"),
        tr!("Tools called", "调用的工具"),
    ]];
    for call in &why.calls {
        let counts = [
            call.provider.map(|count| count.input),
            call.provider.and_then(|count| count.cached),
            call.provider.and_then(|count| count.output),
        ];
        let mut row = vec![shown(call.at.call), shown(call.total)];
        row.extend(counts.map(|count| count.map_or(text!("?"), shown)));
        row.push(call.cost.map_or(text!("?"), |cost| why.pricing.currency.spell(cost)));
        row.push(Text::join(&call.tools, ", "));
        rows.push(row);
    }
    rows
}

pub fn comparison(comparison: &Comparison, tokenizer: &Text, presenter: &Presenter) -> String {
    let mut page = Page { presenter, text: String::new() };
    page.paragraph(
        "### ",
        &tr!(
            "Fixed cost of each scene, in tokens ({name})",
            "各场景的固定开销（tokens，{name}）",
            name = tokenizer
        ),
    );
    let mut rows = vec![vec![
        tr!("Scene", "场景"),
        tr!("Before", "之前"),
        tr!("After", "之后"),
        tr!("Change", "变化"),
        tr!("Gained", "新增"),
        tr!("Lost", "失去"),
        tr!("Edited", "改动"),
    ]];
    for scene in &comparison.scenes {
        let [before, after] = scene.fixed_tokens;
        let named = |section: &SectionChange| {
            let size =
                change(section.tokens_before.unwrap_or(0), section.tokens_after.unwrap_or(0));
            text!(
                "{file} › {title} ({size})",
                file = section.file,
                title = section_title(&section.title),
                size = size
            )
        };
        let listed = |kind: SectionChangeKind| {
            Text::join(
                scene.sections.iter().filter(|section| section.kind == kind).map(named),
                "; ",
            )
        };
        let mut row = vec![shown(scene.scene), shown(before), shown(after), change(before, after)];
        row.extend(
            [SectionChangeKind::Gained, SectionChangeKind::Lost, SectionChangeKind::Edited]
                .map(listed),
        );
        rows.push(row);
    }
    page.table(1..4, &rows);
    for note in comparison_notes(comparison) {
        page.paragraph("", &note);
    }
    page.finish()
}
