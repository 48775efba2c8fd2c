//! `usage`, which keeps the flags, figures and exit codes of `zhin usage report`.

use super::args::UsageFlags;
use super::console::tell;
use super::context::Context;
use crate::analysis::usage::options::{Flags, Options};
use crate::model::{Cancel, Diagnostic};
use crate::query::{self, Failure, Progress, Query, Report, UsageQuery};
use crate::render::Presenter;
use crate::say::{percent, tr};
use jiff::tz::TimeZone;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const BAD_FLAG_VALUE: u8 = 1;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub fn usage(
    context: &mut Context,
    UsageFlags { days, since, until, .. }: UsageFlags,
) -> Result<(), Failure> {
    let choice = &context.args.choice;
    let flags =
        Flags { days, since, until, session: choice.session.clone(), zone: choice.tz.clone() };
    let console = &mut *context.console;
    let options = match Options::resolve(
        &flags,
        jiff::Timestamp::now().as_millisecond(),
        &TimeZone::system(),
    ) {
        Ok(options) => options,
        Err(message) => {
            tell(&Diagnostic::error(message), &console.presenter);
            console.exit_with(BAD_FLAG_VALUE);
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
    let started = Instant::now();
    let query = UsageQuery { options, progress: progress_line(console.presenter.clone()) };
    let report = query::run(&context.loader.bot(), &Query::Usage(query), &Cancel::default())?;
    if std::io::stderr().is_terminal() && started.elapsed() > PROGRESS_INTERVAL {
        _ = write!(std::io::stderr(), "\r\x1b[K");
    }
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

fn progress_line(presenter: Presenter) -> Progress {
    let is_terminal = std::io::stderr().is_terminal();
    let last_shown = Mutex::new(Instant::now());
    Box::new(move |done, total| {
        if is_terminal
            && let Ok(mut last) = last_shown.try_lock()
            && last.elapsed() > PROGRESS_INTERVAL
        {
            *last = Instant::now();
            let words = tr!(
                "reading traces: {share}",
                "正在读取轨迹：{share}",
                share = percent(done as usize, total as usize)
            );
            _ = write!(std::io::stderr(), "\r{}", presenter.say(&words));
        }
    })
}
