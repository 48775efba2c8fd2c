//! The roles that a header lists for a sender.

use crate::model::Actor;

const PLATFORM_ROLES: [&str; 3] = ["owner", "admin", "member"];
/// Highest first, each with its label.
const CHAT_ROLES: [(&str, &str); 3] =
    [("owner", "bot_owner"), ("admin", "bot_admin"), ("trusted", "trusted")];

/// How a sender's chat roles are written. Zhin's guide gives them labels, but the code that was read
/// prints what is stored, so only a recording can show which a bot does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::VariantArray)]
pub enum RoleLabels {
    #[default]
    AsStored,
    Each,
    /// The roles that the highest implies are left out.
    Highest,
}

fn chat_rank(role: &str) -> Option<usize> {
    CHAT_ROLES.iter().position(|(stored, label)| role == *stored || role == *label)
}

pub fn member_roles(actor: &Actor, labels: RoleLabels) -> Vec<&str> {
    let highest = actor.authorization_roles.iter().filter_map(|role| chat_rank(role)).min();
    let mut listed: Vec<&str> = actor.roles.iter().map(String::as_str).collect();
    for role in &actor.authorization_roles {
        match (chat_rank(role), labels) {
            (None, _) | (_, RoleLabels::AsStored) => listed.push(role),
            (rank, RoleLabels::Highest) if rank != highest => {}
            (Some(rank), _) => listed.push(CHAT_ROLES[rank].1),
        }
    }
    let mut roles = merge_roles(listed);
    if roles.is_empty() && matches!(actor.scope.as_deref(), Some("group" | "channel")) {
        roles.push("member");
    }
    roles
}

pub fn merge_roles<'a>(roles: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut merged = Vec::new();
    for role in roles {
        let role = match role {
            "scene_owner" => "owner",
            "scene_admin" => "admin",
            role => role,
        };
        if !role.is_empty() && role != "user" && !merged.contains(&role) {
            merged.push(role);
        }
    }
    merged.sort_by_key(|role| !PLATFORM_ROLES.contains(role));
    merged
}
