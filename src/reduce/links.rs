//! Links whose target has not arrived. A link is the join across hosts; no parent is invented for it.

use super::fact::{Fact, traits};
use super::keys;
use super::trace::{Placed, ScopeId};
use crate::row::{GapReason, GapRow, Kind, SpanLink};
use bumpalo::Bump;
use foldhash::fast::FixedState;
use indexmap::IndexMap;

/// The keys of a span's trace and of the span.
type Target = (u128, u64);

/// The packed gap rows that are due unless their target arrives.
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
        if !call.has(traits::HAS_LINKS) {
            return;
        }
        self.arena.reset();
        let Kind::Call(row) = call.row(&self.arena).kind else { return };
        for &SpanLink { trace_id, span_id, request_id } in row.links {
            if span_id.is_empty() {
                continue;
            }
            let target =
                (if trace_id.is_empty() { call.trace_key() } else { keys::trace_key(trace_id) }, keys::key(span_id));
            let rows = self.dangling.entry(target).or_default();
            self.bytes -= rows.capacity();
            let gap = GapRow {
                name: row.name,
                missing_trace_id: trace_id,
                missing_span_id: span_id,
                request_id,
                ..GapRow::new(GapReason::DanglingLink)
            };
            placed.gap_row(scope, gap).pack(rows);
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
