//! The names of tools, agents and models. Runs have few names and many calls, so each worker leaks each name once.

use crate::adapter::handoff_target;
use compact_str::CompactString;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

/// A name in one word.
#[derive(Debug, Clone, Copy)]
pub struct Name(&'static Known);

/// A name, with what would otherwise be worked out for each call.
#[derive(Debug)]
struct Known {
    text: Box<str>,
    digest: u128,
    loose: LooseName,
}

/// A tool's name without case and punctuation, since frameworks respell it for the model: `Read File`
/// becomes `read_file`. A hand-off goes by its target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LooseName(u64);

impl LooseName {
    fn of(name: &[u8]) -> Self {
        let target = handoff_target(name);
        let letters = target.unwrap_or(name).iter().filter(|byte| !matches!(byte, b' ' | b'_' | b'-' | b'.'));
        Self(xxh3_64_with_seed(&Vec::from_iter(letters.map(u8::to_ascii_lowercase)), target.is_some().into()))
    }
}

impl Name {
    /// Keeps a name for the rest of the process. Whoever calls this often must reuse the names.
    pub fn leak(name: &[u8]) -> Self {
        let text: Box<str> = String::from_utf8_lossy(name).into();
        Self(Box::leak(Box::new(Known {
            digest: xxh3_128(text.as_bytes()),
            loose: LooseName::of(text.as_bytes()),
            text,
        })))
    }

    /// The name as text.
    pub fn as_str(self) -> &'static str {
        &self.0.text
    }

    pub fn loose(self) -> LooseName {
        self.0.loose
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.0.digest == other.0.digest
    }
}

impl Eq for Name {}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.digest.hash(state);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other.as_str()) }
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl serde::Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Name {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        CompactString::deserialize(deserializer).map(|name| Self::leak(name.as_bytes()))
    }
}
