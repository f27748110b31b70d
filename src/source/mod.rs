//! Typed rows from any input: files of rows, and dumps, which are reduced in this process.
//!
//! A dump gives the rows that `tg-reduce` would write for it, and all dumps among the inputs are
//! one stream. Whatever cannot be read becomes a gap row. Nothing is read after unusable input.

mod dump_rows;
mod records;
mod sorting;

pub use records::read_records;

use crate::adapter::{Adapter, Choices};
use crate::error::{Damage, Outcome};
use crate::fingerprint::{self, Hashed, Policy};
use crate::input::{Buffer, Chunk, Framer, Inputs, Losses, Notify, Records, Splitting};
use crate::json::Value;
use crate::parallel::{lock, map_in_order};
use crate::reduce::{self, Budget, Facts, Hashing, Output, Reducer, Settings, reduce_chunk};
use crate::row::Row;
use bumpalo::Bump;
use dump_rows::DumpRows;
use sorting::{Content, Sorter};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// What a reader wants of a dump's calls beside their fingerprints. Files of rows give all they have.
#[derive(Debug, Clone, Copy, Default)]
pub struct Wanted {
    /// Results, as with `tg-reduce --results`.
    pub results: bool,
    /// The `args` and `result` of rows.
    pub bodies: bool,
    /// [`Hashed::args`].
    pub canonical_args: bool,
}

/// One row, with the digests of its bodies.
pub struct Item<'i, 'a> {
    pub row: &'i Row<'a>,
    pub hashed: &'i Hashed<'i>,
    pub arena: &'a Bump,
    /// The chunk that the row was read from, unless it was made from a dump.
    chunk: Option<&'i Chunk<'i>>,
}

impl Item<'_, '_> {
    /// Where the row came from, for a message.
    pub fn place(&self) -> String {
        match self.chunk.zip(self.row.original) {
            Some((chunk, record)) => chunk.position(record.offset).to_string(),
            None => place_of_span(self.row),
        }
    }
}

fn place_of_span(row: &Row) -> String {
    format!("span {} of run {}", String::from_utf8_lossy(row.ids.span_id), String::from_utf8_lossy(row.ids.run_id))
}

/// Turns consecutive rows into batches. Several work at once, each on its own rows.
pub trait Gatherer: Send {
    type Batch: Send;
    /// Whether records that are no rows are wanted too. They come unread, as [`Row::original`].
    const TAKES_ANY_RECORD: bool = false;
    /// Whether the fields of model rows are wanted. If not, those that come from a file have only their ids read.
    const READS_MODELS: bool = true;

    /// Takes a row, or says why it makes the input unusable.
    fn add(&mut self, item: &Item) -> Result<(), String>;
    /// The rows since the last batch.
    fn take(&mut self) -> Self::Batch;
}

/// How reading ended.
#[derive(Default)]
pub struct Ending {
    pub outcome: Outcome,
    /// What the user should know about dumps that could be read, such as how to record arguments.
    pub advice: Vec<String>,
}

/// What to read, and whom to tell of damage.
pub struct Source<'s> {
    pub inputs: Inputs,
    pub policy: &'s Policy,
    pub wanted: Wanted,
    pub notify: Notify<'s>,
}

/// The built-in adapters, compiled when the first dump is met.
fn builtin_adapter() -> &'static Adapter {
    static ADAPTER: OnceLock<Adapter> = OnceLock::new();
    ADAPTER.get_or_init(|| Adapter::new(&Choices::default()).expect("the built-in adapters compile"))
}

/// What a worker keeps from chunk to chunk.
struct Worker<G> {
    buffer: Buffer,
    arena: Bump,
    hashing: fingerprint::Scratch,
    reducing: reduce::Scratch,
    gatherer: Option<G>,
}

impl<G> Default for Worker<G> {
    fn default() -> Self {
        let (buffer, arena, hashing, reducing) = Default::default();
        Self { buffer, arena, hashing, reducing, gatherer: None }
    }
}

/// What a worker made of a chunk.
enum Parsed<B> {
    Rows { batch: B, damage: Vec<Damage>, known_file: Option<Arc<str>> },
    Facts(Box<Facts>),
}

impl Source<'_> {
    /// Reads in parallel, and hands the batches to `consume` in input order, each before the next
    /// read that may block. The rows of a dump come when their run is placed.
    pub fn read<G: Gatherer>(
        self,
        new_gatherer: impl Fn() -> G + Sync,
        consume: impl FnMut(G::Batch) -> ControlFlow<()> + Send,
    ) -> Ending {
        let Self { inputs, policy, wanted, notify } = self;
        let hashing = Hashing { policy, keeps_bodies: wanted.bodies, keeps_canonical_args: wanted.canonical_args };
        let settings = || Settings {
            adapter: builtin_adapter(),
            with_results: wanted.results,
            output: Output::Rows,
            hashing: Some(hashing),
        };
        let consume = Mutex::new(consume);
        let consume = |batch| lock(&consume)(batch);
        let mut sink = DumpRows::new(new_gatherer(), policy, &consume);
        let mut reducer = Reducer::new(Budget::DEFAULT, &mut sink);
        let mut framer = Framer::new(inputs, Splitting::Allowed);
        let mut sorter = Sorter::new(if G::TAKES_ANY_RECORD { Content::Rows } else { Content::Dump });
        let mut losses = Losses::default();
        let wants_keys = AtomicBool::new(true);
        let mut placed = Ok(());
        let mut is_stopped = false;
        map_in_order(
            |worker: &mut Worker<G>| {
                let frame = framer.next(&mut worker.buffer)?;
                Some(frame.map(|frame| (sorter.content_of(&frame.over(&worker.buffer)), frame)))
            },
            |worker, job| match job {
                Ok((Content::Rows, frame)) => {
                    let gatherer = worker.gatherer.get_or_insert_with(&new_gatherer);
                    read_rows(&frame.over(&worker.buffer), policy, gatherer, &mut worker.arena, &mut worker.hashing)
                }
                Ok((Content::Dump, frame)) => {
                    let chunk = frame.over(&worker.buffer);
                    let wants_keys = wants_keys.load(Ordering::Relaxed);
                    Parsed::Facts(Box::new(reduce_chunk(&settings(), &mut worker.reducing, &chunk, wants_keys)))
                }
                Err(damage) => Parsed::Facts(Box::new(Facts::lost(damage))),
            },
            |parsed| {
                match parsed {
                    Parsed::Rows { batch, damage, known_file } => {
                        known_file.iter().for_each(|file| losses.note_known(file));
                        damage.iter().for_each(|damage| losses.note(damage, notify));
                        is_stopped = consume(batch).is_break();
                    }
                    Parsed::Facts(mut facts) => {
                        facts.note_losses(&mut losses, notify);
                        placed = reducer.add(&facts, &settings()).and_then(|()| reducer.sink().flush());
                        wants_keys.store(reducer.wants_keys(), Ordering::Relaxed);
                    }
                }
                is_stopped |= placed.is_err() || losses.is_refused();
                if is_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            },
        );
        if !is_stopped {
            placed = reducer.finish();
        }
        let census = reducer.into_census();
        let mut outcome = losses.close("rows and no known trace format", notify);
        if let Some(cause) = sink.failure(placed) {
            notify(&cause);
            outcome = Outcome::Unusable;
        }
        let has_advice = !census.formats.is_empty() && outcome != Outcome::Unusable && !is_stopped;
        Ending { outcome, advice: if has_advice { census.advice(&settings()) } else { Vec::new() } }
    }
}

/// Hands a gatherer the gap for input that could not be read.
fn add_gap(gatherer: &mut impl Gatherer, damage: Option<&Damage>) {
    let row = Row::unreadable(damage);
    let _unusable_anyway =
        gatherer.add(&Item { row: &row, hashed: &Hashed::default(), arena: &Bump::new(), chunk: None });
}

fn read_rows<G: Gatherer>(
    chunk: &Chunk,
    policy: &Policy,
    gatherer: &mut G,
    arena: &mut Bump,
    scratch: &mut fingerprint::Scratch,
) -> Parsed<G::Batch> {
    let mut records = Records::new(chunk);
    let mut damage = Vec::new();
    while let Some(found) = records.read_to_damage(arena, |record| {
        let row = match record.value.members() {
            _ if G::TAKES_ANY_RECORD => Row { original: Some(record), ..Row::default() },
            [(b"kind", Value::String(kind)), ..] if !G::READS_MODELS && kind.raw() == b"model" => {
                Row::unread_model(record)
            }
            _ => Row::read(record)?,
        };
        let hashed = policy.hash(&row, record.arena, scratch)?;
        gatherer.add(&Item { row: &row, hashed: &hashed, arena: record.arena, chunk: Some(chunk) })
    }) {
        add_gap(gatherer, Some(&found));
        damage.push(found);
    }
    Parsed::Rows { batch: gatherer.take(), damage, known_file: records.has_any.then(|| chunk.start.file.clone()) }
}
