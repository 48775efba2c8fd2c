//! A session as a list shows it, and the ways in which a user may name it.

use super::{Scene, SessionInfo};
use crate::text::Text;

/// Zhin prints this many hex digits of a hashed key.
const SHORT_HASH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct SessionEntry {
    pub info: SessionInfo,
    pub name: Text,
    /// Without the member whose own session it is.
    pub chat_name: Text,
    /// A recording or a row tells what the chat is called.
    pub is_titled: bool,
    /// Its name in each form that we or Zhin print, in either language.
    pub spellings: Vec<String>,
    /// The platform's id of the group or the person.
    pub scene_id: Option<String>,
    pub scene: Scene,
    pub rows: usize,
}

/// How well words name a session, the weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Part,
    SceneId,
    Name,
}

impl SessionEntry {
    /// Letter case does not matter.
    pub fn fit(&self, words: &str) -> Option<Fit> {
        let words = words.to_lowercase();
        let names: Vec<String> = self.spellings.iter().map(|name| name.to_lowercase()).collect();
        if names.contains(&words) {
            return Some(Fit::Name);
        }
        if self.scene_id.as_ref().is_some_and(|id| id.to_lowercase() == words) {
            return Some(Fit::SceneId);
        }
        let is_part = names.iter().any(|name| name.contains(&words))
            || self.scene.name().contains(&words)
            || self.info.id.as_ref().is_some_and(|id| id.to_lowercase() == words)
            || is_part_of_key(&words, &self.info.key.to_lowercase());
        is_part.then_some(Fit::Part)
    }
}

/// The kind and the hash of a key such as `personal-session:v1:<64 hex digits>`.
pub fn hashed_key(key: &str) -> Option<(&str, &str)> {
    let (kind, hash) = key.split_once(":v1:")?;
    let is_hash = hash.len() >= 2 * SHORT_HASH && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then_some((kind, hash))
}

/// As Zhin's commands print a key.
pub fn short_key(key: &str) -> String {
    match hashed_key(key) {
        Some((kind, hash)) => format!("{kind}:{}", &hash[..SHORT_HASH]),
        None => key.into(),
    }
}

/// A hash holds most short numbers by chance, so only its start names it.
pub fn is_part_of_key(words: &str, key: &str) -> bool {
    let Some((kind, hash)) = hashed_key(key) else { return key.contains(words) };
    let is_number = words.bytes().all(|byte| byte.is_ascii_digit());
    let is_start_of_hash = hash.starts_with(words) && (!is_number || words.len() >= SHORT_HASH);
    is_start_of_hash
        || kind.contains(words)
        || (words.contains(':')
            && (key.contains(words) || format!("{kind}:{hash}").starts_with(words)))
}

/// Where a turn can be opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TurnPlace {
    pub session: String,
    pub turn_id: String,
}
