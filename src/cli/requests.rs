//! The reports on calls and turns that have more than one form of output.

use super::args::{LimitFlags, PeriodFlags, ReportFormat, ShowFormat, WhyFormat};
use super::console::Console;
use super::context::Context;
use crate::measure::PeriodChoice;
use crate::model::{Diagnostic, Workspace};
use crate::rebuild::{Request, TurnName};
use crate::render::escape::visible;
use crate::render::highlight::Highlighter;
use crate::reports::causes::Causes;
use crate::reports::diff::{Against, Compare};
use crate::reports::overview::{AlertLimits, ChatOrder, Overview};
use crate::reports::show::view::Look;
use crate::reports::show::{RequestReport, Show, html, view, wire};
use crate::reports::why::Why;
use crate::text::tr;
use anyhow::Result;
use std::io::{IsTerminal, Write};

pub fn overview(
    context: &mut Context,
    period: PeriodFlags,
    order: ChatOrder,
    format: ReportFormat,
    limits: LimitFlags,
) -> Result<()> {
    let LimitFlags { max_cost, max_rise, max_turn_calls, max_call_tokens } = limits;
    let question = Overview {
        period: period.choice().unwrap_or_default(),
        filter: context.args.choice.session.clone(),
        limits: AlertLimits { max_cost, max_rise, max_turn_calls, max_call_tokens },
        order,
    };
    context.console.flags.json |= format == ReportFormat::Json;
    let bot = context.whole_bot()?;
    let report = context.ask(&bot, question)?;
    if format == ReportFormat::Markdown {
        return context.console.print_text(&report.markdown(&context.console.presenter));
    }
    context.console.print(&report)
}

pub fn why(
    context: &mut Context,
    turn: Option<TurnName>,
    period: Option<PeriodChoice>,
    format: WhyFormat,
) -> Result<()> {
    context.console.flags.json |= format == WhyFormat::Json;
    if period.is_some() || format == WhyFormat::Patch {
        if turn.is_some() || format == WhyFormat::Markdown {
            return Err(tr!(
                "a period or a patch goes with neither a turn nor --format markdown",
                "时间段或补丁不能与轮次或 --format markdown 同时使用"
            )
            .into());
        }
        let question = Causes {
            period: period.unwrap_or_default(),
            filter: context.args.choice.session.clone(),
        };
        return if format == WhyFormat::Patch {
            patch(context, question)
        } else {
            context.about_bot(question)
        };
    }
    let (bot, subject) = context.open(turn)?;
    context.console.report(bot.absence());
    let report = context.ask(&bot, Why(subject))?;
    if format == WhyFormat::Markdown {
        return context.console.print_text(&report.markdown(&context.console.presenter));
    }
    context.console.print(&report)
}

fn patch(context: &mut Context, question: Causes) -> Result<()> {
    let bot = context.whole_bot()?;
    let patch = context.ask(&bot, question)?.patch(&context.console.presenter)?;
    context.console.report(&patch.notices);
    if std::io::stdout().is_terminal() {
        return context.console.print_text(&crate::render::escape::harmless(&patch.text));
    }
    context.console.print_text(&patch.text)
}

pub fn diff(
    context: &mut Context,
    turn: Option<TurnName>,
    other_turn: Option<String>,
    other_call: Option<usize>,
) -> Result<()> {
    let against = match (other_turn, other_call) {
        (None, None) => Against::CallBefore,
        (turn, call) => Against::Named { turn: turn.as_deref().map(Into::into), call },
    };
    context.about_call(turn, |subject| Compare { subject, against })
}

pub fn show(
    context: &mut Context,
    turn: Option<TurnName>,
    format: ShowFormat,
    look: Look,
) -> Result<()> {
    let (bot, subject) = context.open(turn)?;
    if look.token_boundaries && context.scenario.tokenizer.is_estimate() {
        return Err(tr!(
            "Zhin's estimate has no token boundaries; add --tokenizer o200k",
            "Zhin 的估算没有 token 边界；请加上 --tokenizer o200k"
        )
        .into());
    }
    let shown = &context
        .ask(&bot, Show { subject: subject.clone(), is_annotated: format == ShowFormat::Html })?;
    if format == ShowFormat::Html {
        let why = context.answer(&bot, Why(subject))?;
        context.console.presenter.highlighter = Some(Highlighter::load());
        return context.console.print_text(&html::page(shown, &why, &context.console.presenter));
    }
    let console = &mut *context.console;
    let request = shown.request();
    if format == ShowFormat::Wire {
        return show_wire(console, request, &bot.workspace);
    }
    if look.only_sent_text && !request.is_complete() {
        console.report([&Diagnostic::warning(request.unknown_left_out())]);
    }
    console.flags.json |= format == ShowFormat::Json;
    if console.wants_json() {
        return console.print(shown);
    }
    if std::io::stdout().is_terminal() {
        console.presenter.highlighter = Some(Highlighter::load());
    } else if look.only_sent_text && !look.token_boundaries {
        return pipe_sent_text(console, shown);
    }
    console.print_lines(|context| view::request(shown, look, context))
}

fn pipe_sent_text(console: &mut Console, report: &RequestReport) -> Result<()> {
    let text = view::sent_text(report, &console.presenter);
    let harmless = crate::render::escape::harmless(&text);
    if harmless != text {
        console.report([&Diagnostic::warning(tr!(
            "characters that a terminal would obey are spelt out; --json has them as they are",
            "会被终端执行的字符已改为可见形式；--json 中保留原样"
        ))]);
    }
    Ok(std::io::stdout().write_all(harmless.as_bytes())?)
}

fn show_wire(console: &mut Console, request: &Request, workspace: &Workspace) -> Result<()> {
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
