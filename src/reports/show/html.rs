//! One self-contained page. It has no script, and its policy forbids any.

use super::RequestReport;
use crate::model::{Area, Block};
use crate::rebuild::Request;
use crate::render::conceal::{mask_like_a_trace, with_concealed_blocks};
use crate::render::doc::{Line, Span, Tone};
use crate::render::escape::visible;
use crate::render::row::Run;
use crate::render::theme::{Theme, named_tones};
use crate::render::transcript;
use crate::render::transcript::{Entry, Item};
use crate::reports::why::{WhyReport, view as why_view};
use crate::reports::{Presenter, summary};
use crate::text::{Text, percent, shown, text, tr};
use crate::zhin::redaction::redact_text;
use ratatui::style::{Color, Modifier};

const LAYOUT: &str = include_str!("page.css");

fn escape(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(visible).collect();
    crate::render::escape::html(&lines.join("\n"))
}

fn class(tone: Tone) -> &'static str {
    let tone = if let Tone::Fill(segment) | Tone::Label(segment) = tone {
        Tone::Segment(segment)
    } else {
        tone
    };
    named_tones().find(|(_, named)| *named == tone).map_or("plain", |(name, _)| name)
}

fn runs(row: &[Run]) -> String {
    row.iter()
        .map(|run| format!(r#"<span class="{}">{}</span>"#, class(run.tone), escape(&run.text)))
        .collect()
}

/// Titles and labels can quote a user, so they are masked like the text.
fn words(spans: &[Span], presenter: &Presenter) -> String {
    let mut row = presenter.row(spans);
    for run in &mut row {
        run.text = redact_text(&run.text);
    }
    runs(&row)
}

fn row(line: &Line, presenter: &Presenter) -> String {
    let [gutter, text, right] =
        [&line.gutter, &line.spans, &line.right].map(|spans| words(spans, presenter));
    format!(r#"<span>{gutter}{text}</span><span class="right">{right}</span>"#)
}

fn rows(lines: &[Line], presenter: &Presenter) -> String {
    lines
        .iter()
        .map(|line| format!("<div class=\"row\">{}</div>\n", row(line, presenter)))
        .collect()
}

fn css_colour(colour: Option<Color>) -> Option<String> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let (red, green, blue) = match colour? {
        Color::Indexed(index @ 232..) => [8 + 10 * (index - 232); 3].into(),
        Color::Indexed(index @ 16..) => {
            [36, 6, 1].map(|place| level((index - 16) / place % 6)).into()
        }
        Color::Rgb(red, green, blue) => (red, green, blue),
        _ => return None,
    };
    Some(format!("#{red:02x}{green:02x}{blue:02x}"))
}

fn theme_css(name: &str) -> String {
    let theme = Theme::built_in(name).unwrap_or_default();
    let rule = |(name, tone): (&str, Tone)| {
        let style = theme.style(tone);
        let modifiers = [
            (Modifier::BOLD, "font-weight:bold"),
            (Modifier::ITALIC, "font-style:italic"),
            (Modifier::UNDERLINED, "text-decoration:underline"),
        ];
        let mut declarations: Vec<String> = modifiers
            .into_iter()
            .filter(|(flag, _)| style.add_modifier.contains(*flag))
            .map(|(_, css)| css.into())
            .collect();
        declarations.extend(css_colour(style.fg).map(|colour| format!("color:{colour}")));
        declarations.extend(css_colour(style.bg).map(|colour| format!("background:{colour}")));
        format!(".{name}{{{}}}", declarations.join(";"))
    };
    named_tones().map(rule).collect()
}

fn outline(request: &Request, presenter: &Presenter) -> String {
    let mut html = String::new();
    let mut index = 0;
    for area in request.blocks.chunk_by(|a, b| a.area == b.area) {
        let tokens: usize = area.iter().map(|block| block.tokens).sum();
        let summary = Text::join(
            [area[0].area.label(), shown(tokens), percent(tokens, request.total())],
            " · ",
        );
        html += &format!("<details open><summary>{}</summary>", presenter.say(&summary));
        for block in area {
            let title = escape(&redact_text(&presenter.say(&block.full_title())));
            let signs: String = block.marks.iter().map(|mark| mark.kind.sign()).collect();
            let colour = block.segment.name();
            let size = presenter.say(&shown(block.tokens));
            html += &format!(
                r##"<a class="row {colour}" href="#b{index}"><span>{title}</span><span class="right">{signs} {size}</span></a>"##
            );
            html.push('\n');
            index += 1;
        }
        html += "</details>";
    }
    html
}

/// The blocks that are wanted, each with an id that starts with `lead`.
fn text(
    request: &Request,
    lead: char,
    is_wanted: impl Fn(&Block) -> bool,
    presenter: &Presenter,
) -> String {
    let mut html = String::new();
    for entries in transcript::entries(request, true).chunk_by(|a, b| a.block == b.block) {
        if !is_wanted(&request.blocks[entries[0].block]) {
            continue;
        }
        html += &format!(r#"<section id="{lead}{}">"#, entries[0].block);
        for entry in entries {
            html += &entry_html(request, entry, presenter);
            html.push('\n');
        }
        html += "</section>\n";
    }
    html
}

fn entry_html(request: &Request, entry: &Entry, presenter: &Presenter) -> String {
    let block = &request.blocks[entry.block];
    let line = transcript::render(request, entry, None, presenter);
    let mark = match entry.item {
        Item::Text(_) => {
            let text = runs(&presenter.row(&line.spans));
            return format!(
                r#"<div class="sent {}"><span class="plain">{text}</span></div>"#,
                block.segment.name()
            );
        }
        Item::Title => return format!(r#"<div class="row title">{}</div>"#, row(&line, presenter)),
        Item::Mark(mark) => &block.marks[mark],
    };
    let summary = row(&line, presenter);
    let help = || mark.help.as_ref().map(|help| redact_text(&presenter.say(help)));
    match mark.stored.clone().or(mark.lost.clone()).or_else(help) {
        Some(more) => format!(
            r#"<details><summary class="row mark">{summary}</summary><pre class="dim">{}</pre></details>"#,
            escape(&more)
        ),
        None => format!(r#"<div class="row mark">{summary}</div>"#),
    }
}

/// The names stand under the bar, since a narrow part would clip its own.
fn bar(request: &Request, presenter: &Presenter) -> String {
    let mut parts = String::new();
    let mut legend = String::new();
    for (segment, tokens) in request.segments().into_iter().filter(|(_, tokens)| *tokens > 0) {
        let label = presenter.say(&text!("{name} {n}", name = segment.label(), n = tokens));
        parts += &format!(
            r#"<div class="{}" style="flex:{tokens}" title="{label}"></div>"#,
            segment.name()
        );
        legend += &format!(r#"<span class="{}">■ {label}</span> "#, segment.name());
    }
    format!(r#"<div class="bar">{parts}</div><div class="legend">{legend}</div>"#)
}

fn calls(why: &WhyReport, presenter: &Presenter) -> String {
    let mut html = String::new();
    for (index, row) in why_view::call_rows(why).iter().enumerate() {
        let tag = if index == 0 { "th" } else { "td" };
        let cells: String = row
            .iter()
            .map(|cell| format!("<{tag}>{}</{tag}>", escape(&presenter.say(cell))))
            .collect();
        html += &format!("<tr>{cells}</tr>\n");
    }
    format!("<table>{html}</table>")
}

/// What the turn's last call holds that the one on the page does not.
fn later_blocks(shown: &Request, why: &WhyReport, presenter: &Presenter) -> String {
    if why.judged.last.at <= shown.at {
        return String::new();
    }
    let mut last = with_concealed_blocks(&why.judged.last, presenter);
    mask_like_a_trace(&mut last);
    let is_new = |block: &Block| {
        shown.block(&block.id).is_none() && matches!(block.area, Area::Tools | Area::Turn)
    };
    let title = presenter.say(&tr!(
        "What the later calls add, up to call {n}",
        "后续调用新增的内容（到第 {n} 次调用）",
        n = last.at.call
    ));
    format!("<h2>{title}</h2>{}", text(&last, 'l', is_new, presenter))
}

pub fn page(report: &RequestReport, why: &WhyReport, presenter: &Presenter) -> String {
    let mut request = with_concealed_blocks(&report.inspection.request, presenter);
    mask_like_a_trace(&mut request);
    let mut header = summary::header(&report.inspector, &report.inspection);
    header.extend(request.notices.iter().map(crate::render::widgets::diagnostic));
    let findings = why_view::advice(why, presenter);
    format!(
        r#"<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>zhin-inspect</title>
<style>{LAYOUT}{light}@media (prefers-color-scheme: dark){{{dark}}}</style>
<header>{identity}</header>
<nav>{outline}</nav>
<main><h2>{turn}</h2>{calls}
<details open class="findings"><summary>{findings_title}</summary>{findings}</details>
<h2>{call_title}</h2>{header}{bar}
{text}{later}</main>
</html>
"#,
        language = presenter.say(&tr!("en", "zh-CN")),
        light = theme_css("light"),
        dark = theme_css("dark"),
        identity = rows(&header[..1], presenter),
        header = rows(&header[1..], presenter),
        turn = escape(&presenter.say(&tr!(
            "The whole turn: {size}",
            "整轮：{size}",
            size = why_view::turn_size(why)
        ))),
        calls = calls(why, presenter),
        call_title = presenter.say(&tr!(
            "The request of call {n}",
            "第 {n} 次调用的请求",
            n = request.at.call
        )),
        later = later_blocks(&request, why, presenter),
        bar = bar(&request, presenter),
        outline = outline(&request, presenter),
        findings_title = presenter
            .say(&tr!("What would save tokens, over the whole turn", "整轮范围内可以节省的地方")),
        findings = rows(&findings, presenter),
        text = text(&request, 'b', |_| true, presenter),
    )
}
