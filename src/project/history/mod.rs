//! From stored rows to the message list that Zhin hands to its bridge. A file for each step.

pub mod alias;
mod binary;
mod covered;
mod dedup;
mod escape;
mod estimate;
mod events;
pub mod facts;
mod headers;
pub mod load;
mod passes;
mod repair;
pub mod strip;
mod trim;
#[cfg(test)]
mod vectors;
mod window;

pub use estimate::{MEDIA_TOKENS, MESSAGE_TOKENS, estimate_messages};
pub use events::EventForm;
pub use passes::{Passes, TurnList};
pub use window::{Anchor, Limits, Window};

use crate::model::{Message, Role};
use jiff::tz::TimeZone;

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub zone: &'a TimeZone,
    pub strip: bool,
    pub trim: bool,
    /// Report marks. The window measures many lists that nobody sees.
    pub annotate: bool,
}

impl<'a> Rules<'a> {
    pub fn measuring(zone: &'a TimeZone) -> Self {
        Self { zone, strip: true, trim: true, annotate: false }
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

/// The steps that the window's cost includes: strip, covered, dedup, trim, escape and headers.
fn shape(mut messages: Vec<Message>, rules: Rules) -> Vec<Message> {
    if rules.strip {
        strip::strip_per_turn_blocks(&mut messages, rules.annotate);
    }
    covered::drop_covered_context(&mut messages, rules.annotate);
    dedup::dedup_context(&mut messages, rules.annotate);
    if rules.trim {
        trim::trim_finished_tools(&mut messages, rules.annotate);
    }
    escape::escape_host_markers(&mut messages, rules.annotate);
    headers::add_headers(messages, rules)
}

/// Every step after the window.
pub fn finish(mut window: Vec<Message>, rules: Rules, form: EventForm) -> Vec<Message> {
    binary::omit_inline_binary(&mut window);
    events::render_events(shape(window, rules), form, rules.zone)
}
