//! Output in whole blocks. A file system takes those at half the cost of writes that end anywhere.

use std::io::{self, Write};

const BLOCK_BYTES: usize = 128 << 10;

/// Like a `BufWriter`, but it fills its buffer to the last byte. It does not flush when it is dropped.
pub struct WholeBlocks<W> {
    out: W,
    block: Vec<u8>,
}

impl<W: Write> WholeBlocks<W> {
    pub fn new(out: W) -> Self {
        Self { out, block: Vec::new() }
    }
}

impl<W: Write> Write for WholeBlocks<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK_BYTES {
            self.flush()?;
        }
        let taken = bytes.len().min(BLOCK_BYTES - self.block.len());
        self.block.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&self.block);
        self.block.clear();
        written.and_then(|()| self.out.flush())
    }
}
