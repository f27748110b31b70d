//! Calls that only a model's reply tells of, for tool loops that have no tool spans.
//!
//! Each becomes a fact beneath its model span, with that span's times, so the calls of one reply
//! overlap. Nothing recorded how they ended, so they have no status.

use super::arguments::ArgsDigest;
use super::extract::known_time;
use super::fact::{Draft, Part, traits};
use crate::adapter::{Arguments, Asked, Definition, Filtered, Reading, Role, kind_by_name};
use crate::filter::decode_embedded;
use crate::json;
use crate::row::{CallRow, Ids, Json, Kind, RequestKind, Row, Status};

/// Whether [`calls_asked_for`] may give any. With the built-in conventions it never does.
#[inline]
pub fn may_be_calls(reading: &Reading) -> bool {
    reading.role == Role::Model && reading.may_have(Definition::RequestsAreCalls)
}

/// The requests of a span that stand for calls. Readers make calls of those that have a kind.
pub fn calls_asked_for<'a>(reading: &Reading<'_, 'a>) -> Filtered<'static, Vec<Asked<'a>>> {
    let has_reply = reading.role == Role::Model && reading.run.span.status != Status::Error;
    if !has_reply || !reading.holds(Definition::RequestsAreCalls)? {
        return Ok(Vec::new());
    }
    let is_call =
        |call: &Asked| call.request.kind.is_none() && kind_by_name(call.request.name) != Some(RequestKind::Output);
    Ok(reading.reply()?.asked.iter().copied().filter(is_call).collect())
}

/// The fact of the call at `index` of a reply, and whether its arguments are known.
pub fn draft_call<'f, 'a: 'f>(
    reading: &Reading<'_, 'a>,
    asked: &Asked<'a>,
    index: usize,
    args: &'f mut Vec<u8>,
) -> Filtered<'static, (Draft<'f>, Arguments)> {
    let (model, arena) = (reading.run.span, reading.run.arena);
    args.clear();
    let arguments = reading.write_given_args(args, &[], || Ok(asked.args))?;
    let call = CallRow {
        name: json::as_written(asked.request.name, arena),
        call_id: asked.request.call_id,
        args: if arguments.is_ok() { Json::Written(args) } else { Json::default() },
        args_state: arguments.err(),
        start_ns: known_time(model.start_ns),
        end_ns: known_time(model.end_ns),
        ..CallRow::default()
    };
    let span_id = arena.alloc_slice_copy(&[model.span_id, format!("-{index}").as_bytes()].concat());
    let mut draft = Draft::default();
    draft.head.role = Role::Tool as u8;
    draft.head.traits = traits::CALLS_ARE_REQUESTS;
    draft.head.args_digest = ArgsDigest::of(decode_embedded(asked.args, arena).or(asked.args), model.scope, arena);
    draft.head.start_ns = model.start_ns;
    draft.head.end_ns = model.end_ns;
    draft[Part::TraceId] = model.trace_id;
    draft[Part::SpanId] = span_id;
    draft[Part::ParentId] = model.span_id;
    draft[Part::Name] = call.name;
    draft[Part::CallId] = call.call_id;
    draft.row = Some(Row::new(Ids { trace_id: model.trace_id, span_id, ..Ids::default() }, Kind::Call(call)));
    Ok((draft, arguments))
}
