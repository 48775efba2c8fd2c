//! Hearing that something changed. Folders are watched, never files: a watch on a file goes
//! silent when an editor saves by renaming.

use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Workspace,
    Store,
    Recordings,
}

#[derive(Clone, PartialEq)]
pub struct Watched {
    pub files: Vec<PathBuf>,
    /// Any entry of these matters.
    pub folders: Vec<PathBuf>,
    pub database: Option<PathBuf>,
    pub traces: PathBuf,
    pub captures: Option<PathBuf>,
}

struct Target {
    path: PathBuf,
    is_folder: bool,
    change: Change,
}

impl Target {
    fn folder(&self) -> Option<&Path> {
        self.path.ancestors().skip(usize::from(!self.is_folder)).find(|folder| folder.is_dir())
    }

    fn is_touched_by(&self, path: &Path) -> bool {
        let same_name = || {
            path.file_name()
                .zip(self.path.file_name())
                .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        self.path.starts_with(path)
            || (path.parent() == self.path.parent() && same_name())
            || (self.is_folder && path.parent() == Some(&self.path))
    }
}

pub struct Watcher {
    inner: RecommendedWatcher,
    targets: Arc<Mutex<Vec<Target>>>,
    folders: HashSet<PathBuf>,
}

impl Watcher {
    pub fn new(report: impl Fn(Change) + Send + 'static) -> notify::Result<Self> {
        let targets: Arc<Mutex<Vec<Target>>> = Arc::default();
        let shared = targets.clone();
        let inner = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            // Our own reads raise access events.
            if matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write))
            {
                return;
            }
            let targets = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let is_touched = |target: &&Target| {
                event.need_rescan() || event.paths.iter().any(|path| target.is_touched_by(path))
            };
            targets
                .iter()
                .filter(is_touched)
                .map(|target| target.change)
                .collect::<HashSet<_>>()
                .into_iter()
                .for_each(&report);
        })?;
        Ok(Self { inner, targets, folders: HashSet::new() })
    }

    /// Call it before each read: folders come and go, and a missing one is awaited in its parent.
    pub fn follow(&mut self, watched: Watched) -> notify::Result<()> {
        let mut targets = Vec::new();
        let mut add = |path: PathBuf, suffixes: &[&str], is_folder: bool, change: Change| {
            // A link's target changes in its own folder.
            let real = path.canonicalize().ok().filter(|real| *real != path);
            for path in std::path::absolute(&path).into_iter().chain(real) {
                targets.extend(suffixes.iter().map(|suffix| {
                    let mut name = path.clone().into_os_string();
                    name.push(suffix);
                    Target { path: name.into(), is_folder, change }
                }));
            }
        };
        watched.files.into_iter().for_each(|path| add(path, &[""], false, Change::Workspace));
        watched.folders.into_iter().for_each(|path| add(path, &[""], true, Change::Workspace));
        watched
            .database
            .into_iter()
            .for_each(|path| add(path, &["", "-journal", "-wal"], false, Change::Store));
        add(watched.traces, &[""], true, Change::Recordings);
        if let Some(captures) = watched.captures {
            let is_folder = !captures.is_file();
            add(captures, &[""], is_folder, Change::Recordings);
        }
        let folders: HashSet<PathBuf> =
            targets.iter().filter_map(Target::folder).map(Into::into).collect();
        *self.targets.lock().unwrap_or_else(PoisonError::into_inner) = targets;
        for gone in self.folders.difference(&folders) {
            _ = self.inner.unwatch(gone);
        }
        self.folders = folders;
        // Watching again is harmless, and renews the watch on a folder that was deleted and remade.
        let failures = self
            .folders
            .iter()
            .filter_map(|folder| self.inner.watch(folder, RecursiveMode::NonRecursive).err());
        failures
            .filter(|error| matches!(error.kind, notify::ErrorKind::MaxFilesWatch))
            .last()
            .map_or(Ok(()), Err)
    }
}
