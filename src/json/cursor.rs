//! A pull parser over a slice.
//!
//! It checks the grammar, which is what reveals a torn record. It does not look inside
//! strings, so a bad escape costs that value and not the batch around it.

mod build;

#[cfg(test)]
pub(super) use build::MOST_VALUES;
pub use build::{parse, parse_body};

use super::blocks::string_stop;
use super::masks::{self, SHORT_STRING};
use super::{Text, Value};
use fearless_simd::{Level, dispatch};
use std::fmt;

/// The deepest nesting that is read. One level of an OTLP key-value list takes four.
pub const MAX_DEPTH: usize = 1024;

/// Room for a key that is read byte by byte, with its quotes and its colon.
const SHORT_KEY: usize = 16;

/// Why JSON could not be read. The cursor stays at the place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
// A whole word: a byte beside a value in a `Result` would split each copy of that value.
#[repr(usize)]
pub enum Syntax {
    /// The text ends inside a value.
    Torn,
    /// The text breaks the grammar.
    Malformed,
    /// The text is JSON, but not of the shape that its reader needs.
    Misshapen,
    /// The nesting is past [`MAX_DEPTH`].
    TooDeep,
}

impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Torn => f.write_str("the record is cut off"),
            Self::Malformed => f.write_str("not valid JSON"),
            Self::Misshapen => f.write_str("a list is missing where one belongs"),
            Self::TooDeep => write!(f, "nested deeper than the limit of {MAX_DEPTH} levels"),
        }
    }
}

/// The result of a parsing step.
pub type Parsed<T> = Result<T, Syntax>;

/// Whether `text` is one number as JSON or Python spells it.
pub fn is_number(text: &[u8]) -> bool {
    Cursor::new(text, 0).number() == Ok(text)
}

#[inline(never)]
fn long_string_stop(text: &[u8]) -> (usize, bool) {
    dispatch!(Level::new(), simd => string_stop(simd, text))
}

/// `text` from its first byte that is not white space.
fn past_space(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ', b' ', b' ', b' ', rest @ ..] | [b' ' | b'\t' | b'\r' | b'\n', rest @ ..] => rest,
            _ => return text,
        };
    }
}

/// A position in JSON text. Copy it to look ahead.
#[derive(Clone)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    /// The end of `bytes` that is unread.
    rest: &'a [u8],
    depth: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at offset `at`.
    #[inline]
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, rest: &bytes[at..], depth: 0 }
    }

    /// The offset of the next unread byte.
    #[inline(always)]
    pub fn offset(&self) -> usize {
        self.bytes.len() - self.rest.len()
    }

    /// The unread bytes.
    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Moves to another offset at the same depth.
    #[inline(always)]
    pub fn seek(&mut self, offset: usize) {
        self.rest = &self.bytes[offset..];
    }

    /// Steps over bytes that were read some other way.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.rest = &self.rest[count..];
    }

    /// Reads with a copy, and then moves to where that stopped. A cursor that is lent to a function must lie
    /// in memory, so this keeps the original in registers, or the copy if `read` is inlined.
    #[inline(always)]
    pub fn on_copy<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = self.clone();
        let outcome = read(&mut copy);
        self.rest = copy.rest;
        outcome
    }

    /// What was read since the unread bytes were `earlier`.
    #[inline(always)]
    fn since(&self, earlier: &'a [u8]) -> &'a [u8] {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// Skips white space, and returns the next byte or 0 at the end.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        match *self.rest {
            [byte @ b'!'..=0xFF, ..] => byte,
            [b' ', byte @ b'!'..=0xFF, ..] => {
                self.rest = &self.rest[1..];
                byte
            }
            _ => {
                self.rest = past_space(self.rest);
                self.rest.first().copied().unwrap_or(0)
            }
        }
    }

    /// Consumes `literal` if the text goes on with exactly those bytes.
    #[inline(always)]
    pub fn eat<const N: usize>(&mut self, literal: &[u8; N]) -> bool {
        match self.rest.split_first_chunk() {
            Some((head, rest)) if head == literal => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    /// Consumes `byte` if it comes next, after any white space.
    #[inline(always)]
    fn eat_token(&mut self, byte: u8) -> bool {
        self.eat(&[byte]) || self.peek() == byte && self.eat(&[byte])
    }

    #[inline(always)]
    fn fault(&self) -> Syntax {
        if self.rest.is_empty() { Syntax::Torn } else { Syntax::Malformed }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat_token(byte) { Ok(()) } else { Err(self.fault()) }
    }

    #[inline(always)]
    fn sequence(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.expect(open)?;
        if self.depth >= MAX_DEPTH {
            return Err(Syntax::TooDeep);
        }
        self.depth += 1;
        if self.peek() != close {
            loop {
                item(self)?;
                if !self.eat_token(b',') {
                    break;
                }
            }
        }
        self.depth -= 1;
        self.expect(close)
    }

    /// Reads an array. `item` must consume one value.
    #[inline(always)]
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.sequence(b'[', b']', item)
    }

    /// Reads an object. `member` gets each key and must consume its value.
    #[inline(always)]
    pub fn object(&mut self, member: impl FnMut(&mut Self, Text<'a>) -> Parsed<()>) -> Parsed<()> {
        self.object_from(None, member)
    }

    /// Reads an object. If its opening is known to be as it was before, `known` gives the key that
    /// the opening ends with and the offset of that key's value, and reading starts there.
    #[inline(always)]
    pub fn object_from(
        &mut self,
        mut known: Option<(Text<'a>, usize)>,
        mut member: impl FnMut(&mut Self, Text<'a>) -> Parsed<()>,
    ) -> Parsed<()> {
        self.sequence(b'{', b'}', |cursor| {
            let key = match known.take() {
                Some((key, offset)) => {
                    cursor.seek(offset);
                    key
                }
                None => cursor.key()?,
            };
            member(cursor, key)
        })
    }

    /// Reads a key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Parsed<Text<'a>> {
        // Keys recur, so the processor guesses where this loop ends, and need not wait as it does for a vector.
        if let Some([b'"', head @ ..]) = self.rest.first_chunk::<SHORT_KEY>()
            && let Some(length) = head.iter().position(|byte| !matches!(byte, b'_'..=b'z'))
            && let [b'"', b':', ..] = head[length..]
        {
            self.advance(length + 3);
            return Ok(Text::plain(&head[..length]));
        }
        let key = self.string()?;
        self.expect(b':').map(|()| key)
    }

    /// The first key of the object ahead, without moving.
    pub fn first_key(&self) -> Option<&'a [u8]> {
        let mut ahead = self.clone();
        ahead.expect(b'{').and_then(|()| ahead.string()).ok().map(Text::raw)
    }

    /// Reads a string.
    #[inline(always)]
    pub fn string(&mut self) -> Parsed<Text<'a>> {
        self.expect(b'"')?;
        self.rest_of_string()
    }

    /// Reads a string whose opening quote is consumed.
    #[inline(always)]
    pub fn rest_of_string(&mut self) -> Parsed<Text<'a>> {
        let rest = self.rest;
        // Most strings are keys and ids: short, and without escapes.
        // The one more byte is for the quote after a trace id.
        if let Some(head @ [scanned @ .., _]) = rest.first_chunk::<{ SHORT_STRING + 1 }>() {
            let length = masks::string_stops(scanned).trailing_zeros() as usize;
            if head[length] == b'"' {
                self.rest = &rest[length + 1..];
                return Ok(Text::plain(&head[..length]));
            }
        }
        let (length, has_escapes) = long_string_stop(rest);
        self.rest = &rest[length..];
        match self.rest {
            [b'"', after @ ..] => {
                self.rest = after;
                Ok(Text::new(&rest[..length], has_escapes))
            }
            [] | [b'\n' | b'\r', ..] => Err(Syntax::Torn),
            _ => Err(Syntax::Malformed),
        }
    }

    /// Reads a string of exactly `N` bytes, if `read` accepts them. It must accept no quote, backslash
    /// or control character. A length that is guessed saves the wait for a scan.
    #[inline(always)]
    pub fn string_of_length<const N: usize, T>(&mut self, read: impl FnOnce(&'a [u8; N]) -> Option<T>) -> Option<T> {
        let (text, after) = self.rest().strip_prefix(b"\"")?.split_first_chunk()?;
        let rest = after.strip_prefix(b"\"")?;
        let found = read(text)?;
        self.rest = rest;
        Some(found)
    }

    /// Reads a whole number of one or three digits that a comma follows, as kinds and flags are.
    #[inline(always)]
    pub fn small_number(&mut self) -> Option<u16> {
        let digit = |byte: u8| u16::from(byte - b'0');
        let (number, length) = match *self.rest.first_chunk()? {
            [a @ b'0'..=b'9', b',', _, _] => (digit(a), 1),
            [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', b','] => (100 * digit(a) + 10 * digit(b) + digit(c), 3),
            _ => return None,
        };
        self.rest = &self.rest[length..];
        Some(number)
    }

    #[inline(always)]
    fn digits(&mut self) -> Parsed<()> {
        let count = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.rest = &self.rest[count..];
        if count == 0 { Err(self.fault()) } else { Ok(()) }
    }

    /// Reads a number, with the non-finite spellings that Python writes.
    #[inline(always)]
    fn number(&mut self) -> Parsed<&'a [u8]> {
        let start = self.rest;
        if matches!(self.rest.first(), Some(b'1'..=b'9'))
            && self.digits().is_ok()
            && matches!(self.rest.first(), Some(b',' | b'}'))
        {
            return Ok(self.since(start));
        }
        self.rest = start;
        self.on_copy(Self::any_number)
    }

    fn any_number(&mut self) -> Parsed<&'a [u8]> {
        let start = self.rest;
        let is_negative = self.eat(b"-");
        if !(self.eat(b"Infinity") || !is_negative && self.eat(b"NaN")) {
            if !self.eat(b"0") {
                self.digits()?;
            }
            if self.eat(b".") {
                self.digits()?;
            }
            if self.eat(b"e") || self.eat(b"E") {
                let _has_sign = self.eat(b"+") || self.eat(b"-");
                self.digits()?;
            }
        }
        Ok(self.since(start))
    }

    #[inline(always)]
    fn bare_word(&mut self) -> Parsed<Value<'a>> {
        match self.peek() {
            b'n' if self.eat(b"null") => Ok(Value::Null),
            b't' if self.eat(b"true") => Ok(Value::True),
            b'f' if self.eat(b"false") => Ok(Value::False),
            _ => self.number().map(Value::Number),
        }
    }

    /// Reads a value that is no container.
    #[inline(always)]
    pub fn scalar(&mut self) -> Parsed<Value<'a>> {
        if self.peek() == b'"' { self.string().map(Value::String) } else { self.bare_word() }
    }

    /// Steps over any value.
    pub fn skip(&mut self) -> Parsed<()> {
        match self.peek() {
            b'"' => self.string().map(drop),
            b'{' => self.object(|cursor, _| cursor.skip()),
            b'[' => self.array(Self::skip),
            _ => self.bare_word().map(drop),
        }
    }
}
