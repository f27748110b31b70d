//! The memory that a worker reads chunks into.
//!
//! What is made of a chunk may hold on to its bytes, and so need not copy them. The worker then
//! reads into another block until that one is free again.

use std::sync::Arc;

/// A worker's blocks. Each only ever grows, so that it is zeroed once.
#[derive(Default)]
pub struct Buffer {
    current: Arc<Vec<u8>>,
    lent: Vec<Arc<Vec<u8>>>,
}

impl Buffer {
    /// A block that nothing else holds, which becomes the current one.
    pub(super) fn writable(&mut self) -> &mut Vec<u8> {
        if Arc::strong_count(&self.current) > 1 {
            let free = self.lent.iter().position(|block| Arc::strong_count(block) == 1);
            let next = free.map_or_else(Arc::default, |at| self.lent.swap_remove(at));
            self.lent.push(std::mem::replace(&mut self.current, next));
        }
        Arc::make_mut(&mut self.current)
    }

    pub(super) fn current(&self) -> &Arc<Vec<u8>> {
        &self.current
    }
}
