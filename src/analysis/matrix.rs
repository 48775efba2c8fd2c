//! Every section of every bootstrap file, against every scene.

use super::Tokenizer;
use super::lists::take_first;
use crate::js;
use crate::model::{Scene, SourceFile, Workspace};
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::bootstrap::{CappedFile, apply_cap, bootstrap, fill_nickname};
use crate::zhin::prompt::outline::Outline;
use crate::zhin::prompt::scope::{Scoping, apply_scope};
use std::collections::BTreeMap;

/// What becomes of one section in one scene.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SectionFate {
    Sent,
    /// Sent, but the cap takes its end.
    Cut,
    Skipped,
    SkippedByParent,
    Lost,
}

/// What one scene gets of a section.
pub struct Delivery {
    pub fate: SectionFate,
    pub text: String,
}

/// A heading's own lines, without those of the headings under it.
pub struct SectionRow {
    pub file: String,
    pub line: u32,
    pub level: usize,
    pub title: String,
    pub scope: Option<String>,

    /// As sent where nothing is in its way.
    pub tokens: usize,
    pub scenes: BTreeMap<Scene, Delivery>,
}

pub struct SceneTotal {
    pub text: String,
    pub skipped: Vec<String>,
    pub tokens: usize,
}

/// Its maps, and those of its rows, hold every scene.
pub struct Matrix {
    pub rows: Vec<SectionRow>,
    pub scenes: BTreeMap<Scene, SceneTotal>,
    /// The units that the files ask of the cap.
    pub units: usize,
}

pub fn matrix(
    files: &[SourceFile],
    workspace: &Workspace,
    rules: &PromptRules,
    tokenizer: &Tokenizer,
) -> Matrix {
    let files = &rules.files_read(files);
    let nickname = rules.nickname(workspace);
    let mut matrix = Matrix { rows: Vec::new(), scenes: BTreeMap::new(), units: 0 };
    for file in apply_cap(files) {
        matrix.units += js::units(file.whole);
        matrix.rows.extend(rows_of(&file, rules, nickname, tokenizer));
    }
    for scene in Scene::ALL {
        let sent = bootstrap(files, rules.scoping(scene), nickname);
        let text = sent.text();
        matrix.scenes.insert(
            scene,
            SceneTotal { tokens: tokenizer.count(&text), text, skipped: sent.skipped },
        );
    }
    matrix
}

fn rows_of(
    file: &CappedFile,
    rules: &PromptRules,
    nickname: Option<&str>,
    tokenizer: &Tokenizer,
) -> Vec<SectionRow> {
    let unhidden = if rules.applies_scopes { Scoping::Removed } else { Scoping::AsText };
    let pieces_in = |scene: Scene| {
        file.kept.as_deref().map_or(Vec::new(), |kept| apply_scope(kept, rules.scoping(scene)))
    };
    let by_scene = Scene::ALL.map(|scene| (scene, pieces_in(scene)));
    let outline = Outline::of(file.whole);
    let mut rows = Vec::new();
    for (index, heading) in outline.headings.iter().enumerate() {
        let written = outline.text_of(heading.lines.clone());
        let mut scenes = BTreeMap::new();
        for (scene, pieces) in &by_scene {
            let (fate, sent) = match pieces.get(index) {
                None => (SectionFate::Lost, ""),
                Some(piece) if piece.hidden_by == Some(index) => (SectionFate::Skipped, ""),
                Some(piece) if piece.hidden_by.is_some() => (SectionFate::SkippedByParent, ""),
                Some(piece) if piece.written == written => (SectionFate::Sent, piece.sent.as_str()),
                Some(piece) => (SectionFate::Cut, piece.sent.as_str()),
            };
            scenes.insert(*scene, Delivery { fate, text: fill_nickname(sent.into(), nickname) });
        }
        let whole: String =
            apply_scope(&written, unhidden).into_iter().map(|piece| piece.sent).collect();
        rows.push(SectionRow {
            file: file.name.into(),
            line: file.first_line + heading.lines.start as u32,
            level: heading.level,
            title: heading.title.clone(),
            scope: heading.annotation.as_ref().map(|annotation| annotation.value.clone()),
            tokens: tokenizer.count(&fill_nickname(whole, nickname)),
            scenes,
        });
    }
    rows
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SectionChangeKind {
    Gained,
    Lost,
    Edited,
}

/// A section that one scene gains, loses or gets in another wording.
pub struct SectionChange {
    pub kind: SectionChangeKind,
    pub file: String,
    pub title: String,
    pub tokens_before: Option<usize>,
    pub tokens_after: Option<usize>,
}

pub fn changes(
    earlier: &Matrix,
    now: &Matrix,
    scene: Scene,
    tokenizer: &Tokenizer,
) -> Vec<SectionChange> {
    section_changes(sent_in(earlier, scene), sent_in(now, scene), tokenizer)
}

type SentSections<'a> = Vec<(&'a SectionRow, &'a str)>;

fn sent_in(matrix: &Matrix, scene: Scene) -> SentSections<'_> {
    let texts = matrix.rows.iter().map(|row| (row, js::trim_end(&row.scenes[&scene].text)));
    texts.filter(|(_, text)| !text.is_empty()).collect()
}

fn section_changes(
    mut then: SentSections,
    mut now: SentSections,
    tokenizer: &Tokenizer,
) -> Vec<SectionChange> {
    let change = |kind: SectionChangeKind,
                  row: &SectionRow,
                  before: Option<&str>,
                  after: Option<&str>| SectionChange {
        kind,
        file: row.file.clone(),
        title: row.title.clone(),
        tokens_before: before.map(|text| tokenizer.count(text)),
        tokens_after: after.map(|text| tokenizer.count(text)),
    };
    now.retain(|(_, text)| take_first(&mut then, |(_, old)| old == text).is_none());
    let mut changes = Vec::new();
    for (row, text) in now {
        changes.push(
            match take_first(&mut then, |(old, _)| old.file == row.file && old.title == row.title) {
                Some((_, old)) => change(SectionChangeKind::Edited, row, Some(old), Some(text)),
                None => change(SectionChangeKind::Gained, row, None, Some(text)),
            },
        );
    }
    for (row, text) in then {
        changes.push(change(SectionChangeKind::Lost, row, Some(text), None));
    }
    changes
}
