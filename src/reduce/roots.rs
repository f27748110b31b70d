//! Roots that wait a little for the spans beneath them, so that a run's rows are settled together.
//!
//! A root ends last, but is not always written last: an export request is grouped by instrumentation,
//! and stores list spans by their start. So a root waits for the end of its request. In other containers,
//! one that comes before all of its children waits for the end of input. The count below bounds both.

use super::fact::{Fact, traits};
use std::collections::VecDeque;

const MOST_HELD: usize = 1024;

/// Packed roots, oldest first.
#[derive(Default)]
pub struct HeldRoots(VecDeque<Box<[u8]>>);

impl HeldRoots {
    /// Whether a root should wait.
    pub fn wants(root: &Fact, has_children: bool) -> bool {
        root.has(traits::IS_IN_REQUEST) || !has_children
    }

    /// Holds a root, and returns the oldest if there are too many.
    pub fn hold(&mut self, root: &Fact) -> Option<Box<[u8]>> {
        self.0.push_back(root.packed.into());
        if self.0.len() > MOST_HELD { self.release() } else { None }
    }

    /// Takes the oldest.
    pub fn release(&mut self) -> Option<Box<[u8]>> {
        self.0.pop_front()
    }
}
