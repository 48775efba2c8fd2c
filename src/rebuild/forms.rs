//! Rules that shipped between two releases. Where a recording shows one's form, that form wins.

use super::borrow::Lenders;
use super::{Conversation, TurnRef};
use crate::model::{Part, Workspace};
use crate::zhin::history::facts::{Facts, sender_id};
use crate::zhin::history::roles::{RoleLabels, member_roles};
use crate::zhin::prompt::bootstrap::{fill_nickname, has_nickname_slot};
use crate::zhin::prompt::catalog::CatalogRules;
use crate::zhin::prompt::section::{BOOTSTRAP, CAPABILITIES};
use crate::zhin::release::Detected;
use strum::VariantArray;

/// How many turns back a sender with a chat role is looked for.
const TURNS_SEARCHED: usize = 40;

pub struct Forms {
    pub catalog: CatalogRules,
    pub fills_nickname: bool,
    pub role_labels: RoleLabels,
}

impl Forms {
    /// Another release than the bot's own keeps its forms, since no recording shows it.
    pub fn of(
        conversation: &Conversation,
        workspace: &Workspace,
        turn: TurnRef,
        lenders: &Lenders,
        release: Detected,
    ) -> Self {
        let rules = release.rules;
        let mut forms = Self {
            catalog: rules.prompt.catalog,
            fills_nickname: rules.prompt.fills_nickname,
            role_labels: RoleLabels::default(),
        };
        if release.is_what_if() {
            return forms;
        }
        let recorded = |id: &str| lenders.any.as_ref()?.section_text(id);
        if let Some(catalog) = recorded(CAPABILITIES) {
            forms.catalog = forms.catalog.as_recorded(catalog, &workspace.skills);
        }
        if let Some(is_filled) =
            recorded(BOOTSTRAP).and_then(|text| shows_nickname(text, workspace))
        {
            forms.fills_nickname = is_filled;
        }
        if rules.history.has_chat_roles {
            forms.role_labels = recorded_labels(conversation, turn, lenders).unwrap_or_default();
        }
        forms
    }
}

fn shows_nickname(recorded: &str, workspace: &Workspace) -> Option<bool> {
    if has_nickname_slot(recorded) {
        return Some(false);
    }
    let mut slots = workspace
        .bootstrap
        .iter()
        .flat_map(|file| file.text.lines())
        .filter(|line| has_nickname_slot(line));
    let is_sent_filled = |line: &str| {
        recorded.contains(&fill_nickname(line.trim().into(), Some(&workspace.config.nickname)))
    };
    slots.any(is_sent_filled).then_some(true)
}

/// The labels that give the header of a recent sender with a chat role.
fn recorded_labels(
    conversation: &Conversation,
    turn: TurnRef,
    lenders: &Lenders,
) -> Option<RoleLabels> {
    let parts =
        lenders.of_session.as_ref()?.body.messages.iter().flat_map(|message| &message.parts);
    let headers: Vec<Facts> = parts
        .filter_map(Part::text)
        .filter_map(|text| Facts::parse(text.lines().next()?))
        .collect();
    for actor in conversation
        .turns_back_from(turn)
        .take(TURNS_SEARCHED)
        .filter_map(|turn| conversation.speaker(turn))
    {
        let Some(header) = headers.iter().find(|header| header.user_id == sender_id(&actor.id))
        else {
            continue;
        };
        let mut fitting = RoleLabels::VARIANTS.to_vec();
        fitting.retain(|&labels| member_roles(actor, labels) == header.roles);
        if fitting.len() < RoleLabels::VARIANTS.len() && !fitting.is_empty() {
            return fitting.first().copied();
        }
    }
    None
}
