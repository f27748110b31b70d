//! Dumps to rows. Workers turn chunks into facts; one placer at a time turns facts into rows.
//!
//! Whatever is lost on the way leaves a gap row, so that no later tool passes on missing data.

mod census;
mod emit;
mod extract;
mod fact;
mod links;
mod placer;
mod staged;
mod trace;
mod tree;
mod waiting;
mod worker;

pub use census::Census;
pub use placer::Budget;

use crate::adapter::{Adapter, Role};
use crate::error::{Damage, Outcome};
use crate::input::{Inputs, Losses, Notify, Splitting, read_in_parallel};
use crate::row::Row;
use fact::Fact;
use placer::Placer;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use worker::Batch;

/// What is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Rows,
    /// Span views, to try filters on.
    Views,
    /// The stateless first stage.
    Staged,
    /// Rows too, but the census is complete.
    Explanation,
}

/// How to reduce.
pub struct Settings {
    pub adapter: Adapter,
    pub with_results: bool,
    pub output: Output,
    pub budget: Budget,
}

/// How a reduction ended.
pub struct Reduced {
    pub outcome: Outcome,
    pub census: Census,
    /// Whether all rows could be written.
    pub written: io::Result<()>,
}

struct Sink<'s> {
    settings: &'s Settings,
    placer: Placer<'s>,
    losses: Losses,
    census: Census,
    has_failed: bool,
    notify: Notify<'s>,
}

/// Reads dumps and writes to `out`, which is flushed before each read that may block.
pub fn reduce(inputs: Inputs, settings: &Settings, out: &mut (dyn Write + Send), notify: Notify) -> Reduced {
    let placer = Placer::new(settings.budget, out);
    let mut sink =
        Sink { settings, placer, losses: Losses::default(), census: Census::default(), has_failed: false, notify };
    let splitting = if settings.adapter.has_own_spans() { Splitting::Forbidden } else { Splitting::Allowed };
    // Keys are only shown if no call is found at all, so the first call ends their collection.
    let (wants_keys, mut written) = (AtomicBool::new(true), Ok(()));
    let may_block = inputs.total_bytes().is_none();
    read_in_parallel(
        inputs,
        splitting,
        |scratch, chunk| worker::reduce_chunk(settings, scratch, &chunk, wants_keys.load(Ordering::Relaxed)),
        |batch| {
            written = sink.consume(batch).and_then(|()| {
                if may_block { sink.placer.emitter.flush() } else { sink.placer.emitter.flush_if_full() }
            });
            wants_keys
                .store(settings.output == Output::Explanation || sink.census.count(Role::Tool) == 0, Ordering::Relaxed);
            if written.is_ok() && !sink.has_failed { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    let Sink { mut placer, losses, mut census, has_failed, .. } = sink;
    let written = written.and_then(|()| if has_failed { placer.emitter.flush() } else { placer.finish() });
    if written.is_err() && settings.output == Output::Rows {
        // If it was a temporary file that failed, the next tool can still be told.
        Row::unreadable(None).write_line(&mut placer.emitter.rows);
        let _output_failed = placer.emitter.flush();
    }
    (census.runs, census.incomplete_args) = (placer.emitter.runs, placer.emitter.incomplete_args);
    // Freeing every trace one by one would only delay the exit.
    std::mem::forget(placer);
    Reduced { outcome: losses.close("known trace format", notify), census, written }
}

impl Sink<'_> {
    fn consume(&mut self, batch: Result<Batch, Damage>) -> io::Result<()> {
        let batch = match batch {
            Ok(batch) => batch,
            Err(damage) => return self.lose(&damage),
        };
        if !batch.census.formats.is_empty() || batch.census.other_signals > 0 {
            self.losses.note_known(&batch.file);
        }
        self.census.add(&batch.census);
        self.has_failed = batch.has_failed;
        let mut start = 0;
        for (end, damage) in &batch.damage {
            self.pass_on(&batch.bytes[std::mem::replace(&mut start, *end)..*end])?;
            self.lose(damage)?;
        }
        self.pass_on(&batch.bytes[start..])
    }

    fn pass_on(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self.settings.output {
            Output::Rows | Output::Explanation => Fact::all(bytes).try_for_each(|fact| self.placer.accept(&fact)),
            Output::Views | Output::Staged => {
                self.placer.emitter.rows.extend_from_slice(bytes);
                Ok(())
            }
        }
    }

    fn lose(&mut self, damage: &Damage) -> io::Result<()> {
        self.losses.note(damage, self.notify);
        match self.settings.output {
            Output::Rows => Row::unreadable(Some(damage)).write_line(&mut self.placer.emitter.rows),
            Output::Staged => staged::write_damage(&mut self.placer.emitter.rows, damage),
            Output::Views | Output::Explanation => {}
        }
        self.placer.emitter.flush_if_full()
    }
}
