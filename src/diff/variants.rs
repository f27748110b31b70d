//! The baseline runs of one case, indexed so that a candidate is compared with few of them.
//!
//! The index only chooses what is compared. Whatever could be equal to a candidate, or differ from it
//! by lost calls alone, is among its choices.

use super::side::{Key, Side};
use super::{Match, Outline, Settings, compare};
use crate::fingerprint::Digest;
use crate::rules::Args;
use crate::run::Fingerprint;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::sync::OnceLock;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Up to this many variants are all compared.
const FEW: usize = 8;
/// Entries of the index that are read to find the nearest variants.
const MOST_VOTES: usize = 256;

/// The same for runs with the same calls.
fn content(keys: &[Key]) -> u64 {
    keys.iter().map(Key::content).fold(0, u64::wrapping_add)
}

/// The same for runs with the same calls in the same order, but for swaps within `any_order` groups.
fn shape(side: &Side) -> u64 {
    let mut shape = 0;
    let mut start = 0;
    for end in (1..=side.len()).filter(|&end| side.group(end).is_none() || side.group(end) != side.group(end - 1)) {
        shape = xxh3_64_with_seed(&content(&side.keys[start..end]).to_le_bytes(), shape);
        start = end;
    }
    shape
}

/// Variants that have the same calls.
#[derive(Default)]
struct Orders {
    with_overlap: Vec<usize>,
    without: Vec<usize>,
}

/// Variants by their calls.
#[derive(Default)]
struct Calls {
    having: HashMap<u64, Vec<usize>>,
    /// Those that may have lost calls, each under its rarest call, or under none if it has no call.
    may_lack: HashMap<Option<u64>, Vec<usize>>,
    vague: Vec<usize>,
}

/// The accepted ways through one case.
#[derive(Default)]
pub struct Variants<'r> {
    pub sides: Vec<Side<'r>>,
    by_shape: HashMap<u64, Vec<usize>>,
    by_content: HashMap<u64, Orders>,
    /// Made when the first candidate is equal to none.
    by_call: OnceLock<Calls>,
}

impl<'r> Variants<'r> {
    /// Indexes `sides`, and leaves out those that say nothing new.
    pub fn new(sides: Vec<Side<'r>>) -> Self {
        if sides.len() == 1 {
            return Self { sides, ..Self::default() };
        }
        let mut seen = HashSet::default();
        let is_new = Vec::from_iter(sides.iter().map(|side| {
            seen.insert((&side.keys, &side.reach, side.outline.has_failed, side.tally, side.outline.completeness))
        }));
        let mut variants = Self::default();
        for (side, _) in sides.into_iter().zip(is_new).filter(|(_, is_new)| *is_new) {
            variants.push(side);
        }
        variants
    }

    fn push(&mut self, side: Side<'r>) {
        let at = self.sides.len();
        self.by_shape.entry(shape(&side)).or_default().push(at);
        let orders = self.by_content.entry(content(&side.keys)).or_default();
        if side.has_overlap { &mut orders.with_overlap } else { &mut orders.without }.push(at);
        self.sides.push(side);
    }

    /// Whether some variants certainly differ from each other.
    pub fn disagree(&self) -> bool {
        self.by_content.len() > 1 || self.by_shape.len() > 1 && self.sides.iter().all(|side| !side.has_overlap)
    }

    /// The variants that have the candidate's very calls, in an order that may do. The likeliest come first.
    pub fn with_same_calls(&self, candidate: &Side, mode: Match) -> impl Iterator<Item = usize> {
        let is_indexed = !self.by_shape.is_empty();
        let same_shape = is_indexed.then(|| self.by_shape.get(&shape(candidate))).flatten();
        let orders = is_indexed.then(|| self.by_content.get(&content(&candidate.keys))).flatten();
        let takes_any_order = candidate.has_overlap || !matches!(mode, Match::Strict | Match::Subsequence);
        let others = orders.filter(|_| takes_any_order).map(|orders| &orders.without);
        [same_shape, orders.map(|orders| &orders.with_overlap), others].into_iter().flatten().flatten().copied()
    }

    /// The variants to compare with a candidate that `with_same_calls` did not settle. The nearest come first.
    pub fn shortlist(&self, candidate: &Side, settings: &Settings) -> Vec<usize> {
        if self.sides.len() <= FEW {
            return (0..self.sides.len()).collect();
        }
        let index = self.by_call.get_or_init(|| self.index_calls());
        let having = |call: &u64| index.having.get(call).map_or(&[][..], Vec::as_slice);
        let mut calls = Vec::from_iter(candidate.keys.iter().map(Key::content));
        calls.sort_by_cached_key(|call| (having(call).len(), *call));
        calls.dedup();
        let lists = Vec::from_iter(calls.iter().map(having));
        let mut list = self.nearest(candidate, &lists);
        let may_lack = !candidate.outline.completeness.is_whole();
        let allows_more_or_fewer = !matches!(settings.mode, Match::Strict | Match::Unordered);
        if candidate.is_vague || allows_more_or_fewer || may_lack && lists.is_empty() {
            list.extend(0..self.sides.len());
            return list;
        }
        let (nearest, length) = (list.len(), |at: &usize| self.sides[*at].len());
        if may_lack {
            list.extend(lists[0].iter().filter(|at| length(at) > candidate.len()));
        }
        let within = calls.iter().copied().map(Some).chain([None]).filter_map(|call| index.may_lack.get(&call));
        list.extend(within.flatten().filter(|at| length(at) < candidate.len()));
        list.extend(&index.vague);
        list.extend(self.with_same_calls(candidate, settings.mode).next());
        list[nearest..].sort_unstable();
        list
    }

    /// The variants that share most of the candidate's rarest calls. `lists` has those that have each call.
    fn nearest(&self, candidate: &Side, lists: &[&[usize]]) -> Vec<usize> {
        let mut votes: HashMap<usize, usize> = HashMap::from_iter([(0, 0)]);
        for &at in lists.iter().copied().flatten().take(MOST_VOTES) {
            *votes.entry(at).or_default() += 1;
        }
        let mut ranked = Vec::from_iter(votes);
        ranked
            .sort_unstable_by_key(|&(at, votes)| (Reverse(votes), self.sides[at].len().abs_diff(candidate.len()), at));
        ranked.into_iter().take(FEW).map(|(at, _)| at).collect()
    }

    fn index_calls(&self) -> Calls {
        let mut index = Calls::default();
        for (at, side) in self.sides.iter().enumerate() {
            for key in &side.keys {
                let having = index.having.entry(key.content()).or_default();
                having.extend((having.last() != Some(&at)).then_some(at));
            }
        }
        for (at, side) in self.sides.iter().enumerate() {
            if side.is_vague {
                index.vague.push(at);
            } else if !side.outline.completeness.is_whole() {
                let rarest = side.keys.iter().map(Key::content).min_by_key(|call| index.having[call].len());
                index.may_lack.entry(rarest).or_default().push(at);
            }
        }
        index
    }
}

/// The variants of a snapshot that is being made. Here unknown arguments are equal to each other.
#[derive(Default)]
pub struct Accepted<'r> {
    variants: Variants<'r>,
    settings: Settings,
}

impl<'r> Accepted<'r> {
    fn side(&self, mut outline: Outline<'r>) -> Side<'r> {
        for call in outline.calls.iter_mut().filter(|call| matches!(call.args, Args::Unknown | Args::Gone)) {
            call.args = Args::Known { fingerprint: Fingerprint::Sha256(Digest::default()), body: None };
        }
        Side::new(outline, &self.settings, false)
    }

    /// Adds a variant.
    pub fn push(&mut self, outline: Outline<'r>) {
        self.variants.push(self.side(outline));
    }

    /// The place of a variant that `outline` matches. If there is none, it becomes one.
    pub fn find_or_push(&mut self, outline: Outline<'r>) -> Option<usize> {
        let side = self.side(outline);
        let matches = |&at: &usize| compare::is_unchanged(&self.variants.sides[at], &side, &self.settings);
        let found = self.variants.with_same_calls(&side, Match::Strict).find(matches);
        if found.is_none() {
            self.variants.push(side);
        }
        found
    }
}
