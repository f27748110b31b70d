//! Connections: accepting them, timing them out, and letting requests finish at the end.

use super::http::{STALL_TIMEOUT, Service};
use crate::parallel::STACK_BYTES;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// For a request that was sent just before the end to be seen.
const LINGER: Duration = Duration::from_millis(25);
/// For requests in flight to finish.
const GRACE: Duration = Duration::from_secs(10);

/// A running server.
pub struct Server {
    runtime: Runtime,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
}

impl Server {
    pub fn start(listener: std::net::TcpListener, service: Arc<Service>) -> io::Result<Self> {
        let threads = rayon::current_num_threads();
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .max_blocking_threads(2 * threads)
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        listener.set_nonblocking(true)?;
        let (listener, (stop, stopped)) =
            (runtime.block_on(async { TcpListener::from_std(listener) })?, oneshot::channel());
        let serving = runtime.spawn(serve(listener, service, stopped));
        Ok(Self { runtime, stop, serving })
    }

    pub fn stop(self) {
        std::thread::sleep(LINGER);
        drop(self.stop);
        let _ended = self.runtime.block_on(self.serving);
        self.runtime.shutdown_background();
    }
}

async fn serve(listener: TcpListener, service: Arc<Service>, mut stopped: oneshot::Receiver<()>) {
    let (connections, mut builder) = (GracefulShutdown::new(), http1::Builder::new());
    builder.timer(TokioTimer::new()).header_read_timeout(STALL_TIMEOUT).half_close(true);
    loop {
        let accepted = tokio::select! {
            biased;
            _ = &mut stopped => break,
            accepted = listener.accept() => accepted,
        };
        let Ok((stream, _)) = accepted else {
            // Out of descriptors, most likely; stalled connections will time out.
            sleep(LINGER).await;
            continue;
        };
        let _best_effort = stream.set_nodelay(true);
        let service = Arc::clone(&service);
        let answer = service_fn(move |request| {
            let service = Arc::clone(&service);
            async move { Ok::<_, Infallible>(service.answer(request).await) }
        });
        tokio::spawn(connections.watch(builder.serve_connection(TokioIo::new(stream), answer)));
    }
    drop(listener);
    let _cut_short = timeout(GRACE, connections.shutdown()).await;
}
