//! Every command accepts every global flag. Those that do nothing in it are kept out of its help, and get a warning.

use super::args::{Args, CheckFormat, Command, CommandName, ReportFormat, ShowFormat, WhyFormat};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

const EVERYWHERE: &str = "help lang color theme ambiguous_width cwd environment";
const REPORT: &str = "json redact limit dir captures db from";
const CHATS: &str = "session tz";
const WHAT_IF: &str = "rules scene budget max_messages without provider";
const ONE_TURN: &str = "source window draft draft_file";

/// The global flags that can affect a command.
fn flags_of(command: CommandName) -> Vec<&'static str> {
    let groups: &[&str] = match command {
        CommandName::Demo => &[
            "help lang color theme ambiguous_width json redact limit no_text",
            CHATS,
            WHAT_IF,
            ONE_TURN,
            "call attempt tokenizer prices",
        ],
        CommandName::Show | CommandName::Diff => {
            &[EVERYWHERE, REPORT, CHATS, WHAT_IF, ONE_TURN, "call attempt tokenizer no_text"]
        }
        CommandName::Why | CommandName::Timeline => {
            &[EVERYWHERE, REPORT, CHATS, WHAT_IF, ONE_TURN, "tokenizer prices no_text"]
        }
        CommandName::Find => &[EVERYWHERE, REPORT, CHATS, WHAT_IF, ONE_TURN, "prices no_text"],
        CommandName::Overview | CommandName::Usage => &[EVERYWHERE, REPORT, CHATS, "prices"],
        CommandName::Replay => &[EVERYWHERE, REPORT, CHATS, WHAT_IF, "model prices"],
        CommandName::Plan => {
            &[EVERYWHERE, REPORT, CHATS, "rules budget max_messages without model prices"]
        }
        CommandName::Sessions => &[EVERYWHERE, REPORT, CHATS],
        CommandName::Verify => &[EVERYWHERE, REPORT, CHATS, WHAT_IF, "window"],
        CommandName::Scope => &[EVERYWHERE, REPORT, "rules tokenizer no_text"],
        CommandName::Check => &[EVERYWHERE, REPORT, "rules scene tokenizer"],
        CommandName::Export => &[EVERYWHERE, CHATS, "dir captures db from prices redact"],
        CommandName::Tap => &[EVERYWHERE, "dir captures db prices redact"],
        CommandName::Completions | CommandName::Man => &["help lang"],
    };
    groups.iter().flat_map(|names| names.split(' ')).collect()
}

/// Those of its help that do nothing in the way that a command was called.
fn idle_in(command: &Command, args: &Args) -> Vec<&'static str> {
    let mut idle = match command {
        Command::Why { period, .. } if period.is_given() => {
            vec!["window", "draft", "draft_file", "no_text"]
        }
        Command::Find { turn: None, .. } if args.target.is_none() => {
            vec!["source", "window", "draft", "draft_file", "prices"]
        }
        Command::Plan(flags) if flags.baseline.is_some() => vec!["session", "without"],
        _ => Vec::new(),
    };
    let prints_json = match command {
        Command::Show { format, .. } => *format == ShowFormat::Json,
        Command::Why { format, .. } => *format == WhyFormat::Json,
        Command::Overview { format, .. } => *format == ReportFormat::Json,
        Command::Plan(flags) => flags.format == ReportFormat::Json,
        Command::Scope(flags) => flags.format == ReportFormat::Json,
        Command::Check(flags) => flags.format == CheckFormat::Json,
        _ => false,
    };
    if !prints_json && !args.output.json {
        idle.extend(["limit", "no_text"]);
    }
    idle
}

pub fn hide(command: clap::Command) -> clap::Command {
    let affecting = command.get_name().parse().map(flags_of).unwrap_or_default();
    command.mut_args(|arg| {
        let is_idle = arg.is_global_set() && !affecting.contains(&arg.get_id().as_str());
        if is_idle { arg.hide(true) } else { arg }
    })
}

/// The arguments as if the idle flags had not been given, and their names.
pub fn without_idle_flags(mut matches: ArgMatches) -> Result<(Args, Vec<String>), clap::Error> {
    let args = Args::from_arg_matches(&matches)?;
    let Some(command) = &args.command else { return Ok((args, Vec::new())) };
    let affecting = flags_of(command.into());
    let idle = idle_in(command, &args);
    let mut names = Vec::new();
    for flag in Args::command().get_arguments().filter(|flag| flag.is_global_set()) {
        let id = flag.get_id().as_str();
        let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
        if is_given && (!affecting.contains(&id) || idle.contains(&id)) {
            // A switch must keep a value.
            if flag.get_action().takes_values() {
                _ = matches.try_clear_id(id);
            }
            names.push(format!("--{}", flag.get_long().unwrap_or(id)));
        }
    }
    let mut args = Args::from_arg_matches(&matches)?;
    // It is the one switch that is read where it is idle, since all JSON is printed in one place.
    args.output.no_text &= !names.iter().any(|name| name == "--no-text");
    Ok((args, names))
}
