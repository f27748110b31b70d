//! `mentions`: a search through a whole value, which lets adapters leave most values undecoded.

use crate::json::Value;
use bumpalo::Bump;
use memchr::memmem::Finder;

/// Whether a string or a key anywhere in `value` has `word` in it.
pub fn mentions(value: Value, word: &[u8], arena: &Bump) -> bool {
    Word::new(word).is_in(value, arena)
}

/// A word that is ready to be searched for.
pub(super) struct Word<'w> {
    finder: Finder<'w>,
    /// No writer escapes its characters, so megabytes of prompts need not be unescaped to find it.
    is_never_escaped: bool,
}

impl<'w> Word<'w> {
    pub fn new(word: &'w [u8]) -> Self {
        let is_never_escaped = word.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _-.:".contains(byte));
        Self { finder: Finder::new(word), is_never_escaped }
    }

    pub fn is_in(&self, value: Value, arena: &Bump) -> bool {
        let is_in_text = |text: &[u8]| self.finder.find(text).is_some();
        match value {
            Value::String(text) if self.is_never_escaped => is_in_text(text.raw()),
            Value::String(text) => is_in_text(text.bytes(arena)),
            Value::LongArray(_) => self.is_in(value.opened(arena), arena),
            Value::Array(items) => items.iter().any(|item| self.is_in(*item, arena)),
            Value::Object(members) => members.iter().any(|(key, inner)| is_in_text(key) || self.is_in(*inner, arena)),
            _ => false,
        }
    }
}
