//! The thread that keeps the bot up to date. It reads files itself, and leaves the store to other
//! threads, so that a server that does not answer holds up nothing else.

use super::background::{Background, Event, Reading};
use crate::bot::{Loader, Session};
use crate::model::{Diagnostic, SessionStatus};
use crate::rebuild::Rebuilder;
use crate::reports::subject::{Target, find_call, session_of};
use crate::source::records::{Stamp, StoreSignal};
use crate::source::watch::{Change, Watched, Watcher};
use crate::text::tr;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

/// An editor's save is several events; this is long enough to see them as one.
const DEBOUNCE: Duration = Duration::from_millis(15);
const SERVER_POLL: Duration = Duration::from_secs(1);

pub fn start(
    loader: Loader,
    rebuilder: Rebuilder,
    background: Background,
    readings: Receiver<Reading>,
) {
    std::thread::spawn(move || {
        let reporter = background.clone();
        let reader = Reader {
            watcher: Watcher::new(move |change| reporter.read(Reading::Changed(change))),
            session: Session { rows: rebuilder.conversation.session.clone(), failure: None },
            session_name: None,
            // Something may have changed between the first read and the first watch.
            changes: HashSet::from([Change::Workspace, Change::Store, Change::Recordings]),
            follows_bot: false,
            is_store_busy: false,
            is_poll_due: false,
            stamp: None,
            loader,
            rebuilder,
            background,
        };
        reader.run(&readings);
    });
}

struct Reader {
    loader: Loader,
    watcher: notify::Result<Watcher>,
    background: Background,
    /// What the screen was last sent.
    rebuilder: Rebuilder,
    session: Session,
    /// The id or key of the session on view; `None` is the latest.
    session_name: Option<String>,
    /// What is still to be read again.
    changes: HashSet<Change>,
    follows_bot: bool,
    is_store_busy: bool,
    /// The store may have changed, and its stamp will tell.
    is_poll_due: bool,
    /// What the store last answered to a poll.
    stamp: Option<Stamp>,
}

impl Reader {
    fn run(mut self, readings: &Receiver<Reading>) {
        loop {
            self.reload_files();
            self.publish();
            if !self.is_store_busy && self.changes.remove(&Change::Store) {
                self.start_reading_store();
            }
            if !self.is_store_busy && self.is_poll_due {
                self.start_polling();
            }
            let Some(first) = self.wait(readings) else { return };
            if matches!(first, Reading::Changed(_)) {
                std::thread::sleep(DEBOUNCE);
            }
            for reading in [first].into_iter().chain(readings.try_iter()) {
                self.take(reading);
            }
        }
    }

    fn watch(&mut self, watched: &Watched) {
        match &mut self.watcher {
            Ok(watcher) => watcher.follow(watched),
            Err(error) => self.background.send(Event::Notice(Diagnostic::warning(tr!(
                "files cannot be watched, so Ctrl-L must reload them: {error}",
                "无法监视文件，需要按 Ctrl-L 重新读取：{error}",
                error = error.to_string()
            )))),
        }
    }

    fn reload_files(&mut self) {
        let mut watched = self.loader.watched();
        self.watch(&watched);
        while self.changes.remove(&Change::Workspace) {
            if self.loader.reload_workspace() {
                self.changes.insert(Change::Store);
                self.is_store_busy = false;
            }
            // A new config can name other files, which must be watched before they are trusted.
            if self.loader.watched() != watched {
                watched = self.loader.watched();
                self.watch(&watched);
                self.changes.insert(Change::Workspace);
            }
        }
        if self.changes.remove(&Change::Recordings) {
            self.loader.reload_recordings();
            // They may be of a new session, and captures are tied to what the store holds.
            self.changes.insert(Change::Store);
        }
    }

    fn start_reading_store(&mut self) {
        self.is_store_busy = true;
        let bot = self.loader.bot();
        let name = self.session_name.clone();
        let background = self.background.clone();
        std::thread::spawn(move || {
            let bot = bot.with_store_read();
            let session = bot.session(name.as_deref());
            background.read(Reading::StoreRead(bot, name, session));
        });
    }

    fn start_finding(&mut self, target: Target) {
        let bot = self.loader.bot();
        let background = self.background.clone();
        std::thread::spawn(move || {
            // The user may be quicker than the first reading of all the captures' sessions.
            let bot = bot.with_store_read();
            match session_of(&bot, &target) {
                Ok(name) => {
                    let session = bot.session(name.as_deref());
                    background.read(Reading::Found(target, name, session));
                }
                Err(message) => background.send(Event::NotOpened(message)),
            }
        });
    }

    fn follow_bot(&mut self) {
        let bot = self.loader.bot();
        let latest = bot.choose(bot.latest_key()).filter(|latest| {
            self.follows_bot && latest.handle() != self.session.rows.info.handle()
        });
        if let Some(latest) = latest {
            self.start_finding(Target { session: Some(latest.key.clone()), ..Target::default() });
        }
    }

    fn start_polling(&mut self) {
        self.is_store_busy = true;
        self.is_poll_due = false;
        let bot = self.loader.bot();
        let background = self.background.clone();
        std::thread::spawn(move || background.read(Reading::Polled(bot.store_stamp())));
    }

    /// Files tell us when they change; a server has to be asked.
    fn wait(&mut self, readings: &Receiver<Reading>) -> Option<Reading> {
        if self.loader.store_signal() == StoreSignal::Stamp && !self.is_store_busy {
            match readings.recv_timeout(SERVER_POLL) {
                Err(RecvTimeoutError::Timeout) => self.start_polling(),
                received => return received.ok(),
            }
        }
        readings.recv().ok()
    }

    fn take(&mut self, reading: Reading) {
        match reading {
            Reading::Changed(Change::Store)
                if self.loader.store_signal() == StoreSignal::FileEventAndStamp =>
            {
                self.is_poll_due = true
            }
            Reading::Changed(change) => _ = self.changes.insert(change),
            Reading::Reload => {
                self.changes.extend([Change::Workspace, Change::Store, Change::Recordings])
            }
            Reading::Open(target) => self.start_finding(target),
            Reading::FollowBot(follows) => {
                self.follows_bot = follows;
                self.follow_bot();
            }
            Reading::Found(target, name, session) => self.open(&target, name, session),
            Reading::StoreRead(bot, name, session) => {
                if !self.loader.accept_store(&bot) {
                    return;
                }
                self.is_store_busy = false;
                if name == self.session_name {
                    self.update_session(session, bot.is_store_readable());
                } else {
                    self.changes.insert(Change::Store);
                }

                self.follow_bot();
            }

            Reading::Polled(stamp) => {
                self.is_store_busy = false;
                // The first schema has no stamp, so each change to its file is read.
                let is_file = self.loader.store_signal() != StoreSignal::Stamp;
                let is_out_of_step = if stamp.is_some() {
                    !self.loader.bot().is_store_readable()
                } else {
                    is_file || self.loader.bot().is_store_readable()
                };
                if stamp != self.stamp || is_out_of_step {
                    self.changes.insert(Change::Store);
                }
                self.stamp = stamp;
            }
        }
    }

    /// Rows that cannot be read again keep their last good value.
    fn update_session(&mut self, Session { rows, failure }: Session, is_readable: bool) {
        let has_failed = !is_readable || failure.is_some();
        let is_same_session = rows.info.handle() == self.session.rows.info.handle();
        let is_lost = rows.info.key.is_empty() || (has_failed && is_same_session);
        if !is_lost && rows != self.session.rows {
            self.session.rows = rows;
        }
        self.session.failure = failure;
    }

    fn open(&mut self, target: &Target, name: Option<String>, session: Session) {
        self.loader.link_to(&session);
        let bot = self.loader.bot();
        let rebuilder = self.rebuilder.reloaded(bot.snapshot(&session));
        match find_call(&rebuilder.conversation, &target.turn, target.call) {
            Err(message) => self.background.send(Event::NotOpened(message)),
            Ok(at) => {
                self.session = session;
                self.session_name = name;
                self.rebuilder = rebuilder.clone();
                self.background.send(Event::Opened(bot, rebuilder, at));
            }
        }
    }

    fn publish(&mut self) {
        // The view stays with its conversation when another becomes the latest.
        let info = &self.session.rows.info;
        if self.session_name.is_none() && !info.key.is_empty() {
            let name = if info.status == SessionStatus::Active { &info.key } else { info.handle() };
            self.session_name = Some(name.into());
        }
        let bot = self.loader.bot();
        let rebuilder = self.rebuilder.reloaded(bot.snapshot(&self.session));
        let old = &self.rebuilder.snapshot;
        let new = &rebuilder.snapshot;
        let is_same = Arc::ptr_eq(&self.rebuilder.conversation, &rebuilder.conversation)
            && Arc::ptr_eq(&old.workspace, &new.workspace)
            && old.sessions == new.sessions
            && old.catalogs == new.catalogs
            && old.store_diagnostics == new.store_diagnostics;
        if !is_same {
            self.rebuilder = rebuilder.clone();
            self.background.send(Event::Reloaded(bot, rebuilder));
        }
    }
}
