//! The names of tools, agents and models. Runs have few names and many calls, so each name is kept once.

use crate::adapter::handoff_target;
use crate::parallel::lock;
use compact_str::CompactString;
use foldhash::HashMap;
use std::cmp::Ordering;
use std::num::NonZeroU32;
use std::sync::{LazyLock, Mutex};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Every name so far. It is read without a lock.
static KNOWN: boxcar::Vec<Known> = boxcar::Vec::new();
static BY_TEXT: LazyLock<Mutex<HashMap<&str, Name>>> = LazyLock::new(Mutex::default);

/// A name, as its number. The numbers depend on threads, so names are ordered by their text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(NonZeroU32);

/// A name, with what would otherwise be worked out for each call.
struct Known {
    text: CompactString,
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
    /// Keeps a name for the rest of the process. This takes a lock, so whoever calls it often should remember the answers.
    pub fn of(name: &[u8]) -> Self {
        let text = String::from_utf8_lossy(name);
        let mut by_text = lock(&BY_TEXT);
        by_text.get(&*text).copied().unwrap_or_else(|| {
            let place = KNOWN.push(Known { loose: LooseName::of(text.as_bytes()), text: text.into() });
            let name = Self(NonZeroU32::MIN.saturating_add(place as u32));
            by_text.insert(name.as_str(), name);
            name
        })
    }

    #[inline]
    fn known(self) -> &'static Known {
        &KNOWN[self.0.get() as usize - 1]
    }

    /// The name as text.
    #[inline]
    pub fn as_str(self) -> &'static str {
        &self.known().text
    }

    #[inline]
    pub fn loose(self) -> LooseName {
        self.known().loose
    }
}

impl std::fmt::Debug for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.as_str().fmt(f)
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

/// Its text in JSON, and its number in a packed form, which never outlives the process.
impl serde::Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.serialize_str(self) } else { self.0.serialize(serializer) }
    }
}

impl<'de> serde::Deserialize<'de> for Name {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            CompactString::deserialize(deserializer).map(|name| Self::of(name.as_bytes()))
        } else {
            NonZeroU32::deserialize(deserializer).map(Self)
        }
    }
}
