//! Finds places to cut JSON that has no line breaks to go by, by following quotes and brackets.
//!
//! A cut inside a document closes its open containers, and the next part reopens them with the
//! members seen so far. Each part is then a valid document with the same resource and scope.

use super::Splitting;
use super::envelope::{self, ExportList};
use crate::json::blocks::{BLOCK, Block, escaped};
use crate::json::{Cursor, Syntax};
use fearless_simd::{Level, Simd, dispatch};
use memchr::memmem;

/// An array of requests has its spans at this depth; nothing deeper is ever cut.
const TRACKED_DEPTH: usize = 8;
/// A resource or scope that has not shown up within this many bytes is taken to be absent.
const HEADER_PATIENCE: usize = 32 << 20;
/// The most that is repeated to reopen one object.
const LONGEST_HEAD: usize = 256 << 10;
/// The key that marks a reopened object whose resource or scope had not shown up before the cut.
pub const HEADERLESS: &str = "tracegate.headerless";

/// A place where JSON may be cut.
pub(super) struct Cut {
    /// The length of the first part.
    pub end: usize,
    /// Where the rest starts, past any comma.
    pub resume: usize,
    /// What makes the first part whole.
    pub closers: Vec<u8>,
    /// What makes the rest whole.
    pub openers: Vec<u8>,
}

/// The state of a scan that starts between documents, and resumes as the buffer grows.
#[derive(Default, Clone)]
pub(super) struct Scanner {
    offset: usize,
    escape_carry: u64,
    /// All ones while inside a string.
    in_string: u64,
    depth: usize,
    open_at: [usize; TRACKED_DEPTH],
    /// The end of the last whole document.
    document_end: usize,
}

impl Scanner {
    /// The end of the last whole document in `bytes`, or 0.
    pub fn last_document_end(&mut self, bytes: &[u8]) -> usize {
        self.find_cut(bytes, usize::MAX, Splitting::Forbidden);
        let mut to_the_end = self.clone();
        dispatch!(Level::new(), simd => to_the_end.scan_block(simd, bytes, usize::MAX, Splitting::Forbidden));
        to_the_end.document_end
    }

    /// The first cut that leaves at least `least` bytes before it.
    pub fn find_cut(&mut self, bytes: &[u8], least: usize, splitting: Splitting) -> Option<Cut> {
        dispatch!(Level::new(), simd => self.scan_blocks(simd, bytes, least, splitting))
    }

    #[inline(always)]
    fn scan_blocks(&mut self, simd: impl Simd, bytes: &[u8], least: usize, splitting: Splitting) -> Option<Cut> {
        // The margin lets a cut see the comma that follows it.
        while self.offset + 2 * BLOCK <= bytes.len() || least == usize::MAX && self.offset + BLOCK <= bytes.len() {
            if let Some(cut) = self.scan_block(simd, bytes, least, splitting) {
                return Some(cut);
            }
            self.offset += BLOCK;
        }
        None
    }

    #[inline(always)]
    fn scan_block(&mut self, simd: impl Simd, bytes: &[u8], least: usize, splitting: Splitting) -> Option<Cut> {
        let block = Block::at(simd, bytes, self.offset);
        let backslashes = block.equal(b'\\');
        let escaped = escaped(backslashes, &mut self.escape_carry);
        let quotes = block.equal(b'"') & !escaped;
        if quotes == 0 && self.in_string != 0 {
            return None;
        }
        let strings =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |parity, shift| parity ^ parity << shift) ^ self.in_string;
        self.in_string = (strings.cast_signed() >> 63).cast_unsigned();
        let opening = (block.equal(b'{') | block.equal(b'[')) & !strings;
        let closing = (block.equal(b'}') | block.equal(b']')) & !strings;
        let mut brackets = opening | closing;
        while brackets != 0 {
            let bit = brackets.trailing_zeros();
            let at = self.offset + bit as usize;
            brackets &= brackets - 1;
            let is_opening = (opening >> bit & 1) as usize;
            let outer_depth = (self.depth + is_opening).saturating_sub(1);
            self.depth = outer_depth + is_opening;
            if outer_depth >= TRACKED_DEPTH {
                continue;
            }
            if is_opening == 1 {
                self.open_at[outer_depth] = at;
                continue;
            }
            if self.depth == 0 {
                self.document_end = at + 1;
            }
            if at >= least
                && let Some(cut) = self.cut_after(bytes, at + 1, splitting)
            {
                return Some(cut);
            }
        }
        None
    }

    #[inline(never)]
    fn cut_after(&self, bytes: &[u8], end: usize, splitting: Splitting) -> Option<Cut> {
        let mut cut = Cut { end, resume: end, closers: Vec::new(), openers: Vec::new() };
        let open = &self.open_at[..self.depth];
        let Some(&innermost) = open.last() else {
            return Some(cut);
        };
        let after = bytes[end..].trim_ascii_start().strip_prefix(b",")?;
        if splitting == Splitting::Forbidden || bytes[innermost] != b'[' {
            return None;
        }
        cut.resume = bytes.len() - after.len();
        let mut is_otlp = false;
        for (level, &at) in open.iter().enumerate() {
            cut.openers.push(bytes[at]);
            cut.closers.insert(0, if bytes[at] == b'{' { b'}' } else { b']' });
            if bytes[at] == b'[' {
                continue;
            }
            let head = Some(&bytes[at + 1..open[level + 1]]).filter(|head| head.len() <= LONGEST_HEAD)?;
            let has = |key: &str| memmem::find(head, format!("\"{key}\"").as_bytes()).is_some();
            let has_header = match key_before(head) {
                _ if splitting == Splitting::ArraysOnly => return None,
                key if envelope::is_request(key) || envelope::is_log_request(key) => {
                    is_otlp = true;
                    true
                }
                key if envelope::is_wrapper(key) && level == 0 && bytes[open[1]] == b'{' => true,
                key if (envelope::is_scope_list(key) || envelope::is_log_scope_list(key)) && is_otlp => has("resource"),
                key if (key == b"spans" || envelope::is_log_list(key)) && is_otlp => {
                    envelope::SCOPE_KEYS.into_iter().any(has)
                }
                key if level + 2 == self.depth && open[..level].iter().all(|&at| bytes[at] == b'[') => {
                    let item = &bytes[*self.open_at.get(self.depth)?..end];
                    envelope::list_in_export(key, head, item)? == ExportList::Independent
                }
                _ => return None,
            };
            if !is_otlp && opens_like_row(&bytes[at..open[level + 1]]) {
                return None;
            }
            if !has_header && !has(HEADERLESS) {
                if end < HEADER_PATIENCE {
                    return None;
                }
                cut.openers.extend(format!("\"{HEADERLESS}\":true,").bytes());
            }
            // Line breaks are dropped so that later lines keep their numbers.
            cut.openers.extend(head.iter().filter(|&&byte| byte != b'\n'));
        }
        Some(cut)
    }
}

/// Whether the start of an object is that of a row, which must stay one record whatever its result holds.
fn opens_like_row(opening: &[u8]) -> bool {
    let is_in_result = key_before(opening) == b"result";
    let mut is_row = false;
    let _ends_early = Cursor::new(opening, 0).object(|cursor, key| {
        is_row = key.raw() == b"run_id" || is_in_result && matches!(key.raw(), b"name" | b"tool");
        if is_row { Err(Syntax::Misshapen) } else { cursor.skip() }
    });
    is_row
}

/// The key of the member whose value starts right after `head`.
fn key_before(head: &[u8]) -> &[u8] {
    let quoted = head.trim_ascii_end().strip_suffix(b":").unwrap_or_default().trim_ascii_end();
    quoted.rsplit(|&byte| byte == b'"').nth(1).unwrap_or_default()
}
