//! Rows grouped into runs: a small record of each row, without repeats, and calls in call order.
//!
//! Nothing here depends on the order of rows, unless they have no times and no counter. Nothing here
//! judges: that is the job of `evidence`.

mod attempts;
mod conversation;
mod fingerprint;
mod ids;
mod load;
pub mod manifest;
mod name;
mod parse;
mod receipt;
mod record;
mod runs;
#[cfg(test)]
pub mod samples;
mod settle;
mod span_id;

pub use attempts::Attempts;
pub use fingerprint::Fingerprint;
pub use ids::{AckKey, CallKey, ConversationKey, RequestKey, RootKey, SpanKey, TraceKey};
pub use load::{Batch, Keep, Loader};
pub use name::{LooseName, Name};
pub use parse::text;
pub use receipt::{StoredReceipt, Tally};
pub use record::{Call, Claims, Detail, Gap, Interval, Mention, Model, Origin, Root, Turn};
pub use runs::Runs;
pub use span_id::SpanId;

use crate::fingerprint::Hasher;
use crate::row::Status;
use compact_str::CompactString;
use std::sync::Arc;
use thin_vec::ThinVec;

/// The rows of one run. There may be millions, so what is often empty takes one word.
#[derive(Clone, Default)]
pub struct Run {
    pub id: CompactString,
    /// Empty if no row has one.
    pub case: CompactString,
    /// In call order, once the run is settled.
    pub calls: ThinVec<Call>,
    /// In time order, once the run is settled.
    pub models: ThinVec<Model>,
    /// In time order, once the run is settled.
    pub roots: ThinVec<Root>,
    pub gaps: ThinVec<Gap>,
    pub receipts: ThinVec<StoredReceipt>,
    /// Model and run rows as text, if they were kept.
    pub other_rows: ThinVec<Box<[u8]>>,
    /// The rules of its fingerprints.
    pub hasher: Option<Arc<Hasher>>,
    /// The conversation of its rows, for when its roots name none or are lost.
    inner_conversation: Option<ConversationKey>,
    /// Whether its id is more than that of its trace.
    pub has_own_id: bool,
}

/// The id and the case of a run.
#[derive(Clone, Copy, Default)]
pub struct RunName<'r> {
    pub id: &'r str,
    /// Empty if it has none.
    pub case: &'r str,
}

/// What people call a run: its case, or its id if it has none.
pub fn title<'r>(case: &'r str, run_id: &'r str) -> &'r str {
    if case.is_empty() { run_id } else { case }
}

impl Run {
    /// A run with no rows yet.
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), has_own_id: true, ..Self::default() }
    }

    pub fn name(&self) -> RunName<'_> {
        RunName { id: &self.id, case: &self.case }
    }

    /// Takes in the rows of `other`.
    pub fn absorb(&mut self, mut other: Self) {
        self.note_case(&other.case);
        self.note_conversation(other.inner_conversation);
        // An empty list that is appended to takes room for four, and most runs have one root.
        fn add<T>(rows: &mut ThinVec<T>, mut more: ThinVec<T>) {
            if rows.is_empty() { *rows = more } else { rows.append(&mut more) }
        }
        add(&mut self.calls, other.calls);
        add(&mut self.models, other.models);
        add(&mut self.roots, other.roots);
        self.gaps.append(&mut other.gaps);
        self.receipts.append(&mut other.receipts);
        self.other_rows.append(&mut other.other_rows);
        self.hasher = self.hasher.take().or(other.hasher);
        self.has_own_id |= other.has_own_id;
    }

    /// Takes all rows out, in no more memory than they need. What is left keeps its capacity.
    fn take_exact(&mut self) -> Self {
        fn exact<T>(rows: &mut ThinVec<T>) -> ThinVec<T> {
            let mut taken = ThinVec::with_capacity(rows.len());
            taken.append(rows);
            taken
        }
        let mut taken = std::mem::take(self);
        std::mem::swap(&mut taken.calls, &mut self.calls);
        std::mem::swap(&mut taken.models, &mut self.models);
        std::mem::swap(&mut taken.roots, &mut self.roots);
        Self { calls: exact(&mut self.calls), models: exact(&mut self.models), roots: exact(&mut self.roots), ..taken }
    }

    /// Of several cases the least is kept, so that row order does not matter.
    fn note_case(&mut self, case: &str) {
        if !case.is_empty() && (self.case.is_empty() || case < self.case.as_str()) {
            self.case = case.into();
        }
    }

    fn note_conversation(&mut self, conversation: Option<ConversationKey>) {
        self.inner_conversation = self.inner_conversation.into_iter().chain(conversation).min();
    }

    pub fn conversation(&self) -> Option<ConversationKey> {
        self.roots.iter().find_map(|root| root.conversation).or(self.inner_conversation)
    }

    /// Whether this is a run at all. The model host's side of a link is not.
    pub fn is_run(&self) -> bool {
        !self.id.is_empty() && (self.has_own_id || !self.calls.is_empty() || self.has_structure())
    }

    /// Whether a person or a script wrote all its calls, which makes them complete by definition.
    pub fn is_written(&self) -> bool {
        let mut with_rows = self.calls.iter().filter(|call| !call.is_name_only()).peekable();
        with_rows.peek().is_some() && with_rows.all(|call| call.origin == Origin::Written)
    }

    /// Whether nothing but its trace names it, as when the root with its case and id was lost.
    pub fn is_unnamed(&self) -> bool {
        self.case.is_empty() && !self.has_own_id
    }

    /// Whether only a conversation id holds its traces together, so that other turns may be missing.
    pub fn is_bounded_by_conversation(&self) -> bool {
        self.conversation().is_some() && !self.has_own_id
    }

    /// Whether the structure check has anything to go by.
    pub fn has_structure(&self) -> bool {
        !self.roots.is_empty() || !self.gaps.is_empty()
    }

    /// Whether the run failed. Without a `run` row, that is not known.
    pub fn has_failed(&self) -> Option<bool> {
        self.roots.iter().map(|root| root.status == Status::Error).max()
    }

    /// What the source's own oracle says of the run.
    pub fn passed(&self) -> Option<bool> {
        self.roots.iter().filter_map(|root| root.passed).min()
    }

    /// From the start of its first root to the end of its last.
    pub fn time(&self) -> Option<Interval> {
        let times = self.roots.iter().filter_map(|root| root.time);
        times.reduce(|a, b| Interval::new(a.start.min(b.start), a.end().max(b.end())))
    }

    /// The model request that ended last. That is the outermost agent's, since sub-agents end first.
    fn last_reply(&self) -> Option<&Model> {
        self.models.iter().max_by_key(|model| model.time.map(|time| time.end()))
    }

    /// Whether it is part of a conversation whose first turn it does not show.
    pub fn starts_midway(&self) -> bool {
        let first_trace = self.roots.first().map(|root| root.key.trace);
        let mut closings = self.models.iter().filter(|model| model.is_closing && Some(model.root.trace) == first_trace);
        self.is_bounded_by_conversation() && !closings.any(|model| model.opening.is_some())
    }

    /// The input and the output tokens of its model requests, where any request has them.
    pub fn tokens(&self) -> (Option<u64>, Option<u64>) {
        let sum = |tokens: fn(&Model) -> Option<u32>| {
            self.models.iter().filter_map(tokens).map(u64::from).reduce(|a, b| a + b)
        };
        (sum(|model| model.input_tokens), sum(|model| model.output_tokens))
    }

    /// The `rules` of its fingerprints, unless they are the default ones.
    pub fn rules(&self) -> Option<serde_json::Value> {
        let hasher = self.hasher.as_ref().filter(|hasher| !hasher.json.is_empty())?;
        serde_json::from_str(&hasher.json).ok()
    }

    /// Whether `tg-reduce` wrote rows of a root and was stopped before it wrote that root's own.
    pub fn is_cut_short(&self) -> bool {
        let mut ended: Vec<RootKey> = self.roots.iter().map(|root| root.key).collect();
        ended.sort_unstable();
        let named = self.calls.iter().map(|call| call.root).chain(self.models.iter().map(|model| model.root));
        named.filter(|root| root.span.is_some()).any(|root| ended.binary_search(&root).is_err())
    }
}
