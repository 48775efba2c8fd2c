//! `usage`, which keeps the flags, figures and exit codes of `zhin usage report`.

use super::PeriodFlags;
use super::args::UsageFlags;
use super::context::Context;
use crate::model::Diagnostic;
use crate::reports::usage::{Flags, Options, Usage};
use anyhow::Result;

const BAD_FLAG_VALUE: u8 = 1;

pub fn usage(context: &mut Context, flags: UsageFlags, zone: Option<String>) -> Result<()> {
    let PeriodFlags { days, since, until } = flags.period;

    let flags = Flags { days, since, until, session: context.args.choice.session.clone(), zone };
    let (local_zone, now) = context.loader.clock();
    let console = &mut *context.console;
    let options = match Options::resolve(&flags, now, &local_zone) {
        Ok(options) => options,
        Err(message) => {
            console.fail(message, BAD_FLAG_VALUE);
            return Ok(());
        }
    };
    context.loader.reload_captures();
    // A capture counts only if no trace has its turn, and the store tells which turn that is.
    // A session's names come from the same two.
    if context.loader.has_captures() || options.session().is_some() {
        context.loader.reload_recordings();
        context.loader.reload_store();
    }
    let wants_json = context.console.wants_json();
    let bot = context.bot();
    let answer = context.ask(&bot, Usage { options, is_priced: !wants_json })?;
    // Zhin's JSON has no place for them.
    for note in answer.report.notes.iter().filter(|_| wants_json) {
        context.console.report([&Diagnostic::note(note.clone())]);
    }
    context.console.print(&answer)
}
