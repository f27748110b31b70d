//! Did the tool calls change, and where first?
//!
//! A lost span is never `changed` and never `unchanged`, and unknown arguments never prove two
//! calls equal.

mod align;
mod compare;
mod matching;
mod paths;
mod side;
mod verdict;

pub use verdict::{Answer, Change, Doubt, Line, Verdict};

use crate::error::{Error, Result};
use crate::input::{Inputs, read_all_records};
use crate::json::Value;
use crate::run::{Finding, Leniency, Reason, Run, Runs, Surroundings, text};
use compact_str::CompactString;
use foldhash::HashMap;
use rayon::prelude::*;

/// How the calls of two runs must correspond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Match {
    /// The same calls in the same order.
    #[default]
    Strict,
    /// The same calls.
    Unordered,
    /// The baseline's calls in order, with extras allowed.
    Subsequence,
    /// At least the baseline's calls.
    Superset,
    /// At most the baseline's calls.
    Subset,
}

/// How the arguments of two calls must correspond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ArgsMatch {
    #[default]
    Exact,
    Ignore,
    /// The candidate's top-level members are among the baseline's.
    Subset,
    /// The baseline's top-level members are among the candidate's.
    Superset,
}

impl ArgsMatch {
    /// Whether fingerprints are not enough.
    pub fn needs_bodies(self) -> bool {
        matches!(self, Self::Subset | Self::Superset)
    }
}

/// How to compare.
#[derive(Default)]
pub struct Settings {
    pub mode: Match,
    pub args: ArgsMatch,
    /// The baseline run for every candidate.
    pub against: Option<String>,
    pub with_results: bool,
    pub assumes_complete: bool,
    pub is_full: bool,
    pub shows_values: bool,
    pub wants_excerpts: bool,
    /// Whether each run passed its own test.
    pub oracle: Option<HashMap<CompactString, bool>>,
    pub leniency: Leniency,
}

/// Reads rows of `run_id` and `passed`. A run that is listed twice must have passed both times.
pub fn read_oracle(inputs: Inputs) -> Result<HashMap<CompactString, bool>> {
    let mut oracle = HashMap::default();
    read_all_records(inputs, |record| {
        match (record.value.get("run_id").label(record.arena), record.value.get("passed")) {
            (id @ [_, ..], passed @ (Value::True | Value::False)) => {
                *oracle.entry(text(id)).or_insert(true) &= passed.is_truthy();
                Ok(())
            }
            _ => Err("an oracle row needs run_id, and passed as true or false".into()),
        }
    })?;
    Ok(oracle)
}

/// A baseline run with its findings.
type Baseline<'b> = (&'b Run, Vec<Finding>);

/// The verdict on each candidate, by run id, and then on each baseline that has none.
pub fn diff(baselines: &mut Runs, candidates: &mut Runs, settings: &Settings) -> Result<Vec<Verdict>> {
    for (all, side) in [(&mut *baselines, "baseline"), (&mut *candidates, "candidate")] {
        settings.leniency.drop_attempts(all);
        settings.leniency.drop_ignored(all);
        check_usable(all, settings).map_err(|cause| Error::at(format!("the {side}"), cause))?;
    }
    let (around_base, around) = (Surroundings::new(baselines), Surroundings::new(candidates));
    let baselines: Vec<Baseline> = baselines
        .runs
        .par_iter()
        .filter(|run| run.is_run())
        .map(|run| (run, flaws(run, &around_base, settings)))
        .collect();
    let pairing = Pairing::new(&baselines, settings)?;
    let candidates: Vec<(&Run, &[usize])> = candidates.real().map(|run| (run, pairing.baselines_of(run))).collect();
    let judge = |&(run, variants): &(&Run, &[usize])| {
        judge(run, variants.iter().map(|&at| &baselines[at]), flaws(run, &around, settings), settings)
    };
    let mut verdicts: Vec<Verdict> = candidates.par_iter().map(judge).collect();
    let mut is_paired = vec![settings.against.is_some(); baselines.len()];
    for &at in candidates.iter().flat_map(|(_, variants)| *variants) {
        is_paired[at] = true;
    }
    for variants in pairing.by_case.values() {
        // One candidate answers for all variants of its case, and so does one `unpaired`.
        let has_candidate = variants.iter().any(|&at| is_paired[at]);
        variants.iter().skip(usize::from(!has_candidate)).for_each(|&at| is_paired[at] = true);
    }
    let unpaired = baselines.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired);
    verdicts.extend(
        unpaired.map(|((base, _), _)| Verdict::new(base, Some(base), Answer::Unpaired).because(Doubt::NoCandidate)),
    );
    Ok(verdicts)
}

fn check_usable(all: &Runs, settings: &Settings) -> Result<(), String> {
    if let [first, second, ..] = all.hashers.as_slice() {
        return Err(format!("some calls were hashed under {} and some under {}", first.describe(), second.describe()));
    }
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

/// Why a run cannot be compared.
fn flaws(run: &Run, surroundings: &Surroundings, settings: &Settings) -> Vec<Finding> {
    let mut findings = surroundings.check(run, &settings.leniency, run.is_proven(), |_| false).findings;
    if run.receipts.iter().any(|receipt| receipt.sequence.is_none()) {
        findings.push(Finding::new(Reason::Held));
    }
    let has_ended = run.is_proven() || run.has_structure() && !run.is_cut_short();
    if !has_ended && !run.is_typed() && run.receipts.is_empty() {
        findings.push(Finding::new(Reason::NoEvidence));
    }
    findings
}

struct Pairing<'b> {
    for_all: Option<[usize; 1]>,
    by_case: HashMap<&'b str, Vec<usize>>,
    by_id: HashMap<&'b str, [usize; 1]>,
    has_case: Vec<bool>,
}

impl<'b> Pairing<'b> {
    fn new(baselines: &[Baseline<'b>], settings: &Settings) -> Result<Self> {
        let by_id: HashMap<&str, [usize; 1]> =
            baselines.iter().enumerate().map(|(at, (run, _))| (run.id.as_str(), [at])).collect();
        let mut by_case: HashMap<&str, Vec<usize>> = HashMap::default();
        for (at, (run, _)) in baselines.iter().enumerate().filter(|(_, (run, _))| !run.case.is_empty()) {
            by_case.entry(&run.case).or_default().push(at);
        }
        let for_all = match &settings.against {
            Some(id) => Some(
                *by_id
                    .get(id.as_str())
                    .ok_or_else(|| Error::at(format!("--against {id}"), "the baseline has no run of that id"))?,
            ),
            None => (baselines.len() == 1 && by_case.is_empty()).then_some([0]),
        };
        Ok(Self { for_all, by_case, by_id, has_case: baselines.iter().map(|(run, _)| !run.case.is_empty()).collect() })
    }

    fn baselines_of(&self, run: &Run) -> &[usize] {
        let by_id = || self.by_id.get(run.id.as_str()).map(|only| &only[..]);
        // Two runs of different cases are no pair, even under one id.
        let is_of_a_case = |at: &&[usize]| !run.case.is_empty() && self.has_case[at[0]];
        let paired =
            self.by_case.get(run.case.as_str()).map(Vec::as_slice).or_else(|| by_id().filter(|at| !is_of_a_case(at)));
        self.for_all.as_ref().map(|only| &only[..]).or(paired).unwrap_or_default()
    }
}

fn judge<'b>(
    run: &Run,
    variants: impl Iterator<Item = &'b Baseline<'b>>,
    findings: Vec<Finding>,
    settings: &Settings,
) -> Verdict {
    let mut variants = variants.peekable();
    let incomplete =
        |base, findings, doubt| Verdict { findings, ..Verdict::new(run, base, Answer::Incomplete).because(doubt) };
    if !findings.is_empty() {
        return incomplete(variants.peek().map(|(base, _)| *base), findings, Doubt::CandidateIncomplete);
    }
    let mut best: Option<Verdict> = None;
    for (base, findings) in variants {
        let verdict = match findings[..] {
            [] => compare::compare(base, run, settings),
            _ => incomplete(Some(base), findings.clone(), Doubt::BaselineIncomplete),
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
