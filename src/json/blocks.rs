//! The loops over long text, 64 bytes at a time, with the widest vectors that the processor has.
//!
//! Each takes the [`Level`] to run at, so that tests can hold every width to a byte-by-byte reading.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

/// Bytes that one mask covers.
pub const BLOCK: usize = 64;

/// 64 bytes of text. Its tests give one bit for each byte.
#[derive(Clone, Copy)]
pub struct Block<S: Simd>(u8x64<S>);

impl<S: Simd> Block<S> {
    /// The block that starts at `at`, padded with spaces past the end.
    #[inline(always)]
    pub fn at(simd: S, bytes: &[u8], at: usize) -> Self {
        let rest = &bytes[at..];
        match rest.first_chunk::<BLOCK>() {
            Some(block) => Self(u8x64::from_slice(simd, block)),
            None => {
                let mut block = [b' '; BLOCK];
                block[..rest.len()].copy_from_slice(rest);
                Self(u8x64::from_slice(simd, &block))
            }
        }
    }

    #[inline(always)]
    pub fn equal(self, byte: u8) -> u64 {
        self.0.simd_eq(byte).to_bitmask()
    }

    /// The bytes from `first` to `last`.
    #[inline(always)]
    pub fn within(self, first: u8, last: u8) -> u64 {
        (self.0 - first).simd_le(last - first).to_bitmask()
    }

    #[inline(always)]
    fn quotes_and_controls(self) -> u64 {
        // Flipping one bit puts the quote right after the control characters.
        (self.0 ^ 2).simd_le(b'"' ^ 2).to_bitmask()
    }

    /// The bytes that end a string without escapes: quotes, backslashes and control characters.
    #[inline(always)]
    pub fn plain_stops(self) -> u64 {
        self.quotes_and_controls() | self.equal(b'\\')
    }

    /// The first quote or control character that is not escaped. The backslashes before it are added to `seen`.
    #[inline(always)]
    fn string_stop(self, carry: &mut u64, seen: &mut u64) -> Option<usize> {
        let backslashes = self.equal(b'\\');
        let stops = self.quotes_and_controls() & !escaped(backslashes, carry);
        if stops == 0 {
            *seen |= backslashes;
            return None;
        }
        *seen |= backslashes & (stops ^ (stops - 1));
        Some(stops.trailing_zeros() as usize)
    }

    /// How many digits it starts with.
    #[inline(always)]
    pub fn digits_length(self) -> usize {
        self.within(b'0', b'9').trailing_ones() as usize
    }
}

/// The bytes that follow an odd run of backslashes. `carry` passes a run on to the next block.
#[inline(always)]
pub fn escaped(backslashes: u64, carry: &mut u64) -> u64 {
    const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    let starts = backslashes & !*carry;
    // The subtraction borrows along each run, and so leaves its parity on the bit after it.
    let parity = ((starts << 1) | ODD_BITS).wrapping_sub(starts) ^ ODD_BITS;
    let escaped = parity ^ (backslashes | *carry);
    // The parity would tell this too, but then each block would have to wait for the one before.
    if backslashes != u64::MAX {
        *carry = u64::from(backslashes.leading_ones() & 1);
    }
    escaped
}

/// The line breaks in `bytes`.
pub fn count_lines(level: Level, bytes: &[u8]) -> u64 {
    dispatch!(level, simd => {
        let mut count = 0;
        let (blocks, rest) = bytes.as_chunks::<BLOCK>();
        for block in blocks {
            count += u64::from(Block::at(simd, block, 0).equal(b'\n').count_ones());
        }
        count + u64::from(Block::at(simd, rest, 0).equal(b'\n').count_ones())
    })
}

/// For text that follows an opening quote: the offset of the first quote or control character that
/// is not escaped, or else the length, and whether there is an escape before it.
#[inline(always)]
pub fn string_stop(simd: impl Simd, text: &[u8]) -> (usize, bool) {
    let mut carry = 0;
    let mut earlier_backslashes = 0;
    let (blocks, last) = text.as_chunks::<BLOCK>();
    for (index, block) in blocks.iter().enumerate() {
        if let Some(stop) = Block::at(simd, block, 0).string_stop(&mut carry, &mut earlier_backslashes) {
            return (index * BLOCK + stop, earlier_backslashes != 0);
        }
    }
    let stop = Block::at(simd, last, 0).string_stop(&mut carry, &mut earlier_backslashes);
    (stop.map_or(text.len(), |stop| blocks.len() * BLOCK + stop), earlier_backslashes != 0)
}

/// Unescapes the blocks at the start of `raw` that have no escape but `\"`, `\\` and `\n`, which is
/// nearly all of JSON in a string. Returns how much it read and wrote. `out` needs a block to spare.
#[inline]
pub(super) fn unescape_usual(level: Level, raw: &[u8], out: &mut [u8]) -> (usize, usize) {
    dispatch!(level, simd => {
        let (mut read, mut written, mut carry) = (0, 0, 0);
        while read < raw.len() {
            let block = Block::at(simd, raw, read);
            let backslashes = block.equal(b'\\');
            let mut next_carry = carry;
            let escaped = escaped(backslashes, &mut next_carry);
            let line_breaks = escaped & block.equal(b'n');
            if escaped & !(backslashes | block.equal(b'"') | line_breaks) != 0 {
                break;
            }
            let length = BLOCK.min(raw.len() - read);
            let kept = (escaped | !backslashes) & (u64::MAX >> (BLOCK - length));
            let bytes = mask8x64::from_bitmask(simd, line_breaks).select(u8x64::splat(simd, b'\n'), block.0);
            bytes.compress(mask8x64::from_bitmask(simd, kept)).store_slice(&mut out[written..written + BLOCK]);
            read += length;
            written += kept.count_ones() as usize;
            carry = next_carry;
        }
        // A backslash that ended the last block belongs to the escape that comes next.
        (read - carry as usize, written)
    })
}
