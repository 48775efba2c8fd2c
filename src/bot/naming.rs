//! A session's readable name, and finding things by what a user types.

use crate::model::{
    Config, RecordIndex, Scene, SceneKind, SessionDigest, SessionEntry, SessionInfo,
};
use crate::recording::link::UNPLACED_KEY;
use crate::say::{Text, pick, shown, text, tr};
use crate::zhin::scene::{scene_of, split_key};
use std::collections::HashMap;

pub fn session_entry(
    info: &SessionInfo,
    digest: &SessionDigest,
    traces: &RecordIndex,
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
        _ if info.key == UNPLACED_KEY => {
            tr!("captured requests of no known chat", "无法归入会话的抓包请求")
        }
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
    traces: &RecordIndex,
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
