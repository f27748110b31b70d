//! Runs that are told record by record: transcripts, log events and lists of messages.
//!
//! Adapters turn each record into [`Event`]s, in parallel. Here, in input order, the events are
//! sorted by session, and wait on disk if they are many. A session with an id is put together at the
//! end of input, since any later file may tell of it again; one without is put together when it ends.
//! So memory holds one session at a time, and nothing depends on threads or on where chunks end.

mod account;
mod event;
mod evidence;
mod members;
mod merge;
mod pieces;
mod read;
mod rows;
mod spans;
mod thread;

pub use read::{Record, Recorder};
pub use rows::Summary;

use crate::row::Row;
use crate::sink::Sink;
use crate::waiting::{Siblings, Store};
use account::Session;
use bumpalo::Bump;
use event::{Event, Extent, Header};
use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexMap;
use pieces::Pieces;
use spans::SessionSpans;
use std::io;
use std::sync::Arc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Sub-agents nest no deeper, and so a ring of parents ends.
const DEEPEST_NESTING: usize = 64;

/// The session that the last record was of.
#[derive(Default)]
enum Current {
    #[default]
    None,
    Named(usize),
    Unnamed {
        events: Vec<u8>,
        digest: u64,
        extent: Extent,
    },
}

/// The sessions of an input, in front of the sink that takes all rows.
pub struct Sessions<'o> {
    sink: &'o mut dyn Sink,
    /// The packed events of each session that has an id.
    named: IndexMap<Box<[u8]>, Siblings, FixedState>,
    store: Store,
    /// The session that started a sub-agent, by the hash of the sub-agent's id.
    parents: HashMap<u64, usize>,
    spans: SessionSpans,
    pieces: Pieces,
    current: Current,
    /// The file, the source and the packed header of the last record.
    file: Option<Arc<str>>,
    source: Vec<u8>,
    header: Vec<u8>,
    unnamed_count: u64,
    arena: Bump,
    pub summary: Summary,
}

impl<'o> Sessions<'o> {
    /// `budget` is the memory for events that wait, in bytes.
    pub fn new(budget: usize, sink: &'o mut dyn Sink) -> Self {
        Self {
            sink,
            named: IndexMap::default(),
            store: Store::new(budget),
            parents: HashMap::default(),
            spans: SessionSpans::default(),
            pieces: Pieces::new(budget),
            current: Current::None,
            file: None,
            source: Vec::new(),
            header: Vec::new(),
            unnamed_count: 0,
            arena: Bump::new(),
            summary: Summary::default(),
        }
    }

    /// Takes the packed events of whole records. Returns the views, as JSON, of the spans that they complete.
    pub fn add(&mut self, file: &Arc<str>, events: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let mut views = Vec::new();
        if self.file.as_ref() != Some(file) {
            self.leave()?;
            self.file = Some(Arc::clone(file));
        }
        for (event, packed) in Event::all(events) {
            match event {
                Event::Session(header) => self.enter(&header, packed)?,
                Event::Piece { span, json } => self.pieces.add(span, json),
                Event::View { span, json } => views.push(self.pieces.complete(span, json)),
                _ => {
                    self.note_relations(&event);
                    self.keep(packed);
                }
            }
        }
        if let Current::Unnamed { extent: Extent::Whole, .. } = self.current {
            self.leave()?;
        }
        if self.store.is_over_budget() {
            self.store.spill(self.named.values_mut())?;
        }
        Ok(views)
    }

    /// Notes that a record of `file` could not be read, which may have been of the current session.
    pub fn note_damage(&mut self, file: &Arc<str>) {
        if self.file.as_ref() == Some(file) {
            self.keep(&Event::Damage.packed());
        }
    }

    fn keep(&mut self, packed: &[u8]) {
        match &mut self.current {
            Current::None => {}
            Current::Named(index) => self.store.push(&mut self.named[*index], packed),
            Current::Unnamed { events, .. } => events.extend_from_slice(packed),
        }
    }

    fn enter(&mut self, header: &Header, packed: &[u8]) -> io::Result<()> {
        let goes_on = match &mut self.current {
            Current::None | Current::Unnamed { extent: Extent::Whole, .. } => false,
            Current::Named(_) if packed == self.header => true,
            _ => header.id.is_empty() && !header.extent.is_enclosed() && header.source == self.source,
        };
        if goes_on {
            if let Current::Unnamed { digest, .. } = &mut self.current {
                *digest = xxh3_64_with_seed(&header.digest.to_le_bytes(), *digest);
            }
            return Ok(());
        }
        self.leave()?;
        header.source.clone_into(&mut self.source);
        packed.clone_into(&mut self.header);
        self.current = if header.id.is_empty() {
            Current::Unnamed { events: Vec::new(), digest: header.digest, extent: header.extent }
        } else {
            let known = self.named.get_index_of(header.id);
            Current::Named(known.unwrap_or_else(|| self.named.insert_full(header.id.into(), Siblings::default()).0))
        };
        if header.thread != header.id {
            self.note_sub_agent(header.thread);
        }
        self.keep(packed);
        Ok(())
    }

    /// Leaves the current session. One with no id cannot be taken up again, so it is written.
    fn leave(&mut self) -> io::Result<()> {
        let Current::Unnamed { events, digest, .. } = std::mem::take(&mut self.current) else {
            return Ok(());
        };
        // The count tells equal documents apart, and the digest those of separate inputs.
        self.unnamed_count += 1;
        let id = format!("{:012x}-{}", digest >> 16, self.unnamed_count);
        self.write(id.as_bytes(), b"", &events)
    }

    fn note_sub_agent(&mut self, thread: &[u8]) {
        if let Current::Named(index) = self.current
            && !thread.is_empty()
        {
            self.parents.insert(xxh3_64(thread), index);
        }
    }

    fn note_relations(&mut self, event: &Event) {
        match (event, &self.current) {
            (Event::Result { outcome, .. }, _) => self.note_sub_agent(outcome.thread),
            (Event::Span { trace_id, span_id }, &Current::Named(index)) => self.spans.add(trace_id, span_id, index),
            _ => {}
        }
    }

    /// The session that a session is part of: itself, unless it is a sub-agent's.
    fn outermost(&self, index: usize) -> usize {
        let parent = |index: &usize| self.parents.get(&xxh3_64(self.named.get_index(*index)?.0)).copied();
        let chain = std::iter::successors(Some(index), parent).take(DEEPEST_NESTING);
        chain.last().filter(|last| parent(last).is_none()).unwrap_or(index)
    }

    /// Writes every session, at the end of input and after the last row of a span.
    pub fn finish(&mut self) -> io::Result<()> {
        self.leave()?;
        let mut order: Vec<(usize, usize)> =
            (0..self.named.len()).map(|index| (self.outermost(index), index)).collect();
        order.sort_by_key(|&(outermost, index)| (outermost, index != outermost));
        let mut events = Vec::new();
        for family in order.chunk_by(|one, other| one.0 == other.0) {
            events.clear();
            for &(_, index) in family {
                while let part = self.store.take(&mut self.named[index])?
                    && !part.is_empty()
                {
                    events.extend_from_slice(&part);
                }
            }
            let id = self.named.keys()[family[0].0].clone();
            self.write(&id, &id, &events)?;
        }
        self.sink.flush()
    }

    fn write(&mut self, id: &[u8], conversation: &[u8], events: &[u8]) -> io::Result<()> {
        self.arena.reset();
        let session = Session::from_events(events, &self.arena);
        rows::write(&session, id, conversation, self.sink, &mut self.summary, &self.arena);
        self.sink.flush_if_full()
    }
}

impl Sink for Sessions<'_> {
    #[inline]
    fn row<'a>(&mut self, row: &Row<'a>, digests: &[u8], arena: &'a Bump) {
        let keep = |session: usize, event: Event| self.store.push(&mut self.named[session], &event.packed());
        if self.spans.is_empty() || !self.spans.holds_back(row, keep) {
            self.sink.row(row, digests, arena);
        }
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        self.sink.flush_if_full()
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
