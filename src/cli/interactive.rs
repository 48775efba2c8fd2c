//! Starting the TUI, with as little read as its first frame needs.

use super::context::Context;
use super::{choices, style};
use crate::bot::Loader;
use crate::measure::{SourceChoice, check_tokenizer_name};
use crate::rebuild::{CallRef, Rebuilder, TurnName};
use crate::reports::subject::{Subject, Target, find_call};
use crate::text::Text;
use crate::tui;
use anyhow::Result;

pub fn run_tui(mut context: Context, turn: Option<TurnName>, greeting: Option<Text>) -> Result<()> {
    let args = &context.args;
    let loader = &mut context.loader;
    let target = choices::target(args, turn)?;
    let follows = target.turn == TurnName::Last;
    let needs_recording =
        args.choice.attempt.is_some() || args.choice.source == Some(SourceChoice::Recorded);
    let mut opened = None;
    if follows && target.session.is_none() && !needs_recording {
        opened = open_latest(loader, &target);
    }
    let subject = match opened {
        Some((rebuilder, at)) => Subject::new(rebuilder, at),
        None => {
            loader.reload_recordings();
            // A store that could not be read a moment ago is not waited for twice.
            if loader.bot().is_store_readable() {
                loader.reload_store();
            }
            Subject::open(&loader.bot(), &target)?
        }
    };
    let subject = Subject { attempt: args.choice.attempt, ..subject };
    subject.check(&context.scenario)?;
    let tokenizer = args.output.tokenizer.clone();
    if let Some(name) = &tokenizer {
        check_tokenizer_name(name)?;
    }
    let theme = style::theme(&args.output, true)?;
    let presenter = context.console.presenter.clone();
    let is_watching = follows && target.session.is_none();
    let exit_code = tui::run(tui::Start {
        subject,
        scenario: context.scenario,
        follows,
        tokenizer,
        greeting,
        is_watching,
        theme,
        probe: style::probe_patience(&args.output, presenter.language),
        presenter,
        loader: context.loader,
    })?;
    context.console.exit_with(exit_code);
    Ok(())
}

/// From the newest recordings alone; `None` if they are not enough.
fn open_latest(loader: &mut Loader, target: &Target) -> Option<(Rebuilder, CallRef)> {
    loader.load_newest_recordings();
    loader.reload_store();
    let session = loader.bot().session(None);
    loader.link_to(&session);
    let rebuilder = Rebuilder::new(loader.bot().snapshot(&session));
    let at = find_call(&rebuilder.conversation, &target.turn, target.call).ok()?;
    // Captures are slow to index, so a first frame goes without the older ones.
    let is_enough = loader.has_captures() || !rebuilder.conversation.attempts(at).is_empty();
    is_enough.then_some((rebuilder, at))
}
