//! The alignment that explains a verdict. It never decides one.

use super::matching::{Matching, Pair};
use super::side::{Key, Part};
use super::{ArgsMatch, Change};
use foldhash::HashSet;
use similar::DiffTag;
use similar::algorithms::{Capture, Compact, Replace, myers};

/// Places that calls are moved by, in all, to bring them nearer to the baseline's order.
const MOST_MOVES: usize = 1 << 22;

/// A call of either run, or one of each.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub base: Option<usize>,
    pub candidate: Option<usize>,
    pub change: Option<Change>,
}

impl Pair<'_> {
    fn step(&self, base: Option<usize>, candidate: Option<usize>) -> Step {
        let change = match (base, candidate) {
            (Some(a), Some(b)) if self.fits(a, b) => None,
            (Some(a), Some(b)) if self.base.keys[a].name != self.candidate.keys[b].name => Some(Change::Name),
            (Some(a), Some(b)) if !self.args_agree(a, b) => Some(Change::Args),
            (Some(a), Some(b)) if !self.endings_agree(a, b) => Some(Change::Status),
            (Some(a), Some(b)) if !self.agents_agree(a, b) => Some(Change::Agent),
            (Some(_), Some(_)) => Some(Change::Result),
            (Some(_), None) => Some(Change::Removed),
            (None, _) => Some(Change::Added),
        };
        Step { base, candidate, change }
    }

    /// The matching, with the calls that it leaves over paired by name.
    fn loose_matching(&self) -> Matching {
        let mut matching = self.matching().clone();
        matching.join_by(self, |key| Some((key.name, key.args)));
        matching.join_by(self, |key| Some(key.name));
        matching
    }

    /// Aligns the calls in any order. With `pairs_names`, a leftover on each side is one renamed call.
    pub fn align_unordered(&self, pairs_names: bool) -> Vec<Step> {
        let mut matching = self.loose_matching();
        matching.join_by(self, |_| pairs_names.then_some(()));
        let removed = (0..self.base.len())
            .filter(|&base| matching.of_base[base].is_none())
            .map(|base| self.step(Some(base), None));
        let mut steps: Vec<Step> = (0..self.candidate.len())
            .map(|index| self.step(matching.of_candidate[index], Some(index)))
            .chain(removed)
            .collect();
        steps.sort_by_key(|step| step.candidate.or(step.base));
        steps
    }

    /// The candidate's calls, as near to the baseline's order as their overlaps allow.
    fn candidate_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.candidate.len()).collect();
        if !self.base.has_freedom() && !self.candidate.has_freedom() {
            return order;
        }
        let partners = self.loose_matching().of_candidate;
        // Sorting what is wholly free first leaves the insertion below little to do.
        let mut places = vec![0; order.len()];
        for at in 0..order.len() {
            places[at] = partners[at].unwrap_or(places[at.saturating_sub(1)]);
        }
        let (own, in_base) = (self.candidate.stretches(), self.base.stretches());
        order.chunk_by_mut(|&a, &b| own[a] == own[b]).for_each(|free| free.sort_by_key(|&at| places[at]));
        let are_free_in_base =
            |a: usize, b: usize| partners[a].zip(partners[b]).is_some_and(|(a, b)| in_base[a] == in_base[b]);
        order.chunk_by_mut(|&a, &b| are_free_in_base(a, b)).for_each(|free| free.sort_by_key(|&at| places[at]));
        let mut moves_left = MOST_MOVES;
        for at in 1..order.len() {
            let moving = order[at];
            let Some(partner) = partners[moving] else { continue };
            let may_pass = |&&other: &&usize| match partners[other] {
                Some(later) => {
                    later > partner && (self.candidate.may_swap(other, moving) || self.base.may_swap(partner, later))
                }
                None => self.candidate.may_swap(other, moving),
            };
            let passed = order[..at].iter().rev().take(moves_left).take_while(may_pass).count();
            order[at - passed..=at].rotate_right(1);
            moves_left -= passed;
        }
        order
    }

    /// Aligns the calls in their order, so that one inserted call is one step.
    pub fn align_ordered(&self, args: ArgsMatch, pairs_names: bool) -> Vec<Step> {
        let base = Vec::from_iter(0..self.base.len());
        let candidate = self.candidate_order();
        let fit = |(a, b): &(&usize, &usize)| self.fits(**a, **b);
        let head = base.iter().zip(&candidate).take_while(fit).count();
        let tail = base[head..].iter().rev().zip(candidate[head..].iter().rev()).take_while(fit).count();
        let (base_end, candidate_end) = (base.len() - tail, candidate.len() - tail);
        // The diff needs an equivalence, so arguments count only for tools where they give one.
        let vague: HashSet<u64> = self
            .base
            .keys
            .iter()
            .chain(&self.candidate.keys)
            .filter(|key| key.args.is_open() || args.needs_bodies())
            .map(|key| key.name)
            .collect();
        let mut steps = Vec::new();
        let in_step = |a: &[usize], b: &[usize], steps: &mut Vec<Step>| {
            steps.extend((0..a.len().max(b.len())).map(|at| self.step(a.get(at).copied(), b.get(at).copied())));
        };
        in_step(&base[..head], &candidate[..head], &mut steps);
        let by_call = |key: &Key| (key.name, if vague.contains(&key.name) { Part::Unknown } else { key.args });
        for (is_equal, a, b) in self.runs_of(&base[head..base_end], &candidate[head..candidate_end], by_call) {
            let parts = if is_equal { vec![(true, a, b)] } else { self.runs_of(a, b, |key| (key.name, Part::Unknown)) };
            for (is_equal, a, b) in parts {
                if is_equal || pairs_names {
                    in_step(a, b, &mut steps);
                } else {
                    in_step(a, &[], &mut steps);
                    in_step(&[], b, &mut steps);
                }
            }
        }
        in_step(&base[base_end..], &candidate[candidate_end..], &mut steps);
        self.mark_moves(&mut steps);
        steps
    }

    /// Splits two lists of calls into stretches that are equal by `token`, and the stretches between.
    fn runs_of<'i>(
        &self,
        base: &'i [usize],
        candidate: &'i [usize],
        token: impl Fn(&Key) -> (u64, Part),
    ) -> Vec<(bool, &'i [usize], &'i [usize])> {
        let old: Vec<_> = base.iter().map(|&index| token(&self.base.keys[index])).collect();
        let new: Vec<_> = candidate.iter().map(|&index| token(&self.candidate.keys[index])).collect();
        // The library's shorthand for this would compile each of its algorithms.
        let mut found = Compact::new(Replace::new(Capture::new()), &old, &new);
        let Ok(()) = myers::diff(&mut found, &old, 0..old.len(), &new, 0..new.len());
        let ops = found.into_inner().into_inner().into_ops().into_iter().map(|op| op.as_tag_tuple());
        ops.map(|(tag, old, new)| (tag == DiffTag::Equal, &base[old], &candidate[new])).collect()
    }

    /// A call that is gone from one place and turns up in another was moved.
    fn mark_moves(&self, steps: &mut [Step]) {
        let changed = || steps.iter().filter(|step| step.change.is_some());
        let compared = |key: Key| self.compared(&key);
        let gone: HashSet<_> = changed().filter_map(|step| Some(compared(self.base.keys[step.base?]))).collect();
        let come: HashSet<_> =
            changed().filter_map(|step| Some(compared(self.candidate.keys[step.candidate?]))).collect();
        for step in steps.iter_mut().filter(|step| step.change.is_some()) {
            let has_left = step.base.is_none_or(|base| come.contains(&compared(self.base.keys[base])));
            let has_come =
                step.candidate.is_none_or(|candidate| gone.contains(&compared(self.candidate.keys[candidate])));
            if has_left && has_come {
                step.change = Some(Change::Reordered);
            }
        }
    }
}
