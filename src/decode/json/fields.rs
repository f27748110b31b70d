//! The fields of one span. What exporters usually write is tried first, and all else takes the general way.

use super::usual_opening;
use crate::json::{Cursor, Member, Parsed, Value, nineteen_digits};
use crate::span::{self, SPAN_ID_BYTES, Span, TRACE_ID_BYTES};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// The highest span kind that OTLP has.
const LAST_KIND: u16 = 5;

pub(super) fn read_span<'a, 'c: 'a>(cursor: &mut Cursor<'c>, span: &mut Span<'a>, arena: &'a Bump) -> Parsed<()> {
    cursor.object_from(usual_opening(cursor, br#"{"traceId":"#), |cursor, key| {
        match key.raw() {
            b"traceId" => return read_usual_fields(cursor, span, arena),
            b"attributes" if cursor.peek() == b'[' => {
                span.attributes = read_attributes(cursor, arena)?;
                let _is_unset = cursor.eat(br#","status":{}"#);
            }
            key => set_field(span, key, cursor.value(arena)?, arena),
        }
        Ok(())
    })
}

#[inline(never)]
fn set_field<'a>(span: &mut Span<'a>, key: &[u8], value: Value<'a>, arena: &'a Bump) {
    span.set(key, value, arena);
}

/// Reads the trace id, and the fields after it for as long as they come in the usual order.
/// A key that is expected need not be scanned for its end, nor looked up.
#[inline(always)]
fn read_usual_fields<'a, 'c: 'a>(cursor: &mut Cursor<'c>, span: &mut Span<'a>, arena: &'a Bump) -> Parsed<()> {
    macro_rules! read {
        ($key:literal, $usual:expr => $field:ident) => {
            match $usual {
                Some(usual) => span.$field = usual,
                None => set_field(span, $key, cursor.value(arena)?, arena),
            }
        };
    }
    read!(b"traceId", usual_id::<{ 2 * TRACE_ID_BYTES }>(cursor) => trace_id);
    if cursor.eat(br#","spanId":"#) {
        read!(b"spanId", usual_id::<{ 2 * SPAN_ID_BYTES }>(cursor) => span_id);
    }
    if cursor.eat(br#","parentSpanId":"#) {
        read!(b"parentSpanId", usual_id::<{ 2 * SPAN_ID_BYTES }>(cursor) => parent_id);
    }
    if cursor.eat(br#","flags":"#) {
        read!(b"flags", cursor.small_number().map(u64::from) => flags);
    }
    if cursor.eat(br#","name":"#) {
        read!(b"name", if cursor.eat(b"\"") { Some(cursor.rest_of_string()?.bytes(arena)) } else { None } => name);
    }
    if cursor.eat(br#","kind":"#) {
        read!(b"kind", cursor.small_number().map(|kind| if kind <= LAST_KIND { kind as u8 } else { 0 }) => kind);
    }
    if cursor.eat(br#","startTimeUnixNano":"#) {
        read!(b"startTimeUnixNano", usual_time(cursor) => start_ns);
    }
    if cursor.eat(br#","endTimeUnixNano":"#) {
        read!(b"endTimeUnixNano", usual_time(cursor) => end_ns);
    }
    if cursor.rest().starts_with(br#","attributes":["#) && cursor.eat(br#","attributes":"#) {
        span.attributes = read_attributes(cursor, arena)?;
        let _is_unset = cursor.eat(br#","status":{}"#);
    }
    Ok(())
}

/// An id of `N` lower-case hex digits that are not all zero.
#[inline(always)]
fn usual_id<'c, const N: usize>(cursor: &mut Cursor<'c>) -> Option<&'c [u8]> {
    cursor.string_of_length(
        #[inline(always)]
        |id: &[u8; N]| (span::is_hex_id(id, N / 2) && *id != [b'0'; N]).then_some(&id[..]),
    )
}

/// Nanoseconds of this century, which have 19 digits.
#[inline(always)]
fn usual_time(cursor: &mut Cursor) -> Option<u64> {
    cursor.string_of_length(nineteen_digits)
}

#[inline(never)]
fn read_attributes<'a, 'c: 'a>(cursor: &mut Cursor<'c>, arena: &'a Bump) -> Parsed<&'a [Member<'a>]> {
    let mut attributes = ArenaVec::with_capacity_in(24, arena);
    // A cursor of its own stays in registers.
    let mut ahead = cursor.clone();
    let outcome = ahead.array(|ahead| read_attribute(ahead, &mut attributes, arena));
    *cursor = ahead;
    outcome.map(|()| attributes.into_bump_slice())
}

/// Most of a dump is attributes, and most exporters spell them in one of two ways.
#[inline(always)]
pub fn read_attribute<'a, 'c: 'a>(
    cursor: &mut Cursor<'c>,
    all: &mut ArenaVec<Member<'a>>,
    arena: &'a Bump,
) -> Parsed<()> {
    let start = cursor.offset();
    if cursor.eat(br#"{"key":""#) || cursor.peek() == b'{' && cursor.eat(br#"{"key": ""#) {
        let key = cursor.rest_of_string()?.bytes(arena);
        if cursor.eat(br#","value":{"stringValue":""#) || cursor.eat(br#", "value": {"stringValue": ""#) {
            let text = cursor.rest_of_string()?;
            if cursor.eat(b"}}") {
                all.push((key, Value::String(text)));
                return Ok(());
            }
        } else if cursor.eat(br#","value":{"intValue":"#)
            && matches!(cursor.peek(), b'"' | b'1'..=b'9')
            && let Some(integer) = span::typed_value(b"intValue", cursor.scalar()?, arena)
            && cursor.eat(b"}}")
        {
            all.push((key, integer));
            return Ok(());
        }
        cursor.seek(start);
    }
    let mut ahead = cursor.clone();
    let outcome = read_any_attribute(&mut ahead, all, arena);
    *cursor = ahead;
    outcome
}

#[inline(never)]
fn read_any_attribute<'a, 'c: 'a>(
    cursor: &mut Cursor<'c>,
    all: &mut ArenaVec<Member<'a>>,
    arena: &'a Bump,
) -> Parsed<()> {
    all.push(span::attribute(cursor.value(arena)?, arena));
    Ok(())
}
