//! The commands that go over every session.

use super::choices;
use super::console::FAILED_CHECK;
use super::context::Context;
use crate::query::{Failure, Query};

pub fn sessions(context: &mut Context) -> Result<(), Failure> {
    let zone = choices::what_if(&context.args)?.zone;
    print(context, &Query::Sessions { filter: context.args.choice.session.clone(), zone })
}

pub fn verify(context: &mut Context) -> Result<(), Failure> {
    let what_if = choices::what_if(&context.args)?;
    print(context, &Query::Verify { session: context.args.choice.session.clone(), what_if })
}

fn print(context: &mut Context, query: &Query) -> Result<(), Failure> {
    let bot = context.whole_bot()?;
    context.console.report(&bot.diagnostics());
    let report = context.ask(&bot, query)?;
    if report.has_failed(false) {
        context.console.exit_with(FAILED_CHECK);
    }
    context.console.print(&report)
}
