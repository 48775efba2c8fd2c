//! The commands that read a session.

use super::args::ShowFormat;
use super::context::Context;
use crate::analysis::annotate::mark_lints;
use crate::analysis::audit::Audit;
use crate::analysis::lint::lint;
use crate::analysis::timeline::MOST_CALLS;
use crate::analysis::{Inspection, Inspector, Tokenizer};
use crate::model::Diagnostic;
use crate::open::{find_call, session_entries};
use crate::output::conceal::conceal_blocks;
use crate::output::doc::{Doc, Line, Span, Tone};
use crate::output::transcript::{self, Item};
use crate::output::views::{self, summary};
use crate::output::wrap::visible;
use crate::output::{highlight, html, json, wire};
use crate::project::{CallRef, Projector, Request, SourceChoice};
use crate::say::tr;
use anyhow::{Result, bail};
use std::collections::HashSet;
use std::io::{IsTerminal, Write};

pub fn sessions(context: &mut Context) -> Result<()> {
    context.require_project()?;
    context.loader.reload_recordings();
    context.loader.reload_sessions();
    let mut entries = session_entries(&mut context.loader);
    let snapshot = context.loader.snapshot();
    context.report(snapshot.diagnostics());
    if let Some(filter) = &context.args.choice.session {
        entries.retain(|entry| entry.matches(filter));
    }
    context.print(
        || json::sessions(&entries),
        |columns| views::sessions::sessions(&entries, &snapshot.local_zone, columns),
    )
}

fn inspect(context: &mut Context, turn: Option<String>) -> Result<(Inspector, Inspection)> {
    let (mut inspector, at) = context.open(turn)?;
    let mut inspection = inspector.inspect(at);
    // A recording has been through one provider's bridge, so another's needs the projection.
    let is_stored =
        inspector.conversation().turns.get(at.turn).is_some_and(|turn| turn.is_stored());
    if inspector.source == SourceChoice::Auto
        && is_stored
        && inspector.settings.format.is_some()
        && inspection.request.is_for_another_provider()
    {
        inspector.source = SourceChoice::Projected;
        inspection = inspector.inspect(at);
    }
    context.report(&inspection.request.notices);
    if inspection.request.is_recorded() && inspector.is_what_if(at.turn) {
        context.report([&Diagnostic::warning(tr!(
            "what-if flags do not change a recording",
            "假设选项不会改变实录"
        ))]);
    }
    Ok((inspector, inspection))
}

pub fn show(
    context: &mut Context,
    turn: Option<String>,
    format: ShowFormat,
    annotated: bool,
    boundaries: bool,
) -> Result<()> {
    let (inspector, inspection) = inspect(context, turn)?;
    let request = &inspection.request;
    if boundaries && inspector.tokenizer.is_estimate() {
        bail!(tr!(
            "Zhin's estimate has no token boundaries; add --tokenizer o200k",
            "Zhin 的估算没有 token 边界；请加上 --tokenizer o200k"
        ));
    }
    context.args.output.json |= format == ShowFormat::Json;
    match format {
        ShowFormat::Wire => show_wire(context, &inspector, request),
        ShowFormat::Html => {
            let mut request = request.clone();
            mark_lints(
                &mut request,
                &lint(
                    inspector.projector.workspace(),
                    inspection.request.release.rules,
                    &inspector.tokenizer,
                ),
            );
            inspector.mark_first_change(&mut request);
            highlight::load();
            let mut header = summary::header(&inspector, &inspection);
            header.extend(request.notices.iter().map(views::diagnostic));
            let findings =
                views::findings::advice(&inspector.why(request.at.turn), request.at.turn);
            Ok(std::io::stdout().write_all(html::page(request, &header, &findings).as_bytes())?)
        }
        ShowFormat::Text | ShowFormat::Json => {
            if !request.is_complete() && !annotated {
                context.report([&Diagnostic::warning(request.unknown_left_out())]);
            }
            let as_json = || json::show(&inspection, &inspector.tokenizer);
            context.print(as_json, |columns| {
                request_lines(&inspector, &inspection, annotated, boundaries, columns)
            })
        }
    }
}

fn request_lines(
    inspector: &Inspector,
    inspection: &Inspection,
    annotated: bool,
    boundaries: bool,
    columns: usize,
) -> Vec<Line> {
    let mut request = inspection.request.clone();
    conceal_blocks(&mut request);
    if std::io::stdout().is_terminal() {
        highlight::load();
    }
    let header = [
        summary::header(inspector, inspection),
        vec![summary::stacked_bar(&request, columns), Line::default()],
    ]
    .concat();
    let render = |entry: transcript::Entry| {
        let mut line =
            transcript::render(&request, &entry, boundaries.then_some(&inspector.tokenizer));
        if boundaries && matches!(entry.item, Item::Text(_)) {
            let divided = line
                .spans
                .drain(..)
                .flat_map(|token| [token, Span { text: "¦".into(), tone: Tone::Dim }]);
            line.spans = divided.collect();
        }
        if !annotated {
            line.gutter.clear();
        }
        line
    };
    header
        .into_iter()
        .filter(|_| annotated)
        .chain(transcript::entries(&request, annotated).into_iter().map(render))
        .collect()
}

fn show_wire(context: &mut Context, inspector: &Inspector, request: &Request) -> Result<()> {
    let wire = wire::wire(request, inspector.projector.workspace());
    context.report(&wire.caveats);
    if let Some(refusal) = wire.refusal {
        bail!(refusal);
    }
    let mut out = std::io::stdout().lock();
    if out.is_terminal() {
        writeln!(out, "{}", visible(&wire.text))?
    } else {
        write!(out, "{}", wire.text)?
    }
    Ok(out.flush()?)
}

pub fn why(context: &mut Context, turn: Option<String>) -> Result<()> {
    let (inspector, at) = context.open(turn)?;
    let why = inspector.why(at.turn);
    context.report(&why.largest.notices);
    let ledger = inspector.ledger(why.largest.at);
    let title = || summary::identity(&inspector, &why.largest);
    context.print(
        || json::why(&why, &ledger, &inspector.tokenizer),
        |columns| {
            [
                vec![title(), summary::rules(why.largest.release)],
                views::findings::why(&inspector, &why, &ledger, columns),
            ]
            .concat()
        },
    )
}

pub fn diff(
    context: &mut Context,
    turn: Option<String>,
    against: Option<String>,
    against_call: Option<usize>,
) -> Result<()> {
    let (inspector, at) = context.open(turn)?;
    let own_turn = inspector.conversation().turns.get(at.turn).map_or("next", |turn| &turn.id);
    let other = against.as_deref().or(against_call.map(|_| own_turn));
    let before = match other.map(|turn| (turn, find_call(&inspector.projector, turn, against_call)))
    {
        None => inspector.previous_request(at),
        Some((_, Ok(other))) => Some(inspector.request(other)),
        Some((turn, Err(_))) => Some(in_another_session(context, &inspector, turn, against_call)?),
    };
    let diff = crate::analysis::diff::compare(before, inspector.request(at), &inspector.tokenizer);
    context.report(&diff.after.notices);
    context.print(
        || json::diff(&diff, &inspector.tokenizer),
        |_| with_rules(views::diff::diff(&inspector, &diff), &inspector, at),
    )
}

fn in_another_session(
    context: &mut Context,
    inspector: &Inspector,
    turn: &str,
    call: Option<usize>,
) -> Result<Request> {
    let target = crate::open::Target { session: None, turn: Some(turn.into()), call };
    let (projector, at): (_, CallRef) = crate::open::open(&mut context.loader, &target, None)?;
    Ok(Inspector { projector, ..inspector.clone() }.request(at))
}

pub fn timeline(context: &mut Context, turn: Option<String>) -> Result<()> {
    let (inspector, at) = context.open(turn)?;
    let timeline = inspector.timeline(at.turn, MOST_CALLS);
    context.print(
        || json::timeline(&timeline, &inspector),
        |columns| {
            with_rules(
                views::timeline::timeline(&inspector, &timeline, at, columns),
                &inspector,
                at,
            )
        },
    )
}

pub fn replay(context: &mut Context) -> Result<()> {
    let (inspector, at) = context.open(None)?;
    if !inspector.tokenizer.is_estimate() {
        context.report([&Diagnostic::note(tr!(
            "replay counts with Zhin's estimate, the unit of historyTokens",
            "重放按 Zhin 的估算计数，这也是 historyTokens 的单位"
        ))]);
    }
    let replay = inspector.replay();
    context.print(
        || json::replay(&replay),
        |columns| with_rules(views::replay::replay(&replay, columns), &inspector, at),
    )
}

fn with_rules(mut doc: Doc, inspector: &Inspector, at: CallRef) -> Doc {
    doc.insert(0, summary::rules(inspector.projector.release(at.turn, &inspector.settings)));
    doc
}

pub fn verify(context: &mut Context) -> Result<()> {
    context.require_project()?;
    context.loader.reload_recordings();
    context.loader.reload_sessions();
    let snapshot = context.loader.snapshot();
    context.report(snapshot.diagnostics());
    let mut sessions = (*snapshot.sessions).clone();
    let mut audit = Audit::default();
    match context.args.choice.session.clone() {
        Some(name) => {
            let chosen = crate::open::find_session(&mut context.loader, &name)?;
            sessions.retain(|info| info.key == chosen || info.handle() == chosen);
        }
        None => audit.add_other_requests(&snapshot.recorded.other_requests),
    }
    let recorded_keys: HashSet<&str> =
        snapshot.recorded.turns.iter().map(|turn| turn.session_key.as_str()).collect();
    for info in sessions.iter().filter(|info| recorded_keys.contains(info.key.as_str())) {
        context.loader.chosen = Some(info.handle().into());
        context.loader.reload_store();
        let session = context.loader.snapshot();
        context.report(
            session
                .store_diagnostics
                .iter()
                .filter(|new| !snapshot.store_diagnostics.contains(new)),
        );
        audit.add_session(&context.inspector(Projector::new(session, None), Tokenizer::default())?);
    }
    if audit.has_difference() && context.exit_code == 0 {
        context.exit_code = super::FAILED_CHECK;
    }
    context.print(|| json::verify(&audit), |_| views::verify::verify(&audit))
}
