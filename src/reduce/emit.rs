//! The rows of placed spans, put in call order and handed to a sink.

use super::fact::{Fact, Part, traits};
use super::keys;
use super::prompts::Kept;
use super::trace::{Placed, ScopeId, SplitArgs};
use super::turns::Step;
use crate::adapter::Role;
use crate::json::ObjectWriter;
use crate::row::{ArgsState, CallRow, GapRow, Json, Kind, Row, RunRow, Status};
use crate::session::Sessions;
use crate::sink::Sink;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use std::io;

/// Rows are sorted and written in parts of this size, so that one huge run needs no more memory.
const PART_BYTES: usize = 8 << 20;

/// A fact whose row is due.
struct Due {
    /// Start, end, and the first digits of the span id.
    time: (u64, u64, u128),
    seq: Option<i64>,
    is_call: bool,
    offset: usize,
    scope: ScopeId,
    prompt: Option<Kept>,
}

/// Rows on their way out.
pub struct Emitter<'o> {
    due: Vec<Due>,
    facts: Vec<u8>,
    /// For the rows of one batch.
    batch_arena: Bump,
    /// For one row at a time.
    arena: Bump,
    pub sink: Sessions<'o>,
    /// Calls whose arguments stayed incomplete, because the model's request never came.
    pub incomplete_args: u64,
    /// Calls with no arguments on their span, whose request shows that they have none.
    pub found_args: u64,
    /// Runs, by the [`Source`](super::trace::Source) of their id.
    pub runs: [u64; 3],
}

impl<'o> Emitter<'o> {
    pub fn new(sink: Sessions<'o>) -> Self {
        Self {
            due: Vec::new(),
            facts: Vec::new(),
            batch_arena: Bump::new(),
            arena: Bump::new(),
            sink,
            incomplete_args: 0,
            found_args: 0,
            runs: [0; 3],
        }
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
        prompt: Option<Kept>,
    ) -> io::Result<()> {
        if self.facts.len() > PART_BYTES {
            self.write_since(0, placed, split_args)?;
        }
        let id = fact.part(Part::SpanId).first_chunk().map_or(0, |digits| u128::from_be_bytes(*digits));
        // An agent's transcript comes after its steps.
        let start_ns = if fact.is(Role::Agent) { fact.head.end_ns } else { fact.head.start_ns };
        self.due.push(Due {
            time: (start_ns, fact.head.end_ns, id),
            seq: fact.has(traits::HAS_SEQ).then_some(fact.head.seq),
            is_call: fact.is(Role::Tool),
            offset: self.facts.len(),
            scope,
            prompt,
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
        self.batch_arena.reset();
        let arena = &self.batch_arena;
        let mut steps = ArenaVec::with_capacity_in(due.len(), arena);
        for Due { offset, scope, prompt, .. } in due.iter() {
            let Some(fact) = Fact::first(&self.facts[*offset..]) else { continue };
            let row = fact.row(arena);
            match &mut row.kind {
                Kind::Call(call) => {
                    self.incomplete_args += u64::from(!join_args(call, &fact, split_args, arena));
                    if let Some(known) = placed.call(*scope) {
                        known.is_written = true;
                        call.status = Some(if known.has_failed { Status::Error } else { fact.status() });
                    }
                }
                // One request that two spans tell of costs its tokens once.
                Kind::Model(model) if placed.scope(*scope).has_counted_tokens => {
                    model.input_tokens = None;
                    model.output_tokens = None;
                }
                _ => {}
            }
            row.columns = fact.part(Part::Fields);
            steps.push(Step {
                is_dropped: fact.is(Role::Agent),
                row,
                fact,
                scope: *scope,
                prompt: prompt.as_ref(),
                gives_output: placed.scope(*scope).gives_output,
            });
        }
        self.found_args += placed.turns.settle(&mut steps, arena);
        for pause in steps.iter().filter(|step| step.is_dropped && step.fact.is(Role::Tool)) {
            placed.uncount_call(pause.scope);
        }
        for step in steps.iter_mut().filter(|step| !step.is_dropped) {
            placed.locate(step.row, step.scope);
            self.arena.reset();
            self.sink.row(step.row, step.fact.digests(), &self.arena);
        }
        drop(steps);
        self.due.truncate(mark);
        self.facts.truncate(start);
        self.sink.flush_if_full()
    }

    /// Writes the row of the run around `scope`, if it is due.
    pub fn write_run(&mut self, placed: &mut Placed, scope: ScopeId) {
        let Some(packed) = placed.take_run_row(scope) else {
            return;
        };
        self.arena.reset();
        let row = Row::unpack(&mut &packed[..], &self.arena);
        placed.complete_run_row(row, scope);
        self.sink.row(row, &[], &self.arena);
        if !matches!(row.kind, Kind::Run(RunRow { status: Some(Status::Error), .. })) {
            placed.mark_as_sound(scope);
        }
        self.runs[placed.run_source(scope) as usize] += 1;
    }

    /// Writes a gap for the run around `scope`.
    pub fn write_gap(&mut self, placed: &mut Placed, scope: ScopeId, gap: GapRow) {
        self.write(&placed.gap_row(scope, gap));
    }

    /// Writes a row that is complete.
    pub fn write(&mut self, row: &Row) {
        self.sink.row(row, &[], &self.arena);
    }

    /// Writes rows that were packed back to back.
    pub fn write_packed(&mut self, mut packed: &[u8]) {
        while !packed.is_empty() {
            self.arena.reset();
            let mut rest = packed;
            self.sink.row(Row::unpack(&mut rest, &self.arena), &[], &self.arena);
            packed = &packed[packed.len() - rest.len()..];
        }
    }
}

/// Gives a call its arguments if they came in two halves. Without the second they are not known,
/// and the answer is false.
#[inline]
fn join_args<'a>(call: &mut CallRow<'a>, fact: &Fact, split_args: Option<&SplitArgs>, arena: &'a Bump) -> bool {
    let partial = fact.part(Part::PartialArgs);
    if partial.is_empty() {
        return true;
    }
    let Some(omitted) = split_args.and_then(|split| split.omitted.get(&keys::key(call.call_id))) else {
        call.args_state = Some(ArgsState::Absent);
        return false;
    };
    let mut joined = Vec::new();
    ObjectWriter::open(&mut joined).members_of(partial).members_of(omitted).close();
    call.args = Json::Written(arena.alloc_slice_copy(&joined));
    true
}
