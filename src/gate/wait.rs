//! `--wait`: judge again and again, and leave as soon as every expected id is in.

use super::{Ack, Gate, Judged};
use crate::error::Outcome;
use crate::input::Notify;
use crate::run::{Batch, Loader, Reason};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
/// The pause after a judgement is this many times as long as it took, so that reading keeps up.
const PAUSE_FACTOR: u32 = 4;

/// Judges the batches as they come, with the ack as it then stands. At the deadline it holds.
pub fn judge_live(
    gate: &Gate,
    batches: &Receiver<Batch>,
    mut keep: impl FnMut(&Batch),
    mut read_ack: impl FnMut() -> Option<Ack>,
    patience: Duration,
    notify: Notify,
) -> Judged {
    let (began, mut loader, mut pause, mut is_open) = (Instant::now(), Loader::default(), SHORTEST_PAUSE, true);
    loop {
        let until = Instant::now() + pause.min(patience.saturating_sub(began.elapsed()));
        while is_open && let Some(left) = until.checked_duration_since(Instant::now()) {
            match batches.recv_timeout(left) {
                Ok(batch) => {
                    keep(&batch);
                    is_open = loader.add(batch, notify).is_continue();
                }
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => is_open = false,
            }
        }
        let (started, ack) = (Instant::now(), read_ack());
        let judged = gate.judge(loader.clone().finish(&|_| {}), ack.as_ref());
        let can_change = |reason: Reason| match reason {
            Reason::NoAck | Reason::NotAcknowledged => ack.is_some() || is_open,
            Reason::NotExported | Reason::AbsentRun => is_open,
            _ => false,
        };
        let is_pending =
            judged.receipts.iter().flat_map(|receipt| &receipt.findings).any(|finding| can_change(finding.reason));
        // An ack can be whole before the rows are, and those must not be cut off.
        let has_rows_to_come =
            is_open && ack.is_some() && judged.receipts.iter().any(|receipt| receipt.is_ready() && !receipt.proven);
        if !(is_pending || has_rows_to_come)
            || began.elapsed() >= patience
            || !is_open && judged.all.outcome == Outcome::Unusable
        {
            return judged;
        }
        pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
        if !is_open {
            std::thread::sleep(pause.min(patience.saturating_sub(began.elapsed())));
        }
    }
}
