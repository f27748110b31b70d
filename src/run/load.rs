//! Reading rows and dumps into runs. Workers parse and hash; the serial stage only files their groups.

use super::parse::{RowReader, text};
use super::{Run, Runs};
use crate::error::Outcome;
use crate::fingerprint::{Hasher, Policy};
use crate::input::{Inputs, Notify};
use crate::parallel::lock;
use crate::source::{Ending, Gatherer, Item, Source, Wanted};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use std::hash::BuildHasher;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

/// What is kept beyond the small record of each call.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keep {
    /// The canonical arguments of calls that have them.
    pub args: bool,
    /// The rows without bodies, to export them.
    pub rows: bool,
    /// Each chunk's rows as they were, to pass them on.
    pub copies: bool,
    /// The fingerprints of the results in dumps. Rows give theirs anyway.
    pub results: bool,
    /// The results of calls, as JSON.
    pub result_bodies: bool,
    /// Whether receipts may stand in for rows.
    pub receipts: bool,
}

/// The rows of one chunk.
#[derive(Default)]
pub struct Batch {
    groups: Vec<Run>,
    hashers: Vec<Arc<Hasher>>,
    /// What the user is to be told of damage.
    messages: Vec<String>,
    /// Set on the last batch.
    ending: Option<Ending>,
    /// The rows as NDJSON, with [`Keep::copies`].
    pub copies: Vec<u8>,
}

/// Gathers batches into runs.
#[derive(Clone, Default)]
pub struct Loader {
    all: Runs,
    /// The place of each run, by the hash of its id. A map would hold each id again.
    places: HashTable<u32>,
    id_hasher: RandomState,
}

impl Loader {
    /// Reads all of `inputs`.
    pub fn load(inputs: Inputs, policy: &Policy, keep: Keep, notify: Notify) -> Runs {
        let mut loader = Self::default();
        Self::read(inputs, policy, keep, |batch| loader.add(batch, notify));
        loader.finish()
    }

    /// Parses `inputs` in parallel, and hands on each chunk's rows in order.
    pub fn read(inputs: Inputs, policy: &Policy, keep: Keep, mut consume: impl FnMut(Batch) -> ControlFlow<()> + Send) {
        // The reader may be on a thread of its own, so messages travel with the batches.
        let messages = Mutex::new(Vec::new());
        let notify = |message: &str| lock(&messages).push(message.to_owned());
        let mut send = |batch| consume(Batch { messages: std::mem::take(&mut lock(&messages)), ..batch });
        let wanted = Wanted {
            results: keep.results || keep.result_bodies,
            bodies: keep.copies || keep.result_bodies,
            canonical_args: keep.args,
        };
        let source = Source { inputs, policy, wanted, notify: &notify };
        let ending = source.read(|| Grouper { keep, ..Grouper::default() }, &mut send);
        let _is_last = send(Batch { ending: Some(ending), ..Batch::default() });
    }

    /// Files a batch, and tells whether more are to come.
    pub fn add(&mut self, batch: Batch, notify: Notify) -> ControlFlow<()> {
        batch.groups.into_iter().for_each(|group| self.file(group));
        batch.hashers.iter().for_each(|hasher| note_hasher(&mut self.all.hashers, hasher));
        batch.messages.iter().for_each(|message| notify(message));
        let Some(Ending { outcome, advice }) = batch.ending else {
            return ControlFlow::Continue(());
        };
        self.all.advice = advice;
        // A torn record has become a gap, so only unusable input shows in the outcome.
        if outcome == Outcome::Unusable {
            self.all.outcome = outcome;
        }
        ControlFlow::Break(())
    }

    fn file(&mut self, group: Run) {
        if group.id.is_empty() {
            return self.all.stray.absorb(group);
        }
        let runs = &mut self.all.runs;
        let hash = |run: &Run| self.id_hasher.hash_one(run.id.as_str());
        let is_its_run = |place: &u32| runs[*place as usize].id == group.id;
        match self.places.entry(hash(&group), is_its_run, |place| hash(&runs[*place as usize])) {
            Entry::Occupied(known) => runs[*known.get() as usize].absorb(group),
            Entry::Vacant(free) => {
                free.insert(runs.len() as u32);
                runs.push(group);
            }
        }
    }

    /// The runs.
    pub fn finish(self) -> Runs {
        let Self { mut all, places, .. } = self;
        drop(places);
        all.settle();
        all
    }
}

fn note_hasher(hashers: &mut Vec<Arc<Hasher>>, hasher: &Arc<Hasher>) {
    if !hashers.iter().any(|known| known.json == hasher.json) {
        hashers.push(Arc::clone(hasher));
    }
}

/// Makes a group of each stretch of rows with one run id.
#[derive(Default)]
struct Grouper {
    keep: Keep,
    reader: RowReader,
    batch: Batch,
    /// The group being filled. It keeps its capacity; what is handed on is sized exactly.
    group: Run,
    is_open: bool,
}

impl Grouper {
    fn close_group(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.batch.groups.push(self.group.take_exact());
        }
    }
}

impl Gatherer for Grouper {
    type Batch = Batch;

    fn add(&mut self, Item { row, hashed, arena, .. }: &Item) -> Result<(), String> {
        if !self.is_open || row.ids.run_id != self.group.id.as_bytes() {
            self.close_group();
            self.is_open = true;
            self.group.id = text(row.ids.run_id);
        }
        self.reader.add_row(&mut self.group, row, hashed, arena, self.keep)?;
        if let Some(hasher) = hashed.hasher
            && !self.group.hasher.as_ref().is_some_and(|last| Arc::ptr_eq(last, hasher))
        {
            note_hasher(&mut self.batch.hashers, hasher);
            self.group.hasher = Some(Arc::clone(hasher));
        }
        if self.keep.copies {
            row.write_line(&mut self.batch.copies);
        }
        Ok(())
    }

    fn take(&mut self) -> Batch {
        self.close_group();
        std::mem::take(&mut self.batch)
    }
}
