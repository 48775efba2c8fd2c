//! What every command starts from: the flags, the bot and the console.

use super::args::Args;
use super::choices;
use super::console::Console;
use crate::analysis::Tokenizer;
use crate::bot::{Bot, Loader, Locations};
use crate::model::{Cancel, Diagnostic, PriceFile};
use crate::query::{self, Failure, Query, Report, load_tokenizer};
use crate::text::Text;
use std::sync::Arc;

pub struct Context<'a> {
    pub args: Args,
    pub loader: Loader,
    pub console: &'a mut Console,
}

impl<'a> Context<'a> {
    pub fn new(args: Args, console: &'a mut Console) -> Result<Self, Failure> {
        let price_file = price_file(&args, console)?.map(Arc::new);
        let loader = Loader::new(Locations { price_file, ..choices::locations(&args.place)? });
        console.presenter.set_secrets(&loader.workspace().secrets);
        Ok(Self { args, loader, console })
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
    pub fn whole_bot(&mut self) -> Result<Bot, Text> {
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
        std::thread::spawn(crate::analysis::prices::load_table);
    }

    pub fn tokenizer(&self) -> Result<Arc<Tokenizer>, Text> {
        let tokenizer = self.args.output.tokenizer.as_deref().map(load_tokenizer).transpose()?;
        Ok(Arc::new(tokenizer.unwrap_or_default()))
    }

    /// Also tells the user what came up on the way.
    pub fn ask(&mut self, bot: &Bot, query: &Query) -> Result<Report, Failure> {
        let report = query::run(bot, query, &Cancel::default())?;
        self.console.report(&report.notices());
        Ok(report)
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
