//! The parallel stage: one chunk to facts.

pub use facts::Facts;
pub(super) use facts::Piece;
pub use records::reduce_view;

mod facts;
mod records;
mod spans;

use super::extract::Buffers;
use super::fact::{Draft, Fact};
use super::staged::{self, Staged};
use super::{Output, Settings};
use crate::adapter::{Adapter, Failure, describe_unknown};
use crate::decode::{self, Arenas, LogRecord, Receiver};
use crate::error::{Damage, Harm};
use crate::fingerprint;
use crate::input::{Chunk, Encoding, envelope};
use crate::json::Value;
use crate::row::{Kind, Row};
use crate::session::Record;
use crate::span::Span;
use bumpalo::Bump;
use facts::Mark;

/// What a worker keeps from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    arenas: Arenas,
    /// One for each span of a batch.
    buffers: Vec<Buffers>,
    hashing: fingerprint::Scratch,
    /// For a span of a container, whose document holds the other arenas.
    view_arena: Bump,
    /// The bytes of the last chunk's facts.
    last_length: usize,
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
        || adapter.containers.of(document, arena).is_some()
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
        && let Some(mut hashed) = hashing.policy.hash_early(call, draft.args, arena, scratch)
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
    buffers: &'w mut Vec<Buffers>,
    hashing: &'w mut fingerprint::Scratch,
    view_arena: &'w mut Bump,
    wants_keys: bool,
    is_in_request: bool,
    /// Whether a root may be waiting for the end of a request, from this chunk or an earlier one.
    may_hold_roots: bool,
    /// Whether the current request of logs counts as skipped, which it does until a record is read.
    skips_logs: bool,
    has_met_request: bool,
    has_met_unknown: bool,
    facts: Facts,
}

/// Reduces a chunk. `wants_keys` asks for the attribute keys of unmatched spans.
pub fn reduce_chunk(settings: &Settings, scratch: &mut Scratch, chunk: &Chunk, wants_keys: bool) -> Facts {
    let (mut worker, arenas) = Worker::new(settings, scratch, chunk, wants_keys);
    decode::decode(chunk, arenas, &mut worker);
    if !chunk.is_cut {
        worker.end_request();
    }
    let facts = worker.facts;
    scratch.last_length = facts.bytes.len();
    scratch.buffers.iter_mut().for_each(Buffers::free_if_large);
    facts
}

impl<'w> Worker<'w> {
    /// A worker on a chunk, and the part of the scratch that is the decoder's.
    fn new(
        settings: &'w Settings,
        scratch: &'w mut Scratch,
        chunk: &'w Chunk,
        wants_keys: bool,
    ) -> (Self, &'w mut Arenas) {
        // Another core may have read this memory last. Filling it takes it back in one sweep, and not line by line.
        let mut bytes = Vec::with_capacity(chunk.bytes.len().min(1 << 20) * 3 / 4);
        bytes.resize(scratch.last_length.min(bytes.capacity()), 0);
        std::hint::black_box(&mut bytes).clear();
        let facts = Facts::new(chunk.start.file.clone(), bytes);
        let Scratch { arenas, buffers, hashing, view_arena, .. } = scratch;
        let (is_in_request, skips_logs) = (false, false);
        (
            Self {
                may_hold_roots: true,
                settings,
                chunk,
                buffers,
                hashing,
                view_arena,
                wants_keys,
                is_in_request,
                skips_logs,
                has_met_request: false,
                has_met_unknown: false,
                facts,
            },
            arenas,
        )
    }

    /// Lends `read` the buffers for `count` spans.
    #[inline]
    fn with_buffers(&mut self, count: usize, read: impl FnOnce(&mut Self, &mut [Buffers])) {
        let mut buffers = std::mem::take(self.buffers);
        if buffers.len() < count {
            buffers.resize_with(count, Buffers::default);
        }
        read(self, &mut buffers[..count]);
        *self.buffers = buffers;
    }

    fn note(&mut self, cause: String, harm: Harm, place: usize) {
        self.damage(Damage { position: decode::position(self.chunk, place), cause, harm });
    }

    fn end_request(&mut self) {
        // Where a request holds one span, most ends would have nothing to release.
        if std::mem::take(&mut self.is_in_request) && std::mem::take(&mut self.may_hold_roots) {
            self.facts.marks.push((self.facts.bytes.len(), Mark::EndOfRequest));
        }
    }

    fn note_unknown(&mut self, document: Value, place: usize) {
        // Describing is slow, and a file's first unknown record is the one that its message tells of.
        let is_first = !std::mem::replace(&mut self.has_met_unknown, true);
        let cause = match document.get("run_id") {
            Value::Null if is_first => describe_unknown(document),
            Value::Null => "an unknown record".into(),
            _ => "these are rows already, for tg-fp, tg-gate or tg-diff".into(),
        };
        self.note(cause, Harm::Foreign, place);
    }

    fn note_partial(&mut self, place: usize) {
        let cause = "the store says that this reply is only part of what was asked for. Fetch the rest, \
                     and then pass on the records alone or use --allow partial_reply";
        self.note(cause.into(), Harm::Partial, place);
    }

    fn fail(&mut self, failure: Failure, place: usize) {
        self.note(failure.to_string(), Harm::Refused, place);
        self.facts.has_failed = true;
    }
}

impl Receiver for Worker<'_> {
    fn wants_whole_documents(&self) -> bool {
        self.settings.adapter.containers.wants_whole_documents()
    }

    #[inline]
    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, place: usize) {
        self.with_buffers(1, |worker, buffers| worker.read_span(span, arena, place, &mut buffers[0]));
    }

    fn spans<'a>(&mut self, spans: &[(Span<'a>, usize)], arena: &'a Bump) {
        if spans.len() == 1 || self.settings.output == Output::Views {
            spans.iter().for_each(|(span, place)| self.span(span, arena, *place));
        } else {
            self.with_buffers(spans.len(), |worker, buffers| worker.read_spans(spans, arena, buffers));
        }
    }

    fn log_request(&mut self) {
        self.end_request();
        self.may_hold_roots = true;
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
        if std::mem::replace(&mut self.has_met_request, true) {
            return;
        }
        self.facts.census.note_format(match self.chunk.encoding {
            Encoding::Json => "OTLP/JSON",
            Encoding::Protobuf => "OTLP protobuf",
            Encoding::PrefixedProtobuf => "length-prefixed OTLP protobuf",
        });
    }

    fn document<'a>(&mut self, document: Value<'a>, arena: &'a Bump, place: usize) {
        self.end_request();
        self.may_hold_roots = true;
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
        let Some(container) = settings.adapter.containers.of(document, arena) else {
            return self.note_unknown(document, place);
        };
        self.facts.census.note_format(container.name);
        let mut view_arena = std::mem::take(self.view_arena);
        let outcome = container.each_span(document, arena, |span| {
            view_arena.reset();
            self.span(span, &view_arena, place);
        });
        *self.view_arena = view_arena;
        if container.is_partial(document, arena) {
            self.note_partial(place);
        }
        match outcome {
            Ok(()) => {}
            Err(failure) if settings.adapter.containers.has_own() => self.fail(failure, place),
            Err(failure) => self.note(format!("a trace has an unexpected shape: {}", failure.fault), Harm::Torn, place),
        }
    }

    fn beside_request<'a>(&mut self, members: Value<'a>, arena: &'a Bump, place: usize) {
        if self.settings.adapter.containers.is_partial_request(members, arena) {
            self.note_partial(place);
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
