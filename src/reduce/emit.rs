//! The rows of placed spans, put in call order and written.

use super::extract::write_joined_args;
use super::fact::{self, Fact, Part, traits};
use super::trace::{Placed, ScopeId, SplitArgs};
use crate::adapter::Role;
use crate::json::ObjectWriter;
use crate::row::Status;
use std::io::{self, Write};

/// Rows are sorted and written in parts of this size, so that one huge run needs no more memory.
const PART_BYTES: usize = 8 << 20;
const WRITE_BYTES: usize = 256 << 10;

/// A fact whose row is due.
struct Due {
    /// Start, end, and the first digits of the span id.
    time: (u64, u64, u128),
    seq: Option<i64>,
    is_call: bool,
    offset: usize,
    scope: ScopeId,
}

/// Rows on their way out.
pub struct Emitter<'o> {
    due: Vec<Due>,
    facts: Vec<u8>,
    /// Finished rows.
    pub rows: Vec<u8>,
    out: &'o mut (dyn Write + Send),
    /// Calls whose arguments stayed incomplete, because the model's request never came.
    pub incomplete_args: u64,
    /// Runs, by the [`Source`](super::trace::Source) of their id.
    pub runs: [u64; 3],
}

impl<'o> Emitter<'o> {
    pub fn new(out: &'o mut (dyn Write + Send)) -> Self {
        Self { due: Vec::new(), facts: Vec::new(), rows: Vec::new(), out, incomplete_args: 0, runs: [0; 3] }
    }

    /// A mark for [`Emitter::write_since`].
    pub fn mark(&self) -> usize {
        self.due.len()
    }

    /// Queues the row of a call or a request.
    pub fn queue(
        &mut self,
        placed: &mut Placed,
        split_args: Option<&SplitArgs>,
        fact: &Fact,
        scope: ScopeId,
    ) -> io::Result<()> {
        if self.facts.len() > PART_BYTES {
            self.write_since(0, placed, split_args)?;
        }
        let id = fact.part(Part::SpanId).first_chunk().map_or(0, |digits| u128::from_be_bytes(*digits));
        self.due.push(Due {
            time: (fact.head.start_ns, fact.head.end_ns, id),
            seq: fact.has(traits::HAS_SEQ).then_some(fact.head.seq),
            is_call: fact.is(Role::Tool),
            offset: self.facts.len(),
            scope,
        });
        self.facts.extend_from_slice(fact.packed);
        Ok(())
    }

    /// Writes the rows queued since `mark`.
    pub fn write_since(&mut self, mark: usize, placed: &mut Placed, split_args: Option<&SplitArgs>) -> io::Result<()> {
        let Some(&Due { offset: start, .. }) = self.due.get(mark) else {
            return Ok(());
        };
        let due = &mut self.due[mark..];
        if due.iter().all(|row| row.time.0 != 0) {
            due.sort_by_key(|row| row.time);
        }
        if due.iter().all(|row| row.seq.is_some() == row.is_call) && due.iter().any(|row| row.is_call) {
            due.sort_by_key(|row| row.seq);
        }
        for Due { offset, scope, is_call, .. } in self.due.drain(mark..) {
            let Some(fact) = Fact::first(&self.facts[offset..]) else { continue };
            let mut row = placed.open_row(&mut self.rows, if is_call { "tool" } else { "model" }, scope);
            row.members_of(fact.part(Part::Row));
            if let partial @ [_, ..] = fact.part(Part::PartialArgs) {
                let omitted = split_args.and_then(|split| split.omitted.get(&fact::key(fact.part(Part::CallId))));
                self.incomplete_args += u64::from(omitted.is_none());
                write_joined_args(&mut row, partial, omitted.map(|omitted| &**omitted));
            }
            if is_call && let Some(call) = placed.call(scope) {
                call.is_written = true;
                row.text("status", if call.has_failed { Status::Error } else { fact.status() }.name());
            }
            row.text("run_span_id", placed.run_span_id(scope)).members_of(fact.part(Part::Fields)).close_line();
        }
        self.facts.truncate(start);
        self.flush_if_full()
    }

    /// Writes the row of the run around `scope`, if it is due.
    pub fn write_run(&mut self, placed: &mut Placed, scope: ScopeId) {
        if let Some((row, source)) = placed.take_run_row(scope) {
            self.rows.extend_from_slice(&row);
            self.runs[source as usize] += 1;
        }
    }

    pub fn flush_if_full(&mut self) -> io::Result<()> {
        if self.rows.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&self.rows).and_then(|()| self.out.flush());
        self.rows.clear();
        written
    }
}

/// Starts a gap row for the run around `scope`.
pub fn open_gap<'o>(
    out: &'o mut Vec<u8>,
    placed: &mut Placed,
    scope: ScopeId,
    fact: &Fact,
    reason: impl AsRef<[u8]>,
) -> ObjectWriter<'o> {
    placed.mark_as_run(scope);
    let mut row = placed.open_row(out, "gap", scope);
    row.text("trace_id", fact.part(Part::TraceId)).text("reason", reason);
    row
}
