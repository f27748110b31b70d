//! Packed records that wait: facts for their parent, and events for the end of their session.
//!
//! Past a budget they move to an unlinked temporary file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// A span with more children than this is likely to have dozens, so their memory grows eightfold while it is small.
const FEW: usize = 4;
const FAST_GROWTH_BYTES: usize = 4 << 10;

/// The children of one span, packed, in input order.
#[derive(Default)]
pub struct Siblings {
    /// The offset and the length of each part on disk.
    spilled: Vec<(u64, usize)>,
    /// Parts already taken.
    taken: usize,
    memory: Vec<u8>,
    pub count: usize,
}

/// The store behind all [`Siblings`].
pub struct Store {
    budget: usize,
    in_memory: usize,
    file: Option<File>,
    file_length: u64,
    /// Bytes of the file that are not yet taken.
    on_disk: usize,
}

impl Store {
    pub fn new(budget: usize) -> Self {
        Self { budget, in_memory: 0, file: None, file_length: 0, on_disk: 0 }
    }

    /// Adds a packed fact.
    #[inline]
    pub fn push(&mut self, siblings: &mut Siblings, fact: &[u8]) {
        let memory = &mut siblings.memory;
        if memory.capacity() - memory.len() < fact.len() {
            self.in_memory -= memory.capacity();
            let growth = if siblings.count >= FEW && memory.len() < FAST_GROWTH_BYTES { 8 } else { 2 };
            let mut larger = Vec::with_capacity((memory.len() * growth).max(memory.len() + fact.len()));
            larger.extend_from_slice(memory);
            *memory = larger;
            self.in_memory += memory.capacity();
        }
        memory.extend_from_slice(fact);
        siblings.count += 1;
    }

    pub fn is_over_budget(&self) -> bool {
        self.in_memory > self.budget
    }

    /// Moves all that these siblings hold in memory to disk.
    pub fn spill<'s>(&mut self, all: impl Iterator<Item = &'s mut Siblings>) -> io::Result<()> {
        const WRITE_BYTES: usize = 1 << 20;
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        // A live stream must not grow the file for ever.
        if self.on_disk == 0 {
            self.file_length = 0;
        }
        let (mut all, mut batch) = (all.filter(|siblings| !siblings.memory.is_empty()).peekable(), Vec::new());
        while let Some(siblings) = all.next() {
            let memory = std::mem::take(&mut siblings.memory);
            siblings.spilled.reserve_exact(usize::from(siblings.spilled.is_empty()));
            siblings.spilled.push((self.file_length + batch.len() as u64, memory.len()));
            self.in_memory -= memory.capacity();
            self.on_disk += memory.len();
            batch.extend_from_slice(&memory);
            if batch.len() >= WRITE_BYTES || all.peek().is_none() {
                file.write_all_at(&batch, self.file_length)?;
                self.file_length += batch.len() as u64;
                batch.clear();
            }
        }
        Ok(())
    }

    fn read(&self, (offset, length): (u64, usize)) -> io::Result<Vec<u8>> {
        let mut part = vec![0; length];
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(&mut part, offset)?;
        Ok(part)
    }

    /// Takes the next part. An empty one means that none is left.
    #[inline]
    pub fn take(&mut self, siblings: &mut Siblings) -> io::Result<Vec<u8>> {
        if let Some(&part) = siblings.spilled.get(siblings.taken) {
            siblings.taken += 1;
            self.on_disk -= part.1;
            return self.read(part);
        }
        self.in_memory -= siblings.memory.capacity();
        Ok(std::mem::take(&mut siblings.memory))
    }

    /// Calls `look` with each part, and leaves them in place.
    pub fn peek(&self, siblings: &Siblings, mut look: impl FnMut(&[u8])) -> io::Result<()> {
        for &part in &siblings.spilled {
            look(&self.read(part)?);
        }
        look(&siblings.memory);
        Ok(())
    }
}
