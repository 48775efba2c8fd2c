//! What must not be shown: the workspace's secrets, and under `--redact` all user data.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

pub const REDACTED: &str = "[redacted]";

const SHORTEST_STUMP: usize = 4;

/// Names that Zhin fixes, which say nothing about a user.
const FIXED_NAMES: [&str; 4] = ["SOUL.md", "AGENTS.md", "BOT.md", "TOOLS.md"];

static REDACTING: AtomicBool = AtomicBool::new(false);
/// Each value, longest first, with what messages call it.
static SECRETS: RwLock<Vec<(String, String)>> = RwLock::new(Vec::new());
static PLACEHOLDERS: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

pub fn set_redacting(on: bool) {
    REDACTING.store(on, Ordering::Relaxed);
}

pub fn is_redacting() -> bool {
    REDACTING.load(Ordering::Relaxed)
}

/// From now on `value` is masked; messages show `label` in its place.
pub fn add_secret(value: &str, label: &str) {
    let mut secrets = SECRETS.write().unwrap_or_else(PoisonError::into_inner);
    if !value.is_empty() && !secrets.iter().any(|(known, _)| known == value) {
        secrets.push((value.into(), label.into()));
        secrets.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
    }
}

fn replace_secrets(text: &str, labelled: bool) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for (value, label) in SECRETS.read().unwrap_or_else(PoisonError::into_inner).iter() {
        if text.contains(value.as_str()) {
            text = text.replace(value.as_str(), if labelled { label } else { REDACTED }).into();
        }
        // One of Zhin's cuts can leave the start of a secret before its ellipsis.
        let head = &value[..value.ceil_char_boundary(SHORTEST_STUMP)];
        let stump = text.match_indices(head).find_map(|(at, _)| {
            let length = crate::js::common_prefix(&text[at..], value);
            text[at + length..].starts_with('…').then_some(at..at + length)
        });
        if let Some(stump) = stump {
            text = text.replace(&format!("{}…", &text[stump]), &format!("{REDACTED}…")).into();
        }
    }
    text
}

/// Request text with each secret replaced as Zhin's traces replace it.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    replace_secrets(text, false)
}

/// User data as a message may show it.
pub fn conceal(data: &str) -> String {
    if is_redacting() { placeholder(data) } else { replace_secrets(data, true).into_owned() }
}

/// Equal data gets equal placeholders. They are numbered, because a hash of a short id can be
/// reversed by trying every id.
pub fn placeholder(data: &str) -> String {
    if data.is_empty() || FIXED_NAMES.contains(&data) {
        return data.into();
    }
    let mut known = PLACEHOLDERS.lock().unwrap_or_else(PoisonError::into_inner);
    let next = known.len() + 1;
    format!("[text-{}]", known.entry(data.into()).or_insert(next))
}
