//! The one cache of what has been measured. A key is the digest of all that its value was made
//! from, so no entry can go stale, and none is ever invalidated.

use super::digest;
use crate::analysis::{Inspector, SourceChoice};
use crate::model::{ModelCatalog, Workspace};
use crate::rebuild::{CallRef, WhatIf};
use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Once so many have been used, those that were not used since the last time are dropped.
const GENERATION: usize = 3_000;
const MOST_SETTINGS: usize = 32;

/// Settings have no digest of their own, so each distinct set of them gets a number.
#[derive(PartialEq)]
struct Settings {
    files: [Arc<Workspace>; 2],
    catalogs: Arc<[ModelCatalog]>,
    what_if: WhatIf,
    source: SourceChoice,
    attempt: Option<(CallRef, usize)>,
    tokenizer: String,
}

type Values = HashMap<u64, Arc<dyn Any + Send + Sync>>;

#[derive(Default)]
struct Contents {
    settings: Vec<(Settings, u64)>,
    numbers_given: u64,
    recent: Values,
    older: Values,
}

#[derive(Default)]
pub struct Cache(Mutex<Contents>);

impl Cache {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stands in a key for all of an inspector but its session and the recordings.
    pub(super) fn number_of(&self, inspector: &Inspector) -> u64 {
        let rebuilder = &inspector.rebuilder;
        let settings = Settings {
            files: [rebuilder.snapshot.workspace.clone(), rebuilder.workspace().clone()],
            catalogs: rebuilder.snapshot.catalogs.clone(),
            what_if: inspector.what_if.clone(),
            source: inspector.source,
            attempt: inspector.attempt,
            tokenizer: inspector.tokenizer.name().into(),
        };
        let mut contents = self.contents();
        if let Some((_, number)) = contents.settings.iter().find(|(known, _)| *known == settings) {
            return *number;
        }
        contents.numbers_given += 1;
        let number = contents.numbers_given;
        contents.settings.insert(0, (settings, number));
        contents.settings.truncate(MOST_SETTINGS);
        number
    }

    pub(super) fn get<T: Send + Sync + 'static>(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> T,
    ) -> Arc<T> {
        let key = digest((TypeId::of::<T>(), inputs));
        let known = {
            let contents = self.contents();
            contents.recent.get(&key).or_else(|| contents.older.get(&key)).cloned()
        };
        let value =
            known.and_then(|value| value.downcast().ok()).unwrap_or_else(|| Arc::new(make()));
        let mut contents = self.contents();
        contents.recent.insert(key, value.clone());
        if contents.recent.len() >= GENERATION {
            contents.older = std::mem::take(&mut contents.recent);
        }
        value
    }
}
