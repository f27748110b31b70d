//! The parallel stage: one chunk to facts.

use super::census::Census;
use super::extract::Extractor;
use super::fact::Fact;
use super::staged::{self, Staged};
use super::{Output, Settings};
use crate::adapter::{Failure, Reading, Role};
use crate::decode::{self, Arenas, Receiver};
use crate::error::{Damage, Harm};
use crate::input::{Chunk, Encoding};
use crate::json::{Value, write_value};
use crate::span::Span;
use bumpalo::Bump;
use std::sync::Arc;

/// What a worker keeps from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    arenas: Arenas,
    extractor: Extractor,
    /// For a span of a container, whose document holds the other arenas.
    view_arena: Bump,
}

/// What one chunk held.
pub struct Batch {
    pub file: Arc<str>,
    /// Packed facts, or finished lines for the outputs that need no placement.
    pub bytes: Vec<u8>,
    /// Each with the length of `bytes` at the time, so that output does not depend on chunking.
    pub damage: Vec<(usize, Damage)>,
    /// Whether the last damage is a failed filter, after which nothing is read.
    pub has_failed: bool,
    pub census: Census,
}

struct Worker<'w> {
    settings: &'w Settings,
    chunk: &'w Chunk<'w>,
    extractor: &'w mut Extractor,
    view_arena: &'w mut Bump,
    wants_keys: bool,
    batch: Batch,
}

/// Reduces a chunk. `wants_keys` asks for the attribute keys of unmatched spans.
pub fn reduce_chunk(settings: &Settings, scratch: &mut Scratch, chunk: &Chunk, wants_keys: bool) -> Batch {
    let bytes = Vec::with_capacity(chunk.bytes.len().min(1 << 20) * 3 / 4);
    let batch = Batch {
        file: chunk.start.file.clone(),
        bytes,
        damage: Vec::new(),
        has_failed: false,
        census: Census::default(),
    };
    let Scratch { arenas, extractor, view_arena } = scratch;
    let mut worker = Worker { settings, chunk, extractor, view_arena, wants_keys, batch };
    decode::decode(chunk, arenas, &mut worker);
    worker.batch
}

impl Worker<'_> {
    fn note(&mut self, cause: String, harm: Harm, place: usize) {
        self.damage(Damage { position: decode::position(self.chunk, place), cause, harm });
    }

    fn fail(&mut self, failure: Failure, place: usize) {
        self.note(failure.to_string(), Harm::Refused, place);
        self.batch.has_failed = true;
    }

    /// Turns the fact that was packed at `start` into a line, if lines are what is wanted.
    fn finish_fact(&mut self, start: usize) {
        if self.settings.output == Output::Staged {
            let packed = self.batch.bytes.split_off(start);
            Fact::all(&packed).for_each(|fact| staged::write(&mut self.batch.bytes, &fact));
        }
    }
}

impl Receiver for Worker<'_> {
    fn wants_whole_documents(&self) -> bool {
        self.settings.adapter.wants_whole_documents()
    }

    #[inline]
    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, place: usize) {
        let Settings { adapter, with_results, output, .. } = self.settings;
        let start = self.batch.bytes.len();
        if self.batch.has_failed {
            return;
        }
        if *output == Output::Views {
            self.batch.census.passed_through += 1;
            let _approximate = write_value(&mut self.batch.bytes, span.view(arena));
            return self.batch.bytes.push(b'\n');
        }
        if span.has_unreadable_attributes {
            self.note("the attributes of a span are neither a list nor a map".into(), Harm::Torn, place);
        }
        let mut reading = Reading::new(adapter, span, arena);
        let outcome = reading.find_role().and_then(|()| {
            let arguments = self.extractor.extract(adapter, &reading, *with_results, &mut self.batch.bytes)?;
            self.batch.census.note_span(&reading, arguments.err(), self.wants_keys);
            self.wants_keys &= reading.role != Role::Tool || *output == Output::Explanation;
            Ok(())
        });
        match outcome {
            Ok(()) => self.finish_fact(start),
            Err(failure) => self.fail(failure, place),
        }
    }

    fn request(&mut self) {
        self.batch.census.note_format(match self.chunk.encoding {
            Encoding::Json => "OTLP/JSON",
            Encoding::Protobuf => "OTLP protobuf",
            Encoding::PrefixedProtobuf => "length-prefixed OTLP protobuf",
        });
    }

    fn document<'a>(&mut self, document: Value<'a>, arena: &'a Bump, place: usize) {
        let (settings, start) = (self.settings, self.batch.bytes.len());
        if let Some(record) = Some(document)
            .filter(|_| settings.output != Output::Views)
            .and_then(|it| staged::read(it, arena, &mut self.batch.bytes))
        {
            self.batch.census.note_format("staged spans");
            self.batch.census.passed_through += 1;
            return match record {
                Staged::Fact => self.finish_fact(start),
                Staged::Damage(damage) => self.damage(damage),
                Staged::Unknown => self.refuse("staged by a later release of tg-reduce".into(), place),
            };
        }
        let Some(container) = settings.adapter.container_of(document, arena) else {
            let cause = match document.get("run_id") {
                Value::Null => "JSON of no known trace format; an adapter that defines spans can read it",
                _ => "these are rows already, for tg-fp, tg-gate or tg-diff",
            };
            return self.note(cause.into(), Harm::Foreign, place);
        };
        self.batch.census.note_format(container.name);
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
        self.batch.census.other_signals += 1;
    }

    fn refuse(&mut self, cause: String, place: usize) {
        self.note(cause, Harm::Refused, place);
    }

    fn damage(&mut self, damage: Damage) {
        if !self.batch.has_failed {
            self.batch.damage.push((self.batch.bytes.len(), damage));
        }
    }
}
