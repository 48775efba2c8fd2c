//! `usage`, which keeps the flags, figures and exit codes of `zhin usage report`.

use super::args::UsageFlags;
use super::context::Context;
use crate::analysis::usage::options::Options;
use crate::cli::meter::Meter;
use crate::model::{Cancel, Diagnostic};
use crate::query::{self, Failure, Query, Report, UsageQuery};
use jiff::tz::TimeZone;

const BAD_FLAG_VALUE: u8 = 1;

pub fn usage(context: &mut Context, flags: UsageFlags) -> Result<(), Failure> {
    let flags = super::period::flags(flags.period, &context.args);
    let console = &mut *context.console;
    let options = match Options::resolve(
        &flags,
        jiff::Timestamp::now().as_millisecond(),
        &TimeZone::system(),
    ) {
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
    let meter = Meter::new(console.presenter.clone());
    let query =
        UsageQuery { options, progress: meter.progress(), is_priced: !console.wants_json() };
    let bot = context.loader.bot();
    console.presenter.set_secrets(&bot.workspace.secrets);
    let report = query::run(&bot, &Query::Usage(query), &Cancel::default())?;
    meter.clear();
    console.report(&report.notices());
    // Zhin's JSON has no place for them.
    if let Report::Usage(answer) = &report
        && console.wants_json()
    {
        for note in &answer.report.notes {
            console.report([&Diagnostic::note(note.clone())]);
        }
    }
    console.print(&report)
}
