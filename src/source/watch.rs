//! Hearing that something changed. Folders are watched, never files: a watch on a file goes
//! silent when an editor saves by renaming. They are polled too, since a hard link, a mounted file
//! or a network folder changes with no event, and nothing tells which kind a file is.

use super::records::Changes;
use super::secrets::is_env_file;
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// Which input is to be read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Workspace,
    Store,
    Recordings,
}

/// Every place whose change matters to a bot's view.
#[derive(Clone, PartialEq)]
pub struct Watched {
    pub files: Vec<PathBuf>,
    /// Any entry of these matters.
    pub folders: Vec<PathBuf>,
    /// Any `.env` file in it matters, since each may hold secrets.
    pub root: PathBuf,
    pub records: Changes,
}

/// How much of a watched path matters.
#[derive(Clone, Copy, PartialEq)]
enum WatchedPart {
    File,
    /// Every entry of a folder.
    Entries,
    /// A folder's `.env` files.
    EnvFiles,
}

struct WatchedPath {
    path: PathBuf,
    coverage: WatchedPart,
    change: Change,
}

impl WatchedPath {
    /// A link's target changes in its own folder, so both places are watched.
    fn at_both_ends(
        path: &Path,
        coverage: WatchedPart,
        change: Change,
    ) -> impl Iterator<Item = Self> + use<> {
        let real = path.canonicalize().ok().filter(|real| real != path);
        let paths = std::path::absolute(path).into_iter().chain(real);
        paths.map(move |path| Self { path, coverage, change })
    }

    fn folder(&self) -> Option<&Path> {
        let mut folders =
            self.path.ancestors().skip(usize::from(self.coverage == WatchedPart::File));
        folders.find(|folder| folder.is_dir())
    }

    /// Whether it is in its own folder that it is watched, and not awaited further up.
    fn is_near(&self) -> bool {
        self.folder()
            .is_some_and(|folder| folder == self.path || Some(folder) == self.path.parent())
    }

    fn is_touched_by(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_itself = path.parent() == self.path.parent()
            && name.eq_ignore_ascii_case(self.path.file_name().unwrap_or_default());
        let is_entry = path.parent() == Some(&self.path);
        let is_wanted_entry = match self.coverage {
            WatchedPart::File => false,
            WatchedPart::Entries => is_entry,
            WatchedPart::EnvFiles => is_entry && is_env_file(&name.to_string_lossy()),
        };
        self.path.starts_with(path) || is_itself || is_wanted_entry
    }
}

impl Watched {
    fn targets(&self) -> Vec<WatchedPath> {
        let mut targets = Vec::from_iter(WatchedPath::at_both_ends(
            &self.root,
            WatchedPart::EnvFiles,
            Change::Workspace,
        ));
        for file in &self.files {
            targets.extend(WatchedPath::at_both_ends(file, WatchedPart::File, Change::Workspace));
        }
        for folder in &self.folders {
            targets.extend(WatchedPath::at_both_ends(
                folder,
                WatchedPart::Entries,
                Change::Workspace,
            ));
        }
        for recordings in &self.records.recordings {
            let coverage =
                if recordings.is_file() { WatchedPart::File } else { WatchedPart::Entries };
            targets.extend(WatchedPath::at_both_ends(recordings, coverage, Change::Recordings));
        }
        for database in self
            .records
            .store_file
            .iter()
            .flat_map(|path| WatchedPath::at_both_ends(path, WatchedPart::File, Change::Store))
        {
            for suffix in ["", "-journal", "-wal"] {
                let mut name = database.path.clone().into_os_string();
                name.push(suffix);
                targets.push(WatchedPath { path: name.into(), ..database });
            }
        }
        targets
    }
}

const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_secs(1);

pub struct Watcher {
    /// `None` if the system gives no events; polling goes on without them.
    events: Option<RecommendedWatcher>,
    poller: notify::PollWatcher,
    targets: Arc<Mutex<Vec<WatchedPath>>>,
    folders: HashSet<PathBuf>,
    polled: HashSet<PathBuf>,
}

fn changes_of(event: &notify::Event, targets: &[WatchedPath]) -> HashSet<Change> {
    // Our own reads raise access events.
    if matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write))
    {
        return HashSet::new();
    }
    // A folder's own time moves with every file that the bot makes in it.
    let is_folders_time = |path: &PathBuf| {
        matches!(event.kind, EventKind::Modify(notify::event::ModifyKind::Metadata(_)))
            && path.is_dir()
    };
    let paths: Vec<&PathBuf> = event.paths.iter().filter(|path| !is_folders_time(path)).collect();
    let is_touched = |target: &&WatchedPath| {
        event.need_rescan() || paths.iter().any(|path| target.is_touched_by(path))
    };
    targets.iter().filter(is_touched).map(|target| target.change).collect()
}

impl Watcher {
    pub fn new(report: impl Fn(Change) + Clone + Send + 'static) -> notify::Result<Self> {
        let targets: Arc<Mutex<Vec<WatchedPath>>> = Arc::default();
        let shared = targets.clone();
        let hear = move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            for change in changes_of(&event, &shared.lock().unwrap_or_else(PoisonError::into_inner))
            {
                report(change);
            }
        };
        let events = notify::recommended_watcher(hear.clone()).ok();
        let poller = notify::PollWatcher::new(
            hear,
            notify::Config::default().with_poll_interval(POLL_INTERVAL),
        )?;
        Ok(Self { events, poller, targets, folders: HashSet::new(), polled: HashSet::new() })
    }

    /// Call it before each read: folders come and go, and a missing one is awaited in its parent.
    pub fn follow(&mut self, watched: &Watched) {
        let targets = watched.targets();
        let folders: HashSet<PathBuf> =
            targets.iter().filter_map(WatchedPath::folder).map(Into::into).collect();
        let is_polled =
            |target: &&WatchedPath| target.is_near() || target.path.starts_with(&watched.root);
        let polled: HashSet<PathBuf> = targets
            .iter()
            .filter(is_polled)
            .filter_map(WatchedPath::folder)
            .map(Into::into)
            .collect();
        *self.targets.lock().unwrap_or_else(PoisonError::into_inner) = targets;
        if let Some(events) = &mut self.events {
            for gone in self.folders.difference(&folders) {
                _ = events.unwatch(gone);
            }
            // Watching again is harmless, and renews the watch on a folder that was deleted and remade.
            for folder in &folders {
                _ = events.watch(folder, RecursiveMode::NonRecursive);
            }
        }
        for gone in self.polled.difference(&polled) {
            _ = self.poller.unwatch(gone);
        }
        for new in polled.difference(&self.polled) {
            _ = self.poller.watch(new, RecursiveMode::NonRecursive);
        }
        self.folders = folders;
        self.polled = polled;
    }
}
