//! A collector that can acknowledge: OTLP in, a dump out, and a list of the ids it stored.
//!
//! An id is acknowledged only once it is on disk, and a stalled client holds up no other.

mod ack;
mod body;
mod budget;
mod command;
mod contents;
mod dump;
mod environment;
mod gaps;
mod line;
mod reply;
mod server;
mod service;
mod store;

use crate::error::{Error, Result};
use crate::input::Notify;
use crate::row::GapReason;
use command::Signals;
use line::Line;
use server::Server;
use service::Service;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;
use store::Store;

/// The size limit of a request, before and after decompression: the one that OTLP recommends.
pub const DEFAULT_MAX_REQUEST_MIB: usize = 64;

/// Where spans go.
pub enum Destination {
    /// Appended to this file, and synced.
    Dump(PathBuf),
    /// Written on, as to a pipe.
    Stream(Box<dyn Write + Send>),
}

/// How to collect.
pub struct Settings {
    pub destination: Destination,
    pub address: SocketAddr,
    /// Another address to listen on, if it is free.
    pub spare_address: Option<SocketAddr>,
    pub token: Option<String>,
    pub max_request_bytes: usize,
}

/// A collector that is listening.
pub struct Collector {
    /// Never empty. A command is pointed at the first.
    addresses: Vec<SocketAddr>,
    service: Arc<Service>,
    server: Server,
    signals: Signals,
    notify: Notify<'static>,
}

impl Collector {
    /// Opens the dump and starts to serve.
    pub fn start(settings: Settings, notify: Notify<'static>) -> Result<Self> {
        let Settings { destination, address, spare_address, token, max_request_bytes } = settings;
        let bind = |address: SocketAddr| {
            if !address.ip().to_canonical().is_loopback() && token.is_none() {
                return Err(Error::at(format!("--listen {address}"), "an address beyond loopback needs --token-file"));
            }
            TcpListener::bind(address).map_err(|error| Error::at(format!("cannot listen on {address}"), error))
        };
        let mut sockets = vec![bind(address)?];
        match spare_address.map(bind) {
            Some(Ok(socket)) => sockets.push(socket),
            Some(Err(error)) => notify(&format!("{error}; what is sent there will not be in this dump")),
            None => {}
        }
        let addresses = sockets.iter().map(TcpListener::local_addr).collect::<Result<_, _>>().map_err(Error::new)?;
        let store = Store::open(destination, notify)?;
        let signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(Error::new)?;
        let service = Arc::new(Service::new(store, token, max_request_bytes, notify));
        let server = Server::start(sockets, &service).map_err(Error::new)?;
        Ok(Self { addresses, service, server, signals, notify })
    }

    /// Where it listens.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// Serves until a signal asks it to stop.
    pub fn serve(mut self) {
        self.signals.forever().next();
        self.server.stop();
    }

    /// Serves until a command has ended, and for up to `linger` more while its descendants run.
    ///
    /// A server outlives a bad client, but a command's spans are all that there is. So here a
    /// request that was not stored is an error.
    pub fn record(self, program: &OsStr, arguments: &[OsString], linger: Duration) -> Result<ExitStatus> {
        let Self { addresses, service, server, signals, notify } = self;
        for signal in [SIGQUIT, SIGUSR1, SIGUSR2] {
            signals.add_signal(signal).map_err(Error::new)?;
        }
        let mut command = Command::new(program);
        // Standard output carries the dump.
        command.args(arguments).stdout(std::io::stderr());
        environment::point_here(&mut command, addresses[0], service.token.as_deref());
        let exit = command::run(command, signals, linger);
        server.stop();
        let exit = exit.inspect_err(|error| {
            service.store.append_blocking(Line::gap(GapReason::Unfinished, &error.to_string()));
        })?;
        let traffic = service.traffic();
        let mut is_all_stored = traffic.unstored_exports == 0;
        for gap in gaps::find(&exit, traffic) {
            notify(&gap.cause);
            is_all_stored &= service.store.append_blocking(Line::gap(gap.reason, &gap.cause));
        }
        if traffic.spans == 0 && traffic.log_records > 0 {
            notify("no span arrived, only log records");
        }
        if is_all_stored { Ok(exit.status) } else { Err(Error::new("the dump is incomplete")) }
    }
}
