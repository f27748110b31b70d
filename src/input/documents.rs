//! The JSON documents in a chunk, and the way past a bad one.

use super::Chunk;
use super::framer::starts_document;
use crate::error::{Damage, Harm, Position};
use crate::json::{Cursor, Parsed, Syntax};
use memchr::{memchr_iter, memmem};

const BOM: &[u8] = b"\xEF\xBB\xBF";

impl Chunk<'_> {
    /// The position of the byte at `offset` of a JSON chunk.
    pub fn position(&self, offset: usize) -> Position {
        let line = self.start.line + memchr_iter(b'\n', &self.bytes[..offset]).count() as u64;
        Position { file: self.start.file.clone(), line }
    }
}

/// Steps through the documents of a chunk.
pub struct Documents<'c> {
    bytes: &'c [u8],
    at: usize,
    keeps_arrays: bool,
    /// The chunk from the last damage on, so that counting lines stays linear.
    uncounted: Chunk<'c>,
}

impl<'c> Documents<'c> {
    /// The items of a top-level array count as documents, unless `keeps_arrays` is set.
    pub fn new(chunk: &Chunk<'c>, keeps_arrays: bool) -> Self {
        Self { bytes: chunk.bytes, at: 0, keeps_arrays, uncounted: Chunk { start: chunk.start.clone(), ..*chunk } }
    }

    /// Calls `read` with a cursor at each document, up to the next bad record or the end.
    pub fn read_to_damage(&mut self, mut read: impl FnMut(&mut Cursor<'c>) -> Parsed<()>) -> Option<Damage> {
        loop {
            let start = skip_padding(self.bytes, self.at)?;
            let mut cursor = Cursor::new(self.bytes, start);
            let outcome = match self.bytes[start] {
                b'[' if !self.keeps_arrays => items(&mut cursor, &mut read),
                b'{' | b'[' => read(&mut cursor),
                _ => Err(Syntax::Malformed),
            };
            self.at = cursor.offset();
            if let Err(syntax) = outcome {
                return Some(self.step_over(start, syntax));
            }
        }
    }

    fn step_over(&mut self, start: usize, mut syntax: Syntax) -> Damage {
        let mut fault = std::mem::replace(&mut self.at, resume_after(self.bytes, start));
        // The parser only notices a torn record in the one that follows it.
        if fault >= self.at {
            (fault, syntax) = (self.bytes[..self.at].trim_ascii_end().len().max(start), Syntax::Torn);
        }
        let position = self.uncounted.position(fault - (self.bytes.len() - self.uncounted.bytes.len()));
        self.uncounted = Chunk { bytes: &self.bytes[fault..], start: position.clone(), ..self.uncounted };
        let opens_like_json = matches!(self.bytes[start + 1..].trim_ascii_start(), [] | [b'"' | b'{' | b'[', ..]);
        let harm = match syntax {
            Syntax::TooDeep => Harm::Refused,
            _ if matches!(self.bytes[start], b'{' | b'[') && opens_like_json => Harm::Torn,
            _ => Harm::Foreign,
        };
        Damage { position, cause: syntax.to_string(), harm }
    }
}

fn items<'c>(cursor: &mut Cursor<'c>, read: &mut impl FnMut(&mut Cursor<'c>) -> Parsed<()>) -> Parsed<()> {
    cursor.array(|cursor| if cursor.peek() == b'[' { items(cursor, read) } else { read(cursor) })
}

/// The next byte that is not white space, a BOM left by `cat`, or the NULs that rotation leaves.
fn skip_padding(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match bytes.get(at)? {
            b' ' | b'\t' | b'\r' | b'\n' | 0 | 0x1E => at += 1,
            _ if bytes[at..].starts_with(BOM) => at += BOM.len(),
            _ => return Some(at),
        }
    }
}

/// Where to read on after a bad record that starts at `start`.
fn resume_after(bytes: &[u8], start: usize) -> usize {
    let mut line_starts = memchr_iter(b'\n', &bytes[start..]).map(|at| start + at + 1).peekable();
    // A line can be torn after a comma too. Only an indented record has later lines of its own.
    let first_line = line_starts.peek().map_or(&[][..], |&end| bytes[start..end].trim_ascii());
    let is_indented = matches!(first_line, b"{" | b"[");
    let is_next =
        |&at: &usize| if is_indented { starts_document(bytes, at) } else { matches!(bytes.get(at), Some(b'{' | b'[')) };
    let next_line = line_starts.find(is_next).unwrap_or(bytes.len());
    // A writer that restarts appends its next request to the torn line.
    let same_line = memmem::find(&bytes[start + 1..next_line], b"{\"resourceSpans\"");
    same_line.map_or(next_line, |at| start + 1 + at)
}
