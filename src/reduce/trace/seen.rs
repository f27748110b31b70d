//! The placed spans of one trace, by their keys.
//!
//! These are most of what is remembered of a trace, and most traces are small. For those a list takes half
//! the memory of a map, and is as fast.

use super::ScopeId;
use crate::reduce::keys::ByKey;
use std::collections::HashMap;

const MOST_LISTED: usize = 64;

/// A placed span.
#[derive(Clone, Copy)]
pub struct Seen {
    pub content: u32,
    pub scope: ScopeId,
}

#[derive(Default)]
pub struct SeenSpans {
    first: Vec<(u64, Seen)>,
    others: HashMap<u64, Seen, ByKey>,
}

impl SeenSpans {
    #[inline]
    pub fn get(&self, key: u64) -> Option<Seen> {
        let listed = self.first.iter().find(|(known, _)| *known == key).map(|(_, seen)| seen);
        listed.or_else(|| self.others.get(&key)).copied()
    }

    /// Adds a span that is not there yet.
    #[inline]
    pub fn insert(&mut self, key: u64, seen: Seen) {
        if self.first.len() < MOST_LISTED {
            self.first.push((key, seen));
        } else {
            self.others.insert(key, seen);
        }
    }

    pub fn reserve(&mut self, more: usize) {
        self.first.reserve(more.min(MOST_LISTED - self.first.len()));
    }

    pub fn count(&self) -> usize {
        self.first.len() + self.others.len()
    }

    /// The bytes that this takes beside itself, roughly.
    pub fn size(&self) -> usize {
        self.first.capacity() * size_of::<(u64, Seen)>() + self.others.capacity() * 20
    }
}
