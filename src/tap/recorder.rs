//! Putting calls on record, beside their way and never in it.

use super::News;
use super::call::{Call, Ending};
use super::journal::Journal;
use crate::model::Secret;
use crate::recording::capture::Capture;
use crate::source::captures::CaptureLine;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::sync::{Semaphore, oneshot};

/// How long the end of a reply waits for the disk.
const PATIENCE: Duration = Duration::from_millis(500);
/// A disk that hangs must not fill the memory.
const MOST_WAITING: u32 = 256;

/// What is not on record, and why.
pub enum Loss {
    LargeRequest,
    /// The request is on record.
    Reply,
    SlowDisk,
    Unwritten(std::io::Error),
}

/// What became of one call.
pub struct Outcome {
    /// Without its bodies.
    pub line: CaptureLine,
    pub capture: Option<Arc<Capture>>,
    pub ending: Ending,
    pub loss: Option<Loss>,
}

pub struct Recorder {
    journal: Mutex<Journal>,
    secrets: Vec<Secret>,
    places: Arc<Semaphore>,
    /// News that finds it full is dropped, since a terminal that is paused must not hold up the bot.
    news: SyncSender<News>,
}

impl Recorder {
    pub fn new(journal: Journal, secrets: Vec<Secret>, news: SyncSender<News>) -> Self {
        Self {
            journal: Mutex::new(journal),
            secrets,
            places: Arc::new(Semaphore::new(MOST_WAITING as usize)),
            news,
        }
    }

    /// Waits for every call that has ended.
    pub(super) async fn drain(&self) {
        _ = self.places.acquire_many(MOST_WAITING).await;
    }

    /// The receiver wakes once the call is written, or cannot be.
    fn submit(self: Arc<Self>, call: Call, ending: Ending) -> oneshot::Receiver<()> {
        let (written, wake) = oneshot::channel();
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            self.tell(&call, None, ending, Some(Loss::SlowDisk));
            return wake;
        };
        tokio::task::spawn_blocking(move || {
            let line = call.line(&self.secrets);
            let loss = line.as_ref().map_or(Some(Loss::LargeRequest), |line| self.write(line));
            drop(written);
            self.tell(&call, line.and_then(|line| line.capture()), ending, loss);
            drop(place);
        });
        wake
    }

    fn write(&self, line: &CaptureLine) -> Option<Loss> {
        let Some(bytes) = line.to_bytes() else { return Some(Loss::LargeRequest) };
        let journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(error) = journal.append(&bytes) {
            return Some(Loss::Unwritten(error));
        }
        (line.status.is_some() && line.response.is_none()).then_some(Loss::Reply)
    }

    fn tell(&self, call: &Call, capture: Option<Capture>, ending: Ending, loss: Option<Loss>) {
        let outcome = Outcome {
            line: call.outline(&self.secrets),
            capture: capture.map(Arc::new),
            ending,
            loss,
        };
        _ = self.news.try_send(News::Call(Box::new(outcome)));
    }
}

/// A call that has not ended. If it is dropped so, the bot has hung up.
pub struct InFlight {
    call: Option<Call>,
    recorder: Arc<Recorder>,
}

impl InFlight {
    pub fn new(call: Call, recorder: Arc<Recorder>) -> Self {
        Self { call: Some(call), recorder }
    }

    pub fn note(&mut self, change: impl FnOnce(&mut Call)) {
        if let Some(call) = &mut self.call {
            change(call);
        }
    }

    pub async fn land(&mut self, ending: Ending) {
        if let Some(call) = self.call.take() {
            _ = tokio::time::timeout(PATIENCE, self.recorder.clone().submit(call, ending)).await;
        }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if let Some(call) = self.call.take() {
            drop(self.recorder.clone().submit(call, Ending::HungUp));
        }
    }
}
