//! Links whose target has not arrived. A link is the join across hosts; no parent is invented for it.

use super::emit::open_gap;
use super::fact::{self, Fact, Part};
use super::trace::{Placed, ScopeId};
use crate::json;
use crate::row::GapReason;
use bumpalo::Bump;
use foldhash::fast::FixedState;
use indexmap::IndexMap;

/// The keys of a span's trace and of the span.
type Target = (u128, u64);

/// The gap rows that are due unless their target arrives.
#[derive(Default)]
pub struct Links {
    dangling: IndexMap<Target, Vec<u8>, FixedState>,
    /// Targets that may have arrived before their link, in a trace that was not at hand.
    unchecked: Vec<Target>,
    bytes: usize,
    arena: Bump,
}

impl Links {
    #[inline]
    pub fn note_links(&mut self, placed: &mut Placed, scope: ScopeId, call: &Fact) {
        if call.part(Part::Links).is_empty() {
            return;
        }
        self.arena.reset();
        let arena = &self.arena;
        for link in json::parse(call.part(Part::Links), arena).unwrap_or_default().items() {
            let [trace_id, span_id, request_id] =
                ["trace_id", "span_id", "request_id"].map(|key| link.get(key).label(arena));
            if span_id.is_empty() {
                continue;
            }
            let target =
                (if trace_id.is_empty() { call.trace_key() } else { fact::trace_key(trace_id) }, fact::key(span_id));
            let rows = self.dangling.entry(target).or_default();
            self.bytes -= rows.capacity();
            let mut gap = open_gap(rows, placed, scope, call, GapReason::DanglingLink.name());
            gap.text("name", call.part(Part::Name))
                .text("missing_trace_id", trace_id)
                .text("missing_span_id", span_id)
                .text("request_id", request_id)
                .close_line();
            self.bytes += rows.capacity();
            self.unchecked.push(target);
        }
    }

    #[inline]
    pub fn note_arrival(&mut self, span: &Fact) {
        if !self.dangling.is_empty() {
            self.cancel((span.trace_key(), span.span_key()));
        }
    }

    fn cancel(&mut self, target: Target) {
        self.bytes -= self.dangling.swap_remove(&target).map_or(0, |rows| rows.capacity());
    }

    /// Cancels the new links whose target was placed before them.
    #[inline]
    pub fn check(&mut self, is_placed: impl Fn(Target) -> bool) {
        while let Some(target) = self.unchecked.pop() {
            if is_placed(target) {
                self.cancel(target);
            }
        }
    }

    /// The memory that the rows take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Gives up on every target. The gate still cancels a gap whose target gets a row.
    pub fn give_up(&mut self) -> impl Iterator<Item = Vec<u8>> {
        self.bytes = 0;
        std::mem::take(&mut self.dangling).into_values()
    }
}
