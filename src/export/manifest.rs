//! A run of a local log as the list of ids that its export must land.

use super::Exported;
use crate::finding::Reason;
use crate::row::{Kind, Row};
use crate::run::manifest::{ExpectedSpan, Link, Manifest};
use crate::run::{CallKey, Run, text};
use crate::span::{TRACE_ID_BYTES, is_hex_id};
use bumpalo::Bump;
use compact_str::CompactString;
use foldhash::HashMap;
use std::collections::BTreeSet;

/// A model request that a call can be linked to.
struct ModelRequest {
    start_ns: Option<u64>,
    span_id: CompactString,
    link: Link,
    requested: Vec<CallKey>,
}

/// The run's model requests that have an id, in time order.
fn requests_of(run: &Run) -> Vec<ModelRequest> {
    let mut arena = Bump::new();
    let mut requests = Vec::new();
    for row in &run.other_rows {
        arena.reset();
        let Row { ids, kind: Kind::Model(model), .. } = Row::parse(row, &arena) else { continue };
        let link = match (model.request_id, ids.span_id) {
            ([], []) => continue,
            ([], span_id) => Link { span_id: text(span_id), ..Link::default() },
            (id, _) => Link { remote_request_id: text(id), ..Link::default() },
        };
        let requested = model.requested.iter().filter_map(|call| CallKey::of(call.call_id)).collect();
        requests.push(ModelRequest { start_ns: model.start_ns, span_id: text(ids.span_id), link, requested });
    }
    requests.sort_by(|a, b| (a.start_ns, &a.span_id).cmp(&(b.start_ns, &b.span_id)));
    requests
}

pub(super) fn of_run(run: &Run, flaws: &BTreeSet<Reason>, remote_request_id: &str) -> Manifest {
    let requests = requests_of(run);
    let asked_by: HashMap<CallKey, &ModelRequest> =
        requests.iter().flat_map(|request| request.requested.iter().map(move |call| (*call, request))).collect();
    let mut arena = Bump::new();
    let expected_span = |index: usize| {
        arena.reset();
        let Exported { call, row, id, link, .. } = Exported::new(run, index, remote_request_id, &arena);
        // On one host no link is needed: the request is the one that asked, or the last before the call.
        let start_ns = call.time.map_or(0, |time| time.start);
        let last_before = requests.partition_point(|request| request.start_ns <= Some(start_ns)).saturating_sub(1);
        let request = call.call_key.and_then(|id| asked_by.get(&id).copied()).or(requests.get(last_before));
        ExpectedSpan {
            span_id: id,
            // Any other id is respelt on the wire.
            trace_id: text(if is_hex_id(row.ids.trace_id, TRACE_ID_BYTES) { row.ids.trace_id } else { b"" }),
            run_id: run.id.clone(),
            name: call.name.as_str().into(),
            link: request.filter(|_| link.id().is_empty()).map_or(link, |request| request.link.clone()),
            tool_fingerprint: call.fingerprint,
            result_fingerprint: call.result().cloned(),
        }
    };
    let spans: Vec<ExpectedSpan> = (0..run.calls.len()).map(expected_span).collect();
    let only_request = match spans.split_first() {
        _ if !remote_request_id.is_empty() => remote_request_id.into(),
        Some((first, rest)) if rest.iter().all(|span| span.link == first.link) => first.link.remote_request_id.clone(),
        Some(_) => "".into(),
        None => requests.last().map(|request| request.link.id().into()).unwrap_or_default(),
    };
    Manifest {
        run_id: run.id.clone(),
        remote_request_id: only_request,
        spans,
        rules: run.rules(),
        incomplete: flaws.iter().map(|flaw| flaw.name().into()).collect(),
    }
}
