//! Finding the session and the call that a user names.

use super::Diagnostic;
use crate::analysis::Inspector;
use crate::analysis::lint::misread;
use crate::bot::Bot;
use crate::measure::{Scenario, SourceChoice};
use crate::model::{SessionEntry, StoredTurn};
use crate::rebuild::{CallRef, Conversation, Rebuilder, TurnName, WindowStart, by_prefix};
use crate::text::{Text, tr};
use std::collections::HashSet;

const MOST_NAMED: usize = 6;

/// A call as a user names it. The default is the first call of the latest session's last turn.
#[derive(Clone, Default)]
pub struct Target {
    pub session: Option<String>,
    pub turn: TurnName,
    pub call: Option<usize>,
}

/// The call that a question is about.
#[derive(Clone)]
pub struct Subject {
    pub rebuilder: Rebuilder,
    pub at: CallRef,
    /// By default the last.
    pub attempt: Option<usize>,
}

impl Subject {
    pub fn new(rebuilder: Rebuilder, at: CallRef) -> Self {
        Self { rebuilder, at, attempt: None }
    }

    pub fn open(bot: &Bot, target: &Target) -> Result<Self, Text> {
        let name = session_of(bot, target)?;
        let rebuilder = Rebuilder::new(bot.snapshot(&bot.session(name.as_deref())));
        let at = find_call(&rebuilder.conversation, &target.turn, target.call)?;
        Ok(Self::new(rebuilder, at))
    }

    pub fn under(&self, scenario: &Scenario) -> Inspector {
        let attempt = self.attempt.map(|attempt| (self.at, attempt));
        Inspector { attempt, ..scenario.inspector(&self.rebuilder) }
    }

    /// What Zhin misreads in the workspace, under the release of this call.
    pub fn misread(&self, scenario: &Scenario) -> Vec<Diagnostic> {
        misread(
            self.rebuilder.workspace(),
            self.rebuilder.release(self.at.turn, &scenario.what_if).rules,
        )
    }

    /// Refuses what the call does not have.
    pub fn check(&self, scenario: &Scenario) -> Result<(), Text> {
        let conversation = &self.rebuilder.conversation;
        let attempts = conversation.attempts(self.at).len();
        if let Some(attempt) = self.attempt.filter(|attempt| !(1..=attempts).contains(attempt)) {
            return Err(tr!(
                "there is no attempt {attempt}: this call has {attempts} on record",
                "没有第 {attempt} 次尝试：这次调用共有 {attempts} 次实录",
                attempt = attempt,
                attempts = attempts
            ));
        }
        if let Some(WindowStart::Row(id)) = scenario.what_if.window
            && conversation.rows.message_with_id(id).is_none()
        {
            return Err(tr!(
                "--window: this session has no readable row {id}",
                "--window：该会话没有可读的记录 #{id}",
                id = id
            ));
        }
        let inspector = self.under(scenario);
        if scenario.source == SourceChoice::Recorded && inspector.recorded(self.at).is_none() {
            let reason = inspector.why_unrecorded(self.at);
            return Err(tr!(
                "--source recorded: {reason}",
                "--source recorded：{reason}",
                reason = reason
            ));
        }
        Ok(())
    }
}

pub fn find_call(
    conversation: &Conversation,
    turn: &TurnName,
    call: Option<usize>,
) -> Result<CallRef, Text> {
    let at = CallRef { turn: conversation.find_turn(turn)?, call: call.unwrap_or(1) };
    if conversation.has_call(at) {
        return Ok(at);
    }
    Err(tr!(
        "there is no call {call}: this turn has {calls}",
        "没有第 {call} 次调用：本轮共 {calls} 次",
        call = at.call,
        calls = conversation.calls_of(at.turn).count()
    ))
}

/// The id or key of the target's session; `None` is the latest.
pub fn session_of(bot: &Bot, target: &Target) -> Result<Option<String>, Text> {
    // What was not found may well be in a store that could not be read.
    let with_store_failure = |error: Text| match bot.store_failure().or(bot.absence().cloned()) {
        Some(failure) => Text::join([error, failure.message], "; "),
        None => error,
    };
    let mut session = None;
    if let Some(name) = &target.session {
        session = Some(find_session(bot, name).map_err(with_store_failure)?);
    }
    if let TurnName::Id(prefix) = &target.turn {
        session =
            Some(session_of_turn(bot, prefix, session.as_deref()).map_err(with_store_failure)?);
    }
    Ok(session)
}

/// A session id or key; else the key of the one session that `name` fits best.
pub fn find_session(bot: &Bot, name: &str) -> Result<String, Text> {
    if bot.choose(Some(name)).is_some() {
        return Ok(name.into());
    }
    let mut entries = best_fits(bot.entries().0, name);
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert(entry.info.key.clone()));
    match &entries[..] {
        [only] => Ok(only.info.key.clone()),
        [] => Err(no_session(name)),
        _ => {
            let mut names: Vec<Text> =
                entries.iter().take(MOST_NAMED).map(|entry| entry.name.clone()).collect();
            if entries.len() > MOST_NAMED {
                names.push(tr!("and {n} more", "以及另外 {n} 个", n = entries.len() - MOST_NAMED));
            }
            Err(tr!(
                "\"{name}\" matches {n} sessions: {names}",
                "“{name}”匹配 {n} 个会话：{names}",
                name = name,
                n = entries.len(),
                names = Text::join(names, "; ")
            ))
        }
    }
}

pub(super) fn best_fits(mut entries: Vec<SessionEntry>, name: &str) -> Vec<SessionEntry> {
    let best = entries.iter().filter_map(|entry| entry.fit(name)).max();
    entries.retain(|entry| best.is_some() && entry.fit(name) == best);
    entries
}

/// The handle of the epoch that holds a turn, among those of `within` if that is given.
fn session_of_turn(bot: &Bot, prefix: &str, within: Option<&str>) -> Result<String, Text> {
    let mut sessions = bot.sessions.to_vec();
    sessions.retain(|info| {
        within.is_none_or(|name| info.key == name || info.id.as_deref() == Some(name))
    });
    let mut found = Vec::new();
    for record in bot.recorded.turns.iter().filter(|record| record.id.starts_with(prefix)) {
        if let Some(epoch) = record.epoch(&sessions) {
            found.push(StoredTurn { id: record.id.clone(), session_id: epoch.handle().into() });
        }
    }
    // Searching the rows reads them all, and only a turn without a recording needs it.
    if found.is_empty() {
        found = bot.find_turns(prefix)?;
        found.retain(|turn| sessions.iter().any(|info| info.handle() == turn.session_id));
    }
    let index = by_prefix(found.iter().map(|turn| turn.id.as_str()), prefix)?;
    Ok(found.swap_remove(index).session_id)
}

fn no_session(name: &str) -> Text {
    tr!(
        "no session matches \"{name}\"; `zhin-inspect sessions` lists them",
        "没有与“{name}”匹配的会话；`zhin-inspect sessions` 可列出所有会话",
        name = name
    )
}

/// The keys of the sessions that part of a key, a name or a scene fits best; `None` is all.
pub fn keys_of(bot: &Bot, filter: Option<&str>) -> Result<Option<HashSet<String>>, Text> {
    filter.map(|filter| keys_among(bot.entries().0, filter)).transpose()
}

/// The same among all chats that were billed from `since` on, with or without a session.
pub fn billed_keys_of(
    bot: &Bot,
    filter: Option<&str>,
    since: i64,
) -> Result<Option<HashSet<String>>, Text> {
    filter.map(|filter| keys_among(bot.billed_entries(since), filter)).transpose()
}

fn keys_among(entries: Vec<SessionEntry>, filter: &str) -> Result<HashSet<String>, Text> {
    let fitting = best_fits(entries, filter);
    if fitting.is_empty() {
        return Err(no_session(filter));
    }
    Ok(fitting.into_iter().map(|entry| entry.info.key).collect())
}
