use super::{Diagnostic, RecordIndex, SessionInfo, StoredSession, Workspace};
use jiff::tz::TimeZone;
use std::sync::Arc;

/// Everything that a rebuild may know.
#[derive(Clone)]
pub struct Snapshot {
    pub workspace: Arc<Workspace>,
    /// Newest first.
    pub sessions: Arc<Vec<SessionInfo>>,
    /// The session on view; an empty one if there is none.
    pub session: Arc<StoredSession>,
    pub recorded: Arc<RecordIndex>,
    /// The one that is likeliest to be this project's comes first.
    pub catalogs: Arc<[super::ModelCatalog]>,
    pub price_file: Option<Arc<super::PriceFile>>,
    pub local_zone: TimeZone,
    pub now: i64,
    pub store_diagnostics: Vec<Diagnostic>,
}

impl Snapshot {
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.workspace
            .diagnostics
            .iter()
            .chain(&self.store_diagnostics)
            .chain(&self.recorded.diagnostics)
    }
}
