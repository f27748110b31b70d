//! Tests on short text, 16 bytes at a time, with the vectors that every processor of its kind has.
//!
//! They are inlined, where the choice of a wider vector would cost more than it saves.

use fearless_simd::prelude::*;
use fearless_simd::{Level, mask8x16, u8x16};

#[cfg(target_arch = "x86_64")]
type Baseline = fearless_simd::Sse2;
#[cfg(target_arch = "aarch64")]
type Baseline = fearless_simd::Neon;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Baseline = fearless_simd::Fallback;

type Lane = u8x16<Baseline>;
type Selected = mask8x16<Baseline>;

/// The bytes that are looked at first for the end of a string.
pub const SHORT_STRING: usize = 32;

#[inline(always)]
fn lane(bytes: &[u8]) -> Lane {
    #[cfg(target_arch = "x86_64")]
    let simd = Level::baseline().as_sse2();
    #[cfg(target_arch = "aarch64")]
    let simd = Level::baseline().as_neon();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let simd = Some(Baseline::new());
    Lane::from_slice(simd.expect("every processor of this kind has these vectors"), bytes)
}

/// Selects the bytes equal to `byte`.
#[inline(always)]
pub fn equal(lane: Lane, byte: u8) -> Selected {
    lane.simd_eq(byte)
}

/// Selects the bytes from `first` to `last`.
#[inline(always)]
pub fn within(lane: Lane, first: u8, last: u8) -> Selected {
    (lane - first).simd_le(last - first)
}

/// One bit for each quote, backslash and control character: the bytes that end a plain string.
#[inline(always)]
pub fn string_stops(text: &[u8; SHORT_STRING]) -> u32 {
    // Flipping one bit puts the quote right after the control characters.
    let stops = |lane: Lane| (within(lane ^ 2, 0, b'"' ^ 2) | equal(lane, b'\\')).to_bitmask() as u32;
    stops(lane(&text[..16])) | stops(lane(&text[16..])) << 16
}

/// Whether `test` selects every byte. Short text is read in overlapping parts, not byte by byte.
#[inline(always)]
pub fn all(text: &[u8], test: impl Fn(Lane) -> Selected) -> bool {
    let selected = if let Some(last) = text.last_chunk::<16>() {
        text.as_chunks::<16>().0.iter().fold(test(lane(last)), |all, bytes| all & test(lane(bytes)))
    } else if let (Some(first), Some(last)) = (text.first_chunk::<8>(), text.last_chunk::<8>()) {
        test(lane([*first, *last].as_flattened()))
    } else if let (Some(first), Some(last)) = (text.first_chunk::<4>(), text.last_chunk::<4>()) {
        test(lane([*first, *last, *first, *last].as_flattened()))
    } else {
        return text.iter().all(|&byte| test(lane(&[byte; 16])).all_true());
    };
    selected.all_true()
}
