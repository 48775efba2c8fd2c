//! `scope` and `check`, which need only the workspace's files.

use super::args::{CheckFlags, CheckFormat};
use super::choices;
use super::console::FAILED_CHECK;
use super::context::Context;
use crate::analysis::Tokenizer;
use crate::analysis::baseline::Baseline;
use crate::analysis::lint::limits::Limit;
use crate::analysis::lint::misread;
use crate::bot::Bot;
use crate::cli::args::{ReportFormat, ScopeFlags};
use crate::model::Diagnostic;
use crate::query::{
    CheckQuery, Failure, Query, Report, ScopeQuery, ScopeReport, ScopeShape, ScopeView,
    next_release,
};
use crate::render::{json, markdown, views};
use crate::source::{document, file};
use crate::text::{Text, text, tr};
use crate::zhin::release::Detected;
use std::io::Write;
use std::path::Path;

/// The recordings tell the release.
fn bot_and_release(context: &mut Context) -> Result<(Bot, Detected), Failure> {
    context.require_project()?;
    context.loader.reload_recordings();
    let bot = context.loader.bot();
    let release = next_release(&bot, &choices::what_if(&context.args)?);
    Ok((bot, release))
}

pub fn scope(context: &mut Context, flags: ScopeFlags) -> Result<(), Failure> {
    let (bot, release) = bot_and_release(context)?;

    let tokenizer = context.tokenizer()?;
    context
        .console
        .report(bot.workspace.diagnostics.iter().chain(&misread(&bot.workspace, release.rules)));
    let baseline =
        flags.baseline.as_deref().map(|path| read_baseline(path, &tokenizer)).transpose()?;
    let shape = match (flags.against, &flags.compare[..]) {
        (Some(revision), _) => ScopeShape::Since(revision, baseline),
        (None, []) => ScopeShape::Matrix,
        (None, &[left, right]) => ScopeShape::SideBySide([left, right]),
        (None, _) => {
            return Err(tr!(
                "--compare takes two scenes, as in group,master-private",
                "--compare 需要两个场景，例如 group,master-private"
            )
            .into());
        }
    };
    let report = context.ask(&bot, &Query::Scope(ScopeQuery { release, tokenizer, shape }))?;
    let console = &mut *context.console;
    if let Report::Scope(ScopeReport { view: ScopeView::Changes(comparison), tokenizer, .. }) =
        &report
        && flags.format == ReportFormat::Markdown
    {
        return Ok(std::io::stdout().write_all(
            markdown::comparison(comparison, tokenizer, &console.presenter).as_bytes(),
        )?);
    }
    console.flags.json |= flags.format == ReportFormat::Json;
    console.print(&report)
}

pub fn check(context: &mut Context, flags: &CheckFlags) -> Result<(), Failure> {
    let (bot, release) = bot_and_release(context)?;

    context.console.report(&bot.diagnostics());
    let tokenizer = context.tokenizer()?;
    let baseline =
        flags.baseline.as_deref().map(|path| read_baseline(path, &tokenizer)).transpose()?;
    // `--scene` narrows a limit that names no scene of its own.
    let narrowed =
        |limit: &Limit| Limit { scene: limit.scene.or(context.args.what_if.scene), ..*limit };
    let max_bootstrap = flags.max_bootstrap.iter().map(narrowed).collect();
    let max_fixed = flags.max_fixed.iter().map(narrowed).collect();
    let report = context.ask(
        &bot,
        &Query::Check(CheckQuery {
            release,
            tokenizer,
            max_bootstrap,
            max_fixed,
            baseline,
            against: flags.against.clone(),
        }),
    )?;

    let console = &mut *context.console;
    if report.has_failed(flags.strict) {
        console.exit_with(FAILED_CHECK);
    }
    if let Report::Check(checked) = &report {
        if let Some(path) = &flags.write_baseline {
            write_baseline(path, checked.baseline.as_ref())?;
            console.report([&Diagnostic::note(tr!("wrote {path}", "已写入 {path}", path = path))]);
        }
        let folder = within_repository(&bot.workspace.root);
        if flags.format == CheckFormat::Sarif {
            let log =
                json::sarif::sarif(&checked.findings, &bot.workspace, folder, &console.presenter);
            return Ok(writeln!(std::io::stdout(), "{}", json::text(&log))?);
        }
        if flags.format == CheckFormat::Github {
            for finding in &checked.findings {
                writeln!(
                    std::io::stdout(),
                    "{}",
                    views::check::github(finding, folder, &console.presenter)
                )?;
            }
            return Ok(());
        }
    }
    console.flags.json |= flags.format == CheckFormat::Json;
    console.print(&report)
}

fn within_repository(root: &Path) -> &Path {
    let repository = root.ancestors().find(|folder| folder.join(".git").exists());
    repository.and_then(|repository| root.strip_prefix(repository).ok()).unwrap_or(Path::new(""))
}

fn read_baseline(path: &Path, tokenizer: &Tokenizer) -> Result<Baseline, Text> {
    let value = document::read_named_json(path, file::CONFIG_LIMIT)?;
    Baseline::from_json(&value, tokenizer)
        .map_err(|cause| text!("{path}: {cause}", path = path, cause = cause))
}

fn write_baseline(path: &Path, baseline: Option<&Baseline>) -> Result<(), Text> {
    let Some(baseline) = baseline else {
        return Err(tr!(
            "--write-baseline needs a recorded call, and the traces have none",
            "--write-baseline 需要至少一次实录调用，而轨迹中没有"
        ));
    };
    // A mistyped name must not cost the user a file of theirs.
    let is_other_file =
        |bytes: Vec<u8>| !bytes.is_empty() && !file::decode(&bytes).contains("\"built_in_tokens\"");
    if file::read(path, file::CONFIG_LIMIT)?.is_some_and(is_other_file) {
        return Err(tr!(
            "{path} exists and is no baseline, so it is left as it is",
            "{path} 已存在且不是基线文件，因此未作改动",
            path = path
        ));
    }
    let written = std::fs::write(path, json::text(&baseline.to_json()) + "\n");
    written.map_err(|error| {
        tr!("cannot write {path}: {error}", "无法写入 {path}：{error}", path = path, error = error)
    })
}
