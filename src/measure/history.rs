//! A chat's messages from turn to turn, as parts that are equal where the same text is sent.

use super::{SizedPart, digest};
use crate::model::{Area, Scene, Segment, Workspace, estimate_text};
use crate::rebuild::{Conversation, FirstCall, TurnRef};
use crate::zhin::history::turn_context::TurnContext;
use crate::zhin::release::RuleSet;

pub(super) fn messages_part(area: Area, content: u64, tokens: usize, messages: usize) -> SizedPart {
    let segment = if area == Area::History { Segment::History } else { Segment::User };
    SizedPart { content, tokens, messages: messages as u16, area, segment, ..SizedPart::default() }
}

/// Makes the parts add up to `tokens`. A cut is taken from the oldest, which then no cache has seen.
pub(super) fn resize(parts: &mut [SizedPart], tokens: usize) {
    let sum: usize = parts.iter().map(|part| part.tokens).sum();
    if let Some(last) = parts.last_mut() {
        last.tokens += tokens.saturating_sub(sum);
    }
    let mut to_cut = sum.saturating_sub(tokens);
    for part in parts {
        let cut = to_cut.min(part.tokens);
        if cut > 0 {
            part.content = digest((part.content, cut));
            part.tokens -= cut;
            to_cut -= cut;
        }
    }
}

/// Its parts stay the same for as long as its start does.
#[derive(Default)]
pub(super) struct History {
    parts: Vec<SizedPart>,
    /// The message that opened the turn before.
    opening: Option<SizedPart>,
}

impl History {
    /// The parts up to the message that opens the turn of this `name`.
    pub fn at(
        &mut self,
        call: &FirstCall,
        name: u64,
        rules: &RuleSet,
        scene: Scene,
    ) -> Vec<SizedPart> {
        let sum = |parts: &[SizedPart]| {
            let tokens: usize = parts.iter().map(|part| part.tokens).sum();
            (tokens, parts.iter().map(|part| usize::from(part.messages)).sum::<usize>())
        };
        // Such a release puts the sender before a group's message once that is history.
        let is_rewritten = rules.history.stores_turn_context && scene.is_shared();
        if call.moved || sum(&self.parts).0 > call.history {
            self.parts.clear();
        } else if let Some(opening) = self.opening.filter(|_| !is_rewritten) {
            let tokens = opening.tokens.min(call.history - sum(&self.parts).0);
            self.parts.push(messages_part(Area::History, opening.content, tokens, 1));
        }
        let (tokens, messages) = sum(&self.parts);
        let rest = call.history - tokens;
        let content = digest((name, "history"));
        self.parts.push(messages_part(
            Area::History,
            content,
            rest,
            call.messages.saturating_sub(messages),
        ));
        self.parts.retain(|part| part.tokens > 0);
        let opening = *self.opening.insert(messages_part(Area::Turn, name, call.own, 1));
        [&self.parts[..], &[opening]].concat()
    }
}

/// The August 2026 release stores `AGENTS.md` with every message. Under other files, each of
/// those copies would have been another.
pub(super) struct Copies {
    /// The tokens of a copy; `None` where the stored ones stand.
    wanted: Option<usize>,
    /// By how much each earlier turn's would differ.
    earlier: Vec<isize>,
}

impl Copies {
    pub fn under(files: Option<&Workspace>) -> Self {
        let tokens = |files: &Workspace| {
            let file = files.bootstrap.iter().find(|file| file.path == "AGENTS.md");
            file.map_or(0, |file| estimate_text(file.text.trim_start_matches('\u{feff}').trim()))
        };
        Self { wanted: files.map(tokens), earlier: Vec::new() }
    }

    /// The tokens of a turn's own copy; `None` if its message has no turn context to hold one.
    pub fn stored_with(conversation: &Conversation, turn: TurnRef) -> Option<usize> {
        let message = conversation.rows.user_message(conversation.turn(turn)?)?;
        Some(TurnContext::stored_in(message)?.agents_file().map_or(0, estimate_text))
    }

    /// Takes each turn of a chat in order. One that was abandoned is in no later history.
    pub fn replace(&mut self, call: &mut FirstCall, stored: Option<usize>, is_abandoned: bool) {
        let own =
            self.wanted.zip(stored).map_or(0, |(wanted, stored)| wanted as isize - stored as isize);
        let remembered = self.earlier.iter().rev().take(call.turns_remembered);
        call.history = call.history.saturating_add_signed(remembered.sum());
        call.own = call.own.saturating_add_signed(own);
        if !is_abandoned {
            self.earlier.push(own);
        }
    }
}
