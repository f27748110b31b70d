//! Which calls of two runs can stand for each other, in any order or in theirs.
//!
//! With unknown or partial arguments that is no equivalence, so pairing is a true matching.

use super::ArgsMatch;
use super::side::{Key, Side, UNKNOWN};
use foldhash::HashMap;
use std::cell::OnceCell;
use std::collections::VecDeque;

/// Pairs tried while searching for an order that overlaps allow, beyond the first attempt.
const SEARCH_BUDGET: usize = 1 << 20;

/// What unknown arguments and results count as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unknowns {
    /// They never prove two calls equal.
    Differ,
    /// They could be anything.
    Match,
}

/// A baseline and a candidate under one reading of the unknowns.
pub struct Pair<'p> {
    pub base: &'p Side<'p>,
    pub candidate: &'p Side<'p>,
    args: ArgsMatch,
    unknowns: Unknowns,
    matching: OnceCell<Matching>,
}

/// The partner of each call, on each side.
#[derive(Clone)]
pub struct Matching {
    pub of_base: Vec<Option<usize>>,
    pub of_candidate: Vec<Option<usize>>,
}

impl Matching {
    pub fn size(&self) -> usize {
        self.of_base.iter().flatten().count()
    }

    fn join(&mut self, base: usize, candidate: usize) {
        (self.of_base[base], self.of_candidate[candidate]) = (Some(candidate), Some(base));
    }

    /// Joins the calls without a partner that have the same class, first with first.
    pub fn join_by<C: std::hash::Hash + Eq>(&mut self, pair: &Pair, class: impl Fn(&Key) -> Option<C>) {
        let mut free: HashMap<C, VecDeque<usize>> = HashMap::default();
        for (index, key) in
            pair.candidate.keys.iter().enumerate().filter(|(index, _)| self.of_candidate[*index].is_none())
        {
            class(key).into_iter().for_each(|class| free.entry(class).or_default().push_back(index));
        }
        for (index, key) in pair.base.keys.iter().enumerate() {
            if self.of_base[index].is_none()
                && let Some(partner) = class(key).and_then(|class| free.get_mut(&class)?.pop_front())
            {
                self.join(index, partner);
            }
        }
    }
}

impl<'p> Pair<'p> {
    pub fn new(base: &'p Side<'p>, candidate: &'p Side<'p>, args: ArgsMatch, unknowns: Unknowns) -> Self {
        Self { base, candidate, args, unknowns, matching: OnceCell::new() }
    }

    #[inline(always)]
    fn agree(&self, base: u128, candidate: u128, are_alike: impl FnOnce() -> bool) -> bool {
        if base == UNKNOWN || candidate == UNKNOWN {
            self.unknowns == Unknowns::Match
        } else {
            base == candidate || are_alike()
        }
    }

    #[inline(always)]
    pub fn args_agree(&self, base: usize, candidate: usize) -> bool {
        self.agree(self.base.keys[base].args, self.candidate.keys[candidate].args, || match self.args {
            ArgsMatch::Exact | ArgsMatch::Ignore => false,
            ArgsMatch::Subset => self.candidate.members[candidate].is_within(&self.base.members[base]),
            ArgsMatch::Superset => self.base.members[base].is_within(&self.candidate.members[candidate]),
        })
    }

    /// Whether a candidate's call can stand for a baseline's.
    #[inline(always)]
    pub fn fits(&self, base: usize, candidate: usize) -> bool {
        let (a, b) = (&self.base.keys[base], &self.candidate.keys[candidate]);
        a.name == b.name
            && a.has_failed == b.has_failed
            && self.args_agree(base, candidate)
            && self.agree(a.result, b.result, || false)
    }

    /// A largest matching.
    pub fn matching(&self) -> &Matching {
        self.matching.get_or_init(|| {
            let mut matching =
                Matching { of_base: vec![None; self.base.len()], of_candidate: vec![None; self.candidate.len()] };
            matching.join_by(self, |key| {
                (self.unknowns == Unknowns::Match || key.args != UNKNOWN && key.result != UNKNOWN).then_some(*key)
            });
            if self.args.needs_bodies()
                || self.unknowns == Unknowns::Match && (self.base.has_unknown() || self.candidate.has_unknown())
            {
                self.augment(&mut matching);
            }
            matching
        })
    }

    /// Grows a matching along alternating paths, breadth first.
    fn augment(&self, matching: &mut Matching) {
        let (mut free, mut taken): (Vec<usize>, Vec<usize>) =
            (0..self.candidate.len()).partition(|&index| matching.of_candidate[index].is_none());
        let mut reached_from = vec![0; self.candidate.len()];
        for start in 0..self.base.len() {
            if matching.of_base[start].is_some() {
                continue;
            }
            let (mut queue, mut visited) = (VecDeque::from([start]), Vec::new());
            while let Some(mut base) = queue.pop_front().filter(|_| !free.is_empty()) {
                if let Some(at) = free.iter().position(|&candidate| self.fits(base, candidate)) {
                    let mut candidate = free.remove(at);
                    // After a search that fails, what it visited stays out: no later path can use it.
                    taken.extend(visited.drain(..).chain([candidate]));
                    while let Some(displaced) = matching.of_base[base] {
                        matching.join(base, candidate);
                        (base, candidate) = (reached_from[displaced], displaced);
                    }
                    matching.join(base, candidate);
                    break;
                }
                for candidate in taken.extract_if(.., |candidate| self.fits(base, *candidate)) {
                    reached_from[candidate] = base;
                    visited.push(candidate);
                    queue.extend(matching.of_candidate[candidate]);
                }
            }
        }
    }

    /// Whether the baseline has the candidate's calls, in their order.
    pub fn base_contains_candidate(&self) -> bool {
        embeds(
            self.candidate,
            self.base,
            |candidate, base| self.fits(base, candidate),
            || &self.matching().of_candidate,
        )
    }

    /// Whether the candidate has the baseline's calls, in their order.
    pub fn candidate_contains_base(&self) -> bool {
        embeds(self.base, self.candidate, |base, candidate| self.fits(base, candidate), || &self.matching().of_base)
    }
}

/// Whether each call of `small` has a partner in `large`, with no two in opposite orders unless
/// they overlap on either side.
fn embeds<'m>(
    small: &Side,
    large: &Side,
    fits: impl Fn(usize, usize) -> bool,
    partners: impl FnOnce() -> &'m Vec<Option<usize>>,
) -> bool {
    if small.len() > large.len() {
        return false;
    }
    if (0..small.len()).all(|index| fits(index, index)) || search(small, large, &fits, 0) {
        return true;
    }
    // Without overlaps the earliest partner is always the best, so that attempt was final.
    if !small.has_overlap && !large.has_overlap {
        return false;
    }
    let partners = partners();
    partners.iter().all(Option::is_some)
        && (search(small, large, &|index, partner| partners[index] == Some(partner), 0)
            || search(small, large, &fits, SEARCH_BUDGET))
}

/// Gives each call its earliest partner that the order allows, and backtracks within a budget.
fn search(small: &Side, large: &Side, fits: &impl Fn(usize, usize) -> bool, mut budget: usize) -> bool {
    let mut ended_before = vec![Vec::new(); small.len() + 1];
    small.reach.iter().enumerate().for_each(|(index, &last)| ended_before[last + 1].push(index));
    let mut furthest = large.reach.clone();
    (1..furthest.len()).for_each(|at| furthest[at] = furthest[at].max(furthest[at - 1]));
    // For each call so far: its partner, and the latest partner of the calls strictly before it.
    let mut chosen: Vec<(usize, usize)> = Vec::with_capacity(small.len());
    let (mut is_used, mut first_unused, mut from, mut is_retry) = (vec![false; large.len() + 1], 0, 0, false);
    while chosen.len() < small.len() {
        let index = chosen.len();
        let inherited = chosen.last().map_or(0, |&(_, floor)| floor);
        let floor = ended_before[index].iter().map(|&earlier| chosen[earlier].0).fold(inherited, usize::max);
        let start = from.max(first_unused).max(furthest.partition_point(|&last| last < floor));
        let is_stranded = small.len() == large.len() && large.reach[first_unused] < floor;
        let is_open = |&partner: &usize| !is_used[partner] && large.reach[partner] >= floor && fits(index, partner);
        let found = if is_stranded { None } else { (start..large.len()).find(is_open) };
        if is_retry || found.is_none() {
            let Some(left) = budget.checked_sub(1 + found.unwrap_or(large.len()).saturating_sub(start)) else {
                return false;
            };
            (budget, is_retry) = (left, true);
        }
        if let Some(partner) = found {
            chosen.push((partner, floor));
            (is_used[partner], from) = (true, 0);
            first_unused += is_used[first_unused..].iter().take_while(|&&is_used| is_used).count();
        } else if let Some((partner, _)) = chosen.pop() {
            (is_used[partner], from, first_unused) = (false, partner + 1, first_unused.min(partner));
        } else {
            return false;
        }
    }
    true
}
