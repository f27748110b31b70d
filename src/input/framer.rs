//! Byte streams to chunks that end between records.
//!
//! A whole record is handed on before the next read, which keeps a pipeline live. This stage is
//! serial, so it looks at as few bytes as it can.

use super::open::{Inputs, Source};
use super::scanner::{Cut, Scanner};
use super::{Buffer, Messages, Splitting, envelope};
use crate::error::{Damage, Harm, Position};
use crate::json::Cursor;
use crate::json::blocks::count_lines;
use fearless_simd::Level;
use memchr::memrchr_iter;
use std::io::{self, Read};
use std::sync::Arc;

/// Read at a time: small enough to be parsed from the cache that it was read into.
const READ_BYTES: usize = 512 << 10;
/// Read at a time near the end of a long line, so that little of the next line is read, and then copied twice.
const SMALL_READ_BYTES: usize = 32 << 10;
/// A document is read in parts once it is larger than this.
const WHOLE_DOCUMENT_BYTES: usize = 2 << 20;

/// What a stream holds, after decompression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    /// JSON documents, one a line or not.
    Json,
    /// Protobuf requests with nothing between them.
    Protobuf,
    /// Protobuf requests, each after its length in four bytes.
    PrefixedProtobuf,
}

impl Encoding {
    pub(super) fn of(head: &[u8]) -> Self {
        // A request starts with the byte of a line break, so only its other tags tell it from text.
        let has_tags = head.iter().any(|byte| matches!(byte, 1..=8 | 0x10..=0x1A));
        match head {
            [b'\n', ..] if has_tags => Self::Protobuf,
            [0..=0x3F, _, _, _, b'\n', ..] | [0, 0, 0, 0, 0..=0x3F, _, _, _, b'\n', ..] if has_tags => {
                Self::PrefixedProtobuf
            }
            _ => Self::Json,
        }
    }
}

/// Whole records, but for a torn one at the end of a file.
pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    /// Where the chunk starts.
    pub start: Position,
    /// How many of the first bytes only reopen a document that was cut.
    pub reopened: usize,
    /// Whether the last document goes on in the next chunk.
    pub is_cut: bool,
    /// The block that starts with `bytes`, for whoever needs them after the chunk.
    pub block: Option<&'a Arc<Vec<u8>>>,
}

impl<'a> Chunk<'a> {
    /// Records that are all at hand, and come from no file.
    pub fn whole(bytes: &'a [u8], encoding: Encoding) -> Self {
        Self { bytes, encoding, start: Position { file: "".into(), line: 1 }, reopened: 0, is_cut: false, block: None }
    }
}

/// A chunk whose bytes are in the buffer that was lent to [`Framer::next`].
pub struct Frame {
    length: usize,
    encoding: Encoding,
    start: Position,
    reopened: usize,
    is_cut: bool,
}

impl Frame {
    pub fn over<'b>(&self, buffer: &'b Buffer) -> Chunk<'b> {
        Chunk {
            bytes: &buffer.current()[..self.length],
            block: Some(buffer.current()),
            encoding: self.encoding,
            start: self.start.clone(),
            reopened: self.reopened,
            is_cut: self.is_cut,
        }
    }
}

/// Cuts a sequence of inputs into chunks.
pub struct Framer {
    inputs: Inputs,
    splitting: Splitting,
    source: Option<Source>,
    /// The position of the first byte of `rest`.
    position: Position,
    /// Bytes that are read and not yet handed on.
    rest: Vec<u8>,
    scanner: Scanner,
    /// How much of `rest` is known to hold no line that starts a document.
    searched: usize,
    /// The line breaks in that much of it.
    line_breaks: u64,
    /// How many bytes of `rest` reopen a document, if it is the later part of one.
    reopened: usize,
    /// An input that was opened to see whether it goes on with a torn record, and does not.
    upcoming: Option<(Position, io::Result<Source>)>,
    failure: Option<Damage>,
    /// If lines are long, a length that the next is likely to pass.
    long_line: Option<usize>,
}

impl Framer {
    pub fn new(inputs: Inputs, splitting: Splitting) -> Self {
        Self {
            inputs,
            splitting,
            source: None,
            position: Position { file: "".into(), line: 1 },
            rest: Vec::new(),
            scanner: Scanner::default(),
            searched: 0,
            line_breaks: 0,
            reopened: 0,
            upcoming: None,
            failure: None,
            long_line: None,
        }
    }

    /// Reads the next chunk into `buffer`.
    pub fn next(&mut self, buffer: &mut Buffer) -> Option<Result<Frame, Damage>> {
        let buffer = buffer.writable();
        if let Some(failure) = self.failure.take() {
            return Some(Err(failure));
        }
        let mut filled = put(buffer, 0, &self.rest);
        self.rest.clear();
        loop {
            let Some(encoding) = self.source.as_ref().map(|source| source.encoding) else {
                let (position, source) = self.upcoming.take().or_else(|| self.open_next())?;
                self.position = position;
                match source {
                    Ok(source) => self.source = Some(source),
                    Err(error) => return Some(Err(self.damage(format!("cannot open: {error}"), Harm::Refused))),
                }
                continue;
            };
            if let Some(cut) = self.find_cut(&buffer[..filled], encoding) {
                return Some(Ok(self.hand_on(buffer, filled, cut, encoding)));
            }
            match self.read(buffer, filled) {
                Ok(0) if encoding == Encoding::Json && self.goes_on_in_next_file(&buffer[..filled]) => continue,
                Ok(0) => {}
                Ok(count) => {
                    filled += count;
                    continue;
                }
                Err(failure) if failure.harm == Harm::Refused => (filled, self.failure) = (0, Some(failure)),
                Err(failure) => self.failure = Some(failure),
            }
            self.source = None;
            return Some(Ok(self.hand_on(buffer, filled, between_records(filled), encoding)));
        }
    }

    fn open_next(&mut self) -> Option<(Position, io::Result<Source>)> {
        self.inputs.open_next().map(|(file, source)| (Position { file, line: 1 }, source))
    }

    fn damage(&self, cause: String, harm: Harm) -> Damage {
        Damage { position: self.position.clone(), cause, harm }
    }

    fn read(&mut self, buffer: &mut Vec<u8>, filled: usize) -> Result<usize, Damage> {
        let limit = self.inputs.record_limit;
        let to_line_end = self.long_line.map_or(READ_BYTES, |length| length.saturating_sub(filled));
        let wanted = filled + to_line_end.clamp(SMALL_READ_BYTES, READ_BYTES);
        if filled > limit {
            return Err(self.damage(format!("a record is larger than the limit of {} MiB", limit >> 20), Harm::Refused));
        }
        if buffer.len() < wanted {
            // Each move touches fresh memory. Growth by a quarter, not by half, leaves room under a tight `ulimit -v`.
            let room = (wanted + wanted / 4).max(2 * WHOLE_DOCUMENT_BYTES);
            if buffer.capacity() < wanted && buffer.try_reserve_exact(room - buffer.len()).is_err() {
                return Err(self.damage("a record is larger than the memory at hand".into(), Harm::Refused));
            }
            buffer.resize(wanted, 0);
        }
        let count = self.source.as_mut().map_or(Ok(0), |source| source.stream.read(&mut buffer[filled..wanted]));
        count.map_err(|error| self.damage(format!("cannot read on: {error}"), Harm::Torn))
    }

    fn find_cut(&mut self, bytes: &[u8], encoding: Encoding) -> Option<Cut> {
        if encoding != Encoding::Json {
            return Some(Messages::whole_length(bytes, encoding)).filter(|&end| end > 0).map(between_records);
        }
        let searched = std::mem::replace(&mut self.searched, bytes.len());
        let new_breaks = count_lines(Level::new(), &bytes[searched..]);
        self.line_breaks += new_breaks;
        if (new_breaks > 0 || bytes[..searched].ends_with(b"\n"))
            && let Some(end) = last_document_start(bytes, searched)
        {
            // Taking a whole last line too saves a chunk for each write of a pipe.
            let more = if bytes.ends_with(b"\n") { Scanner::default().last_document_end(&bytes[end..]) } else { 0 };
            return Some(between_records(end + more));
        }
        if self.reopened > 0 || bytes.len() > WHOLE_DOCUMENT_BYTES {
            let least = bytes.len().saturating_sub(READ_BYTES / 8).max(READ_BYTES / 2);
            if let Some(cut) = self.scanner.find_cut(bytes, least, self.splitting) {
                return Some(cut);
            }
        }
        // A live writer pauses after a line break, and the line before it must not wait.
        let end = if bytes.ends_with(b"\n") { self.scanner.last_document_end(bytes) } else { 0 };
        (end > 0).then(|| between_records(end))
    }

    fn hand_on(&mut self, buffer: &mut Vec<u8>, filled: usize, cut: Cut, encoding: Encoding) -> Frame {
        let start = self.position.clone();
        let lines = match encoding {
            Encoding::Json => self.line_breaks - count_lines(Level::new(), &buffer[cut.resume..filled]),
            _ => Messages::new(&buffer[..cut.end], encoding).count() as u64,
        };
        self.position.line += lines;
        let line = cut.end / lines.max(1) as usize;
        self.long_line = (cut.closers.is_empty() && line > READ_BYTES / 4).then_some(line - line / 8);
        let reopened = std::mem::replace(&mut self.reopened, cut.openers.len());
        self.rest.extend_from_slice(&cut.openers);
        self.rest.extend_from_slice(&buffer[cut.resume..filled]);
        self.scanner = Scanner::default();
        self.searched = 0;
        self.line_breaks = 0;
        Frame { length: put(buffer, cut.end, &cut.closers), encoding, start, reopened, is_cut: !cut.closers.is_empty() }
    }

    /// Rotation can cut a line in two. Switches to the next input if it starts with the other half.
    fn goes_on_in_next_file(&mut self, tail: &[u8]) -> bool {
        if tail[self.scanner.last_document_end(tail)..].trim_ascii().is_empty() {
            return false;
        }
        match self.open_next() {
            Some((position, Ok(source))) if source.encoding == Encoding::Json && !starts_afresh(&source.head, tail) => {
                (self.position, self.source) = (position, Some(source));
                true
            }
            other => {
                self.upcoming = other;
                false
            }
        }
    }
}

fn between_records(end: usize) -> Cut {
    Cut { end, resume: end, closers: Vec::new(), openers: Vec::new() }
}

/// Writes `bytes` at offset `at`, and returns where they end.
fn put(buffer: &mut Vec<u8>, at: usize, bytes: &[u8]) -> usize {
    let end = at + bytes.len();
    buffer.resize(buffer.len().max(end), 0);
    buffer[at..end].copy_from_slice(bytes);
    end
}

/// Whether a document starts at `at`, the start of a line. Inside a valid document, a bracket
/// that opens always follows a comma, a colon or another such bracket.
pub(super) fn starts_document(bytes: &[u8], at: usize) -> bool {
    matches!(bytes.get(at), Some(b'{' | b'[')) && !matches!(bytes[..at].trim_ascii_end(), [.., b',' | b':' | b'['])
}

fn last_document_start(bytes: &[u8], searched: usize) -> Option<usize> {
    let from = searched.saturating_sub(1);
    memrchr_iter(b'\n', &bytes[from..])
        .map(|at| from + at + 1)
        .find(|&at| starts_document(bytes, at) && !bytes[..at].trim_ascii().is_empty())
}

/// Whether a file starts with a record of its own, like the torn one or of a known envelope.
fn starts_afresh(head: &[u8], torn: &[u8]) -> bool {
    let is_fresh = |key| {
        Some(key) == Cursor::new(torn, 0).first_key() || envelope::is_request(key) || envelope::is_other_signal(key)
    };
    Cursor::new(head, 0).first_key().is_some_and(is_fresh)
}
