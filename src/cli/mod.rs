//! Flags and commands.

mod args;
mod authoring;
mod choices;
mod console;
mod context;
mod help;
mod interactive;
mod language;
mod meter;
mod period;
mod requests;
mod style;
mod tap;
mod tap_port;
mod tap_providers;
mod tap_report;
mod tap_route;
mod usage;
mod values;
mod whole_bot;

use crate::analysis::overview::ChatOrder;
use crate::cli::args::{PeriodFlags, ReportFormat, ShowFormat};
use crate::cli::console::Console;
use crate::cli::context::Context;
use crate::model::Diagnostic;
use crate::query::{Failure, Query};
use crate::rebuild::TurnName;
use crate::render::views::request::Look;
use crate::source::demo;
use crate::source::demo::Sample;
use crate::text::{Text, tr};
use args::{Args, Command};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let args = help::parse();
    let mut console = Console::new(*language::LANGUAGE, args.output.clone());
    match dispatch(args, &mut console) {
        Ok(()) => {}
        Err(Failure::Io(error)) if error.kind() == ErrorKind::BrokenPipe => {
            return ExitCode::SUCCESS;
        }
        Err(failure) => console.fail(failure.text(), console::ERROR),
    }
    console.exit_code().into()
}

fn dispatch(mut args: Args, console: &mut Console) -> Result<(), Failure> {
    let mut command = args.command.take();
    let mut sample = None;
    let mut demo = None;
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
            let chosen = *demo.insert(if *faulty { Sample::Faulty } else { Sample::Club });
            let folder = demo::unpack(chosen, jiff::Timestamp::now())?;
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
    let mut context = Context::new(args, console)?;
    match command {
        None if style::has_screen() && !context.console.wants_json() => {
            let greeting = sample.as_ref().map(|folder| {
                tr!(
                    "demo: edit the files in {path} and watch",
                    "演示：编辑 {path} 中的文件，画面会随之变化",
                    path = folder.path()
                )
            });
            let has_bill = matches!(demo, Some(Sample::Club));
            interactive::run_tui(context, turn, greeting, has_bill)
        }
        Some(Command::Tap(flags)) => tap::tap(&mut context, &flags, tap_folder),
        Some(Command::Sessions) => whole_bot::sessions(&mut context),
        Some(Command::Verify) => whole_bot::verify(&mut context),
        Some(Command::Show { format, no_marks, boundaries, .. }) => requests::show(
            &mut context,
            turn,
            format,
            Look { only_sent_text: no_marks, token_boundaries: boundaries },
        ),
        Some(Command::Overview { period, sort }) => {
            period::over(&mut context, Some(period), sort, Query::Overview)
        }
        Some(Command::Find { phrase, .. }) => period::find(&mut context, &phrase, turn),
        Some(Command::Why { period, format, .. }) if period != PeriodFlags::default() => {
            if turn.is_some() || format == ReportFormat::Markdown {
                return Err(tr!(
                    "a period goes with neither a turn nor --format markdown",
                    "时间段不能与轮次或 --format markdown 同时使用"
                )
                .into());
            }
            context.console.flags.json |= format == ReportFormat::Json;
            period::over(&mut context, Some(period), ChatOrder::Cost, Query::Causes)
        }
        Some(Command::Replay { all, period }) if all || period != PeriodFlags::default() => {
            let period = Some(period).filter(|period| *period != PeriodFlags::default());
            period::over(&mut context, period, ChatOrder::Cost, Query::Budgets)
        }
        Some(Command::Why { format, .. }) => requests::why(&mut context, turn, format),
        Some(Command::Diff { against, against_call, .. }) => {
            requests::diff(&mut context, turn, against, against_call)
        }
        Some(Command::Timeline { .. }) => requests::print(&mut context, turn, Query::Timeline),
        Some(Command::Replay { .. }) => requests::print(&mut context, turn, Query::Replay),
        Some(Command::Scope(flags)) => authoring::scope(&mut context, flags),
        Some(Command::Check(flags)) => authoring::check(&mut context, &flags),
        Some(Command::Usage(flags)) => usage::usage(&mut context, flags),
        _ => requests::show(&mut context, turn, ShowFormat::Text, Look::default()),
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
