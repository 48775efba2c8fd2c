//! A session's scene, from its row, its key and whoever spoke.

use crate::model::{Actor, Config, Scene, SceneKind, SessionInfo, has_master_role};

/// The kind and scene id in a key of the form `<platform>:<endpoint>:<kind>:<id>`.
pub fn split_key(key: &str) -> Option<(SceneKind, &str)> {
    let place = |word: &'static str| Some((key.find(&format!(":{word}:"))?, word));
    let (at, word) = ["group", "private", "channel"].into_iter().filter_map(place).min()?;
    Some((SceneKind::of_chat(word)?, &key[at + word.len() + 2..]))
}

pub fn scene_of(info: &SessionInfo, speaker: Option<&Actor>, config: &Config) -> Scene {
    let kind = kind_of(info, speaker);
    let is_listed = |id: &str| config.masters.iter().any(|master| master == id);
    let master = match speaker {
        Some(actor) if !actor.authorization_roles.is_empty() => {
            has_master_role(&actor.authorization_roles)
        }
        // Among platform roles, `owner` is the group's owner.
        Some(actor) => actor.roles.iter().any(|role| role == "master") || is_listed(&actor.id),
        None => {
            kind == SceneKind::Private && split_key(&info.key).is_some_and(|(_, id)| is_listed(id))
        }
    };
    Scene { kind, master }
}

fn kind_of(info: &SessionInfo, speaker: Option<&Actor>) -> SceneKind {
    if info.source_kind.as_ref().is_some_and(|kind| kind != "im") {
        return SceneKind::Other;
    }
    let scopes = [speaker.and_then(|actor| actor.scope.as_deref()), info.source_scope.as_deref()];
    if let Some(kind) = scopes.into_iter().flatten().find_map(SceneKind::of_chat) {
        return kind;
    }
    match split_key(&info.key) {
        Some((kind, _)) => kind,
        None if info.key.is_empty() => SceneKind::default(),
        None => SceneKind::Other,
    }
}
