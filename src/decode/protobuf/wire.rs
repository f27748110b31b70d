//! Protobuf's wire format: a message as numbered fields that borrow from the buffer.
//!
//! `None` always means that the bytes are malformed. Nothing here knows OTLP.

use crate::input::take_varint;

/// The value of a field, by its wire type.
#[derive(Clone, Copy)]
pub enum Field<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    /// A string, bytes, or another message.
    Bytes(&'a [u8]),
}

const VARINT: u8 = 0;
const FIXED_64: u8 = 1;
const LENGTH_DELIMITED: u8 = 2;
const FIXED_32: u8 = 5;

/// Takes one field off the front of `message`, with its number.
#[inline(always)]
fn take_field<'a>(message: &mut &'a [u8]) -> Option<(u32, Field<'a>)> {
    let key = u32::try_from(take_varint(message)?).ok()?;
    let field = match key as u8 & 7 {
        VARINT => Field::Varint(take_varint(message)?),
        FIXED_64 => Field::Fixed64(u64::from_le_bytes(message.split_off(..8)?.try_into().ok()?)),
        FIXED_32 => Field::Fixed32(u32::from_le_bytes(message.split_off(..4)?.try_into().ok()?)),
        LENGTH_DELIMITED => {
            let length = usize::try_from(take_varint(message)?).ok()?;
            Field::Bytes(message.split_off(..length)?)
        }
        _ => return None,
    };
    let number = key >> 3;
    (number != 0).then_some((number, field))
}

/// Calls `read` on each field.
#[inline(always)]
pub fn fields<'a>(mut message: &'a [u8], mut read: impl FnMut(u32, Field<'a>) -> Option<()>) -> Option<()> {
    while !message.is_empty() {
        // Most fields are short strings and messages with a small number.
        if let [key @ 8..0x80, length @ ..0x80, ref rest @ ..] = *message
            && key & 7 == LENGTH_DELIMITED
        {
            let inner;
            (inner, message) = rest.split_at_checked(length.into())?;
            read(u32::from(key >> 3), Field::Bytes(inner))?;
            continue;
        }
        let (number, field) = take_field(&mut message)?;
        read(number, field)?;
    }
    Some(())
}

/// Calls `read` on each message in the repeated field `wanted`.
#[inline(always)]
pub fn each<'a>(message: &'a [u8], wanted: u32, mut read: impl FnMut(&'a [u8]) -> Option<()>) -> Option<()> {
    fields(message, |number, field| match field {
        Field::Bytes(inner) if number == wanted => read(inner),
        _ => Some(()),
    })
}

/// The bytes of the field `wanted`: the last if it is repeated, and empty if it is absent.
pub fn single(message: &[u8], wanted: u32) -> Option<&[u8]> {
    let mut found: &[u8] = &[];
    each(message, wanted, |inner| {
        found = inner;
        Some(())
    })?;
    Some(found)
}
