//! What a worker hands to the serial stage: a chunk's facts, and what lay between them, in input order.

use crate::error::Damage;
use crate::input::{Losses, Notify};
use crate::reduce::census::Census;
use crate::reduce::prompts::ChunkPrompts;
use std::ops::Range;
use std::sync::Arc;

/// What one chunk held.
pub struct Facts {
    pub(in crate::reduce) file: Arc<str>,
    /// Packed facts, or finished lines for the outputs that need no placement.
    pub(super) bytes: Vec<u8>,
    /// The packed events of sessions.
    pub(super) events: Vec<u8>,
    /// Each with the length of `bytes` at the time, so that output does not depend on chunking.
    pub(super) marks: Vec<(usize, Mark)>,
    /// Whether the last damage is a failed filter, after which nothing is read.
    pub has_failed: bool,
    pub(in crate::reduce) census: Census,
    pub(in crate::reduce) prompts: ChunkPrompts,
}

/// What may lie between two spans.
pub(super) enum Mark {
    Damage(Damage),
    EndOfRequest,
    Events(Range<usize>),
}

/// A stretch of a chunk's output, or what lies between two.
pub(in crate::reduce) enum Piece<'f> {
    Bytes(&'f [u8]),
    Damage(&'f Damage),
    EndOfRequest,
    Events(&'f [u8]),
}

impl Facts {
    /// Input that could not be cut into chunks.
    pub fn lost(damage: Damage) -> Self {
        let file = damage.position.file.clone();
        Self { marks: vec![(0, Mark::Damage(damage))], ..Self::new(file, Vec::new()) }
    }

    pub(super) fn new(file: Arc<str>, bytes: Vec<u8>) -> Self {
        Self {
            file,
            bytes,
            events: Vec::new(),
            marks: Vec::new(),
            has_failed: false,
            census: Census::default(),
            prompts: ChunkPrompts::default(),
        }
    }

    /// Enters the chunk in the account of what could not be read, and keeps the damage that needs a gap row.
    pub fn note_losses(&mut self, losses: &mut Losses, notify: Notify) {
        if !self.census.formats.is_empty() || self.census.other_signals > 0 {
            losses.note_known(&self.file);
        }
        for (end, mark) in std::mem::take(&mut self.marks) {
            if let Mark::Damage(damage) = &mark {
                let needs_gap = losses.needs_gap(damage);
                losses.note(damage, notify);
                if !needs_gap {
                    continue;
                }
            }
            self.marks.push((end, mark));
        }
    }

    /// The output and what lies between, in input order.
    pub(in crate::reduce) fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        let mut start = 0;
        for (end, mark) in &self.marks {
            pieces.push(Piece::Bytes(&self.bytes[start..*end]));
            pieces.push(match mark {
                Mark::Damage(damage) => Piece::Damage(damage),
                Mark::EndOfRequest => Piece::EndOfRequest,
                Mark::Events(range) => Piece::Events(&self.events[range.clone()]),
            });
            start = *end;
        }
        pieces.push(Piece::Bytes(&self.bytes[start..]));
        pieces
    }
}
