//! `check`: mistakes in the workspace's files, and limits on their size.

mod sarif;
pub mod view;

use super::json::{findings, rules};
use super::summary;
use crate::analysis::Finding;
pub use crate::analysis::baseline::Baseline;
pub use crate::analysis::lint::limits::Limit;
use crate::analysis::lint::limits::{check_bootstrap_limits, check_fixed_limits};
use crate::analysis::lint::{lint, widening};
use crate::measure::Sketch;
use crate::model::{Severity, Workspace};
use crate::render::json::versioned;
use crate::reports::json::{FindingJson, RulesJson};
use crate::reports::{Doc, Presenter, Question, RenderContext, Report, Work};
use crate::source::git;
use crate::zhin::release::Detected;
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use std::sync::Arc;

#[derive(Default)]
pub struct Check {
    /// A warning fails it too.
    pub is_strict: bool,
    pub max_bootstrap: Vec<Limit>,
    pub max_fixed: Vec<Limit>,
    /// Without one, it is measured from the recordings.
    pub baseline: Option<Baseline>,
    /// The git revision whose scopes must still hold.
    pub against: Option<String>,
    /// The last week is saved with the baseline.
    pub sketches_traffic: bool,
}

pub struct CheckReport {
    workspace: Arc<Workspace>,
    release: Detected,
    /// Warnings about the inputs that are no findings, and leave the check incomplete.
    doubts: usize,
    findings: Vec<Finding>,
    is_strict: bool,
    baseline: Option<Baseline>,
    sketch: Option<Sketch>,
}

impl Question for Check {
    type Answer = CheckReport;

    fn answer(&self, work: &Work) -> Result<CheckReport> {
        let release = work.next_release();
        let workspace = work.files();
        let tokenizer = &work.scenario.tokenizer;
        let inspector = work.without_session(release);
        let baseline = self.baseline.clone().or_else(|| Baseline::measure(&inspector));
        let mut findings = lint(workspace, release.rules, tokenizer);
        if let Some(revision) = &self.against {
            let earlier = git::workspace_at(workspace, revision)?;
            let sides = [&earlier.workspace, &**workspace];
            findings.extend(widening::check(sides, revision, &release.rules.prompt, tokenizer));
            findings.extend(earlier.uncompared.iter().map(widening::uncompared));
        }
        // `--scene` narrows a limit that names no scene of its own.
        let narrowed = |limits: &[Limit]| -> Vec<Limit> {
            let scene = work.scenario.what_if.scene;
            limits.iter().map(|limit| Limit { scene: limit.scene.or(scene), ..*limit }).collect()
        };
        findings.extend(check_bootstrap_limits(&inspector, &narrowed(&self.max_bootstrap)));
        findings.extend(check_fixed_limits(
            &inspector,
            &narrowed(&self.max_fixed),
            baseline.as_ref(),
        ));
        let diagnostics = work.bot.diagnostics();
        let doubts = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity <= Severity::Warning)
            .count();
        let sketch = if self.sketches_traffic { Sketch::of(work)? } else { None };
        Ok(CheckReport {
            sketch,
            workspace: workspace.clone(),
            is_strict: self.is_strict,
            release,
            doubts,
            findings,
            baseline,
        })
    }
}

impl CheckReport {
    /// The text of a baseline file; `None` if no call was recorded.
    pub fn baseline_text(&self) -> Option<String> {
        let mut text = crate::render::json::text(&self.baseline.as_ref()?.to_json());
        if let Some(traffic) =
            self.sketch.as_ref().and_then(|sketch| serde_json::to_string(sketch).ok())
        {
            // On one line, since its thousands of numbers are not for reading.
            text =
                format!("{},\n  \"traffic\": {traffic}\n}}", text.trim_end_matches('}').trim_end());
        }
        Some(text + "\n")
    }

    pub fn sarif(&self, presenter: &Presenter) -> Value {
        sarif::sarif(&self.findings, &self.workspace, git::way_to(&self.workspace.root), presenter)
    }

    pub fn github(&self, presenter: &Presenter) -> String {
        self.findings
            .iter()
            .map(|finding| {
                view::github(finding, git::way_to(&self.workspace.root), presenter) + "\n"
            })
            .collect()
    }
}

impl Report for CheckReport {
    fn lines(&self, context: RenderContext) -> Doc {
        let mut doc = view::check(&self.findings, self.doubts, context.presenter);
        doc.push(summary::rules(self.release));
        doc
    }

    fn json(&self, presenter: &Presenter) -> Value {
        versioned(CheckJson {
            findings: findings(&self.findings, presenter),
            rules: rules(self.release, presenter),
        })
    }

    fn has_failed(&self) -> bool {
        let mildest = if self.is_strict { Severity::Warning } else { Severity::Error };
        self.findings
            .iter()
            .any(|finding| finding.severity.is_some_and(|severity| severity <= mildest))
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CheckJson {
    findings: Vec<FindingJson>,
    rules: RulesJson,
}
