//! The small record that is kept of each row. Ids that are never shown are kept as hashes.

use super::{Finding, Reason};
use crate::fingerprint::Digest;
use crate::row::{GapReason, Status};
use compact_str::CompactString;
use std::fmt;
use thin_vec::ThinVec;

/// Where a row lies: the keys of its trace and of the span at which its run starts. Zero is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(4))]
pub struct Place {
    pub trace: u64,
    pub run_span: u32,
}

/// A tool's name in one word. Runs have few names and many calls, so each worker leaks each name once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(&'static &'static str);

impl Name {
    pub(super) fn leak(name: &[u8]) -> Self {
        Self(Box::leak(Box::new(&*String::from_utf8_lossy(name).into_owned().leak())))
    }

    /// The name as text.
    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

/// A fingerprint as a row gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fingerprint {
    Sha256(Digest),
    /// Typed by a person, or made by a producer in a way of its own.
    Other(Box<str>),
}

impl Fingerprint {
    /// Reads a fingerprint. No text is none.
    pub fn read(spelling: &[u8]) -> Option<Self> {
        let mut digest = Digest::default();
        match spelling.len() {
            0 => None,
            64 if const_hex::decode_to_slice(spelling, &mut digest).is_ok() => Some(Self::Sha256(digest)),
            _ => Some(Self::Other(String::from_utf8_lossy(spelling).into())),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Sha256(digest) => f.write_str(const_hex::Buffer::<32>::new().format(digest)),
            Self::Other(spelling) => f.write_str(spelling),
        }
    }
}

impl serde::Serialize for Fingerprint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One tool call.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: Name,
    pub span_id: CompactString,
    /// None if the arguments are unknown.
    pub fingerprint: Option<Fingerprint>,
    pub place: Place,
    pub start_ns: u64,
    pub end_ns: u64,
    pub seq: i64,
    pub call_key: u32,
    pub status: Status,
    pub has_time: bool,
    pub has_seq: bool,
    /// Whether a person or a script wrote the row.
    pub is_typed: bool,
    pub detail: Option<Box<Detail>>,
}

/// What few calls have, or few commands need.
#[derive(Debug, Clone, Default)]
pub struct Detail {
    pub result: Option<Fingerprint>,
    /// Whether there was a result that got no fingerprint.
    pub has_unhashed_result: bool,
    /// The canonical arguments, as they were hashed.
    pub args: Box<[u8]>,
    /// The row without its bodies.
    pub row: Box<[u8]>,
}

impl PartialEq for Detail {
    fn eq(&self, other: &Self) -> bool {
        self.result == other.result
    }
}

impl Call {
    /// The fingerprint of the result.
    pub fn result(&self) -> Option<&Fingerprint> {
        self.detail.as_ref()?.result.as_ref()
    }

    /// The canonical arguments, if they were kept.
    pub fn args(&self) -> Option<&[u8]> {
        Some(&*self.detail.as_ref()?.args).filter(|args| !args.is_empty())
    }

    /// Whether two rows of one span say the same, with or without bodies.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let bare = |call: &Self| Self { detail: None, is_typed: false, ..call.clone() };
        self.result() == other.result() && bare(self) == bare(other)
    }
}

/// One model request.
#[derive(Debug, Clone, Copy)]
pub struct Model {
    pub span_key: u64,
    pub request_key: u64,
    pub place: Place,
    pub(super) content: u32,
}

/// A call that a model asked for.
#[derive(Debug, Clone)]
pub struct Requested {
    pub name: Name,
    pub call_key: u32,
    pub place: Place,
    /// When the request ran. A row without times has its request id for both, and one without that has zeros.
    pub(super) turn: (u64, u64),
    /// Tells a repeat of its row from a second request. It is zero if the row has no id.
    pub(super) origin: u64,
}

/// A span at which the run starts: a `run` row.
#[derive(Debug, Clone)]
pub struct Start {
    pub place: Place,
    pub start_ns: u64,
    pub(super) name_key: u32,
    pub(super) status: Status,
    pub is_proven: bool,
    /// The findings that an earlier gate waived.
    pub(super) allowed: ThinVec<Reason>,
}

/// A sign of lost data.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// As the row spelt it.
    pub reason: CompactString,
    pub trace: u64,
    pub target_trace: u64,
    /// The span that is missing or in conflict.
    pub span_id: CompactString,
    pub request_id: CompactString,
    /// The tool whose link dangles.
    pub name: CompactString,
    /// The file position, or the gate's reasons.
    pub detail: CompactString,
}

impl Gap {
    pub(super) fn reason(&self) -> Reason {
        self.reason.parse::<GapReason>().ok().into()
    }

    pub(super) fn finding(&self) -> Finding {
        let detail = match self.reason() {
            Reason::OtherGap => &self.reason,
            Reason::DanglingLink => &self.request_id,
            _ => &self.detail,
        };
        Finding::about(self.reason(), &self.name, &self.span_id).with(detail.clone())
    }

    pub(super) fn conflict(span_id: CompactString) -> Self {
        Self { reason: GapReason::Conflict.name().into(), span_id, ..Self::default() }
    }
}

/// What a receipt says of a run, when it stands in for the rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Receipted {
    /// None for a held run.
    pub sequence: Option<Vec<Option<Fingerprint>>>,
    /// The globs of the tools that the sequence leaves out.
    pub ignored_tools: Vec<CompactString>,
    pub is_proven: bool,
}
