//! Did the tool calls change, and where first?
//!
//! A lost span is never `changed` and never `unchanged`, and unknown arguments never prove two
//! calls equal.

mod align;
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

pub use outline::{Outline, Stored};
pub use settings::{ArgsMatch, Match, Settings, read_oracle};
pub use summary::Summary;
pub use variants::Accepted;
pub use verdict::{Answer, BrokenRule, Change, Doubt, Line, NoValues, Verdict, Which};

use crate::error::{Error, Result};
use crate::evidence::{Assessment, assess};
use crate::rules::{Applier, Usage};
use crate::run::{RunName, Runs};
use checks::{check_ignored_tools, check_snapshots, check_usable};
use foldhash::HashMap;
use judge::{Baselines, Checked, Judge};
use pairing::{Group, Pairing};
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use unpaired::add_unpaired;

/// What candidates are compared with.
pub enum Baseline<'b> {
    Runs(&'b mut Runs),
    /// The variants of a golden folder.
    Snapshots(&'b [&'b dyn Stored]),
    /// Nothing: only expectations are checked.
    Absent,
}

/// The result of `tg-diff`.
pub struct Comparison {
    /// On each candidate, by run id, and then on each baseline that has none.
    pub verdicts: Vec<Verdict>,
    pub summary: Summary,
}

/// The runs or snapshots of one side, by place.
enum Outlines<'m> {
    Runs(&'m [Assessment<'m>]),
    Snapshots(&'m [&'m dyn Stored]),
}

impl<'m> Outlines<'m> {
    fn len(&self) -> usize {
        match self {
            Self::Runs(runs) => runs.len(),
            Self::Snapshots(variants) => variants.len(),
        }
    }

    fn name(&self, at: usize) -> RunName<'m> {
        match self {
            Self::Runs(runs) => runs[at].run.name(),
            Self::Snapshots(variants) => variants[at].name(),
        }
    }

    fn cases(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|at| self.name(at).case)
    }

    fn is_receipt(&self, at: usize) -> bool {
        matches!(self, Self::Runs(runs) if !runs[at].run.receipts.is_empty())
    }

    /// Whether a run has lost whatever named it.
    fn is_orphan(&self, at: usize) -> bool {
        matches!(self, Self::Runs(runs) if runs[at].run.is_unnamed())
    }

    fn checked(&self, at: usize, settings: &Settings) -> Checked<'m> {
        match self {
            Self::Runs(runs) => (Outline::of(&runs[at]), runs[at].findings.clone()),
            Self::Snapshots(variants) => (variants[at].outline(settings.hashes_credentials), Default::default()),
        }
    }
}

/// Compares each candidate with its baselines, and checks its expectations.
pub fn diff(baseline: Baseline, candidates: &mut Runs, settings: &Settings) -> Result<Comparison> {
    check_usable(candidates, settings).map_err(|cause| Error::at("the candidate", cause))?;
    let needs_baseline = !matches!(baseline, Baseline::Absent);
    let mut against = settings.against.clone();
    let base_runs;
    let bases = match baseline {
        Baseline::Runs(runs) => {
            check_usable(runs, settings).map_err(|cause| Error::at("the baseline", cause))?;
            check_ignored_tools(&[runs, candidates], settings)?;
            against = against.map(|id| runs.id_of(&id).into());
            base_runs = assess(runs, &settings.waivers, settings.assumes_complete);
            Outlines::Runs(&base_runs)
        }
        Baseline::Snapshots(variants) => {
            check_snapshots(variants, candidates, settings).map_err(Error::new)?;
            Outlines::Snapshots(variants)
        }
        Baseline::Absent => Outlines::Snapshots(&[]),
    };
    let candidates = assess(candidates, &settings.waivers, settings.assumes_complete);
    judge_all(&bases, &Outlines::Runs(&candidates), against.as_deref(), needs_baseline, settings)
}

fn judge_all<'m>(
    bases: &Outlines<'m>,
    candidates: &Outlines<'m>,
    against: Option<&str>,
    needs_baseline: bool,
    settings: &Settings,
) -> Result<Comparison> {
    let pairing = Pairing::new(bases, against)?;
    let group_of = |at: usize| pairing.group_of(candidates.name(at));
    let groups: Vec<Option<Group>> = (0..candidates.len()).into_par_iter().map(group_of).collect();
    let shared = shared_groups(&groups);
    let has_receipts = (0..bases.len()).any(|at| bases.is_receipt(at));
    let usage = Usage::new(&settings.rules);
    let trials_disagree = AtomicBool::new(false);
    let new_judge = || Judge {
        settings,
        applier: Applier::new(&settings.rules).noting(&usage).hashing_credentials(settings.hashes_credentials),
    };
    let judge_one = |judge: &mut Judge, (at, group): (usize, &Option<Group>)| {
        let candidate = candidates.checked(at, settings);
        let Some(group) = *group else {
            return judge.judge(candidate, None, needs_baseline);
        };
        let members = pairing.members(group);
        let is_sequence =
            candidates.is_receipt(at) || has_receipts && members.iter().any(|&base| bases.is_receipt(base));
        let mut prepare = || {
            let baselines = judge.baselines(members.iter().map(|&base| bases.checked(base, settings)), is_sequence);
            if baselines.variants.disagree() {
                trials_disagree.store(true, Ordering::Relaxed);
            }
            baselines
        };
        let own;
        let baselines = match shared.get(&group) {
            Some(prepared) => prepared[usize::from(is_sequence)].get_or_init(|| Box::new(prepare())),
            None => {
                own = prepare();
                &own
            }
        };
        judge.judge(candidate, Some(baselines), true)
    };
    let mut verdicts: Vec<Verdict> = groups.par_iter().enumerate().map_init(new_judge, judge_one).collect();
    let cases = candidates.cases().chain(bases.cases());
    let mut summary = Summary::new(
        &verdicts,
        needs_baseline,
        matches!(bases, Outlines::Snapshots(_)),
        trials_disagree.into_inner(),
        usage.unused(&settings.rules, cases),
        settings,
    );
    summary.shortfall = usage.misread(&settings.rules).or(summary.shortfall);
    let unpaired = pairing.unpaired(groups.iter().flatten().copied()).into_iter().map(|at| bases.name(at));
    add_unpaired(&mut verdicts, unpaired.collect(), |at| candidates.is_orphan(at));
    Ok(Comparison { verdicts, summary })
}

/// Baselines as they are compared with rows, and with receipts.
type Prepared<'r> = [OnceLock<Box<Baselines<'r>>>; 2];

/// Room for the groups that several candidates pair with. The others are prepared, used once and dropped.
fn shared_groups<'r>(groups: &[Option<Group>]) -> HashMap<Group, Prepared<'r>> {
    let mut sorted = Vec::from_iter(groups.iter().flatten().copied());
    sorted.sort_unstable();
    sorted.chunk_by(Group::eq).filter(|same| same.len() > 1).map(|same| (same[0], Prepared::default())).collect()
}
