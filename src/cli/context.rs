//! What every command starts from: the flags, the bot and the console.

use super::args::Args;
use super::choices;
use super::console::Console;
use crate::analysis::Tokenizer;
use crate::bot::{Bot, Loader};
use crate::model::Cancel;
use crate::query::{self, Failure, Query, Report, load_tokenizer};
use crate::say::Text;
use std::sync::Arc;

pub struct Context<'a> {
    pub args: Args,
    pub loader: Loader,
    pub console: &'a mut Console,
}

impl<'a> Context<'a> {
    pub fn new(args: Args, console: &'a mut Console) -> Result<Self, Failure> {
        let loader = Loader::new(choices::locations(&args.place)?);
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
        Ok(self.loader.bot())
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
