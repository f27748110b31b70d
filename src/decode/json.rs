//! OTLP/JSON and its near relatives, read in one pass without building the request.

mod attributes;
mod fields;

pub(super) use attributes::read_attributes;

use super::Receiver;
use crate::input::{HEADERLESS, envelope};
use crate::json::{Cursor, Member, Parsed, Syntax, Text, Value};
use crate::span::Span;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use fields::read_span;
use std::ops::Range;

/// The most spans that are handed on together.
const BATCH: usize = 32;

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

/// A request of one span, but for that span.
#[derive(Clone, Copy)]
struct Wrapping<'h> {
    before: &'h [u8],
    after: &'h [u8],
    resource: Header<'h>,
    scope: Header<'h>,
}

/// The spans of a request so far, and the offsets and headers of the last batch.
#[derive(Default)]
struct SpansSeen<'h> {
    count: usize,
    last: Range<usize>,
    resource: Header<'h>,
    scope: Header<'h>,
}

/// What requests repeat, and so need not be read again.
pub(super) struct Headers<'h> {
    arena: &'h Bump,
    /// The last opening of each level.
    last: [Opening<'h>; 2],
    /// That of the last document, if it has one. A simple span processor writes the same on every line.
    wrapping: Option<Wrapping<'h>>,
}

impl<'h> Headers<'h> {
    pub fn new(arena: &'h Bump) -> Self {
        Self { arena, last: Default::default(), wrapping: None }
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
    #[inline]
    pub fn document(&mut self, cursor: &mut Cursor<'c>) -> Parsed<()> {
        if let Some(wrapping) = &self.headers.wrapping
            && cursor.rest().starts_with(wrapping.before)
        {
            let mut ahead = cursor.clone();
            ahead.advance(wrapping.before.len());
            let place = ahead.offset();
            self.span.reset();
            let mut span = Span { resource: wrapping.resource.attributes, scope: wrapping.scope.name, ..Span::EMPTY };
            if read_span(&mut ahead, &mut span, self.span).is_ok() && ahead.rest().starts_with(wrapping.after) {
                cursor.seek(ahead.offset() + wrapping.after.len());
                self.receiver.request();
                self.receiver.span(&span, self.span, place);
                return Ok(());
            }
        }
        self.new_document(cursor)
    }

    #[inline(never)]
    fn new_document(&mut self, cursor: &mut Cursor<'c>) -> Parsed<()> {
        self.headers.wrapping = None;
        let (is_object, place) = (cursor.peek() == b'{', cursor.offset());
        if !is_object || self.receiver.wants_whole_documents() {
            let document = cursor.value(self.record)?;
            self.receiver.document(document, self.record, place);
            return Ok(());
        }
        let text = cursor.rest();
        let mut others = ArenaVec::new_in(self.record);
        let mut is_otlp = false;
        let mut member_count = 0;
        let mut spans = SpansSeen::default();
        cursor.object_from(usual_opening(cursor, br#"{"resourceSpans":"#), |cursor, key| {
            member_count += 1;
            match key.raw() {
                key if envelope::is_request(key) => {
                    self.receiver.request();
                    list(cursor, |cursor| self.resource_group(cursor, &mut spans))?;
                }
                key if envelope::is_wrapper(key) && cursor.first_key().is_some_and(envelope::is_request) => {
                    self.new_document(cursor)?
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
        if let (1, SpansSeen { count: 1, last, resource, scope }) = (member_count, spans) {
            let before = &text[..last.start - place];
            let after = &text[last.end - place..cursor.offset() - place];
            self.headers.wrapping = Some(Wrapping { before, after, resource, scope });
        }
        match Value::Object(others.into_bump_slice()) {
            Value::Object([]) => {}
            members if is_otlp => self.receiver.beside_request(members, self.record, place),
            document => self.receiver.document(document, self.record, place),
        }
        Ok(())
    }

    fn resource_group(&mut self, cursor: &mut Cursor<'c>, seen: &mut SpansSeen<'c>) -> Parsed<()> {
        self.group(cursor, &RESOURCE, |reader, cursor, resource| {
            reader.group(cursor, &SCOPE, |reader, cursor, scope| {
                let start = cursor.offset();
                let count = seen.count + reader.batch(cursor, resource, scope)?;
                *seen = SpansSeen { count, last: start..cursor.offset(), resource: *resource, scope: *scope };
                Ok(())
            })
        })
    }

    /// Reads one or more spans of a list, and returns how many.
    fn batch(&mut self, cursor: &mut Cursor<'c>, resource: &Header<'c>, scope: &Header<'c>) -> Parsed<usize> {
        self.span.reset();
        let mut spans = ArenaVec::with_capacity_in(BATCH, self.span);
        let mut whole = 0;
        let mut outcome = Ok(());
        while outcome.is_ok() && (whole == 0 || whole < BATCH && cursor.eat(b",")) {
            spans.push((Span { resource: resource.attributes, scope: scope.name, ..Span::EMPTY }, cursor.offset()));
            outcome = read_span(cursor, &mut spans[whole].0, self.span);
            whole += usize::from(outcome.is_ok());
        }
        self.receiver.spans(&spans[..whole], self.span);
        outcome.map(|()| whole)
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
