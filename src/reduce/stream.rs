//! The stream of `tg-reduce`: dumps in, lines out.

use super::worker::Piece;
use super::{Budget, Census, Facts, Output, Reducer, Settings, reduce_chunk, staged};
use crate::error::Outcome;
use crate::input::{Inputs, Losses, Notify, Splitting, read_in_parallel};
use crate::row::Row;
use crate::sink::Sink;
use bumpalo::Bump;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

const WRITE_BYTES: usize = 256 << 10;

/// How a reduction ended.
pub struct Reduced {
    pub outcome: Outcome,
    pub census: Census,
    /// Whether all rows could be written.
    pub written: io::Result<()>,
}

/// Lines on their way to a file or a pipe.
struct Lines<'o> {
    pending: Vec<u8>,
    out: &'o mut (dyn Write + Send),
}

impl Sink for Lines<'_> {
    fn row<'a>(&mut self, row: &Row<'a>, _: &[u8], _: &'a Bump) {
        row.write_line(&mut self.pending);
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.pending.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&self.pending).and_then(|()| self.out.flush());
        self.pending.clear();
        written
    }
}

/// Reads dumps and writes to `out`, which is flushed before each read that may block.
pub fn reduce(
    inputs: Inputs,
    settings: &Settings,
    budget: Budget,
    out: &mut (dyn Write + Send),
    notify: Notify,
) -> Reduced {
    let lines = Lines { pending: Vec::new(), out };
    match settings.output {
        Output::Rows | Output::Explanation => write_rows(inputs, settings, budget, lines, notify),
        Output::Views | Output::Staged => write_spans(inputs, settings, lines, notify),
    }
}

fn write_rows(inputs: Inputs, settings: &Settings, budget: Budget, mut lines: Lines, notify: Notify) -> Reduced {
    let may_block = inputs.total_bytes().is_none();
    let mut reducer = Reducer::new(budget, &mut lines);
    let wants_keys = AtomicBool::new(true);
    let mut has_failed = false;
    let (outcome, written) = read_facts(inputs, settings, &wants_keys, notify, |facts| {
        has_failed = facts.has_failed;
        reducer.add(facts, settings)?;
        wants_keys.store(settings.output == Output::Explanation || reducer.wants_keys(), Ordering::Relaxed);
        if may_block || has_failed { reducer.sink().flush() } else { Ok(()) }
    });
    let written = written.and_then(|()| if has_failed { Ok(()) } else { reducer.finish() });
    let census = reducer.into_census();
    if written.is_err() {
        // If it was a temporary file that failed, the next tool can still be told.
        Row::unreadable(None).write_line(&mut lines.pending);
        let _output_failed = lines.flush();
    }
    Reduced { outcome, census, written }
}

/// Writes the lines that workers made, which need no placement.
fn write_spans(inputs: Inputs, settings: &Settings, mut lines: Lines, notify: Notify) -> Reduced {
    let mut census = Census::default();
    let (outcome, written) = read_facts(inputs, settings, &AtomicBool::new(false), notify, |facts| {
        census.add(&facts.census);
        for piece in facts.pieces() {
            match piece {
                Piece::Bytes(bytes) => lines.pending.extend_from_slice(bytes),
                Piece::Damage(damage) if settings.output == Output::Staged => {
                    staged::write_damage(&mut lines.pending, damage);
                }
                Piece::Damage(_) | Piece::EndOfRequest | Piece::Events(_) => {}
            }
        }
        lines.flush()
    });
    Reduced { outcome, census, written }
}

/// Hands each chunk's facts to `consume` in order, until it fails or a filter does.
fn read_facts(
    inputs: Inputs,
    settings: &Settings,
    wants_keys: &AtomicBool,
    notify: Notify,
    mut consume: impl FnMut(&Facts) -> io::Result<()> + Send,
) -> (Outcome, io::Result<()>) {
    let splitting = if settings.adapter.containers.has_own() { Splitting::Forbidden } else { Splitting::Allowed };
    let mut losses = Losses::default();
    let mut written = Ok(());
    read_in_parallel(
        inputs,
        splitting,
        |scratch, chunk| reduce_chunk(settings, scratch, &chunk, wants_keys.load(Ordering::Relaxed)),
        |facts| {
            let mut facts = facts.unwrap_or_else(Facts::lost);
            facts.note_losses(&mut losses, notify);
            written = consume(&facts);
            if written.is_ok() && !facts.has_failed { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    (losses.close("known trace format", notify), written)
}
