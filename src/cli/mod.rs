//! Flags and commands.

mod args;
mod authoring;
mod context;
mod help;
mod requests;
mod style;
mod usage;

use crate::model::Diagnostic;
use crate::say::{Text, privacy, set_chinese, tr};
use crate::source::demo;
use anyhow::Result;
use args::{Args, Command, ShowFormat};
use context::Context;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

const FAILED_CHECK: u8 = 1;
const ERROR: u8 = 2;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    set_chinese(help::wants_chinese());
    let args = help::parse();
    privacy::set_redacting(args.output.redact);
    match dispatch(args) {
        Ok(code) => code.into(),
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            style::report(&Diagnostic::error(Text::of_error(&error)));
            ERROR.into()
        }
    }
}

fn dispatch(mut args: Args) -> Result<u8> {
    let mut command = args.command.take();
    let mut sample = None;
    match &command {
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut help::command(), "zhin-inspect", &mut script);
            return Ok(std::io::stdout().write_all(&script).map(|()| 0)?);
        }
        Some(Command::Man) => {
            return Ok(clap_mangen::Man::new(help::command())
                .render(&mut std::io::stdout())
                .map(|()| 0)?);
        }
        Some(Command::Demo { faulty }) => {
            args.place.cwd = Some(sample.insert(demo::unpack_sample(*faulty)?).path().into());
            command = None;
        }
        _ => {}
    }
    let mut turn = args.target.take();
    if let Some(folder) =
        turn.take_if(|target| std::path::Path::new(target).is_dir() || target.contains(['/', '\\']))
    {
        args.place.cwd = Some(folder.into());
    }
    let mut context = Context::new(args)?;
    match command {
        None if std::io::stdout().is_terminal() && !context.args.output.json => {
            let greeting = sample.as_ref().map(|folder| {
                tr!(
                    "demo: edit the files in {path} and watch",
                    "演示：编辑 {path} 中的文件，画面会随之变化",
                    path = folder.path()
                )
            });
            return context.run_tui(turn, greeting);
        }
        Some(Command::Sessions) => requests::sessions(&mut context)?,
        Some(Command::Show { turn, format, no_marks, boundaries }) => {
            requests::show(&mut context, turn, format, !no_marks, boundaries)?
        }
        Some(Command::Why { turn }) => requests::why(&mut context, turn)?,
        Some(Command::Diff { turn, against, against_call }) => {
            requests::diff(&mut context, turn, against, against_call)?
        }
        Some(Command::Timeline { turn }) => requests::timeline(&mut context, turn)?,
        Some(Command::Verify) => requests::verify(&mut context)?,
        Some(Command::Replay) => requests::replay(&mut context)?,
        Some(Command::Scope { against, compare }) => {
            authoring::scope(&mut context, against.as_deref(), &compare)?
        }
        Some(Command::Check(flags)) => authoring::check(&mut context, &flags)?,
        Some(Command::Usage(flags)) => usage::usage(&mut context, flags)?,
        _ => requests::show(&mut context, turn, ShowFormat::Text, true, false)?,
    }
    Ok(context.exit_code)
}
