//! The commands that go over every chat: `overview`, `why` with a period, `replay --all` and `find`.

use super::args::{Args, PeriodFlags};
use super::context::Context;
use super::meter::Meter;
use super::{choices, requests};
use crate::analysis::find::Phrase;
use crate::analysis::overview::ChatOrder;
use crate::analysis::span::Span;
use crate::analysis::usage::options::Flags;
use crate::bot::Bot;
use crate::model::Cancel;
use crate::query::{self, Failure, FindQuery, PeriodQuery, Progress, Query};
use crate::rebuild::TurnName;

pub fn flags(PeriodFlags { days, since, until }: PeriodFlags, args: &Args) -> Flags {
    Flags { days, since, until, session: args.choice.session.clone(), zone: args.choice.tz.clone() }
}

fn print(
    context: &mut Context,
    bot: &Bot,
    query: impl FnOnce(Progress) -> Query,
) -> Result<(), Failure> {
    let meter = Meter::new(context.console.presenter.clone());
    let report = query::run(bot, &query(meter.progress()), &Cancel::default())?;
    meter.clear();
    context.console.report(&report.notices());
    context.console.print(&report)
}

/// Without a period, it is all time.
pub fn over(
    context: &mut Context,
    period: Option<PeriodFlags>,
    order: ChatOrder,
    query: fn(PeriodQuery) -> Query,
) -> Result<(), Failure> {
    context.load_prices_early();
    let bot = context.whole_bot()?;
    context.console.report(&bot.diagnostics());
    let span = match period {
        Some(period) => Span::resolve(flags(period, &context.args), bot.now, &bot.local_zone)?,
        None => Span::always(bot.now, bot.local_zone.clone()),
    };
    let filter = context.args.choice.session.clone();
    let what_if = choices::what_if(&context.args)?;
    let tokenizer = context.tokenizer()?;
    print(context, &bot, |progress| {
        query(PeriodQuery { span, filter, order, what_if, tokenizer, progress })
    })
}

/// With a turn, `--session` says whose turn it is, and every session is searched.
pub fn find(context: &mut Context, phrase: &str, turn: Option<TurnName>) -> Result<(), Failure> {
    let phrase = Phrase::new(phrase)?;
    let (bot, subject, filter) = if turn.is_some() {
        let (bot, subject) = requests::open(context, turn)?;
        (bot, Some(subject), None)
    } else {
        let bot = context.whole_bot()?;
        context.console.report(&bot.diagnostics());
        (bot, None, context.args.choice.session.clone())
    };
    let zone = choices::what_if(&context.args)?.zone.unwrap_or(bot.local_zone.clone());
    print(context, &bot, |progress| {
        Query::Find(Box::new(FindQuery { phrase, filter, subject, zone, progress }))
    })
}
