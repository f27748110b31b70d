//! How often two runs of one case differ in something.
//!
//! Each run is paired with a few others only, so the work is linear in the runs of a case.

use crate::parallel;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::Hash;

/// With up to twice as many runs and one more, every pair is taken.
const PARTNERS: usize = 4;
/// Fewer runs often agree by chance.
pub const RUNS_FOR_STEADY: usize = 4;

/// The pairs to take among `count` runs, each once.
pub fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    let steps = 1..=PARTNERS.min(count / 2);
    let starts = move |step: usize| if 2 * step == count { step } else { count };
    steps.flat_map(move |step| (0..starts(step)).map(move |first| (first, (first + step) % count)))
}

/// What the pairs of one case say.
#[derive(Debug, Clone, Copy)]
struct InCase {
    case: usize,
    runs: usize,
    pairs: usize,
    differing: usize,
}

/// What the cases that have something say of it.
#[derive(Debug, Clone, Default)]
pub struct Evidence(Vec<InCase>);

impl Evidence {
    /// The share of pairs that differ, averaged over cases, so that a case with many runs counts once.
    pub fn share(&self) -> f64 {
        self.0.iter().map(|case| case.differing as f64 / case.pairs as f64).sum::<f64>() / self.0.len().max(1) as f64
    }

    /// The cases in which some pair differs.
    pub fn varying(&self) -> Vec<usize> {
        self.0.iter().filter(|case| case.differing > 0).map(|case| case.case).collect()
    }

    /// The number of cases whose runs are many, and all agree.
    pub fn steady(&self) -> usize {
        self.0.iter().filter(|case| case.differing == 0 && case.runs >= RUNS_FOR_STEADY).count()
    }

    /// What one case says.
    pub fn of_case(&self, case: usize) -> Self {
        Self(Vec::from_iter(self.0.binary_search_by_key(&case, |known| known.case).ok().map(|at| self.0[at])))
    }

    /// Whether each case has many runs, and so few pairs differ that one run explains them.
    pub fn is_one_odd_run(&self) -> bool {
        self.0.iter().all(|case| case.runs >= RUNS_FOR_STEADY && case.differing < case.runs.min(2 * PARTNERS + 1))
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let pairs: usize = self.0.iter().map(|case| case.pairs).sum();
        let differing: usize = self.0.iter().map(|case| case.differing).sum();
        write!(f, "{differing} of {pairs} pairs of runs")?;
        if self.0.len() > 1 { write!(f, ", in {} of {} cases", self.varying().len(), self.0.len()) } else { Ok(()) }
    }
}

/// Gathers evidence. `cases` has a summary of each run, and `compare` says of each thing in two
/// summaries whether it differs.
pub fn gather<S: Sync, K: Hash + Ord + Send>(
    cases: &[Vec<S>],
    compare: impl Fn(&S, &S, &mut dyn FnMut(K, bool)) + Sync,
) -> BTreeMap<K, Evidence> {
    let of_case = |(case, runs): (usize, &Vec<S>)| {
        let mut found: HashMap<K, InCase> = HashMap::default();
        for (a, b) in pairs(runs.len()) {
            compare(&runs[a], &runs[b], &mut |key, differs| {
                let tally = found.entry(key).or_insert(InCase { case, runs: runs.len(), pairs: 0, differing: 0 });
                tally.pairs += 1;
                tally.differing += usize::from(differs);
            });
        }
        found
    };
    let by_case = parallel::map(&Vec::from_iter(cases.iter().enumerate()), |case| of_case(*case));
    let mut all: BTreeMap<K, Evidence> = BTreeMap::new();
    for (key, tally) in by_case.into_iter().flatten() {
        all.entry(key).or_default().0.push(tally);
    }
    all
}

/// The evidence on a figure that each run has for each of its tools. Two runs that lack a tool agree on it.
pub fn gather_by_tool<'r>(cases: &[Vec<HashMap<&'r str, u64>>]) -> BTreeMap<&'r str, Evidence> {
    let mut all = gather(cases, |a, b, note: &mut dyn FnMut(&'r str, bool)| {
        a.iter().for_each(|(tool, figure)| note(tool, b.get(tool) != Some(figure)));
        for tool in b.keys().filter(|tool| !a.contains_key(*tool)) {
            note(tool, true);
        }
    });
    let pairs_of_case = Vec::from_iter(cases.iter().map(|runs| pairs(runs.len()).count()));
    for tally in all.values_mut().flat_map(|evidence| &mut evidence.0) {
        tally.pairs = pairs_of_case[tally.case];
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn few_runs_give_every_pair_and_many_give_a_few_each() {
        for (count, expected) in [(0, 0), (1, 0), (2, 1), (3, 3), (4, 6), (8, 28), (9, 36), (10, 40), (1000, 4000)] {
            let distinct: HashSet<_> = pairs(count).map(|(a, b)| (a.min(b), a.max(b))).filter(|(a, b)| a < b).collect();
            assert_eq!((pairs(count).count(), distinct.len()), (expected, expected), "{count} runs");
        }
    }
}
