//! What a header says of a sender, and how it changes.

use super::roles::{RoleLabels, member_roles, merge_roles};
use crate::js;
use crate::model::{Actor, Meta, Role};
use std::borrow::Cow;

pub(super) const LONGEST_VALUE: usize = 64;
/// Two mute expiries closer than this are one mute.
const MUTE_TOLERANCE_MS: i64 = 5_000;

/// What a message's header says of its sender.
#[derive(Clone, Default)]
pub struct SenderFacts<'a> {
    pub user_id: Cow<'a, str>,
    /// The `id` field of a parsed header.
    pub alias: Option<&'a str>,
    pub name: Option<&'a str>,
    pub roles: Vec<&'a str>,
    pub peer_bot: bool,
    pub group_nickname: Option<&'a str>,
    pub group_title: Option<&'a str>,
    pub mute_seconds: Option<i64>,
    pub timestamp: i64,
}

/// The id as a header prints it. One that could pass for a role gains a prefix.
pub fn sender_id(id: &str) -> Cow<'_, str> {
    let is_reserved =
        ["system", "assistant", "tool"].iter().any(|word| js::trim(id).eq_ignore_ascii_case(word));
    if is_reserved { format!("user:{}", js::trim(id)).into() } else { clean_value(id) }
}

impl<'a> SenderFacts<'a> {
    pub fn of(role: Role, meta: &'a Meta) -> Option<Self> {
        Self::labelled(role, meta, RoleLabels::AsStored)
    }

    pub fn labelled(role: Role, meta: &'a Meta, labels: RoleLabels) -> Option<Self> {
        let legacy = meta.name.as_deref().and_then(Self::parse);
        let mut facts = legacy
            .or_else(|| Some(Self::of_actor(meta.actor.as_ref()?, role, meta.timestamp, labels)))?;
        facts.timestamp = meta.timestamp;
        if role == Role::Assistant {
            facts.mute_seconds = None;
        }
        Some(facts)
    }

    /// Reads a `[key:value;…;]` line that has a `user_id`.
    pub fn parse(line: &'a str) -> Option<Self> {
        let fields = js::trim(line)
            .strip_prefix('[')?
            .strip_suffix(";]")
            .filter(|fields| !fields.contains('\n'))?;
        let field = |key: &str| {
            fields.rsplit(';').find_map(|field| field.strip_prefix(key)?.strip_prefix(':'))
        };
        Some(Self {
            user_id: field("user_id").filter(|id| !id.is_empty())?.into(),
            alias: field("id"),
            name: field("name"),
            roles: field("role")
                .into_iter()
                .flat_map(|list| list.split(','))
                .filter(|role| !role.is_empty())
                .collect(),
            peer_bot: field("origin") == Some("peer_bot"),
            group_nickname: field("group_nickname"),
            group_title: field("group_title"),
            mute_seconds: field("mute_time")
                .and_then(|digits| digits.parse::<u32>().ok())
                .map(i64::from),
            timestamp: 0,
        })
    }

    fn of_actor(actor: &'a Actor, role: Role, timestamp: i64, labels: RoleLabels) -> Self {
        let mut facts = Self {
            user_id: sender_id(&actor.id),
            name: actor.name.as_deref(),
            group_nickname: actor.group_nickname.as_deref(),
            ..Self::default()
        };
        if role == Role::Assistant {
            facts.roles = merge_roles(actor.roles.iter().map(String::as_str));
            return facts;
        }
        facts.roles = member_roles(actor, labels);
        facts.peer_bot = actor.peer_bot;
        facts.group_title = actor.group_title.as_deref();
        facts.mute_seconds = actor.muted_until.map(|until| {
            if until <= 0 { 0 } else { (until.saturating_sub(timestamp).max(0) + 999) / 1000 }
        });
        facts
    }

    /// Each field that differs from `before`, with its new value.
    pub fn changes_since(&self, before: &Self) -> Vec<(&'static str, String)> {
        let mut changes = Vec::new();
        let text = |field: &'static str, old: Option<&str>, new: Option<&str>| {
            old.zip(new).filter(|(old, new)| old != new).map(|(_, new)| (field, new.to_owned()))
        };
        let same_roles = self.roles.len() == before.roles.len()
            && self.roles.iter().all(|role| before.roles.contains(role));
        if !same_roles && !self.roles.is_empty() && !before.roles.is_empty() {
            changes.push(("role", self.roles.join(",")));
        }
        changes.extend(text("name", before.name, self.name));
        if let Some((old, new)) = before.mute_seconds.zip(self.mute_seconds) {
            let moved = (self.timestamp + new * 1000 - before.timestamp - old * 1000).abs()
                > MUTE_TOLERANCE_MS;
            if (old == 0) != (new == 0) || (old > 0 && moved) {
                changes.push(("mute_time", new.to_string()));
            }
        }
        changes.extend(text("group_title", before.group_title, self.group_title));
        changes.extend(text("group_nickname", before.group_nickname, self.group_nickname));
        changes
    }

    /// Takes the newer facts, and keeps the older value of each that is missing.
    pub fn update(&mut self, newer: Self) {
        let elapsed = (newer.timestamp - self.timestamp + 500).div_euclid(1000);
        self.mute_seconds =
            newer.mute_seconds.or(self.mute_seconds.map(|seconds| (seconds - elapsed).max(0)));
        self.timestamp = newer.timestamp;
        self.name = newer.name.or(self.name);
        self.group_nickname = newer.group_nickname.or(self.group_nickname);
        self.group_title = newer.group_title.or(self.group_title);
        if !newer.roles.is_empty() {
            self.roles = newer.roles;
        }
    }
}

pub(super) fn clean_value(value: &str) -> Cow<'_, str> {
    let is_gap = |c: char| matches!(c, ';' | '[' | ']' | '\r' | '\n' | '\t' | ' ');
    if value.len() <= LONGEST_VALUE && !value.contains(is_gap) {
        return js::trim(value).into();
    }
    let words: Vec<&str> = value.split(is_gap).filter(|word| !word.is_empty()).collect();
    js::clip_chars(js::trim(&words.join(" ")), LONGEST_VALUE).into()
}
