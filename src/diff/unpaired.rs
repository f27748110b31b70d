//! Baselines that have no candidate. One lost run gets one verdict.
//!
//! A run that lost its root has lost its case too. It would be told twice: as an incomplete run with
//! no name, and as a case that did not run.

use super::{Answer, Doubt, Verdict, Verdicts};
use crate::run::RunName;

/// Adds a verdict for each baseline in `missing`. `is_orphan` tells whether the candidate at a place has no name.
pub fn add_unpaired(verdicts: &mut Verdicts, missing: Vec<RunName>, is_orphan: impl Fn(usize) -> bool) {
    let is_remnant = |&at: &usize| {
        verdicts[at].verdict == Answer::Incomplete && verdicts[at].base_run_id.is_empty() && is_orphan(at)
    };
    let remnants = Vec::from_iter((0..verdicts.len()).filter(is_remnant).take(missing.len() + 1));
    let never_ran = |name: RunName| Verdict::new(name, name.id, Answer::Unpaired).because(Doubt::NoCandidate);
    match (remnants.as_slice(), missing.as_slice()) {
        ([], _) | (_, []) => verdicts.extend(missing.into_iter().map(never_ran).map(Box::new)),
        (&[remnant], &[RunName { id: base_id, case }]) => {
            verdicts[remnant].base_run_id = base_id.into();
            verdicts[remnant].case = case.into();
        }
        // Nothing tells which remnant is whose, so the cases are told, with the signs of the first that name no tool.
        (&[first, ..], _) => {
            let mut findings = verdicts[first].findings.clone();
            if findings.iter().any(|finding| finding.name.is_empty()) {
                findings.retain(|finding| finding.name.is_empty());
            }
            let mut places = 0..;
            verdicts.retain(|_| {
                places.next().is_none_or(|at| remnants[..remnants.len().min(missing.len())].binary_search(&at).is_err())
            });
            let lost = |name: RunName| Verdict {
                findings: findings.clone(),
                ..Verdict::new(name, name.id, Answer::Incomplete).because(Doubt::CandidateUnnamed)
            };
            verdicts.extend(missing.into_iter().map(lost).map(Box::new));
        }
    }
}
