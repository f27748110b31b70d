//! Proof that a run has every call that was made.
//!
//! Proof that travels in rows is bound to the calls that it was given for, so it never excuses a later loss.

use crate::finding::{Cure, Finding, Reason};
use crate::row::WholeBy;
use crate::run::{Call, RootKey, Run, SpanKey};
use foldhash::HashMap;
use std::fmt;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How well a run is known to have all its calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Proof {
    #[default]
    None,
    /// The rows at hand were checked against a log or an ack, and lack only calls of ignored tools.
    /// A later tool may not ignore those, and must not take them for a change.
    Partial,
    /// The producer vouches for each root, and the rows still have its calls.
    Producer(WholeBy),
    /// An earlier gate proved the run, and the rows still have its calls.
    Stamped,
    /// The rows at hand were checked against a log or an ack.
    Checked,
}

impl Proof {
    /// Whether every call is there, so that a missing one was never made.
    pub fn is_whole(self) -> bool {
        !matches!(self, Self::None | Self::Partial)
    }

    fn is_fresh(self) -> bool {
        matches!(self, Self::Partial | Self::Checked)
    }

    /// What two proofs show together.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            (Self::Partial, Self::Partial) => Self::Partial,
            _ if self.is_fresh() || other.is_fresh() => Self::Checked,
            _ => Self::Stamped,
        }
    }

    /// Whether a finding no longer holds a run that has this proof.
    pub fn cures(self, reason: Reason) -> bool {
        match reason.cure() {
            Cure::Proof => self != Self::None,
            Cure::FreshProof => self.is_fresh(),
            Cure::None | Cure::Rows | Cure::Ack => false,
        }
    }

    /// The proof that a run's own rows carry, or the finding that they have lost calls since it was given.
    pub(super) fn carried_by(run: &Run) -> Result<Self, Finding> {
        if run.receipts.iter().any(|receipt| receipt.is_proven) {
            return Ok(Self::Stamped);
        }
        if run.roots.iter().all(|root| root.claims.is_none()) {
            return Ok(Self::None);
        }
        match by_stamp(run)? {
            Self::None => by_producer(run),
            stamped => Ok(stamped),
        }
    }
}

fn lost_since(proven: u64, left: u64) -> Finding {
    Finding::new(Reason::NotAsProven).with(format!("calls then {proven}, now {left}"))
}

fn by_stamp(run: &Run) -> Result<Proof, Finding> {
    let stamps = run.roots.iter().filter_map(|root| Stamp::read(root.claims.as_ref()?.stamp.as_ref()?));
    let Some(stamp) = stamps.max() else {
        return Ok(Proof::None);
    };
    match Stamp::of(run) {
        now if now == stamp => Ok(Proof::Stamped),
        // Rows were added, so the stamp is of a part of this run.
        now if now.calls > stamp.calls => Ok(Proof::None),
        now => Err(lost_since(stamp.calls, now.calls)),
    }
}

fn by_producer(run: &Run) -> Result<Proof, Finding> {
    let mut counts: HashMap<RootKey, u64> = HashMap::default();
    for calls in run.calls.chunk_by(|a, b| a.root == b.root) {
        *counts.entry(calls[0].root).or_default() += calls.len() as u64;
    }
    let mut weakest = None;
    let mut vouched_roots = 0;
    for root in &run.roots {
        let Some((by, calls)) = root.claims.as_ref().and_then(|claims| claims.whole) else { continue };
        let left = counts.remove(&root.key).unwrap_or(0);
        if left < calls {
            return Err(lost_since(calls, left));
        }
        vouched_roots += usize::from(left == calls);
        weakest = Some(weakest.map_or(by, |other: WholeBy| other.min(by)));
    }
    let is_all_vouched_for = vouched_roots == run.roots.len() && counts.is_empty();
    Ok(weakest.filter(|_| is_all_vouched_for).map_or(Proof::None, Proof::Producer))
}

/// The calls that a gate proved: their number, and a digest of their names and span ids. Arguments are
/// left out, since `tg-fp` may hash them under any rules afterwards. Stamps are stored, so this never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    calls: u64,
    digest: u64,
}

impl Stamp {
    pub fn of(run: &Run) -> Self {
        let digest_of =
            |call: &Call| xxh3_64_with_seed(call.name.as_bytes(), call.span_key().map_or(0, SpanKey::number));
        Self { calls: run.calls.len() as u64, digest: run.calls.iter().map(digest_of).fold(0, u64::wrapping_add) }
    }

    fn read(spelling: &str) -> Option<Self> {
        let (calls, digest) = spelling.split_once(':')?;
        Some(Self { calls: calls.parse().ok()?, digest: u64::from_str_radix(digest, 16).ok()? })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{:016x}", self.calls, self.digest)
    }
}
