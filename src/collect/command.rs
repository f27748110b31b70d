//! Running a command whose exporter points at this collector.

use crate::error::{Error, Result};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use std::env;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Command, ExitStatus};

pub fn run(
    words: &[OsString],
    mut address: SocketAddr,
    token: Option<&str>,
    mut signals: SignalsInfo<WithOrigin>,
) -> Result<ExitStatus> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let mut command = Command::new(&words[0]);
    // Standard output carries the dump.
    command.args(&words[1..]).stdout(std::io::stderr());
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}"));
    command.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("http://{address}/v1/traces"));
    for name in ["OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"] {
        command.env(name, "http/protobuf");
    }
    for (name, default) in
        [("OTEL_TRACES_EXPORTER", "otlp"), ("OTEL_METRICS_EXPORTER", "none"), ("OTEL_LOGS_EXPORTER", "none")]
    {
        command.env(name, env::var_os(name).unwrap_or(default.into()));
    }
    // A proxy in the environment must not see the spans.
    for (name, other) in [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")] {
        command.env(
            name,
            match env::var(name).or_else(|_| env::var(other)).unwrap_or_default().as_str() {
                "" => address.ip().to_string(),
                "*" => "*".into(),
                hosts => format!("{hosts},{}", address.ip()),
            },
        );
    }
    if let Some(token) = token {
        for name in ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"] {
            command.env(name, format!("authorization=Bearer%20{token}"));
        }
    }
    let cannot_run = |error| Error::at(words[0].display(), format!("cannot run: {error}"));
    let mut child = command.spawn().map_err(cannot_run)?;
    let (pid, handle) = (Pid::from_child(&child), signals.handle());
    std::thread::spawn(move || {
        // The terminal signals the command itself, and a second interrupt would cut its last flush short.
        for origin in signals.forever().filter(|origin| origin.process.is_some()) {
            let _already_gone = Signal::from_named_raw(origin.signal).map(|signal| kill_process(pid, signal));
        }
    });
    let status = child.wait().map_err(cannot_run);
    handle.close();
    status
}
