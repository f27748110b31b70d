//! Work on all cores, with results in the order of their input: for a stream of jobs, and for a slice.

mod slices;
mod stream;

pub use slices::{for_each_mut, map, map_with};
pub use stream::map_in_order;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The stack of a thread that parses: room for deeply nested values and for recursive filters.
pub const STACK_BYTES: usize = 8 << 20;

/// A pool of workers.
pub fn thread_pool(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES)
}

/// Locks a mutex. A panic elsewhere ends the process anyway, so poison is ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Jobs are boxed so that rayon's scheduling is compiled once, and not again for each caller.
type Job<'j> = Box<dyn FnOnce() + Send + 'j>;

fn run_all(jobs: Vec<Job>) {
    rayon::scope(|scope| jobs.into_iter().for_each(|job| scope.spawn(|_| job())));
}
