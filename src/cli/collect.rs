//! `tg-collect`.

use super::console::Console;
use super::flags::{Common, mebibytes};
use super::{Tool, output};
use crate::collect::{DEFAULT_MAX_REQUEST_MIB, Destination, Settings, collect};
use crate::error::{Error, Result};
use crate::input::read_text;
use clap::Parser;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

const OTLP_HTTP_PORT: u16 = 4318;

const EXAMPLES: &str = "\
Endpoints:
  POST /v1/traces  OTLP/HTTP, as JSON or protobuf; on disk before the reply
  POST /v1/ack     a manifest in, {\"accepted_ids\":[…]} out

Examples:
  tg-collect --out dump.jsonl
  tg-collect -- python agent.py | tg-reduce | tg-fp | tg-gate --plan plan.json

Exit status:
  0  stopped by a signal, or the command succeeded
  3  bad usage, or the dump or the address cannot be used
  A command that fails gives its own status.";

/// Receive OTLP/HTTP spans into a dump, and acknowledge their ids
#[derive(Parser)]
#[command(name = "tg-collect", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Collect {
    /// The dump to append to [default, with a command: standard output]
    #[arg(long, value_name = "FILE", required_unless_present_any = ["command", "completions", "man"])]
    out: Option<PathBuf>,
    /// Where to listen; port 0 picks one [default: 127.0.0.1:4318, or any free port with a command]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// A file with the bearer token that clients must send; needed beyond loopback
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The largest request, before and after decompression
    #[arg(long, value_name = "MIB", value_parser = mebibytes, default_value = DEFAULT_MAX_REQUEST_MIB.to_string())]
    max_request: usize,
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

impl Tool for Collect {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let port = if self.command.is_empty() { OTLP_HTTP_PORT } else { 0 };
        let settings = Settings {
            destination: self
                .out
                .map_or_else(|| output::stdout().map(Destination::Stream), |path| Ok(Destination::Dump(path)))?,
            address: self.listen.unwrap_or((Ipv4Addr::LOCALHOST, port).into()),
            token: self.token_file.map(read_token).transpose()?,
            max_request_bytes: self.max_request,
            command: self.command,
        };
        let warn = Box::leak(Box::new(|message: &str| console.warn(message)));
        let Some(status) = collect(settings, warn, |url| console.line(&format!("listening on {url}")))?
            .filter(|status| !status.success())
        else {
            return Ok(0);
        };
        console.warn(&format!("the command failed ({status})"));
        Ok(status.code().or(status.signal().map(|signal| 128 + signal)).map_or(u8::MAX, |code| code as u8))
    }
}
