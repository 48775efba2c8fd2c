//! The language of the help, and of the complaints about flags.

use super::args::Args;
use super::console::{ERROR, tell};
use super::style::variable;
use super::values::BadValue;
use crate::model::Diagnostic;
use crate::render::Presenter;
use crate::say::{Language, Text};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};

fn one_of_both(text: impl ToString, language: Language) -> String {
    let text = text.to_string();
    match (text.split_once('\0'), language) {
        (Some((english, _)), Language::English) => english.into(),
        (Some((_, chinese)), Language::Chinese) => chinese.into(),
        (None, _) => text,
    }
}

/// Looked up before parsing, since the parser's own words depend on it.
pub fn language() -> Language {
    let mut named = None;
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    while let Some(word) = words.next() {
        if word == "--lang" {
            named = words.next();
        } else if let Some(value) = word.strip_prefix("--lang=") {
            named = Some(value.into());
        }
    }
    let from_environment = || ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(variable);
    let locale =
        named.or_else(from_environment).or_else(sys_locale::get_locale).unwrap_or_default();
    if locale.starts_with("zh") { Language::Chinese } else { Language::English }
}

pub fn command(language: Language) -> Command {
    let flag = |name: &'static str, short: char, action: ArgAction, help: &'static str| {
        Arg::new(name)
            .short(short)
            .long(name)
            .action(action)
            .help(help)
            .help_heading(both!("Output", "输出"))
    };
    let command = Args::command()
        .disable_help_flag(true)
        .disable_version_flag(true)
        .disable_help_subcommand(language == Language::Chinese)
        .arg(flag("help", 'h', ArgAction::Help, both!("Print help", "显示帮助")).global(true))
        .arg(flag("version", 'V', ArgAction::Version, both!("Print the version", "显示版本")));
    let mut command =
        localised(command, language).mut_subcommands(|subcommand| localised(subcommand, language));
    // Only a built command has handed its global flags down.
    command.build();
    command.mut_subcommands(without_idle_flags)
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

fn localised(mut command: Command, language: Language) -> Command {
    if let Some(about) = command.get_about().cloned() {
        command = command.about(one_of_both(about, language));
    }
    if language == Language::Chinese {
        command = command
            .help_template("{about}\n\n用法：{usage}\n\n{all-args}")
            .subcommand_help_heading("命令");
    }
    command.mut_args(|arg| localised_arg(arg, language))
}

fn localised_arg(mut arg: Arg, language: Language) -> Arg {
    if let Some(help) = arg.get_help().cloned() {
        arg = arg.help(one_of_both(help, language));
    }
    let heading = match arg.get_help_heading() {
        Some(heading) => one_of_both(heading, language),
        None if language == Language::English => return arg,
        None if arg.is_positional() => "参数".into(),
        None => "选项".into(),
    };
    arg.help_heading(heading)
}

pub fn parse(language: Language) -> Args {
    let parsed =
        command(language).try_get_matches().and_then(|matches| Args::from_arg_matches(&matches));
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
