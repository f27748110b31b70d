//! Times in nanoseconds, of which every span and row has two. A parser of any integer takes three times as long.

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");

/// The number that 19 digits spell, as a time of this century has.
#[inline(always)]
pub fn nineteen_digits(digits: &[u8; 19]) -> Option<u64> {
    let word = |at: usize| u64::from_le_bytes(digits[at..at + 8].try_into().unwrap_or_default());
    let first_three = eight_digits(word(0) << 40 | ZEROS >> 24)?;
    Some(first_three * 10_u64.pow(16) + eight_digits(word(3))? * 10_u64.pow(8) + eight_digits(word(11))?)
}

/// The number that eight digits spell, the first in the lowest byte. Each step joins neighbours in pairs.
#[inline(always)]
fn eight_digits(word: u64) -> Option<u64> {
    let digits = word ^ ZEROS;
    let has_other_byte = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080 != 0;
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (!has_other_byte).then_some(fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_is_what_the_standard_library_reads() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut digits = std::array::from_fn(|_| rng.u8(b'0'..=b'9'));
            if rng.bool() {
                digits[rng.usize(1..19)] = rng.u8(..);
            }
            let expected = str::from_utf8(&digits).ok().and_then(|text| text.parse().ok());
            assert_eq!(nineteen_digits(&digits), expected);
        }
    }
}
