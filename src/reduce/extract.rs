//! A span to a fact: all the work that one span allows, done in parallel.

use super::fact::{Draft, Head, Part, traits};
use crate::adapter::{Adapter, Arguments, Definition, Failure, Filtered, Reading, Role};
use crate::filter::{Fault, decode_embedded};
use crate::json::{self, ObjectWriter, Value, write_str};
use crate::row::{CallRow, GapReason, Ids, Json, Kind, ModelRow, Request, Row, SpanLink, Status};
use crate::span::REMOTE_PARENT;
use bumpalo::collections::Vec as ArenaVec;

/// Buffers for the parts of a fact that hold JSON, kept from span to span.
#[derive(Default)]
pub struct Buffers {
    columns: Vec<u8>,
    args: Vec<u8>,
    result: Vec<u8>,
}

/// Fills in the span's fact. For a call, tells whether its arguments are known.
#[inline]
pub fn extract<'r, 'f, 'a: 'f>(
    adapter: &'r Adapter,
    reading: &Reading<'_, 'a>,
    with_results: bool,
    buffers: &'f mut Buffers,
    draft: &mut Draft<'f>,
) -> Filtered<'r, Arguments> {
    let span = reading.run.span;
    draft.head.start_ns = span.start_ns;
    draft.head.end_ns = span.end_ns;
    draft.head.role = reading.role as u8;
    draft.head.status = span.status as u8;
    draft[Part::TraceId] = span.trace_id;
    draft[Part::SpanId] = span.span_id;
    draft[Part::ParentId] = span.parent_id;
    draft[Part::Name] = span.name;
    for (part, definition) in [
        (Part::RunId, Definition::RunId),
        (Part::DefaultRunId, Definition::DefaultRunId),
        (Part::Case, Definition::Case),
        (Part::DefaultCase, Definition::DefaultCase),
        (Part::Gap, Definition::Gap),
    ] {
        draft[part] = reading.label(definition)?;
    }
    if reading.role == Role::Other
        && reading.holds(Definition::IsUnnamedCall)?
        && !reading.holds(Definition::IsIgnored)?
    {
        draft[Part::Gap] = GapReason::UnnamedCall.name().as_bytes();
    }
    for (bit, holds) in [
        (traits::IS_ROOT, reading.holds(Definition::IsRoot)?),
        (traits::FAILS_PARENT, reading.holds(Definition::FailsParent)?),
        (traits::IS_RESEND, reading.holds(Definition::IsResend)?),
        (traits::HAS_REMOTE_PARENT, span.flags & REMOTE_PARENT != 0),
    ] {
        draft.head.traits |= if holds { bit } else { 0 };
    }
    let Buffers { columns, args, result } = buffers;
    let mut arguments = Ok(());
    match reading.role {
        Role::Tool => arguments = call(reading, args, Some(result).filter(|_| with_results), draft)?,
        Role::Model => request(reading, args, draft)?,
        Role::Agent | Role::Other => {}
    }
    if !adapter.fields.is_empty() {
        draft[Part::Fields] = write_columns(adapter, reading, columns)?;
    }
    Ok(arguments)
}

fn call<'f, 'a: 'f>(
    reading: &Reading<'_, 'a>,
    args: &'f mut Vec<u8>,
    result: Option<&'f mut Vec<u8>>,
    draft: &mut Draft<'f>,
) -> Filtered<'static, Arguments> {
    let (span, arena) = (reading.run.span, reading.run.arena);
    let name = [reading.label(Definition::Name)?, span.name].into_iter().find(|name| !name.is_empty());
    let mut call = CallRow {
        // The name is hashed, so it must be what a written row would say.
        name: json::as_written(name.unwrap_or(b"(unnamed)"), arena),
        call_id: reading.label(Definition::CallId)?,
        start_ns: known_time(span.start_ns),
        end_ns: known_time(span.end_ns),
        seq: read_seq(reading)?,
        links: read_links(reading)?,
        tool_fingerprint: reading.label(Definition::ToolFingerprint)?,
        result_fingerprint: reading.label(Definition::ResultFingerprint)?,
        ..CallRow::default()
    };
    draft[Part::Name] = call.name;
    draft[Part::CallId] = call.call_id;
    read_status(reading, &mut draft.head)?;
    if let Some(seq) = call.seq {
        draft.head.seq = seq;
        draft.head.traits |= traits::HAS_SEQ;
    }
    let has_fingerprint = !call.tool_fingerprint.is_empty();
    args.clear();
    let arguments = reading.write_args(args)?;
    match arguments {
        Ok(()) if args.starts_with(b"{") && reading.value(Definition::ArgsInRequest)?.is_truthy() => {
            draft[Part::PartialArgs] = args;
        }
        Ok(()) => call.args = Json::Written(args),
        Err(state) if !has_fingerprint => call.args_state = Some(state),
        Err(_) => {}
    }
    if let Some(result) = result {
        result.clear();
        if reading.write_result(result)? {
            call.result = Json::Written(result);
        }
    }
    if has_fingerprint {
        match decode_embedded(reading.value(Definition::Rules)?, arena).or(Value::Null) {
            Value::Null => call.hashed_by = b"producer",
            Value::Object([]) => {}
            rules => call.rules = rules.into(),
        }
    }
    draft.row = Some(Row::new(read_ids(reading)?, Kind::Call(call)));
    Ok(if has_fingerprint { Ok(()) } else { arguments })
}

fn request<'f, 'a: 'f>(
    reading: &Reading<'_, 'a>,
    omitted_args: &'f mut Vec<u8>,
    draft: &mut Draft<'f>,
) -> Filtered<'static, ()> {
    let (span, arena) = (reading.run.span, reading.run.arena);
    let mut requested = ArenaVec::new_in(arena);
    omitted_args.clear();
    reading.requested(|call| {
        let name = call.get("name").or(call).label(arena);
        let call_id = call.get("call_id").label(arena);
        if !name.is_empty() || !call_id.is_empty() {
            requested.push(Request { name, call_id, kind: None });
        }
        if let omitted @ Value::Object(_) = call.get("omitted_args")
            && !call_id.is_empty()
        {
            add_omitted_args(reading, omitted_args, call_id, omitted);
        }
    })?;
    if !omitted_args.is_empty() {
        omitted_args.push(b'}');
        draft[Part::OmittedArgs] = omitted_args;
    }
    let model = ModelRow {
        model: reading.label(Definition::Model)?,
        request_id: reading.label(Definition::RequestId)?,
        start_ns: known_time(span.start_ns),
        // The end tells a request that is reported twice from two that reuse a call id.
        end_ns: known_time(span.end_ns).filter(|_| !requested.is_empty()),
        requested: requested.into_bump_slice(),
        ..ModelRow::default()
    };
    draft.row = Some(Row::new(read_ids(reading)?, Kind::Model(model)));
    Ok(())
}

/// Adds a member to an object that is left open, unless the arguments are not known.
fn add_omitted_args(reading: &Reading, object: &mut Vec<u8>, call_id: &[u8], args: Value) {
    let start = object.len();
    object.push(if start == 0 { b'{' } else { b',' });
    write_str(object, call_id);
    object.push(b':');
    if reading.write_body(object, args).is_err() {
        object.truncate(start);
    }
}

fn write_columns<'r, 'f>(adapter: &'r Adapter, reading: &Reading, out: &'f mut Vec<u8>) -> Filtered<'r, &'f [u8]> {
    out.clear();
    let mut columns = ObjectWriter::open(out);
    for (field, filter) in &adapter.fields {
        match filter.value(&reading.run) {
            Ok(value) => _ = columns.value(field, value),
            Err(fault) if reading.role == Role::Tool => return Err(Failure { field, fault }),
            // A filter written for calls need not fit every span.
            Err(_) => {}
        }
    }
    columns.close();
    Ok(out)
}

/// A span's time of zero is one that it does not have.
pub fn known_time(nanoseconds: u64) -> Option<u64> {
    (nanoseconds != 0).then_some(nanoseconds)
}

fn read_ids<'a>(reading: &Reading<'_, 'a>) -> Filtered<'static, Ids<'a>> {
    let span = reading.run.span;
    let own_id = reading.label(Definition::SpanId)?;
    Ok(Ids {
        trace_id: span.trace_id,
        span_id: if own_id.is_empty() { span.span_id } else { own_id },
        ..Ids::default()
    })
}

fn read_status(reading: &Reading, head: &mut Head) -> Filtered<'static, ()> {
    let status = reading.value(Definition::Status)?;
    if !matches!(status, Value::Null | Value::Array(_)) {
        let fault = Definition::Status.failed(Fault("gives none of ok, error and unset"));
        head.status = Status::read(status).ok_or(fault)? as u8;
    }
    Ok(())
}

fn read_seq(reading: &Reading) -> Filtered<'static, Option<i64>> {
    let seq = reading.value(Definition::Seq)?;
    match seq.to_i64() {
        None if !seq.is_null() && reading.is_users_own(Definition::Seq) => {
            Err(Definition::Seq.failed(Fault("gives no integer")))
        }
        number => Ok(number),
    }
}

fn read_links<'a>(reading: &Reading<'_, 'a>) -> Filtered<'static, &'a [SpanLink<'a>]> {
    let arena = reading.run.arena;
    let mut links = ArenaVec::new_in(arena);
    for link in reading.run.span.links {
        links.push(SpanLink {
            trace_id: link.get("trace_id").label(arena),
            span_id: link.get("span_id").label(arena),
            request_id: reading.value_of(Definition::LinkRequestId, *link)?.label(arena),
        });
    }
    Ok(links.into_bump_slice())
}
