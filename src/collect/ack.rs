//! Acks: the keys under which a stored span is found, and the answer to a manifest.
//!
//! Ids are found as `tg-reduce` would find them. A link does not acknowledge its target.

use super::reply::Refusal;
use super::store::Store;
use crate::adapter::{Adapter, Definition, Reading, Role};
use crate::input::Inputs;
use crate::run::manifest::Manifest;
use crate::run::{AckKey, TraceKey};
use crate::span::Span;
use bumpalo::Bump;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use indexmap::IndexSet;
use serde_json::json;
use std::hash::BuildHasher;
use std::io::Cursor;

/// The hash of an id, or of an id in its trace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    /// The key of `id` in `trace` or, with none, in any trace. A placeholder for an id has no key.
    fn of(trace: Option<TraceKey>, id: &[u8]) -> Option<Self> {
        AckKey::of(id).map(|id| Self(FixedState::default().hash_one((trace, id))))
    }
}

/// Adds the keys of a span's ids, with and without its trace, and of its model request.
pub fn add_keys<'a>(keys: &mut Vec<Key>, adapter: &Adapter, span: &Span<'a>, arena: &'a Bump) {
    let trace = TraceKey::of(span.trace_id);
    let keys_of_span = |id: &[u8]| [Key::of(None, id), Key::of(trace, id)].into_iter().flatten();
    keys.extend(keys_of_span(span.span_id));
    let mut reading = Reading::new(adapter, span, arena);
    if reading.find_role().is_err() {
        return;
    }
    keys.extend(keys_of_span(reading.label(Definition::SpanId).unwrap_or_default()));
    if reading.role == Role::Model {
        keys.extend(Key::of(None, reading.label(Definition::RequestId).unwrap_or_default()));
    }
}

/// Every id of a manifest, with repeats, and the trace that it must be in.
fn ids(manifest: &Manifest) -> impl Iterator<Item = (Option<TraceKey>, &str)> {
    let spans = manifest.spans.iter().map(|span| (span.trace(), span.span_id.as_str()));
    spans.chain(manifest.request_ids().map(|id| (None, id)))
}

/// The body of the ack for the manifests in `body`.
pub fn answer(store: &Store, body: Vec<u8>, record_limit: usize) -> Result<Vec<u8>, Refusal> {
    let inputs = Inputs::from_stream("the manifest", Cursor::new(body)).with_record_limit(record_limit);
    let manifests = Manifest::read_all(inputs).map_err(Refusal::bad_data)?;
    if manifests.is_empty() {
        return Err(Refusal::bad_data("the body holds no manifest; tg-fp --manifest makes one"));
    }
    let mut accepted = IndexSet::new();
    let mut lacking = HashSet::default();
    for (trace, id) in manifests.values().flat_map(ids) {
        if Key::of(trace, id.as_bytes()).is_some_and(|key| store.has(key)) {
            accepted.insert(id);
        } else {
            lacking.insert(id);
        }
    }
    // An ack has no traces, so an id that two traces share must be stored for both.
    accepted.retain(|id| !lacking.contains(id));
    Ok(format!("{}\n", json!({"accepted_ids": Vec::from_iter(accepted)})).into())
}
