//! A span to a fact: all the work that one span allows, done in parallel.

use super::arguments::ArgsDigest;
use super::fact::{Draft, Head, Part, traits};
use super::prompts::Prompt;
use super::turns::ends_turn;
use super::{Hashing, Output, Settings};
use crate::adapter::{Adapter, Arguments, Asked, Definition, Failure, Filtered, Reading, Role};
use crate::filter::{Fault, decode_embedded};
use crate::fingerprint::{ArgsAtHand, bare_span_name};
use crate::json::{self, ObjectWriter, Value, write_str};
use crate::row::{CallRow, GapReason, Ids, Json, Kind, ModelRow, Row, SpanLink, Status};
use crate::span::{REMOTE_PARENT, Span};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// In a span's flags: whether its parent is remote is known.
const REMOTENESS_IS_KNOWN: u64 = 0x100;
const SERVER_KIND: u8 = 2;

/// Buffers for the parts of a fact that hold JSON, kept from span to span.
#[derive(Default)]
pub struct Buffers {
    columns: Vec<u8>,
    args: Vec<u8>,
    result: Vec<u8>,
}

impl Buffers {
    /// A worker has many, and each would in time keep the room for the largest body.
    pub fn free_if_large(&mut self) {
        const MOST_KEPT: usize = 64 << 10;
        if self.columns.capacity() + self.args.capacity() + self.result.capacity() > MOST_KEPT {
            *self = Self::default();
        }
    }
}

/// Finds the role of a span, and fills in its fact. For a call, tells whether its arguments are known.
#[inline]
pub fn extract<'r, 'f, 'a: 'f>(
    settings: &Settings<'r>,
    reading: &mut Reading<'_, 'a>,
    buffers: &'f mut Buffers,
    draft: &mut Draft<'f>,
) -> Filtered<'r, Arguments> {
    reading.find_role()?;
    let span = reading.run.span;
    draft.head.start_ns = span.start_ns;
    draft.head.end_ns = span.end_ns;
    draft.head.role = reading.role as u8;
    draft.head.status = span.status as u8;
    draft[Part::TraceId] = span.trace_id;
    draft[Part::SpanId] = span.span_id;
    draft[Part::ParentId] = span.parent_id;
    draft[Part::Name] = bare_span_name(span.name, reading.run.arena);
    for (part, definition) in [
        (Part::RunId, Definition::RunId),
        (Part::DefaultRunId, Definition::DefaultRunId),
        (Part::Case, Definition::Case),
        (Part::DefaultCase, Definition::DefaultCase),
        (Part::Gap, Definition::Gap),
        (Part::Conversation, Definition::Conversation),
        (Part::Agent, Definition::Agent),
        (Part::Seal, Definition::Seal),
    ] {
        if let text @ [_, ..] = reading.label(definition)? {
            draft[part] = text;
        }
    }
    if let Some(reason) = gap_of(reading)? {
        draft[Part::Gap] = reason.name().as_bytes();
    }
    if let Value::Array(rejected) = reading.value(Definition::Rejected)? {
        draft[Part::Rejected] = one_a_line(rejected.iter().map(|id| id.label(reading.run.arena)), reading.run.arena);
    }
    draft.head.traits = read_traits(reading)?;
    if draft.head.traits & traits::RESUMES != 0 {
        let earlier = reading.earlier_calls()?.iter();
        draft[Part::EarlierCalls] = one_a_line(earlier.map(|call| call.call_id), reading.run.arena);
    }
    let Buffers { columns, args, result } = buffers;
    let mut arguments = Ok(());
    match reading.role {
        Role::Tool => arguments = call(settings, reading, args, result, draft)?,
        Role::Model => request(settings, reading, args, draft)?,
        Role::Agent if let history @ [_, ..] = reading.transcript()? => {
            draft.row = Some(Row::new(Ids::default(), Kind::Model(ModelRow { history, ..ModelRow::default() })));
        }
        Role::Agent | Role::Other => {
            let supplied = reading.value(Definition::SuppliedArgs)?;
            args.clear();
            if !supplied.members().is_empty() && reading.write_body(args, supplied).is_ok() {
                draft[Part::OmittedArgs] = args;
            }
        }
    }
    if !settings.adapter.fields.is_empty() {
        draft[Part::Fields] = write_columns(settings.adapter, reading, columns)?;
    }
    Ok(arguments)
}

/// Why the span shows that something about a call is lost.
#[inline]
fn gap_of(reading: &Reading) -> Filtered<'static, Option<GapReason>> {
    let has_lost_attributes = reading.run.span.dropped_attributes > 0;
    let reason = match reading.role {
        // What it lost may be its arguments, or the news of its failure.
        Role::Tool if has_lost_attributes => GapReason::DroppedAttributes,
        Role::Other if reading.holds(Definition::IsUnnamedCall)? => GapReason::UnnamedCall,
        Role::Other if has_lost_attributes && !reading.holds(Definition::IsNoCall)? => GapReason::DroppedAttributes,
        _ => return Ok(None),
    };
    Ok((!reading.holds(Definition::IsIgnored)?).then_some(reason))
}

#[inline]
fn read_traits(reading: &Reading) -> Filtered<'static, u16> {
    let span = reading.run.span;
    let passed = reading.value(Definition::Passed)?;
    let mut all = 0;
    for (bit, holds) in [
        (traits::IS_ROOT, reading.holds(Definition::IsRoot)?),
        (traits::FAILS_PARENT, reading.holds(Definition::FailsParent)?),
        (traits::IS_RESEND, reading.holds(Definition::IsResend)?),
        (traits::IS_PAUSED, reading.holds(Definition::IsPaused)?),
        (traits::RESUMES, reading.holds(Definition::Resumes)?),
        (traits::GIVES_OUTPUT, reading.holds(Definition::GivesOutput)?),
        (traits::HAS_REMOTE_PARENT, span.flags & REMOTE_PARENT != 0),
        (traits::HAS_OUTSIDE_PARENT, serves_a_caller(span) || reading.holds(Definition::HasOutsideParent)?),
        (traits::PASSED_TEST, matches!(passed, Value::True)),
        (traits::FAILED_TEST, matches!(passed, Value::False)),
    ] {
        all |= if holds { bit } else { 0 };
    }
    Ok(all)
}

/// A server span's parent is its caller's, unless its flags know better.
fn serves_a_caller(span: &Span) -> bool {
    span.kind == SERVER_KIND && span.flags & REMOTENESS_IS_KNOWN == 0
}

#[inline]
fn one_a_line<'a>(ids: impl Iterator<Item = &'a [u8]>, arena: &'a Bump) -> &'a [u8] {
    let mut lines = ArenaVec::new_in(arena);
    for id in ids.filter(|id| !id.is_empty()) {
        lines.extend_from_slice(id);
        lines.push(b'\n');
    }
    lines.into_bump_slice()
}

fn call<'f, 'a: 'f>(
    settings: &Settings,
    reading: &Reading<'_, 'a>,
    args: &'f mut Vec<u8>,
    result: &'f mut Vec<u8>,
    draft: &mut Draft<'f>,
) -> Filtered<'static, Arguments> {
    let (span, arena) = (reading.run.span, reading.run.arena);
    let name = match reading.label(Definition::Name)? {
        // An adapter may name a call after its span, whose name may hold a URL.
        name if name.is_empty() || name == span.name => draft[Part::Name],
        name => name,
    };
    let mut call = CallRow {
        // The name is hashed, so it must be what a written row would say.
        name: json::as_written(if name.is_empty() { b"(unnamed)" } else { name }, arena),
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
    call.paused = draft.head.traits & traits::IS_PAUSED != 0;
    if call.paused {
        // Some frameworks pause by an exception.
        draft.head.status = Status::Unset as u8;
    }
    if let Some(seq) = call.seq {
        draft.head.seq = seq;
        draft.head.traits |= traits::HAS_SEQ;
    }
    let has_fingerprint = !call.tool_fingerprint.is_empty();
    args.clear();
    // Arguments that are only hashed, here and under the usual rules, need no form but the canonical one.
    let is_hashed_as_it_is = !has_fingerprint && !reading.may_have(Definition::ArgsInRequest);
    let canon = settings.hashing.filter(|_| is_hashed_as_it_is).and_then(Hashing::only_form);
    let mut is_canonical = false;
    let arguments = reading.args()?.and_then(|parsed| {
        is_canonical = canon.is_some_and(|canon| reading.write_canonical_body(args, parsed, canon));
        if is_canonical { Ok(parsed) } else { reading.write_body(args, parsed).map(|()| parsed) }
    });
    if let Ok(parsed) = arguments {
        draft.head.args_digest = ArgsDigest::of(parsed, span.scope, arena);
    }
    match arguments {
        Ok(_) if args.starts_with(b"{") && reading.value(Definition::ArgsInRequest)?.is_truthy() => {
            draft[Part::PartialArgs] = args;
        }
        Ok(parsed) => {
            call.args = Json::Written(args);
            draft.args = Some(if is_canonical { ArgsAtHand::Canonical(args) } else { ArgsAtHand::Parsed(parsed) });
        }
        Err(state) if !has_fingerprint => call.args_state = Some(state),
        Err(_) => {}
    }
    if settings.with_results {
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
    Ok(if has_fingerprint { Ok(()) } else { arguments.map(drop) })
}

fn request<'f, 'a: 'f>(
    settings: &Settings,
    reading: &Reading<'_, 'a>,
    omitted_args: &'f mut Vec<u8>,
    draft: &mut Draft<'f>,
) -> Filtered<'static, ()> {
    let (span, arena) = (reading.run.span, reading.run.arena);
    let reply = reading.reply()?;
    if !reply.asked.is_empty() {
        let without_args = reply.asked.iter().filter(|call| call.has_no_args);
        draft[Part::WithoutArgs] = one_a_line(without_args.map(|call| call.request.call_id), arena);
        draft[Part::OmittedArgs] = write_omitted_args(reading, reply.asked, omitted_args);
    }
    let mut model = ModelRow {
        model: reading.label(Definition::Model)?,
        request_id: reading.label(Definition::RequestId)?,
        start_ns: known_time(span.start_ns),
        end_ns: known_time(span.end_ns),
        input_tokens: reading.value(Definition::InputTokens)?.to_u64(),
        output_tokens: reading.value(Definition::OutputTokens)?.to_u64(),
        requested: arena.alloc_slice_fill_iter(reply.asked.iter().map(|call| call.request)),
        awaits_tools: reply.awaits_tools,
        status: Some(span.status),
        ..ModelRow::default()
    };
    if model.input_tokens.or(model.output_tokens).is_some() {
        draft.head.traits |= traits::HAS_TOKENS;
    }
    let is_answered = reply.is_known && span.status != Status::Error;
    // A staged record must hold no prompt, and placement finds a kept one by the id of its span.
    let can_keep_prompt = settings.output != Output::Staged && !span.span_id.is_empty();
    let text = if can_keep_prompt { reading.prompt_text()? } else { None };
    let is_left_unread = text.is_some() && !(is_answered && ends_turn(model.requested.iter()));
    if !is_left_unread {
        let history = reading.history()?;
        model.history = history.calls;
        model.opening = history.opening.map(u64::from);
        // Placement takes this back unless the requests, as it comes to know them, end the turn.
        model.closing = is_answered && history.is_whole;
    }
    if let Some(text) = text {
        draft.prompt = Some(Prompt { text, reader: is_left_unread.then_some(settings.adapter.prompt_reader) });
        draft.head.traits |= traits::HAS_PROMPT;
    }
    draft.row = Some(Row::new(read_ids(reading)?, Kind::Model(model)));
    Ok(())
}

/// An object of the known arguments that calls' own spans leave out, by call id. It is empty if there are none.
fn write_omitted_args<'f>(reading: &Reading, asked: &[Asked], object: &'f mut Vec<u8>) -> &'f [u8] {
    object.clear();
    for Asked { request, omitted_args, .. } in asked {
        if request.call_id.is_empty() || !matches!(omitted_args, Value::Object(_)) {
            continue;
        }
        let start = object.len();
        object.push(if start == 0 { b'{' } else { b',' });
        write_str(object, request.call_id);
        object.push(b':');
        if reading.write_body(object, *omitted_args).is_err() {
            object.truncate(start);
        }
    }
    if !object.is_empty() {
        object.push(b'}');
    }
    object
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
    if !reading.is_users_own(Definition::Status) && reading.has_failed_result()? {
        head.status = Status::Error as u8;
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
