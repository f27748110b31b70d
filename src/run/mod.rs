//! Rows grouped into runs: a small record for each call, call order, and the structure check.
//!
//! Nothing here depends on the order of rows, unless they have no times and no counter.

mod attempts;
mod finding;
mod leniency;
mod load;
pub mod manifest;
mod parse;
mod record;
mod requests;
mod structure;
mod unmatched;

pub use attempts::Attempts;
pub use finding::{Finding, Reason};
pub use leniency::Leniency;
pub use load::{Batch, Keep, Loader};
pub use parse::{id_key, span_in_trace, text};
pub use record::{Call, Detail, Fingerprint, Gap, Model, Name, Place, Receipted, Requested, Start};
pub use structure::{Assurance, Surroundings};
pub use unmatched::{Label, unmatched};

use crate::error::Outcome;
use crate::fingerprint::Hasher;
use compact_str::CompactString;
use rayon::prelude::*;
use std::sync::Arc;
use thin_vec::ThinVec;

/// The rows of one run.
#[derive(Clone, Default)]
pub struct Run {
    pub id: CompactString,
    pub case: CompactString,
    /// In call order, once the run is settled.
    pub calls: Vec<Call>,
    pub models: Vec<Model>,
    pub requested: Vec<Requested>,
    pub starts: Vec<Start>,
    pub gaps: ThinVec<Gap>,
    pub receipts: ThinVec<Receipted>,
    /// Model and run rows as text, if they were kept.
    pub other_rows: ThinVec<Box<[u8]>>,
    /// The rules of its fingerprints.
    pub hasher: Option<Arc<Hasher>>,
    /// Whether its id is only that of its trace.
    pub is_anonymous: bool,
    /// Whether it was typed before its ignored calls were dropped.
    had_typed_calls: bool,
}

impl Run {
    /// Takes in the rows of `other`.
    pub fn absorb(&mut self, mut other: Self) {
        self.note_case(other.case);
        self.calls.append(&mut other.calls);
        self.models.append(&mut other.models);
        self.requested.append(&mut other.requested);
        self.starts.append(&mut other.starts);
        self.gaps.append(&mut other.gaps);
        self.receipts.append(&mut other.receipts);
        self.other_rows.append(&mut other.other_rows);
        self.hasher = self.hasher.take().or(other.hasher);
        self.is_anonymous &= other.is_anonymous;
    }

    /// Takes all rows out of this group, for the run `id`.
    pub fn take_rows(&mut self, id: &str) -> Self {
        let emptied = Self { id: self.id.clone(), is_anonymous: true, ..Self::default() };
        Self { id: id.into(), is_anonymous: false, ..std::mem::replace(self, emptied) }
    }

    /// Rows that were taken out of this group, for the run `id`.
    pub fn part_of(&self, id: &str, call: Call, gaps: ThinVec<Gap>) -> Self {
        Self { id: id.into(), calls: vec![call], gaps, hasher: self.hasher.clone(), ..Self::default() }
    }

    /// Of several cases the least is kept, so that row order does not matter.
    fn note_case(&mut self, case: CompactString) {
        if !case.is_empty() && (self.case.is_empty() || case < self.case) {
            self.case = case;
        }
    }

    /// Whether this is a run at all. The model host's side of a link is not.
    pub fn is_run(&self) -> bool {
        let has_only_requests = self.calls.is_empty() && !self.has_structure();
        !(self.id.is_empty() || self.is_anonymous && has_only_requests)
    }

    /// Whether the calls were typed, and so are complete by definition.
    pub fn is_typed(&self) -> bool {
        (self.had_typed_calls || !self.calls.is_empty()) && self.calls.iter().all(|call| call.is_typed)
    }

    /// Whether the structure check has anything to go by.
    pub fn has_structure(&self) -> bool {
        !self.starts.is_empty() || !self.gaps.is_empty()
    }

    /// Whether a gate has checked the run id by id.
    pub fn is_proven(&self) -> bool {
        self.starts.iter().any(|start| start.is_proven) || self.receipts.iter().any(|receipt| receipt.is_proven)
    }

    /// What the rows themselves say of their proof.
    pub fn assurance(&self) -> Assurance {
        if self.is_proven() { Assurance::Stamped } else { Assurance::None }
    }

    /// The `rules` of its fingerprints, unless they are the default ones.
    pub fn rules(&self) -> Option<serde_json::Value> {
        serde_json::from_str(&self.hasher.as_ref().filter(|hasher| !hasher.json.is_empty())?.json).ok()
    }

    /// Drops repeated rows, turns differing ones into gaps, and puts the calls in order.
    pub fn settle(&mut self) {
        let mut conflicts = Vec::new();
        let call_id = |call: &Call| (call.place.trace, id_key(call.span_id.as_bytes()));
        drop_repeats(&mut self.calls, call_id, |kept, again| {
            conflicts.extend((!kept.agrees_with(again)).then(|| Gap::conflict(kept.span_id.clone())));
        });
        drop_repeats(
            &mut self.models,
            |model| (model.place.trace, model.span_key),
            |kept, again| {
                conflicts.extend((kept.content != again.content).then(|| Gap::conflict("".into())));
            },
        );
        drop_repeats(
            &mut self.starts,
            |start| (start.place.trace, start.place.run_span.into()),
            |kept, again| {
                kept.is_proven |= again.is_proven;
                conflicts.extend(
                    ((kept.name_key, kept.status) != (again.name_key, again.status)).then(|| Gap::conflict("".into())),
                );
            },
        );
        drop_repeats(&mut self.requested, |request| (0, request.origin), |_, _| {});
        self.receipts.dedup();
        conflicts.extend((self.receipts.len() > 1).then(|| Gap::conflict("".into())));
        self.gaps.extend(conflicts);
        self.gaps.sort();
        self.gaps.dedup();
        let is_in_order = self.calls.is_sorted_by(|a, b| a.start_ns < b.start_ns);
        if !is_in_order && self.calls.iter().all(|call| call.has_time) {
            self.calls.sort_by(|a, b| (a.start_ns, a.end_ns, &a.span_id).cmp(&(b.start_ns, b.end_ns, &b.span_id)));
        }
        // Hosts share no clock, so a producer's own counter wins.
        if self.calls.iter().all(|call| call.has_seq) {
            self.calls.sort_by_key(|call| call.seq);
        }
    }
}

/// Keeps the first row of each id, and shows it each repeat. A row whose key is zero has no id.
fn drop_repeats<T>(rows: &mut Vec<T>, id: impl Fn(&T) -> (u64, u64), mut repeat: impl FnMut(&mut T, &T)) {
    if rows.len() < 2 {
        return;
    }
    let mut ids: Vec<_> = rows.iter().map(id).zip(0..).filter(|((_, key), _)| *key != 0).collect();
    ids.sort_unstable();
    let mut is_repeat = Vec::new();
    for group in ids.chunk_by(|a, b| a.0 == b.0) {
        for &(_, index) in &group[1..] {
            is_repeat.resize(rows.len(), false);
            is_repeat[index] = true;
            let (earlier, later) = rows.split_at_mut(index);
            repeat(&mut earlier[group[0].1], &later[0]);
        }
    }
    let mut is_repeat = is_repeat.into_iter();
    rows.retain(|_| is_repeat.next() != Some(true));
}

/// All the rows of an input.
#[derive(Clone, Default)]
pub struct Runs {
    /// By id, with the groups that are no runs.
    pub runs: Vec<Run>,
    /// Rows with no run id.
    pub stray: Run,
    /// The distinct rules of the fingerprints.
    pub hashers: Vec<Arc<Hasher>>,
    /// What reading them means for the exit status.
    pub outcome: Outcome,
}

impl Runs {
    fn settle(&mut self) {
        self.runs.par_sort_unstable_by(|a, b| a.id.cmp(&b.id));
        self.runs.par_iter_mut().for_each(Run::settle);
        self.stray.settle();
        // Every run is told of these, and one of each reason says as much as a thousand.
        self.stray.gaps.dedup_by(|later, earlier| later.reason == earlier.reason);
    }

    /// Hashes made under different rules must never meet.
    pub fn check_one_set_of_rules(&self) -> Result<(), String> {
        match self.hashers.as_slice() {
            [first, second, ..] => {
                Err(format!("some calls were hashed under {} and some under {}", first.describe(), second.describe()))
            }
            _ => Ok(()),
        }
    }

    /// With no run to hold, a loss must still be told.
    pub fn loss_without_runs(&self, judged: usize) -> Option<String> {
        (judged == 0 && !(self.stray.gaps.is_empty() && self.stray.calls.is_empty()))
            .then(|| "some input was lost, or has no run id".into())
    }

    /// Adds rows to their runs.
    pub fn absorb(&mut self, parts: Vec<Run>) {
        self.runs.extend(parts);
        self.runs.par_sort_by(|a, b| a.id.cmp(&b.id));
        self.runs.dedup_by(|later, earlier| {
            (later.id == earlier.id).then(|| earlier.absorb(std::mem::take(later))).is_some()
        });
        self.settle();
    }

    /// The place of a run in `runs`.
    fn index_of(&self, id: &str) -> Option<usize> {
        self.runs.binary_search_by(|run| run.id.as_str().cmp(id)).ok()
    }

    /// The run of that id.
    pub fn get(&self, id: &str) -> Option<&Run> {
        self.index_of(id).map(|index| &self.runs[index]).filter(|run| run.is_run())
    }

    /// The runs, without the groups that are none.
    pub fn real(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.is_run())
    }

    /// Every group of rows, the stray ones too.
    pub fn groups(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().chain([&self.stray])
    }
}
