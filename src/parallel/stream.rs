//! An ordered, bounded map on rayon.
//!
//! Every worker takes its own turn at the source and at the sink, so no thread is set aside
//! for I/O, and a chunk is parsed by the core whose cache it was just read into. The sink has
//! state, which is slow to move between cores, so it stays with one worker while that one is at hand.

use super::{Job, lock, run_all};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex};

/// Finished results that may wait for an earlier one, for each worker.
const BACKLOG_PER_WORKER: usize = 4;

struct Turns<R> {
    /// A place for the result of each job that is issued and not yet consumed.
    results: VecDeque<Option<R>>,
    /// The number of the job whose result is due.
    due: usize,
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

/// Runs `work` on each job that `next` yields, and hands the results to `consume` in the
/// order of the jobs. Each worker has a state `S` of its own for buffers.
///
/// A result that is due waits for one job at most, and never for `next`, which may block.
pub fn map_in_order<S: Default, J, R: Send>(
    next: impl FnMut(&mut S) -> Option<J> + Send,
    work: impl Fn(&mut S, J) -> R + Sync,
    consume: impl FnMut(R) -> ControlFlow<()> + Send,
) {
    let backlog = BACKLOG_PER_WORKER * rayon::current_num_threads();
    let (next, consume, progress) = (Mutex::new(next), Mutex::new(consume), Condvar::new());
    let consumer = (0, Activity::Fetching);
    let turns = Mutex::new(Turns { results: VecDeque::new(), due: 0, consumer, is_stopped: false });
    let take_job = |state: &mut S| {
        let mut next = lock(&next);
        let is_full = |turns: &mut Turns<R>| !turns.is_stopped && turns.results.len() > backlog;
        let mut turns = progress.wait_while(lock(&turns), is_full).ok()?;
        if turns.is_stopped {
            return None;
        }
        let number = turns.due + turns.results.len();
        turns.results.push_back(None);
        drop(turns);
        Some((number, next(state)?))
    };
    let deliver = |worker: usize, number: usize, result: R| {
        let mut guard = lock(&turns);
        let place = number - guard.due;
        guard.results[place] = Some(result);
        let finished = guard.results.iter().filter(|result| result.is_some()).count();
        match guard.consumer {
            (_, Activity::Consuming) => return,
            (other, Activity::Working) if other != worker && finished <= backlog / 2 => return,
            _ => guard.consumer = (worker, Activity::Consuming),
        }
        while !guard.is_stopped
            && let Some(result) = guard.results.front_mut().and_then(Option::take)
        {
            drop(guard);
            let flow = lock(&consume)(result);
            guard = lock(&turns);
            guard.results.pop_front();
            guard.due += 1;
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
    run_all((0..rayon::current_num_threads()).map(|worker| Box::new(move || run(worker)) as Job).collect());
}
