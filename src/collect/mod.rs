//! A collector that can acknowledge: OTLP/HTTP in, a dump out, and a list of the ids it stored.
//!
//! An id is acknowledged only once it is on disk, and no client can hold up another.

mod command;
mod dump;
mod http;
mod ids;
mod server;
mod store;

use crate::error::{Error, Result};
use crate::input::Notify;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use std::ffi::OsString;
use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use store::Store;

/// The size limit of a request, before and after decompression: the one that OTLP recommends.
pub const DEFAULT_MAX_REQUEST_MIB: usize = 64;

/// A span that `tg-reduce` reads as a gap of every run, so that a pipeline stops without `pipefail`.
const LOSS: &str = r#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"refused request","attributes":[{"key":"tracegate.gap","value":{"stringValue":"unreadable_input"}}]}]}]}]}"#;

/// Where spans go.
pub enum Destination {
    /// Appended to this file, and synced.
    Dump(PathBuf),
    /// Written on, as to a pipe.
    Stream(File),
}

/// How to collect.
pub struct Settings {
    pub destination: Destination,
    pub address: SocketAddr,
    pub token: Option<String>,
    pub max_request_bytes: usize,
    /// A program and its arguments. The collector ends when it does.
    pub command: Vec<OsString>,
}

/// Serves until the command ends or, with none, until a signal. Returns how the command ended.
pub fn collect(
    settings: Settings,
    notify: Notify<'static>,
    on_listening: impl FnOnce(&str),
) -> Result<Option<ExitStatus>> {
    let Settings { destination, address, token, max_request_bytes, command } = settings;
    if !address.ip().to_canonical().is_loopback() && token.is_none() {
        return Err(Error::at(format!("--listen {address}"), "an address beyond loopback needs --token-file"));
    }
    let listener = TcpListener::bind(address).map_err(|error| Error::at(format!("--listen {address}"), error))?;
    let address = listener.local_addr().map_err(Error::new)?;
    let store = Store::open(destination, notify)?;
    let forwarded: &[_] = if command.is_empty() {
        &[SIGINT, SIGTERM, SIGHUP]
    } else {
        &[SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2]
    };
    let mut signals = SignalsInfo::<WithOrigin>::new(forwarded).map_err(Error::new)?;
    let service = Arc::new(http::Service { store, token, max_request_bytes, notify, has_refused: false.into() });
    let server = server::Server::start(listener, Arc::clone(&service)).map_err(Error::new)?;
    on_listening(&format!("http://{address}"));
    let status = if command.is_empty() {
        signals.forever().next();
        Ok(None)
    } else {
        command::run(&command, address, service.token.as_deref(), signals).map(Some)
    };
    server.stop();
    // A server outlives a bad client. A command's spans are all that there is.
    if !command.is_empty() && service.has_refused.load(Ordering::Relaxed) {
        service.store.append_now(format!("{LOSS}\n").into());
        return Err(Error::new("some of the command's spans were refused, and are lost"));
    }
    match service.store.failure() {
        Some(cause) if !command.is_empty() => Err(Error::new(format!("some spans could not be written: {cause}"))),
        _ => status,
    }
}
