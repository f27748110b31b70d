//! Strings that stay escaped until they are used.

use super::blocks::{BLOCK, unescape_usual};
use bumpalo::Bump;
use fearless_simd::Level;
use std::borrow::Cow;

/// Stands for a broken escape. It is never valid UTF-8, so writers know that the text is inexact.
const BROKEN_ESCAPE: u8 = 0xFF;

/// A string. Its bytes are UTF-8, except that a lone surrogate keeps its three-byte form.
#[derive(Debug, Clone, Copy, Default)]
pub struct Text<'a> {
    raw: &'a [u8],
    spelling: Spelling,
}

/// A whole word, so that a value is stored and loaded in the same units. With a byte here, each
/// copy of a new value would wait for the store before it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(usize)]
enum Spelling {
    #[default]
    Plain,
    Escaped,
}

impl<'a> Text<'a> {
    /// The bytes between the quotes of a JSON string.
    pub const fn new(raw: &'a [u8], has_escapes: bool) -> Self {
        Self { raw, spelling: if has_escapes { Spelling::Escaped } else { Spelling::Plain } }
    }

    /// Text whose bytes stand for themselves.
    pub const fn plain(bytes: &'a [u8]) -> Self {
        Self::new(bytes, false)
    }

    /// The bytes as they were read, escapes included.
    pub fn raw(self) -> &'a [u8] {
        self.raw
    }

    /// Whether [`Text::raw`] has escapes.
    pub fn has_escapes(self) -> bool {
        self.spelling == Spelling::Escaped
    }

    /// The unescaped bytes, in `arena` if they differ from the input.
    #[inline]
    pub fn bytes(self, arena: &'a Bump) -> &'a [u8] {
        if self.spelling == Spelling::Plain { self.raw } else { self.unescaped(arena) }
    }

    #[inline(never)]
    fn unescaped(self, arena: &'a Bump) -> &'a [u8] {
        let out = arena.alloc_slice_fill_copy(self.raw.len() + BLOCK, 0);
        let length = unescape(Level::new(), self.raw, out);
        &out[..length]
    }

    /// The unescaped bytes, where no arena is at hand.
    #[inline]
    pub fn to_bytes(self) -> Cow<'a, [u8]> {
        if self.spelling == Spelling::Plain {
            return Cow::Borrowed(self.raw);
        }
        let mut out = vec![0; self.raw.len() + BLOCK];
        let length = unescape(Level::new(), self.raw, &mut out);
        out.truncate(length);
        Cow::Owned(out)
    }
}

impl PartialEq for Text<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        if self.spelling == Spelling::Escaped || other.spelling == Spelling::Escaped {
            self.to_bytes() == other.to_bytes()
        } else {
            self.raw == other.raw
        }
    }
}

/// Unescapes into `out`, which has a block to spare, and returns the length. No escape is shorter
/// than what it stands for.
pub(super) fn unescape(level: Level, raw: &[u8], out: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    while read < raw.len() {
        let usual = unescape_usual(level, &raw[read..], &mut out[written..]);
        read += usual.0;
        written += usual.1;
        // The block that has an unusual escape.
        let end = raw.len().min(read + BLOCK + 1);
        while read < end {
            let step = unescape_one(&raw[read..], &mut out[written..]);
            read += step.0;
            written += step.1;
        }
    }
    written
}

/// Unescapes one byte or one escape, and returns how much it read and wrote.
#[inline(always)]
pub(super) fn unescape_one(raw: &[u8], out: &mut [u8]) -> (usize, usize) {
    if raw[0] != b'\\' {
        out[0] = raw[0];
        return (1, 1);
    }
    out[0] = match raw.get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => byte,
        Some(b'n') => b'\n',
        Some(b't') => b'\t',
        Some(b'r') => b'\r',
        Some(b'b') => 8,
        Some(b'f') => 12,
        _ if let Some((point, length)) = code_point(raw) => return (length, encode(point, out)),
        _ => BROKEN_ESCAPE,
    };
    (2, 1)
}

/// The code point of a `\u` escape or a surrogate pair, and the bytes that it takes.
fn code_point(escape: &[u8]) -> Option<(u32, usize)> {
    let unit = |at: usize| {
        let digits = escape.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
    };
    match unit(0)? {
        high @ 0xD800..0xDC00 if let Some(low @ 0xDC00..0xE000) = unit(6) => {
            Some((0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 12))
        }
        point => Some((point, 6)),
    }
}

fn encode(point: u32, out: &mut [u8]) -> usize {
    if let Some(character) = char::from_u32(point) {
        return character.encode_utf8(out).len();
    }
    out[..3].copy_from_slice(&[0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8]);
    3
}

/// The lone surrogate that `bytes` starts with, as [`encode`] wrote it.
pub(super) fn leading_surrogate(bytes: &[u8]) -> Option<u16> {
    match *bytes {
        [0xED, middle @ 0xA0..=0xBF, last @ 0x80..=0xBF, ..] => {
            Some(0xD000 | u16::from(middle & 0x3F) << 6 | u16::from(last & 0x3F))
        }
        _ => None,
    }
}
