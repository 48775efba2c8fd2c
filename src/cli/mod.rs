//! Flags and commands.

mod args;
mod authoring;
mod choices;
mod console;
mod context;
mod export;
mod help;
mod idle;
mod interactive;
mod language;
mod meter;
mod requests;
#[cfg(test)]
mod same_answers;
mod style;
mod tap;
mod tap_port;
mod tap_providers;
mod tap_report;
mod tap_route;
mod usage;
mod values;

use crate::model::Diagnostic;
use crate::rebuild::TurnName;
use crate::reports::budgets::{Budgets, Replayed};
use crate::reports::find::Find;
use crate::reports::message_of;
use crate::reports::replay::Replay;
use crate::reports::sessions::Sessions;
use crate::reports::show::view::Look;
use crate::reports::timeline::Timeline;
use crate::reports::verify::Verify;
use crate::source::demo;
use crate::source::demo::Sample;
use crate::text::{Text, tr};
use anyhow::Result;
use args::{Args, Command, PeriodFlags, ShowFormat};
use console::Console;
use context::Context;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let (args, idle_flags) = help::parse();
    let mut console = Console::new(*language::LANGUAGE, args.output.clone());
    for flag in idle_flags {
        let warning = tr!(
            "{flag} does nothing here, and is left out",
            "{flag} 在这里不起作用，已忽略",
            flag = Text::own(flag)
        );
        console.report([&Diagnostic::warning(warning)]);
    }
    if let Err(error) = dispatch(args, &mut console) {
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        console.fail(message_of(&error), console::ERROR);
    }
    console.exit_code().into()
}

fn dispatch(mut args: Args, console: &mut Console) -> Result<()> {
    let mut command = args.command.take();
    let mut sample = None;

    match &command {
        Some(Command::Completions { shell }) => {
            // It would panic on a closed pipe, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut help::command(), "zhin-inspect", &mut script);
            return Ok(std::io::stdout().write_all(&script)?);
        }
        Some(Command::Man) => {
            return Ok(clap_mangen::Man::new(help::command()).render(&mut std::io::stdout())?);
        }
        Some(Command::Demo { faulty }) => {
            let chosen = if *faulty { Sample::Faulty } else { Sample::Club };
            let folder = demo::unpack(chosen, jiff::Timestamp::now()).map_err(|error| {
                tr!(
                    "cannot unpack the demo in {path}: {cause}; set TMPDIR to a folder that you can write to",
                    "无法在 {path} 中解开演示数据：{cause}；请把 TMPDIR 设为可写的目录",
                    path = std::env::temp_dir(),
                    cause = Text::own(error.kind().to_string())
                )
            })?;
            args.place.cwd = Some(folder.path().into());
            sample = Some(folder);
            command = None;
        }
        _ => {}
    }
    let is_folder =
        |target: &mut String| Path::new(target).is_dir() || target.contains(['/', '\\']);
    if let Some(folder) = args.target.take_if(is_folder) {
        args.place.cwd = Some(folder.into());
    }
    let turn = named_turn(args.target.take(), command.as_ref(), console)?;
    // The folder that `tap` writes to need not exist yet.
    let tap_folder = args.place.captures.take_if(|_| matches!(command, Some(Command::Tap(_))));
    // `usage` has an exit code of its own for a bad zone.
    let usage_zone = args.choice.tz.take_if(|_| matches!(command, Some(Command::Usage(_))));
    let mut context = Context::new(args, console)?;
    let Some(command) = command else {
        if !style::has_screen() || context.console.wants_json() {
            context.load_tokenizer()?;
            return requests::show(&mut context, turn, ShowFormat::Text, Look::default());
        }
        let greeting = sample.as_ref().map(|folder| {
            tr!(
                "demo: edit the files in {path} and watch",
                "演示：编辑 {path} 中的文件，画面会随之变化",
                path = folder.path()
            )
        });
        let export = context.loader.export().map(|export| export::description(export).message);
        return interactive::run_tui(context, turn, greeting.or(export));
    };
    if let Command::Overview { .. }
    | Command::Plan(_)
    | Command::Why { .. }
    | Command::Timeline { .. }
    | Command::Replay { .. } = command
    {
        context.load_prices_early();
    }
    context.load_tokenizer()?;
    let filter = context.args.choice.session.clone();
    match command {
        Command::Tap(flags) => tap::tap(&mut context, &flags, tap_folder),
        Command::Export(flags) => export::export(&mut context, flags, turn),
        Command::Sessions => context.about_bot(Sessions { filter }),
        Command::Verify => context.about_bot(Verify { session: filter }),
        Command::Overview { period, sort, format, limits } => {
            requests::overview(&mut context, period, sort, format, limits)
        }
        Command::Plan(flags) => authoring::plan(&mut context, flags),
        Command::Replay { all, period } if all || period.is_given() => {
            let turns = period.choice().map_or(Replayed::All, Replayed::Period);
            context.about_bot(Budgets { turns, filter })
        }
        Command::Replay { .. } => context.about_call(turn, Replay),
        Command::Timeline { .. } => context.about_call(turn, Timeline),
        // With a turn, `--session` says whose turn it is, and every session is searched.
        Command::Find { words, .. } if turn.is_some() => {
            context.about_call(turn, |subject| Find { words, filter: None, subject: Some(subject) })
        }
        Command::Find { words, .. } => context.about_bot(Find { words, filter, subject: None }),
        Command::Show { format, no_marks, boundaries, .. } => requests::show(
            &mut context,
            turn,
            format,
            Look { only_sent_text: no_marks, token_boundaries: boundaries },
        ),
        Command::Why { period, format, .. } => {
            requests::why(&mut context, turn, period.choice(), format)
        }
        Command::Diff { against, against_call, .. } => {
            requests::diff(&mut context, turn, against, against_call)
        }
        Command::Scope(flags) => authoring::scope(&mut context, flags),
        Command::Check(flags) => authoring::check(&mut context, flags),
        Command::Usage(flags) => usage::usage(&mut context, flags, usage_zone),
        Command::Demo { .. } | Command::Completions { .. } | Command::Man => {
            unreachable!("these need no bot, and are done above")
        }
    }
}

/// A turn may stand before the command or after it.
fn named_turn(
    before: Option<String>,
    command: Option<&Command>,
    console: &mut Console,
) -> Result<Option<TurnName>, Text> {
    let after = match command {
        Some(
            Command::Show { turn, .. }
            | Command::Why { turn, .. }
            | Command::Diff { turn, .. }
            | Command::Timeline { turn }
            | Command::Export(args::ExportFlags { turn, .. })
            | Command::Find { turn, .. },
        ) => turn.as_ref(),
        None | Some(Command::Replay { .. }) => None,
        Some(_) => {
            if let Some(word) = before {
                let warning = tr!(
                    "\"{word}\" is no folder, and this command takes no turn",
                    "“{word}”不是目录，而该命令不接受轮次",
                    word = word
                );
                console.report([&Diagnostic::warning(warning)]);
            }
            return Ok(None);
        }
    };
    if let (Some(before), Some(after)) = (&before, after)
        && before != after
    {
        return Err(tr!(
            "two turns are named: \"{before}\" and \"{after}\"",
            "指定了两个轮次：“{before}”和“{after}”",
            before = before,
            after = after
        ));
    }
    Ok(before.as_ref().or(after).map(|name| name.as_str().into()))
}
