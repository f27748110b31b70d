//! A JSON value that borrows from its input and from an arena.

use super::Text;
use bumpalo::Bump;

/// An unescaped key and its value.
pub type Member<'a> = (&'a [u8], Value<'a>);

/// A JSON value. Objects keep their order, and the last of a repeated key wins.
#[derive(Debug, Clone, Copy, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    // Two variants, because a one-byte payload would slow every copy of a value.
    False,
    True,
    /// A number as it was spelt, so that integers of any size stay exact.
    Number(&'a [u8]),
    String(Text<'a>),
    Array(&'a [Value<'a>]),
    /// The valid text of an array that would take many times its size as values. Only the bodies of
    /// calls have these: see [`parse_body`](super::parse_body).
    LongArray(&'a [u8]),
    Object(&'a [Member<'a>]),
}

/// Keys are short, so their two ends are compared in place of a call of `memcmp`.
#[inline(always)]
pub fn is_same_key(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn have_same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left[..N] == right[..N] && left[right.len() - N..] == right[right.len() - N..]
    }
    left.len() == right.len()
        && match right.len() {
            16..=32 => have_same_ends::<16>(left, right),
            8..16 => have_same_ends::<8>(left, right),
            4..8 => have_same_ends::<4>(left, right),
            _ => left == right,
        }
}

impl<'a> Value<'a> {
    /// A boolean.
    pub const fn boolean(truth: bool) -> Self {
        if truth { Self::True } else { Self::False }
    }

    /// A string of these bytes.
    pub const fn text(bytes: &'a [u8]) -> Self {
        Self::String(Text::plain(bytes))
    }

    /// A string, or null for no bytes.
    pub fn text_or_null(bytes: &'a [u8]) -> Self {
        if bytes.is_empty() { Self::Null } else { Self::text(bytes) }
    }

    /// An integer.
    pub fn integer(number: impl itoa::Integer, arena: &'a Bump) -> Self {
        Self::Number(arena.alloc_slice_copy(itoa::Buffer::new().format(number).as_bytes()))
    }

    /// A float, finite or not.
    pub fn float(number: f64, arena: &'a Bump) -> Self {
        Self::Number(match number {
            f64::INFINITY => b"Infinity",
            f64::NEG_INFINITY => b"-Infinity",
            _ => arena.alloc_slice_copy(zmij::Buffer::new().format(number).as_bytes()),
        })
    }

    /// An object with these members.
    pub fn object<const N: usize>(members: [(&'a str, Value<'a>); N], arena: &'a Bump) -> Self {
        Self::Object(arena.alloc(members.map(|(key, value)| (key.as_bytes(), value))))
    }

    /// The member `key`: null if there is none, or if this is no object.
    #[inline]
    pub fn get(self, key: impl AsRef<[u8]>) -> Self {
        let key = key.as_ref();
        self.members().iter().rfind(|(name, _)| is_same_key(name, key)).map_or(Self::Null, |(_, value)| *value)
    }

    /// The members of an object. Anything else has none.
    #[inline]
    pub fn members(self) -> &'a [Member<'a>] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// The items of an array. Anything else has none.
    pub fn items(self) -> &'a [Value<'a>] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// This value, with its items at hand if it is a long array.
    #[inline]
    pub fn opened(self, arena: &'a Bump) -> Self {
        if let Self::LongArray(text) = self { super::parse(text, arena).unwrap_or_default() } else { self }
    }

    /// This value with every long array in it opened.
    pub fn fully_opened(self, arena: &'a Bump) -> Self {
        match self {
            _ if !self.has_long_array() => self,
            Self::Array(items) => {
                Self::Array(arena.alloc_slice_fill_iter(items.iter().map(|item| item.fully_opened(arena))))
            }
            Self::Object(members) => Self::Object(
                arena.alloc_slice_fill_iter(members.iter().map(|&(key, value)| (key, value.fully_opened(arena)))),
            ),
            _ => self.opened(arena),
        }
    }

    fn has_long_array(self) -> bool {
        matches!(self, Self::LongArray(_))
            || self.items().iter().any(|item| item.has_long_array())
            || self.members().iter().any(|(_, value)| value.has_long_array())
    }

    /// Whether this is null.
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether jq takes this for true.
    pub fn is_truthy(self) -> bool {
        !matches!(self, Self::Null | Self::False)
    }

    /// This value, or `other` if it is null.
    pub fn or(self, other: Self) -> Self {
        if self.is_null() { other } else { self }
    }

    /// The text of a string or a number. Anything else gives no bytes.
    #[inline]
    pub fn label(self, arena: &'a Bump) -> &'a [u8] {
        match self {
            Self::String(text) => text.bytes(arena),
            Self::Number(spelling) => spelling,
            _ => &[],
        }
    }

    /// The bytes of a string or a number, as they were read.
    #[inline]
    pub fn spelling(self) -> Option<&'a [u8]> {
        match self {
            Self::String(text) => Some(text.raw()),
            Self::Number(spelling) => Some(spelling),
            _ => None,
        }
    }

    /// A number, or a string that spells one.
    pub fn to_number<N: std::str::FromStr>(self) -> Option<N> {
        str::from_utf8(self.spelling()?).ok()?.parse().ok()
    }

    /// A count or a time, from a number or a string. Only `1e2` and its like pass through a float.
    #[inline(always)]
    pub fn to_u64(self) -> Option<u64> {
        atoi_simd::parse_pos::<u64, false>(self.spelling()?).ok().or_else(|| self.to_unusual_u64())
    }

    #[cold]
    fn to_unusual_u64(self) -> Option<u64> {
        self.to_number().or_else(|| self.to_number::<f64>().filter(|float| *float >= 0.0).map(|float| float as u64))
    }

    /// A whole number, from a number or a string, `2.0` included.
    pub fn to_i64(self) -> Option<i64> {
        self.to_number()
            .or_else(|| self.to_number::<f64>().filter(|float| float.fract() == 0.0).map(|float| float as i64))
    }

    /// The name that jq gives this value's type.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::True | Self::False => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) | Self::LongArray(_) => "array",
            Self::Object(_) => "object",
        }
    }
}
