//! From stored rows to the message list that Zhin hands to its bridge. A file for each step.

pub mod alias;
pub mod binary;
pub mod compaction;
pub mod covered;
pub mod dedup;
pub mod escape;
mod estimate;
pub mod events;
pub mod facts;
pub mod headers;
pub mod load;
pub mod media;
mod passes;
pub mod repair;
pub mod roles;
pub mod sender;
pub mod strip;
pub mod trim;
pub mod turn_context;
#[cfg(test)]
mod vectors;
pub mod window;

use crate::model::{Message, Role, Switch};
use compaction::CompactionRules;
pub use estimate::{MEDIA_TOKENS, MESSAGE_TOKENS, estimate_block, estimate_messages};
pub use events::EventForm;
use jiff::tz::TimeZone;
pub use passes::{LazyList, PassWindow, Passes, TurnList, TurnWindows};
pub use window::{Anchor, Limits};

/// How one release makes its message list.
pub struct HistoryRules {
    /// A turn's own row holds its `[Turn context]`, which every later turn then sends.
    pub stores_turn_context: bool,
    /// The master is an `owner`, and headers label such roles apart from the platform's.
    pub has_chat_roles: bool,
    /// Applied once a turn to the loaded history, and not to the turn's own messages.
    pub on_load: &'static [fn(&mut [Message])],
    pub limit: HistoryLimit,
    /// Applied before each call to what the limit keeps.
    pub steps: &'static [Step],
}

/// What keeps the list from growing for ever.
pub enum HistoryLimit {
    TokenWindow,
    Compaction(CompactionRules),
}

type Apply = fn(Vec<Message>, Shaping) -> Vec<Message>;

/// One rule that changes the message list before a call.
pub struct Step {
    pub switch: Option<Switch>,
    /// For a step that the window's cost leaves out: whether it may change a message.
    may_change: Option<fn(&Message) -> bool>,
    apply: Apply,
}

impl Step {
    pub const fn always(apply: Apply) -> Self {
        Self { switch: None, may_change: None, apply }
    }

    pub const fn switched(switch: Switch, apply: Apply) -> Self {
        Self { switch: Some(switch), may_change: None, apply }
    }

    pub const fn unmeasured(apply: Apply, may_change: fn(&Message) -> bool) -> Self {
        Self { switch: None, may_change: Some(may_change), apply }
    }
}

/// The steps to run, and what they need to know.
#[derive(Clone, Copy)]
pub struct Shaping<'a> {
    pub steps: &'static [Step],
    pub zone: &'a TimeZone,
    pub event_form: EventForm,
    pub role_labels: roles::RoleLabels,
    pub without: &'a [Switch],
    /// Report marks. The window measures many lists that nobody sees.
    pub annotate: bool,
}

impl<'a> Shaping<'a> {
    pub fn measuring(rules: &HistoryRules, zone: &'a TimeZone) -> Self {
        Self {
            role_labels: roles::RoleLabels::AsStored,
            steps: rules.steps,
            zone,
            event_form: EventForm::UserText,
            without: &[],
            annotate: false,
        }
    }

    /// Only the steps that the window's cost includes.
    fn measured(self, mut messages: Vec<Message>) -> Vec<Message> {
        for step in self.steps.iter().filter(|step| step.may_change.is_none()) {
            messages = (step.apply)(messages, self);
        }
        messages
    }

    /// Whether one of the other steps has anything to do in a measured list.
    fn may_change(self, measured: &[Message]) -> bool {
        let mut tests = self.steps.iter().filter_map(|step| step.may_change);
        tests.any(|may_change| measured.iter().any(may_change))
    }

    fn is_off(self, step: &Step) -> bool {
        step.switch.is_some_and(|switch| self.without.contains(&switch))
    }

    /// Every step that is not turned off.
    pub fn finish(self, mut messages: Vec<Message>) -> Vec<Message> {
        for step in self.steps.iter().filter(|step| !self.is_off(step)) {
            messages = (step.apply)(messages, self);
        }
        messages
    }
}

/// The first message of the final run of user messages, or the end of a list that has none.
pub fn last_turn_start<T>(messages: &[T], is_user: impl Fn(&T) -> bool) -> usize {
    let Some(last) = messages.iter().rposition(&is_user) else { return messages.len() };
    messages[..last].iter().rposition(|message| !is_user(message)).map_or(0, |other| other + 1)
}

pub fn is_user(message: &Message) -> bool {
    message.role == Role::User
}
