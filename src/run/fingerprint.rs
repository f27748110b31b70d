//! A fingerprint as a row gave it.

use crate::fingerprint::Digest;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::hash::{Hash, Hasher};

/// The fingerprints that are no digests. With a pointer to one, every call would take a quarter more room.
static SPELLINGS: boxcar::Vec<Box<str>> = boxcar::Vec::new();

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
// This makes the derived code into plain functions, which the impls below call for the packed form.
#[serde(remote = "Self")]
pub enum Fingerprint {
    Sha256(#[serde(with = "serde_bytes")] Digest),
    /// Typed by a person, or made by a producer in a way of its own.
    Other(Spelling),
}

/// A text that is kept for the rest of the process.
#[derive(Debug, Clone, Copy, Eq, Serialize, Deserialize)]
pub struct Spelling(u32);

impl Spelling {
    pub fn as_str(self) -> &'static str {
        &SPELLINGS[self.0 as usize]
    }
}

impl PartialEq for Spelling {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Hash for Spelling {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Fingerprint {
    /// Reads a fingerprint. No text is none.
    pub fn read(spelling: &[u8]) -> Option<Self> {
        let mut digest = Digest::default();
        match spelling.len() {
            0 => None,
            64 if const_hex::decode_to_slice(spelling, &mut digest).is_ok() => Some(Self::Sha256(digest)),
            _ => Some(Self::Other(Spelling(SPELLINGS.push(String::from_utf8_lossy(spelling).into()) as u32))),
        }
    }

    #[inline]
    pub fn with_spelling<T>(&self, take: impl FnOnce(&str) -> T) -> T {
        match self {
            Self::Sha256(digest) => take(const_hex::Buffer::<32>::new().format(digest)),
            Self::Other(spelling) => take(spelling.as_str()),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.with_spelling(|spelling| f.write_str(spelling))
    }
}

/// Its spelling in JSON, and the derived form where it is packed within the process.
impl Serialize for Fingerprint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.with_spelling(|spelling| serializer.serialize_str(spelling))
        } else {
            Self::serialize(self, serializer)
        }
    }
}

/// The packed form. [`Fingerprint::read`] is for a spelling.
impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}
