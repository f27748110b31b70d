//! Values from a cursor. Their containers lie in an arena, and their text stays in the input.

use super::{Cursor, Parsed, Syntax};
use crate::json::Value;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// In a body, an array of more values than this, at any depth, stays text.
pub const MOST_VALUES: usize = 1 << 18;

/// Parses text that holds exactly one value.
pub fn parse<'a>(bytes: &'a [u8], arena: &'a Bump) -> Parsed<Value<'a>> {
    let mut cursor = Cursor::new(bytes, 0);
    let value = cursor.value(arena)?;
    cursor.end().map(|()| value)
}

/// Parses a call's arguments or result, in memory that a long array does not multiply.
pub fn parse_body<'a>(bytes: &'a [u8], arena: &'a Bump) -> Parsed<Value<'a>> {
    let mut cursor = Cursor::new(bytes, 0);
    let value = cursor.body(arena)?;
    cursor.end().map(|()| value)
}

/// The values that were built so far, and how many one array may hold.
struct Tally {
    values: usize,
    most: usize,
}

impl<'a> Cursor<'a> {
    /// Reads any value. Containers are built in `arena`; strings and numbers are borrowed.
    #[inline(always)]
    pub fn value<'b>(&mut self, arena: &'b Bump) -> Parsed<Value<'b>>
    where
        'a: 'b,
    {
        match self.peek() {
            b'"' => self.string().map(Value::String),
            b'{' | b'[' => self.container(arena, &mut Tally { values: 0, most: usize::MAX }),
            _ => self.bare_word(),
        }
    }

    /// Reads a call's arguments or result, as [`parse_body`] does.
    #[inline]
    pub fn body<'b>(&mut self, arena: &'b Bump) -> Parsed<Value<'b>>
    where
        'a: 'b,
    {
        self.counted_value(arena, &mut Tally { values: 0, most: MOST_VALUES })
    }

    #[inline(always)]
    fn counted_value<'b>(&mut self, arena: &'b Bump, tally: &mut Tally) -> Parsed<Value<'b>>
    where
        'a: 'b,
    {
        if matches!(self.peek(), b'{' | b'[') { self.container(arena, tally) } else { self.scalar() }
    }

    fn container<'b>(&mut self, arena: &'b Bump, tally: &mut Tally) -> Parsed<Value<'b>>
    where
        'a: 'b,
    {
        if self.peek() == b'[' {
            return self.counted_array(arena, tally);
        }
        let mut members = ArenaVec::with_capacity_in(if self.depth == 0 { 8 } else { 4 }, arena);
        self.object(|cursor, key| {
            // Most members are strings, which this keeps in registers. Python puts a space before each.
            if cursor.eat(b"\"") || cursor.eat(b" \"") {
                members.push((key.bytes(arena), Value::String(cursor.rest_of_string()?)));
            } else {
                members.push((key.bytes(arena), cursor.counted_value(arena, tally)?));
            }
            Ok(())
        })?;
        tally.values += members.len();
        Ok(Value::Object(members.into_bump_slice()))
    }

    #[inline(always)]
    fn counted_array<'b>(&mut self, arena: &'b Bump, tally: &mut Tally) -> Parsed<Value<'b>>
    where
        'a: 'b,
    {
        let (start, values_before) = (self.rest, tally.values);
        let is_long = |tally: &Tally| tally.values - values_before > tally.most;
        let mut items = ArenaVec::new_in(arena);
        self.array(|cursor| {
            if is_long(tally) {
                return cursor.skip();
            }
            items.push(cursor.counted_value(arena, tally)?);
            tally.values += 1;
            Ok(())
        })?;
        if !is_long(tally) {
            return Ok(Value::Array(items.into_bump_slice()));
        }
        // The arrays around this one hold one value for it.
        tally.values = values_before;
        Ok(Value::LongArray(self.since(start)))
    }

    /// Checks that only white space is left.
    fn end(&mut self) -> Parsed<()> {
        self.peek();
        if self.rest.is_empty() { Ok(()) } else { Err(Syntax::Malformed) }
    }
}
