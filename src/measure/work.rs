//! What every question is answered with.

use super::{Cache, Scenario};
use crate::analysis::Inspector;
use crate::bot::{Bot, Progress, Session};
use crate::model::{Cancel, Cancelled, Workspace};
use crate::rebuild::{CallSetup, Rebuilder, TurnRef, WhatIf};
use crate::zhin::release::Detected;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use std::sync::Arc;

/// A bot, a scenario, and the ways to report on slow work and to stop it.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub bot: &'a Bot,
    pub scenario: &'a Scenario,
    pub cache: &'a Cache,
    pub cancel: &'a Cancel,
    pub progress: &'a Progress,
}

impl Work<'_> {
    /// The scenario's files, else the bot's.
    pub fn files(&self) -> &Arc<Workspace> {
        self.scenario.files.as_ref().unwrap_or(&self.bot.workspace)
    }

    /// The one zone of every report: `--tz`, else the one that the bot's latest turn shows, else this machine's.
    pub fn zone(&self) -> TimeZone {
        if let Some(named) = &self.scenario.what_if.zone {
            return named.clone();
        }
        let latest = Rebuilder::new(self.bot.snapshot(&self.bot.session(None)));
        let at = latest.conversation.last_turn().first_call();
        CallSetup::of(&latest, at, &self.scenario.what_if.baseline()).zone
    }

    /// The release that will make the bot's next request, for a question about no session.
    pub fn next_release(&self) -> Detected {
        let bot = self.bot;
        // The store may be slow or out of reach, so it is asked last, and its failure is no error.
        let snapshot = if bot.workspace.agent_version.is_none() && bot.recorded.turns.is_empty() {
            let bot = bot.with_store_read();
            bot.snapshot(&bot.session(None))
        } else {
            bot.snapshot(&Session::default())
        };
        Rebuilder::new(snapshot).release(TurnRef::Next, &self.scenario.what_if)
    }

    /// For the part of a request that is the same in all of a scene's sessions.
    pub fn without_session(&self, release: Detected) -> Inspector {
        let what_if = WhatIf { rules: Some(release.rules), ..WhatIf::default() };
        let scenario = Scenario { what_if, ..self.scenario.clone() };
        scenario.inspector(&Rebuilder::new(self.bot.snapshot(&Session::default())))
    }

    /// Each item's result, worked out on every core.
    pub fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R, Cancelled> + Sync,
    ) -> Result<Vec<R>, Cancelled> {
        let checked = |item: &T| {
            self.cancel.check()?;
            work(item)
        };
        items.par_iter().with_max_len(1).map(checked).collect()
    }

    /// The same, telling how far it has come.
    pub fn each_with_progress<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R, Cancelled> + Sync,
    ) -> Result<Vec<R>, Cancelled> {
        let done = std::sync::atomic::AtomicU64::new(0);
        self.each(items, |item| {
            let result = work(item)?;
            let earlier = done.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            (self.progress)(earlier + 1, items.len() as u64);
            Ok(result)
        })
    }
}
