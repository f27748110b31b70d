//! A span to a fact: all the work that one span allows, done in parallel.

use super::fact::{self, Head, PARTS, Part, traits};
use crate::adapter::{Adapter, Arguments, Definition, Failure, Filtered, Reading, Role};
use crate::filter::{Fault, decode_embedded};
use crate::json::{ObjectWriter, Value, write_str};
use crate::row::{ArgsState, GapReason, Status};
use crate::span::REMOTE_PARENT;

/// Buffers for the parts of a fact that hold JSON, kept from span to span.
#[derive(Default)]
pub struct Extractor {
    row: Vec<u8>,
    fields: Vec<u8>,
    body: Vec<u8>,
    partial_args: Vec<u8>,
    omitted_args: Vec<u8>,
    links: Vec<u8>,
}

impl Extractor {
    /// Appends the span's fact to `out`. For a call, tells whether its arguments are known.
    pub fn extract<'r>(
        &mut self,
        adapter: &'r Adapter,
        reading: &Reading,
        with_results: bool,
        out: &mut Vec<u8>,
    ) -> Filtered<'r, Arguments> {
        let span = reading.run.span;
        let mut head = Head::default();
        (head.start_ns, head.end_ns, head.role, head.status) =
            (span.start_ns, span.end_ns, reading.role as u8, span.status as u8);
        let mut parts: [&[u8]; PARTS.len()] = Default::default();
        parts[..4].copy_from_slice(&[span.trace_id, span.span_id, span.parent_id, span.name]);
        for (part, definition) in [
            (Part::RunId, Definition::RunId),
            (Part::DefaultRunId, Definition::DefaultRunId),
            (Part::Case, Definition::Case),
            (Part::DefaultCase, Definition::DefaultCase),
            (Part::Gap, Definition::Gap),
        ] {
            parts[part as usize] = reading.label(definition)?;
        }
        if reading.role == Role::Other
            && reading.holds(Definition::IsUnnamedCall)?
            && !reading.holds(Definition::IsIgnored)?
        {
            parts[Part::Gap as usize] = GapReason::UnnamedCall.name().as_bytes();
        }
        for (bit, holds) in [
            (traits::IS_ROOT, reading.holds(Definition::IsRoot)?),
            (traits::FAILS_PARENT, reading.holds(Definition::FailsParent)?),
            (traits::IS_RESEND, reading.holds(Definition::IsResend)?),
            (traits::HAS_REMOTE_PARENT, span.flags & REMOTE_PARENT != 0),
        ] {
            head.traits |= if holds { bit } else { 0 };
        }
        for buffer in [&mut self.row, &mut self.fields, &mut self.partial_args, &mut self.omitted_args, &mut self.links]
        {
            buffer.clear();
        }
        let mut arguments = Ok(());
        match reading.role {
            Role::Tool => arguments = self.call(reading, with_results, &mut head, &mut parts)?,
            Role::Model => self.request(reading)?,
            Role::Agent | Role::Other => {}
        }
        if !adapter.fields.is_empty() {
            self.columns(adapter, reading)?;
        }
        let json = [&self.row, &self.fields, &self.partial_args, &self.omitted_args, &self.links];
        parts[Part::Row as usize..=Part::Links as usize].copy_from_slice(&json.map(Vec::as_slice));
        fact::pack(out, head, &parts);
        Ok(arguments)
    }

    fn call<'a>(
        &mut self,
        reading: &Reading<'_, 'a>,
        with_results: bool,
        head: &mut Head,
        parts: &mut [&'a [u8]],
    ) -> Filtered<'static, Arguments> {
        let span = reading.run.span;
        let name = [reading.label(Definition::Name)?, span.name]
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or(b"(unnamed)");
        let call_id = reading.label(Definition::CallId)?;
        (parts[Part::Name as usize], parts[Part::CallId as usize]) = (name, call_id);
        if let status @ (Value::True | Value::False | Value::Number(_) | Value::String(_) | Value::Object(_)) =
            reading.value(Definition::Status)?
        {
            head.status = Status::read(status)
                .ok_or(Definition::Status.failed(Fault("gives none of ok, error and unset")))?
                as u8;
        }
        let mut row = open_span_row(&mut self.row, reading)?;
        row.text("name", name);
        let fingerprint = reading.label(Definition::ToolFingerprint)?;
        self.body.clear();
        let arguments = reading.write_args(&mut self.body)?;
        match arguments {
            Ok(()) if self.body.starts_with(b"{") && reading.value(Definition::ArgsInRequest)?.is_truthy() => {
                self.partial_args.extend_from_slice(&self.body);
            }
            Ok(()) => row.key("args").extend_from_slice(&self.body),
            Err(state) if fingerprint.is_empty() => _ = row.text("args_state", state.name()),
            Err(_) => {}
        }
        row.time("start_ns", span.start_ns).time("end_ns", span.end_ns).text("call_id", call_id);
        if let Some(seq) = read_seq(reading)? {
            (head.seq, head.traits) = (seq, head.traits | traits::HAS_SEQ);
            row.literal("seq", seq);
        }
        if !span.links.is_empty() {
            write_links(&mut self.links, reading)?;
            row.key("links").extend_from_slice(&self.links);
        }
        self.body.clear();
        if with_results && reading.write_result(&mut self.body)? {
            row.key("result").extend_from_slice(&self.body);
        }
        row.text("tool_fingerprint", fingerprint)
            .text("result_fingerprint", reading.label(Definition::ResultFingerprint)?);
        if !fingerprint.is_empty() {
            match decode_embedded(reading.value(Definition::Rules)?, reading.run.arena).or(Value::Null) {
                Value::Null => row.text("hashed_by", "producer"),
                Value::Object([]) => &mut row,
                rules => row.value("rules", rules),
            };
        }
        row.close();
        Ok(if fingerprint.is_empty() { arguments } else { Ok(()) })
    }

    fn request(&mut self, reading: &Reading) -> Filtered<'static, ()> {
        let arena = reading.run.arena;
        let mut row = open_span_row(&mut self.row, reading)?;
        row.text("model", reading.label(Definition::Model)?).text("request_id", reading.label(Definition::RequestId)?);
        row.time("start_ns", reading.run.span.start_ns);
        let mut calls = bumpalo::collections::Vec::new_in(arena);
        reading.requested(|call| {
            calls.push((
                call.get("name").or(call).label(arena),
                call.get("call_id").label(arena),
                call.get("omitted_args"),
            ))
        })?;
        calls.retain(|(name, call_id, _)| !name.is_empty() || !call_id.is_empty());
        // The end tells a request that is reported twice from two that reuse a call id.
        row.time("end_ns", if calls.is_empty() { 0 } else { reading.run.span.end_ns });
        row.objects("requested", &calls, |call, (name, call_id, _)| {
            _ = call.text("name", name).text("call_id", call_id)
        })
        .close();
        for (_, call_id, omitted) in &calls {
            self.body.clear();
            if !call_id.is_empty()
                && matches!(omitted, Value::Object(_))
                && reading.write_body(&mut self.body, *omitted).is_ok()
            {
                self.omitted_args.push(if self.omitted_args.is_empty() { b'{' } else { b',' });
                write_str(&mut self.omitted_args, call_id);
                self.omitted_args.push(b':');
                self.omitted_args.extend_from_slice(&self.body);
            }
        }
        self.omitted_args.extend((!self.omitted_args.is_empty()).then_some(b'}'));
        Ok(())
    }

    fn columns<'r>(&mut self, adapter: &'r Adapter, reading: &Reading) -> Filtered<'r, ()> {
        let mut columns = ObjectWriter::open(&mut self.fields);
        for (field, filter) in &adapter.fields {
            match filter.value(&reading.run) {
                Ok(value) => _ = columns.value(field, value),
                Err(fault) if reading.role == Role::Tool => return Err(Failure { field, fault }),
                // A filter written for calls need not fit every span.
                Err(_) => {}
            }
        }
        columns.close();
        Ok(())
    }
}

fn open_span_row<'o>(out: &'o mut Vec<u8>, reading: &Reading) -> Filtered<'static, ObjectWriter<'o>> {
    let (span, own_id, mut row) = (reading.run.span, reading.label(Definition::SpanId)?, ObjectWriter::open(out));
    row.text("trace_id", span.trace_id).text("span_id", if own_id.is_empty() { span.span_id } else { own_id });
    Ok(row)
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

fn write_links(out: &mut Vec<u8>, reading: &Reading) -> Filtered<'static, ()> {
    let arena = reading.run.arena;
    for link in reading.run.span.links {
        out.push(if out.is_empty() { b'[' } else { b',' });
        let request_id = reading.value_of(Definition::LinkRequestId, *link)?.label(arena);
        let mut object = ObjectWriter::open(out);
        object
            .value("trace_id", link.get("trace_id"))
            .value("span_id", link.get("span_id"))
            .text("request_id", request_id)
            .close();
    }
    out.push(b']');
    Ok(())
}

/// Writes a call's arguments from their two halves. Without the second, they are not known.
pub fn write_joined_args(row: &mut ObjectWriter, partial: &[u8], omitted: Option<&[u8]>) {
    match omitted {
        None => _ = row.text("args_state", ArgsState::Absent.name()),
        Some(omitted) => {
            let out = row.key("args");
            let mut args = ObjectWriter::open(out);
            args.members_of(partial).members_of(omitted).close();
        }
    }
}
