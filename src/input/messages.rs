//! The protobuf requests in a chunk.

use super::Encoding;

/// Field 1, length-delimited: the only field of a request.
const RESOURCE_SPANS_TAG: u8 = 0x0A;

/// An iterator over whole requests. Bare protobuf has no mark between requests, but each of its
/// fields is a valid request by itself.
pub struct Messages<'a> {
    rest: &'a [u8],
    encoding: Encoding,
}

impl<'a> Messages<'a> {
    /// The requests in `bytes`.
    pub fn new(bytes: &'a [u8], encoding: Encoding) -> Self {
        Self { rest: bytes, encoding }
    }

    /// What follows the last whole request.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(super) fn whole_length(bytes: &'a [u8], encoding: Encoding) -> usize {
        let mut messages = Self::new(bytes, encoding);
        messages.by_ref().for_each(drop);
        bytes.len() - messages.rest.len()
    }
}

impl<'a> Iterator for Messages<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let message;
        (message, self.rest) = if self.encoding == Encoding::PrefixedProtobuf {
            let (length, body) = self.rest.split_first_chunk()?;
            body.split_at_checked(u32::from_be_bytes(*length) as usize)?
        } else {
            let mut body = self.rest.strip_prefix(&[RESOURCE_SPANS_TAG])?;
            let length = usize::try_from(take_varint(&mut body)?).ok()?;
            self.rest.split_at_checked(length.checked_add(self.rest.len() - body.len())?)?
        };
        Some(message)
    }
}

/// Takes a varint off the front of `bytes`.
#[inline]
pub fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
