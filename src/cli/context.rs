//! What every command starts from: the flags, the bot and the console.

use super::args::Args;
use super::choices;
use super::console::{Console, FAILED_CHECK};
use super::meter::Meter;
use crate::bot::{Bot, Loader, Locations};
use crate::measure::{Cache, Scenario, Work, load_tokenizer};
use crate::model::{Cancel, Diagnostic, PriceFile};
use crate::rebuild::TurnName;
use crate::reports;
use crate::reports::subject::Subject;
use crate::reports::{Question, Report};
use crate::text::Text;
use anyhow::Result;
use std::sync::Arc;

pub struct Context<'a> {
    pub args: Args,
    pub loader: Loader,
    pub scenario: Scenario,
    pub console: &'a mut Console,
}

impl<'a> Context<'a> {
    pub fn new(args: Args, console: &'a mut Console) -> Result<Self> {
        let export = super::export::open(&args)?.map(Arc::new);
        console.report(&export.as_deref().map(super::export::description));
        let price_file = match &export {
            Some(export) if args.place.prices.is_none() => export.price_file.clone(),
            _ => price_file(&args, console)?.map(Arc::new),
        };
        let loader =
            Loader::new(Locations { price_file, export, ..choices::locations(&args.place)? });
        console.presenter.set_secrets(&loader.workspace().secrets);
        Ok(Self { scenario: choices::scenario(&args)?, args, loader, console })
    }

    pub fn require_project(&self) -> Result<(), Text> {
        let workspace = self.loader.workspace();
        if workspace.is_empty() && !self.loader.has_other_input() && !choices::has_draft(&self.args)
        {
            return Err(workspace.nothing_here());
        }
        Ok(())
    }

    /// With every recording and the list of sessions.
    pub fn read_all(&mut self) -> Result<Bot, Text> {
        self.require_project()?;
        self.loader.reload_recordings();
        self.loader.reload_store();
        Ok(self.bot())
    }

    /// All that has been read so far. It may show that a value is a model's id, and no secret.
    pub fn bot(&mut self) -> Bot {
        let bot = self.loader.bot();
        self.console.presenter.set_secrets(&bot.workspace.secrets);
        bot
    }

    /// The table of prices is unpacked while the bot is read.
    pub fn load_prices_early(&self) {
        std::thread::spawn(crate::measure::prices::load_table);
    }

    /// The same, with its faults told.
    pub fn whole_bot(&mut self) -> Result<Bot, Text> {
        let bot = self.read_all()?;
        self.console.report(&bot.diagnostics());
        Ok(bot)
    }

    /// The call that the flags name.
    pub fn open(&mut self, turn: Option<TurnName>) -> Result<(Bot, Subject)> {
        let target = choices::target(&self.args, turn)?;
        let bot = self.read_all()?;
        let subject =
            Subject { attempt: self.args.choice.attempt, ..Subject::open(&bot, &target)? };
        self.console.report(subject.rebuilder.snapshot.diagnostics());
        self.console.report(&subject.misread(&self.scenario));
        subject.check(&self.scenario)?;
        Ok((bot, subject))
    }

    pub fn load_tokenizer(&mut self) -> Result<(), Text> {
        if let Some(name) = &self.args.output.tokenizer {
            self.scenario.tokenizer = Arc::new(load_tokenizer(name)?);
        }
        Ok(())
    }

    pub fn answer<Q: Question>(&self, bot: &Bot, question: Q) -> Result<Q::Answer> {
        self.with_work(bot, |work| reports::ask(&question, work))
    }

    pub fn with_work<T>(&self, bot: &Bot, task: impl FnOnce(&Work) -> T) -> T {
        let meter = Meter::new(self.console.presenter.clone());
        let work = Work {
            bot,
            scenario: &self.scenario,
            cache: &Cache::default(),
            cancel: &Cancel::default(),
            progress: &meter.progress(),
        };
        let answer = task(&work);
        meter.clear();
        answer
    }

    /// Also tells the user what came up on the way.
    pub fn ask<Q: Question>(&mut self, bot: &Bot, question: Q) -> Result<Q::Answer> {
        let answer = self.answer(bot, question)?;
        self.console.report(&answer.notices());
        if answer.has_failed() {
            self.console.exit_with(FAILED_CHECK);
        }
        Ok(answer)
    }

    /// Prints the answer to a question about the whole bot.
    pub fn about_bot(&mut self, question: impl Question) -> Result<()> {
        let bot = self.whole_bot()?;
        let answer = self.ask(&bot, question)?;
        self.console.print(&answer)
    }

    /// Prints the answer to a question about one call.
    pub fn about_call<Q: Question>(
        &mut self,
        turn: Option<TurnName>,
        question: impl FnOnce(Subject) -> Q,
    ) -> Result<()> {
        let (bot, subject) = self.open(turn)?;
        self.console.report(bot.absence());
        let answer = self.ask(&bot, question(subject))?;
        self.console.print(&answer)
    }
}

/// A bad file that was named is refused; the default one must not stop the commands that need no price.
fn price_file(args: &Args, console: &mut Console) -> Result<Option<PriceFile>, Text> {
    if let Some(path) = &args.place.prices {
        return crate::source::prices::read(path).map(Some);
    }
    let Some(path) = crate::source::prices::default_path().filter(|path| path.exists()) else {
        return Ok(None);
    };
    let read = crate::source::prices::read(&path);
    if let Err(cause) = &read {
        console.report([&Diagnostic::error(cause.clone())]);
    }
    Ok(read.ok())
}
