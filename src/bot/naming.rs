//! A session's readable name.

use crate::model::{
    Actor, Config, RecordIndex, SceneKind, SessionDigest, SessionEntry, SessionInfo, short_key,
};
use crate::recording::link::UNPLACED_KEY;
use crate::text::{Text, pick, shown, text, tr};
use crate::zhin::display_name::{is_personal, member_label};
use crate::zhin::scene::{scene_of, split_key};
use std::collections::{HashMap, HashSet};

const UNPLACED_NAMES: [&str; 2] = ["captured requests of no known chat", "无法归入会话的抓包请求"];

pub fn session_entry(
    info: &SessionInfo,
    digest: &SessionDigest,
    recorded: &RecordIndex,
    config: &Config,
) -> SessionEntry {
    let records = || recorded.of_session(&info.key).filter(|record| record.parent.is_none());
    let record = records().rfind(|record| record.is_traced).or_else(|| records().next_back());
    let mut scene = match record {
        Some(record) if digest.speaker.is_none() => record.scene,
        _ => scene_of(info, digest.speaker.as_ref(), config),
    };
    let speaker = digest.speaker.as_ref().or_else(|| record?.sender.as_ref());
    let in_key = split_key(&info.key).map(|(_, id)| id);
    let id = info.source_id.as_deref().or(in_key).or_else(|| record?.scene_id.as_deref());
    let mut chat = record.and_then(|record| record.chat_name.as_deref());
    if scene.kind == SceneKind::Private {
        chat = chat.or_else(|| speaker?.name.as_deref());
    }
    let member = (scene.is_shared() && is_personal(&info.key)).then(|| member_of(info, speaker));
    // A chat that many share is not the master's just because the master spoke last.
    if scene.is_shared() && member.is_none() {
        scene.master = false;
    }
    let kind = kind_words(scene.kind);
    let suffix = member.as_ref().map(|member| format!("({member})"));
    let spelt = |words: [Option<&str>; 3]| {
        words.into_iter().chain([suffix.as_deref()]).flatten().collect::<Vec<_>>().join(" ")
    };
    let mut spellings = Vec::new();
    let mut chat_name = None;
    let name = if info.key.is_empty() {
        tr!("no session", "没有会话")
    } else if info.key == UNPLACED_KEY {
        spellings.extend(UNPLACED_NAMES.map(String::from));
        pick(UNPLACED_NAMES[0], UNPLACED_NAMES[1])
    } else if chat.is_none() && id.is_none() {
        shown(short_key(&info.key))
    } else {
        // "玩家群 群 42" would say it twice.
        let kind = kind.map(|words| {
            words.map(|word| if chat.is_some_and(|chat| chat.ends_with(word)) { "" } else { word })
        });
        for word in kind.unwrap_or_default() {
            spellings.push(spelt([chat, Some(word).filter(|word| !word.is_empty()), id]));
        }
        chat_name = Some(spell(chat, kind, id, None));
        spell(chat, kind, id, member.as_deref())
    };
    if let Some(zhins) = record.and_then(|record| record.display_name.as_deref()) {
        spellings.extend([zhins.into(), spelt([Some(zhins), None, None])]);
    }
    SessionEntry {
        info: info.clone(),
        chat_name: chat_name.unwrap_or_else(|| name.clone()),
        is_titled: chat.is_some(),
        name,
        spellings,
        scene_id: id.map(Into::into),
        scene,
        rows: digest.rows,
    }
}

fn spell(
    chat: Option<&str>,
    kind: Option<[&'static str; 2]>,
    id: Option<&str>,
    member: Option<&str>,
) -> Text {
    let mut words = Vec::from_iter(chat.filter(|chat| !chat.is_empty()).map(shown));
    let id = id.map(shown).unwrap_or_default();
    let [english, chinese] = kind.unwrap_or_default();
    let spaced = |word: &'static str| {
        if word.is_empty() || id.is_empty() {
            Text::own(word)
        } else {
            Text::own(format!("{word} "))
        }
    };
    words.push(text!(
        "{kind}{id}",
        kind = crate::text::by_language(spaced(english), spaced(chinese)),
        id = id
    ));
    words.extend(member.map(|member| text!("({member})", member = member)));
    Text::join(words, " ")
}

fn member_of(info: &SessionInfo, speaker: Option<&Actor>) -> String {
    speaker
        .map(member_label)
        .or(info.source_subject.clone())
        .unwrap_or_else(|| short_key(&info.key))
}

/// Adds its key to each name that several keys have, as one group has on two of the bot's accounts.
pub fn tell_apart(entries: &mut [SessionEntry]) {
    let mut keys_by_name: HashMap<Text, HashSet<String>> = HashMap::new();
    for entry in entries.iter() {
        keys_by_name.entry(entry.name.clone()).or_default().insert(entry.info.key.clone());
    }
    for entry in entries.iter_mut().filter(|entry| keys_by_name[&entry.name].len() > 1) {
        let key = short_key(&entry.info.key);
        let longer: Vec<String> =
            entry.spellings.iter().map(|name| format!("{name} [{key}]")).collect();
        entry.spellings.extend(longer);
        entry.name = text!("{name} [{key}]", name = entry.name, key = key);
    }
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
