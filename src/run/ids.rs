//! Ids that are only compared, and so are kept as hashes. Each kind is a type, and an absent id is `None`.

use crate::json::masks;
use std::num::{NonZeroU32, NonZeroU64};
use xxhash_rust::xxh3::xxh3_64;

fn hash(id: &[u8]) -> NonZeroU64 {
    NonZeroU64::MIN | xxh3_64(id)
}

/// Whether text only stands for the lack of an id.
fn is_placeholder(id: &[u8]) -> bool {
    let is_zeros = |digits: &[u8]| digits.iter().all(|&digit| digit == b'0');
    match id {
        [b'0', b'x', digits @ ..] => is_zeros(digits),
        [b'0', ..] if id.len() >= 16 => is_zeros(id),
        _ => matches!(id, b"" | b"0" | b"-" | b"n/a" | b"N/A" | b"none" | b"None" | b"null" | b"unknown"),
    }
}

/// The hash of an id, whichever case its hex digits have.
#[inline]
fn hash_of_id(id: &[u8]) -> Option<NonZeroU64> {
    if is_placeholder(id) {
        return None;
    }
    let has_upper_case = !masks::all(id, |lane| !masks::within(lane, b'A', b'F'));
    if has_upper_case && id.iter().all(u8::is_ascii_hexdigit) {
        return Some(hash(&id.to_ascii_lowercase()));
    }
    Some(hash(id))
}

macro_rules! keys {
    ($($name:ident $about:literal)*) => {$(
        #[doc = $about]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU64);

        impl $name {
            #[inline]
            pub fn of(id: impl AsRef<[u8]>) -> Option<Self> {
                hash_of_id(id.as_ref()).map(Self)
            }
        }
    )*};
}

keys! {
    TraceKey "The id of a trace."
    SpanKey "The id of a span, which is unique only within its trace."
    RequestKey "The id that a provider gave its response."
    ConversationKey "The id of a conversation, session or thread."
    AckKey "An id in an ack, which lists spans and requests alike."
}

impl SpanKey {
    /// A number that is the same in every release, for digests that are stored.
    pub fn number(self) -> u64 {
        self.0.get()
    }
}

impl ConversationKey {
    /// Whether a trace has the conversation's own id, as the rows of a session's events do.
    pub fn names(self, trace: TraceKey) -> bool {
        self.0 == trace.0
    }
}

/// The id that a model gave a call. It is compared within one run, so 32 bits do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallKey(NonZeroU32);

impl CallKey {
    /// Some models count their calls from `0`, so only no text is no id.
    #[inline]
    pub fn of(id: &[u8]) -> Option<Self> {
        (!id.is_empty()).then(|| Self(NonZeroU32::MIN | xxh3_64(id) as u32))
    }
}

/// The root that a row lies under: the span at which its run starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RootKey {
    pub trace: Option<TraceKey>,
    pub span: Option<SpanKey>,
}

impl RootKey {
    /// What a row of the same trace has that does not name its root.
    pub fn trace_alone(self) -> Self {
        Self { span: None, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_no_ids_and_case_does_not_matter() {
        for placeholder in ["", "0", "n/a", "0x0000", "0000000000000000"] {
            assert_eq!(SpanKey::of(placeholder), None, "{placeholder}");
        }
        assert_eq!(SpanKey::of("00F067AA0BA902B7"), SpanKey::of("00f067aa0ba902b7"));
        assert_ne!(RequestKey::of("chatcmpl-A"), RequestKey::of("chatcmpl-a"));
        assert!(CallKey::of(b"0").is_some());
    }
}
