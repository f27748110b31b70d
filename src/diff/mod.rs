//! Did the tool calls change, and where first?
//!
//! A lost span is never `changed` and never `unchanged`, and unknown arguments never prove two
//! calls equal.

mod align;
mod compare;
mod matching;
mod pairing;
mod paths;
mod settings;
mod side;
mod verdict;

pub use settings::{ArgsMatch, Match, Settings, read_oracle};
pub use verdict::{Answer, Change, Doubt, Line, Verdict};

use crate::error::{Error, Result};
use crate::evidence::{Assessment, assess};
use crate::run::{Run, Runs};
use pairing::Pairing;
use rayon::prelude::*;
use std::collections::BTreeSet;

/// The verdict on each candidate, by run id, and then on each baseline that has none.
pub fn diff(baselines: &mut Runs, candidates: &mut Runs, settings: &Settings) -> Result<Vec<Verdict>> {
    for (all, side) in [(&*baselines, "baseline"), (&*candidates, "candidate")] {
        check_usable(all, settings).map_err(|cause| Error::at(format!("the {side}"), cause))?;
    }
    check_ignored_tools([baselines, candidates], settings)?;
    let baselines = assess(baselines, &settings.waivers, settings.assumes_complete);
    let candidates = assess(candidates, &settings.waivers, settings.assumes_complete);
    let base_runs: Vec<&Run> = baselines.iter().map(|base| base.run).collect();
    let pairing = Pairing::new(&base_runs, settings.against.as_deref())?;
    let variants = |run: &Run| pairing.baselines_of(run).iter().map(|&at| &baselines[at]);
    let mut verdicts: Vec<Verdict> =
        candidates.par_iter().map(|candidate| judge(candidate, variants(candidate.run), settings)).collect();
    let unpaired = pairing.unpaired(candidates.iter().map(|candidate| candidate.run)).map(|at| base_runs[at]);
    verdicts.extend(unpaired.map(|base| Verdict::new(base, Some(base), Answer::Unpaired).because(Doubt::NoCandidate)));
    Ok(verdicts)
}

/// A receipt has no names, so no tool can be taken out of it or put back.
fn check_ignored_tools(sides: [&Runs; 2], settings: &Settings) -> Result<()> {
    let (groups, given) = (|| sides.into_iter().flat_map(Runs::groups), &settings.waivers.ignored_globs);
    let mut lists: BTreeSet<_> = groups().flat_map(|run| &run.receipts).map(|receipt| &receipt.ignored_tools).collect();
    lists.extend((!given.is_empty() || groups().any(|run| !run.calls.is_empty())).then_some(given));
    if lists.len() > 1 {
        Err(Error::new("a receipt was made with other --ignore-tool flags than the rest; give the same to each"))
    } else {
        Ok(())
    }
}

fn check_usable(all: &Runs, settings: &Settings) -> Result<(), String> {
    all.check_one_set_of_rules()?;
    if all.groups().any(|run| !run.receipts.is_empty()) && (settings.args != ArgsMatch::Exact || settings.with_results)
    {
        return Err("a receipt has only fingerprints of calls, so --match-args and --results need rows".into());
    }
    if all.groups().any(|run| !run.receipts.is_empty() && !run.calls.is_empty()) {
        return Err("a run has both rows and a receipt; give one or the other".into());
    }
    if settings.args.needs_bodies()
        && all.groups().flat_map(|run| &run.calls).any(|call| call.fingerprint.is_some() && call.args().is_none())
    {
        return Err(
            "--match-args subset and superset need the arguments, which are gone; use tg-fp --keep-bodies".into()
        );
    }
    Ok(())
}

fn judge<'b>(
    candidate: &Assessment,
    variants: impl Iterator<Item = &'b Assessment<'b>>,
    settings: &Settings,
) -> Verdict {
    let (run, findings) = (candidate.run, candidate.findings.to_vec());
    let mut variants = variants.peekable();
    let incomplete =
        |base, findings, doubt| Verdict { findings, ..Verdict::new(run, base, Answer::Incomplete).because(doubt) };
    if !findings.is_empty() {
        return incomplete(variants.peek().map(|base| base.run), findings, Doubt::CandidateIncomplete);
    }
    let mut best: Option<Verdict> = None;
    for base in variants {
        let verdict = match base.findings[..] {
            [] => compare::compare(base, candidate, settings),
            _ => incomplete(Some(base.run), base.findings.to_vec(), Doubt::BaselineIncomplete),
        };
        if verdict.verdict == Answer::Unchanged {
            return match settings.oracle.as_ref().map(|oracle| oracle.get(&run.id)) {
                None | Some(Some(true)) => verdict,
                Some(Some(false)) => Verdict { verdict: Answer::OracleFailed, ..verdict },
                Some(None) => Verdict { verdict: Answer::Unverified, ..verdict }.because(Doubt::NoOracleEntry),
            };
        }
        best = best.into_iter().chain([verdict]).min_by_key(|verdict| (verdict.verdict, verdict.distance));
    }
    best.unwrap_or_else(|| Verdict::new(run, None, Answer::Unpaired).because(Doubt::NoBaseline))
}
