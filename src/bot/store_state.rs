//! What the last reading of the store found.

use super::linking::Linker;
use crate::model::{Config, Diagnostic, ModelCatalog, SessionInfo};
use crate::source::records::{Records, StoreFailure};
use std::sync::Arc;

/// After a failure, the sessions are those of the last reading that worked.
#[derive(Clone, Default)]
pub struct StoreState {
    pub sessions: Vec<SessionInfo>,
    pub catalogs: Arc<[ModelCatalog]>,
    pub linker: Linker,
    /// Where records were looked for, if there is none of any kind.
    pub absence: Option<Diagnostic>,
    failure: Option<StoreFailure>,
    warning: Option<Diagnostic>,
}

impl StoreState {
    /// May take as long as a server's timeout. With a config, also finds the landmarks that
    /// captures are tied to.
    pub fn read_again(&self, records: &dyn Records, for_captures: Option<&Config>) -> Self {
        let mut state = Self { absence: records.absence().map(Diagnostic::note), ..self.clone() };
        match records.sessions() {
            Err(failure) => state.failure = Some(failure),
            Ok(list) => {
                state.failure = None;
                state.sessions = list.sessions;
                state.catalogs = list.catalogs.into();
                state.warning = list.warning;
                if let Some(config) = for_captures {
                    state.linker.refresh(records, &state.sessions, config);
                }
            }
        }
        state
    }

    pub fn is_readable(&self) -> bool {
        self.failure.is_none()
    }

    /// `None` also for a bot that simply has no store.
    pub fn failure(&self) -> Option<Diagnostic> {
        let StoreFailure::Unread(diagnostic) = self.failure.as_ref()? else { return None };
        Some(diagnostic.clone())
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.failure().into_iter().chain(self.warning.clone()).collect()
    }
}
