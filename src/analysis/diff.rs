//! What changed between two calls.

use super::cache::prefix::{Divergence, SharedPrefix, prefix_since, sent};
use super::cache::{self, Expectation};
use super::lists::take_first;
use super::{Inspector, Tokenizer};
use crate::model::{Area, Block};
use crate::rebuild::{CallRef, Conversation, Request};

#[derive(Clone, Copy)]
pub enum BlockChange<'a> {
    Added(&'a Block),
    Removed(&'a Block),
    Edited { before: &'a Block, after: &'a Block },
}

impl<'a> BlockChange<'a> {
    /// The block as it last was.
    pub fn block(self) -> &'a Block {
        match self {
            Self::Added(block) | Self::Removed(block) | Self::Edited { after: block, .. } => block,
        }
    }

    /// Before and after.
    pub fn tokens(self) -> [Option<usize>; 2] {
        match self {
            Self::Added(block) => [None, Some(block.tokens)],
            Self::Removed(block) => [Some(block.tokens), None],
            Self::Edited { before, after } => [Some(before.tokens), Some(after.tokens)],
        }
    }
}

pub struct Diff {
    pub before: Option<Request>,
    pub after: Request,
    pub prefix: SharedPrefix,
    pub cache: Expectation,
}

/// A recorded call is not compared with one that no recording knows: most of that one would be
/// borrowed, and so say nothing.
pub fn is_comparable(conversation: &Conversation, earlier: CallRef, at: CallRef) -> bool {
    conversation.record(at.turn).is_none() || conversation.record(earlier.turn).is_some()
}

pub fn previous_request(inspector: &Inspector, at: CallRef) -> Option<Request> {
    let conversation = inspector.conversation();
    let previous = conversation.previous_call(at)?;
    is_comparable(conversation, previous, at).then(|| inspector.request(previous))
}

/// Cache markers are no part of a block, so they never count as a change.
pub fn compare(before: Option<Request>, after: Request, tokenizer: &Tokenizer) -> Diff {
    let prefix = prefix_since(before.as_ref(), &after, tokenizer);
    let cache = cache::expect(before.as_ref(), &after, &prefix);
    Diff { before, after, prefix, cache }
}

impl Diff {
    /// Whether the first change is only that the turn before no longer has its per-turn context.
    pub fn is_usual_turn_change(&self) -> bool {
        let earlier = self
            .prefix
            .first_change
            .as_ref()
            .and_then(|change| self.before.as_ref()?.block(change.instead_of.as_ref()?));
        let is_new_turn =
            self.before.as_ref().is_some_and(|before| before.turn_id != self.after.turn_id);
        self.prefix.cause == Divergence::History
            && is_new_turn
            && earlier.is_some_and(|block| block.area == Area::Turn)
    }

    pub fn changed_tokens(&self) -> usize {
        self.after.total() - self.prefix.tokens
    }

    /// Blocks are paired by id, and else by equal text, since a message without a row has only
    /// its place for an id.
    pub fn block_changes(&self) -> Vec<BlockChange<'_>> {
        let Some(before) = &self.before else { return Vec::new() };
        let mut old: Vec<&Block> = sent(before).collect();
        let mut new: Vec<&Block> = sent(&self.after).collect();
        new.retain(|block| {
            take_first(&mut old, |other| other.id == block.id && other.text == block.text).is_none()
        });
        new.retain(|block| {
            block.origin.row().is_some()
                || take_first(&mut old, |other| other.text == block.text).is_none()
        });
        let mut changes = Vec::new();
        for after in new {
            changes.push(match take_first(&mut old, |other| other.id == after.id) {
                Some(before) => BlockChange::Edited { before, after },
                None => BlockChange::Added(after),
            });
        }
        old.into_iter().map(BlockChange::Removed).chain(changes).collect()
    }
}
