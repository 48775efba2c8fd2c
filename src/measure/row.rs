//! One call without its text, and sums of such rows.

use super::{Prompt, Size};
use crate::analysis::prices;
use crate::model::{Cost, ProviderCount, Scene, Segment, Snapshot, TurnPlace};
use crate::rebuild::{CallFacts, CallRef};
use crate::text::Text;
use std::collections::HashMap;
use std::sync::Arc;

/// What the calls of one turn have in common. A sub-agent's calls belong to the turn that it ran under.
#[derive(Debug)]
pub struct TurnInfo {
    pub id: String,
    pub session_key: String,
    /// `None` if only the usage tables still know it.
    pub place: Option<TurnPlace>,
    pub started_at: i64,
    pub scene: Scene,
    /// The first words of its question.
    pub opening: Text,
    /// False for a request for a summary, or a sub-agent whose turn is not known: billed, but no turn.
    pub is_counted: bool,
    /// A decision of the interjection judge, which is no turn either.
    pub is_judgment: bool,
}

#[derive(Clone)]
pub struct CallRow {
    pub turn: Arc<TurnInfo>,
    pub is_first: bool,
    /// The place of its session in the traffic; `None` if only the usage tables know the call.
    pub session: Option<usize>,
    pub at: CallRef,
    pub facts: CallFacts,
    /// It is a step of the conversation: neither a sub-agent's call nor a side call.
    pub is_step: bool,
    /// A call that failed without a count is taken to be free.
    pub is_billed: bool,
    /// The provider's own; in a simulation, what it would have counted.
    pub count: Option<ProviderCount>,
    pub cost: Cost,
    /// `None` if it was not asked for, or nothing is left of the request.
    pub size: Option<Arc<Size>>,
}

impl CallRow {
    pub fn model(&self) -> &str {
        self.facts.model.as_deref().unwrap_or("unknown")
    }

    pub fn time(&self) -> i64 {
        self.facts.sent_at.unwrap_or(self.turn.started_at)
    }

    /// Our own count of the request; 0 where it was not measured.
    pub fn tokens(&self) -> usize {
        self.size.as_ref().map_or(0, |size| size.total())
    }

    pub fn history_tokens(&self) -> usize {
        self.size.as_ref().map_or(0, |size| size.tokens_of(Segment::History))
    }

    /// What it would have cost with another count.
    pub fn cost_with(&self, count: ProviderCount, snapshot: &Snapshot) -> Cost {
        prices::cost(snapshot, &self.facts, count)
    }
    /// To another model, and to another service where one is named. It then needs a new price.
    pub fn send_to(&mut self, model: &str, service: Option<&String>) {
        let was_elsewhere =
            |service: &String| self.facts.service.as_ref().is_some_and(|own| own != service);
        // What the provider charged for one model says nothing of another.
        if self.model() != model || service.is_some_and(was_elsewhere) {
            self.facts.receipt = None;
        }
        self.facts.model = Some(model.into());
        self.facts.service = service.cloned().or(self.facts.service.take());
    }

    pub fn price(&mut self, snapshot: &Snapshot) {
        self.cost = match self.count {
            Some(count) => prices::cost(snapshot, &self.facts, count),
            None => prices::cost_without_count(snapshot, &self.facts),
        };
    }
}

/// The rows of each turn, which follow each other.
pub fn by_turn(rows: &[CallRow]) -> impl Iterator<Item = &[CallRow]> {
    rows.chunk_by(|a, b| Arc::ptr_eq(&a.turn, &b.turn))
}

/// A sum of rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub turns: usize,
    pub calls: usize,
    /// The calls that the provider gave no count for.
    pub uncounted: usize,
    pub input: usize,
    pub cached: usize,
    pub output: usize,
    pub cost: Cost,
}

impl Tally {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a CallRow>) -> Self {
        let mut tally = Self::default();
        for row in rows {
            tally.add(row);
        }
        tally
    }

    pub fn add(&mut self, row: &CallRow) {
        self.turns += usize::from(row.is_first && row.turn.is_counted);
        if !row.is_billed {
            return;
        }
        self.calls += 1;
        self.cost += row.cost;
        let Some(count) = row.count else {
            self.uncounted += 1;
            return;
        };
        self.input += count.input;
        self.cached += count.cached.unwrap_or(0);
        self.output += count.output.unwrap_or(0);
    }

    pub fn is_priced(&self) -> bool {
        self.cost.amount().is_some() && !self.cost.is_partial()
    }

    pub fn uncached(&self) -> usize {
        self.input.saturating_sub(self.cached)
    }

    /// What an edit is measured in. Both of its sides must agree on `is_priced`.
    pub fn cost_or_input(&self, is_priced: bool) -> f64 {
        if is_priced { self.cost.known() } else { self.input as f64 }
    }

    /// The cost; without every price, the uncached tokens.
    pub fn expense(&self) -> f64 {
        if self.is_priced() { self.cost.known() } else { self.uncached() as f64 }
    }

    /// By cost, and by input where that is equal or unknown.
    pub fn dearer_first(&self, other: &Self) -> std::cmp::Ordering {
        other.cost.known().total_cmp(&self.cost.known()).then(other.input.cmp(&self.input))
    }
}

/// Changes the prompts of some rows. The change is worked out once for each prompt of each session.
pub fn amend_prompts<'a>(
    rows: impl Iterator<Item = &'a mut CallRow>,
    change: impl Fn(&CallRow, &mut Prompt),
) {
    // The old prompt is kept too, so that no other takes its address.
    let mut amended: HashMap<(*const Prompt, Option<usize>), [Arc<Prompt>; 2]> = HashMap::new();
    for row in rows {
        let Some(size) = row.size.clone() else { continue };
        let [_, prompt] =
            amended.entry((Arc::as_ptr(&size.prompt), row.session)).or_insert_with(|| {
                let mut prompt = Prompt::clone(&size.prompt);
                change(row, &mut prompt);
                [size.prompt.clone(), Arc::new(prompt)]
            });
        row.size = Some(Arc::new(Size { prompt: prompt.clone(), ..Size::clone(&size) }));
    }
}
