//! Lists of attributes. They are most of a dump, and most exporters spell them in one of two ways.

use crate::json::blocks::{BLOCK, Block, string_stop};
use crate::json::{Cursor, Member, Parsed, Text, Value};
use crate::span;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use fearless_simd::{Level, Simd, dispatch};

/// Room for a key, a short value and what lies around them. Within it no step needs a check of its bounds.
const WINDOW: usize = 3 * BLOCK;

/// The text before a key, and between a key and its value.
struct Spelling {
    before_key: &'static [u8],
    before_string: &'static [u8],
    before_integer: &'static [u8],
}

const COMPACT: Spelling = Spelling {
    before_key: br#"{"key":""#,
    before_string: br#"","value":{"stringValue":""#,
    before_integer: br#"","value":{"intValue":"#,
};
const PYTHONS: Spelling = Spelling {
    before_key: br#"{"key": ""#,
    before_string: br#"", "value": {"stringValue": ""#,
    before_integer: br#"", "value": {"intValue": "#,
};

/// Reads an array of `{key, value}` pairs.
#[inline(always)]
pub fn read_attributes<'a, 'c: 'a>(cursor: &mut Cursor<'c>, arena: &'a Bump) -> Parsed<&'a [Member<'a>]> {
    dispatch!(Level::new(), simd => cursor.on_copy(#[inline(always)] |cursor| read_list(simd, cursor, arena)))
}

#[inline(always)]
fn read_list<'a, 'c: 'a>(simd: impl Simd, cursor: &mut Cursor<'c>, arena: &'a Bump) -> Parsed<&'a [Member<'a>]> {
    let mut attributes = ArenaVec::with_capacity_in(24, arena);
    cursor.array(
        #[inline(always)]
        |cursor| {
            if read_usual(simd, &COMPACT, cursor, &mut attributes).is_none() {
                cursor.peek();
                if read_usual(simd, &PYTHONS, cursor, &mut attributes).is_none() {
                    cursor.on_copy(|cursor| read_any(cursor, &mut attributes, arena))?;
                }
            }
            Ok(())
        },
    )?;
    Ok(attributes.into_bump_slice())
}

/// Reads an attribute that has this spelling, and a string or a count for its value. Otherwise it reads nothing.
#[inline(always)]
fn read_usual<'a, 'c: 'a>(
    simd: impl Simd,
    spelling: &Spelling,
    cursor: &mut Cursor<'c>,
    attributes: &mut ArenaVec<Member<'a>>,
) -> Option<()> {
    let all = cursor.rest();
    let text = all.first_chunk::<WINDOW>()?.strip_prefix(spelling.before_key)?;
    // One scan serves the key and the value, since a second would have to wait for the first.
    let stops = u128::from(Block::at(simd, text, BLOCK).plain_stops()) << BLOCK
        | u128::from(Block::at(simd, text, 0).plain_stops());
    let (key, text) = text.split_at((stops as u64 | 1 << 63).trailing_zeros() as usize);
    let length;
    if let Some(text) = text.strip_prefix(spelling.before_string) {
        // The scan may have ended inside the value, so the lack of a stop says nothing.
        let first_stop = ((stops >> spelling.before_string.len() >> key.len()) as u64).trailing_zeros() as usize;
        let (string, after) = text.split_at(first_stop);
        if let Some(after) = after.strip_prefix(br#""}}"#).filter(|_| first_stop < BLOCK) {
            attributes.push((key, Value::text(string)));
            length = WINDOW - after.len();
        } else {
            let start = WINDOW - text.len();
            let (string_length, has_escapes) = string_stop(simd, &all[start..]);
            let after = all[start + string_length..].strip_prefix(br#""}}"#)?;
            attributes.push((key, Value::String(Text::new(&all[start..][..string_length], has_escapes))));
            length = all.len() - after.len();
        }
    } else {
        let text = text.strip_prefix(spelling.before_integer)?;
        let is_quoted = text[0] == b'"';
        let text = &text[usize::from(is_quoted)..];
        let (digits @ [b'1'..=b'9', ..], after) = text.split_at(Block::at(simd, text, 0).digits_length()) else {
            return None;
        };
        let after = if is_quoted { after.strip_prefix(br#""}}"#) } else { after.strip_prefix(b"}}") }?;
        attributes.push((key, Value::Number(digits)));
        length = WINDOW - after.len();
    }
    cursor.advance(length);
    Some(())
}

#[inline(never)]
fn read_any<'a, 'c: 'a>(cursor: &mut Cursor<'c>, attributes: &mut ArenaVec<Member<'a>>, arena: &'a Bump) -> Parsed<()> {
    attributes.push(span::attribute(cursor.value(arena)?, arena));
    Ok(())
}
