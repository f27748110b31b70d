//! Taking in rows and an ack: to their end, or with `--wait` until every expected id is in.

use super::{Ack, Gate, Judged, Receipt};
use crate::error::{Error, Outcome, Result};
use crate::finding::{Cure, Finding};
use crate::fingerprint::Policy;
use crate::input::{Inputs, Notify};
use crate::parallel::thread_pool;
use crate::run::{Batch, Keep, Loader, Run};
use std::io::{self, Seek, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tempfile::SpooledTempFile;

/// Copied rows that are kept in memory. More go to an unlinked temporary file.
const COPY_MEMORY: usize = 16 << 20;
const BATCHES_AHEAD: usize = 16;
/// A stream must be quiet this long before it is judged, so that rows on their way still count.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// The pause after a judgement is this many times as long as it took, so that reading keeps up.
const PAUSE_FACTOR: u32 = 4;

/// How `--wait` waits.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    pub limit: Duration,
    /// Whether the rows come from a pipe, which may never end.
    pub are_rows_live: bool,
}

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
        let keep = Keep { copies: keeps_copy, ..Keep::default() };
        let copy = Ok(SpooledTempFile::new(COPY_MEMORY));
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

    fn read_to_end(&mut self, rows: Option<Inputs>) {
        if let Some(rows) = rows {
            Loader::read(rows, &Arc::clone(&self.policy), self.keep, |batch| self.add(batch));
        }
    }

    /// Reads to the end, and judges once.
    pub fn judge(&mut self, rows: Option<Inputs>, ack: Option<PathBuf>) -> Judged {
        self.read_to_end(rows);
        let ack = ack.map(|path| Ack::read(Inputs::new(&[path])));
        self.gate.judge(std::mem::take(&mut self.loader).finish(), ack.as_ref())
    }

    /// Judges the rows as they come, with the ack as it then stands. At the deadline it holds.
    pub fn judge_live(&mut self, rows: Option<Inputs>, ack: Option<PathBuf>, patience: Patience) -> Result<Judged> {
        let began = Instant::now();
        let time_left = || patience.limit.saturating_sub(began.elapsed());
        let mut stream = match rows {
            Some(rows) if patience.are_rows_live => Some(self.follow(rows)?),
            // Files end, and what they hold counts however long it takes to read.
            rows => {
                self.read_to_end(rows);
                None
            }
        };
        let ack_source = ack.map(AckSource::new);
        let mut pause = SHORTEST_PAUSE;
        loop {
            let was_quiet = self.listen(&mut stream, pause.min(time_left()));
            let started = Instant::now();
            let (ack, ack_may_change) = ack_source.as_ref().map(AckSource::read).unzip();
            let judged = self.gate.judge(self.loader.clone().finish(), ack.as_deref());
            let is_open = stream.is_some();
            let may_clear = |finding: &Finding| match finding.reason.cure() {
                Cure::Ack => ack_may_change.unwrap_or(is_open),
                Cure::Rows => is_open,
                Cure::None | Cure::Proof | Cure::FreshProof => false,
            };
            // The rest of a run's rows follow its first ones, and may hold a call that no log has.
            let is_mid_run = |receipt: &Receipt| is_open && judged.run_of(receipt).is_some_and(Run::is_cut_short);
            let is_pending = |receipt: &Receipt| receipt.findings.iter().any(may_clear) || is_mid_run(receipt);
            let is_settled = was_quiet && !judged.receipts.iter().any(is_pending);
            if is_settled || time_left().is_zero() || !is_open && judged.all.outcome == Outcome::Unusable {
                return Ok(judged);
            }
            pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
        }
    }

    /// Reads a stream on threads of its own, since a reader blocks its workers and may do so for ever.
    fn follow(&self, rows: Inputs) -> Result<Receiver<Batch>> {
        let pool = thread_pool(rayon::current_num_threads()).build().map_err(Error::new)?;
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        let policy = Arc::clone(&self.policy);
        let keep = self.keep;
        let send = move |batch| sender.send(batch).map_or(ControlFlow::Break(()), ControlFlow::Continue);
        std::thread::spawn(move || pool.install(|| Loader::read(rows, &policy, keep, send)));
        Ok(batches)
    }

    /// Takes in rows for a while, and tells whether none came. A stream that ends is set to `None`.
    fn listen(&mut self, stream: &mut Option<Receiver<Batch>>, duration: Duration) -> bool {
        let until = Instant::now() + duration;
        let mut was_quiet = true;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            let Some(batches) = stream else {
                std::thread::sleep(left);
                break;
            };
            match batches.recv_timeout(left).map(|batch| self.add(batch)) {
                Ok(ControlFlow::Continue(())) => was_quiet = false,
                Err(RecvTimeoutError::Timeout) => break,
                Ok(ControlFlow::Break(())) | Err(RecvTimeoutError::Disconnected) => {
                    *stream = None;
                    return true;
                }
            }
        }
        was_quiet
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
