//! Connections, on threads of their own.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use http_body_util::Full;
use hyper::Response;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use sareplay_engine::Options;
use sareplay_sensors::Limits;
use sareplay_sensors::request::Refusal;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::endpoints::Endpoints;
use super::inbox::{self, Inbox};
use super::status::{Metrics, StatusPages};
use super::{Replies, SyncFiles};

const MAX_CONNECTIONS: usize = 900;
/// For the head of a request, and so also for a connection that is idle.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEAD: usize = 64 << 10;
const BEAT: Duration = Duration::from_millis(200);
const LONGEST_DRAIN: Duration = Duration::from_secs(10);

/// How a server treats requests.
pub struct Settings {
    /// The token that a URL must have.
    pub token: Option<String>,
    /// Those of the server that the records are meant for.
    pub limits: Limits,
    /// Is told of each request that is not taken, and of its peer.
    pub on_refusal: OnRefusal,
    /// Is told of the status of each answer, apart from those for `/health` and `/metrics`.
    pub on_answer: Box<dyn Fn(u16) + Send + Sync>,
    /// Gives the text of `/metrics`.
    pub metrics: Metrics,
}

type OnRefusal = Box<dyn Fn(&Refusal, IpAddr) + Send + Sync>;

/// What answers the requests of a server.
pub(super) trait Routes: Send + Sync + 'static {
    fn answer(
        &self,
        request: hyper::Request<Incoming>,
        peer: IpAddr,
    ) -> impl Future<Output = Response<Full<Bytes>>> + Send;

    /// Is told of a request that never reached [`Routes::answer`].
    fn note_refusal(&self, _: &Refusal, _: IpAddr) {}
}

/// A socket that is bound. Clients can connect, and are answered once it is started.
pub struct Listener(TcpListener);

/// Dropping it stops the server, and waits for its last replies.
pub struct Server {
    thread: Option<JoinHandle<()>>,
    is_dropped: Arc<AtomicBool>,
}

impl Listener {
    /// Binds `address`, which is `HOST:PORT`, or a port on loopback.
    pub fn bind(address: &str) -> io::Result<Listener> {
        match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => TcpListener::bind(("127.0.0.1", port)),
            Err(_) => TcpListener::bind(address),
        }
        .map(Listener)
    }

    /// The address that it has.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    /// Serves until the run is asked to stop. It then finishes the requests that it has begun, after
    /// which the inbox ends.
    pub fn start(
        self,
        settings: Settings,
        sync: SyncFiles,
        options: &Options,
    ) -> io::Result<(Server, Inbox, Replies)> {
        let (sender, inbox, waiters) = inbox::open();
        let replies = Replies::start(waiters, sync)?;
        let endpoints = Arc::new(Endpoints::new(sender, settings, options.clock.clone()));
        let stops = vec![Arc::clone(&options.stop)];
        let server = self.spawn(endpoints, options.threads.get().min(32), stops)?;
        Ok((server, inbox, replies))
    }

    /// Serves only `/health` and `/metrics`, until the server is dropped.
    pub fn start_status(self, metrics: Metrics) -> io::Result<Server> {
        self.spawn(Arc::new(StatusPages(metrics)), 1, Vec::new())
    }

    fn spawn(
        self,
        routes: Arc<impl Routes>,
        threads: usize,
        mut stops: Vec<Arc<AtomicBool>>,
    ) -> io::Result<Server> {
        let is_dropped = Arc::<AtomicBool>::default();
        stops.push(Arc::clone(&is_dropped));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_all()
            .build()?;
        self.0.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(self.0) })?;
        let thread = thread::Builder::new()
            .name("server".to_owned())
            .spawn(move || runtime.block_on(serve(listener, routes, stops)))?;
        Ok(Server { thread: Some(thread), is_dropped })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}

async fn serve(
    listener: tokio::net::TcpListener,
    endpoints: Arc<impl Routes>,
    stops: Vec<Arc<AtomicBool>>,
) {
    let (graceful, seats, mut http) =
        (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)), http1::Builder::new());
    http.timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(MAX_HEAD)
        .half_close(true);
    while !stops.iter().any(|stop| stop.load(Ordering::Relaxed)) {
        let next = async { (Arc::clone(&seats).acquire_owned().await, listener.accept().await) };
        let (seat, (stream, peer)) = match timeout(BEAT, next).await {
            Ok((seat, Ok(accepted))) => (seat, accepted),
            // Out of descriptors, most likely, until a connection ends.
            Ok((_, Err(_))) => {
                sleep(BEAT / 10).await;
                continue;
            }
            Err(_) => continue,
        };
        let _ = stream.set_nodelay(true);
        let (answering, endpoints) = (Arc::clone(&endpoints), Arc::clone(&endpoints));
        let service = service_fn(move |request| {
            let endpoints = Arc::clone(&answering);
            async move { Ok::<_, Infallible>(endpoints.answer(request, peer.ip()).await) }
        });
        let connection = graceful.watch(http.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            // hyper answers these by itself.
            let refusal = match connection.await {
                Err(why) if why.is_parse_too_large() => Refusal::new(431, "HEAD_TOO_LARGE", why),
                Err(why) if why.is_parse() => Refusal::new(400, "NOT_HTTP", why),
                _ => return,
            };
            endpoints.note_refusal(&refusal, peer.ip());
            drop(seat);
        });
    }
    drop((listener, endpoints));
    // Whoever has not been answered by then was never told 200.
    let _ = timeout(LONGEST_DRAIN, graceful.shutdown()).await;
}
