//! One self-contained page. It has no script, and its policy forbids any.

use super::conceal::{conceal_blocks, mask_like_a_trace};
use super::doc::{Line, Span, Tone};
use super::theme::{Theme, named_tones};
use super::transcript::{self, Item};
use super::wrap::visible;
use crate::model::Block;
use crate::project::Request;
use crate::say::{percent, pick, shown};
use crate::zhin::redaction::redact_text;
use ratatui::style::{Color, Modifier};
use std::fmt::Write;

const LAYOUT: &str = include_str!("page.css");

fn escape(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(visible).collect();
    lines
        .join("\n")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

fn class(tone: Tone) -> &'static str {
    let tone = if let Tone::Fill(segment) | Tone::Label(segment) = tone {
        Tone::Segment(segment)
    } else {
        tone
    };
    named_tones().find(|(_, named)| *named == tone).map_or("plain", |(name, _)| name)
}

/// Titles and labels can quote a user, so they are masked like the text.
fn spans(spans: &[Span], is_masked: bool) -> String {
    let text =
        |span: &Span| escape(&if is_masked { span.text.clone() } else { redact_text(&span.text) });
    spans
        .iter()
        .map(|span| format!(r#"<span class="{}">{}</span>"#, class(span.tone), text(span)))
        .collect()
}

fn row(line: &Line) -> String {
    format!(
        r#"<span>{}{}</span><span class="right">{}</span>"#,
        spans(&line.gutter, true),
        spans(&line.spans, false),
        spans(&line.right, false)
    )
}

fn rows(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("<div class=\"row\">{}</div>\n", row(line))).collect()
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

fn outline(request: &Request) -> String {
    let mut html = String::new();
    let mut index = 0;
    for area in request.blocks.chunk_by(|a, b| a.area == b.area) {
        let tokens: usize = area.iter().map(|block| block.tokens).sum();
        let (title, share) = (area[0].area.label(), percent(tokens, request.total()));
        _ = write!(html, "<details open><summary>{title} · {} · {share}</summary>", shown(tokens));
        for block in area {
            let title = escape(&redact_text(block.full_title().as_str()));
            let signs: String =
                block.marks.iter().map(|mark| mark.kind.name_and_sign().1).collect();
            let colour = block.segment.name();
            _ = writeln!(
                html,
                r##"<a class="row {colour}" href="#b{index}"><span>{title}</span><span class="right">{signs} {}</span></a>"##,
                shown(block.tokens)
            );
            index += 1;
        }
        html.push_str("</details>");
    }
    html
}

fn text(request: &Request) -> String {
    let mut html = String::new();
    for entries in transcript::entries(request, true).chunk_by(|a, b| a.block == b.block) {
        let block: &Block = &request.blocks[entries[0].block];
        _ = write!(html, r#"<section id="b{}">"#, entries[0].block);
        for entry in entries {
            let line = transcript::render(request, entry, None);
            _ = match entry.item {
                Item::Text(_) => writeln!(
                    html,
                    r#"<div class="sent {}"><span class="plain">{}</span></div>"#,
                    block.segment.name(),
                    spans(&line.spans, true)
                ),
                Item::Title => writeln!(html, r#"<div class="row title">{}</div>"#, row(&line)),
                Item::Mark(mark) => {
                    let mark = &block.marks[mark];
                    match mark
                        .stored
                        .as_deref()
                        .or(mark.lost.as_deref())
                        .or(mark.help.as_ref().map(|help| help.as_str()))
                    {
                        Some(more) => writeln!(
                            html,
                            r#"<details><summary class="row mark">{}</summary><pre class="dim">{}</pre></details>"#,
                            row(&line),
                            escape(more)
                        ),
                        None => writeln!(html, r#"<div class="row mark">{}</div>"#, row(&line)),
                    }
                }
            };
        }
        html.push_str("</section>\n");
    }
    html
}

pub fn page(mut request: Request, header: &[Line], findings: &[Line]) -> String {
    conceal_blocks(&mut request);
    mask_like_a_trace(&mut request);
    let segments = request.segments().into_iter().filter(|(_, tokens)| *tokens > 0);
    let bar: String = segments
        .map(|(segment, tokens)| format!(r#"<div class="{}" style="flex:{tokens}" title="{label} {tokens}"><b>{label}</b></div>"#, segment.name(), label = segment.label()))
        .collect();
    format!(
        r#"<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>zhin-inspect</title>
<style>{LAYOUT}{light}@media (prefers-color-scheme: dark){{{dark}}}</style>
<header>{header}<div class="bar">{bar}</div></header>
<nav>{outline}</nav>
<main><details open class="findings"><summary>{findings_title}</summary>{findings}</details>
{text}</main>
</html>
"#,
        language = pick("en", "zh-CN"),
        light = theme_css("light"),
        dark = theme_css("dark"),
        header = rows(header),
        outline = outline(&request),
        findings_title = pick("Findings", "发现"),
        findings = rows(findings),
        text = text(&request),
    )
}
