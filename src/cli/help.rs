//! The language of the help, and of the complaints about flags.

use super::args::Args;
use super::console::{ERROR, tell};
use super::idle;
use super::language::{LANGUAGE, said};
use super::values::BadValue;
use crate::model::Diagnostic;
use crate::render::Presenter;
use crate::text::{Language, Text, tr};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, CommandFactory};

pub fn command() -> Command {
    let flag = |name: &'static str, short: char, action: ArgAction, help: String| {
        Arg::new(name)
            .short(short)
            .long(name)
            .action(action)
            .help(help)
            .help_heading(said(tr!("Output", "输出")))
    };
    let command = Args::command()
        .disable_help_flag(true)
        .disable_version_flag(true)
        .arg(flag("help", 'h', ArgAction::Help, said(tr!("Print help", "显示帮助"))).global(true))
        .arg(flag("version", 'V', ArgAction::Version, said(tr!("Print the version", "显示版本"))));
    let mut command = with_headings(command).mut_subcommands(with_headings);
    // Only a built command has handed its global flags down.
    command.build();
    let about_help = said(tr!("Print the help of a command", "显示某个命令的帮助"));
    command.mut_subcommands(|subcommand| match subcommand.get_name() {
        "help" => subcommand.about(&about_help),
        _ => idle::hide(subcommand),
    })
}

/// clap's own headings are English.
fn with_headings(command: Command) -> Command {
    let usage = said(tr!("Usage: ", "用法："));
    let command = command
        .help_template(format!("{{about}}\n\n{usage}{{usage}}\n\n{{all-args}}"))
        .subcommand_help_heading(said(tr!("Commands", "命令")));
    command.mut_args(|arg| match arg.get_help_heading() {
        Some(_) => arg,
        None if arg.is_positional() => arg.help_heading(said(tr!("Arguments", "参数"))),
        None => arg.help_heading(said(tr!("Options", "选项"))),
    })
}

/// Also gives the flags that were left out, since they do nothing in the command.
pub fn parse() -> (Args, Vec<String>) {
    let language = *LANGUAGE;
    let parsed = command().try_get_matches().and_then(idle::without_idle_flags);
    parsed.unwrap_or_else(|error| {
        let presenter = Presenter::new(language, false);
        if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
            let message = error.to_string();
            super::console::print_error(
                message.lines().next().unwrap_or_default().trim_start_matches("error: "),
            );
        }
        if language == Language::Chinese
            && let Some(message) = in_chinese(&error, &presenter)
        {
            tell(&Diagnostic::error(Text::own(message + "（用 --help 查看用法）")), &presenter);
            std::process::exit(ERROR.into());
        }
        error.exit()
    })
}

fn in_chinese(error: &clap::Error, presenter: &Presenter) -> Option<String> {
    let part = |kind: ContextKind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let flag = part(ContextKind::InvalidArg);
    let value = part(ContextKind::InvalidValue);
    Some(match error.kind() {
        ErrorKind::UnknownArgument => format!("无法识别的参数 {flag}"),
        ErrorKind::InvalidValue if value.is_empty() => format!("{flag} 需要一个值"),
        ErrorKind::InvalidValue => {
            format!("{flag} 不能是“{value}”；可选值：{}", part(ContextKind::ValidValue))
        }
        ErrorKind::ValueValidation => {
            let source = std::error::Error::source(error)?;
            let cause = source
                .downcast_ref()
                .map_or_else(|| source.to_string(), |BadValue(advice)| presenter.say(advice));
            format!("{flag} 不能是“{value}”：{cause}")
        }
        ErrorKind::ArgumentConflict => {
            format!("{flag} 不能与 {} 同时使用", part(ContextKind::PriorArg))
        }
        _ => return None,
    })
}
