//! Strings as JSON, with Python's escapes. Text that is escaped that way already is copied.

use super::blocks::{BLOCK, Block, escaped};
use super::masks;
use super::text::leading_surrogate;
use super::{Inexact, Text, parse};
use bumpalo::Bump;
use fearless_simd::{Level, dispatch};

/// Writes a string. Broken bytes become U+FFFD.
#[inline]
pub fn write_str(out: &mut Vec<u8>, text: &[u8]) {
    let _replaced = write_text(out, Text::plain(text), false);
}

/// The text that a reader finds where `text` was written.
#[inline]
pub fn as_written<'a>(text: &'a [u8], arena: &'a Bump) -> &'a [u8] {
    if text.is_ascii() {
        return text;
    }
    let mut written = Vec::new();
    write_str(&mut written, text);
    parse(arena.alloc_slice_copy(&written), arena).unwrap_or_default().label(arena)
}

/// Writes a string. With `ascii_only`, all from U+007F up is escaped too.
#[inline]
pub(super) fn write_text(out: &mut Vec<u8>, text: Text, ascii_only: bool) -> Result<(), Inexact> {
    if write_if_short_and_plain(out, text.raw()) { Ok(()) } else { write_any_text(Level::new(), out, text, ascii_only) }
}

/// Most strings are ids, names and keys. Two ends of a fixed size take no loop and no call of `memcpy`.
#[inline(never)]
fn write_if_short_and_plain(out: &mut Vec<u8>, text: &[u8]) -> bool {
    match text.len() {
        16..=32 => write_ends::<16, 34>(out, text),
        8..16 => write_ends::<8, 18>(out, text),
        4..8 => write_ends::<4, 10>(out, text),
        33..=64 => write_ends::<32, 66>(out, text),
        _ => false,
    }
}

/// Writes from `N` to twice `N` bytes, if they need no escape. `ROOM` is the most that this takes.
#[inline(always)]
fn write_ends<const N: usize, const ROOM: usize>(out: &mut Vec<u8>, text: &[u8]) -> bool {
    let is_plain = |lane| masks::within(lane, 0x20, 0x7E) & !(masks::equal(lane, b'"') | masks::equal(lane, b'\\'));
    let (Some(first), Some(last)) = (text.first_chunk::<N>(), text.last_chunk::<N>()) else {
        return false;
    };
    if !masks::all([*first, *last].as_flattened(), is_plain) {
        return false;
    }
    let start = out.len();
    out.extend_from_slice(&[b'"'; ROOM]);
    let inside = &mut out[start + 1..][..text.len()];
    inside[..N].copy_from_slice(first);
    inside[text.len() - N..].copy_from_slice(last);
    out.truncate(start + text.len() + 2);
    true
}

pub(super) fn write_any_text(level: Level, out: &mut Vec<u8>, text: Text, ascii_only: bool) -> Result<(), Inexact> {
    out.reserve(text.raw().len() + 2);
    out.push(b'"');
    let start = out.len();
    let outcome = write_inside(level, out, text, ascii_only).unwrap_or_else(|| {
        out.truncate(start);
        write_inside(level, out, Text::plain(&text.to_bytes()), ascii_only).unwrap_or(Ok(()))
    });
    out.push(b'"');
    outcome
}

/// Writes what goes between the quotes, or gives up at an escape that may need another spelling.
fn write_inside(level: Level, out: &mut Vec<u8>, text: Text, ascii_only: bool) -> Option<Result<(), Inexact>> {
    let raw = text.raw();
    let mut outcome = Ok(());
    // All before this is written.
    let mut done = 0;
    let mut carry = 0;
    for offset in (0..raw.len()).step_by(BLOCK) {
        let mut specials = dispatch!(level, simd => {
            let block = Block::at(simd, raw, offset);
            let backslashes = block.equal(b'\\');
            let delimiters = backslashes | block.equal(b'"');
            let unprintable = !block.within(0x20, 0x7E);
            if text.has_escapes() {
                let usual = delimiters | block.equal(b'n') | block.equal(b't') | block.equal(b'r');
                (escaped(backslashes, &mut carry) & !usual == 0).then_some(unprintable)
            } else {
                Some(unprintable | delimiters)
            }
        })?;
        while specials != 0 {
            let at = offset + specials.trailing_zeros() as usize;
            specials &= specials - 1;
            // A later byte of a character that is written.
            if at < done {
                continue;
            }
            out.extend_from_slice(&raw[done..at]);
            done = at + write_special(out, &raw[at..], ascii_only, &mut outcome);
        }
    }
    out.extend_from_slice(&raw[done..]);
    (carry == 0).then_some(outcome)
}

/// Writes the character that `text` starts with, and returns its length.
#[inline]
fn write_special(out: &mut Vec<u8>, text: &[u8], ascii_only: bool, outcome: &mut Result<(), Inexact>) -> usize {
    let bits = |byte: u8| u32::from(byte & 0x3F);
    let point = match *text {
        [byte @ ..0x80, ..] => Some(byte.into()),
        [lead @ 0xC2..=0xDF, last @ 0x80..=0xBF, ..] => Some(u32::from(lead & 0x1F) << 6 | bits(last)),
        [lead @ 0xE1..=0xEF, middle @ 0x80..=0xBF, last @ 0x80..=0xBF, ..] => {
            Some(u32::from(lead & 0x0F) << 12 | bits(middle) << 6 | bits(last))
        }
        _ => None,
    };
    match point.and_then(char::from_u32) {
        Some(character) => write_character(out, character, ascii_only),
        None => write_rare(out, text, ascii_only, outcome),
    }
}

#[cold]
fn write_rare(out: &mut Vec<u8>, text: &[u8], ascii_only: bool, outcome: &mut Result<(), Inexact>) -> usize {
    let Some(first) = text[..text.len().min(4)].utf8_chunks().next() else {
        return 0;
    };
    if let Some(character) = first.valid().chars().next() {
        write_character(out, character, ascii_only)
    } else if let Some(surrogate) = leading_surrogate(text) {
        write_unit(out, surrogate);
        3
    } else {
        *outcome = Err(Inexact::BrokenText);
        write_character(out, char::REPLACEMENT_CHARACTER, ascii_only);
        first.invalid().len()
    }
}

/// Returns the character's length in UTF-8.
#[inline(always)]
fn write_character(out: &mut Vec<u8>, character: char, ascii_only: bool) -> usize {
    match character {
        '"' | '\\' => out.extend_from_slice(&[b'\\', character as u8]),
        '\n' => out.extend_from_slice(b"\\n"),
        '\t' => out.extend_from_slice(b"\\t"),
        '\r' => out.extend_from_slice(b"\\r"),
        '\u{8}' => out.extend_from_slice(b"\\b"),
        '\u{c}' => out.extend_from_slice(b"\\f"),
        _ if ascii_only || character.is_control() => {
            character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| write_unit(out, unit));
        }
        _ => {
            let mut bytes = [0; 4];
            let end = out.len() + character.encode_utf8(&mut bytes).len();
            out.extend_from_slice(&bytes);
            out.truncate(end);
        }
    }
    character.len_utf8()
}

#[inline(always)]
fn write_unit(out: &mut Vec<u8>, unit: u16) {
    let digit = |shift: u16| b"0123456789abcdef"[usize::from(unit >> shift & 15)];
    out.extend_from_slice(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
}
