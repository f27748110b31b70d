//! An ordered, bounded map on rayon.
//!
//! Every worker takes its own turn at the source and at the sink, so no thread is set aside
//! for I/O, and a chunk is parsed by the core whose cache it was just read into. The sink has
//! state, which is slow to move between cores, so it stays with one worker while that one is at hand.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Finished results that may wait for an earlier one, for each worker.
const BACKLOG_PER_WORKER: u64 = 4;

struct Turns<R> {
    finished: BTreeMap<u64, R>,
    issued: u64,
    consumed: u64,
    /// The worker that consumed last, and what it is doing.
    consumer: (usize, Activity),
    is_stopped: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Activity {
    /// It may block for any time.
    Fetching,
    /// It will soon look for results.
    Working,
    Consuming,
}

/// Locks a mutex. A panic elsewhere ends the process anyway, so poison is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each job that `next` yields, and hands the results to `consume` in the
/// order of the jobs. Each worker has a state `S` of its own for buffers.
///
/// A result that is due waits for one job at most, and never for `next`, which may block.
pub fn map_in_order<S: Default, J, R: Send>(
    next: impl FnMut(&mut S) -> Option<J> + Send,
    work: impl Fn(&mut S, J) -> R + Sync,
    consume: impl FnMut(R) -> ControlFlow<()> + Send,
) {
    let backlog = BACKLOG_PER_WORKER * rayon::current_num_threads() as u64;
    let (next, consume, progress) = (Mutex::new(next), Mutex::new(consume), Condvar::new());
    let consumer = (0, Activity::Fetching);
    let turns = Mutex::new(Turns { finished: BTreeMap::new(), issued: 0, consumed: 0, consumer, is_stopped: false });
    let take_job = |state: &mut S| {
        let mut next = lock(&next);
        let is_full = |turns: &mut Turns<R>| !turns.is_stopped && turns.issued - turns.consumed > backlog;
        let mut turns = progress.wait_while(lock(&turns), is_full).ok()?;
        if turns.is_stopped {
            return None;
        }
        let number = turns.issued;
        turns.issued += 1;
        drop(turns);
        Some((number, next(state)?))
    };
    let deliver = |worker: usize, number: u64, result: R| {
        let mut guard = lock(&turns);
        guard.finished.insert(number, result);
        match guard.consumer {
            (_, Activity::Consuming) => return,
            (other, Activity::Working) if other != worker && guard.finished.len() as u64 <= backlog / 2 => return,
            _ => guard.consumer = (worker, Activity::Consuming),
        }
        while let due = guard.consumed
            && !guard.is_stopped
            && let Some(result) = guard.finished.remove(&due)
        {
            drop(guard);
            let flow = lock(&consume)(result);
            guard = lock(&turns);
            guard.consumed += 1;
            guard.is_stopped = flow.is_break();
            progress.notify_all();
        }
        guard.consumer = (worker, Activity::Fetching);
    };
    let run = |worker: usize| {
        let mut state = S::default();
        while let Some((number, job)) = take_job(&mut state) {
            if let (consumer, activity) = &mut lock(&turns).consumer
                && *consumer == worker
            {
                *activity = Activity::Working;
            }
            deliver(worker, number, work(&mut state, job));
        }
    };
    let run = &run;
    rayon::scope(|scope| (0..rayon::current_num_threads()).for_each(|worker| scope.spawn(move |_| run(worker))));
}

/// The stack of a thread that parses: room for deeply nested values and for recursive filters.
pub const STACK_BYTES: usize = 8 << 20;

/// A pool of workers.
pub fn thread_pool(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES)
}
