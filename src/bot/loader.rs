//! Keeping a bot up to date. What cannot be read again keeps its last good value.

use super::store_state::StoreState;
use super::whole::all_sessions;
use super::{Bot, Session};
use crate::model::{
    Database, Diagnostic, ModelCatalog, RecordIndex, Secret, SessionDigest, SessionInfo, Workspace,
};
use crate::recording::capture::Capture;
use crate::recording::link::UNPLACED_KEY;
use crate::source::captures::CaptureFiles;
use crate::source::export::Export;
use crate::source::local::{LocalRecords, NamedBy};
use crate::source::ports::tapped_ports;
use crate::source::records::{Captures, Reach, Records, StoreSignal};
use crate::source::secrets::secrets_of_database;
use crate::source::store::{Store, address};
use crate::source::traces::TraceFolder;
use crate::source::watch::Watched;
use crate::source::workspace::{BOOTSTRAP_NAMES, global_paths, leads_to_store, read_workspace};
use crate::source::{config, file, skills};
use crate::text::{Text, tr};
use jiff::tz::TimeZone;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where the user said that things are.
#[derive(Clone, Default)]
pub struct Locations {
    pub root: PathBuf,
    pub traces: Option<PathBuf>,
    pub captures: Option<PathBuf>,
    pub database: Option<Database>,
    pub price_file: Option<Arc<crate::model::PriceFile>>,
    /// `None` leaves it to [`Locations::read_workspace`].
    pub environment: Option<String>,
    /// It stands for the workspace and for all records.
    pub export: Option<Arc<Export>>,
}

impl Locations {
    /// The one place that chooses a source of records.
    fn records(&self, workspace: &Workspace) -> Arc<dyn Records> {
        if let Some(export) = &self.export {
            return export.clone();
        }
        let (database, named_by) = match (&self.database, &workspace.config.database) {
            (Some(database), _) => (database.clone(), NamedBy::Flag),
            (None, Some(database)) => (database.clone(), NamedBy::Config),
            (None, None) => (address::default_database(&self.root), NamedBy::Nobody),
        };
        Arc::new(LocalRecords {
            store: Store::new(database),
            named_by,
            traces: TraceFolder::new(&self.root, self.traces.clone()),
            captures: CaptureFiles::new(&self.root, self.captures.clone()),
            schedule_audit: self.root.join("data").join("schedule-audit.jsonl"),
            root: self.root.clone(),
        })
    }

    fn environment(&self) -> &str {
        self.environment.as_deref().unwrap_or("development")
    }

    /// Zhin's production guide starts the bot with `.env.production`, and nothing records that.
    fn seems_production(&self) -> bool {
        self.environment.is_none()
            && self.database.is_none()
            && self.root.join(".env.production").exists()
            && !leads_to_store(&self.root, self.environment())
            && leads_to_store(&self.root, "production")
    }

    fn read_workspace(&self, previous: Option<&Workspace>) -> Workspace {
        if let Some(export) = &self.export {
            return export.workspace.clone();
        }
        let is_guessed = self.seems_production();
        let environment = if is_guessed { "production" } else { self.environment() };
        let mut workspace = read_workspace(&self.root, environment, previous);
        if is_guessed {
            workspace.diagnostics.push(Diagnostic::note(tr!(
                "using .env.production, since only that leads to a store; --environment chooses another",
                "只有 .env.production 指向可用的数据库，因此使用它；可用 --environment 另选"
            )));
        }
        let databases = self.database.iter().chain(&workspace.config.database);
        workspace.tapped_ports = tapped_ports(&self.root, self.captures.as_deref());
        workspace.secrets.extend(databases.flat_map(secrets_of_database));
        workspace
    }
}

/// Reads each input only when it is told to, so that a command pays for what it needs.
pub struct Loader {
    locations: Locations,
    workspace: Arc<Workspace>,
    records: Arc<dyn Records>,
    stored: Arc<StoreState>,
    traces: Arc<RecordIndex>,
    captures: Arc<Captures>,
    /// `None` when the traces, the captures or the landmarks have changed since.
    joined: Option<Arc<RecordIndex>>,
}

impl Loader {
    /// Reads the workspace, but neither the store nor the recordings yet.
    pub fn new(locations: Locations) -> Self {
        let workspace = Arc::new(locations.read_workspace(None));
        Self {
            records: locations.records(&workspace),
            stored: Arc::default(),
            traces: Arc::default(),
            captures: Arc::default(),
            joined: None,
            locations,
            workspace,
        }
    }

    pub fn export(&self) -> Option<&Export> {
        self.locations.export.as_deref()
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Says whether the config now names another store, which is then still to be read.
    pub fn reload_workspace(&mut self) -> bool {
        if self.workspace.is_exported {
            return false;
        }
        if !self.locations.root.is_dir() {
            self.workspace = Arc::new(self.workspace.as_gone());
            return false;
        }
        let workspace = self.locations.read_workspace(Some(&self.workspace));
        if workspace == *self.workspace {
            return false;
        }
        let has_moved = self.locations.database.is_none()
            && workspace.config.database != self.workspace.config.database;
        if has_moved {
            self.records = self.locations.records(&workspace);
            self.stored = Arc::default();
            self.joined = None;
        }
        self.workspace = Arc::new(workspace);
        has_moved
    }

    /// For the TUI's first frame: only the ends of the traces and captures.
    pub fn load_newest_recordings(&mut self) {
        self.traces = self.records.traces(Reach::Newest);
        self.captures = self.records.captures(Reach::Newest);
        self.joined = None;
    }

    pub fn reload_recordings(&mut self) {
        if !self.workspace.is_gone {
            self.reload_traces();
            self.reload_captures();
        }
    }

    pub fn reload_traces(&mut self) {
        let earlier = std::mem::replace(&mut self.traces, self.records.traces(Reach::All));
        self.joined.take_if(|_| !Arc::ptr_eq(&earlier, &self.traces));
    }

    pub fn reload_captures(&mut self) {
        let earlier = std::mem::replace(&mut self.captures, self.records.captures(Reach::All));
        self.joined.take_if(|_| !Arc::ptr_eq(&earlier, &self.captures));
    }

    pub fn has_captures(&self) -> bool {
        !self.captures.requests.is_empty()
    }

    /// Call it after the recordings are read, since captures are tied to what it finds.
    pub fn reload_store(&mut self) {
        let links_captures = self.has_captures() && !self.captures.is_partial;
        let config = links_captures.then_some(&self.workspace.config);
        self.set_store(Arc::new(self.stored.read_again(&*self.records, config)));
    }

    /// Takes the reading of [`Bot::with_store_read`], unless its store is no longer the one named.
    pub fn accept_store(&mut self, bot: &Bot) -> bool {
        let is_current = Arc::ptr_eq(&bot.records, &self.records);
        if is_current {
            self.set_store(bot.stored.clone());
        }
        is_current
    }

    fn set_store(&mut self, state: Arc<StoreState>) {
        if state.linker.revision != self.stored.linker.revision {
            self.joined = None;
        }
        self.stored = state;
    }

    pub fn store_signal(&self) -> StoreSignal {
        self.records.changes().store_signal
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
        self.set_store(Arc::new(
            self.stored.read_again(&*self.records, Some(&self.workspace.config)),
        ));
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

    fn join(&self) -> Arc<RecordIndex> {
        let Captures { requests, diagnostics, is_partial } = &*self.captures;
        if requests.is_empty() && diagnostics.is_empty() {
            return self.traces.clone();
        }
        let mut joined = self.stored.linker.join(&self.traces, requests, &self.workspace.config);
        joined.diagnostics.extend_from_slice(diagnostics);
        joined.partial = self.traces.partial || *is_partial;
        Arc::new(joined)
    }

    fn with_lenders(&self, mut index: Arc<RecordIndex>) -> Arc<RecordIndex> {
        let lenders = self.records.lenders();
        if !lenders.is_empty() {
            Arc::make_mut(&mut index).add_lenders(lenders);
        }
        index
    }

    /// The zone of the bot's machine, and the time. In an export, time stands still.
    pub fn clock(&self) -> (TimeZone, i64) {
        match &self.locations.export {
            Some(export) => (export.zone.clone(), export.manifest.clock),
            None => (TimeZone::system(), jiff::Timestamp::now().as_millisecond()),
        }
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
        let recorded = self.joined.take().unwrap_or_else(|| self.with_lenders(self.join()));
        self.joined = Some(recorded.clone());
        self.unmask_models(&recorded);
        let (local_zone, now) = self.clock();
        Bot {
            workspace: self.workspace.clone(),
            sessions: all_sessions(&self.stored, &recorded),
            records: self.records.clone(),
            stored: self.stored.clone(),
            captures: self.captures.clone(),
            export: self.locations.export.clone(),
            local_zone,
            price_file: self.locations.price_file.clone(),
            now,
            recorded,
        }
    }

    /// Whether anything but the workspace's files was named or is to be found.
    pub fn has_other_input(&self) -> bool {
        let Locations { database, traces, captures, .. } = &self.locations;
        database.is_some()
            || traces.is_some()
            || captures.is_some()
            || self.workspace.is_exported
            || self.records.absence().is_none()
    }

    pub fn watched(&self) -> Watched {
        let root = &self.locations.root;
        if self.workspace.is_exported {
            return Watched {
                files: Vec::new(),
                folders: Vec::new(),
                root: root.clone(),
                records: self.records.changes(),
            };
        }
        let mut files = global_paths(root, &self.workspace.config.context_paths);
        let own_environment = format!(".env.{}", self.locations.environment());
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
        Watched { files, folders, root: root.clone(), records: self.records.changes() }
    }
}
