//! Runs as OTLP/JSON requests that `tg-reduce` reads back as the same calls.
//!
//! Only the fields named here travel: no body, no error text and no column that a user added.

use super::Exported;
use super::wire::{self, Attributes, Requests, Span};
use crate::finding::Reason;
use crate::fingerprint::bare_span_name;
use crate::row::{Ids, Kind, ModelRow, Request, Row, RunRow, SpanLink, Status};
use crate::run::{Interval, Run, SpanKey};
use crate::span::{SPAN_ID_BYTES, TRACE_ID_BYTES};
use bumpalo::Bump;
use indexmap::{IndexMap, IndexSet};
use serde_json::json;
use std::collections::BTreeSet;

const KIND_INTERNAL: u8 = 1;

/// A trace and a span, as they are on the wire.
type WireIds = (String, String);

struct Writer<'a> {
    run: &'a Run,
    out: Requests,
    /// The trace of rows that name none.
    trace_id: String,
    /// The roots that are still to be written.
    roots: IndexMap<WireIds, Span>,
    /// The root of each trace, for rows that do not name theirs.
    first_roots: foldhash::HashMap<String, String>,
    /// The traces that need a root, because their rows name none.
    rootless: IndexSet<String>,
}

/// A run as requests, one a line.
pub(super) fn requests(run: &Run, flaws: &BTreeSet<Reason>, remote_request_id: &str) -> Vec<u8> {
    let mut other_rows: Vec<&[u8]> = run.other_rows.iter().map(|row| &**row).collect();
    other_rows.sort_unstable();
    other_rows.dedup();
    let mut arena = Bump::new();
    let mut writer = Writer::new(run, &other_rows);
    let rules = run.rules().unwrap_or(json!({})).to_string();
    let has_times = run.calls.iter().all(|call| call.time.is_some_and(|time| time.start != 0));
    for index in 0..run.calls.len() {
        arena.reset();
        let call = Exported::new(run, index, remote_request_id, &arena);
        // Without times, a counter must keep the calls in order.
        let seq = call.call.seq().or((!has_times).then_some(index as i64));
        writer.call(&call, seq, &rules);
    }
    for (index, row) in other_rows.iter().enumerate() {
        arena.reset();
        if let row @ Row { kind: Kind::Model(model), .. } = Row::parse(row, &arena) {
            writer.request(&row, &model, index);
        }
    }
    // What the local log lost must not look whole on the far side.
    for flaw in flaws.iter().filter(|_| run.is_run()) {
        let mut span = writer.child(&Row::default(), format!("{} of {}", flaw.name(), run.id).as_bytes());
        span.name = "gap".into();
        span.attributes.add("tracegate.gap", flaw.name());
        writer.push(span);
    }
    writer.finish()
}

impl<'a> Writer<'a> {
    fn new(run: &'a Run, other_rows: &[&[u8]]) -> Self {
        let mut writer = Self {
            run,
            out: Requests::default(),
            trace_id: default_trace(run, other_rows),
            roots: IndexMap::new(),
            first_roots: Default::default(),
            rootless: IndexSet::new(),
        };
        let mut arena = Bump::new();
        for row in other_rows {
            arena.reset();
            if let row @ Row { kind: Kind::Run(root), .. } = Row::parse(row, &arena)
                && SpanKey::of(row.ids.span_id).is_some()
            {
                let mut span = writer.span(&row, row.ids.span_id);
                span.name = String::from_utf8_lossy(bare_span_name(root.name, &arena)).into();
                writer.first_roots.entry(span.trace_id.clone()).or_insert_with(|| span.span_id.clone());
                writer.roots.insert((span.trace_id.clone(), span.span_id.clone()), span);
            }
        }
        writer
    }

    fn made_root(&self) -> String {
        wire::id(format!("root of {}", self.run.id).as_bytes(), SPAN_ID_BYTES)
    }

    /// A span with what every kind of row has.
    fn span(&self, row: &Row, id: &[u8]) -> Span {
        let (time, status) = match row.kind {
            Kind::Call(call) => (Interval::of(call.start_ns, call.end_ns), call.status),
            Kind::Model(model) => (Interval::of(model.start_ns, model.end_ns), model.status),
            Kind::Run(run) => (Interval::of(run.start_ns, run.end_ns), run.status),
            _ => (None, None),
        };
        let mut span = Span {
            trace_id: match row.ids.trace_id {
                [] => self.trace_id.clone(),
                id => wire::id(id, TRACE_ID_BYTES),
            },
            span_id: wire::id(id, SPAN_ID_BYTES),
            kind: KIND_INTERNAL,
            start_time_unix_nano: time.map_or(0, |time| time.start).to_string(),
            end_time_unix_nano: time.map_or(0, |time| time.end()).to_string(),
            status: wire::Status { code: status.unwrap_or(Status::Unset) as u8 },
            ..Span::default()
        };
        // A run that is named after its trace stays so, or the turns of a conversation would read as reruns.
        let is_named_by_trace =
            !self.run.has_own_id && (row.ids.run_id.is_empty() || row.ids.run_id == span.trace_id.as_bytes());
        if self.run.is_run() && !is_named_by_trace {
            span.attributes.add("run.id", &self.run.id);
        }
        span.attributes.add("test.case.name", &self.run.case).add("gen_ai.conversation.id", row.ids.conversation);
        if !span.span_id.as_bytes().eq_ignore_ascii_case(id) {
            span.attributes.add("tracegate.span_id", id);
        }
        span
    }

    /// A span beneath its root. A span that is its own root has no parent, and nor has one that belongs to no run.
    fn child(&mut self, row: &Row, id: &[u8]) -> Span {
        let mut span = self.span(row, id);
        span.parent_span_id = match row.run_span_id() {
            _ if !self.run.is_run() => String::new(),
            [] if let Some(root) = self.first_roots.get(&span.trace_id) => root.clone(),
            [] => {
                self.rootless.insert(span.trace_id.clone());
                self.made_root()
            }
            root if root == row.ids.span_id => String::new(),
            root => wire::id(root, SPAN_ID_BYTES),
        };
        span
    }

    /// Writes a span. If it is a root too, it takes that root's place.
    fn push(&mut self, mut span: Span) {
        if span.parent_span_id.is_empty()
            && let Some(root) = self.roots.swap_remove(&(span.trace_id.clone(), span.span_id.clone()))
        {
            span = Span { name: root.name, end_time_unix_nano: root.end_time_unix_nano, status: root.status, ..span };
        }
        self.out.push(&span);
    }

    fn call(&mut self, Exported { call, row, fields, id, link }: &Exported, seq: Option<i64>, rules: &str) {
        let spelt = |value: Option<String>| value.unwrap_or_default();
        // No rules at all mark a producer's own hash.
        let has_rules = call.fingerprint.is_some() && fields.hashed_by.is_empty();
        let mut span = self.child(row, id.as_bytes());
        span.name = format!("execute_tool {}", call.name.as_str());
        span.attributes
            .add("gen_ai.operation.name", "execute_tool")
            .add("gen_ai.tool.name", call.name.as_str())
            .add("gen_ai.tool.call.id", fields.call_id)
            .add("gen_ai.agent.name", fields.agent)
            .add("tool.seq", spelt(seq.map(|seq| seq.to_string())))
            .add("tool_fingerprint", spelt(call.fingerprint.as_ref().map(ToString::to_string)))
            .add("result_fingerprint", spelt(call.result().map(ToString::to_string)))
            .add("tracegate.rules", if has_rules { rules } else { "" })
            .add("tracegate.paused", if call.is_paused { "true" } else { "" })
            .add("tracegate.args_state", fields.args_state.map_or("", |state| state.name()));
        span.links = fields.links.iter().map(wire_link).collect();
        if span.links.is_empty() && !link.remote_request_id.is_empty() {
            span.links
                .push(wire_link(&SpanLink { request_id: link.remote_request_id.as_bytes(), ..SpanLink::default() }));
        }
        self.push(span);
    }

    fn request(&mut self, row: &Row, model: &ModelRow, index: usize) {
        let made_id = format!("{}-model-{index:03}", self.run.id);
        let mut span = self.child(row, if row.ids.span_id.is_empty() { made_id.as_bytes() } else { row.ids.span_id });
        span.name = "chat".into();
        span.attributes
            .add("gen_ai.operation.name", "chat")
            .add("gen_ai.request.model", model.model)
            .add("gen_ai.response.id", model.request_id)
            .add("gen_ai.agent.name", model.agent)
            .add("tracegate.requested", requested(model.requested));
        self.push(span);
    }

    /// Adds the roots last, as an exporter would, so that a cut stream leaves a gap.
    fn finish(mut self) -> Vec<u8> {
        for root in self.roots.values() {
            self.out.push(root);
        }
        if self.out.is_empty() && self.run.is_run() {
            self.rootless.insert(self.trace_id.clone());
        }
        for trace_id in &self.rootless {
            let row = Row::new(Ids { trace_id: trace_id.as_bytes(), ..Ids::default() }, Kind::Run(RunRow::default()));
            let span = Span { name: "run".into(), ..self.span(&row, self.made_root().as_bytes()) };
            self.out.push(&span);
        }
        self.out.finish()
    }
}

/// The trace of rows that name none: that of the first row that does, or one made from the run's id.
fn default_trace(run: &Run, other_rows: &[&[u8]]) -> String {
    let call_rows = run.calls.iter().filter_map(|call| call.row());
    let mut arena = Bump::new();
    let trace_of = |row: &[u8]| {
        arena.reset();
        let id = Row::parse(row, &arena).ids.trace_id;
        (!id.is_empty()).then(|| wire::id(id, TRACE_ID_BYTES))
    };
    let known = call_rows.chain(other_rows.iter().copied()).find_map(trace_of);
    known.unwrap_or_else(|| wire::id(format!("trace of {}", run.id).as_bytes(), TRACE_ID_BYTES))
}

fn wire_link(link: &SpanLink) -> wire::Link {
    let id = |id: &[u8], bytes| if id.is_empty() { String::new() } else { wire::id(id, bytes) };
    let mut attributes = Attributes::default();
    attributes.add("remote_request_id", link.request_id);
    wire::Link { trace_id: id(link.trace_id, TRACE_ID_BYTES), span_id: id(link.span_id, SPAN_ID_BYTES), attributes }
}

/// The requested calls as JSON, or no text for none.
fn requested(calls: &[Request]) -> String {
    let entry = |call: &Request| {
        let kind: Option<&str> = call.kind.map(Into::into);
        json!({"name": String::from_utf8_lossy(call.name), "call_id": String::from_utf8_lossy(call.call_id), "kind": kind})
    };
    if calls.is_empty() { String::new() } else { json!(Vec::from_iter(calls.iter().map(entry))).to_string() }
}
