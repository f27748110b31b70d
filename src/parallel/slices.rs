//! Maps and loops over a slice.
//!
//! Results are held twice for a moment. So where there is a large one for each of millions of runs,
//! rayon's own `collect` is worth the time that it takes to compile.

use super::{Job, run_all};

/// Enough that a slow part leaves the other workers something to do.
const PARTS_PER_WORKER: usize = 32;

fn part_length(items: usize) -> usize {
    items.div_ceil(PARTS_PER_WORKER * rayon::current_num_threads()).max(1)
}

/// What `work` gives for each item.
pub fn map<'t, T: Sync, R: Send>(items: &'t [T], work: impl Fn(&'t T) -> R + Sync) -> Vec<R> {
    map_with(items, || (), |(), item| work(item))
}

/// The same, with a state that neighbouring items share, such as buffers.
pub fn map_with<'t, T: Sync, S, R: Send>(
    items: &'t [T],
    new_state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &'t T) -> R + Sync,
) -> Vec<R> {
    let parts = items.chunks(part_length(items.len()));
    let mut results = Vec::new();
    results.resize_with(parts.len(), Vec::new);
    let mut jobs: Vec<Job> = Vec::new();
    for (part, results) in parts.zip(&mut results) {
        jobs.push(Box::new(|| {
            let mut state = new_state();
            *results = part.iter().map(|item| work(&mut state, item)).collect();
        }));
    }
    run_all(jobs);
    let mut all = Vec::with_capacity(items.len());
    for mut part in results {
        all.append(&mut part);
    }
    all
}

/// Calls `work` on each item.
pub fn for_each_mut<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync) {
    let mut jobs: Vec<Job> = Vec::new();
    for part in items.chunks_mut(part_length(items.len())) {
        jobs.push(Box::new(|| part.iter_mut().for_each(&work)));
    }
    run_all(jobs);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_worked_on_once_and_keeps_its_place() {
        for length in [0, 1, 63, 64, 65, 10_007] {
            let mut items = Vec::from_iter(0..length);
            for_each_mut(&mut items, |item| *item += 1);
            assert_eq!(map(&items, |item| item * 2), Vec::from_iter((1..=length).map(|item| item * 2)));
        }
    }
}
