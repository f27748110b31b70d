//! The ids that a dump acknowledges, found as `tg-reduce` would find them.

use crate::adapter::{Adapter, Definition, Reading, Role};
use crate::decode::{self, Arenas, Receiver};
use crate::error::Damage;
use crate::input::Chunk;
use crate::json::Value;
use crate::run::{id_key, span_in_trace};
use crate::span::Span;
use bumpalo::Bump;

/// What some OTLP/JSON holds.
#[derive(Default)]
pub struct Contents {
    /// The keys of its spans, with and without their trace, and of its model requests.
    /// A link's target is not among them.
    pub ids: Vec<u64>,
    pub requests: usize,
    pub spans: usize,
    pub has_other_signals: bool,
    /// The first thing that is wrong with it.
    pub fault: Option<String>,
}

struct Finder<'f> {
    adapter: &'f Adapter,
    contents: Contents,
}

/// Reads a chunk.
pub fn contents(chunk: &Chunk, adapter: &Adapter, arenas: &mut Arenas) -> Contents {
    let mut finder = Finder { adapter, contents: Contents::default() };
    decode::decode(chunk, arenas, &mut finder);
    finder.contents
}

impl Receiver for Finder<'_> {
    fn wants_whole_documents(&self) -> bool {
        false
    }

    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, _: usize) {
        let (mut reading, mut ids) = (Reading::new(self.adapter, span, arena), [span.span_id, &[], &[]]);
        if reading.find_role().is_ok() {
            ids[1] = reading.label(Definition::SpanId).unwrap_or_default();
            if reading.role == Role::Model {
                ids[2] = reading.label(Definition::RequestId).unwrap_or_default();
            }
        }
        self.contents.spans += 1;
        let [span_key, own_key, request_key] = ids.map(id_key);
        let trace = id_key(span.trace_id);
        let [in_trace, own_in_trace] = [span_key, own_key].map(|key| span_in_trace(trace, key));
        self.contents
            .ids
            .extend([span_key, in_trace, own_key, own_in_trace, request_key].into_iter().filter(|key| *key != 0));
    }

    fn request(&mut self) {
        self.contents.requests += 1;
    }

    fn document<'a>(&mut self, _: Value<'a>, _: &'a Bump, place: usize) {
        self.refuse("not an OTLP request: it has no resourceSpans".into(), place);
    }

    fn other_signal(&mut self) {
        self.contents.has_other_signals = true;
    }

    fn refuse(&mut self, cause: String, _: usize) {
        self.contents.fault.get_or_insert(cause);
    }

    fn damage(&mut self, damage: Damage) {
        self.refuse(damage.cause, 0);
    }
}
