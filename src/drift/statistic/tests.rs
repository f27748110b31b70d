//! The statistic against a plain enumeration.

use super::shuffle::{LANES, Shuffles};
use super::*;
use std::collections::BTreeSet;

/// A case: its sizes, and for each run a number, or none where the measure does not apply.
type Data = ([usize; 2], Vec<Option<u8>>);

fn members(values: &[Option<u8>]) -> Vec<(u32, u8)> {
    (0..).zip(values).filter_map(|(run, value)| Some((run, (*value)?))).collect()
}

fn stratum((sizes, values): &Data, is_agreement: bool) -> Stratum<u8> {
    let members = members(values);
    let term = if is_agreement {
        let with = |wanted: u8| -> Vec<Score> {
            members.iter().filter(|(_, value)| *value == wanted).map(|&(run, _)| Score { run, value: 1.0 }).collect()
        };
        let (shared, own): (Vec<_>, Vec<_>) = (0..4).map(with).partition(|scores| scores.len() > 1);
        Term::agreement(0, shared, own.concat())
    } else {
        Term::total(0, members.iter().map(|&(run, value)| Score { run, value: value.into() }).collect())
    };
    let group = Group { members: members.iter().map(|(run, _)| *run).collect(), terms: [term].into() };
    Stratum { sizes: *sizes, groups: vec![group] }
}

/// The statistic of one case as a textbook gives it. The bits of `candidates` are runs.
fn plain_term(values: &[Option<u8>], candidates: u32, is_agreement: bool) -> f64 {
    let members = members(values);
    let side = |bit: u32| -> Vec<u8> {
        members.iter().filter(|(run, _)| candidates >> run & 1 == bit).map(|(_, value)| *value).collect()
    };
    let (old, new) = (side(0), side(1));
    let all = [old.clone(), new.clone()].concat();
    let sum = |values: &[u8]| values.iter().map(|value| f64::from(*value)).sum::<f64>();
    if !is_agreement {
        return sum(&new) - sum(&all) * new.len() as f64 / all.len() as f64;
    }
    if old.is_empty() || new.is_empty() {
        return 0.0;
    }
    let squares = |values: &[u8]| {
        let unlike = values.iter().map(|a| values.iter().filter(|b| a != *b).count()).sum::<usize>();
        unlike as f64 / values.len() as f64
    };
    squares(&all) - squares(&old) - squares(&new) - squares(&all) / (all.len() - 1) as f64
}

/// The statistic under the true sides, and under every arrangement.
fn enumerate(cases: &[Data], is_agreement: bool) -> (f64, Vec<f64>) {
    let (mut observed, mut sums) = (0.0, vec![0.0]);
    for ([baseline, candidate], values) in cases {
        observed += plain_term(values, ((1 << candidate) - 1) << baseline, is_agreement);
        let subsets = (0u32..1 << values.len()).filter(|subset| subset.count_ones() as usize == *candidate);
        let terms: Vec<f64> = subsets.map(|subset| plain_term(values, subset, is_agreement)).collect();
        sums = sums.iter().flat_map(|sum| terms.iter().map(move |term| sum + term)).collect();
    }
    (observed, sums)
}

fn random_case(random: &mut fastrand::Rng) -> Data {
    let sizes = [random.usize(2..=3), random.usize(1..=3)];
    let mut value = |run: usize| (run < 2 || random.u8(..5) > 0).then(|| random.u8(..3) + u8::from(run >= sizes[0]));
    (sizes, (0..sizes[0] + sizes[1]).map(&mut value).collect())
}

fn exact_p(cases: &[Data], is_agreement: bool) -> f64 {
    let (observed, sums) = enumerate(cases, is_agreement);
    assert!(sums.iter().sum::<f64>().abs() < 1e-6, "the mean is not zero");
    let moment = |power: i32| sums.iter().map(|sum| sum.powi(power)).sum::<f64>() / sums.len() as f64;
    let scale = Scale::with_moments(moment(2), moment(3));
    let least = scale.surprise(observed, is_agreement) * (1.0 - TIE) - 1e-12;
    sums.iter().filter(|sum| scale.surprise(**sum, is_agreement) >= least).count() as f64 / sums.len() as f64
}

fn p(cases: &[Data], is_agreement: bool, alpha: f64) -> f64 {
    test(cases.iter().map(|case| stratum(case, is_agreement)).collect(), alpha).measures[0].p
}

#[test]
fn tiny_inputs_get_the_p_of_a_full_enumeration() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..200 {
        let cases: Vec<Data> = (0..random.usize(1..=2)).map(|_| random_case(&mut random)).collect();
        let is_agreement = round % 2 == 0;
        let (got, exact) = (p(&cases, is_agreement, 0.01), exact_p(&cases, is_agreement));
        assert!((got - exact).abs() < 1e-9, "{got} for {exact}: {cases:?}");
    }
}

#[test]
fn random_shuffles_come_near_a_full_enumeration() {
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..10 {
        let mut case = |_| ([3, 2], (0..5).map(|run| Some(random.u8(..3) + u8::from(run > 2))).collect());
        let cases: Vec<Data> = (0..4).map(&mut case).collect();
        let is_agreement = round % 2 == 0;
        let (got, exact) = (p(&cases, is_agreement, 0.01), exact_p(&cases, is_agreement));
        // A total has two tails, and an estimated skew may rank their values a step differently.
        assert!((got - exact).abs() < 0.02 + 0.5 * exact, "{got} for {exact}: {cases:?}");
    }
}

#[test]
fn five_against_five_is_fishers_exact_test() {
    let case = ([5, 5], [[Some(1); 5], [Some(0); 5]].concat());
    assert_eq!(p(&[case], false, 0.01), 2.0 / 252.0);
    assert_eq!(least_p(&[[5, 5]]), 2.0 / 252.0);
}

#[test]
fn every_arrangement_is_dealt_once() {
    let sizes = [[2, 3], [1, 1], [3, 1]];
    let (shuffles, _) = Shuffles::plan(&sizes, 1000);
    let mut seen = BTreeSet::new();
    for block in 0..shuffles.blocks() {
        let mut dealer = shuffles.dealer(block);
        let sides: Vec<u32> = sizes.iter().flat_map(|sizes| dealer.deal(*sizes).to_vec()).collect();
        for lane in 0..shuffles.lanes_in(block) {
            let arrangement: Vec<u32> = sides.iter().map(|side| side >> lane & 1).collect();
            assert_eq!(arrangement.iter().sum::<u32>(), 5);
            seen.insert(arrangement);
        }
    }
    assert_eq!((seen.len(), shuffles.count()), (80, 80));
}

#[test]
fn random_dealing_favours_no_run() {
    let shuffles = Shuffles::Random { blocks: 500, seed: 1 };
    let mut times = [0; 5];
    for block in 0..shuffles.blocks() {
        for (times, sides) in times.iter_mut().zip(shuffles.dealer(block).deal([3, 2])) {
            *times += sides.count_ones();
        }
    }
    assert!(times.iter().all(|times| (f64::from(*times) / (500 * LANES) as f64 - 0.4).abs() < 0.015), "{times:?}");
}

#[test]
fn the_trials_needed_are_the_fewest_that_reach_alpha() {
    assert_eq!([0, 1, 2, 3, 7, 8].map(|cases| trials_needed(cases, 0.01)), [5, 5, 3, 2, 2, 1]);
    assert_eq!(least_p(&[]), 1.0);
    assert_eq!(least_p(&[[100_000, 100_000]]), 0.0);
}
