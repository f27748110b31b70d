//! OTLP protobuf, borrowed from the buffer on prost's wire primitives.
//!
//! Generated structs would copy every prompt, and refuse a whole batch for one bad string.
//! The field numbers are those of `opentelemetry/proto/trace/v1/trace.proto`.

use super::Receiver;
use crate::json::{MAX_DEPTH, Member, Value};
use crate::row::Status;
use crate::span::{self, SPAN_ID_BYTES, Span, TRACE_ID_BYTES};
use base64::Engine;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use prost::encoding::{WireType, decode_key, decode_varint};

#[derive(Clone, Copy)]
enum Field<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(&'a [u8]),
}
use Field::{Bytes, Fixed32, Fixed64, Varint};

/// Calls `read` on each field. `None` means that the message is malformed.
#[inline(always)]
fn fields<'a>(mut message: &'a [u8], mut read: impl FnMut(u32, Field<'a>) -> Option<()>) -> Option<()> {
    while !message.is_empty() {
        // Most fields are short strings and messages with a small number.
        if let [key @ 8..0x80, length @ ..0x80, ref rest @ ..] = *message
            && key & 7 == WireType::LengthDelimited as u8
        {
            let inner;
            (inner, message) = rest.split_at_checked(length.into())?;
            read(u32::from(key >> 3), Bytes(inner))?;
            continue;
        }
        let (number, wire_type) = decode_key(&mut message).ok()?;
        let field = match wire_type {
            WireType::Varint => Varint(decode_varint(&mut message).ok()?),
            WireType::SixtyFourBit => Fixed64(u64::from_le_bytes(message.split_off(..8)?.try_into().ok()?)),
            WireType::ThirtyTwoBit => Fixed32(u32::from_le_bytes(message.split_off(..4)?.try_into().ok()?)),
            WireType::LengthDelimited => {
                let length = usize::try_from(decode_varint(&mut message).ok()?).ok()?;
                Bytes(message.split_off(..length)?)
            }
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        read(number, field)?;
    }
    Some(())
}

/// Calls `read` on each message in the repeated field `wanted`.
#[inline(always)]
fn each<'a>(message: &'a [u8], wanted: u32, mut read: impl FnMut(&'a [u8]) -> Option<()>) -> Option<()> {
    fields(message, |number, field| match field {
        Bytes(inner) if number == wanted => read(inner),
        _ => Some(()),
    })
}

/// The bytes of the field `wanted`, or none.
fn single(message: &[u8], wanted: u32) -> Option<&[u8]> {
    let mut found: &[u8] = &[];
    each(message, wanted, |inner| {
        found = inner;
        Some(())
    })?;
    Some(found)
}

pub(super) fn read_request(
    request: &[u8],
    record: &Bump,
    arena: &mut Bump,
    receiver: &mut impl Receiver,
    place: usize,
) -> Option<()> {
    /// The number that the list of scopes had before OTLP 1.0.
    const INSTRUMENTATION_LIBRARY_SPANS: u32 = 1000;
    let mut is_other_signal = false;
    each(request, 1, |group| {
        let resource = attributes(single(group, 1)?, 1, record, 0)?;
        [2, INSTRUMENTATION_LIBRARY_SPANS].into_iter().try_for_each(|scopes| {
            each(group, scopes, |scope_group| {
                let scope = single(single(scope_group, 1)?, 1)?;
                each(scope_group, 2, |message| {
                    arena.reset();
                    match read_span(message, Span { resource, scope, ..Span::EMPTY }, arena) {
                        Some(span) if span.start_ns != 0 => receiver.span(&span, arena, place),
                        span if is_span(message)? => receiver.span(&span?, arena, place),
                        _ => is_other_signal = true,
                    }
                    Some(())
                })
            })
        })
    })?;
    if is_other_signal {
        receiver.other_signal()
    } else {
        receiver.request()
    }
    Some(())
}

/// Logs and metrics have the same envelope. Only a span has times in fields 7 and 8, or these ids.
fn is_span(message: &[u8]) -> Option<bool> {
    let (mut has_time, mut ids) = (false, 0);
    fields(message, |number, field| {
        match (number, field) {
            (7 | 8, Fixed64(_)) => has_time = true,
            (1, Bytes(id)) if id.len() == TRACE_ID_BYTES => ids += 1,
            (2, Bytes(id)) if id.len() == SPAN_ID_BYTES => ids += 1,
            _ => {}
        }
        Some(())
    })?;
    Some(has_time || ids == 2)
}

fn read_span<'a>(message: &'a [u8], mut span: Span<'a>, arena: &'a Bump) -> Option<Span<'a>> {
    let mut pairs = ArenaVec::with_capacity_in(24, arena);
    let (mut events, mut links) = (ArenaVec::new_in(arena), ArenaVec::new_in(arena));
    fields(message, |number, field| {
        match (number, field) {
            (1, Bytes(id)) => span.trace_id = span::id_from_bytes(id, arena),
            (2, Bytes(id)) => span.span_id = span::id_from_bytes(id, arena),
            (4, Bytes(id)) => span.parent_id = span::id_from_bytes(id, arena),
            (5, Bytes(name)) => span.name = name,
            (6, Varint(kind)) => span.kind = kind as u8,
            (7, Fixed64(time)) => span.start_ns = time,
            (8, Fixed64(time)) => span.end_ns = time,
            (9, Bytes(pair)) => pairs.push(attribute(pair, arena, 0)?),
            (11, Bytes(event)) => events.push(span::event(single(event, 2)?, attributes(event, 3, arena, 0)?, arena)),
            (13, Bytes(link)) => links.push(read_link(link, arena)?),
            (15, Bytes(status)) => read_status(status, &mut span)?,
            (16, Fixed32(flags)) => span.flags = flags.into(),
            _ => {}
        }
        Some(())
    })?;
    Some(Span {
        attributes: pairs.into_bump_slice(),
        events: events.into_bump_slice(),
        links: links.into_bump_slice(),
        ..span
    })
}

fn read_link<'a>(link: &'a [u8], arena: &'a Bump) -> Option<Value<'a>> {
    let id = |number| single(link, number).map(|id| span::id_from_bytes(id, arena));
    let target = Span { trace_id: id(1)?, span_id: id(2)?, attributes: attributes(link, 4, arena, 0)?, ..Span::EMPTY };
    Some(target.as_link(arena))
}

fn read_status<'a>(status: &'a [u8], span: &mut Span<'a>) -> Option<()> {
    fields(status, |number, field| {
        match (number, field) {
            (2, Bytes(message)) => span.status_message = Value::text(message),
            (3, Varint(1)) => span.status = Status::Ok,
            (3, Varint(2)) => span.status = Status::Error,
            _ => {}
        }
        Some(())
    })
}

fn attributes<'a>(message: &'a [u8], number: u32, arena: &'a Bump, depth: usize) -> Option<&'a [Member<'a>]> {
    let mut pairs = ArenaVec::new_in(arena);
    each(message, number, |pair| attribute(pair, arena, depth).map(|pair| pairs.push(pair)))?;
    Some(pairs.into_bump_slice())
}

#[inline(always)]
fn attribute<'a>(pair: &'a [u8], arena: &'a Bump, depth: usize) -> Option<Member<'a>> {
    let mut member: Member = (&[], Value::Null);
    fields(pair, |number, field| {
        match (number, field) {
            (1, Bytes(key)) => member.0 = key,
            (2, Bytes(value)) => member.1 = any_value(value, arena, depth)?,
            _ => {}
        }
        Some(())
    })?;
    Some(member)
}

#[inline(always)]
fn any_value<'a>(message: &'a [u8], arena: &'a Bump, depth: usize) -> Option<Value<'a>> {
    match *message {
        [0x0A, length, ref text @ ..] if usize::from(length) == text.len() && length < 0x80 => Some(Value::text(text)),
        _ => other_value(message, arena, depth),
    }
}

fn other_value<'a>(message: &'a [u8], arena: &'a Bump, depth: usize) -> Option<Value<'a>> {
    // The same limit as in JSON, where a level of a list takes four.
    let deeper = Some(depth + 4).filter(|&deeper| deeper <= MAX_DEPTH)?;
    let mut value = Value::Null;
    fields(message, |number, field| {
        value = match (number, field) {
            (1, Bytes(text)) => Value::text(text),
            (2, Varint(truth)) => Value::boolean(truth != 0),
            (3, Varint(integer)) => Value::integer(integer.cast_signed(), arena),
            (4, Fixed64(bits)) => Value::float(f64::from_bits(bits), arena),
            (5, Bytes(list)) => {
                let mut items = ArenaVec::new_in(arena);
                each(list, 1, |item| any_value(item, arena, deeper).map(|item| items.push(item)))?;
                Value::Array(items.into_bump_slice())
            }
            (6, Bytes(list)) => Value::Object(attributes(list, 1, arena, deeper)?),
            (7, Bytes(bytes)) => {
                Value::text(arena.alloc_str(&base64::prelude::BASE64_STANDARD.encode(bytes)).as_bytes())
            }
            _ => value,
        };
        Some(())
    })?;
    Some(value)
}
