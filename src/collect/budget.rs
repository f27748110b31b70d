//! One memory budget for all requests in flight.
//!
//! A request is charged as its bytes arrive or are decompressed, so a client that only announces a
//! large body holds nothing. Requests that each hold a part of the budget could wait for each other
//! for ever. So one of them at a time may overdraw it, as far as the size limit of a request.

use super::reply::Refusal;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};

/// How long a request may wait for memory. Exporters give up after 10 s, so this leaves time to retry.
const PATIENCE: Duration = Duration::from_secs(5);
/// The bytes that one permit stands for.
const UNIT_BYTES: usize = 1 << 10;

/// The memory that requests share.
#[derive(Clone)]
pub struct Budget {
    units: Arc<Semaphore>,
    overdraft: Arc<Semaphore>,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { units: Arc::new(Semaphore::new(bytes / UNIT_BYTES)), overdraft: Arc::new(Semaphore::new(1)) }
    }

    /// The account of a new request.
    pub fn open_account(&self) -> Account {
        Account { budget: self.clone(), units: None, overdraft: None, deadline: None }
    }
}

/// What one request holds of the budget, until this is dropped.
pub struct Account {
    budget: Budget,
    units: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
    /// When the request stops waiting, from the first time that it had to.
    deadline: Option<Instant>,
}

impl Account {
    /// Charges `bytes` more, and waits a while for them if the budget is spent.
    pub async fn charge(&mut self, bytes: usize) -> Result<(), Refusal> {
        if self.overdraft.is_some() {
            return Ok(());
        }
        let wanted = u32::try_from(bytes.div_ceil(UNIT_BYTES)).unwrap_or(u32::MAX);
        if let Ok(units) = Arc::clone(&self.budget.units).try_acquire_many_owned(wanted) {
            self.keep(units);
            return Ok(());
        }
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
        tokio::select! {
            biased;
            Ok(units) = Arc::clone(&self.budget.units).acquire_many_owned(wanted) => self.keep(units),
            Ok(overdraft) = Arc::clone(&self.budget.overdraft).acquire_owned() => self.overdraft = Some(overdraft),
            () = sleep_until(deadline) => {
                return Err(Refusal::unavailable("too many large requests are in flight; send this one again"));
            }
        }
        Ok(())
    }

    fn keep(&mut self, more: OwnedSemaphorePermit) {
        match &mut self.units {
            Some(units) => units.merge(more),
            None => self.units = Some(more),
        }
    }
}
