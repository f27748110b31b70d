//! A span id as its row spelt it, for reports.

use super::{SpanKey, text};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// Nearly every id is sixteen lowercase hex digits, which fit in eight bytes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum SpanId {
    #[default]
    Absent,
    Hex([u8; 8]),
    Other(Box<CompactString>),
}

impl SpanId {
    #[inline]
    pub fn of(spelling: &[u8]) -> Self {
        match const_hex::decode_to_array(spelling) {
            Ok(bytes) if digits(&bytes).as_bytes() == spelling => Self::Hex(bytes),
            _ if spelling.is_empty() => Self::Absent,
            _ => Self::Other(Box::new(text(spelling))),
        }
    }

    /// The id as it was spelt. It is empty if the row had none.
    pub fn text(&self) -> CompactString {
        match self {
            Self::Absent => CompactString::default(),
            Self::Hex(bytes) => digits(bytes).as_str().into(),
            Self::Other(spelling) => spelling.as_str().into(),
        }
    }

    #[inline]
    pub fn key(&self) -> Option<SpanKey> {
        match self {
            Self::Absent => None,
            Self::Hex(bytes) => SpanKey::of(digits(bytes).as_bytes()),
            Self::Other(spelling) => SpanKey::of(spelling.as_bytes()),
        }
    }
}

#[inline]
fn digits(bytes: &[u8; 8]) -> const_hex::Buffer<8> {
    let mut digits = const_hex::Buffer::new();
    digits.format(bytes);
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_comes_back_and_keeps_its_key() {
        for spelling in ["", "00f067aa0ba902b7", "00F067AA0BA902B7", "0x00f067aa0ba902b7", "0000000000000000", "s-1"] {
            let id = SpanId::of(spelling.as_bytes());
            assert_eq!((id.text().as_str(), id.key()), (spelling, SpanKey::of(spelling)));
        }
    }
}
