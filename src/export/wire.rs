//! The part of OTLP/JSON that an export needs.

use crate::fingerprint::digest;
use crate::run::SpanKey;
use crate::span::is_hex_id;
use serde::Serialize;

/// Keeps a request far below the size limits of collectors.
const SPANS_IN_A_REQUEST: usize = 2048;
/// The scope tells `tg-reduce` that these spans may repeat some that have arrived.
const OPENING: &str = r#"{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"tracegate"}}]},"scopeSpans":[{"scope":{"name":"tracegate"},"spans":["#;
const CLOSING: &str = "]}]}]}\n";

/// The id itself if OTLP can carry it, and else one that is made from it.
pub fn id(id: &[u8], bytes: usize) -> String {
    let lower = id.to_ascii_lowercase();
    if is_hex_id(&lower, bytes) && SpanKey::of(id).is_some() {
        String::from_utf8_lossy(&lower).into()
    } else {
        const_hex::encode(&digest(id)[..bytes])
    }
}

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub trace_id: String,
    pub span_id: String,
    pub parent_span_id: String,
    pub name: String,
    pub kind: u8,
    pub start_time_unix_nano: String,
    pub end_time_unix_nano: String,
    pub attributes: Attributes,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    pub status: Status,
}

#[derive(Serialize, Default)]
pub struct Status {
    pub code: u8,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub trace_id: String,
    pub span_id: String,
    pub attributes: Attributes,
}

#[derive(Serialize, Default)]
pub struct Attributes(Vec<Attribute>);

#[derive(Serialize)]
struct Attribute {
    key: &'static str,
    value: Text,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Text {
    string_value: String,
}

impl Attributes {
    /// Adds an attribute, unless it has no text.
    pub fn add(&mut self, key: &'static str, text: impl AsRef<[u8]>) -> &mut Self {
        if let text @ [_, ..] = text.as_ref() {
            self.0.push(Attribute { key, value: Text { string_value: String::from_utf8_lossy(text).into() } });
        }
        self
    }
}

/// Spans as requests, one a line.
#[derive(Default)]
pub struct Requests {
    lines: Vec<u8>,
    spans: usize,
}

impl Requests {
    pub fn push(&mut self, span: &Span) {
        let separator = match self.spans {
            0 => [OPENING, ""],
            count if count % SPANS_IN_A_REQUEST == 0 => [CLOSING, OPENING],
            _ => [",", ""],
        };
        self.lines.extend(separator.concat().bytes());
        let _memory_takes_all = serde_json::to_writer(&mut self.lines, span);
        self.spans += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.spans == 0
    }

    pub fn finish(mut self) -> Vec<u8> {
        if !self.is_empty() {
            self.lines.extend_from_slice(CLOSING.as_bytes());
        }
        self.lines
    }
}
