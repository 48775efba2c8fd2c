//! The findings of `why` and of `check`.

use super::summary::total;
use super::{gauge, heading};
use crate::analysis::ledger::Ledger;
use crate::analysis::upgrade::Upgrade;
use crate::analysis::why::{Coverage, Why};
use crate::analysis::{Finding, Inspector};
use crate::model::Severity;
use crate::output::doc::{Doc, Line, Link, Tone, line, lines, span};
use crate::output::table::Table;
use crate::output::wrap::{visible, width};
use crate::project::CallRef;
use crate::say::{Text, change, counted, percent, pick, shown, text, tr};
use crate::zhin::release::Switch;

const LARGEST_SHOWN: usize = 5;

pub fn advice(why: &Why, turn: usize) -> Doc {
    let mut doc = Doc::new();
    if why.is_healthy() {
        doc.push(line(
            Tone::Good,
            tr!(
                "✓ This turn is healthy: nothing in it is worth changing.",
                "✓ 本轮状况良好：没有值得改动的地方。"
            ),
        ));
    }
    if let Some(gap) = coverage_gap(why.coverage) {
        doc.extend([line(Tone::Warn, gap), Line::default()]);
    }
    for finding in &why.findings {
        let link = Link::Call {
            at: CallRef { turn, call: finding.call.unwrap_or(1) },
            block: finding.block.clone(),
        };
        let saving = finding
            .tokens
            .map_or(tr!("no saving", "不省 token"), |n| tr!("saves {n}", "节省 {n}", n = n));
        let each = finding
            .tokens_per_call
            .filter(|each| Some(*each) != finding.tokens)
            .map(|n| tr!("{n} a call", "每次调用 {n}", n = n));
        let facts = Text::join(
            each.into_iter().chain(finding.place.clone()).chain([Text::own(finding.rule)]),
            " · ",
        );
        doc.push(
            line(Tone::Good, saving).add(Tone::Dim, text!("  {facts}", facts = facts)).link(link),
        );
        doc.push(line(Tone::Strong, &finding.message).indent(2));
        doc.extend(
            finding.fix.iter().map(|fix| line(Tone::Plain, text!("→ {fix}", fix = fix)).indent(2)),
        );
        doc.extend(
            finding
                .snippet
                .iter()
                .flat_map(|snippet| lines(Tone::JsonString, snippet))
                .map(|line| line.indent(4)),
        );
        doc.push(Line::default());
    }
    doc.extend(why.upgrade.iter().flat_map(upgrade));
    doc.pop_if(|last| last.spans.is_empty());
    doc
}

fn coverage_gap(coverage: Coverage) -> Option<Text> {
    match coverage {
        Coverage::Enough => None,
        Coverage::Partial { unknown, counted } => Some(tr!(
            "? About {share} of this turn's largest call is not known here ({unknown} of the provider's {counted} tokens), so there may be more to find.",
            "? 本轮最大的一次调用约有 {share} 在这里无法得知（提供商计数 {counted} tokens 中的 {unknown}），所以可能还有未发现的问题。",
            share = percent(unknown, counted),
            unknown = unknown,
            counted = counted
        )),
        Coverage::Unmeasured => Some(tr!(
            "? Parts of this turn are unknown, and no count says how large they are, so there may be more to find.",
            "? 本轮有些部分未知，也没有计数能说明它们有多大，所以可能还有未发现的问题。"
        )),
    }
}

fn upgrade(upgrade: &Upgrade) -> [Line; 2] {
    let Upgrade { rules, before, after } = *upgrade;
    let title = match before.checked_sub(after) {
        Some(n) => line(
            Tone::Good,
            tr!(
                "an upgrade to {name} saves {n}",
                "升级到 {name} 可节省 {n}",
                name = rules.label(),
                n = n
            ),
        ),
        None => line(
            Tone::Warn,
            tr!(
                "an upgrade to {name} adds {n}",
                "升级到 {name} 会增加 {n}",
                name = rules.label(),
                n = after - before
            ),
        ),
    };
    let detail = tr!(
        "this turn's files and messages would be {after} tokens, not {before}; that release's own text is not known yet",
        "本轮的文件和消息会从 {before} tokens 变为 {after}；那个版本自带的文本目前未知",
        before = before,
        after = after
    );
    [title, line(Tone::Plain, detail).indent(2)]
}

/// The ledger is that of the turn's largest call.
pub fn why(inspector: &Inspector, why: &Why, ledger: &Ledger, columns: usize) -> Doc {
    let request = &why.largest;
    let sum = total(why.totals.iter().sum(), why.is_complete);
    let title = match why.totals.len() {
        1 => tr!(
            "{sum} tokens ({name}) in one call",
            "一次调用，共 {sum} tokens（{name}）",
            sum = sum,
            name = inspector.tokenizer.name
        ),
        n => tr!(
            "{sum} tokens ({name}) over {n}",
            "{n} 次调用，共 {sum} tokens（{name}）",
            sum = sum,
            name = inspector.tokenizer.name,
            n = counted(n, "call", "calls")
        ),
    };
    let mut doc = vec![line(Tone::Heading, title), Line::default()];
    doc.extend(advice(why, request.at.turn));

    doc.extend(heading(tr!(
        "Largest parts of call {n}",
        "第 {n} 次调用中最大的部分",
        n = request.at.call
    )));
    let mut largest: Vec<_> = request.blocks.iter().filter(|block| block.tokens > 0).collect();
    largest.sort_by_key(|block| std::cmp::Reverse(block.tokens));
    let mut table = Table::new("rrlff", []);
    for block in largest.iter().take(LARGEST_SHOWN) {
        let cells = [
            span(Tone::Plain, shown(block.tokens)),
            span(Tone::Dim, percent(block.tokens, request.total())),
            gauge(block.segment, block.tokens as f64, largest[0].tokens as f64, 12),
            span(Tone::Plain, block.full_title()),
            span(Tone::Dim, block.origin.label()),
        ];
        table.row(cells, Link::Call { at: request.at, block: Some(block.id.clone()) });
    }
    doc.extend(table.lines(columns));

    if !ledger.has_rules {
        return doc;
    }
    doc.extend(heading(tr!("From stored to sent", "从已存到发送")));
    let mut table = Table::new("lrf", []);
    table.row(
        [
            span(Tone::Plain, pick("stored", "已存")),
            span(Tone::Plain, shown(ledger.stored)),
            span(Tone::Dim, pick("with every rule off", "关闭所有规则时")),
        ],
        None,
    );
    for (rule, removed) in Switch::ALL.into_iter().zip(ledger.removed) {
        let name = text!(
            "[{on}] {name}",
            on = Text::own(if inspector.settings.applies(rule) { "x" } else { " " }),
            name = Text::own(rule.name())
        );
        let removed = change(removed.max(0) as usize, (-removed).max(0) as usize);
        table.row(
            [span(Tone::Plain, name), span(Tone::Good, removed), span(Tone::Dim, rule.removes())],
            Link::Switch(rule),
        );
    }
    table.row(
        [span(Tone::Strong, pick("sent", "发送")), span(Tone::Strong, shown(ledger.sent))],
        None,
    );
    doc.extend(table.lines(columns));
    doc
}

/// In the manner of rustc.
pub fn check(findings: &[Finding]) -> Doc {
    let mut doc: Doc = findings.iter().flat_map(diagnostic).collect();
    let count = |severity: Severity| {
        findings.iter().filter(|finding| finding.severity == Some(severity)).count()
    };
    doc.push(match (count(Severity::Error), count(Severity::Warning)) {
        (0, 0) => line(Tone::Good, tr!("✓ no problems found", "✓ 没有发现问题")),
        (errors, warnings) => line(
            Tone::Strong,
            tr!(
                "errors: {errors}, warnings: {warnings}",
                "错误：{errors}，警告：{warnings}",
                errors = errors,
                warnings = warnings
            ),
        ),
    });
    doc
}

fn diagnostic(finding: &Finding) -> Doc {
    let severity = finding.severity.unwrap_or(Severity::Note);
    let place = finding.file.as_ref().zip(finding.line);
    let link = place.map(|(path, line)| Link::File { path: path.clone(), line });
    let number = finding.line.map(shown).unwrap_or_default();
    let margin = |mark: &str| Text::own(format!("{} {mark} ", " ".repeat(number.as_str().len())));
    let label =
        text!("{severity}[{rule}]", severity = severity.label(), rule = Text::own(finding.rule));
    let mut doc = vec![
        line(severity.into(), label)
            .add(Tone::Strong, text!(": {message}", message = finding.message))
            .link(link),
    ];
    doc.extend(place.map(|(path, at)| {
        line(Tone::Focus, Text::own(" ".repeat(number.as_str().len()) + "--> "))
            .add(Tone::Plain, text!("{path}:{at}", path = path, at = at))
    }));
    if let Some((source, words)) = &finding.excerpt {
        let source = crate::js::clip_chars(shown(source).as_str(), 200);
        let (before, words) = source
            .find(words.as_str())
            .filter(|_| !words.is_empty())
            .map_or(("", source.as_str()), |at| (&source[..at], words));
        let carets =
            " ".repeat(width(&visible(before))) + &"^".repeat(width(&visible(words)).max(1));
        doc.push(
            line(Tone::Plain, Text::own(&source))
                .gutter(Tone::Focus, text!("{number} | ", number = number))
                .clipped(),
        );
        doc.push(
            line(severity.into(), Text::own(carets)).gutter(Tone::Focus, margin("|")).clipped(),
        );
    }
    let note = |label: &'static str, words: &Text| {
        line(Tone::Focus, "= ")
            .add(Tone::Strong, label)
            .add(Tone::Plain, words)
            .indent(number.as_str().len() + 1)
    };
    doc.extend(finding.effect.iter().map(|effect| note(pick("effect: ", "影响："), effect)));
    let snippet = finding
        .snippet
        .as_ref()
        .map(|snippet| text!(": {snippet}", snippet = snippet))
        .unwrap_or_default();
    doc.extend(
        finding
            .fix
            .iter()
            .map(|fix| note(pick("help: ", "建议："), fix).add(Tone::JsonString, &snippet)),
    );
    doc.push(Line::default());
    doc
}

/// A workflow command, which GitHub shows at the line. `folder` leads from the repository's root.
pub fn github(finding: &Finding, folder: &str) -> String {
    let data = |text: &str| {
        visible(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = ["error", "warning", "notice"][finding.severity.unwrap_or(Severity::Note) as usize];
    let place = finding.file.as_ref().zip(finding.line).map(|(path, line)| {
        format!(
            "file={},line={line},",
            property(
                shown(std::path::Path::new(folder).join(path).to_string_lossy().replace('\\', "/"))
                    .as_str()
            )
        )
    });
    let parts = [
        Some(&finding.message),
        finding.effect.as_ref(),
        finding.fix.as_ref(),
        finding.snippet.as_ref(),
    ];
    format!(
        "::{level} {}title={}::{}",
        place.unwrap_or_default(),
        finding.rule,
        data(Text::join(parts.into_iter().flatten(), "\n").as_str())
    )
}
