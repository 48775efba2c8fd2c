//! `check --against`: text that had a scope, and now reaches a scene that it did not.

use crate::analysis::matrix::{Fate, Matrix, SectionRow};
use crate::analysis::{Finding, Topic};
use crate::js;
use crate::model::{Scene, Severity};
use crate::text::{Text, tr};
use crate::zhin::prompt::bootstrap::section_title;
use crate::zhin::prompt::outline::{fence_border, parse_annotation, parse_heading};
use std::collections::HashSet;

/// In bytes. A shorter line may stand in two places by chance.
const SHORTEST_TELLING_LINE: usize = 12;

fn is_skipped(row: &SectionRow, scene: Scene) -> bool {
    matches!(row.scenes[&scene].fate, Fate::Skipped | Fate::SkippedByParent)
}

fn telling_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_structure = |line: &str| {
        parse_heading(line).is_some()
            || parse_annotation(line).is_some()
            || fence_border(line).is_some()
    };
    text.lines()
        .map(js::trim)
        .filter(move |line| line.len() >= SHORTEST_TELLING_LINE && !is_structure(line))
}

/// What a scope kept from one scene: a section is known by its title, or else by any of its lines.
struct KeptOut<'a> {
    titles: HashSet<&'a str>,
    lines: HashSet<&'a str>,
}

impl<'a> KeptOut<'a> {
    fn of(matrix: &'a Matrix, scene: Scene) -> Self {
        let (skipped, others): (Vec<&SectionRow>, Vec<&SectionRow>) =
            matrix.rows.iter().partition(|row| is_skipped(row, scene));
        let mut titles: HashSet<&str> = skipped.iter().map(|row| row.title.as_str()).collect();
        let mut lines: HashSet<&str> =
            skipped.iter().flat_map(|row| telling_lines(&row.written)).collect();
        for row in others {
            titles.remove(row.title.as_str());
            for line in telling_lines(&row.written) {
                lines.remove(line);
            }
        }
        Self { titles, lines }
    }

    fn is_in(&self, row: &SectionRow, sent: &str) -> bool {
        !sent.is_empty()
            && (self.titles.contains(row.title.as_str())
                || telling_lines(sent).any(|line| self.lines.contains(line)))
    }
}

pub fn check(earlier: &Matrix, now: &Matrix, revision: &str) -> Vec<Finding> {
    let kept_out = Scene::ALL.map(|scene| (scene, KeptOut::of(earlier, scene)));
    let mut findings = Vec::new();
    for row in &now.rows {
        let reached = kept_out
            .iter()
            .filter(|(scene, kept_out)| kept_out.is_in(row, &row.scenes[scene].text));
        let scenes: Vec<Scene> = reached.map(|(scene, _)| *scene).collect();
        if scenes.is_empty() {
            continue;
        }
        let message = tr!(
            "\"{title}\" holds text that a scope kept from some scenes at {revision}",
            "“{title}”含有在 {revision} 时被作用域限制的内容",
            title = section_title(&row.title),
            revision = revision
        );
        let fix = tr!(
            "give it its scope back; if the change is meant, this error ends once it is merged",
            "请恢复它的作用域；如果是有意改动，合并之后这个错误就会消失"
        );
        let finding = Finding {
            severity: Some(Severity::Error),
            effect: Some(tr!(
                "it now also reaches: {scenes}",
                "现在它还会发送到：{scenes}",
                scenes = Text::join(scenes, ", ")
            )),
            tokens: Some(row.tokens),
            ..Finding::new(Topic::WidenedScope, message, fix)
        };
        findings.push(finding.in_file(&row.file, row.line));
    }
    findings
}
