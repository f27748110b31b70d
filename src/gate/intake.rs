//! Taking in rows and an ack: to their end, or with `--wait` until every expected id is in.

use super::{Ack, Gate, Judged};
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::Policy;
use crate::input::{Inputs, Notify};
use crate::parallel::thread_pool;
use crate::run::{Batch, Keep, Loader, Reason};
use std::io::{self, Seek, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tempfile::SpooledTempFile;

/// Copied rows that are kept in memory. More go to an unlinked temporary file.
const COPY_MEMORY: usize = 16 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
/// The pause after a judgement is this many times as long as it took, so that reading keeps up.
const PAUSE_FACTOR: u32 = 4;

/// The rows that a gate has read so far.
pub struct Intake<'i> {
    gate: &'i Gate,
    policy: Arc<Policy>,
    keep: Keep,
    notify: Notify<'i>,
    loader: Loader,
    copy: io::Result<SpooledTempFile>,
}

impl<'i> Intake<'i> {
    /// With `keeps_copy`, the rows can be read again from [`Intake::into_copy`].
    pub fn new(gate: &'i Gate, policy: &Arc<Policy>, keeps_copy: bool, notify: Notify<'i>) -> Self {
        let (keep, copy) = (Keep { copies: keeps_copy, ..Keep::default() }, Ok(SpooledTempFile::new(COPY_MEMORY)));
        Self { gate, policy: Arc::clone(policy), keep, notify, loader: Loader::default(), copy }
    }

    fn add(&mut self, batch: Batch) -> ControlFlow<()> {
        if let Ok(copy) = &mut self.copy
            && let Err(error) = copy.write_all(&batch.copies)
        {
            self.copy = Err(error);
        }
        self.loader.add(batch, self.notify)
    }

    /// A copy of the rows that were judged.
    pub fn into_copy(self) -> Result<Inputs> {
        let copy =
            self.copy.and_then(|mut copy| copy.rewind().map(|()| Inputs::from_stream("a copy of the rows", copy)));
        copy.map_err(|error| Error::new(format!("cannot write a temporary file (set TMPDIR): {error}")))
    }

    /// Reads to the end, and judges once.
    pub fn judge(&mut self, rows: Option<Inputs>, ack: Option<PathBuf>) -> Judged {
        if let Some(rows) = rows {
            Loader::read(rows, &Arc::clone(&self.policy), self.keep, |batch| self.add(batch));
        }
        let ack = ack.map(|path| Ack::read(Inputs::new(&[path])));
        self.gate.judge(std::mem::take(&mut self.loader).finish(self.notify), ack.as_ref())
    }

    /// Judges the rows as they come, with the ack as it then stands. At the deadline it holds.
    pub fn judge_live(&mut self, rows: Option<Inputs>, ack: Option<PathBuf>, patience: Duration) -> Result<Judged> {
        // The reader blocks its workers, and may do so for ever, so it gets its own.
        let pool = thread_pool(rayon::current_num_threads()).build().map_err(Error::new)?;
        let ((sender, batches), policy, keep) = (mpsc::sync_channel(16), Arc::clone(&self.policy), self.keep);
        let send = move |batch| sender.send(batch).map_or(ControlFlow::Break(()), ControlFlow::Continue);
        std::thread::spawn(move || rows.map(|rows| pool.install(|| Loader::read(rows, &policy, keep, send))));
        let (source, began, mut pause, mut is_open) = (ack.map(AckSource::new), Instant::now(), SHORTEST_PAUSE, true);
        loop {
            let until = Instant::now() + pause.min(patience.saturating_sub(began.elapsed()));
            while is_open && let Some(left) = until.checked_duration_since(Instant::now()) {
                match batches.recv_timeout(left) {
                    Ok(batch) => is_open = self.add(batch).is_continue(),
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => is_open = false,
                }
            }
            let (started, (ack, ack_may_change)) = (Instant::now(), source.as_ref().map(AckSource::read).unzip());
            let judged = self.gate.judge(self.loader.clone().finish(&|_| {}), ack.as_deref());
            let may_clear = |reason: Reason| match reason {
                Reason::NoAck | Reason::NotAcknowledged => ack_may_change.unwrap_or(is_open),
                Reason::NotExported | Reason::NotInRows | Reason::AbsentRun => is_open,
                _ => false,
            };
            // The rest of a run's rows follow its first ones at once, and may hold a call that no log has.
            let is_mid_run = |id: &str| is_open && judged.all.get(id).is_some_and(|run| run.is_cut_short());
            let is_pending = judged.receipts.iter().any(|receipt| {
                receipt.findings.iter().any(|finding| may_clear(finding.reason)) || is_mid_run(&receipt.run_id)
            });
            if !is_pending || began.elapsed() >= patience || !is_open && judged.all.outcome == Outcome::Unusable {
                return Ok(judged);
            }
            pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
            if !is_open {
                std::thread::sleep(pause.min(patience.saturating_sub(began.elapsed())));
            }
        }
    }
}

/// A file may appear or change. A pipe gives its ack once, and may block before it does.
enum AckSource {
    File(PathBuf),
    Pipe(Arc<OnceLock<Arc<Ack>>>),
}

impl AckSource {
    fn new(path: PathBuf) -> Self {
        if path.as_os_str() != "-" && path.metadata().ok().is_none_or(|file| file.is_file()) {
            return Self::File(path);
        }
        let slot = Arc::new(OnceLock::new());
        let filled = Arc::clone(&slot);
        std::thread::spawn(move || filled.set(Arc::new(Ack::read(Inputs::new(&[path])))).is_ok());
        Self::Pipe(slot)
    }

    /// The ack as it stands, and whether it may still change.
    fn read(&self) -> (Arc<Ack>, bool) {
        match self {
            Self::File(path) => (Arc::new(Ack::read(Inputs::new(&[path]))), true),
            Self::Pipe(slot) => {
                slot.get().map_or_else(|| (Arc::new(Ack::pending()), true), |ack| (Arc::clone(ack), false))
            }
        }
    }
}
