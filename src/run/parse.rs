//! One row to its record.

use super::{Call, Detail, Fingerprint, Gap, Keep, Model, Name, Place, Reason, Receipted, Requested, Run, Start};
use crate::fingerprint::{Policy, Scratch};
use crate::input::Record;
use crate::json::{Value, masks};
use crate::row::{Kind, Row, Status};
use crate::span::read_time;
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The key of an id, whichever case its hex digits have. No id, or a stand-in for none, gives zero.
#[inline]
pub fn id_key(id: &[u8]) -> u64 {
    let has_upper = !masks::all(id, |lane| !masks::within(lane, b'A', b'F'));
    match id {
        [b'0', ..] if id.len() >= 16 && id.iter().all(|&digit| digit == b'0') => 0,
        [] | b"0" | b"-" | b"n/a" | b"N/A" | b"none" | b"None" | b"null" | b"unknown" => 0,
        [b'0', b'x', digits @ ..] if digits.iter().all(|&digit| digit == b'0') => 0,
        _ if has_upper && id.iter().all(u8::is_ascii_hexdigit) => id_key(&id.to_ascii_lowercase()),
        _ => xxh3_64(id) | 1,
    }
}

/// The key of a span within its trace. If either is not known, it is the span's own key.
pub fn span_in_trace(trace: u64, span: u64) -> u64 {
    if trace == 0 || span == 0 { span } else { xxh3_64_with_seed(&span.to_le_bytes(), trace) | 1 }
}

/// Bytes of a row as text.
#[inline]
pub fn text(bytes: &[u8]) -> CompactString {
    str::from_utf8(bytes).map_or_else(|_| CompactString::from_utf8_lossy(bytes), CompactString::new)
}

impl Place {
    /// Where a row lies.
    pub fn of(row: &Row) -> Self {
        let run_span_id = if row.kind() == Kind::Run { row.span_id } else { row.run_span_id };
        Self { trace: id_key(row.trace_id), run_span: id_key(run_span_id) as u32 }
    }
}

/// The key of a call id. Some models count their calls from `0`, which is an id here.
fn call_key(id: &[u8]) -> u32 {
    if id.is_empty() { 0 } else { xxh3_64(id) as u32 | 1 }
}

/// What a worker keeps from row to row.
#[derive(Default)]
pub struct RowReader {
    pub scratch: Scratch,
    names: HashMap<Box<[u8]>, Name>,
}

impl RowReader {
    fn name(&mut self, name: &[u8]) -> Name {
        self.names.get(name).copied().unwrap_or_else(|| *self.names.entry(name.into()).or_insert(Name::leak(name)))
    }

    /// Adds a row to its group, and tells whether it has a fingerprint.
    pub fn add_row<'a>(
        &mut self,
        run: &mut Run,
        row: &Row<'a>,
        record: &Record<'a>,
        policy: &Policy,
        keep: Keep,
    ) -> Result<bool, String> {
        let (arena, place, kind) = (record.arena, Place::of(row), row.kind());
        let field = |key: &str| text(row.fields.get(key).label(arena));
        run.is_anonymous &= row.run_id == row.trace_id;
        if !row.case.is_empty() {
            run.note_case(text(row.case));
        }
        if keep.rows && matches!(kind, Kind::Model | Kind::Run) {
            run.other_rows.push(record.text.into());
        }
        match kind {
            Kind::Tool => {
                run.calls.push(self.read_call(row, place, record, policy, keep)?);
                return Ok(run.calls.last().is_some_and(|call| call.fingerprint.is_some()));
            }
            Kind::Model => self.add_model(run, row, place, arena),
            Kind::Run => run.starts.push(Start {
                place,
                start_ns: read_time(row.start_ns).unwrap_or(0),
                name_key: id_key(row.name) as u32,
                status: Status::read(row.status).unwrap_or_default(),
                is_proven: matches!(row.fields.get("proven"), Value::True),
                allowed: row
                    .fields
                    .get("allowed")
                    .items()
                    .iter()
                    .filter_map(|reason| Reason::lasting(reason.label(arena)))
                    .collect(),
            }),
            Kind::Gap => run.gaps.push(Gap {
                reason: field("reason"),
                trace: place.trace,
                target_trace: id_key(field("missing_trace_id").as_bytes()),
                span_id: ["missing_span_id", "conflicting_span_id", "call_span_id"]
                    .map(field)
                    .into_iter()
                    .max()
                    .unwrap_or_default(),
                request_id: text(row.request_id),
                name: text(row.name),
                detail: if field("file").is_empty() {
                    field("detail")
                } else {
                    format_compact!("{}:{}", field("file"), field("line"))
                },
            }),
            Kind::Receipt if keep.receipts => {
                let is_ready =
                    row.status.label(arena) == b"ready" && matches!(row.fields.get("sequence"), Value::Array(_));
                let sequence =
                    row.fields.get("sequence").items().iter().map(|item| Fingerprint::read(item.label(arena)));
                let sequence: Option<Vec<_>> = is_ready.then(|| sequence.collect());
                let has_fingerprint = sequence.iter().flatten().any(Option::is_some);
                run.receipts.push(Receipted {
                    sequence,
                    ignored_tools: row
                        .fields
                        .get("ignored_tools")
                        .items()
                        .iter()
                        .map(|glob| text(glob.label(arena)))
                        .collect(),
                    is_proven: matches!(row.fields.get("proven"), Value::True),
                });
                return if has_fingerprint {
                    policy.choose_rules(row, false, &mut self.scratch).map(|()| true)
                } else {
                    Ok(false)
                };
            }
            Kind::Receipt => return Err("this is a receipt, not a row".into()),
            Kind::Unknown => return Err("the kind of a row must be tool, model, run or gap".into()),
        }
        Ok(false)
    }

    fn read_call<'a>(
        &mut self,
        row: &Row<'a>,
        place: Place,
        record: &Record<'a>,
        policy: &Policy,
        keep: Keep,
    ) -> Result<Call, String> {
        fn optional<T>(value: Value, read: impl Fn(Value) -> Option<T>, cause: &str) -> Result<Option<T>, String> {
            let is_blank = value.is_null() || matches!(value, Value::String(text) if text.raw().is_empty());
            if is_blank { Ok(None) } else { read(value).map(Some).ok_or_else(|| cause.into()) }
        }
        let hashed = policy.hash(row, record.arena, &mut self.scratch)?;
        let start_ns = optional(row.start_ns, read_time, "start_ns is not a time in nanoseconds")?;
        let end_ns = optional(row.end_ns, read_time, "end_ns is not a time in nanoseconds")?;
        let seq = optional(row.seq, |seq| seq.to_i64(), "seq is not an integer")?;
        let mut call = Call {
            name: self.name(row.name),
            span_id: text(row.span_id),
            fingerprint: hashed
                .tool
                .map_or_else(|| Fingerprint::read(row.tool_fingerprint), |digest| digest.ok().map(Fingerprint::Sha256)),
            place,
            start_ns: start_ns.unwrap_or(0),
            end_ns: end_ns.or(start_ns).unwrap_or(0),
            seq: seq.unwrap_or(0),
            call_key: call_key(row.call_id),
            status: Status::read(row.status).ok_or("the status of a call must be ok, error or unset")?,
            has_time: start_ns.is_some(),
            has_seq: seq.is_some(),
            is_typed: row.is_typed(),
            detail: None,
        };
        let result = if hashed.has_result {
            hashed.result.map(Fingerprint::Sha256)
        } else {
            Fingerprint::read(row.result_fingerprint)
        };
        let args = if keep.args && matches!(hashed.tool, Some(Ok(_))) { self.scratch.args() } else { &[] };
        let has_unhashed_result = hashed.has_result && result.is_none() || !row.result_state.is_null();
        if result.is_some() || has_unhashed_result || !args.is_empty() || keep.rows {
            let mut bare = Vec::new();
            if keep.rows {
                let is_stale = |key: &[u8]| hashed.tool.is_some() && key == b"hashed_by";
                record.open_copy(&mut bare, |key| !matches!(key, b"args" | b"result") && !is_stale(key)).close();
            }
            call.detail = Some(Box::new(Detail { result, has_unhashed_result, args: args.into(), row: bare.into() }));
        }
        Ok(call)
    }

    fn add_model(&mut self, run: &mut Run, row: &Row, place: Place, arena: &Bump) {
        let (span_key, request_key, start_ns) = (id_key(row.span_id), id_key(row.request_id), read_time(row.start_ns));
        let mut content = xxh3_64_with_seed(row.model.label(arena), request_key ^ start_ns.unwrap_or(0));
        let turn = start_ns.zip(read_time(row.end_ns)).unwrap_or((request_key, request_key));
        for (call, position) in row.requested.items().iter().zip(1..) {
            let (name, call_key) =
                (call.get("name").or(*call).label(arena), call_key(call.get("call_id").label(arena)));
            content = xxh3_64_with_seed(name, content ^ u64::from(call_key));
            let origin = if span_key == 0 { 0 } else { (span_key ^ place.trace).wrapping_add(position) };
            run.requested.push(Requested { name: self.name(name), call_key, place, turn, origin });
        }
        run.models.push(Model { span_key, request_key, place, content: content as u32 });
    }
}
