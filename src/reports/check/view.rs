//! The findings of `check`.

use crate::analysis::Finding;
use crate::js;
use crate::model::Severity;
use crate::render::Presenter;
use crate::render::doc::{Doc, Line, Link, Tone, line};
use crate::render::escape::visible;
use crate::render::row::Ruler;
use crate::text::{Text, text, tr};
use std::path::Path;

const LONGEST_SOURCE_LINE: usize = 200;

/// In the manner of rustc. `doubts` are the warnings about the inputs that were given before.
pub fn check(findings: &[Finding], doubts: usize, presenter: &Presenter) -> Doc {
    let mut doc: Doc = findings.iter().flat_map(|finding| explained(finding, presenter)).collect();
    let count = |severity: Severity| {
        findings.iter().filter(|finding| finding.severity == Some(severity)).count()
    };
    doc.push(match (count(Severity::Error), count(Severity::Warning)) {
        (0, 0) if doubts > 0 => line(
            Tone::Warn,
            tr!(
                "? nothing was found, but some input was not read as written: see the warnings",
                "? 未查出错误，但有些输入未能按原样读取：请查看警告"
            ),
        ),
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

fn explained(finding: &Finding, presenter: &Presenter) -> Doc {
    let severity = finding.severity.unwrap_or(Severity::Note);
    let place = finding.file.as_ref().zip(finding.line);
    let number = finding.line.map(|line| line.to_string()).unwrap_or_default();
    let margin = " ".repeat(number.len());
    let label = text!(
        "{severity}[{topic}]",
        severity = severity.label(),
        topic = Text::own(finding.topic.name())
    );
    let title = line(severity.into(), label)
        .add(Tone::Strong, text!(": {message}", message = finding.message));
    let mut doc =
        vec![title.link(place.map(|(path, line)| Link::File { path: path.clone(), line }))];
    if let Some((path, at)) = place {
        doc.push(
            line(Tone::Focus, Text::own(format!("{margin}--> ")))
                .add(Tone::Plain, text!("{path}:{at}", path = path, at = at)),
        );
    }
    if let Some(excerpt) = &finding.excerpt {
        let source = js::clip_chars(&presenter.data(&excerpt.line), LONGEST_SOURCE_LINE);
        let carets = carets_under(&source, &excerpt.words, presenter.ruler);
        doc.push(
            line(Tone::Plain, Text::own(source))
                .gutter(Tone::Focus, Text::own(format!("{number} | ")))
                .clipped(),
        );
        doc.push(
            line(severity.into(), Text::own(carets))
                .gutter(Tone::Focus, Text::own(format!("{margin} | ")))
                .clipped(),
        );
    }
    let note = |label: Text, words: &Text| {
        line(Tone::Focus, "= ")
            .add(Tone::Strong, label)
            .add(Tone::Plain, words)
            .indent(margin.len() + 1)
    };
    if let Some(effect) = &finding.effect {
        doc.push(note(tr!("effect: ", "影响："), effect));
    }
    if let Some(fix) = &finding.fix {
        let snippet =
            finding.snippet.as_ref().map(|snippet| text!(": {snippet}", snippet = snippet));
        doc.push(
            note(tr!("help: ", "建议："), fix).add(Tone::JsonString, snippet.unwrap_or_default()),
        );
    }
    doc.push(Line::default());
    doc
}

/// Under the words wherever the line shows them, else under all of it.
fn carets_under(source: &str, words: &str, ruler: Ruler) -> String {
    let width = |text: &str| ruler.width(&visible(text));
    let Some((before_last, _)) = source.rsplit_once(words).filter(|_| !words.is_empty()) else {
        return "^".repeat(width(source).max(1));
    };
    let carets = "^".repeat(width(words).max(1));
    before_last.split(words).map(|gap| " ".repeat(width(gap)) + &carets).collect()
}

/// A workflow command, which GitHub shows at the line. `folder` leads from the repository's root.
pub fn github(finding: &Finding, folder: &Path, presenter: &Presenter) -> String {
    let escaped = |text: &str| {
        visible(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let level = match finding.severity {
        Some(Severity::Error) => "error",
        Some(Severity::Warning) => "warning",
        Some(Severity::Note) | None => "notice",
    };
    let mut place = String::new();
    if let (Some(file), Some(line)) = (&finding.file, finding.line) {
        let path = path_in_repository(file, folder, presenter);
        place =
            format!("file={},line={line},", escaped(&path).replace(':', "%3A").replace(',', "%2C"));
    }
    format!(
        "::{level} {place}title={}::{}",
        finding.topic.name(),
        escaped(&whole_message(finding, presenter))
    )
}

pub fn path_in_repository(file: &str, folder: &Path, presenter: &Presenter) -> String {
    presenter.data(&folder.join(file).to_string_lossy().replace('\\', "/"))
}

pub fn whole_message(finding: &Finding, presenter: &Presenter) -> String {
    let parts = [
        Some(&finding.message),
        finding.effect.as_ref(),
        finding.fix.as_ref(),
        finding.snippet.as_ref(),
    ];
    presenter.say(&Text::join(parts.into_iter().flatten(), "\n"))
}
