//! Dumps to rows. Workers turn chunks into facts; one placer at a time turns facts into rows.
//!
//! Whatever is lost on the way leaves a gap row, so that no later tool passes on missing data.

mod arguments;
mod census;
mod emit;
mod extract;
mod fact;
mod keys;
mod links;
mod placer;
mod prompts;
mod requested;
mod roots;
mod staged;
mod stream;
mod trace;
mod tree;
mod turns;
mod worker;

pub use census::Census;
pub use placer::Budget;
pub use stream::reduce;
pub use worker::{Facts, Scratch, is_known_document, reduce_chunk};

use crate::adapter::{Adapter, Role};
use crate::fingerprint::Policy;
use crate::json::Canon;
use crate::row::Row;
use crate::session::Sessions;
use crate::sink::Sink;
use fact::{Fact, traits};
use placer::Placer;
use std::io;
use worker::Piece;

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
#[derive(Clone, Copy)]
pub struct Settings<'s> {
    pub adapter: &'s Adapter,
    pub with_results: bool,
    pub output: Output,
    /// Set if the sink wants fingerprints, which workers then make.
    pub hashing: Option<Hashing<'s>>,
}

/// How workers hash calls, and what they keep beside the digests.
#[derive(Clone, Copy)]
pub struct Hashing<'s> {
    pub policy: &'s Policy,
    pub keeps_bodies: bool,
    pub keeps_canonical_args: bool,
}

impl Hashing<'_> {
    /// The canonical form, if arguments are wanted in no other.
    fn only_form(self) -> Option<Canon> {
        self.policy.plain_form().filter(|_| !self.keeps_bodies)
    }
}

/// The serial stage: takes each chunk's facts in input order, and hands rows to a sink.
pub struct Reducer<'o> {
    placer: Placer<'o>,
    census: Census,
}

impl<'o> Reducer<'o> {
    pub fn new(budget: Budget, sink: &'o mut dyn Sink) -> Self {
        Self { placer: Placer::new(budget, Sessions::new(budget.waiting, sink)), census: Census::default() }
    }

    /// Places the facts of one chunk.
    pub fn add(&mut self, facts: &Facts, settings: &Settings) -> io::Result<()> {
        self.census.add(&facts.census);
        let mut prompts = facts.prompts.iter();
        for piece in facts.pieces() {
            match piece {
                Piece::Bytes(packed) => {
                    for fact in Fact::all(packed) {
                        let prompt = if fact.has(traits::HAS_PROMPT) { prompts.next() } else { None };
                        self.placer.accept(&fact, prompt)?;
                    }
                }
                Piece::EndOfRequest => self.placer.release_roots()?,
                Piece::Damage(damage) => {
                    self.placer.emitter.sink.note_damage(&facts.file);
                    self.placer.emitter.write(&Row::unreadable(Some(damage)));
                }
                Piece::Events(events) => {
                    for view in self.placer.emitter.sink.add(&facts.file, events)? {
                        self.add(&worker::reduce_view(settings, &facts.file, &view), settings)?;
                    }
                }
            }
            self.sink().flush_if_full()?;
        }
        Ok(())
    }

    /// Attribute keys are only shown if no call is found at all, so the first call ends their collection.
    pub fn wants_keys(&self) -> bool {
        self.census.count(Role::Tool) == 0
    }

    pub fn sink(&mut self) -> &mut dyn Sink {
        &mut self.placer.emitter.sink
    }

    /// Writes all that still waits, at the end of input.
    pub fn finish(&mut self) -> io::Result<()> {
        self.placer.finish()?;
        self.placer.emitter.sink.finish()
    }

    /// What the input held.
    pub fn into_census(self) -> Census {
        let Self { mut placer, mut census } = self;
        placer.forget_traces();
        census.runs = placer.emitter.runs;
        census.incomplete_args = placer.emitter.incomplete_args;
        census.sessions = placer.emitter.sink.summary;
        census.forget_absent_args(placer.emitter.found_args + census.sessions.completed_spans);
        census
    }
}
