//! Keeping a snapshot up to date. What cannot be read again keeps its last good value.

use super::linking::Linker;
use crate::model::{
    Database, Diagnostic, RecordIndex, SessionInfo, Snapshot, StoredSession, Workspace,
};
use crate::recording::capture::Capture;
use crate::say::Text;
use crate::source::captures::{CaptureFiles, default_folder};
use crate::source::store::{Store, address};
use crate::source::traces::TraceFolder;
use crate::source::watch::Watched;
use crate::source::workspace::{BOOTSTRAP_NAMES, global_paths, read_workspace};
use crate::source::{config, file, skills};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone)]
pub struct Locations {
    pub root: PathBuf,
    pub traces: Option<PathBuf>,
    pub captures: Option<PathBuf>,
    pub database: Option<Database>,
    pub environment: String,
}

impl Locations {
    pub fn trace_folder(&self) -> PathBuf {
        self.traces.clone().unwrap_or_else(|| self.root.join("data").join("agent-traces"))
    }
}

pub struct Loader {
    pub locations: Locations,
    pub workspace: Arc<Workspace>,
    /// The traces and the captures, joined.
    pub recorded: Arc<RecordIndex>,
    pub store: Store,
    /// Why the store could not be read last time.
    pub store_failure: Option<Text>,
    /// The id or key of the session on view; `None` is the latest.
    pub chosen: Option<String>,
    folder: TraceFolder,
    traces: Arc<RecordIndex>,
    capture_files: CaptureFiles,
    captures: Vec<Arc<Capture>>,
    /// Only the newest captures have been read so far.
    has_partial_captures: bool,
    linker: Linker,
    stored: Vec<SessionInfo>,
    session: Arc<StoredSession>,
}

impl Loader {
    /// Reads the workspace, but neither the store nor the traces yet.
    pub fn new(locations: Locations) -> Self {
        let workspace = Arc::new(read_workspace(&locations.root, &locations.environment, None));
        Self {
            store: Store::new(database(&locations, &workspace)),
            folder: TraceFolder::new(locations.trace_folder(), locations.traces.is_none()),
            traces: Arc::default(),
            recorded: Arc::default(),
            capture_files: CaptureFiles::new(
                locations.captures.clone().or_else(|| default_folder(&locations.root)),
            ),
            captures: Vec::new(),
            has_partial_captures: false,
            linker: Linker::default(),
            store_failure: None,
            chosen: None,
            stored: Vec::new(),
            session: Arc::default(),
            locations,
            workspace,
        }
    }

    pub fn reload_workspace(&mut self) {
        let workspace = read_workspace(
            &self.locations.root,
            &self.locations.environment,
            Some(&self.workspace),
        );
        if workspace != *self.workspace {
            self.workspace = Arc::new(workspace);
        }
        let database = database(&self.locations, &self.workspace);
        if database != self.store.database {
            self.store = Store::new(database);
            self.reload_store();
        }
    }

    /// Reads only the ends of the traces and captures, which is nearly always all that the last
    /// turn needs.
    pub fn load_newest_recordings(&mut self) {
        self.traces = Arc::new(self.folder.newest());
        self.captures = self.capture_files.newest();
        self.has_partial_captures = !self.captures.is_empty();
        self.join();
    }

    pub fn reload_traces(&mut self) {
        if self.folder.refresh() || self.traces.partial {
            self.traces = Arc::new(self.folder.index(&self.locations.root));
            self.join();
        }
    }

    pub fn reload_recordings(&mut self) {
        self.reload_traces();
        self.reload_captures();
    }

    pub fn capture_diagnostics(&self) -> Vec<Diagnostic> {
        self.capture_files.diagnostics(&self.locations.root)
    }

    pub fn reload_captures(&mut self) {
        if self.capture_files.refresh() || self.has_partial_captures {
            self.captures = self.capture_files.captures();
            self.has_partial_captures = false;
            self.refresh_landmarks();
            self.join();
        }
    }

    pub fn has_captures(&self) -> bool {
        !self.captures.is_empty()
    }

    fn refresh_landmarks(&mut self) -> bool {
        self.has_captures()
            && !self.has_partial_captures
            && self.store_failure.is_none()
            && self.linker.refresh(&mut self.store, &self.stored, &self.workspace.config)
    }

    fn join(&mut self) {
        let diagnostics = self.capture_diagnostics();
        if !self.has_captures() && diagnostics.is_empty() {
            self.recorded = self.traces.clone();
            return;
        }
        let mut joined = self.linker.join(&self.traces, &self.captures, &self.workspace.config);
        joined.diagnostics.extend(diagnostics);
        joined.partial = self.traces.partial || self.has_partial_captures;
        self.recorded = Arc::new(joined);
    }

    /// Reads the list of sessions, but no rows.
    pub fn reload_sessions(&mut self) {
        self.read_store(|_| None);
        if self.refresh_landmarks() {
            self.join();
        }
    }

    pub fn reload_store(&mut self) {
        let chosen = self.chosen.clone();
        let session = self.read_store(|sessions| choose(sessions, chosen.as_deref()).cloned());
        let mut has_new_landmarks = false;
        if let Some(session) = session.filter(|session| *session != *self.session) {
            if self.has_captures() {
                self.linker.learn(&session, &self.workspace.config);
                has_new_landmarks = true;
            }
            self.session = Arc::new(session);
        }
        if self.refresh_landmarks() || has_new_landmarks {
            self.join();
        }
    }

    fn read_store(
        &mut self,
        choose: impl Fn(&[SessionInfo]) -> Option<SessionInfo>,
    ) -> Option<StoredSession> {
        let loaded = self.store.load(choose);
        self.store_failure = loaded.as_ref().err().cloned();
        let (sessions, session) = loaded.ok()?;
        self.stored = sessions;
        session
    }

    /// True unless the store is only Zhin's default file, and that is absent.
    pub fn expects_store(&self) -> bool {
        self.locations.database.is_some()
            || self.workspace.config.database.is_some()
            || matches!(&self.store.database, Database::Sqlite(path) if path.exists())
    }

    /// Those of the store, then those that only recordings know; each newest first.
    pub fn sessions(&self) -> Vec<SessionInfo> {
        let mut keys: HashSet<&str> = self.stored.iter().map(|info| info.key.as_str()).collect();
        let unstored =
            self.recorded.turns.iter().rev().filter(|turn| keys.insert(&turn.session_key));
        let traced = unstored.map(|turn| SessionInfo {
            key: turn.session_key.clone(),
            status: "traced".into(),
            updated_at: turn.ended_at,
            ..SessionInfo::default()
        });
        self.stored.iter().cloned().chain(traced).collect()
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let sessions = self.sessions();
        let chosen = choose(&sessions, self.chosen.as_deref());
        if let Some(info) = chosen.filter(|info| {
            info.handle() != self.session.info.handle()
                && (info.id.is_none() || self.store_failure.is_some())
        }) {
            self.session =
                Arc::new(StoredSession { info: info.clone(), ..StoredSession::default() });
        }
        let failure = self.store_failure.clone().filter(|_| self.expects_store());
        let is_ordinary = match &self.store.database {
            // A bot that has never run has no file yet.
            Database::Sqlite(path) => self.locations.database.is_none() && !path.exists(),
            database => matches!(database, Database::Unreadable(_)),
        };
        let failure =
            failure.map(if is_ordinary { Diagnostic::warning } else { Diagnostic::error });
        Snapshot {
            workspace: self.workspace.clone(),
            sessions: Arc::new(sessions),
            session: self.session.clone(),
            recorded: self.recorded.clone(),
            local_zone: jiff::tz::TimeZone::system(),
            now: jiff::Timestamp::now().as_millisecond(),
            store_diagnostics: failure
                .into_iter()
                .chain(self.store.caveat.clone().map(Diagnostic::warning))
                .collect(),
        }
    }

    pub fn watched(&self) -> Watched {
        let root = &self.locations.root;
        let mut files = global_paths(root, &self.workspace.config.context_paths);
        let names = config::NAMES.into_iter().chain(BOOTSTRAP_NAMES).chain([".env"]);
        files.extend(
            names
                .map(|name| root.join(name))
                .chain([root.join(format!(".env.{}", self.locations.environment))]),
        );
        let skills = root.join(skills::SKILLS_FOLDER);
        for name in file::names_in(&skills) {
            files.push(skills.join(name).join("SKILL.md"));
        }
        let folders = vec![skills, root.join("prompts")];
        let database = if let Database::Sqlite(path) = &self.store.database {
            Some(path.clone())
        } else {
            None
        };
        Watched {
            files,
            folders,
            database,
            traces: self.folder.path.clone(),
            captures: self.capture_files.path.clone(),
        }
    }
}

fn database(locations: &Locations, workspace: &Workspace) -> Database {
    let named = locations.database.clone().or_else(|| workspace.config.database.clone());
    named.unwrap_or_else(|| Database::Sqlite(locations.root.join(address::DEFAULT_FILE)))
}

/// By session id, else by key; of a key's epochs, the active one.
fn choose<'a>(sessions: &'a [SessionInfo], chosen: Option<&str>) -> Option<&'a SessionInfo> {
    let by_id = sessions.iter().find(|info| chosen.is_some() && info.id.as_deref() == chosen);
    by_id.or_else(|| {
        sessions
            .iter()
            .filter(|info| chosen.is_none_or(|key| info.key == key))
            .min_by_key(|info| info.status != "active")
    })
}
