//! Rows, plans, manifests and acks: files of small JSON records, however they were saved.

use super::{Buffer, Chunk, Documents, Encoding, Framer, Inputs, Splitting, envelope};
use crate::error::{Damage, Harm, Result};
use crate::json::{Cursor, ObjectWriter, Parsed, Value, write_value};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

const MISPLACED_DUMP: &str =
    "this is a trace dump, among rows or where none belongs; dumps are read from files of their own";

/// One record.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub value: Value<'a>,
    /// Its text, as it was read.
    pub text: &'a [u8],
    /// Its offset in the chunk.
    pub offset: usize,
    pub arena: &'a Bump,
}

impl Record<'_> {
    fn is_one_line(&self) -> bool {
        memchr::memchr2(b'\n', b'\r', self.text).is_none()
    }

    /// Starts a copy of an object, on one line, with the members that `keeps` selects.
    #[inline]
    pub fn open_copy<'o>(&self, out: &'o mut Vec<u8>, keeps: impl Fn(&[u8]) -> bool) -> ObjectWriter<'o> {
        let (mut copy, members) = (ObjectWriter::open(out), self.value.members());
        // A key without escapes points into the text, so whole stretches can be copied as they are.
        let start = |index: usize| match members.get(index) {
            Some((key, _)) => self.text.element_offset(key.first()?)?.checked_sub(1),
            None => Some(self.text.len() - 1),
        };
        let (mut from, is_one_line) = (0, self.is_one_line());
        for to in (0..=members.len()).filter(|&index| members.get(index).is_none_or(|(key, _)| !keeps(key))) {
            match (start(from), start(to)) {
                (Some(start), Some(end)) if is_one_line => {
                    let stretch = self.text[start..end].trim_ascii_end();
                    copy.raw_members(stretch.strip_suffix(b",").unwrap_or(stretch));
                }
                _ => members[from..to].iter().for_each(|(key, value)| _ = copy.member(key, *value)),
            }
            from = to + 1;
        }
        copy
    }

    /// Writes the record as one line.
    pub fn write_line(&self, out: &mut Vec<u8>) {
        if self.is_one_line() {
            out.extend_from_slice(self.text);
        } else {
            let _approximate = write_value(out, self.value);
        }
        out.push(b'\n');
    }
}

/// Steps through the records of a chunk.
pub struct Records<'c> {
    chunk: &'c Chunk<'c>,
    documents: Documents<'c>,
    /// Whether a record was read.
    pub has_any: bool,
    is_refused: bool,
}

impl<'c> Records<'c> {
    /// The records of `chunk`.
    pub fn new(chunk: &'c Chunk<'c>) -> Self {
        Self { chunk, documents: Documents::new(chunk, false), has_any: false, is_refused: false }
    }

    /// Calls `read` on each record, up to the next damage or the end. A record that `read`
    /// refuses is the last damage.
    pub fn read_to_damage(
        &mut self,
        arena: &mut Bump,
        mut read: impl FnMut(Record) -> Result<(), String>,
    ) -> Option<Damage> {
        if self.is_refused {
            return None;
        }
        let (chunk, has_any) = (self.chunk, &mut self.has_any);
        let mut refusal = (chunk.encoding != Encoding::Json).then(|| (0, MISPLACED_DUMP.to_owned()));
        let damage = self.documents.read_to_damage(|cursor| {
            if refusal.is_some() {
                return cursor.skip();
            }
            arena.reset();
            cursor.peek();
            let (offset, value) = (cursor.offset(), read_record(cursor, arena)?);
            let record = Record { value, text: &chunk.bytes[offset..cursor.offset()], offset, arena };
            let outcome = if is_dump(value) { Err(MISPLACED_DUMP.into()) } else { read(record) };
            refusal = outcome.err().map(|cause| (offset, cause));
            *has_any = true;
            Ok(())
        });
        self.is_refused = refusal.is_some();
        refusal
            .map(|(offset, cause)| Damage { position: chunk.position(offset), cause, harm: Harm::Refused })
            .or(damage)
    }
}

/// Reads a record. Only in a call's bodies may a long array stay text.
#[inline]
fn read_record<'a, 'c: 'a>(cursor: &mut Cursor<'c>, arena: &'a Bump) -> Parsed<Value<'a>> {
    if cursor.peek() != b'{' {
        return cursor.value(arena);
    }
    let mut members = ArenaVec::with_capacity_in(16, arena);
    cursor.object(|cursor, key| {
        let key = key.bytes(arena);
        if cursor.eat(b"\"") {
            members.push((key, Value::String(cursor.rest_of_string()?)));
        } else {
            members.push((
                key,
                if matches!(key, b"args" | b"result") { cursor.body(arena) } else { cursor.value(arena) }?,
            ));
        }
        Ok(())
    })?;
    Ok(Value::Object(members.into_bump_slice()))
}

/// Whether a record is a request or a span. A row names its run, and these never do.
fn is_dump(record: Value) -> bool {
    let has = |key: &str| !record.get(key).is_null();
    let is_jaeger = || record.get("data").items().first().is_some_and(|trace| !trace.get("traceID").is_null());
    let has_key = |is_wanted: fn(&[u8]) -> bool| record.members().iter().any(|(key, _)| is_wanted(key));
    let is_span = || {
        has("traceId") || has("traceID") || has("staged") || has("attributes") && (has("context") || has("start_time"))
    };
    !has_key(|key| key == b"run_id")
        && (has_key(envelope::is_request) || has_key(envelope::is_other_signal) || is_span() || is_jaeger())
}

/// Calls `read` on every record of files that are of no use unless they are whole.
pub fn read_all_records(inputs: Inputs, mut read: impl FnMut(Record) -> Result<(), String>) -> Result<()> {
    let (mut framer, mut buffer, mut arena) =
        (Framer::new(inputs, Splitting::ArraysOnly), Buffer::default(), Bump::new());
    while let Some(frame) = framer.next(&mut buffer) {
        if let Some(damage) = Records::new(&frame?.over(&buffer)).read_to_damage(&mut arena, &mut read) {
            return Err(damage.into());
        }
    }
    Ok(())
}
