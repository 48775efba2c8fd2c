//! The recording proxy. It is the only part that sends a request, and only the bot's.

mod call;
pub mod folder;
mod journal;
mod recorder;
mod relay;
mod retention;
mod secrets;
mod stop;
mod upstream;

pub use call::{BODY_LIMIT, Ending};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
pub use journal::{Deletion, Journal, RetentionLimit};
pub use recorder::{CallReport, Loss, Recorder};
pub use secrets::Secrets;
use std::io::Result;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;
use stop::Stop;
use tokio::net::TcpListener;
pub use upstream::Upstream;

/// Running out of file handles fails every `accept` at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// Node limits only their size, to 16 KiB.
const MOST_HEADERS: usize = 4_096;

/// What the proxy tells its front end.
pub enum News {
    /// Calls and Ctrl-C are heard from now on.
    Listening,
    Call(Box<CallReport>),
    Deleted(Vec<Deletion>),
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
            () = stop.asked() => {
                _ = news.try_send(News::Stopping);
            }
        }
        let finish = async {
            connections.shutdown().await;
            recorder.drain().await;
        };
        tokio::select! {
            () = finish => {}
            () = stop.asked_again() => {}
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
            .max_headers(MOST_HEADERS)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connections.watch(connection));
    }
}
