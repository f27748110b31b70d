//! Small side inputs, such as plans and oracles: records of any shape, or the rows of a dump.

use super::{Gatherer, Item, Source, Wanted};
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::Policy;
use crate::input::{Inputs, Record};
use crate::parallel::{lock, thread_pool};
use crate::row::Row;
use std::ops::ControlFlow;
use std::sync::Mutex;

struct Visitor<'v, V>(&'v Mutex<V>);

impl<V: FnMut(Record) -> Result<(), String> + Send> Gatherer for Visitor<'_, V> {
    type Batch = ();
    const TAKES_ANY_RECORD: bool = true;

    fn add(&mut self, item: &Item) -> Result<(), String> {
        let mut line = Vec::new();
        let record = item.row.original.or_else(|| {
            item.row.write_line(&mut line);
            Row::parse(item.arena.alloc_slice_copy(&line), item.arena).original
        });
        record.map_or(Ok(()), |record| lock(self.0)(record))
    }

    fn take(&mut self) {}
}

/// Calls `read` on every record in order. Such an input is of no use unless it is whole, so any damage is an error.
pub fn read_records(inputs: Inputs, read: impl FnMut(Record) -> Result<(), String> + Send) -> Result<()> {
    let first_message = Mutex::new(None);
    let notify = |message: &str| _ = lock(&first_message).get_or_insert_with(|| message.to_owned());
    let policy = Policy::default();
    let source =
        Source { inputs, policy: &policy, wanted: Wanted { bodies: true, ..Wanted::default() }, notify: &notify };
    let read = Mutex::new(read);
    let one_thread = thread_pool(1).build().map_err(Error::new)?;
    match one_thread.install(|| source.read(|| Visitor(&read), ControlFlow::Continue)).outcome {
        Outcome::Pass => Ok(()),
        _ => Err(Error::new(lock(&first_message).take().unwrap_or_default())),
    }
}
