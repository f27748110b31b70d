//! The parallel stage: one chunk to facts.

pub use records::reduce_view;

use super::census::Census;
use super::extract::{Buffers, extract};
use super::fact::{Draft, Fact, traits};
use super::prompts::ChunkPrompts;
use super::staged::{self, Staged};
use super::{Output, Settings};
use crate::adapter::{Adapter, Failure, Reading, Role};
use crate::decode::{self, Arenas, LogRecord, Receiver};
use crate::error::{Damage, Harm};
use crate::fingerprint;
use crate::input::{Chunk, Encoding, Losses, Notify, envelope};
use crate::json::{Value, write_value};
use crate::row::{Kind, Row};
use crate::session::Record;
use crate::span::Span;
use bumpalo::Bump;
use std::ops::Range;
use std::sync::Arc;

/// What a worker keeps from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    arenas: Arenas,
    buffers: Buffers,
    hashing: fingerprint::Scratch,
    /// For a span of a container, whose document holds the other arenas.
    view_arena: Bump,
}

/// What one chunk held.
pub struct Facts {
    pub(super) file: Arc<str>,
    /// Packed facts, or finished lines for the outputs that need no placement.
    bytes: Vec<u8>,
    /// The packed events of sessions.
    events: Vec<u8>,
    /// Each with the length of `bytes` at the time, so that output does not depend on chunking.
    marks: Vec<(usize, Mark)>,
    /// Whether the last damage is a failed filter, after which nothing is read.
    pub has_failed: bool,
    pub(super) census: Census,
    pub(super) prompts: ChunkPrompts,
}

/// What may lie between two spans.
enum Mark {
    Damage(Damage),
    EndOfRequest,
    Events(Range<usize>),
}

/// A stretch of a chunk's output, or what lies between two.
pub(super) enum Piece<'f> {
    Bytes(&'f [u8]),
    Damage(&'f Damage),
    EndOfRequest,
    Events(&'f [u8]),
}

impl Facts {
    /// Input that could not be cut into chunks.
    pub fn lost(damage: Damage) -> Self {
        let file = damage.position.file.clone();
        Self { marks: vec![(0, Mark::Damage(damage))], ..Self::new(file, Vec::new()) }
    }

    fn new(file: Arc<str>, bytes: Vec<u8>) -> Self {
        Self {
            file,
            bytes,
            events: Vec::new(),
            marks: Vec::new(),
            has_failed: false,
            census: Census::default(),
            prompts: ChunkPrompts::default(),
        }
    }

    /// Enters the chunk in the account of what could not be read.
    pub fn note_losses(&self, losses: &mut Losses, notify: Notify) {
        if !self.census.formats.is_empty() || self.census.other_signals > 0 {
            losses.note_known(&self.file);
        }
        for (_, mark) in &self.marks {
            if let Mark::Damage(damage) = mark {
                losses.note(damage, notify);
            }
        }
    }

    /// The output and what lies between, in input order.
    pub(super) fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let mut start = 0;
        for (end, mark) in &self.marks {
            pieces.push(Piece::Bytes(&self.bytes[start..*end]));
            pieces.push(match mark {
                Mark::Damage(damage) => Piece::Damage(damage),
                Mark::EndOfRequest => Piece::EndOfRequest,
                Mark::Events(range) => Piece::Events(&self.events[range.clone()]),
            });
            start = *end;
        }
        pieces.push(Piece::Bytes(&self.bytes[start..]));
        pieces
    }
}

/// Whether a JSON document is of a format that workers read. Tools that take rows too go by this.
pub fn is_known_document(adapter: &Adapter, document: Value, arena: &Bump) -> bool {
    let is_envelope = |value: Value| {
        value.members().iter().any(|(key, _)| envelope::is_request(key) || envelope::is_other_signal(key))
    };
    is_envelope(document)
        || document.members().iter().any(|&(key, value)| envelope::is_wrapper(key) && is_envelope(value))
        || staged::read(document, arena).is_some()
        || adapter.events_of(document, arena).is_ok_and(|found| found.is_some())
        || adapter.container_of(document, arena).is_some()
}

/// Appends a fact to `out`: packed, with its call hashed if that is wanted, or as a staged line.
#[inline]
fn add_fact<'a>(
    settings: &Settings,
    draft: &mut Draft<'a>,
    arena: &'a Bump,
    scratch: &mut fingerprint::Scratch,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    if let Some(hashing) = settings.hashing
        && let Some(Row { kind: Kind::Call(call), .. }) = &draft.row
        && let Some(mut hashed) = hashing.policy.hash_early(call, arena, scratch)
    {
        if !hashing.keeps_canonical_args {
            hashed.args = &[];
        }
        return draft.pack(out, Some(&hashed), hashing.keeps_bodies);
    }
    draft.pack(out, None, true);
    if settings.output == Output::Staged {
        let packed = out.split_off(start);
        Fact::all(&packed).for_each(|fact| staged::write(out, &fact));
    }
}

struct Worker<'w> {
    settings: &'w Settings<'w>,
    chunk: &'w Chunk<'w>,
    buffers: &'w mut Buffers,
    hashing: &'w mut fingerprint::Scratch,
    view_arena: &'w mut Bump,
    wants_keys: bool,
    is_in_request: bool,
    /// Whether the current request of logs counts as skipped, which it does until a record is read.
    skips_logs: bool,
    facts: Facts,
}

/// Reduces a chunk. `wants_keys` asks for the attribute keys of unmatched spans.
pub fn reduce_chunk(settings: &Settings, scratch: &mut Scratch, chunk: &Chunk, wants_keys: bool) -> Facts {
    let (mut worker, arenas) = Worker::new(settings, scratch, chunk, wants_keys);
    decode::decode(chunk, arenas, &mut worker);
    worker.end_request();
    worker.facts
}

impl<'w> Worker<'w> {
    /// A worker on a chunk, and the part of the scratch that is the decoder's.
    fn new(
        settings: &'w Settings,
        scratch: &'w mut Scratch,
        chunk: &'w Chunk,
        wants_keys: bool,
    ) -> (Self, &'w mut Arenas) {
        let bytes = Vec::with_capacity(chunk.bytes.len().min(1 << 20) * 3 / 4);
        let facts = Facts::new(chunk.start.file.clone(), bytes);
        let Scratch { arenas, buffers, hashing, view_arena } = scratch;
        let (is_in_request, skips_logs) = (false, false);
        (Self { settings, chunk, buffers, hashing, view_arena, wants_keys, is_in_request, skips_logs, facts }, arenas)
    }

    fn note(&mut self, cause: String, harm: Harm, place: usize) {
        self.damage(Damage { position: decode::position(self.chunk, place), cause, harm });
    }

    fn end_request(&mut self) {
        if std::mem::take(&mut self.is_in_request) {
            self.facts.marks.push((self.facts.bytes.len(), Mark::EndOfRequest));
        }
    }

    fn fail(&mut self, failure: Failure, place: usize) {
        self.note(failure.to_string(), Harm::Refused, place);
        self.facts.has_failed = true;
    }
}

impl Receiver for Worker<'_> {
    fn wants_whole_documents(&self) -> bool {
        self.settings.adapter.wants_whole_documents()
    }

    #[inline]
    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, place: usize) {
        let Settings { adapter, output, .. } = self.settings;
        if self.facts.has_failed {
            return;
        }
        if *output == Output::Views {
            self.facts.census.passed_through += 1;
            let _approximate = write_value(&mut self.facts.bytes, span.view(arena));
            return self.facts.bytes.push(b'\n');
        }
        if span.has_unreadable_attributes {
            self.note("the attributes of a span are neither a list nor a map".into(), Harm::Torn, place);
        }
        let mut reading = Reading::new(adapter, span, arena);
        if let Err(failure) = reading.find_role() {
            return self.fail(failure, place);
        }
        let settings = self.note_span_events(&reading, place);
        let mut draft = Draft::default();
        match extract(self.settings, &reading, self.buffers, &mut draft) {
            Ok(arguments) => {
                draft.head.traits |= if self.is_in_request { traits::IS_IN_REQUEST } else { 0 };
                add_fact(&settings, &mut draft, arena, self.hashing, &mut self.facts.bytes);
                if let Some(prompt) = draft.prompt {
                    self.facts.prompts.push(prompt, self.chunk.bytes.len());
                }
                self.facts.census.note_span(&reading, arguments.err(), self.wants_keys);
                self.wants_keys &= reading.role != Role::Tool || *output == Output::Explanation;
            }
            Err(failure) => self.fail(failure, place),
        }
    }

    fn log_request(&mut self) {
        self.end_request();
        self.skips_logs = true;
        self.other_signal();
    }

    fn log<'a>(&mut self, record: &LogRecord<'a>, arena: &'a Bump, place: usize) {
        if self.read_record(Record::Log(&record.span), record.view(arena), arena, place) {
            self.facts.census.other_signals -= u64::from(std::mem::take(&mut self.skips_logs));
        }
    }

    fn request(&mut self) {
        self.end_request();
        self.is_in_request = true;
        self.facts.census.note_format(match self.chunk.encoding {
            Encoding::Json => "OTLP/JSON",
            Encoding::Protobuf => "OTLP protobuf",
            Encoding::PrefixedProtobuf => "length-prefixed OTLP protobuf",
        });
    }

    fn document<'a>(&mut self, document: Value<'a>, arena: &'a Bump, place: usize) {
        self.end_request();
        let settings = self.settings;
        if settings.output != Output::Views
            && let Some(record) = staged::read(document, arena)
        {
            self.facts.census.note_format("staged spans");
            self.facts.census.passed_through += 1;
            return match record {
                Staged::Fact(draft) => add_fact(settings, draft, arena, self.hashing, &mut self.facts.bytes),
                Staged::Damage(damage) => self.damage(damage),
                Staged::Unknown => self.refuse("staged by a later release of tg-reduce".into(), place),
            };
        }
        if self.read_document(document, arena, place) {
            return;
        }
        let Some(container) = settings.adapter.container_of(document, arena) else {
            let cause = match document.get("run_id") {
                Value::Null => "JSON of no known trace format; an adapter that defines spans can read it",
                _ => "these are rows already, for tg-fp, tg-gate or tg-diff",
            };
            return self.note(cause.into(), Harm::Foreign, place);
        };
        self.facts.census.note_format(container.name);
        let mut view_arena = std::mem::take(self.view_arena);
        let outcome = container.each_span(document, arena, |span| {
            view_arena.reset();
            self.span(span, &view_arena, place);
        });
        *self.view_arena = view_arena;
        match outcome {
            Ok(()) => {}
            Err(failure) if settings.adapter.has_own_spans() => self.fail(failure, place),
            Err(failure) => self.note(format!("a trace has an unexpected shape: {}", failure.fault), Harm::Torn, place),
        }
    }

    fn other_signal(&mut self) {
        self.facts.census.other_signals += 1;
    }

    fn refuse(&mut self, cause: String, place: usize) {
        self.note(cause, Harm::Refused, place);
    }

    fn damage(&mut self, damage: Damage) {
        if !self.facts.has_failed {
            self.facts.marks.push((self.facts.bytes.len(), Mark::Damage(damage)));
        }
    }
}

mod records {
    //! The records that tell of sessions: log records, documents that are no spans, and some spans too.

    use super::{Facts, Mark, Scratch, Worker};
    use crate::adapter::{Definition, Reading};
    use crate::decode::Receiver;
    use crate::error::{Harm, Position};
    use crate::input::{Chunk, Encoding};
    use crate::json::{self, Value, write_value};
    use crate::reduce::{Output, Settings};
    use crate::session::{Record, Recorder};
    use crate::span::Span;
    use bumpalo::Bump;
    use std::sync::Arc;

    /// Reduces a span that was put together from log records. `view` is its JSON.
    pub fn reduce_view(settings: &Settings, file: &Arc<str>, view: &[u8]) -> Facts {
        let chunk = Chunk { start: Position { file: Arc::clone(file), line: 1 }, ..Chunk::whole(view, Encoding::Json) };
        let mut scratch = Scratch::default();
        let (mut worker, _) = Worker::new(settings, &mut scratch, &chunk, false);
        let arena = Bump::new();
        worker.span(&Span::from_view(json::parse(view, &arena).unwrap_or_default(), &arena), &arena, 0);
        worker.facts
    }

    impl<'w> Worker<'w> {
        /// Reads a document that some adapter of sessions knows, and tells whether it was one.
        pub(super) fn read_document<'a>(&mut self, document: Value<'a>, arena: &'a Bump, place: usize) -> bool {
            let adapter = self.settings.adapter;
            if adapter.has_own_spans()
                && adapter.container_of(document, arena).is_some_and(|it| it.name == "your adapter")
            {
                return false;
            }
            let before = self.chunk.bytes[..place].trim_ascii_end();
            let is_first_in_array = before.ends_with(b"[");
            self.read_record(Record::Document { value: document, is_first_in_array }, document, arena, place)
        }

        /// Reads a record that filters see as `view`, and tells whether some adapter knows it.
        pub(super) fn read_record<'a>(
            &mut self,
            record: Record<'_, 'a>,
            view: Value<'a>,
            arena: &'a Bump,
            place: usize,
        ) -> bool {
            let is_log = matches!(record, Record::Log(_));
            if self.facts.has_failed {
                return true;
            }
            if is_log && self.settings.output == Output::Views {
                self.write_views(&[view]);
                return true;
            }
            let found = match self.settings.adapter.events_of(view, arena) {
                Ok(Some(found)) => found,
                Ok(None) => return false,
                Err(failure) => {
                    self.fail(failure, place);
                    return true;
                }
            };
            self.facts.census.note_format(found.adapter);
            match self.settings.output {
                Output::Rows | Output::Explanation => {
                    self.add_events(record, found.events, found.fault.is_some(), arena, place)
                }
                Output::Views => self.write_views(found.events),
                // Logs only add to what spans say.
                Output::Staged if is_log => return false,
                Output::Staged => {
                    self.refuse("a session cannot be staged: reduce its files without --stage".into(), place);
                    self.facts.has_failed = true;
                }
            }
            if let Some(fault) = found.fault {
                self.note(format!("a record of {} has an unexpected shape: {fault}", found.adapter), Harm::Torn, place);
            }
            true
        }

        /// Notes the session of a span that has one. Returns the settings for its fact, which then keeps its
        /// bodies, since its row may have to wait.
        #[inline]
        pub(super) fn note_span_events(&mut self, reading: &Reading, place: usize) -> Settings<'w> {
            let settings = *self.settings;
            match reading.value(Definition::SpanEvents) {
                Ok(Value::Null) => return settings,
                Ok(Value::Array(events)) => {
                    self.add_events(Record::Span(reading.run.span), events, false, reading.run.arena, place)
                }
                Ok(event) => self.add_events(Record::Span(reading.run.span), &[event], false, reading.run.arena, place),
                Err(failure) => self.fail(failure, place),
            }
            Settings { hashing: None, ..settings }
        }

        fn write_views(&mut self, views: &[Value]) {
            for view in views {
                self.facts.census.passed_through += 1;
                let _approximate = write_value(&mut self.facts.bytes, *view);
                self.facts.bytes.push(b'\n');
            }
        }

        fn add_events<'a>(
            &mut self,
            record: Record<'_, 'a>,
            events: &[Value<'a>],
            is_cut: bool,
            arena: &'a Bump,
            place: usize,
        ) {
            let Settings { adapter, with_results, .. } = *self.settings;
            let Facts { bytes, events: packed, marks, .. } = &mut self.facts;
            let start = packed.len();
            if let Err(failure) = (Recorder { adapter, with_results, record, arena }).pack(events, is_cut, packed) {
                return self.fail(failure, place);
            }
            match marks.last_mut() {
                Some((at, Mark::Events(range))) if *at == bytes.len() => range.end = packed.len(),
                _ => marks.push((bytes.len(), Mark::Events(start..packed.len()))),
            }
        }
    }
}
