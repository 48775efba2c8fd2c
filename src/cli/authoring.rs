//! `scope` and `check`, which need only the workspace's files.

use super::args::{CheckFlags, CheckFormat, PlanFlags, ReportFormat, ScopeFlags};
use super::choices;
use super::context::Context;
use crate::bot::{Bot, Loader};
use crate::measure::Tokenizer;
use crate::model::Diagnostic;
use crate::render::json;
use crate::reports::check::{Baseline, Check};
use crate::reports::plan::{Before, Plan, Turns};
use crate::reports::scope::Scope;
use crate::source::{document, file};
use crate::text::{Text, text, tr};
use anyhow::Result;
use std::path::Path;

/// A busy bot's week takes about 40 KB.
const BASELINE_LIMIT: usize = 16 << 20;

/// The recordings tell the release.
fn read_bot(context: &mut Context) -> Result<Bot> {
    context.require_project()?;
    context.loader.reload_recordings();
    Ok(context.bot())
}

pub fn scope(context: &mut Context, flags: ScopeFlags) -> Result<()> {
    let bot = read_bot(context)?;
    context.console.report(&bot.workspace.diagnostics);
    let baseline = flags
        .baseline
        .as_deref()
        .map(|path| read_baseline(path, &context.scenario.tokenizer))
        .transpose()?;
    let question = match (flags.against, &flags.compare[..]) {
        (Some(revision), _) => Scope::Since(revision, baseline),
        (None, []) => Scope::Matrix,
        (None, &[left, right]) => Scope::SideBySide([left, right]),
        (None, _) => {
            return Err(tr!(
                "--compare takes two scenes, as in group,master-private",
                "--compare 需要两个场景，例如 group,master-private"
            )
            .into());
        }
    };
    let report = context.ask(&bot, question)?;
    let console = &mut *context.console;
    if flags.format == ReportFormat::Markdown
        && let Some(markdown) = report.markdown(&console.presenter)
    {
        return console.print_text(&markdown);
    }
    console.flags.json |= flags.format == ReportFormat::Json;
    console.print(&report)
}

pub fn check(context: &mut Context, flags: CheckFlags) -> Result<()> {
    let CheckFlags {
        strict,
        against,
        format,
        max_bootstrap,
        max_fixed,
        baseline,
        write_baseline: new_baseline,
    } = flags;
    let bot = if new_baseline.is_some() { context.read_all()? } else { read_bot(context)? };
    context.console.report(&bot.diagnostics());
    let baseline = baseline
        .as_deref()
        .map(|path| read_baseline(path, &context.scenario.tokenizer))
        .transpose()?;
    let report = context.ask(
        &bot,
        Check {
            is_strict: strict,
            max_bootstrap,
            max_fixed,
            baseline,
            against,
            sketches_traffic: new_baseline.is_some(),
        },
    )?;
    let console = &mut *context.console;
    if let Some(path) = &new_baseline {
        write_baseline(path, report.baseline_text())?;
        console.report([&Diagnostic::note(tr!("wrote {path}", "已写入 {path}", path = path))]);
    }
    console.flags.json |= format == CheckFormat::Json;
    match format {
        CheckFormat::Sarif => {
            console.print_text(&(json::text(&report.sarif(&console.presenter)) + "\n"))
        }
        CheckFormat::Github => console.print_text(&report.github(&console.presenter)),
        CheckFormat::Text | CheckFormat::Json => console.print(&report),
    }
}

fn read_baseline(path: &Path, tokenizer: &Tokenizer) -> Result<Baseline, Text> {
    let value = document::read_named_json(path, BASELINE_LIMIT)?;
    Baseline::from_json(&value, tokenizer)
        .map_err(|cause| text!("{path}: {cause}", path = path, cause = cause))
}

fn write_baseline(path: &Path, baseline: Option<String>) -> Result<(), Text> {
    let Some(baseline) = baseline else {
        return Err(tr!(
            "--write-baseline needs a recorded call, and the traces have none",
            "--write-baseline 需要至少一次实录调用，而轨迹中没有"
        ));
    };
    // A mistyped name must not cost the user a file of theirs.
    let is_other_file =
        |bytes: Vec<u8>| !bytes.is_empty() && !file::decode(&bytes).contains("\"built_in_tokens\"");
    if file::read(path, BASELINE_LIMIT)?.is_some_and(is_other_file) {
        return Err(tr!(
            "{path} exists and is no baseline, so it is left as it is",
            "{path} 已存在且不是基线文件，因此未作改动",
            path = path
        ));
    }
    let written = std::fs::write(path, baseline);
    written.map_err(|error| {
        tr!("cannot write {path}: {error}", "无法写入 {path}：{error}", path = path, error = error)
    })
}

pub fn plan(context: &mut Context, flags: PlanFlags) -> Result<()> {
    let PlanFlags { period, against, baseline, max_rise, format } = flags;
    let bot = if baseline.is_some() { read_bot(context)? } else { context.read_all()? };
    context.console.report(&bot.diagnostics());
    if bot.export.is_some() {
        take_checkout(context, &bot)?;
    }
    let turns = match baseline {
        Some(path) => {
            let value = document::read_named_json(&path, BASELINE_LIMIT)?;
            Turns::of_baseline(value)
                .map_err(|cause| text!("{path}: {cause}", path = path, cause = cause))?
        }
        None => {
            Turns::Period(period.choice().unwrap_or_default(), context.args.choice.session.clone())
        }
    };
    let report = context.ask(
        &bot,
        Plan { against: against.map_or(Before::Head, Before::Named), turns, max_rise },
    )?;
    let console = &mut *context.console;
    if format == ReportFormat::Markdown {
        return console.print_text(&report.markdown(&console.presenter));
    }
    console.flags.json |= format == ReportFormat::Json;
    console.print(&report)
}

/// An export gives the turns, and the workspace here, if there is one, the files.
fn take_checkout(context: &mut Context, bot: &Bot) -> Result<()> {
    let checkout = Loader::new(choices::locations(&context.args.place)?).workspace().clone();
    if checkout.is_empty() {
        let note = tr!(
            "there is no workspace here, so the files are those of the export",
            "这里没有工作区，因此使用导出文件中的文件"
        );
        context.console.report([&Diagnostic::note(note)]);
        return Ok(());
    }
    context
        .console
        .presenter
        .set_secrets(&[&checkout.secrets[..], &bot.workspace.secrets].concat());
    context.console.report(&checkout.diagnostics);
    context.scenario.files = Some(checkout.into());
    Ok(())
}
