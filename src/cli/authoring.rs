//! `scope` and `check`, which need only the workspace's files.

use super::args::{CheckFlags, CheckFormat};
use super::context::Context;
use super::{ERROR, FAILED_CHECK};
use crate::analysis::Inspector;
use crate::analysis::baseline::Baseline;
use crate::analysis::lint::{lint, misread};
use crate::analysis::matrix::matrix;
use crate::model::{Diagnostic, Scene, Severity};
use crate::output::{json, views};
use crate::project::{Projector, Settings};
use crate::say::{text, tr};
use crate::source::{file, git};
use anyhow::{Result, bail};
use std::io::Write;
use std::path::Path;

pub fn scope(context: &mut Context, against: Option<&str>, compare: &[Scene]) -> Result<()> {
    context.require_project()?;
    let (workspace, tokenizer) = (context.loader.workspace.clone(), context.tokenizer()?);
    let release = context.next_release()?;
    context.report(workspace.diagnostics.iter().chain(&misread(&workspace, release.rules)));
    let pair: Option<[Scene; 2]> = compare.try_into().ok();
    if pair.is_none() && !compare.is_empty() {
        bail!(tr!(
            "--compare takes two scenes, as in group,master-private",
            "--compare 需要两个场景，例如 group,master-private"
        ));
    }
    let of = |files: &[_]| matrix(files, &workspace, &release.rules.prompt, &tokenizer);
    let now = of(&workspace.bootstrap);
    let earlier = against
        .map(|revision| git::bootstrap_at(&workspace.root, revision))
        .transpose()?
        .map(|files| of(&files));
    let lines = |columns: usize| match (&earlier, pair) {
        (Some(earlier), _) => views::scope::changes(&now, earlier, &tokenizer),
        (None, Some(pair)) => views::scope::compare(&now, pair, columns),
        (None, None) => views::scope::matrix(
            &now,
            &lint(&workspace, release.rules, &tokenizer),
            &tokenizer,
            columns,
        ),
    };
    context.print(
        || json::scope(&now, earlier.as_ref(), release, &tokenizer),
        |columns| [views::scope::release_lines(release), lines(columns)].concat(),
    )
}

pub fn check(context: &mut Context, flags: &CheckFlags) -> Result<()> {
    context.require_project()?;
    let needs_recordings =
        flags.write_baseline.is_some() || (!flags.max_fixed.is_empty() && flags.baseline.is_none());
    let release = context.next_release()?;
    if needs_recordings {
        context.loader.reload_recordings();
    }
    // No session is read: the fixed part is the same for all of a scene's.
    let mut snapshot = context.loader.snapshot();
    snapshot.session = Default::default();
    context.report(snapshot.diagnostics());
    let inspector = Inspector {
        settings: Settings { rules: Some(release.rules), ..Settings::default() },
        ..context.inspector(Projector::new(snapshot, None), context.tokenizer()?)?
    };
    let baseline = match &flags.baseline {
        Some(path) => {
            let baseline = Baseline::from_json(
                &file::read_named_json(path, file::CONFIG_LIMIT)?,
                &inspector.tokenizer.name,
            );
            Some(baseline.map_err(|cause| text!("{path}: {cause}", path = path, cause = cause))?)
        }
        None => inspector.baseline(),
    };
    if let Some(path) = &flags.write_baseline {
        write_baseline(path, baseline.as_ref())?;
        context.report([&Diagnostic::note(tr!("wrote {path}", "已写入 {path}", path = path))]);
    }
    // `--scene` narrows a limit that names no scene of its own.
    let [max_bootstrap, max_fixed] = [&flags.max_bootstrap, &flags.max_fixed].map(|limits| {
        limits
            .iter()
            .map(|limit| crate::analysis::lint::limits::Limit {
                scene: limit.scene.or(context.args.what_if.scene),
                ..*limit
            })
            .collect::<Vec<_>>()
    });
    let mut findings = lint(inspector.projector.workspace(), release.rules, &inspector.tokenizer);
    findings.extend(inspector.check_bootstrap_limits(&max_bootstrap));
    findings.extend(inspector.check_fixed_limits(&max_fixed, baseline.as_ref()));
    let gravest_allowed = if flags.strict { Severity::Note } else { Severity::Warning };
    if context.exit_code != ERROR
        && findings.iter().any(|finding| finding.severity < Some(gravest_allowed))
    {
        context.exit_code = FAILED_CHECK;
    }
    if flags.format == CheckFormat::Github {
        let root = &context.loader.workspace.root;
        let repository =
            root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let folder = root.strip_prefix(repository)?.to_string_lossy();
        return Ok(findings.iter().try_for_each(|finding| {
            writeln!(std::io::stdout(), "{}", views::findings::github(finding, &folder))
        })?);
    }
    context.args.output.json |= flags.format == CheckFormat::Json;
    let lines =
        |_| [views::findings::check(&findings), vec![views::summary::rules(release)]].concat();
    context.print(|| json::check(&findings, release), lines)
}

fn write_baseline(path: &Path, baseline: Option<&Baseline>) -> Result<()> {
    let Some(baseline) = baseline else {
        bail!(tr!(
            "--write-baseline needs a recorded call, and the traces have none",
            "--write-baseline 需要至少一次实录调用，而轨迹中没有"
        ));
    };
    // A mistyped name must not cost the user a file of theirs.
    let is_other_file =
        |bytes: Vec<u8>| !bytes.is_empty() && !file::decode(&bytes).contains("\"built_in_tokens\"");
    if file::read(path, file::CONFIG_LIMIT)?.is_some_and(is_other_file) {
        bail!(tr!(
            "{path} exists and is no baseline, so it is left as it is",
            "{path} 已存在且不是基线文件，因此未作改动",
            path = path
        ));
    }
    let written = std::fs::write(path, json::text(&baseline.to_json()) + "\n");
    Ok(written.map_err(|error| {
        tr!("cannot write {path}: {error}", "无法写入 {path}：{error}", path = path, error = error)
    })?)
}
