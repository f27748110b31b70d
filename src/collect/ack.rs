//! Acks: the keys under which a stored span is found, and the answer to a manifest.
//!
//! Ids are found as `tg-reduce` would find them. A link does not acknowledge its target.

use super::reply::Refusal;
use super::store::Store;
use crate::adapter::{Adapter, Definition, Reading, Role};
use crate::input::Inputs;
use crate::run::manifest::Manifest;
use crate::run::{id_key, span_in_trace};
use crate::span::Span;
use bumpalo::Bump;
use foldhash::HashSet;
use indexmap::IndexSet;
use serde_json::json;
use std::io::Cursor;

/// The hash of an id, or of an id in its trace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

/// Adds the keys of a span's ids, with and without its trace, and of its model request.
pub fn add_keys<'a>(keys: &mut Vec<Key>, adapter: &Adapter, span: &Span<'a>, arena: &'a Bump) {
    let mut add = |key: u64| keys.extend((key != 0).then_some(Key(key)));
    let trace = id_key(span.trace_id);
    let mut add_span_id = |id: &[u8]| {
        add(id_key(id));
        add(span_in_trace(trace, id_key(id)));
    };
    add_span_id(span.span_id);
    let mut reading = Reading::new(adapter, span, arena);
    if reading.find_role().is_err() {
        return;
    }
    add_span_id(reading.label(Definition::SpanId).unwrap_or_default());
    if reading.role == Role::Model {
        add(id_key(reading.label(Definition::RequestId).unwrap_or_default()));
    }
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
    for (trace, id) in manifests.values().flat_map(Manifest::ids) {
        if store.has(Key(span_in_trace(trace, id_key(id.as_bytes())))) {
            accepted.insert(id);
        } else {
            lacking.insert(id);
        }
    }
    // An ack has no traces, so an id that two traces share must be stored for both.
    accepted.retain(|id| !lacking.contains(id));
    Ok(format!("{}\n", json!({"accepted_ids": Vec::from_iter(accepted)})).into())
}
