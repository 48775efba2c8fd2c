//! The recording proxy. It is the only part that sends a request, and only the bot's.

mod call;
mod journal;
mod recorder;
mod relay;
mod upstream;

pub use call::{BODY_LIMIT, Ending};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
pub use journal::{Journal, Retention};
pub use recorder::{Loss, Outcome, Recorder};
use std::io::Result;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;
use tokio::net::TcpListener;
pub use upstream::Upstream;

/// Running out of file handles fails every `accept` at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

pub enum News {
    /// Calls and Ctrl-C are heard from now on.
    Listening,
    Call(Box<Outcome>),
    /// Ctrl-C was pressed, and the calls in flight are finishing.
    Stopping,
}

/// Serves until Ctrl-C. A second one does not wait for the calls in flight.
pub fn serve(
    listener: std::net::TcpListener,
    upstream: Upstream,
    recorder: Recorder,
    news: &SyncSender<News>,
) -> Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(4)
        .build()?;
    let served = runtime.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        let mut stop = Stop::new()?;
        let recorder = Arc::new(recorder);
        let connections = GracefulShutdown::new();
        _ = news.try_send(News::Listening);
        tokio::select! {
                    () = accept(listener, Arc::new(upstream), &recorder, &connections) => {}
                    () = stop.heard() => {
            _ = news.try_send(News::Stopping);
        }
                }
        let finish = async {
            connections.shutdown().await;
            recorder.drain().await;
        };
        tokio::select! {
            () = finish => {}
            () = stop.heard() => {}
        }
        Ok(())
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}

async fn accept(
    listener: TcpListener,
    upstream: Arc<Upstream>,
    recorder: &Arc<Recorder>,
    connections: &GracefulShutdown,
) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let upstream = upstream.clone();
        let recorder = recorder.clone();
        let service =
            service_fn(move |request| relay::forward(request, upstream.clone(), recorder.clone()));
        let connection = http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connections.watch(connection));
    }
}

#[cfg(unix)]
struct Stop([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Stop {
    fn new() -> Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // A file past the size limit of the process must fail a write, and not end the program.
        _ = signal(SignalKind::from_raw(signal_hook::consts::SIGXFSZ))?;
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn heard(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Stop(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Stop {
    fn new() -> Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn heard(&mut self) {
        self.0.recv().await;
    }
}
