//! Ids as numbers. They are hashed, so that any text can serve as one.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// The key of a trace.
#[inline(always)]
pub fn trace_key(id: &[u8]) -> u128 {
    xxh3_128(id)
}

/// The key of a span, a call or a name. No id gives zero.
#[inline(always)]
pub fn key(id: &[u8]) -> u64 {
    if id.is_empty() { 0 } else { xxh3_64(id).max(1) }
}

/// For maps by key, which need not hash it again.
pub type ByKey = BuildHasherDefault<KeyAsHash>;

/// Takes a key, or the low half of a trace's, for its own hash.
#[derive(Default)]
pub struct KeyAsHash(u64);

impl Hasher for KeyAsHash {
    #[inline]
    fn write(&mut self, key: &[u8]) {
        self.0 = u64::from_ne_bytes(key.first_chunk().copied().unwrap_or_default());
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// Keys that may repeat, each of which matches once.
pub struct Unmatched(HashMap<u64, usize, ByKey>);

impl Unmatched {
    pub fn new(keys: &[u64]) -> Self {
        let mut counts = HashMap::default();
        keys.iter().for_each(|key| *counts.entry(*key).or_default() += 1);
        Self(counts)
    }

    /// Uses up one of that key, if any is left.
    pub fn take(&mut self, key: u64) -> bool {
        self.0.get_mut(&key).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}
