//! What earlier replays of one session have worked out. Forgetting any of it changes no result.

use super::call_ref::CallRef;
use super::conversation::Conversation;
use crate::model::Model;
use crate::zhin::history::roles::RoleLabels;
use crate::zhin::history::{Anchor, Limits, Passes};
use crate::zhin::release::RuleSet;
use crate::zhin::rows::VISIBLE_ROWS;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the window's costs depend on, apart from the rows.
#[derive(Clone, Default, PartialEq)]
pub struct CostInputs {
    pub zone: Option<String>,
    pub row_limit: usize,
    pub role_labels: RoleLabels,
}

/// What a replay's anchors depend on, apart from those.
#[derive(PartialEq, Eq, Hash)]
pub struct ReplayKey {
    pub named_release: Option<&'static str>,
    pub limits_by_scene: [Limits; 8],
}

#[derive(Default)]
pub struct ReplayMemory(Mutex<ReplayResults>);

/// The costs and anchors that earlier replays measured.
#[derive(Default)]
pub struct ReplayResults {
    inputs: CostInputs,
    /// By turn index, with the release that they were measured for.
    pub passes: HashMap<usize, (&'static RuleSet, Arc<Passes>)>,
    /// The tokens of a turn that are not sent, by its index and the release's name, with the model.
    pub unsent: HashMap<(usize, &'static str), (Model, usize)>,
    /// The anchor before a turn, by the turn's index.
    pub anchors: HashMap<ReplayKey, BTreeMap<usize, Option<Anchor>>>,
    /// Where a recording's history starts, by its call and the release's name, for each model that it was compared under.
    pub recorded_starts: HashMap<(CallRef, &'static str), Vec<(Model, usize)>>,
}

impl ReplayMemory {
    fn lock(&self) -> MutexGuard<'_, ReplayResults> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets what was measured under other inputs.
    pub fn under(&self, inputs: &CostInputs) -> MutexGuard<'_, ReplayResults> {
        let mut results = self.lock();
        if results.inputs != *inputs {
            *results = ReplayResults { inputs: inputs.clone(), ..ReplayResults::default() };
        }
        results
    }

    /// What still holds after a reload. If the session has only grown, that is its old turns' costs.
    pub fn carried_over(&self, then: &Conversation, now: &Conversation) -> Self {
        let has_only_grown = now.session.rows.len() <= VISIBLE_ROWS
            && now.session.has_only_grown_since(&then.session);
        if !has_only_grown {
            return Self::default();
        }
        let mut old_places = HashMap::new();
        for (index, turn) in then.turns.iter().enumerate() {
            old_places.insert((&turn.rows, turn.started_at), index);
        }
        let earlier = self.lock();
        let mut kept = ReplayResults { inputs: earlier.inputs.clone(), ..ReplayResults::default() };
        for (index, turn) in now.turns.iter().enumerate() {
            if let Some(old_place) = old_places.get(&(&turn.rows, turn.started_at))
                && let Some(passes) = earlier.passes.get(old_place)
            {
                kept.passes.insert(index, passes.clone());
            }
        }
        Self(Mutex::new(kept))
    }
}
