//! A line of progress on standard error, for work that takes long enough to want one.

use crate::bot::Progress;
use crate::render::Presenter;
use crate::text::{percent, tr};
use std::io::{IsTerminal, Write, stderr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(200);

pub struct Meter {
    presenter: Presenter,
    started: Instant,
}

impl Meter {
    pub fn new(presenter: Presenter) -> Self {
        Self { presenter, started: Instant::now() }
    }

    pub fn progress(&self) -> Progress {
        let is_terminal = stderr().is_terminal();
        let presenter = self.presenter.clone();
        let last_shown = Mutex::new(self.started);
        Box::new(move |done, total| {
            if is_terminal
                && let Ok(mut last) = last_shown.try_lock()
                && last.elapsed() > INTERVAL
            {
                *last = Instant::now();
                let words = tr!(
                    "working: {share}",
                    "计算中：{share}",
                    share = percent(done as usize, total as usize)
                );
                _ = write!(stderr(), "\r{}", presenter.say(&words));
            }
        })
    }

    pub fn clear(self) {
        if stderr().is_terminal() && self.started.elapsed() > INTERVAL {
            _ = write!(stderr(), "\r\x1b[K");
        }
    }
}
