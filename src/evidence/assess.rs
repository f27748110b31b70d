//! Runs made ready to be compared or shown: each with its findings, and with its calls as they happened.

use super::completeness::Extent;
use super::{Amendments, Completeness, InputIndex, Proof, Waivers, examine};
use crate::finding::{Finding, Reason};
use crate::row::WholeBy;
use crate::run::{Run, Runs};
use rayon::prelude::*;
use thin_vec::ThinVec;

/// A run, and what is known of it.
pub struct Assessment<'r> {
    pub run: &'r Run,
    /// Why it cannot be compared. A run without findings can.
    pub findings: ThinVec<Finding>,
    pub completeness: Completeness,
}

struct Assessed {
    findings: ThinVec<Finding>,
    completeness: Completeness,
    amendments: Option<Box<Amendments>>,
}

/// Assesses each run, in the order of their ids. Afterwards a run's calls include those that left no span,
/// and a resumed call is there once. The calls of ignored tools are still there.
///
/// With `assumes_complete`, every run counts as having lost nothing that left no sign.
pub fn assess<'r>(all: &'r mut Runs, waivers: &Waivers, assumes_complete: bool) -> Vec<Assessment<'r>> {
    waivers.drop_attempts(all);
    let index = InputIndex::new(all);
    let assess_one = |run: &Run| run.is_run().then(|| assess_run(run, &index, waivers, assumes_complete));
    let assessed: Vec<Option<Assessed>> = all.runs.par_iter().map(assess_one).collect();
    drop(index);
    let amend = |(run, assessed): (&'r mut Run, Option<Assessed>)| {
        let Assessed { findings, completeness, amendments } = assessed?;
        if let Some(amendments) = amendments {
            amendments.apply(&mut run.calls);
        }
        Some(Assessment { run, findings, completeness })
    };
    // A list that grows by doubling leaves as much again behind.
    let mut assessments = Vec::with_capacity(assessed.len());
    assessments.extend(all.runs.iter_mut().zip(assessed).filter_map(amend));
    assessments
}

fn assess_run(run: &Run, index: &InputIndex, waivers: &Waivers, assumes_complete: bool) -> Assessed {
    let mut examination = examine(run, index, Proof::None, |_| false);
    let is_self_evident = run.is_written() || !run.receipts.is_empty();
    let has_said_so = examination.findings.iter().any(|finding| finding.reason == Reason::NoEvidence);
    if !run.has_structure() && !is_self_evident && !has_said_so {
        examination.findings.push(Finding::new(Reason::NoEvidence));
    }
    let sifted = waivers.sift(examination.findings, run);
    let proof = examination.proof;
    let mut testimony = examination.testimony;
    // What was waived is still a sign of loss, unless it only concerns which rows belong together.
    let shows_loss = !sifted.findings.is_empty() || sifted.allowed.iter().any(|reason| *reason != Reason::DuplicateRun);
    let extent = match proof {
        _ if assumes_complete || run.is_written() => Extent::Run,
        Proof::Producer(WholeBy::Seal) if run.is_bounded_by_conversation() => Extent::Traces,
        _ if proof.is_whole() => Extent::Run,
        _ if shows_loss => Extent::Unknown,
        _ if testimony.lacks_requests => Extent::CallsOfTurns,
        _ => Extent::Turns,
    };
    Assessed {
        findings: sifted.findings.into(),
        completeness: Completeness {
            extent,
            starts_midway: run.starts_midway(),
            turns: std::mem::take(&mut testimony.turns),
        },
        amendments: Amendments::new(testimony, run, proof),
    }
}
