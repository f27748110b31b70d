//! Is a run's trace complete enough to judge?
//!
//! Membership only: arguments and status never change a receipt. There is no partly ready, and
//! nothing is ready on no evidence. The gate never opens a socket.

mod ack;
mod emitted;
mod health;
mod intake;
mod pass;
mod plan;
mod receipt;

pub use ack::Ack;
pub use health::Health;
pub use intake::Intake;
pub use pass::pass_rows;
pub use plan::Plan;
pub use receipt::{Basis, FullReceipt, Receipt};

use crate::run::manifest::Manifest;
use crate::run::{Assurance, Finding, Leniency, Place, Reason, Run, Runs, Surroundings};
use compact_str::CompactString;
use emitted::Adoptions;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use std::collections::BTreeMap;

/// What runs are judged against.
#[derive(Default)]
pub struct Gate {
    pub plan: Option<Plan>,
    /// The local tracer's log, without the attempts that the leniency drops.
    pub emitted: Option<Runs>,
    pub manifests: Option<BTreeMap<CompactString, Manifest>>,
    /// The only run to judge.
    pub only: Option<CompactString>,
    pub leniency: Leniency,
    /// Whether any rows are read. With an ack file, none need be.
    pub has_rows: bool,
}

/// The receipts, and the runs behind them.
pub struct Judged {
    /// By run id.
    pub receipts: Vec<Receipt>,
    pub all: Runs,
    adoptions: Adoptions,
    /// The attempts that were dropped, by run id.
    dropped: HashMap<CompactString, HashSet<Place>>,
}

/// One judgement's view of all its inputs.
struct Evidence<'e> {
    gate: &'e Gate,
    all: &'e Runs,
    exported: Surroundings<'e>,
    log: Option<(&'e Runs, Surroundings<'e>)>,
    ack: Option<&'e Ack>,
}

impl Gate {
    /// Judges every run. Without `ack`, the rows themselves acknowledge the manifests.
    pub fn judge(&self, mut all: Runs, ack: Option<&Ack>) -> Judged {
        let adoptions = self.emitted.as_ref().map(|log| emitted::adopt_orphans(&mut all, log)).unwrap_or_default();
        let dropped = self.leniency.drop_attempts(&mut all);
        let log = self.emitted.as_ref().map(|log| (log, Surroundings::new(log)));
        let evidence = Evidence { gate: self, all: &all, exported: Surroundings::new(&all), log, ack };
        let receipts = self.run_ids(&all).into_par_iter().map(|id| evidence.receipt(id)).collect();
        drop(evidence);
        Judged { receipts, all, adoptions, dropped }
    }

    /// A receipt as it is written.
    pub fn in_full<'r>(&'r self, receipt: &'r Receipt, judged: &Judged) -> FullReceipt<'r> {
        let manifest = self.manifest_of(&receipt.run_id);
        receipt.in_full(judged.all.get(&receipt.run_id).unwrap_or(&Run::default()), manifest, &self.leniency)
    }

    fn manifest_of(&self, run_id: &str) -> Option<&Manifest> {
        self.manifests.as_ref()?.get(run_id)
    }

    fn run_ids<'a>(&'a self, all: &'a Runs) -> Vec<&'a str> {
        if let Some(only) = &self.only {
            return vec![only];
        }
        // Collectors are shared, so other runs are none of a manifest's business.
        if let Some(manifests) = &self.manifests {
            return manifests.keys().map(CompactString::as_str).collect();
        }
        let runs = all.real().chain(self.emitted.iter().flat_map(Runs::real)).map(|run| run.id.as_str());
        let mut ids: Vec<&str> = runs.chain(self.plan.iter().flat_map(Plan::run_ids)).collect();
        ids.par_sort();
        ids.dedup();
        ids
    }
}

impl Evidence<'_> {
    fn is_acknowledged(&self, trace: u64, id: &str) -> bool {
        self.ack.map_or_else(|| self.exported.has_row_for(trace, id), |ack| ack.contains(id))
    }

    fn receipt(&self, id: &str) -> Receipt {
        let (gate, nothing) = (self.gate, Run::default());
        let found = self.all.get(id);
        let run = found.unwrap_or(&nothing);
        let manifest = gate.manifest_of(id);
        let mut receipt = Receipt::new(id, run);
        if found.is_none() && gate.has_rows {
            receipt.findings.push(Finding::new(Reason::AbsentRun));
        }
        // The proofs come first, since the structure check is more lenient with a proven run.
        let logged = self
            .log
            .as_ref()
            .map(|(log, surroundings)| emitted::check(&mut receipt, run, log.get(id), surroundings, &gate.leniency));
        let acked = gate.manifests.as_ref().map(|_| ack::check(&mut receipt, run, manifest, self));
        let proofs = [logged.as_ref().map(|logged| logged.proof), acked];
        let has_proof = proofs.iter().flatten().any(|proof| *proof != Proof::None);
        let assurance = if has_proof { Assurance::Proven } else { run.assurance() };
        if let Some(plan) = &gate.plan {
            plan.check(&mut receipt, run, logged.as_ref(), &gate.leniency);
        }
        let checked =
            self.exported.check(run, &gate.leniency, assurance, |id| self.ack.is_some_and(|ack| ack.contains(id)));
        // The first judge is local, before any network hop.
        let is_local = gate.manifests.is_none() && (gate.plan.is_some() || gate.emitted.is_some());
        for finding in checked.findings {
            let is_note = is_local && finding.reason == Reason::DanglingLink;
            if is_note { &mut receipt.notes } else { &mut receipt.findings }.push(finding);
        }
        receipt.allowed = checked.allowed.into();
        let bases = [
            (Basis::Structure, run.has_structure()),
            (Basis::Plan, gate.plan.is_some()),
            (Basis::Emitted, logged.is_some()),
            (Basis::Ack, acked.is_some()),
        ];
        receipt.basis = bases.into_iter().filter(|(_, applies)| *applies).map(|(basis, _)| basis).collect();
        if found.is_some() && (receipt.basis.is_empty() || assurance == Assurance::None && run.is_cut_short()) {
            receipt.findings.push(Finding::new(Reason::NoEvidence));
        }
        receipt.proven = run.is_proven() || proofs.contains(&Some(Proof::Whole));
        receipt.close(run, &gate.leniency);
        receipt
    }
}

/// What a check by the emitted log or by an ack has shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Proof {
    None,
    /// All that counts has landed, but an ignored call has not. A later tool must not take that for a change.
    Partial,
    Whole,
}

impl Proof {
    fn of(has_passed: bool, lacks_ignored: bool) -> Self {
        match (has_passed, lacks_ignored) {
            (false, _) => Self::None,
            (true, true) => Self::Partial,
            (true, false) => Self::Whole,
        }
    }
}
