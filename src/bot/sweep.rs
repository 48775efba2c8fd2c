//! Going over many sessions at once, on every core.

use super::{Bot, Session};
use crate::model::{
    Cancel, Cancelled, Diagnostic, SessionInfo, Snapshot, StoredSession, short_key,
};
use crate::text::tr;
use rayon::prelude::*;
use std::collections::HashSet;
use std::sync::Arc;

/// Hears of the work done and the work in all.
pub type Progress = Box<dyn Fn(u64, u64) + Send + Sync>;

pub struct Sweep<'a> {
    /// A session with no row and no recording from then on is left out.
    pub since: i64,
    /// `None` is every session.
    pub keys: Option<&'a HashSet<String>>,

    pub cancel: &'a Cancel,
}

impl Sweep<'_> {
    pub fn wants(&self, key: &str) -> bool {
        self.keys.is_none_or(|keys| keys.contains(key))
    }

    /// Each session's result, newest first, and a word on each whose rows could not be read.
    pub fn run<T: Send>(
        &self,
        bot: &Bot,
        work: impl Fn(Snapshot) -> Result<T, Cancelled> + Sync,
    ) -> Result<(Vec<T>, Vec<Diagnostic>), Cancelled> {
        let sessions = self.sessions(bot);

        let work_on = |(info, rows): (&SessionInfo, Option<StoredSession>)| {
            self.cancel.check()?;
            let session = rows.map_or_else(
                || bot.read_session(info),
                |rows| Session { rows: Arc::new(rows), failure: None },
            );
            let result = work(bot.snapshot(&session))?;

            let named = |failure: Diagnostic| {
                Diagnostic::error(tr!(
                    "the rows of {key} are left out: {cause}",
                    "未计入 {key} 的记录：{cause}",
                    key = short_key(&info.key),
                    cause = failure.message
                ))
            };
            Ok((result, session.failure.map(named)))
        };
        let outcomes: Vec<(T, Option<Diagnostic>)> =
            sessions.into_par_iter().with_max_len(1).map(work_on).collect::<Result<_, _>>()?;
        let (results, failures): (Vec<T>, Vec<Option<Diagnostic>>) = outcomes.into_iter().unzip();
        Ok((results, failures.into_iter().flatten().collect()))
    }

    /// If the store cannot be read at once, each session is left to be read by itself.
    fn sessions<'b>(&self, bot: &'b Bot) -> Vec<(&'b SessionInfo, Option<StoredSession>)> {
        let wanted = bot.sessions.iter().filter(|info| self.wants(&info.key));
        let is_read_at_once = bot.stored.is_readable() && self.keys.is_none();
        let Some(Ok(mut stored)) = is_read_at_once.then(|| bot.records.sessions_since(self.since))
        else {
            return wanted.map(|info| (info, None)).collect();
        };
        let mut sessions = Vec::new();
        for info in wanted {
            if let Some(rows) = stored.remove(info.handle()) {
                sessions.push((info, Some(rows)));
            } else if bot.recorded.of_session(&info.key).any(|turn| turn.started_at >= self.since) {
                sessions.push((info, None));
            }
        }
        sessions
    }
}
