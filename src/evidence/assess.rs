//! Runs made ready to be compared or shown: each with its findings, and with its calls as they happened.

use super::completeness::Extent;
use super::{Amendments, Completeness, InputIndex, Proof, Waivers, examine};
use crate::finding::{Finding, Reason};
use crate::row::WholeBy;
use crate::run::{Run, Runs};
use rayon::prelude::*;
use thin_vec::ThinVec;

/// A run, and what is known of it.
pub struct Assessment {
    pub run: Run,
    /// Why it cannot be compared. A run without findings can.
    pub findings: ThinVec<Finding>,
    pub completeness: Completeness,
}

struct Assessed {
    findings: ThinVec<Finding>,
    completeness: Completeness,
    amendments: Option<Box<Amendments>>,
}

/// Takes the runs out of `all`, and assesses each, in the order of their ids. A run's calls then include those that
/// left no span, and a resumed call is there once. The calls of ignored tools are still there.
///
/// With `assumes_complete`, every run counts as having lost nothing that left no sign.
///
/// What is made of a run can take the memory of those before it, if the caller lets each go in turn.
pub fn assess(
    all: &mut Runs,
    waivers: &Waivers,
    assumes_complete: bool,
) -> impl IndexedParallelIterator<Item = Assessment> + use<> {
    waivers.drop_attempts(all);
    let index = InputIndex::new(all);
    let assessed: Vec<Assessed> = Vec::from_iter(all.real())
        .into_par_iter()
        .map(|run| assess_run(run, &index, waivers, assumes_complete))
        .collect();
    drop(index);
    // The groups that are no runs were only needed for the index.
    let mut runs = std::mem::take(&mut all.runs);
    runs.retain(Run::is_run);
    runs.into_par_iter().zip(assessed).map(|(mut run, Assessed { findings, completeness, amendments })| {
        if let Some(amendments) = amendments {
            amendments.apply(&mut run.calls);
        }
        Assessment { run, findings, completeness }
    })
}

/// The same, for a caller that needs them all at once.
pub fn assess_all(all: &mut Runs, waivers: &Waivers) -> Vec<Assessment> {
    assess(all, waivers, false).collect()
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
