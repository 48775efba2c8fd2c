//! The token window: which part of the history is sent.

use super::load::SUMMARY_LABEL;
use super::{Shaping, estimate_messages, is_user, last_turn_start};
use crate::model::{Bound, Message, Meta, Role};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The share of the budget that is filled when a remembered start has to move.
pub const SHARE_AFTER_A_MOVE: f64 = 0.75;

/// What bounds the history: a budget of tokens, and a number of messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Limits {
    pub budget: Bound,
    pub max_messages: Bound,
}

/// The first kept message, which Zhin remembers between turns.
#[derive(Clone, Debug)]
pub struct Anchor {
    role: Role,
    meta: Arc<Meta>,
}

impl Anchor {
    pub fn of(message: &Message) -> Self {
        Self { role: message.role, meta: message.meta.clone() }
    }

    pub fn row(&self) -> Option<i64> {
        self.meta.origin.row()
    }

    /// What Zhin recognises the message by.
    pub fn key(&self) -> (Role, i64, &str) {
        let id = self.meta.message_id.as_ref().or(self.meta.tool_call_id.as_ref());
        (self.role, self.meta.timestamp, id.map_or("", String::as_str))
    }
}

impl PartialEq for Anchor {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

/// What the window counts of a list.
#[derive(Clone, Copy)]
struct Count {
    tokens: usize,
    /// A step that it does not count may still change the list.
    may_change: bool,
}

struct Candidate {
    start: usize,
    anchor: Anchor,
    count: OnceLock<Count>,
}

/// The places where one list's history can start, and the costs measured so far. Costs do not
/// depend on the budget, so they are kept while the list itself need not be.
pub struct Candidates {
    pub head: usize,
    pub tail: usize,
    candidates: Vec<Candidate>,
    tail_cost: OnceLock<usize>,
}

impl Candidates {
    pub fn of(messages: &[Message]) -> Self {
        let is_summary = |first: &Message| {
            is_user(first)
                && first.texts().next().is_some_and(|block| block.text.starts_with(SUMMARY_LABEL))
        };
        let head = usize::from(messages.first().is_some_and(is_summary));
        let tail = last_turn_start(messages, is_user).max(head);
        let candidates = (head..tail)
            .filter(|&start| {
                start == head || (is_user(&messages[start]) && !is_user(&messages[start - 1]))
            })
            .map(|start| Candidate {
                start,
                anchor: Anchor::of(&messages[start]),
                count: OnceLock::new(),
            })
            .collect();
        Self { head, tail, candidates, tail_cost: OnceLock::new() }
    }

    /// Every possible start, the empty window last.
    pub fn starts(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.candidates.iter().map(|candidate| candidate.start).chain([self.tail])
    }

    pub fn anchor_at(&self, start: usize) -> Option<Anchor> {
        self.at(start).map(|candidate| candidate.anchor.clone())
    }

    fn at(&self, start: usize) -> Option<&Candidate> {
        self.candidates.get(self.candidates.binary_search_by_key(&start, |other| other.start).ok()?)
    }
}

/// A message list, which is only built if a cost has to be measured.
pub trait Messages {
    fn without(&self, gap: Range<usize>) -> Vec<Message>;
}

/// One pass of the window.
pub struct Window<'a, M> {
    pub candidates: &'a Candidates,
    pub messages: M,
    pub shaping: Shaping<'a>,
    pub limits: Limits,
}

impl<M: Messages> Window<'_, M> {
    fn count_without(&self, gap: Range<usize>) -> Count {
        let measured = self.shaping.measured(self.messages.without(gap));
        Count {
            tokens: estimate_messages(&measured),
            may_change: self.shaping.may_change(&measured),
        }
    }

    /// With the last turn.
    fn count_from(&self, start: usize) -> Count {
        let count = || self.count_without(self.candidates.head..start);
        match self.candidates.at(start) {
            Some(candidate) => *candidate.count.get_or_init(count),
            None => count(),
        }
    }

    /// The last turn alone, which the budget does not count.
    pub fn tail_cost(&self) -> usize {
        let Candidates { tail, tail_cost, .. } = self.candidates;
        *tail_cost.get_or_init(|| self.count_without(0..*tail).tokens)
    }

    pub fn cost(&self, start: usize) -> usize {
        self.count_from(start).tokens.saturating_sub(self.tail_cost())
    }

    /// With the last turn, and after every step that `shaping` has on, which is not how Zhin counts.
    pub fn tokens_sent(&self, start: usize, shaping: Shaping) -> usize {
        let has_step_off = shaping.steps.iter().any(|step| shaping.is_off(step));
        let count = self.count_from(start);
        if !has_step_off && !count.may_change {
            return count.tokens;
        }
        let kept = shaping.finish(self.messages.without(self.candidates.head..start));
        estimate_messages(&kept)
    }

    pub fn exceeds_cap(&self, start: usize) -> bool {
        !self.limits.max_messages.allows(self.candidates.tail - start)
    }

    pub fn fits(&self, start: usize, share: f64) -> bool {
        if start == self.candidates.tail {
            return true;
        }
        if self.exceeds_cap(start) {
            return false;
        }
        match self.limits.budget {
            Bound::AtMost(budget) => self.cost(start) as f64 <= budget as f64 * share,
            Bound::Unlimited => true,
        }
    }

    /// Whether these limits could have led to `start`: it fits, and the turn before it would not
    /// fit even after a move.
    pub fn could_start_at(&self, start: usize) -> bool {
        let earlier = self.candidates.starts().rfind(|&earlier| earlier < start);
        self.fits(start, 1.0)
            && earlier.is_none_or(|earlier| !self.fits(earlier, SHARE_AFTER_A_MOVE))
    }

    /// Returns the start, and remembers it in `anchor`.
    pub fn select(&self, anchor: &mut Option<Anchor>) -> usize {
        let Candidates { candidates, tail, .. } = self.candidates;
        if candidates.is_empty() {
            return *tail;
        }
        let first_fit = |from: usize, share: f64| {
            self.candidates
                .starts()
                .find(|&start| start >= from && self.fits(start, share))
                .unwrap_or(*tail)
        };
        let remembered = anchor
            .as_ref()
            .and_then(|anchor| candidates.iter().find(|other| other.anchor.key() == anchor.key()));
        let start = match remembered.map(|candidate| candidate.start) {
            None => first_fit(0, 1.0),
            Some(start) if self.fits(start, 1.0) => start,
            Some(start) => first_fit(start + 1, SHARE_AFTER_A_MOVE),
        };
        *anchor = self.candidates.anchor_at(start);
        start
    }
}
