//! A session's scene and readable name, and finding things by what a user types.

use crate::model::{
    Actor, Config, Scene, SceneKind, SessionDigest, SessionEntry, SessionInfo, Traces,
    has_master_role,
};
use crate::say::{Text, pick, shown, text, tr};
use std::collections::HashMap;

/// The kind and scene id in a key of the form `<platform>:<endpoint>:<kind>:<id>`.
fn split_key(key: &str) -> Option<(SceneKind, &str)> {
    let place = |word: &'static str| Some((key.find(&format!(":{word}:"))?, word));
    let (at, word) = ["group", "private", "channel"].into_iter().filter_map(place).min()?;
    Some((SceneKind::of_chat(word)?, &key[at + word.len() + 2..]))
}

pub fn scene_of(info: &SessionInfo, speaker: Option<&Actor>, config: &Config) -> Scene {
    let scopes = [speaker.and_then(|actor| actor.scope.as_deref()), info.source_scope.as_deref()];
    let from_key = split_key(&info.key);
    let kind = match scopes
        .into_iter()
        .flatten()
        .find_map(SceneKind::of_chat)
        .or(from_key.map(|(kind, _)| kind))
    {
        _ if info.source_kind.as_ref().is_some_and(|kind| kind != "im") => SceneKind::Other,
        Some(kind) => kind,
        None if info.key.is_empty() => SceneKind::default(),
        None => SceneKind::Other,
    };
    let is_listed = |id: &str| config.masters.iter().any(|master| master == id);
    let master = match speaker {
        Some(actor) if !actor.authorization_roles.is_empty() => {
            has_master_role(&actor.authorization_roles)
        }
        // Among platform roles, `owner` is the group's owner.
        Some(actor) => actor.roles.iter().any(|role| role == "master") || is_listed(&actor.id),
        None => kind == SceneKind::Private && from_key.is_some_and(|(_, id)| is_listed(id)),
    };
    Scene { kind, master }
}

pub fn session_entry(
    info: &SessionInfo,
    digest: &SessionDigest,
    traces: &Traces,
    config: &Config,
) -> SessionEntry {
    let trace =
        traces.turns.iter().rfind(|trace| trace.session_key == info.key && trace.parent.is_none());
    let speaker = digest.speaker.as_ref();
    let scene = trace
        .filter(|_| speaker.is_none())
        .map_or_else(|| scene_of(info, speaker, config), |trace| trace.scene);
    let person = speaker.and_then(|actor| actor.name.as_deref());
    let id = info.source_id.as_deref().or(split_key(&info.key).map(|(_, id)| id));
    let chat = trace
        .and_then(|trace| trace.chat_name.as_deref())
        .or(person.filter(|_| scene.kind == SceneKind::Private));
    // From ADR 0046 each person in a group has a session of their own.
    let member = person.filter(|_| scene.is_shared() && info.key.starts_with("personal-session:"));
    // A chat that many share is not the master's just because the master spoke last.
    let scene = Scene { master: scene.master && (!scene.is_shared() || member.is_some()), ..scene };
    let kind = match scene.kind {
        SceneKind::Group => pick("group", "群"),
        SceneKind::Channel => pick("channel", "频道"),
        SceneKind::Private => pick("private", "私聊"),
        SceneKind::Other => "",
    };
    let words = [
        chat.map(shown),
        Some(Text::own(kind)),
        id.map(shown),
        member.map(|name| text!("({name})", name = name)),
    ];
    let name = match (chat, id) {
        _ if info.key.is_empty() => tr!("no session", "没有会话"),
        (None, None) => shown(&info.key),
        _ => Text::join(words.into_iter().flatten().filter(|word| !word.is_empty()), " "),
    };
    let search_name =
        [chat, Some(kind), id, member].into_iter().flatten().collect::<Vec<_>>().join(" ");
    SessionEntry { info: info.clone(), name, search_name, scene, rows: digest.rows }
}

pub fn list_sessions(
    sessions: &[SessionInfo],
    digests: &HashMap<String, SessionDigest>,
    traces: &Traces,
    config: &Config,
) -> Vec<SessionEntry> {
    let none = SessionDigest::default();
    sessions
        .iter()
        .map(|info| {
            session_entry(info, digests.get(info.handle()).unwrap_or(&none), traces, config)
        })
        .collect()
}

/// The index of the one id that starts with `prefix`. A sub-agent's id starts with its parent's,
/// so an id that all the others extend wins.
pub fn by_prefix<'a>(ids: impl Iterator<Item = &'a str>, prefix: &str) -> Result<usize, Text> {
    let found: Vec<(usize, &str)> =
        ids.enumerate().filter(|(_, id)| id.starts_with(prefix)).collect();
    let Some(&(index, shortest)) = found.iter().min_by_key(|(_, id)| id.len()) else {
        return Err(tr!(
            "no turn starts with \"{prefix}\"; `zhin-inspect timeline` lists a session's turns",
            "没有以“{prefix}”开头的轮次；`zhin-inspect timeline` 可列出会话的轮次",
            prefix = prefix
        ));
    };
    if found.iter().all(|(_, id)| {
        id.strip_prefix(shortest).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    }) {
        return Ok(index);
    }
    let examples = Text::join(found.iter().take(5).map(|(_, id)| id), ", ");
    Err(tr!(
        "\"{prefix}\" fits {n} turns: {examples}",
        "“{prefix}”匹配 {n} 个轮次：{examples}",
        prefix = prefix,
        n = found.len(),
        examples = examples
    ))
}
