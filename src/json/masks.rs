//! Bit masks over bytes of JSON, for all that scans it.

use wide::u8x16;

/// Bytes that one mask covers.
pub const BLOCK: usize = 64;

/// The block that starts at `at`, padded with spaces past the end.
#[inline(always)]
pub fn block_at(bytes: &[u8], at: usize) -> [u8x16; 4] {
    let rest = &bytes[at..];
    match rest.first_chunk::<BLOCK>() {
        Some(block) => bytemuck::cast(*block),
        None => padded(rest),
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8x16; 4] {
    let mut block = [b' '; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    bytemuck::cast(block)
}

/// One bit for each byte of the block that `test` selects.
#[inline(always)]
pub fn mask(block: &[u8x16; 4], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let lane = |index: usize| u64::from(test(block[index]).to_bitmask()) << (16 * index);
    lane(0) | lane(1) | lane(2) | lane(3)
}

/// Selects the bytes equal to `byte`.
#[inline(always)]
pub fn equal(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

/// The bytes that are looked at first for the end of a string.
pub const SHORT_STRING: usize = 32;

/// One bit for each quote, backslash and control character: the bytes that end a plain string.
#[inline(always)]
pub fn string_stops(text: &[u8; SHORT_STRING]) -> u32 {
    let stops = |lane| (equal(lane, b'"') | equal(lane, b'\\') | within(lane, 0, 0x1F)).to_bitmask();
    let [low, high]: [u8x16; 2] = bytemuck::cast(*text);
    stops(low) | stops(high) << 16
}

/// The bytes that follow an odd run of backslashes. `carry` passes a run on to the next block.
#[inline(always)]
pub fn escaped(backslashes: u64, carry: &mut u64) -> u64 {
    const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    let starts = backslashes & !*carry;
    // The subtraction borrows along each run, and so leaves its parity on the bit after it.
    let parity = ((starts << 1) | ODD_BITS).wrapping_sub(starts) ^ ODD_BITS;
    let escaped = parity ^ (backslashes | *carry);
    *carry = (parity & backslashes) >> 63;
    escaped
}

/// Selects the bytes from `first` to `last`.
#[inline(always)]
pub fn within(lane: u8x16, first: u8, last: u8) -> u8x16 {
    let offset = lane - u8x16::splat(first);
    offset.min(u8x16::splat(last - first)).simd_eq(offset)
}

/// Whether `test` selects every byte. Short text is read in overlapping parts, not byte by byte.
#[inline(always)]
pub fn all(text: &[u8], test: impl Fn(u8x16) -> u8x16) -> bool {
    let selected = match (text.as_chunks::<16>().0, text.len()) {
        (lanes, 16..) => {
            let last = text.last_chunk().map_or(u8x16::splat(0), |last| test(u8x16::from_array(*last)));
            lanes.iter().fold(last, |all, lane| all & test(u8x16::from_array(*lane)))
        }
        _ if let (Some(first), Some(last)) = (text.first_chunk::<8>(), text.last_chunk::<8>()) => {
            test(bytemuck::cast([*first, *last]))
        }
        _ if let (Some(first), Some(last)) = (text.first_chunk::<4>(), text.last_chunk::<4>()) => {
            test(bytemuck::cast([*first, *last, *first, *last]))
        }
        _ => return text.iter().all(|&byte| test(u8x16::splat(byte)).to_bitmask() != 0),
    };
    selected.to_bitmask() == 0xFFFF
}
