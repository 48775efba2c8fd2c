//! `export`, and opening one with `--from`.

use super::args::{Args, ExportFlags};
use super::context::Context;
use crate::export::{ExportChoice, pack};
use crate::model::{Diagnostic, local_time};
use crate::rebuild::TurnName;
use crate::render::widgets::zone_name;
use crate::source::export::{Export, is_export};
use crate::text::{Text, tr};
use anyhow::Result;
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;

pub fn export(context: &mut Context, flags: ExportFlags, turn: Option<TurnName>) -> Result<()> {
    let path = flags.output.as_path();
    let is_piped = path == Path::new("-");
    let unwritten = |error: std::io::Error| {
        tr!("cannot write {path}: {error}", "无法写入 {path}：{error}", path = path, error = error)
    };
    // It takes its name only when it is whole, and only this user can read it.
    let mut draft = None;
    if !is_piped {
        check_target(path, context.args.place.from.as_deref())?;
        let folder = path.parent().filter(|folder| *folder != Path::new(""));
        draft = Some(
            tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new("."))).map_err(unwritten)?,
        );
    } else if std::io::stdout().is_terminal() {
        return Err(tr!(
            "a zip is not written to a terminal; redirect it, and with ssh or Docker add -T",
            "不会把 zip 写到终端；请重定向输出，使用 ssh 或 Docker 时加上 -T"
        )
        .into());
    }
    let bot = context.read_all()?;
    if let Some(absence) = bot.absence() {
        return Err(absence.message.clone().into());
    }
    context.console.report(&bot.diagnostics());
    let asked = ExportChoice {
        turn,
        chats: context.args.choice.session.clone(),
        period: flags.period.choice(),
    };
    let packed = context.with_work(&bot, |work| pack(&asked, context.args.output.redact, work))?;
    context.console.report(&packed.notices);
    let Some(draft) = draft else {
        return Ok(packed.write(std::io::stdout().lock()).map_err(unwritten)?);
    };
    packed.write(draft.as_file()).map_err(unwritten)?;
    draft.persist(path).map_err(|failure| unwritten(failure.error))?;
    Ok(())
}

/// A mistyped name must not cost the user a file of theirs.
fn check_target(path: &Path, source: Option<&Path>) -> Result<(), Text> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if source.is_some_and(|source| source.canonicalize().ok() == path.canonicalize().ok()) {
        return Err(tr!(
            "{path} is the export that is being read; choose another name",
            "{path} 正是当前读取的导出文件；请换一个名字",
            path = path
        ));
    }
    if metadata.is_file() && File::open(path).is_ok_and(is_export) {
        return Ok(());
    }
    Err(tr!(
        "{path} exists and is no export, so it is left as it is",
        "{path} 已存在且不是导出文件，因此未作改动",
        path = path
    ))
}

/// The export that `--from` names.
pub fn open(args: &Args) -> Result<Option<Export>, Text> {
    let Some(path) = &args.place.from else { return Ok(None) };
    if args.place.db.is_some() || args.place.dir.is_some() || args.place.captures.is_some() {
        return Err(tr!(
            "--from brings its own records, so it goes with none of --db, --dir and --captures",
            "--from 自带记录，不能与 --db、--dir 或 --captures 同时使用"
        ));
    }
    Export::open(path).map(Some)
}

/// Says what "today" is, and what the export does not hold.
pub fn description(export: &Export) -> Diagnostic {
    let manifest = &export.manifest;
    let time =
        |time: i64| Text::own(local_time(time, &export.zone).strftime("%F %H:%M").to_string());
    let mut parts = vec![tr!(
        "an export, seen as of {time} ({zone})",
        "导出文件，以 {time}（{zone}）为当前时间",
        time = time(manifest.clock),
        zone = zone_name(&export.zone)
    )];
    parts.extend(
        manifest.since.map(|since| {
            tr!("its period starts {time}", "时间段从 {time} 开始", time = time(since))
        }),
    );
    if !manifest.has_every_chat {
        parts.push(tr!("it has only some of the bot's chats", "只包含机器人的部分会话"));
    }
    if manifest.is_redacted {
        parts.push(tr!("its text is filler of the real size", "文本是与原文同样大小的填充字符"));
    }
    Diagnostic::note(Text::join(parts, "; "))
}
