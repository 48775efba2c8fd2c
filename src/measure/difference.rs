//! What the same turns cost and get under two scenarios.

use super::size::Label;
use super::{CallRow, Prompt, Tally};
use crate::analysis::lists::percentile;
use crate::model::{Area, BlockId, BudgetKey, Scene};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

#[derive(Clone)]
pub struct Difference {
    pub before: Tally,
    pub after: Tally,
    /// The turns remembered at the median, before and after, where that changes.
    pub memory: Vec<(BudgetKey, [usize; 2])>,
    /// Those that have a call.
    pub scenes: BTreeSet<Scene>,
    pub lost: Vec<PartChange>,
    pub gained: Vec<PartChange>,
}

/// A section, skill or tool that some chats get on one side only.
#[derive(Clone)]
pub struct PartChange {
    pub label: Label,
    pub area: Area,
    pub tokens: usize,
    pub scenes: BTreeSet<Scene>,
    /// By session key.
    pub chats: BTreeSet<String>,
}

impl Difference {
    /// Both sides have the same calls in the same order.
    pub fn between(
        before: &[CallRow],
        after: &[CallRow],
        counts: impl Fn(&CallRow) -> bool,
    ) -> Self {
        let pairs: Vec<(&CallRow, &CallRow)> =
            before.iter().zip(after).filter(|(row, _)| counts(row)).collect();
        let mut difference = Self {
            before: Tally::of(pairs.iter().map(|pair| pair.0)),
            after: Tally::of(pairs.iter().map(|pair| pair.1)),
            memory: Vec::new(),
            scenes: BTreeSet::new(),
            lost: Vec::new(),
            gained: Vec::new(),
        };
        let mut remembered: BTreeMap<BudgetKey, [Vec<usize>; 2]> = BTreeMap::new();
        let mut compared = HashSet::new();
        for (row, other) in pairs {
            let (Some(then), Some(now)) = (&row.size, &other.size) else { continue };
            if row.is_first {
                difference.scenes.insert(row.turn.scene);
                let [turns_then, turns_now] =
                    remembered.entry(row.turn.scene.budget_key()).or_default();
                turns_then.push(then.memory.turns);
                turns_now.push(now.memory.turns);
            }
            if compared.insert((Arc::as_ptr(&then.prompt), Arc::as_ptr(&now.prompt))) {
                note_missing(&mut difference.lost, &then.prompt, &now.prompt, row);
                note_missing(&mut difference.gained, &now.prompt, &then.prompt, row);
            }
        }
        for (key, sides) in remembered {
            let [then, now] = sides.map(|turns| percentile(turns, 50));
            if then != now {
                difference.memory.push((key, [then, now]));
            }
        }
        difference
    }

    pub fn is_priced(&self) -> bool {
        self.before.cost.amount().is_some() && self.after.cost.amount().is_some()
    }

    /// In money; without prices, in input tokens. A saving is negative.
    pub fn change(&self) -> f64 {
        self.change_in(self.is_priced())
    }

    pub fn change_in(&self, is_priced: bool) -> f64 {
        self.after.cost_or_input(is_priced) - self.before.cost_or_input(is_priced)
    }
}

/// Notes each part of `prompt` that `other` lacks.
fn note_missing(changes: &mut Vec<PartChange>, prompt: &Prompt, other: &Prompt, row: &CallRow) {
    for (part, label) in prompt.labelled_parts() {
        if label.id == BlockId::Unset
            || other.parts.iter().any(|known| known.id == part.id || known.content == part.content)
        {
            continue;
        }
        let place =
            changes.iter().position(|change| change.label.id == label.id).unwrap_or(changes.len());
        if place == changes.len() {
            let (scenes, chats) = Default::default();
            changes.push(PartChange {
                label: label.clone(),
                area: part.area,
                tokens: part.tokens,
                scenes,
                chats,
            });
        }
        changes[place].scenes.insert(row.turn.scene);
        changes[place].chats.insert(row.turn.session_key.clone());
    }
}
