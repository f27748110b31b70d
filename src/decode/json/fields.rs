//! The fields of one span. What exporters usually write is tried first, and all else takes the general way.

use super::attributes::read_attributes;
use super::usual_opening;
use crate::json::{Cursor, Parsed, nineteen_digits};
use crate::span::{self, SPAN_ID_BYTES, Span, TRACE_ID_BYTES};
use bumpalo::Bump;

/// The highest span kind that OTLP has.
const LAST_KIND: u16 = 5;

pub(super) fn read_span<'a, 'c: 'a>(cursor: &mut Cursor<'c>, span: &mut Span<'a>, arena: &'a Bump) -> Parsed<()> {
    cursor.on_copy(|cursor| {
        cursor.object_from(
            usual_opening(cursor, br#"{"traceId":"#),
            #[inline(always)]
            |cursor, key| {
                match key.raw() {
                    b"traceId" if let Some(id) = usual_id::<{ 2 * TRACE_ID_BYTES }>(cursor) => span.trace_id = id,
                    key => cursor.on_copy(|cursor| read_field(cursor, key, span, arena))?,
                }
                read_usual_fields(cursor, span, arena)
            },
        )
    })
}

#[inline(never)]
fn read_field<'a, 'c: 'a>(cursor: &mut Cursor<'c>, key: &[u8], span: &mut Span<'a>, arena: &'a Bump) -> Parsed<()> {
    if key == b"attributes" && cursor.peek() == b'[' {
        span.attributes = read_attributes(cursor, arena)?;
    } else {
        span.set(key, cursor.value(arena)?, arena);
    }
    Ok(())
}

/// Reads on from the end of a field, for as long as the fields have their usual order and form.
/// A key that is expected need not be scanned for its end, nor looked up.
#[inline(always)]
fn read_usual_fields<'a, 'c: 'a>(cursor: &mut Cursor<'c>, span: &mut Span<'a>, arena: &'a Bump) -> Parsed<()> {
    macro_rules! read {
        ($opening:literal, $field:ident = $usual:expr) => {
            let before = cursor.clone();
            if cursor.eat($opening) {
                let Some(usual) = $usual else {
                    *cursor = before;
                    return Ok(());
                };
                span.$field = usual;
            }
        };
    }
    read!(br#","spanId":"#, span_id = usual_id::<{ 2 * SPAN_ID_BYTES }>(cursor));
    read!(br#","parentSpanId":"#, parent_id = usual_id::<{ 2 * SPAN_ID_BYTES }>(cursor));
    read!(br#","flags":"#, flags = cursor.small_number().map(u64::from));
    if cursor.eat(br#","name":""#) {
        span.name = cursor.rest_of_string()?.bytes(arena);
    }
    read!(br#","kind":"#, kind = cursor.small_number().filter(|kind| *kind <= LAST_KIND).map(|kind| kind as u8));
    read!(br#","startTimeUnixNano":"#, start_ns = usual_time(cursor));
    read!(br#","endTimeUnixNano":"#, end_ns = usual_time(cursor));
    if cursor.rest().starts_with(br#","attributes":["#) && cursor.eat(br#","attributes":"#) {
        span.attributes = cursor.on_copy(|cursor| read_attributes(cursor, arena))?;
    }
    if cursor.eat(br#","status":{}"#) {
        span.status = Span::EMPTY.status;
        span.status_message = Span::EMPTY.status_message;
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
#[allow(clippy::redundant_closure, reason = "a function that is passed by its name is not inlined")]
fn usual_time(cursor: &mut Cursor) -> Option<u64> {
    cursor.string_of_length(
        #[inline(always)]
        |digits| nineteen_digits(digits),
    )
}
