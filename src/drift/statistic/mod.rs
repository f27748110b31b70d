//! A permutation test of many measures at once, with one bound on the chance of any false alarm.
//!
//! The method is the single-step maximum of Westfall and Young (Resampling-Based Multiple Testing,
//! 1993). If both sides are one agent, the side of each run is arbitrary within its case. So the
//! sides are shuffled, and each measure is judged against the most surprising of all measures in each shuffle.
//!
//! The module is pure: it knows nothing of tools, and its result depends on neither threads nor time.
//! Which measures are tested, and how each is scaled, never depends on the true sides. That keeps the bound exact.

mod scale;
mod shuffle;
mod term;
#[cfg(test)]
mod tests;

pub use term::{Group, Score, Term};

use crate::parallel;
use fearless_simd::{Level, dispatch};
use foldhash::HashMap;
use scale::Scale;
use shuffle::{LANES, Lanes, Shuffles};
use std::cmp::Reverse;
use std::hash::Hash;

/// Beyond this, the measures with the least data are left out, which keeps time and memory linear.
const MOST_MEASURES: usize = 50_000;
/// How many shuffles should beat a measure that is just significant: enough for a stable `p` on
/// small inputs, and few on large ones, where a shift that matters is far from the limit.
const SHUFFLES_IN_TAIL: (f64, f64) = (2.0, 20.0);
/// Scores times shuffles, about a quarter of a second.
const WORK_BUDGET: f64 = 5e8;
/// Scores are rounded to `f32`, so surprises this close are ties.
const TIE: f64 = 1e-4;

/// The runs of one case. They are numbered from 0, the baseline's first.
pub struct Stratum<M> {
    /// The number of baseline runs and of candidate runs. Neither is zero.
    pub sizes: [usize; 2],
    pub groups: Vec<Group<M>>,
}

/// What the test says of one measure.
#[derive(Debug, Clone, Copy)]
pub struct Tested<M> {
    pub measure: M,
    /// About minus the logarithm of the chance of so large a difference in this measure alone.
    pub surprise: f64,
    /// The chance that one agent, compared with itself, surprises as much in any measure.
    pub p: f64,
}

/// The result of the test.
pub struct Results<M> {
    /// The most surprising first.
    pub measures: Vec<Tested<M>>,
    /// The number of measures beyond [`MOST_MEASURES`].
    pub untested: usize,
    /// The surprise that a measure must exceed.
    pub threshold: f64,
}

/// Tests every measure that has a term in `strata`.
pub fn test<M: Copy + Ord + Hash + Send + Sync>(mut strata: Vec<Stratum<M>>, alpha: f64) -> Results<M> {
    strata.retain(|stratum| !stratum.groups.is_empty());
    let (measures, untested) = choose_measures(&mut strata);
    let work: usize = strata.iter().flat_map(|stratum| &stratum.groups).map(Group::work).sum();
    let wanted = (WORK_BUDGET / work as f64).clamp(SHUFFLES_IN_TAIL.0 / alpha, SHUFFLES_IN_TAIL.1 / alpha);
    let sizes: Vec<[usize; 2]> = strata.iter().map(|stratum| stratum.sizes).collect();
    let (for_scales, for_judging) = Shuffles::plan(&sizes, wanted as usize);

    let sums = |shuffles: &Shuffles, block: usize| sum_over_cases(&strata, measures.len(), shuffles, block);
    let scales = Scale::estimate(measures.len(), &for_scales, |block| sums(&for_scales, block));
    let surprise = |slot: usize, sum: f64| scales[slot].surprise(sum, measures[slot].is_agreement);
    let largest_in_block = |block: usize| {
        let mut largest = vec![0.0; for_judging.lanes_in(block)];
        for (slot, lanes) in sums(&for_judging, block).iter().enumerate() {
            for (largest, sum) in largest.iter_mut().zip(lanes) {
                // The normal surprise is an upper bound, and needs no logarithm.
                if scales[slot].normal_surprise(*sum) > *largest {
                    *largest = surprise(slot, *sum).max(*largest);
                }
            }
        }
        largest
    };
    let mut maxima = for_judging.map_blocks(largest_in_block).concat();
    maxima.sort_by(|a, b| b.total_cmp(a));

    // Random shuffles may miss the true sides, which then count as one more (Phipson and Smyth, 2010).
    let unseen = usize::from(!for_judging.is_exhaustive());
    let observed = sums(&Shuffles::Observed, 0);
    let judge = |(slot, chosen): (usize, &Chosen<M>)| {
        let surprise = surprise(slot, observed[slot][0]);
        let as_large = maxima.partition_point(|largest| *largest >= surprise * (1.0 - TIE));
        Tested { measure: chosen.measure, surprise, p: (as_large + unseen) as f64 / (maxima.len() + unseen) as f64 }
    };
    let mut tested: Vec<Tested<M>> = measures.iter().enumerate().map(judge).collect();
    tested.sort_by(|a, b| b.surprise.total_cmp(&a.surprise));
    Results { measures: tested, untested, threshold: maxima[(alpha * maxima.len() as f64) as usize] }
}

/// A measure that is tested.
struct Chosen<M> {
    measure: M,
    is_agreement: bool,
    support: usize,
}

/// Gives the measures with the most data a slot each, and returns them with the number of the rest.
fn choose_measures<M: Copy + Ord + Hash + Send + Sync>(strata: &mut [Stratum<M>]) -> (Vec<Chosen<M>>, usize) {
    let mut all: HashMap<M, Chosen<M>> = HashMap::default();
    for term in strata.iter().flat_map(|stratum| &stratum.groups).flat_map(|group| &group.terms) {
        let first = Chosen { measure: term.measure, is_agreement: term.is_agreement(), support: 0 };
        all.entry(term.measure).or_insert(first).support += term.work();
    }
    let mut chosen: Vec<Chosen<M>> = all.into_values().collect();
    chosen.sort_unstable_by_key(|chosen| (Reverse(chosen.support), chosen.measure));
    let untested = chosen.len().saturating_sub(MOST_MEASURES);
    chosen.truncate(MOST_MEASURES);
    let slots: HashMap<M, u16> = chosen.iter().map(|chosen| chosen.measure).zip(0..).collect();
    parallel::for_each_mut(strata, |stratum| {
        for term in stratum.groups.iter_mut().flat_map(|group| &mut group.terms) {
            term.slot = slots.get(&term.measure).copied();
        }
    });
    (chosen, untested)
}

/// Each measure's statistic under one block of shuffles.
fn sum_over_cases<M>(strata: &[Stratum<M>], measures: usize, shuffles: &Shuffles, block: usize) -> Vec<Lanes> {
    let mut sums = vec![[0.0; LANES]; measures];
    let mut dealer = shuffles.dealer(block);
    // Compiled for each width of vector. Lanes never mix, so every width gives the same sums.
    dispatch!(Level::new(), _simd => {
        for stratum in strata {
            let sides = dealer.deal(stratum.sizes);
            for group in &stratum.groups {
                group.add_to(&mut sums, sides);
            }
        }
    });
    sums
}

/// The least `p` that cases of these sizes could give, however plain the shift.
pub fn least_p(sizes: &[[usize; 2]]) -> f64 {
    // With equal sides, the mirror image of the true sides is always as extreme.
    let ties = if sizes.iter().all(|[baseline, candidate]| baseline == candidate) { 2.0 } else { 1.0 };
    (ties / shuffle::arrangements(sizes)).min(1.0)
}

/// The fewest trials of each case, on each side, with which `cases` cases can reach `alpha`.
pub fn trials_needed(cases: usize, alpha: f64) -> usize {
    let mut trials = 1;
    while least_p(&vec![[trials; 2]; cases.max(1)]) > alpha {
        trials += 1;
    }
    trials
}

/// The weight of a case in a difference of means: the inverse of that difference's variance.
pub fn weight([baseline, candidate]: [usize; 2]) -> f64 {
    (baseline * candidate) as f64 / (baseline + candidate).max(1) as f64
}

/// The shift in a share that is seen four times in five, where runs are as noisy as a coin.
pub fn detectable_shift(sizes: &[[usize; 2]], threshold: f64, alpha: f64) -> f64 {
    /// The normal quantile of 80%.
    const POWER: f64 = 0.84;
    // Where nothing varied there is no threshold, and a coin would have brought its own.
    let needed = (2.0 * threshold.max(-alpha.ln())).sqrt();
    let standard_error = 0.5 / sizes.iter().copied().map(weight).sum::<f64>().sqrt();
    ((needed + POWER) * standard_error).min(1.0)
}
