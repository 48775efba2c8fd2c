//! The language of the help, and of the complaints about flags.

use super::args::Args;
use crate::say::{is_chinese, pick};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches};

/// Looked up before parsing, since the parser's own words depend on it.
pub fn wants_chinese() -> bool {
    let words: Vec<String> =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let flag = (1..words.len()).rev().find_map(|at| {
        words[at].strip_prefix("--lang=").or((words[at - 1] == "--lang").then_some(&words[at]))
    });
    let variable =
        || ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(super::style::variable);
    flag.map(Into::into)
        .or_else(variable)
        .or_else(sys_locale::get_locale)
        .is_some_and(|language: String| language.starts_with("zh"))
}

pub fn command() -> clap::Command {
    let flag = |name: &'static str, short: char, action: ArgAction, help: &'static str| {
        Arg::new(name)
            .short(short)
            .long(name)
            .action(action)
            .help(help)
            .help_heading(pick("Output", "输出"))
    };
    let command = Args::command()
        .disable_help_flag(true)
        .disable_version_flag(true)
        .disable_help_subcommand(is_chinese())
        .args([
            flag("help", 'h', ArgAction::Help, pick("Print help", "显示帮助")).global(true),
            flag("version", 'V', ArgAction::Version, pick("Print the version", "显示版本")),
        ]);
    if is_chinese() { in_chinese(command).mut_subcommands(in_chinese) } else { command }
}

fn in_chinese(command: clap::Command) -> clap::Command {
    let headed = |arg: Arg| match arg.get_help_heading() {
        Some(_) => arg,
        None if arg.is_positional() => arg.help_heading("参数"),
        None => arg.help_heading("选项"),
    };
    command
        .help_template("{about}\n\n用法：{usage}\n\n{all-args}")
        .subcommand_help_heading("命令")
        .mut_args(headed)
}

pub fn parse() -> Args {
    let parsed = command().try_get_matches().and_then(|matches| Args::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        let part = |kind: ContextKind| error.get(kind).map(ToString::to_string).unwrap_or_default();
        let (flag, value) = (part(ContextKind::InvalidArg), part(ContextKind::InvalidValue));
        let cause = std::error::Error::source(&error).map(ToString::to_string);
        let message = match error.kind() {
            _ if !is_chinese() => error.exit(),
            ErrorKind::UnknownArgument => format!("无法识别的参数 {flag}"),
            ErrorKind::InvalidValue if value.is_empty() => format!("{flag} 需要一个值"),
            ErrorKind::InvalidValue => {
                format!("{flag} 不能是“{value}”；可选值：{}", part(ContextKind::ValidValue))
            }
            ErrorKind::ValueValidation => {
                format!("{flag} 不能是“{value}”：{}", cause.unwrap_or_default())
            }
            ErrorKind::ArgumentConflict => {
                format!("{flag} 不能与 {} 同时使用", part(ContextKind::PriorArg))
            }
            _ => error.exit(),
        };
        super::style::report(&crate::model::Diagnostic::error(crate::say::Text::own(
            message + "（用 --help 查看用法）",
        )));
        std::process::exit(super::ERROR.into())
    })
}
