//! The canonical form that is hashed: Python's
//! `json.dumps(v, sort_keys=True, separators=(",", ":"), allow_nan=False)`.
//!
//! Stored fingerprints depend on every byte written here.

use super::escape::write_text;
use super::write::write_long_array;
use super::{Inexact, Text, Value, write_list, write_value};
use bumpalo::Bump;
use serde::{Deserialize, Serialize};
use std::io::Write as _;

/// Up to this size, every integer is a float too.
const LARGEST_WHOLE_FLOAT: f64 = (1u64 << 53) as f64;

/// How floats with a whole value are spelt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Canon {
    /// `1.0` is `1`, because models and SDKs spell numbers differently.
    #[default]
    Default,
    /// `1.0` stays `1.0`.
    Python,
}

/// Writes the canonical form of `value`.
pub fn write_canonical(out: &mut Vec<u8>, value: Value, canon: Canon, arena: &Bump) -> Result<(), Inexact> {
    write(out, value, Style { canon, on_repeated_key: Ok(()) }, arena)
}

/// The same, but it is inexact if the form lacks any part of `value`.
pub fn write_canonical_whole(out: &mut Vec<u8>, value: Value, canon: Canon, arena: &Bump) -> Result<(), Inexact> {
    write(out, value, Style { canon, on_repeated_key: Err(Inexact::RepeatedKey) }, arena)
}

#[derive(Clone, Copy)]
struct Style {
    canon: Canon,
    on_repeated_key: Result<(), Inexact>,
}

fn write(out: &mut Vec<u8>, value: Value, style: Style, arena: &Bump) -> Result<(), Inexact> {
    match value {
        Value::Null | Value::True | Value::False => write_value(out, value),
        Value::Number(b"-0") => write_value(out, Value::Number(b"0")),
        Value::Number(spelling) if spelling.iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9')) => {
            write_value(out, value)
        }
        Value::Number(_) => {
            let float = value.to_number().filter(|float: &f64| float.is_finite()).ok_or(Inexact::NonFinite)?;
            write_float(out, float, style.canon);
            Ok(())
        }
        Value::String(text) => write_text(out, text, true),
        Value::Array(items) => write_list(out, b"[]", items, |out, item| write(out, *item, style, arena)),
        Value::LongArray(text) => write_long_array(out, text, |out, item, arena| write(out, item, style, arena)),
        Value::Object(members) => {
            // UTF-8 sorts by code point, and a stable sort keeps the last of a repeated key last.
            let sorted = arena.alloc_slice_copy(members);
            sorted.sort_by_key(|(key, _)| *key);
            write_list(out, b"{}", sorted.chunk_by(|a, b| a.0 == b.0), |out, namesakes| {
                if namesakes.len() > 1 {
                    style.on_repeated_key?;
                }
                let (key, value) = namesakes[namesakes.len() - 1];
                write_text(out, Text::plain(key), true)?;
                out.push(b':');
                write(out, value, style, arena)
            })
        }
    }
}

fn write_float(out: &mut Vec<u8>, float: f64, canon: Canon) {
    if canon == Canon::Default && float.fract() == 0.0 && float.abs() <= LARGEST_WHOLE_FLOAT {
        return out.extend_from_slice(itoa::Buffer::new().format(float as i64).as_bytes());
    }
    // zmij breaks ties between shortest spellings as Python does; the standard library does not.
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(float.abs());
    if float.is_sign_negative() {
        out.push(b'-');
    }
    let _infallible = match (shortest.split_once('e'), shortest.strip_prefix("0.0000")) {
        (Some((digits, exponent)), _) => write!(out, "{digits}e{:+03}", exponent.parse().unwrap_or(0)),
        // Python turns to an exponent one decade sooner.
        (None, Some(digits)) if digits.len() > 1 => write!(out, "{}.{}e-05", &digits[..1], &digits[1..]),
        (None, Some(digit)) => write!(out, "{digit}e-05"),
        (None, None) => out.write_all(shortest.as_bytes()),
    };
}
