//! Times in every spelling, as nanoseconds since 1970.
//!
//! No time passes through a float, which would merge calls that are close and so lose their order.

use crate::json::Value;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// A time from a field that promises nanoseconds. A number with a decimal point breaks that promise,
/// and is read like any other spelling, by [`in_any_unit`].
#[inline(always)]
pub fn read_time(value: Value) -> Option<u64> {
    let digits = value.spelling().unwrap_or_default();
    atoi_simd::parse_pos::<u64, false>(digits).ok().or_else(|| unusual_nanoseconds(value))
}

#[cold]
fn unusual_nanoseconds(value: Value) -> Option<u64> {
    match value.spelling() {
        Some(text)
            if !text.contains(&b'.')
                && let Some(number) = Decimal::parse(text) =>
        {
            number.times_ten_to(0)
        }
        _ => in_any_unit(value),
    }
}

/// A time from a number of seconds, milliseconds, microseconds or nanoseconds, from an RFC 3339
/// string, or from JavaScript's `{low, high}` and `[seconds, nanos]`.
pub fn in_any_unit(value: Value) -> Option<u64> {
    match value {
        Value::Array([seconds, nanos]) => seconds.to_u64()?.checked_mul(1_000_000_000)?.checked_add(nanos.to_u64()?),
        Value::Object(_) => from_halves(value).map(i64::cast_unsigned),
        _ => {
            let text = value.spelling()?;
            Decimal::parse(text).map_or_else(|| from_date(text), Decimal::to_nanoseconds)
        }
    }
}

/// A 64-bit integer that JavaScript wrote as two halves.
pub fn from_halves(value: Value) -> Option<i64> {
    Some(value.get("high").to_number::<i64>()? << 32 | value.get("low").to_number::<i64>()? & 0xFFFF_FFFF)
}

/// A date without an offset is in UTC, as trace stores keep it.
fn from_date(text: &[u8]) -> Option<u64> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    let time = offset.to_timestamp(pieces.date().to_datetime(pieces.time()?)).ok()?;
    time.as_nanosecond().try_into().ok()
}

/// `digits` times ten to the power of `exponent`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// More places than these are far below a nanosecond in any unit.
    const MOST_PLACES: usize = 18;

    fn parse(text: &[u8]) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let (mantissa, exponent) = match memchr::memchr2(b'e', b'E', text) {
            Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i16>().ok()?),
            None => (text, 0),
        };
        let mut halves = mantissa.splitn(2, |&byte| byte == b'.');
        let whole = halves.next()?;
        let fraction = halves.next().unwrap_or_default();
        let fraction = &fraction[..fraction.len().min(Self::MOST_PLACES)];
        let mut digits = 0_u128;
        for &byte in whole.iter().chain(fraction) {
            digits = digits.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())?;
        }
        Some(Self { digits, exponent: i32::from(exponent) - fraction.len() as i32 })
    }

    /// The whole part of this number times ten to the power of `power`.
    fn times_ten_to(self, power: i32) -> Option<u64> {
        let power = self.exponent + power;
        let factor = 10_u128.checked_pow(power.unsigned_abs())?;
        let scaled = if power < 0 { self.digits / factor } else { self.digits.checked_mul(factor)? };
        scaled.try_into().ok()
    }

    /// The size tells the unit: every date from 1974 on has one reading. Small numbers are seconds.
    fn to_nanoseconds(self) -> Option<u64> {
        self.times_ten_to(match self.times_ten_to(0)? {
            ..100_000_000_000 => 9,
            100_000_000_000..100_000_000_000_000 => 6,
            100_000_000_000_000..100_000_000_000_000_000 => 3,
            _ => 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_gives_exact_nanoseconds() {
        for spelling in [
            "1712345678.123456789",
            "1712345678.12345678900000000000000000000001",
            "1712345678123.456789",
            "1712345678123456.789",
            "1712345678123456789",
            "1.712345678123456789e9",
            "1.712345678123456789E+18",
            "2024-04-05T19:34:38.123456789Z",
            "2024-04-05 19:34:38.123456789",
            "2024-04-05T21:34:38.123456789+02:00",
        ] {
            let time = Value::text(spelling.as_bytes());
            assert_eq!([in_any_unit(time), read_time(time)], [Some(1_712_345_678_123_456_789); 2], "{spelling}");
        }
    }

    #[test]
    fn a_whole_number_is_nanoseconds_only_where_the_field_says_so() {
        assert_eq!(read_time(Value::Number(b"1712345678")), Some(1_712_345_678));
        assert_eq!(read_time(Value::Number(b"1e2")), Some(100));
        assert_eq!(in_any_unit(Value::Number(b"1712345678")), Some(1_712_345_678_000_000_000));
        assert_eq!(in_any_unit(Value::Number(b"1712345678123")), Some(1_712_345_678_123_000_000));
    }

    #[test]
    fn what_is_no_time_is_unknown() {
        for spelling in ["", "-1", "NaN", "1e400", "99999999999.5", "yesterday", "2024-04-05"] {
            assert_eq!(in_any_unit(Value::text(spelling.as_bytes())), None, "{spelling}");
        }
    }
}
