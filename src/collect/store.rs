//! The one writer of the dump. Requests that arrive during a sync share the next one.

use super::{Destination, dump};
use crate::adapter::{Adapter, Choices};
use crate::error::Result;
use crate::input::Notify;
use crate::parallel::lock;
use crate::run::{id_key, span_in_trace};
use foldhash::HashSet;
use indexmap::IndexSet;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, mpsc};
use tokio::sync::oneshot;

struct Entry {
    line: Vec<u8>,
    ids: Vec<u64>,
    stored: oneshot::Sender<bool>,
}

#[derive(Default)]
struct Ledger {
    /// The keys of the ids that are on disk.
    ids: HashSet<u64>,
    failure: Option<String>,
}

/// The dump and its ids.
pub struct Store {
    pub adapter: Adapter,
    queue: mpsc::Sender<Entry>,
    ledger: Arc<Mutex<Ledger>>,
}

impl Store {
    pub fn open(destination: Destination, notify: Notify<'static>) -> Result<Self> {
        let adapter = Adapter::new(&Choices::default())?;
        let ((file, ids), is_dump) = match destination {
            Destination::Dump(path) => (dump::open(&path, &adapter, notify)?, true),
            Destination::Stream(stream) => ((stream, HashSet::default()), false),
        };
        let ((queue, entries), ledger) = (mpsc::channel(), Arc::new(Mutex::new(Ledger { ids, failure: None })));
        let (mut writer, shared) = (Writer { file, is_dump, whole_length: None }, Arc::clone(&ledger));
        std::thread::spawn(move || {
            while let Ok(first) = entries.recv() {
                let group: Vec<Entry> = [first].into_iter().chain(entries.try_iter()).collect();
                let (outcome, mut ledger) = (writer.append(&group), lock(&shared));
                match &outcome {
                    Ok(()) => ledger.ids.extend(group.iter().flat_map(|entry| &entry.ids)),
                    Err(error) if ledger.failure.replace(error.to_string()).is_none() => {
                        notify(&format!("cannot write: {error}"))
                    }
                    Err(_) => {}
                }
                group.into_iter().for_each(|entry| _ = entry.stored.send(outcome.is_ok()));
            }
        });
        Ok(Self { adapter, queue, ledger })
    }

    fn enqueue(&self, line: Vec<u8>, ids: Vec<u64>) -> oneshot::Receiver<bool> {
        let (stored, answer) = oneshot::channel();
        let _writer_is_gone = self.queue.send(Entry { line, ids, stored });
        answer
    }

    /// Appends a line, and tells whether it is on disk.
    pub async fn append(&self, line: Vec<u8>, ids: Vec<u64>) -> bool {
        self.enqueue(line, ids).await == Ok(true)
    }

    /// Appends a line from outside the server, as well as it can.
    pub fn append_now(&self, line: Vec<u8>) {
        let _reported_by_the_writer = self.enqueue(line, Vec::new()).blocking_recv();
    }

    /// Those of `ids` that are stored, each in its trace if it names one.
    pub fn accepted<'i>(&self, ids: impl IntoIterator<Item = (u64, &'i str)>) -> IndexSet<&'i str> {
        let ledger = lock(&self.ledger);
        let is_stored = |&(trace, id): &(u64, &str)| ledger.ids.contains(&span_in_trace(trace, id_key(id.as_bytes())));
        let (stored, lacking): (Vec<_>, Vec<_>) = ids.into_iter().partition(is_stored);
        // An ack has no traces, so an id that two traces share must be stored for both.
        let lacking: HashSet<&str> = lacking.into_iter().map(|(_, id)| id).collect();
        stored.into_iter().map(|(_, id)| id).filter(|id| !lacking.contains(id)).collect()
    }

    /// Why a write failed, if one ever did.
    pub fn failure(&self) -> Option<String> {
        lock(&self.ledger).failure.clone()
    }
}

struct Writer {
    file: File,
    is_dump: bool,
    /// The length to go back to, while a failed write may have left part of a line.
    whole_length: Option<u64>,
}

impl Writer {
    fn append(&mut self, group: &[Entry]) -> io::Result<()> {
        let write = |mut file: &File| group.iter().try_for_each(|entry| file.write_all(&entry.line));
        if !self.is_dump {
            return write(&self.file);
        }
        self.drop_partial_write()?;
        self.whole_length = Some(self.file.metadata()?.len());
        let outcome = write(&self.file).and_then(|()| self.file.sync_data());
        match outcome {
            Ok(()) => self.whole_length = None,
            Err(_) => self.drop_partial_write()?,
        }
        outcome
    }

    fn drop_partial_write(&mut self) -> io::Result<()> {
        self.whole_length.map_or(Ok(()), |length| self.file.set_len(length))?;
        self.whole_length = None;
        Ok(())
    }
}
