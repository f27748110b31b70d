//! OTLP/JSON and its near relatives, read in one pass without building the request.

use super::Receiver;
use crate::input::{HEADERLESS, envelope};
use crate::json::{Cursor, Member, Parsed, Syntax, Text, Value};
use crate::span::{self, SPAN_ID_BYTES, Span, TRACE_ID_BYTES};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// The highest span kind that OTLP has.
const LAST_KIND: u16 = 5;

/// One of the two levels that give spans a shared header.
pub(super) struct Level {
    pub depth: usize,
    pub is_header: fn(&[u8]) -> bool,
    pub is_list: fn(&[u8]) -> bool,
}

pub(super) const RESOURCE: Level =
    Level { depth: 0, is_header: |key| key == b"resource", is_list: envelope::is_scope_list };

pub(super) const SCOPE: Level = Level {
    depth: 1,
    is_header: |key| envelope::SCOPE_KEYS.iter().any(|known| known.as_bytes() == key),
    is_list: |key| key == b"spans",
};

/// What a resource or a scope gives its spans.
#[derive(Clone, Copy, Default)]
pub(super) struct Header<'h> {
    pub name: &'h [u8],
    pub attributes: &'h [Member<'h>],
}

/// The text of a group up to its list, and what that text says.
#[derive(Clone, Copy, Default)]
struct Opening<'h> {
    text: &'h [u8],
    header: Header<'h>,
    list_key: Text<'h>,
}

/// The last opening of each level. An exporter that writes a span a line repeats them.
pub(super) struct Headers<'h> {
    arena: &'h Bump,
    last: [Opening<'h>; 2],
}

impl<'h> Headers<'h> {
    pub fn new(arena: &'h Bump) -> Self {
        Self { arena, last: Default::default() }
    }

    fn read(&mut self, cursor: &mut Cursor<'h>) -> Parsed<Header<'h>> {
        if cursor.peek() != b'{' {
            return cursor.skip().map(|()| Header::default());
        }
        let mut fields = Span::EMPTY;
        read_span(cursor, &mut fields, self.arena)?;
        Ok(Header { name: fields.name, attributes: fields.attributes })
    }

    /// Looks ahead, since key order is free. A fault on the way is left for the real pass to find.
    fn read_later(&mut self, mut group: Cursor<'h>, level: &Level) -> Header<'h> {
        let mut header = Header::default();
        let _fault = group.object(|cursor, key| {
            if (level.is_header)(key.raw()) { self.read(cursor).map(|found| header = found) } else { cursor.skip() }
        });
        header
    }
}

pub(super) struct Reader<'r, 'c, R> {
    pub headers: &'r mut Headers<'c>,
    pub record: &'r Bump,
    pub span: &'r mut Bump,
    pub receiver: &'r mut R,
}

impl<'c, R: Receiver> Reader<'_, 'c, R> {
    pub fn document(&mut self, cursor: &mut Cursor<'c>) -> Parsed<()> {
        let (is_object, place) = (cursor.peek() == b'{', cursor.offset());
        if !is_object || self.receiver.wants_whole_documents() {
            let document = cursor.value(self.record)?;
            self.receiver.document(document, self.record, place);
            return Ok(());
        }
        let (mut others, mut is_otlp) = (ArenaVec::new_in(self.record), false);
        cursor.object_from(usual_opening(cursor, br#"{"resourceSpans":"#), |cursor, key| {
            match key.raw() {
                key if envelope::is_request(key) => {
                    self.receiver.request();
                    list(cursor, |cursor| self.resource_group(cursor))?;
                }
                key if envelope::is_wrapper(key) && cursor.first_key().is_some_and(envelope::is_request) => {
                    self.document(cursor)?
                }
                key if envelope::is_log_request(key) => {
                    self.receiver.log_request();
                    list(cursor, |cursor| self.log_resource_group(cursor))?;
                }
                key if envelope::is_other_signal(key) => {
                    cursor.skip()?;
                    self.receiver.other_signal();
                }
                _ => return cursor.value(self.record).map(|value| others.push((key.bytes(self.record), value))),
            }
            is_otlp = true;
            Ok(())
        })?;
        match Value::Object(others.into_bump_slice()) {
            Value::Object([]) => {}
            members if is_otlp => self.receiver.beside_request(members, self.record, place),
            document => self.receiver.document(document, self.record, place),
        }
        Ok(())
    }

    fn resource_group(&mut self, cursor: &mut Cursor<'c>) -> Parsed<()> {
        self.group(cursor, &RESOURCE, |reader, cursor, resource| {
            reader.group(cursor, &SCOPE, |reader, cursor, scope| {
                reader.span.reset();
                let place = cursor.offset();
                let mut span = Span { resource: resource.attributes, scope: scope.name, ..Span::EMPTY };
                read_span(cursor, &mut span, reader.span)?;
                reader.receiver.span(&span, reader.span, place);
                Ok(())
            })
        })
    }

    /// Reads an object of a header and a list.
    #[inline(always)]
    pub(super) fn group(
        &mut self,
        cursor: &mut Cursor<'c>,
        level: &Level,
        mut item: impl FnMut(&mut Self, &mut Cursor<'c>, &Header<'c>) -> Parsed<()>,
    ) -> Parsed<()> {
        let start = cursor.clone();
        let last = &self.headers.last[level.depth];
        let is_repeated = !last.text.is_empty() && start.rest().starts_with(last.text);
        let mut header = is_repeated.then_some(last.header);
        let known = is_repeated.then(|| (last.list_key, start.offset() + last.text.len()));
        let mut is_opening_new = !is_repeated;
        let mut is_headerless = false;
        cursor.object_from(known, |cursor, name| match name.raw() {
            key if (level.is_header)(key) && is_headerless => {
                self.receiver
                    .refuse("a resource or scope comes too long after its spans: put it first".into(), cursor.offset());
                cursor.skip()
            }
            key if (level.is_header)(key) => self.headers.read(cursor).map(|found| header = Some(found)),
            key if (level.is_list)(key) => {
                if std::mem::take(&mut is_opening_new)
                    && let Some(header) = header.filter(|_| !is_headerless)
                {
                    let text = &start.rest()[..cursor.offset() - start.offset()];
                    self.headers.last[level.depth] = Opening { text, header, list_key: name };
                }
                let header = header.get_or_insert_with(|| self.headers.read_later(start.clone(), level));
                list(cursor, |cursor| item(self, cursor, header))
            }
            b"spans" => Err(Syntax::Misshapen),
            key => {
                is_headerless |= key == HEADERLESS.as_bytes();
                cursor.skip()
            }
        })
    }
}

/// For an object that starts with `opening`, which is `{"key":`: that key, and the offset of its value.
#[inline(always)]
fn usual_opening<const N: usize>(cursor: &Cursor, opening: &'static [u8; N]) -> Option<(Text<'static>, usize)> {
    (cursor.rest().first_chunk() == Some(opening)).then(|| (Text::plain(&opening[2..N - 2]), cursor.offset() + N))
}

/// Reads an array, or the null that stands for an empty one.
#[inline(always)]
fn list<'c>(cursor: &mut Cursor<'c>, item: impl FnMut(&mut Cursor<'c>) -> Parsed<()>) -> Parsed<()> {
    match cursor.peek() {
        b'n' => cursor.skip(),
        b'{' | b'"' | b'0'..=b'9' => Err(Syntax::Misshapen),
        _ => cursor.array(item),
    }
}

fn read_span<'a, 'c: 'a>(cursor: &mut Cursor<'c>, span: &mut Span<'a>, arena: &'a Bump) -> Parsed<()> {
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
    cursor.string_of_length(
        #[inline(always)]
        |digits: &[u8; 19]| {
            let word = |at: usize| u64::from_le_bytes(digits[at..at + 8].try_into().unwrap_or_default());
            // The first three digits, after five zeros.
            let high = word(0) << 40 | ZEROS >> 24;
            Some(
                eight_digits(high)? * 10_u64.pow(16) + eight_digits(word(3))? * 10_u64.pow(8) + eight_digits(word(11))?,
            )
        },
    )
}

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");

/// The number that eight digits spell, the first in the lowest byte. Each step joins neighbours in pairs.
#[inline(always)]
fn eight_digits(word: u64) -> Option<u64> {
    let digits = word ^ ZEROS;
    let has_other_byte = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080 != 0;
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (!has_other_byte).then_some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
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
pub(super) fn read_attribute<'a, 'c: 'a>(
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_time_is_what_the_standard_library_reads() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut digits: Vec<u8> = (0..19).map(|_| rng.u8(b'0'..=b'9')).collect();
            if rng.bool() {
                digits[rng.usize(1..19)] = rng.u8(..);
            }
            let expected = str::from_utf8(&digits).ok().and_then(|text| text.parse().ok());
            assert_eq!(usual_time(&mut Cursor::new(&[b"\"", &digits[..], b"\""].concat(), 0)), expected);
        }
    }
}
