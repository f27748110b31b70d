//! The readers against a reference: seeded requests in prost's generated structs, encoded by prost and by serde.

use super::{Arenas, LogRecord, Receiver, Signal, decode, protobuf_to_json};
use crate::error::Damage;
use crate::input::{Chunk, Encoding};
use crate::json::{Value, write_value};
use crate::span::Span;
use base64::Engine;
use bumpalo::Bump;
use fastrand::Rng;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Choice;
use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList};
use opentelemetry_proto::tonic::resource::v1::Resource;
use opentelemetry_proto::tonic::{logs::v1 as logs, trace::v1 as trace};
use prost::Message;
use serde_json::{Value as Json, json};

const SEEDS: u64 = 60;

/// The views of what was read, and how much could not be.
#[derive(Default, Debug, PartialEq)]
struct Seen {
    views: Vec<Json>,
    /// The same in Rust's notation, which keeps broken bytes and numbers that are not finite.
    exact: Vec<String>,
    faults: usize,
}

fn exact(value: Value) -> String {
    match value {
        Value::String(text) => format!("'{}'", text.to_bytes().escape_ascii()),
        Value::Number(spelling) => spelling.escape_ascii().to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(|item| exact(*item) + ",").collect::<String>()),
        Value::Object(members) => {
            members.iter().map(|(key, value)| format!("({}: {})", key.escape_ascii(), exact(*value))).collect()
        }
        _ => format!("{value:?}"),
    }
}

impl Seen {
    fn of(bytes: &[u8], encoding: Encoding) -> Self {
        let mut seen = Self::default();
        decode(&Chunk::whole(bytes, encoding), &mut Arenas::default(), &mut seen);
        seen
    }

    fn add(&mut self, view: Value) {
        let mut text = Vec::new();
        let _approximate = write_value(&mut text, view);
        self.views.push(serde_json::from_slice(&text).unwrap_or_default());
        self.exact.push(exact(view));
    }
}

impl Receiver for Seen {
    fn wants_whole_documents(&self) -> bool {
        false
    }
    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, _: usize) {
        self.add(span.view(arena));
    }
    fn log<'a>(&mut self, record: &LogRecord<'a>, arena: &'a Bump, _: usize) {
        self.add(record.view(arena));
    }
    fn request(&mut self) {}
    fn log_request(&mut self) {}
    fn document<'a>(&mut self, _: Value<'a>, _: &'a Bump, _: usize) {
        self.faults += 1;
    }
    fn other_signal(&mut self) {
        self.faults += 1;
    }
    fn refuse(&mut self, _: String, _: usize) {
        self.faults += 1;
    }
    fn damage(&mut self, _: Damage) {
        self.faults += 1;
    }
}

fn some<T>(rng: &mut Rng, counts: std::ops::Range<usize>, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(counts)).map(|_| make(rng)).collect()
}

fn text(rng: &mut Rng) -> String {
    let longest = if rng.u8(..8) == 0 { 200 } else { 8 };
    some(rng, 0..longest, |rng| rng.choice(['a', '7', ' ', '"', '\\', '\n', '\0', '\u{7f}', 'é', '😀']).unwrap())
        .into_iter()
        .collect()
}

fn id(rng: &mut Rng, length: usize) -> Vec<u8> {
    if rng.u8(..6) == 0 { Vec::new() } else { (0..length).map(|_| rng.u8(1..)).collect() }
}

fn any_value(rng: &mut Rng, depth: u8) -> AnyValue {
    let choice = match rng.u8(..if depth < 3 { 7 } else { 5 }) {
        0 => Choice::StringValue(text(rng)),
        1 => Choice::BoolValue(rng.bool()),
        2 => Choice::IntValue(rng.i64(..) >> rng.u8(..64)),
        3 => Choice::DoubleValue(f64::from(rng.i16(..)) / 8.0),
        4 => Choice::BytesValue(some(rng, 0..9, |rng| rng.u8(..))),
        5 => Choice::ArrayValue(ArrayValue { values: some(rng, 0..4, |rng| any_value(rng, depth + 1)) }),
        _ => Choice::KvlistValue(KeyValueList { values: attributes(rng, depth + 1) }),
    };
    AnyValue { value: Some(choice) }
}

fn attributes(rng: &mut Rng, depth: u8) -> Vec<KeyValue> {
    some(rng, 0..4, |rng| KeyValue { key: text(rng) + "k", value: Some(any_value(rng, depth)), ..Default::default() })
}

fn resource(rng: &mut Rng) -> Option<Resource> {
    Some(Resource { attributes: attributes(rng, 2), dropped_attributes_count: rng.u32(..2), ..Default::default() })
}

fn scope(rng: &mut Rng) -> Option<InstrumentationScope> {
    let attributes = attributes(rng, 3);
    Some(InstrumentationScope { name: text(rng), version: text(rng), attributes, dropped_attributes_count: 1 })
}

fn span(rng: &mut Rng) -> trace::Span {
    trace::Span {
        trace_id: id(rng, 16),
        span_id: id(rng, 8),
        trace_state: text(rng),
        parent_span_id: id(rng, 8),
        flags: rng.u32(..0x400),
        name: text(rng),
        kind: rng.i32(0..6),
        start_time_unix_nano: if rng.bool() { rng.u64(1 << 60..1 << 61) } else { 0 },
        end_time_unix_nano: rng.u64(1 << 60..1 << 61),
        attributes: attributes(rng, 0),
        dropped_attributes_count: rng.u32(..300),
        events: some(rng, 0..3, |rng| trace::span::Event {
            time_unix_nano: rng.u64(..),
            name: text(rng),
            attributes: attributes(rng, 2),
            dropped_attributes_count: 0,
        }),
        dropped_events_count: rng.u32(..2),
        links: some(rng, 0..3, |rng| trace::span::Link {
            trace_id: id(rng, 16),
            span_id: id(rng, 8),
            trace_state: text(rng),
            attributes: attributes(rng, 2),
            dropped_attributes_count: rng.u32(..2),
            flags: rng.u32(..),
        }),
        dropped_links_count: rng.u32(..2),
        status: Some(trace::Status { message: text(rng), code: rng.i32(0..3) }),
    }
}

fn log_record(rng: &mut Rng) -> logs::LogRecord {
    logs::LogRecord {
        time_unix_nano: if rng.bool() { rng.u64(1 << 60..1 << 61) } else { 0 },
        observed_time_unix_nano: rng.u64(1 << 60..1 << 61),
        severity_number: rng.i32(0..25),
        severity_text: text(rng),
        body: rng.bool().then(|| any_value(rng, 0)),
        attributes: attributes(rng, 0),
        dropped_attributes_count: rng.u32(..300),
        flags: rng.u32(..2),
        trace_id: id(rng, 16),
        span_id: id(rng, 8),
        event_name: text(rng),
    }
}

fn trace_request(rng: &mut Rng) -> trace::TracesData {
    let scope_spans =
        |rng: &mut Rng| trace::ScopeSpans { scope: scope(rng), spans: some(rng, 1..4, span), schema_url: text(rng) };
    let resource_spans = some(rng, 1..3, |rng| trace::ResourceSpans {
        resource: resource(rng),
        scope_spans: some(rng, 1..3, scope_spans),
        schema_url: text(rng),
    });
    trace::TracesData { resource_spans }
}

fn log_request(rng: &mut Rng) -> logs::LogsData {
    let scope_logs = |rng: &mut Rng| logs::ScopeLogs {
        scope: scope(rng),
        log_records: some(rng, 1..4, log_record),
        schema_url: text(rng),
    };
    let resource_logs = some(rng, 1..3, |rng| logs::ResourceLogs {
        resource: resource(rng),
        scope_logs: some(rng, 1..3, scope_logs),
        schema_url: text(rng),
    });
    logs::LogsData { resource_logs }
}

fn plain(value: Option<&AnyValue>) -> Json {
    match value.and_then(|value| value.value.as_ref()) {
        Some(Choice::StringValue(text)) => json!(text),
        Some(Choice::BoolValue(truth)) => json!(truth),
        Some(Choice::IntValue(integer)) => json!(integer),
        Some(Choice::DoubleValue(double)) => json!(double),
        Some(Choice::BytesValue(bytes)) => json!(base64::prelude::BASE64_STANDARD.encode(bytes)),
        Some(Choice::ArrayValue(list)) => list.values.iter().map(|item| plain(Some(item))).collect(),
        Some(Choice::KvlistValue(list)) => map(&list.values),
        _ => Json::Null,
    }
}

fn map(pairs: &[KeyValue]) -> Json {
    pairs.iter().map(|pair| (pair.key.clone(), plain(pair.value.as_ref()))).collect()
}

fn hex(id: &[u8]) -> Option<String> {
    (!id.is_empty()).then(|| const_hex::encode(id))
}

fn span_view(span: &trace::Span) -> Json {
    let status = span.status.clone().unwrap();
    let event = |event: &trace::span::Event| json!({"name": event.name, "attributes": map(&event.attributes)});
    let link = |link: &trace::span::Link| json!({"trace_id": hex(&link.trace_id), "span_id": hex(&link.span_id), "attributes": map(&link.attributes)});
    json!({
        "trace_id": hex(&span.trace_id), "span_id": hex(&span.span_id), "parent_id": hex(&span.parent_span_id),
        "name": span.name, "kind": span.kind, "flags": span.flags,
        "start_ns": span.start_time_unix_nano, "end_ns": span.end_time_unix_nano,
        "status": {"code": status.code, "message": status.message},
        "attributes": map(&span.attributes), "dropped_attributes": span.dropped_attributes_count,
        "events": span.events.iter().map(event).collect::<Json>(),
        "links": span.links.iter().map(link).collect::<Json>(),
    })
}

fn log_view(record: &logs::LogRecord) -> Json {
    let time = if record.time_unix_nano == 0 { record.observed_time_unix_nano } else { record.time_unix_nano };
    json!({
        "trace_id": hex(&record.trace_id), "span_id": hex(&record.span_id), "name": record.event_name,
        "flags": record.flags, "start_ns": time, "end_ns": time,
        "attributes": map(&record.attributes), "dropped_attributes": record.dropped_attributes_count,
        "body": plain(record.body.as_ref()), "severity": record.severity_number,
    })
}

fn under(mut view: Json, resource: &Option<Resource>, scope: &Option<InstrumentationScope>) -> Json {
    view["resource"] = map(&resource.as_ref().unwrap().attributes);
    view["scope"] = json!(scope.as_ref().unwrap().name);
    view
}

/// Checks the views from protobuf, from the reference's JSON and from our own, and that our own loses nothing.
fn check<R>(request: &R, signal: Signal, expected: &[Json])
where
    R: Message + PartialEq + std::fmt::Debug + serde::Serialize + serde::de::DeserializeOwned,
{
    let protobuf = request.encode_to_vec();
    let direct = Seen::of(&protobuf, Encoding::Protobuf);
    assert_eq!((direct.faults, direct.views.len()), (0, expected.len()));
    for (view, expected) in direct.views.iter().zip(expected) {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&view[key], value, "{key}");
        }
    }
    assert_eq!(Seen::of(&serde_json::to_vec_pretty(request).unwrap(), Encoding::Json), direct);
    let stored = protobuf_to_json(&protobuf, signal).unwrap();
    assert_eq!(Seen::of(&stored, Encoding::Json), direct);
    // The reference cannot read the empty lists that protobuf's JSON mapping leaves out.
    let stored = String::from_utf8(stored).unwrap();
    let stored = stored.replace(r#"Value":{}"#, r#"Value":{"values":[]}"#);
    assert_eq!(&serde_json::from_str::<R>(&stored).unwrap(), request);
}

#[test]
fn spans_read_as_the_reference_wrote_them() {
    for seed in 0..SEEDS {
        let request = trace_request(&mut Rng::with_seed(seed));
        let mut expected = Vec::new();
        for group in &request.resource_spans {
            for scope in &group.scope_spans {
                expected.extend(scope.spans.iter().map(|span| under(span_view(span), &group.resource, &scope.scope)));
            }
        }
        check(&request, Signal::Traces, &expected);
        assert!(protobuf_to_json(&request.encode_to_vec(), Signal::Logs).is_err());
    }
}

#[test]
fn log_records_read_as_the_reference_wrote_them() {
    for seed in 0..SEEDS {
        let request = log_request(&mut Rng::with_seed(seed));
        let mut expected = Vec::new();
        for group in &request.resource_logs {
            for scope in &group.scope_logs {
                let views = scope.log_records.iter().map(log_view);
                expected.extend(views.map(|view| under(view, &group.resource, &scope.scope)));
            }
        }
        check(&request, Signal::Logs, &expected);
        assert!(protobuf_to_json(&request.encode_to_vec(), Signal::Traces).is_err());
    }
}

#[test]
fn a_damaged_request_is_refused_or_stored_as_it_reads() {
    let mut stored_count = 0;
    for seed in 0..10 * SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let signal = if rng.bool() { Signal::Traces } else { Signal::Logs };
        let mut bytes = match signal {
            Signal::Traces => trace_request(rng).encode_to_vec(),
            _ => log_request(rng).encode_to_vec(),
        };
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(1..bytes.len());
            bytes[at] = rng.u8(..);
        }
        let framed = [&(bytes.len() as u32).to_be_bytes(), &bytes[..]].concat();
        let direct = Seen::of(&framed, Encoding::PrefixedProtobuf);
        if let Ok(stored) = protobuf_to_json(&bytes, signal) {
            assert_eq!(Seen::of(&stored, Encoding::Json).exact, direct.exact, "seed {seed}");
            stored_count += 1;
        }
    }
    assert!(stored_count > SEEDS);
}

#[test]
fn a_log_record_takes_its_name_and_severity_from_other_spellings() {
    let record = json!({"severity_number": "SEVERITY_NUMBER_WARN2", "attributes": {"event.name": "tool_result"}});
    let request = json!({"resource_logs": [{"scope_logs": [{"log_records": [record]}]}]});
    let view = &Seen::of(request.to_string().as_bytes(), Encoding::Json).views[0];
    assert_eq!((&view["name"], &view["severity"]), (&json!("tool_result"), &json!(14)));
}

/// A span in the order of fields that exporters use, with values of every length around a vector's.
fn usual_span(rng: &mut Rng) -> String {
    let string = |rng: &mut Rng| if rng.u8(..4) == 0 { text(rng) } else { "k".repeat(rng.usize(..140)) };
    let attribute = |rng: &mut Rng| {
        let value = match rng.u8(..5) {
            0 => json!({"intValue": (rng.i64(-9..) >> rng.u8(..64)).to_string()}),
            1 => json!({"intValue": rng.u16(..)}),
            2 => json!({"boolValue": true}),
            _ => json!({"stringValue": string(rng)}),
        };
        format!(r#"{{"key":{},"value":{value}}}"#, json!(string(rng)))
    };
    let fields = [
        format!(r#""traceId":"{:032x}""#, rng.u128(..) >> rng.u8(..128)),
        format!(r#""spanId":"{:016X}""#, rng.u64(..2) * rng.u64(..)),
        format!(r#""parentSpanId":"{:016x}""#, rng.u64(..)),
        format!(r#""flags":{}"#, rng.u16(..1200)),
        format!(r#""name":{}"#, json!(string(rng))),
        format!(r#""kind":{}"#, rng.u8(..8)),
        format!(r#""startTimeUnixNano":"{}""#, rng.u64(..) >> rng.u8(..6)),
        format!(r#""endTimeUnixNano":"{}""#, rng.u64(1 << 60..1 << 61)),
        format!(r#""attributes":[{}]"#, some(rng, 0..9, attribute).join(",")),
        r#""status":{}"#.into(),
    ];
    format!("{{{}}}", Vec::from_iter(fields.into_iter().filter(|_| rng.u8(..8) > 0)).join(","))
}

#[test]
fn what_exporters_usually_write_reads_as_any_other_spelling() {
    for seed in 0..5 * SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let line = |rng: &mut Rng| {
            let spans = some(rng, if seed % 2 == 0 { 1..2 } else { 0..3 }, usual_span).join(",");
            let [service, scope] = [(); 2].map(|()| u8::from(rng.u8(..5) == 0));
            // The resource comes last, so that only the end of a line shows whose it is.
            let resource = format!(r#"{{"attributes":[{{"key":"service","value":{{"intValue":"{service}"}}}}]}}"#);
            let scopes = format!(r#"[{{"scope":{{"name":"{scope}"}},"spans":[{spans}]}}]"#);
            format!(r#"{{"resourceSpans":[{{"scopeSpans":{scopes},"resource":{resource}}}]}}"#)
        };
        let lines = some(rng, 6..7, line);
        let mut expected = Vec::new();
        for line in &lines {
            let indented = serde_json::to_vec_pretty(&serde_json::from_str::<Json>(line).unwrap()).unwrap();
            expected.extend(Seen::of(&indented, Encoding::Json).exact);
        }
        let compact = lines.join("\n");
        // No string here has a colon or a comma.
        for text in [compact.replace(':', ": ").replace(',', ", "), compact] {
            let seen = Seen::of(text.as_bytes(), Encoding::Json);
            assert_eq!((seen.faults, &seen.exact), (0, &expected), "seed {seed}");
        }
    }
}

#[test]
fn an_escape_is_found_wherever_it_lies_in_an_attribute() {
    for (key_length, value_length) in (0..70).flat_map(|key| (55..70).map(move |value| (key, value))) {
        let key = "k".repeat(key_length);
        let values = ["\n", "\"}} b", ""].map(|end| "v".repeat(value_length) + end);
        let span = |value: &String| {
            let attribute = format!(r#"{{"key":"{key}","value":{{"stringValue":{}}}}}"#, json!(value));
            format!(r#"{{"attributes":[{attribute}],"name":"{}"}}"#, "n".repeat(200))
        };
        let compact = format!(
            r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{}]}}]}}]}}"#,
            values.each_ref().map(span).join(",")
        );
        for text in [compact.replace(':', ": ").replace(',', ", "), compact] {
            let views = Seen::of(text.as_bytes(), Encoding::Json).views;
            assert_eq!(Json::from_iter(views.iter().map(|view| view["attributes"][&key].clone())), json!(values));
        }
    }
}

#[test]
fn the_last_of_two_statuses_counts() {
    let request =
        br#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"status":{"code":2,"message":"no"},"status":{}}]}]}]}"#;
    assert_eq!(Seen::of(request, Encoding::Json).views[0]["status"], json!({"code": 0, "message": ""}));
}
