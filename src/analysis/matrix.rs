//! Every section of every bootstrap file, against every scene.

use super::Tokenizer;
use crate::js;
use crate::model::{Scene, SourceFile, Workspace};
use crate::zhin::prompt::PromptRules;
use crate::zhin::prompt::bootstrap::{apply_cap, bootstrap, fill_nickname};
use crate::zhin::prompt::outline::Outline;
use crate::zhin::prompt::scope::{Piece, Scoping, apply_scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Sent,
    /// Sent, but the cap takes its end.
    Cut,
    Skipped,
    SkippedWithParent,
    Lost,
}

impl Fate {
    pub fn name(self) -> &'static str {
        ["sent", "cut", "skipped", "skipped_by_parent", "lost"][self as usize]
    }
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
    /// For each of [`Scene::ALL`]: its fate, and what is sent of it.
    pub fates: [(Fate, String); 8],
}

pub struct SceneTotal {
    pub scene: Scene,
    pub text: String,
    pub skipped: Vec<String>,
    pub tokens: usize,
}

pub struct Matrix {
    pub rows: Vec<SectionRow>,
    pub scenes: Vec<SceneTotal>,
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
    let unhidden = if rules.applies_scopes { Scoping::Removed } else { Scoping::AsText };
    let (mut rows, mut units) = (Vec::new(), 0);
    let filled = |text: &str| fill_nickname(text.into(), nickname);
    for file in apply_cap(files) {
        units += js::units(file.whole);
        let by_scene = Scene::ALL.map(|scene| {
            file.kept.as_deref().map_or(Vec::new(), |kept| apply_scope(kept, rules.scoping(scene)))
        });
        let outline = Outline::of(file.whole);
        for (index, heading) in outline.headings.iter().enumerate() {
            let written = outline.text_of(heading.lines.clone());
            let fate = |pieces: &Vec<Piece>| match pieces.get(index) {
                None => (Fate::Lost, String::new()),
                Some(Piece { hidden_by: Some(by), .. }) => (
                    if *by == index { Fate::Skipped } else { Fate::SkippedWithParent },
                    String::new(),
                ),
                Some(piece) => (
                    if piece.written == written { Fate::Sent } else { Fate::Cut },
                    filled(&piece.sent),
                ),
            };
            rows.push(SectionRow {
                file: file.name.into(),
                line: file.first_line + heading.lines.start as u32,
                level: heading.level,
                title: heading.title.clone(),
                scope: heading.annotation.as_ref().map(|annotation| annotation.value.clone()),
                tokens: tokenizer.count(&filled(
                    &apply_scope(&written, unhidden)
                        .into_iter()
                        .map(|piece| piece.sent)
                        .collect::<String>(),
                )),
                fates: by_scene.each_ref().map(fate),
            });
        }
    }
    let total = |scene: Scene| {
        let result = bootstrap(files, rules.scoping(scene), nickname);
        SceneTotal {
            scene,
            tokens: tokenizer.count(&result.text()),
            text: result.text(),
            skipped: result.skipped,
        }
    };
    Matrix { rows, scenes: Scene::ALL.map(total).into(), units }
}

/// A section that one scene gains, loses or gets in another wording.
pub struct SectionChange<'a> {
    pub row: &'a SectionRow,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

impl SectionChange<'_> {
    pub fn name(&self) -> &'static str {
        match (self.before, self.after) {
            (None, _) => "gained",
            (_, None) => "lost",
            _ => "edited",
        }
    }
}

impl Matrix {
    fn sent_in(&self, scene: usize) -> Vec<(&SectionRow, &str)> {
        self.rows
            .iter()
            .map(|row| (row, js::trim_end(&row.fates[scene].1)))
            .filter(|(_, text)| !text.is_empty())
            .collect()
    }

    /// `scene` is an index into [`Scene::ALL`].
    pub fn changes_since<'a>(&'a self, earlier: &'a Self, scene: usize) -> Vec<SectionChange<'a>> {
        let (mut then, mut now) = (earlier.sent_in(scene), self.sent_in(scene));
        now.retain(|(_, text)| {
            then.iter().position(|(_, old)| old == text).map(|at| then.remove(at)).is_none()
        });
        let change = |(row, text): (&'a SectionRow, &'a str)| {
            let same =
                then.iter().position(|(old, _)| (&old.file, &old.title) == (&row.file, &row.title));
            SectionChange { row, before: same.map(|at| then.remove(at).1), after: Some(text) }
        };
        let mut changes: Vec<SectionChange> = now.into_iter().map(change).collect();
        changes.extend(then.into_iter().map(|(row, text)| SectionChange {
            row,
            before: Some(text),
            after: None,
        }));
        changes
    }
}
