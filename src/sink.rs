//! The end of reducing: rows go as typed values to whoever writes or gathers them.

use crate::fingerprint::Hashed;
use crate::row::Row;
use bumpalo::Bump;
use std::io;

/// Where rows go.
pub trait Sink: Send {
    /// Takes a row. `hashed` is there if a worker has hashed its bodies, which it may then lack.
    fn row<'a>(&mut self, row: &Row<'a>, hashed: Option<Hashed>, arena: &'a Bump);
    /// Passes the rows on if they are many.
    fn flush_if_full(&mut self) -> io::Result<()>;
    /// Passes the rows on.
    fn flush(&mut self) -> io::Result<()>;
}
