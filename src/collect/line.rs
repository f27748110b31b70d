//! The lines of a dump. Each is one OTLP/JSON request that `tg-reduce` reads without fault.

use super::ack::Key;
use super::budget::Account;
use super::contents::Contents;
use super::reply::{Protocol, Refusal};
use crate::adapter::Adapter;
use crate::decode::{Arenas, Signal, protobuf_to_json};
use crate::input::{Chunk, Encoding};
use crate::json::Cursor;
use crate::row::GapReason;
use serde_json::json;

/// A line that waits to be written.
#[derive(Default)]
pub struct Line {
    /// With its line break.
    pub text: Vec<u8>,
    pub keys: Vec<Key>,
    pub spans: usize,
    pub log_records: usize,
    /// The line counts against the memory budget for as long as it lives.
    _account: Option<Account>,
}

impl Line {
    /// The line for the body of an export. A request of nothing at all has none.
    pub fn of_request(
        body: Vec<u8>,
        protocol: Protocol,
        signal: Signal,
        adapter: &Adapter,
        account: Account,
    ) -> Result<Option<Self>, Refusal> {
        let mut text = match protocol {
            Protocol::Json => on_one_line(body)?,
            Protocol::Protobuf | Protocol::Grpc => protobuf_to_json(&body, signal).map_err(Refusal::bad_data)?,
        };
        text.push(b'\n');
        let chunk = Chunk::whole(&text, Encoding::Json);
        let Contents { keys, requests, spans, log_records, foreign, fault } =
            Contents::of(&chunk, adapter, &mut Arenas::default());
        if let Some(cause) = fault.or(foreign) {
            return Err(Refusal::bad_data(cause));
        }
        Ok((requests > 0).then_some(Self { text, keys, spans, log_records, _account: Some(account) }))
    }

    /// A span that reads as a gap of every run, so that a pipeline sees it even without `pipefail`.
    pub fn gap(reason: GapReason, cause: &str) -> Self {
        let attribute = json!({"key": "tracegate.gap", "value": {"stringValue": reason.name()}});
        let span = json!({"name": cause, "attributes": [attribute]});
        let request = json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]});
        Self { text: format!("{request}\n").into(), ..Self::default() }
    }
}

/// One JSON object, on one line. In valid JSON a line break can only be white space.
fn on_one_line(mut body: Vec<u8>) -> Result<Vec<u8>, Refusal> {
    body.truncate(body.trim_ascii_end().len());
    body.drain(..body.len() - body.trim_ascii_start().len());
    let mut cursor = Cursor::new(&body, 0);
    cursor.object(|cursor, _| cursor.skip()).map_err(Refusal::bad_data)?;
    if cursor.offset() < body.len() {
        return Err(Refusal::bad_data("the body must be one request; send each line by itself"));
    }
    for byte in &mut body {
        *byte = if matches!(*byte, b'\n' | b'\r') { b' ' } else { *byte };
    }
    Ok(body)
}
