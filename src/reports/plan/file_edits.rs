//! The edits of the bootstrap files, a section at a time, and of the skills.

use super::edits::{EditKind, PlannedEdit, Sides};
use crate::model::{SourceFile, Workspace};
use crate::source::workspace::BOOTSTRAP_NAMES;
use crate::text::{Text, shown, text, tr};
use crate::zhin::prompt::bootstrap::section_title;
use crate::zhin::prompt::outline::Outline;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::BTreeSet;
use std::ops::Range;

/// Each edit runs the period once more, so a file or the skills with more edits than this are one edit.
const MOST_APART: usize = 8;

/// A heading and its own lines.
struct FileSection {
    title: String,
    scope: Option<String>,
    line: u32,
    text: String,
}

fn sections_of(files: &Workspace, path: &str) -> Vec<FileSection> {
    let Some(file) = files.bootstrap.iter().find(|file| file.path == path) else {
        return Vec::new();
    };
    let outline = Outline::of(&file.text);
    let mut sections = Vec::new();
    for heading in &outline.headings {
        let mut text = outline.text_of(heading.lines.clone());
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let scope = heading.annotation.as_ref().map(|annotation| annotation.value.clone());
        sections.push(FileSection {
            title: heading.title.clone(),
            line: heading.lines.start as u32 + 1,
            scope,
            text,
        });
    }
    sections
}

/// Each pair is some sections before and those that take their place.
fn changed_runs(old: &[FileSection], new: &[FileSection]) -> Vec<(Range<usize>, Range<usize>)> {
    let [old_titles, new_titles] =
        [old, new].map(|sections| Vec::from_iter(sections.iter().map(|section| &section.title)));
    let mut runs = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &old_titles, &new_titles) {
        let (tag, olds, news) = operation.as_tag_tuple();
        match tag {
            DiffTag::Equal => {
                let edited = olds
                    .zip(news)
                    .filter(|&(then, now)| old[then].text.trim_end() != new[now].text.trim_end());
                runs.extend(edited.map(|(then, now)| (then..then + 1, now..now + 1)));
            }
            DiffTag::Delete => runs.extend(olds.map(|then| (then..then + 1, news.clone()))),
            DiffTag::Insert => runs.extend(news.map(|now| (olds.clone(), now..now + 1))),
            DiffTag::Replace => runs.push((olds, news)),
        }
    }
    if runs.len() > MOST_APART { vec![(0..old.len(), 0..new.len())] } else { runs }
}

fn describe(old: &[FileSection], new: &[FileSection]) -> Text {
    let title = |section: &FileSection| section_title(&section.title);
    match (old, new) {
        ([], [added]) => tr!("{title} added", "新增 {title}", title = title(added)),
        ([removed], []) => tr!("{title} removed", "删除 {title}", title = title(removed)),
        ([then], [now]) if then.scope != now.scope => {
            let scope = now.scope.as_ref().map_or(tr!("every scene", "所有场景"), shown);
            text!("{title} → {scope}", title = title(now), scope = scope)
        }
        (_, [now]) => tr!("{title} edited", "修改 {title}", title = title(now)),
        _ => tr!("{n} sections edited", "修改 {n} 个章节", n = old.len().max(new.len())),
    }
}

impl Sides {
    pub(super) fn of_bootstrap(&self) -> Vec<PlannedEdit> {
        let mut edits = Vec::new();
        for (place, path) in BOOTSTRAP_NAMES.into_iter().enumerate() {
            let [old, new] = self.files.each_ref().map(|files| sections_of(files, path));
            for (removed, added) in changed_runs(&old, &new) {
                let sections = [&old[..removed.start], &new[added.clone()], &old[removed.end..]];
                let text: String =
                    sections.into_iter().flatten().map(|section| section.text.as_str()).collect();
                let line = new.get(added.start).or(new.last()).map_or(1, |section| section.line);
                let what = text!(
                    "{path}:{line} {what}",
                    path = path,
                    line = line,
                    what = describe(&old[removed], &new[added])
                );
                let edit = self.edit(EditKind::File, what, |files| {
                    files.bootstrap.retain(|file| file.path != path);
                    let is_earlier =
                        |file: &&SourceFile| BOOTSTRAP_NAMES[..place].contains(&file.path.as_str());
                    let place = files.bootstrap.iter().filter(is_earlier).count();
                    if !text.trim().is_empty() {
                        files
                            .bootstrap
                            .insert(place, SourceFile { path: path.into(), text, saved_at: None });
                    }
                });
                edits.push(PlannedEdit { file: Some(path.into()), line: Some(line), ..edit });
            }
        }
        edits
    }

    pub(super) fn of_skills(&self) -> Vec<PlannedEdit> {
        let [before, after] = &self.files;
        let [old, new] = [before, after].map(|files| {
            BTreeSet::from_iter(
                files.skills.iter().map(|skill| (&skill.file.path, &skill.file.text)),
            )
        });
        let paths: BTreeSet<&String> =
            old.symmetric_difference(&new).map(|(path, _)| *path).collect();
        if paths.len() > MOST_APART {
            let what = tr!("{n} skills edited", "修改 {n} 个技能", n = paths.len());
            return vec![
                self.edit(EditKind::Skill, what, |files| files.skills.clone_from(&after.skills)),
            ];
        }
        let mut edits = Vec::new();
        for path in paths {
            let [then, now] = [before, after]
                .map(|files| files.skills.iter().find(|skill| skill.file.path == *path));
            let what = match (then, now) {
                (None, _) => tr!("{path} added", "新增 {path}", path = path),
                (_, None) => tr!("{path} removed", "删除 {path}", path = path),
                _ => tr!("{path} edited", "修改 {path}", path = path),
            };
            let edit = self.edit(EditKind::Skill, what, |files| {
                files.skills.retain(|skill| skill.file.path != *path);
                files.skills.extend(now.cloned());
                files.skills.sort_by(|a, b| a.name.cmp(&b.name));
            });
            edits.push(PlannedEdit {
                file: Some(path.clone()),
                line: now.map(|skill| skill.description.line),
                ..edit
            });
        }
        edits
    }
}
