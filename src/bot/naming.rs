//! A session's readable name.

use crate::model::{Config, RecordIndex, SceneKind, SessionDigest, SessionEntry, SessionInfo};
use crate::recording::link::UNPLACED_KEY;
use crate::say::{Text, pick, shown, text, tr};
use crate::zhin::scene::{scene_of, split_key};

pub fn session_entry(
    info: &SessionInfo,
    digest: &SessionDigest,
    recorded: &RecordIndex,
    config: &Config,
) -> SessionEntry {
    let record = recorded.of_session(&info.key).rfind(|record| record.parent.is_none());
    let speaker = digest.speaker.as_ref();
    let mut scene = match record {
        Some(record) if speaker.is_none() => record.scene,
        _ => scene_of(info, speaker, config),
    };
    let person = speaker.and_then(|actor| actor.name.as_deref());
    let id = info.source_id.as_deref().or(split_key(&info.key).map(|(_, id)| id));
    let mut chat = record.and_then(|record| record.chat_name.as_deref());
    if scene.kind == SceneKind::Private {
        chat = chat.or(person);
    }
    // From ADR 0046 each person in a group has a session of their own.
    let member =
        if scene.is_shared() && info.key.starts_with("personal-session:") { person } else { None };
    // A chat that many share is not the master's just because the master spoke last.
    if scene.is_shared() && member.is_none() {
        scene.master = false;
    }
    let kind = kind_words(scene.kind);
    let name = if info.key.is_empty() {
        tr!("no session", "没有会话")
    } else if info.key == UNPLACED_KEY {
        tr!("captured requests of no known chat", "无法归入会话的抓包请求")
    } else if chat.is_none() && id.is_none() {
        shown(&info.key)
    } else {
        let words = [
            chat.map(shown),
            kind.map(|[english, chinese]| pick(english, chinese)),
            id.map(shown),
            member.map(|name| text!("({name})", name = name)),
        ];
        Text::join(words.into_iter().flatten().filter(|word| !word.is_empty()), " ")
    };
    let spelt_with = |kind: &str| {
        [chat, Some(kind), id, member].into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    let search_name = kind.unwrap_or_default().map(spelt_with).join("\n");
    SessionEntry { info: info.clone(), name, search_name, scene, rows: digest.rows }
}

/// In English and in Chinese.
fn kind_words(kind: SceneKind) -> Option<[&'static str; 2]> {
    match kind {
        SceneKind::Group => Some(["group", "群"]),
        SceneKind::Channel => Some(["channel", "频道"]),
        SceneKind::Private => Some(["private", "私聊"]),
        SceneKind::Other => None,
    }
}
