//! Work that is kept off the drawing thread: one thread reads, one computes, one prepares.

use super::panels::Page;
use crate::analysis::Tokenizer;
use crate::bot::Loader;
use crate::model::{Database, Diagnostic, SessionEntry};
use crate::open::{Target, open, session_entries};
use crate::output::doc::Doc;
use crate::project::{CallRef, Projector};
use crate::say::{Text, tr};
use crate::source::watch::{Change, Watcher};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// An editor's save is several events; this is long enough to see them as one.
const DEBOUNCE: Duration = Duration::from_millis(15);
const SERVER_POLL: Duration = Duration::from_secs(1);

pub enum Event {
    Input(Vec<crossterm::event::Event>),
    Reloaded(Projector),
    Opened(Result<(Projector, CallRef), Text>),
    Sessions(Vec<SessionEntry>),
    /// A page's lines, with the number of the request for them.
    Computed(Page, u64, Doc),
    Tokenizer(String, Result<Arc<Tokenizer>, Text>),
    HighlighterLoaded,
    Notice(Diagnostic),
    Quit(u8),
}

pub enum Reading {
    Changed(Change),
    Open(Target),
    Sessions,
}

type Job = Box<dyn FnOnce() + Send>;

#[derive(Clone)]
pub struct Background {
    pub events: Sender<Event>,
    pub trace_folder: PathBuf,
    readings: Sender<Reading>,
    jobs: Sender<Job>,
    preparations: Sender<Job>,
}

/// The threads' ends of the channels, until the first frame is out.
pub struct Inbox {
    readings: Receiver<Reading>,
    jobs: Receiver<Job>,
    preparations: Receiver<Job>,
}

impl Background {
    pub fn new(trace_folder: PathBuf) -> (Self, Receiver<Event>, Inbox) {
        let (events, received) = channel();
        let (readings, reading_inbox) = channel();
        let (jobs, job_inbox) = channel();
        let (preparations, preparation_inbox) = channel();
        (
            Self { events, trace_folder, readings, jobs, preparations },
            received,
            Inbox { readings: reading_inbox, jobs: job_inbox, preparations: preparation_inbox },
        )
    }

    pub fn read(&self, reading: Reading) {
        _ = self.readings.send(reading);
    }

    /// Of the jobs that wait, only the newest runs.
    pub fn compute(&self, job: impl FnOnce() -> Event + Send + 'static) {
        let events = self.events.clone();
        _ = self.jobs.send(Box::new(move || _ = events.send(job())));
    }

    /// The same for work that only fills caches, which no page should have to wait for.
    pub fn prepare(&self, job: impl FnOnce() + Send + 'static) {
        _ = self.preparations.send(Box::new(job));
    }

    /// For a job that no other may replace.
    pub fn spawn(&self, job: impl FnOnce() -> Event + Send + 'static) {
        let events = self.events.clone();
        std::thread::spawn(move || events.send(job()).map_err(drop));
    }
}

impl Inbox {
    pub fn start(self, loader: Loader, projector: Projector, background: Background) {
        let Self { readings, jobs, preparations } = self;
        for queue in [jobs, preparations] {
            std::thread::spawn(move || {
                queue.iter().for_each(|job| queue.try_iter().last().unwrap_or(job)())
            });
        }
        background.spawn(|| {
            crate::output::highlight::load();
            Event::HighlighterLoaded
        });
        std::thread::spawn(move || {
            Reader { loader, projector, background, stamp: None }.run(&readings)
        });
    }
}

struct Reader {
    loader: Loader,
    projector: Projector,
    background: Background,
    /// What a database server last answered to a poll.
    stamp: Option<Vec<Option<i64>>>,
}

impl Reader {
    fn send(&self, event: Event) {
        _ = self.background.events.send(event);
    }

    fn run(mut self, readings: &Receiver<Reading>) {
        let reporter = self.background.clone();
        let mut watcher = Watcher::new(move |change| reporter.read(Reading::Changed(change)));
        // Something may have changed between the first read and the first watch.
        let mut changes = HashSet::from([Change::Workspace, Change::Store, Change::Recordings]);
        let mut others = Vec::new();
        loop {
            let was_watching = self.loader.watched();
            let watched = watcher.as_mut().map_err(|error| error.to_string());
            if let Err(error) = watched.and_then(|watcher| {
                watcher.follow(was_watching.clone()).map_err(|error| error.to_string())
            }) {
                self.send(Event::Notice(Diagnostic::warning(tr!(
                    "files cannot be watched, so Ctrl-L must reload them: {error}",
                    "无法监视文件，需要按 Ctrl-L 重新读取：{error}",
                    error = error
                ))));
            }
            self.pin_session();
            self.reload(&changes);
            others.drain(..).for_each(|reading| self.answer(reading));
            changes.clear();
            // A new config can name other files, which must be watched before they are trusted.
            if self.loader.watched() != was_watching {
                changes.extend([Change::Workspace, Change::Store]);
                continue;
            }
            let Some(first) = self.wait(readings) else { return };
            if matches!(first, Reading::Changed(_)) {
                std::thread::sleep(DEBOUNCE);
            }
            for reading in [first].into_iter().chain(readings.try_iter()) {
                match reading {
                    Reading::Changed(change) => _ = changes.insert(change),
                    other => others.push(other),
                }
            }
        }
    }

    /// Files tell us when they change; a server has to be asked.
    fn wait(&mut self, readings: &Receiver<Reading>) -> Option<Reading> {
        while matches!(self.loader.store.database, Database::Server(_)) {
            match readings.recv_timeout(SERVER_POLL) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
            let stamp = self.loader.store.stamp().ok();
            if std::mem::replace(&mut self.stamp, stamp.clone()) != stamp
                || stamp.is_some() != self.loader.store_failure.is_none()
            {
                return Some(Reading::Changed(Change::Store));
            }
        }
        readings.recv().ok()
    }

    /// The view stays with its conversation when another becomes the latest.
    fn pin_session(&mut self) {
        let info = &self.projector.conversation.session.info;
        if self.loader.chosen.is_none() && !info.key.is_empty() {
            self.loader.chosen = Some(info.key.clone());
        }
    }

    fn reload(&mut self, changes: &HashSet<Change>) {
        if changes.contains(&Change::Workspace) {
            self.loader.reload_workspace();
        }
        if changes.contains(&Change::Recordings) {
            self.loader.reload_recordings();
        }
        if changes.contains(&Change::Store) {
            self.loader.reload_store();
        }
        let projector = Projector::new(self.loader.snapshot(), Some(&self.projector));
        let (old, new) = (&self.projector.snapshot, &projector.snapshot);
        let is_same = Arc::ptr_eq(&self.projector.conversation, &projector.conversation)
            && Arc::ptr_eq(&old.workspace, &new.workspace)
            && old.store_diagnostics == new.store_diagnostics;
        if !is_same {
            self.projector = projector;
            self.send(Event::Reloaded(self.projector.clone()));
        }
    }

    fn answer(&mut self, reading: Reading) {
        match reading {
            Reading::Open(target) => {
                let chosen = self.loader.chosen.clone();
                let opened = open(&mut self.loader, &target, Some(&self.projector));
                match &opened {
                    Ok((projector, _)) => self.projector = projector.clone(),
                    Err(_) => {
                        self.loader.chosen = chosen;
                        self.loader.reload_store();
                    }
                }
                self.send(Event::Opened(opened));
            }
            Reading::Sessions => {
                let entries = session_entries(&mut self.loader);
                self.send(Event::Sessions(entries));
            }
            Reading::Changed(_) => {}
        }
    }
}
