//! Putting calls on record, beside their way and never in it.

use super::News;
use super::call::{Ending, RelayedCall};
use super::journal::Journal;
use super::secrets::Secrets;
use crate::mask::Masker;
use crate::recording::capture::Capture;
use crate::source::captures::{CaptureFiles, CaptureLine};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::sync::{Semaphore, oneshot};

/// How long the end of a reply waits for the disk.
const PATIENCE: Duration = Duration::from_millis(500);
/// After so many bytes the captures are indexed, so that no command has much left to parse.
const INDEX_STEP: usize = 16 << 20;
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
pub struct CallReport {
    /// Without its bodies.
    pub line: CaptureLine,
    pub capture: Option<Arc<Capture>>,
    pub ending: Ending,
    pub loss: Option<Loss>,
    /// Of every secret that is known by now.
    pub masker: Arc<Masker>,
}

pub struct Recorder {
    journal: Mutex<Journal>,
    secrets: Mutex<Secrets>,
    bytes_written: AtomicUsize,
    places: Arc<Semaphore>,
    /// News that finds it full is dropped, since a terminal that is paused must not hold up the bot.
    news: SyncSender<News>,
}

impl Recorder {
    pub fn new(journal: Journal, secrets: Secrets, news: SyncSender<News>) -> Self {
        Self {
            journal: Mutex::new(journal),
            secrets: Mutex::new(secrets),
            bytes_written: AtomicUsize::new(0),
            places: Arc::new(Semaphore::new(MOST_WAITING as usize)),
            news,
        }
    }

    /// Waits for every call that has ended.
    pub(super) async fn drain(&self) {
        _ = self.places.acquire_many(MOST_WAITING).await;
    }

    /// The receiver wakes once the call is written, or cannot be.
    fn submit(self: Arc<Self>, call: RelayedCall, ending: Ending) -> oneshot::Receiver<()> {
        let (written, wake) = oneshot::channel();
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            // The workspace may be on the disk that hangs.
            let masker = Arc::new(Masker::new(&call.keys()));
            let line = call.outline(&masker);
            self.tell(CallReport {
                line,
                capture: None,
                ending,
                loss: Some(Loss::SlowDisk),
                masker,
            });
            return wake;
        };
        tokio::task::spawn_blocking(move || {
            let masker =
                self.secrets.lock().unwrap_or_else(PoisonError::into_inner).masker(call.keys());
            let line = call.line(&masker);
            let loss = line.as_ref().map_or(Some(Loss::LargeRequest), |line| self.write(line));
            drop(written);
            let capture = line.and_then(|line| line.capture()).map(Arc::new);
            self.tell(CallReport { line: call.outline(&masker), capture, ending, loss, masker });
            drop(place);
        });
        wake
    }

    fn write(&self, line: &CaptureLine) -> Option<Loss> {
        let Some(bytes) = line.to_bytes() else { return Some(Loss::LargeRequest) };
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let mut deleted = Vec::new();
        let appended = journal.append(&bytes, &mut deleted);
        if !deleted.is_empty() {
            _ = self.news.try_send(News::Deleted(deleted));
        }
        if let Err(error) = appended {
            return Some(Loss::Unwritten(error));
        }
        let before = self.bytes_written.fetch_add(bytes.len(), Ordering::Relaxed);
        if before / INDEX_STEP < (before + bytes.len()) / INDEX_STEP {
            let files = CaptureFiles::new(&journal.folder, Some(journal.folder.clone()));
            std::thread::spawn(move || files.index());
        }
        (line.status.is_some() && line.response.is_none()).then_some(Loss::Reply)
    }

    fn tell(&self, outcome: CallReport) {
        _ = self.news.try_send(News::Call(Box::new(outcome)));
    }
}

/// A call that has not ended. If it is dropped so, the bot has hung up.
pub struct InFlight {
    call: Option<RelayedCall>,
    recorder: Arc<Recorder>,
}

impl InFlight {
    pub fn new(call: RelayedCall, recorder: Arc<Recorder>) -> Self {
        Self { call: Some(call), recorder }
    }

    pub fn note(&mut self, change: impl FnOnce(&mut RelayedCall)) {
        if let Some(call) = &mut self.call {
            change(call);
        }
    }

    pub async fn finish(&mut self, ending: Ending) {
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
