//! What earlier replays of one session have worked out. Forgetting any of it changes no result.

use super::{CallRef, Conversation};
use crate::zhin::history::roles::RoleLabels;
use crate::zhin::history::{Anchor, Limits, Passes};
use crate::zhin::release::RuleSet;
use crate::zhin::rows::VISIBLE_ROWS;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the window's costs depend on, apart from the rows.
#[derive(Clone, Default, PartialEq)]
pub struct Basis {
    pub zone: Option<String>,
    pub row_limit: usize,
    pub role_labels: RoleLabels,
}

/// What a replay's anchors depend on, apart from the basis.
#[derive(PartialEq, Eq, Hash)]
pub struct ReplayKey {
    pub named_release: Option<&'static str>,
    pub limits_by_scene: [Limits; 8],
}

#[derive(Default)]
pub struct ReplayMemory(Mutex<Remembered>);

#[derive(Default)]
pub struct Remembered {
    basis: Basis,
    /// By turn index, with the release that they were measured for.
    pub passes: HashMap<usize, (&'static RuleSet, Arc<Passes>)>,
    /// The anchor before a turn, by the turn's index.
    pub anchors: HashMap<ReplayKey, BTreeMap<usize, Option<Anchor>>>,
    pub recorded_starts: HashMap<CallRef, usize>,
}

impl ReplayMemory {
    fn lock(&self) -> MutexGuard<'_, Remembered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets what was measured on another basis.
    pub fn under(&self, basis: &Basis) -> MutexGuard<'_, Remembered> {
        let mut remembered = self.lock();
        if remembered.basis != *basis {
            *remembered = Remembered { basis: basis.clone(), ..Remembered::default() };
        }
        remembered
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
        let mut kept = Remembered { basis: earlier.basis.clone(), ..Remembered::default() };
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
