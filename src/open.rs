//! Opening the session, the call and the tokenizer that a user names, for the commands and the TUI alike.

use crate::analysis::Tokenizer;
use crate::bot::Loader;
use crate::bot::naming::{by_prefix, list_sessions};
use crate::model::{SessionEntry, SessionInfo};
use crate::project::{CallRef, Projector};
use crate::say::{Text, tr};
use crate::source::file::{self, MIB};
use std::path::Path;

const TOKENIZER_LIMIT: usize = 64 * MIB;

#[derive(Clone, Default)]
pub struct Target {
    pub session: Option<String>,
    /// `None` is `last`.
    pub turn: Option<String>,
    pub call: Option<usize>,
}

pub fn session_entries(loader: &mut Loader) -> Vec<SessionEntry> {
    let digests = if loader.store_failure.is_none() {
        loader.store.digests()
    } else {
        Ok(Default::default())
    };
    let digests =
        digests.map_err(|failure| loader.store_failure = Some(failure)).unwrap_or_default();
    list_sessions(&loader.sessions(), &digests, &loader.recorded, &loader.workspace.config)
}

/// The traces must have been read, wholly or only their newest line.
pub fn open(
    loader: &mut Loader,
    target: &Target,
    previous: Option<&Projector>,
) -> Result<(Projector, CallRef), Text> {
    let turn = target.turn.as_deref().unwrap_or("last");
    let is_id = !["last", "next"].contains(&turn);
    if target.session.is_some() || is_id {
        loader.reload_sessions();
        let session = target.session.as_deref().map(|name| find_session(loader, name)).transpose();
        let session = session.map_err(|error| with_store_failure(loader, error))?;
        loader.chosen = match is_id {
            true => Some(
                session_of_turn(loader, turn, session.as_deref())
                    .map_err(|error| with_store_failure(loader, error))?,
            ),
            false => session,
        };
    }
    loader.reload_store();
    let projector = Projector::new(loader.snapshot(), previous);
    let at = find_call(&projector, turn, target.call)?;
    Ok((projector, at))
}

pub fn find_call(projector: &Projector, turn: &str, call: Option<usize>) -> Result<CallRef, Text> {
    let at = CallRef { turn: projector.conversation.find_turn(turn)?, call: call.unwrap_or(1) };
    let calls = projector.conversation.calls_of(at.turn).count();
    if !(1..=calls).contains(&at.call) {
        return Err(tr!(
            "there is no call {call}: this turn has {calls}",
            "没有第 {call} 次调用：本轮共 {calls} 次",
            call = at.call,
            calls = calls
        ));
    }
    Ok(at)
}

fn with_store_failure(loader: &Loader, error: Text) -> Text {
    Text::join(
        [&error]
            .into_iter()
            .chain(loader.store_failure.as_ref().filter(|_| loader.expects_store())),
        "; ",
    )
}

/// A session id or key; else the key of which `name` is a unique part, or part of whose name it is.
pub fn find_session(loader: &mut Loader, name: &str) -> Result<String, Text> {
    if loader.sessions().iter().any(|info| info.key == name || info.id.as_deref() == Some(name)) {
        return Ok(name.into());
    }
    let mut found = session_entries(loader);
    found.retain(|entry| entry.matches(name));
    let mut keys = std::collections::HashSet::new();
    found.retain(|entry| keys.insert(entry.info.key.clone()));
    match &found[..] {
        [only] => Ok(only.info.key.clone()),
        [] => Err(tr!(
            "no session matches \"{name}\"; `zhin-inspect sessions` lists them",
            "没有与“{name}”匹配的会话；`zhin-inspect sessions` 可列出所有会话",
            name = name
        )),
        several => {
            let examples = Text::join(several.iter().take(6).map(|entry| &entry.info.key), ", ");
            Err(tr!(
                "\"{name}\" matches {n} sessions: {examples}",
                "“{name}”匹配 {n} 个会话：{examples}",
                name = name,
                n = several.len(),
                examples = examples
            ))
        }
    }
}

/// The handle of the epoch that holds a turn, among those of `within` if that is given.
fn session_of_turn(
    loader: &mut Loader,
    prefix: &str,
    within: Option<&str>,
) -> Result<String, Text> {
    let mut sessions: Vec<SessionInfo> = loader.sessions();
    sessions.retain(|info| {
        within.is_none_or(|name| info.key == name || info.id.as_deref() == Some(name))
    });
    let traced = loader.recorded.turns.iter().filter(|trace| trace.id.starts_with(prefix));
    let mut found: Vec<(String, String)> = traced
        .filter_map(|trace| Some((trace.id.clone(), trace.epoch(&sessions)?.handle().into())))
        .collect();
    // Searching the rows reads them all, and only a turn without a trace needs it.
    if found.is_empty() && loader.store_failure.is_none() {
        let stored =
            loader.store.find_turns(prefix)?.into_iter().map(|turn| (turn.id, turn.session_id));
        found.extend(stored.filter(|(_, id)| sessions.iter().any(|info| info.handle() == id)));
    }
    let index = by_prefix(found.iter().map(|(id, _)| id.as_str()), prefix)?;
    Ok(found.swap_remove(index).1)
}

pub fn check_tokenizer_name(name: &str) -> Result<(), Text> {
    if Tokenizer::built_in_name(name).is_some() || Path::new(name).exists() {
        return Ok(());
    }
    Err(tr!(
        "--tokenizer: \"{name}\" is no file, and not zhin, o200k or cl100k",
        "--tokenizer：“{name}”不是文件，也不是 zhin、o200k 或 cl100k",
        name = name
    ))
}

/// A built-in name, a `tokenizer.json`, or a model's folder that holds one.
pub fn load_tokenizer(name: &str) -> Result<Tokenizer, Text> {
    check_tokenizer_name(name)?;
    Tokenizer::built_in(name).map_or_else(
        || {
            let path = if Path::new(name).is_dir() {
                Path::new(name).join("tokenizer.json")
            } else {
                name.into()
            };
            Tokenizer::from_json(name, &file::read_named(&path, TOKENIZER_LIMIT)?)
        },
        Ok,
    )
}
