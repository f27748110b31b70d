//! Spans to facts, one at a time or several together.
//!
//! What is done to a span depends on its kind, which the processor cannot guess when kinds take turns
//! at random. So spans that are at hand together are read kind by kind, and only then added in their order.

use super::{Worker, add_fact};
use crate::adapter::{Arguments, Filtered, Reading, Role};
use crate::error::Harm;
use crate::json::write_value;
use crate::reduce::extract::{Buffers, extract};
use crate::reduce::fact::{Draft, traits};
use crate::reduce::{Output, requested};
use crate::span::Span;
use bumpalo::Bump;

impl<'w> Worker<'w> {
    #[inline]
    pub(super) fn read_span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, place: usize, buffers: &mut Buffers) {
        if self.settings.output == Output::Views && !self.facts.has_failed {
            self.facts.census.passed_through += 1;
            let _approximate = write_value(&mut self.facts.bytes, span.view(arena));
            return self.facts.bytes.push(b'\n');
        }
        let mut reading = Reading::new(self.settings.adapter, span, arena);
        let mut draft = Draft::default();
        let outcome = extract(self.settings, &mut reading, buffers, &mut draft);
        self.add_span(&reading, &mut draft, outcome, place);
    }

    /// There must be `buffers` for each span.
    pub(super) fn read_spans<'a>(&mut self, spans: &[(Span<'a>, usize)], arena: &'a Bump, buffers: &mut [Buffers]) {
        let settings = self.settings;
        // The length of its name tells a span's kind well enough.
        let kind_and_index =
            |(index, (span, _)): (usize, &(Span, usize))| (span.name.len() as u64) << 32 | index as u64;
        let order = arena.alloc_slice_fill_iter(spans.iter().enumerate().map(kind_and_index));
        order.sort_unstable();
        let slots = arena.alloc_slice_fill_with(spans.len(), |_| (Draft::default(), None));
        for (index, buffers) in order.iter().map(|key| *key as u32 as usize).zip(buffers) {
            let (draft, read) = &mut slots[index];
            let mut reading = Reading::new(settings.adapter, &spans[index].0, arena);
            let outcome = extract(settings, &mut reading, buffers, draft);
            *read = Some((reading, outcome));
        }
        for ((draft, read), (_, place)) in slots.iter_mut().zip(spans) {
            if let Some((reading, outcome)) = read {
                self.add_span(reading, draft, *outcome, *place);
            }
        }
    }

    /// Adds the fact of a span, with all else that the span tells of.
    #[inline]
    fn add_span<'f, 'a: 'f>(
        &mut self,
        reading: &Reading<'_, 'a>,
        draft: &mut Draft<'f>,
        outcome: Filtered<Arguments>,
        place: usize,
    ) {
        if self.facts.has_failed {
            return;
        }
        if reading.run.span.has_unreadable_attributes {
            self.note("the attributes of a span are neither a list nor a map".into(), Harm::Torn, place);
        }
        let arguments = match outcome {
            Ok(arguments) => arguments,
            Err(failure) => return self.fail(failure, place),
        };
        let settings = self.note_span_events(reading, place);
        if requested::may_be_calls(reading) {
            match self.add_requested_calls(reading) {
                Ok(has_calls) => draft.head.traits |= if has_calls { traits::CALLS_ARE_REQUESTS } else { 0 },
                Err(failure) => return self.fail(failure, place),
            }
        }
        draft.head.traits |= if self.is_in_request { traits::IS_IN_REQUEST } else { 0 };
        self.may_hold_roots |= draft.may_be_root();
        self.facts.census.note_requests(draft);
        add_fact(&settings, draft, reading.run.arena, self.hashing, &mut self.facts.bytes);
        if let Some(prompt) = draft.prompt {
            self.facts.prompts.push(prompt, self.chunk);
        }
        self.facts.census.note_span(reading, arguments.err(), self.wants_keys);
        self.wants_keys &= reading.role != Role::Tool || settings.output == Output::Explanation;
    }

    /// Adds the calls that only the span's reply tells of, and tells whether there are any.
    #[inline(never)]
    fn add_requested_calls(&mut self, reading: &Reading) -> Filtered<'static, bool> {
        let calls = requested::calls_asked_for(reading)?;
        let mut args = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let (mut draft, arguments) = requested::draft_call(reading, call, index, &mut args)?;
            add_fact(self.settings, &mut draft, reading.run.arena, self.hashing, &mut self.facts.bytes);
            self.facts.census.note_requested_call(reading, arguments.err());
        }
        Ok(!calls.is_empty())
    }
}
