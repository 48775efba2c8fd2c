//! The ways to and from the threads that keep slow work away from the keys.

use crate::bot::{Bot, Progress, Session};
use crate::measure::Tokenizer;
use crate::model::{Cancel, Diagnostic};
use crate::rebuild::{CallRef, Rebuilder};
use crate::render::highlight::Highlighter;
use crate::reports::screen::OnScreen;
use crate::reports::subject::Target;
use crate::source::records::Stamp;
use crate::source::watch::Change;
use crate::text::Text;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

pub type Answer = Result<Box<dyn OnScreen>, Text>;

pub enum Event {
    Input(Vec<crossterm::event::Event>),
    Reloaded(Bot, Rebuilder),
    Opened(Bot, Rebuilder, CallRef),
    NotOpened(Text),
    /// With the number of its question.
    Answered(u64, Answer),
    Tokenizer(String, Result<Arc<Tokenizer>, Text>),
    Highlighter(Arc<Highlighter>),
    PricesLoaded,
    /// The number of a question, and the percent that is done.
    Progress(u64, u64),
    Notice(Diagnostic),
    /// The process was told to suspend itself.
    #[cfg(unix)]
    Stop,
    Quit(u8),
}

/// A message to the thread that reads the bot.
pub enum Reading {
    Changed(Change),
    /// Everything, whether it seems to have changed or not.
    Reload,
    Open(Target),
    /// Whether to move to whichever chat was answered last.
    FollowBot(bool),
    /// The store, and the session of this name.
    StoreRead(Bot, Option<String>, Session),
    /// The target's session, and its name.
    Found(Target, Option<String>, Session),
    /// `None` if the server did not answer.
    Polled(Option<Stamp>),
}

/// Dropping it cancels the work.
pub struct Job(Cancel);

impl Drop for Job {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[derive(Clone)]
pub struct Background {
    pub events: Sender<Event>,
    readings: Sender<Reading>,
    jobs: Sender<Task>,
}

type Task = Box<dyn FnOnce() + Send>;

/// The other ends. Whoever holds `jobs` decides where they run, so the app itself starts no thread.
pub struct Inboxes {
    pub events: Receiver<Event>,
    pub readings: Receiver<Reading>,
    pub jobs: Receiver<Task>,
}

impl Background {
    pub fn new() -> (Self, Inboxes) {
        let (events, event_inbox) = channel();
        let (readings, reading_inbox) = channel();
        let (jobs, job_inbox) = channel();
        (
            Self { events, readings, jobs },
            Inboxes { events: event_inbox, readings: reading_inbox, jobs: job_inbox },
        )
    }

    /// Once the loop has ended, nobody needs to hear.
    pub fn send(&self, event: Event) {
        _ = self.events.send(event);
    }

    pub fn read(&self, reading: Reading) {
        _ = self.readings.send(reading);
    }

    /// Tells the screen of each further twentieth of the work.
    pub fn progress(&self, question: u64) -> Progress {
        let background = self.clone();
        let told = std::sync::atomic::AtomicU64::new(0);
        Box::new(move |done, total| {
            let percent = 20 * done / total.max(1) * 5;
            if told.fetch_max(percent, std::sync::atomic::Ordering::Relaxed) < percent {
                background.send(Event::Progress(question, percent));
            }
        })
    }

    pub fn spawn(&self, work: impl FnOnce() -> Option<Event> + Send + 'static) {
        let background = self.clone();
        _ = self.jobs.send(Box::new(move || {
            if let Some(event) = work() {
                background.send(event);
            }
        }));
    }

    pub fn start(&self, work: impl FnOnce(&Cancel) -> Option<Event> + Send + 'static) -> Job {
        let cancel = Cancel::default();
        let job = Job(cancel.clone());
        self.spawn(move || work(&cancel));
        job
    }
}
