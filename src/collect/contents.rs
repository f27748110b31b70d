//! What some OTLP/JSON holds, by the decoder that every other tool reads it with.

use super::ack::{self, Key};
use crate::adapter::Adapter;
use crate::decode::{self, Arenas, LogRecord, Receiver};
use crate::error::{Damage, Harm};
use crate::input::Chunk;
use crate::json::Value;
use crate::span::Span;
use bumpalo::Bump;

/// The findings of one reading.
#[derive(Default)]
pub struct Contents {
    pub keys: Vec<Key>,
    /// Requests of traces or of logs, empty ones too.
    pub requests: usize,
    pub spans: usize,
    pub log_records: usize,
    /// The first thing in it that is no request of traces or logs.
    pub foreign: Option<String>,
    /// The first fault in what looks like a request.
    pub fault: Option<String>,
}

impl Contents {
    /// Reads a chunk.
    pub fn of(chunk: &Chunk, adapter: &Adapter, arenas: &mut Arenas) -> Self {
        let mut reader = Reader { adapter, contents: Self::default() };
        decode::decode(chunk, arenas, &mut reader);
        reader.contents
    }
}

struct Reader<'r> {
    adapter: &'r Adapter,
    contents: Contents,
}

impl Receiver for Reader<'_> {
    fn wants_whole_documents(&self) -> bool {
        false
    }

    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, _: usize) {
        self.contents.spans += 1;
        ack::add_keys(&mut self.contents.keys, self.adapter, span, arena);
    }

    fn request(&mut self) {
        self.contents.requests += 1;
    }

    fn log<'a>(&mut self, _: &LogRecord<'a>, _: &'a Bump, _: usize) {
        self.contents.log_records += 1;
    }

    fn log_request(&mut self) {
        self.contents.requests += 1;
    }

    fn document<'a>(&mut self, _: Value<'a>, _: &'a Bump, _: usize) {
        self.contents.foreign.get_or_insert("not an OTLP request: it has no resourceSpans or resourceLogs".into());
    }

    fn other_signal(&mut self) {
        self.contents.foreign.get_or_insert("tg-collect stores traces and logs, not metrics".into());
    }

    fn refuse(&mut self, cause: String, _: usize) {
        self.contents.fault.get_or_insert(cause);
    }

    fn damage(&mut self, damage: Damage) {
        let first = if damage.harm == Harm::Foreign { &mut self.contents.foreign } else { &mut self.contents.fault };
        first.get_or_insert(damage.cause);
    }
}
