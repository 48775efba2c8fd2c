//! `scope` and `check`, which need only the workspace's files.

use crate::analysis::baseline::Baseline;
use crate::analysis::lint::limits::{Limit, check_bootstrap_limits, check_fixed_limits};
use crate::analysis::lint::{lint, widening};
use crate::analysis::matrix::{Matrix, matrix};
use crate::analysis::revision::{self, Comparison, Side};
use crate::analysis::{Finding, Inspector, Tokenizer};
use crate::bot::{Bot, Session};
use crate::model::{Scene, Severity, SourceFile};
use crate::rebuild::{Projector, TurnRef, WhatIf};
use crate::source::git;
use crate::text::Text;
use crate::zhin::release::Detected;
use std::sync::Arc;

/// The release that will make the bot's next request, for a command that shows no session.
pub fn next_release(bot: &Bot, what_if: &WhatIf) -> Detected {
    // The store may be slow or out of reach, so it is asked last, and its failure is no error.
    let snapshot = if bot.workspace.agent_version.is_none() && bot.recorded.turns.is_empty() {
        let bot = bot.with_store_read();
        bot.snapshot(&bot.session(None))
    } else {
        bot.snapshot(&Session::default())
    };
    Projector::new(snapshot).release(TurnRef::Next, what_if)
}

pub enum ScopeShape {
    Matrix,
    SideBySide([Scene; 2]),
    /// Against a git revision. Without a baseline, one is measured from the recordings.
    Since(String, Option<Baseline>),
}

pub struct ScopeQuery {
    pub release: Detected,
    pub tokenizer: Arc<Tokenizer>,
    pub shape: ScopeShape,
}

pub enum ScopeView {
    Matrix { lints: Vec<Finding> },
    SideBySide([Scene; 2]),
    Changes(Comparison),
}

pub struct ScopeReport {
    pub release: Detected,
    pub tokenizer: Text,
    pub matrix: Matrix,
    pub view: ScopeView,
}

pub(super) fn scope(bot: &Bot, query: &ScopeQuery) -> Result<ScopeReport, Text> {
    let ScopeQuery { release, tokenizer, shape } = query;
    let workspace = &bot.workspace;
    let matrix_of =
        |files: &[SourceFile]| matrix(files, workspace, &release.rules.prompt, tokenizer);
    let now = matrix_of(&workspace.bootstrap);
    let view = match shape {
        ScopeShape::Matrix => {
            ScopeView::Matrix { lints: lint(workspace, release.rules, tokenizer) }
        }
        ScopeShape::SideBySide(scenes) => ScopeView::SideBySide(*scenes),
        ScopeShape::Since(revision, baseline) => {
            let today = files_inspector(bot, *release, tokenizer);
            let git::Earlier { workspace: files, uncompared } =
                git::workspace_at(workspace, revision)?;
            let earlier_matrix = matrix_of(&files.bootstrap);
            let earlier = Inspector {
                projector: today.projector.with_workspace(|workspace| *workspace = files),
                ..today.clone()
            };
            let sides = [
                Side { inspector: &earlier, matrix: &earlier_matrix },
                Side { inspector: &today, matrix: &now },
            ];
            let baseline = baseline.clone().or_else(|| Baseline::measure(&today));
            ScopeView::Changes(revision::compare(sides, baseline.as_ref(), uncompared))
        }
    };
    Ok(ScopeReport { release: *release, tokenizer: tokenizer.label(), matrix: now, view })
}

pub struct CheckQuery {
    pub release: Detected,
    pub tokenizer: Arc<Tokenizer>,
    pub max_bootstrap: Vec<Limit>,
    pub max_fixed: Vec<Limit>,
    /// Without one, it is measured from the recordings.
    pub baseline: Option<Baseline>,
    /// The git revision whose scopes must still hold.
    pub against: Option<String>,
}

pub struct CheckReport {
    pub release: Detected,
    /// Warnings about the inputs that are no findings, and leave the check incomplete.
    pub doubts: usize,
    pub findings: Vec<Finding>,
    pub baseline: Option<Baseline>,
}

/// No session is read: the fixed part is the same for all of a scene's.
fn files_inspector(bot: &Bot, release: Detected, tokenizer: &Arc<Tokenizer>) -> Inspector {
    let what_if = WhatIf { rules: Some(release.rules), ..WhatIf::default() };
    Inspector::new(Projector::new(bot.snapshot(&Session::default())), tokenizer.clone(), what_if)
}

pub(super) fn check(bot: &Bot, query: &CheckQuery) -> Result<CheckReport, Text> {
    let CheckQuery { release, tokenizer, .. } = query;
    let workspace = &bot.workspace;
    let inspector = files_inspector(bot, *release, tokenizer);
    let baseline = query.baseline.clone().or_else(|| Baseline::measure(&inspector));
    let mut findings = lint(workspace, release.rules, tokenizer);
    if let Some(revision) = &query.against {
        let earlier = git::workspace_at(workspace, revision)?;
        let sides = [&earlier.workspace, workspace];
        findings.extend(widening::check(sides, revision, &release.rules.prompt, tokenizer));
        findings.extend(earlier.uncompared.iter().map(widening::uncompared));
    }
    findings.extend(check_bootstrap_limits(&inspector, &query.max_bootstrap));
    findings.extend(check_fixed_limits(&inspector, &query.max_fixed, baseline.as_ref()));
    let doubts = bot
        .diagnostics()
        .iter()
        .filter(|diagnostic| diagnostic.severity <= Severity::Warning)
        .count();
    Ok(CheckReport { release: *release, doubts, findings, baseline })
}
