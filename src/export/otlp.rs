//! Runs as OTLP/JSON requests that `tg-reduce` reads back as the same rows.
//!
//! Only the fields named here travel: no body, no error text and no column that a user added.

use super::{Exported, calls_of};
use crate::fingerprint::digest;
use crate::row::{Ids, Kind, Request, Row, RunRow, spelling};
use crate::run::{Run, Surroundings, id_key};
use crate::span::{SPAN_ID_BYTES, TRACE_ID_BYTES, is_hex_id};
use bumpalo::Bump;
use serde_json::{Value as Json, json};
use std::borrow::Cow;

/// Keeps a request far below the size limits of collectors.
const SPANS_IN_A_REQUEST: usize = 2048;

struct Writer<'a> {
    run: &'a Run,
    spans: Vec<Json>,
    /// Whether times give the calls their order. If not, a counter must.
    has_times: bool,
    /// The trace of rows that name none.
    trace_id: String,
    /// The traces that need a root, because their rows name none.
    rootless: Vec<String>,
    /// The first root of each trace.
    roots: Vec<(String, String)>,
}

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The id itself if OTLP can carry it, and else one that is made from it.
fn wire_id(id: &[u8], bytes: usize) -> String {
    let lower = id.to_ascii_lowercase();
    if is_hex_id(&lower, bytes) && id_key(id) != 0 {
        lossy(&lower).into()
    } else {
        const_hex::encode(&digest(id)[..bytes])
    }
}

fn attributes<'t>(pairs: impl IntoIterator<Item = (&'t str, Cow<'t, str>)>) -> Json {
    pairs
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}))
        .collect()
}

/// A run as requests, one a line.
pub(super) fn requests(run: &Run, log: &Surroundings, remote_request_id: &str) -> Vec<u8> {
    let (arena, mut out) = (&Bump::new(), Vec::new());
    let (calls, made_id) = (calls_of(run, remote_request_id, arena), format!("trace of {}", run.id));
    let known_id = calls.iter().map(|call| call.ids.trace_id).find(|id| !id.is_empty());
    let trace_id = wire_id(known_id.unwrap_or(made_id.as_bytes()), TRACE_ID_BYTES);
    let has_times = run.calls.iter().all(|call| call.start_ns != 0);
    let mut writer = Writer { run, spans: Vec::new(), has_times, trace_id, rootless: Vec::new(), roots: Vec::new() };
    let mut others: Vec<&[u8]> = run.other_rows.iter().map(|row| &**row).collect();
    others.sort_unstable();
    others.dedup();
    let (roots, requests): (Vec<Row>, Vec<Row>) =
        others.into_iter().map(|row| Row::parse(row, arena)).partition(|row| matches!(row.kind, Kind::Run(_)));
    let roots: Vec<Row> = roots.into_iter().filter(|root| id_key(root.ids.span_id) != 0).collect();
    writer.roots = roots.iter().map(|root| (writer.trace_of(root), wire_id(root.ids.span_id, SPAN_ID_BYTES))).collect();
    calls.iter().enumerate().for_each(|(index, call)| writer.call(call, index));
    requests.iter().enumerate().for_each(|(index, request)| writer.request(request, index));
    // What the local log lost must not look whole on the far side.
    for flaw in log.flaws_of_log(run).into_iter().filter(|_| run.is_run()) {
        let (id, reason) = (format!("{} of {}", spelling(flaw), run.id), spelling(flaw));
        writer.span(&Row::default(), id.as_bytes(), "gap", vec![("tracegate.gap", reason.into())]);
    }
    writer.add_roots(&roots);
    for spans in writer.spans.chunks(SPANS_IN_A_REQUEST) {
        let resource = json!({"attributes": attributes([("service.name", "tracegate".into())])});
        let request = json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "tracegate"}, "spans": spans}]}]});
        out.extend_from_slice(request.to_string().as_bytes());
        out.push(b'\n');
    }
    out
}

impl<'a> Writer<'a> {
    fn trace_of(&self, row: &Row) -> String {
        match row.ids.trace_id {
            [] => self.roots.first().map_or(&self.trace_id, |(trace_id, _)| trace_id).clone(),
            id => wire_id(id, TRACE_ID_BYTES),
        }
    }

    fn made_root(&self) -> String {
        wire_id(format!("root of {}", self.run.id).as_bytes(), SPAN_ID_BYTES)
    }

    /// The id of a row's parent. A root has none, and nor has a span that belongs to no run.
    fn parent_of(&mut self, row: &Row, trace_id: &str) -> Option<String> {
        if matches!(row.kind, Kind::Run(_))
            || !self.run.is_run()
            || row.run_span_id() == row.ids.span_id && !row.ids.span_id.is_empty()
        {
            return None;
        }
        if !row.run_span_id().is_empty() {
            return Some(wire_id(row.run_span_id(), SPAN_ID_BYTES));
        }
        let known = self.roots.iter().find(|(trace, _)| trace == trace_id).map(|(_, root)| root.clone());
        if known.is_none() && !self.rootless.iter().any(|trace| trace == trace_id) {
            self.rootless.push(trace_id.into());
        }
        Some(known.unwrap_or_else(|| self.made_root()))
    }

    fn span(&mut self, row: &Row, id: &[u8], name: &str, pairs: Vec<(&str, Cow<str>)>) -> &mut Json {
        let mut pairs: Vec<(&str, Cow<str>)> = pairs;
        let (trace_id, span_id) = (self.trace_of(row), wire_id(id, SPAN_ID_BYTES));
        let parent_id = self.parent_of(row, &trace_id);
        if self.run.is_run() {
            pairs.extend([("run.id", self.run.id.as_str().into()), ("test.case.name", self.run.case.as_str().into())]);
        }
        pairs.extend((!span_id.as_bytes().eq_ignore_ascii_case(id)).then(|| ("tracegate.span_id", lossy(id))));
        let (start_ns, end_ns, status) = match row.kind {
            Kind::Call(call) => (call.start_ns, call.end_ns, call.status),
            Kind::Model(model) => (model.start_ns, model.end_ns, model.status),
            Kind::Run(run) => (run.start_ns, run.end_ns, run.status),
            _ => (None, None, None),
        };
        let time = |time: Option<u64>| time.or(start_ns).unwrap_or(0).to_string();
        self.spans.push(json!({
            "traceId": trace_id,
            "spanId": span_id,
            "parentSpanId": parent_id.unwrap_or_default(),
            "name": name,
            "kind": 1,
            "startTimeUnixNano": time(start_ns),
            "endTimeUnixNano": time(end_ns),
            "attributes": attributes(pairs),
            "status": {"code": status.unwrap_or_default() as u8},
        }));
        let last = self.spans.len() - 1;
        &mut self.spans[last]
    }

    fn call(&mut self, Exported { call, ids, row, id, link }: &Exported<'a>, index: usize) {
        let run = self.run;
        let seq = if call.has_seq { Some(call.seq) } else { (!self.has_times).then_some(index as i64) };
        // No rules at all mark a producer's own hash.
        let rules = run.rules().unwrap_or(json!({})).to_string();
        let has_rules = call.fingerprint.is_some() && row.hashed_by.is_empty();
        let pairs = vec![
            ("gen_ai.operation.name", "execute_tool".into()),
            ("gen_ai.tool.name", call.name.as_str().into()),
            ("gen_ai.tool.call.id", lossy(row.call_id)),
            ("tool.seq", seq.map(|seq| seq.to_string()).unwrap_or_default().into()),
            ("tool_fingerprint", call.fingerprint.as_ref().map(ToString::to_string).unwrap_or_default().into()),
            ("result_fingerprint", call.result().map(ToString::to_string).unwrap_or_default().into()),
            ("tracegate.rules", if has_rules { rules.into() } else { "".into() }),
            ("tracegate.args_state", row.args_state.map_or("", |state| state.name()).into()),
        ];
        let link_to = |trace_id: &[u8], span_id: &[u8], request_id: Cow<str>| {
            let wire = |id: &[u8], bytes| if id.is_empty() { String::new() } else { wire_id(id, bytes) };
            let attributes = attributes([("remote_request_id", request_id)]);
            json!({"traceId": wire(trace_id, TRACE_ID_BYTES), "spanId": wire(span_id, SPAN_ID_BYTES), "attributes": attributes})
        };
        let mut links: Vec<Json> =
            row.links.iter().map(|link| link_to(link.trace_id, link.span_id, lossy(link.request_id))).collect();
        if links.is_empty() && !link.remote_request_id.is_empty() {
            links.push(link_to(b"", b"", link.remote_request_id.as_str().into()));
        }
        self.span(
            &Row::new(*ids, Kind::Call(*row)),
            id.as_bytes(),
            &format!("execute_tool {}", call.name.as_str()),
            pairs,
        )["links"] = links.into();
    }

    fn request(&mut self, row: &Row<'a>, index: usize) {
        let Kind::Model(model) = row.kind else { return };
        let part = |call: &Request| json!({"type": "tool_call", "name": lossy(call.name), "id": lossy(call.call_id)});
        let parts: Vec<Json> = model.requested.iter().map(part).collect();
        let messages =
            if parts.is_empty() { String::new() } else { json!([{"role": "assistant", "parts": parts}]).to_string() };
        let pairs = vec![
            ("gen_ai.operation.name", "chat".into()),
            ("gen_ai.request.model", lossy(model.model)),
            ("gen_ai.response.id", lossy(model.request_id)),
            ("gen_ai.output.messages", messages.into()),
        ];
        let made_id = format!("{}-model-{index:03}", self.run.id);
        self.span(row, if row.ids.span_id.is_empty() { made_id.as_bytes() } else { row.ids.span_id }, "chat", pairs);
    }

    /// Adds the roots last, as an exporter would, so that a cut stream leaves a gap.
    fn add_roots(&mut self, roots: &[Row]) {
        let id_of = |span: &Json| ["traceId", "spanId"].map(|key| span[key].as_str().unwrap_or_default().to_owned());
        let written: foldhash::HashMap<_, usize> = self.spans.iter().map(id_of).zip(0..).collect();
        for root in roots {
            let Kind::Run(start) = root.kind else { continue };
            let id = id_of(self.span(root, root.ids.span_id, &lossy(start.name), Vec::new()));
            // A call or a request that is its own root is there already, and lacks only these.
            if let Some((&own, root)) = written.get(&id).and_then(|own| Some((own, self.spans.pop()?))) {
                ["name", "endTimeUnixNano", "status"]
                    .into_iter()
                    .for_each(|key| self.spans[own][key] = root[key].clone());
            }
        }
        let mut traces = std::mem::take(&mut self.rootless);
        traces.extend((self.spans.is_empty() && self.run.is_run()).then(|| self.trace_id.clone()));
        for trace_id in traces {
            let id = self.made_root();
            let row = Row::new(Ids { trace_id: trace_id.as_bytes(), ..Ids::default() }, Kind::Run(RunRow::default()));
            self.span(&row, id.as_bytes(), "run", Vec::new());
        }
    }
}
