//! Finding the session and the call that a user names.

use crate::analysis::Inspector;
use crate::bot::Bot;
use crate::model::SessionEntry;
use crate::model::StoredTurn;
use crate::rebuild::{CallRef, Conversation, Projector, TurnName, by_prefix};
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

/// The call that a query is about. It is one of its inspector's session.
#[derive(Clone)]
pub struct Subject {
    pub inspector: Inspector,
    pub at: CallRef,
}

pub fn open(bot: &Bot, target: &Target) -> Result<(Projector, CallRef), Text> {
    let name = session_of(bot, target)?;
    let projector = Projector::new(bot.snapshot(&bot.session(name.as_deref())));
    let at = find_call(&projector.conversation, &target.turn, target.call)?;
    Ok((projector, at))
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
        [] => Err(tr!(
            "no session matches \"{name}\"; `zhin-inspect sessions` lists them",
            "没有与“{name}”匹配的会话；`zhin-inspect sessions` 可列出所有会话",
            name = name
        )),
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
