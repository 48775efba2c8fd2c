//! The commands that read one session.

use super::args::ShowFormat;
use super::choices;
use super::console::Console;
use super::context::Context;
use crate::analysis::Inspector;
use crate::analysis::lint::misread;
use crate::bot::Bot;
use crate::cli::args::ReportFormat;
use crate::model::{Diagnostic, Workspace};
use crate::query::{self, Against, Failure, Query, Report, RequestReport, Subject};
use crate::rebuild::{CallRef, Projector, Request, TurnName};
use crate::render::escape::visible;
use crate::render::highlight::Highlighter;
use crate::render::views::request::Look;
use crate::render::{html, markdown, views, wire};
use crate::text::tr;

use std::io::{IsTerminal, Write};

pub fn open(context: &mut Context, turn: Option<TurnName>) -> Result<(Bot, Subject), Failure> {
    let target = choices::target(&context.args, turn)?;
    let bot = context.whole_bot()?;
    let (projector, at) = query::open(&bot, &target)?;
    inspect(context, bot, projector, at)
}

fn inspect(
    context: &mut Context,
    bot: Bot,
    projector: Projector,
    at: CallRef,
) -> Result<(Bot, Subject), Failure> {
    let inspector =
        Inspector::new(projector, context.tokenizer()?, choices::what_if(&context.args)?);
    context.console.report(inspector.projector.snapshot.diagnostics());
    context.console.report(&misread(&bot.workspace, inspector.release(at.turn).rules));
    Ok((bot, choices::subject(&context.args, inspector, at)?))
}

pub fn print(
    context: &mut Context,
    turn: Option<TurnName>,
    query: impl FnOnce(Subject) -> Query,
) -> Result<(), Failure> {
    let (bot, subject) = open(context, turn)?;
    context.console.report(bot.absence());
    let report = context.ask(&bot, &query(subject))?;
    context.console.print(&report)
}

pub fn why(
    context: &mut Context,
    turn: Option<TurnName>,
    format: ReportFormat,
) -> Result<(), Failure> {
    context.load_prices_early();
    let (bot, subject) = open(context, turn)?;
    let report = context.ask(&bot, &Query::Why(subject))?;
    let console = &mut *context.console;
    if let (Report::Why(subject, why, _), ReportFormat::Markdown) = (&report, format) {
        return Ok(std::io::stdout()
            .write_all(markdown::why(&subject.inspector, why, &console.presenter).as_bytes())?);
    }
    console.flags.json |= format == ReportFormat::Json;
    console.print(&report)
}

pub fn diff(
    context: &mut Context,
    turn: Option<TurnName>,
    other_turn: Option<String>,
    other_call: Option<usize>,
) -> Result<(), Failure> {
    let against = match (other_turn, other_call) {
        (None, None) => Against::CallBefore,
        (turn, call) => Against::Named { turn: turn.as_deref().map(Into::into), call },
    };
    print(context, turn, |subject| Query::Diff(subject, against))
}

pub fn show(
    context: &mut Context,
    turn: Option<TurnName>,
    format: ShowFormat,
    look: Look,
) -> Result<(), Failure> {
    let (bot, subject) = open(context, turn)?;
    if look.token_boundaries && subject.inspector.tokenizer.is_estimate() {
        return Err(tr!(
            "Zhin's estimate has no token boundaries; add --tokenizer o200k",
            "Zhin 的估算没有 token 边界；请加上 --tokenizer o200k"
        )
        .into());
    }
    if format == ShowFormat::Html {
        return show_html(context, &bot, subject);
    }
    let report = context.ask(&bot, &Query::Request(subject))?;
    let console = &mut *context.console;
    let Report::Request(shown) = &report else { return console.print(&report) };
    let request = &shown.inspection.request;
    if format == ShowFormat::Wire {
        return show_wire(console, request, &bot.workspace);
    }
    if look.only_sent_text && !request.is_complete() {
        console.report([&Diagnostic::warning(request.unknown_left_out())]);
    }
    console.flags.json |= format == ShowFormat::Json;
    if console.wants_json() {
        return console.print(&report);
    }
    if std::io::stdout().is_terminal() {
        console.presenter.highlighter = Some(Highlighter::load());
    } else if look.only_sent_text && !look.token_boundaries {
        return pipe_sent_text(console, shown);
    }
    console.print_lines(|sheet| views::request::request(shown, look, sheet))
}

fn pipe_sent_text(console: &mut Console, report: &RequestReport) -> Result<(), Failure> {
    let text = views::request::sent_text(report, &console.presenter);
    let harmless = crate::render::escape::harmless(&text);
    if harmless != text {
        console.report([&Diagnostic::warning(tr!(
            "characters that a terminal would obey are spelt out; --json has them as they are",
            "会被终端执行的字符已改为可见形式；--json 中保留原样"
        ))]);
    }
    Ok(std::io::stdout().write_all(harmless.as_bytes())?)
}

fn show_html(context: &mut Context, bot: &Bot, subject: Subject) -> Result<(), Failure> {
    let report = context.ask(bot, &Query::Page(subject))?;
    let Report::Page(request, why) = &report else { return context.console.print(&report) };
    let presenter = &mut context.console.presenter;
    presenter.highlighter = Some(Highlighter::load());
    Ok(std::io::stdout().write_all(html::page(request, why, presenter).as_bytes())?)
}

fn show_wire(
    console: &mut Console,
    request: &Request,
    workspace: &Workspace,
) -> Result<(), Failure> {
    let wire = wire::wire(request, workspace, &console.presenter);
    console.report(&wire.caveats);
    if let Some(refusal) = wire.refusal {
        return Err(refusal.into());
    }
    let mut out = std::io::stdout().lock();
    if out.is_terminal() {
        writeln!(out, "{}", visible(&wire.text))?;
    } else {
        write!(out, "{}", wire.text)?;
    }
    Ok(out.flush()?)
}
