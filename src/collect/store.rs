//! The one writer of the dump. Requests that arrive during a sync share the next one.
//!
//! A key is known only once its line is on disk, and a failed write leaves no part of a line.

use super::ack::Key;
use super::line::Line;
use super::{Destination, dump};
use crate::adapter::{Adapter, Choices};
use crate::error::Result;
use crate::input::Notify;
use crate::parallel::lock;
use foldhash::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, mpsc};
use tokio::sync::oneshot;

struct Entry {
    line: Line,
    is_stored: oneshot::Sender<bool>,
}

/// The dump and the keys of its ids.
pub struct Store {
    pub adapter: Adapter,
    queue: mpsc::Sender<Entry>,
    keys: Arc<Mutex<HashSet<Key>>>,
}

impl Store {
    pub fn open(destination: Destination, notify: Notify<'static>) -> Result<Self> {
        let adapter = Adapter::new(&Choices::default())?;
        let (sink, keys) = match destination {
            Destination::Dump(path) => {
                let (file, keys) = dump::open(&path, &adapter, notify)?;
                (Sink::Dump(SyncedFile { file, whole_length: None }), keys)
            }
            Destination::Stream(stream) => (Sink::Stream(stream), HashSet::default()),
        };
        let keys = Arc::new(Mutex::new(keys));
        let writer = Writer { sink, keys: Arc::clone(&keys) };
        let (queue, entries) = mpsc::channel();
        std::thread::spawn(move || writer.serve(&entries, notify));
        Ok(Self { adapter, queue, keys })
    }

    fn enqueue(&self, line: Line) -> oneshot::Receiver<bool> {
        let (is_stored, answer) = oneshot::channel();
        let _writer_is_gone = self.queue.send(Entry { line, is_stored });
        answer
    }

    /// Appends a line, and tells whether it is on disk.
    pub async fn append(&self, line: Line) -> bool {
        self.enqueue(line).await == Ok(true)
    }

    /// The same, from outside the server.
    pub fn append_blocking(&self, line: Line) -> bool {
        self.enqueue(line).blocking_recv() == Ok(true)
    }

    pub fn has(&self, key: Key) -> bool {
        lock(&self.keys).contains(&key)
    }
}

enum Sink {
    Dump(SyncedFile),
    Stream(Box<dyn Write + Send>),
}

struct Writer {
    sink: Sink,
    keys: Arc<Mutex<HashSet<Key>>>,
}

impl Writer {
    fn serve(mut self, entries: &mpsc::Receiver<Entry>, notify: Notify) {
        let mut is_failing = false;
        while let Ok(first) = entries.recv() {
            let group: Vec<Entry> = std::iter::once(first).chain(entries.try_iter()).collect();
            let outcome = match &mut self.sink {
                Sink::Dump(file) => file.append(&group),
                Sink::Stream(stream) => write_lines(stream, &group),
            };
            match &outcome {
                Ok(()) => lock(&self.keys).extend(group.iter().flat_map(|entry| &entry.line.keys)),
                Err(error) if !is_failing => notify(&format!("cannot write: {error}")),
                Err(_) => {}
            }
            is_failing = outcome.is_err();
            for entry in group {
                let _client_is_gone = entry.is_stored.send(outcome.is_ok());
            }
        }
    }
}

fn write_lines(out: &mut impl Write, group: &[Entry]) -> io::Result<()> {
    group.iter().try_for_each(|entry| out.write_all(&entry.line.text))
}

struct SyncedFile {
    file: File,
    /// The length to go back to, while a failed write may have left part of a line.
    whole_length: Option<u64>,
}

impl SyncedFile {
    fn append(&mut self, group: &[Entry]) -> io::Result<()> {
        self.drop_partial_write()?;
        self.whole_length = Some(self.file.metadata()?.len());
        let outcome = write_lines(&mut self.file, group).and_then(|()| self.file.sync_data());
        match outcome {
            Ok(()) => self.whole_length = None,
            Err(_) => self.drop_partial_write()?,
        }
        outcome
    }

    fn drop_partial_write(&mut self) -> io::Result<()> {
        if let Some(length) = self.whole_length {
            self.file.set_len(length)?;
            self.whole_length = None;
        }
        Ok(())
    }
}
