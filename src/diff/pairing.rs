//! Which baselines a candidate is compared with: by case, and else by run id.

use crate::error::{Error, Result};
use crate::run::Run;
use foldhash::HashMap;

/// The baselines of each candidate, by their place among the baselines.
pub struct Pairing<'b> {
    for_all: Option<[usize; 1]>,
    by_case: HashMap<&'b str, Vec<usize>>,
    by_id: HashMap<&'b str, [usize; 1]>,
    has_case: Vec<bool>,
    /// Whether the user chose one baseline, and so wants to hear of no other.
    is_chosen: bool,
}

impl<'b> Pairing<'b> {
    pub fn new(baselines: &[&'b Run], against: Option<&str>) -> Result<Self> {
        let by_id: HashMap<&str, [usize; 1]> =
            baselines.iter().enumerate().map(|(at, run)| (run.id.as_str(), [at])).collect();
        let mut by_case: HashMap<&str, Vec<usize>> = HashMap::default();
        for (at, run) in baselines.iter().enumerate().filter(|(_, run)| !run.case.is_empty()) {
            by_case.entry(&run.case).or_default().push(at);
        }
        let for_all = match against {
            Some(id) => Some(
                *by_id
                    .get(id)
                    .ok_or_else(|| Error::at(format!("--against {id}"), "the baseline has no run of that id"))?,
            ),
            None => (baselines.len() == 1 && by_case.is_empty()).then_some([0]),
        };
        Ok(Self {
            is_chosen: against.is_some(),
            for_all,
            by_case,
            by_id,
            has_case: baselines.iter().map(|run| !run.case.is_empty()).collect(),
        })
    }

    pub fn baselines_of(&self, run: &Run) -> &[usize] {
        let by_id = || self.by_id.get(run.id.as_str()).map(|only| &only[..]);
        // Two runs of different cases are no pair, even under one id.
        let is_of_a_case = |at: &&[usize]| !run.case.is_empty() && self.has_case[at[0]];
        let paired =
            self.by_case.get(run.case.as_str()).map(Vec::as_slice).or_else(|| by_id().filter(|at| !is_of_a_case(at)));
        self.for_all.as_ref().map(|only| &only[..]).or(paired).unwrap_or_default()
    }

    /// The baselines that no candidate pairs with, and only one for each case.
    pub fn unpaired<'c>(&self, candidates: impl Iterator<Item = &'c Run>) -> impl Iterator<Item = usize> {
        let mut is_answered = vec![self.is_chosen; self.has_case.len()];
        candidates.flat_map(|run| self.baselines_of(run)).for_each(|&at| is_answered[at] = true);
        for variants in self.by_case.values() {
            let has_candidate = variants.iter().any(|&at| is_answered[at]);
            variants.iter().skip(usize::from(!has_candidate)).for_each(|&at| is_answered[at] = true);
        }
        (0..is_answered.len()).filter(move |&at| !is_answered[at])
    }
}
