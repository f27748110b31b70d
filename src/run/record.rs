//! The small record that is kept of each row.

use super::{CallKey, ConversationKey, Fingerprint, Name, RequestKey, RootKey, SpanId, SpanKey, TraceKey};
use crate::finding::{Finding, Reason};
use crate::row::{RequestKind, Status, WholeBy};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;
use thin_vec::ThinVec;

/// When something ran, in nanoseconds. Without an end, it ends as it starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Interval {
    pub start: u64,
    /// One more than the end, so that an absent interval takes no more room.
    after_end: NonZeroU64,
}

impl Interval {
    pub fn new(start: u64, end: u64) -> Self {
        Self { start, after_end: NonZeroU64::MIN.saturating_add(end) }
    }

    pub fn end(self) -> u64 {
        self.after_end.get() - 1
    }

    /// The interval of a row, if it has a start.
    pub fn of(start: Option<u64>, end: Option<u64>) -> Option<Self> {
        start.map(|start| Self::new(start, end.unwrap_or(start)))
    }

    /// Whether the two ran at once, or started together.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        let first = self.min(other);
        let second = self.max(other);
        first.start == second.start || second.start < first.end()
    }

    /// How long it took. An end before the start is no time.
    pub fn duration(self) -> Duration {
        Duration::from_nanos(self.end().saturating_sub(self.start))
    }

    /// The same in seconds, to the microsecond.
    pub fn seconds(self) -> f64 {
        self.duration().as_micros() as f64 / 1e6
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end() <= self.end()
    }
}

/// How a call is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// From a span, through `tg-reduce`.
    Span,
    /// From a row that a person or a script wrote. Such rows are complete by definition.
    Written,
    /// From the model's request alone, so it is compared by name.
    Request(RequestKind),
    /// From the request alone too, but of a tool that never has a span. It may have run, with any arguments.
    Untraced,
}

/// The model turn that asked for several calls at once, counted within the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Turn(NonZeroU32);

impl Turn {
    /// The turn at a place, counted from 0.
    pub fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }
}

/// One tool call. There may be millions, so each field is as small as it can be.
///
/// It is serialised only to be packed once its run is assessed, which leaves out the keys that are of no use then.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub name: Name,
    pub agent: Option<Name>,
    pub span_id: SpanId,
    /// None if the arguments are unknown.
    pub fingerprint: Option<Fingerprint>,
    #[serde(skip)]
    pub root: RootKey,
    pub time: Option<Interval>,
    #[serde(skip)]
    pub call_key: Option<CallKey>,
    /// Set by `evidence::assess`, and only where the turn has other calls.
    pub turn: Option<Turn>,
    pub status: Status,
    /// Whether it waits for approval.
    pub is_paused: bool,
    /// How often its framework ran it again after a failure.
    pub earlier_attempts: u8,
    pub origin: Origin,
    pub detail: Option<Box<Detail>>,
}

/// What few calls have, or few commands need. Millions of calls may have arguments and nothing else.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// The canonical arguments, as they were hashed.
    #[serde(with = "serde_bytes")]
    pub args: Option<Box<[u8]>>,
    pub(super) rare: Option<Box<RareDetail>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct RareDetail {
    pub seq: Option<i64>,
    pub result: Option<Fingerprint>,
    pub has_unhashed_result: bool,
    #[serde(with = "serde_bytes")]
    pub result_body: Option<Box<[u8]>>,
    #[serde(with = "serde_bytes")]
    pub row: Option<Box<[u8]>>,
}

impl Call {
    /// A call of which only the name is known so far.
    pub fn named(name: Name, origin: Origin) -> Self {
        Self {
            name,
            agent: None,
            span_id: SpanId::Absent,
            fingerprint: None,
            root: RootKey::default(),
            time: None,
            call_key: None,
            turn: None,
            status: Status::Unset,
            is_paused: false,
            earlier_attempts: 0,
            origin,
            detail: None,
        }
    }

    pub fn span_key(&self) -> Option<SpanKey> {
        self.span_id.key()
    }

    pub fn has_failed(&self) -> bool {
        self.status == Status::Error
    }

    /// Whether it left no span, so that its name is all there is to compare.
    pub fn is_name_only(&self) -> bool {
        matches!(self.origin, Origin::Request(_))
    }

    /// Whether two calls overlap in time or, without times, share a place in their producer's count.
    #[inline]
    pub fn ran_at_once_with(&self, other: &Self) -> bool {
        match self.time.zip(other.time) {
            Some((own, other)) => own.overlaps(other),
            None => self.seq().is_some() && self.seq() == other.seq(),
        }
    }

    /// Whether the order of two calls says nothing: they ran at once, or one model turn asked for both.
    pub fn may_swap_with(&self, other: &Self) -> bool {
        self.ran_at_once_with(other) || self.turn.is_some() && self.turn == other.turn
    }

    fn rare(&self) -> Option<&RareDetail> {
        self.detail.as_ref()?.rare.as_deref()
    }

    /// The producer's own counter of calls.
    pub fn seq(&self) -> Option<i64> {
        self.rare()?.seq
    }

    /// The fingerprint of the result.
    pub fn result(&self) -> Option<&Fingerprint> {
        self.rare()?.result.as_ref()
    }

    /// The canonical arguments, if they were kept.
    pub fn args(&self) -> Option<&[u8]> {
        self.detail.as_ref()?.args.as_deref()
    }

    /// Whether only the fingerprint of its arguments is left.
    pub fn is_bare_fingerprint(&self) -> bool {
        self.fingerprint.is_some() && self.args().is_none()
    }

    /// The result as JSON, if there was one and it was kept.
    pub fn result_body(&self) -> Option<&[u8]> {
        self.rare()?.result_body.as_deref()
    }

    /// Whether there was a result that got no fingerprint.
    pub fn has_unhashed_result(&self) -> bool {
        self.rare().is_some_and(|rare| rare.has_unhashed_result)
    }

    /// The row without its bodies, if it was kept.
    pub fn row(&self) -> Option<&[u8]> {
        self.rare()?.row.as_deref()
    }

    /// Whether two rows of one span say the same, with or without bodies.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let facts = |call: &Self| (call.name, call.root, call.time, call.seq(), call.call_key, call.status);
        facts(self) == facts(other) && self.fingerprint == other.fingerprint && self.result() == other.result()
    }
}

/// One model request.
#[derive(Debug, Clone)]
pub struct Model {
    pub name: Option<Name>,
    pub agent: Option<Name>,
    pub span: Option<SpanKey>,
    pub request: Option<RequestKey>,
    pub root: RootKey,
    pub time: Option<Interval>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub has_failed: bool,
    /// Whether its reply ended the agent's turn, and `history` is all that its prompt listed.
    pub is_closing: bool,
    /// On a conversation's first turn, a short digest of what the user said.
    pub opening: Option<u16>,
    /// Whether it ended for tool use, without saying which.
    pub awaits_tools: bool,
    /// The calls that its reply asked for.
    pub requested: ThinVec<Mention>,
    /// The calls of the current user turn that its prompt listed.
    pub history: ThinVec<Mention>,
}

impl Model {
    /// Whether two rows of one span say the same. A prompt is not always read, so history does not count.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let facts = |model: &Self| (model.name, model.request, model.time.map(|time| time.start));
        facts(self) == facts(other) && self.requested == other.requested
    }
}

/// A call as a model's reply or prompt tells of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mention {
    pub name: Option<Name>,
    pub call_key: Option<CallKey>,
    /// Why it needs no span, if it needs none.
    pub kind: Option<RequestKind>,
}

/// A span at which the run starts: a `run` row.
#[derive(Debug, Clone)]
pub struct Root {
    pub key: RootKey,
    pub name: Option<Name>,
    pub time: Option<Interval>,
    pub conversation: Option<ConversationKey>,
    pub status: Status,
    /// What the source's own oracle says of the run.
    pub passed: Option<bool>,
    pub claims: Option<Box<Claims>>,
}

/// What a `run` row says of its run's completeness. `evidence::proof` decides what that is worth.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claims {
    /// An earlier gate's stamp, as it was spelt.
    pub stamp: Option<CompactString>,
    /// The producer's own evidence that nothing under the root was lost, and the number of calls there.
    pub whole: Option<(WholeBy, u64)>,
    /// The findings that an earlier gate waived.
    pub allowed: Vec<Reason>,
}

/// A sign of lost data. Text that does not apply is empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub reason: Reason,
    pub trace: Option<TraceKey>,
    /// The trace that a dangling link points into.
    pub target_trace: Option<TraceKey>,
    /// The span that is missing or in conflict.
    pub span_id: CompactString,
    /// The tool whose link dangles.
    pub name: CompactString,
    /// The request that a dangling link names, a file position, a gate's reasons or an unknown reason.
    pub detail: CompactString,
}

impl Gap {
    pub fn new(reason: Reason) -> Self {
        Self { reason, trace: None, target_trace: None, span_id: "".into(), name: "".into(), detail: "".into() }
    }

    pub fn finding(&self) -> Finding {
        Finding::about(self.reason, &self.name, &self.span_id).with(self.detail.clone())
    }
}
