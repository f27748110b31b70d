//! The structure check: signs of loss in the rows themselves. Passing it means "no loss
//! detected", which is less than complete: a lost batch of leaves shows no sign.

use super::witness::{self, Testimony};
use super::{Amendments, InputIndex, Proof};
use crate::finding::{Finding, Reason};
use crate::run::{Gap, Run};
use std::collections::BTreeSet;

/// Tools that are named in the findings about calls without a run id.
const MOST_STRAY_TOOLS: usize = 4;

/// The result of the structure check, before any waiver.
pub struct Examination {
    pub findings: Vec<Finding>,
    /// The proof that was given, together with what the rows carry.
    pub proof: Proof,
    pub(super) testimony: Testimony,
}

impl Examination {
    /// The findings, and what the witnesses add to the run's calls.
    pub fn into_parts(self, run: &Run) -> (Vec<Finding>, Option<Box<Amendments>>) {
        (self.findings, Amendments::new(self.testimony, run, self.proof))
    }

    /// Whether closing prompts vouch for every turn that left a span.
    pub fn has_whole_history(&self) -> bool {
        self.testimony.turns.are_all_whole()
    }
}

/// Checks a run. `is_acknowledged` says whether a collector has an id that the rows may lack.
pub fn examine(run: &Run, index: &InputIndex, given: Proof, is_acknowledged: impl Fn(&str) -> bool) -> Examination {
    let has_arrived =
        |link: &Gap| index.has_target_of(link) || is_acknowledged(&link.span_id) || is_acknowledged(&link.detail);
    let gaps = index.gaps_of(run).filter(|gap| gap.reason != Reason::DanglingLink || !has_arrived(gap));
    let mut findings: Vec<Finding> = gaps.map(Gap::finding).collect();
    let proof = match Proof::carried_by(run) {
        Ok(carried) => given.and(carried),
        Err(loss) => {
            findings.push(loss);
            given
        }
    };
    findings.extend(strays(index));
    let testimony = witness::hear(run, index);
    findings.extend(unanswered(run, &testimony));
    if let attempts @ 2.. = run.attempt_count() {
        findings.push(Finding::new(Reason::DuplicateRun).with(format!("{attempts} roots")));
    }
    for receipt in run.receipts.iter().filter(|receipt| receipt.sequence.is_none()) {
        findings.push(Finding::new(Reason::Held).with(receipt.reasons.clone()));
    }
    if proof == Proof::None && !run.is_written() && run.is_cut_short() {
        findings.push(Finding::new(Reason::NoEvidence));
    }
    findings.retain(|finding| !proof.cures(finding.reason));
    Examination { findings, proof, testimony }
}

/// A finding for each tool that was called with no run id. Past a few, one finding stands for the rest.
fn strays(index: &InputIndex) -> impl Iterator<Item = Finding> {
    let tools = index.stray_tools();
    let named = tools.iter().take(MOST_STRAY_TOOLS).map(|name| Finding::about(Reason::NoRunId, name, ""));
    named.chain((tools.len() > MOST_STRAY_TOOLS).then(|| Finding::new(Reason::NoRunId)))
}

fn unanswered(run: &Run, testimony: &Testimony) -> impl Iterator<Item = Finding> {
    let asked_for = testimony.spanless.iter().filter(|call| call.kind.is_none()).map(|call| {
        let name = call.name.as_deref().unwrap_or_default();
        Finding { at_ns: call.at_ns, ..Finding::about(Reason::UnansweredCall, name, "") }
    });
    let cut_off = witness::requests_without_sequel(run).into_iter().map(|model| Finding {
        at_ns: model.time.map(|time| time.end()),
        ..Finding::new(Reason::UnansweredCall).with("a reply ended for tool use")
    });
    asked_for.chain(cut_off)
}

/// Why a run of a local log cannot be trusted to list every call. Its links lead elsewhere
/// by design, and a call that the framework refused was never made.
pub fn flaws_of_log(run: &Run, index: &InputIndex) -> BTreeSet<Reason> {
    let mut flaws: BTreeSet<Reason> = index.gaps_of(run).map(|gap| gap.reason).collect();
    flaws.remove(&Reason::DanglingLink);
    flaws.extend((!index.stray_tools().is_empty()).then_some(Reason::NoRunId));
    flaws.extend(run.is_cut_short().then_some(Reason::NoEvidence));
    flaws.extend(Proof::carried_by(run).err().map(|loss| loss.reason));
    flaws
}
