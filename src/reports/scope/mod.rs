//! `scope`: every section against every scene. It needs only the workspace's files.

use super::{check, summary};
use crate::analysis::Finding;
use crate::analysis::lint::{lint, misread};
use crate::analysis::matrix::{Matrix, matrix};
use crate::measure::Scenario;
use crate::model::{Scene, SourceFile, Uncompared};
use crate::render::doc::{Line, Tone, line};
use crate::render::json::versioned;
use crate::reports::check::Baseline;
use crate::reports::screen::{Focus, OnScreen, Shown};
use crate::reports::{Diagnostic, Doc, Presenter, Question, RenderContext, Report, Work};
use crate::source::git;
use crate::text::{Text, counted, tr};
use crate::zhin::release::Detected;
use anyhow::Result;
use revision::{Comparison, Side};
use serde_json::Value;
use std::sync::Arc;
pub(super) mod json;
mod markdown;
mod revision;
mod view;

pub enum Scope {
    Matrix,
    SideBySide([Scene; 2]),
    /// Against a git revision. Without a baseline, one is measured from the recordings.
    Since(String, Option<Baseline>),
}

enum ScopeView {
    Matrix { lints: Vec<Finding> },
    SideBySide([Scene; 2]),
    Changes(Comparison),
}

pub struct ScopeReport {
    release: Detected,
    tokenizer: Text,
    /// The same in words for a reader.
    counted_by: Text,
    matrix: Matrix,
    view: ScopeView,
    misread: Vec<Diagnostic>,
}

impl Question for Scope {
    type Answer = ScopeReport;

    fn answer(&self, work: &Work) -> Result<ScopeReport> {
        let release = work.next_release();
        let workspace = work.files();
        let tokenizer = &work.scenario.tokenizer;
        let matrix_of =
            |files: &[SourceFile]| matrix(files, workspace, &release.rules.prompt, tokenizer);
        let now = matrix_of(&workspace.bootstrap);
        let view = match self {
            Self::Matrix => ScopeView::Matrix { lints: lint(workspace, release.rules, tokenizer) },
            Self::SideBySide(scenes) => ScopeView::SideBySide(*scenes),
            Self::Since(revision, baseline) => {
                let git::RevisionFiles { workspace: files, uncompared } =
                    git::workspace_at(workspace, revision)?;
                let earlier_matrix = matrix_of(&files.bootstrap);
                let then = Scenario { files: Some(Arc::new(files)), ..work.scenario.clone() };
                let earlier = Work { scenario: &then, ..*work }.without_session(release);
                let today = work.without_session(release);
                let sides = [
                    Side { inspector: &earlier, matrix: &earlier_matrix },
                    Side { inspector: &today, matrix: &now },
                ];
                let baseline = baseline.clone().or_else(|| Baseline::measure(&today));
                ScopeView::Changes(revision::compare(sides, baseline.as_ref(), uncompared))
            }
        };
        let misread = misread(workspace, release.rules);
        Ok(ScopeReport {
            tokenizer: tokenizer.label(),
            counted_by: tokenizer.description(),
            matrix: now,
            release,
            view,
            misread,
        })
    }
}

impl ScopeReport {
    /// Only the changes since a revision have this form.
    pub fn markdown(&self, presenter: &Presenter) -> Option<String> {
        let ScopeView::Changes(comparison) = &self.view else { return None };
        Some(markdown::comparison(comparison, &self.tokenizer, presenter))
    }
}

impl Report for ScopeReport {
    fn lines(&self, context: RenderContext) -> Doc {
        view::scope(self, context)
    }

    fn printed(&self, context: RenderContext) -> Doc {
        [vec![summary::rules(self.release)], self.lines(context)].concat()
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(json::scope(self, presenter))
    }

    fn notices(&self) -> Vec<Diagnostic> {
        let mut notices = self.misread.clone();
        if let ScopeView::Changes(comparison) = &self.view {
            notices.extend(comparison.uncompared.iter().map(Uncompared::diagnostic));
        }
        notices
    }
}

impl OnScreen for ScopeReport {
    fn on_screen(&self, _: &Focus, context: RenderContext) -> Shown {
        let ScopeView::Matrix { lints } = &self.view else {
            let summary = line(
                Tone::Dim,
                tr!("What two scenes get of the bootstrap files", "两个场景各自收到的引导文件"),
            );
            return Shown { summary, lines: self.lines(context) };
        };
        let mut shown = Shown::headed(self.lines(context));
        if !lints.is_empty() {
            let words = tr!(
                "{n} below",
                "下方有 {n} 个问题",
                n = counted(lints.len(), "problem", "problems")
            );
            shown.summary = shown.summary.right(Tone::Bad, words);
        }
        shown.lines.push(Line::default());
        shown.lines.extend(check::view::check(lints, 0, context.presenter));
        shown
    }
}
