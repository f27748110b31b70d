//! A run within a trace, and what its spans add to its row: conversation, failure and seal.

use super::seal::{Outcome, Seal};
use super::trace::{ScopeId, TextId};

/// An index into a trace's runs.
pub type RunIndex = u32;

/// What is remembered of a run.
#[derive(Default)]
pub struct Run {
    pub id: TextId,
    /// The span at which it starts, unless that is lost.
    pub span_id: TextId,
    /// Whether anything shows it to be more than a health check.
    pub is_run: bool,
    /// Packed.
    pub unwritten_row: Option<Box<[u8]>>,
    /// The conversation of its earliest span that names one, and that span's start.
    pub conversation: Option<(TextId, u64)>,
    /// Its latest step outside of any call.
    pub last_step: Option<LastStep>,
    /// The call rows that lie under it.
    pub calls: u64,
    /// Its row is out, and tells of no failure.
    pub is_written_as_sound: bool,
    pub sealed: Option<Box<Sealed>>,
}

/// A run ended as its last step did: a failure before that was recovered from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastStep {
    pub start_ns: u64,
    /// Whether the agent that took it failed.
    pub has_crashed: bool,
}

/// The seal on the span at which a run starts.
pub struct Sealed {
    pub seal: Seal,
    /// The scope of that span.
    pub scope: ScopeId,
    /// The nearest run above whose seal counts these spans too.
    pub outer: Option<RunIndex>,
    /// Some row of the run is of a span that the seal does not count, as from another process.
    pub has_uncounted_rows: bool,
}

impl Run {
    pub fn has_crashed(&self) -> bool {
        self.last_step.is_some_and(|step| step.has_crashed)
    }

    /// Whether its seal counts a span that has not arrived.
    pub fn is_short(&self) -> bool {
        self.sealed.as_ref().is_some_and(|sealed| sealed.seal.outcome() == Outcome::Short)
    }

    /// Whether its seal shows that nothing under it was lost.
    pub fn is_whole(&self) -> bool {
        self.sealed.as_ref().is_some_and(|sealed| sealed.seal.outcome() == Outcome::Met && !sealed.has_uncounted_rows)
    }
}
