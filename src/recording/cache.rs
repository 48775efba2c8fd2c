//! Keeping a few parsed recordings, since a rebuild asks for each many times.

use super::{AttemptRef, Recording};
use crate::model::RecordedTurn;
use crate::zhin::prompt::PromptRules;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Enough for the calls that one rebuild borrows from, and their neighbours.
const KEPT_RECORDINGS: usize = 12;
/// Beyond so many bytes of bodies, fewer are kept.
const KEPT_BYTES: usize = 2 << 20;
const FEWEST_KEPT: usize = 4;

/// The recordings used last.
pub struct RecordingCache {
    /// The newest first.
    kept: Mutex<Vec<Arc<Recording>>>,
    /// The threads that use it at once. Each adds as much room.
    readers: usize,
}

impl RecordingCache {
    pub fn new(readers: usize) -> Self {
        Self { kept: Mutex::default(), readers }
    }

    fn kept(&self) -> MutexGuard<'_, Vec<Arc<Recording>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(
        &self,
        turn: &Arc<RecordedTurn>,
        at: AttemptRef,
        rules: &PromptRules,
        own_rules: &dyn Fn() -> usize,
    ) -> Option<Arc<Recording>> {
        let known = self.kept().iter().find(|known| known.is_of(turn, at)).cloned();
        let recording = match known {
            Some(known) => known,
            None => {
                let neighbour = self.nearest(turn, at);
                Arc::new(Recording::read(turn, at, rules, own_rules, neighbour.as_deref())?)
            }
        };
        self.keep(recording.clone(), at);
        Some(recording)
    }

    /// The one that is likeliest to have the same tools and messages.
    fn nearest(&self, turn: &RecordedTurn, at: AttemptRef) -> Option<Arc<Recording>> {
        let distance = |known: &&Arc<Recording>| {
            let is_of_other_chat = known.turn.session_key != turn.session_key;
            let millis = known.turn.started_at.abs_diff(turn.started_at);
            (is_of_other_chat, millis, known.call.abs_diff(at.call))
        };
        self.kept().iter().min_by_key(distance).cloned()
    }

    fn keep(&self, recording: Arc<Recording>, at: AttemptRef) {
        let mut kept = self.kept();
        kept.retain(|known| !known.is_of(&recording.turn, at));
        kept.insert(0, recording);
        kept.truncate(KEPT_RECORDINGS * self.readers);
        while kept.len() > FEWEST_KEPT * self.readers
            && kept.iter().map(|known| known.raw.bytes()).sum::<usize>() > KEPT_BYTES * self.readers
        {
            kept.pop();
        }
    }
}
