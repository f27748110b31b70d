//! The rows of dumps on their way to a gatherer. Workers have hashed most calls, and the rest is done here.

use super::{Gatherer, Item, add_gap, place_of_span};
use crate::fingerprint::{self, Hashed, Policy};
use crate::row::{Kind, Row};
use crate::sink::Sink;
use bumpalo::Bump;
use std::io;
use std::ops::ControlFlow;

/// The most rows of dumps in one batch.
const BATCH_ROWS: usize = 4096;

/// Takes the rows that are made from dumps, in the serial stage.
pub struct DumpRows<'d, G: Gatherer> {
    gatherer: G,
    policy: &'d Policy,
    scratch: fingerprint::Scratch,
    consume: &'d (dyn Fn(G::Batch) -> ControlFlow<()> + Sync),
    /// Rows since the last batch.
    count: usize,
    /// Why a row was refused. None is taken after it.
    refusal: Option<String>,
    /// Whether the consumer wants no more.
    is_closed: bool,
}

impl<'d, G: Gatherer> DumpRows<'d, G> {
    pub fn new(gatherer: G, policy: &'d Policy, consume: &'d (dyn Fn(G::Batch) -> ControlFlow<()> + Sync)) -> Self {
        Self { gatherer, policy, scratch: Default::default(), consume, count: 0, refusal: None, is_closed: false }
    }

    /// Why the rows are not all there, given how placement ended. The consumer gets a gap for it.
    pub fn failure(mut self, placed: io::Result<()>) -> Option<String> {
        let error = placed.err().filter(|_| !self.is_closed)?;
        add_gap(&mut self.gatherer, None);
        let _is_last = (self.consume)(self.gatherer.take());
        Some(error.to_string())
    }
}

impl<G: Gatherer> Sink for DumpRows<'_, G> {
    fn row<'a>(&mut self, row: &Row<'a>, digests: &[u8], arena: &'a Bump) {
        if self.refusal.is_some() {
            return;
        }
        let mut add = |hashed: &Hashed| self.gatherer.add(&Item { row, hashed, arena, chunk: None });
        let added = match row.kind {
            Kind::Call(_) if !digests.is_empty() => add(&Hashed::unpack(digests, self.policy.usual_hasher())),
            Kind::Call(_) => self.policy.hash(row, arena, &mut self.scratch).and_then(|hashed| add(&hashed)),
            _ => add(&Hashed::default()),
        };
        if let Err(cause) = added {
            self.refusal = Some(format!("{}: {cause}", place_of_span(row)));
        }
        self.count += 1;
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.count >= BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.count) > 0 {
            self.is_closed = (self.consume)(self.gatherer.take()).is_break();
        }
        match &self.refusal {
            Some(cause) => Err(io::Error::other(cause.clone())),
            None if self.is_closed => Err(io::ErrorKind::BrokenPipe.into()),
            None => Ok(()),
        }
    }
}
