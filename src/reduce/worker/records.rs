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
        if self.settings.adapter.containers.is_for_own(document, arena) {
            return false;
        }
        let before = self.chunk.bytes[..place].trim_ascii_end();
        // A large array is read in parts, and each later part has its brackets opened again.
        let is_first_in_array = before.ends_with(b"[") && before.len() > self.chunk.reopened;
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
