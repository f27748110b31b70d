//! Which calls of two runs can stand for each other, in any order.
//!
//! With unknown or partial arguments that is no equivalence, so pairing is a true matching.

use super::ArgsMatch;
use super::order::embeds;
use super::side::{Ending, Key, Part, Side};
use super::verdict::Which;
use crate::evidence::Beside;
use crate::rules::Entry;
use foldhash::HashMap;
use std::cell::OnceCell;
use std::collections::VecDeque;

const FRESH_AGENT: u32 = 0;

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
    compares_agents: bool,
    matching: OnceCell<Matching>,
    /// The baseline beside the candidate, and the reverse.
    besides: [OnceCell<Beside<'p>>; 2],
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
            if let Some(class) = class(key) {
                free.entry(class).or_default().push_back(index);
            }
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
        Self {
            base,
            candidate,
            args,
            unknowns,
            compares_agents: base.shares_an_agent_with(candidate),
            matching: OnceCell::new(),
            besides: Default::default(),
        }
    }

    #[inline(always)]
    fn agree(&self, base: Part, candidate: Part, are_alike: impl FnOnce() -> bool) -> bool {
        match (base, candidate) {
            (Part::Known(base), Part::Known(candidate)) => base == candidate || are_alike(),
            (Part::ByName, Part::ByName) | (Part::NotCompared, Part::NotCompared) => true,
            (base, candidate) => self.unknowns == Unknowns::Match && (base.is_open() || candidate.is_open()),
        }
    }

    /// A call that still waits may have gone on in spans that were lost.
    #[inline(always)]
    pub fn endings_agree(&self, base: usize, candidate: usize) -> bool {
        self.base.keys[base].ending == self.candidate.keys[candidate].ending
            || self.unknowns == Unknowns::Match
                && (self.may_have_gone_on(Which::Baseline, base) || self.may_have_gone_on(Which::Candidate, candidate))
    }

    /// Whether a call of one side is paused, and that side may have lost the rest of it.
    fn may_have_gone_on(&self, which: Which, at: usize) -> bool {
        let (side, _) = self.sides(which);
        side.keys[at].ending == Ending::Paused && self.may_have_lost(which, side.call(Some(at)))
    }

    /// Whether one side may have made and lost a call that the other has.
    pub fn may_have_lost(&self, which: Which, call: Option<&Entry>) -> bool {
        let (side, other) = self.sides(which);
        let beside =
            self.besides[which as usize].get_or_init(|| side.outline.completeness.beside(other.outline.completeness));
        side.outline.may_have_lost(call, beside)
    }

    #[inline(always)]
    pub fn agents_agree(&self, base: usize, candidate: usize) -> bool {
        let agents =
            self.compared(&self.base.keys[base]).agent.zip(self.compared(&self.candidate.keys[candidate]).agent);
        agents.is_none_or(|(base, candidate)| base == candidate)
    }

    /// That side, and the other one.
    pub fn sides(&self, which: Which) -> (&'p Side<'p>, &'p Side<'p>) {
        if which == Which::Candidate { (self.candidate, self.base) } else { (self.base, self.candidate) }
    }

    /// A key without what this pair does not compare.
    pub fn compared(&self, key: &Key) -> Key {
        // Agents that only one run has may be named afresh each time, so they all count as one.
        let or_fresh =
            |agent| if self.base.knows_agent(agent) && self.candidate.knows_agent(agent) { agent } else { FRESH_AGENT };
        Key { agent: key.agent.filter(|_| self.compares_agents).map(or_fresh), ..*key }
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
        let a = &self.base.keys[base];
        let b = &self.candidate.keys[candidate];
        a.name == b.name
            && self.endings_agree(base, candidate)
            && self.agents_agree(base, candidate)
            && self.args_agree(base, candidate)
            && (a.ending != b.ending || self.agree(a.result, b.result, || false))
    }

    /// A largest matching.
    pub fn matching(&self) -> &Matching {
        self.matching.get_or_init(|| {
            let mut matching =
                Matching { of_base: vec![None; self.base.len()], of_candidate: vec![None; self.candidate.len()] };
            let is_hopeful = self.unknowns == Unknowns::Match;
            matching.join_by(self, |key| {
                let can_match = is_hopeful || key.args != Part::Unknown && key.result != Part::Unknown;
                can_match.then(|| self.compared(key))
            });
            let fits_others = |key: &Key| is_hopeful && key.is_open() || self.compares_agents && key.agent.is_none();
            if self.args.needs_bodies() || self.base.keys.iter().chain(&self.candidate.keys).any(fits_others) {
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
            let mut queue = VecDeque::from([start]);
            let mut visited = Vec::new();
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
