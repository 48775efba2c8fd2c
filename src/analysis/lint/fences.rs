//! Code fences that Zhin pairs otherwise than their author meant, so that a scope fails.

use crate::analysis::{Excerpt, Finding, Topic};
use crate::js;
use crate::model::{Scene, Severity};
use crate::text::{Text, tr};
use crate::zhin::prompt::bootstrap::{CappedFile, section_title};
use crate::zhin::prompt::outline::{Outline, fence_border, parse_annotation, parse_heading};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use std::ops::Range;

/// The lines of each fenced block and each HTML comment, as CommonMark reads them.
struct Markdown {
    fences: Vec<Range<usize>>,
    comments: Vec<Range<usize>>,
}

impl Markdown {
    fn of(text: &str) -> Self {
        let newlines: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let line_at = |byte: usize| newlines.partition_point(|&newline| newline < byte);
        let mut markdown = Self { fences: Vec::new(), comments: Vec::new() };
        for (event, bytes) in Parser::new(text).into_offset_iter() {
            let lines = line_at(bytes.start)..line_at(bytes.end.saturating_sub(1)) + 1;
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                    markdown.fences.push(lines)
                }
                Event::Start(Tag::HtmlBlock) if text[bytes].trim_start().starts_with("<!--") => {
                    markdown.comments.push(lines)
                }
                _ => {}
            }
        }
        markdown
    }

    /// The text with its fences and comments blanked, so that Zhin's reader finds what a person sees.
    fn as_meant(&self, lines: &[&str]) -> String {
        let mut meant = lines.to_vec();
        for range in
            self.fences.iter().chain(self.comments.iter().filter(|comment| comment.len() > 1))
        {
            meant[range.clone()].fill(".");
        }
        for line in meant.iter_mut().filter(|line| fence_border(line).is_some()) {
            *line = ".";
        }
        meant.join("\n")
    }
}

/// For each line, the scenes that get it, as bits.
fn reach(outline: &Outline) -> Vec<u8> {
    let mut reach = vec![0; outline.lines.len()];
    for (bit, scene) in Scene::ALL.into_iter().enumerate() {
        for (heading, _) in outline
            .headings
            .iter()
            .zip(outline.hidden_by(scene))
            .filter(|(_, hidden)| hidden.is_none())
        {
            for line in heading.lines.clone() {
                reach[line] |= 1 << bit;
            }
        }
    }
    reach
}

/// The first heading among these lines that has an annotation, and that Zhin takes for code.
fn swallowed_scope(outline: &Outline, lines: Range<usize>) -> Option<usize> {
    let has_annotation = |line: usize| {
        let below = outline.lines[line + 1..].iter().find(|text| !js::is_blank(text));
        below.is_some_and(|text| parse_annotation(text).is_some())
    };
    lines.into_iter().find(|&line| {
        outline.fenced[line] && parse_heading(outline.lines[line]).is_some() && has_annotation(line)
    })
}

/// A line that one reader takes for a fence's border, and the other does not.
fn disputes(outline: &Outline, markdown: &Markdown) -> Vec<usize> {
    let ends = |fences: &[Range<usize>]| {
        Vec::from_iter(fences.iter().flat_map(|fence| [fence.start, fence.end - 1]))
    };
    let [zhins, commonmarks] = [&outline.fences, &markdown.fences].map(|fences| ends(fences));
    let is_disputed =
        |line: &usize| zhins.binary_search(line).is_ok() != commonmarks.binary_search(line).is_ok();
    (0..outline.lines.len())
        .filter(|&line| fence_border(outline.lines[line]).is_some())
        .filter(is_disputed)
        .collect()
}

pub fn check(file: &CappedFile) -> Option<Finding> {
    let outline = Outline::of(file.whole);
    let markdown = Markdown::of(file.whole);
    let disputes = disputes(&outline, &markdown);
    let fault = forgotten_end(&outline, &markdown, &disputes)
        .or_else(|| leak(&outline, &markdown, &disputes))?;
    let finding = Finding {
        severity: Some(Severity::Error),
        effect: Some(tr!(
            "text under \"{title}\" reaches scenes that its scope leaves out",
            "“{title}”下的内容会发送到其作用域之外的场景",
            title = section_title(&fault.title)
        )),
        excerpt: Some(Excerpt {
            line: js::trim_end(outline.lines[fault.line]).into(),
            words: String::new(),
        }),
        ..Finding::new(Topic::MispairedFence, fault.message, fault.fix)
    };
    Some(finding.in_file(file.name, file.first_line + fault.line as u32))
}

struct Fault {
    line: usize,
    /// Of the scoped section that suffers.
    title: String,
    message: Text,
    fix: Text,
}

/// A fence that runs on over a scoped heading, until the next block's opening line or the file's end.
fn forgotten_end(outline: &Outline, markdown: &Markdown, disputes: &[usize]) -> Option<Fault> {
    let marks = |line: usize| {
        js::trim_start(outline.lines[line]).bytes().take_while(|byte| b"`~".contains(byte)).count()
    };
    let is_inside_a_longer = |line: usize| {
        markdown
            .fences
            .iter()
            .any(|fence| fence.contains(&line) && marks(fence.start) > marks(line))
    };
    for fence in &outline.fences {
        let Some(heading) = swallowed_scope(outline, fence.clone()) else { continue };
        let last = fence.end - 1;
        let ends_at_an_opening = disputes.contains(&last) && !is_inside_a_longer(last);
        let opens_for_both = markdown.fences.iter().any(|other| other.start == fence.start);
        if opens_for_both && (ends_at_an_opening || outline.open_fence.is_some()) {
            return Some(Fault {
                line: fence.start,
                title: parse_heading(outline.lines[heading])?.1.into(),
                message: tr!(
                    "this code fence is not closed before a scoped heading, which Zhin then takes for code",
                    "这个代码块在带作用域的标题之前没有结束，Zhin 把该标题当成了代码"
                ),
                fix: tr!(
                    "close it with a line of three backticks or tildes, as it opens",
                    "请用与开头相同的三个反引号或波浪号结束它"
                ),
            });
        }
    }
    None
}

/// The first line that reaches more scenes for Zhin than for a Markdown reader.
fn leak(outline: &Outline, markdown: &Markdown, disputes: &[usize]) -> Option<Fault> {
    let text = markdown.as_meant(&outline.lines);
    let meant = Outline::of(&text);
    let [sent, intended] = [outline, &meant].map(reach);
    let leaked = (0..sent.len())
        .find(|&line| sent[line] & !intended[line] != 0 && !js::is_blank(outline.lines[line]))?;
    let scoped = meant
        .headings
        .iter()
        .rfind(|heading| heading.lines.start <= leaked && heading.annotation.is_some())?;
    let title = scoped.title.clone();
    if markdown.comments.iter().any(|comment| comment.len() > 1 && comment.contains(&leaked)) {
        let message = tr!(
            "Zhin takes this line for a heading, though it is inside a comment",
            "这一行虽然在注释里，Zhin 仍把它当成标题"
        );
        return Some(Fault {
            line: leaked,
            title,
            message,
            fix: tr!("indent the line, or remove it", "请缩进或删去这一行"),
        });
    }
    // Back to the last line that both readers have outside any fence.
    let is_fenced = |line: usize| {
        outline.fenced[line] || markdown.fences.iter().any(|fence| fence.contains(&line))
    };
    let &nearest = disputes.iter().rfind(|&&line| line <= leaked)?;
    let start = (0..nearest).rfind(|&line| !is_fenced(line)).unwrap_or(0);
    Some(Fault {
        line: disputes.iter().copied().find(|&line| line >= start)?,
        title,
        message: tr!(
            "Zhin pairs code fences otherwise than Markdown does here: any line that starts with the same three marks opens or ends one",
            "Zhin 在这里对代码块的配对与 Markdown 不同：只要一行以同样的三个符号开头，就算开始或结束"
        ),
        fix: tr!(
            "fence the outer block with ~~~, and start no other line with three backticks",
            "请用 ~~~ 包住外层代码块，并避免让其他行以三个反引号开头"
        ),
    })
}
