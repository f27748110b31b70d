//! A protobuf request to the views of its spans or log records.
//!
//! `None` means that the message is malformed. A request gives the same views as its JSON spelling.

use super::schema::{
    self, any_value, array, event, key_value, key_value_list, link, log_record, resource, resource_spans, scope,
    scope_spans, status, trace_request,
};
use super::signal::Signal;
use super::wire::Field::{Bytes, Fixed32, Fixed64, Varint};
use super::wire::{each, fields, single};
use crate::decode::{LogRecord, Receiver};
use crate::json::{MAX_DEPTH, Member, Value};
use crate::row::Status;
use crate::span::{self, Span, id_from_bytes};
use base64::Engine;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// The highest kind of span that OTLP defines.
const LAST_KIND: u64 = 5;

/// Hands each item of `request` to `receiver`. `shared` holds what items share, and `arena` one item.
pub fn read_request(
    request: &[u8],
    shared: &Bump,
    arena: &mut Bump,
    receiver: &mut impl Receiver,
    place: usize,
) -> Option<()> {
    let mut signal = Signal::Traces;
    // Every signal has the envelope that traces have.
    each(request, trace_request::RESOURCES, |group| {
        let resource = attributes(single(group, resource_spans::RESOURCE)?, resource::ATTRIBUTES, shared, 0)?;
        fields(group, |number, field| {
            let (resource_spans::SCOPES | schema::OLD_SCOPES, Bytes(scope_group)) = (number, field) else {
                return Some(());
            };
            let scope = single(single(scope_group, scope_spans::SCOPE)?, scope::NAME)?;
            each(scope_group, scope_spans::SPANS, |item| {
                arena.reset();
                signal = read_item(item, Span { resource, scope, ..Span::EMPTY }, arena, receiver, place)?;
                Some(())
            })
        })
    })?;
    match signal {
        Signal::Traces => receiver.request(),
        Signal::Logs => receiver.log_request(),
        Signal::Other => receiver.other_signal(),
    }
    Some(())
}

#[inline(always)]
fn read_item<'a>(
    item: &'a [u8],
    header: Span<'a>,
    arena: &'a Bump,
    receiver: &mut impl Receiver,
    place: usize,
) -> Option<Signal> {
    // Reading it as a span first spares nearly every span a second pass.
    let span = read_span(item, header, arena);
    let has_start = span.as_ref().is_some_and(|span| span.start_ns != 0);
    let signal = if has_start { Signal::Traces } else { Signal::of_item(item)? };
    match signal {
        Signal::Traces => receiver.span(span.as_ref()?, arena, place),
        Signal::Logs => receiver.log(&read_log_record(item, header, arena)?, arena, place),
        Signal::Other => {}
    }
    Some(signal)
}

fn read_span<'a>(message: &'a [u8], mut span: Span<'a>, arena: &'a Bump) -> Option<Span<'a>> {
    let mut pairs = ArenaVec::with_capacity_in(24, arena);
    let mut events = ArenaVec::new_in(arena);
    let mut links = ArenaVec::new_in(arena);
    fields(message, |number, field| {
        match (number, field) {
            (schema::span::TRACE_ID, Bytes(id)) => span.trace_id = id_from_bytes(id, arena),
            (schema::span::SPAN_ID, Bytes(id)) => span.span_id = id_from_bytes(id, arena),
            (schema::span::PARENT_ID, Bytes(id)) => span.parent_id = id_from_bytes(id, arena),
            (schema::span::NAME, Bytes(name)) => span.name = name,
            (schema::span::KIND, Varint(kind @ ..=LAST_KIND)) => span.kind = kind as u8,
            (schema::span::START, Fixed64(time)) => span.start_ns = time,
            (schema::span::END, Fixed64(time)) => span.end_ns = time,
            (schema::span::ATTRIBUTES, Bytes(pair)) => pairs.push(attribute(pair, arena, 0)?),
            (schema::span::DROPPED_ATTRIBUTES, Varint(count)) => span.dropped_attributes = count,
            (schema::span::EVENTS, Bytes(event)) => events.push(read_event(event, arena)?),
            (schema::span::LINKS, Bytes(link)) => links.push(read_link(link, arena)?),
            (schema::span::STATUS, Bytes(status)) => read_status(status, &mut span)?,
            (schema::span::FLAGS, Fixed32(flags)) => span.flags = flags.into(),
            _ => {}
        }
        Some(())
    })?;
    span.attributes = pairs.into_bump_slice();
    span.events = events.into_bump_slice();
    span.links = links.into_bump_slice();
    Some(span)
}

fn read_event<'a>(message: &'a [u8], arena: &'a Bump) -> Option<Value<'a>> {
    let name = single(message, event::NAME)?;
    Some(span::event(name, attributes(message, event::ATTRIBUTES, arena, 0)?, arena))
}

fn read_link<'a>(message: &'a [u8], arena: &'a Bump) -> Option<Value<'a>> {
    let target = Span {
        trace_id: id_from_bytes(single(message, link::TRACE_ID)?, arena),
        span_id: id_from_bytes(single(message, link::SPAN_ID)?, arena),
        attributes: attributes(message, link::ATTRIBUTES, arena, 0)?,
        ..Span::EMPTY
    };
    Some(target.as_link(arena))
}

fn read_status<'a>(message: &'a [u8], span: &mut Span<'a>) -> Option<()> {
    fields(message, |number, field| {
        match (number, field) {
            (status::DESCRIPTION, Bytes(description)) => span.status_message = Value::text(description),
            (status::CODE, Varint(0)) => span.status = Status::Unset,
            (status::CODE, Varint(1)) => span.status = Status::Ok,
            // A code that OTLP does not define is no success.
            (status::CODE, Varint(_)) => span.status = Status::Error,
            _ => {}
        }
        Some(())
    })
}

#[inline(never)]
fn read_log_record<'a>(message: &'a [u8], header: Span<'a>, arena: &'a Bump) -> Option<LogRecord<'a>> {
    let mut record = LogRecord::under(header);
    let mut pairs = ArenaVec::with_capacity_in(24, arena);
    let mut observed_ns = 0;
    fields(message, |number, field| {
        match (number, field) {
            (log_record::TIME, Fixed64(time)) => record.span.start_ns = time,
            (log_record::OBSERVED_TIME, Fixed64(time)) => observed_ns = time,
            (log_record::SEVERITY, Varint(severity)) => record.severity = severity.try_into().unwrap_or(0),
            (log_record::BODY, Bytes(body)) => record.body = read_value(body, arena, 0)?,
            (log_record::ATTRIBUTES, Bytes(pair)) => pairs.push(attribute(pair, arena, 0)?),
            (log_record::DROPPED_ATTRIBUTES, Varint(count)) => record.span.dropped_attributes = count,
            (log_record::FLAGS, Fixed32(flags)) => record.span.flags = flags.into(),
            (log_record::TRACE_ID, Bytes(id)) => record.span.trace_id = id_from_bytes(id, arena),
            (log_record::SPAN_ID, Bytes(id)) => record.span.span_id = id_from_bytes(id, arena),
            (log_record::EVENT_NAME, Bytes(name)) => record.span.name = name,
            _ => {}
        }
        Some(())
    })?;
    record.span.attributes = pairs.into_bump_slice();
    Some(record.finish(observed_ns, arena))
}

fn attributes<'a>(message: &'a [u8], number: u32, arena: &'a Bump, depth: usize) -> Option<&'a [Member<'a>]> {
    let mut pairs = ArenaVec::new_in(arena);
    each(message, number, |pair| {
        pairs.push(attribute(pair, arena, depth)?);
        Some(())
    })?;
    Some(pairs.into_bump_slice())
}

#[inline(always)]
fn attribute<'a>(pair: &'a [u8], arena: &'a Bump, depth: usize) -> Option<Member<'a>> {
    let mut member: Member = (&[], Value::Null);
    fields(pair, |number, field| {
        match (number, field) {
            (key_value::KEY, Bytes(key)) => member.0 = key,
            (key_value::VALUE, Bytes(value)) => member.1 = read_value(value, arena, depth)?,
            _ => {}
        }
        Some(())
    })?;
    Some(member)
}

#[inline(always)]
fn read_value<'a>(message: &'a [u8], arena: &'a Bump, depth: usize) -> Option<Value<'a>> {
    match *message {
        // Most values are one short string.
        [0x0A, length, ref text @ ..] if usize::from(length) == text.len() && length < 0x80 => Some(Value::text(text)),
        _ => read_any_value(message, arena, depth),
    }
}

fn read_any_value<'a>(message: &'a [u8], arena: &'a Bump, depth: usize) -> Option<Value<'a>> {
    // The same limit as in JSON, where a level of a list takes four.
    let deeper = Some(depth + 4).filter(|&deeper| deeper <= MAX_DEPTH)?;
    let mut value = Value::Null;
    fields(message, |number, field| {
        value = match (number, field) {
            (any_value::STRING, Bytes(text)) => Value::text(text),
            (any_value::BOOL, Varint(truth)) => Value::boolean(truth != 0),
            (any_value::INT, Varint(integer)) => Value::integer(integer.cast_signed(), arena),
            (any_value::DOUBLE, Fixed64(bits)) => Value::float(f64::from_bits(bits), arena),
            (any_value::ARRAY, Bytes(list)) => {
                let mut items = ArenaVec::new_in(arena);
                each(list, array::VALUES, |item| {
                    items.push(read_value(item, arena, deeper)?);
                    Some(())
                })?;
                Value::Array(items.into_bump_slice())
            }
            (any_value::KEY_VALUE_LIST, Bytes(list)) => {
                Value::Object(attributes(list, key_value_list::VALUES, arena, deeper)?)
            }
            (any_value::BYTES, Bytes(bytes)) => {
                Value::text(arena.alloc_str(&base64::prelude::BASE64_STANDARD.encode(bytes)).as_bytes())
            }
            _ => value,
        };
        Some(())
    })?;
    Some(value)
}
