//! The language of the help, and of the complaints about flags.

use super::args::Args;
use super::console::{ERROR, tell};
use super::language::{LANGUAGE, said};
use super::values::BadValue;
use crate::model::Diagnostic;
use crate::render::Presenter;
use crate::text::{Language, Text, tr};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};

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
        _ => without_idle_flags(subcommand),
    })
}

const EVERYWHERE: &str = "help lang color theme ambiguous_width cwd environment";
const REPORT: &str = "json redact limit";
const RECORDS: &str = "dir captures db session tz";
const ONE_CALL: &str =
    "source rules scene budget max_messages window without draft draft_file provider tokenizer";

/// The global flags that affect a command. It accepts the others too.
fn flags_of(command: &str) -> &'static [&'static str] {
    match command {
        "demo" | "show" | "diff" => {
            &[EVERYWHERE, REPORT, RECORDS, ONE_CALL, "call attempt no_text"]
        }
        "why" | "timeline" => &[EVERYWHERE, REPORT, RECORDS, ONE_CALL, "prices no_text"],
        "find" => &[EVERYWHERE, REPORT, RECORDS, "rules budget max_messages no_text"],
        "overview" | "usage" => &[EVERYWHERE, REPORT, RECORDS, "prices"],
        "replay" => {
            &[EVERYWHERE, REPORT, RECORDS, "rules scene budget max_messages without prices"]
        }
        "sessions" => &[EVERYWHERE, REPORT, RECORDS],
        "verify" => &[EVERYWHERE, REPORT, RECORDS, "rules"],
        "scope" => &[EVERYWHERE, REPORT, "dir rules tokenizer no_text"],
        "check" => &[EVERYWHERE, REPORT, "dir rules scene tokenizer"],
        "tap" => &[EVERYWHERE, "captures db prices redact"],
        _ => &["help lang"],
    }
}

fn without_idle_flags(command: Command) -> Command {
    let affecting: Vec<&str> =
        flags_of(command.get_name()).iter().flat_map(|names| names.split(' ')).collect();
    command.mut_args(|arg| {
        let is_idle = arg.is_global_set() && !affecting.contains(&arg.get_id().as_str());
        if is_idle { arg.hide(true) } else { arg }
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

pub fn parse() -> Args {
    let language = *LANGUAGE;
    let parsed = command().try_get_matches().and_then(|matches| Args::from_arg_matches(&matches));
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
