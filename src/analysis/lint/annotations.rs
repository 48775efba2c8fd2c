//! Scope annotations that do not do what they seem to.

use super::spelling::{annotation_line, suggest};
use crate::analysis::{Excerpt, Finding, Tokenizer, Topic};
use crate::js;
use crate::model::{Scene, Severity};
use crate::text::{Text, tr};
use crate::zhin::prompt::bootstrap::{CappedFile, section_title};
use crate::zhin::prompt::outline::{
    Annotation, Heading, Outline, is_valid_item, parse_annotation, parse_heading,
};
use crate::zhin::release::RuleSet;
use regex::Regex;
use std::sync::LazyLock;

static LOOKALIKE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)[<＜][!！]?(?:[-－]+|[—–]+)\s*(?:(?:scopes?|scpoe|socpe|scop|作用域)\s*[:：=]|scope\s+(?:group|private|channel|master))[^>]*>?").expect("a fixed pattern")
});

struct Checker<'a> {
    file: &'a CappedFile<'a>,
    outline: Outline<'a>,
    /// For each scene, what hides each heading.
    hidden: [Vec<Option<usize>>; 8],
    tokenizer: &'a Tokenizer,
}

pub fn check(file: &CappedFile, tokenizer: &Tokenizer) -> Vec<Finding> {
    let outline = Outline::of(file.whole);
    let checker = Checker {
        hidden: Scene::ALL.map(|scene| outline.hidden_by(scene)),
        outline,
        file,
        tokenizer,
    };
    let mut findings = Vec::new();
    for (index, heading) in checker.outline.headings.iter().enumerate() {
        if let Some(annotation) = &heading.annotation {
            findings.extend(checker.unknown_scope(index, annotation));
            findings.extend(checker.unreachable(index, annotation));
        }
        findings.extend(
            heading.lines.clone().filter_map(|line| checker.ignored_annotation(index, line)),
        );
    }
    findings.extend(checker.unclosed_fence());
    findings
}

/// For a release that has no scopes: each annotation that its author expects to hide something.
pub fn unsupported(file: &CappedFile, rules: &RuleSet, tokenizer: &Tokenizer) -> Vec<Finding> {
    let outline = Outline::of(file.whole);
    let checker = Checker { hidden: Default::default(), outline, file, tokenizer };
    let mut findings = Vec::new();
    for (index, heading) in checker.outline.headings.iter().enumerate() {
        let Some(annotation) = &heading.annotation else { continue };
        let message = tr!(
            "Zhin {name} has no scopes, so this annotation hides nothing",
            "Zhin {name} 不支持作用域，这条注解不会隐藏任何内容",
            name = rules.label()
        );
        let effect = tr!(
            "\"{title}\" is sent in every scene, groups included",
            "“{title}”会在所有场景发送，包括群聊",
            title = section_title(&heading.title)
        );
        let fix = tr!(
            "take out what some chats must not see, or upgrade Zhin",
            "请删去不该让某些聊天看到的内容，或升级 Zhin"
        );
        let finding = Finding {
            effect: Some(effect),
            tokens: Some(checker.section_tokens(index)),
            ..Finding::new(Topic::ScopesUnsupported, message, fix)
        };
        findings.push(checker.finding(
            finding,
            Severity::Error,
            annotation.line,
            &annotation.value,
        ));
    }
    findings
}

fn comment(scope: &str) -> Text {
    Text::own(annotation_line(scope))
}

impl Checker<'_> {
    fn finding(&self, finding: Finding, severity: Severity, line: usize, words: &str) -> Finding {
        let excerpt = Some(Excerpt {
            line: js::trim_end(self.outline.lines[line]).into(),
            words: words.into(),
        });
        Finding { severity: Some(severity), excerpt, ..finding }
            .in_file(self.file.name, self.file.first_line + line as u32)
    }

    fn scenes_reached(&self, index: usize) -> Vec<Scene> {
        Scene::ALL
            .into_iter()
            .zip(&self.hidden)
            .filter(|(_, hidden)| hidden[index].is_none())
            .map(|(scene, _)| scene)
            .collect()
    }

    /// Whether a section reaches a scene that a misspelt or misplaced scope was meant to leave out.
    fn reaches_more_than(&self, index: usize, written: &str) -> bool {
        let meant = suggest(written).map(|value| Annotation { line: 0, value });
        self.scenes_reached(index)
            .into_iter()
            .any(|scene| meant.as_ref().is_none_or(|meant| !meant.admits(scene)))
    }

    fn section_tokens(&self, index: usize) -> usize {
        self.tokenizer.count(&self.outline.text_of(self.outline.section_lines(index)))
    }

    fn reach(&self, index: usize) -> Text {
        let title = section_title(&self.outline.headings[index].title);
        let scenes = self.scenes_reached(index);
        match scenes.len() {
            0 => tr!("\"{title}\" is never sent", "“{title}”永远不会发送", title = title),
            8 => tr!(
                "\"{title}\" is sent in every scene, groups included",
                "“{title}”会在所有场景发送，包括群聊",
                title = title
            ),
            _ => tr!(
                "\"{title}\" is sent only in: {scenes}",
                "“{title}”只在这些场景发送：{scenes}",
                title = title,
                scenes = Text::join(scenes, ", ")
            ),
        }
    }

    fn unknown_scope(&self, index: usize, annotation: &Annotation) -> Option<Finding> {
        let has_valid = annotation.has_valid_item();
        // A stray comma beside a valid item changes nothing.
        let unknown = annotation
            .items()
            .find(|item| !(is_valid_item(item) || (has_valid && item.is_empty())))?;
        let message = match unknown {
            "" => tr!("the scope is empty", "作用域是空的"),
            item if item.contains('，') => tr!(
                "a full-width comma does not separate scopes: \"{item}\"",
                "全角逗号不能分隔作用域：“{item}”",
                item = item
            ),
            item => tr!(
                "Zhin knows no scope \"{item}\", and ignores it",
                "Zhin 不认识作用域“{item}”，会忽略它",
                item = item
            ),
        };
        let snippet = suggest(&annotation.value).map(|scope| comment(&scope));
        let fix = match snippet {
            Some(_) => tr!("write", "请改为"),
            None => tr!(
                "use group, private, channel or master; - means and, a comma means or",
                "请使用 group、private、channel 或 master；- 表示“且”，逗号表示“或”"
            ),
        };
        let leaks = !has_valid && self.reaches_more_than(index, &annotation.value);
        let finding = Finding {
            effect: Some(self.reach(index)),
            tokens: Some(self.section_tokens(index)),
            snippet,
            ..Finding::new(Topic::UnknownScope, message, fix)
        };
        Some(self.finding(
            finding,
            if leaks { Severity::Error } else { Severity::Warning },
            annotation.line,
            unknown,
        ))
    }

    /// A section under one that is already unreachable is not reported again.
    fn unreachable(&self, index: usize, annotation: &Annotation) -> Option<Finding> {
        let is_hidden_by_itself = self.hidden.iter().any(|hidden| hidden[index] == Some(index));
        if !is_hidden_by_itself || !self.scenes_reached(index).is_empty() {
            return None;
        }
        let (message, fix, snippet) = if Scene::ALL
            .into_iter()
            .any(|scene| annotation.admits(scene))
        {
            (
                tr!(
                    "no scene has both this scope and that of a heading above it",
                    "没有场景同时满足这个作用域和上级标题的作用域"
                ),
                tr!(
                    "move the section out from under that heading, or widen that heading's scope",
                    "把本节移出该上级标题，或放宽上级标题的作用域"
                ),
                None,
            )
        } else {
            (
                tr!(
                    "no scene can be all of these at once: - means and",
                    "没有场景能同时满足这些条件：- 表示“且”"
                ),
                tr!("for either of them, write", "若想表示“或”，请改为"),
                suggest(&annotation.value).map(|scope| comment(&scope)),
            )
        };
        let finding = Finding {
            effect: Some(self.reach(index)),
            tokens: Some(self.section_tokens(index)),
            snippet,
            ..Finding::new(Topic::UnreachableSection, message, fix)
        };
        Some(self.finding(finding, Severity::Warning, annotation.line, &annotation.value))
    }

    fn ignored_annotation(&self, index: usize, line: usize) -> Option<Finding> {
        let heading = &self.outline.headings[index];
        let lines = &self.outline.lines;
        let is_in_force =
            heading.annotation.as_ref().is_some_and(|annotation| annotation.line == line);
        if self.outline.fenced[line] || is_in_force || !lines[line].contains(['<', '＜']) {
            return None;
        }
        let mut prose = without_inline_code(lines[line]);
        let is_split = js::trim_end(&prose).ends_with("<!--");
        if is_split {
            prose.push_str(lines.get(line + 1)?);
        }
        let found = LOOKALIKE.find(&prose)?.as_str();
        let value = found
            .split([':', '：', '='])
            .nth(1)
            .unwrap_or_else(|| found.split_once("cope").map_or("", |(_, rest)| rest));
        let (message, fix) =
            self.why_ignored(heading, line, found, is_split || !found.ends_with(['>', '＞']));
        let effect = tr!(
            "it hides nothing and goes to the model as text; {reach}",
            "它不会隐藏任何内容，还会作为正文发给模型；{reach}",
            reach = self.reach(index)
        );
        let snippet = suggest(value).map(|scope| comment(&scope));
        let finding = Finding {
            effect: Some(effect),
            snippet,
            ..Finding::new(Topic::IgnoredAnnotation, message, fix)
        };
        let severity =
            if self.reaches_more_than(index, value) { Severity::Error } else { Severity::Warning };
        Some(self.finding(finding, severity, line, found))
    }

    fn why_ignored(
        &self,
        heading: &Heading,
        line: usize,
        found: &str,
        is_split: bool,
    ) -> (Text, Text) {
        let lines = &self.outline.lines;
        let above = lines[..line]
            .iter()
            .rev()
            .find(|above| !js::is_blank(above))
            .copied()
            .unwrap_or_default();
        let is_underline = |mark: char| js::trim(above).chars().all(|c| c == mark);
        let follows_text = line >= 2
            && lines[..line]
                .iter()
                .rev()
                .skip_while(|other| js::is_blank(other))
                .nth(1)
                .is_some_and(|text| !js::is_blank(text));
        let rewrite =
            || tr!("write it exactly so, on a line of its own", "请严格按此格式单独写一行");
        let move_it = || {
            tr!(
                "put it alone on the first line under a # heading",
                "请把它单独放在 # 标题下的第一行"
            )
        };
        let real_heading = || {
            tr!(
                "start the heading at the margin, with # and a space",
                "标题应顶格书写，以 # 加一个空格开头"
            )
        };
        if found.contains('：') {
            (
                tr!("a full-width colon makes this no annotation", "全角冒号使它不再是注解"),
                rewrite(),
            )
        } else if heading.level > 0 && line == heading.lines.start {
            (
                tr!(
                    "an annotation on the heading's own line has no effect",
                    "写在标题同一行的注解不起作用"
                ),
                move_it(),
            )
        } else if is_split || parse_annotation(found).is_none() {
            (
                tr!("Zhin does not recognise this as an annotation", "Zhin 不会把它识别为注解"),
                rewrite(),
            )
        } else if !above.is_empty() && follows_text && (is_underline('=') || is_underline('-')) {
            (
                tr!(
                    "an underlined (setext) heading is plain text to Zhin",
                    "下划线式（setext）标题对 Zhin 来说只是正文"
                ),
                real_heading(),
            )
        } else if js::trim_start(above).starts_with('#') && parse_heading(above).is_none() {
            (
                tr!(
                    "the line above is no heading to Zhin: it is indented, or lacks a space after #",
                    "上一行对 Zhin 来说不是标题：有缩进，或 # 后没有空格"
                ),
                real_heading(),
            )
        } else if heading.level == 0 {
            (
                tr!(
                    "an annotation before any heading has no effect",
                    "出现在所有标题之前的注解不起作用"
                ),
                move_it(),
            )
        } else if heading.annotation.is_some() {
            (
                tr!(
                    "only the first annotation under a heading counts",
                    "一个标题下只有第一个注解有效"
                ),
                tr!("join them in the first, with a comma", "请用逗号把它们合并到第一个注解中"),
            )
        } else {
            (
                tr!(
                    "an annotation counts only alone on the first line under its heading",
                    "注解只有单独位于标题下第一行时才有效"
                ),
                move_it(),
            )
        }
    }

    fn unclosed_fence(&self) -> Option<Finding> {
        let line = self.outline.open_fence?;
        let mut hidden =
            self.outline.lines[line + 1..].iter().filter_map(|text| parse_heading(text));
        let (_, first) = hidden.next()?;
        let border = &js::trim_start(self.outline.lines[line])[..3];
        let effect = tr!(
            "the headings from \"{first}\" on ({n}) are plain text, so their scopes do not apply; {reach}",
            "从“{first}”起的 {n} 个标题都成了正文，它们的作用域不起作用；{reach}",
            n = 1 + hidden.count(),
            first = first,
            reach = self.reach(self.outline.headings.len() - 1)
        );
        let fix = tr!(
            "close it with a line that starts with {border}",
            "请用以 {border} 开头的一行结束它",
            border = Text::own(border.to_owned())
        );
        let finding = Finding {
            effect: Some(effect),
            ..Finding::new(
                Topic::UnclosedFence,
                tr!("this code fence is never closed", "这个代码块没有结束"),
                fix,
            )
        };
        Some(self.finding(finding, Severity::Warning, line, border))
    }
}

/// A code span runs from a run of backticks to the next run of the same length.
fn without_inline_code(line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    let mut pieces = characters.chunk_by(|a, b| (*a == '`') == (*b == '`'));
    let mut prose = String::new();
    while let Some(piece) = pieces.next() {
        let mut ahead = pieces.clone();
        if piece.starts_with(&['`']) && ahead.any(|other| other == piece) {
            pieces = ahead;
        } else {
            prose.extend(piece);
        }
    }
    prose
}
