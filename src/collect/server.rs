//! Connections: accepting them, timing them out, and letting requests finish at the end.
//!
//! Every port speaks both HTTP/1.1 and HTTP/2, which gRPC runs on.

use super::body::STALL_TIMEOUT;
use super::service::Service;
use crate::parallel::STACK_BYTES;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// For a request that was sent just before the end to be seen.
const LAST_CALL: Duration = Duration::from_millis(25);
/// For requests in flight to finish.
const GRACE: Duration = Duration::from_secs(10);
/// The pause after a connection could not be accepted.
const ACCEPT_PAUSE: Duration = Duration::from_millis(25);
/// What HTTP/2 may buffer for one request that waits for memory.
const STREAM_WINDOW_BYTES: u32 = 256 << 10;
/// The requests that one HTTP/2 connection may have in flight.
const STREAMS: u32 = 32;

/// A running server.
pub struct Server {
    runtime: Runtime,
    /// Dropping it stops the listeners.
    running: watch::Sender<()>,
    listeners: JoinSet<()>,
}

impl Server {
    pub fn start(sockets: Vec<std::net::TcpListener>, service: &Arc<Service>) -> io::Result<Self> {
        let threads = rayon::current_num_threads();
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .max_blocking_threads(2 * threads)
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        let running = watch::Sender::new(());
        let mut listeners = JoinSet::new();
        for socket in sockets {
            let _in_runtime = runtime.enter();
            socket.set_nonblocking(true)?;
            listeners.spawn(listen(TcpListener::from_std(socket)?, Arc::clone(service), running.subscribe()));
        }
        Ok(Self { runtime, running, listeners })
    }

    pub fn stop(self) {
        std::thread::sleep(LAST_CALL);
        drop(self.running);
        self.runtime.block_on(self.listeners.join_all());
        self.runtime.shutdown_background();
    }
}

async fn listen(listener: TcpListener, service: Arc<Service>, mut running: watch::Receiver<()>) {
    let connections = GracefulShutdown::new();
    loop {
        let accepted = tokio::select! {
            biased;
            _ = running.changed() => break,
            accepted = listener.accept() => accepted,
        };
        match accepted {
            Ok((stream, _)) => drop(tokio::spawn(serve(stream, Arc::clone(&service), connections.watcher()))),
            // Out of descriptors, most likely; stalled connections will time out.
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
    drop(listener);
    let _cut_short = timeout(GRACE, connections.shutdown()).await;
}

async fn serve(stream: TcpStream, service: Arc<Service>, shutdown: Watcher) {
    let _best_effort = stream.set_nodelay(true);
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(STALL_TIMEOUT).half_close(true);
    // With room for every stream's window, a request that waits blocks no other on its connection.
    builder
        .http2()
        .max_concurrent_streams(STREAMS)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(STREAMS * STREAM_WINDOW_BYTES);
    let has_spoken = AtomicBool::new(false);
    let answer = service_fn(|request| {
        has_spoken.store(true, Ordering::Relaxed);
        let service = Arc::clone(&service);
        async move { Ok::<_, Infallible>(service.answer(request).await) }
    });
    let mut connection = std::pin::pin!(shutdown.watch(builder.serve_connection(TokioIo::new(stream), answer)));
    // No timer of hyper's runs until the first bytes have told which HTTP this is.
    let is_open = timeout(STALL_TIMEOUT, &mut connection).await.is_err();
    if is_open && has_spoken.load(Ordering::Relaxed) {
        let _closed = connection.await;
    }
}
