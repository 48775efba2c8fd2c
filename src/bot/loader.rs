//! Keeping a bot up to date. What cannot be read again keeps its last good value.

use super::store_state::NamedBy;
use super::whole::all_sessions;
use super::{Bot, Session, StoreState};
use crate::model::{Database, Diagnostic, RecordIndex, SessionDigest, SessionInfo, Workspace};
use crate::model::{ModelCatalog, Secret};
use crate::recording::capture::Capture;
use crate::recording::link::UNPLACED_KEY;
use crate::source::captures::{CaptureFiles, default_folder};
use crate::source::error::MIB;
use crate::source::secrets::secrets_of_database;
use crate::source::store::{Store, address};
use crate::source::traces::TraceFolder;
use crate::source::watch::Watched;
use crate::source::workspace::{BOOTSTRAP_NAMES, global_paths, read_workspace};
use crate::source::{config, file, skills};
use crate::text::{Text, tr};
use jiff::tz::TimeZone;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where the user said that things are.
#[derive(Clone)]
pub struct Locations {
    pub root: PathBuf,
    pub traces: Option<PathBuf>,
    pub captures: Option<PathBuf>,
    pub database: Option<Database>,
    pub price_file: Option<Arc<crate::model::PriceFile>>,
    /// `None` leaves it to [`Locations::read_workspace`].
    pub environment: Option<String>,
}

impl Locations {
    fn trace_folder(&self) -> PathBuf {
        self.traces.clone().unwrap_or_else(|| self.root.join("data").join("agent-traces"))
    }

    fn store_of(&self, workspace: &Workspace) -> StoreState {
        match (&self.database, &workspace.config.database) {
            (Some(database), _) => StoreState::unread(database.clone(), NamedBy::Flag),
            (None, Some(database)) => StoreState::unread(database.clone(), NamedBy::Config),
            (None, None) => StoreState::unread(
                Database::Sqlite(self.root.join(address::DEFAULT_FILE)),
                NamedBy::Nobody,
            ),
        }
    }

    fn leads_to_store(&self, workspace: &Workspace) -> bool {
        match &self.store_of(workspace).store.database {
            Database::Sqlite(path) => path.is_file(),
            Database::Server(_) => !workspace.config.has_database_gap,
            Database::Unreadable(_) => false,
        }
    }

    /// Zhin's production guide starts the bot with `.env.production`, and nothing records that.
    fn read_workspace(&self, previous: Option<&Workspace>) -> Workspace {
        let mut workspace = read_workspace(
            &self.root,
            self.environment.as_deref().unwrap_or("development"),
            previous,
        );
        let may_choose = self.environment.is_none() && self.database.is_none();
        if may_choose
            && self.root.join(".env.production").exists()
            && !self.leads_to_store(&workspace)
        {
            let production = read_workspace(&self.root, "production", previous);
            if self.leads_to_store(&production) {
                workspace = production;
                workspace.diagnostics.push(Diagnostic::note(tr!("using .env.production, since only that leads to a store; --environment chooses another", "只有 .env.production 指向可用的数据库，因此使用它；可用 --environment 另选")));
            }
        }
        workspace.secrets.extend(
            self.database.iter().chain(&workspace.config.database).flat_map(secrets_of_database),
        );
        workspace
    }
}

/// Reads each input only when it is told to, so that a command pays for what it needs.
pub struct Loader {
    locations: Locations,
    workspace: Arc<Workspace>,
    stored: Arc<StoreState>,
    trace_folder: TraceFolder,
    traces: Arc<RecordIndex>,
    capture_files: CaptureFiles,
    captures: Vec<Arc<Capture>>,
    /// Only the newest captures have been read so far.
    has_partial_captures: bool,
    /// `None` when the traces, the captures or the landmarks have changed since.
    joined: Option<Arc<RecordIndex>>,
}

impl Loader {
    /// Reads the workspace, but neither the store nor the recordings yet.
    pub fn new(locations: Locations) -> Self {
        let workspace = Arc::new(locations.read_workspace(None));
        Self {
            stored: Arc::new(locations.store_of(&workspace)),
            trace_folder: TraceFolder::new(locations.trace_folder(), locations.traces.is_none()),
            traces: Arc::default(),
            capture_files: CaptureFiles::new(
                locations.captures.clone().or_else(|| default_folder(&locations.root)),
            ),
            captures: Vec::new(),
            has_partial_captures: false,
            joined: None,
            locations,
            workspace,
        }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn store(&self) -> &Store {
        &self.stored.store
    }

    pub fn database(&self) -> &Database {
        &self.stored.store.database
    }

    /// If the config now names another database, that one is still to be read.
    pub fn reload_workspace(&mut self) {
        if !self.locations.root.is_dir() {
            self.workspace = Arc::new(self.workspace.as_gone());
            return;
        }
        let workspace = self.locations.read_workspace(Some(&self.workspace));
        if workspace == *self.workspace {
            return;
        }
        let stored = self.locations.store_of(&workspace);
        if stored.store.database != *self.database() {
            self.stored = Arc::new(stored);
            self.joined = None;
        }
        self.workspace = Arc::new(workspace);
    }

    /// Reads only the ends of the traces and captures, which is nearly always all that the last
    /// turn needs.
    pub fn load_newest_recordings(&mut self) {
        self.traces = Arc::new(self.trace_folder.newest());
        self.captures = self.capture_files.newest();
        self.has_partial_captures = self.has_captures();
        self.joined = None;
    }

    pub fn reload_recordings(&mut self) {
        if self.workspace.is_gone {
            return;
        }
        self.reload_traces();
        self.reload_captures();
    }

    pub fn reload_traces(&mut self) {
        if self.trace_folder.refresh() || self.traces.partial {
            self.traces = Arc::new(self.trace_folder.index(&self.locations.root));
            self.joined = None;
        }
    }

    pub fn reload_captures(&mut self) {
        if self.capture_files.refresh() || self.has_partial_captures {
            self.captures = self.capture_files.captures();
            self.has_partial_captures = false;
            self.joined = None;
        }
    }

    /// Reading them all would take longer than the rest of a command, and none looks broken.
    pub fn may_skim_traces(&self) -> bool {
        self.trace_folder.bytes() > 2 * MIB as u64 && self.trace_folder.ends_soundly()
    }

    pub fn has_captures(&self) -> bool {
        !self.captures.is_empty()
    }

    fn links_captures(&self) -> bool {
        self.has_captures() && !self.has_partial_captures
    }

    /// Call it after the recordings are read, since captures are tied to what it finds.
    pub fn reload_store(&mut self) {
        let state = self.stored.read_again(self.links_captures().then_some(&self.workspace.config));
        self.accept_store(Arc::new(state));
    }

    /// Takes a reading that was made elsewhere, unless it is of a database that is no longer named.
    pub fn accept_store(&mut self, state: Arc<StoreState>) {
        if state.store.database != *self.database() {
            return;
        }
        if state.linker.revision != self.stored.linker.revision {
            self.joined = None;
        }
        self.stored = state;
    }

    /// Ties the captures to one session, without reading the others.
    pub fn link_to(&mut self, session: &Session) {
        if self.has_captures() {
            Arc::make_mut(&mut self.stored).linker.learn(&session.rows, &self.workspace.config);
            self.joined = None;
        }
    }

    /// Reads the sessions that have changed, so that [`Self::chat_of`] knows their turns.
    pub fn reload_landmarks(&mut self) {
        self.accept_store(Arc::new(self.stored.read_again(Some(&self.workspace.config))));
    }

    /// The name of the chat that a call belongs to, if what it says shows that.
    pub fn chat_of(&self, capture: &Arc<Capture>) -> Option<Text> {
        let config = &self.workspace.config;
        let joined =
            self.stored.linker.join(&RecordIndex::default(), std::slice::from_ref(capture), config);
        let key =
            &joined.turns.first().filter(|turn| turn.session_key != UNPLACED_KEY)?.session_key;
        let stored = self.stored.sessions.iter().find(|info| info.key == *key).cloned();
        let info =
            stored.unwrap_or_else(|| SessionInfo { key: key.clone(), ..SessionInfo::default() });
        // Only traces have a chat's title.
        let is_traced = self.traces.of_session(key).next().is_some();
        let recorded = if is_traced { &self.traces } else { &joined };
        Some(super::naming::session_entry(&info, &SessionDigest::default(), recorded, config).name)
    }

    fn join(&self, diagnostics: &[Diagnostic]) -> Arc<RecordIndex> {
        if !self.has_captures() && diagnostics.is_empty() {
            return self.traces.clone();
        }
        let mut joined =
            self.stored.linker.join(&self.traces, &self.captures, &self.workspace.config);
        joined.diagnostics.extend_from_slice(diagnostics);
        joined.partial = self.traces.partial || self.has_partial_captures;
        Arc::new(joined)
    }

    /// The id of a model that was called is no secret, whichever variable holds it.
    fn unmask_models(&mut self, recorded: &RecordIndex) {
        let is_called = |secret: &Secret| {
            let calls = recorded.turns.iter().flat_map(|turn| &turn.calls);
            let in_catalogs = self.stored.catalogs.iter().flat_map(ModelCatalog::model_ids);
            let mut models = calls.filter_map(|call| call.model.as_deref()).chain(in_catalogs);
            !secret.is_named && models.any(|model| model == secret.value)
        };
        if self.workspace.secrets.iter().any(is_called) {
            Arc::make_mut(&mut self.workspace).secrets.retain(|secret| !is_called(secret));
        }
    }

    /// All that has been read so far.
    pub fn bot(&mut self) -> Bot {
        let capture_diagnostics = self.capture_files.diagnostics(&self.locations.root);
        let recorded = self.joined.take().unwrap_or_else(|| self.join(&capture_diagnostics));
        self.joined = Some(recorded.clone());
        self.unmask_models(&recorded);
        Bot {
            workspace: self.workspace.clone(),
            sessions: all_sessions(&self.stored, &recorded),
            stored: self.stored.clone(),
            trace_folder: self.trace_folder.path.clone(),
            links_captures: self.links_captures(),
            local_zone: TimeZone::system(),
            price_file: self.locations.price_file.clone(),
            now: jiff::Timestamp::now().as_millisecond(),
            recorded,
            capture_diagnostics,
        }
    }

    /// Whether anything but the workspace's files was named or is to be found.
    pub fn has_other_input(&self) -> bool {
        self.stored.named_by != NamedBy::Nobody
            || self.database_file().is_some_and(file::may_exist)
            || file::may_exist(&self.trace_folder.path)
            || self.locations.captures.is_some()
    }

    fn database_file(&self) -> Option<&Path> {
        let Database::Sqlite(path) = self.database() else { return None };
        Some(path)
    }

    pub fn watched(&self) -> Watched {
        let root = &self.locations.root;
        let mut files = global_paths(root, &self.workspace.config.context_paths);
        let own_environment =
            format!(".env.{}", self.locations.environment.as_deref().unwrap_or("development"));
        for name in
            config::NAMES.into_iter().chain(BOOTSTRAP_NAMES).chain([".env", &own_environment])
        {
            files.push(root.join(name));
        }
        // Reading the workspace reports a folder that cannot be listed.
        let names_in = |folder: &Path| file::names_in(folder).unwrap_or_default();
        let agents = root.join(skills::AGENTS_FOLDER);
        let mut folders: Vec<PathBuf> = names_in(&agents)
            .iter()
            .map(|agent| agents.join(agent).join(skills::SKILLS_FOLDER))
            .collect();
        folders.push(root.join(skills::SKILLS_FOLDER));
        for skills in &folders {
            files.extend(names_in(skills).iter().map(|name| skills.join(name).join("SKILL.md")));
        }
        folders.push(root.join("prompts"));
        Watched {
            files,
            folders,
            root: root.clone(),
            database: self.database_file().map(Into::into),
            traces: self.trace_folder.path.clone(),
            captures: self.capture_files.path.clone(),
        }
    }
}
