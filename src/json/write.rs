//! Compact JSON output. Whatever goes in, valid JSON comes out.

use super::escape::write_text;
use super::{Cursor, Text, Value, write_str};
use bumpalo::Bump;
use std::io::Write;

/// The output is valid JSON, but it does not say all that the value did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inexact {
    /// `NaN` or an infinity.
    NonFinite,
    /// Bytes that are not UTF-8, or a broken escape.
    BrokenText,
    /// A key that an object has twice, of which only the last value is written.
    RepeatedKey,
}

impl std::fmt::Display for Inexact {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::NonFinite => "a number is not finite",
            Self::BrokenText => "a string is not valid UTF-8",
            Self::RepeatedKey => "an object has a key twice",
        })
    }
}

/// Writes `items` between brackets, with commas. It goes on past an inexact item.
pub fn write_list<T>(
    out: &mut Vec<u8>,
    [open, close]: &[u8; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T) -> Result<(), Inexact>,
) -> Result<(), Inexact> {
    let mut outcome = Ok(());
    out.push(*open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        outcome = outcome.and(write(out, item));
    }
    out.push(*close);
    outcome
}

/// Writes the items of a [`Value::LongArray`], of which one at a time is in memory.
#[cold]
pub(super) fn write_long_array(
    out: &mut Vec<u8>,
    text: &[u8],
    write: impl Fn(&mut Vec<u8>, Value, &Bump) -> Result<(), Inexact>,
) -> Result<(), Inexact> {
    let mut arena = Bump::new();
    let mut outcome = Ok(());
    // Growth by doubling would copy, and leave the earlier copies in memory for a while.
    out.reserve(text.len() + text.len() / 16);
    let mut separator = b'[';
    let _valid = Cursor::new(text, 0).array(|cursor| {
        arena.reset();
        out.push(std::mem::replace(&mut separator, b','));
        outcome = outcome.and(write(out, cursor.body(&arena)?, &arena));
        Ok(())
    });
    out.push(b']');
    outcome
}

/// Writes a value, with its keys in their own order. A non-finite number becomes null.
pub fn write_value(out: &mut Vec<u8>, value: Value) -> Result<(), Inexact> {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::True => out.extend_from_slice(b"true"),
        Value::False => out.extend_from_slice(b"false"),
        Value::Number(spelling @ [.., b'0'..=b'9']) => out.extend_from_slice(spelling),
        Value::Number(_) => return write_value(out, Value::Null).and(Err(Inexact::NonFinite)),
        Value::String(text) => return write_text(out, text, false),
        Value::Array(items) => return write_list(out, b"[]", items, |out, item| write_value(out, *item)),
        Value::LongArray(text) => return write_long_array(out, text, |out, item, _| write_value(out, item)),
        Value::Object(members) => {
            return write_list(out, b"{}", members, |out, (key, value)| {
                let key_outcome = write_text(out, Text::plain(key), false);
                out.push(b':');
                key_outcome.and(write_value(out, *value))
            });
        }
    }
    Ok(())
}

/// A value as well as JSON can hold it.
pub fn to_vec(value: Value) -> Vec<u8> {
    let mut json = Vec::new();
    let _approximate = write_value(&mut json, value);
    json
}

/// Writes an object member by member, and leaves out those that have nothing to say.
pub struct ObjectWriter<'o> {
    out: &'o mut Vec<u8>,
    is_first: bool,
}

impl<'o> ObjectWriter<'o> {
    /// Starts an object.
    pub fn open(out: &'o mut Vec<u8>) -> Self {
        out.push(b'{');
        Self { out, is_first: true }
    }

    fn separate(&mut self) {
        if !std::mem::take(&mut self.is_first) {
            self.out.push(b',');
        }
    }

    /// Writes a key that needs no escapes. The caller writes its value.
    #[inline(always)]
    pub fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        self.separate();
        self.out.push(b'"');
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(b"\":");
        self.out
    }

    /// The same in one step, for a key that is spelt `,"key":`.
    #[inline(always)]
    pub fn quoted_key(&mut self, spelt: &'static str) -> &mut Vec<u8> {
        if std::mem::take(&mut self.is_first) {
            self.out.extend_from_slice(&spelt.as_bytes()[1..]);
        } else {
            self.out.extend_from_slice(spelt.as_bytes());
        }
        self.out
    }

    /// Writes a string member, unless it is empty.
    #[inline(always)]
    pub fn text(&mut self, key: &'static str, text: impl AsRef<[u8]>) -> &mut Self {
        if !text.as_ref().is_empty() {
            write_str(self.key(key), text.as_ref());
        }
        self
    }

    /// Writes a time as a decimal string, because jq rounds such numbers. Zero means unknown.
    #[inline(always)]
    pub fn time(&mut self, key: &'static str, nanoseconds: u64) -> &mut Self {
        if nanoseconds != 0 {
            let out = self.key(key);
            out.push(b'"');
            out.extend_from_slice(itoa::Buffer::new().format(nanoseconds).as_bytes());
            out.push(b'"');
        }
        self
    }

    /// Writes a member that displays as JSON, such as a number.
    pub fn literal(&mut self, key: &'static str, value: impl std::fmt::Display) -> &mut Self {
        let _infallible = write!(self.key(key), "{value}");
        self
    }

    /// Writes a member of one of our own types.
    pub fn serialized(&mut self, key: &'static str, value: impl serde::Serialize) -> &mut Self {
        let _infallible = serde_json::to_writer(self.key(key), &value);
        self
    }

    /// The same for a list, unless it is empty.
    pub fn list(&mut self, key: &'static str, items: &[impl serde::Serialize]) -> &mut Self {
        if items.is_empty() { self } else { self.serialized(key, items) }
    }

    /// Writes a member as well as JSON can hold it.
    #[inline]
    pub fn member(&mut self, key: &[u8], value: Value) -> &mut Self {
        self.separate();
        write_str(self.out, key);
        self.out.push(b':');
        let _approximate = write_value(self.out, value);
        self
    }

    /// Writes a member, unless it is null.
    pub fn value(&mut self, key: &str, value: Value) -> &mut Self {
        if value.is_null() { self } else { self.member(key.as_bytes(), value) }
    }

    /// Copies the members of a compact JSON object.
    #[inline]
    pub fn members_of(&mut self, object: &[u8]) -> &mut Self {
        if let [b'{', members @ .., b'}'] = object { self.raw_members(members) } else { self }
    }

    /// Copies members that are JSON already.
    #[inline]
    pub fn raw_members(&mut self, members: &[u8]) -> &mut Self {
        if !members.is_empty() {
            self.separate();
            self.out.extend_from_slice(members);
        }
        self
    }

    /// Ends the object.
    pub fn close(&mut self) {
        self.out.push(b'}');
    }

    /// Ends the object and its line.
    pub fn close_line(&mut self) {
        self.out.extend_from_slice(b"}\n");
    }
}
