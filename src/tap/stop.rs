//! The signals that stop `tap`.

use std::io::Result;
use std::time::{Duration, Instant};

/// A signal to a whole group of processes comes again from each launcher that passes it on.
const ECHO: Duration = Duration::from_millis(400);

pub struct Stop {
    signals: Signals,
}

impl Stop {
    pub fn new() -> Result<Self> {
        Ok(Self { signals: Signals::new()? })
    }

    pub async fn asked(&mut self) {
        self.signals.next().await;
    }

    /// Call it as soon as the first signal has come.
    pub async fn asked_again(&mut self) {
        let first = Instant::now();
        loop {
            self.signals.next().await;
            if first.elapsed() > ECHO {
                return;
            }
        }
    }
}

#[cfg(unix)]
struct Signals(Vec<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl Signals {
    fn new() -> Result<Self> {
        use std::io::IsTerminal;
        use tokio::signal::unix::{SignalKind, signal};

        // A file past the size limit of the process must fail a write, and not end the program.
        _ = signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ))?;
        let mut heeded = Vec::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit()] {
            heeded.push(signal(kind)?);
        }
        // `nohup` ignores hang-ups, which Node undoes, and takes the output off the terminal, which lasts.
        let hang_up = signal(SignalKind::hangup())?;
        if std::io::stdout().is_terminal() || std::io::stderr().is_terminal() {
            heeded.push(hang_up);
        }
        Ok(Self(heeded))
    }

    async fn next(&mut self) {
        let each = self.0.iter_mut().map(|signal| Box::pin(signal.recv()));
        futures_util::future::select_all(each).await;
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak);

#[cfg(windows)]
impl Signals {
    fn new() -> Result<Self> {
        Ok(Self(tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
