//! `tg-collect`.

use super::console::Console;
use super::flags::{Common, mebibytes};
use super::{Tool, output};
use crate::collect::{Collector, DEFAULT_MAX_REQUEST_MIB, Destination, Settings};
use crate::error::{Error, Result};
use crate::input::read_text;
use crate::text::Inert;
use clap::Parser;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

const OTLP_HTTP_PORT: u16 = 4318;
const OTLP_GRPC_PORT: u16 = 4317;
const ANY_FREE_PORT: u16 = 0;

const EXAMPLES: &str = "\
Endpoints:
  POST /v1/traces  OTLP/HTTP, as JSON or protobuf; on disk before the reply
  POST /v1/logs    the same for log records
  gRPC             OTLP traces and logs, on the same port
  POST /v1/ack     a manifest in, {\"accepted_ids\":[…]} out

Examples:
  tg-collect --out dump.jsonl
  tg-collect -- python agent.py > night.jsonl

Exit status:
  0  stopped by a signal, or the command succeeded
  3  bad usage, the dump or the address cannot be used, or a command's export was not stored
  A command that fails gives its own status.";

/// Receive OTLP spans and logs into a dump, and acknowledge their ids
#[derive(Parser)]
#[command(name = "tg-collect", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Collect {
    /// The dump to append to [default, with a command: standard output]
    #[arg(long, value_name = "FILE", required_unless_present_any = ["command", "completions", "man"])]
    out: Option<PathBuf>,
    /// Where to listen; port 0 picks one [default: 127.0.0.1:4318 and :4317, or any free port with a command]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// A file with the bearer token that clients must send; needed beyond loopback
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The largest request, before and after decompression
    #[arg(long, value_name = "MIB", value_parser = mebibytes, default_value = DEFAULT_MAX_REQUEST_MIB.to_string())]
    max_request: usize,
    /// How long to wait for processes that the command leaves running
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "10s")]
    linger: Duration,
    /// A command to run with its OTEL_EXPORTER_OTLP_* settings pointed here
    #[arg(last = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    common: Common,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replace("localhost:", "127.0.0.1:")
        .parse()
        .map_err(|_| "expected an IP address and a port, such as 127.0.0.1:4318")
}

fn read_token(path: PathBuf) -> Result<String> {
    let text = read_text(&path).map_err(|error| Error::at(path.display(), error))?;
    match text.trim() {
        token if !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token.into()),
        _ => Err(Error::at(path.display(), "expected one token of printable ASCII, without spaces")),
    }
}

fn loopback(port: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port).into()
}

/// The status that a shell would give for a command.
fn shell_status(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(u8::MAX, |code| code as u8)
}

impl Tool for Collect {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let (address, spare_address) = match self.listen {
            Some(address) => (address, None),
            None if self.command.is_empty() => (loopback(OTLP_HTTP_PORT), Some(loopback(OTLP_GRPC_PORT))),
            // On a well-known port, the spans of other jobs on this machine would mix with the command's.
            None => (loopback(ANY_FREE_PORT), None),
        };
        let destination = match self.out {
            Some(path) => Destination::Dump(path),
            None => Destination::Stream(Box::new(Inert::new(output::stdout_file()?))),
        };
        let token = self.token_file.map(read_token).transpose()?;
        let settings = Settings { destination, address, spare_address, token, max_request_bytes: self.max_request };
        let warn = Box::leak(Box::new(|message: &str| console.warn(message)));
        let collector = Collector::start(settings, warn)?;
        for address in collector.addresses() {
            console.line(&format!("listening on http://{address}"));
        }
        let Some((program, arguments)) = self.command.split_first() else {
            collector.serve();
            return Ok(0);
        };
        collector.record(program, arguments, self.linger).map(shell_status)
    }
}
