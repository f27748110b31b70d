//! Is a run's trace complete enough to judge?
//!
//! Membership only: arguments and status never change a receipt. There is no partly ready, and
//! nothing is ready on no evidence. The gate never opens a socket.

mod ack;
mod emitted;
mod health;
mod intake;
mod orphans;
mod pass;
mod plan;
mod receipt;

pub use ack::Ack;
pub use health::Health;
pub use intake::{Intake, Patience};
pub use pass::pass_rows;
pub use plan::Plan;
pub use receipt::{Basis, Receipt};

use crate::evidence::{DroppedAttempts, InputIndex, Proof, Waivers, examine};
use crate::finding::{Finding, Reason};
use crate::run::manifest::Manifest;
use crate::run::{Call, Run, RunName, Runs, TraceKey};
use compact_str::CompactString;
use emitted::Log;
use orphans::Adoptions;
use rayon::prelude::*;
use receipt::{Alias, Bases};
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Deref;

/// What runs are judged against.
#[derive(Default)]
pub struct Gate {
    pub plan: Option<Plan>,
    /// The local tracer's log, without the attempts that the waivers drop.
    pub emitted: Option<Runs>,
    pub manifests: Option<BTreeMap<CompactString, Manifest>>,
    /// The only run to judge.
    pub only: Option<CompactString>,
    pub waivers: Waivers,
    /// Whether any rows are read. With an ack file, none need be.
    pub has_rows: bool,
}

/// The receipts, and the runs behind them.
pub struct Judged {
    /// By run id.
    pub receipts: Vec<Receipt>,
    pub all: Runs,
    adoptions: Adoptions,
    dropped: DroppedAttempts,
}

impl Judged {
    /// The run that a receipt is for, unless it has no rows.
    pub fn run_of(&self, receipt: &Receipt) -> Option<&Run> {
        receipt.run.map(|place| &self.all.runs[place as usize])
    }

    /// What a receipt calls its run.
    pub fn name_of<'j>(&'j self, receipt: &'j Receipt) -> RunName<'j> {
        match &receipt.alias {
            Some(alias) => RunName { id: &alias.run_id, case: &alias.case },
            None => self.run_of(receipt).map(Run::name).unwrap_or_default(),
        }
    }
}

/// What a check of a run's calls against an outside list of them has found.
#[derive(Default)]
struct Audit {
    /// What the list has and the run lacks, and what is wrong with the list.
    findings: Vec<Finding>,
    /// The calls that the list lacks. Another process may add calls, so they hold nothing; but then the
    /// list cannot vouch for the whole run.
    unlisted: Vec<Finding>,
}

/// A finding for each call that is no entry's partner.
fn unlisted(calls: &[Call], partners: &[Option<usize>]) -> Vec<Finding> {
    let mut is_listed = vec![false; calls.len()];
    for &place in partners.iter().flatten() {
        is_listed[place] = true;
    }
    let unlisted = calls.iter().zip(is_listed).filter(|(_, is_listed)| !is_listed);
    unlisted.map(|(call, _)| Finding::about(Reason::NotInLog, &call.name, &call.span_id.text())).collect()
}

/// All that one pass over the runs looks at.
struct Judgement<'s> {
    gate: &'s Gate,
    all: &'s Runs,
    index: InputIndex<'s>,
    log: Option<Log<'s>>,
    ack: Option<&'s Ack>,
}

impl Gate {
    /// Judges every run. Without `ack`, the rows themselves acknowledge the manifests.
    pub fn judge(&self, mut all: Runs, ack: Option<&Ack>) -> Judged {
        let adoptions = self.emitted.as_ref().map(|log| orphans::adopt(&mut all, log)).unwrap_or_default();
        let dropped = self.waivers.drop_attempts(&mut all);
        let log = self.emitted.as_ref().map(|log| Log::new(log, &all));
        let judgement = Judgement { gate: self, all: &all, index: InputIndex::new(&all), log, ack };
        let receipts = judgement.run_ids().into_par_iter().map(|(id, place)| judgement.receipt(id, place)).collect();
        drop(judgement);
        Judged { receipts, all, adoptions, dropped }
    }

    fn manifest_of(&self, run_id: &str) -> Option<&Manifest> {
        self.manifests.as_ref()?.get(run_id)
    }
}

impl Judgement<'_> {
    /// The ids to judge, each with the place of its run if it has one.
    fn run_ids(&self) -> Vec<(&str, Option<u32>)> {
        let with_place = |id| (id, self.all.place_of(id).map(|place| place as u32));
        if let Some(only) = &self.gate.only {
            return vec![with_place(only)];
        }
        // Collectors are shared, so other runs are none of a manifest's business.
        if let Some(manifests) = &self.gate.manifests {
            return manifests.keys().map(|id| with_place(id)).collect();
        }
        let real = self.all.runs.iter().zip(0..).filter(|(run, _)| run.is_run());
        let mut ids = Vec::from_iter(real.map(|(run, place)| (run.id.as_str(), Some(place))));
        ids.extend(self.log.iter().flat_map(Log::run_ids).map(with_place));
        ids.extend(self.gate.plan.iter().flat_map(Plan::run_ids).map(|id| with_place(self.all.id_of(id))));
        ids.sort();
        ids.dedup();
        ids
    }

    fn is_acknowledged(&self, trace: Option<TraceKey>, id: &str) -> bool {
        self.ack.map_or_else(|| self.index.has_row_for(trace, id), |ack| ack.contains(id))
    }

    fn receipt(&self, id: &str, place: Option<u32>) -> Receipt {
        let gate = self.gate;
        let nothing = Run::default();
        let found = place.map(|place| &self.all.runs[place as usize]);
        let run = found.unwrap_or(&nothing);
        let mut findings = Vec::new();
        let mut notes = Vec::new();
        if found.is_none() && gate.has_rows {
            findings.push(Finding::new(Reason::AbsentRun));
        }

        // The audits come first, since proof cures some findings of the structure check.
        let logged = self.log.as_ref().map(|log| log.of_run(self.all.id_of(id)));
        let by_log = logged.as_ref().map(|logged| logged.audit(run));
        let by_ack = gate.manifests.as_ref().map(|_| ack::audit(run, gate.manifest_of(id), self));
        let mut proof = Proof::None;
        for audit in [by_log, by_ack].into_iter().flatten() {
            let lacking = gate.waivers.sift(audit.findings, run);
            let unlisted = gate.waivers.sift(audit.unlisted, run).findings;
            if lacking.findings.is_empty() && unlisted.is_empty() {
                proof = proof.and(if lacking.has_ignored { Proof::Partial } else { Proof::Checked });
            }
            findings.extend(lacking.findings);
            notes.extend(unlisted);
        }
        if let Some(plan) = &gate.plan {
            findings.extend(gate.waivers.sift(plan.check(id, run, logged.as_ref()), run).findings);
        }

        let examination = examine(run, &self.index, proof, |id| self.ack.is_some_and(|ack| ack.contains(id)));
        let proof = examination.proof;
        let basis = self.bases(run, proof, examination.has_whole_history());
        let (structural, amendments) = examination.into_parts(run);
        let structural = gate.waivers.sift(structural, run);
        // The first judge is local, before any network hop.
        let is_local = gate.manifests.is_none() && (gate.plan.is_some() || gate.emitted.is_some());
        for finding in structural.findings {
            let is_note = is_local && finding.reason == Reason::DanglingLink;
            if is_note { &mut notes } else { &mut findings }.push(finding);
        }
        let has_said_so = findings.iter().any(|finding| finding.reason == Reason::NoEvidence);
        if found.is_some() && basis.is_empty() && !has_said_so {
            findings.push(Finding::new(Reason::NoEvidence));
        }
        let planned = gate.plan.as_ref().map(|plan| plan.calls_of(id).map(|call| call.tool.as_str()));
        let case = logged.and_then(|logged| logged.case()).filter(|_| run.case.is_empty()).unwrap_or(&run.case);
        Receipt {
            run: place,
            alias: (run.id != id || run.case != case)
                .then(|| Box::new(Alias { run_id: id.into(), case: case.clone() })),
            basis,
            proof: if findings.is_empty() { proof } else { Proof::None },
            planned_count: planned.map(|tools| self.count_distinct(tools)),
            exported_count: self.count_distinct(run.calls.iter().map(|call| call.name)),
            findings: receipt::with_isolation_first(findings),
            amendments,
            notes: notes.into(),
            allowed: structural.allowed.into_iter().collect(),
        }
    }

    fn bases(&self, run: &Run, proof: Proof, has_whole_history: bool) -> Bases {
        let applying = [
            run.has_structure().then_some(Basis::Structure),
            (run.has_structure() && has_whole_history).then_some(Basis::History),
            if let Proof::Producer(by) = proof { Some(by.into()) } else { None },
            self.gate.plan.as_ref().map(|_| Basis::Plan),
            self.gate.emitted.as_ref().map(|_| Basis::Emitted),
            self.gate.manifests.as_ref().map(|_| Basis::Ack),
        ];
        applying.into_iter().flatten().collect()
    }

    fn count_distinct<N: Deref<Target = str> + Eq + Hash>(&self, tools: impl Iterator<Item = N>) -> u32 {
        let distinct: foldhash::HashSet<N> = tools.collect();
        distinct.into_iter().filter(|tool| !self.gate.waivers.ignores(tool)).count() as u32
    }
}
