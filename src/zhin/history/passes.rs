//! The window runs once at the start of a turn, and again before each model call.

use super::repair::repair;
use super::window::Candidates;
use super::{Anchor, Limits, Shaping, Window};
use crate::model::{Message, Role};
use std::ops::Range;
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

    fn without(&self, gap: Range<usize>, pass: &Pass) -> Vec<Message> {
        let messages = &self.messages[..pass.length];
        if !pass.repairs {
            return [&messages[..gap.start], &messages[gap.end..]].concat();
        }
        let mut repaired = repair(messages.iter().cloned());
        repaired.drain(gap);
        repaired
    }
}

#[derive(Clone)]
struct Pass {
    length: usize,
    repairs: bool,
    candidates: Arc<Candidates>,
}

/// The passes of one turn. Those that must give equal costs share their measurements.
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

    /// Runs every pass and returns the last one's start.
    pub fn run<'a>(
        &self,
        list: &dyn Fn() -> &'a TurnList,
        shaping: Shaping,
        limits: Limits,
        anchor: &mut Option<Anchor>,
    ) -> usize {
        self.0.iter().fold(0, |_, pass| {
            Window {
                candidates: &pass.candidates,
                list: &|gap| list().without(gap, pass),
                shaping,
                limits,
            }
            .select(anchor)
        })
    }

    /// Only the passes up to the turn's first call.
    pub fn first_call(&self) -> Self {
        Self(self.0[..2].to_vec())
    }

    /// The last pass. Its starts are indexes into [`TurnList::repaired`].
    pub fn with_last<'a, T>(
        &self,
        list: &dyn Fn() -> &'a TurnList,
        shaping: Shaping,
        limits: Limits,
        inspect: impl FnOnce(&Window) -> T,
    ) -> T {
        let pass = &self.0[self.0.len() - 1];
        inspect(&Window {
            candidates: &pass.candidates,
            list: &|gap| list().without(gap, pass),
            shaping,
            limits,
        })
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
