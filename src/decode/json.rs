//! OTLP/JSON and its near relatives, read in one pass without building the request.

mod fields;

pub(super) use fields::read_attribute;

use super::Receiver;
use crate::input::{HEADERLESS, envelope};
use crate::json::{Cursor, Member, Parsed, Syntax, Text, Value};
use crate::span::Span;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use fields::read_span;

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
