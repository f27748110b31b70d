//! Reading rows into runs. Workers parse and hash; the serial stage only files their groups.

use super::parse::{RowReader, text};
use super::{Gap, Run, Runs};
use crate::error::{Damage, Harm, Outcome};
use crate::fingerprint::{Hasher, Policy, Scratch};
use crate::input::{Chunk, Inputs, Losses, Notify, Records, Splitting, read_in_parallel};
use crate::row::{GapReason, Row};
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

/// What is kept beyond the small record of each call.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keep {
    /// The canonical arguments of calls that have them.
    pub args: bool,
    /// The rows without bodies, to export them.
    pub rows: bool,
    /// Each chunk's rows as they were, to pass them on.
    pub copies: bool,
    /// Whether receipts may stand in for rows.
    pub receipts: bool,
}

/// The rows of one chunk.
#[derive(Default)]
pub struct Batch {
    groups: Vec<Run>,
    hashers: Vec<Arc<Hasher>>,
    damage: Vec<Damage>,
    known_file: Option<Arc<str>>,
    /// The rows as NDJSON, with [`Keep::copies`].
    pub copies: Vec<u8>,
}

/// Gathers batches into runs.
#[derive(Clone, Default)]
pub struct Loader {
    all: Runs,
    index: HashMap<CompactString, u32>,
    losses: Losses,
}

impl Loader {
    /// Reads all of `inputs`.
    pub fn load(inputs: Inputs, policy: &Policy, keep: Keep, notify: Notify) -> Runs {
        let mut loader = Self::default();
        Self::read(inputs, policy, keep, |batch| loader.add(batch, notify));
        loader.finish(notify)
    }

    /// Parses `inputs` in parallel, and hands on each chunk's rows in order.
    pub fn read(inputs: Inputs, policy: &Policy, keep: Keep, mut consume: impl FnMut(Batch) -> ControlFlow<()> + Send) {
        read_in_parallel(
            inputs,
            Splitting::ArraysOnly,
            |state, chunk| read_chunk(&chunk, policy, keep, state),
            |batch| consume(batch.unwrap_or_else(|damage| Batch { damage: vec![damage], ..Batch::default() })),
        );
    }

    /// Files a batch. After unusable input there is no point in reading on.
    pub fn add(&mut self, batch: Batch, notify: Notify) -> ControlFlow<()> {
        for group in batch.groups {
            match self.index.get(&group.id) {
                Some(&known) => self.all.runs[known as usize].absorb(group),
                None if group.id.is_empty() => self.all.stray.absorb(group),
                None => {
                    self.index.insert(group.id.clone(), self.all.runs.len() as u32);
                    self.all.runs.push(group);
                }
            }
        }
        batch.hashers.iter().for_each(|hasher| note_hasher(&mut self.all.hashers, hasher));
        batch.known_file.iter().for_each(|file| self.losses.note_known(file));
        for damage in &batch.damage {
            self.losses.note(damage, notify);
            let (reason, detail) = (GapReason::UnreadableInput.name().into(), format_compact!("{}", damage.position));
            self.all.stray.gaps.push(Gap { reason, detail, ..Gap::default() });
        }
        if batch.damage.iter().any(|damage| damage.harm == Harm::Refused) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// The runs. A torn row has become a gap, so only unusable input shows in their outcome.
    pub fn finish(self, notify: Notify) -> Runs {
        let Self { mut all, losses, index } = self;
        drop(index);
        all.outcome =
            Some(losses.close("rows", notify)).filter(|outcome| *outcome == Outcome::Unusable).unwrap_or_default();
        all.settle();
        all
    }
}

fn note_hasher(hashers: &mut Vec<Arc<Hasher>>, hasher: &Arc<Hasher>) {
    if !hashers.iter().any(|known| known.json == hasher.json) {
        hashers.push(Arc::clone(hasher));
    }
}

#[derive(Default)]
struct State {
    arena: Bump,
    scratch: Scratch,
    reader: RowReader,
    /// The group being filled. It keeps its capacity; what is handed on is sized exactly.
    group: Run,
}

fn read_chunk(
    chunk: &Chunk,
    policy: &Policy,
    keep: Keep,
    State { arena, scratch, reader, group }: &mut State,
) -> Batch {
    let (mut batch, mut records) = (Batch::default(), Records::new(chunk));
    let mut is_open = false;
    while let Some(damage) = records.read_to_damage(arena, |record| {
        let row = Row::read(record)?;
        if !is_open || row.ids.run_id != group.id.as_bytes() {
            batch.groups.extend(std::mem::replace(&mut is_open, true).then(|| take_exact(group)));
            (group.id, group.is_anonymous) = (text(row.ids.run_id), true);
        }
        let hashed = policy.hash(&row, record.arena, scratch)?;
        reader.add_row(group, &row, &hashed, record.arena, keep)?;
        if let Some(hasher) = hashed.hasher
            && !group.hasher.as_ref().is_some_and(|last| Arc::ptr_eq(last, hasher))
        {
            note_hasher(&mut batch.hashers, hasher);
            group.hasher = Some(Arc::clone(hasher));
        }
        if keep.copies {
            record.write_line(&mut batch.copies);
        }
        Ok(())
    }) {
        batch.damage.push(damage);
    }
    batch.groups.extend(is_open.then(|| take_exact(group)));
    batch.known_file = records.has_any.then(|| chunk.start.file.clone());
    batch
}

fn take_exact(group: &mut Run) -> Run {
    fn exact<T>(rows: &mut Vec<T>) -> Vec<T> {
        let mut taken = Vec::with_capacity(rows.len());
        taken.append(rows);
        taken
    }
    let (calls, models, requested, starts) =
        (exact(&mut group.calls), exact(&mut group.models), exact(&mut group.requested), exact(&mut group.starts));
    let taken = std::mem::take(group);
    (group.calls, group.models, group.requested, group.starts) =
        (taken.calls, taken.models, taken.requested, taken.starts);
    Run { calls, models, requested, starts, ..taken }
}
