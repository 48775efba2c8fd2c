//! `usage`, which keeps the flags, figures and exit codes of `zhin usage report`.

use super::args::UsageFlags;
use super::context::Context;
use super::style;
use crate::analysis::usage::options::{Flags, Options};
use crate::analysis::usage::report;
use crate::model::Diagnostic;
use crate::output::views;
use crate::say::{percent, tr};
use crate::source::usage::scan;
use anyhow::Result;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const BAD_FLAG_VALUE: u8 = 1;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

pub fn usage(context: &mut Context, flags: UsageFlags) -> Result<()> {
    let choice = &context.args.choice;
    let flags = Flags {
        days: flags.days,
        since: flags.since,
        until: flags.until,
        session: choice.session.clone(),
        zone: choice.tz.clone(),
    };
    let options = match Options::resolve(
        &flags,
        jiff::Timestamp::now().as_millisecond(),
        &jiff::tz::TimeZone::system(),
    ) {
        Ok(options) => options,
        Err(message) => {
            style::report(&Diagnostic::error(message));
            context.exit_code = BAD_FLAG_VALUE;
            return Ok(());
        }
    };
    let (started, is_terminal) = (Instant::now(), std::io::stderr().is_terminal());
    let last_shown = Mutex::new(started);
    let progress = |done: u64, total: u64| {
        if let Some(mut last) = is_terminal
            .then(|| last_shown.try_lock().ok())
            .flatten()
            .filter(|last| last.elapsed() > PROGRESS_INTERVAL)
        {
            *last = Instant::now();
            _ = write!(
                std::io::stderr(),
                "\r{}",
                tr!(
                    "reading traces: {share}",
                    "正在读取轨迹：{share}",
                    share = percent(done as usize, total as usize)
                )
            );
        }
    };
    let mut scan = scan(&context.loader.locations.trace_folder(), options.period, &progress);
    context.loader.reload_captures();
    if context.loader.has_captures() {
        context.loader.reload_traces();
        context.loader.reload_sessions();
        scan.add_captured(&context.loader.recorded);
    }
    scan.diagnostics.extend(context.loader.capture_diagnostics());
    if is_terminal && started.elapsed() > PROGRESS_INTERVAL {
        _ = write!(std::io::stderr(), "\r\x1b[K");
    }
    let report = report(&scan, &options);
    context.report(&scan.diagnostics);
    if context.args.output.json {
        context.report(&report.notes.iter().cloned().map(Diagnostic::note).collect::<Vec<_>>());
    }
    let value = serde_json::to_value(&report)?;
    context.print(
        || value,
        |columns| {
            views::usage::overview(&report, columns)
                .into_iter()
                .chain(report.days.iter().flat_map(move |day| views::usage::day(day, columns)))
        },
    )
}
