//! The window runs once at the start of a turn, and again before each model call.

use super::repair::repair;
use super::window::{Candidates, Messages, Window};
use super::{Anchor, Limits, Shaping};
use crate::model::{Message, Role};
use std::cell::LazyCell;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// The loaded history, followed by the unsaved turn up to one call.
#[derive(Clone, Default)]
pub struct TurnList {
    pub messages: Vec<Message>,
    pub stored: usize,
}

impl TurnList {
    pub fn new(mut history: Vec<Message>, current: Vec<Message>) -> Self {
        let stored = history.len();
        history.extend(current);
        Self { messages: history, stored }
    }

    /// The list that the last call sees.
    pub fn repaired(&self) -> Vec<Message> {
        repair(self.messages.iter().cloned())
    }
}

/// A turn's list, built when first needed. Most replayed turns never need it.
pub type LazyList<'a> = LazyCell<TurnList, Box<dyn FnOnce() -> TurnList + 'a>>;

/// The list as one pass sees it.
pub struct PassList<'a> {
    list: &'a dyn Deref<Target = TurnList>,
    pass: &'a Pass,
}

impl Messages for PassList<'_> {
    fn without(&self, gap: Range<usize>) -> Vec<Message> {
        let messages = &self.list.messages[..self.pass.length];
        if !self.pass.repairs {
            return [&messages[..gap.start], &messages[gap.end..]].concat();
        }
        let mut repaired = repair(messages.iter().cloned());
        repaired.drain(gap);
        repaired
    }
}

/// The window as it runs before one model call.
pub type PassWindow<'a> = Window<'a, PassList<'a>>;

#[derive(Clone)]
struct Pass {
    length: usize,
    repairs: bool,
    candidates: Arc<Candidates>,
}

/// The passes of one turn: at least two, since one runs before the first call's. Those that must give equal costs share their measurements.
pub struct Passes(Vec<Pass>);

impl Passes {
    pub fn plan(list: &TurnList) -> Self {
        let TurnList { messages, stored } = list;
        let mut lengths = (*stored..messages.len())
            .filter(|&index| messages[index].role == Role::Assistant)
            .chain([messages.len()]);
        let length = lengths.next().unwrap_or_default();
        let opening = &messages[..length];
        let mut passes =
            vec![Pass { length, repairs: false, candidates: Arc::new(Candidates::of(opening)) }];
        let repaired = |length: usize| {
            let candidates = Arc::new(Candidates::of(&repair(messages[..length].iter().cloned())));
            Pass { length, repairs: true, candidates }
        };
        passes.push(if is_sound(opening) { passes[0].clone() } else { repaired(length) });
        let interrupted = opening.iter().rfind(|message| message.role == Role::Assistant);
        let costs_can_change = interrupted.is_some_and(|message| message.calls().next().is_some())
            || messages[length..].iter().any(|message| {
                message.role == Role::User
                    || !message.meta.covers.is_empty()
                    || message.texts().any(|block| block.context_ref.is_some())
            });
        for length in lengths {
            passes.push(if costs_can_change { repaired(length) } else { passes[1].clone() });
        }
        Self(passes)
    }

    /// Every anchor that the turn can tell apart, if its first pass has any to choose from.
    pub fn distinct_anchors(&self) -> Option<Vec<Option<Anchor>>> {
        let candidates = &self.0[0].candidates;
        let anchors: Vec<Option<Anchor>> =
            candidates.starts().map(|start| candidates.anchor_at(start)).collect();
        (anchors.len() > 1).then_some(anchors)
    }
}

/// A turn's passes, with all that running them takes.
#[derive(Clone, Copy)]
pub struct TurnWindows<'a> {
    passes: &'a [Pass],
    list: &'a dyn Deref<Target = TurnList>,
    shaping: Shaping<'a>,
    limits: Limits,
}

impl<'a> TurnWindows<'a> {
    pub fn new(
        passes: &'a Passes,
        list: &'a dyn Deref<Target = TurnList>,
        shaping: Shaping<'a>,
        limits: Limits,
    ) -> Self {
        Self { passes: &passes.0, list, shaping, limits }
    }

    pub fn list(&self) -> &TurnList {
        self.list
    }

    /// Only the passes up to the turn's first call.
    pub fn of_first_call(self) -> Self {
        Self { passes: &self.passes[..2], ..self }
    }

    /// Runs every pass, and returns the last one's start.
    pub fn run(&self, anchor: &mut Option<Anchor>) -> usize {
        let mut start = 0;
        for pass in self.passes {
            start = self.window(pass).select(anchor);
        }
        start
    }

    /// Its starts are indexes into [`TurnList::repaired`].
    pub fn last(&self) -> PassWindow<'a> {
        self.window(&self.passes[self.passes.len() - 1])
    }

    fn window(&self, pass: &'a Pass) -> PassWindow<'a> {
        let messages = PassList { list: self.list, pass };
        Window {
            candidates: &pass.candidates,
            messages,
            shaping: self.shaping,
            limits: self.limits,
        }
    }
}

/// True if repair would change nothing: each call is directly followed by its result.
fn is_sound(messages: &[Message]) -> bool {
    let mut rest = messages.iter();
    while let Some(message) = rest.next() {
        let sound = match message.role {
            Role::User => true,
            Role::Event => message.meta.is_known_event,
            Role::Assistant => message.calls().enumerate().all(|(index, call)| {
                let is_repeat = message.calls().take(index).any(|earlier| earlier.id == call.id);
                let answer = rest.next().filter(|result| result.role == Role::ToolResult);
                !is_repeat
                    && answer
                        .is_some_and(|result| result.meta.tool_call_id.as_ref() == Some(&call.id))
            }),
            _ => false,
        };
        if !sound {
            return false;
        }
    }
    true
}
