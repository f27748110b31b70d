//! One row to its record.

use super::{Call, Detail, Fingerprint, Gap, Keep, Model, Name, Place, Reason, Receipted, Requested, Run, Start};
use crate::fingerprint::Hashed;
use crate::json::masks;
use crate::row::{CallRow, Kind, ModelRow, Row};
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
        Self { trace: id_key(row.ids.trace_id), run_span: id_key(row.run_span_id()) as u32 }
    }
}

/// The key of a call id. Some models count their calls from `0`, which is an id here.
fn call_key(id: &[u8]) -> u32 {
    if id.is_empty() { 0 } else { xxh3_64(id) as u32 | 1 }
}

/// What a worker keeps from row to row.
#[derive(Default)]
pub struct RowReader {
    names: HashMap<Box<[u8]>, Name>,
}

impl RowReader {
    fn name(&mut self, name: &[u8]) -> Name {
        self.names.get(name).copied().unwrap_or_else(|| *self.names.entry(name.into()).or_insert(Name::leak(name)))
    }

    /// Adds a row to its group.
    pub fn add_row<'a>(
        &mut self,
        run: &mut Run,
        row: &Row<'a>,
        hashed: &Hashed,
        arena: &'a Bump,
        keep: Keep,
    ) -> Result<(), String> {
        let place = Place::of(row);
        run.is_anonymous &= row.ids.run_id == row.ids.trace_id;
        if !row.ids.case.is_empty() {
            run.note_case(text(row.ids.case));
        }
        if keep.rows && matches!(row.kind, Kind::Model(_) | Kind::Run(_)) {
            let mut copy = Vec::new();
            row.write_line(&mut copy);
            run.other_rows.push(copy.into());
        }
        match &row.kind {
            Kind::Call(call) => run.calls.push(self.read_call(row, call, place, hashed, keep)?),
            Kind::Model(model) => self.add_model(run, row, model, place),
            Kind::Run(start) => run.starts.push(Start {
                place,
                start_ns: start.start_ns.unwrap_or(0),
                name_key: id_key(start.name) as u32,
                status: start.status.unwrap_or_default(),
                is_proven: start.proven,
                allowed: start.allowed.iter().filter_map(|reason| Reason::lasting(reason)).collect(),
            }),
            Kind::Gap(gap) => run.gaps.push(Gap {
                reason: text(gap.reason),
                trace: place.trace,
                target_trace: id_key(gap.missing_trace_id),
                span_id: text(gap.missing_span_id.max(gap.conflicting_span_id).max(gap.call_span_id)),
                request_id: text(gap.request_id),
                name: text(gap.name),
                detail: match gap.file {
                    [] => text(gap.detail),
                    file => format_compact!("{}:{}", text(file), gap.line.unwrap_or(0)),
                },
            }),
            Kind::Receipt(receipt) if keep.receipts => run.receipts.push(Receipted {
                sequence: receipt
                    .ready_sequence(arena)
                    .map(|sequence| sequence.iter().map(|item| Fingerprint::read(item.label(arena))).collect()),
                ignored_tools: receipt.ignored_tools.iter().map(|glob| text(glob)).collect(),
                is_proven: receipt.proven,
            }),
            Kind::Receipt(_) => return Err("this is a receipt, not a row".into()),
            Kind::Unknown => return Err("the kind of a row must be tool, model, run or gap".into()),
        }
        Ok(())
    }

    fn read_call(
        &mut self,
        row: &Row,
        fields: &CallRow,
        place: Place,
        hashed: &Hashed,
        keep: Keep,
    ) -> Result<Call, String> {
        if let Some(misread) = row.misread {
            return Err(misread.to_string());
        }
        let mut call = Call {
            name: self.name(fields.name),
            span_id: text(row.ids.span_id),
            fingerprint: hashed.tool.map_or_else(
                || Fingerprint::read(fields.tool_fingerprint),
                |digest| digest.ok().map(Fingerprint::Sha256),
            ),
            place,
            start_ns: fields.start_ns.unwrap_or(0),
            end_ns: fields.end_ns.or(fields.start_ns).unwrap_or(0),
            seq: fields.seq.unwrap_or(0),
            call_key: call_key(fields.call_id),
            status: fields.status.unwrap_or_default(),
            has_time: fields.start_ns.is_some(),
            has_seq: fields.seq.is_some(),
            is_typed: row.is_handwritten,
            detail: None,
        };
        let result = if hashed.has_result {
            hashed.result.map(Fingerprint::Sha256)
        } else {
            Fingerprint::read(fields.result_fingerprint)
        };
        let args = if keep.args { hashed.args } else { &[] };
        let has_unhashed_result = hashed.has_result && result.is_none() || !fields.result_state.is_empty();
        if result.is_some() || has_unhashed_result || !args.is_empty() || keep.rows {
            let mut bare = Vec::new();
            if keep.rows {
                let is_stale = |key: &[u8]| hashed.tool.is_some() && key == b"hashed_by";
                row.open_copy(&mut bare, |key| !matches!(key, b"args" | b"result") && !is_stale(key)).close();
            }
            call.detail = Some(Box::new(Detail { result, has_unhashed_result, args: args.into(), row: bare.into() }));
        }
        Ok(call)
    }

    fn add_model(&mut self, run: &mut Run, row: &Row, model: &ModelRow, place: Place) {
        let (span_key, request_key) = (id_key(row.ids.span_id), id_key(model.request_id));
        let mut content = xxh3_64_with_seed(model.model, request_key ^ model.start_ns.unwrap_or(0));
        let turn = model.start_ns.zip(model.end_ns).unwrap_or((request_key, request_key));
        for (call, position) in model.requested.iter().zip(1..) {
            let call_key = call_key(call.call_id);
            content = xxh3_64_with_seed(call.name, content ^ u64::from(call_key));
            let origin = if span_key == 0 { 0 } else { (span_key ^ place.trace).wrapping_add(position) };
            run.requested.push(Requested { name: self.name(call.name), call_key, place, turn, origin });
        }
        run.models.push(Model { span_key, request_key, place, content: content as u32 });
    }
}
