//! What the last reading of the store found.

use super::linking::Linker;
use crate::model::{Config, Database, Diagnostic, ModelCatalog, SessionInfo};
use crate::source::error::StoreError;
use crate::source::store::Store;
use crate::text::tr;
use std::sync::Arc;

/// Who named the database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NamedBy {
    Flag,
    Config,
    /// It is Zhin's default file.
    Nobody,
}

/// After a failure, the sessions are those of the last reading that worked.
#[derive(Clone)]
pub struct StoreState {
    pub store: Store,
    pub(super) named_by: NamedBy,
    pub(super) sessions: Vec<SessionInfo>,
    pub(super) catalogs: Arc<[ModelCatalog]>,
    pub(super) linker: Linker,
    failure: Option<Arc<StoreError>>,
    is_recovered: bool,
}

impl StoreState {
    pub(super) fn unread(database: Database, named_by: NamedBy) -> Self {
        Self {
            store: Store::new(database),
            named_by,
            sessions: Vec::new(),
            catalogs: Arc::default(),
            linker: Linker::default(),
            failure: None,
            is_recovered: false,
        }
    }

    /// May take as long as a server's timeout. With a config, also finds the landmarks that
    /// captures are tied to.
    pub(super) fn read_again(&self, for_captures: Option<&Config>) -> Self {
        let mut state = self.clone();
        match self.store.sessions() {
            Err(error) => state.failure = Some(Arc::new(error)),
            Ok(list) => {
                state.failure = None;
                state.sessions = list.sessions;
                state.catalogs = list.catalogs.into();
                state.is_recovered = list.is_recovered;
                if let Some(config) = for_captures {
                    state.linker.refresh(&self.store, &state.sessions, config);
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
        let error = self.failure.as_deref()?;
        let message = self.store.explain(error);
        match (error, self.named_by) {
            (StoreError::Missing, NamedBy::Nobody) => None,
            // A bot that has never run has no file yet.
            (StoreError::Missing, NamedBy::Config) | (StoreError::Unsupported(_), _) => {
                Some(Diagnostic::warning(message))
            }
            _ => Some(Diagnostic::error(message)),
        }
    }

    pub(super) fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::from_iter(self.failure());
        if self.is_recovered {
            diagnostics.push(Diagnostic::warning(tr!(
                "{path} has the journal of an unfinished write, as after a crash; this is a recovered private copy",
                "{path} 留有未完成写入的日志（可能发生过崩溃）；这里显示的是恢复后的私有副本",
                path = self.store.place()
            )));
        }
        diagnostics
    }
}
