//! Did the tool calls change, and where first?
//!
//! A lost span is never `changed` and never `unchanged`, and unknown arguments never prove two
//! calls equal.

mod align;
mod attempts;
mod baseline;
mod baseline_runs;
mod breaches;
mod checks;
mod compare;
mod fan_out;
mod judge;
mod lines;
mod matching;
mod order;
mod outline;
mod pairing;
mod paths;
mod settings;
mod side;
mod summary;
#[cfg(test)]
mod tests;
mod unpaired;
mod variants;
mod verdict;

pub use baseline::Baseline;
pub use baseline_runs::BaselineRuns;
pub use outline::{Outline, Stored};
pub use settings::{ArgsMatch, Match, Settings, read_oracle};
pub use summary::Summary;
pub use variants::Accepted;
pub use verdict::{Answer, BrokenRule, Change, Doubt, Line, NoValues, Verdict, Verdicts, Which};

use crate::error::{Error, Result};
use crate::evidence::{Assessment, assess};
use crate::parallel;
use crate::rules::{Applier, Usage};
use crate::run::{Run, Runs};
use baseline::Member;
use checks::{IgnoredTools, check_snapshots, check_usable};
use foldhash::HashMap;
use judge::{Baselines, Judge};
use pairing::{Group, Pairing};
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use unpaired::add_unpaired;

/// The result of `tg-diff`.
pub struct Comparison {
    /// On each candidate, by run id, and then on each baseline that has none.
    pub verdicts: Verdicts,
    pub summary: Summary,
}

/// Compares each candidate with its baselines, and checks its expectations. The runs of `candidates` are used up.
pub fn diff(baseline: Baseline, candidates: &mut Runs, settings: &Settings) -> Result<Comparison> {
    check_usable(candidates, settings).map_err(|cause| Error::at("the candidate", cause))?;
    let mut against = settings.against.as_deref();
    match baseline {
        Baseline::Runs(runs) => {
            runs.ignored_tools.check_beside(&IgnoredTools::of(candidates, settings))?;
            against = runs.against.as_deref();
        }
        Baseline::Snapshots(variants) => check_snapshots(variants, candidates, settings).map_err(Error::new)?,
        Baseline::Absent => {}
    }
    Ok(judge_all(baseline, &Pairing::new(baseline, against)?, candidates, settings))
}

fn judge_all(bases: Baseline, pairing: &Pairing, candidates: &mut Runs, settings: &Settings) -> Comparison {
    let needs_baseline = !matches!(bases, Baseline::Absent);
    let are_unnamed = Vec::from_iter(candidates.real().map(Run::is_unnamed));
    let groups = parallel::map(&Vec::from_iter(candidates.real()), |run| pairing.group_of(run.name()));
    let members_of = |group: Group| Vec::from_iter(pairing.members(group).map(|at| bases.member(at)));
    // The other groups are unpacked, prepared, used once and dropped.
    let shared_members = parallel::map(&shared_groups(&groups), |group| (*group, members_of(*group)));
    let shared: HashMap<Group, Shared> = shared_members
        .iter()
        .map(|(group, members)| (*group, Shared { members, prepared: Default::default() }))
        .collect();
    let has_receipts = (0..bases.len()).any(|at| bases.is_receipt(at));
    let usage = Usage::new(&settings.rules);
    let trials_disagree = AtomicBool::new(false);
    let new_judge = || Judge {
        settings,
        applier: Applier::new(&settings.rules).noting(&usage).hashing_credentials(settings.hashes_credentials),
    };
    let judge_one = |judge: &mut Judge, at: usize, candidate: &Assessment| {
        let Some(group) = groups[at] else {
            return judge.judge(candidate, None, needs_baseline);
        };
        let is_sequence =
            !candidate.run.receipts.is_empty() || has_receipts && pairing.members(group).any(|at| bases.is_receipt(at));
        let judge_by = |judge: &mut Judge, baselines: &Baselines| {
            if baselines.disagree {
                trials_disagree.store(true, Ordering::Relaxed);
            }
            judge.judge(candidate, Some(baselines), true)
        };
        if let Some(Shared { members, prepared }) = shared.get(&group) {
            let prepare = || Box::new(judge.baselines(members, is_sequence));
            let baselines = prepared[usize::from(is_sequence)].get_or_init(prepare);
            return judge_by(judge, baselines);
        }
        let members = members_of(group);
        let baselines = judge.baselines(&members, is_sequence);
        judge_by(judge, &baselines)
    };
    let assessed = assess(candidates, &settings.waivers, settings.assumes_complete).enumerate();
    let mut verdicts: Vec<_> =
        assessed.map_init(new_judge, |judge, (at, run)| Box::new(judge_one(judge, at, &run))).collect();
    let base_cases = (0..bases.len()).map(|at| bases.name(at).case);
    let cases = verdicts.iter().map(|verdict| verdict.case.as_str()).chain(base_cases);
    let mut summary = Summary::new(
        &verdicts,
        needs_baseline,
        !matches!(bases, Baseline::Runs(_)),
        trials_disagree.into_inner(),
        usage.unused(&settings.rules, cases),
        settings,
    );
    summary.shortfall = usage.misread(&settings.rules).or(summary.shortfall);
    let unpaired = pairing.unpaired(groups.iter().flatten().copied()).into_iter().map(|at| bases.name(at));
    add_unpaired(&mut verdicts, unpaired.collect(), |at| are_unnamed[at]);
    Comparison { verdicts, summary }
}

/// A group that several candidates pair with.
struct Shared<'r> {
    members: &'r [Member<'r>],
    /// As they are compared with rows, and with receipts.
    prepared: [OnceLock<Box<Baselines<'r>>>; 2],
}

/// The groups that several candidates pair with.
fn shared_groups(groups: &[Option<Group>]) -> Vec<Group> {
    let mut sorted = Vec::from_iter(groups.iter().flatten().copied());
    sorted.sort_unstable();
    sorted.chunk_by(Group::eq).filter(|same| same.len() > 1).map(|same| same[0]).collect()
}
