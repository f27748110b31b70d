//! Strings that stay escaped until they are used.

use super::masks;
use bumpalo::Bump;
use std::borrow::Cow;
use wide::u8x16;

/// Stands for a broken escape. It is never valid UTF-8, so writers know that the text is inexact.
const BROKEN_ESCAPE: u8 = 0xFF;
/// Bytes copied at a time, and so the room that unescaping needs past the end of its output.
const STRIDE: usize = 16;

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
        if self.spelling == Spelling::Plain {
            return self.raw;
        }
        let out = arena.alloc_slice_fill_copy(self.raw.len() + STRIDE, 0);
        let length = unescape(self.raw, out);
        &out[..length]
    }

    /// The unescaped bytes, where no arena is at hand.
    #[inline]
    pub fn to_bytes(self) -> Cow<'a, [u8]> {
        if self.spelling == Spelling::Plain {
            return Cow::Borrowed(self.raw);
        }
        let mut out = vec![0; self.raw.len() + STRIDE];
        let length = unescape(self.raw, &mut out);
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

/// Unescapes into `out` and returns the length. No escape is shorter than what it stands for.
fn unescape(raw: &[u8], out: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    while read < raw.len() {
        if let Some(lane) = raw[read..].first_chunk::<STRIDE>() {
            out[written..written + STRIDE].copy_from_slice(lane);
            let backslashes = masks::equal(u8x16::from_array(*lane), b'\\').to_bitmask();
            let plain = (backslashes | 1 << STRIDE).trailing_zeros() as usize;
            read += plain;
            written += plain;
            if plain == STRIDE {
                continue;
            }
        } else if raw[read] != b'\\' {
            out[written] = raw[read];
            read += 1;
            written += 1;
            continue;
        }
        out[written] = match raw.get(read + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => byte,
            Some(b'n') => b'\n',
            Some(b't') => b'\t',
            Some(b'r') => b'\r',
            Some(b'b') => 8,
            Some(b'f') => 12,
            _ => match code_point(&raw[read..]) {
                Some((point, length)) => {
                    read += length;
                    written += encode(point, &mut out[written..]);
                    continue;
                }
                None => BROKEN_ESCAPE,
            },
        };
        read += 2;
        written += 1;
    }
    written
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
