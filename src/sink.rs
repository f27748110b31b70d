//! The end of reducing: rows go as typed values to whoever writes or gathers them.

use crate::row::Row;
use bumpalo::Bump;
use std::io;

/// Where rows go.
pub trait Sink: Send {
    /// Takes a row. If a worker has hashed its bodies, it may lack them, and `digests` is a packed
    /// [`Hashed`](crate::fingerprint::Hashed).
    fn row<'a>(&mut self, row: &Row<'a>, digests: &[u8], arena: &'a Bump);
    /// Passes the rows on if they are many.
    fn flush_if_full(&mut self) -> io::Result<()>;
    /// Passes the rows on.
    fn flush(&mut self) -> io::Result<()>;
}
