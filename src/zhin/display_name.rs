//! What Zhin's own commands call a session.

use crate::js;
use crate::model::{Actor, UsageTurn, hashed_key, scalar_text};
use serde_json::Value;

fn field(value: &Value, key: &str) -> Option<String> {
    value[key].as_str().map(js::trim).filter(|text| !text.is_empty()).map(Into::into)
}

/// From a trace's `origin` and `principal`.
pub fn display_name(origin: &Value, principal: &Value) -> Option<String> {
    let spaced =
        |words: [Option<String>; 2]| words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Some(match origin["kind"].as_str()? {
        "im" => {
            let scope = field(origin, "scope").map(|scope| match scope.as_str() {
                "group" => "群".into(),
                "private" | "direct" => "私聊".into(),
                "channel" | "guild" => "频道".into(),
                _ => scope,
            });
            let person = if scope.as_deref() == Some("私聊") {
                field(principal, "display_name")
            } else {
                None
            };
            let name = field(&origin["conversation"], "name")
                .or(person)
                .or_else(|| field(origin, "sceneId"));
            let chat = spaced([scope, name]);
            field(origin, "platform")
                .map_or(chat.clone(), |platform| format!("{platform} · {chat}"))
        }
        kind @ ("http" | "a2a" | "mcp") => kind.to_ascii_uppercase(),
        "schedule" => spaced([Some("定时任务".into()), field(origin, "jobId")]),
        "internal" => spaced([Some("内部".into()), field(origin, "source")]),
        _ => return None,
    })
}

pub fn sender_of(principal: &Value) -> Option<Actor> {
    Some(Actor {
        id: scalar_text(&principal["subject_id"])?,
        name: field(principal, "display_name"),
        ..Actor::default()
    })
}

/// From ADR 0046 each person in a group has a session of their own.
pub fn is_personal(session_key: &str) -> bool {
    hashed_key(session_key).is_some_and(|(kind, _)| kind == "personal-session")
}

/// Two members can have one name.
pub fn member_label(member: &Actor) -> String {
    member.name.as_ref().map_or(member.id.clone(), |name| format!("{name} {}", member.id))
}

fn parsed(json: &str) -> Value {
    js::parse(json).unwrap_or_default()
}

pub fn name_of_turn(turn: &UsageTurn) -> Option<String> {
    display_name(&parsed(&turn.origin_json), &parsed(&turn.principal_json))
}

/// Whose session it is, where each member of a chat has their own.
pub fn member_of_turn(turn: &UsageTurn) -> Option<String> {
    let is_members_own =
        is_personal(&turn.session_key) && parsed(&turn.origin_json)["scope"] != "private";
    sender_of(&parsed(&turn.principal_json)).filter(|_| is_members_own).as_ref().map(member_label)
}
